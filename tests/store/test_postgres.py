"""What only a server has: its own clock, roles, passwords and connections."""

import re
import socket
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest

import faults
from helpers import INVALID, ROOT, Command, brier, sheet
from ledger import Feedback, Ledger, StorageError


def test_the_servers_clock_stamps_entries(new_postgres, clock):
    clock.set("1999-01-01")
    with Ledger(new_postgres()) as ledger:
        added = ledger.add("a", 0.5, closes="+1h")
    assert abs(added.forecast.recorded - datetime.now(UTC)) < timedelta(minutes=1)
    assert added.closes - added.forecast.recorded == timedelta(hours=1)


def test_a_refusal_creates_no_tables(new_postgres):
    url = new_postgres()
    Command(url)("add a 0.5 --closes 2020-01-01", 3)
    assert faults.execute(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_the_documented_role_can_forecast_but_not_rewrite(new_postgres, authority):
    url, role, password = new_postgres(), f"member_{uuid.uuid4().hex[:8]}", "p@ss/w:rd?%20x"
    Command(url)("init")
    grants = re.search(r"```sql\n(.*?)```", (ROOT / "docs/teams.md").read_text(), re.DOTALL)[1]
    faults.execute(url, grants.replace(" forecaster", f" {role}").replace("choose one", password.replace("%20", " ")))
    member = f"postgresql://{role}:{password}@{url.rpartition('@')[2]}"
    try:
        lines = (
            "add a 0.7",
            "resolve a yes",
            f"stamp --authority {authority.url}",
            "status",
            "report --format html",
            "verify",
            "export",
        )
        said = "".join(Command(member)(line).output for line in lines)
        assert role in said
        assert "w:rd" not in said
        escaped = member.replace(password, "p%40ss%2Fw%3Ard%3F%20x")
        for statement in (
            "DELETE FROM ledger_forecast",
            "DROP TABLE ledger_stamp",
            "ALTER TABLE ledger_event DISABLE TRIGGER ALL",
        ):
            with pytest.raises(Exception, match=r"permission denied|must be owner"):
                faults.execute(escaped, statement)
        faults.execute(url, f"REVOKE INSERT ON ledger_forecast FROM {role}")
        assert "Ask the ledger's owner" in Command(member)("add b 0.5", 1).stderr
    finally:
        faults.execute(url, f"DROP OWNED BY {role}", f"DROP ROLE {role}")


@pytest.mark.parametrize(
    "setting",
    [
        "standard_conforming_strings=off",
        "bytea_output=escape",
        "client_encoding=LATIN1",
        "DateStyle=German",
        "TimeZone='Asia/Kathmandu'",
        "extra_float_digits=-15",
        "default_transaction_isolation=serializable",
        "quote_all_identifiers=on",
    ],
)
def test_the_servers_settings_change_no_value(new_postgres, setting):
    url, text = new_postgres(), "Zürich \\x41 \\ 'o' 東京"
    faults.execute(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
    with Ledger(url) as ledger:
        added = ledger.add(text, 0.7, note=text)
        ledger.resolve(text, "yes")
        assert abs(added.forecast.recorded - datetime.now(UTC)) < timedelta(minutes=1)
        assert ledger.verify().findings == ()
        assert brier(ledger.report())["score"] == pytest.approx(0.09)
    assert faults.execute(url, "SELECT DISTINCT length(digest) FROM ledger_write") == [(32,)]
    stored = faults.execute(url, "SELECT encode(convert_to(note, 'UTF8'), 'hex') FROM ledger_forecast")
    assert stored == [(text.encode().hex(),)]


def test_the_second_host_is_used_when_the_first_is_down(new_postgres):
    login, _, address = new_postgres().rpartition("@")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"{login}@127.0.0.1:{deaf.getsockname()[1]},{address}?target_session_attrs=read-write"
        Command(url)("add a 0.5")
    assert faults.execute(f"{login}@{address}", "SELECT chances FROM ledger_forecast") == [("0.5",)]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:a+b@127.0.0.1/x",
        "postgresql://me@127.0.0.1/x?password=a+b%20c&sslpassword=d+e",
        "postgresql://me:secret@[::1]:1,127.0.0.1,localhost:3/x",
        "postgresql://me:secret@127.0.0.1/x?application_name=me@laptop",
        "postgresql://%2Frun%2Fdb:5/x?options=-c%20TimeZone%3DEtc/GMT+1",
        "postgresql://127.0.0.1/x?ssl=true",
    ],
)
def test_a_url_means_what_it_does_to_libpq(url, monkeypatch):
    psycopg = pytest.importorskip("psycopg")
    passed = {}

    def connect(name, autocommit, prepare_threshold, **options):
        passed.update(psycopg.conninfo.conninfo_to_dict(name, **options))
        raise psycopg.OperationalError("not connected")

    monkeypatch.setattr(psycopg, "connect", connect)
    Command(url)("status", 1)
    assert passed.items() >= psycopg.conninfo.conninfo_to_dict(url).items()


def test_a_wrong_password_is_not_repeated(new_postgres):
    url = new_postgres()
    if not (password := urlsplit(url).password):
        pytest.skip("the test server asks for no password")
    said = Command(url.replace(password, "hunter2"))("status", 1).output
    assert "authentication failed" in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    "url",
    ["postgresql://me:hunter2@{}/x", "postgres://me:a@hunter2@{}/x", "postgresql+psycopg://me@{}/x?password=a@hunter2"],
)
def test_a_server_that_is_down(url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = url.format(f"127.0.0.1:{deaf.getsockname()[1]}")
        said = Command(url)("add a 0.5", 1).output
    assert "Check that the server is up" in said
    assert "hunter2" not in said + repr(Ledger(url))


@pytest.mark.parametrize(
    "text",
    ["mysql://me:hunter2@x/y", "host=x password=hunter2", "postgresql:/me:hunter2@x", "postgresql://me:hunter2/x"],
)
def test_a_malformed_address_is_not_repeated(text):
    assert "hunter2" not in Command(text)("status", INVALID).output


def test_a_connection_dropped_mid_write_leaves_nothing(new_postgres):
    url = new_postgres()

    class Dropping(Feedback):
        def progress(self, stage, done, total):
            if stage == "Importing":
                others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
                faults.execute(url, f"SELECT pg_terminate_backend(pid, 5000) FROM {others}")

    with Ledger(url, feedback=Dropping()) as ledger:
        ledger.add("a", 0.5)
        with pytest.raises(StorageError, match="Nothing was written"):
            ledger.import_(sheet("event,probability", *(f"e{n},0.5" for n in range(3000))))
        assert (ledger.status().events, ledger.verify().ok) == (1, True)


def test_a_forecast_scans_no_table_that_grows(new_postgres):
    """The plans of frequent statements are kept, and are made here while the tables are tiny."""
    with Ledger(new_postgres()) as ledger:
        for turn in range(1, 30):
            ledger.add("a", turn / 100)
        with ledger._store.backend.session(writing=True) as session, session.locked():
            kept = session.rows(
                "SELECT name, cardinality(parameter_types) FROM pg_prepared_statements WHERE generic_plans > 0"
            )
            calls = [f"{name}({','.join(['NULL'] * count)})" if count else name for name, count in kept]
            plans = "\n".join(line for call in calls for (line,) in session.rows(f"EXPLAIN EXECUTE {call}"))
    assert "ix_ledger_forecast_answer" in plans
    assert "Seq Scan" not in plans
