"""A chart as plain data, which `svg.py` draws for the page and `figure.py` draws with matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from ledger.render.charts.axes import Axis

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Series:
    """A line through points, a marker at each, or the area that they enclose. A line breaks at a missing value.

    `color` is a place in the palette, which also picks the marker's shape; None is the colour of text.
    `size` is the width of a line or a marker, in points. `values` has each point in words, shown on a tap.
    """

    kind: Literal["line", "dashed", "points", "area"]
    x: ArrayLike
    y: ArrayLike
    color: int | None = 0
    size: float = 1
    opacity: float = 1
    values: Sequence[str] = ()


@dataclass(frozen=True)
class Chart:
    """Series on a pair of axes, drawn in order. Whatever lies outside the axes' limits is cut off.

    Attributes
    ----------
    height
        The height of the plot in points, in a chart 360 points wide.
    legend
        The name of each colour. A page sets it as text beside the SVG, so that long names wrap.
    """

    x: Axis
    y: Axis
    series: Sequence[Series]
    height: float = 180
    legend: Mapping[int, str] = field(default_factory=dict)

    def svg(self) -> str:
        """Return markup for a page, whose style sheet sets its colours and font."""
        from ledger.render.charts import svg

        return svg.draw(self)

    def figure(self) -> "Figure":
        """Return a new matplotlib figure."""
        from ledger.render.charts import figure

        return figure.draw(self)


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike) -> Series:
    """Return the shaded area between two curves, where both are finite."""
    x, low, high = (np.asarray(values)[np.isfinite(low) & np.isfinite(high)] for values in (x, low, high))
    return Series("area", np.append(x, x[::-1]), np.append(low, high[::-1]), opacity=0.13)


def bars(position: ArrayLike, low: ArrayLike, high: ArrayLike, color: int = 0, *, horizontal: bool = False) -> Series:
    """Return an interval bar from `low` to `high` at each position, as one broken line."""
    along = np.column_stack([low, high, np.full(np.shape(low), np.nan)]).ravel()
    across = np.repeat(position, 3)
    x, y = (along, across) if horizontal else (across, along)
    return Series("line", x, y, color, size=1.1, opacity=0.4)
