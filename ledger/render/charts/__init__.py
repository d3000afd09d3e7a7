"""The report's charts. Each function turns a table into a `Chart`, which has `svg()` and `figure()`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ledger.render.charts.axes import Axis, count_axis, date_axis, percent_axis, shorten, text_width
from ledger.render.charts.chart import Chart, Series, band, bars

__all__ = ["Chart", "groups", "reliability", "season"]

_MAX_NAMED_GROUPS = 45
_MAX_GROUPS = 300
_MAX_OUTCOMES = 3
_MIN_JOINED_BIN = 10


def season(path: pd.DataFrame) -> Chart:
    """Chart cumulative skill with its anytime band, by date if the events are spread out and else by their number."""
    days = (path["cutoff"].dt.tz_localize(None).dt.as_unit("s") - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    is_dated = days.nunique() > max(len(path) // 3, 1) and days.max() - days.min() >= 60
    x = days if is_dated else path["n"]
    margin = 0.04 * (x.max() - x.min()) or 0.5
    ends = x.min() - margin, x.max() + margin
    # The band starts out too wide to draw, so the scale follows its later part.
    later = path.iloc[len(path) // 4 :]
    limits = _skill_limits(path["skill"].iloc[len(path) // 20 :], later["anytime_low"], later["anytime_high"])
    series = [
        band(x, path["anytime_low"], path["anytime_high"]),
        Series("line", x, path["skill"], size=2),
        Series("line", ends, (0, 0), color=None),
    ]
    if len(path) < 25:
        series.append(Series("points", x, path["skill"], size=4.5))
    x_axis = date_axis(*ends) if is_dated else count_axis(*ends, "events scored")
    return Chart(x_axis, percent_axis(*limits, "skill so far"), series)


def groups(table: pd.DataFrame, pooled: float) -> Chart:
    """Chart each group's skill and interval, beside zero and the pooled skill. Each group has a named row."""
    limits = _skill_limits(table["skill"], table["skill_low"], table["skill_high"])
    if len(table) > _MAX_NAMED_GROUPS:
        return _many_groups(table, pooled, percent_axis(*limits, "skill"))
    rows, ends = np.arange(len(table)), (len(table) - 0.4, -0.6)
    labels = [shorten(label, 14.5) for label in table["label"]]
    series = [
        Series("line", (0, 0), ends, color=None),
        Series("dashed", (pooled, pooled), ends, color=1, size=1.2),
        replace(bars(rows, table["skill_low"], table["skill_high"], horizontal=True), opacity=1),
        Series("points", table["skill"], rows, size=5.5),
    ]
    x_axis = percent_axis(*limits, "skill", max_steps=6 if max(map(text_width, labels)) < 6 else 4)
    return Chart(x_axis, Axis(*ends, dict(enumerate(labels)), grid=False), series, height=14 + 17 * len(table))


def _many_groups(table: pd.DataFrame, pooled: float, skill_axis: Axis) -> Chart:
    """Chart groups that are too many to name: an evenly spaced sample runs along the x axis, in their order."""
    shown = table.iloc[np.unique(np.linspace(0, len(table) - 1, _MAX_GROUPS).astype(int))]
    columns, ends = np.arange(len(shown)), (-0.03 * len(shown), 1.02 * len(shown))
    ticks = {
        float(column): shorten(shown["label"].iloc[column], 5.3) for column in len(shown) * np.arange(1, 8, 2) // 8
    }
    series = [
        replace(bars(columns, shown["skill_low"], shown["skill_high"]), size=0.9, opacity=0.35),
        Series("points", columns, shown["skill"], size=3),
        Series("line", ends, (0, 0), color=None),
        Series("dashed", ends, (pooled, pooled), color=1, size=1.2),
    ]
    return Chart(Axis(*ends, ticks, f"{len(shown):,} of {len(table):,} groups"), skill_axis, series)


def reliability(bins: pd.DataFrame) -> Chart:
    """Chart how often the three commonest outcomes happened against the chance they were given, with counts."""
    sizes = bins.groupby("outcome", sort=False)["n"].sum()
    outcomes = list(sizes.sort_values(ascending=False, kind="stable").index[:_MAX_OUTCOMES])
    series, counts = [Series("dashed", (0, 1), (0, 1), color=None, opacity=0.6)], {}
    for color, outcome in enumerate(outcomes):
        rows = bins[bins["outcome"] == outcome]
        series += [
            bars(rows["forecast"], rows["observed_low"], rows["observed_high"], color),
            Series("line", rows["forecast"], rows["observed"].where(rows["n"] >= _MIN_JOINED_BIN), color),
            Series("points", rows["forecast"], rows["observed"], color, size=5.5),
        ]
        counts[color] = dict(zip((rows["low"] + rows["high"]) / 2, map(_short_count, rows["n"]), strict=True))
    x_axis, y_axis = (percent_axis(-0.03, 1.03, title) for title in ("chance given", "how often it happened"))
    legend = {} if outcomes == ["yes"] else {color: shorten(outcome, 20) for color, outcome in enumerate(outcomes)}
    return Chart(x_axis, y_axis, series, height=240, legend=legend, footer=counts, footer_title="forecasts in each bin")


def _short_count(n: int) -> str:
    return str(n) if n < 1000 else f"{n / 1e3:.0f}k" if n < 999_500 else f"{n / 1e6:.0f}M"


def _skill_limits(skill: "pd.Series[float]", low: "pd.Series[float]", high: "pd.Series[float]") -> tuple[float, float]:
    """Return limits that take in zero, skill down to −300%, and intervals down to −100%."""
    values = np.concatenate([[0], skill, low.clip(-1), high])
    values = values[np.isfinite(values)].clip(-3)
    margin = max(0.08 * np.ptp(values), 1e-6) if values.any() else 0.1
    return values.min() - margin, values.max() + margin
