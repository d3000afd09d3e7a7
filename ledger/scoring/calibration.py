"""Whether events given a chance p happen that often, for one outcome against the rest: bins, and a decomposition."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ledger.scoring.arrays import Bools, Floats, Ints, Runs
from ledger.scoring.metrics import Metric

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


def bin_of(p: Floats) -> Ints:
    """The place of each chance among the ten bins."""
    return np.minimum(np.floor(np.round(BINS * p, 9)).astype(np.int64), BINS - 1)


def binned(p: Floats, y: Bools) -> Bins:
    """Ten equal bins, each with Wilson's interval for the observed frequency."""
    index = bin_of(p)
    counts = np.bincount(index)
    used = np.flatnonzero(counts)
    n = counts[used]
    forecast, observed = np.bincount(index, p)[used] / n, np.bincount(index, y)[used] / n
    return Bins(used / BINS, (used + 1) / BINS, n, forecast, observed, *wilson(observed, n))


def wilson(share: Floats, n: Ints) -> tuple[Floats, Floats]:
    """The 95% interval of a share s of n: (s + z²/2n ∓ z √(s(1 − s)/n + z²/4n²)) / (1 + z²/n) (Wilson 1927)."""
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half_width = _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n)) / (1 + _Z**2 / n)
    return np.clip(centre - half_width, 0, share), np.clip(centre + half_width, share, 1)


class Decomposition(NamedTuple):
    """score = mcb − dsc + unc: miscalibration, discrimination and uncertainty."""

    score: float
    mcb: float
    dsc: float
    unc: float


class Corp:
    """The CORP decomposition (Dimitriadis, Gneiting and Jordan 2021).

    With S the forecasts' score, S_iso that of their isotonic regression and UNC that of the base rate,
    MCB = S − S_iso and DSC = UNC − S_iso. Equal forecasts are counted together, as `_n` events with `_hits` hits.
    """

    def __init__(self, p: Floats, y: Bools) -> None:
        order = np.argsort(p)
        self._sorted = p[order]
        self._equal = Runs(np.round(self._sorted * 1e12).astype(np.int64))
        self._p, self._n = self._sorted[self._equal.starts], self._equal.sizes.astype(np.float64)
        self._hits = self._equal.sum(y[order])
        self._loss_tables: dict[Metric, Floats] = {}

    def decompose(self, metric: Metric, clip: float = 0.0) -> Decomposition:
        """The parts of one score."""
        score = self._score(metric, clip, self._hits)
        isotonic = _score_of_own_rates(metric, *self._isotonic_blocks(self._hits))
        uncertainty = _score_of_own_rates(metric, self._hits.sum(keepdims=True), self._n.sum(keepdims=True))
        return Decomposition(score, mcb=score - isotonic, dsc=uncertainty - isotonic, unc=uncertainty)

    def noise(self, metrics: list[Metric], clip: float, redraws: int) -> Floats:
        """For each metric, the mean MCB of these same forecasts when outcomes are drawn from them."""
        generator, total = np.random.default_rng(SEED), np.zeros(len(metrics))
        for _ in range(redraws):
            hits = self._equal.sum(generator.random(len(self._sorted)) < self._sorted)
            blocks = self._isotonic_blocks(hits)
            total += [self._score(metric, clip, hits) - _score_of_own_rates(metric, *blocks) for metric in metrics]
        return total / redraws

    def _score(self, metric: Metric, clip: float, hits: Floats) -> float:
        if metric not in self._loss_tables:
            self._loss_tables[metric] = _loss_table(metric, self._p, clip)
        return _mean_loss(self._loss_tables[metric], hits, self._n)

    def _isotonic_blocks(self, hits: Floats) -> tuple[Floats, Floats]:
        """The hits and the events in each stretch over which the isotonic regression is flat."""
        from scipy.optimize import isotonic_regression

        starts = isotonic_regression(hits / self._n, weights=self._n).blocks[:-1]
        return np.add.reduceat(hits, starts), np.add.reduceat(self._n, starts)


def _loss_table(metric: Metric, p: Floats, clip: float = 0.0) -> Floats:
    return metric.losses(np.stack((p, 1 - p)).T, clip)


def _score_of_own_rates(metric: Metric, hits: Floats, n: Floats) -> float:
    """The mean loss of forecasting each block of events at its own rate of hits."""
    return _mean_loss(_loss_table(metric, hits / n), hits, n)


@np.errstate(invalid="ignore")
def _mean_loss(table: Floats, hits: Floats, n: Floats) -> float:
    """An infinite loss that nothing incurred gives NaN, and counts for nothing."""
    return float((np.nansum(table[:, 0] * hits) + np.nansum(table[:, 1] * (n - hits))) / n.sum())
