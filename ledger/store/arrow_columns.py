"""Columns of a batch of rows, each an Arrow array or the one value that fills it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from ledger.arrow import integers, strings

Cells: TypeAlias = "pa.Array | str | int"
"""A column with no nulls. A flag is an int too."""


def texts(values: Iterable[str]) -> pa.Array:
    """Return strings as an array with 64-bit offsets, since a batch's text is joined into one buffer."""
    return strings(list(values)).cast(pa.large_string())


def text_array(data: bytes, offsets: npt.ArrayLike) -> pa.Array:
    """Return the pieces of UTF-8 text that lie between the offsets."""
    bounds = integers(offsets)
    return pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, [None, bounds.buffers()[1], pa.py_buffer(data)])


def text_scalar(text: str) -> pa.Scalar:
    """Return a string in the form that pyarrow's functions take."""
    return texts([text])[0]


def text_bytes(cells: pa.Array) -> bytes:
    """Return the text of all the cells, end to end."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    return bytes(data[bounds[0] : bounds[-1]]) if data else b""


def compact(column: pa.ChunkedArray) -> Cells:
    """Return a column that has rows as one array, or as its only value."""
    if column.null_count:
        raise ValueError("a column holds a null")
    if column[0].equals(column[-1]) and pc.all(pc.equal(column, column[0])).as_py():
        return column[0].as_py()
    array = column.combine_chunks()
    return array.cast(pa.large_string()) if pa.types.is_string(array.type) else array


def compacted(table: pa.RecordBatch) -> dict[str, Cells]:
    """Return each column of a table that has rows, as `compact` does."""
    return {name: compact(pa.chunked_array([table[name]])) for name in table.column_names}


def as_text(cells: Cells) -> Cells:
    """Return numbers in decimal, flags as true or false, and text as it is."""
    if isinstance(cells, int):
        return str(cells).lower()
    return cells if isinstance(cells, str) else cells.cast(pa.large_string())


def escaped(cells: Cells, special: bytes, escape: Callable[[str], str]) -> Cells:
    """Apply `escape`, which changes only text that holds one of the `special` bytes, to each cell."""
    if isinstance(cells, str):
        return escape(cells)
    data = text_bytes(cells)
    if len(data.translate(None, special)) == len(data):
        return cells
    coded = pc.dictionary_encode(cells)
    return texts(map(escape, coded.dictionary.to_pylist())).take(coded.indices)


def joined(parts: Sequence[Cells]) -> Cells:
    """Join columns of text, row by row."""
    pieces: list[Cells] = []
    for part in parts:
        if pieces and isinstance(part, str) and isinstance(pieces[-1], str):
            pieces[-1] += part
        else:
            pieces.append(part)
    if len(pieces) == 1:
        return pieces[0]
    arguments = [text_scalar(piece) if isinstance(piece, str) else piece for piece in pieces]
    return pc.binary_join_element_wise(*arguments, text_scalar(""))


def choose(condition: Cells, if_true: Cells, if_false: Cells) -> Cells:
    """Return, row by row, one of two columns of text."""
    if isinstance(condition, int):
        return if_true if condition else if_false
    return pc.if_else(
        condition, *(text_scalar(case) if isinstance(case, str) else case for case in (if_true, if_false))
    )


def differs(cells: Cells, text: str) -> Cells:
    """Return whether each cell is other than this text."""
    return cells != text if isinstance(cells, str) else pc.not_equal(cells, text_scalar(text))
