"""Calibration: bins, the decomposition of each score, and one overall test."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.reports import frames
from ledger.reports.labels import Labels
from ledger.reports.scored import Scored
from ledger.reports.selection import Rows, Selection
from ledger.scoring import calibration, spread, verdicts
from ledger.scoring.arrays import Bools, Floats, Ints

OTHER = "(other)"
OVER, UNDER, UNCLEAR, UNTESTABLE = "over-confident", "under-confident", "no clear lean", "cannot be tested"

_FEW_LABELS = 12
_REDRAWS, _REDRAWN_ROWS, _ROWS_PER_CALL = (3, 200), 3_000_000, 3_000
_PARTS = ("score", "mcb", "dsc", "unc")


class _Strand(NamedTuple):
    """One outcome against the rest. `weight` turns its mean Brier score into its part of the total."""

    outcome: str
    p: Floats
    y: Bools
    weight: float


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
        strands = list(_strands(scored, labels))
        for strand in strands:
            found = calibration.binned(strand.p, strand.y)
            bins.append({"entrant": np.full(len(found.n), entrant), "outcome": strand.outcome, **found._asdict()})
        if decompose:
            parts += [{"entrant": entrant, **piece} for piece in _decomposition(scored, strands, redraws)]
        tests.append({"entrant": entrant, "n": n, **_test(scored)})
    return (
        frames.table(selection, bins, ("outcome", *calibration.Bins._fields)),
        frames.table(selection, parts, ("metric", *_PARTS, "mcb_noise")),
        frames.table(selection, tests, ("n", "z", "p_value", "verdict")),
    )


def _strands(scored: Scored, labels: Labels) -> Iterator[_Strand]:
    """A yes/no event gives one pair of a chance and a result; any other, one for each outcome."""
    codes: list[Ints] = []
    chances, results = [], []
    for part in scored.parts:
        yes_no = scored.selection.events.yes_no[part.rows.event]
        for k in range(part.p.shape[1]):
            kept = ~yes_no if k else slice(None)
            codes.append(np.where(yes_no, -1, labels.at(part.rows.event, k))[kept])
            chances.append(part.p[kept, k])
            results.append(part.outcome[kept] == k)
    code, p, y = np.concatenate(codes) + 1, np.concatenate(chances), np.concatenate(results)
    sizes = np.bincount(code)
    if np.count_nonzero(sizes) > _FEW_LABELS:
        code = np.where((sizes[code] < verdicts.MIN_EVENTS) & (code > 0), len(labels.names) + 1, code)
    words = ["yes", *labels.names, OTHER]
    for each in np.flatnonzero(np.bincount(code)).tolist():
        these = code == each
        yield _Strand(words[each], p[these], y[these], (0.5 if each else 1) * these.sum() / len(scored.rows))


def _decomposition(scored: Scored, strands: list[_Strand], redraws: int) -> Iterator[frames.Piece]:
    choice = scored.selection.choice
    metrics = ["brier", "log_loss"] if scored.selection.events.yes_no[scored.rows.event].all() else ["brier"]
    totals = np.zeros((len(metrics), len(_PARTS) + 1))
    for strand in strands:
        corp = calibration.Corp(strand.p, strand.y)
        found = [corp.parts(metric, choice.clip) for metric in metrics]
        totals += strand.weight * np.column_stack((found, corp.noise(metrics, choice.clip, redraws)))
    for metric, values in zip(metrics, totals, strict=True):
        yield {"metric": metric, **dict(zip((*_PARTS, "mcb_noise"), values * choice.scale(metric), strict=True))}


def _test(scored: Scored) -> frames.Piece:
    cluster = scored.selection.cluster
    sums = [calibration.spiegelhalter(part.p, part.outcome, cluster[part.rows.event]) for part in scored.parts]
    z, p_value = calibration.two_sided(*np.sum(sums, axis=0))
    verdict = (OVER if z > 0 else UNDER) if p_value < spread.SIGNIFICANCE else UNCLEAR
    verdict = UNTESTABLE if np.isnan(z) else verdict
    few = len(scored.rows) < verdicts.MIN_EVENTS or scored.overall.runs.sizes[0] < verdicts.MIN_CLUSTERS
    return {"z": z, "p_value": p_value, "verdict": verdicts.TOO_FEW if few else verdict}
