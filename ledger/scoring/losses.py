"""Proper scores. Each takes `[n, K]` probabilities and gives the loss under every outcome."""

from collections.abc import Callable

import numpy as np

from ledger.scoring.arrays import Floats, Ints


def brier(p: Floats) -> Floats:
    """½ Σ_j (p_j − [j=k])², on the 0–1 scale for every K (Brier 1950)."""
    squares = p * p
    losses: Floats = squares.sum(axis=1, keepdims=True) - squares
    losses += np.square(1 - p)
    losses *= 0.5
    return losses


def log_loss(p: Floats) -> Floats:
    """−ln p_k, infinite where p_k is 0 (Good 1952)."""
    with np.errstate(divide="ignore"):
        return 0.0 - np.log(p)


def rps(p: Floats) -> Floats:
    """Σ_{j<K} (p_1 + … + p_j − [k≤j])² / (K−1), for outcomes in order (Epstein 1969)."""
    below = np.cumsum(p[:, :-1], axis=1)
    losses = np.zeros_like(p)
    losses[:, 1:] = np.cumsum(np.square(below), axis=1)
    losses[:, :-1] += np.cumsum(np.square(1 - below)[:, ::-1], axis=1)[:, ::-1]
    losses /= p.shape[1] - 1
    return losses


LOSSES: dict[str, Callable[[Floats], Floats]] = {"brier": brier, "log_loss": log_loss, "rps": rps}


def table(metric: str, p: Floats, clip: float = 0.0) -> Floats:
    """A metric's losses. `clip` floors the probabilities for log loss alone."""
    return LOSSES[metric](np.maximum(p, clip) if clip and metric == "log_loss" else p)


def realised(values: Floats, outcome: Ints) -> Floats:
    """Each row's value at the outcome that happened."""
    n = len(outcome)
    return values.ravel(order="F").take(outcome * n + np.arange(n))
