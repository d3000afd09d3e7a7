"""Turn chances into a called outcome, and score the calls: precision, recall, F1, ROC AUC and average precision."""

from typing import NamedTuple

import numpy as np

from ledger.scoring.arrays import Bools, Floats, Ints, Runs, pair_key, ratio

THRESHOLD = 0.5
NO_POSITIVE = -1
"""In place of the positive outcome's position, for an event that has none."""

_PLACES = 12
"""Chances are rounded before they meet a threshold, so that 1 − 0.7 reaches 0.3."""


def calls(p: Floats, positive: Ints, threshold: float) -> Ints:
    """The position of the outcome that each forecast calls.

    Where one of two outcomes is the positive one, it is called at p ≥ threshold, and otherwise the other is.
    Any other forecast calls its likeliest outcome, the first declared in a tie.
    """
    if p.shape[1] > 2:
        return np.asarray(p.argmax(axis=1))
    likeliest = p[:, 1] > p[:, 0]
    reached = np.round(np.where(positive == 1, p[:, 1], p[:, 0]), _PLACES) >= threshold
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
    return _shares(true_positives, support, times_called)


def _shares(true_positives: Ints, support: Ints, times_called: Ints) -> Classes:
    return Classes(
        support,
        precision=np.nan_to_num(ratio(true_positives, times_called)),
        recall=np.nan_to_num(ratio(true_positives, support)),
        f1=np.nan_to_num(ratio(2 * true_positives, support + times_called)),
    )


class Separation(NamedTuple):
    """How well chances put the events that happened above those that did not. One value per run of rows."""

    roc_auc: Floats
    average_precision: Floats


def separation(runs: Runs, p: Floats, y: Bools) -> Separation:
    """The area under the ROC curve, with ties as halves, and AP = Σ (R_j − R_{j−1}) P_j over the distinct chances.

    Both are NaN for a run with no positives, and the area is also NaN for one with no negatives.
    """
    order = runs.order_by(-p)
    p, y, place = p[order], y[order], runs.place
    ties = runs.split_on_change(p)
    tie_runs, hits, positives = Runs(runs.index[ties.starts]), ties.sum(y), runs.sum(y)
    hits_so_far = np.cumsum(hits) - tie_runs.each(np.cumsum(positives) - positives)
    called_so_far = place[ties.starts] + ties.sizes
    pairs_in_order = tie_runs.sum((ties.sizes - hits) * (hits_so_far - hits / 2))
    return Separation(
        roc_auc=ratio(pairs_in_order, positives * (runs.sizes - positives)),
        average_precision=ratio(tie_runs.sum(hits * hits_so_far / called_so_far), positives),
    )


class AtThresholds(NamedTuple):
    """One value for each run of rows and threshold, with each run's together. A share of nothing is 0."""

    threshold: Floats
    called: Ints
    precision: Floats
    recall: Floats
    f1: Floats
    accuracy: Floats


def at_thresholds(runs: Runs, p: Floats, y: Bools, thresholds: Floats) -> AtThresholds:
    """What calling the positive outcome at each of some rising thresholds would give."""
    steps = len(thresholds) + 1
    cell = pair_key(runs.index, np.searchsorted(thresholds, np.round(p, _PLACES), side="right"), steps)

    def count_reaching(cells: Ints) -> Ints:
        """For each run and threshold, how many of these rows have a chance at or above it."""
        counts = np.bincount(cells, minlength=len(runs) * steps).reshape(len(runs), steps)
        return np.cumsum(counts[:, ::-1], axis=1)[:, -2::-1].ravel()

    called, true_positives = count_reaching(cell), count_reaching(cell[y])
    n, support = (np.repeat(values, len(thresholds)) for values in (runs.sizes, runs.sum(y).astype(np.int64)))
    shares = _shares(true_positives, support, called)
    right = n - support - called + 2 * true_positives
    return AtThresholds(np.tile(thresholds, len(runs)), called, shares.precision, shares.recall, shares.f1, right / n)
