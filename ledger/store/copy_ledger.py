"""Copy a ledger row for row, to either kind of database."""

from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from ledger import outputs
from ledger.core.access import Right
from ledger.errors import InvalidInput, StorageError, file_errors
from ledger.feedback import Feedback
from ledger.store import rows
from ledger.store.backend import Backend, Session
from ledger.store.location import Location
from ledger.store.models import ENTRY_TABLES, FORECASTERS, INVITATIONS, WRITES
from ledger.store.reader import Reader, entry_ranges
from ledger.store.sqlite import Sqlite
from ledger.store.store import Store


def copy(reader: Reader, target: Location, feedback: Feedback) -> None:
    """Write the whole record to a place that holds no ledger. An interrupted copy leaves that place as it was."""
    reader.actor.require(Right.READ_EVERYTHING)
    if isinstance(target, Path):
        with closing(Sqlite(target, feedback)) as destination:
            _copy_to_file(reader, target, destination)
    else:
        with closing(Store(target, feedback)) as server:
            _copy_rows(reader, server.backend)


def _copy_to_file(reader: Reader, target: Path, destination: Sqlite) -> None:
    """Make the copy under a scratch name, and give it its own when it is whole. `destination` opens the target."""
    if replaces_empty_file := destination.present():
        with destination.session() as session:
            _require_no_ledger(session)
    with file_errors("write", target, StorageError):
        path = target.resolve()
        outputs.create_folder(path.parent)
        with outputs.partial_path(path) as partial:
            outputs.create_file(partial)
            with closing(Sqlite(partial, destination.feedback, name=destination.name)) as scratch:
                _copy_rows(reader, scratch)
            if replaces_empty_file:
                # The lock waits for any command that has begun a ledger in the file meanwhile.
                with destination.session() as session, session.locked():
                    _require_no_ledger(session)
                outputs.replace(partial, path)
            else:
                _remove_stale_journals(path)
                try:
                    outputs.move_to_new_name(partial, path)
                except FileExistsError:
                    raise InvalidInput(f"{target} was created during the copy.", "Copy to a new file.") from None
        outputs.sync_folder(path.parent)


def _remove_stale_journals(path: Path) -> None:
    """SQLite would apply the journal of a deleted database to the next file of that name."""
    if not path.exists():
        for suffix in ("-journal", "-wal"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def _require_no_ledger(session: Session) -> None:
    if session.backend.revision(session) is not None:
        raise InvalidInput(
            f"There is already a ledger at {session.backend.name}.", "Copy to a new file or an empty database."
        )


def _copy_rows(reader: Reader, target: Backend) -> None:
    """Create the schema and fill it, in one transaction."""
    last_write, stamps = reader.head.write.number, reader.stamps()
    invitations = reader.session.rows(select(INVITATIONS))
    ranges = [(WRITES.c.number, last_write), (FORECASTERS.c.write, last_write)]
    ranges += [(table.c.seq, reader.head.size) for table in ENTRY_TABLES]
    with target.session() as session, session.locked():
        _require_no_ledger(session)
        target.create_tables(session)
        for column, end in ranges:
            for chunk in entry_ranges(0, end):
                # Otherwise the target's session would report the source's failure as its own.
                with reader.session.backend.explaining_errors():
                    stored = reader.session.rows(select(column.table).where(column.between(*chunk)).order_by(column))
                session.insert(column.table, stored)
        rows.insert_stamps(session, stamps)
        session.insert(INVITATIONS, invitations)
