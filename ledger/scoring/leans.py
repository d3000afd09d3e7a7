"""Two score tests of calibration, after Cox (1958): for bias, and for confidence.

With v = p(1 − p) and p̄ = Σvp / Σv, each is z = Σw(y − p) / √Σvw², where w is 1 for bias and p − p̄ for confidence.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, ndtr

from ledger.scoring.arrays import Bools, Floats, Ints, codes_of, ratio
from ledger.scoring.verdicts import MIN_EVENTS


class Chances(NamedTuple):
    """One outcome against the rest: the chances p that it was given, whether it happened, and in which events.

    Where several outcomes are pooled, an event may appear more than once.
    """

    outcome: str
    p: Floats
    y: Bools
    event: Ints

    @property
    def certain_misses(self) -> Bools:
        """Where 0% happened, or 100% did not."""
        misses: Bools = self.p == ~self.y
        return misses


class ScoreTest(NamedTuple):
    """A test's result. A negative z is too high, or over-confident. `tested` is None for all outcomes together."""

    z: float
    p_value: float
    tested: Chances | None


def leans(outcomes: Sequence[Chances], cluster: Ints) -> tuple[ScoreTest, ScoreTest]:
    """The clearest bias, and the clearest fault of confidence. `cluster` has each event's label, or 0 for none.

    Several outcomes are also tested for confidence all together. The p-values are scaled up (Bonferroni), so that
    holding both against 5% gives bias 2.5% and confidence 2.5%, each shared equally among its tests.
    """
    weights = [chances.p - _centre(chances.p) for chances in outcomes]
    bias, confidence = [], []
    for chances, w in zip(outcomes, weights, strict=True):
        if len(chances.p) >= MIN_EVENTS or len(outcomes) == 1:
            # A certainty has no variance, so one that missed would otherwise pass for a bias of any size.
            bias.append(_score_test(chances, np.ones(1), cluster, extra_variance=chances.certain_misses.sum()))
            confidence.append(_score_test(chances, w, cluster))
    if len(outcomes) > 1:
        together = Chances(
            "",
            p=np.concatenate([chances.p for chances in outcomes]),
            y=np.concatenate([chances.y for chances in outcomes]),
            event=np.concatenate([chances.event for chances in outcomes]),
        )
        confidence.append(_score_test(together, np.concatenate(weights), cluster)._replace(tested=None))
    return _clearest(bias), _clearest(confidence)


def _centre(p: Floats) -> float:
    """p̄, which makes the two tests uncorrelated; ½ if every forecast is a certainty."""
    v = p * (1 - p)
    return float((v * p).sum() / v.sum()) if v.any() else 0.5


def _score_test(chances: Chances, w: Floats, cluster: Ints, extra_variance: float = 0) -> ScoreTest:
    """Σw(y − p) over its standard deviation: NaN if both are 0, and infinite if only the deviation is.

    One outcome of an event happens, so the event's Σwy has the moments m_j = Σpw^j, and its variance is m_2 − m_1².
    """
    m1 = chances.p * w
    m2 = m1 * w
    m3, excess, event = m2 * w, chances.y * w - m1, chances.event
    distinct, which = codes_of(event)
    if len(distinct) < len(event):
        m1, m2, m3, excess = (np.bincount(which, terms).astype(np.float64) for terms in (m1, m2, m3, excess))
        event = distinct
    m1_squared = m1 * m1
    variances = m2 - m1_squared
    independent = variances.sum()
    third_moment = (m3 - m1 * (3 * m2 - 2 * m1_squared)).sum()

    total = excess.sum() if abs(excess.sum()) > 1e-9 else 0.0
    if independent <= 1e-12 * m2.sum() + 1e-18:  # All that is left is the noise of arithmetic.
        z, skewness = float(ratio(total, math.sqrt(extra_variance))), 0.0
    else:
        variance = independent + (_cluster_allowance(excess, variances, cluster[event]) if cluster.any() else 0)
        # Events that come c together multiply the variance by c, and the skewness by √c.
        skewness = third_moment / independent**1.5 * math.sqrt(variance / independent)
        z = total / math.sqrt(variance + extra_variance)
    return ScoreTest(float(z), min(2 * _tail(z, skewness), 1), chances)


def _cluster_allowance(excess: Floats, variances: Floats, label: Ints) -> float:
    """The covariance observed within clusters, if positive, plus the most that there could be over (1 + H)².

    H counts the clusters that hold an event a standard deviation or more from what was expected. Until a few do,
    as with rare events, the outcomes cannot show whether a cluster's events come together.
    """

    def cross_products(values: Floats) -> float:
        return float(np.square(np.bincount(label, values)[1:]).sum() - np.square(values[label > 0]).sum())

    deviations = np.sqrt(np.maximum(variances, 0))
    upset = (np.abs(excess) > (1 - 1e-9) * deviations) & (label > 0)
    upset_clusters = int(np.count_nonzero(np.bincount(label[upset])))
    return max(cross_products(excess), 0) + cross_products(deviations) / (1 + upset_clusters) ** 2


def _tail(z: float, skewness: float) -> float:
    """The chance of going as far as z: the normal tail, or on the long side that of a Poisson count as skewed.

    The normal tail alone would take a single long shot that came in for a bias.
    """
    normal = float(ndtr(-abs(z)))
    if not z * skewness > 1e-3:
        return normal
    mean = skewness**-2
    return max(normal, float(gammainc(mean + abs(z) * math.sqrt(mean), mean)))


def _clearest(tests: Sequence[ScoreTest]) -> ScoreTest:
    possible = [test for test in tests if not math.isnan(test.z)]
    if not possible:
        return ScoreTest(math.nan, math.nan, None)
    clearest = min(possible, key=lambda test: (test.p_value, -abs(test.z)))
    return clearest._replace(p_value=min(2 * len(possible) * clearest.p_value, 1))
