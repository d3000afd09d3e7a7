"""A source's bytes, kept where they can be read again without being held in memory."""

import io
import os
import stat
import tempfile
import weakref
from pathlib import Path
from typing import IO, Any, Self

from ledger.core import limits
from ledger.errors import InvalidInput, file_errors

BLOCK_BYTES = 1 << 20
_BYTES_IN_MEMORY = 8 << 20


class Content:
    """An open file that can seek. It is closed when nothing refers to it any more."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self.file = file or tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    @classmethod
    def of_path(cls, name: str, path: Path) -> Self:
        """Open a file, or copy what a named pipe gives."""
        content = cls(path.open("rb"))
        status = os.fstat(content.file.fileno())
        check_size(name, status.st_size)
        return content if stat.S_ISREG(status.st_mode) else cls.of_stream(name, content.file)

    @classmethod
    def of_stream(cls, name: str, stream: Any) -> Self:
        """Copy a stream of bytes or text."""
        content = cls()
        while block := stream.read(BLOCK_BYTES):
            check_size(name, content.append(block.encode(errors="surrogatepass") if isinstance(block, str) else block))
        return content

    def append(self, data: bytes) -> int:
        """Add bytes at the end, and return the new size."""
        with file_errors("write", "a temporary file", InvalidInput):
            return self.file.seek(0, os.SEEK_END) + self.file.write(data)

    def open(self) -> io.BufferedReader:
        """Return a reader at the start, which no other reader disturbs."""
        return io.BufferedReader(_Cursor(self), 1 << 16)


class _Cursor(io.RawIOBase):
    """A position of its own in shared content."""

    def __init__(self, content: Content) -> None:
        self._content, self._position = content, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._content.file.seek(self._position)
        self._position = self._content.file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._content.file.seek(self._position)
        data = self._content.file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def check_size(name: str, size: int) -> None:
    """Refuse a source that is too large."""
    if size > limits.FILE_BYTES:
        message = f"{name} holds more than the limit of {limits.FILE_BYTES / 1024**3:g} GiB, unpacked."
        raise InvalidInput(message, "Split it, and import the parts one by one.")
