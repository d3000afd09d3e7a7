"""The commands that serve a ledger, and say who may sign in to it."""

import gc
from importlib.util import find_spec
from typing import Any

import click

from ledger.cli import console
from ledger.cli.console import examples
from ledger.core.access import INVITED_ROLES
from ledger.parsing.addresses import DEFAULT_PORT


@click.command(epilog=examples("ledger serve", "ledger serve --url https://league.example.org --stamp-every 1h"))
@click.option("--port", type=click.IntRange(0, 65_535), default=DEFAULT_PORT, metavar="N", help="Default: 8765.")
@click.option("--host", default="127.0.0.1", help="The interface to listen on. Default: this machine alone.")
@click.option("--url", help="The address at which members reach it, behind a TLS proxy.")
@click.option("--public", is_flag=True, help="Let anyone read the standings and closed questions.")
@click.option("--plain-http", is_flag=True, help="Allow HTTP beyond this machine, where others can read secrets.")
@click.option("--stamp-every", metavar="1h", help="Timestamp the record this often, at the last authority used.")
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
def serve(**options: Any) -> None:
    """Serve the ledger to browsers, phones and programs."""
    gc.enable()  # `main` turns the collector off, since other commands are short-lived.
    console.ledger().serve(**options)


@click.command(
    epilog=examples("ledger invite ann --url https://league.example.org", "ledger invite bob --role organiser")
)
@click.argument("name")
@click.option(
    "--role", type=click.Choice(INVITED_ROLES, case_sensitive=False), help="Default: the one they have, else member."
)
@click.option("--url", help="The server's address, for the link. Default: that of the last invitation.")
@click.option("--format", type=click.Choice(["table", "json"], case_sensitive=False), help="The receipt's format.")
def invite(format: str | None, **options: Any) -> None:
    """Make the link with which someone signs in.

    Inviting a name again replaces its link.
    """
    from ledger.render.formats.document import Document
    from ledger.render.views.members import invited

    receipt = console.ledger().invite(**options)
    console.emit(Document(lambda: invited(receipt), receipt), format, None)
    if format != "json" and console.interactive() and find_spec("segno"):
        import segno

        segno.make_qr(receipt.link).terminal(compact=True)


@click.command(epilog=examples("ledger revoke ann"))
@click.argument("name")
def revoke(name: str) -> None:
    """End someone's link and sign them out."""
    from ledger.render.views.members import revoked

    console.show(revoked(console.ledger().revoke(name)))


@click.command(epilog=examples("ledger members"))
@console.formats("table", "json", "markdown")
def members(format: str | None, output: str | None) -> None:
    """List those who can sign in."""
    from ledger.render.formats.document import Document
    from ledger.render.views.members import member_list

    listed = console.ledger().members()
    console.emit(Document(lambda: member_list(listed), {"members": listed}), format, output)


COMMANDS = (serve, invite, revoke, members)
