"""Choose which of a forecaster's forecasts on an event is scored.

The scored forecast must be chosen at a time that does not depend on the outcome. "The last before the cut-off" fails
that wherever an event can be decided early, so there the default is the first.
"""

import numpy as np

from ledger.core.cutoff import TYPO_GRACE, UNSTATED
from ledger.core.times import NEVER
from ledger.scoring.arrays import Bools, Ints, Runs

LAST, FIRST, FIRST_HOUR = NEVER, -1, TYPO_GRACE
"""Picks, as windows: the last forecast that was made within this long of the first one is scored."""


def pick(slot: Ints, made: Ints, live: Bools, window: Ints | int = LAST) -> Ints:
    """The row that is scored in each slot, in slot order. The rows are in ledger order, and none is late.

    A slot is one forecaster on one event. Live forecasts win over history. Then time decides, with undated history
    after all dated history, and then ledger order. `window` is one pick for all rows, or each row's own.
    """
    order = np.argsort(slot)
    runs = Runs(slot[order])
    if len(runs) == len(slot):
        return order

    def in_slot(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.repeat(extreme.reduceat(values, runs.starts), runs.sizes)

    time = np.where(made == UNSTATED, NEVER // 2, made)[order]
    window = window if isinstance(window, int) else window[order]
    eligible = live[order] == in_slot(np.maximum, live[order])
    earliest = in_slot(np.minimum, np.where(eligible, time, NEVER))
    eligible &= time <= earliest + np.maximum(window, 0)
    eligible &= time == in_slot(np.maximum, np.where(eligible, time, -NEVER))
    # Among forecasts made at the same time the later entry wins, unless the very first is wanted.
    precedence = np.where(window == FIRST, -order, order)
    return np.abs(np.maximum.reduceat(np.where(eligible, precedence, -len(order)), runs.starts))


def default_window(first_counts: Bools) -> Ints:
    """The default pick of each event."""
    return np.where(first_counts, FIRST_HOUR, LAST)
