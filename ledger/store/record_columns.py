"""Read a large record as Arrow columns, a part at a time: in order of entry, or in order of event.

The database joins each column of a part into one string, on another connection while the part before is in use.
Joining hides a cell's type and its edges, so a part with any odd cell is left to be read entry by entry.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from sqlalchemy import (
    Column,
    ColumnElement,
    Executable,
    Table,
    Text,
    and_,
    bindparam,
    case,
    func,
    literal_column,
    select,
)

from ledger import arrow
from ledger.arrow import Integers
from ledger.batches import EntryBatch, Kind
from ledger.core import encoding, names
from ledger.core.access import Right
from ledger.core.entries import Declaration, Entry, Forecast, WriteRecord
from ledger.errors import StorageError
from ledger.store import arrow_columns, column_leaves, rows, sql, whole_record
from ledger.store.backend import Rows, Session
from ledger.store.models import CHANGES, ENTRY_TABLES, EVENTS, FORECASTERS, FORECASTS, RESOLUTIONS, WRITES
from ledger.store.reader import Reader, entry_ranges
from ledger.store.rows import FIELDS, TABLES

T = TypeVar("T")
Span = tuple[int, int]
"""A first and a last number."""
_LookedUp = Literal["name", "recorded"]
"""What is fetched with a forecast or a resolution: its event's name, or its write's time."""

SPELLINGS: dict[str, Callable[[str], str]] = {
    "outcomes": lambda text: encoding.outcomes_text(encoding.outcomes_from(text)),
    "tags": lambda text: encoding.tags_text(encoding.tags_from(text)),
}
"""For the fields that are stored as JSON, how to spell one as it is in a leaf."""

_SEPARATOR = "\x1e"
"""The record separator. Only a note can hold one."""
_PARTS_AHEAD = 2


# In order of entry


def batches(reader: Reader, records: Iterable[WriteRecord], after: int, last: int, size: int) -> Iterator[EntryBatch]:
    """Yield the entries above `after` and up to `last`, `size` at a time, given the records of their writes."""
    reader.actor.require(Right.READ_EVERYTHING)
    forecasters, remaining = _Forecasters(reader), iter(records)
    its_records: list[WriteRecord] = []
    for (first, stop), fetched in _read_ahead(reader, _fetch_entries, entry_ranges(after, last, size)):
        with rows.decoding(reader.name):
            its_records = [record for record in its_records[-1:] if record.size >= first]
            while not its_records or its_records[-1].size < stop:
                if (record := next(remaining, None)) is None:
                    raise ValueError(f"no write holds entry {stop}")
                its_records.append(record)
            batch = _batch(reader, range(first, stop + 1), its_records, fetched, forecasters)
        yield batch


class _Fetched(NamedTuple):
    """The joined columns of the large tables, and the whole rows of the others."""

    joined: dict[Kind, Sequence[Any]]
    rows: dict[Table, Rows]


def _fetch_entries(session: Session, span: Span) -> _Fetched:
    _, last = span
    small = [table for table in ENTRY_TABLES if table not in TABLES.values()]
    return _Fetched(
        {kind: _fetch_joined(session, table.c.seq, "name", span, last) for kind, table in TABLES.items()},
        {table: session.rows(select(table).where(table.c.seq.between(*span))) for table in small},
    )


def _batch(
    reader: Reader, seqs: range, records: list[WriteRecord], fetched: _Fetched | None, forecasters: "_Forecasters"
) -> EntryBatch:
    ends = np.minimum(np.array([record.size for record in records]).astype(np.int64, casting="safe"), seqs[-1])
    counts = np.diff(ends, prepend=seqs.start - 1)
    if counts.min() < 1:
        raise ValueError("a write ends before it starts")
    writes, positions = [record.write for record in records], np.repeat(np.arange(len(records)), counts)
    try:
        if fetched is None:
            raise ValueError("the columns could not be joined")
        tables = {kind: _table(kind, "name", joined, forecasters) for kind, joined in fetched.joined.items()}
        tables = {kind: _sorted(table, "seq") for kind, table in tables.items() if len(table)}
        small_tables = {table: fetched.rows.get(table, []) for table in ENTRY_TABLES}
        rows.check_keys(small_tables)
        others = whole_record.entries_in(reader, small_tables)
        if (events := tables.get(Declaration)) and not events["key"].equals(normalized(events["name"])):
            raise ValueError("an event is filed under another name")
        lines = _lines(seqs, records, ends, positions, tables, others)
    except encoding.MALFORMED:
        tables, others = {}, reader.between(seqs.start - 1, seqs[-1])
        if not others:
            raise ValueError(f"entries {seqs.start} to {seqs[-1]} are missing") from None
        lines = b"\n".join([*_single_leaves(others, records, positions, seqs.start), b""])
    return EntryBatch(seqs, writes, positions, tables, others, lines, records)


def normalized(event_names: pa.Array) -> pa.Array:
    """Return the key of each name."""
    return arrow.strings(list(map(names.normalize.__wrapped__, event_names.to_pylist())))


def _single_leaves(
    entries: Sequence[Entry], records: Sequence[WriteRecord], positions: Integers, first: int
) -> Iterator[bytes]:
    for position, its_entries in groupby(entries, lambda entry: int(positions[entry.seq - first])):
        yield from encoding.leaves(records[position].write, records[position].secret, its_entries)


def _lines(
    seqs: range,
    records: list[WriteRecord],
    ends: Integers,
    positions: Integers,
    tables: dict[Kind, pa.RecordBatch],
    others: list[Entry],
) -> bytes:
    """Return a batch's leaves in order. Raises ValueError unless it has each entry once."""
    numbers = [arrow.to_numpy(table["seq"]) for table in tables.values()]
    all_numbers = np.concatenate([*numbers, np.array([entry.seq for entry in others], np.int64)])
    order = np.argsort(all_numbers, kind="stable")
    if not np.array_equal(all_numbers[order], np.arange(seqs.start, seqs.stop)):
        raise ValueError("entries are missing or repeated")
    secrets, openings = [record.secret for record in records], column_leaves.Openings([r.write for r in records])
    firsts = [seqs.start, *(ends[:-1] + 1).tolist()]
    salts = column_leaves.salt_column("".join(map(encoding.salts, secrets, firsts, ends.tolist())))
    parts = []
    for (kind, table), its_numbers in zip(tables.items(), numbers, strict=True):
        columns, places = arrow_columns.compacted(table), its_numbers - seqs.start
        if kind is not Declaration:
            its_secrets = map(secrets.__getitem__, positions[places])
            columns["note"] = column_leaves.note_hashes(its_secrets, its_numbers, columns["note"])
        parts.append(column_leaves.leaves(kind, columns, arrow.take(salts, places), openings, positions[places]))
    single = _single_leaves(others, records, positions, seqs.start)
    parts.append(arrow_columns.texts(leaf.decode() + "\n" for leaf in single))
    if (np.diff(order) == 1).all():
        return b"".join(map(arrow_columns.text_bytes, parts))
    return arrow_columns.text_bytes(arrow.take(pa.concat_arrays(parts), order))


# In order of event


class EventWindow(NamedTuple):
    """The events numbered `numbers` as they were declared, with all their forecasts and resolutions.

    The tables are as in an `EntryBatch`, but in order of event. Forecasts and resolutions have no `name`, and have
    `recorded`, which for a history forecast is 0. There are no tables if a cell is odd.
    """

    numbers: range
    tables: dict[Kind, pa.RecordBatch]


def event_windows(reader: Reader, size: int) -> Iterator[EventWindow]:
    """Yield all the events, in windows of about `size` events or forecasts."""
    reader.actor.require(Right.READ_EVERYTHING)
    forecasters, last_event = _Forecasters(reader), reader.last_event()
    for column in (FORECASTS.c.event, RESOLUTIONS.c.event):
        is_visible = sql.is_within(column.table, reader.head.size)
        for is_outside in (column < 1, column > last_event):
            if reader.session.rows(select(column).where(is_outside, is_visible).limit(1)):
                raise ValueError("an entry is on an event that does not exist")

    def spans() -> Iterator[Span]:
        first, event = 1, FORECASTS.c.event
        while first <= last_event:
            full_at = reader.session.value(select(event).where(event >= first).order_by(event).offset(size).limit(1))
            last = min(full_at or last_event, first + size - 1, last_event)
            yield first, last
            first = last + 1

    def fetch(session: Session, span: Span) -> dict[Kind, Sequence[Any]]:
        keys = {kind: table.c.id if table is EVENTS else table.c.event for kind, table in TABLES.items()}
        return {kind: _fetch_joined(session, key, "recorded", span, reader.head.size) for kind, key in keys.items()}

    for (first, last), fetched in _read_ahead(reader, fetch, spans()):
        try:
            tables = {
                kind: _sorted(_table(kind, "recorded", joined, forecasters), "event", "seq")
                for kind, joined in (fetched or {}).items()
            }
        except encoding.MALFORMED:
            tables = {}
        if tables and len(tables[Declaration]) != last - first + 1:
            raise ValueError("an event is missing")
        yield EventWindow(range(first, last + 1), tables)


def changed_events(reader: Reader) -> set[int]:
    """Return the events that have a change, or to which another was joined."""
    pairs = select(CHANGES.c.event, CHANGES.c.target).distinct().where(CHANGES.c.seq <= reader.head.size)
    return {event for pair in reader.session.rows(pairs) for event in pair if event}


# Joined columns


def _read_ahead(
    reader: Reader, fetch: Callable[[Session, Span], T], spans: Iterable[Span]
) -> Iterator[tuple[Span, T | None]]:
    """Yield each span with what was fetched for it, or with None if the database could not do that."""
    backend = reader.session.backend

    def attempt(span: Span) -> tuple[Span, T | None]:
        try:
            if backend.connections < 2:
                with backend.explaining_errors():
                    return span, fetch(reader.session, span)
            with backend.session() as session:
                return span, fetch(session, span)
        except StorageError:
            return span, None

    if backend.connections < 2:
        yield from map(attempt, spans)
        return
    with ThreadPoolExecutor(_PARTS_AHEAD) as pool:
        waiting: deque[Future[tuple[Span, T | None]]] = deque()
        for span in spans:
            waiting.append(pool.submit(attempt, span))
            if len(waiting) > _PARTS_AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _columns(table: Table, looked_up: _LookedUp) -> dict[str, ColumnElement[Any]]:
    """Return a table's columns by field. An entry on an event also gets its event's `name`, or its `recorded` time."""
    columns: dict[str, ColumnElement[Any]] = {FIELDS.get(column.name, column.name): column for column in table.c}
    if table is EVENTS:
        return columns
    if looked_up == "name":
        return columns | {"name": select(EVENTS.c.name).where(EVENTS.c.id == table.c.event).scalar_subquery()}
    recorded = select(WRITES.c.recorded).where(WRITES.c.number == table.c.write).scalar_subquery()
    return columns | {"recorded": case((table.c.live, recorded), else_=0) if table is FORECASTS else recorded}


def _fetch_joined(session: Session, key: Column[int], looked_up: _LookedUp, span: Span, size: int) -> Sequence[Any]:
    """Fetch the rows whose key is in the span, among the first `size` entries, as `_table` takes them."""
    statement = _joining(key, looked_up, is_sqlite=session.connection.dialect.name == "sqlite")
    first, last = span
    return session.rows(statement, first=first, last=last, size=size)[0]


@cache
def _joining(key: Column[int], looked_up: _LookedUp, *, is_sqlite: bool) -> Executable:
    """Select a span's number of rows, how many of them have cells of the right types, and each column's text."""
    # SQLite lets any cell hold any type. It sorts numbers before text and text before bytes, faster than `typeof`.
    text, blob = literal_column("''", Text), literal_column("x''", Text)
    has_types = [(c >= text) & (c < blob) if isinstance(c.type, Text) else c < text for c in key.table.c]
    well_typed = func.count(case((and_(*has_types), 1))) if is_sqlite else func.count()
    columns = _columns(key.table, looked_up).values()
    joined = [func.aggregate_strings(column if is_sqlite else sql.as_text(column), _SEPARATOR) for column in columns]
    is_wanted = key.between(bindparam("first"), bindparam("last")) & sql.is_within(key.table, bindparam("size"))
    return select(func.count(), well_typed, *joined).select_from(key.table).where(is_wanted)


def _table(kind: Kind, looked_up: _LookedUp, fetched: Sequence[Any], forecasters: "_Forecasters") -> pa.RecordBatch:
    """Split joined columns into their cells. Raises ValueError if one is odd."""
    size, well_typed, *texts = fetched
    if well_typed != size:
        raise ValueError("a cell is of the wrong type")
    arrays = {}
    for (field, column), text in zip(_columns(TABLES[kind], looked_up).items(), texts, strict=True):
        cells, _ = arrow.split(arrow.strings([text] if size else []), _SEPARATOR)
        if len(cells) != size:
            raise ValueError(f"a {field} holds the separator")
        if not isinstance(column.type, Text):
            cells = cells.cast(pa.bool_() if column.type.python_type is bool else pa.int64())
        arrays[field] = cells
    if kind is Forecast:
        arrays["forecaster"] = forecasters.names_of(arrays["forecaster"])
    if kind is Declaration:
        arrays |= {field: arrow.map_distinct(arrays[field], spell) for field, spell in SPELLINGS.items()}
    return pa.RecordBatch.from_arrays(list(arrays.values()), list(arrays))


def _sorted(table: pa.RecordBatch, *fields: str) -> pa.RecordBatch:
    """Return a table in order of some fields. The database nearly always gives it so."""
    keys = [arrow.to_numpy(table[field]) for field in fields]
    if all((np.diff(key) >= 0).all() for key in keys):
        return table
    return table.take(arrow.integers(np.lexsort(keys[::-1])))


class _Forecasters:
    """Looks up forecasters' names by number."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._names: dict[int, str] = {}

    def names_of(self, numbers: pa.Array) -> pa.Array:
        """Return the name for each number. Raises KeyError if one has none."""
        distinct, codes = arrow.distinct(numbers)
        wanted = distinct.to_pylist()
        self._names.update(self._reader.matching(FORECASTERS.c.id, set(wanted) - self._names.keys(), "id", "name"))
        return arrow.take(arrow.strings([self._names[number] for number in wanted]), codes)
