"""The commands that import and export files."""

import io
import sys
from dataclasses import replace
from typing import Any

import click

from ledger.cli import console, record
from ledger.cli.console import examples
from ledger.cli.spelling import COMMAND_LINE
from ledger.wording import Message


@click.command(
    "import",
    epilog=examples(
        "ledger import round12.csv --as elo",
        "ledger import E0.csv --layout football-data --history",
        "ledger import games.csv --history --map event=date,home,away \\",
        "    --map probability=prob --map outcome=won --map closes=date --dry-run",
    ),
)
@click.argument(
    "sources", metavar="FILES...", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False)
)
@click.option(
    "--history", is_flag=True, help="The forecasts were made earlier. They are reported apart from live ones."
)
@click.option(
    "--layout", metavar="NAME|FILE", help="football-data, spi, fatebook, metaculus, hubverse, or a TOML file."
)
@click.option(
    "--map",
    metavar="FIELD=COLUMN",
    multiple=True,
    help="Where a field is. NAME:FIELD=COLUMN gives it to one forecaster; FIELD=\"'TEXT'\" is a constant.",
)
@click.option("--alias", metavar="FROM=TO", multiple=True, help="Translate an outcome, as in H=home or 0.5=void.")
@click.option("--rename", metavar="FROM=TO", multiple=True, help="Respell a cell in events' names, such as a team.")
@click.option("--missing", metavar="TEXT", multiple=True, help="A cell that means none, such as -99 or pending.")
@record.forecaster_option
@record.shared_details
@click.option("--outcomes", metavar="A,B,C", help="The outcomes of new events, in order, or the word number.")
@click.option("--only", metavar="COLUMN=VALUE", multiple=True, help="Take only these rows.")
@click.option("--existing-only", is_flag=True, help="Take only events that the ledger has, and count the rest.")
@click.option("--wide-questions", is_flag=True, help="A row for each forecaster, and a column for each event.")
@click.option("--tz", metavar="ZONE", help="The zone of the file's times. Default: the ledger's.")
@click.option("--percent", is_flag=True, help="Bare numbers are out of 100.")
@click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--day-first", is_flag=True, help="03/04/2027 is 3 April.")
@click.option("--month-first", is_flag=True, help="03/04/2027 is March 4.")
@record.odds_format_option
@record.devig_option
@click.option("--correct", is_flag=True, help="Take outcomes that differ from those on record. Needs --reason.")
@click.option("--reason", metavar="TEXT", help="Why they are corrected. It goes on the record.")
@click.option("--skip-invalid", is_flag=True, help="Take the good rows, and count the others.")
@click.option("--dry-run", is_flag=True, help="Show how the rows are understood, and write nothing.")
@click.option("--format", type=click.Choice(["table", "json"]), help="The summary's format.")
def import_(sources: tuple[str, ...], format: str | None, **options: Any) -> None:
    """Bring in forecasts and outcomes from files.

    Reads CSV, xlsx, Parquet, JSON and JSON Lines; - is standard input. Columns named event,
    forecaster, probability, p_LABEL, odds_LABEL, q_LEVEL, outcome, closes, published, known, series
    or tag_KEY need no --map. All rows are taken or none, and it is safe to repeat.
    """
    from ledger.render.formats.document import Document
    from ledger.render.views import receipts

    summary = console.ledger().import_(*sources, **options)
    summary = replace(summary, notes=tuple(Message(COMMAND_LINE.spell(note.template)) for note in summary.notes))
    console.emit(Document(lambda: receipts.imported(summary), summary), format, None)


@click.command(epilog=examples("ledger export -o forecasts.csv", "ledger export --format json -o record.json"))
@click.option(
    "--format", type=click.Choice(["csv", "json"], case_sensitive=False), help="Default: by the name of -o, else csv."
)
@click.option("-o", "--output", type=click.Path(), metavar="FILE", help="Write to a file.")
def export(format: str | None, output: str | None) -> None:
    """Write the record out, private notes included.

    CSV imports again with the same scores; JSON is every entry.
    """
    ledger = console.ledger()
    if output not in (None, "-"):
        ledger.export(output, format=format)
        console.wrote(output)
    elif sys.stdout.isatty() or not isinstance(sys.stdout, io.TextIOWrapper):
        console.deliver(ledger.export(format=format) or "", None)
    else:
        sys.stdout.reconfigure(encoding="utf-8", newline="", write_through=False)
        ledger.export(sys.stdout, format=format)
        sys.stdout.flush()


COMMANDS = (import_, export)
