"""Build the Arrow columns of a table. `pa.array` and `pa.scalar` are avoided, because they import pandas."""

import re
from collections.abc import Sequence
from datetime import date, time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ledger.parsing.values import as_text, join_list

_SURROGATE = re.compile("[\ud800-\udfff]")
_EXACT_WHOLE_FLOATS = 2**53


def strings(cells: Sequence[str], positions: Sequence[int] | None = None, size: int = 0) -> pa.Array:
    """Return a string array. With rising `positions`, it has `size` cells, and those not given are empty."""
    text = "".join(cells)
    try:
        data = text.encode()
    except UnicodeEncodeError:
        # Arrow cannot hold a lone surrogate. A NUL in its place gets the cell refused in the same words.
        return strings([_SURROGATE.sub("\0", cell) for cell in cells], positions, size)
    lengths = np.fromiter(map(len, cells if text.isascii() else map(str.encode, cells)), np.int32, len(cells))
    offsets = np.zeros(1 + (len(cells) if positions is None else size), np.int32)
    offsets[1:][slice(None) if positions is None else np.asarray(positions, np.intp)] = lengths
    np.cumsum(offsets, out=offsets)
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def integers(values: ArrayLike) -> pa.Array:
    """Return an int64 array."""
    numbers = np.ascontiguousarray(values, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, pa.py_buffer(numbers)])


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
