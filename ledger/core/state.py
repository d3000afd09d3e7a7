"""What stands now: events as their entries leave them."""

from collections.abc import Iterable
from operator import attrgetter

from ledger.core import cutoff, names, probabilities
from ledger.core.entries import TAG_FIELD, WITHDRAWN, Change, Declaration, EventEntry, Forecast, Resolution
from ledger.core.times import NEVER, Calendar


class Event:
    """One event. `entries` are its own, retracted or not; `forecasts` are those that stand, joined ones too."""

    __slots__ = (
        "closes", "closes_at", "cluster", "corrected", "entries", "forecasts", "joined_late", "known", "known_at",
        "lock", "locked", "name", "number", "ordered", "outcomes", "resolution", "resolved_at", "same_as", "series",
        "tags", "title",
    )  # fmt: skip

    def __init__(self, entry: Declaration, closes_at: int) -> None:
        (_, _, self.number, self.name, self.outcomes, self.ordered, self.title, self.closes) = entry[:8]
        self.series, self.cluster, self.tags = entry.series, entry.cluster, entry.tags
        self.closes_at = closes_at
        self.entries: list[EventEntry] = [entry]
        self.forecasts: list[Forecast] = []
        self.resolution: Resolution | None = None
        self.lock: Resolution | Change | None = None
        self.known = ""
        self.known_at = self.resolved_at = self.locked = NEVER
        self.same_as = 0
        self.corrected = self.joined_late = False

    def is_open(self, now: int) -> bool:
        """Whether it has not closed and has never been resolved or voided."""
        return bool(cutoff.is_open(self.closes_at, self.locked, now))

    def hold(self, forecast: Forecast) -> None:
        """Take a new forecast of its own."""
        self.entries.append(forecast)
        self.forecasts.append(forecast)

    def detail(self, field: str) -> str:
        """The present value of a field that a change can set."""
        if field.startswith(TAG_FIELD):
            wanted = names.normalize(field.removeprefix(TAG_FIELD))
            return next((value for key, value in self.tags if names.normalize(key) == wanted), "")
        return ("yes" if self.ordered else "") if field == "ordered" else str(getattr(self, field))

    @property
    def cutoff(self) -> int:
        """The earlier of closes and known."""
        return int(cutoff.cutoff(self.closes_at, self.known_at, self.resolved_at))


class LedgerState:
    """Some or all of a ledger's events. With any event it holds those ever joined to it."""

    def __init__(self, calendar: Calendar, retracted: Iterable[int] = (), entries: Iterable[EventEntry] = ()) -> None:
        self.calendar = calendar
        self.retracted = set(retracted)
        self.events: dict[int, Event] = {}
        self._numbers: dict[str, int] = {}
        self._links: dict[int, set[int]] = {}
        for entry in entries:
            self.apply(entry)

    def find(self, name: str) -> Event | None:
        """The event that a name, an alias or a handle means."""
        event = self.named(name)
        return event and self.owner(event)

    def named(self, name: str) -> Event | None:
        """The event declared under a name or handle, even if it has since been joined to another."""
        event = self.events.get(names.handle(name) or self._numbers.get(names.normalize(name), 0))
        return event if event and self.exists(event) else None

    def owner(self, event: Event) -> Event:
        """The event that an alias stands for."""
        while event.same_as:
            event = self.events[event.same_as]
        return event

    def exists(self, event: Event) -> bool:
        """A retracted event lasts only while something that stands uses it."""
        if event.entries[0].write.number not in self.retracted:
            return True
        return any(self.events[other].same_as == event.number for other in self._links.get(event.number, ())) or any(
            not (isinstance(entry, Change) and entry.field == "locked") for entry in self.standing(event)
        )

    def standing(self, event: Event) -> list[EventEntry]:
        """An event's own entries that were not retracted."""
        return [entry for entry in event.entries if entry.write.number not in self.retracted]

    def family(self, numbers: Iterable[int]) -> set[int]:
        """These events and all that were ever joined to them."""
        found, waiting = set(), list(numbers)
        while waiting:
            number = waiting.pop()
            if number not in found:
                found.add(number)
                waiting.extend(self._links.get(number, ()))
        return found

    def made(self, forecast: Forecast) -> int:
        """The time by which a forecast is ordered and judged."""
        if forecast.live:
            return forecast.write.recorded
        return self.calendar.earliest(forecast.published) if forecast.published else cutoff.UNSTATED

    def is_late(self, event: Event, forecast: Forecast) -> bool:
        """Whether a forecast missed the event's cut-off as it now stands."""
        late: bool = cutoff.is_late(
            forecast.live, self.made(forecast), forecast.seq,
            event.closes_at, event.known_at, event.resolved_at, event.locked,
        )  # fmt: skip
        return late

    def is_decided_early(self, event: Event) -> bool:
        """Whether an event's outcome was certainly known before its close."""
        has_outcome = event.resolution is not None and event.resolution.outcome != names.VOID
        decided = cutoff.decided_by(self.calendar.latest(event.known), event.resolved_at)
        return bool(cutoff.is_decided_early(has_outcome, event.closes_at, decided))

    def values(self, event: Event, forecast: Forecast) -> str:
        """A forecast's values in the order of the event that now holds it."""
        return probabilities.arranged(forecast.values, self.events[forecast.event].outcomes, event.outcomes)

    def apply(self, entry: EventEntry) -> None:
        """Take the next entry, without asking whether the rules allow it."""
        if isinstance(entry, Declaration):
            self.events[entry.event] = Event(entry, self.calendar.earliest(entry.closes))
            key = names.normalize(entry.name)
            self._numbers[key] = max(entry.event, self._numbers.get(key, 0))
            return
        event, stands = self.events[entry.event], entry.write.number not in self.retracted
        if stands and isinstance(entry, Forecast):
            event.hold(entry)
            return
        event.entries.append(entry)
        if isinstance(entry, Change):
            if entry.target:
                self._links.setdefault(entry.event, set()).add(entry.target)
                self._links.setdefault(entry.target, set()).add(entry.event)
            if stands:
                self._change(event, entry)
        elif stands and isinstance(entry, Resolution):
            self._resolve(event, entry)

    def retract(self, write: int, touched: Iterable[int]) -> None:
        """Take a write back, and work out afresh the events that it touched."""
        self.retracted.add(write)
        entries = [entry for number in self.family(touched) for entry in self.events[number].entries]
        for entry in sorted(entries, key=attrgetter("seq")):
            self.apply(entry)

    def _resolve(self, event: Event, entry: Resolution) -> None:
        event.corrected = event.lock is not None
        if event.lock is None:
            event.lock, event.locked = entry, entry.seq
        if entry.known:
            event.known, event.known_at = entry.known, self.calendar.earliest(entry.known)
        if entry.outcome == WITHDRAWN:
            event.resolution, event.resolved_at = None, NEVER
        else:
            event.resolved_at = event.resolved_at if event.resolution else entry.write.recorded
            event.resolution = entry

    def _change(self, event: Event, entry: Change) -> None:
        if entry.field == "closes":
            event.closes, event.closes_at = entry.value, self.calendar.earliest(entry.value)
        elif entry.field == "same_as":
            self._join(event, self.owner(self.events[entry.target]))
        elif entry.field == "locked":
            event.corrected = True
            if event.lock is None:
                event.lock, event.locked = entry, entry.seq
        elif entry.field == "ordered":
            event.ordered = bool(entry.value)
        elif entry.field.startswith(TAG_FIELD):
            key = entry.field.removeprefix(TAG_FIELD)
            others = tuple(tag for tag in event.tags if names.normalize(tag[0]) != names.normalize(key))
            event.tags = (*others, (key, entry.value)) if entry.value else others
        else:
            setattr(event, entry.field, entry.value)

    def _join(self, event: Event, other: Event) -> None:
        if other is event:
            return
        event.same_as = other.number
        other.forecasts = sorted(other.forecasts + event.forecasts, key=attrgetter("seq"))
        other.joined_late |= event.joined_late or other.lock is not None
        event.forecasts = []
