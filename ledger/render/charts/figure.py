"""Draw a chart with matplotlib. Each artist is styled by itself, since rcParams and pyplot are shared by threads."""

from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ledger.render.charts.axes import text_width
from ledger.render.charts.chart import Chart, Series

# These match the light theme in page.css and the markers in chart.svg.
_INK, _GRID = "#1f2429", "#d9dde1"
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "os^D"
_PLAIN_TEXT: dict[str, Any] = {"color": _INK, "fontsize": 10, "parse_math": False, "usetex": False}


def draw(chart: Chart) -> Figure:
    """Return the chart as a figure with one Axes, whose lines and collections are in the order of its series."""
    text_rows = 3 + len(chart.legend)
    longest_label = max(map(text_width, [*chart.y.ticks.values(), *chart.legend.values()]), default=0)
    width = 310 + _PLAIN_TEXT["fontsize"] * longest_label
    figure = Figure((width / 72, (chart.height + 15 * text_rows) / 72), facecolor="white", layout="constrained")
    axes = figure.add_subplot(facecolor="white", axisbelow=True)
    for series in chart.series:
        if series.kind == "area":
            outline = np.column_stack([series.x, series.y])
            axes.add_collection(PolyCollection([outline], color=_color(series.color), alpha=series.opacity, lw=0))
        else:
            axes.add_line(_line(series))
    for drawn_axis, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        drawn_axis.set_tick_params(length=0, gridOn=axis.grid, grid_color=_GRID)
        drawn_axis.set_ticks(list(axis.ticks), list(axis.ticks.values()), **_PLAIN_TEXT)
        drawn_axis.set_label_text(axis.title, **_PLAIN_TEXT)
    axes.set(xlim=(chart.x.start, chart.x.end), ylim=(chart.y.start, chart.y.end), frame_on=False)
    if chart.legend:
        handles = [_line(Series("points", (), (), color, size=5.5)) for color in chart.legend]
        # matplotlib leaves out a label that starts with an underscore.
        labels = [" " + name for name in chart.legend.values()]
        for text in figure.legend(handles, labels, loc="outside upper left", frameon=False).get_texts():
            text.set(**_PLAIN_TEXT)
    return figure


def _color(color: int | None) -> str:
    return _INK if color is None else _COLORS[color % len(_COLORS)]


def _marker(color: int | None) -> str:
    return _MARKERS[(color or 0) % len(_MARKERS)]


def _line(series: Series) -> Line2D:
    line = Line2D(np.asarray(series.x), np.asarray(series.y), color=_color(series.color), alpha=series.opacity)
    if series.kind == "points":
        line.set(linestyle="", marker=_marker(series.color), markersize=series.size - 1)
    else:
        line.set(linestyle="--" if series.kind == "dashed" else "-", marker="", linewidth=series.size)
    return line
