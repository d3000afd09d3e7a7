"""Probabilities and odds: how they are read, and what makes a forecast.

A forecast's values are decimal numbers joined by commas, one per outcome in the event's order.
A yes/no forecast may hold the chance of yes alone.
"""

import math
import re
from decimal import Decimal

from ledger.core import names
from ledger.core.names import YES_NO
from ledger.errors import InvalidInput
from ledger.wording import listed, quoted

DEVIG_METHODS = ("power", "proportional", "shin")
BOOK_RANGE = (0.85, 2.5)
"""What the inverse odds of a whole market can add up to."""

_DIGITS = r"(?:[0-9]{1,30}(?:[.,][0-9]{0,400})?|[.,][0-9]{1,400})(?:[eE][+-]?[0-9]{1,3})?"
_NUMBER = re.compile(rf"([+-]?{_DIGITS})\s*(?:(%)|/\s*({_DIGITS}))?")
_FORMS = "Write it like 0.7, 70% or 1/200."


def is_plain(text: str) -> bool:
    """Whether text is a probability exactly as it would be stored, like 0.375. This is far faster than reading it."""
    return "0." < text < "0.:" and text[-1] != "0" and len(text) < 28 and text.isascii() and text[2:].isdigit()


def number(text: str) -> tuple[float, str] | None:
    """The value of `0,7`, `70%` or `7/10`, with the mark it carried: "", "%" or "/"."""
    found = _NUMBER.fullmatch(text.strip())
    if not found:
        return None
    divisor = Decimal(100 if found[2] else (found[3] or "1").replace(",", "."))
    if not divisor:
        return None
    return float(Decimal(found[1].replace(",", ".")) / divisor) + 0.0, found[2] or ("/" if found[3] else "")


def probability(text: str, *, percent: bool = False) -> str:
    """A probability as it is stored. With `percent`, a bare number is out of 100."""
    if not percent and is_plain(text):
        return text
    value, mark = number(text) or (math.nan, "?")
    if percent and not mark:
        return probability(text + "%")
    if math.isnan(value):
        raise InvalidInput(f"{quoted(text)} is not a probability.", _FORMS, code="bad probability")
    if not 0 <= value <= 1:
        as_percent = f"If it is a percentage, write {text.strip()}% (for a whole file, --percent)."
        hint = as_percent if 1 < value <= 100 and not mark else _FORMS
        raise InvalidInput(f"The probability {quoted(text)} is not between 0 and 1.", hint, code="bad probability")
    return repr(value)


def decimal_odds(text: str) -> str:
    """Odds as they are stored. Fractional odds such as 5/2 become decimal ones."""
    value, mark = number(text) or (math.nan, "?")
    value += mark == "/"
    if mark == "%" or text.lstrip().startswith("+") or not 1 < value < math.inf:
        hint = "Decimal odds are above 1, like 2.05; 5/2 also works. Convert American odds first."
        raise InvalidInput(f"{quoted(text)} is not decimal odds.", hint, code="bad odds")
    return repr(value)


def check(values: str, outcomes: tuple[str, ...], devig: str) -> None:
    """Refuse values that are no forecast for these outcomes."""
    if not devig and outcomes == YES_NO and (is_plain(values) or ("," not in values and 0 <= float(values) <= 1)):
        return
    found = list(map(float, values.split(",")))
    if len(found) != len(outcomes):
        raise _other_outcomes(f"{len(found)} values", outcomes)
    if devig:
        _check_book(found, devig)
    elif min(found) < 0 or max(found) > 1 or not abs(sum(found) - 1) <= min(0.005 * len(found), 0.05) + 1e-9:
        hint = "Give every outcome its chance, so that they add up to 1."
        raise InvalidInput(f"The probabilities add up to {sum(found):.4g}, not 1.", hint, code="sum is not 1")


def _check_book(odds: list[float], devig: str) -> None:
    if devig not in DEVIG_METHODS:
        raise InvalidInput(f"{quoted(devig)} is no way to remove a margin.", f"Choose from {listed(DEVIG_METHODS)}.")
    book = sum(1 / price if 1 < price < math.inf else math.nan for price in odds)
    if not BOOK_RANGE[0] <= book <= BOOK_RANGE[1]:
        hint = "Give the decimal odds of every outcome, all from one market."
        raise InvalidInput(f"The odds imply chances that add up to {book:.3g}.", hint, code="bad odds")
    if devig == "shin" and book < 1 - 1e-12:
        message = f"Shin's method needs a margin, but these odds imply a total of {book:.4g}."
        raise InvalidInput(message, "Use --devig power.", code="bad odds")


def complement(value: str) -> str:
    """One less a probability, without binary rounding."""
    return repr(float(1 - Decimal(value)))


def arranged(values: str, given: tuple[str, ...], wanted: tuple[str, ...]) -> str:
    """Values that are in the order of `given`, put in the order of `wanted`."""
    if given == wanted:
        return values
    order = names.arrangement(given, wanted)
    if order is None:
        raise _other_outcomes(listed(given), wanted)
    parts = values.split(",")
    if len(parts) == 1:
        parts.append(complement(values))
    return ",".join(parts[place] for place in order)


def same(first: str, second: str) -> bool:
    """Whether two forecasts are equal, but for the digits that a spreadsheet drops on saving."""
    return first == second or all(
        math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-9 * (float(a) * float(b) > 0))
        for a, b in zip(first.split(","), second.split(","), strict=False)
    )


def _other_outcomes(given: str, outcomes: tuple[str, ...]) -> InvalidInput:
    message = f"The forecast is for {given}, but the event's outcomes are {listed(outcomes)}."
    return InvalidInput(
        message, "Outcomes are fixed when an event is created; give each of them.", code="other outcomes"
    )
