"""Asking for outcomes at a terminal. Without one, nothing here waits for input."""

from typing import Any

import click

from ledger.analysis.reminders import DUE, IDLE, IDLE_DAYS
from ledger.cli import console
from ledger.core import names, times
from ledger.errors import InvalidInput
from ledger.ledger import Ledger
from ledger.parsing.times import TimeReader
from ledger.render.formats.blocks import MAX_ROWS, Text, visible
from ledger.render.views import events, receipts
from ledger.reports.events import COUNTS, EventRecord
from ledger.wording import quoted

_ACTIONS = ("skip", "snooze", "void", "quit")
_SNOOZE = "+1w"
_NOTHING_DUE = Text("Nothing is due. `ledger list --open` shows what is waiting.")


def confirm_early(ledger: Ledger, event: str) -> None:
    """Ask a person to confirm resolving before the close and the due date. Exit if they decline."""
    if not console.interactive():
        return
    record = ledger.show(event)
    if record.state != "open" or record.closes is None or record.is_due:
        return
    question = f"{quoted(record.name)} does not close until {times.show(record.closes)}. Resolve it now?"
    if not click.confirm(visible(question)):
        click.echo("Nothing was written.", err=True)
        raise click.exceptions.Exit(1)


def walk(ledger: Ledger) -> None:
    """Ask for the outcome of each event that is due, and then of each that has been idle."""
    if not console.interactive():
        due = ledger.list(due=True, limit=MAX_ROWS)
        console.show([_NOTHING_DUE] if due.empty else events.event_list(due))
        if not due.empty:
            raise InvalidInput(
                "There is no terminal at which to ask for the outcomes.", "Run: ledger resolve EVENT OUTCOME"
            )
        return
    waiting = ledger.list(open=True)
    queue = [(handle, why) for why in (DUE, IDLE) for handle in waiting["handle"][waiting["reminder"] == why]]
    if not queue:
        console.show([_NOTHING_DUE])
    for number, (handle, why) in enumerate(queue, 1):
        record = ledger.show(handle)  # Someone else may have dealt with it in the meantime.
        is_idle = why == IDLE and record.state == "open" and not (record.due or record.closes)
        if (record.is_due or is_idle) and not _ask(ledger, record, f"[{number}/{len(queue)}] ", {}, is_idle=is_idle):
            break


def ask_one(ledger: Ledger, event: str, yes: bool, options: dict[str, Any]) -> None:
    """Ask for one event's outcome."""
    record = ledger.show(event)
    if not console.interactive():
        hint = f"Add one of: {events.outcomes_in_words(record)}." if record.outcomes else "Add the number."
        raise InvalidInput(f"No outcome is given for {quoted(record.name)}.", hint)
    if not yes:
        confirm_early(ledger, event)
    _ask(ledger, record, "", options)


def _ask(ledger: Ledger, record: EventRecord, place: str, options: dict[str, Any], *, is_idle: bool = False) -> bool:
    """Ask for an outcome, and return whether to go on. An answer that is a label is never taken for an action."""
    scored = [forecast for forecast in record.forecasts if forecast.status == COUNTS]
    forecasts = [f"{forecast.forecaster}: {events.forecast_in_words(forecast, record.unit)}" for forecast in scored[:3]]
    idle = f"No close or due date, and no update for {IDLE_DAYS} days or more." if is_idle else ""
    about = [record.title, idle, *_dates(record), *forecasts]
    click.echo()
    console.show([Text(f"{place}{record.handle} {record.name}", "heading"), *(Text(line) for line in about if line)])
    while True:
        question = f"Outcome ({events.outcomes_in_words(record)}), or skip, snooze, void, quit"
        answer = click.prompt(visible(question), default="", show_default=False).strip()
        first_word, _, until = answer.lower().partition(" ")
        action = next((word for word in _ACTIONS if word.startswith(first_word)), None)
        if until and action != "snooze":
            action = None
        try:
            if action is None or names.position(record.outcomes, answer) is not None:
                receipt = ledger.resolve(record.handle, answer, **options)
                console.show([*events.resolved(receipt), *receipts.stated_times(receipt)])
            elif action == "void":
                console.show(events.resolved(ledger.void(record.handle, reason=click.prompt("Reason"))))
            elif action == "snooze":
                _snooze(ledger, record, answer.partition(" ")[2].strip() or click.prompt("Until", default=_SNOOZE))
            else:
                return action == "skip"
        except InvalidInput as error:
            console.print_error(error)
        else:
            return True


def _dates(record: EventRecord) -> list[str]:
    lines = [f"Due {times.show_with_weekday(record.due)}"] if record.due else []
    if not record.closes:
        return lines
    closes = times.show_with_weekday(record.closes)
    if record.state == "open":
        return [*lines, f"Takes forecasts until {closes}, or until it is resolved"]
    return [*lines, f"Closes {closes}"]


def _snooze(ledger: Ledger, record: EventRecord, until: str) -> None:
    """Move an event's due date to a time that is still ahead."""
    calendar, now = times.Calendar(record.zone), times.system_clock()
    stated = TimeReader(calendar.zone, calendar.zone).typed(until, now, ahead=True)
    if not stated or calendar.earliest(stated) <= now:
        raise InvalidInput(f"{quoted(until)} is not in the future.", "Snooze until a time such as +3d or friday.")
    receipt = ledger.event(record.handle, due=until)
    due = times.show_with_weekday(receipt.event.due)
    console.show([Text(f"Snoozed until {due} {receipts.write_label(receipt.write)}.")])
