"""How much skill varies across groups, beside what luck alone would give."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from ledger.scoring.arrays import Clusters, Floats, Ints, Runs
from ledger.scoring.contrast import Contrast
from ledger.scoring.intervals import PADDING, Estimate

SIGNIFICANCE = 0.05


class Spread(NamedTuple):
    """One value per set of groups, over its groups of two or more events."""

    groups: Ints
    ahead: Ints
    mean: Floats
    sd: Floats
    min: Floats
    max: Floats
    luck_sd: Floats
    p_value: Floats


@np.errstate(divide="ignore", invalid="ignore")
def spread(contrast: Contrast, clusters: Clusters, found: Estimate, sets: Runs, pooled: Floats) -> Spread:
    """`clusters.rows` are the groups, `found` their estimates, and `sets` gathers each forecaster's groups."""
    rows, units = clusters.rows, clusters.runs
    n, g, skill = rows.sizes, units.sizes, found.skill
    theta = np.repeat(pooled, sets.sizes)
    counts, tested = n >= 2, g >= 2

    def over(which: np.ndarray, values: np.ndarray | float) -> Floats:
        return sets.sum(np.where(which, values, 0))

    groups = over(counts, 1)
    mean = over(counts, skill) / groups
    sd = np.sqrt(over(counts, np.square(skill - sets.each(mean))) / np.where(groups > 1, groups - 1, np.nan))
    kept = np.where(counts, skill, np.nan)

    u_bar = found.gain - theta * found.reference
    residuals = clusters.total(contrast.d - rows.each(theta) * contrast.r) - clusters.sizes * units.each(u_bar)
    # Without clusters this is the sample variance of u; with them, n times the jackknife variance of its mean.
    variance = n * (g - 1) / g * units.sum(np.square(residuals / (units.each(n) - clusters.sizes)))
    squares = rows.mean(contrast.mean_dd) - 2 * theta * rows.mean(contrast.mean_dr)
    squares += theta * theta * rows.mean(contrast.mean_rr)
    padding = squares - 2 * u_bar * (rows.mean(contrast.mean_d) - theta * rows.mean(contrast.mean_r)) + u_bar * u_bar
    # With clusters the padding grows by the root of their mean size, or few large ones would give false calls.
    pooled_variance = over(tested, (g - 1) * variance) / over(tested, g - 1)
    v = np.maximum(variance + PADDING * padding * np.sqrt(n / g) / (g - 1), sets.each(pooled_variance)) / (
        n * found.reference**2
    )
    centre = over(tested, skill / v) / over(tested, 1 / v)
    q = over(tested, np.square(skill - sets.each(centre)) / v)
    k = over(tested, 1)
    return Spread(
        groups.astype(np.int64),
        over(counts, found.gain > 0).astype(np.int64),
        mean,
        sd,
        np.fmin.reduceat(kept, sets.starts),
        np.fmax.reduceat(kept, sets.starts),
        np.where(k >= 2, np.sqrt(over(tested, v) / k), np.nan),
        np.where(k >= 3, chdtrc(np.maximum(k - 1, 1), q), np.nan),
    )
