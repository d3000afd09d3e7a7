"""Every kind of tampering, at every position of a small ledger."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from helpers import sheet, tamper
from ledger import InvalidInput, Ledger

TABLES = ("header", "event", "forecast", "resolution", "change", "retraction", "write", "forecaster")


@pytest.fixture
def small(ledger):
    ledger.add("a", 0.7, closes="+1d", tag=["k=v"], note="private", series="s")
    ledger.import_(sheet("event,p_x,p_y,forecaster,published,outcome", "b,0.4,0.6,other,2024-01-01,x"), history=True)
    ledger.event("a", title="Title")
    ledger.retract(ledger.add("a", 0.2).write, reason="typo")
    ledger.resolve("a", "yes", note="seen")
    assert ledger.verify().ok
    return ledger


def findings(ledger, *statements, **options):
    shutil.copy(ledger.location, "edited.db")
    tamper("edited.db", *statements)
    return Ledger("edited.db").verify(**options).findings


def rows_of(ledger, table):
    with closing(sqlite3.connect(ledger.location)) as connection:
        cursor = connection.execute(f"SELECT rowid, * FROM ledger_{table}")
        return [column[0] for column in cursor.description[1:]], cursor.fetchall()


def other_values(value):
    if isinstance(value, int):
        return [value + 1, value + 1000, -1, "text"]
    if isinstance(value, bytes):
        return [bytes([value[0] ^ 1]) + value[1:], "text"]
    return [value + "x", value.replace("v", "w") if "v" in value else "0.5", value.encode() + b"\xff"]


@pytest.mark.parametrize("table", TABLES)
def test_an_edit_of_any_cell_is_found(small, table):
    columns, rows = rows_of(small, table)
    tried = 0
    for rowid, *values in rows:
        for column, value in zip(columns, values, strict=True):
            for other in other_values(value):
                try:
                    found = findings(
                        small, (f'UPDATE ledger_{table} SET "{column}" = ? WHERE rowid = ?', (other, rowid))
                    )
                except sqlite3.IntegrityError:
                    continue
                assert found, (table, rowid, column, other)
                tried += 1
    assert tried >= 2 * len(rows) * len(columns)


@pytest.mark.parametrize("table", TABLES)
def test_a_deletion_of_any_row_is_found(small, table):
    for rowid, *_ in rows_of(small, table)[1]:
        assert findings(small, f"DELETE FROM ledger_{table} WHERE rowid = {rowid}")


def test_an_insertion_anywhere_is_found(small):
    for seq in range(-1, small.checkpoint().size + 3):
        for write in (2, 7, 8):
            assert findings(
                small,
                f"INSERT OR REPLACE INTO ledger_forecast VALUES ({seq}, {write}, 1, 1, 1, '0.99', '', '', '', '', '')",
            )


def test_any_reordering_is_found(small):
    for seq in range(1, small.checkpoint().size):
        moves = ((seq, -5), (seq + 1, seq), (-5, seq + 1))
        assert findings(
            small,
            *(f"UPDATE ledger_{table} SET seq = {to} WHERE seq = {at}" for at, to in moves for table in TABLES[:6]),
        )


def test_every_damaged_write_is_listed(small):
    undecodable = "UPDATE ledger_forecast SET note = CAST(x'ff' AS TEXT) WHERE write = 2"
    found = findings(
        small, undecodable, "UPDATE ledger_change SET value = 'Other'", "UPDATE ledger_retraction SET reason = 'x'"
    )
    assert {finding[:7] for finding in found} >= {"Write 2", "Write 4", "Write 6"}


def test_only_a_checkpoint_finds_a_history_cut_short_or_rewritten(small, cli):
    small.checkpoint("posted.txt")
    cut = ("DELETE FROM ledger_resolution WHERE write = 7", "DELETE FROM ledger_write WHERE number = 7")
    assert findings(small, *cut) == ()
    assert "cut short" in findings(small, *cut, checkpoint="posted.txt")[0]
    rewritten = Ledger("edited.db")
    rewritten.resolve("a", "no")
    assert "rewritten" in rewritten.verify(checkpoint="posted.txt").findings[0]
    small.add("later", 0.5)
    Path("mail.txt").write_text(
        "As promised:\r\n" + "".join(f"> {line}\r\n" for line in Path("posted.txt").read_text().split()), "utf-16"
    )
    assert "matches 1 checkpoint" in cli("verify --checkpoint mail.txt").stdout
    stranger = Ledger("stranger.db")
    stranger.init()
    assert "another ledger" in stranger.verify(checkpoint="posted.txt").findings[0]


def test_well_hashed_entries_that_break_the_rules_are_found(small, monkeypatch):
    with monkeypatch.context() as lawless:
        lawless.setattr("ledger.core.rules.admit_forecast", lambda *entry: None)
        lawless.setattr("ledger.core.rules.admit_retraction", lambda *entry: [])
        small.add("a", 0.99)
        small.retract(7, reason="reopen")
        small.resolve("a", "yes")
        small.retract(2, reason="went badly")
    found = " ".join(small.verify().findings)
    assert ("Too late" in found, "reopens a" in found, "holds a live forecast" in found) == (True, True, True)


def test_a_damaged_file_is_a_finding(small, cli):
    whole = Path(cli.db).read_bytes()
    pages = range(0, len(whole), 4096)
    for damaged in (whole[:-100], whole[:5000], b"x", *(whole[:at] + b"\xff" * 12 + whole[at + 12 :] for at in pages)):
        Path(cli.db).write_bytes(damaged)
        assert "Verification failed" in cli("verify", 1).stdout


@pytest.mark.parametrize(
    "edit",
    [
        "forecast SET chances = 'abc'",
        "forecast SET event = 99",
        "event SET tags = '['",
        "event SET closes = 'x'",
        "header SET zone = 'x'",
    ],
)
def test_a_report_on_a_damaged_ledger_points_to_verify(small, cli, edit):
    tamper(cli.db, f"UPDATE ledger_{edit}")
    assert "ledger verify" in cli("report", 1).stderr


@pytest.mark.parametrize(
    ("edit", "findings"),
    [
        ("DELETE FROM ledger_forecast WHERE event = 2", ["out of place, first at entry 5."]),
        ("UPDATE ledger_forecast SET live = 2 WHERE event = 2", ["Write 2 (entries 2 to 7) cannot be read"]),
    ],
)
def test_one_edit_is_named_without_a_finding_for_each_later_entry(tmp_path, edit, findings):
    ledger = Ledger(tmp_path / "batch.db")
    ledger.import_(sheet("event,probability", "a,0.1", "b,0.2", "c,0.3"))
    ledger.import_(sheet("event,outcome", "a,yes", "b,no", "c,no"))
    tamper(ledger.location, edit)
    for finding, expected in zip(ledger.verify().findings, findings, strict=True):
        assert expected in finding


def test_a_declaration_cut_from_a_bundle_is_named(ledger):
    ledger.add("rain", 0.5)
    ledger.bundle("out")
    header, _, forecast = Path("out/entries.jsonl").read_bytes().splitlines(keepends=True)
    Path("out/entries.jsonl").write_bytes(header + forecast)
    assert "Entry 3 is on event @1, which was never declared." in ledger.verify("out").findings


def test_a_sound_ledger_given_as_a_bundle_is_a_mistake_and_no_finding(ledger):
    ledger.add("rain", 0.5)
    with pytest.raises(InvalidInput, match="is no bundle"):
        ledger.verify(ledger.location)
