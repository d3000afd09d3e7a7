"""DataFrames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ledger.arrow import strings
from ledger.errors import InvalidInput
from ledger.importing.readers.content import Content
from ledger.importing.readers.typed import cell_text, standardized
from ledger.importing.table import Table, TableBatch, batch_rows

_ALIKE: tuple[set[type], ...] = ({str}, {bool, np.bool_}, {int, float, np.int64, np.float64}, {np.float32}, {date})
"""The Python types that can share a typed column. Datetimes cannot: Arrow would give them all the first one's zone."""


def read(name: str, frame: pd.DataFrame) -> Table:
    """Return a frame's columns, and its index if that has a name. Rows are counted from 1."""
    frame = _with_named_index(frame)

    def batches(places: Sequence[int]) -> Iterator[TableBatch]:
        columns, size = {place: _column(frame.iloc[:, place]) for place in places}, batch_rows(len(places))
        for start in range(0, len(frame), size):
            rows = np.arange(start, min(start + size, len(frame)), dtype=np.int64) + 1
            yield TableBatch(rows, {place: standardized(cells.slice(start, size)) for place, cells in columns.items()})

    return Table(name, "row", [str(column) for column in frame.columns], batches)


def as_parquet(frame: pd.DataFrame) -> Content:
    """Return a Parquet file that reads as the same table as a frame does."""
    frame, columns = _with_named_index(frame), []
    for _, series in frame.items():
        try:
            columns.append(standardized(_column(series)))
        except pa.ArrowException:  # The import may well not use this column.
            columns.append(_as_text(series))
    content, table = Content(), pa.table(columns, names=[str(column) for column in frame.columns])
    # Uncompressed, since a server refuses what grows too much as it is unpacked.
    pyarrow.parquet.write_table(table, content.file, compression="none", use_dictionary=False)
    return content


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InvalidInput(f"A {type(frame).__name__} cannot be imported.", "Give a path, a file or a DataFrame.")
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    return frame.reset_index(levels) if levels else frame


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
    return _as_text(series)


def _as_text(series: "pd.Series[Any]") -> pa.Array:
    return strings(["" if absent else cell_text(cell) for cell, absent in zip(series, series.isna(), strict=True)])
