"""One event in full. This reads only that event where it can, and needs no pandas."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ledger.analysis import picking, reminders, timing
from ledger.analysis.events import load_events
from ledger.core import cutoff, kinds, names, times
from ledger.core.entries import CATEGORICAL, NUMBER, WITHDRAWN, Change, Declaration, Forecast, Note, Resolution, Stamp
from ledger.core.state import Event, LedgerState
from ledger.scoring import odds, over_time
from ledger.scoring.arrays import Floats, Ints
from ledger.scoring.metrics import WIS, applicable_metrics
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.wording import quoted

COUNTS, REPLACED, UPDATE, LATE, RETRACTED = "counts", "replaced", "unscored update", "late", "retracted"
WITHDRAWN_THERE = "withdrawn"
_FEW_EVENTS = 2_000
"""Up to this many events are read faster one by one than the whole ledger is as columns."""


@dataclass(frozen=True)
class RangeRecord:
    """A central range of a numeric forecast, with its `chance`. `held` is None until there is an outcome."""

    chance: float
    low: float
    high: float
    held: bool | None


@dataclass(frozen=True)
class ForecastRecord:
    """One forecast on an event.

    `status` is counts, replaced, unscored update, late, retracted or withdrawn. `scores` is empty with no outcome.
    On an event that is scored over time, `share` is the part of the window for which it stood, or will if left alone.
    A numeric forecast has no `probabilities`, but `quantiles`, by level, and the `ranges` that they make.
    """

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
    share: float | None = None
    quantiles: dict[float, float] = field(default_factory=dict)
    ranges: tuple[RangeRecord, ...] = ()


@dataclass(frozen=True)
class Result:
    """What the default report scores for one forecaster: the `chance` given to the outcome, and the losses.

    On an event that is scored over time, these are means over its window.
    A numeric forecast gives no chance, and has its `quantiles` and `ranges` instead.
    """

    forecaster: str
    basis: str
    chance: float | None
    scores: dict[str, float]
    quantiles: dict[float, float] = field(default_factory=dict)
    ranges: tuple[RangeRecord, ...] = ()


@dataclass(frozen=True)
class HistoryItem:
    """A declaration, resolution, change or note, with `what` it did in words."""

    write: int
    recorded: datetime
    what: str
    reason: str
    note: str
    retracted: bool
    author: str


@dataclass(frozen=True)
class EventRecord:
    """`state` is open, due, resolved or void. `first_counts` says why the first forecast counts, if that matters.

    `opens` is as declared, or else the start of the window if the event is scored `over_time`.
    `kind` is categorical or number. `measured` is a numeric event's outcome, or the number that chose a bucket.
    `is_due` says that it is time to ask for the outcome. A `due` date moves that time, and never changes `state`.
    `aliases` are its former names and those of the events joined to it. `zone` is the ledger's.
    `answered` names everyone with a live forecast that stands. `hidden` names those whose forecasts, live or history,
    are left out of `forecasts` because the event is still open.
    """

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
    rolling: bool = False
    opens: date | datetime | None = None
    over_time: bool = False
    results: tuple[Result, ...] = ()
    kind: str = CATEGORICAL
    unit: str = ""
    measured: float | None = None
    due: date | datetime | None = None
    is_due: bool = False
    zone: str = "UTC"
    answered: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()


def state_name(has_outcome: bool, is_void: bool, is_open: bool) -> str:
    """An event's state in a word. Due means that it has no outcome and takes no more forecasts."""
    return names.VOID if is_void else "resolved" if has_outcome else "open" if is_open else "due"


def record(reader: Reader, state: LedgerState, event: Event, now: int) -> EventRecord:
    """All that the ledger holds about an event and those joined to it."""
    calendar, resolution = state.calendar, event.resolution
    family = [state.events[number] for number in sorted(state.family([event.number]))]
    family = [member for member in family if state.owner(member) is event]
    entries = sorted((entry for member in family for entry in member.entries), key=attrgetter("seq"))
    forecasts = [entry for entry in entries if isinstance(entry, Forecast)]
    first, last = _picked_forecasts(state, event, picking.FIRST_HOUR), _picked_forecasts(state, event, picking.LAST)
    window = _window(state, event)
    shares = None if window is None else _shares(state, event, window)
    why_first = why_first_counts(reader, state, event) if first != last and window is None else ""
    first_counts = bool(why_first) or event.rolling
    counting, stamps = first if first_counts else last, reader.stamps(best_before=event.cutoff)
    records = tuple(_forecast_records(state, event, forecasts, counting, stamps, first_counts, shares))
    answers = lookups.answers(reader, [member.number for member in family])
    shown = event.forecasts_by_forecaster()
    is_void = resolution is not None and resolution.outcome == names.VOID
    is_due = resolution is None and bool(reminders.is_due(not event.is_open(now), calendar.earliest(event.due), now))
    return EventRecord(
        name=event.name,
        handle=f"@{event.number}",
        title=event.title,
        state=state_name(resolution is not None, is_void, event.is_open(now)),
        outcomes=event.outcomes,
        ordered=event.ordered,
        outcome=resolution.outcome if resolution and not is_void else None,
        closes=calendar.value(event.closes),
        known=calendar.value(event.known or times.format_instant(event.resolved_at)) if resolution else None,
        series=event.series,
        cluster=event.cluster,
        tags=dict(event.tags),
        aliases=tuple(state.aliases(event)),
        forecasts=records,
        history=tuple(_history_item(state, event, entry) for entry in entries if not isinstance(entry, Forecast)),
        first_counts=why_first,
        rolling=event.rolling,
        opens=calendar.value(event.opens) or (window and calendar.local(int(window.opens[0]))),
        over_time=window is not None,
        results=tuple(_results(event, records)),
        kind=event.kind,
        unit=event.unit,
        measured=_measured(event),
        due=calendar.value(event.due),
        is_due=is_due,
        zone=calendar.zone.key,
        answered=_distinct(name for name, live in answers if live),
        hidden=_distinct(name for name, _ in answers if names.normalize(name) not in shown),
    )


def _distinct(forecasters: Iterable[str]) -> tuple[str, ...]:
    """Each name once, as it was first spelled."""
    spellings: dict[str, str] = {}
    for name in forecasters:
        spellings.setdefault(names.normalize(name), name)
    return tuple(spellings.values())


def why_first_counts(reader: Reader, state: LedgerState, event: Event) -> str:
    """Why the default pick of an event is the first forecast; empty if it is the last, or all over time."""
    if not event.closes:
        return "the event has no close"
    if event.rolling and event.kind == NUMBER:
        return "the event is rolling, and forecasts of a number are not weighed by time"
    if event.rolling:
        return "" if _window(state, event) else "the event has no opening before its close"
    if state.is_decided_early(event):
        return "the event was decided before its close"
    series = names.normalize(event.series)
    if not (example := reader.remember(("decided early", series), lambda: _first_decided_early(reader, series))):
        return ""
    relation = "in its series" if event.series else "which also has no series"
    return f"{quoted(example)}, {relation}, was decided before its close"


def _first_decided_early(reader: Reader, series: str) -> str:
    """The name of the first event in a normalized series that was decided before its close, if there is one."""
    if (numbers := lookups.ever_in_series(reader, series, _FEW_EVENTS)) is not None:
        state = reader.outline(numbers)
        in_series = (event for event in state.events.values() if names.normalize(event.series) == series)
        early = [event.number for event in in_series if state.is_decided_early(event) and not event.same_as]
    else:
        events = load_events(reader)
        is_series = np.array([names.normalize(name) == series for name in events.series.values])
        early = np.flatnonzero(events.decided_early & is_series[events.series.codes]).tolist()
    return lookups.present_names(reader, [min(early)])[min(early)] if early else ""


def _entrant(forecast: Forecast) -> tuple[str, bool]:
    """The forecaster and the basis under which a forecast is reported."""
    return names.normalize(forecast.forecaster), forecast.live


class _InTime(NamedTuple):
    """The forecasts that are not late, with a number for each one's forecaster and basis, and when it was made."""

    forecasts: list[Forecast]
    slot: Ints
    made: Ints


def _in_time(state: LedgerState, event: Event) -> _InTime:
    in_time = [forecast for forecast in event.forecasts if not state.is_late(event, forecast)]
    slots: dict[tuple[str, bool], int] = {}
    slot = np.array([slots.setdefault(_entrant(forecast), len(slots)) for forecast in in_time], np.int64)
    return _InTime(in_time, slot, np.array([state.made(forecast) for forecast in in_time], np.int64))


def _window(state: LedgerState, event: Event) -> over_time.Window | None:
    """The window over which an event is scored by default, if it is."""
    if not event.rolling or event.kind == NUMBER:
        return None
    terms, made = timing.terms(state, event), _in_time(state, event).made
    first_published = made[made != cutoff.UNSTATED].min(initial=times.NEVER)
    known = cutoff.cutoff(times.NEVER, event.known_at, event.resolved_at)
    moments = terms.opens, event.declaration.write.recorded, first_published, terms.closes, known
    window = over_time.Window.of(*(np.array([moment]) for moment in moments))
    return window if window.exists[0] else None


def _shares(state: LedgerState, event: Event, window: over_time.Window) -> dict[int, float]:
    """By entry number, the share of the window for which each forecast that is not late stood."""
    in_time, slot, made = _in_time(state, event)
    until = np.array([state.calendar.latest(forecast.until) for forecast in in_time], np.int64)
    start, end = over_time.standing(slot, made, until, window)
    return dict(zip((forecast.seq for forecast in in_time), (end - start).tolist(), strict=True))


def _outcome(event: Event) -> int | None:
    return names.position(event.outcomes, event.resolution.outcome) if event.resolution else None


def _measured(event: Event) -> float | None:
    resolution = event.resolution
    if resolution is None or resolution.outcome == names.VOID:
        return None
    number = resolution.outcome if event.kind == NUMBER else resolution.measured
    return float(number) if number else None


def _ranges(quantiles: dict[float, float], measured: float | None) -> tuple[RangeRecord, ...]:
    return tuple(
        RangeRecord(central.chance, central.low, central.high, None if measured is None else central.holds(measured))
        for central in kinds.central_ranges(quantiles)
    )


def _numeric_scores(quantiles: dict[float, float], measured: float) -> dict[str, float]:
    from ledger.scoring.quantiles import wis  # It loads scipy, which other events do without.

    (score,) = wis(np.array(list(quantiles)), np.array([list(quantiles.values())]), np.array([measured]))
    return {WIS.name: float(score)}


def _results(event: Event, records: Sequence[ForecastRecord]) -> Iterator[Result]:
    for forecast in records:
        if forecast.quantiles and forecast.scores and forecast.status == COUNTS:
            yield Result(
                forecast.forecaster, forecast.basis, None, forecast.scores, forecast.quantiles, forecast.ranges
            )
    if (outcome := _outcome(event)) is None:
        return
    timelines: dict[tuple[str, str], list[ForecastRecord]] = {}
    for forecast in records:
        if forecast.share is not None:
            timelines.setdefault((names.normalize(forecast.forecaster), forecast.basis), []).append(forecast)
        elif forecast.status == COUNTS:
            yield Result(
                forecast.forecaster, forecast.basis, forecast.probabilities[event.outcomes[outcome]], forecast.scores
            )
    for updates in timelines.values():
        yield _result_over_time(event, updates, outcome)


def _result_over_time(event: Event, updates: list[ForecastRecord], outcome: int) -> Result:
    p = np.array([list(update.probabilities.values()) for update in updates])
    spells = over_time.Spells(np.zeros(len(p), np.int64), np.array([update.share for update in updates]), p)

    def mean(value: Callable[[Floats], Floats]) -> float:
        return float(over_time.average([spells], value, 1, len(event.outcomes))[0, outcome])

    scores = {metric.name: mean(metric.losses) for metric in applicable_metrics(ordered=event.ordered)}
    return Result(updates[0].forecaster, updates[0].basis, mean(lambda p: p), scores)


def _picked_forecasts(state: LedgerState, event: Event, window: int) -> dict[tuple[str, bool], Forecast]:
    """The forecast that counts for each forecaster and basis under a pick."""
    in_time, slot, made = _in_time(state, event)
    is_live = np.array([forecast.live for forecast in in_time], bool)
    return {_entrant(in_time[row]): in_time[row] for row in picking.pick(slot, made, is_live, window)}


def _forecast_records(
    state: LedgerState,
    event: Event,
    forecasts: list[Forecast],
    counting: dict[tuple[str, bool], Forecast],
    stamps: Sequence[Stamp],
    first_counts: bool,
    shares: dict[int, float] | None,
) -> Iterator[ForecastRecord]:
    sizes, proved_by = cutoff.stamp_times(stamps)
    outcome, metrics = _outcome(event), applicable_metrics(ordered=event.ordered)
    measured = _measured(event)
    for forecast in forecasts:
        values = [float(value) for value in state.values(event, forecast).split(",")]
        p = odds.probabilities(np.array([values]), forecast.devig) if event.outcomes else np.zeros((1, 0))
        status = _status(state, event, forecast, counting.get(_entrant(forecast)))
        if status == COUNTS and not first_counts and state.calendar.latest(forecast.until) < event.cutoff:
            status = WITHDRAWN_THERE
        if (share := shares.get(forecast.seq) if shares else None) is not None:
            status = COUNTS if share else REPLACED
        quantiles, is_scored = kinds.quantiles_of(forecast), status not in (LATE, RETRACTED, WITHDRAWN_THERE)
        scores = {}
        if is_scored and outcome is not None:
            scores = {metric.name: float(metric.losses(p)[0, outcome]) for metric in metrics}
        elif is_scored and quantiles and measured is not None:
            scores = _numeric_scores(quantiles, measured)
        yield ForecastRecord(
            forecaster=forecast.forecaster,
            basis="live" if forecast.live else "history",
            status=status,
            probabilities=dict(zip(event.outcomes, p[0].tolist(), strict=True)),
            odds=dict(zip(event.outcomes, values, strict=True)) if forecast.devig else None,
            recorded=state.calendar.local(forecast.write.recorded),
            published=state.calendar.value(forecast.published),
            stamped=cutoff.is_stamped(forecast.live, proved_by[bisect_left(sizes, forecast.seq)], event.cutoff),
            note=forecast.note,
            write=forecast.write.number,
            scores=scores,
            share=share,
            quantiles=quantiles,
            ranges=_ranges(quantiles, measured),
        )


def _status(state: LedgerState, event: Event, forecast: Forecast, counting: Forecast | None) -> str:
    if forecast.write.number in state.retracted:
        return RETRACTED
    if counting is None or state.is_late(event, forecast):
        return LATE
    if forecast is counting:
        return COUNTS
    made, counting_made = state.made(forecast), state.made(counting)
    # Undated history comes after all that is dated.
    is_earlier = counting_made == cutoff.UNSTATED or cutoff.UNSTATED < made <= counting_made
    return REPLACED if is_earlier else UPDATE


def _history_item(state: LedgerState, event: Event, entry: Declaration | Resolution | Change | Note) -> HistoryItem:
    return HistoryItem(
        write=entry.write.number,
        recorded=state.calendar.local(entry.write.recorded),
        what=_describe_entry(entry, event, state.calendar),
        reason=getattr(entry, "reason", ""),
        note=getattr(entry, "note", ""),
        retracted=entry.write.number in state.retracted,
        author=entry.write.author,
    )


def _describe_entry(entry: Declaration | Resolution | Change | Note, event: Event, calendar: times.Calendar) -> str:
    if isinstance(entry, Note):
        return "noted"
    if isinstance(entry, Declaration):
        closes = f", closing {calendar.show(entry.closes)}" if entry.closes else ""
        due = f", due {calendar.show(entry.due)}" if entry.due else ""
        return ("created" if entry.name == event.name else f"created as {entry.name}") + closes + due
    if isinstance(entry, Resolution):
        done = {WITHDRAWN: "resolution withdrawn", names.VOID: "voided"}.get(entry.outcome, f"resolved {entry.outcome}")
        done += f", measured {entry.measured}" if entry.measured else ""
        return done + (f", known {calendar.show(entry.known)}" if entry.known else "")
    if entry.field == "name":
        return f"renamed to {entry.value}"
    if entry.field in ("same_as", "locked"):
        return f"{entry.name} joined to {entry.value}" if entry.target else "locked against new forecasts"
    value = calendar.show(entry.value) if entry.field in ("closes", "opens", "due") else entry.value
    return f"{entry.field} set to {value}" if value else f"{entry.field} removed"
