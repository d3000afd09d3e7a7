"""The results of the operations that write. `write` is None when the ledger already said the same."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import TYPE_CHECKING

from ledger.core import kinds, secrecy, times
from ledger.core.access import Actor
from ledger.core.entries import WITHDRAWN, Change, Declaration, EventEntry, Forecast, Note, Resolution
from ledger.core.names import VOID
from ledger.core.pending import PendingWrite
from ledger.core.state import Event, LedgerState
from ledger.wording import Message, counted, quoted

if TYPE_CHECKING:
    from ledger.importing.duplicates import PossibleDuplicate
    from ledger.proof.checkpoint import Checkpoint
    from ledger.reports.events import EventRecord

_TIME_FIELDS = ("opens", "closes", "due", "known")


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
class SimilarEvent:
    """An open event that a new name may be a slip for."""

    name: str
    handle: str


@dataclass(frozen=True)
class ChangedDetail:
    """A detail of an event before and after a write, as text. It is empty where the event did not have it."""

    field: str
    old: str
    new: str


@dataclass(frozen=True)
class TakenBack:
    """One entry that was retracted: a `forecast`, or else `what` it did in words."""

    event: str
    what: str
    forecast: Entered | None = None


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
    """From `add`. `changed` names the event's details that it set, and `changes` has the old and the new.

    If it created the event, `similar` has the open events that the name may be a slip for.
    `kept_close` is true if a relative close was passed over because the event has one.
    `uncounted` says why this update will not be scored by default, and is empty if it will.
    `rolling` is true if the event scores each update for as long as it stands, once it has a close.
    `checkpoint` pins the ledger just after this write, or as it is now if the forecast was a repeat.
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
    due: date | datetime | None = None
    opens: date | datetime | None = None
    changes: tuple[ChangedDetail, ...] = ()
    similar: tuple[SimilarEvent, ...] = ()
    checkpoint: "Checkpoint | None" = None

    def __repr__(self) -> str:
        forecast = self.forecast
        said = f"{forecast.forecaster} {forecast.quantiles or forecast.values}"
        event = f"{self.handle} {quoted(forecast.event)}"
        return _short_repr(
            self, event, said, *_times(self), *_similar_names(self), self.uncounted and "will not be scored"
        )


@dataclass(frozen=True)
class Asked:
    """From `ask`. A numeric event has no `outcomes`. The other fields are as in `Added`."""

    write: int | None
    event: str
    handle: str
    created: bool
    outcomes: tuple[str, ...]
    closes: date | datetime | None
    due: date | datetime | None
    changes: tuple[ChangedDetail, ...]
    similar: tuple[SimilarEvent, ...]
    kept_close: bool
    opens: date | datetime | None = None

    def __repr__(self) -> str:
        return _short_repr(self, f"{self.handle} {quoted(self.event)}", *_times(self), *_similar_names(self))


@dataclass(frozen=True)
class Noted:
    """From `note`."""

    write: int | None
    event: str
    handle: str


@dataclass(frozen=True)
class Updated:
    """From `resolve`, `void`, `unresolve` and `event`. `late` lists the forecasts that it made late.

    `times` has those of `opens`, `closes`, `due` and `known` that the write stated.
    """

    write: int | None
    event: "EventRecord"
    late: tuple[Entered, ...]
    times: dict[str, date | datetime] = field(default_factory=dict)

    def __repr__(self) -> str:
        event = self.event
        state = f"resolved as {event.outcome}" if event.outcome else event.state
        stated = (f"{name} {times.show_with_weekday(moment)}" for name, moment in self.times.items())
        return _short_repr(
            self,
            f"{event.handle} {quoted(event.name)}",
            state,
            *stated,
            _counted_if_any(len(self.late), "late forecast"),
        )


@dataclass(frozen=True)
class Retracted:
    """From `retract` and `undo`. `freed` counts the names let go; `locked` events stay shut to new forecasts.

    After `undo`, `taken_back` describes the first ten of the `entries`.
    """

    write: int | None
    target: int
    entries: int
    freed: int
    locked: tuple[str, ...]
    late: tuple[Entered, ...]
    taken_back: tuple[TakenBack, ...] = ()

    def __repr__(self) -> str:
        entries = counted(self.entries, "entry", "entries")
        return _short_repr(self, f"{entries} of write {self.target}", _counted_if_any(len(self.locked), "locked event"))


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

    def __repr__(self) -> str:
        counts = {"added": self.added, "resolved": self.resolved, "voided": self.voided, "corrected": self.corrected}
        counts |= {"skipped": sum(self.skipped.values()), "unmatched": self.unmatched, "late": len(self.late)}
        done = (f"{count:,} {what}" for what, count in counts.items() if count)
        return _short_repr(self, counted(self.rows, "row"), *done, "dry run" if self.dry_run else "")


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


def _short_repr(receipt: Added | Asked | Updated | Retracted | Imported, *facts: str) -> str:
    write = f"write {receipt.write}" if receipt.write else "nothing written"
    return f"<{type(receipt).__name__}: {', '.join(filter(None, facts))} ({write})>"


def _counted_if_any(count: int, noun: str) -> str:
    return counted(count, noun) if count else ""


def _times(receipt: Added | Asked) -> list[str]:
    moments = {"opens": receipt.opens, "closes": receipt.closes, "due": receipt.due}
    return [f"{name} {times.show_with_weekday(moment)}" for name, moment in moments.items() if moment]


def _similar_names(receipt: Added | Asked) -> list[str]:
    return [f"new but like {event.handle} {quoted(event.name)}" for event in receipt.similar]


def changed_details(pending: PendingWrite, before: Event) -> tuple[ChangedDetail, ...]:
    """Return what a write changes of an event, given a copy of it from before."""

    def shown(name: str, value: str) -> str:
        return times.show_with_weekday(pending.state.calendar.value(value)) if name in _TIME_FIELDS else value

    return tuple(
        ChangedDetail(entry.field, shown(entry.field, before.detail(entry.field)), shown(entry.field, entry.value))
        for entry in pending.entries
        if isinstance(entry, Change)
    )


def stated_times(pending: PendingWrite) -> dict[str, date | datetime]:
    """Return the times that a write's changes and resolutions state."""
    stated = {entry.field: entry.value for entry in pending.entries if isinstance(entry, Change)}
    stated["known"] = next((entry.known for entry in pending.entries if isinstance(entry, Resolution)), "")
    value = pending.state.calendar.value
    return {name: moment for name in _TIME_FIELDS if (moment := value(stated.get(name, "")))}


def taken_back(pending: PendingWrite, actor: Actor, entry: EventEntry) -> TakenBack:
    """Describe an entry that is being retracted. A note's text is left out, and so is a hidden forecast."""
    state, described = pending.state, described_entry(pending.state, entry)
    if isinstance(entry, Forecast) and _is_known(pending, actor, entry):
        return replace(described, forecast=Entered.of(state, state.events[entry.event], entry))
    return described


def described_entry(state: LedgerState, entry: EventEntry) -> TakenBack:
    """Say what an entry did, without a forecast's values or a note's text."""
    event = state.events[entry.event]
    if isinstance(entry, Forecast):
        what = "the forecast"
    elif isinstance(entry, Declaration):
        what = "its creation"
    elif isinstance(entry, Note):
        what = "a note"
    elif isinstance(entry, Resolution):
        what = {VOID: "its voiding", WITHDRAWN: "the withdrawal of its outcome"}.get(
            entry.outcome, f"the outcome {entry.outcome}"
        )
    elif entry.field == "same_as":
        what = f"its join to {quoted(entry.value)}"
    elif entry.value:
        value = state.calendar.show(entry.value) if entry.field in _TIME_FIELDS else quoted(entry.value)
        what = f"the change of {entry.field} to {value}"
    else:
        what = f"the removal of {entry.field}"
    return TakenBack(event.name, what)


def written(pending: PendingWrite) -> int | None:
    """Return a write's number, or None if it has no entries and so was not made."""
    return pending.write.number if pending.entries else None


def newly_late(pending: PendingWrite, actor: Actor, still_open: Collection[int] = ()) -> tuple[Entered, ...]:
    """Return the forecasts that a write made late, if the actor may know them.

    `still_open` has the events that stay open although the write would shut them, as in a dry run.
    """
    return tuple(
        Entered.of(pending.state, event, forecast)
        for event, forecast in pending.newly_late()
        if _is_known(pending, actor, forecast) and secrecy.knows_forecast(actor, forecast, still_open)
    )


def _is_known(pending: PendingWrite, actor: Actor, forecast: Forecast) -> bool:
    """Return whether the actor may be shown a forecast once the write is made."""
    is_open = pending.state.owner(pending.state.events[forecast.event]).is_open(pending.write.recorded)
    return secrecy.knows_forecast(actor, forecast, [forecast.event] if is_open else [])
