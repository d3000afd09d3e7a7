"""What `add`, `resolve`, `void`, `unresolve` and `event` put in a draft."""

from collections.abc import Iterable

from ledger.core import names, probabilities, rules
from ledger.core.book import Event
from ledger.core.claims import Details, Offer
from ledger.core.draft import Draft
from ledger.core.entries import WITHDRAWN, Forecast
from ledger.core.errors import InvalidInput
from ledger.core.names import VOID
from ledger.core.words import listed, quoted


def add(draft: Draft, name: str, offer: Offer, details: Details) -> tuple[Event, Forecast, Forecast | None]:
    """Record a live forecast. Return its event, the forecast that now stands, and the one that it replaces."""
    _, forecaster, labels, values, devig, published, note = offer
    book, now = draft.book, draft.write.recorded
    event = book.find(name)
    if event is None:
        event = draft.declare(
            name, names.outcomes(labels), details._replace(tags=tuple(t for t in details.tags if t[1]))
        )
    elif event.is_open(now):
        if details.ordered and not event.ordered and not in_order(labels, event):
            message = f"{quoted(event.name)} was declared with its outcomes in another order."
            raise InvalidInput(message, f"That order is {listed(event.outcomes)}, and it cannot change.")
        # A close in the past is refused just below, with the forecast; the reason only gets it that far.
        amend(
            draft, event, details, reason="stated with a forecast" if book.calendar.first(details.closes) <= now else ""
        )
    values = probabilities.arranged(values, labels, event.outcomes)
    mine = names.key(forecaster)
    latest = next(
        (held for held in reversed(event.forecasts) if held.live and names.key(held.forecaster) == mine), None
    )
    repeats = latest and (book.values(event, latest), latest.devig) == (values, devig)
    if latest and repeats and note in ("", latest.note) and published in ("", latest.published) and event.is_open(now):
        return event, latest, None
    return event, draft.forecast(event, forecaster, True, values, devig, published, note), latest


def in_order(labels: tuple[str, ...], event: Event) -> bool:
    """Whether labels run in the event's order, forwards or backwards."""
    order = names.arrangement(labels, event.outcomes) or ()
    return list(order) in (sorted(order), sorted(order, reverse=True))


def amend(draft: Draft, event: Event, details: Details, reason: str, cleared: Iterable[str] = ()) -> None:
    """Set each stated particular that differs. The `cleared` fields, and tags with no value, are removed."""
    if details.closes and details.closes != event.closes:
        draft.change(event, "closes", details.closes, reason)
    for field, value in (*details.fields(), *dict.fromkeys(cleared, "").items()):
        if value != event.detail(field):
            draft.change(event, field, value, reason)


def resolve(draft: Draft, event: Event, outcome: str, known: str, *, correct: bool, reason: str, note: str) -> None:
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
        raise rules.needs_correction(draft.book, event, outcome, known)
    draft.resolve(event, outcome, True, known, reason, note)


def unresolve(draft: Draft, event: Event, reason: str) -> None:
    """Withdraw the resolution, unless that has been done."""
    if event.resolution or event.lock is None:
        draft.resolve(event, WITHDRAWN, True, "", reason)


def join(draft: Draft, name: str, other_name: str, reason: str) -> Event:
    """Make one event another name for a second, unless it is already. Return the event that holds both."""
    book = draft.book
    named, other = book.named(name), book.find(other_name)
    assert named is not None
    assert other is not None
    if named.same_as and book.owner(named) is other:
        return other
    theirs = {names.key(forecast.forecaster) for forecast in other.forecasts}
    displaced = next((forecast for forecast in named.forecasts if names.key(forecast.forecaster) in theirs), None)
    draft.join(named, other, reason)
    if displaced and not reason:
        raise InvalidInput(
            f"{displaced.forecaster} forecast both {quoted(named.name)} and {quoted(other.name)}, "
            "and after the join only one of those forecasts would be scored.",
            "Say why with --reason TEXT; it goes on the record.",
        )
    return other
