"""Find the window of each event that is scored over time, and when each forecast stood within it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.core import cutoff
from ledger.core.entries import Change
from ledger.core.state import Event, LedgerState
from ledger.core.times import NEVER
from ledger.scoring import over_time
from ledger.scoring.arrays import Bools, Floats, Ints, expand_ranges, lexical_order, pair_key
from ledger.scoring.over_time import Spells, Window


class Terms(NamedTuple):
    """What an event says about being scored over time. `closes` is the latest close that it ever had."""

    rolling: bool
    opens: int
    closes: int


def terms(state: LedgerState, event: Event, as_of: int = NEVER) -> Terms:
    """An event's terms as they stand, or as they stood at an earlier time."""
    declared, earliest = event.declaration, state.calendar.earliest
    rolling, opens, closes = declared.rolling, declared.opens, [declared.closes]
    for entry in state.standing(event):
        if isinstance(entry, Change) and entry.write.recorded <= as_of:
            if entry.field == "rolling":
                rolling = bool(entry.value)
            elif entry.field == "opens":
                opens = entry.value
            elif entry.field == "closes":
                closes.append(entry.value)
    return Terms(rolling, earliest(opens), max(map(earliest, filter(None, closes)), default=NEVER))


class Timelines:
    """Each forecaster's updates on each event, on one basis. `home` is the event whose window each forecast is in.

    `start`, `end` and `forecast` describe the spells during which a forecast stood, one timeline after another.
    """

    def __init__(self, dataset: Dataset, window: Window, is_timed: Bools, home: Ints, included: Bools) -> None:
        self._dataset, self.window, self.is_timed, self.home = dataset, window, is_timed, home
        forecasts, rows = dataset.forecasts, np.flatnonzero(included & is_timed[home])
        line = self._line(rows)
        start, end = over_time.standing(line, forecasts.made[rows], forecasts.until[rows], window.at(home[rows]))
        order = lexical_order(line, start)
        order = order[(end > start)[order]]
        self._lines, self.start, self.end, self.forecast = line[order], start[order], end[order], rows[order]

    @cached_property
    def undecided_share(self) -> Floats:
        """By event, the share of its window that passed before the outcome was known; 0 if it is not timed."""
        window, share = self.window.at(np.flatnonzero(self.is_timed)), np.zeros(len(self.is_timed))
        share[self.is_timed] = window.elapsed(window.closes)
        return share

    def _line(self, rows: Ints) -> Ints:
        forecasts = self._dataset.forecasts
        slot = pair_key(forecasts.forecaster[rows], self.home[rows], self._dataset.events.size)
        return pair_key(slot, forecasts.is_live[rows], 2)

    def find(self, forecasts: Ints) -> tuple[Ints, Ints]:
        """For each spell on these forecasts' timelines, its forecast's place among them, and its own number."""
        line = self._line(forecasts)
        return expand_ranges(np.searchsorted(self._lines, line), np.searchsorted(self._lines, line, "right"))

    def spells(self, forecasts: Ints, outcomes: int) -> Spells:
        """The spells on the timelines to which these forecasts belong."""
        row, spell = self.find(forecasts)
        p = self._dataset.forecasts.probabilities(self.forecast[spell], outcomes)
        return Spells(row, self.end[spell] - self.start[spell], p)


class Timing:
    """The timelines of the rolling events, or with `everywhere`, of all events that have a window.

    `scored` has the forecasts that are `in_time`. `unedited` is for the worst case. It has those `accepted`, each on
    the question that it was made on, under the terms which that question had an hour after its first live forecast,
    and until the outcome was recorded. With a `lead`, windows close that much earlier.
    """

    def __init__(self, dataset: Dataset, in_time: Bools, accepted: Bools, *, everywhere: bool, lead: int) -> None:
        self._dataset, self._accepted, self._everywhere, self._lead = dataset, accepted, everywhere, lead
        events, forecasts = dataset.events, dataset.forecasts
        known = np.where(events.known < NEVER, events.known, events.resolved_at)
        self.scored = self._timelines(forecasts.event, in_time, known, np.full(events.size, NEVER))

    @cached_property
    def unedited(self) -> Timelines:
        """The timelines as they would be if nothing had been retracted, joined, back-dated or changed."""
        events, forecasts = self._dataset.events, self._dataset.forecasts
        first_live = self._earliest(forecasts.question, self._accepted & forecasts.is_live)
        recorded = events.resolved_at[events.owner]
        return self._timelines(forecasts.question, self._accepted, recorded, first_live + cutoff.TYPO_GRACE)

    def has_other_terms(self, rows: Ints) -> Bools:
        """Which of these forecasts were made under another window than they are scored in, or under none."""
        now, then = self.scored, self.unedited
        event, question = now.home[rows], then.home[rows]
        is_moved = now.window.opens[event] != then.window.opens[question]
        is_moved |= now.window.closes[event] != then.window.closes[question]
        return np.asarray((now.is_timed[event] != then.is_timed[question]) | (now.is_timed[event] & is_moved))

    @cached_property
    def is_cut_short(self) -> Bools:
        """The events whose known time takes over an hour of the window from the forecasts that stood."""
        window = self.scored.window
        would_end = np.minimum(window.closes, self._dataset.events.resolved_at)
        return np.asarray(self.scored.is_timed & (window.known + cutoff.TYPO_GRACE < would_end))

    def _earliest(self, home: Ints, among: Bools) -> Ints:
        """By event, when the first of these forecasts that has a time was made."""
        made, earliest = self._dataset.forecasts.made, np.full(self._dataset.events.size, NEVER)
        dated = among & (made != cutoff.UNSTATED)
        np.minimum.at(earliest, home[dated], made[dated])
        return earliest

    def _timelines(self, home: Ints, included: Bools, known: Ints, terms_as_of: Ints) -> Timelines:
        dataset, events = self._dataset, self._dataset.events
        opens = events.stated_times(events.declared_opens, "opens").earliest.copy()
        created = np.concatenate(([NEVER], dataset.writes.of_entries(dataset.writes.recorded, events.declared_by)))
        rolling, closes = events.is_rolling.copy(), events.closes.copy()
        for number, event in events.revised.events.items():
            rolling[number], opens[number], closes[number] = terms(events.revised, event, int(terms_as_of[number]))
        closes[closes < NEVER] -= self._lead
        window = Window.of(opens, created, self._earliest(home, included), closes, known)
        window = window._replace(known=np.minimum(known, dataset.now))
        return Timelines(dataset, window, window.exists & (rolling | self._everywhere), home, included)
