"""What a forecaster is measured against."""

from functools import cached_property

import numpy as np

from ledger.core import names
from ledger.core.times import NEVER
from ledger.reports.scored import Part, Scored
from ledger.reports.selection import Rows, Selection
from ledger.reports.snapshot import merged
from ledger.scoring import baselines
from ledger.scoring.arrays import Bools, Floats, Ints, codes_of

UNIFORM, FREQUENCY, HINDSIGHT = names.BASELINES


class Pools:
    """Events with the same set of outcomes share one order of them, so that their results can be counted together."""

    def __init__(self, selection: Selection) -> None:
        self.events = events = selection.events
        first: dict[frozenset[str], tuple[int, tuple[str, ...]]] = {}
        sets = [
            first.setdefault(frozenset(map(names.normalize, kind.labels)), (len(first), kind.labels))
            for kind in events.kind.values
        ]
        orders = [
            names.arrangement(shared, kind.labels) or ()
            for (_, shared), kind in zip(sets, events.kind.values, strict=True)
        ]
        self._reordered = {code: list(order) for code, order in enumerate(orders) if list(order) != sorted(order)}
        self.outcome_set: Ints = np.array([code for code, _ in sets])[events.kind.codes]
        series = merged(events.series.values)[0][events.series.codes]
        self.pool = codes_of(self.outcome_set * (series.max() + 1) + series)[1]
        self.outcome = self.shared_position(np.arange(events.size), events.outcome)

    def shared_position(self, events: Ints, outcome: Ints) -> Ints:
        """Outcomes, given as positions in their events' own orders, as positions in the shared order."""
        position = outcome.copy()
        for code, order in self._reordered.items():
            these = (self.events.kind.codes[events] == code) & (outcome >= 0)
            position[these] = np.array(order)[outcome[these]]
        return position

    def in_own_order(self, rates: Floats, events: Ints) -> Floats:
        """Rates in the shared order, rearranged to each event's."""
        kinds = self.events.kind.codes[events] if self._reordered else events[:0]
        for code in self._reordered.keys() & set(np.unique(kinds).tolist()):
            rates[kinds == code] = rates[kinds == code][:, self._reordered[code]]
        return rates


class Against:
    """The half-and-half baseline, and what every reference has."""

    name = UNIFORM

    def covers(self, scored: Scored) -> Bools:
        """The rows for which it has a forecast."""
        return np.ones(len(scored.rows), dtype=bool)

    def __call__(self, part: Part) -> Floats:
        return baselines.uniform(*part.p.shape)


class Frequency(Against):
    """How often each outcome had happened in the pool before the cut-off. Filters never change it."""

    name = FREQUENCY

    def __init__(self, selection: Selection, pools: Pools) -> None:
        events = selection.events
        resolved = events.counts & (events.outcome >= 0)
        needed = selection.scored.copy()
        needed[selection.set_aside_rows.event] = True
        self.earlier, self._place = np.zeros((2, events.size), dtype=np.int64)
        self._rates: dict[int, Floats] = {}
        for k in np.flatnonzero(np.bincount(events.width[needed])).tolist():
            some = np.flatnonzero((resolved | needed) & (events.width == k))
            enters = np.where(resolved[some], events.enters[some], NEVER)
            counts = baselines.earlier_counts(pools.pool[some], pools.outcome[some], enters, selection.horizon[some], k)
            self.earlier[some], self._place[some] = counts.sum(axis=1), np.arange(len(some))
            self._rates[k] = pools.in_own_order(baselines.frequency(counts), some)

    def __call__(self, part: Part) -> Floats:
        return self._rates[part.p.shape[1]].T.take(self._place[part.rows.event], axis=1).T


class Hindsight(Against):
    """The outcome rates of each entrant's own scored events, by pool.

    Pools with too few of them are taken together across series, and have no rates if they are still too few.
    """

    name = HINDSIGHT

    def __init__(self, scored: Scored, pools: Pools) -> None:
        self._pools = pools
        self._span = int(pools.pool.max()) + int(pools.outcome_set.max()) + 2
        keys, local = codes_of(scored.rows.entrant * self._span + pools.pool[scored.rows.event])
        self._large_pools = keys[np.bincount(local) >= baselines.HINDSIGHT_EVENTS]
        self._rates: dict[int, tuple[Ints, Floats]] = {}
        self._covered = keys[:0]
        for part in scored.parts:
            keys, local = codes_of(self._keys(part.rows))
            rates, sizes = baselines.hindsight(local, pools.outcome[part.rows.event], part.p.shape[1])
            self._rates[part.p.shape[1]] = keys, rates
            self._covered = np.concatenate((self._covered, keys[sizes >= baselines.HINDSIGHT_EVENTS]))

    def _keys(self, rows: Rows) -> Ints:
        own = rows.entrant * self._span + self._pools.pool[rows.event]
        across_series = (rows.entrant + 1) * self._span - 1 - self._pools.outcome_set[rows.event]
        return np.where(np.isin(own, self._large_pools), own, across_series)

    def covers(self, scored: Scored) -> Bools:
        return np.isin(self._keys(scored.rows), self._covered)

    def __call__(self, part: Part) -> Floats:
        keys, rates = self._rates[part.p.shape[1]]
        found = rates.T.take(np.searchsorted(keys, self._keys(part.rows)), axis=1).T
        return self._pools.in_own_order(found, part.rows.event)


class Rival(Against):
    """Another forecaster, whose live forecast wins over their history."""

    def __init__(self, selection: Selection, name: str) -> None:
        self._selection, self.code = selection, selection.code(name)
        self.name = selection.forecasts.names[self.code] or name
        self.forecast = selection.counted(self.code)

    def covers(self, scored: Scored) -> Bools:
        others = self._selection.forecasts.forecaster[scored.rows.forecast] != self.code
        return np.asarray(others & (self.forecast[scored.rows.event] >= 0))

    def shared(self) -> Scored:
        """The selected rows on events that it forecast too."""
        everything = Scored(self._selection, self._selection.rows)
        return everything.where(self.covers(everything))

    def __call__(self, part: Part) -> Floats:
        return self._selection.forecasts.probabilities(self.forecast[part.rows.event], part.p.shape[1])


class References:
    """The references of one selection, each worked out at most once."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self._rivals: dict[str, Rival] = {}

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.selection)

    @cached_property
    def frequency(self) -> Frequency:
        return Frequency(self.selection, self.pools)

    def rival(self, name: str) -> Rival:
        """A forecaster as a reference."""
        if names.normalize(name) not in self._rivals:
            self._rivals[names.normalize(name)] = Rival(self.selection, name)
        return self._rivals[names.normalize(name)]

    def named(self, name: str, scored: Scored) -> Against:
        """A baseline or a forecaster, for these rows."""
        wanted = names.normalize(name)
        if wanted == HINDSIGHT:
            return Hindsight(scored, self.pools)
        return Against() if wanted == UNIFORM else self.frequency if wanted == FREQUENCY else self.rival(name)
