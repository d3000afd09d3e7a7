"""Read probabilities, odds and other numbers from text."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from ledger.core import kinds, names
from ledger.core.names import YES_NO
from ledger.errors import InvalidInput, option
from ledger.wording import quoted

_DIGITS = r"(?:[0-9]{1,30}(?:[.,][0-9]{0,400})?|[.,][0-9]{1,400})(?:[eE][+-]?[0-9]{1,3})?"
_NUMBER = re.compile(rf"(?P<digits>[+-]?{_DIGITS})\s*(?:(?P<percent>%)|/\s*(?P<divisor>{_DIGITS}))?")
_FORMS = "Write it like 0.7, 70% or 1/200."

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
    divisor = Decimal(100 if match["percent"] else (match["divisor"] or "1").replace(",", "."))
    if not divisor:
        return None
    value = float(Decimal(match["digits"].replace(",", ".")) / divisor) + 0.0  # Adding zero turns -0 into 0.
    return Number(value, match["percent"] or ("/" if match["divisor"] else ""))


def probability(text: str, *, percent: bool = False) -> str:
    """Return a probability as it is stored. With `percent`, a bare number is out of 100."""
    if not percent and is_plain(text):
        return text
    if (parsed := number(text)) is None:
        raise InvalidInput(f"{quoted(text)} is not a probability.", _FORMS, code="bad_probability")
    if percent and not parsed.mark:
        return probability(text + "%")
    if not 0 <= parsed.value <= 1:
        as_percent = f"If it is a percentage, write {text.strip()}% (for a whole file, {option('percent', True)})."
        hint = as_percent if 1 < parsed.value <= 100 and not parsed.mark else _FORMS
        raise InvalidInput(f"The probability {quoted(text)} is not between 0 and 1.", hint, code="bad_probability")
    return repr(parsed.value)


def decimal_odds(text: str) -> str:
    """Return odds as they are stored. Fractional odds such as 5/2 become decimal ones."""
    value, mark = number(text) or (math.nan, "")
    price = value + 1 if mark == "/" else value
    if mark == "%" or text.lstrip().startswith("+") or not 1 < price < math.inf:
        hint = "Decimal odds are above 1, like 2.05; 5/2 also works. Convert American odds first."
        raise InvalidInput(f"{quoted(text)} is not decimal odds.", hint, code="bad_odds")
    return repr(price)


def labels_and_values(given: str | Mapping[str, str], *, odds: bool) -> tuple[kinds.Labels, str]:
    """Read a typed forecast: the chance of yes, or a chance or a price for each label."""
    read = decimal_odds if odds else probability
    if isinstance(given, str):
        if odds:
            raise InvalidInput("Odds need a price for each outcome.", "Write yes=1.8 no=2.1.")
        return YES_NO, read(given)
    labels = tuple(names.required(label, "outcome label") for label in given)
    values = ",".join(map(read, given.values()))
    if len(labels) == 1 and not odds and (is_yes := names.truth(labels[0])) is not None:
        return YES_NO, values if is_yes else kinds.complement(values)
    names.outcomes(labels)
    return labels, values
