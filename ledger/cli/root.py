"""The `ledger` group: its own options, and the one place where errors become messages and exit codes."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from ledger import urls
from ledger.cli import console, report
from ledger.errors import InvalidInput, LedgerError

_SECTIONS = {
    "Record": ("add", "ask", "resolve", "void", "unresolve", "event", "note", "undo", "retract", "import"),
    "Look": ("list", "show", "log", "status", "digest", "calendar"),
    "Score": tuple(str(command.name) for command in report.COMMANDS),
    "Prove": ("verify", "checkpoint", "stamp", "bundle"),
    "Share": ("serve", "invite", "revoke", "members"),
    "Keep": ("init", "export", "copy", "demo", "completion"),
}


@contextmanager
def _hiding_passwords() -> Iterator[None]:
    """Hide passwords in click's usage errors, which repeat the words that they reject."""
    try:
        yield
    except click.UsageError as error:
        message = urls.hide_passwords(error.format_message())
        if message == error.format_message():
            raise
        raise click.UsageError(message, error.ctx) from None


class Root(click.Group):
    """The group of all commands. It lists them in sections, and prints errors without a traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _hiding_passwords():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _hiding_passwords():
                return super().invoke(ctx)
        except click.NoSuchOption as error:
            if not any(error.option_name in option.opts for option in self.params):
                raise
            hint = f"Write: ledger {error.option_name} ... {ctx.invoked_subcommand}"
            failure: LedgerError = InvalidInput(f"{error.option_name} goes before the command.", hint)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            if ctx.params["debug"]:
                raise
            failure = _as_ledger_error(error)
        console.print_error(failure)
        raise click.exceptions.Exit(failure.exit_code)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(11), self.commands[name].get_short_help_str(64)) for name in names])


def _as_ledger_error(error: BaseException) -> LedgerError:
    """Return the ledger error to print for any exception."""
    if isinstance(error, LedgerError):
        return error
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return LedgerError("Interrupted.", "A write is kept whole or not at all: see `ledger log`.")
    if isinstance(error, MemoryError):
        return LedgerError("There is not enough memory.", "Nothing was half written. Try a smaller file.")
    if isinstance(error, OSError):
        if error.errno == errno.ENOSPC:
            # What is still buffered would fail again as the interpreter exits.
            with suppress(OSError, ValueError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return LedgerError(f"The system refused: {error}.", "Anything that `ledger log` lists was kept.")
    return LedgerError(
        f"Unexpected {type(error).__name__}.", "Run `ledger verify`; `ledger --debug ...` shows where it arose."
    )


@click.group(
    "ledger",
    cls=Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=console.examples(
        'ledger add "Offer by Friday?" 35% --closes "fri 17:00"',
        'ledger resolve "Offer by Friday?" yes',
        "ledger report",
    ),
)
@click.option(
    "--db",
    metavar="PATH_OR_URL",
    help="A ledger's file, PostgreSQL URL or bundle. Default: LEDGER_DB, else the nearest ledger.db, else your own.",
)
@click.option(
    "--trust", metavar="ROOTS.pem", type=click.Path(), help="Roots for the timestamps of a bundle opened with --db."
)
@click.option("--debug", is_flag=True, help="Show a traceback for errors.")
@click.version_option(package_name="forecast-ledger")
@click.pass_context
def cli(ctx: click.Context, /, **options: Any) -> None:
    """Record forecasts before the event, score them after it, and prove the record.

    With no command, shows what is due and what closes soon.
    """
    if ctx.invoked_subcommand is None:
        from ledger.render.views import events

        console.show(events.today(console.ledger().status()))
