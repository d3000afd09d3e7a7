"""Whole tables as arrays.

The database joins each column of a chunk into one string, which is several times faster to read
than a Python object per cell. No stored name, label, time or number holds a line break.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
from numpy.lib.stride_tricks import sliding_window_view
from sqlalchemy import Boolean, Column, Integer, Table, Text, bindparam, cast, func, select

from ledger.core.times import NEVER
from ledger.scoring.arrays import Floats, Ints
from ledger.store import rows
from ledger.store.backend import Rows, Session
from ledger.store.models import CHANGES, EVENTS, FORECASTS, RESOLUTIONS, WRITES
from ledger.store.reader import CHUNK, Reader

_LAST_EVENT = select(EVENTS.c.id).where(EVENTS.c.seq <= bindparam("size")).order_by(EVENTS.c.seq.desc()).limit(1)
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
"""By name: an array of integers, a Coded, a Ragged or a Stated."""


def writes(reader: Reader) -> Columns:
    """Each write's last entry, time and author."""
    table = _read(reader, WRITES.c.number, reader.head.write.number, ("size", "recorded"))
    return table | {"author": Coded(np.zeros_like(table["size"]), [""])}


class TextColumn(Sequence[str]):
    """A column of text that stays one string until a cell is asked for."""

    def __init__(self, joined: str) -> None:
        self._joined = joined

    @cached_property
    def _cells(self) -> list[str]:
        return self._joined.split("\0")

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, index: Any) -> Any:
        return self._cells[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __reduce__(self) -> tuple[Any, ...]:
        return TextColumn, (self._joined,)


def event_texts(reader: Reader, field: Literal["name", "title"]) -> Sequence[str]:
    """Return each event's name or title as declared, indexed by its number. Index 0 is empty."""
    statement = select(EVENTS.c[field]).where(EVENTS.c.seq <= reader.head.size).order_by(EVENTS.c.id)
    return TextColumn("\0".join(["", *(text for (text,) in reader.session.rows(statement))]))


def events(reader: Reader) -> Columns:
    """Events as declared, without names and titles."""
    last = reader.session.rows(_LAST_EVENT, size=reader.head.size)
    wanted = ("seq", "outcomes", "ordered", "closes", "series", "cluster", "tags")
    with rows.decoding(reader.name):
        return _read(reader, EVENTS.c.id, min(last[0][0], reader.head.size) if last else 0, wanted)


def forecasts(reader: Reader) -> Columns:
    """Forecasts without their notes."""
    return _entries(reader, FORECASTS, "event", "forecaster", "live", "chances", "devig", "published")


def resolutions(reader: Reader) -> Columns:
    """Resolutions without their reasons and notes."""
    return _entries(reader, RESOLUTIONS, "event", "outcome", "live", "known")


def changes(reader: Reader) -> Columns:
    """Which events were changed."""
    return _entries(reader, CHANGES, "event")


def _entries(reader: Reader, table: Table, *wanted: str) -> Columns:
    return _read(reader, table.c.seq, reader.head.size, wanted)


def _read(reader: Reader, order: Column[int], last: int, wanted: Sequence[str]) -> Columns:
    columns = [order, *(order.table.c[name] for name in wanted)]
    in_range = order.between(bindparam("first"), bindparam("last"))
    statement = select(func.count(), func.min(order), *map(_joined, columns)).where(in_range)

    def fetch(session: Session, starts: Sequence[int]) -> Rows:
        return [session.rows(statement, first=start + 1, last=min(start + CHUNK, last))[0] for start in starts]

    def fetch_apart(starts: Sequence[int]) -> Rows:
        with backend.session() as session:
            return fetch(session, starts)

    backend, starts = reader.session.backend, range(0, last, CHUNK)
    if len(starts) < 2 or backend.connections < 2:
        chunks = fetch(reader.session, starts)
    else:
        # The database works outside the interpreter's lock, so a second connection halves the wait.
        with ThreadPoolExecutor(1) as pool:
            odd = pool.submit(fetch_apart, starts[1::2])
            chunks = fetch(reader.session, starts[::2]) + odd.result()
    chunks = sorted((chunk for chunk in chunks if chunk[0]), key=lambda chunk: chunk[1])
    sizes = [chunk[0] for chunk in chunks]
    with rows.decoding(reader.name):
        found: Columns = {}
        for place, column in enumerate(columns, 2):
            parse = _PARSERS.get(column.name, _coded if isinstance(column.type, Text) else _integers)
            found[column.name] = parse([chunk[place] for chunk in chunks], sizes)
            if len(found[column.name] if parse is _integers else found[column.name][0]) != sum(sizes):
                raise ValueError(f"a cell of {column} is malformed")
    if (np.diff(found[order.name]) < 0).any():
        rising = np.argsort(found[order.name])
        return {name: _taken(column, rising) for name, column in found.items()}
    return found


def _joined(column: Column[Any]) -> Any:
    value = cast(column, Integer) if isinstance(column.type, Boolean) else column
    return func.aggregate_strings(value if isinstance(value.type, Text) else cast(value, Text), "\n")


def _taken(column: Any, order: Ints) -> Any:
    if isinstance(column, Stated):
        return Stated(column.instants[order], _taken(column.others, order))
    if isinstance(column, Coded):
        return Coded(column.codes[order], column.values)
    return (
        Ragged(column.start[order], column.width[order], column.flat) if isinstance(column, Ragged) else column[order]
    )


def _repeated(text: str, n: int) -> str | None:
    """The one value that fills a chunk, if there is only one."""
    first = text[: len(text) // n]
    return first if "\n" not in first and text == (first + "\n") * (n - 1) + first else None


def _integers(texts: list[str], sizes: list[int]) -> Ints:
    parts = [np.zeros(0, dtype=np.int64)]
    for text, n in zip(texts, sizes, strict=True):
        only = _repeated(text, n)
        parts.append(np.fromstring(text, dtype=np.int64, sep="\n") if only is None else np.full(n, int(only)))
    return np.concatenate(parts)


def _coded(texts: list[str], sizes: list[int]) -> Coded:
    places: defaultdict[str, int] = defaultdict(count().__next__)
    parts = [np.zeros(0, dtype=np.int64)]
    for text, n in zip(texts, sizes, strict=True):
        only = _repeated(text, n)
        cells = map(places.__getitem__, text.split("\n")) if only is None else None
        parts.append(np.full(n, places[only or ""]) if cells is None else np.fromiter(cells, dtype=np.int64))
    return Coded(np.concatenate(parts), list(places))


def _stated(texts: list[str], sizes: list[int]) -> Stated:
    instants, others = [np.zeros(0, dtype=np.int64)], []
    for text, n in zip(texts, sizes, strict=True):
        found = np.full(n, NEVER)
        if "Z" in text:
            data = np.frombuffer(text.encode() + b"\n", dtype=np.uint8)
            ends = np.flatnonzero(data == ord("\n"))
            exact = (np.diff(ends, prepend=-1) == _INSTANT_WIDTH + 2) & (data[ends - 1] == ord("Z"))
            cells = (
                sliding_window_view(data, _INSTANT_WIDTH)[ends[exact] - 1 - _INSTANT_WIDTH] if exact.any() else data[:0]
            )
            found[exact] = cells.view(f"S{_INSTANT_WIDTH}").ravel().astype("datetime64[us]").view(np.int64)
            text = "\n" * (n - 1) if exact.all() else _INSTANT.sub("", text)
        instants.append(found)
        others.append(text)
    return Stated(np.concatenate(instants), _coded(others, sizes))


def _ragged(texts: list[str], sizes: list[int]) -> Ragged:
    widths, flat = [np.zeros(0, dtype=np.int64)], [np.zeros(0)]
    for text in texts:
        data = text.encode() + b"\n"
        marks = np.frombuffer(data, dtype=np.uint8)
        marks = marks[(marks == ord(",")) | (marks == ord("\n"))]
        widths.append(np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1))
        flat.append(np.array(orjson.loads(b"[%b]" % data[:-1].replace(b"\n", b",")), dtype=np.float64))
    width = np.concatenate(widths)
    return Ragged(np.cumsum(width) - width, width, np.concatenate(flat))


_PARSERS: dict[str, Callable[[list[str], list[int]], Any]] = {
    "chances": _ragged,
    **dict.fromkeys(("closes", "known", "published"), _stated),
}
