"""Writing a file for the user: whole or not at all, and never over a ledger."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ledger.core.errors import InvalidInput, file_errors

_SQLITE = b"SQLite format 3\0"


def partial_path(path: Path) -> Path:
    """A name beside `path` under which it can be made."""
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")


@contextmanager
def text_file(target: str | os.PathLike[str], ledger: object = None, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """A file that takes the place of `target` once it is complete."""
    path = Path(target).expanduser()
    with file_errors("write", target):
        if path.exists() and not path.is_file():
            with path.open("w", encoding=encoding, newline="") as device:
                yield device
            return
        path = path.resolve()
        if (isinstance(ledger, Path) and path.is_relative_to(ledger.resolve())) or _is_database(path):
            raise InvalidInput(
                f"Writing to {target} would overwrite a ledger or another database.", "Choose another name."
            )
        partial = partial_path(path)
        try:
            with partial.open("x", encoding=encoding, newline="") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _is_database(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
