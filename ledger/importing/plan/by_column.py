"""Plan an import's plain events a column at a time.

An event is plain if it is new, or has never been revised, and all that the file says of it is either news that the
rules admit or an exact repeat. The tests here are the rules' own, which `core` writes with operators alone. Nothing is
refused here: whatever fails a test, or is in any doubt, is left to `by_event`, which knows why.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledger.core import cutoff, kinds, limits, repeats
from ledger.core.encoding import outcomes_text
from ledger.core.entries import CATEGORICAL, Declaration
from ledger.core.names import VOID, YES_NO, normalize
from ledger.core.state import FLAG_FIELDS, TEXT_FIELDS, Details
from ledger.core.times import NEVER
from ledger.errors import InvalidInput
from ledger.importing.plan.outcomes import stored_outcome
from ledger.importing.plan.rows import labels_from
from ledger.importing.plan.tally import Job, Tally
from ledger.importing.staged import Partition

Mask = NDArray[np.bool_]
Numbers = NDArray[np.int64]

_YES_NO, _UNDECLARED, _NO_TAGS = outcomes_text(YES_NO), outcomes_text(()), "{}"
_REFUSED = "\0"
"""Stands for the outcome of a cell that names none of its event's."""


class Stored(Protocol):
    """What the ledger holds under a partition's names."""

    @property
    def events(self) -> pa.Table: ...
    @property
    def resolutions(self) -> pa.Table: ...
    @property
    def forecasts(self) -> pa.Table: ...


class NewEntries(NamedTuple):
    """The entries to append, as columns."""

    declarations: pa.Table
    resolutions: pa.Table
    forecasts: pa.Table


class Columns:
    """Finds which of a partition's events are `plain`, and what they add.

    `numbers` has each event's number in the ledger, or 0 if it is new. The caller may take more events out of `plain`
    before asking for `new_entries`.
    """

    def __init__(self, job: Job, partition: Partition, stored: Stored) -> None:
        self._job, self._now = job, job.write.recorded
        self._events, self._forecasts = partition
        self._of_forecast = _numpy(self._forecasts["event"])
        self._file = _numpy(self._events["file"])
        self.plain: Mask = np.ones(len(self._events), bool)
        self._match_events(stored)
        self._check_events()
        self._check_outcomes()
        self._match_forecasts(stored.forecasts)
        self._check_forecasts()

    def not_plain(self) -> tuple[Partition, list[int]]:
        """Return the other events with their forecasts, and their positions."""
        others = ~self.plain
        partition = Partition(self._events.filter(others), self._forecasts.filter(others[self._of_forecast]))
        return partition, np.flatnonzero(others).tolist()

    def new_entries(self, numbers: Numbers, declares: Mask, tally: Tally) -> NewEntries:
        """Return and count what the plain events add, given every event's final number.

        The declarations are those of all the events that the import `declares`, so that they stay in order.
        """
        events, forecasts, plain = self._events, self._forecasts, self.plain
        resolves, is_void = plain & self.resolves, _numpy(pc.equal(self._outcome, VOID))
        of_plain = plain[self._of_forecast]
        is_new = of_plain & ~self._repeats
        counts = {
            "events": plain & (self.numbers == 0),
            "unmatched": resolves & (self.numbers == 0) & (np.bincount(self._of_forecast, minlength=len(plain)) == 0),
            "resolved": resolves & ~is_void,
            "voided": resolves & is_void,
            "outcomes_unchanged": plain & self._has_outcome & ~resolves,
            "live": is_new & self._live,
            "history": is_new & ~self._live,
            "unchanged": of_plain & self._repeats,
        }
        tally.counts.update({name: int(mask.sum()) for name, mask in counts.items()})
        name = pc.coalesce(self._held["name"], events["name"])
        blank = pa.repeat("", len(events))
        resolutions = pa.table(
            {
                "event": numbers,
                "name": name,
                "outcome": self._outcome,
                "live": pa.repeat(not self._job.history, len(events)),
                "known": events["known"],
                "reason": blank,
                "note": events["note"],
                "measured": blank,
            }
        )
        new_forecasts = pa.table(
            {
                "event": numbers[self._of_forecast],
                "name": name.take(self._of_forecast),
                "forecaster": _per_distinct(self._job.spellings.__getitem__, forecasts["forecaster"]),
                "live": self._live,
                **{field: forecasts[field] for field in ("values", "devig", "published", "note", "levels", "until")},
            }
        )
        declarations = events.drop_columns("outcomes").append_column("outcomes", self._outcomes)
        return NewEntries(
            declarations.append_column("event", pa.array(numbers)).filter(declares),
            resolutions.filter(resolves),
            new_forecasts.take(self._order[is_new[self._order]]),
        )

    def results(self) -> pa.Table:
        """Return the plain events that this import resolves, with the fields of `duplicates.Result`."""
        columns = {"name": self._events["name"], "closes_at": self._closes_at, "outcomes": self._outcomes}
        return pa.table({**columns, "is_new": self.numbers == 0}).filter(self.plain & self.resolves)

    def _require(self, of_events: Mask) -> None:
        self.plain &= of_events

    def _require_of_forecasts(self, of_forecasts: Mask) -> None:
        self.plain[self._of_forecast[~of_forecasts]] = False

    # Events

    def _match_events(self, stored: Stored) -> None:
        """Line the ledger's events up with the partition's, with nulls beside the new ones."""
        events = self._events
        self._held = held = stored.events.take(pc.index_in(events["key"], stored.events["key"]))
        self.numbers: Numbers = _numpy(held["event"], 0)
        self._resolution = stored.resolutions.take(pc.index_in(held["event"], stored.resolutions["event"]))
        declared = pc.if_else(pc.equal(events["outcomes"], _UNDECLARED), _YES_NO, events["outcomes"])
        self._outcomes = pc.if_else(pc.fill_null(held["revised"], True), declared, held["outcomes"])
        self._closes_at = np.where(self.numbers > 0, self._instants(held["closes"]), _numpy(events["closes_at"]))

    def _check_events(self) -> None:
        events, held, is_new = self._events, self._held, self.numbers == 0
        if len(self._job.files) > 1:
            key = _codes(events["key"])
            self._require(np.bincount(key)[key] == 1)
        self._require(~_numpy(pc.starts_with(events["key"], "@")))
        self._require(~_numpy(held["revised"], False) & ~(is_new & self._job.existing_only))
        self._require(_numpy(pc.equal(pc.coalesce(held["kind"], events["kind"]), CATEGORICAL)))
        can_be_declared = (
            _numpy(_per_distinct(self._admits_outcomes, self._outcomes))
            & (_numpy(pc.count_substring(events["tags"], '":"')) <= limits.TAGS)
            & _is_empty(events["opens"])
        )
        self._require(can_be_declared | ~is_new)
        if is_new.all():
            return
        unstated = dict.fromkeys(FLAG_FIELDS, False) | dict.fromkeys((*TEXT_FIELDS, "closes"), "") | {"tags": _NO_TAGS}
        for field, nothing in unstated.items():
            self._require(_numpy(pc.equal(events[field], nothing)) | _numpy(pc.equal(events[field], held[field]), True))
        self._require(~_numpy(events["ordered"]) | _numpy(pc.equal(events["outcomes"], held["outcomes"]), True))

    def _admits_outcomes(self, text: str) -> bool:
        try:
            kinds.KINDS[CATEGORICAL].check_declaration(
                Declaration(0, self._job.write, 0, "", labels_from(text), *Details())
            )
        except InvalidInput:
            return False
        return True

    # Outcomes

    def _check_outcomes(self) -> None:
        """Check each outcome, and work out how each event stands once it is recorded."""
        events, standing = self._events, self._resolution
        self._outcome = _per_distinct(self._stored_outcome, self._outcomes, events["outcome"], events["file"])
        self._has_outcome = ~_is_empty(self._outcome)
        was_resolved = _numpy(pc.is_valid(standing["event"]))
        self.resolves: Mask = self._has_outcome & ~was_resolved
        known_at = _numpy(events["known_at"])
        self._require(~_numpy(pc.equal(self._outcome, _REFUSED)))
        self._require(
            ~(self._has_outcome & cutoff.is_unplayed(_numpy(events["from_score"]), self._closes_at, self._now))
        )
        self._require(~(self.resolves & cutoff.is_in_future(known_at, self._now)))
        same_known = _is_empty(events["known"]) | _numpy(pc.equal(events["known"], standing["known"]), True)
        self._require(~self._has_outcome | (same_known & _numpy(pc.equal(self._outcome, standing["outcome"]), True)))
        self._known_at = np.where(self.resolves, known_at, self._instants(standing["known"]))
        self._resolved_at = np.where(self.resolves, self._now, _numpy(standing["recorded"], NEVER))
        self._locked = np.where(self.resolves | was_resolved, 0, NEVER)
        self._is_open = cutoff.is_open(self._closes_at, self._locked, self._now)

    def _stored_outcome(self, outcomes: str, cell: str, file: int) -> str:
        try:
            return stored_outcome("", CATEGORICAL, labels_from(outcomes), cell, self._job.files[file].sides)
        except InvalidInput:
            return _REFUSED

    # Forecasts

    def _match_forecasts(self, stored: pa.Table) -> None:
        """Put the file's forecasts in order, and find those that repeat stored ones."""
        forecasts, event = self._forecasts, self._of_forecast
        stored_event = _numpy(pc.index_in(stored["event"], pa.array(self.numbers)), -1)
        stored, stored_event = stored.filter(stored_event >= 0), stored_event[stored_event >= 0]
        forecasters = pa.chunked_array([*forecasts["forecaster"].chunks, *stored["forecaster"].chunks], pa.string())
        forecaster = _codes(_per_distinct(normalize, forecasters))
        pairs = np.concatenate([event, stored_event]) * (forecaster.max(initial=0) + 1) + forecaster
        pair, stored_pair = np.split(_codes(pa.array(pairs)), [len(forecasts)])
        is_tied = self._put_in_order(pair)
        self._repeats: Mask = np.zeros(len(forecasts), bool)
        if not len(stored):
            return
        self._spare_stored(stored, stored_event)
        stored_count = np.bincount(stored_pair, minlength=len(pairs))[pair]
        if stored_count.any():
            match = stored.take(pc.index_in(_as_text(pair, forecasts), _as_text(stored_pair, stored)))
            self._repeats = _numpy(pc.is_valid(match["event"])) & repeats.is_plain_repeat(
                has_time=~_is_empty(forecasts["published"]),
                is_open=self._is_open[event],
                history=self._job.history | self._of_file("always_history"),
                stored_live=_numpy(match["live"], False),
                only_import=_numpy(match["imported"], False) & (stored_count == 1),
            )
            self._require_of_forecasts((stored_count == 0) | (self._repeats & ~is_tied))

    def _put_in_order(self, pair: Numbers) -> Mask:
        """Order each forecaster's updates by time. Return the forecasts that no time of their own sets apart."""
        in_series, published_at = np.bincount(pair)[pair] > 1, _numpy(self._forecasts["published_at"])
        self._order, is_tied = np.arange(len(pair)), in_series & (published_at == NEVER)
        if in_series.any():
            self._order = order = np.lexsort((published_at, pair))
            same_time = (np.diff(pair[order]) == 0) & (np.diff(published_at[order]) == 0)
            is_tied[order[1:][same_time]] = is_tied[order[:-1][same_time]] = True
            self._require_of_forecasts(~is_tied | self._of_file("sequenced"))
        return is_tied

    def _spare_stored(self, stored: pa.Table, event: Numbers) -> None:
        """Leave the events on which a newly known time may make a stored forecast late, since those are listed."""
        gains_time = (self.resolves & (self._known_at < NEVER))[event]
        if gains_time.any():
            history_made = np.where(
                _is_empty(stored["published"]), cutoff.UNSTATED, self._instants(stored["published"])
            )
            made = np.where(_numpy(stored["live"]), _numpy(stored["recorded"]), history_made)
            self.plain[
                event[gains_time & cutoff.is_late(False, made, 0, NEVER, self._known_at[event], NEVER, NEVER)]
            ] = False

    def _check_forecasts(self) -> None:
        forecasts, event = self._forecasts, self._of_forecast
        closes_at, is_open = self._closes_at[event], self._is_open[event]
        self._live: Mask = cutoff.enters_live(self._job.history, closes_at, is_open) & ~self._of_file("always_history")
        self._require_of_forecasts(_numpy(pc.equal(forecasts["labels"], self._outcomes.take(event))))
        self._require_of_forecasts(_is_empty(forecasts["levels"]) & _is_empty(forecasts["until"]))
        published_at = _numpy(forecasts["published_at"])
        is_late = cutoff.is_late(False, published_at, 0, closes_at, self._known_at[event], self._resolved_at[event], 0)
        in_time = np.where(self._live, is_open, (published_at == NEVER) | ~is_late)
        admitted = in_time & ~cutoff.is_in_future(published_at, self._now) & _are_valid(forecasts)
        self._require_of_forecasts(self._repeats | admitted)

    def _of_file(self, setting: str) -> Mask:
        """Return, for each forecast, whether its file has a setting."""
        return np.array([getattr(file, setting) for file in self._job.files])[self._file[self._of_forecast]]

    def _instants(self, stated: pa.ChunkedArray) -> Numbers:
        """Return `Calendar.earliest` of stated times, which may be null."""
        stated = pc.fill_null(stated, "")
        is_instant = pc.ends_with(stated, "Z")
        instants = pc.if_else(is_instant, stated, None).cast(pa.timestamp("us", "UTC")).cast(pa.int64())
        days = _per_distinct(self._job.calendar.earliest, pc.if_else(is_instant, "", stated))
        return _numpy(pc.coalesce(instants, days))


def _are_valid(forecasts: pa.Table) -> Mask:
    """Return whether each forecast's values are chances or odds for its labels."""
    if not len(forecasts):
        return np.zeros(0, bool)
    lists = pc.split_pattern(forecasts["values"], ",").combine_chunks()
    values, starts = _numpy(lists.flatten().cast(pa.float64())), _numpy(lists.offsets)
    count, starts = np.diff(starts), starts[:-1]
    lowest, highest = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    is_whole = count == _numpy(_per_distinct(lambda labels: len(labels_from(labels)), forecasts["labels"]))
    is_chance_of_yes = (count == 1) & _numpy(pc.equal(forecasts["labels"], _YES_NO))
    adds_up = is_whole & kinds.adds_up_to_1(np.add.reduceat(values, starts), count)
    has_odds = ~_is_empty(forecasts["devig"])
    valid: Mask = ~has_odds & kinds.are_chances(lowest, highest) & (is_chance_of_yes | adds_up)
    if has_odds.any():
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            book = np.add.reduceat(1 / values, starts)
        is_market = is_whole & kinds.is_market(lowest, highest, book)
        for method in kinds.DEVIG_METHODS:
            valid |= is_market & _numpy(pc.equal(forecasts["devig"], method)) & kinds.can_devig(method, book)
    return valid


def _as_text(pair: Numbers, forecasts: pa.Table) -> pa.ChunkedArray:
    """Return text that is equal where forecasts are the same in all but their note."""
    fields = (forecasts[field] for field in ("published", "values", "devig", "levels", "until"))
    return pc.binary_join_element_wise(pa.array(pair).cast(pa.string()), *fields, "|")


def _numpy(column: pa.Array | pa.ChunkedArray, for_null: object = None) -> NDArray[Any]:
    """Return a column as an array. Whole numbers are widened, so that sums and products of them cannot overflow."""
    column = column if for_null is None else pc.fill_null(column, for_null)
    return np.asarray(column.cast(pa.int64()) if pa.types.is_integer(column.type) else column)


def _is_empty(texts: pa.ChunkedArray) -> Mask:
    return _numpy(pc.equal(texts, ""))


def _codes(column: pa.Array | pa.ChunkedArray) -> Numbers:
    """Number a column's distinct values from 0, as they first appear."""
    return _numpy(pc.index_in(column, pc.unique(column)))


def _per_distinct(function: Callable[..., Any], *columns: pa.ChunkedArray) -> pa.Array:
    """Apply a function to each row of some columns, calling it once for each distinct row."""
    codes = _codes(columns[0])
    for column in columns[1:]:
        codes = _codes(pa.array(codes * len(codes) + _codes(column)))
    rows = np.empty(codes.max(initial=-1) + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    distinct = list(map(function, *(column.take(rows).to_pylist() for column in columns)))
    return pa.array(distinct, None if distinct else pa.string()).take(codes)
