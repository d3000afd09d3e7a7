"""Lists of events. This needs no pandas."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from ledger.core import names, times
from ledger.core.access import Actor
from ledger.core.entries import Forecast
from ledger.core.state import Event, LedgerState
from ledger.reports import events as records
from ledger.reports import picking
from ledger.reports.selection import Selection
from ledger.reports.snapshot import OPEN, Snapshot
from ledger.scoring.arrays import Bools, Ints
from ledger.store.reader import Reader


@dataclass(frozen=True)
class Line:
    """An event in a list. `forecast` is the reader's own latest, or else anyone's."""

    handle: str
    event: str
    state: str
    closes: date | datetime | None
    outcome: str | None
    forecasts: int
    forecaster: str | None
    forecast: dict[str, float] | None
    title: str


def states(snapshot: Snapshot) -> dict[str, Bools]:
    """Which events are open (the due ones too), due, and resolved or void."""
    events = snapshot.events
    unresolved = events.counts & (events.outcome == OPEN)
    return {
        "open": unresolved,
        "due": events.due,
        "resolved": events.counts & ~unresolved,
    }


def in_order(snapshot: Snapshot, which: Bools) -> Ints:
    """Unresolved events by their close, soonest first; then the others, latest first."""
    events, numbers = snapshot.events, np.flatnonzero(which)
    done = events.outcome[numbers] != OPEN
    when = np.where(done, -events.cutoff[numbers], np.minimum(events.closes[numbers], times.NEVER))
    return numbers[np.lexsort((np.where(done, -numbers, numbers), when, done))]


def open_forecasts(selection: Selection, most: int) -> tuple[list[Line], int]:
    """The selected forecasts that await an outcome, soonest first, and how many there are."""
    snapshot, held = selection.snapshot, selection.forecasts
    rows = np.flatnonzero(selection.chosen & ~held.late & (snapshot.events.outcome[held.event] == OPEN))
    rows = rows[
        picking.pick(held.event[rows] * len(held.names) + held.forecaster[rows], held.made[rows], held.live[rows])
    ]
    first = rows[np.argsort(snapshot.events.closes[held.event[rows]], kind="stable")[:most]]
    with selection.store.read(Actor("")) as now:
        reader = now.at(snapshot.now, snapshot.head)
        state = reader.state(held.event[first].tolist())
    events = [state.events[number] for number in held.event[first].tolist()]
    shown = (
        next(each for each in event.forecasts if each.seq == seq)
        for event, seq in zip(events, held.seq[first], strict=True)
    )
    return [_line(state, event, forecast, reader.now) for event, forecast in zip(events, shown, strict=True)], len(rows)


def lines(reader: Reader, numbers: Ints, viewer: str) -> list[Line]:
    """A line for each event."""
    state, found = reader.state(numbers.tolist()), []
    for event in map(state.events.__getitem__, numbers.tolist()):
        counting = records.counting(state, event) if event.forecasts else []
        shown = max(
            counting,
            key=lambda each: (names.normalize(each.forecaster) == names.normalize(viewer), each.seq),
            default=None,
        )
        found.append(_line(state, event, shown, reader.now))
    return found


def _line(state: LedgerState, event: Event, shown: Forecast | None, now: int) -> Line:
    chances = (
        dict(zip(event.outcomes, records.chances(state, event, shown)[0].tolist(), strict=True)) if shown else None
    )
    return Line(
        f"@{event.number}", event.name, records.state_of(event, now), state.calendar.value(event.closes),
        event.resolution.outcome if event.resolution else None, len(event.forecasts),
        shown.forecaster if shown else None, chances, event.title,
    )  # fmt: skip
