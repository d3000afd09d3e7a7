"""Planning by column, and in partitions, gives what planning one event at a time gives."""

import dataclasses
import random
from collections import Counter

import pytest

from helpers import sheet
from ledger import Ledger, LedgerError
from ledger.importing.plan import by_event

HEADER = "event,forecaster,probability,p_a,p_b,p_c,outcomes,published,closes,outcome,known,title,tag_t,note"
PAST = ["2027-01-01", "2027-01-02 10:00", "2027-01-03 10:00", "2027-01-04", "2027-01-04 12:30"]
AHEAD = ["2027-01-05 10:00", "2027-02-01"]


def rarely(rng, usual, *others):
    return rng.choice(others) if rng.random() < 0.12 else usual


def simulated_rows(rng, event):
    """Rows on one event. Most say what they said before; some differ in any of the ways that the rules care about."""
    usual = random.Random(event)
    three_way = usual.random() < 0.4
    closes = rarely(rng, usual.choice(["", *PAST, *AHEAD]), "", *PAST, *AHEAD)
    labels = "abc" if three_way else ["yes", "no"]
    outcome = rarely(rng, usual.choice(labels), *labels, "void", "maybe") if rng.random() < 0.4 else ""
    known = rarely(rng, usual.choice(["", "", *PAST]), *PAST, *AHEAD) if outcome else ""
    facts = f"{closes},{outcome},{known},{rarely(rng, '', 'One', 'Two')},{rarely(rng, 'x', '', 'y')},"
    outcomes = rarely(rng, '"a,b,c"', '"c,b,a"') if three_way else ""
    name = rarely(rng, f"e{event}", f"E{event}", f"new{event}")
    forecasters = rng.sample(["ann", "bob", "cy"], rng.randrange(3)) + rarely(rng, [], ["ann"], ["Bob"])
    for forecaster in forecasters:
        chances = rarely(rng, ",.5,.3,.2", ",.2,.3,.5", ",.5,.5,.5") if three_way else rarely(rng, ".7,,,", ".2,,,")
        published = rarely(rng, usual.choice(["", PAST[0]]), "", *PAST, AHEAD[0])
        yield f"{name},{forecaster},{chances},{outcomes},{published},{facts}"
    if not forecasters:
        yield f"{name},,,,,,{outcomes},,{facts}"


def simulated_numeric_rows(rng, event, forecasters):
    """Rows on one event that is usually a number, for a file that usually has these forecasters."""
    usual = random.Random(event)
    closes = rarely(rng, usual.choice(["", *PAST, *AHEAD]), "", *PAST, *AHEAD)
    outcome = rarely(rng, "1", "1.0", "-2.5", "void", "yes", "NaN") if rng.random() < 0.25 else ""
    known = rarely(rng, usual.choice(["", "", *PAST]), *PAST, *AHEAD) if outcome else ""
    facts = f"{rarely(rng, '', 'number')},{closes},{outcome},{known},{rarely(rng, 'kg', '', 'lb')}"
    name = rarely(rng, f"e{event}", f"E{event}", f"new{event}")
    forecasters = rng.sample(forecasters, rng.randrange(3)) + rarely(rng, [], ["ann"], ["Bob"])
    for forecaster in forecasters:
        values = rarely(rng, ",1,2,3", ",1.0,2,3e0", ",2,2,2", ",1,,3", ",,2,", ",3,2,1", ",1,3,2", ".7,,,")
        yield f"{name},{forecaster},{values},{rarely(rng, usual.choice(['', PAST[0]]), '', *PAST, AHEAD[0])},{facts}"
    if not forecasters:
        yield f"{name},,,,,,,{facts}"


def chance_files(rng):
    return [
        sheet(HEADER, *(row for event in rng.sample(range(30), size) for row in simulated_rows(rng, event)))
        for size in rarely(rng, [25], [15, 15])
    ]


def numeric_files(rng):
    """One file, or as at a hub, one for each team."""
    header = "event,forecaster,probability,q_0.1,q_0.5,q_0.9,published,outcomes,closes,outcome,known,unit"
    return [
        sheet(header, *(row for event in rng.sample(range(30), 25) for row in simulated_numeric_rows(rng, event, team)))
        for team in [["ann", "bob"], ["cy", "di"], ["ed", "flo"]][: rng.randint(1, 3)]
    ]


def edit(ledger, rng):
    event, other = (f"e{rng.randrange(30)}" for _ in range(2))
    edits = [
        lambda: ledger.add(event, 0.7, as_="ann"),
        lambda: ledger.add(event, 0.4, as_="bob"),
        lambda: ledger.void(event, reason="off"),
        lambda: ledger.event(event, same_as=other, reason="same"),
        lambda: ledger.event(event, closes=AHEAD[1]),
        lambda: ledger.retract(int(ledger.log()["write"].max()), reason="slip"),
    ]
    try:
        rng.choice(edits)()
    except LedgerError:
        return


def season(path, clock, seed, simulated_files):
    """Import and edit in turn. Return every receipt, and every event as it ends up."""
    rng, ledger, receipts = random.Random(seed), Ledger(path), []
    clock.set("2027-01-04 12:00")
    for _ in range(4):
        receipt = ledger.import_(*simulated_files(rng), history=rng.random() < 0.6, skip_invalid=True)
        lists = {
            name: Counter(map(repr, getattr(receipt, name))) for name in ("changed", "left_alone", "replaced", "late")
        }
        receipts.append(dataclasses.replace(receipt, preview=(), **lists))
        clock.advance(rng.choice([1, 12]))
        for _ in range(2):
            edit(ledger, rng)
    assert ledger.verify().ok
    events = {}
    for name in ledger.list()["event"]:
        shown = ledger.show(name)
        by_forecaster = sorted(shown.forecasts, key=lambda forecast: forecast.forecaster)
        events[name] = dataclasses.replace(shown, forecasts=by_forecaster, history=Counter(shown.history))
    return receipts, events


@pytest.mark.parametrize("files", [chance_files, numeric_files])
@pytest.mark.parametrize("seed", range(12))
def test_both_plans_give_the_same_ledger(tmp_path, clock, monkeypatch, seed, files):
    one_at_a_time = season(tmp_path / "events.db", clock, seed, files)
    monkeypatch.setattr("ledger.operations.import_plan.COLUMNS_PAY_FROM", 0)
    assert season(tmp_path / "columns.db", clock, seed, files) == one_at_a_time


@pytest.mark.parametrize("files", [chance_files, numeric_files])
@pytest.mark.parametrize("seed", range(12, 18))
def test_partitions_change_no_forecast_or_outcome(tmp_path, clock, monkeypatch, seed, files):
    def events(name):
        # A skipped row can place its event in an earlier partition, and so change the handles.
        return [
            dataclasses.replace(event, handle="")
            for _, event in sorted(season(tmp_path / name, clock, seed, files)[1].items())
        ]

    whole = events("whole.db")
    monkeypatch.setattr("ledger.operations.import_plan.COLUMNS_PAY_FROM", 0)
    monkeypatch.setattr("ledger.importing.stage.PARTITION_SIZE", 12)
    assert events("parts.db") == whole


@pytest.mark.usefixtures("any_import_size")
def test_an_event_under_two_names_in_two_partitions_is_resolved_once(new_db):
    ledger = Ledger(new_db())
    ledger.import_(sheet("event,probability", "old,0.3", "new,0.6", "third,0.5"))
    ledger.event("old", same_as="new", reason="renamed")
    others = [f"other {n},no" for n in range(9)]
    receipt = ledger.import_(sheet("event,outcome", "old,yes", "third,yes", *others, "new,yes", "@3,yes"))
    assert (receipt.resolved, receipt.outcomes_unchanged, ledger.verify().ok) == (11, 2, True)


def test_plain_files_need_no_event_taken_on_its_own(ledger, monkeypatch):
    monkeypatch.setattr("ledger.operations.import_plan.COLUMNS_PAY_FROM", 0)
    monkeypatch.setattr(by_event.Pass, "_take", lambda self, rows: pytest.fail(f"{rows.name} is not plain"))
    forecasts = ["event,forecaster,probability", "a,ann,0.2", "a,bob,0.4", "b,ann,0.9"]
    assert ledger.import_(sheet(*forecasts)).live == 3
    assert ledger.import_(sheet(*forecasts, "b,bob,0.5")).unchanged == 3
    assert ledger.import_(sheet("event,outcome", "a,0", "b,1")).resolved == 2
    assert ledger.import_(sheet("event,outcome", "a,0", "b,1")).outcomes_unchanged == 2
    updates = ["event,odds_x,odds_y,published,outcome", "c,1.9,1.9,2026-01-02,x", "c,1.5,2.5,2026-01-01,x"]
    assert ledger.import_(sheet(*updates), history=True).history == 2
    assert ledger.import_(sheet(*updates), history=True).write is None
    models = [["event,forecaster,q_0.1,q_0.9", f"n,{name},5,9", f"m,{name},-1,-1"] for name in ("ann", "bob")]
    receipt = ledger.import_(*(sheet(*rows) for rows in models))
    assert (receipt.events, receipt.live) == (2, 4)
    assert ledger.import_(*(sheet(*rows) for rows in models)).unchanged == 4
    assert ledger.import_(sheet("event,outcome", "n,7.50", "m,0")).resolved == 2
    assert ledger.verify().ok
