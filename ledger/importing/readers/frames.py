"""DataFrames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ledger.arrow import strings
from ledger.errors import InvalidInput
from ledger.importing.readers.typed import cell_text, standardized
from ledger.importing.table import Table, TableBatch, batch_rows

_ALIKE: tuple[set[type], ...] = ({str}, {bool, np.bool_}, {int, float, np.int64, np.float64}, {np.float32}, {date})
"""The Python types that can share a typed column. Datetimes cannot: Arrow would give them all the first one's zone."""


def read(name: str, frame: pd.DataFrame) -> Table:
    """Return a frame's columns, and its index if that has a name. Rows are counted from 1."""
    if not isinstance(frame, pd.DataFrame):
        raise InvalidInput(f"A {type(frame).__name__} cannot be imported.", "Give a path, a file or a DataFrame.")
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)

    def batches(places: Sequence[int]) -> Iterator[TableBatch]:
        columns, size = {place: _column(frame.iloc[:, place]) for place in places}, batch_rows(len(places))
        for start in range(0, len(frame), size):
            rows = np.arange(start, min(start + size, len(frame)), dtype=np.int64) + 1
            yield TableBatch(rows, {place: standardized(cells.slice(start, size)) for place, cells in columns.items()})

    return Table(name, "row", [str(column) for column in frame.columns], batches)


def _column(series: "pd.Series[Any]") -> pa.Array:
    """Return a series in its own type if Arrow has one that means the same, and otherwise as text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(
            codes, standardized(_column(series.cat.categories.to_series())), codes < 0
        )
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    is_typed = not isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype)
    if series.dtype == object:
        types = set(map(type, series.dropna().to_numpy()))
        is_typed = any(types <= alike for alike in _ALIKE)
    if is_typed:
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(series, from_pandas=True)
    return strings(["" if absent else cell_text(cell) for cell, absent in zip(series, series.isna(), strict=True)])
