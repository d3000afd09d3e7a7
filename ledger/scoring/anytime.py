"""An interval for the mean gain that holds however often it is looked at.

Each factor e^{λm}(1 + λ(d − m)) is positive with expectation at most e^{λδ}, δ being the expected gain, so Ville's
inequality (1939) bounds each side's error at 2.5% over all looks. The shift m and the constants are this project's own.
"""

import numpy as np

from ledger.scoring.arrays import Clusters, Floats, Runs
from ledger.scoring.contrast import Contrast
from ledger.scoring.metrics import Metric

_RATES = np.array([1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4])
"""λ_j / κ, where κ is ½ for an unbounded score and otherwise 1."""
_WEIGHTS = np.array([0.05, 0.05, 0.10, 0.20, 0.35, 0.15, 0.10])
"""w_j."""
_MAX_STAKE = 0.9
"""The shift m keeps 1 + λ(d − m) from falling further than this below 1."""
_THRESHOLD = 40
"""1 / 2.5%."""


@np.errstate(invalid="ignore")
def interval(metric: Metric, contrast: Contrast, clusters: Clusters) -> tuple[Floats, Floats]:
    """The two ends for each run of rows, each cluster being one step. NaN where a loss could be infinite."""
    d, lowest, highest = (clusters.total(values) for values in (contrast.d, contrast.lowest, contrast.highest))
    low, high = _total_gain_bounds(metric, d, lowest, highest, clusters.runs, cumulative=False)
    return low / clusters.rows.sizes, high / clusters.rows.sizes


def band(metric: Metric, d: Floats, lowest: Floats, highest: Floats, looks: Runs) -> tuple[Floats, Floats]:
    """The two ends for the total gain so far, after each run of steps."""
    return _total_gain_bounds(metric, d, lowest, highest, looks, cumulative=True)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _total_gain_bounds(
    metric: Metric, d: Floats, lowest: Floats, highest: Floats, steps: Runs, *, cumulative: bool
) -> tuple[Floats, Floats]:
    """The lower bound on Σδ, and the upper, which is the lower bound on −D, negated."""
    rates = _RATES / 2 if metric.unbounded else _RATES
    bounded = np.isfinite(steps.sum(highest - lowest))

    def lower_bound(gain: Floats, least_gain: Floats) -> Floats:
        evidence = np.where(bounded, _evidence(gain, least_gain, steps, rates), np.nan)
        return _solve(np.cumsum(evidence, axis=1) if cumulative else evidence, rates)

    return lower_bound(d, lowest), -lower_bound(-d, -highest)


def _evidence(d: Floats, lowest: Floats, steps: Runs, rates: Floats) -> Floats:
    """L_j = Σ_i [λ_j m_ij + ln(1 + λ_j (d_i − m_ij))], with m_ij = min(0, min_k D[i,k] + 0.9/λ_j), as `[j, run]`."""
    evidence = np.zeros((len(rates), len(steps)))
    factor = np.empty_like(d)  # Reused, since allocating would take as long as the arithmetic.
    worst = lowest.min()
    for j, rate in enumerate(rates):
        if worst + _MAX_STAKE / rate >= 0:  # Every m is 0.
            np.multiply(d, rate, out=factor)
        else:
            m = np.minimum(lowest + _MAX_STAKE / rate, 0, out=factor)
            evidence[j] = rate * steps.sum(m)
            np.subtract(d, m, out=factor)
            factor *= rate
        factor += 1
        evidence[j] += steps.sum(np.log(factor, out=factor))
    return evidence


def _solve(evidence: Floats, rates: Floats) -> Floats:
    """The x at which Σ_j w_j exp(L_j − λ_j x) = 40. The sum's log is convex, so Newton's method climbs to it."""
    intercepts, slopes = np.log(_WEIGHTS / _THRESHOLD)[:, None] + evidence, rates[:, None]
    x: Floats = (intercepts / slopes).max(axis=0)
    for _ in range(30):
        terms = np.exp(intercepts - slopes * x)
        total = terms.sum(axis=0)
        x = x + np.log(total) * total / (slopes * terms).sum(axis=0)
    return x
