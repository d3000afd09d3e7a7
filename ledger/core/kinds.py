"""The kinds of event, each with what makes a valid declaration, forecast and outcome.

A forecast's values are decimal numbers joined by commas. On a categorical event there is one for each outcome, in the
event's order, though a yes/no forecast may hold the chance of yes alone. On a numeric event there is one a level.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from ledger.core import buckets, limits, names
from ledger.core.cutoff import Value
from ledger.core.entries import CATEGORICAL, NUMBER, Declaration, Forecast, Resolution
from ledger.core.names import YES_NO
from ledger.errors import InvalidInput, option
from ledger.wording import listed, quoted

Labels = tuple[str, ...]

DEVIG_METHODS = ("power", "proportional", "shin")
LOWEST_BOOK, HIGHEST_BOOK = 0.85, 2.5
"""The bounds on what the inverse odds of a whole market add up to."""
LEVEL_DECIMALS = 9
"""Quantile levels that agree to this many decimals are the same level."""
SAME_VALUE_MARGIN = 2e-9
"""No kind takes two values for the same if they differ by more than this, both outright and in proportion."""

_TYPED_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
STORED_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
"""A number as JSON spells it, since values go into an entry's bytes as they are."""
_STORED_NUMBER = re.compile(STORED_NUMBER)


@dataclass(frozen=True)
class EventKind:
    """What differs between kinds of event. Each check raises InvalidInput; the labels are the event's outcomes."""

    check_declaration: Callable[[Declaration], None]
    check_forecast: Callable[[Labels, Forecast], None]
    check_outcome: Callable[[Labels, Resolution], None]
    """Checks a resolution that is neither a void nor a withdrawal."""
    stored_outcome: Callable[[Labels, str, str], str]
    """Given the labels, the event's name and an outcome as it was typed, returns that outcome as it is stored."""
    same_value: Callable[[float, float], bool]
    """Tells whether two values of a forecast differ only by digits that a spreadsheet drops on saving."""

    def same_values(self, first: str, second: str) -> bool:
        """Return whether two forecasts' values, which are in the same order, say the same."""
        return first == second or all(map(self.same_value, _floats(first), _floats(second)))


@dataclass(frozen=True)
class StoredOutcome:
    """An outcome as it is stored. `measured` is the number by which a bucket was chosen, if it was."""

    outcome: str
    measured: str = ""


def read_outcome(kind: str, outcomes: Labels, event_name: str, text: str) -> StoredOutcome:
    """Read a typed outcome: a label, a numeric event's number, or a number that lies in exactly one bucket."""
    if names.position(outcomes, text) is None and (label := _bucket_label(outcomes, event_name, text)):
        return StoredOutcome(label, stored_number(typed_number(text)))
    return StoredOutcome(KINDS[kind].stored_outcome(outcomes, event_name, text))


def _floats(values: str) -> list[float]:
    return list(map(float, values.split(",")))


# Categorical events


def _check_labels(declaration: Declaration) -> None:
    names.outcomes(declaration.outcomes)


def _check_chances(outcomes: Labels, forecast: Forecast) -> None:
    if forecast.levels:
        message = "The event has labelled outcomes, so it takes chances, not a range or quantiles."
        raise InvalidInput(message, f"Its outcomes are {listed(outcomes)}.", code="other_kind")
    values = _floats(forecast.values)
    is_chance_of_yes = len(values) == 1 and outcomes == YES_NO and not forecast.devig
    if not is_chance_of_yes and len(values) != len(outcomes):
        raise _other_outcomes(f"{len(values)} values", outcomes)
    if forecast.devig:
        _check_odds(values, forecast.devig)
    elif not (are_chances(min(values), max(values)) and (is_chance_of_yes or adds_up_to_1(sum(values), len(values)))):
        hint = "Give every outcome its chance, so that they add up to 1."
        raise InvalidInput(f"The probabilities add up to {sum(values):.4g}, not 1.", hint, code="sum_is_not_1")


def _check_odds(odds: list[float], devig: str) -> None:
    if devig not in DEVIG_METHODS:
        raise InvalidInput(f"{quoted(devig)} is no way to remove a margin.", f"Choose from {listed(DEVIG_METHODS)}.")
    book = sum(1 / price if price > 1 else math.nan for price in odds)
    if not is_market(min(odds), max(odds), book):
        hint = "Give the decimal odds of every outcome, all from one market."
        raise InvalidInput(f"The odds imply chances that add up to {book:.3g}.", hint, code="bad_odds")
    if not can_devig(devig, book):
        message = f"Shin's method needs a margin, but these odds imply a total of {book:.4g}."
        raise InvalidInput(message, f"Use {option('devig', 'power')}.", code="bad_odds")


# The next four use operators alone, so that each serves one forecast and a column of them.


def are_chances(lowest: Value, highest: Value) -> Value:
    """Whether a forecast's values are all between 0 and 1."""
    return (lowest >= 0) & (highest <= 1)


def adds_up_to_1(total: Value, outcomes: Value) -> Value:
    """Whether chances add up to 1, give or take their rounding to whole percents, and at most 5% in all."""
    excess = abs(total - 1) - 1e-9
    return (excess <= 0.005 * outcomes) & (excess <= 0.05)


def is_market(lowest: Value, highest: Value, book: Value) -> Value:
    """Whether decimal odds, whose inverses add up to `book`, can be those of one whole market."""
    return (lowest > 1) & (highest < math.inf) & (book >= LOWEST_BOOK) & (book <= HIGHEST_BOOK)


def can_devig(method: str, book: Value) -> Value:
    """Whether a method can take a market's margin off. Shin's needs there to be one."""
    return (method != "shin") | (book >= 1 - 1e-12)


def _check_label(outcomes: Labels, resolution: Resolution) -> None:
    if resolution.outcome not in outcomes:
        raise _unknown_outcome(outcomes, resolution.name, resolution.outcome)
    if resolution.measured:
        _valid_number(resolution.measured)


def _stored_label(outcomes: Labels, event_name: str, text: str) -> str:
    position = names.position(outcomes, text)
    if position is None:
        raise _unknown_outcome(outcomes, event_name, text)
    return outcomes[position]


def _bucket_label(outcomes: Labels, event_name: str, text: str) -> str | None:
    """Return the one bucket that holds a typed number, or None if it is no number or the labels are no buckets."""
    holding = buckets.labels_holding(outcomes, float(text)) if _TYPED_NUMBER.fullmatch(text) else None
    if holding is None:
        return None
    if not holding:
        raise _unknown_outcome(outcomes, event_name, text)
    if len(holding) > 1:
        message = f"{text} is in both {quoted(holding[0])} and {quoted(holding[1])} of {quoted(event_name)}."
        raise InvalidInput(message, "Give the label that was meant.", code="unknown_outcome")
    return holding[0]


def _same_chance(first: float, second: float) -> bool:
    # No chance is rounded to zero: their log losses are far apart.
    return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-9 if first and second else 0)


def complement(probability: str) -> str:
    """Return one minus a probability, without binary rounding."""
    return repr(float(1 - Decimal(probability)))


def reorder(values: str, given: Labels, wanted: Labels, *, omitted_are_zero: bool = False) -> str:
    """Put values that follow the `given` labels in the order of the `wanted` ones."""
    if given == wanted:
        return values
    if omitted_are_zero and len(given) == values.count(",") + 1:
        stated = {names.position(wanted, label) for label in given}
        omitted = tuple(label for position, label in enumerate(wanted) if position not in stated)
        if None not in stated:
            given, values = given + omitted, values + ",0.0" * len(omitted)
    order = names.arrangement(given, wanted)
    if order is None:
        raise _other_outcomes(listed(given), wanted)
    parts = values.split(",")
    if len(parts) == 1:
        parts.append(complement(values))
    return ",".join(parts[position] for position in order)


def _other_outcomes(given: str, outcomes: Labels) -> InvalidInput:
    if not outcomes:
        return _chances_on_a_number()
    message = f"The forecast is for {given}, but the event's outcomes are {listed(outcomes)}."
    hint = "Outcomes are fixed when an event is created; give each of them."
    return InvalidInput(message, hint, code="other_outcomes")


def _unknown_outcome(outcomes: Labels, event_name: str, text: str) -> InvalidInput:
    message = f"{quoted(text)} is not an outcome of {quoted(event_name)}."
    return InvalidInput(message, f"Its outcomes are {listed(outcomes)}.", code="unknown_outcome")


# Numeric events


def _check_no_labels(declaration: Declaration) -> None:
    if declaration.outcomes or declaration.ordered:
        raise InvalidInput("A numeric event has no outcomes to name or to order.", code="other_kind")


def _check_quantiles(outcomes: Labels, forecast: Forecast) -> None:
    if forecast.devig or not forecast.levels:
        raise _chances_on_a_number()
    levels = [round(_valid_number(level), LEVEL_DECIMALS) for level in forecast.levels.split(",")]
    quantiles = [_valid_number(value) for value in forecast.values.split(",")]
    if len(levels) > limits.LEVELS:
        message = f"The forecast has {len(levels):,} levels; the limit is {limits.LEVELS:,}."
        raise InvalidInput(message, "Give fewer quantiles.", code="too_many_levels")
    if not all(lower < higher for lower, higher in pairwise([0, *levels, 1])):
        message = f"The levels {listed(levels)} do not rise strictly between 0 and 1."
        raise InvalidInput(message, "Give each level once, such as 0.1, 0.5 and 0.9.", code="bad_levels")
    if len(quantiles) != len(levels):
        message = f"The forecast has {len(quantiles):,} values for {len(levels):,} levels."
        raise InvalidInput(message, "Give one value for each level.", code="bad_levels")
    if not all(map(do_not_cross, quantiles, quantiles[1:])):
        message = f"The quantiles {listed(quantiles)} cross."
        raise InvalidInput(message, "A higher level cannot have a lower value.", code="crossing_quantiles")


def do_not_cross(quantile: Value, next_quantile: Value) -> Value:
    """Whether the quantiles at neighbouring levels are in order. It serves one forecast and a column of them."""
    return quantile <= next_quantile


def _check_number(outcomes: Labels, resolution: Resolution) -> None:
    _valid_number(resolution.outcome)
    if resolution.measured:
        raise InvalidInput("A numeric event's outcome is itself the number measured.", code="other_kind")


def _stored_number(outcomes: Labels, event_name: str, text: str) -> str:
    return stored_number(typed_number(text))


def stored_number(value: float) -> str:
    """Return the one spelling in which a quantile, a level or a measured outcome is stored."""
    return repr(float(value) + 0.0).removesuffix(".0")  # Adding zero turns -0 into 0.


def typed_number(text: str) -> float:
    """Read a number that can be scored. A comma is refused, as 1,200 means two things."""
    return _valid_number(text.strip().replace("\N{MINUS SIGN}", "-"), _TYPED_NUMBER)


def quantiles_of(forecast: Forecast) -> dict[float, float]:
    """Return a forecast's value at each level, which is nothing unless its event is numeric."""
    return dict(zip(_floats(forecast.levels), _floats(forecast.values), strict=True)) if forecast.levels else {}


@dataclass(frozen=True)
class CentralRange:
    """Two quantiles with as much chance below them as above. `chance` is what lies between."""

    chance: float
    low: float
    high: float

    def holds(self, outcome: float) -> bool:
        """Return whether an outcome is in the range, ends included."""
        return self.low <= outcome <= self.high


def central_ranges(quantiles: Mapping[float, float]) -> list[CentralRange]:
    """Return the central ranges that a value for each level makes, the narrowest first."""
    return [
        CentralRange(round(1 - 2 * level, LEVEL_DECIMALS), quantiles[level], quantiles[upper])
        for level in sorted(quantiles, reverse=True)
        if level < 0.5 and (upper := round(1 - level, LEVEL_DECIMALS)) in quantiles
    ]


def _same_quantile(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=1e-14)


def is_within_limit(number: Value) -> Value:
    """Whether a number is small enough to be scored. It serves one number and a column of them."""
    return abs(number) <= limits.MAGNITUDE


def _valid_number(text: str, pattern: re.Pattern[str] = _STORED_NUMBER) -> float:
    if not pattern.fullmatch(text) or math.isinf(value := float(text)):
        raise InvalidInput(f"{quoted(text)} is not a finite number.", "Write it like 12 or -0.5.", code="bad_number")
    if not is_within_limit(value):
        message = f"{quoted(text)} is too large to score; the limit is {limits.MAGNITUDE:g}, of either sign."
        raise InvalidInput(message, "Give it in a larger unit, or as a logarithm.", code="bad_number")
    return value


def _chances_on_a_number() -> InvalidInput:
    message = "The event is a number, so it takes a range or quantiles, not chances or odds."
    return InvalidInput(message, "Write a range like 8..15, or use another event's name.", code="other_kind")


KINDS = {
    CATEGORICAL: EventKind(_check_labels, _check_chances, _check_label, _stored_label, _same_chance),
    NUMBER: EventKind(_check_no_labels, _check_quantiles, _check_number, _stored_number, _same_quantile),
}
