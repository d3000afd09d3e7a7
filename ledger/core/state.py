"""The present state of events, worked out from their entries."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from ledger.core import cutoff, kinds, names
from ledger.core.entries import CATEGORICAL, TAG_FIELD, WITHDRAWN, Change, Declaration, EventEntry, Forecast, Resolution
from ledger.core.times import NEVER, Calendar

FLAG_FIELDS = ("ordered", "rolling")
"""The details that are on or off. A change gives them as "yes" or as empty."""
TEXT_FIELDS = ("title", "series", "cluster", "unit", "opens", "due")


class Details(NamedTuple):
    """What a declaration says besides its name and outcomes, in the same order. An empty field is not stated."""

    ordered: bool = False
    title: str = ""
    closes: str = ""
    series: str = ""
    cluster: str = ""
    tags: names.Tags = ()
    kind: str = CATEGORICAL
    unit: str = ""
    opens: str = ""
    due: str = ""
    rolling: bool = False

    def changes(self) -> Iterator[tuple[str, str]]:
        """Yield the field and value of a change for each stated detail, except the close and the kind."""
        for field in FLAG_FIELDS + TEXT_FIELDS:
            if value := getattr(self, field):
                yield field, "yes" if value is True else value
        for key, value in self.tags:
            yield TAG_FIELD + key, value


class Event:
    """One event as it now stands.

    `name` is its present name, and `declared_name` the one that its entries repeat. `entries` are its own, retracted
    or not. `forecasts` are those that stand, including those of events joined to it. `lock` is the entry that shut it
    for good, and `locked` that entry's number. `same_as` is the number of the event that it was joined to, or 0.
    """

    __slots__ = (
        "closes", "closes_at", "cluster", "corrected", "declaration", "declared_name", "due", "entries", "forecasts",
        "joined_late", "kind", "known", "known_at", "lock", "locked", "name", "number", "opens", "ordered", "outcomes",
        "resolution", "resolved_at", "rolling", "same_as", "series", "tags", "title", "unit",
    )  # fmt: skip

    def __init__(self, declaration: Declaration, closes_at: int) -> None:
        self.declaration = declaration
        self.number = declaration.event
        self.name = self.declared_name = declaration.name
        self.kind, self.outcomes, self.unit = declaration.kind, declaration.outcomes, declaration.unit
        self.ordered, self.rolling = declaration.ordered, declaration.rolling
        self.title, self.tags = declaration.title, declaration.tags
        self.series, self.cluster = declaration.series, declaration.cluster
        self.opens, self.due = declaration.opens, declaration.due
        self.closes, self.closes_at = declaration.closes, closes_at
        self.entries: list[EventEntry] = [declaration]
        self.forecasts: list[Forecast] = []
        self.resolution: Resolution | None = None
        self.lock: Resolution | Change | None = None
        self.known = ""
        self.known_at = self.resolved_at = self.locked = NEVER
        self.same_as = 0
        self.corrected = self.joined_late = False

    @property
    def cutoff(self) -> int:
        """The earlier of its close and the time at which its outcome was known."""
        return int(cutoff.cutoff(self.closes_at, self.known_at, self.resolved_at))

    def is_open(self, now: int) -> bool:
        """Return whether it takes forecasts: it has not closed, and has never been resolved or voided."""
        return bool(cutoff.is_open(self.closes_at, self.locked, now))

    def add_forecast(self, forecast: Forecast) -> None:
        """Add a new forecast of its own."""
        self.entries.append(forecast)
        self.forecasts.append(forecast)

    def forecasts_by_forecaster(self) -> dict[str, list[Forecast]]:
        """Group the forecasts that stand, oldest first, by their forecaster's normalized name."""
        groups: dict[str, list[Forecast]] = {}
        for forecast in self.forecasts:
            groups.setdefault(names.normalize(forecast.forecaster), []).append(forecast)
        return groups

    def detail(self, field: str) -> str:
        """Return the present value of a field, as a change would give it."""
        if field.startswith(TAG_FIELD):
            wanted = names.normalize(field.removeprefix(TAG_FIELD))
            return next((value for key, value in self.tags if names.normalize(key) == wanted), "")
        value = getattr(self, field)
        return ("yes" if value else "") if field in FLAG_FIELDS else str(value)


class LedgerState:
    """Some or all of a ledger's events. With any event it holds those that were ever joined to it."""

    def __init__(self, calendar: Calendar, retracted: Iterable[int] = (), entries: Iterable[EventEntry] = ()) -> None:
        self.calendar = calendar
        self.retracted = set(retracted)
        self.events: dict[int, Event] = {}
        self._last_declared: dict[str, int] = {}
        self._renames: dict[str, set[Change]] = {}
        self._ever_joined: dict[int, set[int]] = {}
        for entry in entries:
            self.apply(entry)

    def find(self, name: str) -> Event | None:
        """Return the event that a name, an alias or a handle means."""
        event = self.named(name)
        return event and self.owner(event)

    def named(self, name: str) -> Event | None:
        """Return the event with a handle or a present or former name, even if it has been joined to another."""
        key = names.normalize(name)
        event = self.events.get(names.handle(name) or self._last_declared.get(key, 0))
        if event and self.exists(event):
            return event
        for rename in self._renames.get(key, ()):
            if rename.write.number not in self.retracted:
                return self.events[rename.event]
        return None

    def owner(self, event: Event) -> Event:
        """Return the event that holds this one's forecasts: the one that it was joined to, or itself."""
        while event.same_as:
            event = self.events[event.same_as]
        return event

    def aliases(self, event: Event) -> list[str]:
        """Return an event's former names, and the names of the events that were joined to it."""
        spellings: dict[str, str] = {}
        for number in sorted(self.family([event.number])):
            if self.owner(member := self.events[number]) is event:
                changes = [entry for entry in self.standing(member) if isinstance(entry, Change)]
                for name in (member.declared_name, *(change.value for change in changes if change.field == "name")):
                    spellings.setdefault(names.normalize(name), name)
        return [name for key, name in spellings.items() if key != names.normalize(event.name)]

    def exists(self, event: Event) -> bool:
        """Return whether an event's declaration stands, or something that stands still uses the event."""
        if event.declaration.write.number not in self.retracted:
            return True
        if any(self.events[other].same_as == event.number for other in self._ever_joined.get(event.number, ())):
            return True
        return any(not (isinstance(entry, Change) and entry.field == "locked") for entry in self.standing(event))

    def standing(self, event: Event) -> list[EventEntry]:
        """Return an event's own entries that were not retracted."""
        return [entry for entry in event.entries if entry.write.number not in self.retracted]

    def family(self, numbers: Iterable[int]) -> set[int]:
        """Return the numbers of these events and of all that were ever joined to them."""
        members, waiting = set(), list(numbers)
        while waiting:
            number = waiting.pop()
            if number not in members:
                members.add(number)
                waiting.extend(self._ever_joined.get(number, ()))
        return members

    def made(self, forecast: Forecast) -> int:
        """Return the time by which a forecast is ordered and judged. `cutoff.made_at` does this for columns."""
        if forecast.live:
            return forecast.write.recorded
        return self.calendar.earliest(forecast.published) if forecast.published else cutoff.UNSTATED

    def is_late(self, event: Event, forecast: Forecast) -> bool:
        """Return whether a forecast missed the event's cut-off as it now stands."""
        live, made, seq = forecast.live, self.made(forecast), forecast.seq
        return bool(cutoff.is_late(live, made, seq, event.closes_at, event.known_at, event.resolved_at, event.locked))

    def is_decided_early(self, event: Event) -> bool:
        """Return whether an event's outcome was certainly known before its close."""
        has_outcome = event.resolution is not None and event.resolution.outcome != names.VOID
        decided = cutoff.decided_by(self.calendar.latest(event.known), event.resolved_at)
        return bool(cutoff.is_decided_early(has_outcome, event.closes_at, decided))

    def values(self, event: Event, forecast: Forecast) -> str:
        """Return a forecast's values in the order of the event that now holds it."""
        return kinds.reorder(forecast.values, self.events[forecast.event].outcomes, event.outcomes)

    def apply(self, entry: EventEntry) -> None:
        """Add the next entry, without asking whether the rules allow it."""
        stands = entry.write.number not in self.retracted
        if stands and type(entry) is Forecast:
            self.events[entry.event].add_forecast(entry)
        elif isinstance(entry, Declaration):
            self.events[entry.event] = Event(entry, self.calendar.earliest(entry.closes))
            key = names.normalize(entry.name)
            self._last_declared[key] = max(entry.event, self._last_declared.get(key, 0))
        else:
            event = self.events[entry.event]
            event.entries.append(entry)
            if isinstance(entry, Change):
                if entry.target:
                    self._ever_joined.setdefault(entry.event, set()).add(entry.target)
                    self._ever_joined.setdefault(entry.target, set()).add(entry.event)
                if stands:
                    self._change(event, entry)
            elif stands and isinstance(entry, Resolution):
                self._resolve(event, entry)

    def retract(self, write: int, touched: Iterable[int]) -> None:
        """Take a write back, and rebuild the events that it touched."""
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
        elif entry.field == "name":
            event.name = entry.value
            self._renames.setdefault(names.normalize(entry.value), set()).add(entry)
        elif entry.field.startswith(TAG_FIELD):
            key = entry.field.removeprefix(TAG_FIELD)
            others = tuple((tag, value) for tag, value in event.tags if names.normalize(tag) != names.normalize(key))
            event.tags = (*others, (key, entry.value)) if entry.value else others
        elif entry.field in FLAG_FIELDS:
            setattr(event, entry.field, bool(entry.value))
        elif entry.field in TEXT_FIELDS:
            setattr(event, entry.field, entry.value)

    def _join(self, event: Event, other: Event) -> None:
        if other is event:
            return
        event.same_as = other.number
        other.forecasts = sorted(other.forecasts + event.forecasts, key=attrgetter("seq"))
        other.joined_late |= event.joined_late or other.lock is not None
        event.forecasts = []
