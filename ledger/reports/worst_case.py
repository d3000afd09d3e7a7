"""Score a record as if everything that was set aside had gone as badly as it could."""

from typing import NamedTuple

import numpy as np

from ledger.reports import headlines
from ledger.reports.references import UNIFORM, Against
from ledger.reports.scored import Scored
from ledger.reports.selection import Rows, Selection
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, look_up, ratio


class WorstCase(NamedTuple):
    """Rows with the outcomes at which they are scored, and which of them stand for a question with one set aside."""

    scored: Scored
    set_aside: Bools


def worst_case(scored: Scored, metric: str, reference: Against) -> WorstCase | None:
    """The worst case of each entrant in `scored` who has forecasts set aside; None if none has.

    Each question that a forecaster answered gives one row: of its scored forecast and those set aside, the one
    with the least gain. A forecast with no outcome of its own takes the outcome with the least gain.
    """
    selection, aside = scored.selection, scored.selection.set_aside_rows
    extra = Scored(selection, aside[np.isin(aside.entrant, scored.rows.runs.keys)]).having(metric)
    aside = extra.where(reference.covers(extra)).rows
    if not len(aside):
        return None
    kept = scored.rows[np.isin(scored.rows.entrant, aside.entrant)]
    rows = Rows.concatenate(kept, aside)
    is_scored = np.arange(len(rows)) < len(kept)

    worst_outcome = Scored(selection, rows).least_gain_outcome(metric, reference)
    outcome = np.where(has_own_outcome(selection, rows, is_scored), selection.events.outcome[rows.event], worst_outcome)
    gain = Scored(selection, rows, outcome=outcome).contrast(metric, reference).d
    question = rows.entrant * selection.events.size + selection.forecasts.question[rows.forecast]
    order = np.lexsort((gain, question))
    questions = Runs(question[order])
    worst = order[questions.starts]
    return WorstCase(Scored(selection, rows[worst], outcome=outcome[worst]), questions.sum(~is_scored[order]) > 0)


def has_own_outcome(selection: Selection, rows: Rows, is_scored: Bools) -> Bools:
    """Which rows are scored at their event's real outcome.

    Of the questions joined into one event, only one has that outcome: the event itself if the forecaster answered
    it, and otherwise the one whose forecast is scored.
    """
    events, question = selection.events, selection.forecasts.question[rows.forecast]
    slot: Ints = rows.entrant * events.size + rows.event
    direct = question == rows.event
    scored_question = look_up(slot, slot[is_scored], question[is_scored])
    decided = np.where(np.isin(slot, slot[direct]), rows.event, scored_question)
    return np.asarray((events.outcome[rows.event] >= 0) & (question == decided))


def against_equal_chances(selection: Selection, metric: str) -> dict[str, np.ndarray]:
    """For each entrant: `set_aside`, and `skill` and `worst_skill` against equal chances, without intervals."""
    entrants = len(selection.entrants)

    def skill(scored: Scored) -> Floats:
        losses = (np.bincount(scored.rows.entrant, scored.loss(metric, side), entrants) for side in (None, Against()))
        return 1 - ratio(*losses)

    affected = selection.rows[np.isin(selection.rows.entrant, selection.set_aside_rows.entrant)]
    scored = Scored(selection, affected).having(metric)
    case = worst_case(scored, metric, Against()) or WorstCase(scored, np.zeros(len(scored.rows), dtype=bool))
    count = np.bincount(case.scored.rows.entrant, case.set_aside, entrants).astype(np.int64)
    return {"set_aside": count, "skill": skill(scored), "worst_skill": np.minimum(skill(scored), skill(case.scored))}


def notes(selection: Selection, metric: str, most: int = 3) -> list[str]:
    """For a report that gives no skill of its own: what the forecasts set aside could hide."""
    if not len(selection.set_aside_rows):
        return []
    columns = against_equal_chances(selection, metric)
    affected = np.argsort(-columns["set_aside"], kind="stable")[: min(most, np.count_nonzero(columns["set_aside"]))]
    return [
        headlines.set_aside(
            [{"against": UNIFORM, "verdict": None, **{name: values[entrant] for name, values in columns.items()}}],
            selection.entrants[entrant].forecaster,
        )
        for entrant in affected.tolist()
    ]
