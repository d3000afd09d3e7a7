"""What gets refused. Every entry passes here when it is written, and again when it is verified."""

import shlex
from collections.abc import Sequence

from ledger.core import limits, names, probabilities, times
from ledger.core.entries import TAG_FIELD, WITHDRAWN, Change, Declaration, EventEntry, Forecast, Resolution, Write
from ledger.core.names import VOID
from ledger.core.state import Event, LedgerState
from ledger.errors import InvalidInput, LedgerError, TooLate
from ledger.wording import listed, quoted

CLOCK_SLACK = 300 * times.SECOND
FINAL_COMMANDS = ("init", "retract")
"""Writes that cannot be retracted, and so never hold the clock back."""


def recorded_time(calendar: times.Calendar, clock: int, last: Write, latest: Write | None, command: str) -> int:
    """The time of a new write, given the last one, and the latest that stands and could be retracted."""
    just_ahead = [write.recorded for write in (last, latest) if write and 0 < write.recorded - clock <= CLOCK_SLACK]
    if latest is None or latest.recorded - clock <= CLOCK_SLACK or command == "retract":
        return max(just_ahead, default=clock)
    raise LedgerError(
        f"The clock says {calendar.show(clock)}, but write {latest.number} is from {calendar.show(latest.recorded)}.",
        f"Set the clock right. If it was wrong for that write, run: ledger retract {latest.number} --reason TEXT",
    )


def admit(state: LedgerState, entry: EventEntry) -> None:
    """Raise unless the entry may come next."""
    if isinstance(entry, Declaration):
        _admit_declaration(state, entry)
        return
    event = state.events[entry.event]
    if event.same_as:
        raise InvalidInput(f"{quoted(event.name)} is now another name for {quoted(state.owner(event).name)}.")
    if isinstance(entry, Forecast):
        admit_forecast(state, event, entry)
    elif isinstance(entry, Resolution):
        _admit_resolution(state, event, entry)
    else:
        _admit_change(state, event, entry)


def _admit_declaration(state: LedgerState, entry: Declaration) -> None:
    if names.handle(entry.name) is not None:
        raise InvalidInput(f"No event has the handle {entry.name}.", "`ledger list` shows the handles.")
    if state.named(entry.name):
        raise InvalidInput(f"The event {quoted(entry.name)} exists already.")
    if len(entry.tags) > limits.TAGS:
        raise InvalidInput(f"An event has {len(entry.tags):,} tags; the limit is {limits.TAGS}.", "Use fewer.")
    names.outcomes(entry.outcomes)


def admit_forecast(state: LedgerState, event: Event, entry: Forecast) -> None:
    """Raise unless an event, which is no alias, may take this forecast."""
    probabilities.check(entry.values, event.outcomes, entry.devig)
    if entry.published:
        _refuse_future(state, "published", entry.published, entry.write)
    if entry.live:
        if not event.is_open(entry.write.recorded):
            raise _shut(state, event, entry.write)
    elif entry.write.command != "import":
        raise InvalidInput("History enters only by an import.")
    elif entry.published and state.is_late(event, entry):
        closed = state.made(entry) > event.closes_at
        what, when = ("closed", event.closes) if closed else ("was decided", event.known or event.resolved_at)
        raise TooLate(
            f"The forecast was published {state.calendar.show(entry.published)}, "
            f"but {quoted(event.name)} {what} {state.calendar.show(when)}.",
            "Check the two times (a bare date means the day's start), or leave such rows out with --skip-invalid.",
        )


def _shut(state: LedgerState, event: Event, write: Write) -> TooLate:
    show = state.calendar.show
    today = state.calendar.local(write.recorded).date()
    hint = f"If the question has come round again, give it a new name, such as {quoted(f'{event.name[:60]} {today}')}."
    if write.command == "import":
        hint = "Forecasts made earlier enter with --history, and are reported apart from live ones."
    if write.recorded >= event.closes_at or event.lock is None:
        what = f"closed {show(event.closes)}"
        if times.is_day(event.closes) and write.recorded <= state.calendar.latest(event.closes):
            what += " (at the day's start)"
            hint = f"For a close later today, state the time, as in '{today} 23:00'. {hint}"
    elif event.lock.write == write:
        what = "has its outcome in this same import"
    else:
        done = "locked" if isinstance(event.lock, Change) else "voided" if event.lock.outcome == VOID else "resolved"
        what = f"was {done} {show(event.lock.write.recorded)}"
    return TooLate(f"Too late: {quoted(event.name)} {what}, and it is now {show(write.recorded)}.", hint)


def outcome_label(outcomes: tuple[str, ...], name: str, text: str) -> str:
    """The declared label that `text` means."""
    place = names.position(outcomes, text)
    if place is None:
        raise InvalidInput(
            f"{quoted(text)} is not an outcome of {quoted(name)}.",
            f"Its outcomes are {listed(outcomes)}.",
            code="unknown outcome",
        )
    return outcomes[place]


def _admit_resolution(state: LedgerState, event: Event, entry: Resolution) -> None:
    if entry.outcome not in (VOID, WITHDRAWN) and entry.outcome not in event.outcomes:
        raise InvalidInput(f"{quoted(entry.outcome)} is not an outcome of {quoted(event.name)}.")
    if entry.known:
        _refuse_future(state, "known", entry.known, entry.write)
        if entry.known != event.known:
            _spare_same_day(state, event, entry.known)
    if event.resolution is None:
        if entry.outcome == WITHDRAWN:
            raise InvalidInput(f"{quoted(event.name)} is not resolved.", "There is nothing to withdraw.")
    elif not entry.reason:
        raise InvalidInput(f"Changing the resolution of {quoted(event.name)} needs a reason.", "Add --reason TEXT.")


def needs_correction(state: LedgerState, event: Event, outcome: str, known: str) -> InvalidInput:
    """The error for a second, different resolution that is not marked as a correction."""
    standing = event.resolution.outcome if event.resolution else ""
    if standing == outcome:
        standing += f", known {state.calendar.show(event.known or event.resolved_at)}"
    command = "void" if outcome == VOID else "resolve"
    words = [event.name] if outcome == VOID else [event.name, outcome, *(["--at", known] if known else []), "--correct"]
    return InvalidInput(
        f"{quoted(event.name)} is already resolved as {standing}.",
        f"To change that, run: ledger {command} {shlex.join(words)} --reason TEXT",
        code="another outcome",
    )


def _admit_change(state: LedgerState, event: Event, entry: Change) -> None:
    if entry.field == "closes":
        _admit_close(state, event, entry)
    elif entry.field == "same_as":
        _admit_join(state, event, state.events[entry.target])
    elif entry.field.startswith(TAG_FIELD):
        if entry.value and len(event.tags) >= limits.TAGS and not event.detail(entry.field):
            raise InvalidInput(f"{quoted(event.name)} has {limits.TAGS} tags, which is the limit.", "Remove one first.")
    elif entry.field not in ("title", "series", "cluster", "ordered", "locked"):
        raise InvalidInput(f"An event has no field {quoted(entry.field)}.")


def _admit_close(state: LedgerState, event: Event, entry: Change) -> None:
    closes, now, show = state.calendar.earliest(entry.value), entry.write.recorded, state.calendar.show
    if closes > event.closes_at and not event.is_open(now):
        raise TooLate(
            f"{quoted(event.name)} stopped taking forecasts {show(min(event.cutoff, now))}; "
            f"it is now {show(now)}, and nothing reopens it.",
            "If it was postponed, void it, or join it to its replay with `ledger event EVENT --same-as REPLAY`.",
        )
    if closes < event.closes_at and closes <= now:
        _spare_same_day(state, event, entry.value)
        if not entry.reason:
            message = f"Moving the close of {quoted(event.name)} into the past needs a reason."
            raise InvalidInput(message, "Use `ledger event EVENT --closes TIME --reason TEXT`.")


def _admit_join(state: LedgerState, event: Event, other: Event) -> None:
    if other is event or other.same_as:
        raise InvalidInput(f"{quoted(event.name)} cannot be joined to itself.", "Name the other event.")
    if event.resolution:
        hint = "Join the unresolved event to the resolved one, or run `ledger unresolve` on this one first."
        raise InvalidInput(f"{quoted(event.name)} is resolved, so it cannot become another event.", hint)
    if names.arrangement(event.outcomes, other.outcomes) is None:
        message = f"The outcomes differ: {listed(event.outcomes)} here, {listed(other.outcomes)} there."
        raise InvalidInput(message, "Only events with the same outcomes can be joined.")
    for stated in (other.closes, other.known):
        if held := same_day_forecast(state, event, stated):
            raise InvalidInput(
                f"{quoted(other.name)} has only the date {stated}, which does not say whether {held.forecaster}'s "
                f"forecast of {state.calendar.show(held.write.recorded)} was in time.",
                f"Resolve {quoted(event.name)} on its own instead, with --at and the time of day.",
            )


def _refuse_future(state: LedgerState, what: str, stated: str, write: Write) -> None:
    if state.calendar.earliest(stated) > write.recorded:
        show = state.calendar.show
        message = f"The {what} time {show(stated)} is in the future: it is now {show(write.recorded)}."
        raise InvalidInput(message, "Check the date and its time zone.", code="time in the future")


def same_day_forecast(state: LedgerState, event: Event, stated: str) -> Forecast | None:
    """A live forecast that a bare date would make late only because it means the day's start."""
    if not event.forecasts or not times.is_day(stated):
        return None
    first, last = state.calendar.earliest(stated), state.calendar.latest(stated)
    on_the_day = (held for held in event.forecasts if held.live and first <= held.write.recorded <= last)
    return next((held for held in on_the_day if not state.is_late(event, held)), None)


def _spare_same_day(state: LedgerState, event: Event, stated: str) -> None:
    if held := same_day_forecast(state, event, stated):
        raise InvalidInput(
            f"The bare date {stated} does not say whether {held.forecaster}'s forecast of "
            f"{state.calendar.show(held.write.recorded)} was in time.",
            f"Give the time of day too, as in '{stated[:10]} 18:30'.",
        )


def admit_retraction(
    state: LedgerState, write: Write, target: Write, entries: Sequence[EventEntry], latest: Write | None
) -> list[int]:
    """Raise unless `target`, which holds `entries`, may be taken back. Return the events that must then stay shut."""
    if target.command in FINAL_COMMANDS:
        hint = "Start a new ledger instead." if target.command == "init" else "Enter what it took back again."
        raise InvalidInput(f"Write {target.number} is a `{target.command}`, which cannot be retracted.", hint)
    clock_was_wrong = target == latest and target.recorded > write.recorded + CLOCK_SLACK
    now = write.recorded if clock_was_wrong or latest is None else max(write.recorded, latest.recorded)
    shut: dict[int, None] = {}
    for entry in entries:
        event = state.owner(state.events[entry.event])
        if event.is_open(now):
            continue
        if isinstance(entry, Forecast):
            if entry.live and not clock_was_wrong:
                raise TooLate(
                    f"Write {target.number} holds a live forecast on {quoted(event.name)}, whose cut-off was "
                    f"{state.calendar.show(min(event.cutoff, now))}; it is now {state.calendar.show(now)}.",
                    "After its cut-off a live forecast stands. If the event should not count, void it.",
                )
        elif isinstance(entry, Resolution) or (isinstance(entry, Change) and entry.field in ("closes", "same_as")):
            shut[entry.event] = None
    return list(shut)
