"""Record forecasts before the event, score them after it, and prove the record."""

from typing import TYPE_CHECKING

from ledger.errors import (
    DamagedLedger,
    InvalidInput,
    LedgerError,
    NotAllowed,
    NotSignedIn,
    OverLimit,
    StorageError,
    TooLate,
)
from ledger.feedback import Feedback

if TYPE_CHECKING:
    from ledger.ledger import Ledger
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `ledger --help` imports no database library.
        if name != "Ledger":
            raise AttributeError(f"module 'ledger' has no attribute {name!r}")
        from ledger.ledger import Ledger

        return Ledger


__all__ = [
    "DamagedLedger",
    "Feedback",
    "InvalidInput",
    "Ledger",
    "LedgerError",
    "NotAllowed",
    "NotSignedIn",
    "OverLimit",
    "StorageError",
    "TooLate",
]
