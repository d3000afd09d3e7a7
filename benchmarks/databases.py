"""Scratch databases on a PostgreSQL server."""

import uuid
from contextlib import contextmanager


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
