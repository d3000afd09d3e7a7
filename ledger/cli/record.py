"""The commands that record."""

import re
from typing import TYPE_CHECKING, Any

import click

from ledger.cli import completion, console
from ledger.cli.console import examples
from ledger.core.kinds import DEVIG_METHODS
from ledger.errors import InvalidInput
from ledger.parsing.probabilities import ODDS_FORMATS, is_one_in
from ledger.parsing.quantiles import is_range
from ledger.render.formats.blocks import Text
from ledger.scoring.metrics import METRICS

if TYPE_CHECKING:
    from ledger.operations.receipts import Added, Asked

METRIC = click.Choice(list(METRICS), case_sensitive=False)

_NEGATIVE = re.compile(r"-\.?[0-9]")


class _TakesNegativeNumbers(click.Command):
    """A command whose arguments may be like -3 or -5..2, which click would take for options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        take_a_value = {name for option in options if not option.is_flag for name in option.opts}
        # A space in front hides the sign from click, and is trimmed like any other.
        spaced = [
            f" {word}" if _NEGATIVE.match(word) and previous not in take_a_value else word
            for previous, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, spaced)


event_argument = click.argument("event", shell_complete=completion.events)
forecaster_option = click.option(
    "--as",
    "as_",
    metavar="NAME",
    shell_complete=completion.forecasters,
    help="The forecaster. Default: LEDGER_FORECASTER, else your login name.",
)
devig_option = click.option(
    "--devig",
    type=click.Choice(DEVIG_METHODS, case_sensitive=False),
    help="How odds lose their margin. Default: power.",
)
odds_format_option = click.option(
    "--odds-format",
    type=click.Choice(ODDS_FORMATS, case_sensitive=False),
    help="How to read bare numbers. Default: decimal, but +150 is American and 5/2 fractional.",
)
shared_details = console.stacked(
    click.option("--closes", metavar="TIME", help="No forecast after this: 2027-01-09 15:00, +3d, fri 17:00."),
    click.option("--series", metavar="NAME", help="The pool whose past outcomes make the baseline."),
    click.option(
        "--tag", metavar="KEY=VALUE", multiple=True, help="To filter and group by. A bare word means word=yes."
    ),
    click.option("--ordered", is_flag=True, help="The outcomes have an order, so RPS applies."),
)
_details = console.stacked(
    shared_details,
    click.option("--due", metavar="TIME", help="When to be asked for the outcome. It locks nothing."),
    click.option(
        "--opens", metavar="TIME", help="When a rolling event's scoring starts. Default: when the event is created."
    ),
    click.option("--title", help="A longer name."),
    click.option("--unit", metavar="NAME", help="What a number counts, such as books."),
    click.option("--cluster", metavar="NAME", help="Events that stand or fall together share one."),
)
_ROLLING = "Score each update for as long as it stands. The event needs a close."
_reason = click.option("--reason", required=True, help="Why. It goes on the public record.")
_note = click.option("--note", help="A private note.")


@click.command(epilog=examples("ledger init --tz Europe/London --metric log_loss"))
@click.option("--tz", metavar="ZONE", help="The zone of times that name none. Default: this machine's.")
@click.option("--metric", type=METRIC, help="The score that headlines use. Default: brier.")
def init(**options: Any) -> None:
    """Start a ledger in this folder, or at --db."""
    from ledger.render.views import receipts

    console.show(receipts.created(console.ledger().init(**options)))


@click.command(
    cls=_TakesNegativeNumbers,
    epilog=examples(
        'ledger add "Offer by Friday?" 35% --closes "fri 17:00" --tag work',
        "ledger add ars-che home=0.48 draw=0.27 away=0.25 --ordered --as elo",
        "ledger add ars-che --odds home=2.05 draw=3.5 away=3.8 --as bookmaker",
        'ledger add "Books this year" 8..15 --unit books',
        "ledger add cases --quantiles 0.05=120 0.5=300 0.95=900",
    ),
)
@event_argument
@click.argument("forecast", nargs=-1, required=True, shell_complete=completion.outcomes)
@click.option("--odds", is_flag=True, help="The values are odds.")
@click.option("--quantiles", is_flag=True, help="The values are a number's quantiles: LEVEL=VALUE, up to 1,000.")
@click.option("--range", metavar="CHANCE", help="The chance that a range holds the outcome. Default: 80%.")
@odds_format_option
@devig_option
@forecaster_option
@_details
@click.option("--rolling", is_flag=True, help=_ROLLING)
@click.option("--published", metavar="TIME", help="When it first appeared elsewhere. It changes no cut-off.")
@_note
def add(event: str, forecast: tuple[str, ...], odds: bool, quantiles: bool, devig: str | None, **options: Any) -> None:
    """Record a forecast, creating its event if need be.

    FORECAST is the chance of yes (0.7, 70% or 1 in 200), or LABEL=CHANCE for each outcome,
    of which one may be LABEL=rest.
    For a number it is a range, LOW..HIGH or LOW..MEDIAN..HIGH.
    """
    from ledger.cli import typos
    from ledger.render.views import receipts

    if devig and not odds:
        raise InvalidInput("--devig applies to odds.", "Add --odds, or leave it out.")
    if odds and quantiles:
        raise InvalidInput("The values cannot be both odds and quantiles.", "Give --odds or --quantiles.")
    given: dict[str, Any] = {"odds" if odds else "quantiles" if quantiles else "probability": _values(forecast)}
    ledger = console.ledger()
    receipt = ledger.add(typos.intended_event(ledger, event), **given, devig=devig or "power", **options)
    console.show(receipts.added(receipt))
    if receipt.checkpoint and console.is_served():
        advice = "Keep this checkpoint. With it, `ledger verify` can show that your forecast is unchanged:"
        console.show([Text(advice), Text(receipt.checkpoint.line, "command")])
    _point_out_slips(receipt)


@click.command(
    epilog=examples(
        'ledger ask "Offer by Friday?" --closes "fri 17:00"',
        "ledger ask ars-che --outcomes home,draw,away --ordered",
        'ledger ask "Books this year" --outcomes number --unit books',
    )
)
@event_argument
@click.option("--outcomes", metavar="A,B,C|number", help="What it can resolve as. Default: yes,no.")
@_details
@click.option("--rolling", is_flag=True, help=_ROLLING)
def ask(event: str, **options: Any) -> None:
    """Create an event with no forecast."""
    from ledger.cli import typos
    from ledger.render.views import receipts

    ledger = console.ledger()
    receipt = ledger.ask(typos.intended_event(ledger, event), **options)
    console.show(receipts.asked(receipt))
    _point_out_slips(receipt)


def _point_out_slips(receipt: "Added | Asked") -> None:
    """Say if a new event's name may be a slip. A person at a terminal has been asked already."""
    from ledger.render.views import receipts

    if receipt.similar and not console.interactive():
        console.show(receipts.possible_slips(receipt), err=True)


def _values(words: tuple[str, ...]) -> str | dict[str, str]:
    if words[1:] in ((), ("%",)) and "=" not in words[0]:
        return "".join(words)
    if is_one_in(" ".join(words)):
        return " ".join(words)
    if is_range(spaced := " ".join(words)) and "=" not in spaced:
        return spaced
    pairs = [word.rpartition("=") for word in words]
    if not all(equals for _, equals, _ in pairs):
        hint = "Put quotes around a name with spaces, and write several outcomes as home=0.5 draw=0.3 away=0.2."
        raise InvalidInput(
            f"The forecast {' '.join(words)[:100]!r} is neither one probability, a range nor LABEL=CHANCE pairs.", hint
        )
    values = {label: value.rstrip(",") for label, _, value in pairs}
    if len(values) < len(pairs):
        raise InvalidInput("An outcome or a level is given twice.", "Give each once.")
    return values


@click.command(
    cls=_TakesNegativeNumbers,
    epilog=examples(
        "ledger resolve ars-che home",
        'ledger resolve "Books this year" 12',
        'ledger resolve ars-che draw --correct --reason "score after 90 minutes"',
        "ledger resolve",
    ),
)
@click.argument("event", required=False, shell_complete=completion.events)
@click.argument("outcome", required=False, shell_complete=completion.outcomes)
@click.option("--at", metavar="TIME", help="When the outcome became known. Later forecasts become late.")
@_note
@click.option("--correct", is_flag=True, help="Replace the resolution that stands.")
@click.option("--reason", help="Why it is corrected. It goes on the public record.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before resolving ahead of the close.")
def resolve(event: str | None, outcome: str | None, yes: bool, **options: Any) -> None:
    """Record an outcome, or walk through those that are due.

    EVENT is its name or a handle such as @12. OUTCOME is yes or no, one of its labels, or the number.
    """
    from ledger.cli import prompts
    from ledger.render.views import events, receipts

    ledger = console.ledger()
    if event is None:
        if any(options.values()):
            raise InvalidInput("--at, --note, --correct and --reason apply to one event.", "Name it and its outcome.")
        prompts.walk(ledger)
    elif outcome is None:
        prompts.ask_one(ledger, event, yes, options)
    else:
        if not yes:
            prompts.confirm_early(ledger, event)
        receipt = ledger.resolve(event, outcome, **options)
        console.show([*events.resolved(receipt), *receipts.stated_times(receipt)])


@click.command(epilog=examples('ledger void ars-che --reason "abandoned at half time"'))
@event_argument
@_reason
def void(event: str, reason: str) -> None:
    """Leave an event out of every score."""
    from ledger.render.views import events

    console.show(events.resolved(console.ledger().void(event, reason=reason)))


@click.command(epilog=examples('ledger unresolve ars-che --reason "under appeal"'))
@event_argument
@_reason
def unresolve(event: str, reason: str) -> None:
    """Withdraw a resolution. The event stays shut."""
    from ledger.render.views import events

    console.show(events.resolved(console.ledger().unresolve(event, reason=reason)))


@click.command(
    "event",
    epilog=examples('ledger event ars-che --closes "+2d" --tag derby', "ledger event ars-chee --same-as ars-che"),
)
@event_argument
@_details
@click.option("--rolling/--no-rolling", default=None, help=_ROLLING)
@click.option("--rename", metavar="NAME", help="A new name. The old one stays as an alias.")
@click.option(
    "--same-as",
    metavar="OTHER",
    shell_complete=completion.events,
    help="Its forecasts belong to OTHER, and its name becomes an alias.",
)
@click.option("--reason", help="Why. Needed to move a close into the past.")
def change(event: str, **options: Any) -> None:
    """Change an event's details or name, or join it to another.

    An empty value, as in --series "" or --tag KEY=, removes that detail.
    """
    from ledger.render.views import events, receipts

    receipt = console.ledger().event(event, **options)
    console.show([*events.changed(receipt), *receipts.stated_times(receipt)])


@click.command(cls=_TakesNegativeNumbers, epilog=examples('ledger note ars-che "Their keeper is injured"'))
@event_argument
@click.argument("text")
def note(event: str, text: str) -> None:
    """Keep a private note on an event. `show` prints it."""
    from ledger.render.views import receipts

    console.show(receipts.noted(console.ledger().note(event, text)))


@click.command(epilog=examples('ledger retract 12 --reason "imported the wrong column"'))
@click.argument("write", type=int)
@_reason
def retract(write: int, reason: str) -> None:
    """Take back a whole write, by its number in `log`."""
    from ledger.render.views import receipts

    console.show(receipts.retracted(console.ledger().retract(write, reason=reason)))


@click.command(epilog=examples("ledger undo"))
@click.option("--reason", help="Why. It goes on the public record. Default: undone.")
def undo(reason: str | None) -> None:
    """Take back your own last write that stands.

    It is `retract`, under the same rules. A second undo goes one write further back.
    """
    from ledger.render.views import receipts

    console.show(receipts.retracted(console.ledger().undo(reason=reason)))


COMMANDS = (init, ask, add, resolve, void, unresolve, change, note, undo, retract)
