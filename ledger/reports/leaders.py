"""Who is best, and whether one forecaster's lead over another is more than luck."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ledger.analysis.score import measure
from ledger.analysis.select import Selection
from ledger.core import names
from ledger.reports import calibration, frames, ranking
from ledger.reports.headlines import EntrantScores
from ledger.scoring import verdicts
from ledger.scoring.metrics import BRIER, WIS, Metric

_FIGURES = ("metric", "n", "score", "reference", "skill", "skill_low", "skill_high", "verdict")
"""The columns of `scores` that a `HeadToHead` takes."""


class Line(NamedTuple):
    """A forecaster on one basis."""

    forecaster: str
    basis: str


class HeadToHead(NamedTuple):
    """One forecaster against another on the `n` events that they share, as `compare` would judge them."""

    forecaster: str
    against: str
    metric: str
    n: int = 0
    score: float = np.nan
    reference: float = np.nan
    skill: float = np.nan
    skill_low: float = np.nan
    skill_high: float = np.nan
    verdict: str | None = None


def best_first(selection: Selection, entrants: list[EntrantScores], metric: Metric) -> list[EntrantScores]:
    """Order entrants by score if they all answered the same events, and otherwise as `rank` does."""
    if len(entrants) < 2:
        return entrants
    if any(entrant.main["metric"] != metric.name for entrant in entrants):
        metric = _fallback(metric)
    # Numbers may be on different levels, which only a ranking makes alike.
    if not selection.is_numeric and selection.has_same_events:
        return sorted(
            entrants, key=lambda entrant: next(row["score"] for row in entrant.rows if row["metric"] == metric.name)
        )
    table = ranking.standings(selection, metric)
    lines = zip(table["forecaster"].tolist(), table["basis"].tolist(), strict=True)
    places = {line: place for place, line in enumerate(lines)}
    return sorted(entrants, key=lambda entrant: places.get((entrant.forecaster, entrant.basis), len(places)))


def _fallback(metric: Metric) -> Metric:
    """The metric of the same kind that every forecast has a finite score on."""
    return WIS if metric.is_numeric else BRIER


def lead(selection: Selection, lines: Iterable[Line], metric: Metric) -> HeadToHead | None:
    """Set the first of some lines against the next that is another forecaster's, if there is one."""
    others = iter(lines)
    if (first := next(others, None)) is None:
        return None
    rivals = (line for line in others if names.normalize(line.forecaster) != names.normalize(first.forecaster))
    second = next(rivals, None)
    return second and head_to_head(selection, first, second, metric)


def head_to_head(selection: Selection, first: Line, second: Line, metric: Metric) -> HeadToHead:
    """Compare two lines of a selection under its options. Where a score is infinite, Brier decides."""
    pair = selection.pair(first.forecaster, second.forecaster)
    rows: dict[str, dict[str, Any]] = {}
    if len(pair.table):
        scores = [part.scores for part in measure(pair, [second.forecaster]).comparisons]
        table = frames.entrant_frame(pair.table.entrants, scores, _FIGURES)
        rows = {row["metric"]: row for row in frames.rows_by_entrant(table).get(first, [])}
    row = rows.get(metric.name)
    if row is None or not np.isfinite(row["score"] + row["reference"]):
        row = rows.get(_fallback(metric).name, {"metric": metric.name})
    return HeadToHead(first.forecaster, second.forecaster, **{name: row[name] for name in _FIGURES if name in row})


def calibration_in_words(selection: Selection, entrant: EntrantScores) -> str:
    """Say whether one entrant's chances mean what they say; nothing if there are too few to tell."""
    if selection.is_numeric or entrant.main["n"] < verdicts.MIN_EVENTS:
        return ""
    table, line = selection.table, Line(entrant.forecaster, entrant.basis)
    tables = calibration.tables(selection, table.where(table.entrant == table.place_of(*line)), decompose=False)
    (test,) = frames.rows_by_entrant(tables.tests)[line]
    return calibration.in_words(frames.rows_by_entrant(tables.bins)[line], test)


def lines_of(entrants: Sequence[EntrantScores]) -> list[Line]:
    """Return each entrant's forecaster and basis."""
    return [Line(entrant.forecaster, entrant.basis) for entrant in entrants]
