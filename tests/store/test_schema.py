"""The schema, its migrations, and what earlier versions stored."""

import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import faults
from helpers import ROOT, Command, brier, sheet, tamper
from ledger import Feedback, Ledger, StorageError
from ledger.core.access import Actor
from ledger.errors import DamagedLedger
from ledger.store import location, migrate, models
from ledger.store.sqlite import file_uri
from ledger.store.store import Store

FROZEN = ROOT / "fixtures" / "frozen"


def test_the_models_and_the_migrations_are_equal(new_db):
    store = Store(location.parse(str(new_db())), Feedback())
    store.init(Actor("me"), "UTC", None)
    with store.backend.session() as session:
        context = MigrationContext.configure(session.connection, opts={"version_table": models.VERSION_TABLE})
        differences = compare_metadata(context, models.Row.metadata)
        # On PostgreSQL alone the keys to a write are declared deferrable, which shows as a key removed and added.
        removed = [key for change, key in differences if change == "remove_fk" and key.deferrable]
        # Triggers take the place of the six keys of events, forecasts and resolutions there.
        assert (len(differences), len(removed)) == ((16, 5) if store.backend.engine.name == "postgresql" else (0, 0))
        for table in models.Row.metadata.tables.values():
            assert list(session.connection.exec_driver_sql(f"SELECT * FROM {table.name}").keys()) == table.c.keys()
    store.close()
    assert ScriptDirectory.from_config(migrate.config()).get_current_head() == models.REVISION


def described(path):
    """All that SQLite knows of a schema. A table's own SQL is left out, since it records the order of migrations."""
    schema = {"revision": faults.execute(path, "SELECT * FROM ledger_version")}
    for kind, name, sql in faults.execute(path, "SELECT type, name, sql FROM sqlite_master"):
        schema[name] = sql
        if kind == "table":
            keys = f"""SELECT "table", "from", "to", on_update, on_delete FROM pragma_foreign_key_list('{name}')"""
            clauses = re.findall("CHECK|COLLATE|UNIQUE|DEFERRABLE|AUTOINCREMENT|WITHOUT ROWID|STRICT|CONFLICT", sql)
            schema[name] = (
                faults.execute(path, f"PRAGMA table_xinfo({name})"),
                set(faults.execute(path, keys)),
                clauses,
            )
    return schema


def test_a_new_file_has_the_migrated_schema():
    Ledger("new.db").init()
    faults.older_ledger(Path("migrated.db"))
    Ledger("migrated.db").checkpoint()
    assert described(Path("new.db")) == described(Path("migrated.db"))


@pytest.mark.parametrize("keys", ["9, 1, 1", "2, 9, 1", "2, 1, 9"])
def test_postgres_refuses_a_row_that_refers_to_nothing(new_postgres, keys):
    url = new_postgres()
    Command(url)("add a 0.5")
    values = [f"({seq}, {ids}, true, '0.5', '', '', '')" for seq, ids in enumerate(("2, 1, 1", keys), 4)]
    with pytest.raises(Exception, match="foreign key"):
        faults.execute(url, f"INSERT INTO ledger_forecast VALUES {','.join(values)}")
    faults.execute(url, f"INSERT INTO ledger_forecast VALUES {values[0]}")


def test_every_table_is_append_only(new_db, authority):
    db = new_db()
    with Ledger(db) as ledger:
        ledger.add("a", 0.5)
        ledger.event("a", title="t")
        ledger.retract(ledger.resolve("a", "yes").write, reason="r")
        ledger.stamp(authority=authority.url)
        ledger.invite("ann")
    faults.execute(db, "INSERT INTO ledger_note VALUES (99, 2, 1, 'a note')")
    for name, table in models.Row.metadata.tables.items():
        column = table.c.keys()[1]
        statements = [f"DELETE FROM {name}", f"UPDATE {name} SET {column} = {column}"]
        for statement in statements if isinstance(db, Path) else [*statements, f"TRUNCATE {name} CASCADE"]:
            with pytest.raises(Exception, match="append-only"):
                faults.execute(db, statement)


def test_an_older_ledger_is_backed_up_and_upgraded(new_db):
    db = new_db()
    checkpoint = faults.older_ledger(db)
    result = Command(db)("checkpoint")
    assert (result.stdout, "Upgraded" in result.stderr) == (str(checkpoint), True)
    backup = (
        (Path(f"{db}.0001.bak"), "ledger_forecast") if isinstance(db, Path) else (db, "backup_0001_ledger_forecast")
    )
    assert faults.execute(backup[0], f"SELECT chances FROM {backup[1]} WHERE seq = 9") == [("0.7",)]
    assert faults.execute(db, "SELECT count(*) FROM ledger_stamp") == [(0,)]


@pytest.mark.parametrize("command", ["add a 0.5", "report", "init"])
def test_what_is_not_our_ledger_is_left_untouched(command):
    Ledger("newer.db").init()
    faults.execute(Path("newer.db"), "UPDATE ledger_version SET version_num = '9999'")
    faults.execute(Path("foreign.db"), "CREATE TABLE accounts (id)")
    Path("notes.txt").write_text("event,probability\n" * 100)
    Path("byte").write_text("\n")
    said = {
        "newer.db": "newer version",
        "foreign.db": "not a ledger",
        "notes.txt": "not a ledger",
        "byte": "not a ledger",
    }
    for name, words in said.items():
        before = Path(name).read_bytes()
        assert words in Command(name)(command, 1).stderr
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("command", "exits"), [("", 0), ("report", 0), ("list", 0), ("log", 0), ("status", 0), ("verify", 1), ("export", 1)]
)
def test_a_read_creates_nothing(cli, command, exits):
    cli(command, exits)
    assert list(Path().iterdir()) == []


def test_a_path_with_awkward_characters():
    assert "Created a ledger at" in Command(Path("100% new?/#1 ü.db"))("add a 0.5").stderr
    assert Ledger("100% new?/#1 ü.db").status().live == 1


def test_windows_paths_become_uris_with_no_authority():
    assert file_uri(PureWindowsPath(r"\\server\share\a b.db")) == "file:////server/share/a%20b.db"
    assert file_uri(PureWindowsPath(r"C:\data\#1.db")) == "file:///C:/data/%231.db"


@pytest.mark.skipif(os.name != "posix", reason="here //tmp/x is the local file /tmp/x")
def test_sqlite_opens_the_uri_of_a_unc_path(ledger):
    ledger.add("a", 0.5)
    with closing(sqlite3.connect(file_uri(PureWindowsPath(f"/{ledger.location}")), uri=True)) as connection:
        assert connection.execute("SELECT name FROM ledger_event").fetchall() == [("a",)]


def limit_sqlite(monkeypatch, category, limit):
    connect = sqlite3.connect

    def limited(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.setlimit(category, limit)
        return connection

    monkeypatch.setattr(sqlite3, "connect", limited)


@pytest.mark.parametrize("limit", [999, 100])
def test_a_sqlite_that_binds_few_variables(ledger, monkeypatch, limit):
    limit_sqlite(monkeypatch, sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, limit)
    rows = ["event,probability", *(f"e{n},0.5" for n in range(1200))]
    assert ledger.import_(sheet(*rows)).live == 1200
    assert ledger.import_(sheet(*rows)).unchanged == 1200
    ledger.copy("copy.db")
    assert Ledger("copy.db").verify().findings == ()


@pytest.mark.parametrize(
    ("category", "limit"), [(sqlite3.SQLITE_LIMIT_LENGTH, 2000), (sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 1)]
)
def test_a_limit_of_sqlite_is_not_called_damage(ledger, monkeypatch, category, limit):
    ledger.add("a", 0.5, note="x" * 3000)
    limit_sqlite(monkeypatch, category, limit)
    with pytest.raises(StorageError, match="SQLite failed") as raised:
        ledger.verify()
    assert not isinstance(raised.value, DamagedLedger)


@pytest.mark.parametrize("edit", ["DROP TABLE ledger_forecast", "ALTER TABLE ledger_forecast DROP COLUMN note"])
def test_a_missing_table_or_column_is_damage_to_that_file_alone(ledger, edit):
    ledger.add("a", 0.5)
    tamper(ledger.location, edit)
    assert not ledger.verify().ok
    with pytest.raises(DamagedLedger, match=r"test\.db is damaged"):
        ledger.copy("backup.db")


def test_a_copy_is_exact_in_both_directions_and_overwrites_nothing(new_db):
    shutil.copy(FROZEN / "schema-0002.db", "first.db")
    middle = new_db()
    with Ledger("first.db") as first, Ledger(middle) as second:
        first.copy(middle)
        second.copy("third.db")
        assert first.export(format="json") == second.export(format="json") == Ledger("third.db").export(format="json")
        assert second.verify(checkpoint=first.checkpoint(), trust=FROZEN / "root.pem").ok
        assert second.add("one more", 0.5).created
    assert "already a ledger" in Command("third.db")(["copy", middle], 2).stderr


@pytest.mark.parametrize("name", ["schema-0002.db", "bundle-1"])
def test_frozen_records_open_with_the_same_scores_and_checkpoint(name):
    shutil.copytree(FROZEN, "frozen")
    ledger = Ledger(f"frozen/{name}", trust="frozen/root.pem")
    assert str(ledger.checkpoint()) == (FROZEN / "checkpoint.txt").read_text()
    checked = ledger.verify(checkpoint=FROZEN / "checkpoint.txt")
    assert (checked.findings, checked.tokens, checked.stamped) == ((), 1, 4)
    report = ledger.report()
    # The forecasts are listed in fixtures/README.md.
    assert brier(report, forecaster="elo", basis="live")["score"] == pytest.approx((0.09 + 0.19) / 2)
    assert brier(report, forecaster="elo", basis="history")["score"] == pytest.approx(0.16)
    assert brier(report, forecaster="book")["score"] == pytest.approx(0.1875)
    assert brier(report, forecaster="poisson")["score"] == pytest.approx(0.13)
    assert [report.counts[count] for count in ("late", "void", "corrected", "retracted")] == [1, 1, 1, 1]


def test_the_frozen_event_bundle_verifies():
    checked = Ledger().verify(
        FROZEN / "bundle-1-event", trust=FROZEN / "root.pem", checkpoint=FROZEN / "checkpoint.txt"
    )
    assert (checked.findings, checked.excerpt, checked.stamped) == ((), True, 3)
