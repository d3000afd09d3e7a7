"""Ledgers of the released schema, 0002, which hold entries of format 1."""

import json
import os
import re
import shutil
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

import faults
from helpers import ROOT, brier
from ledger import Ledger, StorageError
from ledger.core.access import Actor

FROZEN = ROOT / "fixtures" / "frozen"
PINNED = {"checkpoint": FROZEN / "checkpoint.txt", "trust": FROZEN / "root.pem"}


def assert_reads_as_frozen(ledger):
    verification = ledger.verify(**PINNED)
    assert (verification.findings, verification.entries, verification.stamped) == ((), 24, 4)
    assert brier(ledger.report(), forecaster="poisson")["score"] == pytest.approx(0.13)  # See fixtures/README.md.
    ledger.bundle("again")
    for name in ("entries.jsonl", "bundle.json", "checkpoint.txt", "stamps/1.tsr"):
        assert Path("again", name).read_bytes() == (FROZEN / "bundle-1" / name).read_bytes()
    ledger.copy("copy.db")
    assert Ledger("copy.db").verify(**PINNED).ok


def test_a_released_ledger_verifies_and_takes_new_entries(new_db, monkeypatch):
    db = new_db()
    faults.older_ledger(db, "0002")
    monkeypatch.setattr("ledger.core.rules.CLOCK_SLACK", 10**16)  # This machine's clock may be behind the record's.
    with Ledger(db) as ledger:
        assert_reads_as_frozen(ledger)
        ledger.add("new", 0.5, as_="ELO")
        ledger.bundle("mixed")
        for verification in (ledger.verify(**PINNED), ledger.verify("mixed", **PINNED)):
            assert (verification.findings, verification.entries, verification.stamped) == ((), 26, 4)
    leaves = Path("mixed/entries.jsonl").read_bytes().splitlines()
    assert leaves[:24] == (FROZEN / "bundle-1/entries.jsonl").read_bytes().splitlines()
    assert [(leaf["v"], leaf["author"]) for leaf in map(json.loads, leaves[24:])] == [(2, "me")] * 2
    assert json.loads(Path("mixed/bundle.json").read_text())["format"] == 2
    assert faults.execute(db, "SELECT version_num FROM ledger_version") == [("0004",)]


@contextmanager
def bound_by_file_modes():
    """Root may write anything, so it acts as nobody."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o777, 0o444), (0o555, 0o666)])
def test_a_read_only_ledger_is_read_and_left_alone(folder_mode, file_mode):
    # This loads what the commands need while it can still be read.
    expected = Ledger(shutil.copy(FROZEN / "schema-0002.db", "writable.db")).export(format="json")
    assert Ledger("writable.db").verify().ok
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(FROZEN / "schema-0002.db", folder))
        path.chmod(file_mode)
        Path(folder).chmod(folder_mode)
        with bound_by_file_modes():
            assert Ledger(path).export(format="json") == expected
            assert Ledger(path).verify().findings == ()
            with pytest.raises(StorageError, match="read-only"):
                Ledger(path).add("new", 0.5)
        assert list(Path(folder).iterdir()) == [path]
        assert path.read_bytes() == (FROZEN / "schema-0002.db").read_bytes()


def test_a_member_reads_before_the_upgrade_and_keeps_their_grants(new_postgres):
    url, role = new_postgres(), f"Member {uuid.uuid4().hex[:8]}"
    faults.older_ledger(url, "0002")
    grants = re.search(r"```sql\n(.*?)```", (ROOT / "docs/teams.md").read_text(), re.DOTALL)[1]
    faults.execute(
        url, grants.replace(" ledger_note,", "").replace(", ledger_invitation", "").replace(" forecaster", f' "{role}"')
    )
    may = f"SELECT has_table_privilege('{role}', 'ledger_note', p) FROM unnest('{{SELECT,INSERT,UPDATE}}'::text[]) p"
    try:
        with Ledger(f"postgresql://{role.replace(' ', '%20')}:choose%20one@{url.rpartition('@')[2]}") as member:
            assert_reads_as_frozen(member)
            with pytest.raises(StorageError, match="Ask the ledger's owner"):
                member.add("new", 0.5)
            with Ledger(url) as owner:
                owner.status()
            assert member.verify(**PINNED).ok
        assert faults.execute(url, may) == [(True,), (True,), (False,)]
    finally:
        faults.execute(url, f'DROP OWNED BY "{role}"', f'DROP ROLE "{role}"')


@pytest.mark.parametrize("has_write", [True, False])
def test_the_row_of_a_write_may_come_last_but_must_come(new_db, has_write):
    db = new_db()
    faults.older_ledger(db, "0002")
    with Ledger(db) as ledger:
        with ledger._store.read(Actor("me")) as reader:
            backend = reader.session.backend

        def insert():
            with backend.session() as session, session.locked():
                session.rows("PRAGMA defer_foreign_keys=ON" if isinstance(db, Path) else "SET CONSTRAINTS ALL DEFERRED")
                session.rows("INSERT INTO ledger_forecast VALUES (25, 15, 1, 1, true, '0.5', '', '', '', '', '')")
                if has_write:
                    session.rows("INSERT INTO ledger_write VALUES (15, 0, 'import', 25, '', '', '', '', '', 2)")

        if has_write:
            insert()
        else:
            with pytest.raises(StorageError, match=r"(?i)foreign key"):
                insert()
    assert faults.execute(db, "SELECT count(*) FROM ledger_forecast WHERE seq = 25") == [(int(has_write),)]
