"""Whether events given a chance p happen that often. Each function takes one outcome against the rest."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ledger.scoring import losses
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, ratio

BINS = 10
SEED = 20_160_701
_Z = float(ndtri(0.975))


class Bins(NamedTuple):
    """The bins that hold a forecast."""

    low: Floats
    high: Floats
    n: Ints
    forecast: Floats
    observed: Floats
    observed_low: Floats
    observed_high: Floats


def binned(p: Floats, y: Bools) -> Bins:
    """Ten equal bins, each with Wilson's interval for the observed frequency."""
    index = np.minimum(np.floor(np.round(BINS * p, 9)).astype(np.int64), BINS - 1)
    counts = np.bincount(index)
    used = np.flatnonzero(counts)
    n = counts[used]
    forecast, observed = np.bincount(index, p)[used] / n, np.bincount(index, y)[used] / n
    centre = (observed + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * np.sqrt(observed * (1 - observed) / n + _Z**2 / (4 * n * n)) / (1 + _Z**2 / n)
    ends = np.clip(centre - half, 0, observed), np.clip(centre + half, observed, 1)
    return Bins(used / BINS, (used + 1) / BINS, n, forecast, observed, *ends)


class Corp:
    """The CORP decomposition (Dimitriadis, Gneiting and Jordan 2021): score = MCB − DSC + UNC."""

    def __init__(self, p: Floats, y: Bools) -> None:
        order = np.argsort(p)
        self._sorted = p[order]
        self._equal = Runs(np.round(self._sorted * 1e12).astype(np.int64))
        self._p, self._n = self._sorted[self._equal.starts], self._equal.sizes.astype(np.float64)
        self._hits = self._equal.sum(y[order])
        self._losses: dict[str, Floats] = {}

    def parts(self, metric: str, clip: float = 0.0) -> Floats:
        """Score, MCB, DSC and UNC."""
        score, fitted = self._score(metric, clip, self._hits), _fitted(metric, *self._pooled(self._hits))
        uncertainty = _fitted(metric, self._hits.sum(keepdims=True), self._n.sum(keepdims=True))
        return np.array([score, score - fitted, uncertainty - fitted, uncertainty])

    def noise(self, metrics: list[str], clip: float, redraws: int) -> Floats:
        """For each metric, the mean MCB of these same forecasts when outcomes are drawn from them."""
        generator, total = np.random.default_rng(SEED), np.zeros(len(metrics))
        for _ in range(redraws):
            hits = self._equal.sum(generator.random(len(self._sorted)) < self._sorted)
            pooled = self._pooled(hits)
            total += [self._score(metric, clip, hits) - _fitted(metric, *pooled) for metric in metrics]
        return total / redraws

    def _score(self, metric: str, clip: float, hits: Floats) -> float:
        if metric not in self._losses:
            self._losses[metric] = _table(metric, self._p, clip)
        return _mean_loss(self._losses[metric], hits, self._n)

    def _pooled(self, hits: Floats) -> tuple[Floats, Floats]:
        from scipy.optimize import isotonic_regression

        starts = isotonic_regression(hits / self._n, weights=self._n).blocks[:-1]
        return np.add.reduceat(hits, starts), np.add.reduceat(self._n, starts)


def _table(metric: str, p: Floats, clip: float = 0.0) -> Floats:
    return losses.table(metric, np.stack((p, 1 - p)).T, clip)


def _fitted(metric: str, hits: Floats, n: Floats) -> float:
    return _mean_loss(_table(metric, hits / n), hits, n)


@np.errstate(invalid="ignore")
def _mean_loss(table: Floats, hits: Floats, n: Floats) -> float:
    """An infinite loss that nothing incurred gives NaN, and counts for nothing."""
    return float((np.nansum(table[:, 0] * hits) + np.nansum(table[:, 1] * (n - hits))) / n.sum())


def spiegelhalter(p: Floats, outcome: Ints, cluster: Ints) -> tuple[float, float]:
    """The Brier score's excess over what `[n, K]` forecasts expect of themselves, and its variance.

    For two outcomes, excess / √variance is z = Σ(y−p)(1−2p) / √Σ(1−2p)²p(1−p) (Spiegelhalter 1986).
    Events that share a cluster label above 0 add the products of their excesses to the variance.
    """
    table = losses.brier(p)
    table -= (p * table).sum(axis=1, keepdims=True)
    excess = losses.realised(table, outcome)
    shared = np.square(np.bincount(cluster, excess)[1:]).sum() - np.square(excess[cluster > 0]).sum()
    return float(excess.sum()), float((p * table * table).sum() + max(shared, 0))


def two_sided(excess: float, variance: float) -> tuple[float, float]:
    """z, and its p-value. Positive z is over-confidence."""
    z = float(ratio(excess if abs(excess) > 1e-9 else 0.0, np.sqrt(variance if variance > 1e-18 else 0.0)))
    return z, float(2 * ndtr(-abs(z)))
