"""What commands share: the ledger that they act on, and the terminal."""

import codecs
import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

import click

from ledger.cli.spelling import COMMAND_LINE
from ledger.errors import InvalidInput, LedgerError, TooLate
from ledger.feedback import Feedback
from ledger.render.formats.blocks import Block, visible
from ledger.render.formats.charset import Charset
from ledger.wording import listed

if TYPE_CHECKING:
    from ledger.ledger import Ledger
    from ledger.render.formats.document import Document

F = TypeVar("F", bound=Callable[..., Any])

_SUFFIXES = {".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".htm": "html"}


def examples(*lines: str) -> str:
    """Return the end of a command's help, which shows these example command lines."""
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Combine several option decorators into one."""

    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def formats(*names: str) -> Callable[[F], F]:
    """Return a decorator that adds `--format`, with these choices or the usual four, and `-o`."""
    choice = click.Choice(names or ("table", "json", "csv", "markdown"), case_sensitive=False)
    return stacked(
        click.option("--format", type=choice, help="Default: by the name of -o, else table."),
        click.option("-o", "--output", type=click.Path(), metavar="FILE", help="Write to a file."),
    )


class Terminal(Feedback):
    """Prints messages and progress on standard error. Progress appears once work has taken a while."""

    def __init__(self) -> None:
        self._next_update = time.monotonic() + 1.5
        self._stage = ""

    def say(self, message: str) -> None:
        self.clear()
        click.echo(_charset(sys.stderr).fit(visible(COMMAND_LINE.spell(message))), err=True)

    def progress(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() < self._next_update:
            return
        self._next_update = time.monotonic() + 0.2
        if sys.stderr.isatty():
            click.echo(f"\r{stage} {done / max(total, 1):.0%}".ljust(20), err=True, nl=False)
        elif stage != self._stage:
            click.echo(f"{stage}...", err=True)
        self._stage = stage

    def clear(self) -> None:
        """Wipe the progress line."""
        if self._stage and sys.stderr.isatty():
            click.echo("\r" + " " * 20 + "\r", err=True, nl=False)
        self._stage = ""


def _feedback() -> Terminal:
    return click.get_current_context().find_root().ensure_object(Terminal)


def ledger() -> "Ledger":
    """Open the ledger that --db names. It is closed when the command ends."""
    from ledger.ledger import Ledger

    root = click.get_current_context().find_root()
    options = {name: root.params[name] for name in ("db", "trust", "plain_http")}
    return root.with_resource(Ledger(**options, feedback=_feedback()))


def is_served() -> bool:
    """Return whether --db names a server."""
    from ledger.store import location

    return location.served(click.get_current_context().find_root().params["db"]) is not None


def interactive() -> bool:
    """Return whether someone is there to answer a question."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def _charset(stream: TextIO | None) -> Charset:
    """Return what a stream can show.

    Python writes UTF-8 in the C locale. That keeps users' text whole, but whoever chose that locale gets plain bars.
    """
    locale = os.environ.get("LC_ALL") or os.environ.get("LANG")
    is_encoding_chosen = os.environ.get("PYTHONIOENCODING") or os.environ.get("PYTHONUTF8")
    in_c_locale = locale in ("C", "POSIX") and bool(sys.flags.utf8_mode) and not is_encoding_chosen
    return Charset(codecs.lookup(getattr(stream, "encoding", None) or "utf-8").name, plain=in_c_locale)


def _stdout_options() -> dict[str, Any]:
    """Return the rendering options that suit standard output. A pipe gets the default width, and no colour."""
    charset = _charset(sys.stdout)
    if sys.stdout is None or not sys.stdout.isatty():
        return {"charset": charset}
    color = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return {"width": max(min(shutil.get_terminal_size().columns, 120), 40), "color": color, "charset": charset}


def show(blocks: Sequence[Block], *, err: bool = False) -> None:
    """Print blocks on standard output, or on standard error with `err`."""
    from ledger.render.formats import terminal

    _feedback().clear()
    options = {"charset": _charset(sys.stderr)} if err else _stdout_options()
    click.echo(terminal.render(blocks, **options), nl=False, err=err)


def print_error(error: LedgerError) -> None:
    """Print an error and its hint."""
    message, hint = error.message_template, error.hint_template
    _feedback().say(f"{'Refused' if isinstance(error, TooLate) else 'Error'}: {message}" + (hint and f"\nHint: {hint}"))


def chosen_format(format: str | None, output: str | None) -> str:
    """Return the format asked for, or else the one that the output's suffix implies, if the command offers it."""
    option = next(param for param in click.get_current_context().command.params if param.name == "format")
    implied = _SUFFIXES.get(Path(output or "").suffix.lower())
    choices = getattr(option.type, "choices", ())
    if format is None and implied and implied not in choices:
        raise InvalidInput(f"This command cannot write {output} as {implied}.", f"Its formats are {listed(choices)}.")
    return format or implied or "table"


def emit(document: "Document", format: str | None, output: str | None, table: str | None = None) -> None:
    """Print a result in any format but HTML, or save it in a private file."""
    format = chosen_format(format, output)
    text = document.render(format, table=table, **(_stdout_options() if output in (None, "-") else {}))
    deliver(text, output, for_people=format == "table")
    if format == "csv":
        show(document.csv_notes(), err=True)


def deliver(
    text: str, output: str | None, *, for_people: bool = False, public: bool = False, page: bool = False
) -> None:
    """Write text to the file `output`, or to standard output if that is None or "-".

    Piped text is UTF-8 unless it is `for_people`, who get their locale's encoding. `public` and `page` are as in
    `outputs.text_file`.
    """
    from ledger import outputs

    _feedback().clear()
    if output is None or output == "-":
        click.echo(text if for_people else visible(text) if sys.stdout.isatty() else text.encode(), nl=False)
        return
    with outputs.text_file(output, ledger().location, public=public, page=page) as file:
        file.write(text)
    wrote(output)


def wrote(output: object) -> None:
    """Say where a result went."""
    _feedback().say(f"Wrote {output}")
