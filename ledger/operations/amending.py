"""The operations that settle or change an event: resolve, void, unresolve and event."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ledger.core import kinds, names, secrecy
from ledger.core.access import Actor, Right
from ledger.core.entries import NUMBER
from ledger.core.names import VOID
from ledger.core.pending import PendingWrite
from ledger.core.state import TEXT_FIELDS, Details, Event
from ledger.core.updates import EDIT, STATE, Updater
from ledger.errors import InvalidInput, command, option
from ledger.operations import receipts, writing
from ledger.operations.details import DetailsRequest, refuse_rolling_number
from ledger.operations.lookup import find_event, find_named
from ledger.operations.receipts import Updated
from ledger.parsing.arguments import Request, text
from ledger.parsing.times import When
from ledger.store.reader import Reader
from ledger.store.store import Plan, Store
from ledger.wording import listed


@dataclass(frozen=True)
class ResolveRequest(Request):
    """The arguments of `Ledger.resolve`."""

    event: str
    outcome: Any
    at: When | None = None
    note: str | None = None
    correct: bool = False
    reason: str | None = None


@dataclass(frozen=True)
class ReasonedRequest(Request):
    """The arguments of `Ledger.void` and `Ledger.unresolve`."""

    event: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class EventRequest(DetailsRequest):
    """The arguments of `Ledger.event`."""

    rename: str | None = field(default=None, metadata={"converter": text})
    same_as: str | None = None
    reason: str | None = None


def resolve(store: Store, actor: Actor, request: ResolveRequest) -> Updated:
    """Record an event's outcome, or correct it."""
    typed_outcome = names.required(request.outcome, "outcome")
    note, reason = names.free_text(request.note or "", "note"), names.free_text(request.reason or "", "reason")
    if names.normalize(typed_outcome) == VOID:
        raise InvalidInput('"void" is not an outcome.', f"Run {command('void', request.event, reason='TEXT')}.")

    def change(pending: PendingWrite, event: Event) -> None:
        known = writing.time_reader(pending).typed(request.at, pending.write.recorded)
        stored = kinds.read_outcome(event.kind, event.outcomes, event.name, typed_outcome)
        standing = event.resolution
        if standing and not secrecy.knows_note(actor, standing.write.author, standing.write.number):
            event.resolution = standing._replace(note="")
        updater = Updater(pending, EDIT if request.correct else STATE)
        updater.resolve(event, stored.outcome, known, reason=reason, note=note, measured=stored.measured)
        if note and not pending.entries and event.resolution and event.resolution.note != note:
            store.feedback.say("The note was not added. To add it, correct the resolution and give a reason.")

    return _amend(store, actor, "resolve", change, request.event)


def void(store: Store, actor: Actor, request: ReasonedRequest) -> Updated:
    """Leave an event out of every score."""
    reason = writing.required_reason(request.reason)

    def change(pending: PendingWrite, event: Event) -> None:
        Updater(pending, EDIT).resolve(event, VOID, reason=reason)

    return _amend(store, actor, "void", change, request.event)


def unresolve(store: Store, actor: Actor, request: ReasonedRequest) -> Updated:
    """Withdraw an event's resolution."""
    reason = writing.required_reason(request.reason)

    def change(pending: PendingWrite, event: Event) -> None:
        Updater(pending, EDIT).unresolve(event, reason)

    return _amend(store, actor, "unresolve", change, request.event)


def event(store: Store, actor: Actor, request: EventRequest) -> Updated:
    """Change an event's details or its name, or join it to another."""
    reason = names.free_text(request.reason or "", "reason")
    cleared = [name for name in TEXT_FIELDS if getattr(request, name) == ""]
    cleared += ["rolling"] if request.rolling is False else []
    if request.closes == "":
        raise InvalidInput("A close can be moved, but not removed.", "Give a later time.")
    new_name = "" if request.rename is None else names.required(request.rename, "new name")
    if new_name and request.same_as:
        message = f"{option('rename')} and {option('same_as')} cannot be given together."
        raise InvalidInput(message, "Join the events first, and then rename the one that remains.")

    def plan(reader: Reader) -> tuple[PendingWrite, Event]:
        given = [request.event, request.same_as] if request.same_as else [request.event]
        state, (event, *others) = find_named(reader, given, also=[new_name] if new_name else [])
        pending = reader.pending("event", state)
        updater, details = Updater(pending, EDIT), request.details(pending, state.owner(event))
        if details == Details() and not (cleared or others or new_name):
            choices = ("closes", "due", "title", "tag", "series", "cluster", "unit", "ordered", "rolling", "opens")
            options = [option(choice) for choice in (*choices, "rename", "same_as")]
            raise InvalidInput("There is nothing to change.", f"Give one of {listed(options, len(options))}.")
        refuse_rolling_number(details, is_numeric=event.kind == NUMBER)
        for other in others:
            if state.owner(event) is not state.owner(other):
                secrecy.require_fair_join(actor, state, event, state.owner(other), pending.write.recorded)
            updater.join(event, state.owner(other), reason)
        event = state.owner(event)
        if new_name not in ("", event.name):
            pending.change(event, "name", new_name, reason)
        updater.amend(event, details, reason, cleared=cleared)
        return pending, event

    return _write_and_describe(store, actor, plan)


def _amend(
    store: Store, actor: Actor, command_name: str, change: Callable[[PendingWrite, Event], None], name: str
) -> Updated:
    """Make a change to an event, which must exist, and describe it afterwards."""

    def plan(reader: Reader) -> tuple[PendingWrite, Event]:
        state, event = find_event(reader, name)
        pending = reader.pending(command_name, state)
        change(pending, event)
        return pending, event

    return _write_and_describe(store, actor, plan)


def _write_and_describe(store: Store, actor: Actor, plan: Plan[Event]) -> Updated:
    from ledger.reports import events

    actor.require(Right.AMEND)
    written = writing.write(store, actor, plan)
    pending, event, state = written.pending, written.result, written.pending.state
    with store.read(actor) as present:
        reader = present.after(written.head)
        if not actor.may(Right.READ_EVERYTHING):
            # The plan's state holds what is hidden from the actor.
            state = reader.state([event.number])
        record = events.record(reader, state, state.events[event.number], pending.write.recorded)
    late = receipts.newly_late(pending, actor)
    return Updated(receipts.written(pending), record, late, receipts.stated_times(pending))
