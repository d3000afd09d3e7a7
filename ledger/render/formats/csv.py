"""Tables as CSV, at full precision. Cells are written a column at a time, with the values that JSON has."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.importing.table import guarded
from ledger.render.formats.data import is_numeric, json_values

_CHUNK_ROWS = 25_000
_SEPARATORS = ',;"\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_SEPARATORS}]")
_IS_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])
"""By a text's first byte: whether it begins with an ASCII letter or digit, as no formula does."""


def pieces(table: pd.DataFrame) -> Iterator[str]:
    """Yield a table's lines, many at a time. Text that a spreadsheet would run gets a leading apostrophe."""
    yield ",".join(_cell(str(name)) for name in table.columns) + "\n"
    table = pd.DataFrame(table, copy=False)  # This drops the `attrs`, which pandas would copy for every column.
    # Arrow joins one chunk's cells, outside the interpreter's lock, while the next chunk's are made.
    with ThreadPoolExecutor(1) as joiner:
        previous = None
        for start in range(0, len(table), _CHUNK_ROWS):
            chunk = table.iloc[start : start + _CHUNK_ROWS]
            joining = joiner.submit(_lines, [_cells(column) for _, column in chunk.items()])
            if previous:
                yield previous.result()
            previous = joining
        if previous:
            yield previous.result()


def _lines(columns: list[pa.Array]) -> str:
    *others, last = (column.cast(pa.large_string()) for column in columns)
    comma, newline, nothing = (pa.scalar(text, pa.large_string()) for text in (",", "\n", ""))
    rows = pc.binary_join_element_wise(*others, pc.binary_join_element_wise(last, nothing, newline), comma)
    return str(_end_to_end(rows).text, "utf-8")


class _EndToEnd(NamedTuple):
    """The bytes of an array of large strings, and where each string starts among them."""

    text: memoryview
    starts: np.ndarray


def _end_to_end(cells: pa.Array) -> _EndToEnd:
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    return _EndToEnd(memoryview(data or b"")[bounds[0] : bounds[-1]], bounds[:-1] - bounds[0])


def _cells(column: "pd.Series[Any]") -> pa.Array:
    if is_numeric(column):
        return _numbers(column.to_numpy())
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return _times(column)
    if pd.api.types.infer_dtype(column) == "string":
        return _texts(column)
    return arrow.strings(list(map(_cell, json_values(column))))


def _numbers(values: np.ndarray) -> pa.Array:
    # orjson writes numbers several times faster than Arrow or repr does, with the same digits.
    listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    ends = np.flatnonzero(np.frombuffer(listed + b",", np.uint8) == ord(",")) - np.arange(len(values))
    buffers = [None, pa.py_buffer(np.concatenate(([0], ends))), pa.py_buffer(listed.replace(b",", b""))]
    cells = pa.Array.from_buffers(pa.large_string(), len(values), buffers)
    for is_special, text in ((np.isnan, ""), (np.isposinf, "inf"), (np.isneginf, "-inf")):
        cells = arrow.where(is_special(values), text, cells)
    return cells


def _times(column: "pd.Series[Any]") -> pa.Array:
    """Return times as `isoformat` writes them. Arrow is given no zone, since it is slow with one."""
    column = column.dt.as_unit("us")
    local = column.dt.tz_localize(None)
    offsets, _ = (local - column.dt.tz_convert(None)).factorize(use_na_sentinel=False)
    examples = column.iloc[np.unique(offsets, return_index=True)[1]]
    suffixes = [
        "" if pd.isna(moment) else moment.isoformat(timespec="seconds")[len("2027-01-09T15:00:00") :]
        for moment in examples
    ]
    return arrow.join([arrow.timestamp_texts(pa.array(local)), arrow.take(arrow.strings(suffixes), offsets)])


def _texts(column: "pd.Series[Any]") -> pa.Array:
    cells = pa.array(column, pa.large_string()).fill_null("")
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    text, starts = _end_to_end(cells)
    first_bytes = np.frombuffer(text, np.uint8)[starts[starts < len(text)]]
    if _IS_ALPHANUMERIC[first_bytes].all() and not any(map(bytes(text).__contains__, _SEPARATORS.encode())):
        return cells
    return arrow.map_distinct(cells, _cell)


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{key}={item}" for key, item in value.items())
    text = guarded(value) if isinstance(value, str) else "" if value is None else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
