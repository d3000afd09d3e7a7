"""Forecasts as calls."""

from typing import NamedTuple

import numpy as np

from ledger.scoring.arrays import Floats, Ints, ratio

THRESHOLD = 0.5
NO_POSITIVE = -1
"""In place of the positive outcome's position, for an event that has none."""


def calls(p: Floats, positive: Ints, threshold: float) -> Ints:
    """The position of the outcome that each forecast calls.

    Where one of two outcomes is the positive one, it is called at p ≥ threshold, and otherwise the other is.
    Any other forecast calls its likeliest outcome, the first declared in a tie.
    """
    likeliest: Ints = p.argmax(axis=1)
    if p.shape[1] > 2:
        return likeliest
    reached = np.round(np.where(positive == 1, p[:, 1], p[:, 0]), 12) >= threshold
    return np.where(positive == NO_POSITIVE, likeliest, np.where(reached, positive, 1 - positive))


class Classes(NamedTuple):
    """One value per outcome. A share of nothing is 0."""

    support: Ints
    precision: Floats
    recall: Floats
    f1: Floats


def classes(happened: Ints, called: Ints, outcomes: int) -> Classes:
    """Precision = TP / (TP + FP), recall = TP / (TP + FN) and F1 = 2TP / (2TP + FP + FN) (van Rijsbergen 1979)."""
    support, times_called = np.bincount(happened, minlength=outcomes), np.bincount(called, minlength=outcomes)
    true_positives = np.bincount(happened[happened == called], minlength=outcomes)
    return Classes(
        support,
        precision=np.nan_to_num(ratio(true_positives, times_called)),
        recall=np.nan_to_num(ratio(true_positives, support)),
        f1=np.nan_to_num(ratio(2 * true_positives, support + times_called)),
    )
