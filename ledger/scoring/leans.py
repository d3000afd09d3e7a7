"""Two score tests of calibration, after Cox (1958): for bias, and for confidence.

With v = p(1 − p) and p̄ = Σvp / Σv, each is z = Σw(y − p) / √Σvw², where w is 1 for bias and p − p̄ for confidence.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, ndtr

from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs, expand_ranges, ratio
from ledger.scoring.verdicts import MIN_EVENTS, ROUNDING

NO_OUTCOME = -1
"""In place of the run that was tested, for a test of all outcomes together, or where no test was possible."""


class Chances(NamedTuple):
    """Outcomes, each against the rest: the chances p that they were given, whether they happened, and in which events.

    `outcomes` has a run of rows for each forecaster and outcome, and `forecasters` gathers each forecaster's runs.
    Where several outcomes are pooled, an event may appear in a run more than once.
    """

    forecasters: Runs
    outcomes: Runs
    p: Floats
    y: Bools
    event: Ints

    @property
    def certain_misses(self) -> Bools:
        """Where 0% happened, or 100% did not."""
        misses: Bools = self.p == ~self.y
        return misses

    def of_outcomes(self, runs: Ints) -> "Chances":
        """Some of the runs, in an order that keeps the forecasters' own."""
        starts = self.outcomes.starts[runs]
        run, rows = expand_ranges(starts, starts + self.outcomes.sizes[runs])
        return Chances(Runs(self.forecasters.index[runs]), Runs(run), self.p[rows], self.y[rows], self.event[rows])


class ScoreTests(NamedTuple):
    """Results of tests, and the run of the `outcome` that each is of. A negative z is too high, or over-confident."""

    z: Floats
    p_value: Floats
    outcome: Ints


def leans(chances: Chances, cluster: Ints) -> tuple[ScoreTests, ScoreTests]:
    """Each forecaster's clearest bias, and clearest fault of confidence. `cluster` has each event's label, or 0.

    Several outcomes are also tested for confidence all together. The p-values are scaled up (Bonferroni), so that
    holding both against 5% gives bias 2.5% and confidence 2.5%, each shared equally among its tests.
    """
    forecasters, outcomes = chances.forecasters, chances.outcomes
    w, owner, has_several = chances.p - outcomes.each(_centre(chances)), forecasters.index, forecasters.sizes > 1
    is_tested = (outcomes.sizes >= MIN_EVENTS) | ~has_several[owner]
    # A certainty has no variance, so one that missed would otherwise pass for a bias of any size.
    bias = _score_tests(chances, outcomes, np.ones(1), cluster, extra_variance=outcomes.sum(chances.certain_misses))
    confidence = _score_tests(chances, outcomes, w, cluster)
    clearest_bias = _clearest(bias, owner, is_tested)
    if has_several.any():
        together = _score_tests(chances, Runs(owner[outcomes.index]), w, cluster)
        together.outcome[:] = NO_OUTCOME
        confidence = ScoreTests._make(np.append(*columns) for columns in zip(confidence, together, strict=True))
        owner, is_tested = np.append(owner, np.arange(len(forecasters))), np.append(is_tested, has_several)
    return clearest_bias, _clearest(confidence, owner, is_tested)


def _centre(chances: Chances) -> Floats:
    """Each run's p̄, which makes the two tests uncorrelated; ½ if every forecast is a certainty."""
    v = chances.p * (1 - chances.p)
    return np.nan_to_num(ratio(chances.outcomes.sum(v * chances.p), chances.outcomes.sum(v)), nan=0.5)


@np.errstate(divide="ignore", invalid="ignore")
def _score_tests(
    chances: Chances, runs: Runs, w: Floats, cluster: Ints, extra_variance: Floats | float = 0
) -> ScoreTests:
    """For each run, Σw(y − p) over its standard deviation: NaN if both are 0, and infinite if only the deviation is.

    One outcome of an event happens, so the event's Σwy has the moments m_j = Σpw^j, and its variance is m_2 − m_1².
    """
    m1 = chances.p * w
    m2 = m1 * w
    m3, excess, event = m2 * w, chances.y * w - m1, chances.event
    if np.bincount(event).max() > 1:
        events = Clusters(runs, event + 1)
        m1, m2, m3, excess = map(events.total, (m1, m2, m3, excess))
        runs, event = events.runs, np.empty(events.runs.rows, dtype=np.int64)
        event[events.unit] = chances.event
    m1_squared = m1 * m1
    variances = m2 - m1_squared
    independent = runs.sum(variances)
    third_moment = runs.sum(m3 - m1 * (3 * m2 - 2 * m1_squared))

    total = runs.sum(excess)
    total[np.abs(total) <= 1e-9] = 0
    varies = independent > 1e-12 * runs.sum(m2) + 1e-18  # Anything less is the noise of arithmetic.
    variance = independent + (_cluster_allowance(runs, excess, variances, cluster[event]) if cluster.any() else 0)
    # Events that come c together multiply the variance by c, and the skewness by √c.
    skewness = np.where(varies, third_moment / independent**1.5 * np.sqrt(variance / independent), 0)
    z = total / np.sqrt(np.where(varies, variance, 0) + extra_variance)
    return ScoreTests(z, np.minimum(2 * _tail(z, skewness), 1), np.arange(len(runs)))


def _cluster_allowance(runs: Runs, excess: Floats, variances: Floats, label: Ints) -> Floats:
    """The covariance observed within clusters, if positive, plus the most that there could be over (1 + H)².

    H counts the clusters that hold an event a standard deviation or more from what was expected. Until a few do,
    as with rare events, the outcomes cannot show whether a cluster's events come together.
    """
    clusters = Clusters(runs, label)

    def cross_products(values: Floats) -> Floats:
        return clusters.runs.sum(np.square(clusters.total(values)) - clusters.total(np.square(values)))

    deviations = np.sqrt(np.maximum(variances, 0))
    upset = (np.abs(excess) > (1 - 1e-9) * deviations + ROUNDING) & (label > 0)
    upset_clusters = clusters.runs.sum(clusters.total(upset.astype(np.float64)) > 0)
    return np.asarray(np.maximum(cross_products(excess), 0) + cross_products(deviations) / (1 + upset_clusters) ** 2)


def _tail(z: Floats, skewness: Floats) -> Floats:
    """The chance of going as far as z: the normal tail, or on the long side that of a Poisson count as skewed.

    The normal tail alone would take a single long shot that came in for a bias.
    """
    tail: Floats = ndtr(-np.abs(z))
    is_long = z * skewness > 1e-3
    mean = skewness[is_long] ** -2
    tail[is_long] = np.fmax(tail[is_long], gammainc(mean + np.abs(z[is_long]) * np.sqrt(mean), mean))
    return tail


def _clearest(tests: ScoreTests, owner: Ints, is_tested: Bools) -> ScoreTests:
    """Of each forecaster's tests that are possible, the one with the least p-value, and then the largest z."""
    is_possible = is_tested & ~np.isnan(tests.z)
    order = np.lexsort((-np.abs(tests.z), tests.p_value, ~is_possible, owner))
    by_owner = Runs(owner[order])
    clearest, possible = order[by_owner.starts], by_owner.sum(is_possible[order])
    return ScoreTests(
        z=np.where(possible > 0, tests.z[clearest], np.nan),
        p_value=np.where(possible > 0, np.minimum(2 * possible * tests.p_value[clearest], 1), np.nan),
        outcome=np.where(possible > 0, tests.outcome[clearest], NO_OUTCOME),
    )
