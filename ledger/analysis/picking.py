"""Choose which of a forecaster's forecasts on an event is scored.

The scored forecast must be chosen at a time that does not depend on the outcome. "The last before the cut-off" fails
that wherever an event can be decided early, so there the default is the first.
"""

from functools import cached_property

import numpy as np

from ledger.analysis.column_types import merge_spellings
from ledger.analysis.events import Events
from ledger.analysis.history import History, replay
from ledger.core.cutoff import TYPO_GRACE, UNSTATED
from ledger.core.times import NEVER
from ledger.scoring.arrays import Bools, Ints, Runs, pair_key

LAST, FIRST, FIRST_HOUR = NEVER, -1, TYPO_GRACE
"""Picks, as windows: the last forecast that was made within this long of the first one is scored."""


def pick(slot: Ints, made: Ints, live: Bools, window: Ints | int = LAST) -> Ints:
    """The row that is scored in each slot, in slot order. The rows are in ledger order, and none is late.

    A slot is one forecaster on one event. Live forecasts win over history. Then time decides, with undated history
    after all dated history, and then ledger order. `window` is one pick for all rows, or each row's own.
    """
    order = np.argsort(slot)
    runs = Runs(slot[order])
    if len(runs) == len(slot):
        return order

    def in_slot(extreme: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.repeat(extreme.reduceat(values, runs.starts), runs.sizes)

    time = np.where(made == UNSTATED, NEVER // 2, made)[order]
    window = window if isinstance(window, int) else window[order]
    eligible = live[order] == in_slot(np.maximum, live[order])
    earliest = in_slot(np.minimum, np.where(eligible, time, NEVER))
    eligible &= time <= earliest + np.maximum(window, 0)
    eligible &= time == in_slot(np.maximum, np.where(eligible, time, -NEVER))
    # Among forecasts made at the same time the later entry wins, unless the very first is wanted.
    precedence = np.where(window == FIRST, -order, order)
    return np.abs(np.maximum.reduceat(np.where(eligible, precedence, -len(order)), runs.starts))


def updates(slot: Ints, made: Ints, live: Bools) -> Ints:
    """Every row that is an update, in order of slot and time. Of rows made at one time, the last corrects the others.

    Live forecasts win over history, as in `pick`.
    """
    rows = np.flatnonzero(live | ~np.isin(slot, slot[live]))
    rows = rows[np.lexsort((made[rows], slot[rows]))]
    is_last = np.ones(len(rows), dtype=bool)
    is_last[:-1] = (slot[rows[1:]] != slot[rows[:-1]]) | (made[rows[1:]] != made[rows[:-1]])
    return rows[is_last]


class DefaultPick:
    """For each event, whether its first forecast counts by default, and whether that was once otherwise."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._early_series = np.unique(events.series_code[events.decided_early])
        self.first_counts: Bools = (events.closes == NEVER) | np.isin(events.series_code, self._early_series)
        """The event has no close, is rolling, or is in a series that holds one certainly decided before its close.

        For a rolling event that has a window, the first only stands for the forecaster's whole timeline.
        """
        self.first_counts |= events.is_rolling

    def early_event_like(self, event: int) -> int:
        """The first event in an event's series that was decided before its close."""
        series = self._events.series_code
        return int(np.argmax(self._events.decided_early & (series == series[event])))

    @cached_property
    def history(self) -> History:
        """What the events that were changed used to say."""
        return replay(self._events.revised)

    def _series_codes(self, series: list[str]) -> Ints:
        """Codes for the names of series, in the numbering of the events' own."""
        present = self._events.series.values
        return merge_spellings([*present, *series]).codes[len(present) :]

    @cached_property
    def could_end_early(self) -> Bools:
        """The first counts, or would under a series or a close that the event once had."""
        ever, former = self.first_counts.copy(), self.history.former_details
        was_early = np.isin(self._series_codes([details.series for details in former]), self._early_series)
        for details, in_early_series in zip(former, was_early.tolist(), strict=True):
            ever[details.event] |= in_early_series or details.closes == NEVER
        return ever

    @cached_property
    def first_counted_at_close(self) -> Bools:
        """The first counted as the ledger stood at the event's close, or stands now if the close is ahead."""
        events, former, spells = self._events, self.history.former_details, self.history.early_spells
        codes = self._series_codes([details.series for details in former] + [spell.series for spell in spells])
        series, closes = events.series_code.copy(), events.closes.copy()
        shut_at = np.minimum(np.minimum(closes, events.resolved_at), events.now)
        for details, code in reversed(list(zip(former, codes.tolist(), strict=False))):
            if details.until > shut_at[details.event]:
                series[details.event], closes[details.event] = code, details.closes

        # An event that was never revised has been early since it was resolved.
        unrevised = events.decided_early.copy()
        unrevised[list(events.revised.events)] = False
        if not spells and not unrevised.any():
            return np.asarray(closes == NEVER)
        spell_series = np.concatenate((events.series_code[unrevised], codes[len(former) :]))
        starts = np.concatenate((events.resolved_at[unrevised], np.array([spell.start for spell in spells], np.int64)))
        ends = np.concatenate((np.full(unrevised.sum(), NEVER), np.array([spell.end for spell in spells], np.int64)))
        return np.asarray(
            (closes == NEVER) | _in_spell(series, np.minimum(events.closes, events.now), spell_series, starts, ends)
        )


def _in_spell(series: Ints, time: Ints, spell_series: Ints, starts: Ints, ends: Ints) -> Bools:
    """Whether each time falls within a spell of its series."""
    moments = np.unique(np.concatenate((starts, ends)))
    asked = pair_key(series, np.searchsorted(moments, time, "right"), len(moments) + 1)

    def count_before(edges: Ints) -> Ints:
        return np.searchsorted(
            np.sort(pair_key(spell_series, np.searchsorted(moments, edges), len(moments) + 1)), asked
        )

    # The spells of earlier series are among both the begun and the ended, so only the series' own make a difference.
    return count_before(starts) > count_before(ends)
