"""Three lines that pin a ledger's whole history."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ledger.core import limits, merkle
from ledger.core.entries import Header, WriteRecord
from ledger.errors import InvalidInput, file_errors

_LINES = re.compile(r"ledger/([0-9a-f-]{36})[\s>]+(\d{1,18})[\s>]+([0-9a-f]{64})(?![0-9a-f])", re.IGNORECASE)


@dataclass(frozen=True)
class Checkpoint:
    """A ledger's id, its number of entries, and their RFC 6962 root in hexadecimal."""

    id: str
    size: int
    root: str

    @classmethod
    def of(cls, header: Header, seal: WriteRecord) -> "Checkpoint":
        """The checkpoint after a write."""
        return cls(header.id, seal.size, merkle.root(seal.frontier).hex())

    def __str__(self) -> str:
        """The exact text that a timestamp token covers."""
        return f"ledger/{self.id}\n{self.size}\n{self.root}\n"


def parse(data: bytes, name: object) -> list[Checkpoint]:
    """Every checkpoint in a text, which may be a saved post or message. Checkpoints are ASCII."""
    found = _LINES.findall(data.replace(b"\0", b"").decode("ascii", "ignore"))
    if not found:
        raise InvalidInput(f"{name} holds no checkpoint.", "It should hold the three lines of `ledger checkpoint`.")
    return [Checkpoint(ledger.lower(), int(size), root.lower()) for ledger, size, root in found]


def small_file(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a file of checkpoints or certificates."""
    with file_errors("read", path, InvalidInput), Path(path).expanduser().open("rb") as file:
        data = file.read(limits.SMALL_FILE_BYTES + 1)
    if len(data) > limits.SMALL_FILE_BYTES:
        raise InvalidInput(
            f"{path} is past the limit of {limits.SMALL_FILE_BYTES >> 20} MiB.", "Check the file's name."
        )
    return data
