"""Scratch databases, in files or on a PostgreSQL server."""

import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def scratch_database(url):
    """The URL of a new database, which is dropped afterwards. `url` ends in the name of one that exists."""
    import psycopg

    name = f"ledger_scratch_{uuid.uuid4().hex[:8]}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{url.rpartition('/')[0]}/{name}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def scratch_places(url=None):
    """For SQLite, and for PostgreSQL if it has a `url`, a function that makes a place for a new ledger."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        makers = {"SQLite": lambda: folder / f"{uuid.uuid4().hex}.db"}
        if url:
            makers["PostgreSQL"] = lambda: stack.enter_context(scratch_database(url))
        yield makers
