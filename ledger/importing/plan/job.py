"""One pass over an import's files: where it is, and what it has done."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ledger.core import names
from ledger.core.entries import Forecast
from ledger.core.pending import PendingWrite
from ledger.core.state import Event
from ledger.core.updates import IMPORT, Updater
from ledger.importing.rows import Batch


@dataclass
class ImportCounts:
    """What an import did."""

    changed: list[str]
    left_alone: list[str]
    counts: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    replaced: list[tuple[Event, Forecast, Forecast]] = field(default_factory=list)
    results: list[Event] = field(default_factory=list)
    repeated_live: set[str] = field(default_factory=set)
    """The forecasters of the rows that would be live forecasts on open events if they were not repeats."""


class ImportContext:
    """`spellings` maps each forecaster's name to the way it was first typed."""

    batch: Batch

    def __init__(
        self, pending: PendingWrite, batches: Sequence[Batch], spellings: Mapping[str, str], *, history: bool
    ) -> None:
        self.pending, self.state, self.now = pending, pending.state, pending.write.recorded
        self.spellings, self.history = spellings, history
        self.updater = Updater(pending, IMPORT)
        self.tally = ImportCounts(self.updater.changed, self.updater.left_alone)
        self._file = -1
        later = [
            (n, names.normalize(claim.name), claim) for n, batch in enumerate(batches) if n for claim in batch.claims
        ]
        self._decided = {key for _, key, claim in later if not names.is_missing(claim.outcome)}
        self._last_file = {(key, names.normalize(offer[1])): n for n, key, claim in later for offer in claim.offers}

    def begin(self, batch: Batch) -> None:
        """Move on to the next file."""
        self.batch = batch
        self._file += 1

    def decided_later(self, name: str) -> bool:
        """Whether a file after the first holds an event's outcome."""
        return bool(self._decided) and names.normalize(name) in self._decided

    def updated_later(self, name: str, forecaster: str) -> bool:
        """Whether a later file holds a forecast by the same forecaster on the same event."""
        return self._last_file.get((names.normalize(name), names.normalize(forecaster)), 0) > self._file
