"""Every forecast that stands, open ones too, as one tidy table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ledger.analysis.dataset import Dataset
from ledger.analysis.events import VOIDED
from ledger.analysis.keys import tag_values, tags_in_use
from ledger.analysis.levels import level_name
from ledger.analysis.select import Selection
from ledger.core import cutoff, names
from ledger.core.times import NEVER
from ledger.errors import InvalidInput, option
from ledger.reports import frames
from ledger.scoring.arrays import Floats, Ints, codes_of

CHANCE_PREFIX, QUANTILE_PREFIX = "p_", "q_"

_LAST_COLUMNS = ("outcome", "counted", "late", "entry")
_MAX_CHANCE_CELLS = 200_000_000
"""Every label is a column, so events that each have their own labels could fill the memory with blanks."""


def forecast_table(selection: Selection) -> pd.DataFrame:
    """One row for each forecast that passes the filters, in the order of entry. `counted` marks those scored."""
    dataset, events, forecasts = selection.dataset, selection.dataset.events, selection.dataset.forecasts
    rows = np.flatnonzero(selection.forecast_in_filter & forecasts.stands & selection.event_in_filter[forecasts.event])
    event, made = forecasts.event[rows], forecasts.made[rows]
    instants = {
        "made": np.where(made == cutoff.UNSTATED, NEVER, made),
        "recorded": dataset.writes.of_entries(dataset.writes.recorded, forecasts.entry[rows]),
        "closes": events.closes[event],
        "known": events.known[event],
        "cutoff": events.cutoff[event],
    }
    columns: dict[str, Any] = {
        "event": frames.event_texts(dataset, event),
        "title": frames.event_texts(dataset, event, "title"),
        "forecaster": frames.texts(forecasts.names, forecasts.forecaster[rows]),
        "basis": frames.texts(["history", "live"], forecasts.is_live[rows].astype(np.int64)),
        **{name: frames.local_times(dataset.calendar, values) for name, values in instants.items()},
        "series": frames.texts(events.series.values, events.series.codes[event]),
        "cluster": frames.texts(events.cluster.values, events.cluster.codes[event]),
        **_tags(dataset, event),
        **(_quantiles if selection.is_numeric else _chances)(dataset, rows),
        "outcome": _outcomes(selection, event),
        "counted": _is_counted(selection)[rows],
        "late": forecasts.is_late[rows],
        "entry": forecasts.entry[rows],
    }
    return pd.DataFrame(columns, copy=False)


def joined_forecasts(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The `forecast_table` of each kind of event as one, in the order of entry."""
    if sum(len(table) > 0 for table in tables) < 2:
        return frames.stacked(tables)
    table = frames.stacked(tables).sort_values("entry", ignore_index=True)
    return table[[*(name for name in table.columns if name not in _LAST_COLUMNS), *_LAST_COLUMNS]]


def _outcomes(selection: Selection, event: Ints) -> np.ndarray | ExtensionArray:
    """What happened in each of some events: a label or a number, `void`, or nothing yet."""
    events = selection.dataset.events
    is_void, resolved = events.outcome[event] == VOIDED, events.has_outcome[event]
    if selection.is_numeric or not (is_void | resolved).any():
        outcome = np.where(is_void, names.VOID, np.array(None))
        outcome[resolved] = events.number[event[resolved]]
        return outcome
    codes = is_void.astype(np.int64)
    codes[resolved] = 2 + events.labels.at(event[resolved], events.outcome[event[resolved]])
    return frames.texts([None, names.VOID, *events.labels.names], codes)


def _is_counted(selection: Selection) -> np.ndarray:
    """Which forecasts a report with the same options scores: over time, the first and all that stood."""
    is_counted = np.zeros(len(selection.dataset.forecasts.entry), dtype=bool)
    is_counted[selection.scored_forecasts] = True
    if selection.timing:
        timelines = selection.timing.scored
        _, spells = timelines.find(selection.scored_forecasts)
        is_counted[timelines.forecast[spells]] = True
    return is_counted


def _tags(dataset: Dataset, event: Ints) -> dict[str, ExtensionArray]:
    """A `tag_KEY` column for each tag that one of the events has."""
    events, columns = dataset.events, {}
    codes = events.tags.codes[event]
    present = codes_of(codes)[0].tolist()
    for key, spelling in tags_in_use(events).items():
        values = tag_values(events, key)
        if any(values[code] for code in present):
            columns[f"tag_{spelling}"] = frames.texts(values, codes)
    return columns


def _refuse_too_many(rows: int, columns: int, noun: str) -> None:
    if rows * columns > _MAX_CHANCE_CELLS:
        raise InvalidInput(
            f"{rows:,} forecasts with a column for each of {columns:,} {noun} are too many for one table.",
            f"Choose fewer events with {option('where')} or {option('since')}.",
        )


def _quantiles(dataset: Dataset, rows: Ints) -> dict[str, Floats]:
    """A `q_LEVEL` column for each level. It is NaN where a forecast lacks the level."""
    blocks = list(dataset.forecasts.levels[rows].by_set())
    every = np.unique(np.concatenate([np.zeros(0), *(levels for levels, _ in blocks)]))
    _refuse_too_many(len(rows), len(every), "levels")
    values = np.full((len(every), len(rows)), np.nan)
    for levels, at in blocks:
        values[np.ix_(np.searchsorted(every, levels), at)] = dataset.forecasts.quantiles(rows[at], levels).T
    return {QUANTILE_PREFIX + level_name(level): column for level, column in zip(every.tolist(), values, strict=True)}


def _chances(dataset: Dataset, rows: Ints) -> dict[str, Floats]:
    """A `p_LABEL` column for each outcome, with any margin removed. It is NaN where an event lacks the outcome."""
    labels, event = dataset.events.labels, dataset.forecasts.event[rows]
    declared = labels.declared(event)
    _refuse_too_many(len(rows), len(declared), "outcomes")
    column = np.zeros(len(labels.names), dtype=np.int64)
    column[declared] = np.arange(len(declared))
    chances, width = np.full((len(declared), len(rows)), np.nan), dataset.events.width[event]
    for outcomes in codes_of(width)[0].tolist():
        at = np.flatnonzero(width == outcomes)
        p = dataset.forecasts.probabilities(rows[at], outcomes)
        for position in range(outcomes):
            chances[column[labels.at(event[at], position)], at] = p[:, position]
    return {CHANCE_PREFIX + labels.names[code]: values for code, values in zip(declared.tolist(), chances, strict=True)}
