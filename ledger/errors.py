"""Every failure that a user can meet, with a message, a hint and a code.

Text below the interfaces never spells a flag or a command line. It names one with `option` or `command`, and each
interface spells that its own way: `--dry-run` at a terminal, and `dry_run=True` in Python.
"""

import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from ledger import urls

# Messages quote users' text, which must not be able to pass for a mention.
_MARK = secrets.token_hex(4)
_MENTION = re.compile(f"\0{_MARK}([^\0]*)\0")


def option(name: str, value: object = None) -> str:
    """Mention an option in a message, by its name in Python, and perhaps with a value. True is a flag that is on."""
    return f"\0{_MARK}{json.dumps(['option', name, value], default=str)}\0"


def command(name: str, *arguments: object, **options: object) -> str:
    """Mention a command in a message, by its name in Python, with the arguments and options to give it."""
    return f"\0{_MARK}{json.dumps(['command', name, arguments, options], default=str)}\0"


Parts = list[str | list[Any]]
"""A message that another process can spell: pieces of text, and a list for each mention."""


def to_parts(template: str) -> Parts:
    """Split a message at its mentions. The password of any URL is hidden."""
    pieces = _MENTION.split(template)
    return [json.loads(piece) if place % 2 else urls.hide_passwords(piece) for place, piece in enumerate(pieces)]


def from_parts(parts: Parts) -> str:
    """Put a message together again, with this process's mark."""
    return "".join(part if isinstance(part, str) else f"\0{_MARK}{json.dumps(part)}\0" for part in parts)


class Spelling:
    """Spells options and commands as the Python API has them. Other interfaces override the two methods."""

    def option(self, name: str, value: object) -> str:
        """An option, with its value unless that is None."""
        return f"`{name}`" if value is None else f"{name}={value!r}"

    def command(self, name: str, arguments: Sequence[object], options: Mapping[str, object]) -> str:
        """A command with its arguments and options."""
        words = [*map(repr, arguments), *(f"{key}={value!r}" for key, value in options.items())]
        return f"ledger.{name}({', '.join(words)})"

    def spell(self, template: str) -> str:
        """Text with each mention spelled out, and with the password of any URL hidden."""

        def spelled(mention: re.Match[str]) -> str:
            kind, *parts = json.loads(mention[1])
            return self.option(*parts) if kind == "option" else self.command(*parts)

        return urls.hide_passwords(_MENTION.sub(spelled, template))


PYTHON = Spelling()


class LedgerError(Exception):
    """The base of all errors.

    Attributes
    ----------
    message, hint : str
        What went wrong and what to do about it, with options spelled as in Python.
    code : str
        The kind of failure, such as `late` or `bad_probability`. An import counts its skipped rows by it.
    option : str or None
        The name of the first option that the message or the hint mentions.
    """

    exit_code = 1
    default_code = "failed"

    def __init__(self, message: str, hint: str = "", *, code: str = "") -> None:
        super().__init__(PYTHON.spell(message))
        self.message_template = message
        self.hint_template = hint
        self.code = code or self.default_code

    @property
    def message(self) -> str:
        """What went wrong."""
        return PYTHON.spell(self.message_template)

    @property
    def hint(self) -> str:
        """What to do about it; empty if there is nothing to say."""
        return PYTHON.spell(self.hint_template)

    @property
    def option(self) -> str | None:
        """The name of the first option that the message or the hint mentions."""
        mentions = map(json.loads, _MENTION.findall(self.message_template + self.hint_template))
        return next((str(name) for kind, name, *_ in mentions if kind == "option"), None)

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the text in parts, since another process has another mark."""
        return self.from_parts, (to_parts(self.message_template), to_parts(self.hint_template), self.code)

    @classmethod
    def from_parts(cls, message: Parts, hint: Parts, code: str) -> Self:
        """Rebuild an error that was raised in another process."""
        return cls(from_parts(message), from_parts(hint), code=code)


class InvalidInput(LedgerError):
    """The input is malformed, ambiguous, unknown to the ledger or at odds with it."""

    exit_code = 2
    default_code = "invalid"


class TooLate(LedgerError):
    """The event's cut-off has passed."""

    exit_code = 3
    default_code = "late"


class NotAllowed(LedgerError):
    """The actor lacks the right to do this."""

    default_code = "not_allowed"


class NotSignedIn(NotAllowed):
    """A server was given no token, or one that it does not know."""

    default_code = "not_signed_in"


class OverLimit(LedgerError):
    """A server was sent too many requests in a short time."""

    default_code = "too_many_requests"


class StorageError(LedgerError):
    """The database cannot be reached, read or written."""

    default_code = "storage"


class DamagedLedger(StorageError):
    """The database or bundle holds something that no write could have put there."""

    default_code = "damaged"


@contextmanager
def file_errors(action: str, path: object, error: type[LedgerError] = LedgerError) -> Iterator[None]:
    """Turn the operating system's refusal to read or write `path` into a ledger error.

    Every path that a user gives passes through here, so this is also where a URL is refused, without repeating it.
    """
    name = str(path)
    if urls.is_url(name):
        hint = f"Give a path on this machine. A ledger's URL is given as {option('db')}."
        raise InvalidInput(f"Cannot {action} a URL as a file.", hint)
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as cause:
        hint = "Check the path and its permissions" + ("." if action in ("read", "open") else ", and the free space.")
        # A traceback would show the cause, which repeats the name.
        shown_cause = cause if urls.hide_passwords(name) == name else None
        raise error(f"Cannot {action} {name}: {cause.strerror or cause}.", hint) from shown_cause
