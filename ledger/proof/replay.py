"""Run a record through the rules again."""

from collections.abc import Iterator, Sequence

from ledger.core import rules
from ledger.core.encoding import MALFORMED
from ledger.core.entries import Change, Declaration, Entry, EventEntry, Header, Note, Retraction, Write
from ledger.core.state import LedgerState
from ledger.core.times import Calendar
from ledger.errors import InvalidInput, LedgerError
from ledger.scoring.metrics import METRICS


class Replay:
    """Takes writes in order and finds what is wrong with each. An excerpt lacks the entries of other events.

    Once it `has_unread_write`, an entry on an undeclared event is no finding, as that write may have declared it.
    """

    def __init__(self) -> None:
        self.excerpt = False
        self.has_unread_write = False
        self.header: Header | None = None
        self.state = LedgerState(Calendar("UTC"))
        self._writes: dict[int, tuple[Write, Sequence[Entry]]] = {}
        self._retractable: list[Write] = []
        self._previous: Write | None = None
        self._last_event = 0
        self._declared_names: dict[int, str] = {}
        self._malformed_events: set[int] = set()

    def check_write(self, write: Write, entries: Sequence[Entry]) -> Iterator[str]:
        """Apply the next write, and yield its findings."""
        while self._retractable and self._retractable[-1].number in self.state.retracted:
            self._retractable.pop()
        latest = self._retractable[-1] if self._retractable else None
        yield from self._check_order(write, latest)
        self._writes[write.number], self._previous = (write, entries), write
        if write.command not in rules.FINAL_COMMANDS:
            self._retractable.append(write)
        must_stay_shut: list[int] = []
        for entry in entries:
            try:
                if type(entry) is Header:
                    self._admit_header(entry)
                elif type(entry) is Retraction:
                    must_stay_shut += self._admit_retraction(entry, latest)
                else:
                    self._admit(entry)  # type: ignore[arg-type]
            except LedgerError as error:
                yield f"Entry {entry.seq} breaks the rules: {error.message}"
            except MALFORMED as error:
                yield from self._describe_malformed(entry, error)
        for event in map(self.state.events.__getitem__, must_stay_shut):
            if self.state.exists(event) and not event.same_as and event.lock is None:
                yield f"Write {write.number} reopens {event.name}."

    def _describe_malformed(self, entry: Entry, error: Exception) -> Iterator[str]:
        """Yield the finding for an entry that the rules could not judge, once for each event."""
        number = getattr(entry, "event", 0)
        if number in self._malformed_events:
            return
        self._malformed_events.add(number)
        if not number or number in self._declared_names:
            yield f"Entry {entry.seq} makes no sense ({type(error).__name__}: {str(error)[:80]})."
        elif not self.has_unread_write:
            yield f"Entry {entry.seq} is on event @{number}, which was never declared."

    def _check_order(self, write: Write, latest: Write | None) -> Iterator[str]:
        expected = self._previous.number + 1 if self._previous else 1
        if write.number < expected or (write.number > expected and not self.excerpt):
            yield f"Write {write.number} stands where write {expected} should."
        if latest and write.command != "retract" and write.recorded < latest.recorded and not self.excerpt:
            yield f"Write {write.number} is recorded earlier than write {latest.number}."
        if self._previous and write.format < self._previous.format:
            yield f"Write {write.number} goes back from format {self._previous.format} to format {write.format}."

    def _admit_header(self, entry: Header) -> None:
        if entry.seq != 1 or entry.metric not in METRICS or entry.write.command != "init":
            raise InvalidInput("It is not a ledger's first entry.")
        self.header = entry
        self.state = LedgerState(Calendar(entry.zone))

    def _admit(self, entry: EventEntry) -> None:
        """Check an entry by the rules, and for what a writer gets right by construction. It is applied either way."""
        state, number = self.state, entry.event
        if type(entry) is Declaration:
            if number <= self._last_event:
                raise InvalidInput(f"Event {number} is declared out of turn.")
            self._last_event, self._declared_names[number] = number, entry.name
        elif type(entry) is Note and not entry.note:
            entry = entry._replace(note="(withheld)")  # A bundle may hold only the hash of its text.
        try:
            rules.admit(state, entry)
            # Only a retraction can end an event.
            is_gone = state.retracted and number in state.events and not state.exists(state.events[number])
            if is_gone or self._declared_names[number] != entry.name:
                raise InvalidInput(f"No event @{number} is named {entry.name}.")
            if (entry.write.command == "retract") != (type(entry) is Change and entry.field == "locked"):
                raise InvalidInput(f"It does not belong in a `{entry.write.command}`.")
        finally:
            state.apply(entry)

    def _admit_retraction(self, entry: Retraction, latest: Write | None) -> list[int]:
        """Check a retraction and apply it. Return the events that must stay shut."""
        target, its_entries = self._writes[entry.target]
        if entry.target in self.state.retracted or entry.write.command != "retract":
            raise InvalidInput(f"Write {entry.target} cannot be retracted here.")
        taken_back = [other for other in its_entries if not isinstance(other, Header | Retraction)]
        try:
            return rules.admit_retraction(self.state, entry.write, target, taken_back, latest)
        finally:
            self.state.retract(entry.target, {other.event for other in taken_back})
