"""Every failure that a user can meet: a sentence, a hint and an exit code."""

from collections.abc import Iterator
from contextlib import contextmanager


class LedgerError(Exception):
    """The base of all errors. `kind` is the few words under which an import counts a skipped row."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "", *, kind: str = "invalid") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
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
    """Turn the operating system's refusal to read or write `path` into a ledger error."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as cause:
        hint = "Check the path and its permissions" + ("." if action in ("read", "open") else ", and the free space.")
        raise error(f"Cannot {action} {path}: {cause.strerror or cause}.", hint) from cause
