"""Write to a ledger on an actor's behalf. The rights that a write needs follow from its entries."""

from collections.abc import Iterable
from typing import TypeVar

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.core.entries import Change, Declaration, Forecast, Resolution
from ledger.core.pending import PendingWrite
from ledger.store.reader import Reader
from ledger.store.store import Plan, Store

T = TypeVar("T")


def write(
    store: Store, actor: Actor, plan: Plan[T], source: str = "", *, dry_run: bool = False
) -> tuple[PendingWrite, T]:
    """Append the entries of a plan, unless the actor lacks a right that one of them needs."""

    def checked_plan(reader: Reader) -> tuple[PendingWrite, T]:
        pending, result = plan(reader)
        require_rights(actor, pending)
        return pending, result

    return store.write(actor, checked_plan, source, dry_run=dry_run)


def require_rights(actor: Actor, pending: PendingWrite) -> None:
    """Raise NotAllowed unless the actor may make a write. Retracting an entry takes the right to have made it."""
    if all(map(actor.may, Right)):
        return
    if pending.retracts and not is_own_name(actor, pending.retracts.author):
        actor.require(Right.RETRACT_OTHERS)
    live_forecasters = set()
    for entry in (*pending.entries, *pending.taken_back):
        actor.require(Right.AMEND if isinstance(entry, Declaration | Resolution | Change) else Right.FORECAST)
        if isinstance(entry, Forecast | Resolution) and not entry.live:
            actor.require(Right.IMPORT_HISTORY)
        elif isinstance(entry, Forecast):
            live_forecasters.add(entry.forecaster)
    require_forecasting_as(actor, live_forecasters)


def require_forecasting_as(actor: Actor, forecasters: Iterable[str]) -> None:
    """Raise NotAllowed unless the actor may make live forecasts in these names.

    Operations also ask this of a forecast that is not written because it is a repeat, since calling it one would
    confirm a guess at another's hidden forecast.
    """
    actor.require(Right.FORECAST)
    if not all(is_own_name(actor, forecaster) for forecaster in forecasters):
        actor.require(Right.FORECAST_AS_OTHERS)


def is_own_name(actor: Actor, name: str) -> bool:
    """Return whether a name is the actor's. A write with no author is nobody's own."""
    return bool(name) and names.normalize(name) == names.normalize(actor.name)
