"""Tell whether something that was worked out from the ledger still holds."""

from typing import NamedTuple

from ledger.core import times
from ledger.core.access import Actor
from ledger.store import deadlines
from ledger.store.store import Store

_READER = Actor("")


class Version(NamedTuple):
    """Changes with every write and every timestamp token."""

    last_write: bytes
    stamps: int


def version(store: Store) -> tuple[Version, int]:
    """Return the ledger's version, and its clock."""
    with store.read(_READER) as reader:
        return Version(reader.head.digest, deadlines.stamp_count(reader)), reader.now


def next_deadline(store: Store) -> int:
    """Return the first instant at which time alone may change a result: a close or a due date, or else in an hour.

    The hour is for what counts whole days, such as how long an event has been overdue.
    """
    with store.read(_READER) as reader:
        calendar, now = reader.calendar, reader.now
        # A bare date is that of some zone, so those within two days may start or end at any time.
        stated = deadlines.between(reader, now - 2 * times.DAY, now + 2 * times.DAY)
        edges = (edge for time in stated for edge in (calendar.earliest(time), calendar.latest(time) + 1))
        return min([now + times.HOUR, *(edge for edge in edges if edge > now)])
