"""Blends and the crowd: means of stored forecasters, computed when reporting and never recorded."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ledger.analysis import table as tables
from ledger.analysis.dataset import Dataset
from ledger.analysis.levels import Levels
from ledger.analysis.table import ForecastSource, ScoredTable
from ledger.analysis.timing import Timelines
from ledger.core.times import NEVER
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, codes_of, expand_ranges, is_present, pair_key
from ledger.scoring.over_time import Spells

if TYPE_CHECKING:
    from ledger.analysis.select import Selection

CROWD = "crowd"

_LEAST_CHANCE = 1e-16
"""A chance that someone gave is kept above 0, where taking one forecast back out of a sum would round it away."""


def _terms(p: Floats) -> Floats:
    """What each forecast adds to a sum: its chances, and then 1 for each of them that is not 0."""
    return np.hstack((p, p > 0))


def _sum_by(group: Ints, terms: Floats, groups: int) -> Floats:
    return np.column_stack([np.bincount(group, column, groups) for column in terms.T])


def _mean(sums: Floats) -> Floats:
    """The mean forecast, from sums of `_terms`. An outcome has no chance exactly when nobody gave it one."""
    total, supporters = np.hsplit(sums, 2)
    total = np.where(supporters > 0, np.maximum(total, _LEAST_CHANCE), 0)
    return np.asfortranarray(total / total.sum(axis=1, keepdims=True))


class _Stretches(NamedTuple):
    """Events' windows, cut wherever a member's forecast changed, with the members' own spells.

    By stretch: its `event`, its `share` of the window, and the `sums` of the forecasts that stood.
    By spell: its `member`, its `terms`, its `first` stretch and the stretch `after` its last.
    """

    event: Ints
    share: Floats
    sums: Floats
    member: Ints
    terms: Floats
    first: Ints
    after: Ints


class _Members:
    """One forecast for each member and event. In the methods, `without` is a place in `rows` to leave out, or -1."""

    def __init__(self, dataset: Dataset, rows: Ints, home: Ints, timelines: Timelines | None) -> None:
        self._dataset, self.rows, self._event, self._timelines = dataset, rows, home[rows], timelines
        self.count = np.bincount(self._event, minlength=dataset.events.size)
        # A pick gives its rows in slot order. The last slot is one that nobody has.
        self._slots = np.append(pair_key(dataset.forecasts.forecaster[rows], self._event, dataset.events.size), NEVER)
        self._sums: dict[int, tuple[Ints, Floats]] = {}
        self._stretches: dict[int, _Stretches] = {}

    def place_of(self, forecaster: Ints, event: Ints) -> Ints:
        """Where each forecaster's forecast on an event is in `rows`; -1 if they have none."""
        wanted = pair_key(forecaster, event, self._dataset.events.size)
        place = np.searchsorted(self._slots[:-1], wanted)
        return np.where(self._slots[place] == wanted, place, -1)

    def _terms_of(self, forecasts: Ints, outcomes: int) -> Floats:
        return _terms(self._dataset.forecasts.probabilities(forecasts, outcomes))

    def _with_width(self, outcomes: int) -> Ints:
        return np.flatnonzero(self._dataset.events.width[self._event] == outcomes)

    def mean(self, event: Ints, without: Ints, outcomes: int) -> Floats:
        """The `[n, K]` mean on each of some events."""
        if outcomes not in self._sums:
            alike = self._with_width(outcomes)
            events, code = codes_of(self._event[alike])
            self._sums[outcomes] = events, _sum_by(code, self._terms_of(self.rows[alike], outcomes), len(events))
        events, sums = self._sums[outcomes]
        sums = sums[np.searchsorted(events, event)]
        sums[without >= 0] -= self._terms_of(self.rows[without[without >= 0]], outcomes)
        return _mean(sums)

    def levels(self, event: Ints, without: Ints) -> Levels:
        """On each of some numeric events, the levels that all the members gave, so that their mean cannot cross."""
        given = self._dataset.forecasts.levels[self.rows]
        set_count = len(given.sets) or 1
        pairs, pair_of_member = codes_of(pair_key(self._event, given.codes, set_count))
        pair_event, pair_set = np.divmod(pairs, set_count)
        row, pair = expand_ranges(np.searchsorted(pair_event, event), np.searchsorted(pair_event, event, "right"))
        is_left_out = (without[row] >= 0) & (pair_of_member[without[row]] == pair)
        remains = np.bincount(pair_of_member)[pair] > is_left_out
        return Levels(pair_set[pair[remains]], given.sets).shared_within(row[remains], len(event))

    def mean_quantiles(self, event: Ints, without: Ints, levels: Floats) -> Floats:
        """The `[n, J]` mean on each of some numeric events, at levels that all the members there gave."""
        forecasts, (events, event_code) = self._dataset.forecasts, codes_of(event)
        wanted = set(levels.tolist())
        has_levels = np.array([wanted.issubset(given or ()) for given in forecasts.levels.sets], dtype=bool)
        is_summed = has_levels[forecasts.levels.codes[self.rows]] & np.isin(self._event, events)
        values = forecasts.quantiles(self.rows[is_summed], levels)
        sums = _sum_by(np.searchsorted(events, self._event[is_summed]), values, len(events))[event_code]
        is_taken_out = (without >= 0) & is_summed[without]
        sums[is_taken_out] -= forecasts.quantiles(self.rows[without[is_taken_out]], levels)
        # Taking a forecast back out can leave tied quantiles crossed by a rounding error.
        return np.maximum.accumulate(sums / (self.count[event] - (without >= 0))[:, None], axis=1)

    def spells(self, event: Ints, without: Ints, outcomes: int) -> Iterator[Spells]:
        """At each time on each of some events, the mean of those who have a forecast standing, a batch at a time."""
        if outcomes not in self._stretches:
            self._stretches[outcomes] = self._cut(outcomes)
        cut = self._stretches[outcomes]
        first, after = np.searchsorted(cut.event, event), np.searchsorted(cut.event, event, "right")
        spell_keys = pair_key(cut.member, cut.first, len(cut.event))
        for _, batch in Runs(np.cumsum(after - first) // tables.BATCH_ROWS).slices():
            row, stretch = expand_ranges(first[batch], after[batch])
            row += batch.start
            own = np.searchsorted(spell_keys, pair_key(without[row], stretch, len(cut.event)), "right") - 1
            stands = (own >= 0) & (cut.member[own] == without[row]) & (stretch < cut.after[own])
            sums = cut.sums[stretch]
            sums[stands] -= cut.terms[own[stands]]
            has_any = sums[:, outcomes:].any(axis=1)
            yield Spells(row[has_any], cut.share[stretch[has_any]], _mean(sums[has_any]))

    def _cut(self, outcomes: int) -> _Stretches:
        timelines, alike = self._timelines, self._with_width(outcomes)
        assert timelines is not None
        place, spell = timelines.find(self.rows[alike])
        member, terms = alike[place], self._terms_of(timelines.forecast[spell], outcomes)
        moments, moment = np.unique(np.concatenate((timelines.start[spell], timelines.end[spell])), return_inverse=True)
        edges, edge = np.unique(pair_key(np.tile(self._event[member], 2), moment, len(moments)), return_inverse=True)
        event, begins = np.divmod(edges, len(moments) or 1)
        first, after = np.split(edge, 2)
        # No forecast stands in the stretch that begins at an event's last edge, so its share is never used.
        share = np.diff(moments[begins], append=1)
        sums = np.cumsum(_sum_by(first, terms, len(edges)) - _sum_by(after, terms, len(edges)), axis=0)
        return _Stretches(event, share, sums, member, terms, first, after)


class _MeanRows(NamedTuple):
    """The rows of a table, `at` these places, whose mean is taken over the same members."""

    members: _Members
    at: Ints
    event: Ints
    without: Ints


class MeanOfForecasters(ForecastSource, ABC):
    """The mean of the forecasts that count, `among` some. A forecaster's live forecast wins over their history.

    For a row that is restored in the worst case, it is the mean of those that would count had nothing been edited.
    """

    def __init__(self, selection: "Selection", name: str, among: Bools) -> None:
        self._selection, self.name, self.among = selection, name, among
        dataset, timing = selection.dataset, selection.timing
        counting = selection.pick(np.flatnonzero(among & selection.forecast_in_time))
        self._scored = _Members(dataset, counting, dataset.forecasts.event, timing.scored if timing else None)

    @cached_property
    def _unedited(self) -> _Members:
        dataset, timing = self._selection.dataset, self._selection.timing
        counting = self._selection.pick_unedited(np.flatnonzero(self.among & self._selection.forecast_accepted))
        return _Members(dataset, counting, dataset.forecasts.question, timing.unedited if timing else None)

    @abstractmethod
    def _mean_rows(self, members: _Members, table: ScoredTable, at: Ints, event: Ints) -> _MeanRows:
        """Of the rows at these places, on these events, the ones for which the members give a forecast."""

    def _split_rows(self, table: ScoredTable) -> Iterator[_MeanRows]:
        is_left = np.ones(len(table), dtype=bool)
        if table.is_restored is not None:
            at = np.flatnonzero(table.is_restored)
            restored = self._mean_rows(self._unedited, table, at, table.dataset.forecasts.question[table.forecast[at]])
            yield restored
            is_left[restored.at] = False
        yield self._mean_rows(self._scored, table, np.flatnonzero(is_left), table.event[is_left])

    def ingredients(self, events: Ints) -> Ints:
        """The members' forecasts that it is made of on these events."""
        rows = self._scored.rows
        return rows[np.isin(self._selection.dataset.forecasts.event[rows], events)]

    def has_forecast(self, table: ScoredTable) -> Bools:
        """The rows for which there is a mean."""
        return is_present(np.concatenate([part.at for part in self._split_rows(table)]), len(table))

    def covers(self, table: ScoredTable) -> Bools:
        """The rows of other entrants for which there is a mean."""
        is_other = np.array([entrant.source is not self for entrant in table.entrants], dtype=bool)
        return np.asarray(is_other[table.entrant] & self.has_forecast(table))

    def probabilities(self, table: ScoredTable, outcomes: int) -> Floats:
        p = np.empty((len(table), outcomes), order="F")
        for part in self._split_rows(table):
            p[part.at] = part.members.mean(part.event, part.without, outcomes)
        return p

    def levels(self, table: ScoredTable) -> Levels:
        parts = [(part.at, part.members.levels(part.event, part.without)) for part in self._split_rows(table)]
        return Levels.assembled(len(table), parts)

    def quantiles(self, table: ScoredTable, levels: Floats) -> Floats:
        values = np.empty((len(table), len(levels)))
        for part in self._split_rows(table):
            if len(part.at):
                values[part.at] = part.members.mean_quantiles(part.event, part.without, levels)
        return values

    def spells(self, table: ScoredTable, outcomes: int) -> Iterator[Spells]:
        for part in self._split_rows(table):
            for spells in part.members.spells(part.event, part.without, outcomes):
                yield spells.in_rows(part.at)


class Blend(MeanOfForecasters):
    """The mean of some forecasters, on the events that all of them `answered`."""

    def __init__(self, selection: "Selection", name: str, members: list[int], on_basis: Bools | bool) -> None:
        super().__init__(selection, name, np.isin(selection.dataset.forecasts.forecaster, members) & on_basis)
        self._size = len(members)
        self.answered: Bools = self._is_complete(self._scored, np.arange(selection.dataset.events.size))

    def _is_complete(self, members: _Members, event: Ints) -> Bools:
        """Whether every member forecast each event, and for a number, with a level in common."""
        is_complete: Bools = members.count[event] == self._size
        if self._selection.is_numeric:
            is_complete &= members.levels(event, np.full(len(event), -1)).has_any
        return is_complete

    def _mean_rows(self, members: _Members, table: ScoredTable, at: Ints, event: Ints) -> _MeanRows:
        is_complete = self._is_complete(members, event)
        return _MeanRows(members, at[is_complete], event[is_complete], np.full(is_complete.sum(), -1))


class Crowd(MeanOfForecasters):
    """The mean of every stored forecaster but the row's own. `answered` is the events that two or more forecast."""

    def __init__(self, selection: "Selection") -> None:
        super().__init__(selection, CROWD, np.ones(len(selection.dataset.forecasts.entry), dtype=bool))
        self.answered: Bools = self._scored.count > 1

    def _mean_rows(self, members: _Members, table: ScoredTable, at: Ints, event: Ints) -> _MeanRows:
        forecaster = np.array([entrant.code for entrant in table.entrants], dtype=np.int64)[table.entrant[at]]
        own = members.place_of(forecaster, event)
        has_others = members.count[event] > (own >= 0)
        return _MeanRows(members, at[has_others], event[has_others], own[has_others])
