"""Write to a ledger on an actor's behalf. The rights that a write needs follow from its entries."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeVar

from ledger.core import names, rules
from ledger.core.access import Actor, Right
from ledger.core.entries import Change, Declaration, Forecast, Resolution, Write
from ledger.core.pending import PendingWrite
from ledger.core.secrecy import is_own_name
from ledger.core.times import NEVER, SECOND
from ledger.errors import InvalidInput, LedgerError
from ledger.parsing.times import TimeReader
from ledger.store.reader import Reader
from ledger.store.store import Plan, Store, Written

T = TypeVar("T")
_TIME_TO_COMMIT = 2 * SECOND


def write(store: Store, actor: Actor, plan: Plan[T]) -> Written[T]:
    """Append the entries of a plan, unless the actor lacks a right that one of them needs."""
    (outcome,) = write_each(store, [(actor, plan)])
    if isinstance(outcome, LedgerError):
        raise outcome
    return outcome


def write_each(store: Store, plans: Sequence[tuple[Actor, Plan[T]]]) -> list[Written[T] | LedgerError]:
    """Like `write` for each actor's plan, at one moment and with one commit. A refusal replaces its result."""

    def checked(actor: Actor, plan: Plan[T], reader: Reader) -> tuple[PendingWrite, T]:
        pending, result = plan(reader)
        require_rights(actor, pending)
        pending.deadline = deadline(actor, pending)
        return pending, result

    return store.write_each([(actor, partial(checked, actor, plan)) for actor, plan in plans])


def deadline(actor: Actor, pending: PendingWrite) -> int:
    """Return by when a write must be finished, or NEVER.

    Until a write that puts off a close is committed, readers go by the old close, and past it they see the forecasts.
    """
    closes = NEVER if actor.may(Right.READ_EVERYTHING) else pending.first_postponed_close()
    return closes - _TIME_TO_COMMIT if closes < NEVER else NEVER


def require_rights(actor: Actor, pending: PendingWrite) -> None:
    """Raise NotAllowed unless the actor may make a write. Retracting an entry takes the right to have made it."""
    if all(map(actor.may, Right)):
        return
    if pending.retracts:
        require_retracting(actor, pending.retracts)
    live_forecasters = set()
    for entry in (*pending.entries, *pending.taken_back):
        actor.require(Right.AMEND if isinstance(entry, Declaration | Resolution | Change) else Right.FORECAST)
        if isinstance(entry, Forecast | Resolution) and not entry.live:
            actor.require(Right.IMPORT_HISTORY)
        elif isinstance(entry, Forecast):
            live_forecasters.add(entry.forecaster)
    require_forecasting_as(actor, live_forecasters)


def require_retracting(actor: Actor, target: Write) -> None:
    """Raise NotAllowed unless a write is the actor's own, or they may retract another's."""
    if not is_own_name(actor, target.author):
        actor.require(Right.RETRACT_OTHERS)


def require_forecasting_as(actor: Actor, forecasters: Iterable[str]) -> None:
    """Raise NotAllowed unless the actor may make live forecasts in these names.

    `add` asks this before it looks for a repeat, since finding one would confirm a guess at a hidden forecast.
    """
    actor.require(Right.FORECAST)
    if not all(is_own_name(actor, forecaster) for forecaster in forecasters):
        actor.require(Right.FORECAST_AS_OTHERS)


def time_reader(pending: PendingWrite) -> TimeReader:
    """Return the reader of times that are typed for a write, in the ledger's zone."""
    zone = pending.state.calendar.zone
    return TimeReader(zone, zone)


def required_reason(given: str) -> str:
    """Return a reason as it is stored. It must not be empty."""
    if reason := names.free_text(given, "reason"):
        return reason
    raise InvalidInput("The reason is empty.", rules.GIVE_A_REASON)
