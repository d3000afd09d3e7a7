"""The report's charts, as matplotlib figures. Its colours are from Okabe and Ito's colour-blind-safe set."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ledger.render.blocks import visible

INK, GRID = "#1f2429", "#d9dde1"
SERIES = ("#0072b2", "#d55e00", "#009e73")
LABELLED_GROUPS = 45

_VARIABLES = dict(zip((INK, GRID, *SERIES), ("ink", "grid", "one", "two", "three"), strict=True))
_MARKERS = "os^"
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


def _axes(height: float, left: float = 0.75, bottom: float = 0.55) -> tuple[Figure, Axes]:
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


def season(path: pd.DataFrame) -> Figure:
    """Cumulative skill with its anytime band."""
    with _styled():
        figure, axes = _axes(3.0)
        moments = path["cutoff"].dt.tz_localize(None)
        dated = moments.nunique() > max(len(path) // 3, 1) and (moments.max() - moments.min()).days >= 3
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
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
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
    """Each group's skill and interval. With too many to name, they run along the axis in their order."""
    limits = _limits(pd.concat([table["skill"], table["skill_low"].clip(-1), table["skill_high"]]))
    with _styled():
        if len(table) <= LABELLED_GROUPS:
            labels = [_short(label, 26) for label in table["label"]]
            figure, axes = _axes(
                0.85 + 0.22 * len(table),
                left=0.25 + 0.075 * max(map(len, map(str.encode, labels)))
                if max(map(len, map(str.encode, labels))) < 27
                else 2.2,
            )
            place = np.arange(len(table))
            axes.hlines(place, table["skill_low"], table["skill_high"], color=SERIES[0], linewidth=1.5)
            axes.plot(table["skill"], place, "o", color=SERIES[0], markersize=5)
            axes.set_yticks(place, labels, fontsize=9)
            axes.set(xlim=limits, ylim=(len(table) - 0.4, -0.6), xlabel="skill")
            skill_axis, line = axes.xaxis, axes.axvline
            axes.yaxis.grid(False)
        else:
            figure, axes = _axes(3.2)
            shown = table.iloc[np.unique(np.linspace(0, len(table) - 1, 300).astype(int))]
            place = np.arange(len(shown))
            axes.vlines(place, shown["skill_low"], shown["skill_high"], color=SERIES[0], alpha=0.35, linewidth=1)
            axes.plot(place, shown["skill"], "o", color=SERIES[0], markersize=2.5)
            ticks = np.linspace(0, len(shown) - 1, 9).astype(int)[1::2]
            axes.set_xticks(ticks, [_short(label, 10) for label in shown["label"].iloc[ticks]])
            axes.set(
                ylim=limits,
                ylabel="skill",
                xlabel=f"{len(shown):,} of {len(table):,} groups" if len(shown) < len(table) else "",
            )
            skill_axis, line = axes.yaxis, axes.axhline  # type: ignore[assignment]
        line(0, color=INK, linewidth=1)
        if np.isfinite(pooled):
            line(pooled, color=SERIES[1], linewidth=1.2, linestyle="--")
        skill_axis.set_major_formatter(PercentFormatter(1))
        skill_axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure


def reliability(bins: pd.DataFrame) -> Figure:
    """How often things happened against the chance they were given, for the three commonest outcomes, with counts."""
    outcomes = (
        bins.groupby("outcome", sort=False)["n"].sum().sort_values(ascending=False, kind="stable").index[: len(SERIES)]
    )
    with _styled():
        below = 0.85 + 0.2 * len(outcomes)
        figure, axes = _axes(3.3 + below, bottom=below)
        axes.plot([0, 1], [0, 1], color=INK, linewidth=1, linestyle=":")
        handles = []
        for row, (outcome, color, marker) in enumerate(zip(outcomes, SERIES, _MARKERS, strict=False)):
            mine = bins[bins["outcome"] == outcome]
            axes.vlines(
                mine["forecast"], mine["observed_low"], mine["observed_high"], color=color, linewidth=1.2, alpha=0.7
            )
            handles += axes.plot(
                mine["forecast"], mine["observed"], marker=marker, color=color, markersize=5, linewidth=1, clip_on=False
            )
            depth = -(0.85 + 0.2 * row) / 3.18
            axes.plot([-0.08], [depth + 0.012], marker=marker, color=color, markersize=5, clip_on=False)
            for low, n in zip(mine["low"], mine["n"], strict=True):
                axes.text(low + 0.05, depth, f"{n / 1000:.0f}k" if n >= 10_000 else str(n), ha="center", fontsize=8.5)
        axes.text(0.5, -0.66 / 3.18, "forecasts in each bin", ha="center", fontsize=8.5)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="chance given", ylabel="how often it happened")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        if list(outcomes) != ["yes"]:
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
