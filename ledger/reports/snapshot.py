"""What stands in a ledger, as columns.

An event with one declaration and at most one resolution is read straight from the columns.
One that was changed, corrected or joined is worked out by the same `Book` that the rules use.
"""

from collections.abc import Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ledger.core import cutoff, names
from ledger.core.book import Event
from ledger.core.times import NEVER
from ledger.reports import instants
from ledger.scoring import odds
from ledger.scoring.arrays import Bools, Floats, Ints, codes_of
from ledger.store import columns, lookups, rows
from ledger.store.columns import Coded, Columns, Ragged
from ledger.store.view import View

OPEN, VOIDED = -1, -2
"""In place of an outcome's position."""

T = TypeVar("T", bound=Hashable)


class Kind(NamedTuple):
    """An event's outcomes."""

    labels: tuple[str, ...]
    ordered: bool


class Labelled(Generic[T]):
    """A column of few distinct values, one per event number. No event has the number 0."""

    def __init__(self, codes: Ints, values: list[T], blank: T) -> None:
        self.values = [*values, blank]
        self.codes = np.concatenate(([len(values)], codes))
        self._places: dict[T, int] = {}

    def put(self, row: int, value: T) -> None:
        """Give one row a new value."""
        if self.values[self.codes[row]] != value:
            if value not in self._places:
                self._places[value] = len(self.values)
                self.values.append(value)
            self.codes[row] = self._places[value]

    def at(self, row: int) -> T:
        """One row's value."""
        return self.values[int(self.codes[row])]


def merged(values: Iterable[str]) -> tuple[Ints, list[str]]:
    """Codes under which names that match are one, and each one's first spelling. The empty name is 0."""
    found: dict[str, tuple[int, str]] = {"": (0, "")}
    codes = [found.setdefault(names.key(value), (len(found), value))[0] for value in values]
    return np.array(codes, dtype=np.int64), [spelling for _, spelling in found.values()]


class Snapshot:
    """A ledger's events and forecasts at one moment."""

    def __init__(self, view: View) -> None:
        self.header, self.now, self.calendar = view.header, view.now, view.calendar
        self.head, self.stamps = view.head, view.stamps()
        with rows.decoding(view.name):
            writes = _Writes(view)
            forecasts = columns.forecasts(view)
            stands = writes.stands(forecasts["seq"])
            self.events = Events(view, writes, forecasts["event"][stands])
            self.forecasts = Forecasts(view, writes, forecasts, stands, self.events)


class _Writes:
    def __init__(self, view: View) -> None:
        found = columns.writes(view)
        self._sizes, self._recorded = found["size"], found["recorded"]
        self._standing = ~np.isin(found["number"], list(view.retracted))

    def _each(self, values: np.ndarray, seq: Ints) -> np.ndarray:
        return np.repeat(values, np.diff(np.searchsorted(seq, self._sizes, side="right"), prepend=0))

    def stands(self, seq: Ints) -> Bools:
        return self._each(self._standing, seq)

    def recorded(self, seq: Ints) -> Ints:
        return self._each(self._recorded, seq)


class Events:
    """Arrays indexed by event number. `counts` is true for an event that exists and is no alias."""

    def __init__(self, view: View, writes: _Writes, forecast_on: Ints) -> None:
        declared, resolved, changed = columns.events(view), columns.resolutions(view), columns.changes(view)
        self.calendar = view.calendar
        self.size = n = len(declared["id"]) + 1
        if not np.array_equal(declared["id"], np.arange(1, n)):
            raise ValueError("the events are not numbered in order")
        self._declare(declared)
        stands = writes.stands(resolved["seq"])
        revised = np.bincount(resolved["event"][stands], minlength=n) > 1
        self._resolve(resolved, stands, writes.recorded(resolved["seq"]))
        revised[changed["event"][writes.stands(changed["seq"])]] = True

        self.counts = np.concatenate(([False], writes.stands(declared["seq"]))) | (self.locked < NEVER)
        self.counts[forecast_on] = True
        self.owner, self.corrected, self.joined = np.arange(n), np.zeros(n, dtype=bool), np.zeros(n, dtype=bool)
        book = view.book(np.flatnonzero(revised).tolist(), forecasts=False)
        for event in book.events.values():
            self._revise(event, book.owner(event).number, book.exists(event))
        self._settle()

    def _declare(self, declared: Columns) -> None:
        outcomes: Coded = declared["outcomes"]
        kinds, codes = codes_of(outcomes.codes * 2 + (declared["ordered"] != 0))
        labels = [rows.outcomes_from(text) for text in outcomes.values]
        self.kind = Labelled(
            codes, [Kind(labels[kind // 2], bool(kind % 2)) for kind in kinds], Kind(names.YES_NO, False)
        )
        self.series, self.cluster = (
            Labelled(declared[name].codes, declared[name].values, "") for name in ("series", "cluster")
        )
        self._closes = instants.Moments(declared["closes"], self.calendar)
        self._closes.move(slice(None), slice(1, None), self.size)
        self.tags = Labelled(declared["tags"].codes, [rows.tags_from(text) for text in declared["tags"].values], ())

    def _resolve(self, resolved: Columns, stands: Bools, recorded: Ints) -> None:
        event, label = resolved["event"][stands], resolved["outcome"]
        width = len(label.values) or 1
        pairs, pair = codes_of(self.kind.codes[event] * width + label.codes[stands])
        places = [_place(self.kind.values[code // width].labels, label.values[code % width]) for code in pairs.tolist()]
        self.outcome = np.full(self.size, OPEN)
        self.outcome[event] = np.array(places, dtype=np.int64)[pair]
        self.resolved, self.locked = np.full((2, self.size), NEVER)
        self.resolved[event], self.locked[event] = recorded[stands], resolved["seq"][stands]
        self._history = np.zeros(self.size, dtype=bool)
        self._history[event] = resolved["live"][stands] == 0
        self._known = instants.Moments(resolved["known"], self.calendar)
        self._known.move(np.flatnonzero(stands), event, self.size)

    def _revise(self, event: Event, owner: int, exists: bool) -> None:
        at, standing = event.number, event.resolution
        self.kind.put(at, Kind(event.outcomes, event.ordered))
        self.tags.put(at, event.tags)
        self.series.put(at, event.series)
        self.cluster.put(at, event.cluster)
        self._closes.put(at, event.closes)
        self._known.put(at, event.known)
        self.outcome[at] = _place(event.outcomes, standing.outcome if standing else "")
        self.resolved[at], self.locked[at] = event.resolved_at, event.locked
        self._history[at] = standing is not None and not standing.live
        self.owner[at], self.corrected[at], self.joined[at] = owner, event.corrected, event.joined_late
        self.counts[at] = (self.counts[at] or exists) and owner == at

    def _settle(self) -> None:
        closes, known = self._closes, self._known
        self.closes, self.known = closes.first, known.first
        self.cutoff: Ints = cutoff.cutoff(self.closes, self.known, self.resolved)
        day_end = np.where(closes.day < NEVER, closes.last, instants.local_days(closes.first, self.calendar)[1])
        self.enters: Ints = cutoff.enters_baseline(self._history, self.closes, day_end, known.last, self.resolved)
        self.width = np.array([len(kind.labels) for kind in self.kind.values])[self.kind.codes]
        self.ordered: Bools = np.array([kind.ordered for kind in self.kind.values])[self.kind.codes]
        self.yes_no: Bools = np.array([kind.labels == names.YES_NO for kind in self.kind.values])[self.kind.codes]

    def days(self) -> Ints:
        """The day of each cut-off, counted from 1970. A bare date is its own day, whatever its zone."""
        found = instants.local_days(self.cutoff, self.calendar)[0]
        for stated in (self._known, self._closes):
            found = np.where((stated.day < NEVER) & (stated.first == self.cutoff), stated.day, found)
        return found


def _place(labels: tuple[str, ...], outcome: str) -> int:
    return OPEN if not outcome else VOIDED if outcome == names.VOID else labels.index(outcome)


class Forecasts:
    """Those that were not retracted, in ledger order. `event` is the one that now holds each."""

    def __init__(self, view: View, writes: _Writes, found: Columns, stands: Bools, events: Events) -> None:
        keep = slice(None) if stands.all() else stands
        self._events = events
        self.retracted = int((found["live"][~stands] != 0).sum())
        self.seq: Ints = found["seq"][keep]
        self.live: Bools = found["live"][keep] != 0
        self._origin: Ints = found["event"][keep]
        self.event: Ints = events.owner[self._origin]
        numbers, forecaster = codes_of(found["forecaster"][keep])
        spellings = lookups.forecaster_names(view)
        codes, self.names = merged(spellings[number] for number in numbers.tolist())
        self.forecaster: Ints = codes[forecaster]

        published = instants.Moments(found["published"], view.calendar).first[keep]
        published[published == NEVER] = cutoff.UNSTATED
        self.made: Ints = np.where(self.live, writes.recorded(found["seq"])[keep], published)
        self.late = np.zeros(len(self.seq), dtype=bool)
        timed = np.flatnonzero(self.made != cutoff.UNSTATED)
        on = self.event[timed]
        self.late[timed] = cutoff.is_late(
            self.live[timed], self.made[timed], self.seq[timed],
            events.closes[on], events.known[on], events.resolved[on], events.locked[on],
        )  # fmt: skip
        chances: Ragged = found["chances"]
        self._chances = Ragged(chances.start[keep], chances.width[keep], chances.flat)
        self._devig = Coded(found["devig"].codes[keep], found["devig"].values)
        if not (
            (self._chances.width == events.width[self._origin])
            | ((self._chances.width == 1) & events.yes_no[self._origin])
        ).all():
            raise ValueError("a forecast does not fit its event")

    def probabilities(self, which: Ints, outcomes: int) -> Floats:
        """`[n, K]` probabilities of forecasts on events with K outcomes, in each event's order."""
        start, width, flat = self._chances.start[which], self._chances.width[which], self._chances.flat
        form = self._devig.codes[which] * 2 + (width == 1)
        found = np.empty((len(which), outcomes), order="F")
        forms = np.flatnonzero(np.bincount(form)).tolist()
        for code in forms:
            some = slice(None) if len(forms) == 1 else np.flatnonzero(form == code)
            values = flat.take(start[some] + np.arange(1 if code % 2 else outcomes)[:, None]).T
            found[some] = odds.probabilities(values, self._devig.values[code // 2])
        for row in np.flatnonzero(self._origin[which] != self.event[which]).tolist():
            given, wanted = (self._events.kind.at(event[which[row]]).labels for event in (self._origin, self.event))
            found[row] = found[row, list(names.arrangement(given, wanted) or ())]
        return found
