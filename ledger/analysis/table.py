"""The table of scored forecasts, from which every report is made, and the sources of forecasts to set beside it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.scoring import accuracy
from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs, at_outcome
from ledger.scoring.contrast import Contrast
from ledger.scoring.metrics import Metric

BATCH_ROWS = 40_000
"""About how many rows are scored at a time: small arrays are faster, and need less memory."""

COMPUTED = -1
"""In place of a stored forecast, for a row whose entrant is a source such as a baseline."""


class ForecastSource(ABC):
    """Anything that gives probabilities for events: a stored forecaster, or a baseline.

    It can stand on either side of a comparison: as the reference, or as an entrant with rows of its own.
    """

    name: str

    def covers(self, table: "ScoredTable") -> Bools:
        """The rows for whose events it has a forecast."""
        return np.ones(len(table), dtype=bool)

    @abstractmethod
    def probabilities(self, table: "ScoredTable", outcomes: int) -> Floats:
        """Its `[n, K]` probabilities for rows that it covers, whose events all have K outcomes."""


class Entrant(NamedTuple):
    """A line of a report: a stored forecaster on one basis, by their `code` in the dataset, or a computed `source`."""

    forecaster: str
    basis: str
    code: int
    source: ForecastSource | None = None


class Block(NamedTuple):
    """The rows of a table whose events have the same number of outcomes: their places in it, and their `[n, K]` p."""

    at: Ints
    table: "ScoredTable"
    p: Floats

    def probabilities(self, source: ForecastSource | None) -> Floats:
        """A source's probabilities for these rows; with no source, the rows' own."""
        return source.probabilities(self.table, self.p.shape[1]) if source else self.p


@dataclass(frozen=True, eq=False)
class ScoredTable:
    """One row for each entrant and scored event, with each entrant's rows together.

    `entrant` is a place in `entrants`, `event` an event's number, `forecast` a row of the dataset's forecasts or
    COMPUTED, and `outcome` the position of the outcome at which the row is scored. In the methods, a `source`
    gives that source's figures on the same events in place of the rows' own.
    """

    dataset: Dataset
    entrants: list[Entrant]
    clip: float
    entrant: Ints
    event: Ints
    forecast: Ints
    outcome: Ints
    _own_losses: dict[Metric, list[Floats]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, rows: Ints | Bools | slice) -> "ScoredTable":
        return self.with_rows(self.entrant[rows], self.event[rows], self.forecast[rows], self.outcome[rows])

    def with_rows(self, entrant: Ints, event: Ints, forecast: Ints, outcome: Ints | None = None) -> "ScoredTable":
        """Other rows of the same entrants, by default at their events' real outcomes."""
        outcome = self.dataset.events.outcome[event] if outcome is None else outcome
        return replace(self, entrant=entrant, event=event, forecast=forecast, outcome=outcome)

    def followed_by(self, other: "ScoredTable") -> "ScoredTable":
        """These rows, and then those of another table with the same entrants."""
        columns = ("entrant", "event", "forecast", "outcome")
        return self.with_rows(*(np.concatenate((getattr(self, name), getattr(other, name))) for name in columns))

    def where(self, kept: Bools) -> "ScoredTable":
        """The rows that are kept. If that is all of them, what was worked out for them is kept too."""
        return self if kept.all() else self[kept]

    def for_metric(self, metric: Metric) -> "ScoredTable":
        """The rows to which a metric applies."""
        return self.where(self.dataset.events.is_ordered[self.event]) if metric.needs_order else self

    def covered_by(self, source: ForecastSource) -> "ScoredTable":
        """The rows on whose events a source has a forecast."""
        return self.where(source.covers(self))

    def batches(self) -> Iterator[slice]:
        """Ranges of about BATCH_ROWS rows, each of whole entrants."""
        starts = self.by_entrant.starts
        cuts = starts[Runs(starts // BATCH_ROWS).starts].tolist()
        return (slice(start, stop) for start, stop in pairwise([*cuts, len(self)]))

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
        """Each row's cluster; 0 if it is a unit by itself."""
        return self.dataset.events.cluster_code[self.event]

    @cached_property
    def clusters(self) -> Clusters:
        """Each entrant's independent units."""
        return Clusters(self.by_entrant, self.cluster_code)

    @cached_property
    def blocks(self) -> list[Block]:
        """The rows, split by their number of outcomes so that each part's probabilities are one array."""
        width, blocks = self.dataset.events.width[self.event], []
        for outcomes in np.flatnonzero(np.bincount(width)).tolist():
            at = np.flatnonzero(width == outcomes)
            rows = self[slice(None) if len(at) == len(self) else at]
            blocks.append(Block(at, rows, rows._own_probabilities(outcomes)))
        return blocks

    def _own_probabilities(self, outcomes: int) -> Floats:
        is_stored = self.forecast != COMPUTED
        if is_stored.all():
            return self.dataset.forecasts.probabilities(self.forecast, outcomes)
        p = np.empty((len(self), outcomes), order="F")
        p[is_stored] = self.dataset.forecasts.probabilities(self.forecast[is_stored], outcomes)
        for entrant in np.unique(self.entrant[~is_stored]).tolist():
            source, rows = self.entrants[entrant].source, self.entrant == entrant
            assert source is not None
            p[rows] = source.probabilities(self[rows], outcomes)
        return p

    def per_row(self, compute: Callable[[Block], np.ndarray]) -> Floats:
        """One number for each row, computed block by block."""
        values = np.empty(len(self))
        for block in self.blocks:
            values[block.at] = compute(block)
        return values

    def loss(self, metric: Metric, source: ForecastSource | None = None) -> Floats:
        """Each row's loss."""
        return self.per_row(
            lambda block: at_outcome(metric.losses(block.probabilities(source), self.clip), block.table.outcome)
        )

    def chance_of_outcome(self, source: ForecastSource | None = None) -> Floats:
        """The probability that each row gave to what happened."""
        return self.per_row(lambda block: at_outcome(block.probabilities(source), block.table.outcome))

    def calls(self, threshold: float = accuracy.THRESHOLD) -> Ints:
        """The position of the outcome that each row calls."""
        positive = self.dataset.events.positive
        return self.per_row(lambda block: accuracy.calls(block.p, positive[block.table.event], threshold)).astype(
            np.int64
        )

    @np.errstate(invalid="ignore")
    def least_gain_outcome(self, metric: Metric, reference: ForecastSource) -> Ints:
        """The outcome under which each row would gain least on a reference: argmin_k D[i,k]."""

        def least(block: Block) -> Ints:
            gains = metric.losses(block.probabilities(reference), self.clip) - metric.losses(block.p, self.clip)
            return np.asarray(np.where(np.isnan(gains), np.inf, gains).argmin(axis=1))

        return self.per_row(least).astype(np.int64)

    def contrast(self, metric: Metric, reference: ForecastSource) -> Contrast:
        """The rows against a reference, as the intervals need them."""
        if metric not in self._own_losses:
            self._own_losses[metric] = [metric.losses(block.p, self.clip) for block in self.blocks]
        parts = []
        for block, own_losses in zip(self.blocks, self._own_losses[metric], strict=True):
            q = block.probabilities(reference)
            parts.append(
                (block.at, Contrast.of(own_losses, metric.losses(q, self.clip), block.table.outcome, (block.p, q)))
            )
        return Contrast.merged(parts, len(self))
