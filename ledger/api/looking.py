"""The methods that look at the record without scoring it."""

from dataclasses import fields
from typing import TYPE_CHECKING, Literal

from ledger.api.base import Base
from ledger.core import names, times
from ledger.errors import InvalidInput
from ledger.operations.lookup import find_event, reading
from ledger.operations.receipts import Status
from ledger.parsing.values import one_of
from ledger.store import lookups

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.events import EventRecord

_AT_A_GLANCE = 10
_SOON = 7 * times.DAY


class Looking(Base):
    def show(self, event: str) -> "EventRecord":
        """One event, with its forecasts, scores and history."""
        from ledger.reports import events

        with self._store.read(self._actor) as reader:
            return events.record(reader, *find_event(reader, event), reader.now)

    def log(self, *, limit: int | None = None) -> "pd.DataFrame":
        """The writes, newest first. `attrs["total"]` is how many there are."""
        import pandas as pd

        with reading(self._store, self._actor) as reader:
            summaries = lookups.recent_writes(reader, checked_limit(limit)) if reader.exists else []
            kinds = ["events", "forecasts", "resolutions", "changes"]
            rows = [
                (
                    each.seal.write.number,
                    reader.calendar.local(each.seal.write.recorded),
                    each.seal.write.command,
                    *(each.counts.get(kind, 0) for kind in kinds),
                    each.first_event,
                    each.seal.source,
                    each.reason,
                    each.retracts,
                    each.seal.write.number in reader.retracted,
                )
                for each in summaries
            ]
        table = pd.DataFrame(
            rows, columns=["write", "recorded", "command", *kinds, "event", "source", "reason", "retracts", "retracted"]
        )
        table.attrs["total"] = reader.head.write.number * reader.exists
        return table

    def status(self) -> Status:
        """Where the ledger is, what it holds, what is due and what closes within a week."""
        from ledger.reports import listing
        from ledger.reports.snapshot import VOIDED, Snapshot

        with self._store.read(self._actor) as reader:
            snapshot = Snapshot(reader)
            events, forecasts, states = snapshot.events, snapshot.forecasts, listing.states(snapshot)
            soon = states["open"] & ~states["due"] & (events.closes <= reader.now + _SOON)
            due, closing = (
                tuple(listing.lines(reader, listing.in_order(snapshot, which)[:_AT_A_GLANCE], self._who(None)))
                for which in (states["due"], soon)
            )
        void = events.counts & (events.outcome == VOIDED)
        tallies = (
            events.counts,
            states["open"],
            states["due"],
            states["resolved"] & ~void,
            void,
            forecasts.stands & forecasts.live,
            ~forecasts.live,
            forecasts.stands & forecasts.late,
        )
        total, unresolved, overdue, resolved, voided, live, history, late = (int(which.sum()) for which in tallies)
        return Status(
            location=str(self._location), exists=reader.exists, id=reader.header.id if reader.exists else None,
            zone=reader.header.zone, metric=reader.header.metric,
            writes=reader.head.write.number * reader.exists, entries=reader.head.size * reader.exists,
            events=total, open=unresolved, due=overdue, resolved=resolved, void=voided,
            live=live, history=history, late=late, forecasters=tuple(forecasts.standing_names()),
            stamped_entries=max((stamp.size for stamp in snapshot.stamps), default=0),
            next_due=due, closing_soon=closing,
        )  # fmt: skip

    def complete(
        self, what: Literal["event", "forecaster", "outcome"], start: str = "", event: str = ""
    ) -> tuple[str, ...]:
        """Names that begin with `start`, for completion: events, forecasters, or one event's outcomes."""
        one_of("`what`", what, ("event", "forecaster", "outcome"))
        with self._store.read(self._actor) as reader:
            if what == "event":
                return tuple(lookups.event_names_from(reader, start))
            found = (
                find_event(reader, event)[1].outcomes
                if what == "outcome"
                else lookups.forecaster_names(reader).values()
            )
        return tuple(name for name in dict.fromkeys(found) if names.normalize(name).startswith(names.normalize(start)))

    def list(
        self, *, open: bool = False, due: bool = False, resolved: bool = False, limit: int | None = None
    ) -> "pd.DataFrame":
        """Events: the unresolved by their close, then the rest, latest first. `attrs["total"]` is how many match."""
        import pandas as pd

        from ledger.reports import listing
        from ledger.reports.snapshot import Snapshot

        asked = [state for state, wanted in (("open", open), ("due", due), ("resolved", resolved)) if wanted]
        if len(asked) > 1:
            raise InvalidInput(f"--{asked[0]} and --{asked[1]} cannot go together.", "Give one.")
        with reading(self._store, self._actor) as reader:
            snapshot = Snapshot(reader)
            numbers = listing.in_order(
                snapshot, listing.states(snapshot)[asked[0]] if asked else snapshot.events.counts
            )
            lines = listing.lines(reader, numbers[: checked_limit(limit)], self._who(None))
        table = pd.DataFrame([vars(line) for line in lines], columns=[field.name for field in fields(listing.Line)])
        table.attrs["total"] = len(numbers)
        return table


def checked_limit(limit: int | None) -> int | None:
    """A number of rows; None or 0 means all."""
    if limit is not None and limit < 0:
        raise InvalidInput(f"--limit is {limit}.", "Give a number of rows, or 0 for all.")
    return limit or None
