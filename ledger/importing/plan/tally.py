"""What an import is asked to do, and what it has done."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ledger.core.entries import Write
from ledger.core.times import Calendar
from ledger.importing.staged import StagedFile


@dataclass(frozen=True)
class Job:
    """What is the same for all of an import's events. `spellings` gives each forecaster's name as first typed."""

    files: Sequence[StagedFile]
    spellings: Mapping[str, str]
    write: Write
    calendar: Calendar
    history: bool
    existing_only: bool
    correction_reason: str = ""
    """Why the files' outcomes replace others on record. Without a reason they may not."""


@dataclass
class Tally:
    """`counts` has the fields of an import's receipt. `skipped` counts the rows left out, by reason."""

    counts: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)

    def skip(self, code: str, rows: int) -> None:
        """Count rows that were refused with an error code, and left out."""
        self.skipped[code.replace("_", " ")] += rows

    def add(self, other: "Tally") -> None:
        """Count another part of the import too."""
        self.counts += other.counts
        self.skipped += other.skipped
