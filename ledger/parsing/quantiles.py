"""Read a numeric forecast: a range such as `8..15`, or a value for each level."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ledger.core import kinds
from ledger.errors import InvalidInput, option
from ledger.parsing import probabilities
from ledger.wording import quoted

DEFAULT_RANGE = 0.8
"""The chance that a range holds the outcome, unless another is stated."""

_RANGE_FORMS = "Write LOW..HIGH or LOW..MEDIAN..HIGH, such as 8..15 or -0.5..1..2.5."
_LEVEL_PREFIX = re.compile(r"^q_?", re.IGNORECASE)


class Quantiles(NamedTuple):
    """A numeric forecast as it is stored: rising levels and their values, each joined by commas."""

    levels: str
    values: str


def stored_level(level: float) -> str:
    """Return a level as it is stored, so that 0.1 and (1 - 0.8) / 2 are the same."""
    return kinds.stored_number(round(float(level), kinds.LEVEL_DECIMALS))


def stored_quantiles(levels: Iterable[float], values: Iterable[float]) -> Quantiles:
    """Return quantiles, given in any order, as they are stored. The rules check them when they are written."""
    by_level = sorted(zip(levels, values, strict=True))
    return Quantiles(
        ",".join(stored_level(level) for level, _ in by_level),
        ",".join(kinds.stored_number(value) for _, value in by_level),
    )


def is_range(text: str) -> bool:
    """Return whether a typed forecast is meant as a range."""
    return ".." in text


def read_range(text: str, chance: str | None = None) -> Quantiles:
    """Read `LOW..HIGH` or `LOW..MEDIAN..HIGH`, which holds the outcome with this chance."""
    parts = [part.strip() for part in text.split("..")]
    if "..." in text or len(parts) not in (2, 3) or not all(parts):
        raise InvalidInput(f"{quoted(text)} is not a range.", _RANGE_FORMS, code="bad_number")
    values = [kinds.typed_number(part) for part in parts]
    if values != sorted(values):
        raise InvalidInput(f"The range {quoted(text)} does not rise.", _RANGE_FORMS, code="crossing_quantiles")
    tail = (1 - (DEFAULT_RANGE if chance is None else _fraction(chance, option("range"), "90% or 0.9"))) / 2
    return stored_quantiles([tail, 0.5, 1 - tail] if len(values) == 3 else [tail, 1 - tail], values)


def read_quantiles(given: str | Mapping[str, str]) -> Quantiles:
    """Read a value for each level. A level is written like 0.05, 5% or q_0.05."""
    if isinstance(given, str) or not given:
        raise InvalidInput("Quantiles need a value for each level.", "Write 0.1=8 0.5=11 0.9=15.", code="bad_levels")
    levels = [_fraction(_LEVEL_PREFIX.sub("", level.strip()), "A level", "0.05 or 5%") for level in given]
    if missing := [level for level, value in given.items() if not value]:
        message = f"The level {quoted(missing[0])} has no value."
        raise InvalidInput(message, "Give it a finite number, or leave it out.", code="bad_number")
    return stored_quantiles(levels, [kinds.typed_number(value) for value in given.values()])


def _fraction(text: str, what: str, example: str) -> float:
    parsed = probabilities.number(text)
    if parsed is None or not 0 < parsed.value < 1:
        message = f"{what} must be above 0 and below 1, and {quoted(text)} is not."
        raise InvalidInput(message, f"Write it like {example}.", code="bad_levels")
    return parsed.value
