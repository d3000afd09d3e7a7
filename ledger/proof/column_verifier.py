"""Vouch for a large record, a batch of columns at a time.

This only ever finds a record sound. On any doubt it raises one of `verify.DOUBTS`, and the caller starts again entry by
entry, so every finding comes from the one `Replay`.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ledger import arrow
from ledger.batches import EntryBatch
from ledger.core import encoding, hashing, merkle
from ledger.core.entries import Entry, Header, Retraction, Write
from ledger.core.times import Calendar
from ledger.proof.column_replay import ColumnReplay
from ledger.proof.verify import Verifier


class ColumnVerifier:
    """Fills a new `Verifier` as its own checks of writes would, with the tree's roots only at the wanted `sizes`.

    Call `add` with each batch, then `finish` with the entries on the `marked` events. With `keeps_frontiers`,
    `frontiers` has the tree's frontier after every write, by size.
    """

    def __init__(self, verifier: Verifier, size: int, sizes: Iterable[int], *, keeps_frontiers: bool = False) -> None:
        self._verifier, self._size, self._sizes = verifier, size, {size, *sizes}
        self._keeps_frontiers = keeps_frontiers
        self.frontiers: dict[int, bytes] = {}
        self._frontier = b""
        self._roots: dict[int, bytes] = {}
        self._writes: list[Write] = []
        self._ends: list[int] = []
        self._without_event: list[Header | Retraction] = []

    def add(self, batch: EntryBatch) -> None:
        """Check the next batch's hashes, and the rules for its plain events."""
        if batch.seqs.start == 1:
            header = batch.others[0]
            if not isinstance(header, Header) or header.seq != 1:
                raise ValueError("the first entry is no header")
            self.plain_events = ColumnReplay(Calendar(header.zone), self._size)
        self._add_writes(batch)
        self._add_leaves(batch)
        self.plain_events.add(batch)
        self._without_event += [entry for entry in batch.others if isinstance(entry, Header | Retraction)]

    def _add_writes(self, batch: EntryBatch) -> None:
        numbers = np.array([write.number for write in batch.writes])[batch.write_positions]
        for table in batch.tables.values():
            if (arrow.to_numpy(table["write"]) != numbers[arrow.to_numpy(table["seq"]) - batch.seqs.start]).any():
                raise ValueError("an entry is in another write's range")
        single = np.array([entry.seq for entry in batch.others], np.int64) - batch.seqs.start
        in_tables = [arrow.to_numpy(table["seq"]) - batch.seqs.start for table in batch.tables.values()]
        if not np.array_equal(np.sort(np.concatenate([single, *in_tables])), np.arange(len(batch.seqs))):
            raise ValueError("entries are missing or repeated")
        if [entry.write.number for entry in batch.others] != numbers[single].tolist():
            raise ValueError("an entry is in another write's range")
        if self._writes and self._writes[-1] == batch.writes[0]:
            del self._writes[-1], self._ends[-1]
        self._writes += batch.writes
        self._ends += batch.write_ends()

    def _add_leaves(self, batch: EntryBatch) -> None:
        hashes, before = merkle.leaf_hashes(encoding.split_lines(batch.lines)), batch.seqs.start - 1
        if len(hashes) != len(batch.seqs):
            raise ValueError("a leaf holds a line break")
        records = {record.size: record for record in batch.records if record.size in batch.seqs}
        frontier, size = self._frontier, before
        ends = self._ends[-len(batch.writes) :] if self._keeps_frontiers else []
        for stop in sorted({*records, *ends, *(size for size in self._sizes if size in batch.seqs), batch.seqs[-1]}):
            frontier, size = merkle.extend(frontier, size, hashes[size - before : stop - before]), stop
            record = records.get(size)
            if record and hashing.write_record(record.write, size, record.source, record.secret, frontier) != record:
                raise ValueError("a write does not match its hash")
            if self._keeps_frontiers:
                self.frontiers[size] = frontier
            if size in self._sizes:
                self._roots[size] = merkle.root(frontier)
        self._frontier = frontier

    @property
    def has_retractions(self) -> bool:
        """Whether any write was taken back."""
        return len(self._without_event) > 1

    def finish(self, last_write: Write | None, entries: Iterable[Entry]) -> None:
        """Replay every write, each with only its entries on the marked events, or on none.

        `last_write` is the one with which the record should end, if that is known.
        """
        verifier, by_write = self._verifier, defaultdict(list)
        for entry in sorted([*self._without_event, *entries], key=lambda entry: entry.seq):
            by_write[entry.write.number].append(entry)
        for write in self._writes:
            for finding in verifier.replay.check_write(write, by_write.get(write.number, ())):
                raise ValueError(finding)
        if self._ends[-1] != self._size or last_write not in (None, self._writes[-1]):
            raise ValueError("the record does not end with its last write")
        verifier.size = verifier.entry_count = self._size
        verifier.tree_roots = {size: self._roots[size] for size in self._roots.keys() & self._ends}
        verifier.plain_events = self.plain_events
