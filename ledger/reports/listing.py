"""Lists of events, and the ledger at a glance. These need no pandas."""

from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np

from ledger.analysis import picking
from ledger.analysis.dataset import Dataset, Forecasts
from ledger.analysis.events import VOIDED
from ledger.analysis.reminders import Reminders
from ledger.analysis.select import Selection
from ledger.core import kinds, names
from ledger.core.times import NEVER
from ledger.reports.events import state_name
from ledger.scoring.arrays import Bools, Ints, Runs
from ledger.store.reader import Reader

_STATUS_ROWS = 10


@dataclass(frozen=True)
class EventLine:
    """An event in a list. `forecasts` counts them all, and `forecast` is the viewer's latest, or else anyone's.

    On a numeric event, `quantiles` takes the place of `forecast`. `reminder` is "due" if it is time to ask for the
    outcome, and "idle" if the event has no close or due date and has been left alone for 30 days.
    """

    handle: str
    event: str
    state: str
    closes: date | datetime | None
    outcome: str | None
    forecasts: int
    forecaster: str | None
    forecast: dict[str, float] | None
    title: str
    quantiles: dict[float, float] | None = None
    unit: str = ""
    due: date | datetime | None = None
    reminder: str | None = None


@dataclass(frozen=True)
class Status:
    """A ledger at a glance. `open` includes `due`; `next_due` and `closing_soon` list the first few."""

    location: str
    exists: bool
    id: str | None
    zone: str
    metric: str
    writes: int
    entries: int
    events: int
    open: int
    due: int
    resolved: int
    void: int
    live: int
    history: int
    late: int
    forecasters: tuple[str, ...]
    stamped_entries: int
    next_due: tuple[EventLine, ...]
    closing_soon: tuple[EventLine, ...]


def status(reader: Reader, dataset: Dataset, viewer: str, location: str, *, exists: bool) -> Status:
    """What a ledger holds, what is due, and what closes within a week."""
    events, forecasts = dataset.events, dataset.forecasts
    reminders = Reminders(reader, dataset)
    next_due = in_list_order(dataset, reminders.is_due, reminders.asked_at)[:_STATUS_ROWS]
    closing_soon = in_list_order(dataset, reminders.closes_soon, events.closes)[:_STATUS_ROWS]
    with_forecasts = np.flatnonzero(np.bincount(forecasts.forecaster[forecasts.stands])).tolist()
    return Status(
        location=location,
        exists=exists,
        id=dataset.header.id if exists else None,
        zone=dataset.header.zone,
        metric=dataset.header.metric,
        writes=dataset.head.write.number if exists else 0,
        entries=dataset.head.size if exists else 0,
        events=int(events.is_active.sum()),
        open=int(events.is_unresolved.sum()),
        due=int(reminders.is_due.sum()),
        resolved=int(events.has_outcome.sum()),
        void=int((events.is_active & (events.outcome == VOIDED)).sum()),
        live=int((forecasts.stands & forecasts.is_live).sum()),
        history=int((~forecasts.is_live).sum()),
        late=int((forecasts.stands & forecasts.is_late).sum()),
        forecasters=tuple(forecasts.names[code] for code in with_forecasts),
        stamped_entries=max((stamp.size for stamp in dataset.stamps), default=0),
        next_due=tuple(event_lines(reader, dataset, reminders, next_due, viewer)),
        closing_soon=tuple(event_lines(reader, dataset, reminders, closing_soon, viewer)),
    )


def matching(dataset: Dataset, text: str, among: Bools) -> Bools:
    """Those of some events whose name, title, former name or alias holds a text, in any case."""
    events, wanted, numbers = dataset.events, names.normalize(text), np.flatnonzero(among)
    is_match = np.zeros(events.size, dtype=bool)
    for field in ("name", "title"):
        texts = dataset.event_texts(numbers, field)
        is_match[numbers] |= np.array([wanted in names.normalize(text) for text in texts], dtype=bool)
    for number, event in events.revised.events.items():
        is_match[number] |= any(wanted in names.normalize(alias) for alias in events.revised.aliases(event))
    return is_match & among


def in_list_order(dataset: Dataset, listed: Bools, by: Ints) -> Ints:
    """The numbers of the `listed` events: the unresolved, soonest `by` first; then the others, latest first."""
    events, numbers = dataset.events, np.flatnonzero(listed)
    is_done = ~events.is_unresolved[numbers]
    when = np.where(is_done, -events.cutoff[numbers], by[numbers])
    return numbers[np.lexsort((np.where(is_done, -numbers, numbers), when, is_done))]


def event_lines(reader: Reader, dataset: Dataset, reminders: Reminders, numbers: Ints, viewer: str) -> list[EventLine]:
    """A line for each of these events."""
    forecasts = dataset.forecasts
    rows = _latest_forecasts(dataset, np.isin(forecasts.event, numbers))
    is_viewer = np.array([names.normalize(name) == names.normalize(viewer) for name in forecasts.names])
    rows = rows[np.lexsort((rows, is_viewer[forecasts.forecaster[rows]], forecasts.event[rows]))]
    by_event, shown = Runs(forecasts.event[rows]), np.full(dataset.events.size, -1)
    shown[by_event.keys] = rows[by_event.lasts]
    lines = _lines(dataset, numbers, shown[numbers])
    numeric = reader.state(numbers[dataset.events.is_numeric[numbers]].tolist(), forecasts=False).events
    has_more = dataset.events.is_numeric | reminders.is_due | reminders.is_idle
    has_more |= reminders.stated_due.earliest < NEVER
    for place in np.flatnonzero(has_more[numbers]).tolist():
        number = int(numbers[place])
        unit = numeric[number].unit if number in numeric else ""
        due, reminder = reminders.stated_due[number], reminders.reason(number)
        lines[place] = replace(lines[place], unit=unit, due=due, reminder=reminder)
    return lines


def open_forecasts(selection: Selection, limit: int) -> tuple[list[EventLine], int]:
    """The latest of the selected forecasts that await an outcome, soonest first, and how many there are."""
    events, forecasts = selection.dataset.events, selection.dataset.forecasts
    rows = _latest_forecasts(selection.dataset, selection.forecast_in_filter & events.is_unresolved[forecasts.event])
    soonest = rows[np.lexsort((forecasts.event[rows], events.closes[forecasts.event[rows]]))[:limit]]
    return _lines(selection.dataset, forecasts.event[soonest], soonest), len(rows)


def _latest_forecasts(dataset: Dataset, among: Bools) -> Ints:
    """Of these forecasts, the last that stands and was in time, for each forecaster, basis and event."""
    forecasts = dataset.forecasts
    rows = np.flatnonzero(among & forecasts.stands & ~forecasts.is_late)
    return rows[picking.pick(forecasts.slot(rows), forecasts.made[rows], forecasts.is_live[rows])]


def _lines(dataset: Dataset, numbers: Ints, shown: Ints) -> list[EventLine]:
    """Lines for events, each with a row of the forecasts to show, or -1."""
    events, forecasts = dataset.events, dataset.forecasts
    counts = np.bincount(forecasts.event[forecasts.stands], minlength=events.size)
    chances: dict[int, list[float]] = {}
    for width in np.unique(events.width[numbers[shown >= 0]]).tolist():
        rows = shown[(shown >= 0) & (events.width[numbers] == width)]
        chances |= zip(rows.tolist(), forecasts.probabilities(rows, width).tolist(), strict=True) if width else {}
    lines = []
    texts = dataset.event_texts(numbers), dataset.event_texts(numbers, "title")
    for number, row, name, title in zip(numbers.tolist(), shown.tolist(), *texts, strict=True):
        labels, position = events.outcomes[number].labels, events.outcome[number]
        outcome = names.VOID if position == VOIDED else None
        if position >= 0:
            outcome = labels[position] if labels else kinds.stored_number(events.number[number])
        line = EventLine(
            handle=f"@{number}",
            event=name,
            state=state_name(position >= 0, position == VOIDED, not events.is_due[number]),
            closes=events.stated_closes[number],
            outcome=outcome,
            forecasts=int(counts[number]),
            forecaster=forecasts.names[forecasts.forecaster[row]] if row >= 0 else None,
            forecast=dict(zip(labels, chances[row], strict=True)) if row in chances else None,
            title=title,
            quantiles=_quantiles(forecasts, row) if row >= 0 and not labels else None,
        )
        lines.append(line)
    return lines


def _quantiles(forecasts: Forecasts, row: int) -> dict[float, float]:
    levels = forecasts.levels.sets[forecasts.levels.codes[row]] or ()
    (values,) = forecasts.quantiles(np.array([row]), np.array(levels)).tolist()
    return dict(zip(levels, values, strict=True))
