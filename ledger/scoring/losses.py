"""Proper scores. Each takes `[n, K]` probabilities and gives the loss under every outcome."""

import numpy as np

from ledger.scoring.arrays import Floats, Ints
from ledger.scoring.metrics import METRICS


def table(metric: str, p: Floats, clip: float = 0.0) -> Floats:
    """A metric's losses. `clip` floors the probabilities for log loss alone."""
    return METRICS[metric].losses(p, clip)


def realised(values: Floats, outcome: Ints) -> Floats:
    """Each row's value at the outcome that happened."""
    n = len(outcome)
    return values.ravel(order="F").take(outcome * n + np.arange(n))
