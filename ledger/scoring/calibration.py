"""Whether events given a chance p happen that often, for one outcome against the rest: bins, and a decomposition."""

from typing import NamedTuple

import numpy as np

from ledger.scoring.arrays import Bools, Floats, Ints, Runs, pair_key
from ledger.scoring.metrics import Metric

BINS = 10
SEED = 20_160_701
_STEPS = 10**12
"""Chances that are equal to one part in this many are taken to be equal."""
_Z = 1.959963984540054
"""The normal distribution's 97.5% point."""


class Bins(NamedTuple):
    """The bins that hold a forecast, for one run of rows after another."""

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


def binned(runs: Runs, p: Floats, y: Bools) -> tuple[Ints, Bins]:
    """Ten equal bins for each run of rows, with Wilson's interval for the observed frequency; and each bin's run."""
    index = pair_key(runs.index, bin_of(p), BINS)
    counts = np.bincount(index)
    used = np.flatnonzero(counts)
    n, (run, place) = counts[used], np.divmod(used, BINS)
    forecast, observed = np.bincount(index, p)[used] / n, np.bincount(index, y)[used] / n
    return run, Bins(place / BINS, (place + 1) / BINS, n, forecast, observed, *wilson(observed, n))


def wilson(share: Floats, n: Ints) -> tuple[Floats, Floats]:
    """The 95% interval of a share s of n: (s + z²/2n ∓ z √(s(1 − s)/n + z²/4n²)) / (1 + z²/n) (Wilson 1927)."""
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half_width = _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n)) / (1 + _Z**2 / n)
    return np.clip(centre - half_width, 0, share), np.clip(centre + half_width, share, 1)


class Decomposition(NamedTuple):
    """score = mcb − dsc + unc: miscalibration, discrimination and uncertainty. One value per run of rows."""

    score: Floats
    mcb: Floats
    dsc: Floats
    unc: Floats


class _Counts(NamedTuple):
    """Events that are counted together, as `n` events with some `hits`. `runs` says whose each count is."""

    runs: Runs
    hits: Floats
    n: Floats

    @np.errstate(invalid="ignore")
    def mean_loss(self, table: Floats) -> Floats:
        """Each run's mean, from the losses of a hit and a miss. An infinite one that nothing incurred is left out."""
        hit_loss, miss_loss = table.T
        losses = hit_loss * self.hits, miss_loss * (self.n - self.hits)
        total = sum(self.runs.sum_where(~np.isnan(loss), loss) for loss in losses)
        return np.asarray(total / self.runs.sum(self.n))

    def score_of_own_rates(self, metric: Metric) -> Floats:
        """Each run's mean loss if each count were forecast at its own rate of hits."""
        return self.mean_loss(_loss_table(metric, self.hits / self.n))

    def pooled(self, starts: Ints) -> "_Counts":
        """The totals of the stretches that begin at these places."""
        hits, n = np.add.reduceat(self.hits, starts), np.add.reduceat(self.n, starts)
        return _Counts(Runs(self.runs.index[starts]), hits, n)

    def isotonic(self) -> "_Counts":
        """The totals of each stretch over which a run's isotonic regression is flat."""
        from scipy.optimize import isotonic_regression

        # Each run's rates are lifted above the last's, so that one regression serves all and joins none.
        rates = self.hits / self.n + 2 * self.runs.index
        return self.pooled(isotonic_regression(rates, weights=self.n).blocks[:-1].astype(np.int64))


class Corp:
    """The CORP decomposition (Dimitriadis, Gneiting and Jordan 2021) of each run of rows.

    With S the forecasts' score, S_iso that of their isotonic regression and UNC that of the base rate,
    MCB = S − S_iso and DSC = UNC − S_iso. Equal forecasts are counted together.
    """

    def __init__(self, runs: Runs, p: Floats, y: Bools, metrics: list[Metric], clip: float = 0.0) -> None:
        order = runs.order_by(p)
        self._runs, self._sorted = runs, p[order]
        self._equal = Runs(pair_key(runs.index, np.round(self._sorted * _STEPS).astype(np.int64), _STEPS + 1))
        starts = self._equal.starts
        self._counts = _Counts(
            Runs(runs.index[starts]), self._equal.sum(y[order]), self._equal.sizes.astype(np.float64)
        )
        self._loss_tables = {metric: _loss_table(metric, self._sorted[starts], clip) for metric in metrics}

    def decompose(self) -> dict[Metric, Decomposition]:
        """The parts of each score."""
        counts, parts = self._counts, {}
        flat, whole = counts.isotonic(), counts.pooled(counts.runs.starts)
        for metric, table in self._loss_tables.items():
            score = counts.mean_loss(table)
            score_iso, unc = flat.score_of_own_rates(metric), whole.score_of_own_rates(metric)
            parts[metric] = Decomposition(score, mcb=score - score_iso, dsc=unc - score_iso, unc=unc)
        return parts

    def noise(self, redraws: int) -> dict[Metric, Floats]:
        """For each metric, the mean MCB of these same forecasts when outcomes are drawn from them.

        Every run reads the same random numbers from their start, so that its result depends on no other.
        """
        runs = self._runs
        draws, place = np.random.default_rng(SEED).random(redraws * runs.sizes.max()), runs.place
        means = {metric: np.zeros(len(runs)) for metric in self._loss_tables}
        for _ in range(redraws):
            counts = self._counts._replace(hits=self._equal.sum(draws[place] < self._sorted))
            flat = counts.isotonic()
            for metric, table in self._loss_tables.items():
                means[metric] += (counts.mean_loss(table) - flat.score_of_own_rates(metric)) / redraws
            place += runs.each(runs.sizes)
        return means


def _loss_table(metric: Metric, p: Floats, clip: float = 0.0) -> Floats:
    return metric.losses(np.stack((p, 1 - p)).T, clip)
