"""Cells of a typed source, such as a workbook or a DataFrame, as the columns of a table."""

from datetime import date, time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger.arrow import strings
from ledger.parsing.values import as_text, join_list

_EXACT_WHOLE_FLOATS = 2**53


def cell_text(value: object) -> str:
    """Return a typed cell as a person would have typed it."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | np.ndarray):
        return join_list([cell_text(item) for item in value])
    if isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT_WHOLE_FLOATS:
        return str(int(value))
    return as_text(value)


def texts(column: pa.Array) -> list[str]:
    """Return any column's cells as text."""
    cells: list[str] = column.to_pylist()
    return cells if column.type == pa.string() else list(map(cell_text, cells))


def standardized(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return a column of any type as one of the types that a `TableBatch` may hold."""
    # A slice is copied, so that its text starts at the start of its buffer. Otherwise it is garbled when staged.
    column = pa.concat_arrays([column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column])
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return _without_null_text(standardized(column.dictionary).take(column.indices))
    if types.is_floating(kind):
        if kind != pa.float64():  # A float32's 0.7 means 0.7, and not 0.699999988.
            column = _shortest_decimals(column).cast(pa.float64())
        return pc.if_else(pc.is_nan(column), pa.nulls(len(column), pa.float64()), column)
    if types.is_timestamp(kind):
        return column.cast(pa.timestamp("us", kind.tz), safe=False)
    if types.is_date(kind):
        return column.cast(pa.date32(), safe=False)
    if types.is_boolean(kind):
        return column
    if types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if types.is_time(kind) or types.is_nested(kind) or types.is_duration(kind) or hasattr(kind, "storage_type"):
        return strings(texts(column))
    return _without_null_text(column.cast(pa.string()))


def _shortest_decimals(column: pa.Array) -> pa.Array:
    if column.type == pa.float32():
        return column.cast(pa.string())
    return strings(column.to_numpy(zero_copy_only=False).astype(str).tolist())


def _without_null_text(column: pa.Array) -> pa.Array:
    return pc.coalesce(column, strings([""])[0]) if column.null_count and column.type == pa.string() else column
