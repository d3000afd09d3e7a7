"""One long-lived store, shared by threads and members, beside other writers."""

import json
import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import faults
from helpers import sheet
from ledger import InvalidInput, Ledger, StorageError, TooLate
from ledger.core.access import Actor
from ledger.operations import inspect, record, retracting
from ledger.operations.receipts import Added
from ledger.store.backend import Session
from ledger.store.turns import Turns

ANN = Actor("ann", "member")


def request(event, probability=0.5):
    return record.AddRequest(event=event, probability=probability)


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture
def league(db):
    """`a` and `b` are open, and `done` is resolved."""
    with Ledger(db) as ledger:
        for event in ("a", "b", "done"):
            ledger.ask(event)
        ledger.resolve("done", "yes")
        yield ledger


def test_a_receipt_has_the_checkpoint_after_its_write(db):
    with Ledger(db) as ledger:
        first = ledger.add("a", 0.5)
        assert (first.checkpoint, first.checkpoint.size) == (ledger.checkpoint(), 3)
        ledger.add("b", 0.5)
        assert ledger.add("a", 0.5).checkpoint == ledger.checkpoint()
        assert ledger.verify(checkpoint=first.checkpoint).ok


def test_each_forecast_of_a_round_is_judged_alone_at_one_moment(league, monkeypatch):
    store, commits = league._store, []
    commit = store.backend.commit
    monkeypatch.setattr(store.backend, "commit", lambda session: (commits.append(session), commit(session)))
    requests = [request("a"), request("done"), request("a", 7), request("new"), request("a"), request("b", 0.2)]
    first, late, invalid, unknown, repeat, last = record.add_many(store, ANN, requests)
    assert list(map(type, (late, invalid, unknown))) == [TooLate, InvalidInput, InvalidInput]
    assert (first.write, repeat.write, last.write, len(commits)) == (6, None, 7, 1)
    assert first.forecast.recorded == last.forecast.recorded
    assert (repeat.checkpoint, last.checkpoint) == (first.checkpoint, league.checkpoint())
    league.resolve("b", "no")
    assert retracting.retract(store, ANN, retracting.RetractRequest(first.write, "typo")).entries == 1
    assert league.verify(checkpoint=[first.checkpoint, last.checkpoint]).ok


def test_forecasts_that_share_a_commit_end_as_they_would_apart(new_db):
    """Repeats, updates, refusals, new events and new forecasters, under several spellings and authors."""
    draw = random.Random(3)
    actors = [ANN, Actor("ANN", "member"), Actor("bob", "member"), Actor("olga", "organiser"), Actor("me")]
    forecasts = []
    for _ in range(150):
        actor = draw.choice(actors)
        forecaster = draw.choice(["ann", "model", None]) if actor.name == "me" else None
        event, chance = draw.choice("aaabbcde"), draw.choice([0.2, 0.8, 7])
        forecasts.append((actor, record.AddRequest(event=event, probability=chance, as_=forecaster)))

    def outcome(at_once):
        with Ledger(new_db()) as ledger:
            ledger.ask("a")
            batches = (forecasts[start : start + at_once] for start in range(0, len(forecasts), at_once))
            results = [result for batch in batches for result in record.add_together(ledger._store, batch)]
            added = [result for result in results if isinstance(result, Added)]
            assert ledger.verify(checkpoint=[receipt.checkpoint for receipt in added]).ok
            entries = json.loads(ledger.export(format="json"))["entries"][2:]
        stored = [[entry.get(key) for key in ("write", "author", "name", "forecaster", "values")] for entry in entries]
        said = [(receipt.write, receipt.replaces and receipt.replaces.write) for receipt in added]
        return list(map(type, results)), said, stored

    apart = outcome(1)
    assert outcome(25) == apart
    assert set(apart[0]) == {Added, InvalidInput}


def test_a_round_can_begin_a_ledger(db):
    with Ledger(db) as ledger:
        added = record.add_many(ledger._store, Actor("me"), [request("a"), request("b"), request("a", 0.6)])
        assert ([receipt.write for receipt in added], added[2].replaces.write) == ([2, 3, 4], 2)
        assert ledger.verify(checkpoint=[receipt.checkpoint for receipt in added]).ok


def test_a_round_that_the_database_refuses_leaves_nothing(league, monkeypatch):
    def fail(session):
        raise league._store.backend.driver_error("the disk failed")

    with monkeypatch.context() as patch:
        patch.setattr(league._store.backend, "commit", fail)
        with pytest.raises(StorageError):
            record.add_many(league._store, ANN, [request("a"), request("b")])
    assert record.add(league._store, ANN, request("b")).write == 6
    assert league.verify().ok


def test_what_another_writer_changes_is_seen_at_once(db, league):
    store = league._store
    with Ledger(db) as other:
        for probability in range(1, 9):
            record.add(store, ANN, request("a", probability / 10))
        other.add("a", 0.95, as_="ANN")
        assert record.add(store, ANN, request("a", 0.1)).replaces.values == {"yes": 0.95}
        other.retract(15, reason="typo")
        assert record.add(store, ANN, request("a", 0.95)).write is None
        other.resolve("a", "yes")
        with pytest.raises(TooLate):
            record.add(store, ANN, request("a"))
        faults.execute(db, "UPDATE ledger_version SET version_num = '9999'")
    for attempt in (lambda: league.add("b", 0.5), league.status):
        with pytest.raises(StorageError, match="newer version"):
            attempt()


@pytest.mark.parametrize("put_back", [shutil.copyfile, os.replace])
def test_a_file_that_is_replaced_is_read_anew(ledger, put_back):
    ledger.ask("a")
    shutil.copyfile(ledger.location, "other.db")
    ledger.ask("b")
    with Ledger("other.db") as other:
        other.resolve("a", "yes")
    assert ledger.add("a", 0.5).write == 4
    with Ledger("other.db") as other:
        other.ask("c")
    put_back("other.db", ledger.location)
    with pytest.raises(TooLate):
        ledger.add("a", 0.6)
    assert (ledger.add("c", 0.5).write, Ledger(ledger.location).verify().ok) == (5, True)


def test_a_file_that_is_cut_short_or_deleted_is_noticed(ledger):
    ledger.add("a", 0.5)
    ledger.add("a", 0.6)
    damaged = Path(ledger.location).read_bytes()[:-100]
    Path(ledger.location).write_bytes(damaged)
    with pytest.raises(StorageError, match="damaged"):
        ledger.add("a", 0.7)
    assert Path(ledger.location).read_bytes() == damaged
    Path(ledger.location).unlink()
    assert ledger.add("a", 0.7).created


def test_connections_that_the_server_ended_are_replaced(new_postgres):
    url = new_postgres()
    with Ledger(url) as ledger:
        ledger.add("a", 0.5)
        ledger.status()
        others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        faults.execute(url, f"SELECT pg_terminate_backend(pid, 5000) FROM {others}")
        assert (ledger.add("a", 0.6).write, ledger.status().live) == (3, 2)


def test_threads_write_and_read_side_by_side(league):
    def forecast_and_look(number):
        member = Actor(f"member {number}", "member")
        for step in range(1, 11):
            record.add(league._store, member, request("a", step / 20))
            assert len(inspect.show(league._store, member, inspect.ShowRequest("a")).forecasts) == step

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(forecast_and_look, range(8)))
    assert (league.status().live, league.verify().ok) == (80, True)


def test_turns_go_in_order_and_readers_share_theirs():
    turns, order, together = Turns(), [], threading.Barrier(2, timeout=30)

    def take(name):
        with turns.turn(shared=name == "reader"):
            order.append(name)
            if name == "reader":
                together.wait()

    names = ["first writer", "reader", "reader", "second writer", "reader", "reader"]
    with ThreadPoolExecutor(len(names)) as pool, turns.turn(shared=True):
        for waiting, name in enumerate(names, 1):
            pool.submit(take, name)
            while len(turns._waiting) < waiting and not order:
                threading.Event().wait(0.001)
    assert (order, together.broken) == (names, False)


def test_a_single_write_and_a_members_look_read_as_many_rows_at_any_size(tmp_path, clock, monkeypatch):
    def rows_read(size):
        path = tmp_path / f"{size}.db"
        with Ledger(path) as ledger:
            ledger.import_(sheet("event,forecaster,probability", *(f"a,f{n},0.5" for n in range(size))), closes="+9d")
            ledger.import_(sheet("event,probability", *(f"e{n},0.5" for n in range(size))))
            for step in range(size):
                ledger.add("a", (step + 1) / 100, as_="ann")
                ledger.retract(ledger.add("a", 0.99, as_="ann").write, reason="typo")
        clock.advance(2)
        counts, read = [], Session.rows
        with monkeypatch.context() as patch, Ledger(path) as ledger:
            patch.setattr(
                Session, "rows", lambda *given, **values: counts.append(rows := read(*given, **values)) or rows
            )
            assert record.add(ledger._store, ANN, request("a", 0.9)).replaces.values == {"yes": size / 100}
            retracting.undo(ledger._store, ANN, retracting.UndoRequest())
            inspect.show(ledger._store, ANN, inspect.ShowRequest("e0"))
        return sum(map(len, counts))

    assert rows_read(12) == rows_read(40)


@pytest.mark.parametrize("few_events", [0, 100])
def test_an_update_says_which_event_of_its_series_was_decided_early(ledger, clock, monkeypatch, few_events):
    monkeypatch.setattr("ledger.reports.events._FEW_EVENTS", few_events)
    for event, series in (("a", "Cup"), ("early", "other"), ("b", "league")):
        ledger.add(event, 0.5, series=series, closes="+9d")
    ledger.resolve("early", "yes")
    clock.advance(2)
    assert ledger.add("a", 0.6).uncounted == ""
    ledger.event("early", series="CUP")
    assert ledger.add("a", 0.7).uncounted == '"early", in its series, was decided before its close'
    assert ledger.add("b", 0.7).uncounted == ""
