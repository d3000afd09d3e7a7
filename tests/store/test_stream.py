"""Appending a write piece by piece, and reading events back as columns. `encoding.leaves` is the oracle for bytes."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import faults
from helpers import sheet
from ledger import Feedback, InvalidInput, Ledger
from ledger.core import encoding, names
from ledger.core.access import Actor
from ledger.core.entries import Declaration, Forecast, Note, Resolution, Write
from ledger.store import arrow_columns, column_leaves, location
from ledger.store.store import Store
from ledger.store.stored_columns import stored

ANN = Actor("ann")
AWKWARD = "tab\t line\n return\r \\N \\. \"quoted\" 'o' %s ? \x01\x7f\u2028 Zürich 🎲"


def as_table(entries):
    """Entries of one kind as a table in two chunks, the first of which starts part of the way into its buffers."""
    rows = [entry._asdict() | {"write": "ignored"} for entry in entries]
    for row in rows:
        if "tags" in row:
            row["key"] = names.normalize(row["name"])
            row |= {"outcomes": encoding.outcomes_text(row["outcomes"]), "tags": encoding.tags_text(row["tags"])}
    table = pa.Table.from_pylist([rows[0], *rows])
    return pa.concat_tables([table[1:3], table[3:]])


def declarations(stream, *event_names):
    return [
        Declaration(seq, stream.write, event, name, ("yes", "no"), False, "", "", "", "", ())
        for n, name in enumerate(event_names, 1)
        for seq, event in [(stream.size + n, stream.events + n)]
    ]


def declare(*event_names):
    return lambda stream: stream.append_declarations(as_table(declarations(stream, *event_names)))


def open_store(db):
    return closing(Store(location.parse(str(db)), Feedback()))


TEXT = st.just("") | st.text(
    st.sampled_from('"\\/\0\b\t\n\r\x1f\x7f a{}%é\u2028🎲') | st.characters(codec="utf8"), max_size=6
)
FIELDS = {
    "event": st.integers(1, 10**12),
    **dict.fromkeys(("live", "ordered", "rolling"), st.booleans()),
    "outcomes": st.lists(TEXT, max_size=3).map(tuple),
    "tags": st.lists(st.tuples(TEXT, TEXT), max_size=2).map(tuple),
    "kind": st.sampled_from(["categorical", "number"]),
    "values": st.sampled_from(["0.5", "0.25,0.75", "1e-07"]),
    "levels": st.sampled_from(["", "0.1,0.9"]),
}


@pytest.mark.parametrize("kind", [Declaration, Resolution, Forecast])
@settings(max_examples=60)
@given(data=st.data(), first=st.integers(2, 200), size=st.integers(1, 6), author=TEXT)
def test_leaves_by_column_are_the_canonical_bytes(kind, data, first, size, author):
    write, secret = Write(7, 1_800_000_000_000_001, "import", author), bytes(range(32))
    columns = []
    for field in kind._fields[2:]:
        cell = FIELDS.get(field, TEXT)
        columns.append(data.draw(st.lists(cell, min_size=size, max_size=size) | cell.map(lambda one: [one] * size)))
    entries = [kind(seq, write, *row) for seq, row in enumerate(zip(*columns, strict=True), first)]
    table = as_table(entries)
    cells = {name: arrow_columns.compact(table[name]) for name in table.column_names}
    lines = column_leaves.lines(write, secret, kind, range(first, first + size), cells)
    assert lines == b"".join(leaf + b"\n" for leaf in encoding.leaves(write, secret, entries))


@pytest.mark.parametrize("exists", [True, False])
def test_columns_and_entries_make_one_write_that_verifies(new_db, any_chunk_size, exists):
    db, expected = new_db(), []

    def plan(stream):
        for part in range(2):
            events = declarations(stream, *(f'{part} "\\{n}" 🎲' for n in range(1100)))
            events = [event._replace(ordered=event.event % 3 == 0, tags=(("k", "v\\"),)) for event in events]
            stream.append_declarations(as_table(events))
            forecasts = [
                Forecast(seq, stream.write, event.event, event.name, who, True, "0.5", "", "", AWKWARD * (seq % 2))
                for seq, event in enumerate(events, stream.size + 1)
                for who in [("ann", "bob", f"part {part}")[seq % 3]]
            ]
            stream.append_forecasts(as_table(forecasts)[:0])
            stream.append_forecasts(as_table(forecasts))
            note = Note(stream.size + 1, stream.write, events[0].event, events[0].name, "between")
            stream.append([note])
            resolutions = [
                Resolution(seq, stream.write, event.event, event.name, "yes", True, "", "", AWKWARD)
                for seq, event in enumerate(events[:5], stream.size + 1)
            ]
            stream.append_resolutions(as_table(resolutions))
            expected.extend([*events, *forecasts, note, *resolutions])
            assert stream.reader.last_event() == exists
            assert len(stored(stream.reader, pa.array([events[0].name])).events) == 0
        return stream.size, stream.events

    with Ledger(db) as ledger, open_store(db) as store:
        if exists:
            ledger.add("a", 0.5, as_="bob")
        before = 3 if exists else 1
        assert store.stream(ANN, plan, "import", "a.csv") == (before + 2 * 2206, exists + 2200)
        assert ledger.verify().findings == ()
        with store.read(ANN) as reader:
            assert reader.between(before, reader.head.size) == expected
            assert (reader.head.write.number, reader.head.source) == (2 + exists, "a.csv")
    assert sorted(faults.execute(db, "SELECT name FROM ledger_forecaster")) == [
        (name,) for name in ("ann", "bob", "part 0", "part 1")
    ]


def test_a_plan_that_raises_writes_nothing(new_db):
    def plan(stream):
        declare("b", "c")(stream)
        raise InvalidInput("No.")

    db = new_db()
    with Ledger(db) as ledger, open_store(db) as store:
        for events in (0, 1):
            with pytest.raises(InvalidInput):
                store.stream(ANN, plan, "import")
            assert (ledger.status().exists, ledger.status().events) == (bool(events), events)
            ledger.add("a", 0.5)
        assert ledger.verify().findings == ()


def test_a_refusal_a_dry_run_and_an_empty_write_create_no_file():
    def refuse(stream):
        raise InvalidInput("No.")

    def count(stream):
        declare("a", "b")(stream)
        return stream.size, stream.events, stream.appended

    with open_store("new.db") as store:
        with pytest.raises(InvalidInput):
            store.stream(ANN, refuse, "import")
        assert store.stream(ANN, count, "import", dry_run=True) == (3, 2, True)
        assert store.stream(ANN, lambda stream: stream.appended, "import") is False
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("has_rival", "seen"), [(False, [0]), (True, [0, 1])])
def test_a_plan_runs_again_only_if_another_creates_the_ledger_first(has_rival, seen):
    events_seen = []

    def plan(stream):
        events_seen.append(stream.events)
        if has_rival and not stream.reader.exists:
            Ledger("new.db").add("theirs", 0.5)
        declare("ours")(stream)

    with open_store("new.db") as store:
        store.stream(ANN, plan, "import")
    assert (events_seen, Ledger("new.db").status().events, Ledger("new.db").verify().ok) == (seen, len(seen), True)


@pytest.mark.parametrize("by_column", [True, False])
@pytest.mark.parametrize(("kind", "event"), [(Declaration, 1), (Declaration, 3), (Forecast, 0), (Forecast, 2)])
def test_an_entry_on_the_wrong_event_is_refused(ledger, by_column, kind, event):
    def plan(stream):
        if kind is Declaration:
            entries, append = [declarations(stream, "b")[0]._replace(event=event)], stream.append_declarations
        else:
            entries = [Forecast(4, stream.write, event, "a", "ann", True, "0.5", "", "", "")]
            append = stream.append_forecasts
        append(as_table(entries)) if by_column else stream.append(entries)

    ledger.add("a", 0.5)
    with pytest.raises(ValueError, match="event"):
        ledger._store.stream(ANN, plan, "import")
    assert ledger.checkpoint().size == 3


def test_a_failure_to_hash_undoes_the_write(ledger):
    def plan(stream):
        stream.append_forecasts(as_table([Forecast(4, stream.write, 1, "a", "ann", True, "0.\n5", "", "", "")]))

    ledger.add("a", 0.5)
    with pytest.raises(ValueError, match="line break"):
        ledger._store.stream(ANN, plan, "import")
    assert (ledger.checkpoint().size, ledger.verify().ok) == (3, True)


@pytest.mark.parametrize("at_once", [2, 1000])
def test_stored_columns(new_db, monkeypatch, at_once):
    monkeypatch.setattr("ledger.store.stored_columns._AT_ONCE", at_once)
    db, plain = new_db(), 'Plain "\\" 🎲'
    with Ledger(db) as ledger, open_store(db) as store:
        ledger.add(plain, 0.7, as_="Ann", title="A title", tag=["k=v"])
        ledger.import_(sheet("event,forecaster,probability", "unasked,bob,0.1", "imported,bob,0.2"))
        for name in ("changed", "joined", "target", "corrected", "retracted"):
            ledger.add(name, 0.5, as_="cy")
        ledger.add(plain, 0.8, as_="ANN")
        resolved = ledger.resolve(plain, "yes").write
        ledger.event("changed", title="New")
        ledger.event("joined", same_as="target", reason="r")
        ledger.resolve("corrected", "yes")
        ledger.unresolve("corrected", reason="r")
        ledger.retract(ledger.add("retracted", 0.6, as_="cy").write, reason="r")
        ledger.add("twice", 0.5, as_="cy")
        store.stream(ANN, declare("Twice"), "import")
        keys = ["twice", "retracted", "corrected", "target", "joined", "changed", "imported", "absent", plain.lower()]
        with store.read(ANN) as reader:
            events, resolutions, forecasts = result = stored(reader, pa.chunked_array([keys, keys[:1]]))
            recorded = reader.write_record(resolved).write.recorded
            nothing = stored(reader, pa.array(["absent"]))
    assert [(len(table), table.schema) for table in nothing] == [(0, table.schema) for table in result]
    assert events["event"].to_pylist() == [1, *range(3, 11)]
    assert events["revised"].to_pylist() == [False] * 2 + [True] * 7
    assert events.to_pylist()[0] == {
        "event": 1,
        "name": plain,
        "key": plain.lower(),
        "outcomes": '["yes","no"]',
        "title": "A title",
        "tags": '{"k":"v"}',
        "kind": "categorical",
        "ordered": False,
        "rolling": False,
        "revised": False,
        **dict.fromkeys(("closes", "series", "cluster", "unit", "opens", "due"), ""),
    }
    assert resolutions.to_pylist()[0] == {"event": 1, "outcome": "yes", "known": "", "recorded": recorded}
    assert resolutions["event"].to_pylist() == [1, 7, 7]
    assert forecasts["event"].to_pylist() == [1, 3, 4, 5, 6, 7, 8, 1, 8, 9]
    empty = {"live": True} | dict.fromkeys(("devig", "published", "levels", "until"), "")
    assert forecasts.drop_columns("recorded").take([1, 7]).to_pylist() == [
        {"event": 3, "forecaster": "bob", "values": "0.2", "imported": True} | empty,
        {"event": 1, "forecaster": "Ann", "values": "0.8", "imported": False} | empty,
    ]


def test_a_first_add_loads_neither_pyarrow_nor_alembic():
    code = "import sys, ledger; ledger.Ledger('a.db').add('a', 0.5); assert not {'pyarrow', 'alembic'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
