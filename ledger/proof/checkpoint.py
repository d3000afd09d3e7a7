"""Make and read checkpoints: the three lines that pin a ledger's whole history."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ledger.core import limits, merkle
from ledger.core.entries import Header, WriteRecord
from ledger.errors import InvalidInput, command, file_errors

_Path = str | os.PathLike[str]
_LINES = re.compile(r"ledger/([0-9a-f-]{36})[\s>]+(\d{1,18})[\s>]+([0-9a-f]{64})(?![0-9a-f])", re.IGNORECASE)


@dataclass(frozen=True)
class Checkpoint:
    """A ledger's id, its number of entries, and their RFC 6962 root in hexadecimal."""

    id: str
    size: int
    root: str

    @classmethod
    def of(cls, header: Header, record: WriteRecord) -> "Checkpoint":
        """Return the checkpoint after a write."""
        return cls(header.id, record.size, merkle.root(record.frontier).hex())

    @property
    def line(self) -> str:
        """The same on one line, which `parse` reads too."""
        return " ".join(str(self).split())

    def __str__(self) -> str:
        """Return the exact text that a timestamp token covers."""
        return f"ledger/{self.id}\n{self.size}\n{self.root}\n"


def parse(data: bytes, name: object) -> list[Checkpoint]:
    """Return every checkpoint in a text, which may be a saved post or message. Checkpoints are ASCII."""
    matches = _LINES.findall(data.replace(b"\0", b"").decode("ascii", "ignore"))
    if not matches:
        raise InvalidInput(
            f"{name} holds no checkpoint.", f"It should hold the three lines of {command('checkpoint')}."
        )
    return [Checkpoint(ledger.lower(), int(size), root.lower()) for ledger, size, root in matches]


def load_checkpoints(given: Checkpoint | _Path | Sequence[Checkpoint | _Path] | None) -> list[Checkpoint]:
    """Return the checkpoints that were given, with those in the files that were given."""
    checkpoints: list[Checkpoint] = []
    for item in [given] if isinstance(given, Checkpoint | str | os.PathLike) else given or ():
        checkpoints += [item] if isinstance(item, Checkpoint) else parse(read_small_file(item), item)
    return checkpoints


def read_small_file(path: _Path) -> bytes:
    """Return the bytes of a file of checkpoints or certificates."""
    with file_errors("read", path, InvalidInput), Path(path).expanduser().open("rb") as file:
        data = file.read(limits.SMALL_FILE_BYTES + 1)
    if len(data) > limits.SMALL_FILE_BYTES:
        raise InvalidInput(
            f"{path} is past the limit of {limits.SMALL_FILE_BYTES >> 20} MiB.", "Check the file's name."
        )
    return data
