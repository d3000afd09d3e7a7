"""Layouts, on simulated files in each source's format."""

import io
import shlex
import shutil
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from helpers import INVALID, ROOT, sheet
from ledger import InvalidInput, Ledger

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


@pytest.mark.parametrize(
    ("header", "row", "series", "forecaster"),
    [
        (
            "Country,League,Season,Date,Home,Away,Res,PSCH,PSCD,PSCA",
            "Erewhon,First,2023/2024",
            "Erewhon First",
            "pinnacle-close",
        ),
        ("Div,Date,HT,AT,FTR,BbAvH,BbAvD,BbAvA", "S1", "S1", "average"),
    ],
)
def test_football_datas_other_column_names(ledger, header, row, series, forecaster):
    ledger.import_(sheet(header, f"{row},02/03/2024,Ash,Bay,H,2,4,4"), layout="football-data", history=True)
    record = ledger.show("2024-03-02 Ash v Bay")
    assert (record.series, record.tags) == (series, {"season": "2023/24", "home": "Ash", "away": "Bay"})
    assert [(one.forecaster, one.scores["brier"]) for one in record.forecasts] == [(forecaster, pytest.approx(0.1875))]


def test_a_season_that_is_given_outranks_the_dates(ledger, samples):
    ledger.import_(samples["football-data"], layout="football-data", history=True, tag={"season": "mine"})
    assert ledger.show("@1").tags["season"] == "mine"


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


def test_a_fatebook_option_keeps_its_name_when_the_title_is_edited(ledger, samples):
    text = Path(samples["fatebook"]).read_text()
    for title in ("Which flat", "What flat"):
        ledger.import_(sheet(text.replace("Which flat", title)), layout="fatebook", history=True)
    assert ledger.show("@4").name == "Which flat will we take?: North (user-a, 2025-04-01 10:00:00)"
    assert ledger.report().counts["scored"] == 4


def test_an_older_fatebook_export(ledger):
    header = "Question title,Forecast created by,Forecast (scale = 0-1),Forecast created at,Question created by,"
    header += "Question created at,Question resolution,Question resolved at"
    row = "Rain?,user-a,0.2,2023-01-01 10:00:0,user-a,2023-01-01 10:00:0,NO,2023-01-02 10:00:0"
    assert ledger.import_(sheet(header, row), layout="fatebook", history=True).resolved == 1


def test_fatebook_titles_may_be_edited_and_updates_share_a_second(ledger):
    header = "Question title,Forecast created by,Forecast (scale = 0-1),Forecast created at,Question created by,"
    header += "Question created at,Question resolve by,Resolution,Resolved at"
    row = "{},ann,{},2026-01-01 10:00:5,ann,2026-01-01 10:00:0,2026-02-01 00:00:0,{}"
    first = [row.format("Rian?", p, ",") for p in (0.9, 0.2)]
    second = [row.format("Rain?", p, "NO,2026-01-05 10:00:0") for p in (0.9, 0.2)]
    for rows in (first, second):
        ledger.import_(sheet(header, *rows), layout="fatebook", history=True)
    assert list(ledger.losses(pick="last")["brier"]) == pytest.approx([0.04])
    assert (len(ledger.list()), ledger.show("@1").closes) == (1, None)
    assert "2026-02-01T00:00:00" in ledger.export()


def test_fatebook_questions_made_in_one_second_stay_apart(ledger):
    header = "Question title,Forecast created by,Forecast (scale = 0-1),Forecast created at,Question created by,"
    header += "Question created at,Resolution,Resolved at"
    for titles in ("AB", "BA"):
        rows = [f"{title},ann,0.5,2026-01-01 10:00:0,ann,2026-01-01 10:00:0,," for title in titles]
        ledger.import_(sheet(header, *rows), layout="fatebook", history=True)
    assert len(ledger.list()) == 2


def metaculus(questions, forecasts):
    """A simulated export. A forecast is its question, user, start, end, chance of yes and list of chances."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, rows in (("question_data.csv", questions), ("forecast_data.csv", forecasts)):
            header = (SAMPLES / "metaculus" / name).read_text().splitlines()[0]
            archive.writestr(name, "\n".join([header, *rows]))
    data.seek(0)
    return data


@pytest.mark.parametrize(
    ("pick", "expected"),
    [
        ("first", {("ann", "#1"): 0.2, ("bob", "#1"): 0.4, ("ann", "#2"): 0.3, ("cy", "#1"): 0.5}),
        ("last", {("ann", "#1"): 0.9, ("ann", "#2"): 0.7, ("cy", "#1"): 0.5}),
    ],
)
def test_successive_metaculus_exports_score_as_the_last_alone(ledger, tmp_path, pick, expected):
    close, day = "2027-06-01 00:00Z", "2026-{:02}-01 00:00Z".format
    earlier = (
        [f"1,Lnad?,binary,,{close},,,", f"2,Who?,multiple_choice,\"['A', 'Other']\",{close},,,"],
        [
            f"1,1,ann,{day(1)},,0.2,",
            f"1,2,bob,{day(1)},,0.4,",
            f"1,3,cy,{day(1)},2027-05-01 00:00Z,0.5,",
            f"1,4,dee,{day(8)},,0.99,",
            f'2,1,ann,{day(1)},,,"[0.7, 0.3]"',
        ],
    )
    later = (
        [
            f"1,Land?,binary,,{close},{day(7)},yes,{day(7)}",
            f"2,Who?,multiple_choice,\"['A', 'B', 'Other']\",{close},{day(7)},B,{day(7)}",
        ],
        [
            f"1,1,ann,{day(1)},{day(2)},0.2,",
            f"1,1,ann,{day(2)},,0.9,",
            f"1,2,bob,{day(1)},{day(3)},0.4,",
            *earlier[1][2:4],
            f'2,1,ann,{day(1)},{day(2)},,"[0.7, None, 0.3]"',
            f'2,1,ann,{day(2)},,,"[0.3, 0.6, 0.1]"',
        ],
    )
    for book, exports in ((ledger, (earlier, later)), (Ledger(tmp_path / "last.db"), (later,))):
        for export in exports:
            book.import_(metaculus(*export), layout="metaculus", history=True)
        losses = book.losses(basis="merged", pick=pick)
        given = {(row.forecaster, row.event[-3:-1]): row.probability for row in losses.itertuples()}
        assert given == pytest.approx(expected)
        assert book.import_(metaculus(*later), layout="metaculus", history=True).write is None


def test_a_survey_form(ledger):
    rows = sheet("Timestamp,Name,Rain?,Ship?", "2026-01-01 10:00,ann,70%,20%", "2026/01/02 3:04:05 PM EST,bob,40%,")
    ledger.import_(rows, wide_questions=True)
    ledger.import_(sheet("event,outcome", "Rain?,yes", "Ship?,no"))
    given = {(row.forecaster, row.event): row.brier for row in ledger.losses().itertuples()}
    assert given == pytest.approx({("ann", "Rain?"): 0.09, ("ann", "Ship?"): 0.04, ("bob", "Rain?"): 0.36})
    assert ledger.show("Rain?").forecasts[1].published == datetime(2026, 1, 2, 20, 4, 5, tzinfo=UTC)


def test_metaculus(ledger, samples):
    found = ledger.import_(samples["metaculus"], layout="metaculus", history=True)
    assert (found.events, found.voided) == (5, 1)
    assert found.skipped == {"with no percentile inside its question's bounds": 1, "late": 1}
    given = {(row.forecaster, row.event[-4:]): row.probability for row in ledger.losses().itertuples()}
    expected = {
        ("user-a", "(#1)"): 0.8,
        ("community-recency_weighted", "(#1)"): 0.6,
        ("user-a", "(#2)"): 0.3,
        ("user-b", "(#2)"): 0.6,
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
    ("text", "said"),
    [
        ("history = true", "unknown option"),
        ("ordered = 'yes'", "wrong kind"),
        ("[", "not a TOML"),
        ("adapter = 'x'", "unknown adapter"),
    ],
)
def test_bad_layouts(ledger, text, said):
    Path("bad.toml").write_text(text)
    with pytest.raises(InvalidInput, match=said):
        ledger.import_(sheet("event"), layout="bad.toml")
