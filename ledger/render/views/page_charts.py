"""The charts of a page, each with the words that explain it. Forecasters share every chart, and keep their colours."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ledger.render import charts
from ledger.render.charts import dots
from ledger.render.formats import numbers
from ledger.render.formats.blocks import Linked, Text, right, wrapping
from ledger.render.formats.html import ChartPanel, Charts, PageBlock
from ledger.render.views import skill
from ledger.reports.frames import Row, rows_by_label
from ledger.reports.headlines import EntrantScores
from ledger.reports.movement import Movement
from ledger.reports.page import MAX_LISTED, Featured
from ledger.reports.series_ranges import SeriesRanges
from ledger.reports.skill import Breakdown
from ledger.reports.subsets import Subset
from ledger.scoring.verdicts import MIN_EVENTS
from ledger.wording import counted, quoted

_MAX_OUTCOME_CHARTS, _COLORS = 12, 6
_RELIABILITY = (
    "Forecasts that gave about the same chance make one dot, which shows how often those things happened. Chances that "
    "mean what they say lie near the dashed line. Upright bars show how far luck could move a dot (95%), and a faint "
    f"dot rests on under {charts.MIN_SOLID_BIN} forecasts."
)
_COVERAGE = (
    "Each dot is one size of range. On the dashed line, ranges hold the truth as often as they claim. Below it they "
    "are too narrow or off centre, and above it too wide. Upright bars show how far luck could move a dot (95%), if "
    "the events are unrelated."
)


def _legend(names: Sequence[str]) -> dict[int, str]:
    return dict(enumerate(names)) if len(names) > 1 else {}


def season(featured: Sequence[Featured]) -> list[PageBlock]:
    """Chart skill so far for every featured entrant. It starts once a few events no longer swing it wildly."""
    longest = max(entrant.scores.main["n"] for entrant in featured) if featured else 0
    if longest < MIN_EVENTS:
        return []
    start = min(MIN_EVENTS, longest // 4)
    paths = {}
    for entrant in featured:
        path = entrant.season
        paths[entrant.scores.label] = path[path["n"] >= min(start, path["n"].iloc[-1] // 2)]
    if all(len(path) < 2 or not (path["skill"].abs() < float("inf")).any() for path in paths.values()):
        return []
    best = featured[0].scores
    ends = "; ".join(f"{name} ends at {numbers.percent(path['skill'].iloc[-1])}" for name, path in paths.items())
    text = f"{'Each' if len(paths) > 1 else 'The'} line is skill on all events up to that point."
    if paths[best.label]["anytime_low"].notna().any():
        text += (
            f" The shading is the range that luck leaves open for {best.label}, however often you look: once it is "
            "clear of 0%, the difference is more than luck. Early on it can be wider than the chart."
        )
    title = skill.measure_title(best)
    panel = ChartPanel(title, f"{title}, as it built up: {ends}.", charts.season(paths).svg())
    note = "The first few events count, but are not drawn, since skill swings wildly at the start."
    return [Text(text), Charts([panel], _legend(list(paths))), Text(note, "note")]


def ranked_groups(breakdown: Breakdown, entrants: Sequence[EntrantScores]) -> list[pd.DataFrame]:
    """Return a table for each entrant, with the same labelled rows in all, in order of the first one's skill."""
    tables = []
    for entrant in entrants:
        groups = breakdown.groups
        for column in ("forecaster", "basis", "metric", "against"):
            groups = groups[groups[column] == entrant.main[column]]
        table = groups[["n", "skill", "skill_low", "skill_high"]].assign(label=breakdown.labels(groups))
        # Two groups can read alike, so they are matched by their keys too.
        keys = [table["label"], *(groups[column] for column in breakdown.group_keys)]
        tables.append(table.set_axis(pd.MultiIndex.from_arrays(keys)))
    stacked = pd.concat([table.sort_values("skill", ascending=False, kind="stable") for table in tables])
    order = stacked.index.drop_duplicates()
    return [table.reindex(order).assign(label=order.get_level_values(0)) for table in tables]


def best_and_worst(table: pd.DataFrame) -> pd.DataFrame:
    """Return a sorted table, without its middle rows if it has more than a page lists."""
    half = MAX_LISTED // 2
    return table.iloc[[*range(half), *range(-half, 0)]] if len(table) > MAX_LISTED else table


def groups(breakdown: Breakdown, entrants: Sequence[EntrantScores]) -> list[PageBlock]:
    """Plot each entrant's skill in every group of a breakdown, on one scale. A lone group must be asked for."""
    tables = ranked_groups(breakdown, entrants)
    total, is_alone = len(tables[0]), len(entrants) == 1
    if not total or (total == 1 and breakdown.how != "by"):
        return []
    rows = []
    shown = [best_and_worst(table) for table in tables]
    for (_, *values), *group in zip(shown[0].index, *(table.to_dict("records") for table in shown), strict=True):
        sizes = sorted(
            {f"{row['n']:,.0f}": row["n"] for row in group if row["n"] > 0}.items(), key=lambda size: size[1]
        )
        events = sizes[0][0] if len(sizes) == 1 else f"{sizes[0][0]}–{sizes[-1][0]}" if sizes else "0"
        estimates = [
            dots.Estimate(row["skill"], row["skill_low"], row["skill_high"], color, entrant.label)
            for color, (entrant, row) in enumerate(zip(entrants, group, strict=True))
        ]
        subsets = [Subset.behind(entrant.main, values) for entrant in entrants]
        skills = [numbers.percent(row["skill"]) for row in group]
        if is_alone:
            interval = numbers.span(group[0]["skill_low"], group[0]["skill_high"])
            cells = [Linked(group[0]["label"], subsets[0]), events, *skills, interval]
        else:
            figures = zip(skills, subsets, group, strict=True)
            cells = [
                group[0]["label"],
                events,
                *(Linked(text, to) if row["n"] > 0 else text for text, to, row in figures),
            ]
        rows.append(dots.Row(cells, estimates))
    names = ["skill", "95% interval"] if is_alone else [entrant.label for entrant in entrants]
    columns = wrapping(group_noun(breakdown)) + right("events", *names)
    colors = {} if is_alone else {len(columns) - len(names) + color: color for color in range(len(names))}
    text = (
        f"{skill.measure_title(entrants[0])}, best first{'' if is_alone else f' for {entrants[0].label}'}. "
        "A dot has a line, its 95% interval, where there are enough events."
    )
    blocks = [Text(text, "note"), *dots.dot_plot(columns, rows, colors)]
    if len(rows) < total:
        blocks.append(Text(f"These are the first and the last {len(rows) // 2:,} of {total:,} groups.", "note"))
    return blocks


def group_noun(breakdown: Breakdown) -> str:
    """Say what a breakdown's groups are, as in "season"."""
    return "period" if breakdown.how == "blocks" else " and ".join(breakdown.keys)


def reliability(bins: Mapping[str, pd.DataFrame]) -> list[PageBlock]:
    """Chart some entrants' calibration bins, by name, with a chart for each outcome that has enough forecasts."""
    counts = pd.concat([table.groupby("outcome", sort=False)["n"].sum() for table in bins.values()], axis=1).max(axis=1)
    commonest = counts[counts >= MIN_EVENTS].sort_values(ascending=False, kind="stable").head(_MAX_OUTCOME_CHARTS)
    panels = []
    for outcome in commonest.index:
        title = "Chances given, and what happened" if len(counts) == 1 else f"Chances of {quoted(outcome)}"
        chart = charts.reliability({name: table[table["outcome"] == outcome] for name, table in bins.items()})
        panels.append(ChartPanel(title, f"{title}. A table below has the figures.", chart.svg()))
    if not panels:
        return []
    blocks: list[PageBlock] = [Text(_RELIABILITY, "note"), Charts(panels, _legend(list(bins)))]
    if len(panels) < len(counts):
        drawn = f"Of the {len(counts):,} outcomes, only the {len(panels)} commonest have a chart."
        if len(panels) == 1:
            drawn = f"Only {quoted(commonest.index[0])} has enough forecasts for a chart."
        blocks.append(Text(drawn, "note"))
    return blocks


def coverage(curves: Mapping[str, Sequence[Row]]) -> list[PageBlock]:
    """Chart some entrants' rows of the coverage table, by name, if any range was given often enough."""
    if all(row["n"] < MIN_EVENTS for rows in curves.values() for row in rows):
        return []
    title = "Ranges given, and how often they held"
    panel = ChartPanel(title, f"{title}. A table below has the figures.", charts.coverage(curves).svg())
    return [Text(_COVERAGE, "note"), Charts([panel], _legend(list(curves)))]


def ranges(drawn: Sequence[SeriesRanges], total: int, whose: str) -> list[PageBlock]:
    """Chart one entrant's ranges against what happened, in some of `total` series."""
    if not drawn:
        return []
    panels = []
    for series in drawn:
        points = series.points
        held = points["outcome"].between(points["low"], points["high"]).sum()
        count = f"the last {len(points)}" if len(points) < series.total else len(points)
        title = f"Series {quoted(series.name)}: {numbers.chance(series.coverage)} ranges held {held} of {count}"
        panels.append(ChartPanel(title, f"{title} outcomes.", charts.ranges(points).svg()))
    text = (
        f"The shading is the range that {whose} gave for each event, at its cut-off, and a line is the median. "
        "Dots are outcomes that fell inside the range, and squares those that fell outside."
    )
    blocks: list[PageBlock] = [Text(text), Charts(panels)]
    if len(drawn) < total:
        blocks.append(Text(f"The charts are of {len(drawn)} of {total:,} series, longest first.", "note"))
    return blocks


def calibration_charts(bins: pd.DataFrame) -> list[PageBlock]:
    """Chart the bins of a calibration report, for its first entrants."""
    entrants = rows_by_label(bins)
    if not entrants:
        return []
    blocks = reliability({label: pd.DataFrame(entrants[label]) for label in list(entrants)[:_COLORS]})
    if blocks and len(entrants) > _COLORS:
        blocks.append(Text(f"The charts have the first {_COLORS} of {len(entrants):,} forecasters.", "note"))
    return blocks


def movements(moved: Sequence[Movement], total: int) -> list[PageBlock]:
    """Chart how forecasts moved on some of the `total` events where they did."""
    if not moved:
        return []
    panels = []
    for event in moved:
        journeys = "; ".join(
            f"{name} went from {numbers.chance(path['chance'].iloc[0])} to {numbers.chance(path['chance'].iloc[-1])}"
            for name, path in event.updates.items()
            if len(path)
        )
        title = f"{event.title}: the chance of {quoted(event.outcome)}"
        panels.append(ChartPanel(title, f"{title}. {journeys}.", charts.movement(event.updates).svg()))
    which = f", and furthest on these {len(moved)}" if total > len(moved) else ""
    text = (
        f"Forecasts changed on {counted(total, 'event')}{which}. Each line is the chance given to what happened in the "
        "end, so higher is better. The cut-off is the last moment at which a forecast could count."
    )
    return [Text(text), Charts(panels, _legend(list(moved[0].updates)))]
