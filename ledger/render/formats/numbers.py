"""Format numbers for people."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal

BLANK = "-"
_ANY_FLOAT_FITS = Context(prec=400)


def fixed(value: float | None, places: int = 4) -> str:
    """Format a number to `places` decimals, rounding half up. A missing one is BLANK.

    It is first rounded to twelve significant digits, so that the order of a sum cannot change the last digit shown.
    """
    if value is None or math.isnan(value):
        return BLANK
    if math.isinf(value):
        return str(value)
    rounded = Decimal(f"{value:.12g}").quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, _ANY_FLOAT_FITS)
    return f"{rounded if rounded else abs(rounded):f}"


def amount(value: float) -> str:
    """Format a number of any size to about four digits."""
    is_sized = math.isfinite(value) and value != 0
    return fixed(value, min(max(3 - math.floor(math.log10(abs(value))), 0), 12) if is_sized else 0)


def points(fraction: float) -> str:
    """Format a fraction in percentage points: 0.125 is "12.5"."""
    return fixed(100 * fraction, 1 if abs(fraction) < 10 else 0)


def percent(fraction: float) -> str:
    """Format a fraction as a percentage: 0.125 is "12.5%"."""
    return points(fraction) + ("%" if math.isfinite(fraction) else "")


def span(low: float, high: float, *, in_points: bool = True) -> str:
    """Format an interval as "1.5 to 4.0", in percentage points unless `in_points` is false."""
    show = points if in_points else fixed
    return BLANK if math.isnan(low) or math.isnan(high) else f"{show(low)} to {show(high)}"


def give_or_take(value: float, high: float) -> str:
    """Format a value with the half-width of its symmetric interval."""
    return fixed(value) + (f" ±{fixed(high - value)}" if math.isfinite(high) else "")


def chance(p: float) -> str:
    """Format a probability, with enough digits that a long shot never reads as 0% or 100%."""
    edge = min(p, 1 - p)
    places = 1 if edge <= 0 or edge >= 0.01 else min(1 - math.floor(math.log10(100 * edge)), 12)
    return fixed(100 * p, places).rstrip("0").rstrip(".") + "%"


def hours(value: float) -> str:
    """Format a number of hours as minutes, hours or days."""
    if math.isnan(value):
        return "unknown"
    if value < 1 / 60:
        return "under a minute"
    amount, unit = (value / 24, "days") if value >= 48 else (value, "hours") if value >= 1 else (value * 60, "minutes")
    return f"{fixed(amount, 1)} {unit}"


def bar(value: float, low: float, high: float, axis: tuple[float, float], mark: float, width: int) -> str:
    """Draw a value and its interval in `width` characters that span `axis`, with a tick at `mark`."""
    start, end = axis

    def place(x: float) -> int:
        return round((min(max(x, start), end) - start) / (end - start or 1) * (width - 1))

    cells = [" "] * width
    if math.isfinite(low) and math.isfinite(high):
        cells[place(low) : place(high) + 1] = "─" * (place(high) + 1 - place(low))
    cells[place(mark)] = "┼" if cells[place(mark)] == "─" else "│"
    if not math.isnan(value):
        cells[place(value)] = "●"
    return "".join(cells)
