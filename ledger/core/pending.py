"""A write in the making. Each entry passes the rules before it is added."""

from collections.abc import Sequence

from ledger.core import rules
from ledger.core.claims import Details
from ledger.core.entries import (
    Change,
    Declaration,
    Entry,
    EventEntry,
    Forecast,
    Resolution,
    Retraction,
    Write,
    make_forecast,
)
from ledger.core.state import Event, LedgerState
from ledger.parsing.times import TimeReader


class PendingWrite:
    """The entries that one command will append to a ledger of `size` entries and `events` events."""

    def __init__(self, state: LedgerState, write: Write, size: int, events: int) -> None:
        self.state = state
        self.write = write
        self.entries: list[Entry] = []
        self.times = TimeReader(state.calendar.zone, state.calendar.zone)
        self._seq = size + 1
        self._events = events
        self._late_before: dict[int, set[int]] = {}

    def declare(self, name: str, outcomes: tuple[str, ...], details: Details) -> Event:
        """Create an event."""
        self._append(Declaration(self._seq, self.write, self._events + 1, name, outcomes, *details))
        self._events += 1
        return self.state.events[self._events]

    def forecast(
        self, event: Event, forecaster: str, live: bool, values: str, devig: str, published: str, note: str
    ) -> Forecast:
        """Record a forecast whose values are in the event's order."""
        entry = make_forecast(
            (self._seq, self.write, event.number, event.name, forecaster, live, values, devig, published, note, "", "")
        )
        rules.admit_forecast(self.state, event, entry)
        event.hold(entry)
        self.entries.append(entry)
        self._seq += 1
        return entry

    def resolve(self, event: Event, outcome: str, live: bool, known: str, reason: str = "", note: str = "") -> None:
        """Record an outcome, a void or a withdrawal. A correction keeps the basis of what it corrects."""
        self._watch(event)
        live = event.resolution.live if event.resolution else live
        self._append(Resolution(self._seq, self.write, event.number, event.name, outcome, live, known, reason, note))

    def change(self, event: Event, field: str, value: str, reason: str = "") -> None:
        """Set one field of an event."""
        if field == "closes":
            self._watch(event)
        self._append(Change(self._seq, self.write, event.number, event.name, field, value, 0, reason))

    def join(self, event: Event, other: Event, reason: str) -> None:
        """Make `event` another name for `other`."""
        self._watch(other)
        self._append(
            Change(self._seq, self.write, event.number, event.name, "same_as", other.name, other.number, reason)
        )

    def retract(self, target: Write, entries: Sequence[EventEntry], latest: Write | None, reason: str) -> list[Event]:
        """Take a write back. Return the events that it would have reopened, which are locked instead."""
        state = self.state
        shut = rules.admit_retraction(state, self.write, target, entries, latest)
        touched = {entry.event for entry in entries}
        for number in state.family(touched):
            self._watch(state.events[number])
        self.entries.append(Retraction(self._seq, self.write, target.number, reason))
        self._seq += 1
        state.retract(target.number, touched)
        kept = [event for number in shut if state.exists(event := state.events[number]) and not event.same_as]
        for event in kept:
            self.change(event, "locked", "yes", reason)
        return kept

    def newly_late(self) -> list[tuple[Event, Forecast]]:
        """The forecasts that this write makes late."""
        return [
            (event, forecast)
            for number, before in self._late_before.items()
            for event in [self.state.events[number]]
            for forecast in event.forecasts
            if forecast.seq not in before and self.state.is_late(event, forecast)
        ]

    def _watch(self, event: Event) -> None:
        if event.number not in self._late_before and (event.forecasts or event.entries[0].write is not self.write):
            self._late_before[event.number] = {held.seq for held in event.forecasts if self.state.is_late(event, held)}

    def _append(self, entry: EventEntry) -> None:
        rules.admit(self.state, entry)
        self.state.apply(entry)
        self.entries.append(entry)
        self._seq += 1
