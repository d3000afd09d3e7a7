"""Lay out dot plots: tables whose rows end in values and intervals on one scale."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ledger.render.charts.axes import Axis, percent_axis
from ledger.render.formats import numbers
from ledger.render.formats.blocks import Column, Text
from ledger.render.formats.html import Dot, DotPlot, DotRow, PageBlock

_OFF_SCALE = "An arrowhead marks a value that lies off the scale. Its figure is in its row."
_RUNS_OFF = "A line that fades out runs on past the end of the scale."


class Estimate(NamedTuple):
    """A fraction with its interval. `color` is as in a `Series`, and `name` says whose it is."""

    value: float
    low: float = math.nan
    high: float = math.nan
    color: int | None = 0
    name: str = ""


class Row(NamedTuple):
    """A row's text, one cell for each column, and its estimates."""

    cells: Sequence[str]
    estimates: Sequence[Estimate]


def dot_plot(
    columns: Sequence[Column], rows: Sequence[Row], colors: Mapping[int, int] | None = None
) -> list[PageBlock]:
    """Return a dot plot, and a note if anything lies off its scale. `colors` is as in `DotPlot`."""
    estimates = [estimate for row in rows for estimate in row.estimates]
    axis = _scale(estimates)
    drawn = [
        DotRow(
            row.cells,
            [_dot(estimate, axis) for estimate in row.estimates if not math.isnan(estimate.value)],
            "\n".join(map(_in_words, row.estimates)),
        )
        for row in rows
    ]
    ticks = {_place(value, axis): label for value, label in axis.ticks.items()}
    dots = [dot for row in drawn for dot in row.dots]
    notes = {
        _OFF_SCALE: any(dot.beyond for dot in dots),
        _RUNS_OFF: any(dot.start == 0 or dot.end == 100 for dot in dots if not dot.beyond),
    }
    note = " ".join(text for text, applies in notes.items() if applies)
    return [DotPlot(columns, drawn, ticks, _place(0, axis), colors or {}), Text(note, "note")]


def _scale(estimates: Sequence[Estimate]) -> Axis:
    """Return a scale that takes in zero and all but the wildest values, which would squeeze the rest to a point.

    An interval widens the scale by no more than twice the values' own range, or twice a typical interval's width.
    """
    values, low, high = (
        np.array([getattr(estimate, name) for estimate in estimates], dtype=float) for name in ("value", "low", "high")
    )
    values = values[np.isfinite(values)]
    floor = min(-1, 4 * np.median(values)) if len(values) else -1
    values = np.append(values[values >= floor], 0)
    start, end = values.min(), values.max()
    if (has_interval := np.isfinite(low) & np.isfinite(high)).any():
        low, high = low[has_interval], high[has_interval]
        reach = 2 * max(end - start, np.median(high - low))
        start, end = min(start, max(low.min(), start - reach)), max(end, min(high.max(), end + reach))
    margin = max(0.04 * (end - start), 1e-6) if end > start else 0.1
    return percent_axis(start - margin, end + margin, "", max_steps=5)


def _place(value: float, axis: Axis) -> float:
    return round(100 * min(max((value - axis.start) / (axis.end - axis.start), 0), 1), 1)


def _dot(estimate: Estimate, axis: Axis) -> Dot:
    beyond = "low" if estimate.value < axis.start else "high" if estimate.value > axis.end else ""
    has_interval = not math.isnan(estimate.low) and not math.isnan(estimate.high)
    start, end = (_place(bound, axis) if has_interval else None for bound in (estimate.low, estimate.high))
    return Dot(estimate.color, _place(estimate.value, axis), start, end, beyond)


def _in_words(estimate: Estimate) -> str:
    text = "no figure" if math.isnan(estimate.value) else numbers.percent(estimate.value)
    if (interval := numbers.span(estimate.low, estimate.high)) != numbers.BLANK:
        text += f" (95% interval {interval})"
    return f"{estimate.name}: {text}" if estimate.name else text
