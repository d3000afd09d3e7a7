"""Ask a person whether a new name is a slip for an open event's."""

import click

from ledger.cli import console
from ledger.ledger import Ledger
from ledger.render.formats.blocks import Text
from ledger.wording import quoted


def intended_event(ledger: Ledger, name: str) -> str:
    """Return the name, or the handle of the event that was meant by it. Exit if the person cancels."""
    if not console.interactive() or not (similar := ledger.similar(name)):
        return name
    lines = [f"There is no event {quoted(name.strip())}. Did you mean:"]
    lines += [f"{event.handle} {quoted(event.name)}" for event in similar]
    console.show([Text(line) for line in lines])
    answers = {event.handle: event.handle for event in similar} | dict.fromkeys(("n", "new"), name)
    if len(similar) == 1:
        answers |= dict.fromkeys(("u", "use"), similar[0].handle)
    use = "Use that event (u)" if len(similar) == 1 else f"Use one ({', '.join(event.handle for event in similar)})"
    while True:
        answer = click.prompt(f"{use}, create a new one (n), or cancel (c)").strip().lower()
        if answer in answers:
            return answers[answer]
        if answer in ("c", "cancel"):
            click.echo("Nothing was written.", err=True)
            raise click.exceptions.Exit(1)
