"""The table of scored numeric forecasts, and the baseline that their series give them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ledger.analysis.events import Events
from ledger.analysis.levels import Levels
from ledger.analysis.sources import FREQUENCY
from ledger.analysis.table import ForecastSource, ScoredTable
from ledger.core.times import NEVER
from ledger.scoring import quantiles
from ledger.scoring.arrays import Bools, Floats, Ints
from ledger.scoring.contrast import Contrast
from ledger.scoring.metrics import LOG_WIS, SCALED_WIS, Metric
from ledger.scoring.series_baseline import SeriesBaseline, time_clusters

DEFAULT_LEVELS = (0.1, 0.5, 0.9)
"""The levels of a baseline that has a line of its own, and no forecast beside it to take them from."""


class SeriesFrequency(ForecastSource):
    """The `frequency` baseline for numbers, from the outcomes known before each event's `horizon`.

    By event, it has `has_baseline`, the `scale` of the series (NaN if none) and a `cluster`. No filter changes them.
    """

    name = FREQUENCY

    def __init__(self, events: Events, horizon: Ints, lead: int) -> None:
        series, enters = np.where(events.is_numeric & events.is_active, events.series_code, 0), events.enters_baseline()
        self._baseline = SeriesBaseline(series, events.number, enters, horizon)
        self.has_baseline, self.scale = self._baseline.has_baseline, self._baseline.scale
        stated = events.stated_known.latest
        known = np.where(events.has_outcome & (stated < NEVER), stated, enters)
        last_chance = np.where(events.closes < NEVER, events.closes - lead, NEVER)
        self.cluster = time_clusters(series, events.cluster_code, last_chance, known)
        self._by_levels: dict[bytes, Floats] = {}

    def covers(self, table: ScoredTable) -> Bools:
        return self.has_baseline[table.event]

    def quantiles(self, table: ScoredTable, levels: Floats) -> Floats:
        events, key = len(self.has_baseline), levels.tobytes()
        if key not in self._by_levels:
            if len(table) < events // 4:
                return self._baseline.quantiles(table.event, levels)
            # Other entrants will probably ask for the same.
            self._by_levels[key] = self._baseline.quantiles(np.arange(events), levels)
        return self._by_levels[key].take(table.event, axis=0)


class QuantileBlock(NamedTuple):
    """The rows of a table that are scored on the same `levels`, and their places in it.

    `own` holds their `[n, J]` quantiles, and `theirs` a source's, or their own again if there is no source.
    """

    at: Ints
    levels: Floats
    own: Floats
    theirs: Floats
    observed: Floats

    def in_units_of(self, metric: Metric) -> "QuantileBlock":
        """The block as a metric sees it. Only a baseline can be negative on the log scale, and it is floored at 0."""
        if metric != LOG_WIS:
            return self
        own, theirs, observed = (np.log1p(np.maximum(values, 0)) for values in (self.own, self.theirs, self.observed))
        return self._replace(own=own, theirs=theirs, observed=observed)


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberTable(ScoredTable):
    """A table whose events are all numeric. Beside a source, a row is scored on the levels that both have.

    `supposed` holds the outcomes at which the rows are scored, where those are not the real ones.
    `allowed` holds, by event, the only levels that may be scored.
    """

    series: SeriesFrequency
    supposed: Floats | None = None
    allowed: Levels | None = None
    _contrasts: dict[tuple[ForecastSource, bool], Contrast] = field(default_factory=dict, init=False)

    def __getitem__(self, rows: Ints | Bools | slice) -> Self:
        table = super().__getitem__(rows)
        return table if self.supposed is None else replace(table, supposed=self.supposed[rows])

    def with_rows(self, entrant: Ints, event: Ints, forecast: Ints, outcome: Ints | None = None) -> Self:
        return replace(super().with_rows(entrant, event, forecast, outcome), supposed=None)

    @property
    def observed(self) -> Floats:
        """The number at which each row is scored."""
        return self.dataset.events.number[self.event] if self.supposed is None else self.supposed

    def fits(self, metric: Metric) -> Bools:
        return np.asarray(np.isfinite(self.series.scale[self.event]) | (metric != SCALED_WIS))

    def is_covered_by(self, source: ForecastSource) -> Bools:
        """Which rows a source has a forecast for, with a level in common."""
        is_covered = source.covers(self).copy()
        rows = self.where(is_covered)
        is_covered[np.flatnonzero(is_covered)] = rows.levels.shared_with(source.levels(rows)).has_any
        return is_covered

    def cluster_of_event(self) -> Ints:
        return self.series.cluster

    @cached_property
    def levels(self) -> Levels:
        """The levels of each row's own forecast."""
        is_stored = self._is_stored()
        parts = [(np.flatnonzero(is_stored), self.dataset.forecasts.levels[self.forecast[is_stored]])]
        parts += [(at, source.levels(self[at])) for source, at in self._by_source(~is_stored)]
        levels = Levels.assembled(len(self), parts)
        return levels if self.allowed is None else levels.shared_with(self.allowed[self.event])

    def on_common_levels(self) -> Self:
        """The rows on the levels that all of them gave; or if there are none, that all on the same event gave."""
        size = self.dataset.events.size
        everywhere = self.levels.shared_within(np.zeros(len(self), dtype=np.int64), 1)
        if everywhere.has_any.all():
            return replace(self, allowed=everywhere[np.zeros(size, dtype=np.int64)])
        by_event = self.levels.shared_within(self.event, size)
        return replace(self.where(by_event.has_any[self.event]), allowed=by_event)

    def quantile_blocks(self, source: ForecastSource | None = None) -> Iterator[QuantileBlock]:
        """The rows, split by their levels. A source must cover them all."""
        shared = self.levels.shared_with(source.levels(self)) if source else self.levels
        for levels, at in shared.by_set(DEFAULT_LEVELS):
            rows = self if len(at) == len(self) else self[at]
            own = rows._own_quantiles(levels)
            yield QuantileBlock(at, levels, own, source.quantiles(rows, levels) if source else own, rows.observed)

    def _own_quantiles(self, levels: Floats) -> Floats:
        is_stored = self._is_stored()
        if is_stored.all():
            return self.dataset.forecasts.quantiles(self.forecast, levels)
        values = np.empty((len(self), len(levels)))
        values[is_stored] = self.dataset.forecasts.quantiles(self.forecast[is_stored], levels)
        for source, at in self._by_source(~is_stored):
            values[at] = source.quantiles(self[at], levels)
        return values

    def median(self, source: ForecastSource | None = None) -> Floats:
        """Each row's median; NaN if it gave none."""
        medians = np.full(len(self), np.nan)
        for block in self.quantile_blocks(source):
            medians[block.at] = quantiles.median(block.levels, block.theirs)
        return medians

    def loss(self, metric: Metric, source: ForecastSource | None = None) -> Floats:
        """Each row's loss; NaN where the metric needs a scale that the event lacks."""
        losses = np.full(len(self), np.nan)
        for raw in self.quantile_blocks(source):
            block = raw.in_units_of(metric)
            losses[block.at] = quantiles.wis(block.levels, block.theirs, block.observed)
        return losses / self.series.scale[self.event] if metric == SCALED_WIS else losses

    def paired_losses(self, metric: Metric, reference: ForecastSource) -> tuple[Floats, Floats]:
        contrast = self.contrast(metric, reference)
        return contrast.score, contrast.r

    def at_worst_outcome(self, moved: Bools, metric: Metric, reference: ForecastSource) -> Self:
        supposed, places = self.observed.copy(), np.flatnonzero(moved)
        for raw in self[places].quantile_blocks(reference):
            block = raw.in_units_of(metric)
            worst = quantiles.worst_outcome(block.levels, block.own, block.theirs)
            supposed[places[block.at]] = np.expm1(worst) if metric == LOG_WIS else worst
        return replace(self, supposed=supposed)

    def contrast(self, metric: Metric, reference: ForecastSource) -> Contrast:
        key = reference, metric == LOG_WIS  # Raw and scaled scores share their arithmetic.
        if key not in self._contrasts:
            blocks = (block.in_units_of(metric) for block in self.quantile_blocks(reference))
            parts = [
                (block.at, quantiles.contrast(block.levels, block.own, block.theirs, block.observed))
                for block in blocks
            ]
            self._contrasts[key] = Contrast.merged(parts, len(self))
        contrast = self._contrasts[key]
        return contrast.divided_by(self.series.scale[self.event]) if metric == SCALED_WIS else contrast
