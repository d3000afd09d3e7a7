"""What each path of reading shows to someone who may not read everything."""

import re
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.core.access import Actor
from ledger.core.entries import Forecast, Note, NotedEntry
from ledger.core.state import LedgerState
from ledger.core.times import DAY
from ledger.errors import NotAllowed
from ledger.operations import inspect, prove, remind
from ledger.render.formats.blocks import Text
from ledger.render.views import events as views
from ledger.store import columns, copy_ledger, lookups, whole_record
from ledger.store.models import FORECASTS

ANN = Actor("ANN", "member")
EVERY_FORECAST = {0.11, 0.12, 0.13, 0.21, 0.22, 0.23, 0.24, 0.25, 0.26}
EVERY_NOTE = {"ann open", "ann done", "ann resolves", "ann alone", "bob open", "bob done", "bob resolves", "bob alone"}


def add_note(ledger, text):
    def plan(reader):
        pending = reader.pending("note", LedgerState(reader.calendar))
        pending.entries.append(Note(reader.head.size + 1, pending.write, 1, "open", text))
        return pending, None

    ledger._store.write_each([(ledger._actor, plan)])


@pytest.fixture
def store(new_db):
    """Ann's forecasts begin with 0.1 and Bob's with 0.2. Only `done` and `also done` take no more."""
    db = new_db()
    with Ledger(db, forecaster="ann") as ann, Ledger(db, forecaster="bob") as bob:
        ann.add("open", 0.11, note="ann open", closes="+1d")
        bob.add("open", 0.21, note="bob open")
        bob.retract(bob.add("open", 0.22).write, reason="typo")
        ann.add("done", 0.12, note="ann done")
        bob.add("done", 0.23, note="bob done")
        bob.resolve("done", "yes", note="bob resolves")
        bob.add("also done", 0.24)
        ann.resolve("also done", "no", note="ann resolves")
        bob.add("misspelt", 0.25)
        ann.add("misspelt", 0.13)
        bob.event("misspelt", same_as="open", reason="one question")
        bob.add("postponed", 0.26)
        bob.resolve("postponed", "no")
        bob.unresolve("postponed", reason="to be replayed")
        bob.event("postponed", same_as="open", reason="one question")
        add_note(ann, "ann alone")
        add_note(bob, "bob alone")
        yield ann._store


@pytest.mark.parametrize(
    ("actor", "forecasts", "notes"),
    [
        (Actor("anyone"), EVERY_FORECAST, EVERY_NOTE),
        (ANN, {0.11, 0.12, 0.13, 0.23, 0.24}, {"ann open", "ann done", "ann resolves", "ann alone"}),
        (Actor("carol", "organiser"), {0.12, 0.23, 0.24}, set()),
        (Actor("", "visitor"), {0.12, 0.23, 0.24}, set()),
    ],
)
def test_every_path_shows_the_same_forecasts_and_notes(store, monkeypatch, actor, forecasts, notes):
    monkeypatch.setattr("ledger.store.reader.CHUNK", 4)
    forecast_notes = {note for note in notes if note.endswith(("open", "done"))}
    with store.read(actor) as present:
        for reader in (present, present.at(present.now), present.at(present.now + 9 * DAY)):
            in_state = [entry for event in reader.state(range(1, 6)).events.values() for entry in event.entries]
            for entries in (in_state, reader.between(0, reader.head.size)):
                assert {float(entry.values) for entry in entries if isinstance(entry, Forecast)} == forecasts
                assert {entry.note for entry in entries if isinstance(entry, NotedEntry)} - {""} == notes
            assert set(columns.forecasts(reader)["chances"].flat) == forecasts
            assert {float(text) for (text,) in reader.matching(FORECASTS.c.event, range(6), "chances")} == forecasts
            assert set(lookups.all_notes(reader).values()) == forecast_notes
            records = [
                reader.head,
                reader.write_record(3),
                *(summary.record for summary in lookups.recent_writes(reader, None)),
            ]
            assert {bool(record.secret) for record in records} == {actor.role == "owner"}


def test_a_forecast_is_shown_from_the_instant_of_the_close(ledger, clock):
    ledger.add("a", 0.21, as_="bob", closes="2027-01-05 12:00")
    clock.set("2027-01-05 12:00")
    clock.now, clock.tick = clock.now - 2, 1
    for expected in ([], [0.21]):
        with ledger._store.read(ANN) as reader:
            assert list(columns.forecasts(reader)["chances"].flat) == expected


def test_the_whole_record_is_refused(store):
    for operation, request in [
        (prove.export, prove.ExportRequest("out")),
        (prove.export, prove.ExportRequest("out", "json")),
        (prove.copy, prove.CopyRequest("out")),
        (prove.verify, prove.VerifyRequest()),
        (prove.stamp, prove.StampRequest()),
        (prove.bundle, prove.BundleRequest("out")),
        (prove.bundle, prove.BundleRequest("out", event="open")),
        (prove.bundle, prove.BundleRequest("out", event="postponed")),
        (prove.bundle, prove.BundleRequest("out", event="done", notes=True)),
    ]:
        with pytest.raises(NotAllowed):
            operation(store, ANN, request)
    with store.read(ANN) as reader:
        with pytest.raises(NotAllowed):
            next(whole_record.writes(reader))
        with pytest.raises(NotAllowed):
            copy_ledger.copy(reader, Path("out"), store.feedback)
    assert not Path("out").exists()


def test_a_member_may_bundle_a_closed_event(store):
    prove.bundle(store, ANN, prove.BundleRequest("out", event="done"))
    posted = prove.checkpoint(store, ANN, prove.CheckpointRequest())
    verification = prove.verify(store, ANN, prove.VerifyRequest("out", posted))
    assert (verification.findings, verification.entries) == ((), 5)


def test_the_write_path_sees_everything_and_names_the_actor(store):
    def plan(stream):
        return stream.reader.pending("add", stream.reader.state([1])), set(
            columns.forecasts(stream.reader)["chances"].flat
        )

    for dry_run in (False, True):
        pending, forecasts = store.stream(ANN, plan, "add", dry_run=dry_run)
        assert (forecasts, pending.write.author) == (EVERY_FORECAST, "ANN")


def test_a_member_sees_who_has_answered_an_open_event(store):
    shown = inspect.show(store, ANN, inspect.ShowRequest("open"))
    assert (shown.answered, shown.hidden) == (("ann", "bob"), ("bob",))
    assert {forecast.forecaster for forecast in shown.forecasts} == {"ann"}
    assert Text("1 other's forecast is hidden until the cut-off: bob.") in views.event(shown)
    assert inspect.show(store, ANN, inspect.ShowRequest("done")).hidden == ()


def test_no_look_at_the_ledger_holds_a_hidden_forecast_or_note(store):
    def everything_seen_by(actor):
        tables = (
            inspect.log(store, actor, inspect.LogRequest()),
            inspect.listed_events(store, actor, inspect.ListRequest()).table(),
        )
        others = inspect.status(store, actor), remind.digest(store, actor, remind.DigestRequest())
        events = [inspect.show(store, actor, inspect.ShowRequest(f"@{number}")) for number in range(1, 6)]
        return repr([[table.to_dict() for table in tables], others, events, remind.calendar(store, actor)])

    hidden = re.compile(r"'yes': 0\.2[1256]\b|bob (?:open|done|resolves|alone)")
    assert len(set(hidden.findall(everything_seen_by(Actor("anyone"))))) == 8
    for actor in (ANN, Actor("carol", "organiser")):
        assert hidden.findall(everything_seen_by(actor)) == []
