"""Read the whole record, write by write, to check it or carry it away. This takes the right to read everything."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

from sqlalchemy import func, or_, select

from ledger.core import names
from ledger.core.access import Right
from ledger.core.entries import Entry, WriteRecord
from ledger.errors import DamagedLedger, command
from ledger.store.models import ENTRY_TABLES, FORECASTERS, FORECASTS, STAMPS, WRITES
from ledger.store.reader import CHUNK, Reader
from ledger.wording import quoted

CheckedWrites = Iterator[tuple[WriteRecord, list[Entry] | str]]
"""Each write with the entries in its range, or with the reason why they cannot be read."""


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
    limit = 2 * sum(reader.session.value(select(func.count()).select_from(table)) for table in ENTRY_TABLES) + CHUNK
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
