"""Small queries for the organiser's desk. Each reads a bounded part of the ledger."""

from collections.abc import Collection

from sqlalchemy import and_, func, or_, select

from ledger.core import times
from ledger.core.entries import WITHDRAWN
from ledger.store.models import CHANGES, EVENTS, RESOLUTIONS, WRITES
from ledger.store.reader import Reader
from ledger.store.sql import RETRACTED_WRITES, STANDING_RESOLUTIONS


def possibly_unresolved(reader: Reader, first: int, last: int, limit: int, *, due: bool) -> list[int]:
    """Return the newest events between two numbers that may be unresolved and due, or unresolved and not due.

    The query misses no such event but may return others, so the caller checks each one's state. Without `due`, every
    open event is among them, even one whose due date has come.
    """
    resolutions = select(RESOLUTIONS.c.seq).where(RESOLUTIONS.c.event == EVENTS.c.id)
    never_resolved = ~STANDING_RESOLUTIONS.exists()
    # A stated time begins with its date, in some zone, so two days allow for any zone.
    day = times.utc(reader.now + (2 if due else -2) * times.DAY).date().isoformat()
    if due:
        by_declaration = or_(*(and_(time != "", time < day) for time in (EVENTS.c.closes, EVENTS.c.due)))
    else:
        by_declaration = or_(EVENTS.c.closes == "", EVENTS.c.closes >= day, EVENTS.c.due >= day)
    was_changed = select(CHANGES.c.seq).where(CHANGES.c.event == EVENTS.c.id).exists()
    was_withdrawn = resolutions.where(RESOLUTIONS.c.outcome == WITHDRAWN).exists()
    statement = select(EVENTS.c.id).where(
        EVENTS.c.id.between(first, last), or_(and_(never_resolved, or_(by_declaration, was_changed)), was_withdrawn)
    )
    return [number for (number,) in reader.session.rows(statement.order_by(EVENTS.c.id.desc()).limit(limit))]


def last_resolved(reader: Reader, limit: int) -> list[int]:
    """Return the events of the last few resolutions, newest first."""
    statement = select(RESOLUTIONS.c.event).where(RESOLUTIONS.c.seq <= reader.head.size)
    latest = reader.session.rows(statement.order_by(RESOLUTIONS.c.seq.desc()).limit(limit))
    return list(dict.fromkeys(event for (event,) in latest))


def last_write_by(reader: Reader, author: str, commands: Collection[str], among: int) -> int | None:
    """Return the number of an author's last write by these commands that stands, `among` that many recent writes."""
    last = reader.head.write.number
    statement = select(WRITES.c.number).where(
        WRITES.c.number.between(last - among, last),
        WRITES.c.author == author,
        or_(*(WRITES.c.command == command for command in commands)),
        WRITES.c.number.not_in(RETRACTED_WRITES),
    )
    number: int | None = reader.session.value(statement.order_by(WRITES.c.number.desc()).limit(1))
    return number


def count_declared(reader: Reader, after: int, last: int) -> int:
    """Count the events declared by the entries numbered above `after` and up to `last`."""
    return int(reader.session.value(select(func.count()).where(EVENTS.c.seq.between(after + 1, last))))
