"""What `add`, `resolve`, `void`, `unresolve` and `event` put in a draft."""

from collections.abc import Iterable

from ledger.core import names, probabilities, rules
from ledger.core.claims import Details, ForecastRow
from ledger.core.entries import WITHDRAWN, Forecast
from ledger.core.names import VOID
from ledger.core.pending import PendingWrite
from ledger.core.state import Event
from ledger.errors import InvalidInput
from ledger.wording import listed, quoted


def add(
    pending: PendingWrite, name: str, offer: ForecastRow, details: Details
) -> tuple[Event, Forecast, Forecast | None]:
    """Record a live forecast. Return its event, the forecast that now stands, and the one that it replaces."""
    _, forecaster, labels, values, devig, published, note = offer
    state, now = pending.state, pending.write.recorded
    event = state.find(name)
    if event is None:
        event = pending.declare(
            name, names.outcomes(labels), details._replace(tags=tuple(t for t in details.tags if t[1]))
        )
    elif event.is_open(now):
        if details.ordered and not event.ordered and not in_order(labels, event):
            message = f"{quoted(event.name)} was declared with its outcomes in another order."
            raise InvalidInput(message, f"That order is {listed(event.outcomes)}, and it cannot change.")
        # A close in the past is refused just below, with the forecast; the reason only gets it that far.
        amend(
            pending,
            event,
            details,
            reason="stated with a forecast" if state.calendar.earliest(details.closes) <= now else "",
        )
    values = probabilities.arranged(values, labels, event.outcomes)
    mine = names.normalize(forecaster)
    latest = next(
        (held for held in reversed(event.forecasts) if held.live and names.normalize(held.forecaster) == mine), None
    )
    repeats = latest and (state.values(event, latest), latest.devig) == (values, devig)
    if latest and repeats and note in ("", latest.note) and published in ("", latest.published) and event.is_open(now):
        return event, latest, None
    return event, pending.forecast(event, forecaster, True, values, devig, published, note), latest


def in_order(labels: tuple[str, ...], event: Event) -> bool:
    """Whether labels run in the event's order, forwards or backwards."""
    order = names.arrangement(labels, event.outcomes) or ()
    return list(order) in (sorted(order), sorted(order, reverse=True))


def amend(pending: PendingWrite, event: Event, details: Details, reason: str, cleared: Iterable[str] = ()) -> None:
    """Set each stated particular that differs. The `cleared` fields, and tags with no value, are removed."""
    if details.closes and details.closes != event.closes:
        pending.change(event, "closes", details.closes, reason)
    for field, value in (*details.fields(), *dict.fromkeys(cleared, "").items()):
        if value != event.detail(field):
            pending.change(event, field, value, reason)


def resolve(
    pending: PendingWrite, event: Event, outcome: str, known: str, *, correct: bool, reason: str, note: str
) -> None:
    """Record an outcome or VOID, unless it repeats the one that stands."""
    if outcome != VOID:
        outcome = rules.outcome_label(event.outcomes, event.name, outcome)
    standing = event.resolution
    if (
        standing
        and standing.outcome == outcome
        and known in ("", event.known)
        and not (correct and note not in ("", standing.note))
    ):
        return
    if standing and not correct:
        raise rules.needs_correction(pending.state, event, outcome, known)
    pending.resolve(event, outcome, True, known, reason, note)


def unresolve(pending: PendingWrite, event: Event, reason: str) -> None:
    """Withdraw the resolution, unless that has been done."""
    if event.resolution or event.lock is None:
        pending.resolve(event, WITHDRAWN, True, "", reason)


def join(pending: PendingWrite, name: str, other_name: str, reason: str) -> Event:
    """Make one event another name for a second, unless it is already. Return the event that holds both."""
    state = pending.state
    named, other = state.named(name), state.find(other_name)
    assert named is not None
    assert other is not None
    if named.same_as and state.owner(named) is other:
        return other
    theirs = {names.normalize(forecast.forecaster) for forecast in other.forecasts}
    displaced = next((forecast for forecast in named.forecasts if names.normalize(forecast.forecaster) in theirs), None)
    pending.join(named, other, reason)
    if displaced and not reason:
        raise InvalidInput(
            f"{displaced.forecaster} forecast both {quoted(named.name)} and {quoted(other.name)}, "
            "and after the join only one of those forecasts would be scored.",
            "Say why with --reason TEXT; it goes on the record.",
        )
    return other
