"""Forecasts taken as calls: accuracy, the confusion table, and each outcome's precision, recall and F1."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.analysis.select import Selection
from ledger.errors import InvalidInput, option
from ledger.reports import frames
from ledger.reports.meta import ReportMeta, describe
from ledger.scoring import accuracy
from ledger.scoring.arrays import codes_of, pair_key

TWO_SIDED = "yes/no, y/n, true/false or 1/0"
"""The outcomes to which a threshold applies."""


@dataclass(frozen=True, repr=False, eq=False)
class AccuracyReport:
    """The tables of docs/reports.md. In the summary, `thresholded` counts the events that the threshold called."""

    meta: ReportMeta
    summary: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame


def accuracy_report(selection: Selection, threshold: float) -> AccuracyReport:
    """Call the positive outcome at `threshold` or more, or else the likeliest, and count the calls."""
    table, events = selection.table, selection.dataset.events
    labels, has_positive = events.labels, events.positive != accuracy.NO_POSITIVE
    if threshold != accuracy.THRESHOLD and len(table) and not has_positive[table.event].any():
        raise InvalidInput(
            f"A threshold applies only to events whose outcomes are {TWO_SIDED}, and none was scored.",
            f"Leave out {option('threshold')} to call the likeliest outcome.",
        )
    calls = np.concatenate([table.event[:0], *(table[batch].calls(threshold) for batch in table.batches())])
    happened_label, called_label = labels.at(table.event, table.outcome), labels.at(table.event, calls)
    summary, classes, confusion = [], [], []
    class_of_label = np.zeros(len(labels.names), dtype=np.int64)
    for entrant, rows in table.by_entrant.slices():
        declared = labels.declared(table.event[rows])
        class_count, words = len(declared), frames.decode(labels.names, declared)
        class_of_label[declared] = np.arange(class_count)
        happened, called = class_of_label[happened_label[rows]], class_of_label[called_label[rows]]
        by_class = accuracy.classes(happened, called, class_count)
        summary.append(
            {
                "entrant": entrant,
                "n": len(called),
                "accuracy": (happened == called).mean(),
                "macro_f1": by_class.f1.mean(),
                "weighted_f1": by_class.f1 @ by_class.support / len(called),
                "thresholded": has_positive[table.event[rows]].sum(),
            }
        )
        classes.append({"entrant": np.full(class_count, entrant), "outcome": words, **by_class._asdict()})
        cells, cell = codes_of(pair_key(happened, called, class_count))
        pairs = {"happened": words[cells // class_count], "called": words[cells % class_count]}
        confusion.append({"entrant": np.full(len(cells), entrant), "n": np.bincount(cell), **pairs})
    return AccuracyReport(
        describe(selection, threshold=threshold),
        frames.entrant_frame(table.entrants, summary, ("n", "accuracy", "macro_f1", "weighted_f1", "thresholded")),
        frames.entrant_frame(table.entrants, classes, ("outcome", *accuracy.Classes._fields)),
        frames.entrant_frame(table.entrants, confusion, ("happened", "called", "n")),
    )
