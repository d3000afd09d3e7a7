"""What members, organisers and visitors may write, and what a write may tell them."""

from dataclasses import asdict, replace

import pytest

from helpers import sheet
from ledger.core.access import Actor
from ledger.core.entries import Write
from ledger.core.names import YES_NO
from ledger.core.pending import PendingWrite
from ledger.core.state import Details, LedgerState
from ledger.core.times import Calendar
from ledger.errors import InvalidInput, NotAllowed, TooLate
from ledger.feedback import Feedback
from ledger.operations import amending, inspect, record, retracting
from ledger.operations.import_files import ImportOptions, import_files
from ledger.operations.writing import require_rights
from ledger.store.store import Store

ACTORS = {role: Actor("ann", role) for role in ("visitor", "member", "organiser", "owner")}


def add(event="e", **options):
    return record.add, record.AddRequest(event=event, probability=0.5, **options)


def rows(*lines, **options):
    return import_files, ImportOptions((sheet(*lines),), **options)


def allowed(role, lowest):
    return list(ACTORS).index(role) >= list(ACTORS).index(lowest)


WRITES = {
    "a forecast": ("member", add),
    "a forecast under one's own name in another case": ("member", lambda: add(as_="ANN")),
    "a forecast that repeats the details": ("member", lambda: add(series="S")),
    "a forecast that asks for another close": ("organiser", lambda: add(closes="+1d")),
    "a sheet of one's own forecasts": ("member", lambda: rows("event,probability", "e,0.6")),
    "a forecast on a new event": ("organiser", lambda: add("new")),
    "a forecast with a new detail": ("organiser", lambda: add(tag="k")),
    "a sheet with a new event": ("organiser", lambda: rows("event,probability", "new,0.6", skip_invalid=True)),
    "a sheet with a new detail": ("organiser", lambda: rows("event,title", "e,T")),
    "a sheet with an outcome": ("organiser", lambda: rows("event,outcome", "e,yes")),
    "others' history": ("organiser", lambda: rows("event,forecaster,probability", "old,bob,0.6", history=True)),
    "resolve": ("organiser", lambda: (amending.resolve, amending.ResolveRequest("e", "yes"))),
    "void": ("organiser", lambda: (amending.void, amending.ReasonedRequest("e", "why"))),
    "event": ("organiser", lambda: (amending.event, amending.EventRequest(event="e", title="T"))),
    "init": ("organiser", lambda: (record.init, record.InitRequest())),
    "a forecast as another": ("owner", lambda: add(as_="cat")),
    "a right guess at another's forecast": ("owner", lambda: add(as_="bob")),
    "that guess in a sheet": ("owner", lambda: rows("event,forecaster,probability", "e,bob,0.5", dry_run=True)),
    "history that would be live": ("owner", lambda: rows("event,forecaster,probability", "e,cat,0.6", history=True)),
    "retracting another's write": ("owner", lambda: (retracting.retract, retracting.RetractRequest(2, "why"))),
}


@pytest.mark.parametrize("role", ACTORS)
@pytest.mark.parametrize("name", WRITES)
def test_who_may_write_what(tmp_path, ledger, name, role):
    store = Store(tmp_path / "test.db", Feedback())
    import_files(store, Actor("bob"), ImportOptions((sheet("event,probability", "e,0.5"),), series="s", closes="+9d"))
    lowest, build = WRITES[name]
    operation, request = build()
    if allowed(role, lowest):
        operation(store, ACTORS[role], request)
        assert ledger.verify().ok
    else:
        with pytest.raises(InvalidInput if (name, role) == ("a forecast on a new event", "member") else NotAllowed):
            operation(store, ACTORS[role], request)
        assert ledger.status().writes == 2


def test_the_default_forecaster_is_the_actor(tmp_path, ledger):
    ledger.add("e", 0.1)
    store = Store(tmp_path / "test.db", Feedback())
    for operation, request in (add(), rows("event,probability", "e,0.6")):
        operation(store, ACTORS["member"], request)
    assert sorted(forecast.forecaster for forecast in ledger.show("e").forecasts) == ["ann", "ann", "me"]


@pytest.mark.parametrize("role", ACTORS)
@pytest.mark.parametrize(
    ("author", "amends", "lowest"),
    [("Ann", False, "member"), ("ann", True, "organiser"), ("bob", False, "owner"), ("", False, "owner")],
)
def test_who_may_retract_what(author, amends, lowest, role):
    state = LedgerState(Calendar("UTC"))
    event = PendingWrite(state, Write(2, 0, "add", "bob"), 1, 0).declare("e", YES_NO, Details())
    target = PendingWrite(state, Write(3, 0, "add", author), 2, 1)
    target.forecast(event, "ann", True, "0.5")
    if amends:
        target.change(event, "title", "T")
    retraction = PendingWrite(state, Write(4, 0, "retract", "ann"), 2 + len(target.entries), 1)
    retraction.retract(target.write, target.entries, target.write, "why")
    if allowed(role, lowest):
        require_rights(ACTORS[role], retraction)
    else:
        with pytest.raises(NotAllowed):
            require_rights(ACTORS[role], retraction)


ORGANISER, BOB = Actor("olga", "organiser"), Actor("bob", "member")


@pytest.fixture
def league(tmp_path, ledger):
    """Bob has said 37% on `e`, which has no close, and on `f`, which closes tomorrow."""
    ledger.ask("e")
    ledger.ask("f", closes="+1d")
    store = Store(tmp_path / "test.db", Feedback())
    for event in "ef":
        forecast(store, BOB, event, 0.37, note="bob's secret")
    return store


def forecast(store, actor, event, probability, **options):
    return record.add(store, actor, record.AddRequest(event=event, probability=probability, **options))


def imported(store, actor, *lines, **options):
    return import_files(store, actor, ImportOptions((sheet(*lines),), **options))


def amend(store, event, actor=ORGANISER, **options):
    return amending.event(store, actor, amending.EventRequest(event=event, reason="why", **options))


def in_full(receipt):
    return str(asdict(receipt))


@pytest.mark.parametrize("outcome", ["", "yes"])
def test_a_history_import_confirms_no_guess(league, outcome):
    header = "event,forecaster,probability,outcome"
    right, wrong = (
        imported(league, ORGANISER, header, f"e,bob,{guess},{outcome}", history=True, dry_run=True)
        for guess in (0.37, 0.5)
    )
    assert (right.history, right.unchanged, right.replaced) == (1, 0, ())
    assert replace(right, preview=()) == replace(wrong, preview=())


def test_an_organiser_can_repeat_an_import_of_history_but_learns_nothing_of_anothers(league):
    lines = "event,forecaster,probability", "e,bookmaker,0.61"
    assert [imported(league, ORGANISER, *lines, history=True).unchanged for _ in range(2)] == [0, 1]
    for guess in ("0.61", "0.5"):
        other = imported(league, ACTORS["organiser"], lines[0], f"e,bookmaker,{guess}", history=True, dry_run=True)
        assert (other.unchanged, other.replaced) == (0, ())


def test_a_dry_run_lists_no_hidden_forecast_as_late(league):
    lines = "event,outcome,known", "e,yes,2027-01-04 11:00"
    assert imported(league, ORGANISER, *lines, dry_run=True).late == ()
    assert len(imported(league, Actor("owner"), *lines, dry_run=True).late) == 1
    assert [late.values for late in imported(league, ORGANISER, *lines).late] == [{"yes": 0.37}]


def test_history_in_a_members_name_does_not_stand_for_their_forecast(league, ledger):
    imported(league, ORGANISER, "event,forecaster,probability", "e,bob,0.9", "e,cat,0.9", history=True)
    assert ledger.show("e").answered == ("bob",)
    assert imported(league, BOB, "event,probability", "e,0.9").live == 1


def test_receipts_hold_no_hidden_forecast_and_nobody_elses_note(league, ledger):
    record.note(league, BOB, record.NoteRequest("e", "bob's secret"))
    for receipt in (amend(league, "e", title="T"), amend(league, "e", title="T"), amend(league, "f", same_as="e")):
        assert (receipt.event.forecasts, receipt.event.answered, receipt.event.hidden) == ((), ("bob",), ("bob",))
        assert "secret" not in in_full(receipt)
    ledger.resolve("e", "no", note="the owner's secret")
    for operation, request in [
        (amending.resolve, amending.ResolveRequest("e", "yes", correct=True, reason="why")),
        (amending.void, amending.ReasonedRequest("e", "why")),
        (amending.unresolve, amending.ReasonedRequest("e", "why")),
    ]:
        receipt = operation(league, ORGANISER, request)
        assert [shown.probabilities["yes"] for shown in receipt.event.forecasts] == [0.37, 0.37]
        assert "secret" not in in_full(receipt)


@pytest.mark.parametrize("guess", ["right", "wrong"])
def test_a_correction_confirms_no_guess_at_a_note(league, ledger, guess):
    ledger.resolve("e", "no", note="right")
    correction = amending.ResolveRequest("e", "no", note=guess, correct=True, reason="why")
    assert amending.resolve(league, ORGANISER, correction).write == 7
    assert amending.resolve(league, ORGANISER, correction).write is None


def test_a_new_invitation_opens_nothing_that_was_written_before_it(league):
    record.note(league, BOB, record.NoteRequest("e", "bob's secret"))
    holder = Actor("bob", "member", after_write=6)
    shown = inspect.show(league, holder, inspect.ShowRequest("e"))
    assert (shown.forecasts, "secret" in in_full(shown)) == ((), False)
    assert imported(league, holder, "event,probability", "e,0.5", dry_run=True).replaced == ()
    for added in (
        forecast(league, holder, "e", 0.37),
        record.note(league, holder, record.NoteRequest("e", "bob's secret")),
    ):
        assert added.write
    assert forecast(league, holder, "e", 0.4).replaces.write == 7
    undone = [retracting.undo(league, holder, retracting.UndoRequest()).taken_back[0] for _ in range(5)]
    assert [entry.forecast and entry.forecast.values["yes"] for entry in undone] == [0.4, None, 0.37, None, None]


SHUTTING = {
    "resolve": lambda store: amending.resolve(store, ORGANISER, amending.ResolveRequest("f", "yes")),
    "void": lambda store: amending.void(store, ORGANISER, amending.ReasonedRequest("f", "why")),
    "close": lambda store: amend(store, "f", closes="2027-01-04 12:30"),
}


@pytest.mark.parametrize("retracted", [False, True])
@pytest.mark.parametrize("how", SHUTTING)
def test_an_organiser_who_has_seen_the_forecasts_cannot_add_one(league, ledger, clock, how, retracted):
    clock.advance(1)
    shutting = SHUTTING[how](league)
    assert len(shutting.event.forecasts) == 1
    ledger.ask("empty")
    forecast(league, ORGANISER, "again", 0.37)
    if retracted:
        retracting.retract(league, ORGANISER, retracting.RetractRequest(shutting.write, "why"))
    with pytest.raises(TooLate):
        amend(league, "f", closes="+9d")
    with pytest.raises(TooLate):
        forecast(league, ORGANISER, "f", 0.37)
    with pytest.raises(NotAllowed, match="have been shown"):
        amend(league, "f", same_as="empty")
    amending.resolve(league, ORGANISER, amending.ResolveRequest("again", "yes"))
    amending.unresolve(league, ORGANISER, amending.ReasonedRequest("again", "why"))
    for event, other in (("again", "f"), ("f", "again")):
        with pytest.raises(NotAllowed, match="have been shown"):
            amend(league, event, same_as=other)


def test_an_organiser_may_join_events_whose_forecasts_were_all_made_unseen(league):
    SHUTTING["resolve"](league)
    assert len(amend(league, "e", same_as="f").event.forecasts) == 2


def test_a_close_that_passes_during_the_write_is_not_put_off(league, ledger, clock):
    class Slow(Feedback):
        def progress(self, stage, done, total):
            if stage == "Importing":
                clock.advance(25)

    league.feedback = Slow()
    with pytest.raises(TooLate, match="nothing reopens"):
        imported(league, ORGANISER, "event,closes", "f,2027-02-01 12:00")
    clock.set("2027-01-05 11:59:59")
    with pytest.raises(TooLate, match="nothing reopens"):
        amend(league, "f", closes="+9d")
    clock.set("2027-01-05 11:59:50")
    assert amend(league, "f", closes="+9d").write == 6
