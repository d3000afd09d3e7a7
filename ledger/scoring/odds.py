"""Stored values to probabilities: decimal odds lose their margin, and every forecast adds up to 1.

Each method takes `[n, K]` implied chances π = 1/odds, whose sum is B.
"""

from collections.abc import Callable

import numpy as np

from ledger.scoring.arrays import Floats


def proportional(implied: Floats) -> Floats:
    """π / B."""
    shares: Floats = implied / implied.sum(axis=1, keepdims=True)
    return shares


def power(implied: Floats) -> Floats:
    """π^c with Σp = 1. ln Σπ^c is convex and falling in c, so Newton's method climbs to the root from 0."""
    logs = np.log(implied)
    exponent = np.zeros((len(implied), 1))
    for _ in range(100):
        p = np.exp(exponent * logs)
        total = p.sum(axis=1, keepdims=True)
        if np.abs(total - 1).max() < 1e-13:
            break
        exponent -= np.log(total) * total / (p * logs).sum(axis=1, keepdims=True)
    return proportional(p)


def shin(implied: Floats) -> Floats:
    """(√(z² + 4(1−z)π²/B) − z) / (2(1−z)) with Σp = 1 (Shin 1993), by bisection on z."""
    scaled = implied * proportional(implied)  # π²/B
    z, step = np.full((len(implied), 1), 0.5), 0.25
    for _ in range(50):
        # The same formula with the root moved to the divisor, where nothing cancels.
        p = 2 * scaled / (np.sqrt(z * z + 4 * (1 - z) * scaled) + z)
        z += np.where(p.sum(axis=1, keepdims=True) > 1, step, -step)
        step /= 2
    return proportional(p)


METHODS: dict[str, Callable[[Floats], Floats]] = {"power": power, "proportional": proportional, "shin": shin}


def probabilities(values: Floats, devig: str) -> Floats:
    """Forecasts of one width as `[n, K]` probabilities. A single column is the chance of yes."""
    if values.shape[1] == 1:
        return np.stack((values[:, 0], 1 - values[:, 0])).T
    return METHODS[devig](1 / values) if devig else proportional(values)
