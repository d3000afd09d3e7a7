"""What a write may tell or let an actor do, if they may not read everything.

A write is planned on the whole ledger, since the rules need it. So these tests stand between a plan and its actor,
as `store/visibility.py` stands between a read and its actor.
"""

from collections.abc import Collection

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.core.entries import Forecast, Resolution
from ledger.core.state import Event, LedgerState
from ledger.errors import NotAllowed, command
from ledger.wording import quoted


def is_own_name(actor: Actor, name: str) -> bool:
    """Return whether a name is the actor's. A write with no author is nobody's own."""
    return bool(name) and names.normalize(name) == names.normalize(actor.name)


def knows_forecast(actor: Actor, forecast: Forecast, open_events: Collection[int]) -> bool:
    """Return whether a write may show a forecast to the actor, or compare what they give with it.

    On an open event they know only what they wrote and their own live forecasts. History that someone else entered
    in their name is not their word, so it never stands in for a forecast of theirs.
    """
    if forecast.event not in open_events or actor.may(Right.READ_EVERYTHING):
        return True
    return is_own_name(actor, forecast.write.author) or (forecast.live and is_own_name(actor, forecast.forecaster))


def as_known(actor: Actor, resolution: Resolution) -> Resolution:
    """Return a resolution without its note, unless the actor may read that."""
    is_readable = actor.may(Right.READ_EVERYTHING) or is_own_name(actor, resolution.write.author)
    return resolution if is_readable else resolution._replace(note="")


def require_fair_join(actor: Actor, state: LedgerState, event: Event, other: Event, now: int) -> None:
    """Raise NotAllowed if joining `event` to `other` would let someone answer after seeing the forecasts on `event`."""
    if actor.may(Right.READ_EVERYTHING) or event.is_open(now) or not any(forecast.live for forecast in event.forecasts):
        return
    counting = (forecast for forecast in other.forecasts if forecast.live and not state.is_late(other, forecast))
    if other.is_open(now) or any(state.is_late(event, forecast) for forecast in counting):
        raise NotAllowed(
            f"The forecasts on {quoted(event.name)} have been shown, so they cannot be scored beside later ones "
            f"on {quoted(other.name)}.",
            f"Void it instead, with {command('void', event.name, reason='TEXT')}.",
        )
