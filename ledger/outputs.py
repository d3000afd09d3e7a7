"""Write a file for the user: whole or not at all, private unless it is for publishing, and never over a ledger.

Output is made in a scratch folder that only its owner can enter, and moved to its name when it is complete.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ledger.errors import InvalidInput, file_errors, option

_SQLITE = b"SQLite format 3\0"
_PAGES = (".html", ".htm", ".xhtml", ".svg")


@contextmanager
def text_file(
    target: str | os.PathLike[str],
    ledger: object = None,
    encoding: str = "utf-8",
    *,
    public: bool = False,
    page: bool = False,
) -> Iterator[IO[str]]:
    """Open a file that takes the place of `target` once it is complete.

    Only its owner can read it. A `public` file instead has the mode of the file that it replaces, or else the umask's.
    Only a `page`, whose text is escaped, may take a name that a browser would open as one.
    """
    with file_errors("write", target):
        path = Path(target).expanduser()
        if path.suffix.lower() in _PAGES and not page:
            hint = f"Choose another name, or write a report with {option('format', 'html')}."
            raise InvalidInput(f"A browser would open {target} as a page, and this output is not one.", hint)
        if path.exists() and not path.is_file():
            with path.open("w", encoding=encoding, newline="") as device:
                yield device
            return
        path = path.resolve()
        if (isinstance(ledger, Path) and path.is_relative_to(ledger.resolve())) or _is_database(path):
            raise InvalidInput(
                f"Writing to {target} would overwrite a ledger or another database.", "Choose another name."
            )
        with partial_path(path) as partial:
            create_file(partial, public=public)
            with partial.open("w", encoding=encoding, newline="") as file:
                yield file
            replace(partial, path, public=public)


@contextmanager
def partial_path(path: Path) -> Iterator[Path]:
    """Yield a free name at which to make `path`, in a private folder beside it. The folder is removed afterwards."""
    folder = tempfile.mkdtemp(prefix=f".{path.name[:50]}.", suffix=".partial", dir=path.absolute().parent)
    try:
        yield Path(folder, "unfinished")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def create_file(path: Path, *, public: bool = False) -> None:
    """Create an empty file that only its owner can read, unless it is `public`. Raises FileExistsError."""
    path.touch(0o666 if public else 0o600, exist_ok=False)


def create_folder(path: Path, *, public: bool = False) -> None:
    """Create a folder and its missing parents, for their owner alone unless `public`. Existing ones are unchanged."""
    if path.parent != path and not path.parent.exists():
        create_folder(path.parent, public=public)
    path.mkdir(0o777 if public else 0o700, exist_ok=True)


def make_private(path: Path) -> None:
    """Take away everyone's access but the owner's."""
    _set_mode(path, path.stat().st_mode & stat.S_IRWXU)


def replace(partial: Path, path: Path, *, public: bool = False) -> None:
    """Move a finished file or folder to `path`, allowing no access that what it replaces did not allow."""
    if path.exists():
        old = path.stat()
        mode = stat.S_IMODE(old.st_mode) if public else old.st_mode & stat.S_IRWXU
        if mode & stat.S_IRWXG and old.st_gid != partial.stat().st_gid:
            try:
                os.chown(partial, -1, old.st_gid)
            except OSError:
                mode &= ~stat.S_IRWXG
        _set_mode(partial, mode)
    partial.replace(path)


def move_to_new_name(partial: Path, path: Path) -> None:
    """Give a finished file the name `path`. Raises FileExistsError if something has taken that name."""
    try:
        os.link(partial, path)
    except OSError:
        # Some file systems, such as FAT, have no hard links, and so no way to check and move in one step.
        if os.path.lexists(path):
            raise FileExistsError(f"{path.name} exists already") from None
        partial.rename(path)


def sync_folder(path: Path) -> None:
    """Write a folder's names to the disk, on systems that allow it."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _set_mode(path: Path, mode: int) -> None:
    # A file system that has no modes refuses chmod, as does another user's file.
    with suppress(OSError):
        path.chmod(mode)


def _is_database(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
