"""A tour on a simulated league, in a scratch ledger."""

import shlex
import tempfile
from pathlib import Path

import click

from ledger import packaged
from ledger.cli import console
from ledger.render.formats.blocks import Text

# What the tour says, and the command that it then runs.
_TOUR = {
    "Before a match, one line records a forecast.": (
        "add 'Cup final' home=0.5 draw=0.28 away=0.22 --ordered --as elo --closes +2h"
    ),
    "After it, one line records the outcome.": "resolve 'Cup final' home --yes",
    "A forecast made once the outcome is known is refused.": "add 'Cup final' home=0.98 draw=0.01 away=0.01 --as elo",
    "The season report says whether it was skill or luck.": "report --as elo --basis history --by season",
}


@click.command(epilog=console.examples("ledger demo", "ledger demo -o season.html"))
@click.option("-o", "--output", type=click.Path(), metavar="FILE", help="The HTML report. Default: a temporary file.")
@click.pass_context
def demo(ctx: click.Context, output: str | None) -> None:
    """Take a tour on a simulated league.

    It works in a temporary folder, and never touches your own ledger.
    """
    from ledger.ledger import Ledger

    scratch = Path(tempfile.mkdtemp(prefix="ledger-demo-")) / "demo.db"
    with Ledger(scratch) as ledger:
        ledger.init(tz="UTC")
        league = ledger.import_(packaged.folder("fixtures") / "simulated_league.csv", history=True, ordered=True)
        contents = f"{league.added:,} simulated forecasts of {league.events:,} simulated matches"
        console.show([Text(f"A scratch ledger holds {contents}.")])
        for caption, line in _TOUR.items():
            click.echo()
            console.show([Text(caption, "heading"), Text(f"$ ledger {line}", "command")])
            click.echo()
            ctx.find_root().command.main(["--db", str(scratch), *shlex.split(line)], "ledger", standalone_mode=False)
        page = Path(output) if output else scratch.with_name("season.html")
        ledger.report(basis="history", by="season").html(page, title="Simulated league: season report")
    click.echo()
    console.show([Text("Open the same report as a page, with every forecaster and the charts:")])
    console.show([Text(str(page), "command")])
    console.show([Text("Or look around:"), Text(f"ledger --db {shlex.quote(str(scratch))} rank", "command")])


COMMANDS = (demo,)
