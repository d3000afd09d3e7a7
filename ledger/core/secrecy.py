"""What a write may tell or let an actor do, if they may not read everything.

A write is planned on the whole ledger, since the rules need it. So these tests stand between a plan and its actor,
as `store/visibility.py` stands between a read and its actor.
"""

from collections.abc import Collection

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.core.entries import Change, Forecast
from ledger.core.state import Event, LedgerState
from ledger.errors import NotAllowed, command
from ledger.wording import quoted


def is_own_name(actor: Actor, name: str) -> bool:
    """Return whether a name is the actor's. A write with no author is nobody's own."""
    return bool(name) and names.normalize(name) == names.normalize(actor.name)


def owns(actor: Actor, name: str, write: int) -> bool:
    """Return whether what a write holds in private under a name is the actor's to read. See `Actor.after_write`."""
    return write > actor.after_write and is_own_name(actor, name)


def knows_note(actor: Actor, name: str, write: int) -> bool:
    """Return whether the actor may read a note that a write holds under a name, or have one compared with it."""
    return actor.may(Right.READ_EVERYTHING) or owns(actor, name, write)


def knows_forecast(actor: Actor, forecast: Forecast, open_events: Collection[int]) -> bool:
    """Return whether a write may show a forecast to the actor, or compare what they give with it.

    On an open event they know only what they wrote and their own live forecasts. History that someone else entered
    in their name is not their word, so it never stands in for a forecast of theirs.
    """
    if forecast.event not in open_events or actor.may(Right.READ_EVERYTHING):
        return True
    write = forecast.write
    return owns(actor, write.author, write.number) or (forecast.live and owns(actor, forecast.forecaster, write.number))


def require_fair_join(actor: Actor, state: LedgerState, event: Event, other: Event, now: int) -> None:
    """Raise NotAllowed if joining `event` to `other` would put forecasts that were shown beside later live ones.

    Even one that would be late is refused, since a retraction could bring it back in time.
    """
    if actor.may(Right.READ_EVERYTHING):
        return
    for shut, second in ((event, other), (other, event)):
        if shut.is_open(now) or not any(forecast.live for forecast in shut.forecasts):
            continue
        if other.is_open(now) or _may_have_seen(state, shut, second.forecasts):
            raise NotAllowed(
                f"The forecasts on {quoted(shut.name)} have been shown, so they cannot be joined to later ones "
                f"on {quoted(second.name)}.",
                f"Resolve each on its own, or run {command('void', event.name, reason='TEXT')}.",
            )


def _may_have_seen(state: LedgerState, shut: Event, forecasts: list[Forecast]) -> bool:
    """Return whether any live one of these forecasts may have been made after those on a shut event were shown."""
    family = [state.events[number] for number in state.family([shut.number])]
    entries = (entry for member in family for entry in member.entries)
    # An event is locked when what shut it is retracted, and then its cut-off no longer says when that was.
    was_locked = any(isinstance(entry, Change) and entry.field == "locked" for entry in entries)
    live = (forecast for forecast in forecasts if forecast.live)
    return any(was_locked or state.is_late(member, forecast) for forecast in live for member in family)
