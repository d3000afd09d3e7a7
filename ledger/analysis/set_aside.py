"""Find the live forecasts that were accepted in time but are not scored, and score the worst that they could hide."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ledger.analysis.blends import Blend
from ledger.analysis.events import UNRESOLVED, VOIDED
from ledger.analysis.sources import Forecaster
from ledger.analysis.table import COMPUTED, ForecastSource, ScoredTable
from ledger.core.times import DAY, NEVER
from ledger.scoring.arrays import Bools, Ints, Runs, look_up, pair_key
from ledger.scoring.metrics import Metric

if TYPE_CHECKING:
    from ledger.analysis.select import Selection

FREE_RETRACTION = DAY
"""A forecast that is retracted within this long is taken to be a slip, and is not set aside."""

HABIT = 5
"""With this many old forecasts left open, the newer open ones are set aside too."""


@dataclass(frozen=True)
class SetAside:
    """The forecasts that are set aside.

    `by_kind` holds them as rows of the dataset's forecasts, under void, overdue, open, late, displaced, retracted
    and moved, which means that a later edit changed the default pick or the window. `table` holds those of entrants
    who have a score, and for a blend, its members'. `questions` counts them, taking
    a forecaster's several on one question as one.
    """

    by_kind: dict[str, Ints]
    table: ScoredTable
    questions: int


def find_set_aside(selection: "Selection") -> SetAside:
    """The forecasts that a selection sets aside."""
    events, forecasts = selection.dataset.events, selection.dataset.forecasts
    rows = _on_affected_events(selection)
    counting = selection.pick(rows[forecasts.stands[rows] & ~forecasts.is_late[rows]])
    outcome, is_due = events.outcome[forecasts.event[counting]], events.is_due[forecasts.event[counting]]
    by_kind = {
        "void": counting[outcome == VOIDED],
        "overdue": counting[is_due],
        "open": _left_open(selection, counting[(outcome == UNRESOLVED) & ~is_due]),
    }
    by_kind |= _passed_over(
        selection, rows, counting, at_stake=np.concatenate([*by_kind.values(), counting[outcome >= 0]])
    )

    live_entrant = np.full(len(forecasts.names), -1)
    for number, entrant in enumerate(selection.table.entrants):
        if entrant.basis in ("live", "merged"):
            live_entrant[entrant.code] = number
    every = np.concatenate(list(by_kind.values()))
    table = selection.table.with_rows(live_entrant[forecasts.forecaster[every]], forecasts.event[every], every)
    table = table[table.entrant >= 0].restored()
    for number, entrant in enumerate(table.entrants):
        if isinstance(entrant.source, Blend):
            inherited = every[entrant.source.among[every]]
            own = table.with_rows(np.full(len(inherited), number), forecasts.event[inherited], inherited).restored()
            table = table.followed_by(own[entrant.source.has_forecast(own)])
    return SetAside(by_kind, table, len(np.unique(forecasts.slot(every, by_question=True))))


def _on_affected_events(selection: "Selection") -> Ints:
    """The live forecasts that pass the filters, on events that have no outcome or were edited."""
    events, forecasts = selection.dataset.events, selection.dataset.forecasts
    if not forecasts.is_live.any():
        return np.zeros(0, dtype=np.int64)
    in_play = (forecasts.stood_for > FREE_RETRACTION) & selection.is_early_enough
    in_play &= ~(selection.held_back | selection.decided_too_soon)[forecasts.event]
    if selection.options.common:
        in_play &= selection.answered_by_all(np.flatnonzero(in_play))[forecasts.event]
    in_play &= selection.forecast_in_filter & forecasts.is_live

    is_edited = forecasts.is_late | ~forecasts.stands | (forecasts.question != forecasts.event)
    first_counts = selection.dataset.default_pick.first_counts
    is_edited |= selection.first_counted_unedited[forecasts.question] != first_counts[forecasts.event]
    if timing := selection.timing:
        is_edited |= timing.is_cut_short[forecasts.event] | timing.has_other_terms(np.arange(len(is_edited)))
    is_affected = ~events.has_outcome
    is_affected[forecasts.event[in_play & is_edited]] = True
    return np.flatnonzero(in_play & is_affected[forecasts.event])


def _left_open(selection: "Selection", waiting: Ints) -> Ints:
    """The open forecasts that are as old as scored ones, on events that could have been resolved at any time.

    That is no newer than the forecaster's median scored forecast, or with a HABIT of it, than their newest.
    """
    if not len(waiting):
        return waiting
    forecasts, could_end_early = selection.dataset.forecasts, selection.dataset.default_pick.could_end_early
    waiting = waiting[could_end_early[forecasts.question[waiting]] | could_end_early[forecasts.event[waiting]]]
    scored = selection.scored_forecasts[forecasts.is_live[selection.scored_forecasts]]
    scored = scored[np.lexsort((forecasts.made[scored], forecasts.forecaster[scored]))]
    records = Runs(forecasts.forecaster[scored])

    def made_at(place: Ints) -> Ints:
        """By forecaster, when the scored forecast at a place in their record was made."""
        made = np.full(len(forecasts.names), -NEVER)
        made[records.keys] = forecasts.made[scored[records.starts + place]]
        return made

    median, newest = (made_at((records.sizes - 1) // 2) + made_at(records.sizes // 2)) // 2, made_at(records.sizes - 1)
    made, forecaster = forecasts.made[waiting], forecasts.forecaster[waiting]
    has_habit = np.bincount(forecaster[made <= median[forecaster]], minlength=len(median)) >= HABIT
    return np.asarray(waiting[made <= np.where(has_habit, newest, median)[forecaster]])


def _passed_over(selection: "Selection", rows: Ints, counting: Ints, at_stake: Ints) -> dict[str, Ints]:
    """The forecasts that would count if none had been made late, joined or retracted, and no pick had changed.

    `counting` are those that do count, and `at_stake` those of them that are scored or set aside.
    """
    if not len(rows):
        return dict.fromkeys(("late", "displaced", "retracted", "moved"), rows)
    forecasts, unedited = selection.dataset.forecasts, selection.pick_unedited(rows)
    passed = np.setdiff1d(np.concatenate((selection.pick(rows, by_question=True), unedited)), counting)
    is_late = forecasts.is_late
    if timing := selection.timing:
        # Over time every update counts, and so does how long each stood.
        is_lost = timing.scored.is_timed[forecasts.event[rows]] & (is_late | ~forecasts.stands)[rows]
        resolved = unedited[selection.dataset.events.has_outcome[forecasts.event[unedited]]]
        cut_short = resolved[timing.is_cut_short[forecasts.event[resolved]]]
        passed = np.union1d(
            passed, np.concatenate((rows[is_lost], cut_short, resolved[timing.has_other_terms(resolved)]))
        )
        is_late = is_late.copy()
        is_late[cut_short] = True
    in_its_place = look_up(forecasts.slot(passed), forecasts.slot(counting), counting)
    same_question = (in_its_place >= 0) & (forecasts.question[in_its_place] == forecasts.question[passed])
    # An update of a forecast that awaits its outcome hides nothing yet.
    matters = ~same_question | np.isin(in_its_place, at_stake)
    causes = {"retracted": ~forecasts.stands[passed], "late": is_late[passed], "displaced": ~same_question}
    kind = np.select(list(causes.values()), list(causes), "moved")
    return {name: passed[matters & (kind == name)] for name in (*causes, "moved")}


class WorstCase(NamedTuple):
    """Rows at the outcomes of the worst case, and which of them are on a question with a forecast set aside."""

    table: ScoredTable
    is_set_aside: Bools


def set_aside_against(selection: "Selection", reference: ForecastSource) -> tuple[SetAside, ForecastSource]:
    """What is set aside against a reference, and the reference to use in the worst case.

    An edit that made a rival's only live forecast late takes its event out of a comparison. So the worst case gives
    the rival that forecast back, and sets aside the entrants' rows on the event.
    """
    forecasts = selection.dataset.forecasts
    if not isinstance(reference, Forecaster) or selection.timing or not forecasts.is_late.any():
        return selection.set_aside, reference
    late = np.flatnonzero(forecasts.is_late & forecasts.is_live & forecasts.stands & selection.is_early_enough)
    late = selection.pick(
        late[(forecasts.forecaster[late] == reference.code) & ~reference.answered[forecasts.event[late]]]
    )
    by_event = reference.forecast.copy()
    by_event[forecasts.event[late]] = late
    dropped = selection.table_with_unshared[np.isin(selection.table_with_unshared.event, forecasts.event[late])]
    set_aside = replace(selection.set_aside, table=selection.set_aside.table.followed_by(dropped))
    return set_aside, Forecaster(selection.dataset, reference.code, reference.name, by_event)


def worst_case(table: ScoredTable, set_aside: SetAside, metric: Metric, reference: ForecastSource) -> WorstCase:
    """The worst case of each entrant in a table who has forecasts set aside. It has no rows for the others.

    Each question that an entrant answered gives one row: of its scored forecast and those set aside, the one with
    the least gain. A forecast with no outcome of its own takes the outcome with the least gain.
    """
    if table.every_update:  # No verdict rests on it.
        return WorstCase(table[:0], np.zeros(0, dtype=bool))
    extra = set_aside.table[np.isin(set_aside.table.entrant, table.by_entrant.keys)]
    extra = extra.for_metric(metric).covered_by(reference)
    if not len(extra):
        return WorstCase(extra, np.zeros(0, dtype=bool))
    rows = table[np.isin(table.entrant, extra.entrant)].followed_by(extra)
    is_extra = np.arange(len(rows)) >= len(rows) - len(extra)
    question = rows.of_forecasts(table.dataset.forecasts.question, COMPUTED)
    question = np.where(question == COMPUTED, rows.event, question)

    rows = rows.at_worst_outcome(~_has_own_outcome(rows, question, ~is_extra), metric, reference)
    answer = pair_key(rows.entrant, question, table.dataset.events.size)
    order = np.lexsort((rows.contrast(metric, reference).d, answer))
    answers = Runs(answer[order])
    return WorstCase(rows[order[answers.starts]], answers.sum(is_extra[order]) > 0)


def _has_own_outcome(rows: ScoredTable, question: Ints, is_scored: Bools) -> Bools:
    """Which rows are scored at their event's real outcome.

    Of the questions joined into one event, only one has that outcome: the event itself if the entrant answered it,
    and otherwise the one whose forecast is scored.
    """
    slot = pair_key(rows.entrant, rows.event, rows.dataset.events.size)
    answered_directly = np.isin(slot, slot[question == rows.event])
    decided = np.where(answered_directly, rows.event, look_up(slot, slot[is_scored], question[is_scored]))
    return np.asarray((rows.outcome >= 0) & (question == decided))
