"""Turn what a command or a file states about an event into entries, leaving out what the ledger says already.

Commands and imports share every step. Where they are meant to differ, a `Policy` says so.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ledger.core import kinds, names, rules, sides, times
from ledger.core.entries import WITHDRAWN, Change, Resolution
from ledger.core.names import VOID
from ledger.core.pending import PendingWrite
from ledger.core.state import Details, Event
from ledger.errors import InvalidInput, TooLate, command
from ledger.wording import listed, quoted

_SAME_DAY = "a bare date would make that day's live forecast late"


@dataclass(frozen=True)
class Policy:
    """How far a statement may override what the ledger holds."""

    exact: bool = False
    """It is a deliberate edit. It may respell a detail, coarsen a time, move a close by a relative time, and replace
    a resolution. Without this, the first three count as repeats, and the last is refused."""
    may_be_stale: bool = False
    """It may be older than the ledger. It fills in absent details and leaves the rest, undoes nothing that a person
    has changed, and says nothing through the name of a joined event. What it cannot do is listed, not refused."""


EDIT = Policy(exact=True)
"""For `event`, `void` and a correction."""
STATE = Policy()
"""For `add` and `resolve`."""
IMPORT = Policy(may_be_stale=True)


class Updater:
    """Adds entries to a pending write under one policy.

    If that `may_be_stale`, `changed` and `left_alone` describe what was and was not done to existing events.
    """

    def __init__(self, pending: PendingWrite, policy: Policy) -> None:
        self._pending, self._policy = pending, policy
        self._state, self._calendar, self._now = pending.state, pending.state.calendar, pending.write.recorded
        self.changed: list[str] = []
        self.left_alone: list[str] = []

    def keeps_close(self, event: Event, *, relative: bool) -> bool:
        """Return whether a close such as `+7d` is passed over, as each repeat would push the event's further on."""
        return relative and bool(event.closes) and not self._policy.exact

    def amend(
        self,
        event: Event,
        details: Details,
        reason: str = "",
        *,
        cleared: Iterable[str] = (),
        labels: kinds.Labels = (),
        relative_close: bool = False,
        by_alias: bool = False,
        more_forecasts: bool = False,
    ) -> None:
        """Set each stated detail that is news, and remove the `cleared` fields and the tags with no value.

        `labels` are the outcomes in the order that was given. `by_alias` says that the event was called by the name
        of one joined to it, and `more_forecasts` that this write has forecasts for it still to come.
        """
        if by_alias and self._policy.may_be_stale:
            return
        if details.closes not in ("", event.closes) and not self.keeps_close(event, relative=relative_close):
            self._move_close(event, details.closes, reason, more_forecasts)
        for field, value in details.changes():
            self._set(event, field, value, reason, labels)
        for field in cleared:
            self._set(event, field, "", reason, labels)

    def _set(self, event: Event, field: str, value: str, reason: str, labels: kinds.Labels) -> None:
        present = event.detail(field)
        if present == value or (not self._policy.exact and names.normalize(present) == names.normalize(value)):
            return
        if field == "ordered" and not in_order(labels, event):
            if not self._policy.may_be_stale:
                message = f"{quoted(event.name)} was declared with its outcomes in another order."
                raise InvalidInput(message, f"That order is {listed(event.outcomes)}, and it cannot change.")
            self._leave(event, f"stays unordered, as it was declared in the order {listed(event.outcomes)}")
        elif not self._policy.may_be_stale:
            self._pending.change(event, field, value, reason)
        elif present:
            self._leave(event, f"{field} stays {quoted(present)}, not {quoted(value)}")
        elif not self._changes(event, field):
            self._pending.change(event, field, value, "filled in by an import")
            self.changed.append(f"{event.name}: {field} is now {quoted(value)}")

    def _move_close(self, event: Event, stated: str, reason: str, more_forecasts: bool) -> None:
        if not self._policy.exact and self._calendar.spans(stated, event.closes_at):
            return
        if not self._policy.may_be_stale:
            self._pending.change(event, "closes", stated, reason)
            return
        show, closes, why = self._calendar.show, self._sparing_that_day(event, stated, more_forecasts), _SAME_DAY
        if self._was_moved_from(event, stated):
            why = "it was moved from that time"
        elif closes:
            try:
                self._pending.change(event, "closes", closes, reason)
            except TooLate:
                why = "it has closed"
            else:
                self.changed.append(f"{event.name}: now closes {show(closes)}")
                return
        self._leave(event, f"close stays {show(event.closes) or 'unset'}, not {show(stated)} ({why})")

    def _was_moved_from(self, event: Event, stated: str) -> bool:
        """Return whether the event once had this close, and it was a person who last moved it."""
        moves = self._changes(event, "closes")
        if not moves or moves[-1].write.command == "import":
            return False
        past_closes = [event.declaration.closes, *(move.value for move in moves)]
        return any(self._calendar.spans(stated, self._calendar.earliest(past)) for past in past_closes)

    def resolve(
        self,
        event: Event,
        outcome: str,
        known: str = "",
        *,
        live: bool = True,
        reason: str = "",
        note: str = "",
        measured: str = "",
        by_alias: bool = False,
        more_forecasts: bool = False,
    ) -> bool:
        """Record an outcome, as it is stored, or VOID, unless that is no news. Return whether the outcome changed.

        `measured` is the number by which a bucket was chosen. If none is given, the same bucket keeps the one it has.
        """
        standing, exact, may_be_stale = event.resolution, self._policy.exact, self._policy.may_be_stale
        if may_be_stale and by_alias and outcome == VOID:
            self._leave(event, "not voided with an event that was joined to it")
            return False
        if known and standing and not exact and self._is_implied(event, known):
            known = ""
        elif may_be_stale and known not in ("", event.known):
            stated, known = known, self._sparing_that_day(event, known, more_forecasts)
            if not known:
                self._leave(event, f"known time not set to {stated} ({_SAME_DAY})")
        same_outcome = standing is not None and standing.outcome == outcome
        new_note = exact and standing is not None and note not in ("", standing.note)
        was_measured = standing.measured if standing and same_outcome else ""
        measured = measured or was_measured
        new_measure = measured != was_measured and (exact or (bool(was_measured) and not may_be_stale))
        if same_outcome and known in ("", event.known) and not new_note and not new_measure:
            return False
        if may_be_stale and same_outcome:
            self._fill_in_known(event, outcome, known, was_measured)
            return False
        if may_be_stale and event.lock and self._once_had(event, outcome):
            present = standing.outcome if standing else "unresolved"
            self._leave(event, f"stays {present}, not {outcome} (it was corrected)")
            return False
        if standing and not exact:
            raise self._needs_correction(event, standing, measured or outcome, known)
        self._pending.resolve(event, outcome, live, known, reason, note, measured)
        return not same_outcome

    def _is_implied(self, event: Event, known: str) -> bool:
        """Return whether a known time adds nothing to what the ledger holds about a resolved event."""
        if event.known:
            return self._calendar.spans(known, event.known_at)
        return event.resolved_at <= self._calendar.earliest(known) <= self._now

    def _fill_in_known(self, event: Event, outcome: str, known: str, measured: str) -> None:
        if event.known:
            self._leave(event, f"known time stays {self._calendar.show(event.known)}")
        else:
            self._pending.resolve(event, outcome, True, known, "known time filled in by an import", measured=measured)
            self.changed.append(f"{event.name}: known {self._calendar.show(known)}")

    def _needs_correction(self, event: Event, standing: Resolution, outcome: str, known: str) -> InvalidInput:
        present = standing.measured or standing.outcome
        if present == outcome:
            present += f", known {self._calendar.show(event.known or event.resolved_at)}"
        if outcome == VOID:
            correction = command("void", event.name, reason="TEXT")
        else:
            at = {"at": known} if known else {}
            correction = command("resolve", event.name, outcome, **at, correct=True, reason="TEXT")
        message = f"{quoted(event.name)} is already resolved as {present}."
        return InvalidInput(message, f"To change that, run {correction}.", code="another_outcome")

    def unresolve(self, event: Event, reason: str) -> None:
        """Withdraw the resolution, unless that has been done."""
        if event.resolution or event.lock is None:
            self._pending.resolve(event, WITHDRAWN, True, reason=reason)

    def join(self, event: Event, other: Event, reason: str) -> None:
        """Make one event another name for a second, unless it is already."""
        if event.same_as and self._state.owner(event) is other:
            return
        if sides.are_reversed(event.name, other.name) and not sides.are_named_by(event.name, event.outcomes):
            raise InvalidInput(
                f"{quoted(event.name)} and {quoted(other.name)} have their sides the other way round, "
                "so a join would score each forecast for the wrong side.",
                f"Give this event its own outcome with {command('resolve', event.name, 'OUTCOME')}.",
                code="reversed_sides",
            )
        self._pending.join(event, other, reason)

    def _sparing_that_day(self, event: Event, stated: str, more_forecasts: bool) -> str:
        """Return a stated time, unless it is a bare date that would make that day's live forecast late.

        Then return the day's end if there may be forecasts from later days to cut off, and otherwise no time.
        """
        if not rules.same_day_forecast(self._state, event, stated):
            return stated
        day_end = self._calendar.latest(stated)
        any_later = more_forecasts or any(self._state.made(forecast) > day_end for forecast in event.forecasts)
        return times.format_instant(day_end) if any_later and day_end < self._now else ""

    def _once_had(self, event: Event, outcome: str) -> bool:
        return any(isinstance(entry, Resolution) and entry.outcome == outcome for entry in self._state.standing(event))

    def _changes(self, event: Event, field: str) -> list[Change]:
        """Return the changes to a field that stand. A tag's key matches in any case."""
        changes = (entry for entry in self._state.standing(event) if isinstance(entry, Change))
        return [change for change in changes if names.normalize(change.field) == names.normalize(field)]

    def _leave(self, event: Event, what: str) -> None:
        self.left_alone.append(f"{event.name}: {what}")


def in_order(labels: kinds.Labels, event: Event) -> bool:
    """Return whether labels run in the event's order, forwards or backwards."""
    order = list(names.arrangement(labels, event.outcomes) or ())
    return order in (sorted(order), sorted(order, reverse=True))
