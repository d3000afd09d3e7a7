"""Calibration: bins, the decomposition of each score, and the tests for bias and confidence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.analysis.options import ReportOptions
from ledger.analysis.select import Selection
from ledger.analysis.table import ScoredTable
from ledger.core import names
from ledger.reports import frames
from ledger.reports.meta import ReportMeta, describe
from ledger.scoring import calibration, verdicts
from ledger.scoring.leans import Chances, leans
from ledger.scoring.metrics import BRIER, LOG_LOSS
from ledger.scoring.spread import SIGNIFICANCE

OTHER = "(other)"
TOO_HIGH, TOO_LOW = "too high", "too low"
OVER, UNDER = "over-confident", "under-confident"
UNCLEAR, UNTESTABLE = "no clear lean", "cannot be tested"
AND = " and "

_MAX_UNPOOLED_LABELS = 12
_REDRAWS, _REDRAWN_ROWS, _ROWS_PER_CALL = (3, 200), 3_000_000, 3_000
_PARTS = (*calibration.Decomposition._fields, "mcb_noise")
_TESTS = (
    "n",
    "z",
    "p_value",
    "verdict",
    "z_bias",
    "z_confidence",
    "bias_outcome",
    "mean_forecast",
    "observed",
    "confidence_outcome",
    "certain_misses",
)


@dataclass(frozen=True, repr=False, eq=False)
class CalibrationReport:
    """Whether the chances mean what they say: the tables of docs/reports.md."""

    meta: ReportMeta
    bins: pd.DataFrame
    decomposition: pd.DataFrame
    tests: pd.DataFrame


def calibration_report(selection: Selection) -> CalibrationReport:
    """The calibration of every entrant."""
    return CalibrationReport(describe(selection), *tables(selection, selection.table))


def tables(
    selection: Selection, table: ScoredTable, *, decompose: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The bins, the decomposition and the tests for the entrants in a table."""
    events, runs = table.dataset.events, table.by_entrant
    work = np.where(events.is_yes_no, 1, events.width)[table.event].sum() + _ROWS_PER_CALL * len(runs)
    redraws = int(np.clip(_REDRAWN_ROWS // max(work, 1), *_REDRAWS))
    bins, parts, tests = [], [], []
    for entrant, rows in runs.slices():
        scored = table[rows]
        outcomes = list(_by_outcome(scored))
        for chances in outcomes:
            binned = calibration.binned(chances.p, chances.y)
            bins.append({"entrant": np.full(len(binned.n), entrant), "outcome": chances.outcome, **binned._asdict()})
        if decompose:
            parts += [
                {"entrant": entrant, **row} for row in _decomposition(scored, outcomes, redraws, selection.options)
            ]
        tests.append({"entrant": entrant, "n": len(scored), **_test(scored, outcomes)})
    return (
        frames.entrant_frame(table.entrants, bins, ("outcome", *calibration.Bins._fields)),
        frames.entrant_frame(table.entrants, parts, ("metric", *_PARTS)),
        frames.entrant_frame(table.entrants, tests, _TESTS),
    )


def _by_outcome(scored: ScoredTable) -> Iterator[Chances]:
    """Each outcome against the rest. A yes/no event gives only its yes. `event` is a place among the scored rows."""
    labels = scored.dataset.events.labels
    codes, chances, results, places = [], [], [], []
    for block in scored.blocks:
        yes_no = scored.dataset.events.is_yes_no[block.table.event]
        for k in range(block.p.shape[1]):
            kept = ~yes_no if k else slice(None)
            codes.append(np.where(yes_no[kept], 0, labels.at(block.table.event[kept], k) + 1))
            chances.append(block.p[kept, k])
            results.append(block.table.outcome[kept] == k)
            places.append(block.at[kept])
    code, p, y, place = (np.concatenate(column) for column in (codes, chances, results, places))
    sizes = np.bincount(code)
    if np.count_nonzero(sizes) > _MAX_UNPOOLED_LABELS:
        code = np.where((sizes[code] < verdicts.MIN_EVENTS) & (code > 0), len(labels.names) + 1, code)
    words = ["yes", *labels.names, OTHER]
    for outcome in np.flatnonzero(np.bincount(code)).tolist():
        is_outcome = code == outcome
        yield Chances(words[outcome], p[is_outcome], y[is_outcome], place[is_outcome])


def _decomposition(
    scored: ScoredTable, outcomes: list[Chances], redraws: int, options: ReportOptions
) -> Iterator[frames.Row]:
    yes_no = scored.dataset.events.is_yes_no[scored.event]
    metrics = [BRIER, LOG_LOSS] if yes_no.all() else [BRIER]
    totals = np.zeros((len(metrics), len(_PARTS)))
    for chances in outcomes:
        # Brier is half the sum over an event's outcomes, and a yes stands for its no as well.
        weight = (1 if yes_no[chances.event[0]] else 0.5) * len(chances.p) / len(scored)
        corp = calibration.Corp(chances.p, chances.y)
        parts = [corp.decompose(metric, scored.clip) for metric in metrics]
        totals += weight * np.column_stack((parts, corp.noise(metrics, scored.clip, redraws)))
    for metric, values in zip(metrics, totals, strict=True):
        yield {"metric": metric.name, **dict(zip(_PARTS, values * options.scale(metric), strict=True))}


def _test(scored: ScoredTable, outcomes: list[Chances]) -> frames.Row:
    """A row of the tests. `z` belongs to the fault named first, and is positive for too high or over-confident."""
    bias, confidence = leans(_without_mirrors(scored, outcomes), scored.dataset.events.cluster_code[scored.event])
    by_name = {TOO_HIGH if bias.z < 0 else TOO_LOW: bias, OVER if confidence.z < 0 else UNDER: confidence}
    tested = [name for name, lean in by_name.items() if not math.isnan(lean.z)]
    tested.sort(key=lambda name: -abs(by_name[name].z))
    faults = [name for name in tested if by_name[name].p_value < SIGNIFICANCE]
    if len(scored) < verdicts.MIN_EVENTS or scored.clusters.runs.sizes[0] < verdicts.MIN_CLUSTERS:
        verdict = verdicts.TOO_FEW
    else:
        verdict = AND.join(faults) or (UNCLEAR if tested else UNTESTABLE)
    certain_misses = np.concatenate([chances.event[chances.certain_misses] for chances in outcomes])
    return {
        "z": 0.0 - by_name[(faults or tested)[0]].z if tested else math.nan,
        "p_value": np.fmin(bias.p_value, confidence.p_value),
        "verdict": verdict,
        "z_bias": bias.z,
        "z_confidence": confidence.z,
        "bias_outcome": bias.tested.outcome if bias.tested else None,
        "mean_forecast": bias.tested.p.mean() if bias.tested else math.nan,
        "observed": bias.tested.y.mean() if bias.tested else math.nan,
        "confidence_outcome": confidence.tested.outcome if confidence.tested else None,
        "certain_misses": len(np.unique(certain_misses)),
    }


def _without_mirrors(scored: ScoredTable, outcomes: list[Chances]) -> list[Chances]:
    """The two sides of the same two-outcome events say the same, so keep one: the positive, else the first."""
    if len(outcomes) == 1:
        return outcomes
    two_sided = scored.dataset.events.width[scored.event] == 2
    kept: dict[bytes | int, Chances] = {}
    for place, chances in enumerate(sorted(outcomes, key=lambda chances: names.truth(chances.outcome) is False)):
        kept.setdefault(np.sort(chances.event).tobytes() if two_sided[chances.event].all() else place, chances)
    return list(kept.values())
