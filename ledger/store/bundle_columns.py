"""Read a large bundle's lines as columns, and load them into a store in memory.

Cells are cut out of a line by position, and then encoded again. A line that does not come back byte for byte, as when
its text has an escape, is decoded singly. So this reads nothing that `encoding.decode` would read otherwise.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.arrow import Integers, Mask
from ledger.batches import EntryBatch, Kind, Spool
from ledger.core import encoding, kinds, limits
from ledger.core.entries import CATEGORICAL, Declaration, Forecast, NotedEntry, Resolution, Stamp, WriteRecord
from ledger.store import arrow_columns, column_leaves, record_columns, rows
from ledger.store.backend import Session
from ledger.store.models import WRITES
from ledger.store.store import Store

_KINDS: dict[str, Kind] = {"event": Declaration, "forecast": Forecast, "resolution": Resolution}
_KEYS: dict[Kind, tuple[str, ...]] = {
    Declaration: ("event", "name", "outcomes", "ordered", "title", "closes", "series", "cluster", "tags"),
    Forecast: ("event", "name", "forecaster", "basis", "values", "devig", "published", "note"),
    Resolution: ("event", "name", "outcome", "basis", "known", "reason", "note"),
}
_OPTIONAL_KEYS: dict[Kind, tuple[str, ...]] = {
    Declaration: ("type", "unit", "opens", "due", "rolling"),
    Forecast: ("levels", "until"),
    Resolution: ("measured",),
}
_UNWRAPPED = ("event", "outcomes", "ordered", "tags", "rolling")
"""The keys whose cell is their whole value. The others' cells lie inside quotes or brackets."""
_NUMBERS = f"{kinds.STORED_NUMBER}(?:,{kinds.STORED_NUMBER})*"


class BundleColumns:
    """Parses a whole bundle's lines in order, and keeps the columns in a spool in case a store is wanted."""

    def __init__(self, spool: Spool[EntryBatch]) -> None:
        self._spool = spool
        self._size = 0
        self._names = [arrow.strings([""])]

    def parse(self, lines: bytes) -> EntryBatch:
        """Return the batch in the next lines, each of which ends in a line feed. Raises ValueError if one is odd."""
        batch = _Lines(lines).batch(self._size + 1)
        self._size = batch.seqs[-1]
        self._check_names(batch)
        return batch

    def keep(self, batch: EntryBatch, notes: Mapping[int, str]) -> None:
        """Spool a batch for `load`, with the revealed notes, by entry number, in place of their hashes."""
        tables = {kind: _with_notes(table, notes) for kind, table in batch.tables.items()}
        others = [
            entry._replace(note=notes[entry.seq]) if entry.seq in notes and isinstance(entry, NotedEntry) else entry
            for entry in batch.others
        ]
        self._spool.add(replace(batch, tables=tables, others=others, lines=b""))

    def _check_names(self, batch: EntryBatch) -> None:
        """Raise unless each entry repeats its event's name. A store does not keep the repeats."""
        singles = [entry for entry in batch.others if hasattr(entry, "event")]
        named = {kind: (arrow.to_numpy(table["event"]), table["name"]) for kind, table in batch.tables.items()}
        declared = [_named(entry for entry in singles if isinstance(entry, Declaration))]
        declared += [named.pop(Declaration)] if Declaration in named else []
        numbers, new_names = zip(*declared, strict=True)
        self._names.append(arrow.take(pa.concat_arrays(new_names), np.argsort(np.concatenate(numbers))))
        for events, given in [*named.values(), _named(singles)]:
            if len(events):
                near = pa.chunked_array(self._names)[events.min() : events.max() + 1].combine_chunks()
                if not arrow.take(near, events - events.min()).equals(given):
                    raise ValueError("an entry does not have its event's name")

    def load(self, store: Store, frontiers: Mapping[int, bytes], stamps: Sequence[Stamp]) -> None:
        """Fill an empty store in memory with what was kept. A write whose size is not in `frontiers` gets none."""
        forecasters: dict[str, int] = {}
        records: dict[int, WriteRecord] = {}
        with store.backend.session() as session, session.locked(write_row_last=True):
            store.backend.create_tables(session)
            for batch in self._spool:
                for write, size in zip(batch.writes, batch.write_ends(), strict=True):
                    records[write.number] = WriteRecord(write, size, "", b"", frontiers.get(size, b""), b"")
                _, unfinished = records.popitem()
                session.insert(WRITES, list(map(rows.from_record, records.values())))
                records = {unfinished.write.number: unfinished}
                _insert(session, batch, forecasters)
            session.insert(WRITES, list(map(rows.from_record, records.values())))
            rows.insert_stamps(session, stamps)


def _with_notes(table: pa.RecordBatch, notes: Mapping[int, str]) -> pa.RecordBatch:
    if "note" not in table.column_names:
        return table
    texts = (
        arrow.strings([notes.get(seq, "") for seq in table["seq"].to_pylist()])
        if notes
        else arrow.repeat("", len(table))
    )
    return table.drop_columns("note").append_column("note", texts)


def _named(entries: Iterable[Any]) -> tuple[Integers, pa.Array]:
    """Return the entries' event numbers and event names."""
    listed = list(entries)
    return np.array([entry.event for entry in listed], np.int64), arrow.strings([entry.name for entry in listed])


def _insert(session: Session, batch: EntryBatch, forecasters: dict[str, int]) -> None:
    # Forecasters are numbered in order of first use, as in a ledger.
    uses = [(entry.seq, entry.forecaster) for entry in batch.others if isinstance(entry, Forecast)]
    if table := batch.tables.get(Forecast):
        firsts, codes = arrow.combinations(table["forecaster"])
        first_seqs, given = (arrow.take(table[field], firsts).to_pylist() for field in ("seq", "forecaster"))
        uses += zip(first_seqs, given, strict=True)
    for seq, name in sorted(uses):
        rows.add_forecasters(session, batch.writes[batch.write_position(seq)], [name], forecasters)
    for kind, table in batch.tables.items():
        cells = arrow_columns.compacted(table) | {"seq": table["seq"]}
        if kind is Forecast:
            cells["forecaster"] = arrow.take(arrow.integers([forecasters[name] for name in given]), codes)
        rows.insert_columns(session, kind, cells)
    for _, entries in groupby(batch.others, lambda entry: entry.write):
        rows.insert_entries(session, list(entries), forecasters)


class _Lines:
    """Lines of JSON, with the position of the quote that ends each key."""

    def __init__(self, lines: bytes) -> None:
        lines.decode()  # Raises unless it is UTF-8.
        self._lines, self._bytes = lines, np.frombuffer(lines, np.uint8)
        self._ends = np.flatnonzero(self._bytes == ord("\n")) + 1
        self._starts = np.append(0, self._ends[:-1])
        colons = np.flatnonzero(self._bytes == ord(":"))
        self._key_ends = colons[self._bytes[colons - 1] == ord('"')] - 1
        self._first_key = np.searchsorted(self._key_ends, self._starts)
        self._next_first_key = np.append(self._first_key[1:], len(self._key_ends))

    def batch(self, first: int) -> EntryBatch:
        """Return the entries, which must be numbered from `first`."""
        seqs = range(first, first + len(self._ends))
        if (self._ends - self._starts).max() >= limits.SMALL_FILE_BYTES - 1:
            raise ValueError("a line is too long")
        has_author = self._bytes[self._starts + len('{"v":')] != ord("1")
        salt_key = self._first_key + 5 + has_author
        # A write's lines are alike from its number to the salt.
        alike = arrow.distinct(self._cut(self._key_end(self._first_key + 2), self._key_end(salt_key))).codes
        if (np.diff(alike) < 0).any():
            raise ValueError("a write's entries are not together")
        firsts = np.flatnonzero(np.diff(alike, prepend=-1))
        writes = [encoding.decode(line)[0].write for line in self._single(firsts)]
        openings = column_leaves.Openings(writes)
        kind_names = self._value(salt_key + 1, self._key_end(salt_key + 2) - len(',"event'))
        salts = self._value(salt_key, self._key_end(salt_key + 1) - len(',"kind')).cast(pa.large_string())
        whole_lines = arrow_columns.text_array(self._lines, np.append(0, self._ends))
        tables, is_single = {}, np.ones(len(seqs), bool)
        for name, kind in _KINDS.items():
            places = np.flatnonzero(arrow.equals(kind_names, name) & arrow.matches(salts, "[0-9a-f]*"))
            if len(places):
                table, is_read = self._table(kind, places, salt_key[places] + 2)
                table = table.append_column("seq", arrow.integers(places + first))
                numbers = np.array([write.number for write in writes])[alike[places]]
                table = table.append_column("write", arrow.integers(numbers))
                columns = arrow_columns.compacted(table)
                again = column_leaves.leaves(kind, columns, arrow.take(salts, places), openings, alike[places])
                is_read &= arrow.equals(again, arrow.take(whole_lines, places))
                is_single[places[is_read]] = False
                if is_read.any():
                    tables[kind] = table if is_read.all() else table.filter(arrow.from_numpy(is_read))
        places = np.flatnonzero(is_single)
        others = [encoding.decode(line)[0] for line in self._single(places)]
        for place, entry in zip(places.tolist(), others, strict=True):
            if entry.seq != first + place or entry.write != writes[alike[place]]:
                raise ValueError("an entry is out of place")
        return EntryBatch(seqs, writes, alike, tables, others, self._lines)

    def _table(self, kind: Kind, places: Integers, first_key: Integers) -> tuple[pa.RecordBatch, Mask]:
        """Return the fields of some lines of one kind, and which lines have sound cells where encoding takes any."""
        cells, keys = {}, _KEYS[kind]
        end: Integers = self._ends[places] - len("}\n")
        last_key = self._next_first_key[places] - 1
        for key in reversed(_OPTIONAL_KEYS[kind]):
            start = self._key_end(last_key) - len(f',"{key}')
            has_key = arrow.equals(self._cut(start, self._key_end(last_key)), f',"{key}')
            has_key &= last_key >= first_key + len(keys)
            cells[key] = self._value(last_key, np.where(has_key, end, 0), key)
            end, last_key = np.where(has_key, start, end), last_key - has_key
        for place, key in reversed(list(enumerate(keys))):
            cells[key] = self._value(first_key + place, end, key)
            end = self._key_end(first_key + place) - len(f',"{key}')
        is_read = arrow.matches(cells["event"], "[0-9]{1,15}")
        cells["event"] = arrow.where(is_read, cells["event"], "0").cast(pa.int64())
        if kind is Declaration:
            stated = cells.pop("type")
            cells["kind"] = arrow.where(arrow.is_filled(stated), stated, CATEGORICAL)
            cells |= {flag: arrow.from_numpy(arrow.equals(cells[flag], "true")) for flag in ("ordered", "rolling")}
            cells["key"] = record_columns.normalized(cells["name"])
            for field, spell in record_columns.SPELLINGS.items():
                is_read &= arrow.select_distinct(cells[field], partial(_is_spelled, spell))
        else:
            cells["live"] = arrow.from_numpy(arrow.equals(cells.pop("basis"), encoding.BASIS[True]))
            is_read &= arrow.matches(cells["note"], "[0-9a-f]*")
        if kind is Forecast:
            is_read &= arrow.matches(cells["values"], _NUMBERS) & arrow.matches(cells["levels"], f"(?:{_NUMBERS})?")
        return pa.RecordBatch.from_arrays(list(cells.values()), list(cells)), is_read

    def _key_end(self, keys: Integers) -> Integers:
        return np.asarray(self._key_ends.take(keys, mode="clip"))

    def _value(self, keys: Integers, ends: Integers, name: str = "") -> pa.Array:
        """Return the cell of one key in each line, given where its value ends."""
        wrapping = name not in _UNWRAPPED
        return self._cut(self._key_end(keys) + len('":') + wrapping, ends - wrapping)

    def _cut(self, starts: Integers, ends: Integers) -> pa.Array:
        """Return the text from each start to its end. It is empty where they are the wrong way round."""
        bounds = np.maximum.accumulate(np.column_stack([starts, ends]).ravel().clip(0, len(self._lines)))
        buffers = [None, pa.py_buffer(bounds.astype(np.int32)), pa.py_buffer(self._lines)]
        pieces = pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)
        return arrow.take(pieces, np.arange(0, len(bounds), 2))

    def _single(self, places: Integers) -> Iterator[bytes]:
        bounds = zip(self._starts[places].tolist(), self._ends[places].tolist(), strict=True)
        return (self._lines[start : end - 1] for start, end in bounds)


def _is_spelled(spell: Callable[[str], str], text: str) -> bool:
    """Return whether JSON is already in its canonical spelling."""
    try:
        return spell(text) == text
    except encoding.MALFORMED:
        return False
