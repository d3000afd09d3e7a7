"""Forecasts taken as calls: accuracy, the confusion table, and each outcome's precision, recall and F1."""

import numpy as np
import pandas as pd

from ledger.reports import frames
from ledger.reports.labels import Labels
from ledger.reports.scored import batches
from ledger.reports.selection import Selection
from ledger.scoring import accuracy
from ledger.scoring.arrays import codes_of


def tables(selection: Selection, threshold: float) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The summary, the classes and the confusion counts."""
    labels = Labels(selection.events)
    summary, classes, confusion = [], [], []
    place = np.zeros(len(labels.names), dtype=np.int64)
    for scored in batches(selection, selection.rows):
        event, runs = scored.rows.event, scored.rows.runs
        all_happened, all_called = (
            labels.at(event, selection.events.outcome[event]),
            labels.at(event, scored.calls(threshold)),
        )
        for entrant, start, n in zip(runs.keys, runs.starts, runs.sizes, strict=True):
            mine = slice(start, start + n)
            declared = labels.declared(event[mine])
            k, words = len(declared), frames.texts(labels.names, declared)
            place[declared] = np.arange(k)
            happened, called = place[all_happened[mine]], place[all_called[mine]]
            each = accuracy.classes(happened, called, k)
            means = {"macro_f1": each.f1.mean(), "weighted_f1": each.f1 @ each.support / n}
            summary.append({"entrant": entrant, "n": n, "accuracy": (happened == called).mean(), **means})
            classes.append({"entrant": np.full(k, entrant), "outcome": words, **each._asdict()})
            cells, cell = codes_of(happened * k + called)
            pairs = {"happened": words[cells // k], "called": words[cells % k]}
            confusion.append({"entrant": np.full(len(cells), entrant), "n": np.bincount(cell), **pairs})
    return (
        frames.table(selection, summary, ("n", "accuracy", "macro_f1", "weighted_f1")),
        frames.table(selection, classes, ("outcome", *accuracy.Classes._fields)),
        frames.table(selection, confusion, ("happened", "called", "n")),
    )
