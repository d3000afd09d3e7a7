"""Append one write piece by piece."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ledger.core import encoding, hashing, merkle
from ledger.core.access import Actor
from ledger.core.entries import Declaration, Entry, Forecast, Header, Resolution, Retraction, Write
from ledger.core.times import NEVER
from ledger.errors import TooLate
from ledger.store import rows
from ledger.store.backend import Session
from ledger.store.models import WRITES
from ledger.store.reader import CHUNK, Reader

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    import pyarrow as pa

    from ledger.batches import Kind
    from ledger.store.arrow_columns import Cells

_BATCHES_AHEAD = 3
"""How many batches may wait to be hashed."""


class WriteStream:
    """One all-or-nothing write, whose entries are hashed and inserted as they are appended. `Store.stream` makes it.

    `reader` shows the ledger as it stood before this write. `size` and `events` are the last entry's and the last
    event's numbers, counting what has been appended. `head` is the ledger's last write, which is this one once it is
    finished. A plan may set a `deadline` on the ledger's clock, past which the write is refused. The caller answers for
    the rules.
    """

    def __init__(self, reader: Reader, command: str, begin: Callable[[], Reader] | None) -> None:
        """`begin` gives a reader of the locked ledger at the first append. Without it, appends are only counted."""
        self._command, self._begin = command, begin
        self._hasher: ThreadPoolExecutor | None = None
        self._hashing: deque[Future[None]] = deque()
        self._frontier = b""
        self.has_written = False
        self._start(reader)

    def _start(self, reader: Reader) -> None:
        self.reader, self.head = reader, reader.head
        self.size, self.events = reader.head.size, reader.last_event()
        self.deadline = NEVER
        self._secret = hashing.new_secret()
        self._forecasters: dict[str, int] = {}
        self._changes_outline = False

    def start_next(self, author: Actor) -> None:
        """Go on to another write in the same transaction and at the same time. This one is finished, or empty."""
        vars(self).pop("write", None)
        if self._changes_outline:
            self._start(Reader(self._session, self.reader.now, author))
        else:
            self._start(self.reader.following(self.head, author))

    @cached_property
    def write(self) -> Write:
        """What this write's entries share."""
        return self.reader.next_write(self._command)

    @property
    def appended(self) -> bool:
        """Whether anything was appended. If not, no write is made."""
        return self.size > self.reader.head.size

    @property
    def is_dry_run(self) -> bool:
        """Whether appends are only counted."""
        return self._begin is None

    def reader_so_far(self) -> Reader:
        """Return a reader that also shows the entries appended so far, unless they were only counted."""
        if not (self._begin and self.appended):
            return self.reader
        reader = Reader(self._session, self.reader.now, self.reader.actor)
        reader.head = reader.head._replace(write=self.write, size=self.size)
        return reader

    def append(self, entries: Sequence[Entry]) -> None:
        """Append entries of this write, which are numbered from `size + 1`."""
        for start in range(0, len(entries), CHUNK):
            chunk = entries[start : start + CHUNK]
            events = self._check_entries(chunk)
            if self._begin:
                session = self._session
                self._wait_for_hashes()
                self._extend_tree(self.size, encoding.leaves(self.write, self._secret, chunk))
                self._number_forecasters(rows.forecasters_in(chunk))
                rows.insert_entries(session, chunk, self._forecasters)
                self._changes_outline |= not all(isinstance(entry, Forecast) for entry in chunk)
            self.size, self.events = self.size + len(chunk), events

    def append_declarations(self, table: "pa.Table") -> None:
        """Append a declaration for each row. The events are numbered from `events + 1`.

        The table has a column with no nulls for each field of the entry but `seq` and `write`, and may have others.
        `outcomes` and `tags` are their canonical text, and `key` is the normalized name.
        """
        self._append_table(Declaration, table)

    def append_resolutions(self, table: "pa.Table") -> None:
        """Append a resolution for each row. The table is as for `append_declarations`."""
        self._append_table(Resolution, table)

    def append_forecasts(self, table: "pa.Table") -> None:
        """Append a forecast for each row. The table is as for `append_declarations`."""
        self._append_table(Forecast, table)

    def finish(self, source: str) -> None:
        """Insert the write's own row, which vouches for its entries, if it has any. Only the store calls this."""
        if not self._begin or self.size == self.head.size:
            return
        self._wait_for_hashes()
        if self.deadline < NEVER and self._session.backend.clock(self._session) >= self.deadline:
            message = "Too late: an event that this would keep open has reached its close, and nothing reopens it."
            raise TooLate(message, "Nothing was written.")
        # A connection keeps the memory that a large write took.
        self._session.is_spent |= self.size - self.head.size > CHUNK
        self.has_written = True
        self.head = hashing.write_record(self.write, self.size, source, self._secret, self._frontier)
        self._session.insert(WRITES, [rows.from_record(self.head)])

    def close(self) -> None:
        """Stop any hashing in the background."""
        if self._hasher:
            self._hasher.shutdown(cancel_futures=True)

    @cached_property
    def _session(self) -> Session:
        """The locked session. The first use may create the ledger, so only then is the tree known."""
        assert self._begin
        ledger = self._begin()
        self._frontier = ledger.head.frontier
        return ledger.session

    def _check_entries(self, entries: Sequence[Entry]) -> int:
        """Raise ValueError unless the entries come next and refer to what exists. Return the last event's number."""
        events = self.events
        for seq, entry in enumerate(entries, self.size + 1):
            if entry.seq != seq or entry.write != self.write:
                raise ValueError(f"entry {entry.seq} of write {entry.write.number} does not come next")
            if isinstance(entry, Declaration):
                events += 1
                is_known = entry.event == events
            elif isinstance(entry, Retraction):
                is_known = 0 < entry.target < self.write.number
            else:
                is_known = isinstance(entry, Header) or 0 < entry.event <= events
            if not is_known:
                raise ValueError(f"entry {seq} refers to the wrong event or write")
        return events

    def _append_table(self, kind: "Kind", table: "pa.Table") -> None:
        import numpy as np

        from ledger import arrow
        from ledger.store import arrow_columns

        fields = [field for field in kind._fields if field not in ("seq", "write")]
        table = table.select([*fields, "key"] if kind is Declaration else fields)
        for start in range(0, len(table), CHUNK):
            batch = table.slice(start, CHUNK)
            numbers = arrow.to_numpy(batch["event"].combine_chunks())
            events = self.events + len(batch) if kind is Declaration else self.events
            if kind is Declaration and (numbers != np.arange(self.events, events) + 1).any():
                raise ValueError(f"the new events are not numbered from {self.events + 1}")
            if numbers.min() < 1 or numbers.max() > events:
                raise ValueError("an entry refers to an event that does not exist")
            if self._begin:
                self._changes_outline = True
                columns = {name: arrow_columns.compact(batch[name]) for name in batch.column_names}
                self._write_batch(kind, range(self.size + 1, self.size + 1 + len(batch)), columns)
            self.size, self.events = self.size + len(batch), events

    def _write_batch(self, kind: "Kind", seqs: range, columns: dict[str, "Cells"]) -> None:
        """Insert a batch while another thread hashes it. The database and pyarrow work outside Python's lock."""
        from concurrent.futures import ThreadPoolExecutor

        import numpy as np

        from ledger import arrow
        from ledger.store import column_leaves

        def hash_batch() -> None:
            *leaves, _ = column_leaves.lines(write, self._secret, kind, seqs, columns).split(b"\n")
            if len(leaves) != len(seqs):
                raise ValueError("a list of numbers, outcomes or tags holds a line break")
            self._extend_tree(seqs.start - 1, leaves)

        session, write = self._session, self.write
        self._wait_for_hashes(_BATCHES_AHEAD)
        self._hasher = self._hasher or ThreadPoolExecutor(1)
        self._hashing.append(self._hasher.submit(hash_batch))
        cells = columns | {"seq": arrow.integers(np.arange(seqs.start, seqs.stop)), "write": write.number}
        if kind is Forecast:
            cells["forecaster"] = self._forecaster_column(columns["forecaster"])
        rows.insert_columns(session, kind, cells)

    def _extend_tree(self, size: int, leaves: Iterable[bytes]) -> None:
        self._frontier = merkle.extend(self._frontier, size, merkle.leaf_hashes(leaves))

    def _wait_for_hashes(self, leaving: int = 0) -> None:
        while len(self._hashing) > leaving:
            self._hashing[0].result()  # One that failed stays here, so that the write can never be finished.
            self._hashing.popleft()

    def _forecaster_column(self, forecasters: "pa.Array | str") -> "Cells":
        """Return forecasters' numbers in place of their names."""
        from ledger import arrow

        if isinstance(forecasters, str):
            self._number_forecasters([forecasters])
            return self._forecasters[forecasters]
        coded = forecasters.dictionary_encode()
        self._number_forecasters(distinct := coded.dictionary.to_pylist())
        return arrow.integers([self._forecasters[name] for name in distinct]).take(coded.indices)

    def _number_forecasters(self, forecasters: Iterable[str]) -> None:
        if unknown := [name for name in forecasters if name not in self._forecasters]:
            self._forecasters |= self.reader.forecaster_numbers(unknown)
            self._changes_outline |= not self._forecasters.keys() >= set(unknown)
            rows.add_forecasters(self._session, self.write, unknown, self._forecasters)
