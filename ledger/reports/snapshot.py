"""What stands in a ledger, as columns.

An event with one declaration and at most one resolution is read straight from the columns.
One that was changed, corrected or joined is worked out by the same `Book` that the rules use.
"""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ledger.core import cutoff, names
from ledger.core.state import Event
from ledger.core.times import NEVER
from ledger.reports import edits, instants
from ledger.scoring import odds
from ledger.scoring.arrays import Bools, Floats, Ints, codes_of
from ledger.store import columns, lookups, rows
from ledger.store.columns import Coded, Columns, Ragged
from ledger.store.reader import Reader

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
    codes = [found.setdefault(names.normalize(value), (len(found), value))[0] for value in values]
    return np.array(codes, dtype=np.int64), [spelling for _, spelling in found.values()]


class Snapshot:
    """A ledger's events and forecasts at one moment."""

    def __init__(self, reader: Reader) -> None:
        self.header, self.now, self.calendar = reader.header, reader.now, reader.calendar
        self.head, self.stamps = reader.head, reader.stamps()
        with rows.decoding(reader.name):
            self.writes = writes = Writes(reader)
            forecasts = columns.forecasts(reader)
            stands = writes.stands(forecasts["seq"])
            self.events = Events(reader, writes, forecasts["event"][stands])
            self.forecasts = Forecasts(reader, writes, forecasts, stands, self.events)


def events_alone(reader: Reader) -> "Events":
    """The events without reading the forecasts. One that only a forecast keeps in being is taken not to exist."""
    with rows.decoding(reader.name):
        return Events(reader, Writes(reader), np.zeros(0, dtype=np.int64))


class Writes:
    """When each entry was recorded and retracted. The methods take rising entry numbers."""

    def __init__(self, reader: Reader) -> None:
        found = columns.writes(reader)
        self._sizes, self._recorded = found["size"], found["recorded"]
        self._retracted = np.full(len(self._sizes), NEVER)
        for target, retraction in lookups.retractions(reader).items():
            self._retracted[target - 1] = retraction.write.recorded

    def _each(self, values: np.ndarray, seq: Ints) -> np.ndarray:
        return np.repeat(values, np.diff(np.searchsorted(seq, self._sizes, side="right"), prepend=0))

    def stands(self, seq: Ints) -> Bools:
        return self._each(self._retracted == NEVER, seq)

    def number(self, seq: Ints) -> Ints:
        """The write of each entry, in any order."""
        return np.searchsorted(self._sizes, seq) + 1

    def retracted(self, seq: Ints) -> Ints:
        return self._each(self._retracted, seq)

    def recorded(self, seq: Ints) -> Ints:
        return self._each(self._recorded, seq)


class Events:
    """Arrays indexed by event number. `counts` is true for an event that exists and is no alias."""

    def __init__(self, reader: Reader, writes: Writes, forecast_on: Ints) -> None:
        declared, resolved, changed = columns.events(reader), columns.resolutions(reader), columns.changes(reader)
        self.calendar, self.now = reader.calendar, reader.now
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
        state = reader.state(np.flatnonzero(revised).tolist(), forecasts=False)
        self.revised = state
        for event in state.events.values():
            self._revise(event, state.owner(event).number, state.exists(event))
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
        self.resolved_as_history = np.zeros(self.size, dtype=bool)
        self.resolved_as_history[event] = resolved["live"][stands] == 0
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
        self.resolved_as_history[at] = standing is not None and not standing.live
        self.owner[at], self.corrected[at], self.joined[at] = owner, event.corrected, event.joined_late
        self.counts[at] = (self.counts[at] or exists) and owner == at

    def _settle(self) -> None:
        closes, known = self._closes, self._known
        self.closes, self.known = closes.first, known.first
        self.cutoff: Ints = cutoff.cutoff(self.closes, self.known, self.resolved)
        day_end = np.where(closes.day < NEVER, closes.last, instants.local_days(closes.first, self.calendar)[1])
        self.enters: Ints = cutoff.enters_baseline(
            self.resolved_as_history, self.closes, day_end, known.last, self.resolved
        )
        self.width = np.array([len(kind.labels) for kind in self.kind.values])[self.kind.codes]
        self.ordered: Bools = np.array([kind.ordered for kind in self.kind.values])[self.kind.codes]
        self.yes_no: Bools = np.array([kind.labels == names.YES_NO for kind in self.kind.values])[self.kind.codes]
        self.due: Bools = self.counts & (self.outcome == OPEN) & ~cutoff.is_open(self.closes, self.locked, self.now)
        self.decided: Ints = cutoff.decided_by(known.last, self.resolved)
        self.early: Bools = self.counts & cutoff.is_decided_early(self.outcome >= 0, self.closes, self.decided)

    @cached_property
    def past(self) -> edits.Past:
        """What the events that were changed used to say."""
        return edits.replay(self.revised)

    @cached_property
    def _series_codes(self) -> tuple[Ints, Ints, Ints]:
        """Codes, in one numbering, for the series of each event, of each former detail and of each early spell."""
        now, former, spells = self.series.values, self.past.former_details, self.past.early_spells
        codes = merged([*now, *(each.series for each in former), *(each.series for each in spells)])[0]
        present, former_codes, spell_codes = np.split(codes, [len(now), len(now) + len(former)])
        return present[self.series.codes], former_codes, spell_codes

    @cached_property
    def first_counts(self) -> Bools:
        """Where the default pick is the first: with no close, or in a series that holds an event decided early."""
        series = merged(self.series.values)[0][self.series.codes]
        return np.asarray((self.closes == NEVER) | np.isin(series, series[self.early]))

    def early_in_series_of(self, event: int) -> int:
        """The first event in an event's series that was decided before its close."""
        series = merged(self.series.values)[0][self.series.codes]
        return int(np.argmax(self.early & (series == series[event])))

    @cached_property
    def could_end_early(self) -> Bools:
        """Where the default pick is the first, or would be under a series or a close that the event once had."""
        series, former_series, _ = self._series_codes
        former = self.past.former_details
        no_close = np.array([each.closes == NEVER for each in former], dtype=bool)
        ever = self.first_counts.copy()
        ever[
            np.array([each.event for each in former], np.int64)[no_close | np.isin(former_series, series[self.early])]
        ] = True
        return ever

    @cached_property
    def first_counted_at_close(self) -> Bools:
        """Where the default pick was the first as the ledger stood at the event's close, or now if that is ahead."""
        series, former_series, spell_series = self._series_codes
        series, closes = series.copy(), self.closes.copy()
        shut = np.minimum(np.minimum(closes, self.resolved), self.now)
        for former, code in zip(self.past.former_details[::-1], former_series[::-1].tolist(), strict=True):
            if former.until > shut[former.event]:
                series[former.event], closes[former.event] = code, former.closes
        unrevised = self.early.copy()
        unrevised[list(self.revised.events)] = False
        spells = self.past.early_spells
        if not spells and not unrevised.any():
            return np.asarray(closes == NEVER)
        early_series = np.concatenate((self._series_codes[0][unrevised], spell_series))
        starts = np.concatenate((self.resolved[unrevised], np.array([each.start for each in spells], np.int64)))
        ends = np.concatenate((np.full(unrevised.sum(), NEVER), np.array([each.end for each in spells], np.int64)))
        # Spells of earlier series are among both the begun and the ended, so the difference is of the event's own.
        moments = np.unique(np.concatenate((starts, ends)))
        at_close = series * (len(moments) + 1) + np.searchsorted(moments, np.minimum(self.closes, self.now), "right")
        begun, ended = (
            np.searchsorted(np.sort(early_series * (len(moments) + 1) + np.searchsorted(moments, times)), at_close)
            for times in (starts, ends)
        )
        return np.asarray((closes == NEVER) | (begun > ended))

    def days(self) -> Ints:
        """The day of each cut-off, counted from 1970. A bare date is its own day, whatever its zone."""
        found = instants.local_days(self.cutoff, self.calendar)[0]
        for stated in (self._known, self._closes):
            found = np.where((stated.day < NEVER) & (stated.first == self.cutoff), stated.day, found)
        return found


def _place(labels: tuple[str, ...], outcome: str) -> int:
    return OPEN if not outcome else VOIDED if outcome == names.VOID else labels.index(outcome)


def _successors(reader: Reader, events: Events, origin: Ints) -> Ints:
    """Each forecast's event; or, if a retraction freed its name, the like event that has the name now."""
    successor = np.arange(events.size)
    freed = np.unique(origin[~events.counts[events.owner[origin]]]).tolist()
    for old, new in lookups.namesakes(reader, freed):
        alike = names.arrangement(events.kind.at(old).labels, events.kind.at(new).labels) is not None
        if alike and events.counts[events.owner[new]]:
            successor[old] = new
    return np.asarray(successor[origin])


class Forecasts:
    """In ledger order: those that stand, and the live ones that were retracted too late to be a typo.

    `event` is the one that now holds each. `question` is the one that it was made on, before any join.
    """

    def __init__(self, reader: Reader, writes: Writes, found: Columns, stands: Bools, events: Events) -> None:
        recorded = writes.recorded(found["seq"])
        keep: slice | Bools = slice(None)
        self.stood = np.broadcast_to(NEVER, len(stands))
        if not stands.all():
            self.stood = np.where(stands, NEVER, writes.retracted(found["seq"]) - recorded)
            keep = stands | ((found["live"] != 0) & (self.stood > cutoff.TYPO_GRACE))
        self.stood, self.stands, self.recorded = self.stood[keep], stands[keep], recorded[keep]
        self._events = events
        self.retracted = int((found["live"][~stands] != 0).sum())
        self.seq: Ints = found["seq"][keep]
        self.live: Bools = found["live"][keep] != 0
        self._origin: Ints = found["event"][keep]
        self.question = self._origin if self.stands.all() else _successors(reader, events, self._origin)
        self.event: Ints = events.owner[self.question]
        numbers, forecaster = codes_of(found["forecaster"][keep])
        spellings = lookups.forecaster_names(reader)
        codes, self.names = merged(spellings[number] for number in numbers.tolist())
        self.forecaster: Ints = codes[forecaster]

        published = instants.Moments(found["published"], reader.calendar).first[keep]
        published[published == NEVER] = cutoff.UNSTATED
        self.made: Ints = np.where(self.live, self.recorded, published)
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

    def slot(self, which: Ints, events: Ints | None = None) -> Ints:
        """One number for each pair of a forecaster and an event, or the `events` given in their place."""
        return self.forecaster[which] * self._events.size + (self.event if events is None else events)[which]

    def standing_names(self) -> list[str]:
        """The forecasters who have a forecast that stands."""
        return [self.names[code] for code in np.flatnonzero(np.bincount(self.forecaster[self.stands])).tolist()]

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
