"""Layouts, on simulated files in each source's format."""

import shlex
import shutil
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from helpers import INVALID, ROOT, sheet
from ledger import InvalidInput

SAMPLES = ROOT / "fixtures" / "simulated_exports"


@pytest.fixture
def samples():
    shutil.make_archive("metaculus", "zip", SAMPLES / "metaculus")
    shutil.copytree(SAMPLES, "my files")
    return {"metaculus": "metaculus.zip"} | {
        name: f"my files/{name}.csv" for name in ("football-data", "spi", "fatebook")
    }


@pytest.mark.parametrize("layout", ["football-data", "spi", "fatebook", "metaculus"])
def test_the_error_for_a_known_file_gives_a_command_that_works(cli, samples, layout):
    command = cli(["import", samples[layout]], INVALID).stderr.partition("`ledger ")[2].rpartition("`")[0]
    assert shlex.split(command)[2:4] == ["--layout", layout]
    cli(command)
    assert "(unchanged)" in cli(command).stdout


def test_football_data(ledger, samples):
    maps = {"mine:p_home": "MyH", "mine:p_draw": "MyD", "mine:p_away": "MyA"}
    ledger.import_(samples["football-data"], layout="football-data", history=True, map=maps)
    summer, winter = ledger.show("2024-08-16 Alder Vale v Birch Town"), ledger.show("2024-12-03 Cedar City v Elm Park")
    assert (summer.closes, summer.outcome, summer.series, summer.ordered) == (
        datetime(2024, 8, 16, 19, tzinfo=UTC),
        "home",
        "S1",
        True,
    )
    assert {each.forecaster: each.odds and each.odds["home"] for each in summer.forecasts} == {
        "bet365": 1.6,
        "bet365-close": 1.67,
        "mine": None,
    }
    assert (winter.closes, [each.forecaster for each in winter.forecasts]) == (date(2024, 12, 3), ["bet365"])


def test_a_fixture_list_has_no_results_and_is_live(ledger):
    rows = sheet("Div,Date,Time,HomeTeam,AwayTeam,PSH,PSD,PSA", "S1,09/01/2027,15:00,A,B,2,3.5,4")
    assert ledger.import_(rows, layout="football-data").live == 1


def test_spi(ledger, samples):
    ledger.import_(samples["spi"], layout="spi", history=True)
    records = [ledger.show(f"@{n}") for n in range(1, 5)]
    assert [record.outcome or record.state for record in records] == ["away", "draw", "void", "due"]
    assert records[0].forecasts[0].probabilities == pytest.approx({"home": 0.5, "draw": 0.3, "away": 0.2})
    assert (records[0].name, records[0].tags) == ("2021-01-02 Alder Vale v Birch Town", {"season": "2020"})


def test_fatebook(ledger, samples):
    found = ledger.import_(samples["fatebook"], layout="fatebook", history=True)
    assert (found.events, found.resolved, found.voided, found.skipped) == (6, 4, 1, {"late": 1})
    first = ledger.show("Will I run today? (user-a, 2025-03-01 09:05:07)")
    assert (first.closes, first.tags, first.forecasts[0].note) == (
        None,
        {"health": "yes", "daily habits": "yes"},
        "Felt fine",
    )
    assert sorted(ledger.losses(as_="user-a", pick="last")["brier"]) == pytest.approx([0.01, 0.04, 0.16, 0.36])
    assert ledger.show("@4").cluster == ledger.show("@5").cluster != ""


def test_an_older_fatebook_export(ledger):
    header = "Question title,Forecast created by,Forecast (scale = 0-1),Forecast created at,Question created by,"
    header += "Question created at,Question resolution,Question resolved at"
    row = "Rain?,user-a,0.2,2023-01-01 10:00:0,user-a,2023-01-01 10:00:0,NO,2023-01-02 10:00:0"
    assert ledger.import_(sheet(header, row), layout="fatebook", history=True).resolved == 1


def test_metaculus(ledger, samples):
    found = ledger.import_(samples["metaculus"], layout="metaculus", history=True)
    assert (found.events, found.voided) == (4, 1)
    assert found.skipped == {"numeric question": 1, "forecast on a numeric or unlisted question": 1, "late": 1}
    given = {(row.forecaster, row.event[-4:]): row.probability for row in ledger.losses().itertuples()}
    expected = {
        ("user-a", "(#1)"): 0.8,
        ("community-recency_weighted", "(#1)"): 0.6,
        ("user-a", "(#2)"): 0.3,
        ("user-b", "(#2)"): 0.5,
    }
    assert given == pytest.approx(expected)


def test_a_layout_of_ones_own_takes_additions(ledger):
    Path("mine.toml").write_text(
        'as = "v1"\npercent = true\nday-first = true\n[map]\nevent = "id"\nprobability = "old"\n[alias]\nwon = "yes"\n'
    )
    rows = sheet("id,old,new,closes,outcome", "a,10,80,03/04/2024,Won")
    ledger.import_(rows, layout="mine.toml", history=True, map={"probability": "new"}, as_="v2")
    record = ledger.show("a")
    assert (record.closes, record.forecasts[0].forecaster) == (date(2024, 4, 3), "v2")
    assert record.forecasts[0].scores["brier"] == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("text", "said"), [("history = true", "unknown option"), ("ordered = 'yes'", "wrong kind"), ("[", "not a TOML")]
)
def test_bad_layouts(ledger, text, said):
    Path("bad.toml").write_text(text)
    with pytest.raises(InvalidInput, match=said):
        ledger.import_(sheet("event"), layout="bad.toml")
