"""The 95% intervals: Student's t for gain, and Fieller's (1954) for skill.

Both rest on a jackknife over clusters, with a padding and, for rare events, a floor. Those two are this project's
own constructions, supported by simulation alone. The notation is that of docs/methods.md.
"""

from typing import NamedTuple

import numpy as np

from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs, codes_of, pair_key, ratio
from ledger.scoring.contrast import Contrast

PADDING = 4
"""How many events' worth of the outcomes that might have happened is added to the variance."""
RARE_SHARE, RARE_COUNT = 0.1, 100
"""Events are rare while surprises are under this share of them, and would fill fewer than this many clusters."""
MAX_CORRELATION = 0.9
"""A cap on the correlation of successive gains, which keeps the widened interval finite."""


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


class Moments(NamedTuple):
    """The second moments of gain (d) and the reference's loss (r), for each run of rows."""

    dd: Floats
    dr: Floats
    rr: Floats

    def plus(self, weight: Floats, other: "Moments") -> "Moments":
        """These, plus a multiple of the others."""
        return Moments(self.dd + weight * other.dd, self.dr + weight * other.dr, self.rr + weight * other.rr)


@np.errstate(divide="ignore", invalid="ignore")
def estimate(
    contrast: Contrast, clusters: Clusters, surprises: Ints | None = None, time: Ints | None = None
) -> Estimate:
    """Gain, d̄ ± t √V_dd, and skill, d̄/r̄, with their intervals.

    The floor for rare events needs `surprises`, from `count_surprises`, and a contrast that was given the chances.
    With each row's `time`, the intervals are widened as far as the gains of successive clusters are correlated.
    """
    n, g = clusters.rows.sizes, clusters.runs.sizes
    score, r = clusters.rows.mean(contrast.score), clusters.rows.mean(contrast.r)
    d = r - score

    u = padding(contrast, clusters.rows, d, r)
    v = _jackknife(contrast, clusters, d, r).plus(PADDING / (n * (g - 1)), u)
    if surprises is not None:
        rare = (g > 1) & (surprises < RARE_SHARE * n) & (surprises * g < RARE_COUNT * n)
        if rare.any():
            w = _rare_event_floor(contrast, clusters, surprises, rare)
            v = v.plus(np.where(w.dd > v.dd, 1 - v.dd / w.dd, 0), w)

    t = t_quantile(g - 1)
    if time is not None:
        phi = np.clip(serial_correlation(contrast.d, clusters, time), 0, MAX_CORRELATION)
        t = t * np.sqrt((1 + phi) / (1 - phi))
    half_width = t * np.sqrt(np.maximum(v.dd, 0))
    skill = np.where(np.isinf(r) | (r == 0), np.nan, 1 - ratio(score, r))
    return Estimate(n, score, r, d, d - half_width, d + half_width, skill, *_fieller(d, r, v, t))


@np.errstate(invalid="ignore")
def serial_correlation(gain: Floats, clusters: Clusters, time: Ints) -> Floats:
    """For each run of rows, φ* = φ + (1 + 4φ)/G; or 0 where the gains do not vary.

    φ is the lag-1 autocorrelation of the clusters' gains, in order of their earliest `time`. By itself it runs low.
    """
    runs = clusters.runs
    if clusters.unit is not None:
        earliest = np.full(runs.rows, np.iinfo(np.int64).max)
        np.minimum.at(earliest, clusters.unit, time)
        time = earliest
    excess = clusters.total(gain - clusters.rows.each(clusters.rows.mean(gain)))[np.lexsort((time, runs.index))]
    phi = ratio(runs.sum_where(runs.place > 0, excess * np.roll(excess, 1)), runs.sum(excess * excess))
    return np.nan_to_num(phi + (1 + 4 * phi) / runs.sizes)


def t_quantile(degrees: Ints) -> Floats:
    """Student's 97.5% point; NaN for no degrees of freedom."""
    from scipy.special import stdtrit  # Here, so that a report can load scipy while the database works.

    distinct, which = np.unique(degrees, return_inverse=True)
    return np.asarray(stdtrit(distinct.astype(np.float64), 0.975), dtype=np.float64)[which]


def count_surprises(runs: Runs, outcome_set: Ints, outcome: Ints) -> Ints:
    """For each run of rows, the number of events outside the commonest outcome of their outcome set."""
    set_count, outcome_count = outcome_set.max(initial=0) + 1, outcome.max(initial=0) + 1
    cells, cell = codes_of(pair_key(pair_key(runs.index, outcome_set, set_count), outcome, outcome_count))
    sets = Runs(cells // outcome_count)
    commonest = np.maximum.reduceat(np.bincount(cell), sets.starts)
    return runs.sizes - Runs(sets.keys // set_count).sum(commonest).astype(np.int64)


def padding(contrast: Contrast, rows: Runs, d: Floats, r: Floats) -> Moments:
    """U_dd = mean_i mean_k (D[i,k] − d̄)², and likewise U_dr and U_rr with R[i,k] − r̄, multiplied out."""
    mean_d, mean_r = rows.mean(contrast.mean_d), rows.mean(contrast.mean_r)
    return Moments(
        dd=rows.mean(contrast.mean_dd) - 2 * d * mean_d + d * d,
        dr=rows.mean(contrast.mean_dr) - d * mean_r - r * mean_d + d * r,
        rr=rows.mean(contrast.mean_rr) - 2 * r * mean_r + r * r,
    )


def _jackknife(contrast: Contrast, clusters: Clusters, d: Floats, r: Floats) -> Moments:
    """(G − 1)/G · Σ e_g², and likewise with e_g f_g and f_g²."""
    e, f = clusters.influence(contrast.d, d), clusters.influence(contrast.r, r)
    return Moments(clusters.jackknife(e * e), clusters.jackknife(e * f), clusters.jackknife(f * f))


def _rare_event_floor(contrast: Contrast, clusters: Clusters, surprises: Ints, rare: Bools) -> Moments:
    """W_dd = a c Σ_i Var(D[i,k]) / n², with k drawn from the mean forecast, and likewise W_dr and W_rr.

    A run that happens to hold few rare outcomes looks steadier than it is; the forecasts show what it missed.
    c allows for upsets that come together, and a for forecasts that expect more than the outcomes make credible.
    Only the rows of rare runs are read, and W is 0 for the others.
    """
    wanted = np.repeat(rare, clusters.rows.sizes)
    implied = contrast.implied(wanted)
    rows = clusters.rows if rare.all() else Runs(clusters.rows.index[wanted])
    n, g, s = rows.sizes, clusters.runs.sizes[rare], surprises[rare]

    c = np.ones(len(rows))
    if clusters.unit is not None:
        unit = clusters.unit[wanted]
        upsets_in_cluster = np.bincount(unit, implied.upset)[unit]
        c = (rows.sum(implied.upset * upsets_in_cluster) + n / g) / (rows.sum(implied.upset) + 1)
    most_credible = s + 2 * np.sqrt(c * s) + 4 * c
    a = np.minimum(1, most_credible / rows.sum(implied.upset_chance))

    floor = np.zeros((3, len(rare)))
    floor[:, rare] = [a * c * rows.mean(terms) / n for terms in (implied.var_d, implied.cov_dr, implied.var_r)]
    return Moments(*floor)


def _fieller(d: Floats, r: Floats, v: Moments, t: Floats) -> tuple[Floats, Floats]:
    """(B ∓ √(B² − AC)) / A, capped at 1. There is no interval if A ≤ 0."""
    a, b, c = r * r - t * t * v.rr, d * r - t * t * v.dr, d * d - t * t * v.dd
    a = np.where(a > 0, a, np.nan)
    root = np.sqrt(np.maximum(b * b - a * c, 0))
    return (b - root) / a, np.minimum((b + root) / a, 1)
