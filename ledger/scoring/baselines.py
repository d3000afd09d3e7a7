"""The reference forecasts."""

import numpy as np

from ledger.scoring.arrays import Floats, Ints, pair_key

HINDSIGHT_EVENTS = 20
COLD_HISTORY = 1.05
"""How much worse than hindsight the frequency baseline may score before hindsight stands in for it."""


def uniform(n: int, outcomes: int) -> Floats:
    """Equal chances."""
    return np.full((n, outcomes), 1 / outcomes, order="F")


def earlier_counts(pool: Ints, outcome: Ints, known: Ints, cutoff: Ints, outcomes: int) -> Floats:
    """For each event, how often each outcome was known in its pool strictly before its cut-off."""
    n = len(pool)
    moments = np.concatenate((cutoff, known))
    pools = np.concatenate((pool, pool))
    # The sort is stable and cut-offs come first, so an outcome known at a cut-off falls after it.
    order = np.lexsort((moments, pools))
    is_result = order >= n
    seen = np.empty(n, dtype=np.int64)
    seen[order[~is_result]] = np.cumsum(is_result)[~is_result]
    results = order[is_result] - n
    start = np.searchsorted(pool[results], np.arange(pool.max() + 1))[pool]
    counts = np.empty((n, outcomes), order="F")
    in_order = outcome[results]
    for k in range(outcomes):
        running = np.concatenate(([0], np.cumsum(in_order == k)))
        counts[:, k] = running[seen] - running[start]
    return counts


def frequency(counts: Floats) -> Floats:
    """(c_k + ½) / (N + K/2): the Krichevsky–Trofimov estimate."""
    rates: Floats = (counts + 0.5) / (counts.sum(axis=1, keepdims=True) + counts.shape[1] / 2)
    return rates


def hindsight(pool: Ints, outcome: Ints, outcomes: int) -> tuple[Floats, Ints]:
    """Each pool's own outcome rates, and its number of events. Pools are numbered from 0 without gaps."""
    pools = int(pool.max()) + 1
    counts = np.bincount(pair_key(pool, outcome, outcomes), minlength=pools * outcomes).reshape(pools, outcomes)
    sizes = counts.sum(axis=1)
    return np.asfortranarray(counts / sizes[:, None]), sizes
