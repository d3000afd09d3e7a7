"""Forecasts as calls."""

from typing import NamedTuple

import numpy as np

from ledger.scoring.arrays import Bools, Floats, Ints, ratio


def calls(p: Floats, yes_no: Bools, threshold: float) -> Ints:
    """Yes at p ≥ threshold on a yes/no event; otherwise the likeliest outcome, the first declared in a tie."""
    return np.where(yes_no, np.round(p[:, 0], 12) < threshold, p.argmax(axis=1))


class Classes(NamedTuple):
    """One value per outcome. A share of nothing is 0."""

    support: Ints
    precision: Floats
    recall: Floats
    f1: Floats


def classes(happened: Ints, called: Ints, outcomes: int) -> Classes:
    """Precision, recall and F1 = 2TP / (2TP + FP + FN)."""
    support, made = np.bincount(happened, minlength=outcomes), np.bincount(called, minlength=outcomes)
    right = np.bincount(happened[happened == called], minlength=outcomes)
    shares = (ratio(right, made), ratio(right, support), ratio(2 * right, support + made))
    return Classes(support, *(np.nan_to_num(share) for share in shares))
