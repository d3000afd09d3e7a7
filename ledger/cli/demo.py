"""A tour on a simulated league, in a scratch ledger."""

import gc
import shlex
import tempfile
from pathlib import Path

import click

from ledger import packaged, server
from ledger.cli import console
from ledger.core import times
from ledger.core.access import Actor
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


@click.command(epilog=console.examples("ledger demo", "ledger demo -o season.html", "ledger demo --serve"))
@click.option("-o", "--output", type=click.Path(), metavar="FILE", help="The HTML report. Default: a temporary file.")
@click.option("--serve", is_flag=True, help="Open a simulated league in the browser instead, to click through.")
@click.option("--port", type=click.IntRange(0, 65_535), metavar="N", help="With --serve. Default: any that is free.")
@click.option("--no-browser", is_flag=True, help="With --serve: do not open the page.")
@click.pass_context
def demo(ctx: click.Context, output: str | None, serve: bool, port: int | None, no_browser: bool) -> None:
    """Take a tour on a simulated league.

    It works in a temporary folder, and never touches your own ledger.
    """
    if serve and output:
        raise click.UsageError("--output is for the tour, and cannot go with --serve.")
    if not serve and (port is not None or no_browser):
        raise click.UsageError("--port and --no-browser need --serve.")
    if serve:
        _serve_league(port or 0, open_browser=not no_browser)
    else:
        _take_tour(ctx, output)


def _serve_league(port: int, *, open_browser: bool) -> None:
    """Serve a simulated league until interrupted, and then delete it."""
    server.require_extra()
    from ledger import simulated_league
    from ledger.operations.members import join_link
    from ledger.server.run import run
    from ledger.server.settings import Settings
    from ledger.server.site import Site

    def announce(site: Site) -> None:
        member = simulated_league.MEMBER
        console.show(
            [
                Text(f"Serving a simulated league at {site.settings.address}. Ctrl-C stops it, and deletes it."),
                Text("This link signs in as its organiser, who also plays:"),
                Text(site.host_link, "command"),
                Text(f"This one signs in as {member}, a member. Open it in a private window to try both sides:"),
                Text(join_link(str(site.settings.address), secrets[member]), "command"),
            ]
        )

    with tempfile.TemporaryDirectory(prefix="ledger-demo-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder, "demo.db")
        secrets = simulated_league.simulate(scratch, times.system_clock())
        gc.enable()  # `main` turns the collector off, since other commands are short-lived.
        run(scratch, Actor(simulated_league.VIEWER), Settings(port=port), open_browser=open_browser, announce=announce)


def _take_tour(ctx: click.Context, output: str | None) -> None:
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
