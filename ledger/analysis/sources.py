"""The sources of forecasts: the three baselines, and stored forecasters."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.events import Events
from ledger.analysis.levels import Levels
from ledger.analysis.table import ForecastSource, ScoredTable
from ledger.core import names
from ledger.scoring import baselines
from ledger.scoring.arrays import Bools, Floats, Ints, codes_of, decoded, pair_key
from ledger.scoring.over_time import Spells

UNIFORM, FREQUENCY, HINDSIGHT = names.BASELINES


class Pools:
    """Which events' outcomes are counted together: `outcome_set` alone, and `pool`, which is that and the series.

    Events with the same set of outcomes may declare them in different orders. The first to declare a set gives the
    order that they share.
    """

    def __init__(self, events: Events) -> None:
        self._declared = events.outcomes.codes
        first_declared: dict[frozenset[str], tuple[int, tuple[str, ...]]] = {}
        set_codes, self._reordered = [], {}
        for code, outcomes in enumerate(events.outcomes.values):
            key = frozenset(map(names.normalize, outcomes.labels))
            set_code, shared_labels = first_declared.setdefault(key, (len(first_declared), outcomes.labels))
            set_codes.append(set_code)
            if (order := list(names.arrangement(shared_labels, outcomes.labels) or ())) != sorted(order):
                self._reordered[code] = np.array(order)
        self.outcome_set: Ints = decoded(np.array(set_codes), self._declared)
        self.pool = codes_of(pair_key(self.outcome_set, events.series_code, events.series_code.max() + 1))[1]

    def shared_position(self, events: Ints, outcome: Ints) -> Ints:
        """Outcomes, given as positions in their events' own orders, as positions in the shared order."""
        position = outcome.copy() if self._reordered else outcome
        for code, order in self._reordered.items():
            rows = (self._declared[events] == code) & (outcome >= 0)
            position[rows] = order[outcome[rows]]
        return position

    def in_own_order(self, rates: Floats, events: Ints) -> Floats:
        """Rearrange `[n, K]` rates, in place, from the shared order to each event's own."""
        for code, order in self._reordered.items():
            if (rows := self._declared[events] == code).any():
                rates[rows] = rates[rows][:, order]
        return rates


def _rows_of(table: Floats, rows: Ints) -> Floats:
    """Some rows of an `[n, K]` table, laid out by column, in which order the scores run fastest."""
    return table.T.take(rows, axis=1).T


class Uniform(ForecastSource):
    """Equal chances."""

    name = UNIFORM

    def probabilities(self, table: ScoredTable, outcomes: int) -> Floats:
        return baselines.uniform(len(table), outcomes)


class Frequency(ForecastSource):
    """How often each outcome had happened in the event's pool before its `horizon`. No filter changes it."""

    name = FREQUENCY

    def __init__(self, events: Events, pools: Pools, horizon: Ints, widths: list[int]) -> None:
        enters = events.enters_baseline()
        self.earlier, self._row = np.zeros((2, events.size), dtype=np.int64)
        """How many outcomes each event's forecast rests on, and its row in the rates for its number of outcomes."""
        self._rates: dict[int, Floats] = {}
        for outcomes in widths:
            alike = np.flatnonzero(events.width == outcomes)
            outcome = pools.shared_position(alike, events.outcome[alike])
            counts = baselines.earlier_counts(pools.pool[alike], outcome, enters[alike], horizon[alike], outcomes)
            self.earlier[alike], self._row[alike] = counts.sum(axis=1), np.arange(len(alike))
            self._rates[outcomes] = pools.in_own_order(baselines.frequency(counts), alike)

    def probabilities(self, table: ScoredTable, outcomes: int) -> Floats:
        return _rows_of(self._rates[outcomes], self._row[table.event])


class Hindsight(ForecastSource):
    """The outcome rates of each entrant's own rows in a table, by pool.

    Pools with too few rows are taken together across series, and have no rates if they are still too few.
    """

    name = HINDSIGHT

    def __init__(self, table: ScoredTable, pools: Pools) -> None:
        self._pools, self._pool_count = pools, int(pools.pool.max()) + 1
        self._group_count = self._pool_count + int(pools.outcome_set.max()) + 1
        keys, codes = codes_of(pair_key(table.entrant, pools.pool[table.event], self._group_count))
        is_large = np.bincount(codes) >= baselines.HINDSIGHT_EVENTS
        self._large_pools, self._covered = keys[is_large], keys[:0]
        self._rates: dict[int, tuple[Ints, Floats]] = {}
        group, width = self._group(table), table.dataset.events.width[table.event]
        outcome = pools.shared_position(table.event, table.outcome)
        for outcomes in np.flatnonzero(np.bincount(width)).tolist():
            keys, codes = codes_of(group[width == outcomes])
            rates, sizes = baselines.hindsight(codes, outcome[width == outcomes], outcomes)
            self._rates[outcomes] = keys, rates
            self._covered = np.concatenate((self._covered, keys[sizes >= baselines.HINDSIGHT_EVENTS]))

    def _group(self, table: ScoredTable) -> Ints:
        """A key for the rows whose outcomes are counted together."""
        own_pool = pair_key(table.entrant, self._pools.pool[table.event], self._group_count)
        if (is_large := np.isin(own_pool, self._large_pools)).all():
            return own_pool
        across_series = self._pool_count + self._pools.outcome_set[table.event]
        return np.where(is_large, own_pool, pair_key(table.entrant, across_series, self._group_count))

    def covers(self, table: ScoredTable) -> Bools:
        return np.isin(self._group(table), self._covered)

    def probabilities(self, table: ScoredTable, outcomes: int) -> Floats:
        keys, rates = self._rates[outcomes]
        return self._pools.in_own_order(_rows_of(rates, np.searchsorted(keys, self._group(table))), table.event)


class Forecaster(ForecastSource):
    """A stored forecaster. `forecast` is, for each event, the row of theirs that counts, or -1."""

    def __init__(self, dataset: Dataset, code: int, name: str, forecast: Ints) -> None:
        self._forecasts, self.code, self.name, self.forecast = dataset.forecasts, code, name, forecast

    @cached_property
    def answered(self) -> Bools:
        """The events on which a forecast of theirs counts."""
        return self.forecast >= 0

    def covers(self, table: ScoredTable) -> Bools:
        """The rows of other forecasters, on events that this one answered."""
        is_other = np.array([entrant.code != self.code for entrant in table.entrants], dtype=bool)
        return np.asarray(is_other[table.entrant] & self.answered[table.event])

    def probabilities(self, table: ScoredTable, outcomes: int) -> Floats:
        return self._forecasts.probabilities(self.forecast[table.event], outcomes)

    def levels(self, table: ScoredTable) -> Levels:
        return self._forecasts.levels[self.forecast[table.event]]

    def quantiles(self, table: ScoredTable, levels: Floats) -> Floats:
        return self._forecasts.quantiles(self.forecast[table.event], levels)

    def spells(self, table: ScoredTable, outcomes: int) -> Iterator[Spells]:
        assert table.timing is not None
        yield table.timing.scored.spells(self.forecast[table.event], outcomes)
