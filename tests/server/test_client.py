"""The command line and `Ledger` against a server, held to what they do on a database."""

import io
import pickle
import re
import shutil
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from helpers import INVALID, LATE, ROOT, Command, sheet
from ledger import InvalidInput, Ledger, NotAllowed, NotSignedIn, TooLate
from served import serving

FILES = {
    "round.csv": "event,probability,closes\nq1,0.2,2027-01-09\nq2,0.9,2027-01-09\n",
    'a "b" \\ é.csv': "event,probability\nq3,70\n",
    "old.csv": "game,who,p,won,a=b\ng1,elo,0.6,W,x\ng2,elo,0.3,L,x\ng1,odds,1,L,y\ng2,odds,0.5,L,x\n",
    "mine.toml": '[map]\nevent = "game"\nforecaster = "who"\nprobability = "p"\noutcome = "won"\n',
    "hub/2027-01-02-team-model.csv": "location,output_type,output_type_id,value\nx,quantile,0.1,3\nx,quantile,0.9,8\n",
}
SCRIPT = """
ask rain --closes '2027-01-05 17:00' --tag work --title 'Rain on Tuesday?'
add rain 70% --note 'the glass is falling'
add rain 70% --note 'the glass is falling'
add rian 0.2
undo
add match home=0.5 draw=0.3 away=rest --closes 2027-01-06 --ordered
add match --odds home=2.05 draw=3.5 away=3.8
add books 8..11..15 --unit books --due +30d
add certain 1
add certain 0.5
2 add rain 70
2 add rain 0.5 --range 90%
2 show rainn
2 list --open --due
note rain 'Ünïcode ☂'
event match --rename derby --tag round=1 --series cup
event derby --series '' --no-rolling
import round.csv
import round.csv --format json
import round.csv --only event=none --dry-run
2 import 'a "b" \\ é.csv'
import 'a "b" \\ é.csv' --percent --tag k=v
import old.csv --layout mine.toml --history --alias W=yes --alias L=no --only who=elo --missing -99
2 import old.csv --layout nothing
2 import missing.csv
import hub/2027-01-02-team-model.csv --layout hubverse --history --dry-run
import fixtures/spi.csv --layout spi --history --dry-run
import - --dry-run
list
list --open --where work --format json
list --search zzz --format csv
show books
WAIT
3 add rain 0.9
resolve rain yes
resolve rain yes --note late
resolve certain no
resolve books 12 --at '2027-01-06 09:00'
resolve derby home
unresolve derby --reason appeal
void derby --reason abandoned
2 retract 99 --reason none
show rain
show certain --format json
show books --format json
log
log --limit 2 --format json
digest
digest --since 2027-01-05 --format json
report
report --by series --format json
report --as-of 2027-01-05
report --since -1h --format json
2 report --as nobody
2 report --as-of 2030-01-01
compare elo olga
rank
calibration --format csv
accuracy
misses
losses --format json
forecasts --format csv
audit
1 check --min-skill 99%
report --format html
status --format json
calendar
checkpoint
bundle -o BUNDLE.zip
bundle -o BUNDLE --event rain
2 bundle -o BUNDLE.zip
invite cat --url https://league.example.org
members
revoke cat
2 revoke nobody
"""
VARYING = re.compile(r"[0-9a-f]{48,64}|[0-9a-f]{8}-[0-9a-f-]{27}|\"location\": .*|(local|remote)-bundle")
RECEIPT_CHECKPOINT = re.compile(r"Keep this checkpoint\..*", re.DOTALL)


@pytest.fixture
def twins(tmp_path, clock, monkeypatch):
    """A league, and a database with the same history. Olga is the user of both, and the clock stands still."""
    clock.tick = 0
    Ledger("served.db").init(tz="America/New_York")
    with serving(tmp_path / "served.db") as league:
        league.local.copy("twin.db")
        monkeypatch.setenv("LEDGER_FORECASTER", "olga")
        monkeypatch.setenv("LEDGER_TOKEN", league.tokens["olga"])
        yield league, tmp_path / "twin.db"


def test_commands_print_the_same_as_on_a_database(twins, clock):
    league, twin = twins
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    shutil.copytree(ROOT / "fixtures" / "simulated_exports", "fixtures")
    for step in SCRIPT.strip().splitlines():
        if step == "WAIT":
            clock.advance(72)
            continue
        exits, line = (int(step[0]), step[2:]) if step[0].isdigit() else (0, step)
        printed = {}
        for side, db in {"local": twin, "remote": league.url}.items():
            result = Command(db)(line.replace("BUNDLE", f"{side}-bundle"), exits, input=FILES["round.csv"])
            printed[side] = [
                VARYING.sub("", RECEIPT_CHECKPOINT.sub("", text)) for text in (result.stdout, result.stderr)
            ]
        assert printed["remote"] == printed["local"], step
        assert any(printed["remote"]), step
    assert Ledger().verify("remote-bundle.zip").ok
    assert Ledger().verify("remote-bundle").ok


def test_python_gets_the_same_values_of_the_same_types(twins):
    league, twin = twins
    local, remote = Ledger(twin), Ledger(league.url)
    closes = datetime(2027, 7, 1, 12, tzinfo=ZoneInfo("Asia/Tokyo"))
    frame = pd.DataFrame(
        {
            "event": pd.Categorical(["a", "b", "c"]),
            "p": np.array([0.7, 0.1, 0.5], np.float32),
            "outcome": [True, False, None],
            "closes": pd.date_range("2026-01-01 15:00", periods=3, tz="Europe/Paris"),
            "month": pd.period_range("2026-01", periods=3, freq="M"),
            "unused": [b"\xff", {"a": 1}, 1j],
            "k=v": ["x", "x", "y"],
        }
    )
    calls = [
        lambda ledger: ledger.ask("cup", outcomes=["a,b", "c"], closes=closes, due=date(2027, 8, 1)),
        lambda ledger: ledger.ask("soon", closes=timedelta(hours=2), tag={"round": 1}),
        lambda ledger: ledger.add("cup", pd.Series({"a,b": 1 / 3, "c": 2 / 3})).forecast,
        lambda ledger: ledger.add("size", quantiles={0.1: 8, 0.9: 15}).forecast,
        lambda ledger: ledger.import_(frame, history=True, map={"probability": "p", "tag_month": "month"}),
        lambda ledger: ledger.import_(frame, history=True, map={"probability": ["p"]}, only={"k=v": "x"}, dry_run=True),
        lambda ledger: ledger.import_(sheet("event,probability", "soon,0.5"), io.BytesIO(b"event,title\nsoon,Soon?\n")),
        lambda ledger: ledger.resolve("size", 20),
        lambda ledger: ledger.show("cup"),
        lambda ledger: ledger.digest(timedelta(days=3)),
        lambda ledger: ledger.similar("cupp"),
        lambda ledger: ledger.complete("outcome", "a", "cup"),
        lambda ledger: ledger.members(),
    ]
    for call in calls:
        assert call(remote) == call(local)
    shown = remote.show("cup").closes
    assert (shown, shown.tzinfo, shown.hour) == (closes, ZoneInfo("America/New_York"), 23)
    for table in (lambda ledger: ledger.list(where={"round": [1, 2]}), Ledger.list, Ledger.log, Ledger.forecasts):
        pd.testing.assert_frame_equal(table(remote), table(local))
        assert table(remote).attrs == table(local).attrs
    report = pickle.loads(pickle.dumps(remote.report()))
    assert type(report) is type(local.report())
    assert VARYING.sub("", report.html()) == VARYING.sub("", local.report().html())
    assert remote.checkpoint("posted.txt") == league.local.checkpoint()
    assert Path("posted.txt").read_text() == str(league.local.checkpoint())


def test_a_frame_is_still_a_frame_on_the_server(twins):
    """In a frame NaN is a model's failure, where a file's empty cell is no forecast."""
    league, twin = twins
    frame = pd.DataFrame({"event": ["a", "b"], "probability": [0.5, np.nan]})
    errors = []
    for db in (twin, league.url):
        with pytest.raises(InvalidInput) as raised:
            Ledger(db).import_(frame)
        errors.append(str(raised.value))
    assert errors[0] == errors[1]


def test_errors_keep_their_class_and_their_mentions(league, clock):
    league.local.ask("rain", closes="+1h")
    ann = Ledger(league.url, token=league.link("ann"))
    with pytest.raises(InvalidInput, match="percent=True") as raised:
        ann.add("rain", 70)
    assert (raised.value.code, raised.value.option) == ("bad_probability", "percent")
    with pytest.raises(InvalidInput, match='Did you mean "rain"'):
        ann.add("rian", 0.7)
    with pytest.raises(NotAllowed, match="ann may not create"):
        ann.resolve("rain", "yes")
    with pytest.raises(NotSignedIn):
        Ledger(league.url, token="0" * 48).list()
    with pytest.raises(NotAllowed, match="token's owner"):
        Ledger(league.url, token=league.tokens["ann"], forecaster="bob").add("rain", 0.5)
    assert (
        Ledger(league.url, token=league.tokens["ann"], forecaster="Ann").add("rain", 0.5).forecast.forecaster == "ann"
    )
    clock.advance(2)
    with pytest.raises(TooLate):
        ann.add("rain", 0.7)


def test_a_relative_time_counts_from_now_although_nothing_was_written(league, clock):
    league.local.add("rain", 0.7), league.local.resolve("rain", "yes")
    ann = Ledger(league.url, token=league.tokens["ann"])
    clock.advance(0.1)
    for options, before in (({"as_of": "-30min"}, 0), ({"since": "-30min"}, 1)):
        assert ann.report(**options).counts["scored"] == before
    assert len(ann.digest("30min").resolved) == 1
    clock.advance(0.5)
    for options, after in (({"as_of": "-30min"}, 1), ({"since": "-30min"}, 0)):
        assert ann.report(**options).counts["scored"] == after
    assert len(ann.digest("30min").resolved) == 0


def test_a_member_checks_a_bundle_offline_against_their_receipt(tmp_path, clock, monkeypatch):
    with serving(tmp_path / "test.db") as league:
        league.local.ask("rain", closes="+1h"), league.local.ask("snow", closes="+9h")
        monkeypatch.setenv("LEDGER_TOKEN", league.link("ann"))
        ann = Command(league.url)
        receipt = ann("add rain 0.7").stdout
        Path("receipt.txt").write_text(receipt)
        for event in ("rain", "snow"):
            Ledger(league.url, token=league.tokens["bob"]).add(event, 0.4)
        assert "before the cut-off" in ann("bundle -o early.zip --event rain", 1).stderr
        clock.advance(2)
        ann("add rain 0.9", LATE)
        ann("bundle -o rain.zip --event rain --checkpoint receipt.txt")
        ann("bundle -o early.zip", 1)
        clock.advance(9)
        ann("bundle -o whole")
        ann("bundle -o noted --notes", 1)
    assert not Path("early.zip").exists()
    line = receipt.splitlines()[-1]
    # Entries 1 to 3 are the header and the questions, 4 is ann's forecast, and 5 and 6 are bob's.
    covered = ann.json("verify rain.zip --checkpoint receipt.txt")["forecasts"]
    assert [(forecast["forecaster"], forecast["values"]) for forecast in covered] == [("ann", {"yes": 0.7})]
    assert "yes 70%" in ann("verify rain.zip --checkpoint receipt.txt").stdout
    assert "the first 4 of the ledger's 6 entries" in " ".join(
        ann("verify whole --checkpoint receipt.txt").stdout.split()
    )
    for bundle in ("rain.zip", "whole"):
        for checkpoint in ("receipt.txt", line):
            assert "It matches 1 checkpoint" in ann(["verify", bundle, "--checkpoint", checkpoint]).stdout
        ann(["verify", bundle, "--checkpoint", line[:-64] + "0" * 64], 1)


@pytest.mark.parametrize("line", ["init", "export", "copy new.db", "stamp", "verify", "serve --no-browser"])
def test_some_commands_are_for_the_host(league, line):
    assert "host" in Command(league.url)(line, INVALID).stderr
    assert not Path("new.db").exists()


def test_the_manuals_bot_answers_what_is_open(league, monkeypatch):
    league.local.ask("rain"), league.local.ask("cup", outcomes="a,b,c,d"), league.local.ask("size", outcomes="number")
    monkeypatch.setenv("LEDGER_TOKEN", league.local.invite("bot").link)
    (bot,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.DOTALL)
    exec(bot.replace("https://league.example.org", league.url))
    assert league.local.show("cup").forecasts[0].probabilities == dict.fromkeys("abcd", 0.25)
    assert league.local.status().live == 2


def test_the_environment_can_name_the_server(league, monkeypatch):
    monkeypatch.setenv("LEDGER_DB", league.url)
    monkeypatch.setenv("LEDGER_TOKEN", f" {league.link('olga')}\n")
    assert Command(None).json("status")["location"] == league.url
    assert Ledger().invite("cat").link.startswith(f"{league.url}/join/")
