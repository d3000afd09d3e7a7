"""Exports, and the way back in."""

import csv
import io
import json
import random
from pathlib import Path

import pandas as pd
import pytest

from helpers import INVALID, sheet
from ledger import InvalidInput, Ledger
from ledger.core import names

FORMULAS = ["=1+1", "+a", "-b", "@c", "'=d", "'plain"]


@pytest.fixture
def varied(ledger, clock):
    """A little of everything that an export must carry."""
    old = sheet(
        "event,probability,closes,published,outcome,series",
        "old,0.6,2024-01-02,2024-01-01,1,s",
        "warm,,2023-01-01,,0,s",
    )
    ledger.import_(old, history=True)
    for p in (0.3, 0.8):
        ledger.import_(sheet("event,probability,outcome", f"revised,{p},1"), history=True)
    ledger.add("both", 0.6, note='line one\nline "two"', published="2020-01-01", series="s", tag={"Home Team": "Köln"})
    ledger.import_(sheet("event,probability", "both,0.99"), history=True)
    ledger.add("match", {"home, or not": 0.5, "draw": 0.3, "away": 0.2}, ordered=True, cluster="week 1")
    ledger.add("match", odds={"away": 3.8, "draw": 3.5, "home, or not": 2.05}, devig="shin", as_="book")
    ledger.add("alias", {"away": 0.6, "draw": 0.3, "home, or not": 0.1}, as_="joined")
    ledger.event("alias", same_as="match")
    ledger.add("pair", odds={"no": 1.5, "yes": 2.7}, as_="book")
    ledger.add("pair", 0.4)
    ledger.add("early", 0.8, closes="2027-01-05 12:00")
    ledger.import_(sheet("event,outcome", "early,yes"), history=True)
    ledger.add("open", 0.5, closes="2027-01-05")
    ledger.retract(ledger.add("gone", 0.5).write, reason="typo")
    clock.advance(2)
    ledger.add("pair", 0.99)
    ledger.resolve("pair", "yes", at="-1h")
    ledger.resolve("match", "away")
    ledger.resolve("both", "no")
    ledger.resolve("both", "yes", correct=True, reason="recount")
    clock.advance(48)
    return ledger


@pytest.mark.parametrize("labels", [0, 40])
def test_a_csv_export_imports_again_with_the_same_scores(varied, tmp_path, labels):
    if labels:
        varied.add("many", {f"horse {n}": 1 / labels for n in range(labels)})
        varied.resolve("many", "horse 3")
    varied.export("all.csv")
    assert ("option" in pd.read_csv("all.csv")) == bool(labels)
    other = Ledger(tmp_path / "other.db")
    other.import_("all.csv", history=True)
    ours, theirs = varied.report(basis="merged"), other.report(basis="merged")
    live_only = ["set_aside", "worst_skill", "worst_verdict"]
    pd.testing.assert_frame_equal(ours.scores.drop(columns=live_only), theirs.scores.drop(columns=live_only))
    assert (theirs.counts["open"], theirs.counts["late"]) == (1, 0)
    assert (other.show("both").forecasts[0].note, other.show("both").tags) == (
        'line one\nline "two"',
        {"Home Team": "Köln"},
    )
    assert other.import_("all.csv", history=True).write is None


AWKWARD = [
    *("\r", "\n", "\r\n", '"', '""', ",", ";", "\t", "|", " ", "'", "=", "-", "+", "@", "\\", "{x}", "%s", "_", ":"),
    *("é", "🙂", "\u2028", "\x85", "\x1a", "\ufeff", "NA", "null", "nan", "17.0", "007", "1e5", "event", "yes", "p_a"),
]


@pytest.mark.parametrize("seed", range(25))
def test_any_text_comes_back_from_an_export(ledger, tmp_path, seed):
    draw, used = random.Random(seed), {"", "yes"}

    def text():
        while (key := names.plain(word := "".join(draw.choices(AWKWARD, k=draw.randint(1, 4))))) in used:
            pass
        used.add(key)
        return word if names.handle(word.strip()) is None else text()

    for _ in range(3):
        name, labels = text(), [" ".join(text().split()) for _ in range(2)]
        details = {"title": text(), "series": text(), "tag": {text(): text()}}
        ledger.add(name, dict(zip(labels, (0.25, 0.75), strict=True)), as_=text(), note=text(), **details)
        ledger.resolve(name, labels[0], note=text())
    ledger.export("all.csv")
    other = Ledger(tmp_path / "other.db")
    other.import_("all.csv", history=True)

    def texts(record):
        forecasts = [(one.forecaster, one.probabilities, one.note) for one in record.forecasts]
        notes = [item.note for item in record.history if item.note]
        return record.name, record.title, record.series, record.tags, record.outcome, forecasts, notes

    for handle in ("@1", "@2", "@3"):
        assert texts(other.show(handle)) == texts(ledger.show(handle))


def test_columns_that_few_ledgers_need_are_written_only_where_filled(ledger, tmp_path):
    optional = {
        "opens": "2026-01-01",
        "due": "2026-04-01",
        "rolling": "yes",
        "until": "2026-02-01",
        "outcome_note": "n",
    }
    ledger.add("plain", 0.5)
    assert not optional.keys() & set(pd.read_csv(sheet(ledger.export())))
    header, row = "event,probability,published,closes,outcome", "a,0.5,2026-01-02,2026-03-01,yes"
    ledger.import_(sheet(header, row), history=True)
    ledger.import_(
        sheet(",".join([header, *optional]), ",".join([row.replace("a,", "b,"), *optional.values()])),
        history=True,
        map={name: name for name in optional},
    )
    other = Ledger(tmp_path / "other.db")
    other.import_(sheet(ledger.export()), history=True)
    *_, last = csv.DictReader(io.StringIO(other.export()))
    assert {name: last[name] for name in optional} == optional


def test_an_export_is_no_news_to_its_own_ledger(varied):
    assert varied.import_(sheet(varied.export()), history=True).write is None


def test_json_is_the_whole_record(varied):
    record = json.loads(varied.export(format="json"))
    assert [entry["seq"] for entry in record["entries"]] == list(range(1, varied.checkpoint().size + 1))
    assert {entry["kind"] for entry in record["entries"]} == {
        "ledger",
        "event",
        "forecast",
        "resolution",
        "change",
        "retraction",
    }
    assert 'line one\nline "two"' in [entry.get("note_text") for entry in record["entries"]]
    with pytest.raises(InvalidInput, match=r"ledger\.copy"):
        varied.import_(sheet(json.dumps(record)))


def test_formulas_stay_text_and_come_back_unchanged(ledger, cli, tmp_path):
    for text in FORMULAS:
        ledger.add(text, {text: 0.5, "other": 0.5}, as_=text, note=text, title=text, series=text, tag={"k": text})
        ledger.resolve(text, text)
    for command in (
        "export",
        "losses --format csv",
        "list --format csv",
        "log --format csv",
        "accuracy --format csv --table classes",
    ):
        cells = [cell for row in csv.reader(io.StringIO(cli(command).stdout)) for cell in row]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    other = Ledger(tmp_path / "other.db")
    other.import_(sheet(ledger.export()), history=True)
    for text in FORMULAS:
        record = other.show(text)
        forecast = record.forecasts[0]
        assert {
            record.name,
            record.outcome,
            record.title,
            record.series,
            record.tags["k"],
            forecast.forecaster,
            forecast.note,
        } == {text}


@pytest.mark.parametrize("command", ["export", "report", "checkpoint", "report --format html"])
def test_no_output_overwrites_a_ledger(cli, ledger, command):
    ledger.add("a", 0.5)
    ledger.copy("backup.db")
    for target in (cli.db, "backup.db"):
        before = Path(target).read_bytes()
        cli(f"{command} -o {target}", INVALID)
        assert Path(target).read_bytes() == before
