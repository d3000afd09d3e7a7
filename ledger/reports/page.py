"""Gather what the season page shows beyond the skill report's own tables."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ledger.analysis.dataset import Dataset
from ledger.analysis.numbers import NumberTable
from ledger.analysis.select import Selection
from ledger.analysis.table import ScoredTable
from ledger.reports import audit, calibration, frames, leaders, listing, losses, movement
from ledger.reports.frames import Row
from ledger.reports.headlines import EntrantScores
from ledger.reports.meta import comparing_metric
from ledger.reports.series_ranges import SeriesRanges, longest_series
from ledger.reports.skill import SkillReport
from ledger.scoring import anytime
from ledger.scoring.arrays import Runs, ratio
from ledger.scoring.metrics import ALL_METRICS, WIS, Metric
from ledger.scoring.verdicts import MIN_EVENTS, successive_gains_are_correlated

FEATURED = 4
"""How many entrants share the charts."""

MAX_LISTED = 1_000
"""How many forecasters, or groups of one breakdown, a page lists."""

_MAX_CHART_POINTS, _MAX_MISSES, _MAX_MOVEMENTS, _MAX_OPEN_FORECASTS = 120, 5, 4, 20
_MAX_SERIES = 4


@dataclass(frozen=True)
class Featured:
    """An entrant who is on the charts: their skill through the `season`, and for chances their calibration."""

    scores: EntrantScores
    season: pd.DataFrame
    bins: pd.DataFrame
    test: Row


@dataclass(frozen=True)
class PagePart:
    """What the page shows of one kind of event: chances, or numbers.

    Attributes
    ----------
    standings : the first MAX_LISTED entrants, best first, on one measure where they have one in common. Numbers that
        have no reference give none.
    featured : the first of those who were scored on that measure.
    head_to_heads : the best against each other featured forecaster.
    has_few_events : whether there are too few for charts of skill.
    forecasts : each entrant's costliest forecasts by `cost`; with few events, all of them.
    movements, moved_count : the events on which a featured forecast moved furthest, and on how many any moved.
    series, series_count : the first entrant's ranges in their longest series of numbers, and how many could be drawn.
    """

    report: SkillReport
    standings: list[EntrantScores]
    featured: list[Featured]
    head_to_heads: list[leaders.HeadToHead]
    has_few_events: bool
    cost: Metric
    forecasts: pd.DataFrame
    movements: list[movement.Movement]
    moved_count: int
    series: list[SeriesRanges]
    series_count: int


@dataclass(frozen=True)
class SeasonPage:
    """The contents of the page, with a part for each kind of event that has something scored."""

    report: SkillReport
    parts: list[PagePart]
    open_forecasts: list[listing.EventLine]
    open_count: int
    audit: tuple[audit.AuditCount, ...]


def season_page(report: SkillReport) -> SeasonPage:
    """Work out the page's contents."""
    selections = [part.selection for part in report.all_parts]
    open_forecasts: list[listing.EventLine] = []
    open_count = 0
    for selection in selections:
        lines, count = listing.open_forecasts(selection, _MAX_OPEN_FORECASTS)
        open_forecasts += lines
        open_count += count
    parts = [_part(part) for part in report.parts if part.entrants or part.is_numeric]
    return SeasonPage(report, parts, open_forecasts, open_count, _titled_audit(selections))


def _part(report: SkillReport) -> PagePart:
    selection, table = report.selection, report.selection.table
    standings = on_one_measure(report.entrants[:MAX_LISTED])
    charted = [entrant for entrant in standings if measure_of(entrant.main) == measure_of(standings[0].main)]
    charted = ([entrant for entrant in charted if entrant.main["n"] >= MIN_EVENTS] or charted)[:FEATURED]
    has_few_events = report.meta.counts["scored"] < MIN_EVENTS
    places = {entrant.label: table.place_of(entrant.forecaster, entrant.basis) for entrant in charted}
    cost = _cost_metric(report, has_few_events)
    movements: list[movement.Movement] = []
    series: list[SeriesRanges] = []
    moved_count = series_count = 0
    if isinstance(table, NumberTable):
        first = next(iter(places.values()), table.entrant[0])
        series, series_count = longest_series(table[table.entrant == first], _MAX_SERIES)
    else:
        movements, moved_count = movement.largest_movements(selection, places, _MAX_MOVEMENTS)
    return PagePart(
        report=report,
        standings=standings,
        featured=[featured(selection, entrant) for entrant in charted],
        head_to_heads=[] if has_few_events else _head_to_heads(report),
        has_few_events=has_few_events,
        cost=cost,
        forecasts=losses.misses(selection, cost, None if has_few_events else _MAX_MISSES, per_entrant=True),
        movements=movements,
        moved_count=moved_count,
        series=series,
        series_count=series_count,
    )


def _cost_metric(report: SkillReport, lists_all: bool) -> Metric:
    """The metric that ranks the misses. It is raw WIS where scaled WIS would hide many, as they have no scale."""
    metric, table = report.meta.metric, report.selection.table
    if report.is_numeric and lists_all and len(table.for_metric(metric)) < len(table):
        return WIS
    return comparing_metric(report.selection, metric)


def measure_of(row: Row) -> tuple[str, str]:
    """Return the metric and the reference of a row of scores."""
    return row["metric"], row["against"]


def on_one_measure(entrants: Sequence[EntrantScores]) -> list[EntrantScores]:
    """Return entrants whose `main` rows share a metric and a reference, so that their skills can share a scale.

    The measure is the sternest on which the verdicts of all rest, thin records aside. Failing that, it is one that all
    were scored on, or else the first entrant's. An entrant who was not scored on it is returned unchanged.
    """
    if not entrants:
        return []
    established = [entrant for entrant in entrants if entrant.main["n"] >= MIN_EVENTS] or entrants

    def usable(rows: Sequence[Row]) -> list[tuple[str, str]]:
        return [measure_of(row) for row in rows if math.isfinite(row["reference"])]

    in_all_verdicts = set.intersection(*(set(usable(entrant.deciding)) for entrant in established))
    in_all_scores = set.intersection(*(set(usable(entrant.rows)) for entrant in established))
    preferred = [*reversed(usable(established[0].deciding)), *usable(established[0].rows)]
    shared = (measure for common in (in_all_verdicts, in_all_scores) for measure in preferred if measure in common)
    measure = next(shared, measure_of(entrants[0].main))
    aligned = []
    for entrant in entrants:
        row = next((row for row in (*entrant.deciding, *entrant.rows) if measure_of(row) == measure), None)
        aligned.append(replace(entrant, deciding=[row]) if row else entrant)
    return aligned


def featured(selection: Selection, entrant: EntrantScores) -> Featured:
    """What one entrant's charts show."""
    table = selection.table[selection.table.entrant == selection.table.place_of(entrant.forecaster, entrant.basis)]
    season = _skill_so_far(selection, table, entrant.main)
    if selection.is_numeric:
        return Featured(entrant, season, bins=pd.DataFrame(), test={})
    tables = calibration.tables(selection, table, decompose=False)
    (test,) = frames.rows_by_entrant(tables.tests)[entrant.forecaster, entrant.basis]
    return Featured(entrant, season, tables.bins, test)


def event_titles(dataset: Dataset, names: Collection[str]) -> dict[str, str]:
    """Return the title of each of these events, by its name. One with no title keeps its name."""
    titles = {name: name for name in names}
    if titles:
        events = np.flatnonzero(dataset.events.is_active)
        all_titles = pd.Series(dataset.event_texts(events, "title"), index=dataset.event_texts(events), dtype=object)
        titles |= {str(name): title for name, title in all_titles[all_titles.index.isin(titles)].items() if title}
    return titles


def _head_to_heads(report: SkillReport) -> list[leaders.HeadToHead]:
    if report.lead is None:
        return []
    best, *others = leaders.lines_of(report.entrants[:FEATURED])
    rivals = {line.forecaster: line for line in others if line.forecaster not in (best.forecaster, report.lead.against)}
    metric = comparing_metric(report.selection, report.meta.metric)
    rest = [leaders.head_to_head(report.selection, best, rival, metric) for rival in rivals.values()]
    return [report.lead, *rest]


def _titled_audit(selections: Sequence[Selection]) -> tuple[audit.AuditCount, ...]:
    counts = audit.summary(*selections)
    titles = event_titles(
        selections[0].dataset, [name for count in counts for name in count.named + count.named_decided]
    )
    return tuple(
        replace(
            count,
            named=tuple(titles[name] for name in count.named),
            named_decided=tuple(titles[name] for name in count.named_decided),
        )
        for count in counts
    )


@np.errstate(invalid="ignore")
def _skill_so_far(selection: Selection, table: ScoredTable, main: Row) -> pd.DataFrame:
    """One entrant's cumulative skill with its anytime band, at up to 120 points. A cluster counts once it is whole."""
    metric, reference = ALL_METRICS[main["metric"]], selection.source(main["against"], table)
    table = table.covered_by(reference).for_metric(metric)
    contrast, clusters = table.contrast(metric, reference), table.clusters
    last_row = np.arange(len(table))
    if clusters.unit is not None:
        last_row = np.zeros(clusters.runs.rows, dtype=np.int64)
        np.maximum.at(last_row, clusters.unit, np.arange(len(table)))
    order = np.argsort(last_row)
    d, r, lowest, highest, size = (
        clusters.total(values)[order]
        for values in (contrast.d, contrast.r, contrast.lowest, contrast.highest, np.ones(len(table)))
    )
    looks = Runs(np.arange(len(order)) * min(_MAX_CHART_POINTS, len(order)) // len(order))
    low, high = anytime.band(metric, d, lowest, highest, looks)
    cutoffs = table.dataset.events.cutoff[table.event]
    if metric is WIS or (metric.is_numeric and successive_gains_are_correlated(contrast.d, clusters, cutoffs).any()):
        # Raw units have no anytime interval, and with correlated gains it would not show what luck leaves open.
        low = high = np.full(len(looks), np.nan)
    reference_loss = np.cumsum(looks.sum(r))
    last_event = table.event[last_row[order][looks.lasts]]
    return pd.DataFrame(
        {
            "cutoff": frames.local_times(table.dataset.calendar, table.dataset.events.cutoff[last_event]),
            "n": np.cumsum(looks.sum(size)).astype(np.int64),
            "skill": ratio(np.cumsum(looks.sum(d)), reference_loss),
            "anytime_low": ratio(low, reference_loss),
            "anytime_high": np.minimum(ratio(high, reference_loss), 1),
        }
    )
