"""One event in full. This needs no pandas."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from ledger.core import cutoff, names, times
from ledger.core.entries import WITHDRAWN, Change, Declaration, Forecast, Resolution, Stamp
from ledger.core.state import Event, LedgerState
from ledger.reports import picking
from ledger.scoring import losses, odds
from ledger.scoring.metrics import METRICS
from ledger.store.reader import Reader
from ledger.wording import quoted

COUNTS, REPLACED, UPDATE, LATE, RETRACTED = "counts", "replaced", "unscored update", "late", "retracted"


@dataclass(frozen=True)
class ForecastRecord:
    """`status` is counts, replaced, unscored update, late or retracted. `scores` is empty until there is an outcome."""

    forecaster: str
    basis: str
    status: str
    probabilities: dict[str, float]
    odds: dict[str, float] | None
    recorded: datetime
    published: date | datetime | None
    stamped: bool
    note: str
    write: int
    scores: dict[str, float]


@dataclass(frozen=True)
class HistoryItem:
    """A declaration, resolution or change."""

    write: int
    recorded: datetime
    what: str
    reason: str
    note: str
    retracted: bool


@dataclass(frozen=True)
class EventRecord:
    """`state` is open, due, resolved or void. `first_counts` says why the first forecast counts, if that matters."""

    name: str
    handle: str
    title: str
    state: str
    outcomes: tuple[str, ...]
    ordered: bool
    outcome: str | None
    closes: date | datetime | None
    known: date | datetime | None
    series: str
    cluster: str
    tags: dict[str, str]
    aliases: tuple[str, ...]
    forecasts: tuple[ForecastRecord, ...]
    history: tuple[HistoryItem, ...]
    first_counts: str


def state_of(event: Event, now: int) -> str:
    """Due means that it has no outcome and takes no more forecasts."""
    if event.resolution:
        return names.VOID if event.resolution.outcome == names.VOID else "resolved"
    return "open" if event.is_open(now) else "due"


def record(reader: Reader, state: LedgerState, event: Event, now: int) -> EventRecord:
    """All that the ledger holds about an event and those joined to it."""
    calendar, standing = state.calendar, event.resolution
    family = [state.events[n] for n in sorted(state.family([event.number])) if state.owner(state.events[n]) is event]
    entries = sorted((entry for member in family for entry in member.entries), key=lambda entry: entry.seq)
    history = tuple(
        HistoryItem(
            entry.write.number, calendar.local(entry.write.recorded), _what(entry, event, calendar),
            getattr(entry, "reason", ""), getattr(entry, "note", ""), entry.write.number in state.retracted,
        )
        for entry in entries if not isinstance(entry, Forecast)
    )  # fmt: skip
    forecasts = [entry for entry in entries if isinstance(entry, Forecast)]
    last = counting(state, event)
    first = counting(state, event, picking.FIRST_HOUR)
    why = why_first_counts(reader, state, event) if first != last else ""
    return EventRecord(
        event.name, f"@{event.number}", event.title, state_of(event, now), event.outcomes, event.ordered,
        standing.outcome if standing and standing.outcome != names.VOID else None, calendar.value(event.closes),
        calendar.value(event.known or times.format_instant(event.resolved_at)) if standing else None,
        event.series, event.cluster, dict(event.tags), tuple(member.name for member in family if member is not event),
        tuple(_forecasts(state, event, forecasts, first if why else last, reader.stamps())), history, why,
    )  # fmt: skip


def why_first_counts(reader: Reader, state: LedgerState, event: Event) -> str:
    """Why the default pick of an event is the first forecast; empty if it is the last."""
    if not event.closes:
        return "the event has no close"
    if state.is_decided_early(event):
        return "the event was decided before its close"
    from ledger.reports.snapshot import events_alone

    events = events_alone(reader)
    if not events.first_counts[event.number]:
        return ""
    (example,) = reader.event_names([events.early_in_series_of(event.number)]).values()
    relation = "in its series" if event.series else "which also has no series"
    return f"{quoted(example)}, {relation}, was decided before its close"


def counting(state: LedgerState, event: Event, window: int = picking.LAST) -> list[Forecast]:
    """The forecast that counts for each forecaster and basis under a pick."""
    in_time = [forecast for forecast in event.forecasts if not state.is_late(event, forecast)]
    slots: dict[tuple[str, bool], int] = {}
    slot = [slots.setdefault((names.normalize(each.forecaster), each.live), len(slots)) for each in in_time]
    made, live = [state.made(each) for each in in_time], [each.live for each in in_time]
    return [
        in_time[row]
        for row in picking.pick(np.array(slot, np.int64), np.array(made, np.int64), np.array(live, bool), window)
    ]


def chances(state: LedgerState, event: Event, forecast: Forecast) -> np.ndarray:
    """A forecast as one row of probabilities."""
    return odds.probabilities(np.array([state.values(event, forecast).split(",")], dtype=np.float64), forecast.devig)


def _forecasts(
    state: LedgerState, event: Event, held: list[Forecast], counts: list[Forecast], stamps: Sequence[Stamp]
) -> Iterator[ForecastRecord]:
    counted = {(names.normalize(forecast.forecaster), forecast.live): forecast for forecast in counts}
    sizes, proved_by = cutoff.stamp_times(stamps)
    outcome = names.position(event.outcomes, event.resolution.outcome) if event.resolution else None
    for forecast in held:
        p = chances(state, event, forecast)
        status = _status(state, event, forecast, counted.get((names.normalize(forecast.forecaster), forecast.live)))
        scored = outcome is not None and status not in (LATE, RETRACTED)
        metrics = [metric for metric in METRICS if scored and (metric != "rps" or event.ordered)]
        prices = map(float, state.values(event, forecast).split(","))
        yield ForecastRecord(
            forecast.forecaster, "live" if forecast.live else "history", status,
            dict(zip(event.outcomes, p[0].tolist(), strict=True)),
            dict(zip(event.outcomes, prices, strict=True)) if forecast.devig else None,
            state.calendar.local(forecast.write.recorded), state.calendar.value(forecast.published),
            cutoff.is_stamped(forecast.live, proved_by[bisect_left(sizes, forecast.seq)], event.cutoff),
            forecast.note, forecast.write.number,
            {metric: float(losses.table(metric, p)[0, outcome]) for metric in metrics},
        )  # fmt: skip


def _status(state: LedgerState, event: Event, forecast: Forecast, counted: Forecast | None) -> str:
    if forecast.write.number in state.retracted:
        return RETRACTED
    if counted is None or state.is_late(event, forecast):
        return LATE
    if forecast is counted:
        return COUNTS
    is_later = state.made(counted) != cutoff.UNSTATED and not cutoff.UNSTATED < state.made(forecast) <= state.made(
        counted
    )
    return UPDATE if is_later else REPLACED


def _what(entry: Declaration | Resolution | Change, event: Event, calendar: times.Calendar) -> str:
    if isinstance(entry, Declaration):
        closes = f", closing {calendar.show(entry.closes)}" if entry.closes else ""
        return ("created" if entry.event == event.number else f"created as {entry.name}") + closes
    if isinstance(entry, Resolution):
        done = {WITHDRAWN: "resolution withdrawn", names.VOID: "voided"}.get(entry.outcome, f"resolved {entry.outcome}")
        return done + (f", known {calendar.show(entry.known)}" if entry.known else "")
    if entry.field in ("same_as", "locked"):
        return f"{entry.name} joined to {entry.value}" if entry.target else "locked against new forecasts"
    value = calendar.show(entry.value) if entry.field == "closes" else entry.value
    return f"{entry.field} set to {value}" if value else f"{entry.field} removed"
