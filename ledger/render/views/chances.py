"""A forecast in words, which reads one way wherever it is shown."""

from collections.abc import Iterable, Mapping

from ledger.core import kinds, names
from ledger.render.formats import numbers
from ledger.wording import listed

_MOST_LEVELS_LISTED = 5
_USUAL_RANGE = 0.8


def in_words(values: Mapping[str, float], *, odds: bool = False, brief: bool = False) -> str:
    """Give a yes/no forecast as the chance of yes, and any other as each outcome's, or if `brief` the likeliest's.

    The outcome is always named, so that a chance cannot be taken for that of an outcome printed beside it.
    """
    if odds:
        return "odds " + listed(f"{label} {value:g}" for label, value in values.items())
    positive = [label for label in values if names.truth(label)]
    if len(positive) == 1 and len(values) <= 2 and all(names.truth(label) is not None for label in values):
        shown = positive
    else:
        shown = [max(values, key=values.__getitem__)] if brief and values else list(values)
    return listed(f"{label} {numbers.chance(values[label])}" for label in shown)


def quantiles_in_words(levels: Iterable[float], values: Iterable[float], unit: str = "") -> str:
    """Give a numeric forecast as `8 to 15 books (80% range), median 11`.

    Of several central ranges, the one nearest to 80% is given. A few levels that make no range are listed.
    """
    quantiles = {round(float(level), kinds.LEVEL_DECIMALS): value for level, value in zip(levels, values, strict=True)}
    ranges = kinds.central_ranges(quantiles)
    if ranges:
        usual = min(ranges, key=lambda central: abs(central.chance - _USUAL_RANGE))
        parts, shown = [range_in_words(usual, unit)], 2
        if 0.5 in quantiles:
            parts, shown = [*parts, f"median {amount(quantiles[0.5])}"], 3
    else:
        listed_levels = list(quantiles)
        if len(listed_levels) > _MOST_LEVELS_LISTED:
            listed_levels = [listed_levels[0], listed_levels[len(listed_levels) // 2], listed_levels[-1]]
        parts = [_quantile_in_words(level, quantiles[level], unit) for level in listed_levels]
        shown = len(parts)
    if shown < len(quantiles):
        parts.append(f"from {len(quantiles):,} quantiles")
    return ", ".join(parts)


def range_in_words(central: kinds.CentralRange, unit: str = "") -> str:
    """Give one range as `8 to 15 books (80% range)`."""
    return f"{amount(central.low)} to {amount(central.high, unit)} ({percent(central.chance)} range)"


def amount(value: float, unit: str = "") -> str:
    """Give a number with its unit. One of over ten digits, as a model makes, is rounded to six or to a whole."""
    if float(digits := f"{value + 0.0:.10g}") == value and abs(value) < 1e10:
        return with_unit(digits, unit)
    return with_unit(f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0.0:.6g}", unit)


def with_unit(digits: str, unit: str) -> str:
    """Put a unit, if there is one, after a number."""
    return f"{digits}{unit}" if unit in ("", "%") else f"{digits} {unit}"


def percent(fraction: float) -> str:
    """Give a level, or a range's chance, with all of its digits: 97.5%."""
    return f"{100 * fraction:.9g}%"


def _quantile_in_words(level: float, value: float, unit: str) -> str:
    return f"median {amount(value, unit)}" if level == 0.5 else f"at most {amount(value, unit)} ({percent(level)})"
