"""Find the live forecasts that were accepted in time but are not scored. Hindsight can hide a miss among them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ledger.core.times import DAY, NEVER
from ledger.reports.snapshot import OPEN, VOIDED
from ledger.scoring.arrays import Bools, Ints, Runs, look_up

if TYPE_CHECKING:
    from ledger.reports.selection import Selection

KINDS = ("void", "overdue", "open", "late", "displaced", "retracted", "moved")
"""Why a forecast was set aside. `moved` means that a later edit changed which of several forecasts counts."""

VOID, OVERDUE, STILL_OPEN, LATE, DISPLACED, RETRACTED, MOVED = range(len(KINDS))

FREE_RETRACTION = DAY
"""A forecast that is retracted within this long is taken to be a slip, and is not set aside."""

HABIT = 5
"""With this many old forecasts left open, as many of the newer open ones are set aside too."""


@dataclass(frozen=True)
class SetAside:
    """Forecasts that are set aside, as rows of the snapshot's forecasts, each with its place in KINDS."""

    forecast: Ints
    kind: Ints


def find(selection: "Selection") -> SetAside:
    """The forecasts that a selection sets aside."""
    events, forecasts = selection.events, selection.forecasts
    considered = selection.considered()
    outcome = events.outcome[forecasts.event]
    edited = forecasts.late | ~forecasts.stands | (forecasts.question != forecasts.event)
    edited |= events.first_counted_at_close[forecasts.question] != events.first_counts[forecasts.event]
    affected = np.bincount(forecasts.event[considered & (edited | (outcome < 0))], minlength=events.size) > 0
    rows = np.flatnonzero(considered & affected[forecasts.event])
    standing = selection.pick(rows[forecasts.stands[rows] & ~forecasts.late[rows]], forecasts.event)

    void, due = outcome[standing] == VOIDED, events.due[forecasts.event[standing]]
    waiting = standing[(outcome[standing] == OPEN) & ~due]
    parts = {VOID: standing[void], OVERDUE: standing[due], STILL_OPEN: _left_open(selection, waiting)}
    at_stake = np.concatenate([*parts.values(), standing[outcome[standing] >= 0]])
    parts |= _passed_over(selection, rows, standing, at_stake)
    return SetAside(
        np.concatenate(list(parts.values())), np.repeat(list(parts), [len(part) for part in parts.values()])
    )


def _left_open(selection: "Selection", waiting: Ints) -> Ints:
    """The open forecasts that are as old as scored ones, on events that could have been resolved at any time.

    Those no newer than the forecaster's median scored forecast are set aside. Half of the scored ones are newer than
    that, so whoever makes a habit of leaving events open has left about as many there: those are set aside too.
    """
    forecasts, can_end_early = selection.forecasts, selection.events.could_end_early
    waiting = waiting[can_end_early[forecasts.question[waiting]] | can_end_early[forecasts.event[waiting]]]
    scored = selection.rows.forecast[forecasts.live[selection.rows.forecast]]
    if not len(waiting) or not len(scored):
        return waiting[:0]
    scored, waiting = (
        rows[np.lexsort((forecasts.made[rows], forecasts.forecaster[rows]))] for rows in (scored, waiting)
    )
    records, own = Runs(forecasts.forecaster[scored]), Runs(forecasts.forecaster[waiting])
    median, newest = np.full((2, len(forecasts.names)), -NEVER)
    middle = [
        forecasts.made[scored[records.starts + place]] for place in ((records.sizes - 1) // 2, records.sizes // 2)
    ]
    median[records.keys] = (middle[0] + middle[1]) // 2
    newest[records.keys] = forecasts.made[scored[records.starts + records.sizes - 1]]

    made, forecaster = forecasts.made[waiting], forecasts.forecaster[waiting]
    old = own.sum(made <= median[forecaster])
    allowed = np.repeat(np.where(old >= HABIT, 2 * old, old), own.sizes)
    age_rank = np.arange(len(waiting)) - np.repeat(own.starts, own.sizes)
    return np.asarray(waiting[(age_rank < allowed) & (made <= newest[forecaster])])


def _passed_over(selection: "Selection", rows: Ints, standing: Ints, at_stake: Ints) -> dict[int, Ints]:
    """The forecasts that would count if none had been made late, joined or retracted, and no pick had changed.

    `standing` are those that do count, and `at_stake` those of them that are scored or set aside.
    """
    events, forecasts = selection.events, selection.forecasts
    picks = (events.first_counts[forecasts.event], events.first_counted_at_close[forecasts.question])
    untouched = np.concatenate([selection.pick(rows, forecasts.question, first_counts) for first_counts in picks])
    passed = np.setdiff1d(untouched, standing)
    in_its_place = look_up(forecasts.slot(passed), forecasts.slot(standing), standing)
    same_question = (in_its_place >= 0) & (forecasts.question[in_its_place] == forecasts.question[passed])
    # An update of a forecast that awaits its outcome hides nothing yet.
    matters: Bools = ~same_question | np.isin(in_its_place, at_stake)
    kind = np.select(
        [~forecasts.stands[passed], forecasts.late[passed], ~same_question], [RETRACTED, LATE, DISPLACED], MOVED
    )
    return {code: passed[matters & (kind == code)] for code in (LATE, DISPLACED, RETRACTED, MOVED)}
