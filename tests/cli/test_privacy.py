"""Who can read the files that the ledger makes, and where a URL's password may not appear."""

import os
import stat
import traceback
import zipfile
from pathlib import Path

import pytest

import faults
from helpers import INVALID, Command, sheet
from ledger import InvalidInput, Ledger, LedgerError, outputs
from ledger.store.backend import Session

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
URL = "postgresql://me:hunter2@db.invalid/forecasts"


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def noted(ledger):
    ledger.add("a", 0.7, note="a private thought")
    return ledger


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def modes_within(folder):
    return {mode(path) for path in Path(folder).rglob("*")}


@posix
@pytest.mark.parametrize("command", ["init", "add a 0.5"])
@pytest.mark.parametrize("start", ["nothing", "empty file", "link"])
def test_a_new_ledger_and_its_journal_are_private_from_the_first_row(command, start, monkeypatch):
    if start == "empty file":
        Path("new.db").touch()
    if start == "link":
        Path("link.db").symlink_to("new.db")
    seen, insert = set(), Session.insert

    def watch(session, table, rows):
        seen.update((path.name, mode(path)) for path in Path().glob("new.db*") if session.backend.path)
        insert(session, table, rows)

    monkeypatch.setattr(Session, "insert", watch)
    Command("link.db" if start == "link" else "new.db")(command)
    assert seen == {("new.db", 0o600), ("new.db-journal", 0o600)}


@posix
def test_the_personal_folder_is_private_and_a_shared_ledger_stays_shared():
    Ledger().add("a", 0.5)
    assert mode("data") == 0o700
    Path("data").chmod(0o770)
    Path("data/ledger.db").chmod(0o660)
    Ledger().add("b", 0.5)
    Ledger().init()
    assert (mode("data"), mode("data/ledger.db")) == (0o770, 0o660)


@posix
def test_an_upgrades_backup_is_private():
    faults.older_ledger(Path("old.db"))
    Path("old.db").chmod(0o644)
    Ledger("old.db").status()
    assert (mode("old.db"), mode("old.db.0001.bak")) == (0o644, 0o600)


@posix
@pytest.mark.parametrize("before", [None, 0o644])
@pytest.mark.parametrize("command", ["copy out", "export -o out", "export --format json -o out"])
def test_copies_and_exports_are_private(noted, cli, command, before):
    if before:
        Path("out").touch(before)
    cli(command)
    assert b"a private thought" in Path("out").read_bytes()
    assert mode("out") == 0o600


@posix
@pytest.mark.parametrize(
    ("public", "umask", "before", "after"),
    [
        (False, 0o000, None, 0o600),
        (False, 0o022, 0o400, 0o400),
        (True, 0o022, None, 0o644),
        (True, 0o027, None, 0o640),
        (True, 0o022, 0o600, 0o600),
        (True, 0o077, 0o664, 0o664),
    ],
)
def test_a_text_file_is_private_until_it_is_complete(public, umask, before, after):
    if before:
        Path("out").touch()
        Path("out").chmod(before)
    os.umask(umask)
    with outputs.text_file("out", public=public) as file:
        file.write("text")
        assert [mode(path) for path in Path().glob(".*.partial")] == [0o700]
    assert (mode("out"), Path("out").read_text(), list(Path().glob(".*"))) == (after, "text", [])


@posix
def test_what_is_for_publishing_has_the_ordinary_mode(noted):
    noted.checkpoint("posted.txt")
    noted.bundle("season.zip")
    noted.bundle("season")
    assert (mode("posted.txt"), mode("season.zip"), mode("season")) == (0o644, 0o644, 0o755)
    assert modes_within("season") == {0o644, 0o755}


@posix
def test_a_bundle_with_notes_is_private(noted):
    noted.bundle("season.zip", notes=True)
    noted.bundle("season", notes=True)
    assert (mode("season.zip"), mode("season"), modes_within("season")) == (0o600, 0o700, {0o600, 0o700})
    with zipfile.ZipFile("season.zip") as archive:
        assert stat.S_IMODE(archive.getinfo("notes.jsonl").external_attr >> 16) == 0o600


@posix
@pytest.mark.parametrize(
    ("notes", "before", "after"), [(False, 0o700, 0o700), (False, 0o750, 0o750), (True, 0o755, 0o700)]
)
def test_a_bundle_never_widens_its_folder(noted, notes, before, after):
    Path("season").mkdir(before)
    noted.bundle("season", notes=notes)
    assert (mode("season"), noted.verify("season").ok) == (after, True)


def test_a_bundle_that_may_not_be_read_is_not_called_damaged(noted, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    noted.bundle("season.zip", notes=True)
    monkeypatch.setattr(zipfile.ZipFile, "__init__", refuse)
    with pytest.raises(InvalidInput, match="Permission denied"):
        noted.verify("season.zip")


@pytest.mark.parametrize(
    "url",
    [
        URL,
        "https://me:hunter2@files.invalid/a.csv",
        "https://me@work:1/a@b?hunter2@files.invalid/a.csv",
        "postgresql://me:two hunter2 words@db.invalid/x",
        "postgresql://db.invalid/x?sslmode=require&password=hunter2",
        f"postgresql://me:{'hunter2' * 30}@db.invalid/x",
    ],
)
def test_no_command_repeats_or_keeps_a_password(noted, cli, url):
    Path("rows.csv").write_text("event,probability\nb,0.5\n")
    lines = (
        "{}",
        "--x{}",
        "--debug={} status",
        "--trust {} verify",
        "status {}",
        "status --db {}",
        "status --db={}",
        "show {}",
        "log --format {}",
        "verify {}",
        "verify --checkpoint {}",
        "verify --trust {}",
        "import {}",
        "import rows.csv --layout {}",
        "export -o {}",
        "checkpoint -o {}",
        "list -o {}",
        "bundle -o {}",
        "bundle -o a.zip --event a --checkpoint {}",
        "copy backup.db {}",
    )
    for line in lines:
        assert "hunter2" not in cli([word.format(url) for word in line.split()], INVALID).output, line
    assert sorted(path.name for path in Path().iterdir()) == ["rows.csv", "test.db"]


@pytest.mark.parametrize("given", [URL, Path(URL), Path("/data", URL)], ids=["text", "path", "joined"])
def test_no_traceback_shows_a_password(noted, given):
    calls = (
        lambda: noted.verify(given),
        lambda: noted.verify(checkpoint=given),
        lambda: noted.verify(trust=given),
        lambda: noted.import_(given),
        lambda: noted.import_(sheet("event"), layout=given),
        lambda: noted.export(given),
        lambda: noted.bundle(given),
        lambda: noted.report().html(given),
        lambda: noted.copy(Path(given)),
        lambda: Ledger(Path(given)),
        lambda: noted.import_("host=db.invalid password=" + "hunter" + "2"),
    )
    for call in calls:
        with pytest.raises(InvalidInput) as raised:
            call()
        assert "hunter2" not in repr(raised.value) + "".join(traceback.format_exception(raised.value))


def test_a_password_in_the_environment_is_not_repeated(monkeypatch):
    monkeypatch.setenv("LEDGER_DB", URL.replace("postgresql", "mysql"))
    assert "hunter2" not in Command(None)("status", INVALID).output


def test_a_password_among_an_authoritys_options_is_not_kept(noted, cli, authority):
    assert "hunter2" not in cli(["stamp", "--authority", f"{authority.url}?password=hunter2"]).output
    assert b"hunter2" not in Path(cli.db).read_bytes()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("No a.zip at https://me:p@ss/w:rd@host/a.zip.", "No a.zip at https://me:***@host/a.zip."),
        ("https:/me:secret@host", "https:/me:***@host"),
        (r"https:\me:secret@host\a", r"https:\me:***@host\a"),
        ("(redis://:secret@one redis://me:secret@two)", "(redis://:***@one redis://me:***@two)"),
        ("host=db password='two words' user=me", "host=db password=*** user=me"),
        ("postgresql://db/x?sslpassword=secret&port=1", "postgresql://db/x?sslpassword=***&port=1"),
    ],
)
def test_only_the_password_is_hidden(text, shown):
    error = LedgerError(text, text)
    assert (error.message, error.hint) == (shown, shown)


@pytest.mark.parametrize(
    "text",
    [
        "PostgreSQL at postgresql://me@one:5432,two:5433/x failed: ask me@example.org.",
        "PostgreSQL at postgresql://me@host failed: ask me@example.org.",
        "postgresql://me@[::1]:5432/x",
        r"C:\data\a:b@c.csv",
        "Cannot read https://example.org/a.csv: 12:30 @ home.",
    ],
)
def test_text_without_a_password_is_unchanged(text):
    assert LedgerError(text).message == text
