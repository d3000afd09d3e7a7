"""Which of a forecaster's forecasts on an event counts."""

import numpy as np

from ledger.core.cutoff import UNSTATED
from ledger.core.times import NEVER
from ledger.scoring.arrays import Bools, Ints, Runs


def pick(slot: Ints, made: Ints, live: Bools, which: str = "last") -> Ints:
    """One row for each slot, in slot order, from forecasts that are in ledger order and not late.

    Live wins over history. Then time decides, history with no published time coming last; then ledger order.
    """
    order = np.argsort(slot)
    runs = Runs(slot[order])
    if len(runs) == len(slot):
        return order
    merit = np.where(made == UNSTATED, NEVER // 2, made) * (1 if which == "last" else -1) + live * (2 * NEVER)
    best = merit[order] == np.repeat(np.maximum.reduceat(merit[order], runs.starts), runs.sizes)
    if which == "last":
        return np.asarray(np.maximum.reduceat(np.where(best, order, -1), runs.starts))
    return np.asarray(np.minimum.reduceat(np.where(best, order, len(order)), runs.starts))
