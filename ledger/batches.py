"""A run of a large record's entries as Arrow columns, in the form that the store gives and the proofs take."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.arrow import Integers
from ledger.core.encoding import Leaves, PrivateNote, note_salt
from ledger.core.entries import Declaration, Entry, Forecast, NotedEntry, Resolution, Write, WriteRecord
from ledger.core.times import NEVER, Calendar
from ledger.errors import StorageError, file_errors

T = TypeVar("T")
Kind = type[Declaration | Forecast | Resolution]
"""The kinds of entry that come in large numbers."""

_SPOOL_MEMORY_BYTES = 16 << 20
_INSTANT = r"[1-9]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z"


@dataclass(frozen=True)
class EntryBatch:
    """The entries numbered `seqs`. The first and last of their `writes` may have more entries in other batches.

    Attributes
    ----------
    write_positions : for each entry, the position of its write among `writes`.
    tables : for each kind that has any, the entries' fields in order of `seq`. `outcomes` and `tags` are their
        canonical text, and declarations also have `key`, the normalized name.
    others : the entries that are in no table. They may be of any kind.
    lines : the leaves of all the entries, each followed by a line break.
    records : the stored records of `writes`. A bundle has none.
    """

    seqs: range
    writes: Sequence[Write]
    write_positions: Integers
    tables: dict[Kind, pa.RecordBatch]
    others: Sequence[Entry]
    lines: bytes
    records: Sequence[WriteRecord] = ()

    def write_position(self, seq: Integers | int) -> Any:
        """Return the position among `writes` of one entry's write, or of each of several entries'."""
        return self.write_positions[seq - self.seqs.start]

    def write_ends(self) -> list[int]:
        """Return the number of each write's last entry in this batch."""
        return list((self.seqs.start - 1 + np.cumsum(np.bincount(self.write_positions))).tolist())

    def leaves(self) -> Leaves:
        """Return the leaves and notes of a batch that has its records."""
        notes = {entry.seq: entry.note for entry in self.others if isinstance(entry, NotedEntry) and entry.note}
        for kind, table in self.tables.items():
            if kind is not Declaration:
                noted = table.select(["seq", "note"]).filter(arrow.from_numpy(arrow.is_filled(table["note"])))
                notes.update(zip(noted["seq"].to_pylist(), noted["note"].to_pylist(), strict=True))

        def salt(seq: int) -> str:
            return note_salt(self.records[self.write_position(seq)].secret, seq)

        return Leaves(self.seqs.start, self.lines, [PrivateNote(seq, salt(seq), notes[seq]) for seq in sorted(notes)])


def instants(stated: pa.Array, calendar: Calendar, *, latest: bool = False) -> Integers:
    """Return the earliest instant, or the latest, that each stated time can mean. It is NEVER if there is none."""
    result = np.full(len(stated), NEVER)
    is_stated = arrow.is_filled(stated)
    if is_stated.any():
        is_instant = arrow.matches(stated, _INSTANT)
        result[is_instant] = arrow.to_numpy(arrow.keep(stated, is_instant).cast(pa.timestamp("us", "UTC")))
        is_other = is_stated & ~is_instant
        values, codes = arrow.distinct(arrow.keep(stated, is_other))
        read = calendar.latest if latest else calendar.earliest
        result[is_other] = np.array([read(value) for value in values.to_pylist()], np.int64)[codes]
    return result


class Spool(Generic[T]):
    """Keeps items for a second pass: the first few megabytes in memory, and the rest in a private temporary file."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        self._count = 0

    def add(self, item: T) -> None:
        """Keep the next item."""
        with file_errors("write to", "the temporary folder", StorageError):
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        """Discard the items."""
        self._file.close()
