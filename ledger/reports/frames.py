"""Build the reports' DataFrames."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from ledger.analysis.dataset import Dataset
from ledger.analysis.numbers import NumberTable
from ledger.analysis.table import Entrant, ScoredTable
from ledger.core.times import NEVER, Calendar
from ledger.scoring.arrays import Ints

Row = dict[str, Any]
"""One row of a report's table, by column."""
Part = dict[str, Any]
"""Columns of one length. `entrant` says whose each row is."""

TEXT = pd.Series([""]).dtype
"""The type that the installed pandas gives to text."""

_COLUMNS_BY_TYPE = {
    TEXT: "forecaster basis metric against against_basis verdict worst_verdict advice event outcome happened called "
    "bias_outcome confidence_outcome",
    np.dtype(np.int64): "entrant group n set_aside groups ahead updated stamped shared only_forecaster only_against "
    "certain_misses thresholded with_positive support",
    np.dtype(bool): "cold",
    pd.Int64Dtype(): "rank set",
}
_COLUMN_TYPES = {name: dtype for dtype, names in _COLUMNS_BY_TYPE.items() for name in names.split()}


def empty_frame(columns: Sequence[str]) -> pd.DataFrame:
    """A table with no rows, whose columns have the types that they would have with some. Most hold floats."""
    types = _COLUMN_TYPES | ({"called": np.dtype(np.int64)} if "threshold" in columns else {})
    return pd.DataFrame({name: pd.Series(dtype=types.get(name, np.dtype(float))) for name in columns})


def frame_like(table: pd.DataFrame, rows: Sequence[Row]) -> pd.DataFrame:
    """These rows under a table's columns; with none, the table's column types too."""
    return pd.DataFrame(rows, columns=table.columns) if rows else table.iloc[:0]


def entrant_frame(
    entrants: Sequence[Entrant], parts: Sequence[Mapping[str, Any]], columns: Sequence[str]
) -> pd.DataFrame:
    """Join parts of a table, with `forecaster` and `basis` first, and sort its rows by entrant.

    A part holds arrays of one length, or single values for all of its rows. Its `entrant` says whose they are,
    and is kept if `columns` names it.
    """
    owners = [np.atleast_1d(part["entrant"]) for part in parts]
    if not any(map(len, owners)):
        return empty_frame(["forecaster", "basis", *columns])
    entrant, sizes = np.concatenate(owners), list(map(len, owners))
    order = np.argsort(entrant, kind="stable")
    frame = entrant_columns(entrants, entrant[order])
    for name in columns:
        values = [part.get(name, np.nan) for part in parts]
        if all(isinstance(value, str) for value in values):
            frame[name] = texts(values, np.repeat(np.arange(len(parts)), sizes)[order])
        else:
            frame[name] = np.concatenate(list(map(_as_array, values, sizes)))[order]
    return pd.DataFrame(frame, copy=False)


def entrant_columns(entrants: Sequence[Entrant], entrant: Ints) -> dict[str, Any]:
    """The `forecaster` and `basis` columns, for rows whose `entrant` is a place in `entrants`."""
    return {name: texts([getattr(line, name) for line in entrants], entrant) for name in ("forecaster", "basis")}


def _as_array(value: Any, length: int) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, list | ExtensionArray):
        return np.array(value, dtype=object)
    return np.full(length, value, object if isinstance(value, str) else None)


def decode(values: Sequence[Any], codes: Ints) -> np.ndarray:
    """The values that codes stand for, as an array of objects."""
    objects = np.empty(len(values), dtype=object)
    objects[:] = values
    return objects[codes]


def texts(values: Sequence[str | None], codes: Ints) -> ExtensionArray:
    """The texts that codes stand for, as a column of the type that pandas gives to text."""
    column: ExtensionArray = pd.Series(np.array(values, dtype=object), dtype=TEXT).array.take(codes)
    return column


def event_texts(dataset: Dataset, events: Ints, field: str = "name") -> ExtensionArray:
    """The present name, or title, of each of these events, without making a Python string of any."""
    joined = pa.array([dataset.texts(field).joined], pa.large_string())
    column: ExtensionArray = pc.split_pattern(joined, "\n").flatten().take(events).to_pandas().array
    return column


def local_times(calendar: Calendar, instants: Ints) -> pd.DatetimeIndex:
    """Instants in the ledger's zone, with NaT for those that are absent."""
    values = np.where(np.abs(instants) < NEVER, instants, np.iinfo(np.int64).min).view("datetime64[us]")
    return pd.DatetimeIndex(values, tz="UTC").tz_convert(calendar.zone)


def outcome_labels(table: ScoredTable) -> np.ndarray | ExtensionArray:
    """The label of each row's outcome, or its number."""
    if isinstance(table, NumberTable):
        return table.observed
    labels = table.dataset.events.labels
    return texts(labels.names, labels.at(table.event, table.outcome))


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of some tables, one after another. If none has any, the first."""
    filled = [table for table in tables if len(table)] or [tables[0]]
    return filled[0] if len(filled) == 1 else pd.concat(filled, ignore_index=True)


def rows_of(frame: pd.DataFrame) -> list[Row]:
    """A table's rows."""
    return cast(list[Row], frame.to_dict("records"))


def rows_by_entrant(frame: pd.DataFrame) -> dict[tuple[str, str], list[Row]]:
    """A table's rows for each forecaster and basis."""
    grouped: dict[tuple[str, str], list[Row]] = {}
    columns = frame.columns.tolist()
    for values in zip(*(frame[column].tolist() for column in columns), strict=True):
        row = dict(zip(columns, values, strict=True))
        grouped.setdefault((row["forecaster"], row["basis"]), []).append(row)
    return grouped


def rows_by_label(frame: pd.DataFrame) -> dict[str, list[Row]]:
    """The same, under each forecaster's name, with the basis added only where a forecaster has two."""
    grouped = rows_by_entrant(frame)
    lines = Counter(forecaster for forecaster, _ in grouped)
    return {name if lines[name] == 1 else f"{name} ({basis})": rows for (name, basis), rows in grouped.items()}
