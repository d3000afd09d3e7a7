"""Read the whole record, write by write, to check it or carry it away. This takes the right to read everything."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from sqlalchemy import Table, func, or_, select

from ledger.core import encoding, names
from ledger.core.access import Right
from ledger.core.encoding import Leaves
from ledger.core.entries import Entry, WriteRecord
from ledger.errors import DamagedLedger, command
from ledger.store import rows
from ledger.store.backend import Rows
from ledger.store.models import ENTRY_TABLES, EVENTS, FORECASTERS, FORECASTS, STAMPS, WRITES
from ledger.store.reader import Reader
from ledger.store.sql import retracted_within
from ledger.wording import quoted

if TYPE_CHECKING:
    from ledger.batches import EntryBatch

CheckedWrites = Iterator[tuple[WriteRecord, list[Entry] | str]]
"""Each write with the entries in its range, or with the reason why they cannot be read."""

CHUNK = 20_000
"""How many entries are read at a time. A record with more is read as columns."""
_EVENT_COLUMNS = [EVENTS.c.id, *(table.c.event for table in ENTRY_TABLES if "event" in table.c)]
_DELETED_ROWS = 50_000
"""How many more rows than remain may have been deleted, before a write's size is itself taken to be damaged."""
_SMALL_WRITE = 1_000
"""Writes of up to this many entries are looked up together, by their entries' numbers."""


def is_large(reader: Reader) -> bool:
    """Return whether the record is read as columns. A small one would not repay importing pyarrow."""
    return isinstance(reader.head.size, int) and reader.head.size > CHUNK


def batches(reader: Reader, records: Iterable[WriteRecord] = (), span: range | None = None) -> Iterator["EntryBatch"]:
    """Yield all the entries as columns; or those numbered `span`, given the records of their writes."""
    from ledger.store import record_columns

    span = span or range(1, reader.head.size + 1)
    return record_columns.batches(reader, records or reader.write_records(), span.start - 1, span[-1], CHUNK)


def leaves(reader: Reader) -> Iterator[Leaves]:
    """Yield all the leaves, in order."""
    if is_large(reader):
        return (batch.leaves() for batch in batches(reader))
    return (encoding.leaves_of(record, entries) for record, entries in writes(reader))


def leaves_around(reader: Reader, seqs: Collection[int]) -> Iterator[tuple[WriteRecord | None, Iterable[Leaves]]]:
    """For each write that holds one of these entries, yield the record of the write before it, and its own leaves."""
    numbers = {write for table in ENTRY_TABLES for (write,) in reader.matching(table.c.seq, seqs, "write")}
    records = write_records(reader, numbers | {number - 1 for number in numbers})
    spans = {n: range(records[n - 1].size + 1 if n > 1 else 1, records[n].size + 1) for n in sorted(numbers)}
    longest_small = _SMALL_WRITE if is_large(reader) else CHUNK
    small = [number for number, span in spans.items() if len(span) <= longest_small]
    at_once = max(CHUNK // max((len(spans[number]) for number in small), default=1), 1)
    for start in range(0, len(small), at_once):
        wanted = [seq for number in small[start : start + at_once] for seq in spans[number]]
        entries = entries_in(reader, {table: reader.matching(table.c.seq, wanted) for table in ENTRY_TABLES})
        for number, its_entries in groupby(entries, attrgetter("write.number")):
            yield records.get(number - 1), [encoding.leaves_of(records[number], list(its_entries))]
    for number, span in spans.items():
        if len(span) > longest_small:
            yield records.get(number - 1), (batch.leaves() for batch in batches(reader, [records[number]], span))


def highest_format(reader: Reader) -> int:
    """Return the highest format among the writes."""
    highest = select(func.max(WRITES.c.format)).where(WRITES.c.number <= reader.head.write.number)
    return int(reader.session.value(highest))


def write_records(reader: Reader, numbers: Iterable[int]) -> dict[int, WriteRecord]:
    """Return the records of these writes, by number."""
    reader.actor.require(Right.READ_EVERYTHING)
    return {record.write.number: record for record in map(rows.to_record, reader.matching(WRITES.c.number, numbers))}


def entries_on(reader: Reader, events: Sequence[int]) -> list[Entry]:
    """Return every entry on these events, retracted or not, in order."""
    reader.actor.require(Right.READ_EVERYTHING)
    return entries_in(reader, {column.table: reader.matching(column, events) for column in _EVENT_COLUMNS})


def entries_in(reader: Reader, tables: dict[Table, Rows]) -> list[Entry]:
    """Return the entries that whole rows hold, in order."""
    with rows.decoding(reader.name):
        return reader.entries_of(tables)


def events_in_retracted_writes(reader: Reader) -> set[int]:
    """Return the events that have an entry in a write that was taken back."""
    targets = retracted_within(reader.head.size)
    statements = [select(column).distinct().where(column.table.c.write.in_(targets)) for column in _EVENT_COLUMNS]
    return {event for statement in statements if reader.retracted for (event,) in reader.session.rows(statement)}


def writes(reader: Reader) -> Iterator[tuple[WriteRecord, list[Entry]]]:
    """Yield each write with its entries. One that cannot be read raises DamagedLedger."""
    for record, entries in writes_or_faults(reader):
        if isinstance(entries, str):
            raise DamagedLedger(f"Write {record.write.number} cannot be read: {entries}", f"Run {command('verify')}.")
        yield record, entries


def writes_or_faults(reader: Reader) -> CheckedWrites:
    """Yield each write with its entries or its fault. Small writes are read many at a time."""
    reader.actor.require(Right.READ_EVERYTHING)
    # No write can end past the number of rows there are, give or take rows that were deleted.
    row_count = sum(reader.session.value(select(func.count()).select_from(table)) for table in ENTRY_TABLES)
    limit = 2 * row_count + _DELETED_ROWS
    batch: list[WriteRecord] = []
    batch_start = size = 0
    for record in reader.write_records():
        has_sound_size = isinstance(record.size, int) and size < record.size <= limit
        if not has_sound_size or record.size - batch_start > CHUNK:
            yield from _read_batch(reader, batch_start, batch)
            batch_start, batch = size, []
        if has_sound_size:
            batch.append(record)
            size = record.size
        else:
            yield record, f"it claims to end at entry {record.size!r}"
    yield from _read_batch(reader, batch_start, batch)


def _read_batch(reader: Reader, after: int, batch: list[WriteRecord]) -> CheckedWrites:
    """Read the writes that follow entry `after`. A damaged batch is halved until the damaged writes stand alone."""
    if not batch:
        return
    try:
        with reader.session.backend.explaining_errors():
            entries = reader.between(after, batch[-1].size)
    except DamagedLedger as error:
        if middle := len(batch) // 2:
            yield from _read_batch(reader, after, batch[:middle])
            yield from _read_batch(reader, batch[middle - 1].size, batch[middle:])
        else:
            yield batch[0], error.message
        return
    start = 0
    for record in batch:
        stop = bisect_right(entries, record.size, key=attrgetter("seq"))
        yield record, entries[start:stop]
        start = stop


def stray_rows(reader: Reader) -> Iterator[str]:
    """Yield a finding for each row that belongs to no write."""
    fetch = reader.session.rows
    end = select(WRITES.c.size).order_by(WRITES.c.number.desc()).limit(1).scalar_subquery()
    for table in ENTRY_TABLES:
        for (seq,) in fetch(select(table.c.seq).where(or_(table.c.seq < 1, table.c.seq > end)).limit(20)):
            yield f"{table.name} holds entry {seq!r}, which belongs to no write."
    for (number,) in fetch(select(WRITES.c.number).where(WRITES.c.number < 1)):
        yield f"There is a write numbered {number}."
    for (size,) in fetch(select(STAMPS.c.size).where(STAMPS.c.size > end)):
        yield f"A timestamp is for {size!r} entries, more than the ledger holds: its end was cut off."


def storage_faults(reader: Reader) -> list[str]:
    """Run the database's own check of its file, and check the table of forecasters, on a connection of their own."""
    backend = reader.session.backend
    first_write = func.min(FORECASTS.c.write).label("write")
    first_use = select(FORECASTS.c.forecaster, first_write).group_by(FORECASTS.c.forecaster).subquery()
    listed = select(FORECASTERS.c.name, FORECASTERS.c.key, FORECASTERS.c.write == first_use.c.write)
    try:
        with backend.session() as session:
            faults = [f"The database file is damaged: {' '.join(fault.split())}" for fault in backend.faults(session)]
            forecasters = session.rows(listed.outerjoin(first_use, first_use.c.forecaster == FORECASTERS.c.id))
    except DamagedLedger as error:
        return [error.message]
    return faults + [
        f"The row of the forecaster {quoted(name)} was changed."
        for name, key, has_right_write in forecasters
        if not isinstance(name, str) or names.normalize(name) != key or not has_right_write
    ]
