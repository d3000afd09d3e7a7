"""Losses forecast by forecast, so that any total can be traced to its rows."""

import numpy as np
import pandas as pd

from ledger.analysis.levels import level_name
from ledger.analysis.numbers import NumberTable
from ledger.analysis.select import Selection
from ledger.analysis.sources import Uniform
from ledger.analysis.table import ForecastSource, ScoredTable
from ledger.reports import frames
from ledger.scoring.arrays import Floats, look_up, ratio
from ledger.scoring.metrics import Metric, applicable_metrics


def loss_table(selection: Selection, table: ScoredTable) -> pd.DataFrame:
    """One row for each of a table's forecasts, with the baselines' losses on the same event."""
    dataset = selection.dataset
    entries = table.of_forecasts(dataset.forecasts.entry, 0)
    noted = np.fromiter(dataset.notes, np.int64)
    columns = {
        **frames.entrant_columns(table.entrants, table.entrant),
        "event": frames.event_texts(dataset, table.event),
        "cutoff": frames.local_times(dataset.calendar, dataset.events.cutoff[table.event]),
        "outcome": frames.outcome_labels(table),
        **(_number_losses(selection, table) if isinstance(table, NumberTable) else _chance_losses(selection, table)),
        "entry": entries,
        "note": frames.texts(["", *dataset.notes.values()], look_up(entries, noted, np.arange(len(noted))) + 1),
        "title": frames.event_texts(dataset, table.event, "title"),
    }
    return pd.DataFrame(columns, copy=False)


def _chance_losses(selection: Selection, table: ScoredTable) -> dict[str, Floats]:
    is_ordered, columns = selection.dataset.events.is_ordered[table.event], {"probability": table.chance_of_outcome()}
    for prefix, source in (("", None), ("uniform_", Uniform()), ("frequency_", selection.frequency)):
        for metric in applicable_metrics(ordered=bool(is_ordered.any())):
            loss = table.loss(metric, source) * selection.options.scale(metric)
            columns[prefix + metric.name] = np.where(is_ordered, loss, np.nan) if metric.needs_order else loss
    return columns


def _number_losses(selection: Selection, table: NumberTable) -> dict[str, Floats]:
    columns = {"probability": np.full(len(table), np.nan), "median": table.median()}
    for prefix, source in (("", None), ("frequency_", selection.series)):
        columns |= {prefix + metric.name: table.loss(metric, source) for metric in selection.metrics}
    return columns


def full_forecasts(table: ScoredTable) -> np.ndarray:
    """Each row's quantiles, by level, or its chances, by outcome; for a row scored over time, their means."""
    outcomes, forecasts = table.dataset.events.outcomes, np.empty(len(table), dtype=object)
    if isinstance(table, NumberTable):
        for quantiles in table.quantile_blocks():
            levels = list(map(level_name, quantiles.levels.tolist()))
            forecasts[quantiles.at] = [dict(zip(levels, row, strict=True)) for row in quantiles.own.tolist()]
        return forecasts
    labels = frames.decode([declared.labels for declared in outcomes.values], outcomes.codes[table.event])
    for block in table.blocks:
        forecasts[block.at] = list(map(dict, map(zip, labels[block.at], block.mean_probabilities().tolist())))
    return forecasts


def shown_losses(
    selection: Selection, metric: Metric, source: ForecastSource | None = None, rows: ScoredTable | None = None
) -> tuple[ScoredTable, Floats]:
    """The selected rows to which a metric applies, and their losses, or a source's, on the scale asked for."""
    table = (selection.table if rows is None else rows).for_metric(metric)
    loss = np.concatenate([np.zeros(0), *(table[batch].loss(metric, source) for batch in table.batches())])
    return table, loss * selection.options.scale(metric)


def misses(selection: Selection, metric: Metric, limit: int | None, *, per_entrant: bool = False) -> pd.DataFrame:
    """The costliest forecasts, in full, with their share of their forecaster's loss. `attrs["total"]` counts all.

    With `per_entrant`, the limit applies to each entrant, and each one's rows come together.
    """
    table, loss = shown_losses(selection, metric)
    if per_entrant:
        worst = table.by_entrant.least(-loss, limit or len(table))
    else:
        least = np.partition(loss, -limit)[-limit] if limit and limit < len(loss) else -np.inf
        candidates = np.flatnonzero(loss >= least)
        worst = candidates[np.argsort(-loss[candidates], kind="stable")][:limit]
    frame = loss_table(selection, table[worst])
    share = ratio(loss[worst], np.bincount(table.entrant, loss)[table.entrant[worst]])
    frame.insert(frame.columns.tolist().index("entry"), "share", share)
    frame["forecast"] = full_forecasts(table[worst])
    frame.attrs["total"] = len(table)
    return frame
