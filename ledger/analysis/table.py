"""The table of scored forecasts, from which every report is made, and the sources of forecasts to set beside it."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ledger.analysis.dataset import Dataset, Forecasts
from ledger.analysis.levels import Levels
from ledger.analysis.timing import Timelines, Timing
from ledger.core import names
from ledger.scoring import accuracy, over_time
from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs, at_outcome, codes_of, pair_key
from ledger.scoring.contrast import Contrast, LossTables
from ledger.scoring.metrics import Metric
from ledger.scoring.over_time import Spells

BATCH_ROWS = 40_000
"""About how many rows are scored at a time: small arrays are faster, and need less memory."""

BLOCK_ROWS = 125_000
"""The most rows whose probabilities are one array, however many one entrant has."""

COMPUTED = -1
"""In place of a stored forecast, for a row whose entrant is a source such as a baseline."""

T = TypeVar("T")

_ROW_COLUMNS = ("entrant", "event", "forecast", "outcome")


class ForecastSource:
    """Anything that gives probabilities or quantiles for events: a stored forecaster, a baseline, a blend or the crowd.

    It can stand on either side of a comparison: as the reference, or as an entrant with rows of its own.
    """

    name: str

    def covers(self, table: "ScoredTable") -> Bools:
        """The rows for whose events it has a forecast."""
        return np.ones(len(table), dtype=bool)

    def probabilities(self, table: "ScoredTable", outcomes: int) -> Floats:
        """Its `[n, K]` probabilities for rows that it covers, whose events all have K outcomes."""
        raise NotImplementedError(f"{self.name} gives no chances")

    def levels(self, table: "ScoredTable") -> Levels:
        """The levels at which it has quantiles, for numeric rows that it covers. By default it has them at any."""
        return Levels.constant(len(table))

    def quantiles(self, table: "ScoredTable", levels: Floats) -> Floats:
        """Its `[n, J]` quantiles for numeric rows that it covers, at levels that it has for all of them."""
        raise NotImplementedError(f"{self.name} gives no quantiles")

    def spells(self, table: "ScoredTable", outcomes: int) -> Iterator[Spells]:
        """What it said over time, for rows that are scored so. By default it stands until the outcome is known."""
        p = self.probabilities(table, outcomes)
        for timelines, at in table.by_timelines(np.arange(len(table))):
            yield Spells(at, timelines.undecided_share[table.home[at]], p if len(at) == len(p) else p[at])


class Entrant(NamedTuple):
    """A line of a report: a stored forecaster on one basis, by their `code` in the dataset, or a computed `source`."""

    forecaster: str
    basis: str
    code: int
    source: ForecastSource | None = None


def stored_entrants(forecasts: Forecasts, rows: Ints, *, merge_bases: bool) -> tuple[list[Entrant], Ints]:
    """The entrants who made these forecasts, by name and with live first, and each forecast's place among them."""
    bases = ("merged",) if merge_bases else ("live", "history")
    by_name = sorted(range(len(forecasts.names)), key=lambda code: names.normalize(forecasts.names[code]))
    basis = ~forecasts.is_live[rows] & (not merge_bases)
    distinct, entrant = codes_of(pair_key(np.argsort(by_name)[forecasts.forecaster[rows]], basis, 2))
    entrants = [
        Entrant(forecasts.names[by_name[name_rank]], bases[basis_code], by_name[name_rank])
        for name_rank, basis_code in zip(*np.divmod(distinct, 2), strict=True)
    ]
    return entrants, entrant


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a table whose events have the same number of outcomes: their places in it, and their `[n, K]` p.

    For a row that is scored over time, `p` is the first forecast, which is the one picked at a time that cannot depend
    on the outcome. Calibration and calls use it. Losses come from `losses`.
    """

    at: Ints | slice
    table: "ScoredTable"
    p: Floats
    _own_losses: dict[Metric, Floats] = field(default_factory=dict, init=False)

    def probabilities(self, source: ForecastSource | None) -> Floats:
        """A source's probabilities for these rows; with no source, the rows' own."""
        return source.probabilities(self.table, self.p.shape[1]) if source else self.p

    def losses(self, metric: Metric, source: ForecastSource | None = None) -> Floats:
        """The `[n, K]` losses under each outcome."""
        if source is None and metric in self._own_losses:
            return self._own_losses[metric]
        losses = self._averaged(partial(metric.losses, clip=self.table.clip), self.probabilities(source), source)
        return losses if source else self._own_losses.setdefault(metric, losses)

    def tables(self, metric: Metric, reference: ForecastSource) -> LossTables:
        """The rows' losses and probabilities, and a reference's."""
        q = self.probabilities(reference)
        theirs = self._averaged(partial(metric.losses, clip=self.table.clip), q, reference)
        return LossTables(self.losses(metric), theirs, self.table.outcome, (self.p, q))

    def mean_probabilities(self, source: ForecastSource | None = None) -> Floats:
        """The probabilities, averaged over the window for rows that are scored over time."""
        return self._averaged(lambda p: p, self.probabilities(source), source)

    def _averaged(self, value: Callable[[Floats], Floats], p: Floats, source: ForecastSource | None) -> Floats:
        if self.table.timing is None or not self.table.is_timed.any():
            return value(p)
        timed, outcomes = self.table.where(self.table.is_timed), self.p.shape[1]
        spells = source.spells(timed, outcomes) if source else self._own_spells
        means = over_time.average(spells, value, len(timed), outcomes)
        if timed is self.table:
            return means
        values = value(p).copy(order="F")
        values[self.table.is_timed] = means
        return values

    @cached_property
    def _own_spells(self) -> list[Spells]:
        return list(self.table.where(self.table.is_timed).own_spells(self.p.shape[1]))


@dataclass(frozen=True, eq=False)
class ScoredTable:
    """One row for each entrant and scored event, with each entrant's rows together.

    `entrant` is a place in `entrants`, `event` an event's number, `forecast` a row of the dataset's forecasts or
    COMPUTED, and `outcome` the position of the outcome at which the row is scored. In the methods, a `source`
    gives that source's figures on the same events in place of the rows' own.

    With a `timing`, a row that `is_timed` is scored over the whole timeline to which its forecast belongs. With
    `every_update`, an entrant has a row for each update. A row that `is_restored` stands for a forecast that was set
    aside, and is scored as if nothing had been edited; in a blend's row, that forecast is a member's.
    """

    dataset: Dataset
    entrants: list[Entrant]
    clip: float
    entrant: Ints
    event: Ints
    forecast: Ints
    outcome: Ints
    timing: Timing | None = None
    every_update: bool = False
    is_restored: Bools | None = None

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        columns = {name: getattr(self, name)[rows] for name in _ROW_COLUMNS}
        return replace(self, **columns, is_restored=None if self.is_restored is None else self.is_restored[rows])

    def with_rows(self, entrant: Ints, event: Ints, forecast: Ints, outcome: Ints | None = None) -> Self:
        """Other rows of the same entrants, by default at their events' real outcomes."""
        outcome = self.dataset.events.outcome[event] if outcome is None else outcome
        return replace(self, entrant=entrant, event=event, forecast=forecast, outcome=outcome, is_restored=None)

    def restored(self) -> "ScoredTable":
        """The same rows, as forecasts that were set aside."""
        return replace(self, is_restored=np.ones(len(self), dtype=bool))

    def followed_by(self, other: "ScoredTable") -> "ScoredTable":
        """These rows, and then those of another table with the same entrants."""
        both = self.with_rows(*(np.concatenate((getattr(self, name), getattr(other, name))) for name in _ROW_COLUMNS))
        if self.is_restored is None and other.is_restored is None:
            return both
        return replace(both, is_restored=np.concatenate((self._restored_mask(), other._restored_mask())))

    def _restored_mask(self) -> Bools:
        return np.zeros(len(self), dtype=bool) if self.is_restored is None else self.is_restored

    def where(self, kept: Bools) -> Self:
        """The rows that are kept. If that is all of them, what was worked out for them is kept too."""
        return self if kept.all() else self[kept]

    def place_of(self, forecaster: str, basis: str) -> int:
        """The place in `entrants` of a forecaster on a basis."""
        return [(entrant.forecaster, entrant.basis) for entrant in self.entrants].index((forecaster, basis))

    def fits(self, metric: Metric) -> Bools:
        """Which rows a metric applies to."""
        return self.dataset.events.is_ordered[self.event] if metric.needs_order else np.ones(len(self), dtype=bool)

    def for_metric(self, metric: Metric) -> Self:
        """The rows to which a metric applies."""
        return self.where(self.fits(metric))

    def is_covered_by(self, source: ForecastSource) -> Bools:
        """Which rows can be set beside a source."""
        return source.covers(self)

    def covered_by(self, source: ForecastSource) -> Self:
        """The rows on whose events a source has a forecast."""
        return self.where(self.is_covered_by(source))

    def batches(self) -> Iterator[slice]:
        """Ranges of about BATCH_ROWS rows, each of whole entrants."""
        starts = self.by_entrant.starts
        cuts = starts[Runs(starts // BATCH_ROWS).starts].tolist()
        return (slice(start, stop) for start, stop in pairwise([*cuts, len(self)]))

    def map_batches(self, function: Callable[[slice], T]) -> list[T]:
        """Apply a function to each of the `batches`. numpy lets go of the interpreter's lock, so threads share them."""
        batches = list(self.batches())
        if len(batches) < 2:
            return list(map(function, batches))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            return list(pool.map(function, batches))

    def of_forecasts(self, values: np.ndarray, computed: object) -> np.ndarray:
        """A column of the dataset's forecasts at these rows, with a given value for those that are computed."""
        is_stored = self.forecast != COMPUTED
        column = np.full(len(self), computed, dtype=values.dtype)
        column[is_stored] = values[self.forecast[is_stored]]
        return column

    @cached_property
    def by_entrant(self) -> Runs:
        """One run of rows for each entrant."""
        return Runs(self.entrant)

    @property
    def cluster_code(self) -> Ints:
        """Each row's cluster; 0 if it is a unit by itself. Updates of one event share a cluster."""
        by_event = self.cluster_of_event()
        declared: Ints = by_event[self.event]
        return np.where(declared > 0, declared, by_event.max() + self.event) if self.every_update else declared

    def cluster_of_event(self) -> Ints:
        """The cluster of each of the dataset's events."""
        return self.dataset.events.cluster_code

    @cached_property
    def home(self) -> Ints:
        """Each row's event, or for one that is restored, the question that its forecast was made on."""
        if self.is_restored is None:
            return self.event
        return np.where(self.is_restored, self.of_forecasts(self.dataset.forecasts.question, 0), self.event)

    def by_timelines(self, rows: Ints) -> Iterator[tuple[Timelines, Ints]]:
        """Split these rows by the timelines that they are scored on."""
        if self.timing is not None:
            is_restored = self._restored_mask()[rows]
            yield self.timing.scored, rows[~is_restored]
            if is_restored.any():
                yield self.timing.unedited, rows[is_restored]

    @cached_property
    def is_timed(self) -> Bools:
        """Which rows are scored over time."""
        is_timed = np.zeros(len(self), dtype=bool)
        for timelines, at in self.by_timelines(np.arange(len(self))):
            is_timed[at] = timelines.is_timed[self.home[at]]
        return is_timed

    @cached_property
    def clusters(self) -> Clusters:
        """Each entrant's independent units."""
        return Clusters(self.by_entrant, self.cluster_code)

    @cached_property
    def blocks(self) -> list[Block]:
        """The rows in parts of at most BLOCK_ROWS and one number of outcomes, whose probabilities are one array."""
        width, blocks = self.dataset.events.width[self.event], []
        for outcomes in np.flatnonzero(counts := np.bincount(width)).tolist():
            alike = None if counts[outcomes] == len(self) else np.flatnonzero(width == outcomes)
            for start in range(0, counts[outcomes], BLOCK_ROWS):
                part = slice(start, start + BLOCK_ROWS)
                rows = self[at := part if alike is None else alike[part]]
                blocks.append(Block(at, rows, rows._own_probabilities(outcomes)))
        return blocks

    def _own_probabilities(self, outcomes: int) -> Floats:
        is_stored = self._is_stored()
        if is_stored.all():
            return self.dataset.forecasts.probabilities(self.forecast, outcomes)
        p = np.empty((len(self), outcomes), order="F")
        p[is_stored] = self.dataset.forecasts.probabilities(self.forecast[is_stored], outcomes)
        for source, at in self._by_source(~is_stored):
            p[at] = source.probabilities(self[at], outcomes)
        return p

    def own_spells(self, outcomes: int) -> Iterator[Spells]:
        """What the rows' entrants said over time. The rows are all timed, and their events all have K outcomes."""
        is_stored = self._is_stored()
        for timelines, at in self.by_timelines(np.flatnonzero(is_stored)):
            yield timelines.spells(self.forecast[at], outcomes).in_rows(at)
        for source, at in self._by_source(~is_stored):
            yield from (spells.in_rows(at) for spells in source.spells(self[at], outcomes))

    def _is_stored(self) -> Bools:
        if self.is_restored is None:
            return np.asarray(self.forecast != COMPUTED)
        return np.asarray(np.array([entrant.source is None for entrant in self.entrants], dtype=bool)[self.entrant])

    def _by_source(self, is_computed: Bools) -> Iterator[tuple[ForecastSource, Ints]]:
        for entrant in np.unique(self.entrant[is_computed]).tolist():
            source = self.entrants[entrant].source
            assert source is not None
            yield source, np.flatnonzero(self.entrant == entrant)

    def per_row(self, compute: Callable[[Block], np.ndarray]) -> Floats:
        """One number for each row, computed block by block."""
        values = np.empty(len(self))
        for block in self.blocks:
            values[block.at] = compute(block)
        return values

    def loss(self, metric: Metric, source: ForecastSource | None = None) -> Floats:
        """Each row's loss."""
        return self.per_row(lambda block: at_outcome(block.losses(metric, source), block.table.outcome))

    def paired_losses(self, metric: Metric, reference: ForecastSource) -> tuple[Floats, Floats]:
        """Each row's loss and a reference's, as a comparison of the two counts them."""
        return self.loss(metric), self.loss(metric, reference)

    def chance_of_outcome(self, source: ForecastSource | None = None) -> Floats:
        """The probability that each row gave to what happened; for a timed row, its mean over the window."""
        return self.per_row(lambda block: at_outcome(block.mean_probabilities(source), block.table.outcome))

    def calls(self) -> Ints:
        """The position of the outcome that each row calls, at the default threshold."""
        positive = self.dataset.events.positive
        called = self.per_row(lambda block: accuracy.calls(block.p, positive[block.table.event], accuracy.THRESHOLD))
        return called.astype(np.int64)

    @np.errstate(invalid="ignore")
    def at_worst_outcome(self, moved: Bools, metric: Metric, reference: ForecastSource) -> Self:
        """The same rows, with those that are `moved` at the outcome of least gain on a reference: argmin_k D[i,k]."""

        def least(block: Block) -> Ints:
            gains = block.losses(metric, reference) - block.losses(metric)
            return np.asarray(np.where(np.isnan(gains), np.inf, gains).argmin(axis=1))

        return replace(self, outcome=np.where(moved, self.per_row(least).astype(np.int64), self.outcome))

    def contrast(self, metric: Metric, reference: ForecastSource) -> Contrast:
        """The rows against a reference, as the intervals need them."""
        parts = ((block.at, Contrast.of_tables(partial(block.tables, metric, reference))) for block in self.blocks)
        contrast = Contrast.merged(parts, len(self))
        if self.timing is None:
            return contrast
        # The updates are not known when an event opens, so only the score's own range bounds the gain beforehand.
        return contrast.bounded(self.is_timed, np.inf if metric.unbounded else 1)
