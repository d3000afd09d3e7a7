"""Read whole tables as arrays.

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
from sqlalchemy import BigInteger, Boolean, Column, ColumnElement, Integer, Text, bindparam, cast, func, select

from ledger.core.entries import CATEGORICAL
from ledger.core.times import NEVER
from ledger.scoring.arrays import Floats, Ints
from ledger.store import rows
from ledger.store.backend import Rows, Session
from ledger.store.models import CHANGES, EVENTS, FORECASTS, HAS_DETAILS, NOTES, RESOLUTIONS, WRITES
from ledger.store.reader import Reader, entry_ranges

_LAST_EVENT = select(EVENTS.c.id).where(EVENTS.c.seq <= bindparam("size")).order_by(EVENTS.c.seq.desc()).limit(1)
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
"""By name: an array of integers, a Coded, a Ragged or a Stated."""


class TextColumn(Sequence[str]):
    """A column of text that stays one string until a cell is asked for."""

    def __init__(self, joined: str) -> None:
        self.joined = joined

    @cached_property
    def _cells(self) -> list[str]:
        return self.joined.split("\n")

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, index: Any) -> Any:
        return self._cells[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __reduce__(self) -> tuple[Any, ...]:
        return TextColumn, (self.joined,)


def writes(reader: Reader) -> Columns:
    """Read each write's last entry, time and author."""
    return _read(reader, WRITES.c.number, reader.head.write.number, "size", "recorded", "author")


def events(reader: Reader) -> Columns:
    """Read the events as declared, without their names, titles and units."""
    wanted = ("seq", "outcomes", "ordered", "closes", "series", "cluster", "tags")
    if reader.session.rows(_ANY_DETAILS):
        return _read(reader, EVENTS.c.id, _last_event(reader), *wanted, "kind", "opens", "due", "rolling")
    # No event has any of these, so they need not be read. The constant columns take no memory, and are read-only.
    table = _read(reader, EVENTS.c.id, _last_event(reader), *wanted)
    zeros, never = (np.broadcast_to(np.int64(value), len(table["id"])) for value in (0, NEVER))
    unstated = Stated(never, Coded(zeros, [""]))
    return table | {"kind": Coded(zeros, [CATEGORICAL]), "opens": unstated, "due": unstated, "rolling": zeros}


def event_texts(reader: Reader, field: Literal["name", "title"]) -> TextColumn:
    """Read each event's name or title as declared, indexed by its number. Index 0 is empty."""
    chunks = _fetch(reader, EVENTS.c.id, _last_event(reader), [field])
    with rows.decoding(reader.name):
        joined = "\n".join(["", *chunks.texts[field]])
        if joined.count("\n") != sum(chunks.sizes):
            raise ValueError(f"an event's {field} holds a line break")
        if (order := _rising(_integers(chunks.texts["id"], chunks.sizes))) is not None:
            _, *cells = joined.split("\n")
            joined = "\n".join(["", *map(cells.__getitem__, order.tolist())])
    return TextColumn(joined)


def forecasts(reader: Reader) -> Columns:
    """Read the visible forecasts, without their notes. The `chances` of a numeric forecast are its quantiles."""
    wanted = ("event", "forecaster", "live", "chances", "devig", "published", "until")
    return _read(reader, FORECASTS.c.seq, reader.head.size, *wanted)


def forecast_levels(reader: Reader) -> Coded:
    """Read the levels of the same forecasts. They are empty for chances."""
    levels: Coded = _read(reader, FORECASTS.c.seq, reader.head.size, "levels")["levels"]
    return levels


def resolutions(reader: Reader) -> Columns:
    """Read the resolutions, without their reasons and notes."""
    return _read(reader, RESOLUTIONS.c.seq, reader.head.size, "event", "outcome", "live", "known")


def changes(reader: Reader) -> Columns:
    """Read which event each change is to."""
    return _read(reader, CHANGES.c.seq, reader.head.size, "event")


def notes(reader: Reader) -> Columns:
    """Read which event each visible standalone note is on."""
    return _read(reader, NOTES.c.seq, reader.head.size, "event")


def _last_event(reader: Reader) -> int:
    with rows.decoding(reader.name):
        return int(min(reader.session.value(_LAST_EVENT, size=reader.head.size) or 0, reader.head.size))


class _Chunks(NamedTuple):
    """How many rows each chunk has, and for each column the chunks' cells joined by line breaks."""

    sizes: list[int]
    texts: dict[str, list[str]]


def _fetch(reader: Reader, key: Column[int], last: int, wanted: Sequence[str]) -> _Chunks:
    """Fetch the key and the wanted columns of the visible rows whose key is at most `last`."""
    source, names = reader.visible(key.table), [key.name, *wanted]
    in_range = source.c[key.name].between(bindparam("first"), bindparam("last"))
    statement = select(bindparam("first", type_=BigInteger), func.count(), *(_joined(source.c[name]) for name in names))

    def fetch(session: Session, ranges: Sequence[tuple[int, int]]) -> Rows:
        return [session.rows(statement.where(in_range), first=first, last=last)[0] for first, last in ranges]

    def fetch_on_new_connection(ranges: Sequence[tuple[int, int]]) -> Rows:
        with backend.session() as session:
            return fetch(session, ranges)

    backend, ranges = reader.session.backend, list(entry_ranges(0, last))
    if len(ranges) < 2 or backend.connections < 2:
        fetched = fetch(reader.session, ranges)
    else:
        # The database works outside the interpreter's lock, so a second connection halves the wait.
        with ThreadPoolExecutor(1) as pool:
            odd_chunks = pool.submit(fetch_on_new_connection, ranges[1::2])
            fetched = fetch(reader.session, ranges[::2]) + odd_chunks.result()
    chunks = _Chunks([], {name: [] for name in names})
    for _, size, *texts in sorted(fetched):
        if size:
            chunks.sizes.append(size)
            for name, text in zip(names, texts, strict=True):
                chunks.texts[name].append(text)
    return chunks


def _read(reader: Reader, key: Column[int], last: int, *wanted: str) -> Columns:
    """Fetch columns and parse them, in order of the key."""
    chunks, table = _fetch(reader, key, last, wanted), {}
    with rows.decoding(reader.name):
        for name, texts in chunks.texts.items():
            parse = _PARSERS.get(name, _coded if isinstance(key.table.c[name].type, Text) else _integers)
            table[name] = parse(texts, chunks.sizes)
            if _length(table[name]) != sum(chunks.sizes):
                raise ValueError(f"a cell of {key.table.name}.{name} is malformed")
    order = _rising(table[key.name])
    return table if order is None else {name: _reordered(column, order) for name, column in table.items()}


def _joined(column: ColumnElement[Any]) -> Any:
    value = cast(column, Integer) if isinstance(column.type, Boolean) else column
    return func.aggregate_strings(value if isinstance(value.type, Text) else cast(value, Text), "\n")


def _length(column: Any) -> int:
    """Return a column's number of rows. The first field of each compound column has one value per row."""
    return len(column if isinstance(column, np.ndarray) else next(iter(column)))


def _rising(keys: Ints) -> Ints | None:
    """Return the order that sorts the keys, or None if the database gave them sorted, as it nearly always does."""
    return np.argsort(keys) if (np.diff(keys) < 0).any() else None


def _reordered(column: Any, order: Ints) -> Any:
    if isinstance(column, Stated):
        return Stated(column.instants[order], _reordered(column.others, order))
    if isinstance(column, Coded):
        return Coded(column.codes[order], column.values)
    if isinstance(column, Ragged):
        return Ragged(column.start[order], column.width[order], column.flat)
    return column[order]


def _only_value(text: str, size: int) -> str | None:
    """Return the one value that fills a chunk, if there is only one."""
    first = text[: len(text) // size]
    return first if "\n" not in first and text == (first + "\n") * (size - 1) + first else None


def _integers(texts: list[str], sizes: list[int]) -> Ints:
    parts = [np.zeros(0, dtype=np.int64)]
    for text, size in zip(texts, sizes, strict=True):
        only = _only_value(text, size)
        parts.append(np.fromstring(text, dtype=np.int64, sep="\n") if only is None else np.full(size, int(only)))
    return np.concatenate(parts)


def _coded(texts: list[str], sizes: list[int]) -> Coded:
    codes: defaultdict[str, int] = defaultdict(count().__next__)
    parts = [np.zeros(0, dtype=np.int64)]
    for text, size in zip(texts, sizes, strict=True):
        if (only := _only_value(text, size)) is None:
            parts.append(np.fromiter(map(codes.__getitem__, text.split("\n")), dtype=np.int64))
        else:
            parts.append(np.full(size, codes[only]))
    return Coded(np.concatenate(parts), list(codes))


def _stated(texts: list[str], sizes: list[int]) -> Stated:
    parts, others = [np.zeros(0, dtype=np.int64)], []
    for text, size in zip(texts, sizes, strict=True):
        instants = np.full(size, NEVER)
        if "Z" in text:
            data = np.frombuffer(text.encode() + b"\n", dtype=np.uint8)
            ends = np.flatnonzero(data == ord("\n"))
            is_instant = (np.diff(ends, prepend=-1) == _INSTANT_WIDTH + len("Z\n")) & (data[ends - 1] == ord("Z"))
            if is_instant.any():
                cells = sliding_window_view(data, _INSTANT_WIDTH)[ends[is_instant] - 1 - _INSTANT_WIDTH]
                instants[is_instant] = cells.view(f"S{_INSTANT_WIDTH}").ravel().astype("datetime64[us]").view(np.int64)
            text = "\n" * (size - 1) if is_instant.all() else _INSTANT.sub("", text)
        parts.append(instants)
        others.append(text)
    return Stated(np.concatenate(parts), _coded(others, sizes))


def _ragged(texts: list[str], sizes: list[int]) -> Ragged:
    widths, flat = [np.zeros(0, dtype=np.int64)], [np.zeros(0)]
    for text in texts:
        data = text.encode() + b"\n"
        characters = np.frombuffer(data, dtype=np.uint8)
        separators = characters[(characters == ord(",")) | (characters == ord("\n"))]
        widths.append(np.diff(np.flatnonzero(separators == ord("\n")), prepend=-1))
        flat.append(np.array(orjson.loads(b"[%b]" % data[:-1].replace(b"\n", b",")), dtype=np.float64))
    width = np.concatenate(widths)
    return Ragged(np.cumsum(width) - width, width, np.concatenate(flat))


_PARSERS: dict[str, Callable[[list[str], list[int]], Any]] = {
    "chances": _ragged,
    **dict.fromkeys(("closes", "opens", "due", "known", "published", "until"), _stated),
}
