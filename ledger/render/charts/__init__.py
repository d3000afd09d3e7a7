"""The reports' charts. Each function turns tables into a `Chart`, which has `svg()` and `figure()`.

A chart of several forecasters or outcomes takes a table for each, by name, and colours them in that order.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ledger.render.charts.axes import Axis, count_axis, date_axis, number_axis, percent_axis
from ledger.render.charts.chart import Chart, Series, band, bars
from ledger.render.formats import numbers
from ledger.render.formats.blocks import visible
from ledger.wording import counted

__all__ = ["MIN_SOLID_BIN", "Chart", "coverage", "groups", "movement", "ranges", "reliability", "season"]

MIN_SOLID_BIN = 10
"""A bin of fewer forecasts than this is drawn faint, and is not joined to the others."""

_MAX_MARKED_POINTS = 25
_MAX_READINGS = 120
_HOURS_IN = {"days": 24, "hours": 1, "minutes": 1 / 60}


def season(paths: Mapping[str, pd.DataFrame]) -> Chart:
    """Chart cumulative skill, with the anytime band of the first path. The scale takes in the whole of every line.

    It runs by date if the events are spread out with no long gap, and else by their number.
    """
    days = {name: _days(path["cutoff"]) for name, path in paths.items()}
    is_dated = _suits_dates(list(days.values()))
    xs = days if is_dated else {name: path["n"] for name, path in paths.items()}
    ends = _with_margin(np.concatenate(list(xs.values())), 0.03, 0.5)
    first_name, first = next(iter(paths.items()))
    series = [band(xs[first_name], first["anytime_low"], first["anytime_high"])]
    for color, (name, path) in reversed(list(enumerate(paths.items()))):  # The first is drawn on top.
        values = [
            f"{name}: {numbers.percent(skill)} after {counted(n, 'event')}" + (f", {day:%Y-%m-%d}" if is_dated else "")
            for skill, n, day in zip(path["skill"], path["n"], path["cutoff"], strict=True)
        ]
        series.append(Series("line", xs[name], path["skill"], color, size=1.5, values=values))
        marked = slice(None) if len(path) < _MAX_MARKED_POINTS else slice(-1, None)
        series.append(Series("points", xs[name].iloc[marked], path["skill"].iloc[marked], color, size=5))
    series.append(Series("line", ends, (0, 0), color=None, size=0.7))
    # The band starts out too wide to draw, so the scale follows only its end.
    band_end = first[["anytime_low", "anytime_high"]].iloc[-1].clip(lower=-1)
    limits = _with_margin(np.concatenate([[0], band_end, *(path["skill"] for path in paths.values())]), 0.1, 0.1)
    x_axis = date_axis(*ends) if is_dated else count_axis(*ends, "events scored")
    return Chart(x_axis, percent_axis(*limits, "skill so far"), series, legend=dict(enumerate(paths)))


def groups(table: pd.DataFrame, pooled: float, title: str = "skill") -> Chart:
    """Chart each group's skill and interval, beside zero and the pooled skill. Each group has a row and its name."""
    limits = _with_margin(np.concatenate([[0], *(table[name] for name in ("skill", "skill_low", "skill_high"))]))
    rows, ends = np.arange(len(table)), (len(table) - 0.4, -0.6)
    labels = [
        visible(label).replace("\n", " ") + ("" if np.isfinite(skill) else f" ({numbers.percent(skill)})")
        for label, skill in zip(table["label"], table["skill"], strict=True)
    ]
    series = [
        Series("line", (0, 0), ends, color=None),
        Series("dashed", (pooled, pooled), ends, color=1, size=1.2),
        replace(bars(rows, table["skill_low"], table["skill_high"], horizontal=True), opacity=1),
        Series("points", table["skill"], rows, size=5.5),
    ]
    y_axis = Axis(*ends, dict(enumerate(labels)), grid=False)
    return Chart(percent_axis(*limits, title), y_axis, series, height=14 + 17 * len(table))


def reliability(curves: Mapping[str, pd.DataFrame]) -> Chart:
    """Chart how often things happened against the chance that they were given. Each curve is one outcome's bins."""
    series = [Series("dashed", (0, 1), (0, 1), color=None, opacity=0.6)]
    for color, (name, bins) in enumerate(curves.items()):
        solid, faint = bins[bins["n"] >= MIN_SOLID_BIN], bins[bins["n"] < MIN_SOLID_BIN]
        series += [
            bars(solid["forecast"], solid["observed_low"], solid["observed_high"], color),
            Series("line", bins["forecast"], bins["observed"].where(bins["n"] >= MIN_SOLID_BIN), color, size=1.3),
        ]
        for part, opacity in ((solid, 1), (faint, 0.35)):
            values = [
                f"{name}: said {numbers.chance(said)}, happened {numbers.percent(observed)} ({counted(n, 'forecast')})"
                for said, observed, n in zip(part["forecast"], part["observed"], part["n"], strict=True)
            ]
            series.append(Series("points", part["forecast"], part["observed"], color, 6.5, opacity, values))
    x_axis, y_axis = (percent_axis(-0.03, 1.03, title) for title in ("chance given", "how often it happened"))
    return Chart(x_axis, y_axis, series, height=250, legend=dict(enumerate(curves)))


def coverage(curves: Mapping[str, Sequence[Mapping[str, Any]]]) -> Chart:
    """Chart how often central ranges held the outcome against how often they should. A curve is rows of `coverage`."""
    series = [Series("dashed", (0, 1), (0, 1), color=None, opacity=0.6)]
    for color, (name, rows) in enumerate(curves.items()):
        rows = sorted(rows, key=lambda row: row["range"])
        claimed, held, low, high = ([row[key] for row in rows] for key in ("range", "covered", "low", "high"))
        values = [
            f"{name}: {numbers.chance(row['range'])} ranges held {numbers.percent(row['covered'])} of {row['n']:,}"
            for row in rows
        ]
        series += [
            bars(claimed, low, high, color),
            Series("line", claimed, held, color, size=1.3),
            Series("points", claimed, held, color, 6.5, values=values),
        ]
    x_axis, y_axis = (percent_axis(-0.03, 1.03, title) for title in ("range given", "how often it held"))
    return Chart(x_axis, y_axis, series, height=250, legend=dict(enumerate(curves)))


def ranges(points: pd.DataFrame) -> Chart:
    """Chart a series' ranges, from `low` to `high`, with each `median` and `outcome`, in order of `cutoff`."""
    days = _days(points["cutoff"])
    is_dated = _suits_dates([days]) and days.is_unique
    x = days.to_numpy() if is_dated else np.arange(1, len(points) + 1)
    series = [
        replace(band(x, points["low"], points["high"]), opacity=0.22),
        Series("line", x, points["median"], size=1.3),
    ]
    is_held = points["outcome"].between(points["low"], points["high"]).to_numpy()
    for shown, color in ((is_held, None), (~is_held, 1)):
        values = [
            f"{row['cutoff']:%Y-%m-%d}: said {numbers.amount(row['low'])} to {numbers.amount(row['high'])}, "
            f"and it was {numbers.amount(row['outcome'])}"
            for row in points[shown].to_dict("records")
        ]
        series.append(Series("points", x[shown], points["outcome"][shown], color, size=4.5, values=values))
    ends, amounts = _with_margin(x, 0.03, 0.5), points[["low", "high", "outcome"]].to_numpy()
    x_axis = date_axis(*ends) if is_dated else count_axis(*ends, "events, in order")
    return Chart(x_axis, number_axis(*_with_margin(amounts, if_equal=max(abs(amounts).max() / 10, 1))), series)


def movement(updates: Mapping[str, pd.DataFrame]) -> Chart:
    """Chart the `chance` that forecasts gave to what happened, by the `hours_before` the cut-off when each was made."""
    earliest = max(path["hours_before"].max() for path in updates.values() if len(path))
    unit = next((unit for unit, hours in _HOURS_IN.items() if earliest >= 3 * hours), "minutes")
    series = []
    for color, (name, path) in enumerate(updates.items()):
        if path.empty:
            continue
        x, y = path["hours_before"].to_numpy() / _HOURS_IN[unit], path["chance"].to_numpy()
        # A forecast stands until the next, and the last until the cut-off.
        series.append(Series("line", np.append(np.repeat(x, 2)[1:], 0), np.repeat(y, 2), color, size=1.6))
        read = np.unique(np.linspace(0, len(path) - 1, _MAX_READINGS).round().astype(int))
        values = [
            f"{name}: {numbers.chance(chance)}, {numbers.hours(hours)} before"
            for chance, hours in zip(y[read], path["hours_before"].iloc[read], strict=True)
        ]
        size = 4.5 if len(path) < _MAX_MARKED_POINTS else 0
        series.append(Series("points", x[read], y[read], color, size, values=values))
    start, end = _with_margin([0, earliest / _HOURS_IN[unit]], 0.03, 0.5)
    x_axis = replace(count_axis(start, end, f"{unit} before the cut-off"), start=end, end=start)
    return Chart(x_axis, percent_axis(-0.04, 1.04, "chance given"), series, 150, dict(enumerate(updates)))


def _suits_dates(paths: "Sequence[pd.Series[float]]") -> bool:
    """Return whether days are spread out enough for a date axis, with no long gap."""
    if not all(days.nunique() > max(len(days) // 3, 1) for days in paths):
        return False
    all_days = np.sort(np.concatenate(list(paths)))
    return bool(np.ptp(all_days) >= max(60, 2 * np.diff(all_days).max()))


def _days(times: "pd.Series[pd.Timestamp]") -> "pd.Series[float]":
    """Return local times as days since 1970."""
    return (times.dt.tz_localize(None).dt.as_unit("s") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def _with_margin(values: ArrayLike, share: float = 0.08, if_equal: float = 0.1) -> tuple[float, float]:
    """Return limits that take in the finite values, with a share of their range to spare at each end."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    margin = max(share * np.ptp(finite), 1e-6) if np.ptp(finite) else if_equal
    return finite.min() - margin, finite.max() + margin
