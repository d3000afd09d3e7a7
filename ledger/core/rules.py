"""What gets refused. Every entry passes `admit` when it is written, and again when it is verified.

A rule that came with an entry format applies only to writes of that format or later, so that older records verify.
"""

from collections.abc import Sequence

from ledger.core import cutoff, limits, names, times
from ledger.core.entries import (
    CATEGORICAL,
    FORMAT_2_FIELDS,
    TAG_FIELD,
    WITHDRAWN,
    Change,
    Declaration,
    EventEntry,
    Forecast,
    Note,
    Resolution,
    Write,
)
from ledger.core.kinds import KINDS
from ledger.core.names import VOID
from ledger.core.state import FLAG_FIELDS, TEXT_FIELDS, Event, LedgerState
from ledger.errors import InvalidInput, LedgerError, TooLate, command, option
from ledger.wording import listed, quoted

CLOCK_SLACK = 300 * times.SECOND
FINAL_COMMANDS = ("init", "retract")
"""Writes that cannot be retracted, and so never hold the clock back."""
GIVE_A_REASON = f"Say why with {option('reason', 'TEXT')}; it goes on the record."


def recorded_time(calendar: times.Calendar, clock: int, last: Write, latest: Write | None, command_name: str) -> int:
    """Return the time of a new write, given the last one, and the latest that stands and could be retracted."""
    just_ahead = [write.recorded for write in (last, latest) if write and 0 < write.recorded - clock <= CLOCK_SLACK]
    if latest is None or latest.recorded - clock <= CLOCK_SLACK or command_name == "retract":
        return max(just_ahead, default=clock)
    raise LedgerError(
        f"The clock says {calendar.show(clock)}, but write {latest.number} is from {calendar.show(latest.recorded)}.",
        f"Set the clock right. If it was wrong for that write, run {command('retract', latest.number, reason='TEXT')}.",
    )


def admit(state: LedgerState, entry: EventEntry) -> None:
    """Raise unless the entry may come next."""
    if type(entry) is Declaration:
        _admit_declaration(state, entry)
        return
    event = state.events[entry.event]
    if event.same_as:
        raise InvalidInput(f"{quoted(event.name)} is now another name for {quoted(state.owner(event).name)}.")
    if isinstance(entry, Forecast):
        admit_forecast(state, event, entry)
    elif isinstance(entry, Resolution):
        _admit_resolution(state, event, entry)
    elif isinstance(entry, Change):
        _admit_change(state, event, entry)
    elif isinstance(entry, Note):
        _require_format_2(entry)
        if not entry.note.strip():
            raise InvalidInput("The note is empty.", "Give it some text.")


def _require_format_2(entry: EventEntry) -> None:
    """Refuse an entry that uses something of format 2, if its write is of an earlier format."""
    if entry.write.format < 2:
        raise InvalidInput(f"Write {entry.write.number} is of format {entry.write.format}, which cannot hold this.")


# Declarations


def _admit_declaration(state: LedgerState, entry: Declaration) -> None:
    if entry.kind != CATEGORICAL or entry.unit or entry.opens or entry.due or entry.rolling:
        _require_format_2(entry)
        _admit_opening(state, entry.opens, entry.closes)
        state.calendar.earliest(entry.due)  # Raises unless it is a time.
    if names.handle(entry.name) is not None:
        raise InvalidInput(f"No event has the handle {entry.name}.", f"{command('list')} shows the handles.")
    if state.named(entry.name):
        raise InvalidInput(f"The event {quoted(entry.name)} exists already.")
    if len(entry.tags) > limits.TAGS:
        raise InvalidInput(f"An event has {len(entry.tags):,} tags; the limit is {limits.TAGS}.", "Use fewer.")
    if entry.kind not in KINDS:
        raise InvalidInput(f"{quoted(entry.kind)} is not a kind of event.", f"The kinds are {listed(KINDS)}.")
    KINDS[entry.kind].check_declaration(entry)


def _admit_opening(state: LedgerState, opens: str, closes: str) -> None:
    calendar = state.calendar
    if opens and calendar.earliest(opens) >= calendar.earliest(closes):
        message = f"An event cannot open {calendar.show(opens)} and close {calendar.show(closes)}."
        raise InvalidInput(message, "It must open before it closes.", code="bad_time")


# Forecasts


def admit_forecast(state: LedgerState, event: Event, entry: Forecast) -> None:
    """Raise unless an event, which was not joined to another, may take this forecast. This is part of `admit`."""
    KINDS[event.kind].check_forecast(event.outcomes, entry)
    if entry.levels or entry.until:
        _require_format_2(entry)
        _admit_until(state, entry)
    if entry.published:
        _refuse_future(state, "published", entry.published, entry.write)
    if entry.live:
        if not event.is_open(entry.write.recorded):
            raise _too_late(state, event, entry.write)
    elif entry.write.command != "import":
        raise InvalidInput("History enters only by an import.")
    elif entry.published and state.is_late(event, entry):
        closed = state.made(entry) > event.closes_at
        what, when = ("closed", event.closes) if closed else ("was decided", event.known or event.resolved_at)
        raise TooLate(
            f"The forecast was published {state.calendar.show(entry.published)}, "
            f"but {quoted(event.name)} {what} {state.calendar.show(when)}.",
            "Check the two times (a bare date means the day's start), "
            f"or leave such rows out with {option('skip_invalid', True)}.",
        )


def _admit_until(state: LedgerState, entry: Forecast) -> None:
    if not entry.until:
        return
    if entry.live:
        raise InvalidInput("A live forecast stands until it is updated; only history can have been withdrawn.")
    _refuse_future(state, "withdrawal", entry.until, entry.write)
    if state.calendar.latest(entry.until) < state.calendar.earliest(entry.published):
        message = f"A forecast that was withdrawn {state.calendar.show(entry.until)} needs an earlier published time."
        raise InvalidInput(message, code="bad_time")


def _too_late(state: LedgerState, event: Event, write: Write) -> TooLate:
    """Return the error for a live forecast on an event that is not open."""
    show = state.calendar.show
    today = state.calendar.local(write.recorded).date()
    hint = f"If the question has come round again, it needs a new name, such as {quoted(f'{event.name[:60]} {today}')}."
    if write.command == "import":
        hint = f"Forecasts made earlier enter with {option('history', True)}, and are reported apart from live ones."
    if write.recorded >= event.closes_at or event.lock is None:
        what = f"closed {show(event.closes)}"
        if times.is_day(event.closes) and state.calendar.spans(event.closes, write.recorded):
            what += " (at the day's start)"
            hint = f"For a close later today, state the time, as in '{today} 23:00'. {hint}"
    elif event.lock.write == write:
        what = "has its outcome in this same import"
    else:
        done = "locked" if isinstance(event.lock, Change) else "voided" if event.lock.outcome == VOID else "resolved"
        what = f"was {done} {show(event.lock.write.recorded)}"
    return TooLate(f"Too late: {quoted(event.name)} {what}, and it is now {show(write.recorded)}.", hint)


# Resolutions


def _admit_resolution(state: LedgerState, event: Event, entry: Resolution) -> None:
    if entry.measured or event.kind != CATEGORICAL:
        _require_format_2(entry)
    if entry.outcome not in (VOID, WITHDRAWN):
        KINDS[event.kind].check_outcome(event.outcomes, entry)
    elif entry.measured:
        raise InvalidInput("Only an outcome can have been measured.")
    if entry.known:
        _refuse_future(state, "known", entry.known, entry.write)
        if entry.known != event.known:
            _refuse_bare_date(state, event, entry.known)
    if event.resolution is None:
        if entry.outcome == WITHDRAWN:
            raise InvalidInput(f"{quoted(event.name)} is not resolved.", "There is nothing to withdraw.")
    elif not entry.reason:
        raise InvalidInput(f"Changing the resolution of {quoted(event.name)} needs a reason.", GIVE_A_REASON)


# Changes


def _admit_change(state: LedgerState, event: Event, entry: Change) -> None:
    field = entry.field
    if field in FORMAT_2_FIELDS:
        _require_format_2(entry)
    if field == "closes":
        _admit_close(state, event, entry)
    elif field == "same_as":
        _admit_join(state, event, entry)
    elif field == "name":
        _admit_rename(state, event, entry.value)
    elif field in ("opens", "rolling"):
        _admit_opening(state, entry.value if field == "opens" else "", event.closes)
        if not entry.reason and not event.is_open(entry.write.recorded):
            message = f"Changing how {quoted(event.name)} is scored, after its cut-off, needs a reason."
            raise InvalidInput(message, GIVE_A_REASON)
    elif field == "due":
        state.calendar.earliest(entry.value)  # Raises unless it is a time.
    elif field == "ordered":
        KINDS[event.kind].check_declaration(event.declaration._replace(ordered=bool(entry.value)))
    elif field.startswith(TAG_FIELD):
        if entry.value and len(event.tags) >= limits.TAGS and not event.detail(field):
            raise InvalidInput(f"{quoted(event.name)} has {limits.TAGS} tags, which is the limit.", "Remove one first.")
    elif field not in (*FLAG_FIELDS, *TEXT_FIELDS, "locked"):
        raise InvalidInput(f"An event has no field {quoted(field)}.")


def _admit_close(state: LedgerState, event: Event, entry: Change) -> None:
    closes, now, show = state.calendar.earliest(entry.value), entry.write.recorded, state.calendar.show
    if closes > event.closes_at and not event.is_open(now):
        join = command("event", "EVENT", same_as="REPLAY")
        raise TooLate(
            f"{quoted(event.name)} stopped taking forecasts {show(min(event.cutoff, now))}; "
            f"it is now {show(now)}, and nothing reopens it.",
            f"If it was postponed, void it, or join it to its replay with {join}.",
        )
    if closes < event.closes_at and closes <= now:
        _refuse_bare_date(state, event, entry.value)
        if not entry.reason:
            message = f"Moving the close of {quoted(event.name)} into the past needs a reason."
            raise InvalidInput(message, f"Use {command('event', 'EVENT', closes='TIME', reason='TEXT')}.")


def _admit_rename(state: LedgerState, event: Event, name: str) -> None:
    if names.handle(names.required(name, "event name")) is not None:
        raise InvalidInput(f"{name} is a handle, so it cannot be a name.", "Choose another name.")
    if state.named(name) not in (None, event):
        hint = f"Choose another name, or join the two with {option('same_as')}."
        raise InvalidInput(f"Another event has, or had, the name {quoted(name)}.", hint, code="name_taken")


def _admit_join(state: LedgerState, event: Event, entry: Change) -> None:
    other = state.events[entry.target]
    if other is event or other.same_as:
        raise InvalidInput(f"{quoted(event.name)} cannot be joined to itself.", "Name the other event.")
    if event.resolution:
        undo = command("unresolve", event.name, reason="TEXT")
        hint = f"Join the unresolved event to the resolved one, or first run {undo}."
        raise InvalidInput(f"{quoted(event.name)} is resolved, so it cannot become another event.", hint)
    if event.kind != other.kind:
        message = f"The kinds differ: {event.kind} here, {other.kind} there."
        raise InvalidInput(message, "Only events of the same kind can be joined.", code="other_kind")
    if event.unit and other.unit and names.normalize(event.unit) != names.normalize(other.unit):
        message = f"The units differ: {quoted(event.unit)} here, {quoted(other.unit)} there."
        raise InvalidInput(message, "If they are the same unit, give it the same name first.")
    if names.arrangement(event.outcomes, other.outcomes) is None:
        message = f"The outcomes differ: {listed(event.outcomes)} here, {listed(other.outcomes)} there."
        raise InvalidInput(message, "Only events with the same outcomes can be joined.")
    for stated in (other.closes, other.known):
        if forecast := same_day_forecast(state, event, stated):
            raise InvalidInput(
                f"{quoted(other.name)} has only the date {stated}, which does not say whether {forecast.forecaster}'s "
                f"forecast of {state.calendar.show(forecast.write.recorded)} was in time.",
                f"Resolve {quoted(event.name)} on its own instead, with {option('at')} and the time of day.",
            )
    if entry.write.format >= 2 and not entry.reason:
        forecasters = other.forecasts_by_forecaster()
        for forecast in event.forecasts:
            if names.normalize(forecast.forecaster) in forecasters:
                raise InvalidInput(
                    f"{forecast.forecaster} forecast both {quoted(event.name)} and {quoted(other.name)}, "
                    "and after the join only one of those forecasts would be scored.",
                    GIVE_A_REASON,
                )


# Stated times


def _refuse_future(state: LedgerState, what: str, stated: str, write: Write) -> None:
    if cutoff.is_in_future(state.calendar.earliest(stated), write.recorded):
        show = state.calendar.show
        message = f"The {what} time {show(stated)} is in the future: it is now {show(write.recorded)}."
        raise InvalidInput(message, "Check the date and its time zone.", code="time_in_the_future")


def same_day_forecast(state: LedgerState, event: Event, stated: str) -> Forecast | None:
    """Return a live forecast that a bare date would make late only because it means the day's start."""
    if event.forecasts and times.is_day(stated):
        for forecast in event.forecasts:
            on_the_day = forecast.live and state.calendar.spans(stated, forecast.write.recorded)
            if on_the_day and not state.is_late(event, forecast):
                return forecast
    return None


def _refuse_bare_date(state: LedgerState, event: Event, stated: str) -> None:
    if forecast := same_day_forecast(state, event, stated):
        raise InvalidInput(
            f"The bare date {stated} does not say whether {forecast.forecaster}'s forecast of "
            f"{state.calendar.show(forecast.write.recorded)} was in time.",
            f"Give the time of day too, as in '{state.calendar.value(stated)} 18:30'.",
        )


# Retractions


def admit_retraction(
    state: LedgerState, write: Write, target: Write, entries: Sequence[EventEntry], latest: Write | None
) -> list[int]:
    """Raise unless `target`, which holds `entries`, may be taken back. Return the events that must then stay shut."""
    if target.command in FINAL_COMMANDS:
        hint = "Start a new ledger instead." if target.command == "init" else "Enter what it took back again."
        raise InvalidInput(f"Write {target.number} is a `{target.command}`, which cannot be retracted.", hint)
    clock_was_wrong = target == latest and target.recorded > write.recorded + CLOCK_SLACK
    now = write.recorded if clock_was_wrong or latest is None else max(write.recorded, latest.recorded)
    stay_shut = []
    for entry in entries:
        event = state.owner(state.events[entry.event])
        if event.is_open(now):
            continue
        if isinstance(entry, Forecast) and entry.live and not clock_was_wrong:
            raise TooLate(
                f"Write {target.number} holds a live forecast on {quoted(event.name)}, whose cut-off was "
                f"{state.calendar.show(min(event.cutoff, now))}; it is now {state.calendar.show(now)}.",
                "After its cut-off a live forecast stands. If the event should not count, void it.",
            )
        if isinstance(entry, Resolution) or (isinstance(entry, Change) and entry.field in ("closes", "same_as")):
            stay_shut.append(entry.event)
    return list(dict.fromkeys(stay_shut))
