"""Races, kills and failing machines. benchmarks/faults.py runs the first of these at full size."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

import faults
from helpers import PROGRAM, sheet
from ledger import Feedback, InvalidInput, Ledger
from ledger.store.backend import Session

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
BIG = "event,probability\n" + "".join(f"e{n},0.5\n" for n in range(3000))


class During(Feedback):
    """Does something in the middle of an import, which then holds the lock."""

    def __init__(self, action):
        self.action = action

    def progress(self, stage, done, total):
        if stage == "Importing":
            self.action()


def run_after(setup, *words):
    """The command line in a process that first runs `setup`."""
    code = f"from ledger.cli import main\n{setup}\nmain()"
    return subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True)


def test_racing_writers_create_one_ledger_and_lose_nothing(new_db):
    assert faults.race(new_db(), writers=3, writes=90)["writes"] == 90


def test_several_processes_upgrade_at_once(new_db):
    db = new_db()
    faults.upgrade_together(db, processes=3)
    assert len(list(Path().glob("*.bak*"))) == isinstance(db, Path)


def test_kills_lose_no_acknowledged_write(new_db):
    tally = faults.kills(new_db, count=6)
    assert (tally["add"], tally["import"], tally["upgrade"]) == (2, 2, 2)


def test_a_writer_waits_for_an_import_and_says_why(new_db):
    db, waiting = new_db(), []

    def start_another():
        waiting.append(subprocess.Popen([*PROGRAM, "--db", db, "add", "b", "0.5"], stderr=subprocess.PIPE, text=True))
        assert "large import" in waiting[0].stderr.readline()
        with Ledger(db) as reader:
            assert reader.status().events == 1

    with Ledger(db) as plain, Ledger(db, feedback=During(start_another)) as importer:
        plain.add("a", 0.5)
        importer.import_(sheet(BIG))
        with waiting[0] as other:
            assert other.wait(30) == 0
        assert list(plain.log()["command"]) == ["add", "import", "add", "init"]


def test_a_report_holds_no_writer_up_and_sees_one_state(new_db, monkeypatch):
    from ledger.store import columns

    db, read_events = new_db(), columns.events
    with Ledger(db) as reader, Ledger(db) as writer:
        writer.add("a", 0.5)

        def write_in_the_middle(view):
            other = threading.Thread(target=lambda: (writer.resolve("a", "yes"), writer.add("b", 0.5)))
            other.start()
            other.join(10)
            assert not other.is_alive()
            return read_events(view)

        monkeypatch.setattr(columns, "events", write_in_the_middle)
        counts = reader.report().counts
        assert (counts["scored"], counts["open"], len(writer.log())) == (0, 1, 4)


def test_ctrl_c_in_the_middle_of_a_write(new_db):
    db = new_db()
    Path("big.csv").write_text(BIG)
    interrupt = (
        "import os; from ledger.store.stream import WriteStream; append = WriteStream.append_forecasts\n"
        "def interrupted(self, table):\n"
        "    append(self, table)\n"
        f"    os.kill(os.getpid(), {signal.SIGINT:d})\n"
        "WriteStream.append_forecasts = interrupted"
    )
    with Ledger(db) as ledger:
        ledger.add("a", 0.5)
        done = run_after(interrupt, "--db", db, "import", "big.csv")
        assert (done.returncode, done.stderr.splitlines()[-2]) == (1, "Error: Interrupted.")
        assert (ledger.verify().ok, ledger.status().events) == (True, 1)


def test_a_full_disk(tmp_path):
    ledger = Ledger(tmp_path / "full.db")
    ledger.add("a", 0.5)
    Path("big.csv").write_text(BIG)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))"
    done = run_after(limit, "--db", ledger.location, "import", "big.csv")
    assert (done.returncode, "space" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert (ledger.verify().ok, ledger.status().events) == (True, 1)
    ledger.import_("big.csv")
    Path("kept.csv").write_text("an earlier export")
    assert run_after(limit, "--db", ledger.location, "export", "-o", "kept.csv").returncode == 1
    assert (Path("kept.csv").read_text(), list(Path().glob(".*"))) == ("an earlier export", [])


def during_copy(monkeypatch, action):
    """Do something once, after a copy has written its first table."""
    insert = Session.insert

    def insert_then_act(session, table, rows):
        monkeypatch.setattr(Session, "insert", insert)
        insert(session, table, rows)
        action()

    monkeypatch.setattr(Session, "insert", insert_then_act)


def signal_during_copy(number):
    return (
        "import os; from ledger.store.backend import Session\n"
        f"Session.insert = lambda *arguments: os.kill(os.getpid(), {number:d})"
    )


@pytest.mark.parametrize(
    ("setup", "exits", "leftovers"),
    [
        (signal_during_copy(9), -9, 1),
        (signal_during_copy(signal.SIGINT), 1, 0),
        ("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))", 1, 0),
    ],
    ids=["kill", "ctrl-c", "full disk"],
)
def test_an_interrupted_copy_leaves_nothing_under_its_name(ledger, setup, exits, leftovers):
    ledger.import_(sheet(BIG))
    done = run_after(setup, "--db", ledger.location, "copy", "backups/new.db")
    assert (done.returncode, "partial" in done.stderr) == (exits, False)
    left = [(path.suffix, stat.S_IMODE(path.stat().st_mode)) for path in Path("backups").iterdir()]
    assert left == [(".partial", 0o700)] * leftovers
    ledger.copy("backups/new.db")
    assert Ledger("backups/new.db").verify(checkpoint=ledger.checkpoint()).ok


@pytest.mark.parametrize("hard_links", [True, False])
@pytest.mark.parametrize("empty_file", [True, False])
def test_a_copy_spares_a_ledger_that_takes_its_name_meanwhile(ledger, monkeypatch, hard_links, empty_file):
    def refuse(*paths):
        raise PermissionError(1, "Operation not permitted")

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    if empty_file:
        Path("taken.db").touch()
        Path("free.db").touch()
    ledger.add("a", 0.5)
    during_copy(monkeypatch, lambda: Ledger("taken.db").add("theirs", 0.5))
    with pytest.raises(InvalidInput, match="Copy to a new file"):
        ledger.copy("taken.db")
    assert faults.execute(Path("taken.db"), "SELECT name FROM ledger_event") == [("theirs",)]
    ledger.copy("free.db")
    assert Ledger("free.db").checkpoint() == ledger.checkpoint()


def test_a_copy_is_not_undone_by_the_journal_of_a_deleted_file(ledger):
    ledger.add("a", 0.5)
    spill = ("PRAGMA cache_size=1", "BEGIN", "CREATE TABLE t AS SELECT zeroblob(1000000)")
    with closing(sqlite3.connect("other.db", isolation_level=None)) as other:
        for statement in spill:
            other.execute(statement)
        shutil.copy("other.db-journal", "backup.db-journal")
    ledger.copy("backup.db")
    assert Ledger("backup.db").checkpoint() == ledger.checkpoint()


def test_a_copy_leaves_no_connection_to_its_target_open(ledger, monkeypatch):
    connect, to_target = sqlite3.connect, []

    def recording(database, **options):
        connection = connect(database, **options)
        if "backups" in database:
            to_target.append(connection)
        return connection

    ledger.add("a", 0.5)
    monkeypatch.setattr(sqlite3, "connect", recording)
    ledger.copy("backups/new.db")
    assert to_target
    for connection in to_target:
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            connection.execute("SELECT 1")


def test_a_copy_holds_one_state_while_another_process_writes(new_db, monkeypatch):
    db, backup = new_db(), new_db()

    def write():
        subprocess.run([*PROGRAM, "--db", db, "add", "b", "0.5", "--as", "other"], check=True, timeout=60)

    with Ledger(db) as ledger, Ledger(backup) as copy:
        ledger.add("a", 0.5)
        before = ledger.checkpoint()
        during_copy(monkeypatch, write)
        assert ledger.copy(backup).checkpoint == before
        assert (copy.checkpoint(), copy.verify().findings) == (before, ())
        assert (copy.status().events, ledger.status().events) == (1, 2)


def test_a_read_only_file():
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "read-only.db")
        Ledger(db).add("a", 0.5)
        db.chmod(0o444)
        Path(folder).chmod(0o755)
        # Root may write anything, so it first loads what the commands need and then becomes nobody.
        as_nobody = (
            "import os, ledger.render.views.receipts, ledger.render.formats.terminal\n"
            "from ledger import Ledger; Ledger('scratch.db').add('a', 0.5)\n"
            "if not os.getuid(): os.setuid(65534)"
        )
        refused = run_after(as_nobody, "--db", db, "add", "b", "0.5")
        assert (refused.returncode, "is read-only" in refused.stderr) == (1, True)
        assert run_after(as_nobody, "--db", db, "checkpoint").stdout.split()[1] == "3"


def test_a_truncated_file_is_never_written_to(cli):
    cli("add a 0.5")
    for kept in (-100, 8192):
        damaged = Path(cli.db).read_bytes()[:kept]
        Path(cli.db).write_bytes(damaged)
        assert "backup" in cli("add b 0.5", 1).stderr
        assert Path(cli.db).read_bytes() == damaged


@pytest.mark.parametrize("command", [["export"], ["list"], ["add", "piped", "0.5"]])
def test_a_closed_pipe_is_quiet_and_loses_nothing(tmp_path, command):
    ledger = Ledger(tmp_path / "pipe.db")
    ledger.import_(sheet(BIG))
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, "--db", ledger.location, *command], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")
    assert ledger.status().events == 3000 + ("add" in command)
