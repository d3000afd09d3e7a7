"""The operations that take a write back: retract and undo."""

from dataclasses import dataclass, field, replace

from ledger.core import names, secrecy
from ledger.core.access import Actor, Right
from ledger.core.entries import Forecast, Header, Note, Retraction
from ledger.core.pending import PendingWrite
from ledger.core.state import LedgerState
from ledger.errors import InvalidInput, command
from ledger.operations import receipts, writing
from ledger.operations.receipts import Retracted
from ledger.parsing.arguments import Request, whole_number
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.wording import quoted

_DESCRIBED_ENTRIES = 10


@dataclass(frozen=True)
class RetractRequest(Request):
    """The arguments of `Ledger.retract`."""

    write: int
    reason: str


@dataclass(frozen=True)
class UndoRequest(Request):
    """The arguments of `Ledger.undo`. With the `last_write` that the caller saw, a repeat goes no further back."""

    reason: str | None = None
    last_write: int | None = field(default=None, metadata={"converter": whole_number})


def retract(store: Store, actor: Actor, request: RetractRequest) -> Retracted:
    """Take back a whole write."""
    actor.require(Right.FORECAST)
    reason = writing.required_reason(request.reason)
    return writing.write(store, actor, lambda reader: _plan_retraction(reader, actor, request.write, reason)).result


def undo(store: Store, actor: Actor, request: UndoRequest) -> Retracted:
    """Take back the actor's last write that stands. If the rules refuse that one, no earlier one is tried."""
    actor.require(Right.FORECAST)
    reason = names.free_text(request.reason or "", "reason") or "undone"

    def plan(reader: Reader) -> tuple[PendingWrite, Retracted]:
        seen = reader.head if request.last_write is None else reader.write_record(request.last_write)
        if seen is None:
            raise _no_such_write(request.last_write)
        if number := lookups.last_retractable_by(reader.after(seen), lambda author: secrecy.is_own_name(actor, author)):
            return _plan_retraction(reader, actor, number, reason)
        hint = f"{command('log')} lists the writes and their authors."
        raise InvalidInput(f"{quoted(actor.name)} has no write to undo.", hint, code="nothing_to_undo")

    written = writing.write(store, actor, plan)
    pending, receipt = written.pending, written.result
    first_entries = pending.taken_back[:_DESCRIBED_ENTRIES]
    return replace(receipt, taken_back=tuple(receipts.taken_back(pending, actor, entry) for entry in first_entries))


def _no_such_write(number: int | None) -> InvalidInput:
    return InvalidInput(f"There is no write {number}.", f"{command('log')} lists the writes.")


def _plan_retraction(reader: Reader, actor: Actor, number: int, reason: str) -> tuple[PendingWrite, Retracted]:
    target, previous = reader.write_record(number), reader.write_record(number - 1)
    if target is None or not reader.exists:
        raise _no_such_write(number)
    writing.require_retracting(actor, target.write)
    if reader.retracted_among([number]):
        repeat = Retracted(write=None, target=number, entries=0, freed=0, locked=(), late=())
        return reader.pending("retract", LedgerState(reader.calendar)), repeat
    stored = reader.between(previous.size if previous else 0, target.size)
    entries = [entry for entry in stored if not isinstance(entry, Header | Retraction)]
    touched = {entry.event for entry in entries}
    # Taking back forecasts and notes moves no cut-off, so the others on their events do not matter.
    moves_nothing = all(isinstance(entry, Forecast | Note) for entry in entries)
    state = reader.outline(touched, also=entries) if moves_nothing else reader.state(touched)
    existed = [event.number for event in state.events.values() if state.exists(event)]
    pending = reader.pending("retract", state)
    locked = tuple(event.name for event in pending.retract(target.write, entries, reader.latest(), reason))
    freed = sum(not state.exists(state.events[event_number]) for event_number in existed)
    late = receipts.newly_late(pending, actor)
    return pending, Retracted(pending.write.number, number, len(entries), freed, locked, late)
