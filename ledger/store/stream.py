"""Append one write piece by piece."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ledger.core import encoding, hashing, merkle
from ledger.core.entries import Declaration, Entry, Forecast, Resolution, Write
from ledger.feedback import Feedback
from ledger.store import rows
from ledger.store.backend import Session
from ledger.store.models import WRITES
from ledger.store.reader import CHUNK, Reader

if TYPE_CHECKING:
    import pyarrow as pa


class WriteStream:
    """One all-or-nothing write, whose entries are hashed and inserted as they are appended. `Store.stream` makes it.

    `reader` shows the ledger as it stood before this write. `size` and `events` are the last entry's and the last
    event's numbers, counting what has been appended. The caller answers for the rules.
    """

    def __init__(
        self, reader: Reader, command: str, open_session: Callable[[], Session] | None, feedback: Feedback
    ) -> None:
        """`open_session` gives the locked session at the first append. Without it, appends are only counted."""
        self.reader = reader
        self.size = reader.head.size
        self.events = reader.last_event()
        self._command, self._open_session, self._feedback = command, open_session, feedback
        self._secret = hashing.new_secret()
        self._frontier = reader.head.frontier
        self._forecasters: dict[str, int] = {}

    @cached_property
    def write(self) -> Write:
        """What this write's entries share."""
        return self.reader.next_write(self._command)

    @property
    def appended(self) -> bool:
        """Whether anything was appended. If not, no write is made."""
        return self.size > self.reader.head.size

    def append(self, entries: Sequence[Entry]) -> None:
        """Append entries of this write, which are numbered from `size + 1`."""
        for start in range(0, len(entries), CHUNK):
            chunk = entries[start : start + CHUNK]
            if self._open_session:
                self._feedback.progress("Hashing", start, len(entries))
                hashes = merkle.leaf_hashes(encoding.leaves(self.write, self._secret, chunk))
                self._frontier = merkle.extend(self._frontier, self.size, hashes)
                self._number_forecasters(rows.forecasters_in(chunk))
                rows.insert_entries(self._session, chunk, self._forecasters)
                if len(entries) > CHUNK:
                    self._feedback.progress("Writing", start + len(chunk), len(entries))
            self.size += len(chunk)
            self.events += sum(type(entry) is Declaration for entry in chunk)

    def append_declarations(self, table: "pa.Table") -> None:
        """Append a declaration for each row. The events are numbered from `events + 1`."""
        self._append_table(Declaration, table)

    def append_resolutions(self, table: "pa.Table") -> None:
        """Append a resolution for each row."""
        self._append_table(Resolution, table)

    def append_forecasts(self, table: "pa.Table") -> None:
        """Append a forecast for each row."""
        self._append_table(Forecast, table)

    def _append_table(self, kind: type[Declaration | Forecast | Resolution], table: "pa.Table") -> None:
        columns = {field: table[field].to_pylist() for field in kind._fields[2:]}
        if kind is Declaration:
            columns["outcomes"] = map(rows.outcomes_from, columns["outcomes"])
            columns["tags"] = map(rows.tags_from, columns["tags"])
        numbered = enumerate(zip(*columns.values(), strict=True), self.size + 1)
        self.append([kind(seq, self.write, *row) for seq, row in numbered])

    def finish(self, source: str) -> None:
        """Insert the write's own row, which vouches for its entries."""
        record = hashing.write_record(self.write, self.size, source, self._secret, self._frontier)
        self._session.insert(WRITES, [rows.from_record(record)])

    def close(self) -> None:
        """Stop any work in the background."""

    @cached_property
    def _session(self) -> Session:
        assert self._open_session
        session = self._open_session()
        session.backend.expect_write_row_last(session)
        return session

    def _number_forecasters(self, forecasters: Iterable[str]) -> None:
        if unknown := [name for name in forecasters if name not in self._forecasters]:
            self._forecasters |= self.reader.forecaster_numbers(unknown)
            rows.add_forecasters(self._session, self.write, unknown, self._forecasters)
