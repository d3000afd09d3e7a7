"""Lay a chart out for `templates/chart.svg`. Lengths are in points, from the top left corner."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ledger.render.charts.axes import Axis, text_width
from ledger.render.charts.chart import Chart, Series
from ledger.render.formats.html import template
from ledger.scoring.arrays import Floats

_WIDTH, _FONT_SIZE, _LINE_HEIGHT = 360, 12, 17
_FAR_OUTSIDE = 1e5


def draw(chart: Chart) -> str:
    """Return the chart as an `<svg>` element for an HTML page."""
    return template("chart.svg").render(chart=chart, plot=_Layout(chart), width=_WIDTH, line_height=_LINE_HEIGHT)


class _Layout:
    """Where the edges of the plot go, and where a value lies between those edges."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        widest_label = max(map(text_width, chart.y.ticks.values()), default=0)
        self.left = round(_FONT_SIZE * widest_label) + 8 + (_LINE_HEIGHT if chart.y.title else 0)
        self.right = _WIDTH - 14
        self.top = 8
        self.bottom = self.top + chart.height

    def x(self, values: ArrayLike) -> Floats:
        """Return how far right values of the x axis lie."""
        return _scale(values, self.chart.x, self.left, self.right)

    def y(self, values: ArrayLike) -> Floats:
        """Return how far down values of the y axis lie."""
        return _scale(values, self.chart.y, self.bottom, self.top)

    def runs(self, series: Series) -> list[list[str]]:
        """Return a series' points as "x,y", in unbroken runs. A missing or infinite value ends a run."""
        runs: list[list[str]] = [[]]
        for x, y in zip(self.x(series.x).tolist(), self.y(series.y).tolist(), strict=True):
            if math.isnan(x + y):
                runs.append([])
            else:
                runs[-1].append(f"{x:g},{y:g}")
        return [run for run in runs if run]

    def readings(self, series: Series) -> list[tuple[float, float, str]]:
        """Return the x, the y and the words of each point that has words and a place."""
        points = zip(self.x(series.x).tolist(), self.y(series.y).tolist(), series.values, strict=False)
        return [(x, y, words) for x, y, words in points if words and not math.isnan(x + y)]


def _scale(values: ArrayLike, axis: Axis, start: float, end: float) -> Floats:
    fractions = (np.where(np.isfinite(values), values, np.nan) - axis.start) / (axis.end - axis.start)
    places: Floats = np.clip(start + fractions * (end - start), -_FAR_OUTSIDE, _FAR_OUTSIDE)
    return places.round(1)
