"""Every failure that a user can meet: a sentence, a hint and an exit code."""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger.core import urls


class LedgerError(Exception):
    """The base of all errors. `kind` is the few words under which an import counts a skipped row.

    The password of any URL in the message or the hint is hidden.
    """

    exit_code = 1

    def __init__(self, message: str, hint: str = "", *, kind: str = "invalid") -> None:
        self.message = urls.hide_passwords(message)
        self.hint = urls.hide_passwords(hint)
        super().__init__(self.message)
        self.kind = kind

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InvalidInput(LedgerError):
    """The input is malformed, ambiguous, unknown to the ledger or at odds with it."""

    exit_code = 2


class TooLate(LedgerError):
    """The event's cut-off has passed."""

    exit_code = 3

    def __init__(self, message: str, hint: str = "", *, kind: str = "late") -> None:
        super().__init__(message, hint, kind=kind)


class StorageError(LedgerError):
    """The database cannot be reached, read or written."""


class DamagedLedger(StorageError):
    """The database or bundle holds something that no write could have put there."""


@contextmanager
def file_errors(action: str, path: object, error: type[LedgerError] = LedgerError) -> Iterator[None]:
    """Turn the operating system's refusal to read or write `path` into a ledger error.

    Every path that a user gives passes through here, so this is also where a URL is refused, without repeating it.
    """
    name = str(path)
    if urls.is_url(name):
        hint = "Give a path on this machine. A ledger's URL goes before the command: ledger --db URL ..."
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
