"""A short summary of what is due, what comes soon, and what resolved lately."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.reminders import Reminders
from ledger.core import names
from ledger.reports import listing
from ledger.reports.events import EventRecord, Result, record
from ledger.reports.listing import EventLine
from ledger.scoring.arrays import Bools, Ints
from ledger.scoring.metrics import BRIER, WIS
from ledger.store.reader import Reader

ROWS = 10
_RESULTS = 3


@dataclass(frozen=True)
class ResolvedLine:
    """An event that was resolved, or voided if it has no `outcome`. `measured` is as in `EventRecord`.

    `results` are what the default report scores: the viewer's own, or else the best few of `forecasters` in all.
    """

    handle: str
    event: str
    title: str
    outcome: str | None
    measured: float | None
    unit: str
    over_time: bool
    forecasters: int
    results: tuple[Result, ...]


@dataclass(frozen=True)
class Digest:
    """The result of `digest`. Each list has at most ten events, and `counts` has their full numbers and the `idle`."""

    since: datetime
    now: datetime
    metric: str
    counts: dict[str, int]
    due: tuple[EventLine, ...]
    closing_soon: tuple[EventLine, ...]
    due_soon: tuple[EventLine, ...]
    resolved: tuple[ResolvedLine, ...]


def digest(reader: Reader, dataset: Dataset, viewer: str, since: int) -> Digest:
    """What is due now, what closes or falls due within a week, and what was resolved from `since` on."""
    events, reminders = dataset.events, Reminders(reader, dataset)
    is_old_history = events.resolved_as_history & (events.cutoff < since)
    resolved = np.flatnonzero(
        events.is_active & ~events.is_unresolved & (events.resolved_at >= since) & ~is_old_history
    )
    latest = resolved[np.argsort(-events.resolved_by[resolved])[:ROWS]].tolist()
    state = reader.state(latest)
    due_soon = reminders.due_soon & ~reminders.closes_soon

    def first_lines(listed: Bools, by: Ints) -> tuple[EventLine, ...]:
        numbers = listing.in_list_order(dataset, listed, by)[:ROWS]
        return tuple(listing.event_lines(reader, dataset, reminders, numbers, viewer))

    return Digest(
        since=dataset.calendar.local(since),
        now=dataset.calendar.local(dataset.now),
        metric=dataset.header.metric,
        counts={
            "due": int(reminders.is_due.sum()),
            "closing_soon": int(reminders.closes_soon.sum()),
            "due_soon": int(due_soon.sum()),
            "resolved": len(resolved),
            "idle": int(reminders.is_idle.sum()),
        },
        due=first_lines(reminders.is_due, reminders.asked_at),
        closing_soon=first_lines(reminders.closes_soon, events.closes),
        due_soon=first_lines(due_soon, reminders.asked_at),
        resolved=tuple(
            _resolved_line(record(reader, state, state.events[number], dataset.now), viewer) for number in latest
        ),
    )


def _resolved_line(event: EventRecord, viewer: str) -> ResolvedLine:
    own = [result for result in event.results if names.normalize(result.forecaster) == names.normalize(viewer)]
    best = sorted(event.results, key=lambda result: result.scores[WIS.name if result.quantiles else BRIER.name])
    return ResolvedLine(
        handle=event.handle,
        event=event.name,
        title=event.title,
        outcome=event.outcome,
        measured=event.measured,
        unit=event.unit,
        over_time=event.over_time,
        forecasters=len(event.results),
        results=tuple(own or best[:_RESULTS]),
    )
