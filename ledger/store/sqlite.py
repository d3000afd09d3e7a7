"""A ledger in one SQLite file.

Users copy and sync that file, so it uses the rollback journal: a copy of a WAL database can miss
committed rows. Nothing here opens the file except through SQLite, which would drop its locks.
"""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from sqlalchemy import ColumnElement, Table, create_engine, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool, StaticPool

from ledger import outputs
from ledger.core import times
from ledger.errors import DamagedLedger, StorageError, file_errors, option
from ledger.feedback import Feedback
from ledger.store.backend import MAX_WAIT_SECONDS, WAITING, Backend, Session, T, column_list, insert_into
from ledger.store.guards import append_only
from ledger.store.models import REVISION, VERSION_TABLE, Row
from ledger.store.turns import Turns

if TYPE_CHECKING:
    from ledger.store.arrow_columns import Cells

_PAGE_BYTES = 512
"""Every page size is a multiple of this."""
_ROWS_AT_ONCE = 80
_COLUMN_ROWS_AT_ONCE = 1000
_UNCHANGED = "Nothing was written."
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH)
"""The ledger's own writes break no constraint, so one that fails has met rows that were edited."""
_DAMAGE_MESSAGES = re.compile(
    r"no such (table|column)|table \w+ has no column|unsupported file format|Could not decode to UTF-8"
)
"""Damage that has no error code of its own."""
_OPENING = threading.Lock()
"""Closing a new file would drop any lock that another thread had taken on it, so none connects until then."""


def file_uri(path: PurePath) -> str:
    """Return SQLite's URI for an absolute path. A UNC path's server stays in the path: SQLite allows no host."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), safe="/:")


def _error_code(error: BaseException | None) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


class _FileState(NamedTuple):
    """What changes when a file is written to, replaced, cut short or given other permissions."""

    identity: tuple[int, int]
    size: int
    modified: int
    changed: int


class Sqlite(Backend):
    """A file, or with no path a scratch database in memory. Messages call it `name`, by default its path.

    Connections are reused only while nothing but this object has touched the file. A commit needs the file to itself,
    and SQLite would have it and the readers sleep and try again, so within the process they take turns.
    """

    driver_error = sqlite3.Error

    def __init__(self, path: Path | None, feedback: Feedback, name: str = "") -> None:
        super().__init__(feedback)
        self.path = path
        self.name = name or str(path or "memory")
        self.connections = 2 if path else 1
        self._file_turns = Turns()
        self._left_as: _FileState | None = None
        self._outside_changes = 0
        pool = NullPool if path else StaticPool
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=pool, isolation_level="AUTOCOMMIT")

    def _connect(self) -> sqlite3.Connection:
        # Even a reader needs `rw`, to roll back the journal of a writer that was killed.
        uri = f"{file_uri(self.path)}?mode=rw" if self.path else "file::memory:"
        with _OPENING:
            return sqlite3.connect(uri, uri=True, timeout=1, isolation_level=None, check_same_thread=False)

    def _file_state(self) -> _FileState | None:
        if self.path is None:
            return None
        try:
            status = self.path.stat()
        except OSError:
            return None
        return _FileState((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def _count_outside_changes(self) -> int:
        """Return how often the file has been found otherwise than this object left it."""
        with self._file_turns.turn(shared=True):
            if (state := self._file_state()) != self._left_as:
                self._outside_changes += 1
                self._left_as = state
            return self._outside_changes

    def connect(self) -> Session:
        outside_changes = self._count_outside_changes()
        session = super().connect()
        session.info["outside_changes"] = outside_changes
        return session

    def set_aside(self, session: Session) -> bool:
        # On Windows a file that is open cannot be moved or deleted.
        return bool(self.path) and os.name == "posix" and not session.driver.in_transaction

    def is_reusable(self, session: Session) -> bool:
        return bool(session.info["outside_changes"] == self._count_outside_changes())

    def present(self) -> bool:
        with file_errors("open", self.name, StorageError):
            return self.path is None or self.path.exists()

    def create(self) -> None:
        if self.path:
            with file_errors("create", self.path, StorageError):
                outputs.create_folder(self.path.parent)
                # SQLite gives a journal the mode of its database.
                with _OPENING, suppress(FileExistsError):
                    outputs.create_file(Path(os.path.realpath(self.path)))

    def create_tables(self, session: Session) -> None:
        # Importing alembic takes longer than a small import. A test holds this schema equal to the migrated one.
        Row.metadata.create_all(session.connection, checkfirst=False)
        for table in Row.metadata.tables:
            append_only(session.connection, table)
        session.rows(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        session.rows(f"INSERT INTO {VERSION_TABLE} VALUES ('{REVISION}')")

    def run(self, session: Session, statement: Callable[[], T]) -> T:
        def in_turn() -> T:
            with self._file_turns.turn(shared=True):
                return statement()

        return self._retry_while_busy(statement if session.is_locked else in_turn)

    def commit(self, session: Session) -> None:
        def in_turn() -> None:
            with self._file_turns.turn():
                before = self._file_state()
                session.driver.execute("COMMIT")
                after = self._file_state()
                if before == self._left_as and before and after and before.identity == after.identity:
                    self._left_as = after

        self._retry_while_busy(in_turn)

    def _retry_while_busy(self, action: Callable[[], T]) -> T:
        started, has_warned = time.monotonic(), False
        while True:
            try:
                return action()
            except (DBAPIError, sqlite3.Error) as error:
                if (
                    _error_code(getattr(error, "orig", error)) != sqlite3.SQLITE_BUSY
                    or time.monotonic() > started + MAX_WAIT_SECONDS
                ):
                    raise
            if not has_warned:
                self.feedback.say(WAITING)
                has_warned = True

    def prepare(self, session: Session) -> None:
        session.rows("PRAGMA synchronous=EXTRA")

    def parameter_limit(self, session: Session) -> int:
        return int(session.driver.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER))

    def revision(self, session: Session) -> str | None:
        tables = {name for (name,) in session.rows("SELECT name FROM sqlite_master WHERE type='table'")}
        size = self.path.stat().st_size if self.path else 0
        if VERSION_TABLE not in tables:
            if tables or size % _PAGE_BYTES:
                raise self._not_a_ledger()
            return None
        if size % session.value("PRAGMA page_size"):
            raise self._damaged("it has been cut short")
        return "+".join(str(number) for (number,) in session.rows(f"SELECT version_num FROM {VERSION_TABLE}"))

    def lock(self, session: Session, *, write_row_last: bool) -> None:
        if self.path and not session.is_checked and not self.path.stat().st_size:
            # A ledger is about to begin in an empty file, which another program may have made.
            outputs.make_private(self.path)
        # Setting these makes SQLite compile every statement again.
        if session.info.get("write_row_last") != write_row_last:
            # While a deferred foreign key is unmet, SQLite scans every forecast for each new forecaster and write.
            session.rows(f"PRAGMA foreign_keys={'OFF' if write_row_last else 'ON'}")
            # The large cache keeps an import out of the file, and so readers in it, until it commits.
            session.rows("PRAGMA cache_size=-200000")
            session.info["write_row_last"] = write_row_last
        self._retry_while_busy(lambda: session.driver.execute("BEGIN IMMEDIATE"))

    def clock(self, session: Session) -> int:
        return times.system_clock()

    def insert(self, session: Session, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        # Eighty rows to a statement go in almost twice as fast as one.
        width = len(rows[0])
        rows_at_once = min(_ROWS_AT_ONCE, self.parameter_limit(session) // width)
        insert, marks = insert_into(table, width), f"({','.join('?' * width)})"
        split = len(rows) - len(rows) % rows_at_once
        for part, count in ((rows[:split], rows_at_once), (rows[split:], 1)):
            if part:
                values = [tuple(chain.from_iterable(part[at : at + count])) for at in range(0, len(part), count)]
                session.driver.executemany(insert + ",".join([marks] * count), values)

    def insert_columns(self, session: Session, table: Table, columns: Mapping[str, "Cells"]) -> None:
        constants = {name: cells for name, cells in columns.items() if isinstance(cells, str | int)}
        arrays: dict[str, Any] = {name: cells for name, cells in columns.items() if name not in constants}
        width, size = len(arrays), len(next(iter(arrays.values())))
        values: list[Any] = [None] * (width * size)
        for position, array in enumerate(arrays.values()):
            # Python's sqlite3 binds a plain int at once, but looks for an adapter for each bool.
            values[position::width] = (array.cast("int8") if array.type == "bool" else array).to_pylist()
        # OR FAIL spares SQLite a journal for each statement. A failure undoes the whole transaction anyway.
        insert = (
            f"INSERT OR FAIL INTO {table.name} {column_list([*constants, *arrays])} SELECT {'?,' * len(constants)}*"
        )
        rows_at_once = max(min(_COLUMN_ROWS_AT_ONCE, (self.parameter_limit(session) - len(constants)) // width), 1)
        done = 0
        # Few lengths of statement are used, since SQLite takes longer to compile one than to run it.
        for count in (rows_at_once, min(rows_at_once, 32), 1):
            starts = range(done, size - count + 1, count)
            if starts:
                marks = ",".join([f"({','.join('?' * width)})"] * count)
                batches = ([*constants.values(), *values[at * width : (at + count) * width]] for at in starts)
                session.driver.executemany(f"{insert} FROM (VALUES {marks})", batches)
                done += len(starts) * count

    def is_among(self, column: ColumnElement[Any], values: list[str] | list[int]) -> ColumnElement[bool]:
        listed = func.json_each(json.dumps(values, ensure_ascii=False)).table_valued("value")
        return column.in_(select(listed.c.value))

    def copy_to_memory(self, session: Session, memory: Session) -> None:
        session.driver.backup(memory.driver)

    def back_up(self, session: Session, revision: str) -> str:
        path, copies = Path(f"{self.name}.{revision}.bak"), 1
        while path.exists():
            copies += 1
            path = Path(f"{self.name}.{revision}-{copies}.bak")
        # Under the lock no other backup is being made, so one name serves, and what a kill left there is cleared.
        partial = Path(f"{self.name}.bak-partial")
        with file_errors("back the ledger up to", path, StorageError):
            partial.unlink(missing_ok=True)
            outputs.create_file(partial)
            try:
                with closing(self._connect()) as source, closing(sqlite3.connect(partial)) as copy:
                    source.backup(copy)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        return str(path)

    def faults(self, session: Session) -> list[str]:
        return [text for (text,) in session.rows("PRAGMA integrity_check(10)") if text != "ok"]

    def explain(self, error: BaseException, *, committing: bool) -> StorageError:
        match _error_code(error):
            case sqlite3.SQLITE_NOTADB:
                return self._not_a_ledger()
            case sqlite3.SQLITE_FULL:
                return StorageError(f"The disk that holds {self.name} is full.", f"{_UNCHANGED} Free some space.")
            case sqlite3.SQLITE_READONLY:
                hint = f"{_UNCHANGED} Writing needs permission on the file and on its folder."
                return StorageError(f"{self.name} is read-only.", hint)
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                return StorageError(
                    f"Cannot open {self.name}.", "Check the path, and the file's and folder's permissions."
                )
            case sqlite3.SQLITE_IOERR:
                return StorageError(f"The disk failed to read or write {self.name}.", "Check it and its free space.")
            case sqlite3.SQLITE_BUSY:
                hint = f"{_UNCHANGED} Close the other program."
                return StorageError(f"Another program has held {self.name} for {MAX_WAIT_SECONDS // 60} minutes.", hint)
        if _error_code(error) in _DAMAGE_CODES or _DAMAGE_MESSAGES.match(str(error)):
            return self._damaged(str(error))
        return StorageError(f"SQLite failed on {self.name}: {error}.", _UNCHANGED)

    def _not_a_ledger(self) -> DamagedLedger:
        hint = f"It was left untouched. Choose another path with {option('db')}."
        return DamagedLedger(f"{self.name} is not a ledger.", hint)

    def _damaged(self, why: str) -> DamagedLedger:
        return DamagedLedger(f"{self.name} is damaged: {why}.", f"{_UNCHANGED} Restore it from a backup.")
