"""Work out which ledger a command means."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ledger import urls
from ledger.errors import InvalidInput, option
from ledger.parsing.addresses import Address, read_address

FILE_NAME = "ledger.db"

_WEB_SCHEMES = ("http", "https")
_HOST = r"(\[[^\]]*\]|[^:/,\[]*)(:\d*)?"
_ADDRESS = re.compile(rf"{_HOST}(,{_HOST})*(/[^=&]*)?")
"""One or more hosts, each perhaps with a port, and then perhaps a database."""
_FREE_TEXT_OPTION = re.compile(r"[?&](ssl\w+|password|passfile|user|host|dbname|options|service|application_name)=")
"""The start of a libpq option whose value may hold an @."""


@dataclass(frozen=True)
class Server:
    """A PostgreSQL database. It prints without its password."""

    user: str
    address: str
    password: str = field(repr=False)
    options: str = field(repr=False)

    def __str__(self) -> str:
        return f"postgresql://{self.user}@{self.address}" if self.user else f"postgresql://{self.address}"


Location = Path | Server


def nearest() -> Path:
    """Return the `ledger.db` in this folder or one above it, else the one in the user's data folder."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / FILE_NAME).is_file():
            return folder / FILE_NAME
    return personal()


def served(given: str | os.PathLike[str] | None) -> Address | None:
    """Return the address of a served ledger, if that is what is given, or else what LEDGER_DB holds."""
    text = os.environ.get("LEDGER_DB", "") if given is None else os.fspath(given)
    return read_address(text) if urls.scheme(text) in _WEB_SCHEMES else None


def named(given: str | os.PathLike[str] | None) -> Location | None:
    """Return the given place, else the one in LEDGER_DB, else None."""
    if given == "":
        raise InvalidInput("The ledger's path is empty.", f"Give a path or a URL, or leave {option('db')} out.")
    text = os.environ.get("LEDGER_DB") if given is None else os.fspath(given)
    return parse(text) if text else None


def personal() -> Path:
    """Return the path of the ledger in the user's data folder."""
    from platformdirs import user_data_path

    return user_data_path("forecast-ledger", appauthor=False) / FILE_NAME


def is_bundle(path: Path) -> bool:
    """Return whether a path names a bundle rather than a database."""
    return path.suffix.lower() == ".zip" or os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises without permission)


def parse(text: str) -> Location:
    """Parse a path or a URL. No error repeats the text, which may hold a password."""
    scheme = urls.scheme(text).partition("+")[0]
    if scheme in ("postgresql", "postgres") and "://" in text:
        return _server(text.strip().partition("://")[2])
    if scheme in _WEB_SCHEMES:
        hint = "On the machine of its host, give the ledger's file, or postgresql://USER@HOST/DATABASE."
        raise InvalidInput("That is a server's address, and this needs a database.", hint)
    if scheme == "sqlite":
        text = text.partition(":///")[2]
    elif urls.is_url(text) or "://" in text or "password=" in text.lower():
        text = ""
    if text in ("", ":memory:"):
        raise InvalidInput("That is no place for a ledger.", "Give a file's path, or postgresql://USER@HOST/DATABASE.")
    return Path(text).expanduser().absolute()


def _server(text: str) -> Server:
    # A password may hold an unescaped @, / or ?, so the last @ ends it, unless that @ is in a later option.
    free_text = _FREE_TEXT_OPTION.search(text)
    at = text.rfind("@", 0, free_text.start() if free_text else len(text))
    user, _, password = text[: max(at, 0)].partition(":")
    address, _, options = text[at + 1 :].partition("?")
    if not _ADDRESS.fullmatch(address):
        raise InvalidInput("The database URL cannot be read.", "Write it like postgresql://USER@HOST:PORT/DATABASE.")
    return Server(user, address, password, options)
