"""Running a record through the rules again."""

from collections.abc import Iterator, Sequence

from ledger.core import rules
from ledger.core.entries import Change, Declaration, Entry, EventEntry, Forecast, Header, Retraction, Write
from ledger.core.state import Event, LedgerState
from ledger.core.times import Calendar
from ledger.errors import InvalidInput, LedgerError
from ledger.scoring.metrics import METRICS

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
"""What a cell that no write could have made leads to."""


class Replay:
    """Takes writes in order and yields what is wrong with each. An excerpt lacks the entries of other events."""

    def __init__(self, *, excerpt: bool = False) -> None:
        self.excerpt = excerpt
        self.header: Header | None = None
        self.state = LedgerState(Calendar("UTC"))
        self._writes: dict[int, tuple[Write, Sequence[Entry]]] = {}
        self._standing: list[Write] = []
        self._last: Write | None = None
        self._events = 0
        self._broken: set[int] = set()

    def take(self, write: Write, entries: Sequence[Entry]) -> Iterator[str]:
        """The findings in one write."""
        while self._standing and self._standing[-1].number in self.state.retracted:
            self._standing.pop()
        latest = self._standing[-1] if self._standing else None
        yield from self._order(write, latest)
        self._writes[write.number], self._last = (write, entries), write
        if write.command not in rules.FINAL_COMMANDS:
            self._standing.append(write)
        shut: list[int] = []
        event: Event | None = None
        for entry in entries:
            try:
                if isinstance(entry, Forecast) and event and entry[2:4] == (event.number, event.name):
                    # A run of forecasts on one event: what was checked of the event for the first still holds.
                    event.hold(entry)
                    rules.admit_forecast(self.state, event, entry)
                    continue
                event = None
                if isinstance(entry, Header):
                    self._open(entry)
                elif isinstance(entry, Retraction):
                    shut += self._retract(entry, latest)
                else:
                    self._admit(entry)
                    event = None if isinstance(entry, Change) else self.state.events[entry.event]
            except LedgerError as error:
                yield f"Entry {entry.seq} breaks the rules: {error.message}"
            except MALFORMED as error:
                if (number := getattr(entry, "event", 0)) not in self._broken:
                    self._broken.add(number)
                    yield f"Entry {entry.seq} makes no sense ({type(error).__name__}: {str(error)[:80]})."
        for event in map(self.state.events.__getitem__, shut):
            if self.state.exists(event) and not event.same_as and event.lock is None:
                yield f"Write {write.number} reopens {event.name}."

    def _order(self, write: Write, latest: Write | None) -> Iterator[str]:
        expected = self._last.number + 1 if self._last else 1
        if write.number < expected or (write.number > expected and not self.excerpt):
            yield f"Write {write.number} stands where write {expected} should."
        if latest and write.command != "retract" and write.recorded < latest.recorded and not self.excerpt:
            yield f"Write {write.number} is recorded earlier than write {latest.number}."

    def _open(self, entry: Header) -> None:
        if entry.seq != 1 or entry.metric not in METRICS or entry.write.command != "init":
            raise InvalidInput("It is not a ledger's first entry.")
        self.header = entry
        self.state = LedgerState(Calendar(entry.zone))

    def _admit(self, entry: EventEntry) -> None:
        if isinstance(entry, Declaration):
            if entry.event <= self._events:
                raise InvalidInput(f"Event {entry.event} is declared out of turn.")
            self._events = entry.event
        try:
            rules.admit(self.state, entry)
            event = self.state.events.get(entry.event)
            if event and (event.name != entry.name or not self.state.exists(event)):
                raise InvalidInput(f"No event @{entry.event} is named {entry.name}.")
            if (entry.write.command == "retract") != (isinstance(entry, Change) and entry.field == "locked"):
                raise InvalidInput(f"It does not belong in a `{entry.write.command}`.")
        finally:
            self.state.apply(entry)

    def _retract(self, entry: Retraction, latest: Write | None) -> list[int]:
        target, held = self._writes[entry.target]
        if entry.target in self.state.retracted or entry.write.command != "retract":
            raise InvalidInput(f"Write {entry.target} cannot be retracted here.")
        about_events = [each for each in held if not isinstance(each, Header | Retraction)]
        try:
            return rules.admit_retraction(self.state, entry.write, target, about_events, latest)
        finally:
            self.state.retract(entry.target, {each.event for each in about_events})
