"""A forecast against a reference, event by event: all that the intervals need from the loss tables."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ledger.scoring.arrays import Floats, Ints
from ledger.scoring.losses import realised

PADDING_CEILING = -np.log(1e-6)
"""In the padding alone, log loss floors probabilities at 1e-6. No other score reaches this."""


class Contrast(NamedTuple):
    """With R the reference's losses and D = R − the forecaster's: values at the outcome, extremes, and means over k."""

    score: Floats
    r: Floats
    d: Floats
    lowest: Floats
    highest: Floats
    mean_d: Floats
    mean_r: Floats
    mean_dd: Floats
    mean_dr: Floats
    mean_rr: Floats

    @classmethod
    def of(cls, mine: Floats, theirs: Floats, outcome: Ints) -> Self:
        """From two `[n, K]` loss tables."""
        score, r = realised(mine, outcome), realised(theirs, outcome)
        with np.errstate(invalid="ignore"):
            gains, d = theirs - mine, r - score
        lowest, highest = gains.min(axis=1), gains.max(axis=1)
        if max(mine.max(initial=0), theirs.max(initial=0)) > PADDING_CEILING:
            theirs = np.minimum(theirs, PADDING_CEILING)
            gains = theirs - np.minimum(mine, PADDING_CEILING)
        k = mine.shape[1]
        products = (np.einsum("ik,ik->i", a, b) / k for a, b in ((gains, gains), (gains, theirs), (theirs, theirs)))
        return cls(score, r, d, lowest, highest, gains.mean(axis=1), theirs.mean(axis=1), *products)

    @classmethod
    def merged(cls, parts: Sequence[tuple[Ints, Self]], n: int) -> Self:
        """Parts that each cover some of `n` rows, put together in row order."""
        if len(parts) == 1:
            return parts[0][1]
        whole = np.empty((len(cls._fields), n))
        for rows, part in parts:
            whole[:, rows] = part
        return cls(*whole)
