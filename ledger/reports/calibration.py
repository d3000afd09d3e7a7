"""Calibration: bins, the decomposition of each score, and the tests for bias and confidence."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ledger.core import names
from ledger.reports import frames
from ledger.reports.labels import Labels
from ledger.reports.scored import Scored
from ledger.reports.selection import Rows, Selection
from ledger.scoring import calibration, verdicts
from ledger.scoring.leans import Chances, leans
from ledger.scoring.spread import SIGNIFICANCE

OTHER = "(other)"
TOO_HIGH, TOO_LOW = "too high", "too low"
OVER, UNDER = "over-confident", "under-confident"
UNCLEAR, UNTESTABLE = "no clear lean", "cannot be tested"
AND = " and "

_FEW_LABELS = 12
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


def tables(
    selection: Selection, rows: Rows, *, decompose: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The bins, the decomposition and the tests."""
    labels, runs = Labels(selection.events), rows.runs
    width = np.where(selection.events.yes_no, 1, selection.events.width)[rows.event]
    work = width.sum() + _ROWS_PER_CALL * len(runs)
    redraws = int(np.clip(_REDRAWN_ROWS // max(work, 1), *_REDRAWS))
    bins, parts, tests = [], [], []
    for entrant, start, n in zip(runs.keys, runs.starts, runs.sizes, strict=True):
        scored = Scored(selection, rows[start : start + n])
        outcomes = list(_by_outcome(scored, labels))
        for chances in outcomes:
            binned = calibration.binned(chances.p, chances.y)
            bins.append({"entrant": np.full(len(binned.n), entrant), "outcome": chances.outcome, **binned._asdict()})
        if decompose:
            parts += [{"entrant": entrant, **piece} for piece in _decomposition(scored, outcomes, redraws)]
        tests.append({"entrant": entrant, "n": n, **_test(scored, outcomes)})
    return (
        frames.table(selection, bins, ("outcome", *calibration.Bins._fields)),
        frames.table(selection, parts, ("metric", *_PARTS)),
        frames.table(selection, tests, _TESTS),
    )


def _by_outcome(scored: Scored, labels: Labels) -> Iterator[Chances]:
    """Each outcome against the rest. A yes/no event gives only its yes. `event` is a place among the scored rows."""
    codes, chances, results, places = [], [], [], []
    for part in scored.parts:
        yes_no = scored.selection.events.yes_no[part.rows.event]
        for k in range(part.p.shape[1]):
            kept = ~yes_no if k else slice(None)
            codes.append(np.where(yes_no[kept], 0, labels.at(part.rows.event[kept], k) + 1))
            chances.append(part.p[kept, k])
            results.append(part.outcome[kept] == k)
            places.append(part.at[kept])
    code, p, y, place = (np.concatenate(column) for column in (codes, chances, results, places))
    sizes = np.bincount(code)
    if np.count_nonzero(sizes) > _FEW_LABELS:
        code = np.where((sizes[code] < verdicts.MIN_EVENTS) & (code > 0), len(labels.names) + 1, code)
    words = ["yes", *labels.names, OTHER]
    for outcome in np.flatnonzero(np.bincount(code)).tolist():
        these = code == outcome
        yield Chances(words[outcome], p[these], y[these], place[these])


def _decomposition(scored: Scored, outcomes: list[Chances], redraws: int) -> Iterator[frames.Piece]:
    choice, yes_no = scored.selection.choice, scored.selection.events.yes_no[scored.rows.event]
    metrics = ["brier", "log_loss"] if yes_no.all() else ["brier"]
    totals = np.zeros((len(metrics), len(_PARTS)))
    for chances in outcomes:
        # Brier is half the sum over an event's outcomes, and a yes stands for its no as well.
        weight = (1 if yes_no[chances.event[0]] else 0.5) * len(chances.p) / len(scored.rows)
        corp = calibration.Corp(chances.p, chances.y)
        parts = [corp.decompose(metric, choice.clip) for metric in metrics]
        totals += weight * np.column_stack((parts, corp.noise(metrics, choice.clip, redraws)))
    for metric, values in zip(metrics, totals, strict=True):
        yield {"metric": metric, **dict(zip(_PARTS, values * choice.scale(metric), strict=True))}


def _test(scored: Scored, outcomes: list[Chances]) -> frames.Piece:
    """A row of the tests. `z` belongs to the fault named first, and is positive for too high or over-confident."""
    bias, confidence = leans(_without_mirrors(scored, outcomes), scored.selection.cluster[scored.rows.event])
    by_name = {TOO_HIGH if bias.z < 0 else TOO_LOW: bias, OVER if confidence.z < 0 else UNDER: confidence}
    tested = [name for name, lean in by_name.items() if not math.isnan(lean.z)]
    tested.sort(key=lambda name: -abs(by_name[name].z))
    faults = [name for name in tested if by_name[name].p_value < SIGNIFICANCE]
    if len(scored.rows) < verdicts.MIN_EVENTS or scored.overall.runs.sizes[0] < verdicts.MIN_CLUSTERS:
        verdict = verdicts.TOO_FEW
    else:
        verdict = AND.join(faults) or (UNCLEAR if tested else UNTESTABLE)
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
        "certain_misses": len(np.unique(np.concatenate([one.event[one.certain_misses] for one in outcomes]))),
    }


def _without_mirrors(scored: Scored, outcomes: list[Chances]) -> list[Chances]:
    """The two sides of the same two-outcome events say the same, so keep one: the positive, else the first."""
    if len(outcomes) == 1:
        return outcomes
    two_sided = scored.selection.events.width[scored.rows.event] == 2
    kept: dict[bytes | int, Chances] = {}
    for place, chances in enumerate(sorted(outcomes, key=lambda chances: names.truth(chances.outcome) is False)):
        kept.setdefault(np.sort(chances.event).tobytes() if two_sided[chances.event].all() else place, chances)
    return list(kept.values())
