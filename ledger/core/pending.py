"""Collect the entries of one write. Each passes the rules before it is added."""

from collections.abc import Sequence

from ledger.core import rules
from ledger.core.entries import (
    Change,
    Declaration,
    Entry,
    EventEntry,
    Forecast,
    Note,
    Resolution,
    Retraction,
    Write,
    make_forecast,
)
from ledger.core.state import Details, Event, LedgerState
from ledger.core.times import NEVER


class PendingWrite:
    """The entries that one command will append to a ledger of `size` entries and `events` events.

    `state` follows them as they are added. For a retraction, `retracts` is the write and `taken_back` its entries.
    The write must be made before its `deadline`.
    """

    def __init__(self, state: LedgerState, write: Write, size: int, events: int) -> None:
        self.state = state
        self.write = write
        self.entries: list[Entry] = []
        self.retracts: Write | None = None
        self.taken_back: Sequence[EventEntry] = ()
        self.deadline = NEVER
        self._closes_before: dict[int, int] = {}
        self._seq = size + 1
        self._events = events
        self._late_before: dict[int, set[int]] = {}

    def declare(self, name: str, outcomes: tuple[str, ...], details: Details) -> Event:
        """Create an event."""
        self._append(Declaration(self._seq, self.write, self._events + 1, name, outcomes, *details))
        self._events += 1
        return self.state.events[self._events]

    def forecast(
        self,
        event: Event,
        forecaster: str,
        live: bool,
        values: str,
        devig: str = "",
        published: str = "",
        note: str = "",
        levels: str = "",
        until: str = "",
    ) -> Forecast:
        """Record a forecast whose values are in the order of the event's outcomes, or of `levels`."""
        number, name = event.number, event.declared_name
        entry = make_forecast(
            (self._seq, self.write, number, name, forecaster, live, values, devig, published, note, levels, until)
        )
        # This is `_append` without the detour through `state.apply`, since an import comes here for every row.
        rules.admit(self.state, entry)
        event.add_forecast(entry)
        self.entries.append(entry)
        self._seq += 1
        return entry

    def resolve(
        self,
        event: Event,
        outcome: str,
        live: bool,
        known: str = "",
        reason: str = "",
        note: str = "",
        measured: str = "",
    ) -> None:
        """Record an outcome, a void or a withdrawal. A correction keeps the basis of what it corrects."""
        self._remember_late(event)
        live = event.resolution.live if event.resolution else live
        number, name = event.number, event.declared_name
        self._append(Resolution(self._seq, self.write, number, name, outcome, live, known, reason, note, measured))

    def change(self, event: Event, field: str, value: str, reason: str = "", target: int = 0) -> None:
        """Set one field of an event. The field `name` renames it."""
        if field == "closes":
            self._remember_late(event)
        self._append(Change(self._seq, self.write, event.number, event.declared_name, field, value, target, reason))

    def join(self, event: Event, other: Event, reason: str = "") -> None:
        """Make `event` another name for `other`."""
        self._remember_late(event)
        self._remember_late(other)
        self.change(event, "same_as", other.declared_name, reason, other.number)

    def note(self, event: Event, text: str) -> None:
        """Record a private note on an event."""
        self._append(Note(self._seq, self.write, event.number, event.declared_name, text))

    def retract(self, target: Write, entries: Sequence[EventEntry], latest: Write | None, reason: str) -> list[Event]:
        """Take a write back. Return the events that this would have reopened, which are locked instead."""
        state = self.state
        stay_shut = rules.admit_retraction(state, self.write, target, entries, latest)
        touched = {entry.event for entry in entries}
        for number in state.family(touched):
            self._remember_late(state.events[number])
        self.entries.append(Retraction(self._seq, self.write, target.number, reason))
        self._seq += 1
        self.retracts, self.taken_back = target, entries
        state.retract(target.number, touched)
        locked = [event for number in stay_shut if state.exists(event := state.events[number]) and not event.same_as]
        for event in locked:
            self.change(event, "locked", "yes", reason)
        return locked

    def newly_late(self) -> list[tuple[Event, Forecast]]:
        """Return the forecasts that this write makes late, each with its event."""
        return [
            (event, forecast)
            for number, late_before in self._late_before.items()
            for event in [self.state.events[number]]
            for forecast in event.forecasts
            if forecast.seq not in late_before and self.state.is_late(event, forecast)
        ]

    def first_postponed_close(self) -> int:
        """Return the earliest close that was still ahead and that this write puts off, or NEVER."""
        state, now = self.state, self.write.recorded
        postponed = (
            closes
            for number, closes in self._closes_before.items()
            if now < closes and state.owner(state.events[number]).is_open(closes)
        )
        return min(postponed, default=NEVER)

    def _remember_late(self, event: Event) -> None:
        """Note an event's close, and which forecasts are late, before this write first moves its cut-off."""
        if event.declaration.write is not self.write:
            self._closes_before.setdefault(event.number, self.state.owner(event).closes_at)
        if event.number not in self._late_before and (event.forecasts or event.declaration.write is not self.write):
            late = {forecast.seq for forecast in event.forecasts if self.state.is_late(event, forecast)}
            self._late_before[event.number] = late

    def _append(self, entry: EventEntry) -> None:
        rules.admit(self.state, entry)
        self.state.apply(entry)
        self.entries.append(entry)
        self._seq += 1
