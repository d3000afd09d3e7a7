"""Choose what a report scores: one forecast for each forecaster, basis and resolved event that passes the filters."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ledger.analysis import picking
from ledger.analysis.column_types import day_number
from ledger.analysis.dataset import Dataset
from ledger.analysis.grouping import events_where
from ledger.analysis.options import ReportOptions, distinct_names
from ledger.analysis.set_aside import SetAside, find_set_aside
from ledger.analysis.sources import FREQUENCY, HINDSIGHT, UNIFORM, Forecaster, Frequency, Hindsight, Pools, Uniform
from ledger.analysis.table import COMPUTED, Entrant, ForecastSource, ScoredTable
from ledger.core import cutoff, names, times
from ledger.core.times import NEVER
from ledger.errors import InvalidInput, option
from ledger.parsing.times import TimeReader, duration
from ledger.parsing.values import read_pairs
from ledger.scoring.arrays import Bools, Ints, codes_of, pair_key

_COMPUTED_ENTRANTS = (UNIFORM, FREQUENCY)


class Selection:
    """A dataset under a report's options. `table` is the result, with each entrant's rows in order of cut-off.

    If every reference in `against` is a forecaster, only the events that one of them answered are scored.

    Attributes
    ----------
    event_in_filter : the active events that pass `where`, `since` and `until`.
    forecast_in_filter : the forecasts on those events, retracted ones too, that pass `as_` and `basis`.
    forecast_in_time : the forecasts that stand, are not late, were made early enough for `lead`, and are not of a
        series of updates that ends in a `withdrawn` one.
    withdrawn : the history that would be picked, had it not been withdrawn at its source by then.
    is_scorable : the events in the filter that have an outcome, and are neither `held_back` nor `decided_too_soon`.
    is_unshared : the scorable events that `common`, or a comparison with forecasters, leaves out.
    """

    def __init__(self, dataset: Dataset, options: ReportOptions, against: Sequence[str] = ()) -> None:
        self.dataset, self.options = dataset, options
        events, forecasts = dataset.events, dataset.forecasts
        time_reader = TimeReader(dataset.calendar.zone, dataset.calendar.zone)
        self.since, self.until = (time_reader.typed(bound, dataset.now) for bound in (options.since, options.until))
        self.where = read_pairs(options.where, option("where"), "yes")
        self.lead = None if options.lead is None else duration(options.lead)
        self.chosen = distinct_names(options.as_)
        self._stored = [forecasts.forecaster_code(name) for name in self.chosen if not _is_computed(name)]

        passes = self._filter_events()
        self.event_in_filter: Bools = passes & events.is_active
        self._apply_lead()
        self.forecast_in_time: Bools = forecasts.stands & ~forecasts.is_late & self.is_early_enough
        self.withdrawn: Ints = self._leave_out_withdrawn()
        self.held_back: Bools = (events.closes > dataset.now) & (events.closes < NEVER) & options.matured
        self.is_scorable: Bools = self.event_in_filter & events.has_outcome & ~self.held_back & ~self.decided_too_soon

        self._forecasters: dict[str, Forecaster] = {}
        self.rivals = [self._forecaster(name) for name in against if names.normalize(name) not in names.BASELINES]
        self._only_rivals = bool(against) and len(self.rivals) == len(against)
        self.forecast_in_filter = passes[forecasts.event] & self._filter_forecasts()
        self._candidates = np.flatnonzero(
            self.forecast_in_filter & self.forecast_in_time & self.is_scorable[forecasts.event]
        )
        self.is_unshared = self._find_unshared()
        self.table_with_unshared = self._build_table(self._window(dataset.default_pick.first_counts))
        self.table = self._without_unshared(self.table_with_unshared)

    # Filters

    def _filter_events(self) -> Bools:
        events, calendar = self.dataset.events, self.dataset.calendar
        passes: Bools = events.width > 0  # Numeric events have no labels, and are not scored as chances.
        passes &= events_where(self.dataset, self.where, self.options)
        if self.since and self.until and calendar.earliest(self.since) > calendar.latest(self.until):
            raise InvalidInput(f"{option('since')} is later than {option('until')}.", "Swap them.")
        for bound, keeps in ((self.since, np.greater_equal), (self.until, np.less_equal)):
            if times.is_day(bound):
                passes &= keeps(events.cutoff_day(), day_number(bound))
            elif bound:
                passes &= keeps(events.cutoff, calendar.earliest(bound))
        return passes

    def _filter_forecasts(self) -> Bools:
        forecasts = self.dataset.forecasts
        is_chosen = np.full(len(forecasts.names), not self.chosen)
        is_chosen[self._stored] = True
        is_chosen[self._sole_rival()] = False
        passes: Bools = is_chosen[forecasts.forecaster]
        if self.options.basis in ("live", "history"):
            passes &= forecasts.is_live == (self.options.basis == "live")
        return passes

    def _sole_rival(self) -> list[int]:
        """The code of a forecaster who is the only reference, and so has nothing to be scored against."""
        return [self.rivals[0].code] if self._only_rivals and len(self.rivals) == 1 else []

    def _apply_lead(self) -> None:
        """Set the time up to which baselines know outcomes, and what `lead` leaves out. It counts from the close."""
        events, forecasts = self.dataset.events, self.dataset.forecasts
        self.horizon, self.decided_too_soon = events.cutoff, np.zeros(events.size, dtype=bool)
        self.is_early_enough: Bools | bool = True
        if self.lead is not None:
            deadline = np.where(events.closes < NEVER, events.closes, events.cutoff) - self.lead
            self.horizon = np.minimum(deadline, events.cutoff)
            self.decided_too_soon = events.has_outcome & (events.decided_by < deadline)
            self.is_early_enough = (forecasts.made <= deadline[forecasts.event]) & (forecasts.made != cutoff.UNSTATED)

    def _leave_out_withdrawn(self) -> Ints:
        """Return the withdrawn forecasts, and take them and those that they replaced out of `forecast_in_time`.

        Only a pick of the last is affected. A first forecast stays scored, so that it cannot be taken back.
        """
        forecasts = self.dataset.forecasts
        has_ended = forecasts.until < NEVER
        if not has_ended.any():
            return np.zeros(0, dtype=np.int64)
        picks_last = self._window(self.dataset.default_pick.first_counts) == picking.LAST
        history = np.flatnonzero(self.forecast_in_time & ~forecasts.is_live & picks_last[forecasts.event])
        last = self.pick(history)
        withdrawn: Ints = last[forecasts.until[last] < self.horizon[forecasts.event[last]]]
        self.forecast_in_time[history[np.isin(forecasts.slot(history), forecasts.slot(withdrawn))]] = False
        return withdrawn

    def _find_unshared(self) -> Bools:
        events, forecasts = self.dataset.events, self.dataset.forecasts
        is_shared = np.ones(events.size, dtype=bool)
        if self.options.common:
            is_shared = self.answered_by_all(self._candidates, self._entered())
            for rival in self.rivals:
                is_shared &= rival.answered
        elif self._only_rivals:
            is_shared = np.any([rival.answered for rival in self.rivals], axis=0)
        if is_shared.all():
            return ~is_shared
        has_candidate = np.bincount(forecasts.event[self._candidates], minlength=events.size) > 0
        return np.asarray(~is_shared & (self.is_scorable if any(map(_is_computed, self.chosen)) else has_candidate))

    def _entered(self) -> set[int]:
        """The stored forecasters with lines of their own: those chosen, or else all who have something to score."""
        with_scores = np.unique(self.dataset.forecasts.forecaster[self._candidates]).tolist()
        return set(self._stored if self.chosen else with_scores) - set(self._sole_rival())

    def answered_by_all(self, rows: Ints, forecasters: set[int] | None = None) -> Bools:
        """The events on which each of some forecasters has one of these forecasts: by default, all sides'."""
        forecasts, size = self.dataset.forecasts, self.dataset.events.size
        if forecasters is None:
            forecasters = self._entered() | {rival.code for rival in self.rivals}
        slots = codes_of(forecasts.slot(rows[np.isin(forecasts.forecaster[rows], list(forecasters))]))[0]
        return np.asarray(np.bincount(slots % size, minlength=size) == len(forecasters))

    # Which forecast counts

    def _window(self, first_counts: Bools) -> Ints:
        """Each event's pick. A lead from a close is a time fixed beforehand, so the last forecast before it counts."""
        if self.options.pick:
            return np.full(len(first_counts), picking.LAST if self.options.pick == "last" else picking.FIRST)
        has_fixed_time = (self.dataset.events.closes < NEVER) & (self.lead is not None)
        return np.where(first_counts & ~has_fixed_time, picking.FIRST_HOUR, picking.LAST)

    def pick(self, rows: Ints, *, by_question: bool = False, first_counts: Bools | None = None) -> Ints:
        """Of these forecasts, the one that counts for each forecaster and event, or question.

        `first_counts` says, by event, where the default is the first, in place of what the dataset says now.
        """
        forecasts = self.dataset.forecasts
        if first_counts is None:
            window = self._window(self.dataset.default_pick.first_counts)[forecasts.event[rows]]
        else:
            window = self._window(first_counts)[forecasts.question[rows]]
        slot = forecasts.slot(rows, by_question=by_question)
        return rows[picking.pick(slot, forecasts.made[rows], forecasts.is_live[rows], window)]

    def repicked(self, window: int) -> ScoredTable:
        """The table's rows, in the same order, under another pick."""
        if len(self._candidates) == np.count_nonzero(self.table_with_unshared.forecast != COMPUTED):
            return self.table
        return self._without_unshared(self._build_table(np.full(self.dataset.events.size, window)))

    def _build_table(self, window: Ints) -> ScoredTable:
        events, forecasts, rows = self.dataset.events, self.dataset.forecasts, self._candidates
        bases = ("merged",) if self.options.basis == "merged" else ("live", "history")
        by_name = sorted(range(len(forecasts.names)), key=lambda code: names.normalize(forecasts.names[code]))
        event, is_live = forecasts.event[rows], forecasts.is_live[rows]
        basis = ~is_live & (len(bases) > 1)
        lines, entrant = codes_of(pair_key(np.argsort(by_name)[forecasts.forecaster[rows]], basis, 2))
        entrants = [
            Entrant(forecasts.names[by_name[name_rank]], bases[basis_code], by_name[name_rank])
            for name_rank, basis_code in zip(*np.divmod(lines, 2), strict=True)
        ]
        by_cutoff = np.argsort(events.cutoff, kind="stable")
        cutoff_rank = np.empty(events.size, dtype=np.int64)
        cutoff_rank[by_cutoff] = np.arange(events.size)
        kept = picking.pick(
            pair_key(entrant, cutoff_rank[event], events.size), forecasts.made[rows], is_live, window[event]
        )
        event = event[kept]
        table = ScoredTable(
            self.dataset, entrants, self.options.clip or 0.0, entrant[kept], event, rows[kept], events.outcome[event]
        )

        scorable = by_cutoff[self.is_scorable[by_cutoff]]
        for name in filter(_is_computed, self.chosen if len(scorable) else ()):
            source = self.source(name, table)
            own = table.with_rows(np.full(len(scorable), len(entrants)), scorable, np.full(len(scorable), COMPUTED))
            entrants.append(Entrant(source.name, "computed", COMPUTED, source))
            table = table.followed_by(own.covered_by(source))
        return table

    def _without_unshared(self, table: ScoredTable) -> ScoredTable:
        return table.where(~self.is_unshared[table.event]) if self.is_unshared.any() else table

    @cached_property
    def is_scored(self) -> Bools:
        """The events that have a row in the table."""
        return np.bincount(self.table.event, minlength=self.dataset.events.size) > 0

    # Sources

    def source(self, name: str, table: ScoredTable) -> ForecastSource:
        """The baseline or the forecaster with a name. Hindsight's rates are those of the table's rows."""
        wanted = names.normalize(name)
        if wanted == HINDSIGHT:
            return Hindsight(table, self.pools)
        return Uniform() if wanted == UNIFORM else self.frequency if wanted == FREQUENCY else self._forecaster(name)

    def _forecaster(self, name: str) -> Forecaster:
        """A stored forecaster as a source. Their live forecast wins over their history."""
        forecasts, key = self.dataset.forecasts, names.normalize(name)
        if key not in self._forecasters:
            code = forecasts.forecaster_code(name)
            counted = self.pick(np.flatnonzero((forecasts.forecaster == code) & self.forecast_in_time))
            by_event = np.full(self.dataset.events.size, -1)
            by_event[forecasts.event[counted]] = counted
            self._forecasters[key] = Forecaster(self.dataset, code, forecasts.names[code] or name, by_event)
        return self._forecasters[key]

    @cached_property
    def pools(self) -> Pools:
        """Which events' outcomes are counted together."""
        return Pools(self.dataset.events)

    @cached_property
    def frequency(self) -> Frequency:
        """The past-frequency baseline."""
        events, forecasts = self.dataset.events, self.dataset.forecasts
        needed = self.is_scorable.copy()
        needed[forecasts.event[self.forecast_in_filter & forecasts.is_live]] = True
        return Frequency(events, self.pools, self.horizon, np.flatnonzero(np.bincount(events.width[needed])).tolist())

    # What was set aside

    @cached_property
    def set_aside(self) -> SetAside:
        """The live forecasts that were accepted in time, pass the filters, and are not scored."""
        return find_set_aside(self)


def _is_computed(name: str) -> bool:
    return names.normalize(name) in _COMPUTED_ENTRANTS
