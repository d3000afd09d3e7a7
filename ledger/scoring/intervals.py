"""The 95% intervals: padded t for gain, padded Fieller for skill.

The padding is four events' worth of what the outcomes that did not happen would have cost.
It is this project's own construction, supported by simulation alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ledger.scoring.arrays import Clusters, Floats, Ints, ratio
from ledger.scoring.contrast import Contrast

PADDING = 4


class Estimate(NamedTuple):
    """One value per run of rows. What is undefined is NaN."""

    n: Ints
    score: Floats
    reference: Floats
    gain: Floats
    gain_low: Floats
    gain_high: Floats
    skill: Floats
    skill_low: Floats
    skill_high: Floats


def t_quantile(degrees: Ints) -> Floats:
    """Student's 97.5% point; NaN for no degrees of freedom."""
    distinct, which = np.unique(degrees, return_inverse=True)
    return np.asarray(stdtrit(distinct.astype(np.float64), 0.975), dtype=np.float64)[which]


@np.errstate(divide="ignore", invalid="ignore")
def estimate(contrast: Contrast, clusters: Clusters) -> Estimate:
    """Gain and skill with their intervals."""
    rows, units = clusters.rows, clusters.runs
    n, g = rows.sizes, units.sizes
    score, r = rows.mean(contrast.score), rows.mean(contrast.r)
    d = r - score

    others = units.each(n) - clusters.sizes
    e = (clusters.total(contrast.d) - clusters.sizes * units.each(d)) / others
    f = (clusters.total(contrast.r) - clusters.sizes * units.each(r)) / others
    all_d, all_r = rows.mean(contrast.mean_d), rows.mean(contrast.mean_r)
    u_dd = rows.mean(contrast.mean_dd) - 2 * d * all_d + d * d
    u_dr = rows.mean(contrast.mean_dr) - d * all_r - r * all_d + d * r
    u_rr = rows.mean(contrast.mean_rr) - 2 * r * all_r + r * r
    v_dd, v_dr, v_rr = (
        (g - 1) / g * units.sum(products) + PADDING * u / (n * (g - 1))
        for products, u in ((e * e, u_dd), (e * f, u_dr), (f * f, u_rr))
    )

    t = t_quantile(g - 1)
    half = t * np.sqrt(np.maximum(v_dd, 0))
    a, b, c = r * r - t * t * v_rr, d * r - t * t * v_dr, d * d - t * t * v_dd
    a = np.where(a > 0, a, np.nan)
    root = np.sqrt(np.maximum(b * b - a * c, 0))
    skill = np.where(np.isinf(r) | (r == 0), np.nan, 1 - ratio(score, r))
    return Estimate(n, score, r, d, d - half, d + half, skill, (b - root) / a, np.minimum((b + root) / a, 1))
