"""One entrant's ranges through a series, beside what happened, for the page's charts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis.numbers import NumberTable
from ledger.reports import frames
from ledger.scoring import quantiles

MIN_POINTS, MAX_POINTS = 8, 120
_USUAL_RANGE = 0.8


class SeriesRanges(NamedTuple):
    """A series' latest events in order. `points` has `cutoff`, `low`, `median`, `high` and `outcome`.

    `coverage` is the chance that the ranges claim, and `total` counts the events that have such a range.
    """

    name: str
    coverage: float
    points: pd.DataFrame
    total: int


def longest_series(table: NumberTable, limit: int) -> tuple[list[SeriesRanges], int]:
    """The longest series among one entrant's rows, and how many are long enough to draw.

    Each has the central range that was given most often; of those, the nearest to 80%.
    """
    events = table.dataset.events
    series = events.series_code[table.event]
    counts = np.bincount(series[series > 0])
    long_enough = np.flatnonzero(counts >= MIN_POINTS)
    longest = long_enough[np.argsort(-counts[long_enough], kind="stable")][:limit]
    drawn = (_ranges(table[np.flatnonzero(series == code)]) for code in longest)
    return [ranges for ranges in drawn if ranges], len(long_enough)


def _ranges(table: NumberTable) -> SeriesRanges | None:
    events, by_coverage = table.dataset.events, dict[float, list[pd.DataFrame]]()
    for block in table.quantile_blocks():
        shared = {
            "cutoff": events.cutoff[table.event[block.at]],
            "median": quantiles.median(block.levels, block.own),
            "outcome": block.observed,
        }
        for central in quantiles.central_ranges(block.levels):
            ends = {"low": block.own[:, central.lower], "high": block.own[:, central.upper]}
            by_coverage.setdefault(central.coverage, []).append(pd.DataFrame(shared | ends))
    totals = {coverage: sum(map(len, parts)) for coverage, parts in by_coverage.items()}
    if max(totals.values(), default=0) < MIN_POINTS:
        return None
    coverage = max(totals, key=lambda coverage: (totals[coverage], -abs(coverage - _USUAL_RANGE)))
    points = pd.concat(by_coverage[coverage], ignore_index=True).sort_values("cutoff", kind="stable").tail(MAX_POINTS)
    points = points.assign(cutoff=frames.local_times(table.dataset.calendar, points["cutoff"].to_numpy()))
    return SeriesRanges(events.series[int(table.event[0])], coverage, points, totals[coverage])
