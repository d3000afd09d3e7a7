"""Asking for outcomes at a terminal. Without one, nothing here waits for input."""

from typing import Any

import click

from ledger.cli import console
from ledger.core import names, times
from ledger.errors import InvalidInput
from ledger.ledger import Ledger
from ledger.render.formats.blocks import MAX_ROWS, Text, visible
from ledger.render.views import events
from ledger.reports.events import COUNTS, EventRecord
from ledger.wording import quoted

_ACTIONS = ("skip", "void", "quit")


def confirm_early(ledger: Ledger, event: str) -> None:
    """Ask a person to confirm resolving before the close, which shuts the event for good. Exit if they decline."""
    if not console.interactive():
        return
    record = ledger.show(event)
    if record.state != "open" or record.closes is None:
        return
    question = f"{quoted(record.name)} does not close until {times.show(record.closes)}. Resolve it now?"
    if not click.confirm(visible(question)):
        click.echo("Nothing was written.", err=True)
        raise click.exceptions.Exit(1)


def walk(ledger: Ledger) -> None:
    """Ask for the outcome of each event that is due."""
    due = ledger.list(due=True, limit=None if console.interactive() else MAX_ROWS)
    if due.empty:
        console.show([Text("Nothing is due. `ledger list --open` shows what is waiting.")])
    elif not console.interactive():
        console.show(events.event_list(due))
        raise InvalidInput(
            "There is no terminal at which to ask for the outcomes.", "Run: ledger resolve EVENT OUTCOME"
        )
    for number, handle in enumerate(due["handle"], 1):
        record = ledger.show(handle)
        if record.state == "due" and not _ask(ledger, record, f"[{number}/{len(due)}] ", {}):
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


def _ask(ledger: Ledger, record: EventRecord, place: str, options: dict[str, Any]) -> bool:
    """Ask for an outcome, and return whether to go on. An answer that is a label is never taken for an action."""
    scored = [forecast for forecast in record.forecasts if forecast.status == COUNTS]
    forecasts = [f"{forecast.forecaster}: {events.forecast_in_words(forecast, record.unit)}" for forecast in scored[:3]]
    about = [record.title, f"Closes {times.show(record.closes)}" if record.closes else "", *forecasts]
    click.echo()
    console.show([Text(f"{place}{record.handle} {record.name}", "heading"), *(Text(line) for line in about if line)])
    while True:
        question = f"Outcome ({events.outcomes_in_words(record)}), or skip, void, quit"
        answer = click.prompt(visible(question), default="", show_default=False).strip()
        action = next((word for word in _ACTIONS if word.startswith(answer.lower())), None)
        try:
            if action is None or names.position(record.outcomes, answer) is not None:
                console.show(events.resolved(ledger.resolve(record.handle, answer, **options)))
            elif action == "void":
                console.show(events.resolved(ledger.void(record.handle, reason=click.prompt("Reason"))))
            else:
                return action == "skip"
        except InvalidInput as error:
            console.print_error(error)
        else:
            return True
