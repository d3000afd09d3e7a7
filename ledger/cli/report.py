"""The commands that score."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from ledger.cli import completion, console
from ledger.cli.console import examples
from ledger.scoring.metrics import ALL_METRICS

if TYPE_CHECKING:
    from ledger.render.formats.document import Document


def _choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


_forecasters = click.option(
    "--as", "as_", metavar="NAME", multiple=True, shell_complete=completion.forecasters, help="Only these forecasters."
)
_shared_options = console.stacked(
    click.option(
        "--where",
        metavar="KEY=VALUE",
        multiple=True,
        help="Only events with this tag, series, cluster, team, season, year, month, week or day.",
    ),
    click.option("--season-start", metavar="MM-DD", help="When a season begins, if no tag says. Default: 01-01."),
    click.option("--since", metavar="TIME", help="Only events whose cut-off is at or after this."),
    click.option("--until", metavar="TIME", help="Only events whose cut-off is at or before this."),
    click.option("--basis", type=_choice("live", "history", "merged"), help="Default: each apart."),
    click.option("--common", is_flag=True, help="Only events that every chosen forecaster forecast."),
    click.option(
        "--pick",
        type=_choice("last", "first", "time", "all"),
        help="Which update counts: time weighs each by how long it stood, and all scores each apart. "
        "Default: the last, or the first where an event can be decided early.",
    ),
    click.option("--blend", metavar="NAME=A,B", multiple=True, help="Add a forecaster that is the mean of these."),
    click.option("--lead", metavar="2d", help="Only forecasts made at least this long before the close."),
    click.option("--as-of", metavar="TIME", help="The report as the ledger would have given it then."),
    click.option("--matured", is_flag=True, help="Hold back events whose close is still ahead."),
    click.option("--clip", type=float, metavar="EPS", help="Floor the outcome's probability for log loss."),
    click.option("--brier-scale", type=_choice("half", "sum"), help="0 to 1 (the default), or 0 to 2."),
    click.option("--log", is_flag=True, default=None, help="Score numbers as log(1 + x), so that errors are relative."),
    click.option("--table", metavar="NAME", help="With --format csv, which of the report's tables."),
    console.formats("table", "json", "csv", "markdown", "html"),
)
_by = click.option(
    "--by",
    metavar="KEY",
    multiple=True,
    help="Group by a tag, tags such as home+away, series, cluster, team, season, year, month, week, day, lead, "
    "favourite or published:week. Repeat it to cross keys.",
)
_each = click.option("--each", metavar="KEY", multiple=True, help="Add a breakdown of its own by this key.")
_against = click.option(
    "--against",
    metavar="NAME",
    multiple=True,
    shell_complete=completion.forecasters,
    help="uniform, frequency, hindsight, crowd or a forecaster. Default: the first two.",
)
_metric = click.option("--metric", type=_choice(*ALL_METRICS), help="Default: the ledger's primary metric.")
_notes = click.option("--notes", is_flag=True, help="Put private notes on the HTML page.")
_open = click.option("--open", is_flag=True, help="Put open forecasts and unresolved events on the HTML page.")


class _ReportCommand:
    """Splits a command's options into those that say what to score and those that say how to show it."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._output, self._table = options.pop("output"), options.pop("table")
        self._format = console.chosen_format(options.pop("format"), self._output)
        self.options = {name: value for name, value in options.items() if value not in (None, ())}

    def emit(self, document: "Document", page: Callable[[], str] | None = None, *, private: bool = False) -> None:
        """Print or save a result. `page` makes its HTML, where that differs from the document's."""
        if self._format == "html":
            console.deliver(page() if page else document.render("html"), self._output, public=not private, page=True)
        elif self._format == "csv":
            self._stream(document.csv_pieces(self._table))
            console.show(document.csv_notes(), err=True)
        else:
            console.emit(document, self._format, self._output, self._table)

    def _stream(self, pieces: Iterable[str]) -> None:
        """Print or save text piece by piece, since a report's table can run to hundreds of megabytes."""
        from ledger import outputs

        if self._output in (None, "-"):
            for piece in pieces:
                console.deliver(piece, None)
            return
        with outputs.text_file(self._output, console.ledger().location) as file:
            file.writelines(pieces)
        console.wrote(self._output)


@click.command(
    epilog=examples(
        "ledger report --by season",
        "ledger report --as elo --against bookmaker",
        "ledger report --format html -o season.html",
    )
)
@console.stacked(_by, _each, _against, _metric, _forecasters, _shared_options, _notes, _open)
@click.option("--title", help="The HTML page's title.")
def report(title: str | None, notes: bool, open: bool, **options: Any) -> None:
    """Show skill against the baselines, and how sure it is."""
    command = _ReportCommand(options)
    result = console.ledger().report(**command.options)
    command.emit(result.document(), lambda: result.html(title=title, notes=notes, open=open), private=notes)


@click.command(epilog=examples("ledger compare elo bookmaker"))
@click.argument("a", shell_complete=completion.forecasters)
@click.argument("b", shell_complete=completion.forecasters)
@console.stacked(_by, _each, _metric, _shared_options)
def compare(**options: Any) -> None:
    """Score A against B on the events they share."""
    command = _ReportCommand(options)
    result = console.ledger().compare(**command.options)
    command.emit(result.document(), result.html)


@click.command(epilog=examples("ledger rank --since 2026-08-01", "ledger rank --min-events 1 --missing uniform"))
@click.option("--min-events", type=click.IntRange(0), metavar="N", help="The fewest events that earn a rank.")
@click.option("--missing", type=_choice("uniform"), help="Score an unanswered event as equal chances.")
@console.stacked(_metric, _forecasters, _shared_options)
def rank(**options: Any) -> None:
    """Rank forecasters, even on different events."""
    command = _ReportCommand(options)
    table = console.ledger().rank(**command.options)
    from ledger.render.views import ranking

    command.emit(ranking.document(table))


@click.command(epilog=examples("ledger calibration --as elo", "ledger calibration --by season"))
@console.stacked(_by, _forecasters, _shared_options)
def calibration(**options: Any) -> None:
    """Show whether 70% happens 70% of the time."""
    command = _ReportCommand(options)
    command.emit(console.ledger().calibration(**command.options).document())


@click.command(epilog=examples("ledger accuracy --threshold 0.3"))
@click.option("--threshold", metavar="P", help="Call yes at this chance or more. Default: 0.5.")
@click.option("--positive", metavar="LABEL", help="The outcome to detect. Default: yes, true or 1.")
@console.stacked(_by, _forecasters, _shared_options)
def accuracy(**options: Any) -> None:
    """Show accuracy, precision, recall, F1 and ROC AUC."""
    command = _ReportCommand(options)
    command.emit(console.ledger().accuracy(**command.options).document())


@click.command(epilog=examples("ledger misses --metric log_loss --limit 20"))
@click.option("--limit", type=click.IntRange(0), metavar="N", help="How many; 0 for all. Default: 10.")
@console.stacked(_metric, _forecasters, _shared_options, _notes)
def misses(notes: bool, **options: Any) -> None:
    """List the forecasts that cost most, with their notes."""
    _emit_losses("misses", notes, _ReportCommand(options))


@click.command(epilog=examples("ledger losses -o losses.csv"))
@console.stacked(_forecasters, _shared_options, _notes)
def losses(notes: bool, **options: Any) -> None:
    """List every scored forecast with its losses."""
    _emit_losses("losses", notes, _ReportCommand(options))


def _emit_losses(name: str, notes: bool, command: _ReportCommand) -> None:
    table = getattr(console.ledger(), name)(**command.options)
    from ledger.render.views import forecast_pages
    from ledger.render.views.losses import document

    command.emit(document(table, name), lambda: forecast_pages.page(table, name, notes=notes), private=notes)


@click.command(epilog=examples("ledger forecasts -o forecasts.csv"))
@console.stacked(_forecasters, _shared_options, _open)
def forecasts(open: bool, **options: Any) -> None:
    """List every forecast with its times, tags and chances."""
    command = _ReportCommand(options)
    table = console.ledger().forecasts(**command.options)
    from ledger.render.views.forecasts import document

    command.emit(document(table), lambda: document(table, unresolved=open).render("html"))


@click.command(epilog=examples("ledger audit", "ledger audit --as elo --format csv"))
@console.stacked(_against, _metric, _forecasters, _shared_options, _open)
def audit(open: bool, **options: Any) -> None:
    """List what was set aside or changed after the fact."""
    command = _ReportCommand(options)
    result = console.ledger().audit(**command.options)
    command.emit(result.document(), lambda: result.html(open=open))


@click.command(epilog=examples("ledger check --as churn@v8 --against frequency --min-skill 5%"))
@click.option("--min-skill", metavar="X", help="The least that passes, as 0.05 or 5%. Default: 0.")
@click.option(
    "--min-events", type=click.IntRange(0), metavar="N", help="The fewest events. Default: 20 against a forecaster."
)
@click.option("--min-coverage", metavar="X", help="The least share of the reference's events to be scored.")
@click.option("--require", type=_choice("ahead", "better"), help="The least verdict that passes.")
@console.stacked(_by, _against, _metric, _forecasters, _shared_options)
def check(**options: Any) -> None:
    """Exit 1 if skill is too low, or nothing was scored."""
    from ledger.render.views.check import document

    command = _ReportCommand(options)
    result = console.ledger().check(**command.options)
    command.emit(document(result))
    raise click.exceptions.Exit(0 if result.ok else 1)


COMMANDS = (report, compare, rank, calibration, accuracy, misses, losses, forecasts, check, audit)
