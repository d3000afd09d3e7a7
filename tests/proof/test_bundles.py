"""Bundles, in a stranger's hands."""

import shutil
from pathlib import Path

import pytest

from helpers import INVALID, Command, tamper


@pytest.fixture
def record(ledger):
    ledger.add("shown", 0.7, note="my private reasoning")
    ledger.add("hidden", 0.123456, as_="someone else")
    ledger.checkpoint("posted.txt")
    ledger.add("shwon", 0.6, as_="typist")
    ledger.event("shwon", same_as="shown")
    ledger.retract(ledger.add("shown", 0.1).write, reason="slip")
    ledger.resolve("shown", "yes")
    ledger.resolve("hidden", "no")
    return ledger


def everything_in(folder):
    return "".join(file.read_text() for file in Path(folder).rglob("*") if file.is_file())


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_a_bundle_verifies_and_reports_without_the_ledger(record, cli, name):
    report, checkpoint = cli.json("report"), cli("checkpoint").stdout
    cli(f"bundle -o {name}")
    cli(f"bundle -o {name}", INVALID)
    cli("bundle -o .", INVALID)
    Path(cli.db).unlink()
    assert "Verified 12 entries" in cli(f"verify {name} --checkpoint posted.txt").stdout
    reader = Command(name)
    assert (reader.json("report"), reader("checkpoint").stdout) == (report, checkpoint)
    assert "typist" in reader("show shown").stdout
    reader("add new 0.5", INVALID)
    reader("export --format json", INVALID)


def test_private_notes_are_left_out_unless_asked_for(record):
    record.bundle("plain")
    record.bundle("full", notes=True)
    assert "private reasoning" not in everything_in("plain")
    assert "private reasoning" in Command("full")("misses").stdout
    notes = Path("full/notes.jsonl")
    honest = notes.read_text()
    for forged in (honest.replace("private", "public"), honest.replace('", "note": "my ', 'my ", "note": "')):
        notes.write_text(forged)
        assert "note" in record.verify("full").findings[0]


def test_an_event_bundle_reveals_nothing_of_the_others(record, cli):
    cli("bundle -o one --event shown --checkpoint posted.txt")
    assert not [
        secret for secret in ("hidden", "0.123456", "someone else", "reasoning") if secret in everything_in("one")
    ]
    said = " ".join(cli("verify one --checkpoint posted.txt").stdout.split())
    assert "cannot show that they are all there were" in said
    assert "2 not independently timestamped" in said
    assert "one event" in Command("one")("report", INVALID).stderr
    cli("bundle -o bare --event shown")
    assert "no proof" in cli("verify bare --checkpoint posted.txt", 1).stdout


@pytest.mark.parametrize("event", [None, "shown"])
def test_tampering_with_any_line_is_found(record, event):
    record.bundle("out", event=event)
    file = Path("out/entries.jsonl")
    lines = file.read_bytes().splitlines(keepends=True)
    for at, line in enumerate(lines):
        before, after = lines[:at], lines[at + 1 :]
        edits = [
            [line.replace(b"2027", b"2026"), *after],
            [line, line, *after],
            [b"\xff{\n", *after],
            [b"[]\n", *after],
        ]
        edits += [[after[0], line, *after[1:]]] if after else []
        edits += [] if event else [after]
        for edit in edits:
            file.write_bytes(b"".join(before + edit))
            assert not record.verify("out").ok
    file.write_bytes(b"".join(lines).replace(b"\n", b"\r\n"))
    assert record.verify("out").ok


@pytest.mark.parametrize("name", ["bundle.json", "checkpoint.txt", "entries.jsonl", "proofs.json"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\xfe", b"[1]"])
def test_a_missing_or_garbled_file_is_a_finding(record, cli, name, content):
    record.bundle("out", event="shown")
    Path("out", name).unlink()
    if content is not None:
        Path("out", name).write_bytes(content)
    assert "Verification failed" in cli("verify out", 1).stdout
    assert "does not verify" in Command("out")("report", 1).stderr


def test_a_bundle_folder_that_someone_zipped(record):
    record.bundle("season")
    assert record.verify(shutil.make_archive("mailed", "zip", ".", "season")).ok


def test_a_tampered_ledger_makes_no_bundle(record, cli):
    tamper(cli.db, "UPDATE ledger_forecast SET chances = '0.9'")
    cli("bundle -o out", 1)
    assert not list(Path().glob("*out*"))
