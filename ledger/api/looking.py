"""The methods that look at the record without scoring it."""

from dataclasses import fields
from typing import TYPE_CHECKING, Literal

from ledger.api.base import Base
from ledger.core import bulk, names, times
from ledger.core.errors import InvalidInput
from ledger.core.given import one_of
from ledger.reports.receipts import Status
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

        with self._store.read() as view:
            return events.record(view, *self._event(view, event), view.now)

    def log(self, *, limit: int | None = None) -> "pd.DataFrame":
        """The writes, newest first. `attrs["total"]` is how many there are."""
        import pandas as pd

        with self._read() as view:
            summaries = lookups.recent_writes(view, checked_limit(limit)) if view.exists else []
            kinds = ["events", "forecasts", "resolutions", "changes"]
            rows = [
                (
                    each.seal.write.number,
                    view.calendar.local(each.seal.write.recorded),
                    each.seal.write.command,
                    *(each.counts.get(kind, 0) for kind in kinds),
                    each.first_event,
                    each.seal.source,
                    each.reason,
                    each.retracts,
                    each.seal.write.number in view.retracted,
                )
                for each in summaries
            ]
        table = pd.DataFrame(
            rows, columns=["write", "recorded", "command", *kinds, "event", "source", "reason", "retracts", "retracted"]
        )
        table.attrs["total"] = view.head.write.number * view.exists
        return table

    def status(self) -> Status:
        """Where the ledger is, what it holds, what is due and what closes within a week."""
        from ledger.reports import listing
        from ledger.reports.snapshot import VOIDED, Snapshot

        with bulk.collector_paused(), self._store.read() as view:
            snapshot = Snapshot(view)
            events, forecasts, states = snapshot.events, snapshot.forecasts, listing.states(snapshot)
            soon = states["open"] & ~states["due"] & (events.closes <= view.now + _SOON)
            due, closing = (
                tuple(listing.lines(view, listing.in_order(snapshot, which)[:_AT_A_GLANCE], self._who(None)))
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
            location=str(self._location), exists=view.exists, id=view.header.id if view.exists else None,
            zone=view.header.zone, metric=view.header.metric,
            writes=view.head.write.number * view.exists, entries=view.head.size * view.exists,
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
        with self._store.read() as view:
            if what == "event":
                return tuple(lookups.event_names_from(view, start))
            found = (
                self._event(view, event)[1].outcomes if what == "outcome" else lookups.forecaster_names(view).values()
            )
        return tuple(name for name in dict.fromkeys(found) if names.key(name).startswith(names.key(start)))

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
        with bulk.collector_paused(), self._read() as view:
            snapshot = Snapshot(view)
            numbers = listing.in_order(
                snapshot, listing.states(snapshot)[asked[0]] if asked else snapshot.events.counts
            )
            lines = listing.lines(view, numbers[: checked_limit(limit)], self._who(None))
        table = pd.DataFrame([vars(line) for line in lines], columns=[field.name for field in fields(listing.Line)])
        table.attrs["total"] = len(numbers)
        return table


def checked_limit(limit: int | None) -> int | None:
    """A number of rows; None or 0 means all."""
    if limit is not None and limit < 0:
        raise InvalidInput(f"--limit is {limit}.", "Give a number of rows, or 0 for all.")
    return limit or None
