"""Entry format 2: its bytes, its rows, and its life beside format 1."""

import json
import re
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from helpers import ROOT, tamper
from ledger import InvalidInput, Ledger
from ledger.core import encoding, hashing
from ledger.core.access import Actor
from ledger.core.entries import Change, Declaration, Forecast, Note, Resolution, Write
from ledger.core.state import LedgerState
from ledger.core.times import NEVER
from ledger.operations import writing
from ledger.store import columns, lookups

FROZEN = ROOT / "fixtures" / "frozen"
NEW_YEAR = 1_798_761_600_000_000  # 2027-01-01T00:00:00Z
SECRET = b"s" * 32


def every_new_field(write):
    """Entries 2 to 9 of a ledger."""
    details = {"kind": "number", "unit": "°C", "opens": "2020-01-01", "due": "2027-01-01T00:00:00.000000Z"}
    return [
        Declaration(2, write, 1, "low", (), False, "Night's low", "", "", "", (), **details, rolling=True),
        Forecast(3, write, 1, "low", "ann", False, "-8.5,1e+16", "", "", "", levels="0.1,0.9", until="2020-02-01"),
        Change(4, write, 1, "low", "name", "Lowest", 0, ""),
        Note(5, write, 1, "low", "check the roof"),
        Resolution(6, write, 1, "low", "-3.0", False, "", "", ""),
        Declaration(7, write, 2, "books", ("0-9", "10-15"), True, "", "", "", "", ()),
        Forecast(8, write, 2, "books", "ann", False, "0.4,0.6", "", "", ""),
        Resolution(9, write, 2, "books", "10-15", False, "", "", "", measured="12.0"),
    ]


def append(ledger, make_entries, **write_fields):
    """Store and hash entries as they are, without the rules."""

    def plan(reader):
        pending = reader.pending("import", LedgerState(reader.calendar))
        pending.entries = make_entries(pending.write._replace(**write_fields))
        return pending, None

    return writing.write(ledger._store, Actor("ann"), plan).pending.entries


def test_the_bytes_are_as_documented():
    write = Write(2, NEW_YEAR, "import", 'Zoë "Z"')
    entries = every_new_field(write)
    note_hash = sha256((encoding.note_salt(SECRET, 5) + "check the roof").encode()).hexdigest()
    bodies = [
        '"event","event":1,"name":"low","outcomes":[],"ordered":false,"title":"Night\'s low","closes":"","series":"",'
        '"cluster":"","tags":{},"type":"number","unit":"°C","opens":"2020-01-01","due":"2027-01-01T00:00:00.000000Z",'
        '"rolling":true',
        '"forecast","event":1,"name":"low","forecaster":"ann","basis":"history","values":[-8.5,1e+16],"devig":"",'
        '"published":"","note":"","levels":[0.1,0.9],"until":"2020-02-01"',
        '"change","event":1,"name":"low","field":"name","value":"Lowest","target":0,"reason":""',
        f'"note","event":1,"name":"low","note":"{note_hash}"',
        '"resolution","event":1,"name":"low","outcome":"-3.0","basis":"history","known":"","reason":"","note":""',
        '"event","event":2,"name":"books","outcomes":["0-9","10-15"],"ordered":true,"title":"","closes":"",'
        '"series":"","cluster":"","tags":{}',
        '"forecast","event":2,"name":"books","forecaster":"ann","basis":"history","values":[0.4,0.6],"devig":"",'
        '"published":"","note":""',
        '"resolution","event":2,"name":"books","outcome":"10-15","basis":"history","known":"","reason":"","note":"",'
        '"measured":"12.0"',
    ]
    shared = '"write":2,"recorded":"2027-01-01T00:00:00.000000Z","command":"import","author":"Zoë \\"Z\\""'
    for entry, leaf, body in zip(entries, encoding.leaves(write, SECRET, entries), bodies, strict=True):
        unsalted = re.sub('"salt":"[0-9a-f]{32}"', "SALT", leaf.decode())
        assert unsalted == f'{{"v":2,"seq":{entry.seq},{shared},SALT,"kind":{body}}}'
        is_note = isinstance(entry, Note)
        assert encoding.decode(leaf) == ((entry._replace(note=""), note_hash) if is_note else (entry, ""))


def test_every_new_field_is_stored_read_copied_and_exported(new_db):
    target = new_db()
    with Ledger(new_db()) as first, Ledger(target) as ledger:
        first.init()
        entries = append(first, every_new_field)
        first.copy(target)
        with ledger._store.read(Actor("me")) as reader:
            assert reader.between(1, 9) == entries
            assert hashing.hash_write(reader.write_record(1), entries, "", reader.head.secret) == reader.head
            assert reader.state([1]).events[1].entries == entries[:5]
            assert reader.numbers([" LOWEST "]) == reader.numbers(["lowest", *map(str, range(6000))]) == {1}
            assert reader.at(reader.now, reader.write_record(1)).numbers(["lowest"]) == set()
            events, authors = columns.events(reader), columns.writes(reader)["author"]
            assert [events["kind"].values[code] for code in events["kind"].codes] == ["number", "categorical"]
            assert (list(events["rolling"]), list(events["due"].instants)) == ([1, 0], [NEW_YEAR, NEVER])
            assert events["opens"].others.values == ["2020-01-01", ""]
            assert [authors.values[code] for code in authors.codes] == ["me", "ann"]
            assert list(columns.forecasts(reader)["chances"].flat) == [-8.5, 1e16, 0.4, 0.6]
            assert (events["title"], events["name"].splitlines()[1]) == ("Night's low\n\n", "books")
            (summary,) = lookups.recent_writes(reader, 1)
            assert summary.record.write.author == "ann"
            assert summary.counts == {"events": 2, "forecasts": 2, "resolutions": 2, "changes": 1, "notes": 1}
        exported = json.loads(ledger.export(format="json"))
        assert (exported["ledger"]["format"], exported["writes"][1]["author"]) == (2, "ann")
        assert exported["entries"][4]["note_text"] == "check the roof"
        header, numeric, _ = (line.split(",") for line in ledger.export().splitlines())
        row = dict(zip(header, numeric, strict=False))
        assert [row[key] for key in ("q_0.1", "q_0.9", "outcome", "outcomes")] == ["-8.5", "1e+16", "-3.0", "number"]


def test_events_without_the_new_details_read_as_their_defaults(ledger):
    ledger.add("a", 0.5)
    with ledger._store.read(Actor("me")) as reader:
        events = columns.events(reader)
    assert (events["kind"].values, list(events["kind"].codes), list(events["rolling"])) == (["categorical"], [0], [0])
    assert (list(events["opens"].instants), events["due"].others.values) == ([NEVER], [""])


@pytest.mark.parametrize(
    "edit",
    [
        "write SET author = 'bob' WHERE number = 2",
        "write SET format = 1 WHERE number = 2",
        "event SET kind = 'categorical'",
        "event SET unit = ''",
        "event SET opens = ''",
        "event SET due = ''",
        "event SET rolling = 0",
        "forecast SET levels = '0.2,0.8' WHERE seq = 3",
        "forecast SET until = ''",
        "resolution SET measured = ''",
        "change SET key = 'other'",
        "note SET note = 'other'",
        "note SET event = 2",
    ],
)
def test_an_edit_of_a_new_field_is_found(ledger, edit):
    ledger.init()
    append(ledger, every_new_field)
    assert not [finding for finding in ledger.verify().findings if finding.startswith("Write 2")]
    tamper(ledger.location, f"UPDATE ledger_{edit}")
    assert ledger.verify().findings[0].startswith("Write 2")


def test_a_standalone_note_is_bundled_only_if_asked_for(ledger):
    ledger.add("a", 0.5)
    append(ledger, lambda write: [Note(4, write, 1, "a", "check the roof")])
    assert (ledger.bundle("plain").notes, ledger.bundle("full", notes=True).notes) == (0, 1)
    assert "roof" not in Path("plain/entries.jsonl").read_text()
    notes = Path("full/notes.jsonl")
    forged = "The note given for entry 4 is not the one that was recorded."
    assert forged not in ledger.verify("full").findings
    notes.write_text(notes.read_text().replace("roof", "door"))
    assert forged in ledger.verify("full").findings


def test_every_write_records_its_author(ledger):
    Ledger(ledger.location, forecaster="ann\n lee").add("a", 0.5, as_="model")
    ledger.resolve("a", "yes")
    assert [write["author"] for write in json.loads(ledger.export(format="json"))["writes"]] == [*["ann lee"] * 2, "me"]
    with pytest.raises(InvalidInput, match="author"):
        Ledger(ledger.location, forecaster="\ud800").add("b", 0.5, as_="model")


@pytest.mark.parametrize(
    ("edit", "finding"),
    [
        ("write SET author = 'ann' WHERE number = 3", "is of format 1, but has an author"),
        ("write SET format = 3 WHERE number = 3", "format 3 is not known"),
        ("forecast SET until = '2020-01-01' WHERE seq = 9", "holds a field of format 2"),
        ("event SET rolling = 1 WHERE id = 3", "holds a field of format 2"),
        ("resolution SET measured = '1.0' WHERE seq = 24", "holds a field of format 2"),
    ],
)
def test_a_stored_write_holds_only_what_its_format_has(edit, finding):
    ledger = Ledger(shutil.copy(FROZEN / "schema-0002.db", "old.db"))
    assert ledger.verify().ok
    tamper("old.db", f"UPDATE ledger_{edit}")
    assert finding in ledger.verify().findings[0]


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ('"command":"add"', '"command":"add","author":"ann"', "is of format 1, but has an author"),
        ('"devig":""', '"devig":"","levels":[0.5]', "holds a field of format 2"),
        ('"field":"same_as"', '"field":"name"', "holds a field of format 2"),
        ('"kind":"resolution"', '"kind":"note"', "holds a field of format 2"),
        ('"v":1', '"v":3', "format 3 is not known"),
        ('"v":1', '"v":2', "bundle.json says 1"),
    ],
)
def test_a_bundled_entry_holds_only_what_its_format_has(ledger, old, new, finding):
    file = Path(shutil.copytree(FROZEN / "bundle-1", "bundle"), "entries.jsonl")
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode(), 1))
    assert finding in ledger.verify("bundle").findings[0]


def test_the_format_never_goes_back(ledger):
    ledger.add("a", 0.5)
    append(ledger, lambda write: [Change(4, write, 1, "a", "title", "A", 0, "")], format=1, author="")
    ledger.bundle("out")
    assert (
        ledger.verify().findings == ledger.verify("out").findings == ("Write 3 goes back from format 2 to format 1.",)
    )
