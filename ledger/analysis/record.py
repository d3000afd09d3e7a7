"""All that reports read from the database, as plain data. A `Dataset` is built from this alone."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ledger.core.entries import EventEntry, Header, Retraction, Stamp, WriteRecord
from ledger.core.times import NEVER
from ledger.scoring.arrays import Bools, Ints
from ledger.store import columns, lookups, rows
from ledger.store.columns import Columns
from ledger.store.reader import Reader


class StoredEvents(NamedTuple):
    """A ledger's writes, declarations and resolutions as columns.

    `revisions` are the entries, forecasts aside, of the events that were changed, corrected or joined.
    """

    header: Header
    now: int
    writes: Columns
    retractions: dict[int, Retraction]
    declarations: Columns
    resolutions: Columns
    revisions: list[EventEntry]


class StoredRecord(NamedTuple):
    """A ledger at one moment, as far as one actor may see it. It holds no write's secret.

    Attributes
    ----------
    namesakes : each event that has a retracted live forecast, paired with each later event of the same name.
    notes, reasons : those of forecasts and of resolutions, by entry number.
    """

    exists: bool
    head: WriteRecord
    stamps: list[Stamp]
    events: StoredEvents
    forecasts: Columns
    forecaster_names: dict[int, str]
    namesakes: list[tuple[int, int]]
    notes: dict[int, str]
    reasons: dict[int, str]


class Writes:
    """By write number less one: when each was recorded, by whom, and when it was retracted."""

    def __init__(self, stored: Columns, retractions: dict[int, Retraction]) -> None:
        self._last_entry, self.recorded, self.authors = stored["size"], stored["recorded"], stored["author"]
        self.retractions = retractions
        self.retracted_at = np.full(len(self.recorded), NEVER)
        for target, retraction in self.retractions.items():
            self.retracted_at[target - 1] = retraction.write.recorded

    def of_entries(self, values: np.ndarray, entries: Ints) -> np.ndarray:
        """A value per write, repeated for each of these rising entry numbers."""
        return np.repeat(values, np.diff(np.searchsorted(entries, self._last_entry, side="right"), prepend=0))

    def standing(self, entries: Ints) -> Bools:
        """Which of these rising entry numbers were not retracted."""
        return self.of_entries(self.retracted_at == NEVER, entries)

    def numbers(self, entries: Ints) -> Ints:
        """The number of the write that holds each entry."""
        return np.searchsorted(self._last_entry, entries) + 1


def read_events(reader: Reader) -> StoredEvents:
    """Read the writes, the events and their resolutions."""
    stored_writes, retractions = columns.writes(reader), lookups.retractions(reader)
    declared, resolved, changed = columns.events(reader), columns.resolutions(reader), columns.changes(reader)
    writes = Writes(stored_writes, retractions)
    corrected = np.flatnonzero(np.bincount(resolved["event"][writes.standing(resolved["seq"])]) > 1)
    revised = np.union1d(corrected, changed["event"][writes.standing(changed["seq"])])
    state = reader.state(revised.tolist(), forecasts=False)
    revisions = sorted((entry for event in state.events.values() for entry in event.entries), key=attrgetter("seq"))
    return StoredEvents(reader.header, reader.now, stored_writes, retractions, declared, resolved, revisions)


def read_record(reader: Reader) -> StoredRecord:
    """Read all that reports need."""
    with rows.decoding(reader.name):
        forecasts, events = columns.forecasts(reader), read_events(reader)
        stands = Writes(events.writes, events.retractions).standing(forecasts["seq"])
        with_retractions = np.unique(forecasts["event"][~stands & (forecasts["live"] != 0)])
        return StoredRecord(
            exists=reader.exists,
            # With the secret, whoever is sent a record or a pickled report could test guesses against a proof.
            head=reader.head._replace(secret=b""),
            stamps=reader.stamps(),
            events=events,
            forecasts=forecasts,
            forecaster_names=lookups.forecaster_names(reader),
            namesakes=lookups.namesakes(reader, with_retractions.tolist()),
            notes=lookups.all_notes(reader) if forecasts["note"].any() else {},
            reasons=lookups.resolution_reasons(reader) if events.resolutions["reason"].any() else {},
        )
