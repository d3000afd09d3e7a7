"""Look at the record without scoring it."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Literal

from ledger.analysis.dataset import Dataset
from ledger.analysis.grouping import events_where
from ledger.analysis.options import ReportOptions
from ledger.analysis.reminders import Reminders
from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput, option
from ledger.operations.lookup import find_event, reading, row_limit
from ledger.parsing.arguments import Request
from ledger.parsing.values import Pairs, one_of, read_pairs
from ledger.reports import events, listing
from ledger.store import lookups
from ledger.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

_ENTRY_KINDS = ("events", "forecasts", "resolutions", "changes")
_LOG_COLUMNS = (
    "write",
    "recorded",
    "command",
    *_ENTRY_KINDS,
    "event",
    "source",
    "reason",
    "retracts",
    "retracted",
    "author",
    "notes",
)


@dataclass(frozen=True)
class ShowRequest(Request):
    """The arguments of `show`."""

    event: str


@dataclass(frozen=True)
class LogRequest(Request):
    """The arguments of `log`."""

    limit: int | None = None


@dataclass(frozen=True)
class ListRequest(Request):
    """The arguments of `list`."""

    open: bool = False
    due: bool = False
    resolved: bool = False
    limit: int | None = None
    search: str | None = None
    where: Pairs = None


@dataclass(frozen=True)
class CompleteRequest(Request):
    """The arguments of `complete`."""

    what: Literal["event", "forecaster", "outcome"]
    start: str = ""
    event: str = ""


def show(store: Store, actor: Actor, request: ShowRequest) -> events.EventRecord:
    """One event, with its forecasts, scores and history."""
    with store.read(actor) as reader:
        state, event = find_event(reader, request.event)
        if event.is_open(reader.now):
            actor.require(Right.READ_OPEN)
        return events.record(reader, state, event, reader.now)


def log(store: Store, actor: Actor, request: LogRequest) -> "pd.DataFrame":
    """The writes, newest first."""
    import pandas as pd

    actor.require(Right.READ_OPEN)
    with reading(store, actor) as reader:
        summaries = lookups.recent_writes(reader, row_limit(request.limit)) if reader.exists else []
        rows = [
            {
                "write": summary.record.write.number,
                "recorded": reader.calendar.local(summary.record.write.recorded),
                "command": summary.record.write.command,
                **{kind: summary.counts.get(kind, 0) for kind in _ENTRY_KINDS},
                "event": summary.first_event,
                "source": summary.record.source,
                "reason": summary.reason,
                "retracts": summary.retracts,
                "retracted": summary.record.write.number in reader.retracted,
                "author": summary.record.write.author,
                "notes": summary.counts.get("notes", 0),
            }
            for summary in summaries
        ]
    table = pd.DataFrame(rows, columns=list(_LOG_COLUMNS))
    table.attrs["total"] = reader.head.write.number if reader.exists else 0
    return table


def status(store: Store, actor: Actor) -> listing.Status:
    """Where the ledger is, what it holds, what is due and what closes within a week."""
    actor.require(Right.READ_OPEN)
    with store.read(actor) as reader:
        return listing.status(reader, Dataset.read(reader), actor.name, store.backend.name, exists=reader.exists)


def list_events(store: Store, actor: Actor, request: ListRequest) -> "pd.DataFrame":
    """The events: the unresolved by their due date or else their close, then the rest, latest first."""
    import pandas as pd

    actor.require(Right.READ_OPEN)
    asked = [state for state in ("open", "due", "resolved") if getattr(request, state)]
    if len(asked) > 1:
        raise InvalidInput(f"{option(asked[0])} and {option(asked[1])} cannot go together.", "Give one.")
    with reading(store, actor) as reader:
        dataset = Dataset.read(reader)
        reminders = Reminders(reader, dataset)
        is_active, is_unresolved = dataset.events.is_active, dataset.events.is_unresolved
        in_state = {"open": is_unresolved, "due": reminders.is_due, "resolved": is_active & ~is_unresolved}
        listed = in_state[asked[0]] if asked else is_active
        listed = listed & events_where(dataset, read_pairs(request.where, option("where"), "yes"), ReportOptions())
        if request.search:
            listed = listing.matching(dataset, request.search, listed)
        numbers = listing.in_list_order(dataset, listed, reminders.asked_at)
        lines = listing.event_lines(reader, dataset, reminders, numbers[: row_limit(request.limit)], actor.name)
    table = pd.DataFrame(map(vars, lines), columns=[field.name for field in fields(listing.EventLine)])
    table.attrs["total"] = len(numbers)
    return table


def complete(store: Store, actor: Actor, request: CompleteRequest) -> tuple[str, ...]:
    """The names of events, of forecasters or of one event's outcomes that begin with some text."""
    actor.require(Right.READ_OPEN)
    what = one_of(option("what"), request.what, ("event", "forecaster", "outcome"))
    start = names.normalize(request.start)
    with store.read(actor) as reader:
        if what == "event":
            return tuple(lookups.event_names_from(reader, start))
        known = (
            find_event(reader, request.event)[1].outcomes
            if what == "outcome"
            else lookups.forecaster_names(reader).values()
        )
    return tuple(name for name in dict.fromkeys(known) if names.normalize(name).startswith(start))
