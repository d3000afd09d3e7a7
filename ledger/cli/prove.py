"""The commands that prove the record, and copy it."""

import os
from contextlib import suppress
from typing import Any

import click

from ledger.cli import completion, console
from ledger.cli.console import examples
from ledger.errors import InvalidInput


class _Posted(click.Path):
    """A file that holds checkpoints, or a checkpoint itself, as a server's receipt shows it."""

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "FILE|LINE"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from ledger.proof import checkpoint

        with suppress(InvalidInput, ValueError):
            (pasted,) = checkpoint.parse(os.fsencode(value), "")
            return pasted
        return super().convert(value, param, ctx)


_trust = click.option(
    "--trust", metavar="ROOTS.pem", type=click.Path(), help="The root certificates of authorities that you trust."
)


@click.command(epilog=examples("ledger verify --checkpoint posted.txt", "ledger verify season.zip --trust roots.pem"))
@click.argument("bundle", required=False, type=click.Path())
@click.option(
    "--checkpoint", multiple=True, type=_Posted(), help="One that was kept or posted elsewhere, or a file of them."
)
@_trust
@console.formats("table", "json", "markdown")
def verify(format: str | None, output: str | None, **options: Any) -> None:
    """Check every hash, rule and token of a ledger or bundle."""
    from ledger.render.formats.document import Document
    from ledger.render.views import proofs

    result = console.ledger().verify(**options)
    console.emit(Document(lambda: proofs.verification(result), {"ok": result.ok, **vars(result)}), format, output)
    raise click.exceptions.Exit(0 if result.ok else 1)


@click.command(epilog=examples("ledger checkpoint -o posted.txt"))
@click.option("-o", "--output", type=click.Path(), metavar="FILE", help="Write to a file.")
def checkpoint(output: str | None) -> None:
    """Print three lines to post in public before the events."""
    console.deliver(str(console.ledger().checkpoint()), output, public=True)


@click.command(epilog=examples("ledger stamp --authority https://tsa.example.org/tsr", "ledger stamp"))
@click.option("--authority", metavar="URL", help="An RFC 3161 service. Default: the last one used.")
@_trust
@click.option("--timeout", type=click.FloatRange(0.1, 3600), default=20, metavar="SECONDS", help="Default: 20.")
def stamp(**options: Any) -> None:
    """Have an authority timestamp the record so far.

    Only a hash leaves this machine.
    """
    from ledger.render.views import receipts

    console.show(receipts.stamped(console.ledger().stamp(**options)))


@click.command(epilog=examples("ledger bundle -o season.zip", "ledger bundle -o one-match --event ars-che"))
@click.option(
    "-o", "--output", required=True, type=click.Path(), metavar="PATH", help="A new folder, or a name ending in .zip."
)
@click.option(
    "--event", shell_complete=completion.events, help="Prove this event alone, and reveal nothing of the others."
)
@click.option(
    "--checkpoint",
    multiple=True,
    type=_Posted(),
    help="With --event, also prove it against this one.",
)
@click.option("--notes", is_flag=True, help="Include private notes.")
def bundle(**options: Any) -> None:
    """Write the record as files that a stranger can verify."""
    from ledger.render.views import proofs

    console.show(proofs.bundled(console.ledger().bundle(**options)))


@click.command(epilog=examples("ledger copy backup.db", "ledger copy postgresql://owner@db.example.org/forecasts"))
@click.argument("target", metavar="PATH_OR_URL")
def copy(target: str) -> None:
    """Back the ledger up, or move it to or from PostgreSQL."""
    from ledger.render.views import receipts

    console.show(receipts.copied(console.ledger().copy(target)))


COMMANDS = (verify, checkpoint, stamp, bundle, copy)
