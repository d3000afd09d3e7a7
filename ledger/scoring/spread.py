"""How much skill varies across groups, beside what luck alone would give.

The test is Cochran's Q (1954). The padding and the floor in each group's variance are this project's own.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs
from ledger.scoring.contrast import Contrast
from ledger.scoring.intervals import PADDING, Estimate, padding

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
def spread(
    contrast: Contrast, clusters: Clusters, by_group: Estimate, sets: Runs, pooled: Floats, *, overlap: bool = False
) -> Spread:
    """Describe the groups' skills θ_g, and test Q = Σ (θ_g − θ̄)² / v_g against χ².

    `clusters.rows` are the groups, `sets` gathers each forecaster's groups, and `pooled` is each set's skill.
    The test takes the groups to be independent, so where they `overlap` it is withheld, and so is `luck_sd`.
    """
    skill = by_group.skill
    described, tested = clusters.rows.sizes >= 2, clusters.runs.sizes >= 2
    described_count, tested_count = sets.sum(described), sets.sum(tested)

    mean = sets.sum_where(described, skill) / described_count
    squares = sets.sum_where(described, np.square(skill - sets.each(mean)))
    described_skill = np.where(described, skill, np.nan)

    v = _luck_variance(contrast, clusters, by_group, sets, np.repeat(pooled, sets.sizes), tested)
    weighted_mean = sets.sum_where(tested, skill / v) / sets.sum_where(tested, 1 / v)
    q = sets.sum_where(tested, np.square(skill - sets.each(weighted_mean)) / v)
    return Spread(
        groups=described_count.astype(np.int64),
        ahead=sets.sum_where(described, by_group.gain > 0).astype(np.int64),
        mean=mean,
        sd=np.where(described_count >= 2, np.sqrt(squares / (described_count - 1)), np.nan),
        min=np.fmin.reduceat(described_skill, sets.starts),
        max=np.fmax.reduceat(described_skill, sets.starts),
        luck_sd=np.where(
            (tested_count >= 2) & (not overlap), np.sqrt(sets.sum_where(tested, v) / tested_count), np.nan
        ),
        p_value=np.where((tested_count >= 3) & (not overlap), chdtrc(np.maximum(tested_count - 1, 1), q), np.nan),
    )


def _luck_variance(
    contrast: Contrast, clusters: Clusters, by_group: Estimate, sets: Runs, theta: Floats, tested: Bools
) -> Floats:
    """v_g = max(s²_g + pad_g, s²) / (n_g r̄_g²), where s²_g is the variance in group g of u_i = d_i − θ r_i."""
    n, g = clusters.rows.sizes, clusters.runs.sizes
    u = contrast.d - clusters.rows.each(theta) * contrast.r
    u_mean = by_group.gain - theta * by_group.reference
    # n times the jackknife variance of the mean, which without clusters is the sample variance.
    variance = n * clusters.jackknife(np.square(clusters.influence(u, u_mean)))
    pooled_variance = sets.sum_where(tested, (g - 1) * variance) / sets.sum_where(tested, g - 1)

    moments = padding(contrast, clusters.rows, by_group.gain, by_group.reference)
    mean_square = moments.dd - 2 * theta * moments.dr + theta**2 * moments.rr  # Of D[i,k] − θ R[i,k] − ū_g.
    # The padding grows by the root of the clusters' mean size, or a few large ones would give false calls.
    pad = PADDING * mean_square * np.sqrt(n / g) / (g - 1)
    v: Floats = np.maximum(variance + pad, sets.each(pooled_variance)) / (n * by_group.reference**2)
    return v
