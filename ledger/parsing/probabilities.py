"""Read probabilities, odds and other numbers from text."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from ledger.core import kinds, names
from ledger.core.names import YES_NO
from ledger.errors import InvalidInput, option
from ledger.wording import quoted

_DIGITS = r"(?:[0-9]{1,30}(?:[.,][0-9]{0,400})?|[.,][0-9]{1,400})(?:[eE][+-]?[0-9]{1,3})?"
_NUMBER = re.compile(rf"(?P<digits>[+-]?{_DIGITS})\s*(?:(?P<percent>%)|/\s*(?P<divisor>{_DIGITS}))?")
_FORMS = "Write it like 0.7, 70% or 1/200."
_ONE_IN = re.compile(r"(?P<count>[0-9.,]+)\s*(?P<word>in|out\s+of|/)\s*(?P<total>[0-9.,]+)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_POINT_OR_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_REST = "rest"
_ROUNDING = Decimal("1e-14")
"""More than rounding leaves over from chances, such as three thirds, that add up to 1."""

ODDS_FORMATS = ("decimal", "american", "fractional")
MIXED = "mixed"
"""The format of odds of which some are American and some decimal."""
EVEN_MONEY = 100
"""The least size of American odds."""
_PLACEHOLDERS = (-999, -9999, -99999)
"""Numbers that stand for a missing value more often than for American odds."""
NOISE = 1e-6
"""How far beyond 0 or 1 floating-point arithmetic may leave a probability."""

is_plain = re.compile(r"0\.[0-9]{1,25}(?<!0)").fullmatch
"""Matches a probability that is written as it would be stored, like 0.375. This is far faster than reading it."""


class Number(NamedTuple):
    """A number's value, and the mark that it was written with: "%", "/" or none."""

    value: float
    mark: str


def number(text: str) -> Number | None:
    """Read `0,7`, `70%` or `7/10`. Return None if the text is no number."""
    match = _NUMBER.fullmatch(text.strip())
    if not match:
        return None
    digits, below = match["digits"], match["divisor"]
    if below:  # In a fraction, as in 1/1,000, a comma before three digits separates thousands.
        digits, below = (part.replace(",", "") if _THOUSANDS.fullmatch(part) else part for part in (digits, below))
    divisor = Decimal(100 if match["percent"] else (below or "1").replace(",", "."))
    if not divisor:
        return None
    value = float(Decimal(digits.replace(",", ".")) / divisor) + 0.0  # Adding zero turns -0 into 0.
    return Number(value, match["percent"] or ("/" if match["divisor"] else ""))


def probability(text: str, *, percent: bool = False) -> str:
    """Return a probability as it is stored. With `percent`, a bare number is out of 100."""
    if not percent and is_plain(text):
        return text
    if (parsed := number(text)) is None:
        raise InvalidInput(f"{quoted(text)} is not a probability.", _FORMS, code="bad_probability")
    if percent and not parsed.mark:
        return probability(text + "%")
    if not -NOISE <= parsed.value <= 1 + NOISE:
        as_percent = f"If it is a percentage, write {text.strip()}% (for a whole file, {option('percent', True)})."
        hint = as_percent if 1 < parsed.value <= 100 and not parsed.mark else _FORMS
        raise InvalidInput(f"The probability {quoted(text)} is not between 0 and 1.", hint, code="bad_probability")
    return repr(min(max(parsed.value, 0.0), 1.0))


def odds_format_of(texts: Iterable[str]) -> str | None:
    """Return what some odds show of their format: "american", MIXED if decimal odds stand beside those, or None."""
    signed = decimal = False
    for text in texts:
        if (parsed := number(text)) and not parsed.mark:
            signed |= _is_signed(text) and abs(parsed.value) >= EVEN_MONEY and parsed.value not in _PLACEHOLDERS
            decimal |= 1 < parsed.value < EVEN_MONEY
    return (MIXED if decimal else "american") if signed else None


def decimal_odds(text: str, odds_format: str | None = None) -> str:
    """Return odds as they are stored, which is as decimal ones. The format says what a bare number is."""
    if text.strip().lower() in ("even", "evens", "evs"):
        return "2.0"
    value, mark = number(text) or (math.nan, "")
    signed = _is_signed(text)
    if mark == "%":
        price = math.nan
    elif mark == "/" or odds_format == "fractional":
        price = math.nan if signed else value + 1
    elif odds_format == "american" or (signed and odds_format != "decimal" and value not in _PLACEHOLDERS):
        price = _from_american(value)
    elif odds_format == MIXED and value >= EVEN_MONEY:
        message = f"{quoted(text)} could be decimal or American odds, since both stand beside it."
        raise InvalidInput(message, "Write American odds with their sign, and others like 149/1.", code="bad_odds")
    else:
        price = math.nan if signed else value
    if not 1 < price < math.inf:
        hint = "Write decimal odds like 2.05, fractional ones like 5/2, and American ones like +150 or -200."
        if value in _PLACEHOLDERS:
            hint = f"If these are American odds, add {option('odds_format', 'american')}."
        kind = f"{odds_format} odds" if odds_format in ODDS_FORMATS else "odds"
        raise InvalidInput(f"{quoted(text)} cannot be read as {kind}.", hint, code="bad_odds")
    return repr(price)


def _is_signed(text: str) -> bool:
    return text.lstrip().startswith(("+", "-"))


def _from_american(value: float) -> float:
    """+150 wins 150 for a stake of 100, and -200 wins 100 for a stake of 200. Nothing lies between -100 and 100."""
    if not abs(value) >= EVEN_MONEY:
        return math.nan
    return (value + 100) / 100 if value > 0 else (100 - value) / -value


def labels_and_values(
    given: str | Mapping[str, str], *, odds: bool, odds_format: str | None = None
) -> tuple[kinds.Labels, str]:
    """Read a typed forecast: the chance of yes, or a chance or a price for each label."""
    if isinstance(given, str):
        if odds:
            raise InvalidInput("Odds need a price for each outcome.", "Write yes=1.8 no=2.1.")
        return YES_NO, _typed_chance(given)
    labels = tuple(names.required(label, "outcome label") for label in given)
    odds_format = odds_format or odds_format_of(given.values())
    values = ",".join((decimal_odds(text, odds_format) for text in given.values()) if odds else _typed_chances(given))
    if len(labels) == 1 and not odds and (is_yes := names.truth(labels[0])) is not None:
        return YES_NO, values if is_yes else kinds.complement(values)
    names.outcomes(labels)
    return labels, values


def is_one_in(text: str) -> bool:
    """Return whether a typed forecast is like `1 in 200`."""
    return bool(_ONE_IN.fullmatch(text.strip()))


def _typed_chance(text: str) -> str:
    """Read a probability, which may also be like `1 in 200` or `1 in 10,000`."""
    if _is_rest(text):
        raise _rest_of_nothing()
    if not (match := _ONE_IN.fullmatch(text.strip())):
        return probability(text)
    count, total = match["count"], match["total"]
    count, total = (part.replace(",", "") if _THOUSANDS.fullmatch(part) else part for part in (count, total))
    if match["word"] != "/" and _POINT_OR_THOUSANDS.fullmatch(total):
        message = f"{quoted(text)} could be {count} in {total.replace('.', '')} or {count} in {float(total):g}."
        raise InvalidInput(message, "Write the one that you mean.", code="ambiguous_probability")
    try:
        return probability(f"{count}/{total}")
    except InvalidInput as error:
        message = error.message_template.replace(quoted(f"{count}/{total}"), quoted(text))
        raise InvalidInput(message, error.hint_template, code=error.code) from None


def _typed_chances(given: Mapping[str, str]) -> list[str]:
    """Read each label's chance. One of them may be `rest`, which is what the others leave."""
    rests = [label for label, text in given.items() if _is_rest(text)]
    if len(rests) > 1:
        message = f"Only one outcome can take the rest, and {quoted(rests[0])} and {quoted(rests[1])} both ask for it."
        raise InvalidInput(message, "Give a chance to all but one.", code="bad_probability")
    chances = {label: _typed_chance(text) for label, text in given.items() if label not in rests}
    if rests:
        if not chances:
            raise _rest_of_nothing()
        total = sum(map(Decimal, chances.values()), Decimal())
        if 1 - total < _ROUNDING:
            message = f"Nothing is left for {quoted(rests[0])}: the other chances add up to {float(total):.10g}."
            raise InvalidInput(message, "Lower them, or give it 0 if it cannot happen.", code="bad_probability")
        chances[rests[0]] = kinds.complement(str(total))
    return [chances[label] for label in given]


def _is_rest(text: str) -> bool:
    return text.strip().lower() == _REST


def _rest_of_nothing() -> InvalidInput:
    return InvalidInput('"rest" needs the chances of the other outcomes.', "Write it like march=0.2 later=rest.")
