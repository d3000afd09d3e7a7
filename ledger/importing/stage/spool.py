"""Keep batches of columns for later: in memory for a small import, and on disk for a large one."""

import mmap
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO

import pyarrow as pa

from ledger.errors import file_errors

Stored = Callable[[], pa.RecordBatch]
"""Returns a batch that was put in the spool."""


class Spool:
    """Its file has no name, so no other user can read it and nothing is left behind if the process is killed."""

    def __init__(self) -> None:
        self.on_disk = False
        """Whether batches go to the file from now on."""
        self._file: IO[bytes] | None = None

    def put(self, batch: pa.RecordBatch) -> Stored:
        """Store a batch."""
        if not self.on_disk:
            return lambda: batch
        with file_errors("write", "a temporary file (in TMPDIR)"):
            self._file = self._file or tempfile.TemporaryFile(prefix="ledger-import-")  # noqa: SIM115
            start = self._file.seek(-self._file.tell() % mmap.ALLOCATIONGRANULARITY + self._file.tell())
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_batch(batch)
            self._file.flush()
        return partial(_read, self._file, start, self._file.tell() - start)

    def close(self) -> None:
        """Give back the disk space."""
        if self._file:
            with suppress(OSError):  # What could not be flushed has been reported, and is not needed.
                self._file.close()


def _read(file: IO[bytes], start: int, size: int) -> pa.RecordBatch:
    """Map a batch into memory, where it stays only while it is in use."""
    mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=start)
    return pa.ipc.open_stream(pa.py_buffer(mapped)).read_next_batch()
