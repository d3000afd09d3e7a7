"""Axes: their limits, their ticks, and the width of their labels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

_EPOCH = date(1970, 1, 1).toordinal()
_LAST_LATIN_LETTER = "\u024f"


@dataclass(frozen=True)
class Axis:
    """An axis from `start`, at the left or the bottom, to `end`. `ticks` has the label at each value."""

    start: float
    end: float
    ticks: Mapping[float, str]
    title: str = ""
    grid: bool = True


def percent_axis(start: float, end: float, title: str, max_steps: int = 6) -> Axis:
    """Return an axis of fractions, labelled as percentages."""
    step = _round_step((end - start) / max_steps)
    values = _multiples(step if end - start >= 2 * step else step / 2, start, end)
    return Axis(start, end, {value: f"{100 * value:g}%".replace("-", "−") for value in values}, title)


def count_axis(start: float, end: float, title: str) -> Axis:
    """Return an axis labelled with whole numbers."""
    values = _multiples(_round_step(max((end - start) / 5, 1)), max(start, 0), end)
    return Axis(start, end, {value: f"{value:,.0f}" for value in values}, title)


def number_axis(start: float, end: float) -> Axis:
    """Return an axis labelled with round numbers of any size."""
    values = _multiples(_round_step((end - start) / 6), start, end)
    return Axis(start, end, {value: f"{value:,.12g}".replace("-", "−") for value in values})


def date_axis(start: float, end: float) -> Axis:
    """Return an axis of days since 1970, labelled with months or years. It should span two months or more."""
    ends = (date.fromordinal(min(max(_EPOCH + math.floor(x), 1), date.max.toordinal())) for x in (start, end))
    first, last = (day.year * 12 + day.month - 1 for day in ends)
    least = (last - first) / 6
    step = next((months for months in (1, 2, 3, 6, 12) if months >= least), None) or 12 * _round_step(least / 12)
    days = [date(int(month // 12), int(month % 12) + 1, 1) for month in _multiples(step, first + 1, last)]
    ticks = {float(day.toordinal() - _EPOCH): day.strftime("%Y" if day.month == 1 else "%b") for day in days}
    title = "" if any(day.month == 1 for day in days) else str(last // 12)
    return Axis(start, end, ticks, title)


def _round_step(least: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next((factor * power for factor in (1, 2, 5) if factor * power >= least), 10 * power)


def _multiples(step: float, start: float, end: float) -> list[float]:
    return [step * n for n in range(math.ceil(start / step), math.floor(end / step) + 1)]


def text_width(text: str) -> float:
    """Estimate the width of text in ems. It errs on the wide side, as the reader's font is unknown."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%" or letter > _LAST_LATIN_LETTER:
        return 1.05
    return 0.42 if letter in "fijlrt .,/-" else 0.8 if letter.isupper() else 0.65
