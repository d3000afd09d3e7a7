import os
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from authority import Authority
from databases import scratch_database
from helpers import Clock, Command
from ledger import Ledger

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test can reach the user's own ledger."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LEDGER_DB", raising=False)
    monkeypatch.setenv("LEDGER_FORECASTER", "me")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("ledger.store.location.personal", lambda: tmp_path / "data" / "ledger.db")


@pytest.fixture
def clock(monkeypatch):
    """The ledger's clock, at noon on Monday 4 January 2027 in UTC."""
    found = Clock("2027-01-04 12:00")
    monkeypatch.setattr("ledger.core.times.system_clock", found)
    return found


@pytest.fixture
def ledger(tmp_path, clock):
    return Ledger(tmp_path / "test.db")


@pytest.fixture
def cli(tmp_path, clock):
    """The command line, on the same ledger as the `ledger` fixture."""
    return Command(tmp_path / "test.db")


@pytest.fixture(params=["whole", "chunked"])
def any_chunk_size(request, monkeypatch):
    """Runs a test again with chunks so small that it takes the paths of a large ledger."""
    if request.param == "chunked":
        for module in ("reader", "lookups", "whole_record", "store", "stream"):
            monkeypatch.setattr(f"ledger.store.{module}.CHUNK", 37)
        monkeypatch.setattr("ledger.analysis.table.BATCH_ROWS", 3)
        monkeypatch.setattr("ledger.analysis.table.BLOCK_ROWS", 11)
        monkeypatch.setattr("ledger.operations.report._LARGE_LEDGER", 0)
        monkeypatch.setattr("ledger.render.formats.csv._CHUNK_ROWS", 2)


@pytest.fixture
def new_postgres():
    url = os.environ.get("TEST_POSTGRES_URL")
    if not url:
        pytest.skip("no PostgreSQL: set TEST_POSTGRES_URL, or run under .ci/with-postgres")
    with ExitStack() as stack:
        yield lambda: stack.enter_context(scratch_database(url))


@pytest.fixture(params=["sqlite", "postgres"])
def new_db(request, tmp_path):
    """Makes places for ledgers, on each kind of database in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("new_postgres")
    return lambda: Path(tmp_path, f"{uuid.uuid4().hex}.db")


@pytest.fixture(scope="session")
def authority_keys(tmp_path_factory):
    return Authority.make_keys(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def authority(authority_keys):
    with Authority(authority_keys) as running:
        yield running
