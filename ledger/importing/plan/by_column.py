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

from ledger import arrow
from ledger.arrow import Mask
from ledger.core import cutoff, kinds, limits, repeats
from ledger.core.encoding import outcomes_text
from ledger.core.entries import CATEGORICAL, NUMBER, Declaration, Forecast
from ledger.core.names import VOID, YES_NO, normalize
from ledger.core.state import FLAG_FIELDS, TEXT_FIELDS, Details
from ledger.core.times import NEVER
from ledger.errors import InvalidInput
from ledger.importing.plan.outcomes import stored_outcome
from ledger.importing.plan.rows import labels_from
from ledger.importing.plan.tally import Job, Tally
from ledger.importing.stage import dates
from ledger.importing.staged import Partition

Numbers = NDArray[np.int64]

_YES_NO, _UNDECLARED, _NO_TAGS = outcomes_text(YES_NO), outcomes_text(()), "{}"
_NOT_PLAIN = "\0"
"""Stands for the outcome of a cell that names none of its event's, or names a bucket by a number."""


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
    before asking for `new_entries`. Where several files name an event, the row that `is_first` stands for them all.
    """

    def __init__(self, job: Job, partition: Partition, stored: Stored) -> None:
        self._job, self._now = job, job.write.recorded
        self._events, self._forecasts = map(_whole, partition)
        self._row_of_forecast = _numpy(self._forecasts["event"])
        self._file_of_forecast = _numpy(self._events["file"])[self._row_of_forecast]
        self.plain: Mask = np.ones(len(self._events), bool)
        first_rows = self._merge_files()
        self.is_first: Mask = first_rows == np.arange(len(first_rows))
        self._of_forecast = first_rows[self._row_of_forecast]
        self._match_events(stored)
        self._check_events()
        self._check_outcomes()
        self._match_forecasts(_whole(stored.forecasts))
        self._check_forecasts()
        self.plain[first_rows[~self.plain]] = False
        self.plain = self.plain[first_rows]

    def not_plain(self) -> tuple[Partition, list[int]]:
        """Return the other events with their forecasts, and their positions."""
        others = ~self.plain
        events, forecasts = arrow.keep(self._events, others), arrow.keep(self._forecasts, others[self._of_forecast])
        return Partition(pa.table(events), pa.table(forecasts)), np.flatnonzero(others).tolist()

    def new_entries(self, numbers: Numbers, declares: Mask, tally: Tally) -> NewEntries:
        """Return and count what the plain events add, given every event's final number.

        The declarations are those of all the events that the import `declares`, so that they stay in order.
        """
        events, forecasts, plain = self._events, self._forecasts, self.plain & self.is_first
        resolves, is_void = plain & self.resolves, arrow.equals(self._outcome, VOID)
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
        name = arrow.where(self.numbers > 0, self._existing["name"], events["name"])
        blank = arrow.repeat("", len(events))
        resolutions = pa.table(
            {
                "event": arrow.from_numpy(numbers),
                "name": name,
                "outcome": self._outcome,
                "live": arrow.from_numpy(np.full(len(events), not self._job.history)),
                "known": events["known"],
                "reason": blank,
                "note": events["note"],
                "measured": blank,
            }
        )
        new_forecasts = pa.table(
            {
                "event": arrow.from_numpy(numbers[self._of_forecast]),
                "name": arrow.take(name, self._of_forecast),
                "forecaster": arrow.map_distinct(forecasts["forecaster"], self._job.spellings.__getitem__),
                "live": arrow.from_numpy(self._live),
                **{field: forecasts[field] for field in ("values", "devig", "published", "note", "levels", "until")},
            }
        )
        declarations = pa.table(events).drop_columns("outcomes").append_column("outcomes", self._outcomes)
        return NewEntries(
            arrow.keep(declarations.append_column("event", arrow.from_numpy(numbers)), declares),
            arrow.keep(resolutions, resolves),
            arrow.take(new_forecasts, self._order[is_new[self._order]]),
        )

    def results(self) -> pa.Table:
        """Return the plain events that this import resolves, with the fields of `duplicates.Result`."""
        columns = {
            "name": self._events["name"],
            "closes_at": arrow.from_numpy(self._closes_at),
            "outcomes": self._outcomes,
        }
        return arrow.keep(
            pa.table({**columns, "is_new": arrow.from_numpy(self.numbers == 0)}), self.plain & self.resolves
        )

    def _require(self, of_events: Mask) -> None:
        self.plain &= of_events

    def _require_of_forecasts(self, of_forecasts: Mask) -> None:
        self.plain[self._of_forecast[~of_forecasts]] = False

    # Events

    def _merge_files(self) -> Numbers:
        """Return the first row of each row's event. Files that add forecasts to one event must say the same of it."""
        events = self._events
        if len(self._job.files) == 1:
            return np.arange(len(events))
        key = _codes(events["key"])
        first_rows = np.asarray(arrow.first_positions(key, len(key))[key], np.int64)
        is_later = first_rows != np.arange(len(key))
        if is_later.any():
            self._require(~is_later | _is_empty(events["outcome"]))
            for name in set(events.column_names) - {"file", "row", "has_bare_row"}:
                self._require(arrow.equals(events[name], arrow.take(events[name], first_rows)))
        return first_rows

    def _match_events(self, stored: Stored) -> None:
        """Line the ledger's events up with the partition's, with blanks beside the new ones."""
        events, existing, resolutions = self._events, _whole(stored.events), _whole(stored.resolutions)
        self._existing = existing = _rows_at(existing, _positions(events["key"], existing["key"]))
        self.numbers: Numbers = _numpy(existing["event"])
        self._resolution = _rows_at(resolutions, _positions(existing["event"], resolutions["event"]))
        self._says_number = arrow.equals(events["kind"], NUMBER)
        is_undeclared = arrow.equals(events["outcomes"], _UNDECLARED) & ~self._says_number
        declared = arrow.where(is_undeclared, _YES_NO, events["outcomes"])
        self._outcomes = arrow.where((self.numbers == 0) | _numpy(existing["revised"]), declared, existing["outcomes"])
        self._closes_at = np.where(self.numbers > 0, self._instants(existing["closes"]), _numpy(events["closes_at"]))

    def _check_events(self) -> None:
        events, existing, is_new = self._events, self._existing, self.numbers == 0
        self._require(~_numpy(pc.starts_with(events["key"], "@")))
        self._require(~_numpy(existing["revised"]) & ~(is_new & self._job.existing_only))
        self._require(is_new | ~self._says_number | arrow.equals(existing["kind"], NUMBER))
        can_be_declared = (
            arrow.select_distinct(self._outcomes, self._admits_outcomes)
            & (_numpy(pc.count_substring(events["tags"], '":"')) <= limits.TAGS)
            & _is_empty(events["opens"])
        )
        self._require(can_be_declared | ~is_new)
        if is_new.all():
            return
        for field in (*FLAG_FIELDS, *TEXT_FIELDS, "closes", "tags"):
            stated = events[field]
            is_stated = _numpy(stated) if field in FLAG_FIELDS else ~arrow.equals(stated, _NO_TAGS * (field == "tags"))
            self._require(is_new | ~is_stated | arrow.equals(stated, existing[field]))
        outcomes_matter = _numpy(events["ordered"]) | arrow.is_filled(events["identity"])
        self._require(is_new | ~outcomes_matter | arrow.equals(events["outcomes"], existing["outcomes"]))

    def _admits_outcomes(self, text: str) -> bool:
        try:
            kinds.KINDS[_kind_with(text)].check_declaration(
                Declaration(0, self._job.write, 0, "", labels_from(text), *Details())
            )
        except InvalidInput:
            return False
        return True

    def _admits_levels(self, levels: str) -> bool:
        """Return whether the rules take a forecast at these levels, if its quantiles are in order."""
        forecast = Forecast(0, self._job.write, 0, "", "", False, levels, "", "", "", levels)
        try:
            kinds.KINDS[NUMBER].check_forecast((), forecast)
        except InvalidInput:
            return False
        return True

    # Outcomes

    def _check_outcomes(self) -> None:
        """Check each outcome, and work out how each event stands once it is recorded."""
        events, standing = self._events, self._resolution
        self._outcome = _per_distinct(self._stored_outcome, self._outcomes, events["outcome"], events["file"])
        self._has_outcome = ~_is_empty(self._outcome)
        was_resolved = _numpy(standing["event"]) > 0
        self.resolves: Mask = self._has_outcome & ~was_resolved
        known_at = _numpy(events["known_at"])
        self._require(~arrow.equals(self._outcome, _NOT_PLAIN))
        self._require(
            ~(self._has_outcome & cutoff.is_unplayed(_numpy(events["from_score"]), self._closes_at, self._now))
        )
        self._require(~(self.resolves & cutoff.is_in_future(known_at, self._now)))
        same_known = _is_empty(events["known"]) | arrow.equals(events["known"], standing["known"])
        self._require(
            ~(self._has_outcome & was_resolved) | (same_known & arrow.equals(self._outcome, standing["outcome"]))
        )
        self._known_at = np.where(self.resolves, known_at, self._instants(standing["known"]))
        self._resolved_at = np.where(
            self.resolves, self._now, np.where(was_resolved, _numpy(standing["recorded"]), NEVER)
        )
        self._locked = np.where(self.resolves | was_resolved, 0, NEVER)
        self._is_open = cutoff.is_open(self._closes_at, self._locked, self._now)

    def _stored_outcome(self, outcomes: str, cell: str, file: int) -> str:
        try:
            result = stored_outcome("", _kind_with(outcomes), labels_from(outcomes), cell, self._job.files[file].sides)
        except InvalidInput:
            return _NOT_PLAIN
        return _NOT_PLAIN if result.measured else result.outcome

    # Forecasts

    def _match_forecasts(self, stored: pa.RecordBatch) -> None:
        """Put the file's forecasts in order, and find those that repeat stored ones."""
        forecasts, event = self._forecasts, self._of_forecast
        stored_event = _positions(stored["event"], arrow.from_numpy(self.numbers))
        stored, stored_event = arrow.keep(stored, stored_event >= 0), stored_event[stored_event >= 0]
        forecasters = pa.concat_arrays([forecasts["forecaster"], stored["forecaster"]])
        forecaster = _codes(arrow.map_distinct(forecasters, normalize))
        pairs = np.concatenate([event, stored_event]) * (forecaster.max(initial=0) + 1) + forecaster
        pair, stored_pair = np.split(_codes(arrow.from_numpy(pairs)), [len(forecasts)])
        if not self.is_first.all():
            files = self._file_of_forecast
            self._require_of_forecasts(files == files[arrow.first_positions(pair, len(pairs))[pair]])
        is_tied = self._put_in_order(pair)
        self._repeats: Mask = np.zeros(len(forecasts), bool)
        if not len(stored):
            return
        self._spare_stored(stored, stored_event)
        stored_count = np.bincount(stored_pair, minlength=len(pairs))[pair]
        if stored_count.any():
            match = _rows_at(stored, _positions(_as_text(pair, forecasts), _as_text(stored_pair, stored)))
            self._repeats = (_numpy(match["event"]) > 0) & repeats.is_plain_repeat(
                has_time=~_is_empty(forecasts["published"]),
                is_open=self._is_open[event],
                history=self._job.history | self._of_file("always_history"),
                stored_live=_numpy(match["live"]),
                only_import=_numpy(match["imported"]) & (stored_count == 1),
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
        return np.asarray(is_tied)

    def _spare_stored(self, stored: pa.RecordBatch, event: Numbers) -> None:
        """Leave the events on which a newly known time may make a stored forecast late, since those are listed."""
        gains_time = (self.resolves & (self._known_at < NEVER))[event]
        if gains_time.any():
            history_made = np.where(
                _is_empty(stored["published"]), cutoff.UNSTATED, self._instants(stored["published"])
            )
            made = np.where(_numpy(stored["live"]), _numpy(stored["recorded"]), history_made)
            is_late = cutoff.is_late(False, made, 0, NEVER, self._known_at[event], NEVER, NEVER)
            self.plain[event[gains_time & is_late]] = False

    def _check_forecasts(self) -> None:
        forecasts, event = self._forecasts, self._of_forecast
        closes_at, is_open = self._closes_at[event], self._is_open[event]
        self._live: Mask = cutoff.enters_live(self._job.history, closes_at, is_open) & ~self._of_file("always_history")
        self._require_of_forecasts(arrow.equals(forecasts["labels"], arrow.take(self._outcomes, event)))
        self._require_of_forecasts(_is_empty(forecasts["until"]))
        is_valid, has_levels = np.zeros(len(forecasts), bool), arrow.is_filled(forecasts["levels"])
        is_valid[~has_levels] = _are_valid(arrow.keep(forecasts, ~has_levels))
        if has_levels.any():
            numeric = arrow.keep(forecasts, has_levels)
            is_valid[has_levels] = arrow.select_distinct(numeric["levels"], self._admits_levels) & _rise(numeric)
        published_at = _numpy(forecasts["published_at"])
        is_late = cutoff.is_late(False, published_at, 0, closes_at, self._known_at[event], self._resolved_at[event], 0)
        in_time = np.where(self._live, is_open, (published_at == NEVER) | ~is_late)
        admitted = in_time & ~cutoff.is_in_future(published_at, self._now) & is_valid
        self._require_of_forecasts(self._repeats | admitted)

    def _of_file(self, setting: str) -> Mask:
        """Return, for each forecast, whether its file has a setting."""
        by_file = np.array([getattr(file, setting) for file in self._job.files], bool)
        return np.asarray(by_file[self._file_of_forecast])

    def _instants(self, stated: pa.Array) -> Numbers:
        return np.asarray(dates.earliest(stated, self._job.calendar), np.int64)


def _kind_with(outcomes: str) -> str:
    """Return the kind of an event that has these outcomes. Only a number has none."""
    return NUMBER if outcomes == _UNDECLARED else CATEGORICAL


def _rise(forecasts: pa.RecordBatch) -> Mask:
    """Return whether each forecast's quantiles are in order. As staged, they are finite, and one to a level."""
    lists = pc.split_pattern(forecasts["values"], ",")
    values, offsets = _numpy(lists.flatten().cast(pa.float64())), _numpy(lists.offsets)
    in_order = np.append(kinds.do_not_cross(values[:-1], values[1:]), True)
    in_order[offsets[1:] - 1] = True  # What follows a forecast's last value is another forecast's.
    return np.logical_and.reduceat(in_order, offsets[:-1])


def _are_valid(forecasts: pa.RecordBatch) -> Mask:
    """Return whether each forecast's values are chances or odds for its labels."""
    if not len(forecasts):
        return np.zeros(0, bool)
    lists = pc.split_pattern(forecasts["values"], ",")
    values, starts = _numpy(lists.flatten().cast(pa.float64())), _numpy(lists.offsets)
    count, starts = np.diff(starts), starts[:-1]
    lowest, highest = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    labels, codes = arrow.distinct(forecasts["labels"])
    is_whole = count == np.array([len(labels_from(text)) for text in labels.to_pylist()])[codes]
    is_chance_of_yes = (count == 1) & arrow.equals(forecasts["labels"], _YES_NO)
    adds_up = is_whole & kinds.adds_up_to_1(np.add.reduceat(values, starts), count)
    has_odds = ~_is_empty(forecasts["devig"])
    valid: Mask = ~has_odds & kinds.are_chances(lowest, highest) & (is_chance_of_yes | adds_up)
    if has_odds.any():
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            book = np.add.reduceat(1 / values, starts)
        is_market = is_whole & kinds.is_market(lowest, highest, book)
        for method in kinds.DEVIG_METHODS:
            valid |= is_market & arrow.equals(forecasts["devig"], method) & kinds.can_devig(method, book)
    return valid


def _as_text(pair: Numbers, forecasts: pa.RecordBatch) -> pa.Array:
    """Return text that is equal where forecasts are the same in all but their note."""
    fields = (forecasts[field] for field in ("published", "values", "devig", "levels", "until"))
    return arrow.join([arrow.from_numpy(pair).cast(pa.string()), *fields], "|")


def _whole(table: pa.Table) -> pa.RecordBatch:
    return pa.record_batch(
        [column.combine_chunks() if len(column) else pa.nulls(0, column.type) for column in table.columns],
        table.column_names,
    )


def _positions(wanted: pa.Array, among: pa.Array) -> Numbers:
    """Return where each value first appears in another column, or -1."""
    positions = pc.index_in(wanted, among)
    return np.where(arrow.is_filled(positions), _numpy(positions), -1)


def _rows_at(rows: pa.RecordBatch, positions: Numbers) -> pa.RecordBatch:
    """Return the rows at some positions. At -1 is a row of empty text, zeros and false."""
    zero = arrow.integers([0])
    blank = [arrow.strings([""]) if column.type == pa.string() else zero.cast(column.type) for column in rows.columns]
    padded = [pa.concat_arrays(pair) for pair in zip(blank, rows.columns, strict=True)]
    return arrow.take(pa.record_batch(padded, rows.column_names), positions + 1)


def _numpy(column: pa.Array) -> NDArray[Any]:
    """Return a column as an array. Whole numbers are widened, so that sums and products of them cannot overflow."""
    values = arrow.to_numpy(column)
    return values.astype(np.int64, copy=False) if values.dtype.kind == "i" else values


def _is_empty(texts: pa.Array) -> Mask:
    return ~arrow.is_filled(texts)


def _codes(column: pa.Array) -> Numbers:
    return arrow.distinct(column).codes.astype(np.int64)


def _per_distinct(function: Callable[..., str], *columns: pa.Array) -> pa.Array:
    """Apply a function to each row of some columns, calling it once for each distinct row."""
    codes = arrow.group_codes(*map(_codes, columns))
    rows = arrow.first_positions(codes, int(codes.max(initial=-1)) + 1)
    results = list(map(function, *(arrow.take(column, rows).to_pylist() for column in columns)))
    return arrow.take(arrow.strings(results), codes)
