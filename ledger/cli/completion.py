"""Shell completion of commands, events, outcomes and forecasters."""

import os
import shlex
from collections.abc import Callable
from typing import Literal

import click

from ledger.cli import console
from ledger.errors import LedgerError
from ledger.feedback import Feedback

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


class _NoWaiting(Feedback):
    def say(self, message: str) -> None:
        """Give up instead of saying why there is a wait, since a shell must not hang behind another command."""
        raise LedgerError(message)


def _completer(what: Literal["event", "forecaster", "outcome"]) -> Completer:
    def complete(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
        from ledger.ledger import Ledger

        try:
            given = ctx.find_root().params
            with Ledger(given.get("db"), plain_http=bool(given.get("plain_http")), feedback=_NoWaiting()) as ledger:
                suggestions = ledger.complete(what, start, ctx.params.get("event") or "")
        except LedgerError:
            return []
        # Bash puts a suggestion on the line as it is; the other shells quote it themselves.
        bash = any(value == "bash_complete" for name, value in os.environ.items() if name.endswith("_COMPLETE"))
        return [shlex.quote(name) if bash else name for name in suggestions if name.isprintable()]

    return complete


events, forecasters, outcomes = _completer("event"), _completer("forecaster"), _completer("outcome")


@click.command(
    epilog=console.examples('eval "$(ledger completion bash)"    # in ~/.bashrc', "ledger completion fish | source")
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete names."""
    from click.shell_completion import get_completion_class

    root = ctx.find_root()
    name = root.info_name if root.info_name == "forecast-ledger" else "ledger"
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(root.command, {}, name, f"_{name}_COMPLETE".replace("-", "_").upper()).source())


COMMANDS = (completion,)
