"""Losses forecast by forecast, so that any total can be traced to its rows."""

import numpy as np
import pandas as pd

from ledger.errors import InvalidInput
from ledger.reports import frames
from ledger.reports.references import Against, References
from ledger.reports.scored import Scored, batches
from ledger.reports.selection import Rows, Selection
from ledger.scoring.arrays import Floats
from ledger.scoring.metrics import METRICS
from ledger.wording import counted


def usable_metric(selection: Selection, asked: str | None) -> str:
    """The metric asked for; else the ledger's, or Brier if that is RPS and an event in the selection is not ordered."""
    ordered, primary = selection.events.ordered, selection.snapshot.header.metric
    if asked == "rps" and len(selection.rows) and not ordered[selection.scored].any():
        raise InvalidInput(
            "RPS applies only to ordered events, and none was scored.", "Use --metric brier or log_loss."
        )
    if asked or primary != "rps":
        return asked or primary
    return primary if ordered[selection.scored].all() and ordered[selection.set_aside_rows.event].all() else "brier"


def metric_notes(selection: Selection, metric: str) -> list[str]:
    """What to know where some scored events are not ordered, and RPS was wanted."""
    unordered = int(np.count_nonzero(selection.scored & ~selection.events.ordered))
    events = f"{counted(unordered, 'event')} whose outcomes have no order"
    if unordered and metric == "rps":
        return [f"RPS leaves out {events}."]
    if unordered and metric == "brier" and selection.snapshot.header.metric == "rps":
        return [f"Brier is used, not RPS, which would leave out {events}."]
    return []


def each_loss(selection: Selection, metric: str) -> tuple[Rows, Floats]:
    """The selected rows to which a metric applies, and their losses."""
    rows = Scored(selection, selection.rows).having(metric).rows
    loss = np.concatenate([np.zeros(0), *(scored.loss(metric) for scored in batches(selection, rows))])
    return rows, loss * selection.choice.scale(metric)


def table(references: References, rows: Rows) -> pd.DataFrame:
    """One row per forecast, with the baselines' losses on the same event."""
    selection = references.selection
    scored, ordered = Scored(selection, rows), selection.events.ordered[rows.event]
    piece = {
        "event": selection.event_names(rows.event),
        "cutoff": selection.events.cutoff[rows.event],
        "outcome": frames.outcome_labels(selection, rows.event),
        "probability": scored.chance(),
    }
    for prefix, reference in (("", None), ("uniform_", Against()), ("frequency_", references.frequency)):
        for metric in METRICS if ordered.any() else list(METRICS)[:2]:
            loss = scored.loss(metric, reference) * selection.choice.scale(metric)
            piece[prefix + metric] = np.where(ordered, loss, np.nan) if metric == "rps" else loss
    piece |= {"entry": selection.forecasts.seq[rows.forecast], "note": selection.notes(rows.forecast)}
    found = frames.table(selection, [{"entrant": rows.entrant, **piece}], list(piece), keep_order=True)
    found["cutoff"] = frames.moments(selection, found["cutoff"].to_numpy())
    return found


def misses(references: References, metric: str, limit: int | None) -> pd.DataFrame:
    """The costliest forecasts, each with its share of its forecaster's total loss."""
    rows, loss = each_loss(references.selection, metric)
    near = (
        np.flatnonzero(loss >= np.partition(loss, -limit)[-limit])
        if limit and limit < len(loss)
        else np.arange(len(loss))
    )
    worst = near[np.argsort(-loss[near], kind="stable")][:limit]
    found = table(references, rows[worst])
    with np.errstate(invalid="ignore"):
        share = loss[worst] / np.bincount(rows.entrant, loss)[rows.entrant[worst]]
    found.attrs["total"] = len(rows)
    found.insert(found.columns.tolist().index("entry"), "share", share)
    return found
