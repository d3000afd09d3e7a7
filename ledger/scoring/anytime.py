"""An interval for the mean gain that holds however often it is looked at.

Each factor e^{λm}(1 + λ(d − m)) is positive with expectation at most e^{λδ}, δ being the expected
gain, so Ville's inequality bounds each side's error at 2.5% over all looks. The constants are fixed.
"""

import numpy as np

from ledger.scoring.arrays import Clusters, Floats, Runs
from ledger.scoring.contrast import Contrast

_RATES = np.array([1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4])
_WEIGHTS = np.array([0.05, 0.05, 0.10, 0.20, 0.35, 0.15, 0.10])
_THRESHOLD = 40


def _rates(metric: str) -> Floats:
    return _RATES / 2 if metric == "log_loss" else _RATES


def _evidence(d: Floats, lowest: Floats, steps: Runs, rates: Floats) -> Floats:
    """L_j for each run of steps: a `[7, runs]` table."""
    found, work = np.zeros((len(rates), len(steps))), np.empty_like(d)
    worst = lowest.min()
    for j, rate in enumerate(rates):
        if worst + 0.9 / rate >= 0:
            np.multiply(d, rate, out=work)
        else:
            m = np.minimum(lowest + 0.9 / rate, 0, out=work)
            found[j] = rate * steps.sum(m)
            np.subtract(d, m, out=work)
            work *= rate
        work += 1
        found[j] += steps.sum(np.log(work, out=work))
    return found


def _bound(evidence: Floats, rates: Floats) -> Floats:
    """The x at which Σ w_j·exp(L_j − λ_j·x) is 40. Its log is convex, so Newton's method climbs to it."""
    b, slopes = np.log(_WEIGHTS / _THRESHOLD)[:, None] + evidence, rates[:, None]
    x: Floats = (b / slopes).max(axis=0)
    for _ in range(30):
        terms = np.exp(b - slopes * x)
        total = terms.sum(axis=0)
        x = x + np.log(total) * total / (slopes * terms).sum(axis=0)
    return x


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _totals(metric: str, d: Floats, lowest: Floats, highest: Floats, steps: Runs, running: bool) -> list[Floats]:
    rates, sides = _rates(metric), []
    unbounded = np.where(np.isfinite(steps.sum(highest - lowest)), 0, np.nan)
    for sign, floor in ((1, lowest), (-1, -highest)):
        evidence = _evidence(sign * d, floor, steps, rates) + unbounded
        sides.append(sign * _bound(np.cumsum(evidence, axis=1) if running else evidence, rates))
    return sides


@np.errstate(invalid="ignore")
def interval(metric: str, contrast: Contrast, clusters: Clusters) -> tuple[Floats, Floats]:
    """The two ends for each run of rows, each cluster being one step. NaN where a loss could be infinite."""
    d, lowest, highest = (clusters.total(values) for values in (contrast.d, contrast.lowest, contrast.highest))
    low, high = _totals(metric, d, lowest, highest, clusters.runs, running=False)
    return low / clusters.rows.sizes, high / clusters.rows.sizes


def band(metric: str, d: Floats, lowest: Floats, highest: Floats, looks: Runs) -> tuple[Floats, Floats]:
    """The two ends for the total gain so far, after each run of steps."""
    low, high = _totals(metric, d, lowest, highest, looks, running=True)
    return low, high
