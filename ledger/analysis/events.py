"""A ledger's events, as columns.

An event with one declaration and at most one resolution is read straight from the database's columns. One that was
changed, corrected or joined is worked out by the `LedgerState` that the rules use, so what stands is defined once.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ledger.analysis.column_types import Categories, StatedTimes, local_days, merge_spellings
from ledger.analysis.record import StoredEvents, Writes, read_events
from ledger.core import cutoff, encoding, names
from ledger.core.entries import WITHDRAWN, Change, Declaration
from ledger.core.state import Event, LedgerState
from ledger.core.times import NEVER, Calendar
from ledger.scoring.accuracy import NO_POSITIVE
from ledger.scoring.arrays import Bools, Floats, Ints, codes_of, decoded, pair_key
from ledger.store import rows
from ledger.store.columns import Columns, Stated
from ledger.store.reader import Reader

UNRESOLVED, VOIDED = -1, -2
"""In place of an outcome's position."""
_ALL = slice(1, None)


class Outcomes(NamedTuple):
    """What can happen in an event. A numeric event has no labels."""

    labels: tuple[str, ...]
    ordered: bool

    def position(self, outcome: str) -> int:
        """Where a stored outcome stands among the labels; UNRESOLVED or VOIDED; or 0 for a number."""
        if outcome in (WITHDRAWN, names.VOID):
            return VOIDED if outcome else UNRESOLVED
        return self.labels.index(outcome) if self.labels else 0

    def number(self, outcome: str) -> float:
        """A stored outcome as a number; NaN if there is none, or the event has labels."""
        return np.nan if self.labels or outcome in (WITHDRAWN, names.VOID) else float(outcome)

    def positive(self) -> int:
        """Where the positive outcome stands, if there are two labels that say which that is, as 0 and 1 do."""
        truths = [names.truth(label) for label in self.labels] if len(self.labels) == 2 else []
        return truths.index(True) if set(truths) == {True, False} else NO_POSITIVE


class Events:
    """Arrays indexed by event number. Times are instants, and NEVER where they are absent.

    Attributes
    ----------
    is_active : whether the event exists and is not an alias. `owner` is the event that an alias stands for.
    outcome : the position of what happened, UNRESOLVED or VOIDED. For a numeric event that has one, it is 0.
    number : what happened in a numeric event; otherwise NaN.
    declared_by, declared_opens, declared_due : the entry that declared each event from number 1 on, and its times.
    is_due : it is shut and has no outcome. A due date plays no part in this: see `Reminders`.
    resolved_by, resolved_at : the entry that resolved it, and when that was first recorded.
    locked_by : the entry that shut it for good.
    revised : the events that have more entries than a declaration and a resolution, without their forecasts.
    """

    def __init__(self, stored: StoredEvents, writes: Writes, with_forecasts: Ints) -> None:
        declared, resolved = stored.declarations, stored.resolutions
        self.calendar, self.now = Calendar(stored.header.zone), stored.now
        self.size = len(declared["id"]) + 1
        if not np.array_equal(declared["id"], np.arange(1, self.size)):
            raise ValueError("the events are not numbered in order")
        self.revised = LedgerState(self.calendar, stored.retractions, stored.revisions)
        stands = writes.standing(resolved["seq"])
        self._read_declarations(declared)
        self._read_resolutions(resolved, stands, writes.of_entries(writes.recorded, resolved["seq"]))
        self.is_active: Bools = np.concatenate(([False], writes.standing(declared["seq"]))) | (self.locked_by < NEVER)
        self.is_active[with_forecasts] = True

        self.owner = np.arange(self.size)
        self.corrected, self.joined_late = np.zeros((2, self.size), dtype=bool)
        for event in self.revised.events.values():
            self._revise(event)
        self._derive()

    def _read_declarations(self, declared: Columns) -> None:
        labels = [encoding.outcomes_from(text) for text in declared["outcomes"].values]
        distinct, codes = codes_of(pair_key(declared["outcomes"].codes, declared["ordered"] != 0, 2))
        outcomes = [
            Outcomes(labels[code], bool(ordered)) for code, ordered in zip(*np.divmod(distinct, 2), strict=True)
        ]
        self.outcomes = Categories(codes, outcomes, Outcomes(names.YES_NO, False))
        self.series = Categories(declared["series"].codes, declared["series"].values, "")
        self.cluster = Categories(declared["cluster"].codes, declared["cluster"].values, "")
        self.tags = Categories(
            declared["tags"].codes, [encoding.tags_from(text) for text in declared["tags"].values], ()
        )
        self.stated_closes = self.stated_times(declared["closes"], "closes")
        self.is_rolling: Bools = np.concatenate(([False], declared["rolling"] != 0))
        self.declared_by: Ints = declared["seq"]
        self.declared_opens: Stated = declared["opens"]
        self.declared_due: Stated = declared["due"]

    def _read_resolutions(self, resolved: Columns, stands: Bools, recorded: Ints) -> None:
        # Those that were retracted go to the number 0, which is then cleared.
        event, label = np.where(stands, resolved["event"], 0), resolved["outcome"]
        label_count = len(label.values) or 1
        distinct, codes = codes_of(pair_key(self.outcomes.codes[resolved["event"]], label.codes, label_count))
        stored = [
            (self.outcomes.values[outcomes], label.values[code])
            for outcomes, code in zip(*np.divmod(distinct, label_count), strict=True)
        ]
        positions = [outcomes.position(text) for outcomes, text in stored]

        def by_event(values: np.ndarray, absent: float) -> np.ndarray:
            column = np.full(self.size, absent)
            column[event], column[0] = values, absent
            return column

        self.outcome: Ints = by_event(np.array(positions, dtype=np.int64)[codes], UNRESOLVED)
        self.number: Floats = np.broadcast_to(np.nan, self.size)
        if not all(outcomes.labels for outcomes in self.outcomes.values):
            self.number = by_event(np.array([outcomes.number(text) for outcomes, text in stored])[codes], np.nan)
        self.resolved_at: Ints = by_event(recorded, NEVER)
        self.resolved_by: Ints = by_event(resolved["seq"], NEVER)
        self.locked_by = self.resolved_by.copy()
        self.resolved_as_history: Bools = by_event(resolved["live"] == 0, False)
        self.stated_known = self.stated_times(resolved["known"], "known", event)

    def stated_times(self, column: Stated, field: str, events: Ints | slice = _ALL) -> StatedTimes:
        """A time of each event as it now stands, from a stored column with a row for each of some events."""
        revised = {number: getattr(event, field) for number, event in self.revised.events.items()}
        return StatedTimes(column, self.calendar, events, self.size, revised)

    def _revise(self, event: Event) -> None:
        number, resolution = event.number, event.resolution
        self.outcomes[number] = Outcomes(event.outcomes, event.ordered)
        self.tags[number], self.series[number], self.cluster[number] = event.tags, event.series, event.cluster
        outcome = resolution.outcome if resolution else WITHDRAWN
        self.outcome[number] = self.outcomes[number].position(outcome)
        if not event.outcomes:
            self.number[number] = self.outcomes[number].number(outcome)
        self.resolved_by[number] = resolution.seq if resolution else NEVER
        self.resolved_at[number], self.locked_by[number] = event.resolved_at, event.locked
        self.resolved_as_history[number] = resolution is not None and not resolution.live
        self.corrected[number], self.joined_late[number] = event.corrected, event.joined_late
        self.is_rolling[number] = event.rolling
        self.owner[number] = self.revised.owner(event).number
        self.is_active[number] = (self.is_active[number] or self.revised.exists(event)) and not event.same_as

    def _derive(self) -> None:
        self.closes: Ints = self.stated_closes.earliest
        self.known: Ints = self.stated_known.earliest
        self.cutoff: Ints = cutoff.cutoff(self.closes, self.known, self.resolved_at)
        self.has_outcome: Bools = self.is_active & (self.outcome >= 0)
        self.is_unresolved: Bools = self.is_active & (self.outcome == UNRESOLVED)
        self.is_due: Bools = self.is_unresolved & ~cutoff.is_open(self.closes, self.locked_by, self.now)
        self.decided_early: Bools = cutoff.is_decided_early(self.has_outcome, self.closes, self.decided_by)
        distinct, codes = self.outcomes.values, self.outcomes.codes
        self.width: Ints = decoded(np.array([len(outcomes.labels) for outcomes in distinct]), codes)
        self.is_numeric: Bools = self.width == 0
        self.is_ordered: Bools = np.array([outcomes.ordered for outcomes in distinct])[codes]
        self.is_yes_no: Bools = np.array([outcomes.labels == names.YES_NO for outcomes in distinct])[codes]

    @property
    def decided_by(self) -> Ints:
        """The instant by which each outcome was certainly known."""
        return np.asarray(cutoff.decided_by(self.stated_known.latest, self.resolved_at))

    @property
    def lead_counts_from(self) -> Ints:
        """The instant from which a lead time is counted back: the close, or with none the cut-off."""
        return np.where(self.closes < NEVER, self.closes, self.cutoff)

    def has_any_rolling(self) -> bool:
        """Whether any event is rolling, or once was."""
        revised = (entry for event in self.revised.events.values() for entry in event.entries)
        return bool(self.is_rolling.any()) or any(
            entry.rolling if isinstance(entry, Declaration) else isinstance(entry, Change) and entry.field == "rolling"
            for entry in revised
        )

    def enters_baseline(self) -> Ints:
        """The instant after which later events' baselines may count each outcome."""
        closes = self.stated_closes
        day_end = np.where(closes.day < NEVER, closes.latest, local_days(self.closes, self.calendar).day_end)
        enters = cutoff.enters_baseline(
            self.resolved_as_history, self.closes, day_end, self.stated_known.latest, self.resolved_at
        )
        return np.where(self.has_outcome, enters, NEVER)

    def cutoff_day(self) -> Ints:
        """The day of each cut-off, counted from 1970. A bare date is its own day, whatever its zone."""
        day = local_days(self.cutoff, self.calendar).day
        for stated in (self.stated_known, self.stated_closes):
            day = np.where((stated.day < NEVER) & (stated.earliest == self.cutoff), stated.day, day)
        return day

    @cached_property
    def positive(self) -> Ints:
        """The position of each event's positive outcome, or NO_POSITIVE."""
        return decoded(np.array([outcomes.positive() for outcomes in self.outcomes.values]), self.outcomes.codes)

    @cached_property
    def series_code(self) -> Ints:
        """A code for each event's series; 0 if it has none."""
        return decoded(merge_spellings(self.series.values).codes, self.series.codes)

    @cached_property
    def cluster_code(self) -> Ints:
        """A code for each event's cluster; 0 if it declares none."""
        return decoded(merge_spellings(self.cluster.values).codes, self.cluster.codes)

    @cached_property
    def labels(self) -> "Labels":
        """The labels of all outcomes."""
        return Labels(self.outcomes)


class Labels:
    """Outcome labels across all events: the same word is the same class. `names[code]` is one as first spelled."""

    def __init__(self, outcomes: Categories[Outcomes]) -> None:
        self._set_of_event = outcomes.codes
        self._codes, self.names = merge_spellings(label for distinct in outcomes.values for label in distinct.labels)
        self._starts = np.cumsum([0, *(len(distinct.labels) for distinct in outcomes.values)])

    def at(self, events: Ints, position: Ints | int) -> Ints:
        """The code of each event's outcome at a position."""
        return np.asarray(self._codes[self._starts[self._set_of_event[events]] + position])

    def declared(self, events: Ints) -> Ints:
        """The codes of all the outcomes that these events declare, in order of first declaration."""
        sets = np.flatnonzero(np.bincount(self._set_of_event[events])).tolist()
        codes = (code for at in sets for code in self._codes[self._starts[at] : self._starts[at + 1]].tolist())
        return np.array(list(dict.fromkeys(codes)), dtype=np.int64)


def load_events(reader: Reader) -> Events:
    """The events, without reading the forecasts. One that only a forecast keeps in being is taken not to exist."""
    with rows.decoding(reader.name):
        stored = read_events(reader)
        return Events(stored, Writes(stored.writes, stored.retractions), with_forecasts=np.zeros(0, dtype=np.int64))
