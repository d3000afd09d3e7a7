"""Asking, undoing, renaming and noting, and names that are mistyped."""

import subprocess
import sys

import pandas as pd
import pexpect
import pytest

from helpers import PROGRAM
from ledger import InvalidInput, Ledger, TooLate
from ledger.parsing.suggestions import is_slip
from ledger.store import lookups


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture
def me(db):
    with Ledger(db, forecaster="me") as ledger:
        yield ledger


def test_ask_creates_each_kind_once(me):
    assert me.ask("rain").outcomes == ("yes", "no")
    assert me.ask("Cup", outcomes="ash, bay").outcomes == ("ash", "bay")
    assert me.ask("cup").write is None
    me.ask("books", outcomes="number")
    assert (me.show("books").kind, me.show("books").forecasts) == ("number", ())
    for name, outcomes in [("Cup", "ash,elm"), ("Cup", "number"), ("books", "a,b"), ("new", "ash"), ("new", [])]:
        with pytest.raises(InvalidInput):
            me.ask(name, outcomes=outcomes)
    with pytest.raises(TooLate):
        me.ask("past", closes="2001-01-01")
    assert me.verify().ok


def test_undo_goes_back_through_ones_own_writes(me, db):
    first, second = me.add("rain", 0.7), me.add("rain", 0.07)
    with Ledger(db, forecaster="you") as you:
        you.add("rain", 0.4)
    assert [me.undo().target, me.undo().target] == [second.write, first.write]
    with pytest.raises(InvalidInput, match="no write to undo"):
        me.undo()
    assert [forecast.status for forecast in me.show("rain").forecasts] == ["retracted", "retracted", "counts"]
    assert me.verify().ok


def test_undo_neither_reopens_nor_passes_over_a_refusal(me):
    me.ask("earlier"), me.add("rain", 0.7), me.resolve("rain", "no")
    assert me.undo().locked == ("rain",)
    with pytest.raises(TooLate):
        me.undo()
    assert me.show("earlier").state == "open"


def test_a_rename_keeps_the_old_name_and_the_score(me):
    me.add("Cup", 0.5), me.add("other", 0.5)
    me.event("Cup", rename="County cup")
    assert not me.add("cup", 0.8).created
    with pytest.raises(InvalidInput, match="has, or had"):
        me.event("other", rename="Cup")
    assert me.import_(pd.DataFrame({"event": ["Cup"], "outcome": ["yes"]})).resolved == 1
    me.event("Cup", rename="Final")
    assert me.losses()[["event", "brier"]].round(6).values.tolist() == [["Final", 0.04]]
    assert set(me.list()["event"]) == {"Final", "other"} == set(me.log()["event"].dropna()) - {""}
    assert "Final" in me.export()
    assert me.complete("event", "c") == ("County cup", "Cup")
    with pytest.raises(InvalidInput) as error:
        me.show("Finall")
    assert "Final" in error.value.hint
    me.undo()
    assert (me.show("Cup").name, me.complete("event", "f")) == ("County cup", ())
    assert me.verify().ok


def test_a_unique_title_serves_as_a_name(me):
    me.add("q1", 0.5, title="Été chaud?"), me.add("q2", 0.5, title="Old")
    me.event("q2", title="Rain today")
    assert me.add("été  CHAUD?", 0.6).handle == "@1"
    assert me.add("rain today", 0.6).handle == me.note("Rain today", "clouds").handle == "@2"
    assert me.add("Old", 0.5).created
    me.event("Old", title="Rain today")
    with pytest.raises(InvalidInput, match="2 events have the title"):
        me.resolve("Rain today", "yes")


def test_slips_are_in_the_receipt(me):
    me.add("Learn Spanish?", 0.3), me.add("shut down", 0.5), me.resolve("shut down", "no")
    me.add("q3", 0.5), me.event("q3", rename="New kitchen")
    for name, handles in {
        "Learn Spansih": ["@1"],
        "1": ["@1"],
        "new kichen": ["@3"],
        "shut dwon": [],
        "99": [],
    }.items():
        assert [event.handle for event in me.add(name, 0.4).similar] == handles
        me.undo()


def test_numbers_that_are_names_are_not_taken_for_handles(ledger):
    ledger.add("7", 0.5)
    assert ledger.add("1", 0.5).similar == ()


def test_only_recent_events_are_compared(ledger, monkeypatch):
    monkeypatch.setattr(lookups, "RECENT_EVENTS", 1)
    ledger.add("rain", 0.5), ledger.add("snow", 0.5)
    assert (len(ledger.similar("rian")), len(ledger.similar("snwo"))) == (0, 1)


@pytest.mark.parametrize("pair", ["rain|rian", "ars-che|ars-chee", "ars-che|ars che", "Done in 2027?|Doen in 2027"])
def test_slips(pair):
    assert is_slip(*pair.split("|"))


@pytest.mark.parametrize(
    "pair",
    [
        *("rain 2027-01-04|rain 2027-01-05", "churn 17|churn 18", "id a1bc|id a1bd", "ars-che|ars-chi"),
        *("plan A|plan B", "rain in June|rain in July", "on Monday|on Sunday", "x > 5|x < 5", "above -5|above 5"),
        *("above 1.5|above 15", "score 1-12|score 11-2", "Henry VII|Henry VIII", "will win|will not win"),
    ],
)
def test_names_that_differ_by_design(pair):
    assert not is_slip(*pair.split("|"))


def test_a_script_is_told_how_to_mend_a_slip(cli, ledger):
    cli(["add", "rain", "0.3"])
    assert "ledger event @2 --same-as @1 --reason typo" in cli(["add", "rian", "0.4"]).stderr
    cli(["event", "@2", "--same-as", "@1", "--reason", "typo"])
    assert len(ledger.show("rain").forecasts) == 2


def test_receipts_echo_weekdays_and_changes(cli):
    assert (
        "Closes Sat 2027-01-09. Due Sun 2027-01-10."
        in cli(["ask", "a", "--closes", "2027-01-09", "--due", "2027-01-10"]).stdout
    )
    added = cli(["add", "a", "0.5", "--closes", "2027-01-08", "--due", "", "--tag", "k=v"]).stdout
    assert "closes: Sat 2027-01-09 → Fri 2027-01-08" in added
    assert "due: Sun 2027-01-10 → (none)" in added
    assert "took back the forecast by me, yes 50%" in cli(["undo"]).stdout
    assert "Mon 2027-01-11" in cli(["event", "a", "--due", "2027-01-11"]).stdout
    assert "Known Sun 2027-01-03" in cli(["resolve", "a", "yes", "--at", "2027-01-03"]).stdout


def test_a_note_is_shown_and_private(cli, ledger, tmp_path):
    cli(["ask", "a"]), cli(["note", "a", "a hunch"])
    assert "unchanged" in cli(["note", "a", "a hunch"]).stdout
    assert "a hunch" in cli(["show", "a"]).stdout
    ledger.bundle("public")
    assert not any("a hunch" in file.read_text() for file in (tmp_path / "public").iterdir() if file.is_file())


def test_receipts_print_briefly(ledger):
    added = """<Added: @1 "a", me {'yes': 0.5}, closes Sat 2027-01-09 (write 2)>"""
    assert repr(ledger.add("a", 0.5, closes="2027-01-09")) == added
    assert repr(ledger.resolve("a", "no")) == '<Updated: @1 "a", resolved as no (write 3)>'


def test_finding_a_slip_loads_no_array_library(tmp_path):
    program = "import sys, ledger; a = ledger.Ledger('a.db'); a.add('rain', .5); assert a.add('rian', .5).similar; "
    subprocess.run([sys.executable, "-c", program + "assert 'numpy' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("typed", "answers", "status", "forecasts"),
    [("rian", ["what", "u"], 0, ["rain", "rain"]), ("1", ["n"], 0, ["rain", "1"]), ("rian", ["c"], 1, ["rain"])],
)
def test_a_terminal_is_asked(ledger, clock, typed, answers, status, forecasts):
    clock.set("2020-01-01")
    ledger.add("rain", 0.5)
    child = pexpect.spawn(PROGRAM[0], [*PROGRAM[1:], "--db", str(ledger.location), "add", typed, "0.6"])
    child.expect_exact('@1 "rain"')
    for answer in answers:
        child.expect_exact("or cancel (c)")
        child.sendline(answer)
    assert b"Did you mean" not in child.read()
    child.close()
    assert (child.exitstatus, ledger.forecasts()["event"].tolist()) == (status, forecasts)


def test_a_receipt_echoes_the_opening(cli):
    assert "Opens Tue 2027-01-05. Closes Fri 2027-01-08." in " ".join(
        cli("ask e --rolling --opens tue --closes fri").stdout.split()
    )
