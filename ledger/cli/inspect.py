"""The commands that look at the record."""

from typing import Any

import click

from ledger.cli import console, record
from ledger.cli.console import examples

_limit = click.option(
    "--limit", type=click.IntRange(0), metavar="N", help="How many rows; 0 for all. Default: 50 in a table, else all."
)


def _row_limit(limit: int | None, format: str | None, output: str | None) -> int | None:
    from ledger.render.formats.blocks import MAX_ROWS

    return MAX_ROWS if limit is None and console.chosen_format(format, output) in ("table", "markdown") else limit


@click.command("list", epilog=examples("ledger list --due", "ledger list --search spanish --where work"))
@click.option("--open", is_flag=True, help="Only those not yet resolved.")
@click.option("--due", is_flag=True, help="Only those that are overdue for an outcome.")
@click.option("--resolved", is_flag=True, help="Only those resolved or void.")
@click.option("--search", metavar="TEXT", help="Only those with this in a name, a former name or the title.")
@click.option("--where", metavar="KEY=VALUE", multiple=True, help="Only those with this tag, series or period.")
@_limit
@console.formats()
def list_(limit: int | None, format: str | None, output: str | None, **filters: Any) -> None:
    """List events, each with a handle such as @12."""
    from ledger.render.formats.document import Document
    from ledger.render.views import events

    table = console.ledger().list(limit=_row_limit(limit, format, output), **filters)
    console.emit(Document(lambda: events.event_list(table), table.attrs, {"events": table}), format, output)


@click.command(epilog=examples("ledger show ars-che", "ledger show @12 --format json"))
@record.event_argument
@_limit
@console.formats("table", "json", "markdown")
def show(event: str, limit: int | None, format: str | None, output: str | None) -> None:
    """Show one event, its forecasts and its history."""
    from ledger.render.formats.document import Document
    from ledger.render.views import events

    record = console.ledger().show(event)
    document = Document(lambda: events.event(record, _row_limit(limit, format, output) or None), record)
    console.emit(document, format, output)


@click.command(epilog=examples("ledger log --limit 5"))
@_limit
@console.formats()
def log(limit: int | None, format: str | None, output: str | None) -> None:
    """List the writes, newest first."""
    from ledger.render.formats.document import Document
    from ledger.render.views import events

    table = console.ledger().log(limit=_row_limit(limit, format, output))
    console.emit(Document(lambda: events.log(table), table.attrs, {"writes": table}), format, output)


@click.command(epilog=examples("ledger status"))
@console.formats("table", "json", "markdown")
def status(format: str | None, output: str | None) -> None:
    """Say where the ledger is and what it holds."""
    from ledger.render.formats.document import Document
    from ledger.render.views import events

    summary = console.ledger().status()
    console.emit(Document(lambda: events.status(summary), summary), format, output)


@click.command(epilog=examples("ledger calendar -o forecasts.ics"))
@click.option("-o", "--output", type=click.Path(), metavar="FILE", help="Write to a file, such as forecasts.ics.")
def calendar(output: str | None) -> None:
    """Write closes and due dates for a calendar app.

    Importing a newer file updates the entries of an older one.
    """
    console.deliver(console.ledger().calendar(), output)


@click.command(epilog=examples("ledger digest", "ledger digest --since 30d --format json"))
@click.option("--since", default="7d", metavar="TIME", help="How far back to look for outcomes. Default: 7d.")
@console.formats("table", "json")
def digest(since: str, format: str | None, output: str | None) -> None:
    """Sum up what is due, closes soon and has resolved."""
    from ledger.render.formats.document import Document
    from ledger.render.views.digest import blocks

    format = console.chosen_format(format, output)
    summary = console.ledger().digest(since=since)
    console.deliver(Document(lambda: blocks(summary), summary).render(format), output, for_people=format == "table")


COMMANDS = (list_, show, log, status, calendar, digest)
