"""Find what can change a result without a write."""

from sqlalchemy import func, select, union

from ledger.core import times
from ledger.store.models import CHANGES, EVENTS, STAMPS
from ledger.store.reader import Reader

_FIELDS = ("closes", "due", "opens")


def between(reader: Reader, first: int, last: int) -> list[str]:
    """Return every close, due date and opening that was ever stated for the days from one instant's to another's."""
    # Stated times begin with their date, so they sort by it.
    start, end = (times.utc(instant).date().isoformat() for instant in (first, last + times.DAY))
    declared = (select(EVENTS.c[field]).where(EVENTS.c[field].between(start, end)) for field in _FIELDS)
    changed = select(CHANGES.c.value).where(CHANGES.c.field.in_(_FIELDS), CHANGES.c.value.between(start, end))
    return [stated for (stated,) in reader.session.rows(union(*declared, changed))]


def stamp_count(reader: Reader) -> int:
    """Return how many timestamp tokens the ledger holds."""
    return int(reader.session.value(select(func.max(STAMPS.c.id))) or 0)
