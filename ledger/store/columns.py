"""Read whole tables as arrays.

The database joins each column of a chunk into one string, which is several times faster to read
than a Python object per cell. No stored name, label, time or number holds a line break.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import accumulate, count
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.lib.stride_tricks import sliding_window_view
from sqlalchemy import Column, ColumnElement, FromClause, Integer, Select, Text, bindparam, func, null, or_, select

from ledger.core.entries import CATEGORICAL
from ledger.core.times import NEVER
from ledger.scoring.arrays import Floats, Ints, constant, is_constant, sorting_order
from ledger.store import rows, sql
from ledger.store.backend import Session
from ledger.store.models import CHANGES, EVENTS, FORECASTS, HAS_DETAILS, NOTES, RESOLUTIONS, WRITES
from ledger.store.reader import Reader, entry_ranges

_FREE_TEXTS = ("note", "reason")
"""These may hold line breaks, so their lengths are read in their place."""
_ANY_DETAILS = select(EVENTS.c.id).where(HAS_DETAILS).limit(1)
_INSTANT_WIDTH = len("2027-01-09T15:00:00.000000")
_INSTANT = re.compile(f"^.{{{_INSTANT_WIDTH}}}Z$", re.MULTILINE)


class Coded(NamedTuple):
    """A column of text: each row's place among the distinct values."""

    codes: Ints
    values: list[str]


class Ragged(NamedTuple):
    """A column of lists of numbers: row i is `flat[start[i] : start[i] + width[i]]`."""

    start: Ints
    width: Ints
    flat: Floats


class Stated(NamedTuple):
    """A column of stated times: `instants` where they are that, and NEVER where `others` holds a date or nothing."""

    instants: Ints
    others: Coded


Columns = dict[str, Any]
"""By name: an array of integers, a Coded, a Ragged, a Stated, or a string with a line for each row.

An array with one value throughout may be a `constant`, which is read-only.
"""
_Parser = Callable[[str | None, int], Any]


def writes(reader: Reader) -> Columns:
    """Read each write's last entry, time and author."""
    return _read(reader, WRITES.c.number, reader.head.write.number, ("size", "recorded", "author"))


def events(reader: Reader) -> Columns:
    """Read the events as declared, without their units."""
    wanted = ("seq", "name", "title", "outcomes", "ordered", "closes", "series", "cluster", "tags")
    with rows.decoding(reader.name):
        last = int(min(reader.last_event(), reader.head.size))
    if reader.session.rows(_ANY_DETAILS):
        return _read(reader, EVENTS.c.id, last, (*wanted, "kind", "opens", "due", "rolling"))
    # No event has any of these, so they need not be read.
    table = _read(reader, EVENTS.c.id, last, wanted)
    zeros, unstated = constant(0, len(table["id"])), _stated(None, len(table["id"]))
    return table | {"kind": Coded(zeros, [CATEGORICAL]), "opens": unstated, "due": unstated, "rolling": zeros}


def forecasts(reader: Reader) -> Columns:
    """Read the visible forecasts. A numeric one has `levels`, and its quantiles as `chances`. `note` is a length."""
    wanted = ("event", "forecaster", "live", "chances", "published")
    return _read(reader, FORECASTS.c.seq, reader.head.size, wanted, often_empty=("devig", "until", "levels", "note"))


def resolutions(reader: Reader) -> Columns:
    """Read the resolutions, without their notes. `reason` is a length."""
    wanted = ("event", "outcome", "live")
    return _read(reader, RESOLUTIONS.c.seq, reader.head.size, wanted, often_empty=("known", "reason"))


def changes(reader: Reader) -> Columns:
    """Read which event each change is to."""
    return _read(reader, CHANGES.c.seq, reader.head.size, ("event",))


def notes(reader: Reader) -> Columns:
    """Read which event each visible standalone note is on."""
    return _read(reader, NOTES.c.seq, reader.head.size, ("event",))


def _read(
    reader: Reader, key: Column[int], last: int, wanted: Sequence[str], often_empty: Sequence[str] = ()
) -> Columns:
    """Read the key and other columns of the visible rows whose key is at most `last`, in order of the key.

    The columns that are `often_empty` are only checked, which costs the database less, until one has a value.
    """
    source, backend = reader.visible(key.table), reader.session.backend
    parsers = {name: _parser(key.table.c[name]) for name in (key.name, *wanted, *often_empty)}

    def read_chunks(session: Session, ranges: Sequence[tuple[int, int]]) -> Iterator[Columns]:
        unread = tuple(often_empty) if len(ranges) > 1 else ()
        for first, end in ranges:
            size, filled, *texts = session.rows(_chunk(source, tuple(parsers), unread), first=first, last=end)[0]
            if filled:
                unread = ()
                size, _, *texts = session.rows(_chunk(source, tuple(parsers), unread), first=first, last=end)[0]
            if size:
                yield _parsed(key, parsers, texts, size)

    def read_on_new_connection(ranges: Sequence[tuple[int, int]]) -> list[Columns]:
        with backend.session() as session:
            return list(read_chunks(session, ranges))

    with rows.decoding(reader.name):
        ranges = list(entry_ranges(0, last))
        if len(ranges) > 1:
            ranges = list(entry_ranges(0, min(last, reader.session.value(select(func.max(key))) or 0)))
        if len(ranges) < 2 or backend.connections < 2:
            chunks = list(read_chunks(reader.session, ranges))
        else:
            # The database works outside the interpreter's lock, so a second connection halves the wait.
            with ThreadPoolExecutor(1) as pool:
                odd_chunks = pool.submit(read_on_new_connection, ranges[1::2])
                chunks = [*read_chunks(reader.session, ranges[::2]), *odd_chunks.result()]
    if not chunks:
        return {name: parse(None, 0) for name, parse in parsers.items()}
    chunks.sort(key=lambda chunk: chunk[key.name][0])
    return {name: _concatenated([chunk.pop(name) for chunk in chunks]) for name in parsers}


@lru_cache(maxsize=32)
def _chunk(source: FromClause, names: tuple[str, ...], unread: tuple[str, ...]) -> Select[Any]:
    """Select, from a range of keys, how many rows there are, how many fill an unread column, and each column's text.

    The key is the first of the names. An unread column's text is NULL.
    """
    filled = func.count().filter(or_(*(source.c[name] != "" for name in unread))) if unread else null()
    texts = (null() if name in unread else _joined(source.c[name], name) for name in names)
    in_range = source.c[names[0]].between(bindparam("first"), bindparam("last"))
    return select(func.count(), filled, *texts).where(in_range)


def _joined(column: ColumnElement[Any], name: str) -> Any:
    if name in _FREE_TEXTS:
        column = func.length(column, type_=Integer)
    return func.aggregate_strings(sql.as_text(column), "\n")


def _parsed(key: Column[int], parsers: Mapping[str, _Parser], texts: Sequence[str | None], size: int) -> Columns:
    """Parse a chunk's columns, and put its rows in order of the key, as they nearly always are already."""
    chunk = {name: parse(text, size) for (name, parse), text in zip(parsers.items(), texts, strict=True)}
    for name, column in chunk.items():
        if _length(column) != size:
            raise ValueError(f"a cell of {key.table.name}.{name} is malformed")
    order = sorting_order(chunk[key.name])
    return chunk if order is None else {name: _reordered(column, order) for name, column in chunk.items()}


def _length(column: Any) -> int:
    """Return a column's number of rows. The first field of each compound column has one value per row."""
    if isinstance(column, str):
        return column.count("\n")
    return len(column if isinstance(column, np.ndarray) else next(iter(column)))


def _reordered(column: Any, order: Ints) -> Any:
    if isinstance(column, Stated):
        return Stated(column.instants[order], _reordered(column.others, order))
    if isinstance(column, Coded):
        return Coded(column.codes[order], column.values)
    if isinstance(column, Ragged):
        return Ragged(column.start[order], column.width[order], column.flat)
    if isinstance(column, str):
        cells = column.split("\n")
        return "".join(f"{cells[row]}\n" for row in order.tolist())
    return column[order]


def _concatenated(parts: Sequence[Any]) -> Any:
    """Return the chunks of one column, end to end."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, Stated):
        return Stated(*map(_concatenated, zip(*parts, strict=True)))
    if isinstance(first, Coded):
        codes = _numbering()
        renumbered = []
        for part in parts:
            own = np.fromiter(map(codes.__getitem__, part.values), np.int64)
            renumbered.append(constant(own[0], len(part.codes)) if len(own) == 1 else own[part.codes])
        return Coded(_concatenated(renumbered), list(codes))
    if isinstance(first, Ragged):
        offsets = accumulate((len(part.flat) for part in parts), initial=0)
        start = np.concatenate([part.start + offset for part, offset in zip(parts, offsets, strict=False)])
        return Ragged(
            start, _concatenated([part.width for part in parts]), np.concatenate([part.flat for part in parts])
        )
    if isinstance(first, str):
        return "".join(parts)
    if all(is_constant(part) and part[0] == first[0] for part in parts):
        return constant(first[0], sum(map(len, parts)))
    return np.concatenate(parts)


def _numbering() -> defaultdict[str, int]:
    """Return a mapping that gives each new key the next number."""
    return defaultdict(count().__next__)


def _only_value(text: str, size: int) -> str | None:
    """Return the one value that fills a chunk, if there is only one."""
    first = text[: len(text) // size]
    return first if "\n" not in first and text == (first + "\n") * (size - 1) + first else None


# Each parser takes a chunk's cells joined by line breaks, or None if all are empty, and its number of rows.


def _integers(text: str | None, size: int) -> Ints:
    only = "0" if text is None else _only_value(text, size)
    return np.fromstring(text or "", dtype=np.int64, sep="\n") if only is None else constant(int(only), size)


def _lines(text: str | None, size: int) -> str:
    return "\n" * size if text is None else text + "\n"


def _coded(text: str | None, size: int) -> Coded:
    if (only := "" if text is None else _only_value(text, size)) is not None:
        return Coded(constant(0, size), [only] if size else [])
    codes = _numbering()
    return Coded(np.fromiter(map(codes.__getitem__, (text or "").split("\n")), dtype=np.int64), list(codes))


def _stated(text: str | None, size: int) -> Stated:
    if text is None or "Z" not in text:
        others = _coded(text, size)
        return Stated(constant(NEVER, len(others.codes)), others)
    data = np.frombuffer(text.encode() + b"\n", dtype=np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    is_instant = (np.diff(ends, prepend=-1) == _INSTANT_WIDTH + len("Z\n")) & (data[ends - 1] == ord("Z"))
    instants = np.full(len(ends), NEVER)
    if is_instant.any():
        cells = sliding_window_view(data, _INSTANT_WIDTH)[ends[is_instant] - 1 - _INSTANT_WIDTH]
        instants[is_instant] = cells.view(f"S{_INSTANT_WIDTH}").ravel().astype("datetime64[us]").view(np.int64)
    return Stated(instants, _coded(None if is_instant.all() else _INSTANT.sub("", text), size))


def _ragged(text: str | None, size: int) -> Ragged:
    if text is None:
        return Ragged(constant(0, size), constant(0, size), np.zeros(0))
    data = text.encode()
    flat = np.array(orjson.loads(b"[%b]" % data.replace(b"\n", b",")), dtype=np.float64)
    if b"," not in data:
        return Ragged(np.arange(len(flat)), constant(1, len(flat)), flat)
    characters = np.frombuffer(data + b"\n", dtype=np.uint8)
    separators = characters[(characters == ord(",")) | (characters == ord("\n"))]
    width = np.diff(np.flatnonzero(separators == ord("\n")), prepend=-1)
    return Ragged(np.cumsum(width) - width, width, flat)


def _parser(column: Column[Any]) -> _Parser:
    if column.name in ("closes", "opens", "due", "known", "published", "until"):
        return _stated
    if column.name in ("name", "title"):
        return _lines
    if column.name == "chances":
        return _ragged
    return _coded if isinstance(column.type, Text) and column.name not in _FREE_TEXTS else _integers
