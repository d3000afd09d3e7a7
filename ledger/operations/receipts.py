"""The results of the operations that write. `write` is None when the ledger already said the same."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING

from ledger.core import kinds
from ledger.core.entries import Forecast
from ledger.core.pending import PendingWrite
from ledger.core.state import Event, LedgerState
from ledger.wording import Message

if TYPE_CHECKING:
    from ledger.importing.duplicates import PossibleDuplicate
    from ledger.proof.checkpoint import Checkpoint
    from ledger.reports.events import EventRecord


@dataclass(frozen=True)
class Entered:
    """A forecast as it was entered: probabilities, or odds if `devig` names a method.

    A numeric forecast has no `values`, but `quantiles`: a value for each level, in the event's `unit`.
    """

    event: str
    forecaster: str
    values: dict[str, float]
    devig: str | None
    recorded: datetime
    write: int
    quantiles: dict[float, float] = field(default_factory=dict)
    unit: str = ""

    @classmethod
    def of(cls, state: LedgerState, event: Event, forecast: Forecast) -> "Entered":
        """Describe a forecast, with its values in the order of the event that now holds it."""
        values = dict(zip(event.outcomes, map(float, state.values(event, forecast).split(",")), strict=False))
        recorded = state.calendar.local(forecast.write.recorded)
        devig, write, quantiles = forecast.devig or None, forecast.write.number, kinds.quantiles_of(forecast)
        return cls(event.name, forecast.forecaster, values, devig, recorded, write, quantiles, event.unit)


@dataclass(frozen=True)
class Created:
    """From `init`. `new` is false if the ledger was there already."""

    location: str
    id: str
    zone: str
    metric: str
    new: bool


@dataclass(frozen=True)
class Added:
    """From `add`. `changed` names the event's details that it set.

    `kept_close` is true if a relative close was passed over because the event has one.
    `uncounted` says why this update will not be scored by default, and is empty if it will.
    `rolling` is true if the event scores each update for as long as it stands, once it has a close.
    """

    write: int | None
    forecast: Entered
    handle: str
    created: bool
    closes: date | datetime | None
    replaces: Entered | None
    changed: tuple[str, ...]
    kept_close: bool = False
    uncounted: str = ""
    rolling: bool = False


@dataclass(frozen=True)
class Updated:
    """From `resolve`, `void`, `unresolve` and `event`. `late` lists the forecasts that it made late."""

    write: int | None
    event: "EventRecord"
    late: tuple[Entered, ...]


@dataclass(frozen=True)
class Retracted:
    """From `retract`. `freed` counts the names let go; `locked` events stay shut to new forecasts."""

    write: int | None
    target: int
    entries: int
    freed: int
    locked: tuple[str, ...]
    late: tuple[Entered, ...]


@dataclass(frozen=True)
class PreviewRow:
    """How a row was read."""

    event: str
    forecaster: str
    values: dict[str, float]
    devig: str | None
    published: date | datetime | None
    closes: date | datetime | None
    outcome: str
    quantiles: dict[float, float] = field(default_factory=dict)
    unit: str = ""


@dataclass(frozen=True)
class Imported:
    """From `import`. `live`, `history` and `unchanged` count forecasts.

    `filtered`, `blank` (with an empty forecast) and `skipped` (by reason) count rows. `unmatched` counts the results
    that match no forecast, and `still_open` the events with forecasts that could have had a result and got none.
    """

    write: int | None
    dry_run: bool
    rows: int
    filtered: int
    blank: int
    events: int
    live: int
    history: int
    unchanged: int
    resolved: int
    voided: int
    outcomes_unchanged: int
    skipped: dict[str, int]
    ignored: tuple[str, ...]
    changed: tuple[str, ...]
    replaced: tuple[tuple[Entered, Entered], ...]
    left_alone: tuple[str, ...]
    late: tuple[Entered, ...]
    unmatched: int
    still_open: int
    namesakes: "tuple[PossibleDuplicate, ...]"
    notes: tuple[Message, ...]
    preview: tuple[PreviewRow, ...]
    corrected: int = 0

    @property
    def added(self) -> int:
        """New forecasts of either basis."""
        return self.live + self.history


@dataclass(frozen=True)
class Stamped:
    """From `stamp`: the checkpoint existed by `time`. `new` is false if this authority had stamped it already."""

    checkpoint: "Checkpoint"
    time: datetime
    authority: str
    new: bool


@dataclass(frozen=True)
class Copied:
    """From `copy`."""

    location: str
    checkpoint: "Checkpoint"


def written(pending: PendingWrite) -> int | None:
    """Return a write's number, or None if it has no entries and so was not made."""
    return pending.write.number if pending.entries else None


def newly_late(pending: PendingWrite) -> tuple[Entered, ...]:
    """Return the forecasts that a write made late."""
    return tuple(Entered.of(pending.state, event, forecast) for event, forecast in pending.newly_late())
