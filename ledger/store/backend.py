"""Define what the store needs of a database, beyond the SQL that both kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Engine, Executable, Table
from sqlalchemy.exc import DBAPIError

from ledger.errors import StorageError
from ledger.feedback import Feedback

if TYPE_CHECKING:
    from ledger.store.arrow_columns import Cells

T = TypeVar("T")
Rows = list[tuple[Any, ...]]

MAX_WAIT_SECONDS = 1800
"""How long a command waits for another."""
WAITING = "Waiting for another command, perhaps a large import, to finish with the ledger."


def column_list(names: Iterable[str]) -> str:
    """Return the names of columns, quoted and in brackets."""
    return "(" + ",".join(f'"{name}"' for name in names) + ")"


class Backend(ABC):
    """One database. Its connections commit each statement, except inside `Session.locked`."""

    name: str
    engine: Engine
    driver_error: type[Exception]
    connections = 2
    """How many connections a large read may use side by side."""

    def __init__(self, feedback: Feedback) -> None:
        self.feedback = feedback

    @contextmanager
    def session(self) -> Iterator["Session"]:
        """Open a connection, whose driver's errors come out as the ledger's own."""
        session = None
        with self.explaining_errors(lambda: bool(session and session.committing)), self.engine.connect() as connection:
            session = Session(self, connection)
            self.prepare(session)
            yield session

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
        self.engine.dispose()

    def present(self) -> bool:
        """Return whether a session can be opened without creating anything."""
        return True

    def create(self) -> None:  # noqa: B027
        """Make the empty place in which a ledger will be written."""

    def create_tables(self, session: "Session") -> None:
        """Make today's schema, inside the caller's transaction."""
        from ledger.store import migrate

        migrate.upgrade(session)

    def retry_while_busy(self, action: Callable[[], T]) -> T:
        """Run one statement, waiting out other commands."""
        return action()

    def expect_write_row_last(self, session: "Session") -> None:  # noqa: B027
        """Put off the check of the foreign keys to a write until the commit, once the tables exist."""

    def faults(self, session: "Session") -> list[str]:
        """Return what the database's own check of its files finds."""
        return []

    @abstractmethod
    def prepare(self, session: "Session") -> None:
        """Set a new connection up."""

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
    """One connection."""

    def __init__(self, backend: Backend, connection: Connection) -> None:
        self.backend = backend
        self.connection = connection
        self.committing = False

    def rows(self, statement: Executable | str, **values: Any) -> Rows:
        """Run a statement, and return its rows as the driver gives them."""

        def fetch() -> Rows:
            if isinstance(statement, str):
                result = self.connection.exec_driver_sql(statement)
            else:
                result = self.connection.execute(statement, values)
            with result:
                return list(result.cursor.fetchall()) if result.returns_rows else []

        return self.backend.retry_while_busy(fetch)

    def value(self, statement: Executable | str, **values: Any) -> Any:
        """Run a statement, and return the first cell of its first row, or None if it has no rows."""
        return next((first for first, *_ in self.rows(statement, **values)), None)

    @property
    def driver(self) -> Any:
        """The driver's own connection."""
        return self.connection.connection.driver_connection

    def insert(self, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Append rows of equal length, which hold the first columns in order. The others take their defaults."""
        if rows:
            self.backend.insert(self, table, rows)

    @contextmanager
    def locked(self, *, write_row_last: bool = False) -> Iterator[None]:
        """Run one all-or-nothing transaction, with no other writer.

        With `write_row_last`, entries may come before their write's row, and the caller checks what they refer to.
        """
        try:
            self.backend.lock(self, write_row_last=write_row_last)
            yield
            self.committing = True
            self.rows("COMMIT")
            self.committing = False
        except BaseException:
            # A database that has failed may have rolled back already, or be gone.
            with suppress(Exception):
                self.connection.exec_driver_sql("ROLLBACK")
            raise
