"""Operations on Arrow columns, with numpy for masks and positions.

pyarrow imports pandas whenever it converts a Python or numpy value, which takes longer than a small import does.
These functions go through buffers instead.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

Mask = NDArray[np.bool_]
Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]

_NUMPY_TYPES = {pa.int32(): np.int32, pa.date32(): np.int32, pa.float64(): np.float64}
_SURROGATE = re.compile("[\ud800-\udfff]")
_EXACT_INTEGERS = 2**53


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
    """Return whole numbers as a column."""
    return from_numpy(np.asarray(values, np.int64))


@lru_cache(maxsize=256)
def scalar(text: str) -> pa.Scalar:
    """Return text as the argument of a compute function."""
    return strings([text])[0]


def repeat(text: str, length: int) -> pa.Array:
    """Return a column that holds one text throughout."""
    if text:
        return pa.repeat(scalar(text), length)
    return pa.Array.from_buffers(pa.string(), length, [None, *map(pa.py_buffer, (np.zeros(length + 1, np.int32), b""))])


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """Return numbers or truth values as a column."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def to_numpy(column: pa.Array) -> NDArray[Any]:
    """Return the numbers or truth values in a column. What stands for a null is undefined."""
    data, end = column.buffers()[1] or b"", column.offset + len(column)
    if column.type == pa.bool_():
        return np.unpackbits(np.frombuffer(data, np.uint8), count=end, bitorder="little")[column.offset :].view(bool)
    return np.frombuffer(data, _NUMPY_TYPES.get(column.type, np.int64), end)[column.offset :]


def lengths(column: pa.Array) -> Integers:
    """Return the bytes in each text."""
    return to_numpy(pc.binary_length(column))


def is_filled(column: pa.Array) -> Mask:
    """Return which cells are neither empty nor null."""
    return lengths(column) > 0 if column.type == pa.string() else to_numpy(column.is_valid())


def equals(column: pa.Array, other: pa.Array | str) -> Mask:
    """Return which cells equal a text, or the cell beside them in another column."""
    return to_numpy(pc.equal(column, scalar(other) if isinstance(other, str) else other))


def matches(column: pa.Array, pattern: str) -> Mask:
    """Return which cells match a regular expression in full."""
    return to_numpy(pc.match_substring_regex(column, f"^(?:{pattern})$"))


def take(column: pa.Array, positions: Integers) -> pa.Array:
    """Return the cells at these positions, which do not need to be in order."""
    return column.take(from_numpy(positions))


def keep(column: pa.Array, mask: Mask) -> pa.Array:
    """Return the cells that a mask selects."""
    return column if mask.all() else column.filter(from_numpy(mask))


def where(mask: Mask, chosen: pa.Array | str, other: pa.Array | str) -> pa.Array:
    """Return `chosen` where the mask is set, and `other` elsewhere."""
    if (everywhere := mask.all()) or not mask.any():
        only = chosen if everywhere else other
        return repeat(only, len(mask)) if isinstance(only, str) else only
    return pc.if_else(from_numpy(mask), *(scalar(text) if isinstance(text, str) else text for text in (chosen, other)))


def replace(column: pa.Array, mask: Mask, values: pa.Array) -> pa.Array:
    """Return a column with the selected cells replaced, in order, by `values`."""
    if not len(values):
        return column
    return values if len(values) == len(column) else pc.replace_with_mask(column, from_numpy(mask), values)


def join(pieces: Sequence[pa.Array | str], separator: str = "") -> pa.Array:
    """Join columns and texts, row by row."""
    arguments = [scalar(piece) if isinstance(piece, str) else piece for piece in pieces]
    return pc.binary_join_element_wise(*arguments, scalar(separator))


def join_filled(columns: Sequence[pa.Array], separator: str) -> pa.Array:
    """Join the cells of each row that are not empty. No cell may begin with the separator, which is one character."""
    pieces = [where(is_filled(column), join([separator, column]), "") for column in columns]
    return pc.utf8_ltrim(join(pieces), separator)


def join_groups(column: pa.Array, sizes: Integers, separator: str) -> pa.Array:
    """Join consecutive cells, in groups of these sizes."""
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(from_numpy(offsets), column), scalar(separator))


class Distinct(NamedTuple):
    """A column's different values as they first appear, and each row's position among them."""

    values: pa.Array
    codes: Integers


def distinct(column: pa.Array) -> Distinct:
    """Return a column's different values."""
    encoded = column.dictionary_encode(null_encoding="encode")
    return Distinct(encoded.dictionary, to_numpy(encoded.indices))


def group_codes(first: Integers, *others: Integers) -> Integers:
    """Number the combinations of several codes as they first appear."""
    for codes in others:
        first = distinct(from_numpy(first.astype(np.int64) << 32 | codes)).codes
    return first


def combinations(*columns: pa.Array) -> tuple[Integers, Integers]:
    """Return the first row with each combination of the columns' cells, and each row's position among those rows."""
    codes = group_codes(*(distinct(column).codes for column in columns))
    return first_positions(codes, codes.max(initial=-1) + 1), codes


def split(column: pa.Array, separator: str) -> tuple[pa.Array, Integers]:
    """Return the pieces of all the cells, end to end, and how many each cell has. An empty cell has one."""
    lists = pc.split_pattern(column, separator)
    return lists.flatten(), to_numpy(pc.list_value_length(lists))


def first_positions(codes: Integers, count: int, among: Mask | None = None) -> Integers:
    """Return where each code below `count` first appears among the selected rows, or -1."""
    positions = np.arange(len(codes)) if among is None else np.flatnonzero(among)
    first = np.full(count, len(codes))
    np.minimum.at(first, codes[positions], positions)
    return np.where(first < len(codes), first, -1)


def map_distinct(column: pa.Array, function: Callable[[str], str]) -> pa.Array:
    """Apply a function to a column of text, once for each different value."""
    values, codes = distinct(column)
    return take(strings(list(map(function, values.to_pylist()))), codes)


def select_distinct(column: pa.Array, test: Callable[[str], bool]) -> Mask:
    """Return which cells pass a test, which is applied once for each different value."""
    values, codes = distinct(column)
    return np.fromiter(map(test, values.to_pylist()), bool, len(values))[codes]


def float_texts(values: Floats) -> pa.Array:
    """Return the `repr` of each number. Arrow writes the same digits, but has other rules for exponents and `.0`."""
    differs = ~((np.abs(values) >= 1e-4) & (np.abs(values) < 1e6) & (values != np.floor(values)))
    others = strings(list(map(repr, values[differs].tolist())))
    return replace(from_numpy(values).cast(pa.string()), differs, others)


def as_strings(column: pa.Array) -> pa.Array:
    """Return a typed column as a person would have typed it. No cell's text depends on another's."""
    if column.type == pa.string():
        return column
    if column.type == pa.float64():
        values = np.where(is_filled(column), to_numpy(column), 0)
        is_whole = (np.abs(values) <= _EXACT_INTEGERS) & (values == np.floor(values))
        whole = from_numpy(np.where(is_whole, values, 0).astype(np.int64)).cast(pa.string())
        texts = replace(whole, ~is_whole, float_texts(values[~is_whole]))
    elif column.type == pa.bool_():
        texts = where(to_numpy(column), "True", "False")
    elif pa.types.is_timestamp(column.type):
        texts = pc.replace_substring_regex(timestamp_texts(column), "T00:00:00$", "")
    else:
        texts = column.cast(pa.string())
    return where(is_filled(column), texts, "")


def timestamp_texts(column: pa.Array) -> pa.Array:
    """Return timestamps as `datetime.isoformat` writes them."""
    texts = pc.replace_substring(column.cast(pa.string()), " ", "T")
    texts = pc.replace_substring(pc.replace_substring(texts, ".000000", ""), "Z", "+0000")
    if column.type.tz:
        texts = pc.replace_substring_regex(texts, r"(\d\d)$", r":\1")
    return where(is_filled(column), texts, "")
