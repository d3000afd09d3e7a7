"""The whole record, write by write, for those that check it or carry it away."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

from sqlalchemy import func, or_, select
from sqlalchemy.exc import DBAPIError

from ledger.core import names
from ledger.core.entries import Entry, WriteRecord
from ledger.errors import DamagedLedger
from ledger.store.models import ENTRY_TABLES, FORECASTERS, FORECASTS, STAMPS, WRITES
from ledger.store.reader import CHUNK, Reader
from ledger.wording import quoted


def writes(reader: Reader) -> Iterator[tuple[WriteRecord, list[Entry] | str]]:
    """Each write with the entries in its range, or with the reason why they cannot be read."""
    waiting: list[tuple[int, WriteRecord]] = []
    size, limit = 0, _highest_entry(reader)
    for seal in reader.seals():
        if not isinstance(seal.size, int) or not size < seal.size <= limit:
            yield from _read(reader, waiting)
            yield seal, f"it claims to end at entry {seal.size!r}"
            waiting = []
            continue
        if waiting and seal.size - waiting[0][0] > CHUNK:
            yield from _read(reader, waiting)
            waiting = []
        waiting.append((size, seal))
        size = seal.size
    yield from _read(reader, waiting)


def sound_writes(reader: Reader) -> Iterator[tuple[WriteRecord, list[Entry]]]:
    """Each write with its entries; one that cannot be read is an error."""
    for seal, entries in writes(reader):
        if isinstance(entries, str):
            raise DamagedLedger(f"Write {seal.write.number} cannot be read: {entries}", "Run `ledger verify`.")
        yield seal, entries


def _highest_entry(reader: Reader) -> int:
    """No write can end past the number of rows there are, give or take rows that were deleted."""
    return 2 * sum(reader.session.rows(select(func.count()).select_from(table))[0][0] for table in ENTRY_TABLES) + CHUNK


def _read(reader: Reader, some: list[tuple[int, WriteRecord]]) -> Iterator[tuple[WriteRecord, list[Entry] | str]]:
    if not some:
        return
    backend = reader.session.backend
    try:
        entries = reader.between(some[0][0], some[-1][1].size)
    except (DamagedLedger, DBAPIError, backend.driver_error) as error:
        failure = (
            error
            if isinstance(error, DamagedLedger)
            else backend.explain(getattr(error, "orig", error), committing=False)
        )
        if not isinstance(failure, DamagedLedger):
            raise failure from None
        if len(some) == 1:
            yield some[0][1], failure.message
        else:
            yield from _read(reader, some[: len(some) // 2])
            yield from _read(reader, some[len(some) // 2 :])
        return
    start = 0
    for _, seal in some:
        stop = bisect_right(entries, seal.size, key=itemgetter(0))
        yield seal, entries[start:stop]
        start = stop


def strays(reader: Reader) -> Iterator[str]:
    """Rows that belong to no write."""
    rows = reader.session.rows
    end = select(WRITES.c.size).order_by(WRITES.c.number.desc()).limit(1).scalar_subquery()
    for table in ENTRY_TABLES:
        for (seq,) in rows(select(table.c.seq).where(or_(table.c.seq < 1, table.c.seq > end)).limit(20)):
            yield f"{table.name} holds entry {seq!r}, which belongs to no write."
    for (number,) in rows(select(WRITES.c.number).where(WRITES.c.number < 1)):
        yield f"There is a write numbered {number}."
    for (size,) in rows(select(STAMPS.c.size).where(STAMPS.c.size > end)):
        yield f"A timestamp is for {size!r} entries, more than the ledger holds: its end was cut off."


def side_checks(reader: Reader) -> list[str]:
    """The database's own check of its file, and the index of forecasters, on a connection of their own."""
    backend = reader.session.backend
    first_use = (
        select(FORECASTS.c.forecaster, func.min(FORECASTS.c.write).label("write"))
        .group_by(FORECASTS.c.forecaster)
        .subquery()
    )
    filed = select(FORECASTERS.c.name, FORECASTERS.c.key, FORECASTERS.c.write == first_use.c.write)
    try:
        with backend.session() as session:
            found = [f"The database file is damaged: {' '.join(fault.split())}" for fault in backend.faults(session)]
            forecasters = session.rows(filed.outerjoin(first_use, first_use.c.forecaster == FORECASTERS.c.id))
    except DamagedLedger as error:
        return [error.message]
    return found + [
        f"The row of the forecaster {quoted(name)} was changed."
        for name, key, in_place in forecasters
        if not isinstance(name, str) or names.normalize(name) != key or not in_place
    ]
