"""The report's charts, as matplotlib figures. Its colours are from Okabe and Ito's colour-blind-safe set."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from wcwidth import wcswidth

from ledger.render.formats.blocks import visible

INK, GRID = "#1f2429", "#d9dde1"
SERIES = ("#0072b2", "#d55e00", "#009e73")
LABELLED_GROUPS = 45

_VARIABLES = dict(zip((INK, GRID, *SERIES), ("ink", "grid", "one", "two", "three"), strict=True))
_MARKERS = {"o": "●", "s": "■", "^": "▲"}
_JOINED_BIN = 10
_WIDTH = 4.8
_STYLE = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.edgecolor", "grid.color"), GRID),
    **dict.fromkeys(
        ("axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math", "text.usetex"), False
    ),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    "axes.grid": True,
    "axes.axisbelow": True,
    "font.size": 10,
    "font.family": "sans-serif",
    "svg.fonttype": "none",
}


@contextmanager
def _styled(**more: str) -> Iterator[None]:
    style: Any = _STYLE | {key.replace("_", "."): value for key, value in more.items()}
    with mpl.rc_context(style), warnings.catch_warnings():
        # The reader's browser draws the text, in whatever script it is.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def _axes(height: float, left: float = 0.85, bottom: float = 0.55) -> tuple[Figure, Axes]:
    """Margins are in inches. Fixed ones draw several times faster than a layout engine."""
    figure = Figure((_WIDTH, height))
    return figure, figure.add_axes(
        (left / _WIDTH, bottom / height, 1 - (left + 0.2) / _WIDTH, 1 - (bottom + 0.12) / height)
    )


def _short(text: str, most: int) -> str:
    text = visible(text)
    most = most if text.isascii() else max(most - sum(ord(letter) > 0x2E7F for letter in text[: most // 2]), 4)
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def _limits(values: "pd.Series[float]") -> tuple[float, float]:
    finite = values[np.isfinite(values)].tolist()
    low, high = max(min([0.0, *finite]), -3), max([0.0, *finite])
    margin = 0.08 * (high - low) or 0.1
    return low - margin, high + margin


def _in_percent(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6) + 0:g}%".replace("-", "−"))


def season(path: pd.DataFrame) -> Figure:
    """Cumulative skill with its anytime band."""
    with _styled():
        figure, axes = _axes(3.0)
        moments = path["cutoff"].dt.tz_localize(None)
        dated = moments.nunique() > max(len(path) // 3, 1) and (moments.max() - moments.min()).days >= 60
        x = moments.to_numpy() if dated else path["n"].to_numpy()
        axes.fill_between(x, path["anytime_low"], path["anytime_high"], color=SERIES[0], alpha=0.18, linewidth=0)
        axes.plot(x, path["skill"], color=SERIES[0], linewidth=2, marker="o" if len(path) < 25 else "", markersize=4)
        axes.axhline(0, color=INK, linewidth=1)
        # The band starts out too wide to draw, so the scale follows its later part.
        later = path.iloc[len(path) // 4 :]
        axes.set_ylim(
            _limits(
                pd.concat([path["skill"].iloc[len(path) // 20 :], later["anytime_low"].clip(-1), later["anytime_high"]])
            )
        )
        _in_percent(axes.yaxis)
        if dated:
            locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.set_xlabel("events scored")
        axes.set_ylabel("skill so far")
    return figure


def groups(table: pd.DataFrame, pooled: float) -> Figure:
    """Each group's skill and interval, beside zero and the pooled skill."""
    limits = _limits(pd.concat([table["skill"], table["skill_low"].clip(-1), table["skill_high"]]))
    named = len(table) <= LABELLED_GROUPS
    with _styled():
        figure, axes = _named_groups(table, limits) if named else _many_groups(table, limits)
        line = axes.axvline if named else axes.axhline
        line(0, color=INK, linewidth=1)
        if np.isfinite(pooled):
            line(pooled, color=SERIES[1], linewidth=1.2, linestyle="--")
        _in_percent(axes.xaxis if named else axes.yaxis)
    return figure


def _named_groups(table: pd.DataFrame, limits: tuple[float, float]) -> tuple[Figure, Axes]:
    labels, place = [_short(label, 26) for label in table["label"]], np.arange(len(table))
    figure, axes = _axes(0.85 + 0.22 * len(table), left=0.3 + 0.072 * max(map(wcswidth, labels)))
    axes.hlines(place, table["skill_low"], table["skill_high"], color=SERIES[0], linewidth=1.5)
    axes.plot(table["skill"], place, "o", color=SERIES[0], markersize=5)
    axes.set_yticks(place, labels, fontsize=9)
    axes.set(xlim=limits, ylim=(len(table) - 0.4, -0.6), xlabel="skill")
    axes.yaxis.grid(False)
    return figure, axes


def _many_groups(table: pd.DataFrame, limits: tuple[float, float]) -> tuple[Figure, Axes]:
    """Too many to name: up to 300, evenly spaced, run along the axis in their order."""
    figure, axes = _axes(3.2)
    shown = table.iloc[np.unique(np.linspace(0, len(table) - 1, 300).astype(int))]
    place, ticks = np.arange(len(shown)), np.linspace(0, len(shown) - 1, 9).astype(int)[1::2]
    axes.vlines(place, shown["skill_low"], shown["skill_high"], color=SERIES[0], alpha=0.35, linewidth=1)
    axes.plot(place, shown["skill"], "o", color=SERIES[0], markersize=2.5)
    axes.set_xticks(ticks, [_short(label, 10) for label in shown["label"].iloc[ticks]])
    axes.set(ylim=limits, ylabel="skill", xlabel=f"{len(shown):,} of {len(table):,} groups")
    return figure, axes


def reliability(bins: pd.DataFrame) -> Figure:
    """How often things happened against the chance they were given, for the three commonest outcomes, with counts."""
    sizes = bins.groupby("outcome", sort=False)["n"].sum()
    outcomes = list(sizes.sort_values(ascending=False, kind="stable").index[: len(SERIES)])
    with _styled():
        below = 0.9 + 0.2 * len(outcomes)
        figure, axes = _axes(3.3 + below, bottom=below)
        under = partial(
            axes.annotate, xycoords=("data", "axes fraction"), textcoords="offset points", ha="center", fontsize=9
        )
        axes.plot([0, 1], [0, 1], color=INK, linewidth=1, linestyle=":")
        under("forecasts in each bin", (0.5, 0), (0, -48))
        handles = []
        for row, (outcome, color, marker) in enumerate(zip(outcomes, SERIES, _MARKERS, strict=False)):
            mine, depth = bins[bins["outcome"] == outcome], (0, -63 - 14 * row)
            axes.vlines(
                mine["forecast"], mine["observed_low"], mine["observed_high"], color=color, linewidth=1.2, alpha=0.6
            )
            axes.plot(mine["forecast"], mine["observed"].where(mine["n"] >= _JOINED_BIN), color=color, linewidth=1)
            handles += axes.plot(mine["forecast"], mine["observed"], marker, color=color, markersize=5)
            under(_MARKERS[marker], (-0.08, 0), depth, color=color, annotation_clip=False)
            for low, n in zip(mine["low"], mine["n"], strict=True):
                under(f"{n / 1000:.0f}k" if n >= 1000 else str(n), (low + 0.05, 0), depth)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="chance given", ylabel="how often it happened")
        _in_percent(axes.xaxis)
        _in_percent(axes.yaxis)
        if outcomes != ["yes"]:
            # A label that starts with an underscore would be left out.
            axes.legend(handles, [" " + _short(outcome, 22) for outcome in outcomes], loc="upper left")
    return figure


def svg(figure: Figure, name: str) -> str:
    """A figure as markup for a page, whose style sheet then sets its colours and font. `name` keeps its ids apart."""
    text = io.StringIO()
    with _styled(svg_hashsalt=name):
        figure.savefig(
            text, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return re.sub(r"<[^>]+>", _themed, text.getvalue()[text.getvalue().index("<svg") :])


def _themed(tag: re.Match[str]) -> str:
    markup = re.sub(r'(?<=<g) id="[^"]*"| xmlns(:xlink)?="[^"]*"|font-family: [^;"]*;? ?', "", tag[0])
    return re.sub(
        "#[0-9a-f]{6}(?![0-9a-f])",
        lambda found: f"var(--{_VARIABLES[found[0]]})" if found[0] in _VARIABLES else found[0],
        markup,
    )
