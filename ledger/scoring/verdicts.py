"""Turn a gain and its intervals into a verdict in words."""

import numpy as np
from numpy.typing import NDArray

from ledger.scoring.arrays import Bools, Clusters, Floats, Ints
from ledger.scoring.intervals import Estimate, serial_correlation

TOO_FEW = "too few to tell"
BETTER, WORSE = "better", "worse"
AHEAD, BEHIND = "ahead so far", "behind so far"
UNCLEAR = "no clear difference"
BASE_RATE = "only knows the base rate"
DEPENDS = "depends on what was left out"

MIN_EVENTS, MIN_CLUSTERS, MIN_SURPRISES = 20, 10, 10
ROUNDING = 1e-12
"""A gain no larger than this is the noise of arithmetic."""
CORRELATION_Z = 1.645
"""By how many standard errors the correlation of successive gains must exceed what independence gives."""


def ladder(estimate: Estimate, anytime: tuple[Floats, Floats], clusters: Ints, surprises: Ints) -> NDArray[np.object_]:
    """The first verdict whose condition holds. `surprises` counts the events outside the commonest outcome."""
    anytime_low, anytime_high = anytime
    rungs = [
        (~np.isfinite(estimate.gain), ""),
        ((estimate.n < MIN_EVENTS) | (clusters < MIN_CLUSTERS), TOO_FEW),
        (anytime_low > 0, BETTER),
        (anytime_high < 0, WORSE),
        (surprises < MIN_SURPRISES, TOO_FEW),
        (estimate.gain_low > ROUNDING, AHEAD),
        (estimate.gain_high < -ROUNDING, BEHIND),
    ]
    words = np.select([fits for fits, _ in rungs], [word for _, word in rungs], UNCLEAR)
    return np.where(words == "", np.array(None), words.astype(object))


def trails_hindsight(gain: Floats) -> Bools:
    """Whether a forecaster fails to beat hindsight, where there is one."""
    return gain <= ROUNDING


def allow_for_base_rate(verdicts: NDArray[np.object_], hindsight_gain: Floats) -> NDArray[np.object_]:
    """Verdicts against the frequency baseline, where a lead that does not also beat hindsight becomes BASE_RATE."""
    return np.where(is_lead(verdicts) & trails_hindsight(hindsight_gain), BASE_RATE, verdicts)


def is_lead(verdicts: NDArray[np.object_]) -> Bools:
    """Which verdicts are `better` or `ahead so far`."""
    return np.asarray((verdicts == BETTER) | (verdicts == AHEAD))


def allow_for_set_aside(
    verdicts: NDArray[np.object_], worst_gain: Floats, worst_gain_low: Floats
) -> NDArray[np.object_]:
    """Verdicts once the worst case of the forecasts that were set aside is allowed for.

    No lead stands unless the worst case has a positive gain. None is settled unless the worst case's 95% interval
    is above zero, since the gain of a forecaster with no skill is positive almost half of the time.
    """
    unsettled = (verdicts == BETTER) & ~(worst_gain_low > ROUNDING)
    return np.where(is_lead(verdicts) & ~(worst_gain > ROUNDING), DEPENDS, np.where(unsettled, AHEAD, verdicts))


def successive_gains_are_correlated(gain: Floats, clusters: Clusters, time: Ints) -> Bools:
    """For each run of G clusters, whether a cluster's gain resembles the last one's more than luck, ±1/√G, explains."""
    return np.asarray(serial_correlation(gain, clusters, time) * np.sqrt(clusters.runs.sizes) > CORRELATION_Z)


def allow_for_correlation(verdicts: NDArray[np.object_], correlated: Bools, estimate: Estimate) -> NDArray[np.object_]:
    """Where gains are correlated, only `better` and `worse` stand, and only if the widened 95% interval agrees.

    The anytime interval alone would take a long spell of good luck for skill.
    """
    is_settled = ((verdicts == BETTER) & (estimate.gain_low > 0)) | ((verdicts == WORSE) & (estimate.gain_high < 0))
    takes_a_side = is_lead(verdicts) | (verdicts == WORSE) | (verdicts == BEHIND)
    return np.where(correlated & takes_a_side & ~is_settled, UNCLEAR, verdicts)
