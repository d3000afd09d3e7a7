"""Numeric events, through every command that takes an event."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from helpers import INVALID, LATE, Command, one
from ledger import InvalidInput, Ledger


def said(result):
    return " ".join(result.output.split())


def stored_forecasts(ledger):
    """The levels and values of each forecast, as they are spelt in the record."""
    entries = json.loads(ledger.export(format="json"), parse_float=str, parse_int=str)["entries"]
    return [(",".join(entry["levels"]), ",".join(entry["values"])) for entry in entries if entry["kind"] == "forecast"]


@pytest.mark.parametrize(
    ("words", "levels", "values", "in_words"),
    [
        ("8..15", "0.1,0.9", "8,15", "8 to 15 (80% range)"),
        ("8 .. 15", "0.1,0.9", "8,15", "8 to 15 (80% range)"),
        ("8..11..15 --unit books", "0.1,0.5,0.9", "8,11,15", "8 to 15 books (80% range), median 11"),
        ("-5.50..-0..+1e3 --range 95%", "0.025,0.5,0.975", "-5.5,0,1000", "-5.5 to 1000 (95% range), median 0"),
        ("--range 0.9 -.5..2 --unit %", "0.05,0.95", "-0.5,2", "-0.5 to 2% (90% range)"),
        ("100000.1..100000.4", "0.1,0.9", "100000.1,100000.4", "100000.1 to 100000.4"),
        ("0.333333333333..1234567.891234", "0.1,0.9", "0.333333333333,1234567.891234", "0.333333 to 1234568 "),
        ("3..3", "0.1,0.9", "3,3", "3 to 3 (80% range)"),
        ("--quantiles 50%=300 0.05=-120", "0.05,0.5", "-120,300", "at most -120 (5%), median 300"),
        ("--quantiles .1=1 .25=2 .75=3 .9=4", "0.1,0.25,0.75,0.9", "1,2,3,4", "1 to 4 (80% range), from 4 quantiles"),
    ],
)
def test_each_way_to_type_a_number(cli, ledger, words, levels, values, in_words):
    assert in_words in said(cli(f"add e {words}"))
    assert stored_forecasts(ledger) == [(levels, values)]
    assert in_words in said(cli("show e"))
    listed = one(ledger.list(), event="e")["quantiles"]
    assert [list(listed), list(listed.values())] == json.loads(f"[[{levels}], [{values}]]")


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("new 16..10", "does not rise"),
        ("new 10..20..16", "does not rise"),
        ("new 1..nan", "not a finite number"),
        ("new 1..1e999", "not a finite number"),
        ("new 1,200..1,500", "not a finite number"),
        ("new 1...5", "not a range"),
        ("new 1..", "not a range"),
        ("new 1..2..3..4", "not a range"),
        ("new 1..2 --range 90", "below 1"),
        ("new 1..2 --ordered", "no outcomes to name or to order"),
        ("new 1..2 --rolling --closes +1d", "applies to chances"),
        ("books 12", "give a range like 8..15"),
        ("new 70% --range 90%", "applies to a range"),
        ("new --quantiles 0.1=5 1.5=9", "below 1"),
        ("new --quantiles 0=5 0.5=9", "above 0"),
        ("new --quantiles 0.1=9 0.9=5", "cross"),
        ("new --quantiles 0.1=5 10%=6", "each level once"),
        ("new --quantiles 5", "a value for each level"),
        ("new --quantiles --odds 0.1=5", "both"),
        ("books 70%", "takes a range or quantiles"),
        ("books a=0.5 b=0.5", "takes a range or quantiles"),
        ("books --odds a=2 b=2", "takes a range or quantiles"),
        ("books 800..900 --unit pages", 'is in "books"'),
        ("rain 1..2", "takes chances"),
    ],
)
def test_a_bad_forecast_says_why_and_writes_nothing(cli, ledger, words, why):
    ledger.add("books", "8..15", unit="books"), ledger.add("rain", 0.7)
    before = ledger.status().entries
    assert why in said(cli(f"add {words}", INVALID))
    assert ledger.status().entries == before


def test_python_takes_mappings_and_series(ledger):
    ledger.add("e", "8..15")
    assert ledger.add("e", quantiles={0.9: 15.0, (1 - 0.8) / 2: np.float32(8)}).write is None
    assert ledger.add("e", quantiles=pd.Series({"q_0.1": 8, "q_0.9": 15})).write is None
    update = ledger.add("e", quantiles=pd.Series(range(11)).quantile([0.1, 0.9]))
    assert (update.replaces.quantiles, update.forecast.quantiles) == ({0.1: 8, 0.9: 15}, {0.1: 1, 0.9: 9})
    assert ledger.add("e", "1..9", range=0.5).write is not None
    for bad in ({0.1: np.nan, 0.9: 1}, {0.1: np.inf}, {}, [1, 2], pd.Series([1, 2])):
        with pytest.raises(InvalidInput):
            ledger.add("e", quantiles=bad)
    with pytest.raises(InvalidInput, match="the limit is 1,000"):
        ledger.add("e", quantiles={level / 1002: level for level in range(1, 1002)})


def test_a_numbers_whole_life(new_db, clock, tmp_path):
    db, elsewhere = new_db(), new_db()
    cli = Command(db)
    cli("add books 1..2 --closes +2d")
    assert "Replaces 1 to 2" in said(cli("add books 10..12..16"))
    cli("add boks 10..16 --as ann --unit pages")
    cli("event books --unit books")
    assert "units differ" in said(cli("event boks --same-as books", INVALID))
    cli("event boks --unit ''")
    cli("event boks --same-as books")
    cli("event books --rolling", INVALID)
    cli("add rain 70%")
    assert "kinds differ" in said(cli("event rain --same-as books", INVALID))
    cli("resolve books many", INVALID)
    assert "resolved as -3 books" in said(cli("resolve books -3"))
    assert "unchanged" in said(cli("resolve books -3.0"))
    cli("add books 19..21", LATE)
    cli("resolve books 20", INVALID)
    assert "above the 80% range" in said(cli("resolve books 20 --correct --reason miscounted"))
    cli("copy " + str(elsewhere))
    cli("bundle -o proof.zip")
    for place in (db, elsewhere, tmp_path / "proof.zip"):
        shown = Command(place).json("show books")
        assert (shown["kind"], shown["unit"], shown["measured"]) == ("number", "books", 20)
        # The pinball losses are 1, 4 and 3.6, and twice their mean is WIS.
        assert one(shown["results"], forecaster="me")["scores"] == {"wis": pytest.approx(2 * 8.6 / 3)}
        assert one(shown["results"], forecaster="ann")["scores"] == {"wis": pytest.approx(4.6)}
        assert shown["results"][0]["ranges"] == [{"chance": 0.8, "low": 10, "high": 16, "held": False}]
    cli("verify"), Command(elsewhere)("verify")
    assert "miscounted" in said(cli("log"))
    with Ledger(db) as ledger:
        line = one(ledger.list(), event="books")
        assert (line["outcome"], line["unit"], line["forecaster"]) == ("20", "books", "me")
        voided = ledger.void("books", reason="lost the list").event
    assert (voided.measured, voided.results) == (None, ())


def test_the_receipt_places_the_outcome_among_the_ranges(cli, ledger):
    cli("add e --quantiles 0.05=2 0.25=4 0.5=5 0.75=7 0.95=12")
    cli("add end 0..3")
    assert "inside the 80% range" in said(cli("resolve end 3"))
    receipt = said(cli("resolve e 3"))
    assert "below the 50% range" in receipt
    assert [central.held for central in ledger.show("e").results[0].ranges] == [False, True]


def test_the_walk_through_asks_for_a_number(cli, ledger, clock, monkeypatch):
    cli("add books 8..15 --unit books --closes +1h")
    clock.advance(2)
    monkeypatch.setattr("ledger.cli.console.interactive", lambda: True)
    asked = said(cli("resolve", input="many\n-2\n"))
    assert "me: 8 to 15 books (80% range)" in asked
    assert "Outcome (a number)" in asked
    assert ledger.show("books").measured == -2


@pytest.mark.parametrize("extra_levels", [0, 150])
def test_an_export_imports_with_the_same_scores(ledger, tmp_path, extra_levels):
    ledger.add("cold", "-10..-2.5..1", unit="°C"), ledger.add("open", "1..2"), ledger.add("rain", 0.7)
    ledger.add("match", {"home": 0.6, "away": 0.4})
    ledger.add("cold", quantiles={n / 200: n - 50 for n in range(1, extra_levels + 2)}, as_="model")
    ledger.resolve("cold", -4), ledger.resolve("rain", "yes"), ledger.resolve("match", "home")
    exported = ledger.export(format="csv")
    assert ("quantile" in next(csv.reader(io.StringIO(exported)))) == bool(extra_levels)
    second = Ledger(tmp_path / "second.db")
    second.import_(io.StringIO(exported), history=True)
    for name in ("cold", "open", "rain", "match"):
        before, after = ledger.show(name), second.show(name)
        assert (after.kind, after.unit, after.outcome) == (before.kind, before.unit, before.outcome)
        assert [(f.quantiles, f.scores) for f in after.forecasts] == [(f.quantiles, f.scores) for f in before.forecasts]
    assert ledger.import_(io.StringIO(exported), history=True).write is None


BUCKETS = ("<10", "10-15", "15-19", "20+")


@pytest.mark.parametrize(
    ("labels", "number", "label"),
    [
        (BUCKETS, -3, "<10"),
        (BUCKETS, 10, "10-15"),
        (BUCKETS, 15.5, "15-19"),
        (BUCKETS, 20, "20+"),
        (("0", "1", "2 or more"), 7, "2 or more"),
        (("-5--1", "0 to 4", "Over 4"), -2, "-5--1"),
        (("≤2.5", ">2.5"), 2.5, "≤2.5"),
    ],
)
def test_a_number_chooses_its_bucket(ledger, labels, number, label):
    ledger.add("e", dict.fromkeys(labels, 1 / len(labels)), ordered=True)
    event = ledger.resolve("e", number).event
    assert (event.outcome, event.measured) == (label, number)
    assert ledger.verify().ok


@pytest.mark.parametrize(
    ("labels", "number", "why"),
    [
        (BUCKETS, 15, 'both "10-15" and "15-19"'),
        (BUCKETS, 19.5, "not an outcome"),
        (("0-1", "1-1", "1-0"), 0, "not an outcome"),
        (("0-5", "other"), 3, "not an outcome"),
    ],
)
def test_a_number_that_leaves_doubt_is_refused(ledger, labels, number, why):
    ledger.add("e", dict.fromkeys(labels, 1 / len(labels)), ordered=True)
    with pytest.raises(InvalidInput, match=why):
        ledger.resolve("e", number)


def test_the_measured_number_changes_only_by_a_correction(ledger):
    ledger.add("e", dict.fromkeys(BUCKETS, 0.25), ordered=True), ledger.resolve("e", 12)
    assert ledger.resolve("e", 12).write is ledger.resolve("e", "10-15").write is None
    with pytest.raises(InvalidInput, match="already resolved as 12"):
        ledger.resolve("e", 13)
    assert ledger.resolve("e", 13, correct=True, reason="recount").event.measured == 13
    assert ledger.resolve("e", "10-15", note="source", correct=True, reason="note").event.measured == 13
    assert ledger.resolve("e", "20+", correct=True, reason="recount").event.measured is None


def test_adding_a_range_loads_no_numpy(tmp_path):
    program = "import sys, ledger.cli as c; c.cli(sys.argv[1:], standalone_mode=False); print('numpy' in sys.modules)"
    words = ["--db", tmp_path / "a.db", "add", "e", "8..15"]
    assert subprocess.check_output([sys.executable, "-c", program, *words], text=True).endswith("False\n")
