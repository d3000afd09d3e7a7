"""Define what the store needs of a database, beyond the SQL that both kinds share."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, CompoundSelect, Connection, Dialect, Engine, Executable, Select, Table
from sqlalchemy.exc import DBAPIError

from ledger.errors import LedgerError, StorageError
from ledger.feedback import Feedback
from ledger.store.models import FORECASTS, WRITES
from ledger.store.turns import Turns

if TYPE_CHECKING:
    from ledger.store.arrow_columns import Cells

T = TypeVar("T")
Rows = list[tuple[Any, ...]]

MAX_WAIT_SECONDS = 1800
"""How long a command waits for another."""
WAITING = "Waiting for another command, perhaps a large import, to finish with the ledger."
_IDLE_READERS = 5
"""How many connections are kept for reading, besides the one for writing."""
_INHERITED: list[object] = []
"""The connections of the process from which this one was forked. Using or closing one would disturb that process."""


def column_list(names: Iterable[str]) -> str:
    """Return the names of columns, quoted and in brackets."""
    return "(" + ",".join(f'"{name}"' for name in names) + ")"


@cache
def insert_into(table: Table, width: int) -> str:
    """Return the start of a statement that inserts a table's first columns, up to its values."""
    return f"INSERT INTO {table.name} {column_list(table.c.keys()[:width])} VALUES "


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    order: Sequence[str] | None


class Query:
    """A small statement that is run often. It is compiled once, and then goes straight to the driver."""

    def __init__(self, statement: Select[Any] | CompoundSelect[Any]) -> None:
        self._statement = statement
        self._by_dialect: dict[str, _Compiled] = {}

    def bound(self, dialect: Dialect, values: dict[str, Any]) -> tuple[str, Any]:
        """Return the SQL and its parameters, as the driver takes them."""
        if dialect.name not in self._by_dialect:
            compiled = self._statement.compile(dialect=dialect)
            self._by_dialect[dialect.name] = _Compiled(str(compiled), dict(compiled.params), compiled.positiontup)
        sql, constants, order = self._by_dialect[dialect.name]
        values = constants | values
        return sql, values if order is None else [values[name] for name in order]


class Backend(ABC):
    """One database. Its connections commit each statement, except inside `Session.locked`."""

    name: str
    engine: Engine
    driver_error: type[Exception]
    connections = 2
    """How many connections a large read may use side by side."""

    def __init__(self, feedback: Feedback) -> None:
        self.feedback = feedback
        self.remembered: tuple[bytes, dict[Any, Any]] = (b"", {})
        """What `Reader.remember` holds, and the digest of the write for which it is true."""
        self._writers = Turns()
        self._writing_thread: int | None = None
        self._idle: dict[bool, list[Session]] = {False: [], True: []}
        """The kept connections, by whether they are for writing."""
        self._process = os.getpid()

    @contextmanager
    def session(self, *, writing: bool = False) -> Iterator["Session"]:
        """Lend a connection, whose driver's errors come out as the ledger's own.

        A session for `writing` first waits for this process's earlier writers, so that they need only one connection.
        """
        session = None
        with (
            self.writers_turn() if writing else nullcontext(),
            self.explaining_errors(lambda: bool(session and session.committing)),
        ):
            session = self._idle_session(writing) or self._new_session()
            try:
                yield session
            except BaseException as error:
                if isinstance(error, StorageError) or not isinstance(error, LedgerError):
                    session.is_spent = True
                raise
            finally:
                if session.is_spent or len(self._idle[writing]) >= _IDLE_READERS or not self.set_aside(session):
                    session.close()
                else:
                    self._idle[writing].append(session)

    def _idle_session(self, writing: bool) -> "Session | None":
        """Take a kept connection that is as good as a new one, if there is any."""
        while session := self._take_idle(writing):
            if self.is_reusable(session):
                return session
            session.close()
        return None

    def _take_idle(self, writing: bool) -> "Session | None":
        if self._process != os.getpid():
            _INHERITED.append(self._idle)
            self._process, self._idle = os.getpid(), {False: [], True: []}
        try:
            return self._idle[writing].pop()
        except IndexError:
            return None

    def _new_session(self) -> "Session":
        session = self.connect()
        try:
            self.prepare(session)
        except BaseException:
            session.close()
            raise
        return session

    @contextmanager
    def writers_turn(self) -> Iterator[None]:
        """Wait for the threads of this process that asked to write earlier. A thread that has the turn keeps it."""
        if self._writing_thread == threading.get_ident():
            yield
            return
        with self._writers.turn(still_waiting=self._still_waiting):
            self._writing_thread = threading.get_ident()
            try:
                yield
            finally:
                self._writing_thread = None

    def _still_waiting(self, seconds: int) -> None:
        if seconds == 1:
            self.feedback.say(WAITING)
        if seconds > MAX_WAIT_SECONDS:
            message = f"Other commands have held {self.name} for {MAX_WAIT_SECONDS // 60} minutes."
            raise StorageError(message, "Nothing was written.")

    @contextmanager
    def explaining_errors(self, is_committing: Callable[[], bool] = lambda: False) -> Iterator[None]:
        """Turn the driver's errors into the ledger's own."""
        try:
            yield
        except (DBAPIError, self.driver_error) as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            raise self.explain(cause, committing=is_committing()) from None

    def close(self) -> None:
        """Let go of any open connection."""
        for writing in (False, True):
            while session := self._take_idle(writing):
                session.close()
        self.engine.dispose()

    def connect(self) -> "Session":
        """Open a new connection."""
        return Session(self, self.engine.connect())

    def present(self) -> bool:
        """Return whether a session can be opened without creating anything."""
        return True

    def create(self) -> None:  # noqa: B027
        """Make the empty place in which a ledger will be written."""

    def create_tables(self, session: "Session") -> None:
        """Make today's schema, inside the caller's transaction."""
        from ledger.store import migrate

        migrate.upgrade(session)

    def run(self, session: "Session", statement: Callable[[], T]) -> T:
        """Run one statement, waiting out other commands."""
        return statement()

    def fetch(self, session: "Session", sql: str, parameters: Any) -> Rows:
        """Run a statement that is run often on the driver's own connection, and return its rows."""
        cursor = session.driver.execute(sql, parameters)
        return list(cursor.fetchall())

    def commit(self, session: "Session") -> None:
        """End the transaction that `lock` began, durably."""
        session.driver.execute("COMMIT")

    def faults(self, session: "Session") -> list[str]:
        """Return what the database's own check of its files finds."""
        return []

    @abstractmethod
    def prepare(self, session: "Session") -> None:
        """Set a new connection up."""

    @abstractmethod
    def set_aside(self, session: "Session") -> bool:
        """Return whether a connection that has done its work may be kept for later."""

    @abstractmethod
    def is_reusable(self, session: "Session") -> bool:
        """Return whether a connection that was kept still reaches the same database."""

    @abstractmethod
    def parameter_limit(self, session: "Session") -> int:
        """Return how many values one statement can bind."""

    @abstractmethod
    def revision(self, session: "Session") -> str | None:
        """Return the schema's revision, or None if there is no ledger here yet."""

    @abstractmethod
    def lock(self, session: "Session", *, write_row_last: bool) -> None:
        """Begin a transaction that holds the ledger's one write lock. See `Session.locked`."""

    @abstractmethod
    def clock(self, session: "Session") -> int:
        """Return the ledger's time."""

    @abstractmethod
    def insert(self, session: "Session", table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Append rows of equal length, which hold the first columns in order. The others take their defaults."""

    @abstractmethod
    def insert_columns(self, session: "Session", table: Table, columns: Mapping[str, "Cells"]) -> None:
        """Append rows that are given as columns, at least one of which is an array."""

    @abstractmethod
    def is_among(self, column: ColumnElement[Any], values: list[str] | list[int]) -> ColumnElement[bool]:
        """Return the condition that a column holds one of the values, which are bound as one parameter."""

    @abstractmethod
    def back_up(self, session: "Session", revision: str) -> str:
        """Under the lock, keep a copy of an older ledger, and say where it is."""

    @abstractmethod
    def copy_to_memory(self, session: "Session", memory: "Session") -> None:
        """Copy one consistent state of the ledger, whatever its revision, to an empty SQLite database in memory."""

    @abstractmethod
    def explain(self, error: BaseException, *, committing: bool) -> StorageError:
        """Restate a driver's error in the user's terms."""


class Session:
    """One connection.

    Attributes
    ----------
    driver : the driver's own connection.
    committing : whether a commit has begun and not ended.
    is_checked : whether it has met a ledger of today's revision.
    is_locked : whether it is taking or holds the write lock.
    is_spent : whether it must be closed when its work is done.
    info : what the backend keeps about it.
    """

    def __init__(self, backend: Backend, connection: Connection) -> None:
        self.backend = backend
        self.connection = connection
        self.driver: Any = connection.connection.driver_connection
        self.committing = self.is_checked = self.is_locked = self.is_spent = False
        self.info: dict[str, Any] = {}
        self._buffers_rows = False
        self._buffer: dict[tuple[Table, int], Rows] = {}
        """The rows that wait to be inserted, by table and number of columns."""

    def close(self) -> None:
        """Close the connection, which may have failed already."""
        try:
            self.connection.close()
        except (DBAPIError, self.backend.driver_error):
            self.driver.close()

    def rows(self, statement: Query | Executable | str, **values: Any) -> Rows:
        """Run a statement, and return its rows as the driver gives them."""
        if self._buffer:
            self._flush()
        return self._run(statement, values)

    def rows_flushing_if_needed(self, table: Table, statement: Query, **values: Any) -> Rows:
        """Like `rows`, but buffered rows are inserted first only if one is in `table` and has these values."""
        wanted = {table.c.keys().index(name): value for name, value in values.items() if name in table.c}
        buffered = (row for (its_table, _), rows in self._buffer.items() if its_table is table for row in rows)
        if any(all(row[place] == value for place, value in wanted.items()) for row in buffered):
            self._flush()
        return self._run(statement, values)

    def _run(self, statement: Query | Executable | str, values: dict[str, Any]) -> Rows:
        backend = self.backend
        if isinstance(statement, Query):
            sql, parameters = statement.bound(self.connection.dialect, values)
            return backend.run(self, lambda: backend.fetch(self, sql, parameters))

        def fetch() -> Rows:
            if isinstance(statement, str):
                result = self.connection.exec_driver_sql(statement)
            else:
                result = self.connection.execute(statement, values)
            with result:
                return list(result.cursor.fetchall()) if result.returns_rows else []

        return backend.run(self, fetch)

    def value(self, statement: Query | Executable | str, **values: Any) -> Any:
        """Run a statement, and return the first cell of its first row, or None if it has no rows."""
        return next((first for first, *_ in self.rows(statement, **values)), None)

    def insert(self, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Append rows of equal length, which hold the first columns in order. The others take their defaults."""
        if self._buffers_rows and len(rows) == 1 and table in (FORECASTS, WRITES):
            self._buffer.setdefault((table, len(rows[0])), []).extend(rows)
        elif rows:
            self._flush()
            self.backend.insert(self, table, rows)

    def _flush(self) -> None:
        buffered, self._buffer = self._buffer, {}
        for (table, _), rows in buffered.items():
            self.backend.insert(self, table, rows)

    @contextmanager
    def locked(self, *, write_row_last: bool = False) -> Iterator[None]:
        """Run one all-or-nothing transaction, with no other writer.

        With `write_row_last`, entries may come before their write's row, and the caller checks what they refer to.
        Single forecasts and writes are then buffered until something is read, so that many go in together.
        """
        with self.backend.writers_turn():
            self.is_locked, self._buffers_rows = True, write_row_last
            try:
                self.backend.lock(self, write_row_last=write_row_last)
                yield
                self._flush()
                self.committing = True
                self.backend.commit(self)
                self.committing = False
            except BaseException:
                # A database that has failed may have rolled back already, or be gone.
                with suppress(Exception):
                    self.connection.exec_driver_sql("ROLLBACK")
                raise
            finally:
                self.is_locked, self._buffers_rows, self._buffer = False, False, {}
