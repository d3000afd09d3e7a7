"""A ledger in a PostgreSQL database, on the server's clock."""

import selectors
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote

from sqlalchemy import Boolean, ColumnElement, Table, cast, create_engine, func, literal, select
from sqlalchemy.pool import NullPool
from sqlalchemy.types import ARRAY

from ledger.errors import InvalidInput, StorageError, command
from ledger.feedback import Feedback
from ledger.store.backend import MAX_WAIT_SECONDS, WAITING, Backend, Rows, Session, column_list, insert_into
from ledger.store.location import Server
from ledger.store.models import VERSION_TABLE, Row

if TYPE_CHECKING:
    from ledger.store.arrow_columns import Cells

_COPY_ESCAPES = {ord("\\"): r"\\", ord("\t"): r"\t", ord("\n"): r"\n", ord("\r"): r"\r"}
_LOCK = int.from_bytes(b"ledger")
_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
_SESSION_SETTINGS = "SET jit=off; SET standard_conforming_strings=on; SET bytea_output=hex"
"""Set whatever the server, role or URL prefers. Without standard strings, the driver's COPY escapes bytes twice."""
_TRUSTED_IDLE_SECONDS = 1
"""A connection that has been idle for longer is tried before it is used, since a network may have dropped it."""
_RUNS_BEFORE_PREPARING = 5
_FEW_VALUES = 50
"""COPY takes two round trips, but past this many values the driver parses a statement anew each time."""
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def _connection_options(server: Server) -> dict[str, Any]:
    """Read the URL's password and options as libpq does: a + is no space, and ssl=true is sslmode=require."""
    options = _DEFAULTS | dict(parse_qsl(server.options.replace("+", "%2B"))) | {"client_encoding": "utf8"}
    if options.get("ssl") == "true":
        del options["ssl"]
        options.setdefault("sslmode", "require")
    if server.password:
        options["password"] = unquote(server.password)
    return options


@cache
def _insert_values(table: Table, width: int, count: int) -> str:
    """Return the statement that inserts a few rows. A flag may be given as a number."""
    marks = ["%s::int::boolean" if isinstance(column.type, Boolean) else "%s" for column in table.c]
    return insert_into(table, width) + ",".join([f"({','.join(marks[:width])})"] * count)


def _copy_into(table: Table, columns: Iterable[str]) -> str:
    return f"COPY {table.name} {column_list(columns)} FROM STDIN"


class Postgres(Backend):
    """The `ledger_` tables in the connection's current schema."""

    def __init__(self, server: Server, feedback: Feedback) -> None:
        super().__init__(feedback)
        try:
            import psycopg
        except ImportError:
            hint = 'In the project\'s folder, run: pip install ".[postgres]"'
            raise InvalidInput("PostgreSQL needs the psycopg package.", hint) from None
        self.name = str(server)
        self.driver_error = psycopg.Error
        options = _connection_options(server)
        self._secrets = [options[name] for name in ("password", "sslpassword") if name in options]
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(self.name, autocommit=True, prepare_threshold=None, **options),
            isolation_level="AUTOCOMMIT",
            poolclass=NullPool,
            use_native_hstore=False,
        )

    def prepare(self, session: Session) -> None:
        session.rows(_SESSION_SETTINGS)
        session.info["cursor"] = session.driver.cursor()

    def set_aside(self, session: Session) -> bool:
        session.info["idle_since"] = time.monotonic()
        return not session.driver.closed and not session.driver.pgconn.transaction_status

    def is_reusable(self, session: Session) -> bool:
        with _Selector() as selector:
            selector.register(session.driver, selectors.EVENT_READ)
            # The server says nothing on an idle connection until it ends it.
            if not selector.select(0) and time.monotonic() < session.info["idle_since"] + _TRUSTED_IDLE_SECONDS:
                return True
        try:
            session.driver.execute("SELECT")
        except self.driver_error:
            session.connection.invalidate()
            return False
        return True

    def fetch(self, session: Session, sql: str, parameters: Any) -> Rows:
        # Only these statements are prepared. A large read needs a plan that is made for its values.
        session.driver.prepare_threshold = _RUNS_BEFORE_PREPARING
        try:
            cursor = session.info["cursor"].execute(sql, parameters)
            return list(cursor.fetchall()) if cursor.rownumber is not None else []
        finally:
            session.driver.prepare_threshold = None

    def parameter_limit(self, session: Session) -> int:
        return 65_535

    def revision(self, session: Session) -> str | None:
        # Unlike to_regclass, a query of the catalogue sees a table made while this transaction waited for the lock.
        visible = f"SELECT 1 FROM pg_class WHERE relname='{VERSION_TABLE}' AND pg_table_is_visible(oid)"
        if not session.rows(visible):
            return None
        return "+".join(number for (number,) in session.rows(f"SELECT version_num FROM {VERSION_TABLE}"))

    def lock(self, session: Session, *, write_row_last: bool) -> None:
        # At a stricter level the transaction would read the ledger as it was before it got the lock.
        statements = [
            "BEGIN ISOLATION LEVEL READ COMMITTED",
            *(["SET CONSTRAINTS ALL DEFERRED"] if write_row_last else []),
            # A plan that is kept from when a table was small would go on scanning it whole as it grows.
            "SET LOCAL enable_seqscan=off",
            f"SET LOCAL lock_timeout='{MAX_WAIT_SECONDS}s'",
            f"SELECT pg_try_advisory_xact_lock({_LOCK}), CASE current_setting('synchronous_commit') "
            "WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END",
        ]
        results = session.info["cursor"].execute(";".join(statements))
        while results.nextset():
            pass
        has_lock, _ = results.fetchone()
        if has_lock:
            return
        notice = threading.Timer(1, self.feedback.say, [WAITING])
        notice.start()
        try:
            session.rows(f"SELECT pg_advisory_xact_lock({_LOCK})")
        finally:
            notice.cancel()

    def clock(self, session: Session) -> int:
        ((now,),) = self.fetch(session, "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint", None)
        return int(now)

    def insert(self, session: Session, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        if len(rows) * len(rows[0]) <= _FEW_VALUES:
            self.fetch(session, _insert_values(table, len(rows[0]), len(rows)), [cell for row in rows for cell in row])
            return
        statement = _copy_into(table, table.c.keys()[: len(rows[0])])
        with session.driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def insert_columns(self, session: Session, table: Table, columns: Mapping[str, "Cells"]) -> None:
        from ledger.store.arrow_columns import as_text, escaped, joined, text_bytes

        parts: list[Cells] = []
        for cells in columns.values():
            parts += [escaped(as_text(cells), bytes(_COPY_ESCAPES), lambda cell: cell.translate(_COPY_ESCAPES)), "\t"]
        lines = text_bytes(joined([*parts[:-1], "\n"]))
        with session.driver.cursor() as cursor, cursor.copy(_copy_into(table, columns)) as copy:
            copy.write(lines)

    def is_among(self, column: ColumnElement[Any], values: list[str] | list[int]) -> ColumnElement[bool]:
        # The driver sends one string far faster than a list. No key holds a line break.
        listed = func.string_to_array(literal("\n".join(map(str, values))), "\n")
        return column.in_(select(func.unnest(cast(listed, ARRAY(column.type)))))

    def _tables(self, session: Session) -> list[Table]:
        """Return those of today's tables that the ledger has, in an order that meets the foreign keys."""
        return [table for table in Row.metadata.sorted_tables if session.value(f"SELECT to_regclass('{table.name}')")]

    def copy_to_memory(self, session: Session, memory: Session) -> None:
        from ledger.store import migrate

        migrate.upgrade(memory)
        with self.explaining_errors():
            session.rows("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            for table in self._tables(session):
                memory.insert(table, session.rows(f"SELECT * FROM {table.name}"))
            session.rows("COMMIT")

    def back_up(self, session: Session, revision: str) -> str:
        for table in self._tables(session):
            session.rows(f"CREATE TABLE backup_{revision}_{table.name} AS TABLE {table.name}")
        return f"the tables named backup_{revision}_*"

    def explain(self, error: BaseException, *, committing: bool) -> StorageError:
        text = " ".join(str(error).partition("\n")[0].split())
        for secret in self._secrets:
            text = text.replace(secret, "***")
        state = getattr(error, "sqlstate", None) or "08"
        if state == "42501":
            hint = "Nothing was written. Ask the ledger's owner for SELECT and INSERT on its tables, or to upgrade it."
        elif not state.startswith(("08", "57P")):
            hint = "Nothing was written."
        elif committing:
            hint = f"The write is there whole or not at all: see {command('log')}. It is safe to repeat."
        else:
            hint = "Nothing was written. Check that the server is up, and the URL's host, user and database."
        return StorageError(f"PostgreSQL at {self.name} failed: {text.rstrip('.')}.", hint)
