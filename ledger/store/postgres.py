"""A ledger in a PostgreSQL database, on the server's clock."""

import threading
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote

from sqlalchemy import Table, create_engine

from ledger.errors import InvalidInput, StorageError
from ledger.feedback import Feedback
from ledger.store.backend import PATIENCE, WAITING, Backend, Session
from ledger.store.location import Server
from ledger.store.models import VERSION_TABLE, Row

_LOCK = int.from_bytes(b"ledger")
_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
_SESSION_SETTINGS = "SET jit=off; SET standard_conforming_strings=on; SET bytea_output=hex"
"""Set whatever the server, role or URL prefers. Without standard strings, the driver's COPY escapes bytes twice."""


def _connection_options(server: Server) -> dict[str, Any]:
    """The URL's password and options, read as libpq reads them: a + is no space, and ssl=true is sslmode=require."""
    options = _DEFAULTS | dict(parse_qsl(server.options.replace("+", "%2B"))) | {"client_encoding": "utf8"}
    if options.get("ssl") == "true":
        del options["ssl"]
        options.setdefault("sslmode", "require")
    if server.password:
        options["password"] = unquote(server.password)
    return options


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
            pool_pre_ping=True,
            max_overflow=-1,
            use_native_hstore=False,
        )

    def prepare(self, session: Session) -> None:
        session.rows(_SESSION_SETTINGS)

    def parameter_limit(self, session: Session) -> int:
        return 65_535

    def revision(self, session: Session) -> str | None:
        # Unlike to_regclass, a query of the catalogue sees a table made while this transaction waited for the lock.
        visible = f"SELECT 1 FROM pg_class WHERE relname='{VERSION_TABLE}' AND pg_table_is_visible(oid)"
        if not session.rows(visible):
            return None
        return "+".join(number for (number,) in session.rows(f"SELECT version_num FROM {VERSION_TABLE}"))

    def lock(self, session: Session) -> None:
        # At a stricter level the transaction would read the ledger as it was before it got the lock.
        session.rows(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout='{PATIENCE}s'; SELECT "
            "set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit')='off'"
        )
        notice = threading.Timer(1, self.feedback.say, [WAITING])
        notice.start()
        try:
            session.rows(f"SELECT pg_advisory_xact_lock({_LOCK})")
        finally:
            notice.cancel()

    def clock(self, session: Session) -> int:
        return int(session.rows("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")[0][0])

    def insert(self, session: Session, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        driver: Any = session.connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def back_up(self, session: Session, revision: str) -> str:
        for table in Row.metadata.tables:
            if session.rows(f"SELECT to_regclass('{table}')")[0][0]:
                session.rows(f"CREATE TABLE backup_{revision}_{table} AS TABLE {table}")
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
            hint = "The write is there whole or not at all: see `ledger log`. It is safe to repeat."
        else:
            hint = "Nothing was written. Check that the server is up, and the URL's host, user and database."
        return StorageError(f"PostgreSQL at {self.name} failed: {text.rstrip('.')}.", hint)
