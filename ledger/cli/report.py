"""The commands that score."""

from typing import Any

import click

from ledger.cli import completion, console, record
from ledger.cli.console import examples

_whom = click.option(
    "--as", "as_", metavar="NAME", multiple=True, shell_complete=completion.forecasters, help="Only these forecasters."
)
_which = console.stacked(
    click.option(
        "--where",
        metavar="KEY=VALUE",
        multiple=True,
        help="Only events with this tag, series, cluster, year, month or week.",
    ),
    click.option("--since", metavar="TIME", help="Only events whose cut-off is at or after this."),
    click.option("--until", metavar="TIME", help="Only events whose cut-off is at or before this."),
    click.option(
        "--basis", type=click.Choice(["live", "history", "merged"], case_sensitive=False), help="Default: each apart."
    ),
    click.option("--common", is_flag=True, help="Only events that every chosen forecaster forecast."),
    click.option(
        "--pick",
        type=click.Choice(["last", "first"], case_sensitive=False),
        help="Which update counts. Default: the last, or the first where an event can be decided early.",
    ),
    click.option("--lead", metavar="2d", help="Only forecasts made at least this long before the close."),
    click.option("--as-of", metavar="TIME", help="The report as the ledger would have given it then."),
    click.option("--matured", is_flag=True, help="Hold back events whose close is still ahead."),
    click.option("--clip", type=float, metavar="EPS", help="Floor the outcome's probability for log loss."),
    click.option(
        "--brier-scale",
        type=click.Choice(["half", "sum"], case_sensitive=False),
        default="half",
        help="0 to 1 (the default), or 0 to 2.",
    ),
    click.option("--table", metavar="NAME", help="With --format csv, which of the report's tables."),
)
_selection = console.stacked(_whom, _which)
_by = click.option("--by", metavar="KEY", multiple=True, help="Group by a tag, series, cluster, year, month or week.")
_against = click.option(
    "--against", metavar="NAME", multiple=True, shell_complete=completion.forecasters,
    help="uniform, frequency, hindsight or a forecaster. Default: the first two.",
)  # fmt: skip
_metric = click.option("--metric", type=record.METRIC, help="Default: the ledger's primary metric.")
_notes = click.option("--notes", is_flag=True, help="Put private notes on the HTML page.")
_formats = console.formats("table", "json", "csv", "markdown", "html")


def _delivery(options: dict[str, Any]) -> dict[str, Any]:
    """Take out the options that say how a result is shown, and the repeatable ones that were not given."""
    for name in [name for name, value in options.items() if value == ()]:
        del options[name]
    return {name: options.pop(name) for name in ("format", "output", "table")}


@click.command(
    epilog=examples(
        "ledger report --by season",
        "ledger report --as elo --against bookmaker",
        "ledger report --format html -o season.html",
    )
)
@_by
@_against
@_metric
@_selection
@_formats
@click.option("--title", help="The HTML page's title.")
@_notes
@click.option("--open", is_flag=True, help="List open forecasts, and name unresolved events, on the HTML page.")
def report(title: str | None, notes: bool, open: bool, **options: Any) -> None:
    """Show skill against the baselines, and how sure it is."""
    shown = _delivery(options)
    result = console.ledger().report(**options)
    if console.chosen_format(shown["format"], shown["output"]) == "html":
        console.deliver(result.html(title=title, notes=notes, open=open), shown["output"], public=not notes, page=True)
    else:
        console.emit(result.document(), **shown)


@click.command(epilog=examples("ledger compare elo bookmaker"))
@click.argument("a", shell_complete=completion.forecasters)
@click.argument("b", shell_complete=completion.forecasters)
@_by
@_metric
@_which
@_formats
def compare(**options: Any) -> None:
    """Score A against B on the events they share."""
    shown = _delivery(options)
    result = console.ledger().compare(**options)
    if console.chosen_format(shown["format"], shown["output"]) == "html":
        console.deliver(result.html(), shown["output"], public=True, page=True)
    else:
        console.emit(result.document(), **shown)


@click.command(epilog=examples("ledger rank --since 2026-08-01"))
@_metric
@_selection
@_formats
def rank(**options: Any) -> None:
    """Rank forecasters, even on different events."""
    from ledger.render.views import analysis

    shown = _delivery(options)
    console.emit(analysis.rank(console.ledger().rank(**options)), **shown)


@click.command(epilog=examples("ledger calibration --as elo"))
@_selection
@_formats
def calibration(**options: Any) -> None:
    """Show whether 70% happens 70% of the time."""
    shown = _delivery(options)
    console.emit(console.ledger().calibration(**options).document(), **shown)


@click.command(epilog=examples("ledger accuracy --threshold 0.3"))
@click.option("--threshold", default="0.5", metavar="P", help="Call yes at this chance or more. Default: 0.5.")
@_selection
@_formats
def accuracy(**options: Any) -> None:
    """Show accuracy, precision, recall and F1."""
    shown = _delivery(options)
    console.emit(console.ledger().accuracy(**options).document(), **shown)


@click.command(epilog=examples("ledger misses --metric log_loss --limit 20"))
@_metric
@click.option("--limit", type=click.IntRange(0), default=10, help="How many; 0 for all. Default: 10.")
@_selection
@_formats
@_notes
def misses(notes: bool, **options: Any) -> None:
    """List the forecasts that cost most, with their notes."""
    _emit_losses("misses", notes, options)


@click.command(epilog=examples("ledger losses -o losses.csv"))
@_selection
@_formats
@_notes
def losses(notes: bool, **options: Any) -> None:
    """List every scored forecast with its losses."""
    _emit_losses("losses", notes, options)


def _emit_losses(name: str, notes: bool, options: dict[str, Any]) -> None:
    from ledger.render.views import analysis

    shown = _delivery(options)
    notes = notes or console.chosen_format(shown["format"], shown["output"]) != "html"
    table = getattr(console.ledger(), name)(**options)
    console.emit(analysis.losses(table, name, notes=notes), **shown, public=not notes)


@click.command(epilog=examples("ledger audit", "ledger audit --as elo --format csv"))
@_against
@_metric
@_selection
@_formats
@click.option("--open", is_flag=True, help="Name unresolved events on the HTML page.")
def audit(open: bool, **options: Any) -> None:
    """List what was set aside or changed after the fact."""
    shown = _delivery(options)
    result = console.ledger().audit(**options)
    as_page = console.chosen_format(shown["format"], shown["output"]) == "html"
    console.emit(result.page(open=open) if as_page else result.document(), **shown)


@click.command(epilog=examples("ledger check --as churn@v8 --against frequency --min-skill 5%"))
@click.option("--min-skill", default="0", metavar="X", help="The least that passes, as 0.05 or 5%. Default: 0.")
@click.option(
    "--min-events", type=click.IntRange(0), metavar="N", help="The fewest events. Default: 20 against a forecaster."
)
@click.option(
    "--min-coverage", default="0", metavar="X", help="The least share of the reference's events to be scored."
)
@click.option(
    "--require", type=click.Choice(["ahead", "better"], case_sensitive=False), help="The least verdict that passes."
)
@_against
@_metric
@_selection
@_formats
def check(**options: Any) -> None:
    """Exit 1 if skill is too low, or nothing was scored."""
    from ledger.render.views import skill

    shown = _delivery(options)
    result = console.ledger().check(**options)
    console.emit(skill.check(result), **shown)
    raise click.exceptions.Exit(0 if result.ok else 1)


COMMANDS = (report, compare, rank, calibration, accuracy, misses, losses, check, audit)
