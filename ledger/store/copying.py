"""Copying a ledger row for row, to either kind of database."""

from sqlalchemy import select

from ledger.core.errors import InvalidInput
from ledger.store import migrate
from ledger.store.models import ENTRY_TABLES, FORECASTERS, STAMPS, WRITES
from ledger.store.store import Store
from ledger.store.view import CHUNK, View


def copy(view: View, target: Store) -> None:
    """Write all that `view` sees, in one transaction, to a place that holds no ledger."""
    backend, last = target.backend, view.head.write.number
    backend.create()
    with backend.session() as session, session.locked():
        if backend.revision(session) is not None:
            raise InvalidInput(
                f"There is already a ledger at {backend.name}.", "Copy to a new file or an empty database."
            )
        migrate.upgrade(session)
        ranges = [(WRITES.c.number, last), (FORECASTERS.c.write, last)]
        for column, end in ranges + [(table.c.seq, view.head.size) for table in ENTRY_TABLES]:
            for start in range(0, end, CHUNK):
                some = select(column.table).where(column > start, column <= min(start + CHUNK, end))
                session.insert(column.table, view.session.rows(some.order_by(column)))
        session.insert(STAMPS, [(number, *stamp) for number, stamp in enumerate(view.stamps(), 1)])
