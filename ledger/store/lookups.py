"""Small questions that need no snapshot."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Column, Table, func, select

from ledger.core import names
from ledger.core.entries import WITHDRAWN, Retraction, Write, WriteRecord
from ledger.store import rows
from ledger.store.models import CHANGES, EVENTS, FORECASTERS, FORECASTS, RESOLUTIONS, RETRACTIONS, WRITES
from ledger.store.reader import CHUNK, Reader


class Summary(NamedTuple):
    """What one write holds."""

    seal: WriteRecord
    counts: dict[str, int]
    first_event: str
    reason: str
    retracts: int


def recent_writes(reader: Reader, limit: int | None) -> list[Summary]:
    """The last writes, newest first."""
    last, fetch = reader.head.write.number, reader.session.rows
    oldest = 1 if limit is None else max(last - limit + 1, 1)
    seals = fetch(select(WRITES).where(WRITES.c.number.between(oldest - 1, last)).order_by(WRITES.c.number))
    after = seals.pop(0)[3] if oldest > 1 else 0
    counts: dict[int, dict[str, int]] = {}
    events: dict[int, int] = {}
    reasons: dict[int, str] = {}
    tables: dict[str, Table] = {
        "events": EVENTS,
        "forecasts": FORECASTS,
        "resolutions": RESOLUTIONS,
        "changes": CHANGES,
    }
    for kind, table in tables.items():
        event = table.c.id if table is EVENTS else table.c.event
        reason = func.max(table.c.reason if "reason" in table.c else "")
        for start in range(after, reader.head.size, 4 * CHUNK):
            in_range = table.c.seq.between(start + 1, min(start + 4 * CHUNK, reader.head.size))
            each = select(table.c.write, func.count(), func.min(event), reason).where(in_range).group_by(table.c.write)
            for write, n, first, why in fetch(each):
                held = counts.setdefault(write, {})
                held[kind] = held.get(kind, 0) + n
                events.setdefault(write, first)
                reasons[write] = reasons.get(write) or why
    retractions = {write: (target, why) for _, write, target, why in fetch(select(RETRACTIONS))}
    titles = reader.event_names(set(events.values()))
    found = []
    for row in reversed(seals):
        target, why = retractions.get(row[0], (0, reasons.get(row[0], "")))
        found.append(
            Summary(rows.seal_from(row), counts.get(row[0], {}), titles.get(events.get(row[0], 0), ""), why, target)
        )
    return found


def all_event_names(reader: Reader, most: int = 200_000) -> list[str]:
    """The names of the newest events, for suggestions."""
    newest = select(EVENTS.c.name, EVENTS.c.write).order_by(EVENTS.c.id.desc()).limit(most)
    return [name for name, write in reader.session.rows(newest) if write not in reader.retracted]


def event_names_from(reader: Reader, start: str, most: int = 200) -> list[str]:
    """The newest events whose names begin with `start`."""
    begins = EVENTS.c.key.startswith(names.normalize(start), autoescape=True)
    newest = select(EVENTS.c.name, EVENTS.c.write).where(begins).order_by(EVENTS.c.id.desc()).limit(most)
    return [name for name, write in reader.session.rows(newest) if write not in reader.retracted]


def unresolved(reader: Reader, most: int = 20_000) -> list[int]:
    """The newest events with no resolution that stands, and all that ever had one withdrawn."""
    stands = RESOLUTIONS.c.write.not_in(select(RETRACTIONS.c.target))
    settled = select(RESOLUTIONS.c.seq).where(RESOLUTIONS.c.event == EVENTS.c.id, stands).exists()
    never = select(EVENTS.c.id).where(~settled).order_by(EVENTS.c.id.desc()).limit(most)
    withdrawn = select(RESOLUTIONS.c.event).where(RESOLUTIONS.c.outcome == WITHDRAWN)
    return [number for statement in (never, withdrawn) for (number,) in reader.session.rows(statement)]


def forecaster_names(reader: Reader) -> dict[int, str]:
    """Every forecaster's number and name."""
    return dict(reader.session.rows(select(FORECASTERS.c.id, FORECASTERS.c.name).order_by(FORECASTERS.c.id)))


def notes(reader: Reader, forecasts: Collection[int]) -> dict[int, str]:
    """The notes of forecasts, by entry number. Those that have none may be left out."""
    if len(forecasts) < CHUNK:
        return dict(reader.matching(FORECASTS.c.seq, forecasts, "seq", "note"))
    return all_notes(reader)


def all_notes(reader: Reader) -> dict[int, str]:
    """Return every forecast's note that is not empty, by entry number."""
    return _texts(reader, FORECASTS.c.note)


def resolution_reasons(reader: Reader) -> dict[int, str]:
    """Return every resolution's reason that is not empty, by entry number."""
    return _texts(reader, RESOLUTIONS.c.reason)


def _texts(reader: Reader, column: Column[str]) -> dict[int, str]:
    seq, size = column.table.c.seq, reader.head.size
    written = select(seq, column).where(column != "")
    ranges = (seq.between(start + 1, min(start + CHUNK, size)) for start in range(0, size, CHUNK))
    return {entry: text for in_range in ranges for entry, text in reader.session.rows(written.where(in_range))}


def with_forecasts(reader: Reader, events: Iterable[int]) -> set[int]:
    """Those of these events that hold a forecast that stands."""
    return {
        event
        for event, write in reader.matching(FORECASTS.c.event, events, "event", "write")
        if write not in reader.retracted
    }


def retractions(reader: Reader) -> dict[int, Retraction]:
    """The retraction of each write that was taken back."""
    columns = (RETRACTIONS.c.seq, RETRACTIONS.c.target, RETRACTIONS.c.reason, WRITES.c.number, WRITES.c.recorded)
    statement = select(*columns).join(WRITES, WRITES.c.number == RETRACTIONS.c.write)
    return {
        target: Retraction(seq, Write(number, recorded, "retract"), target, reason)
        for seq, target, reason, number, recorded in reader.session.rows(
            statement.where(RETRACTIONS.c.seq <= reader.head.size)
        )
    }


def namesakes(reader: Reader, events: Iterable[int]) -> list[tuple[int, int]]:
    """Each of these events with each later one that was declared under the same name."""
    keys: dict[int, str] = dict(reader.matching(EVENTS.c.id, events, "id", "key"))
    numbers: dict[str, list[int]] = {}
    for number, key in reader.matching(EVENTS.c.key, set(keys.values()), "id", "key"):
        numbers.setdefault(key, []).append(number)
    return [(old, new) for old, key in keys.items() for new in sorted(numbers[key]) if new > old]
