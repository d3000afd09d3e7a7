"""Scores for forecasts of a number, given as quantiles.

Throughout, `levels` is `[J]` and rises, `q` is `[n, J]` and never falls along a row, and `y` is `[n]`.
The weighted interval score and its parts are those of Bracher, Ray, Gneiting and Reich (2021).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from ledger.core import kinds
from ledger.scoring.arrays import Bools, Floats, row_batches
from ledger.scoring.contrast import Contrast

_ADVICE_RISK = 0.025
"""The most often that ranges of the right width are told to widen, or to narrow."""
_CELLS_AT_ONCE = 2**17
"""Few enough that a batch's loss tables take a few megabytes."""


class Parts(NamedTuple):
    """The three terms whose sum is WIS."""

    dispersion: Floats
    overprediction: Floats
    underprediction: Floats


class CentralRange(NamedTuple):
    """A range with equal tails. `coverage` is a share, such as 0.8; `lower` and `upper` are positions in the levels."""

    coverage: float
    lower: int
    upper: int


class _LossTables(NamedTuple):
    """Two forecasts' WIS, were the outcome at each of the quantiles of either. All are `[n, 2J]`."""

    outcomes: Floats
    is_reference_quantile: Bools
    losses: Floats
    reference_losses: Floats


def wis(levels: Floats, q: Floats, y: Floats) -> Floats:
    """The weighted interval score: 2 · mean_j max(τ_j u_j, (τ_j − 1) u_j), with u_j = y − q_j."""
    error = y[:, None] - q
    return np.asarray(2 * np.einsum("ij->i", np.maximum(levels * error, (levels - 1) * error)) / len(levels))


def parts(levels: Floats, q: Floats, y: Floats) -> Parts:
    """WIS split into the ranges' width, and how far they lay above and below the outcome. NaN for asymmetric levels."""
    ranges, has_median = central_ranges(levels), _median_position(levels) is not None
    if 2 * len(ranges) + has_median != len(levels):
        return Parts(*np.full((3, len(y)), np.nan))
    lower_positions = [central.lower for central in ranges]
    lower, upper = q[:, lower_positions], q[:, [central.upper for central in ranges]]
    dispersion = ((upper - lower) * levels[lower_positions]).sum(axis=1)
    over = np.maximum(lower - y[:, None], 0).sum(axis=1)
    under = np.maximum(y[:, None] - upper, 0).sum(axis=1)
    if has_median:
        m = median(levels, q)
        over = over + np.maximum(m - y, 0) / 2
        under = under + np.maximum(y - m, 0) / 2
    divisor = len(levels) / 2  # K + ½ with a median, and K without.
    return Parts(dispersion / divisor, over / divisor, under / divisor)


def bias(levels: Floats, q: Floats, y: Floats) -> Floats:
    """From −1, where every quantile was too low, to 1, where every one was too high.

    With no median, it is NaN for an outcome between the two levels around ½, which could lie on either side.
    """
    padded_levels = np.concatenate(([0], levels, [1]))
    highest_not_above = padded_levels[(q <= y[:, None]).sum(axis=1)]
    lowest_not_below = padded_levels[(q < y[:, None]).sum(axis=1) + 1]
    is_below_median = y < q[:, levels <= 0.5].max(axis=1, initial=-np.inf)
    is_above_median = y > q[:, levels >= 0.5].min(axis=1, initial=np.inf)
    otherwise = np.where(median_error(levels, q, y) == 0, 0, np.nan)
    biases: Floats = np.select(
        [is_below_median, is_above_median], [1 - 2 * highest_not_above, 1 - 2 * lowest_not_below], otherwise
    )
    return biases


def median(levels: Floats, q: Floats) -> Floats:
    """Each forecast's median, m. NaN if ½ is not among the levels."""
    position = _median_position(levels)
    return np.full(len(q), np.nan) if position is None else q[:, position]


def median_error(levels: Floats, q: Floats, y: Floats) -> Floats:
    """The absolute error of the median, |m − y|. NaN if ½ is not among the levels."""
    errors: Floats = np.abs(median(levels, q) - y)
    return errors


def central_ranges(levels: Floats) -> list[CentralRange]:
    """Every pair of levels τ and 1 − τ, narrowest first."""
    positions = {round(float(level), kinds.LEVEL_DECIMALS): position for position, level in enumerate(levels)}
    return [CentralRange(span.chance, int(span.low), int(span.high)) for span in kinds.central_ranges(positions)]


def width_advice(covered: float, n: float, coverage: float) -> str:
    """Whether ranges should be "wider" or "narrower", or "" if an exact binomial test puts the count down to luck."""
    missed = n - covered
    if missed > 0 and betainc(missed, covered + 1, 1 - coverage) < _ADVICE_RISK:
        return "wider"
    if covered > 0 and betainc(covered, missed + 1, coverage) < _ADVICE_RISK:
        return "narrower"
    return ""


def worst_outcome(levels: Floats, q: Floats, reference_q: Floats) -> Floats:
    """For each forecast, an outcome at which its gain, the reference's WIS less its own, is least.

    The gain is linear between quantiles and flat beyond them, and it bends upwards only at the reference's.
    """
    outcome = np.empty(len(q))
    for rows in row_batches(len(q), len(levels), _CELLS_AT_ONCE):
        tables = _loss_tables(levels, q[rows], reference_q[rows])
        gains = tables.reference_losses - tables.losses
        worst = np.where(tables.is_reference_quantile, gains, np.inf).argmin(axis=1)
        outcome[rows] = tables.outcomes[np.arange(len(worst)), worst]
    return outcome


def contrast(levels: Floats, q: Floats, reference_q: Floats, y: Floats, scale: Floats | None = None) -> Contrast:
    """A forecast against a reference, in WIS over any `scale`, with both forecasts' quantiles as the outcomes k."""
    lowest, highest, mean_d, mean_r, mean_dd, mean_dr, mean_rr = np.empty((7, len(y)))
    for rows in row_batches(len(q), len(levels), _CELLS_AT_ONCE):
        tables = _loss_tables(levels, q[rows], reference_q[rows])
        # Short rows are summed several times faster when the table is laid out by column.
        gains = np.asfortranarray(tables.reference_losses - tables.losses)
        losses = np.asfortranarray(tables.reference_losses)
        lowest[rows], highest[rows] = gains.min(axis=1), gains.max(axis=1)
        mean_d[rows], mean_r[rows] = gains.mean(axis=1), losses.mean(axis=1)
        mean_dd[rows], mean_rr[rows] = (gains * gains).mean(axis=1), (losses * losses).mean(axis=1)
        mean_dr[rows] = (gains * losses).mean(axis=1)
    score, r = wis(levels, q, y), wis(levels, reference_q, y)
    raw = Contrast(score, r, r - score, lowest, highest, mean_d, mean_r, mean_dd, mean_dr, mean_rr)
    return raw if scale is None else raw.divided_by(scale)


def _median_position(levels: Floats) -> int | None:
    positions = np.flatnonzero(np.round(levels, kinds.LEVEL_DECIMALS) == 0.5)
    return int(positions[0]) if len(positions) else None


def _loss_tables(levels: Floats, q: Floats, reference_q: Floats) -> _LossTables:
    """Both losses at all 2J quantiles, by adding up slopes: past c of its quantiles, WIS rises by 2(c/J + τ̄ − 1)."""
    both = np.concatenate((q, reference_q), axis=1)
    order = np.argsort(both, axis=1, kind="stable")
    outcomes, is_reference_quantile = np.take_along_axis(both, order, axis=1), order >= len(levels)
    gaps = np.diff(outcomes, axis=1)

    def losses(quantiles: Floats, is_own: Bools) -> Floats:
        slopes = 2 * (np.cumsum(is_own[:, :-1], axis=1) / len(levels) + levels.mean() - 1)
        return np.cumsum(np.column_stack((wis(levels, quantiles, outcomes[:, 0]), slopes * gaps)), axis=1)

    return _LossTables(
        outcomes, is_reference_quantile, losses(q, ~is_reference_quantile), losses(reference_q, is_reference_quantile)
    )
