"""Forecasts taken as calls: accuracy, the confusion table, and each outcome's precision, recall and F1."""

import numpy as np
import pandas as pd

from ledger.errors import InvalidInput
from ledger.reports import frames
from ledger.reports.labels import Labels, positive_positions
from ledger.reports.scored import batches
from ledger.reports.selection import Selection
from ledger.scoring import accuracy
from ledger.scoring.arrays import codes_of

TWO_SIDED = "yes/no, y/n, true/false or 1/0"
"""The outcomes to which a threshold applies."""


def tables(selection: Selection, threshold: float) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The summary, the classes and the confusion counts. `thresholded` counts the events called by the threshold."""
    events, labels = selection.events, Labels(selection.events)
    has_positive = positive_positions(events, np.arange(events.size)) != accuracy.NO_POSITIVE
    if threshold != accuracy.THRESHOLD and len(selection.rows) and not has_positive[selection.rows.event].any():
        raise InvalidInput(
            f"A threshold applies only to events whose outcomes are {TWO_SIDED}, and none was scored.",
            "Leave out --threshold to call the likeliest outcome.",
        )
    summary, classes, confusion = [], [], []
    place = np.zeros(len(labels.names), dtype=np.int64)
    for scored in batches(selection, selection.rows):
        event, runs = scored.rows.event, scored.rows.runs
        all_happened, all_called = labels.at(event, events.outcome[event]), labels.at(event, scored.calls(threshold))
        for entrant, start, n in zip(runs.keys, runs.starts, runs.sizes, strict=True):
            mine = slice(start, start + n)
            declared = labels.declared(event[mine])
            k, words = len(declared), frames.texts(labels.names, declared)
            place[declared] = np.arange(k)
            happened, called = place[all_happened[mine]], place[all_called[mine]]
            by_class = accuracy.classes(happened, called, k)
            summary.append(
                {
                    "entrant": entrant,
                    "n": n,
                    "accuracy": (happened == called).mean(),
                    "macro_f1": by_class.f1.mean(),
                    "weighted_f1": by_class.f1 @ by_class.support / n,
                    "thresholded": has_positive[event[mine]].sum(),
                }
            )
            classes.append({"entrant": np.full(k, entrant), "outcome": words, **by_class._asdict()})
            cells, cell = codes_of(happened * k + called)
            pairs = {"happened": words[cells // k], "called": words[cells % k]}
            confusion.append({"entrant": np.full(len(cells), entrant), "n": np.bincount(cell), **pairs})
    return (
        frames.table(selection, summary, ("n", "accuracy", "macro_f1", "weighted_f1", "thresholded")),
        frames.table(selection, classes, ("outcome", *accuracy.Classes._fields)),
        frames.table(selection, confusion, ("happened", "called", "n")),
    )
