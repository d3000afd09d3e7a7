"""When to ask a person for each outcome. No score, count or verdict depends on anything here."""

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.core import times
from ledger.core.times import NEVER
from ledger.scoring.arrays import Bools, Ints
from ledger.store import columns
from ledger.store.reader import Reader

DUE, IDLE = "due", "idle"
IDLE_DAYS = 30
_SOON = 7 * times.DAY


def is_due(is_shut: Bools | bool, due: Ints | int, now: int) -> Bools:
    """Whether to ask for a missing outcome: the due date has come, or there is none and the event is shut."""
    return np.where(due < NEVER, due <= now, is_shut)


def asked_at(due: Ints, closes: Ints) -> Ints:
    """When to ask for each outcome: at the due date, or else at the close."""
    return np.where(due < NEVER, due, closes)


class Reminders:
    """Arrays indexed by event number. Only unresolved events are due, idle or soon.

    Attributes
    ----------
    asked_at : the due date, or else the close.
    is_idle : it has no close or due date, and nothing was written on it for IDLE_DAYS.
    closes_soon, due_soon : it is not due yet, and that time comes within a week.
    """

    def __init__(self, reader: Reader, dataset: Dataset) -> None:
        events, now = dataset.events, dataset.now
        self.stated_due = events.stated_times(events.declared_due, "due")
        due, is_shut = self.stated_due.earliest, events.is_due
        self.asked_at = asked_at(due, events.closes)
        self.is_due: Bools = events.is_unresolved & is_due(is_shut, due, now)
        is_waiting = events.is_unresolved & ~self.is_due
        self.closes_soon: Bools = is_waiting & ~is_shut & (events.closes <= now + _SOON)
        self.due_soon: Bools = is_waiting & (due <= now + _SOON)
        self.is_idle: Bools = is_waiting & (self.asked_at == NEVER)
        if self.is_idle.any():
            self.is_idle &= ~_touched_since(reader, dataset, now - IDLE_DAYS * times.DAY)

    def reason(self, event: int) -> str | None:
        """DUE or IDLE if a person should be asked about an event."""
        return DUE if self.is_due[event] else IDLE if self.is_idle[event] else None


def _touched_since(reader: Reader, dataset: Dataset, since: int) -> Bools:
    """The events with a declaration, forecast, change or note that stands and was recorded after an instant."""
    events, writes = dataset.events, dataset.writes
    changes, notes = columns.changes(reader), columns.notes(reader)
    is_touched = np.zeros(events.size, dtype=bool)
    for event, entry in (
        (np.arange(1, events.size), events.declared_by),
        (dataset.forecasts.event, dataset.forecasts.entry),
        (changes["event"], changes["seq"]),
        (notes["event"], notes["seq"]),
    ):
        is_recent = writes.standing(entry) & writes.of_entries(writes.recorded > since, entry)
        is_touched[events.owner[event[is_recent]]] = True
    return is_touched
