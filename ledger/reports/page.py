"""Gather what the season page shows beyond the skill report's own tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.analysis.select import Selection
from ledger.analysis.table import ScoredTable
from ledger.reports import audit, calibration, frames, listing, losses, ranking
from ledger.reports.frames import Row
from ledger.reports.headlines import EntrantScores
from ledger.reports.skill import SkillReport
from ledger.scoring import anytime
from ledger.scoring.arrays import Runs, ratio
from ledger.scoring.metrics import METRICS

FEATURED = 4
"""How many entrants get charts."""

_MAX_CHART_POINTS, _MAX_MISSES, _MAX_OPEN_FORECASTS = 120, 10, 20


@dataclass(frozen=True)
class Featured:
    """An entrant who gets charts: their skill through the `season`, and their calibration's `bins` and `test`."""

    scores: EntrantScores
    season: pd.DataFrame
    bins: pd.DataFrame
    test: Row


@dataclass(frozen=True)
class SeasonPage:
    """The contents of the page. `misses` are only those that did worse than equal chances."""

    report: SkillReport
    featured: list[Featured]
    leaderboard: pd.DataFrame
    misses: pd.DataFrame
    open_forecasts: list[listing.EventLine]
    open_count: int
    audit: tuple[audit.AuditCount, ...]


def season_page(report: SkillReport) -> SeasonPage:
    """Work out the page's contents."""
    selection, metric = report.selection, report.meta.metric
    leaderboard = ranking.leaderboard(selection, metric)
    entrants = best_first(report, leaderboard)
    misses = losses.misses(selection, metric, _MAX_MISSES)
    open_forecasts, open_count = listing.open_forecasts(selection, _MAX_OPEN_FORECASTS)
    return SeasonPage(
        report=report,
        featured=[featured(selection, entrant) for entrant in entrants[:FEATURED]],
        leaderboard=leaderboard,
        misses=misses[misses[metric.name] > misses[f"uniform_{metric.name}"]] if len(misses) else misses,
        open_forecasts=open_forecasts,
        open_count=open_count,
        audit=audit.summary(selection),
    )


def best_first(report: SkillReport, leaderboard: pd.DataFrame | None = None) -> list[EntrantScores]:
    """The entrants in the order of the page: by name, or with too many to chart, as on the leaderboard."""
    if len(report.entrants) <= FEATURED:
        return report.entrants
    if leaderboard is None:
        leaderboard = ranking.leaderboard(report.selection, report.meta.metric)
    places = {key: place for place, key in enumerate(frames.rows_by_entrant(leaderboard))}
    return sorted(report.entrants, key=lambda entrant: places.get((entrant.forecaster, entrant.basis), len(places)))


def featured(selection: Selection, entrant: EntrantScores) -> Featured:
    """What one entrant's charts show."""
    lines = [(line.forecaster, line.basis) for line in selection.table.entrants]
    table = selection.table[selection.table.entrant == lines.index((entrant.forecaster, entrant.basis))]
    bins, _, tests = calibration.tables(selection, table, decompose=False)
    (test,) = frames.rows_by_entrant(tests)[entrant.forecaster, entrant.basis]
    return Featured(entrant, _skill_so_far(selection, table, entrant.main), bins, test)


@np.errstate(invalid="ignore")
def _skill_so_far(selection: Selection, table: ScoredTable, main: Row) -> pd.DataFrame:
    """One entrant's cumulative skill with its anytime band, at up to 120 points. A cluster counts once it is whole."""
    metric, reference = METRICS[main["metric"]], selection.source(main["against"], table)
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
    reference_loss = np.cumsum(looks.sum(r))
    last_event = table.event[last_row[order][looks.starts + looks.sizes - 1]]
    return pd.DataFrame(
        {
            "cutoff": frames.local_times(table.dataset.calendar, table.dataset.events.cutoff[last_event]),
            "n": np.cumsum(looks.sum(size)).astype(np.int64),
            "skill": ratio(np.cumsum(looks.sum(d)), reference_loss),
            "anytime_low": ratio(low, reference_loss),
            "anytime_high": np.minimum(ratio(high, reference_loss), 1),
        }
    )
