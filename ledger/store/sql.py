"""SQL expressions that several queries share."""

from typing import Any

from sqlalchemy import Boolean, ColumnElement, FromClause, Integer, Select, Text, bindparam, cast, select

from ledger.store.models import EVENTS, RESOLUTIONS, RETRACTIONS

RETRACTED_WRITES = select(RETRACTIONS.c.target)
"""The numbers of all the writes that were taken back, even after a reader's last write."""
STANDING_RESOLUTIONS = select(RESOLUTIONS.c.seq).where(
    RESOLUTIONS.c.event == EVENTS.c.id, RESOLUTIONS.c.write.not_in(RETRACTED_WRITES)
)
"""Inside a query of events: each one's resolutions that were not retracted, withdrawals included."""


def retracted_within(size: ColumnElement[int] | int) -> Select[Any]:
    """Select the numbers of the writes that the first `size` entries take back."""
    return RETRACTED_WRITES.where(RETRACTIONS.c.seq <= size)


def stands(write: ColumnElement[int]) -> ColumnElement[bool]:
    """Return the condition that a write is not retracted among the first entries, whose number is bound as `size`."""
    return (
        ~select(RETRACTIONS.c.seq).where(RETRACTIONS.c.target == write, RETRACTIONS.c.seq <= bindparam("size")).exists()
    )


def is_within(entries: FromClause, size: ColumnElement[int] | int) -> ColumnElement[bool]:
    """Return the condition that a row is among the first `size` entries, for a query that searches by another key."""
    # Adding 0 keeps the database from searching by entry number, which would read the whole table.
    return entries.c.seq + 0 <= size


def as_text(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Return a column as text that the database can join. A flag becomes 0 or 1."""
    value = cast(column, Integer) if isinstance(column.type, Boolean) else column
    return value if isinstance(value.type, Text) else cast(value, Text)
