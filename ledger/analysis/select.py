"""Choose what a report scores: one forecast for each forecaster, basis and resolved event that passes the filters."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ledger.analysis import picking
from ledger.analysis.blends import CROWD, Blend, Crowd
from ledger.analysis.column_types import day_number
from ledger.analysis.dataset import Dataset
from ledger.analysis.grouping import events_where
from ledger.analysis.options import ReportOptions, distinct_names
from ledger.analysis.set_aside import FREE_RETRACTION, SetAside, find_set_aside
from ledger.analysis.sources import FREQUENCY, HINDSIGHT, UNIFORM, Forecaster, Frequency, Hindsight, Pools, Uniform
from ledger.analysis.table import COMPUTED, Entrant, ForecastSource, ScoredTable, stored_entrants
from ledger.analysis.timing import Timing
from ledger.core import cutoff, names, times
from ledger.core.times import NEVER
from ledger.errors import InvalidInput, command, option
from ledger.parsing.times import TimeReader, duration
from ledger.parsing.values import read_pairs
from ledger.scoring.arrays import Bools, Ints, codes_of, is_present, look_up, pair_key
from ledger.scoring.metrics import LOG_WIS, METRICS, SCALED_WIS, WIS, Metric
from ledger.wording import quoted

if TYPE_CHECKING:
    from ledger.analysis.numbers import SeriesFrequency

_COMPUTED_ENTRANTS = (UNIFORM, FREQUENCY)
_WINDOWS: dict[str | None, int] = {"last": picking.LAST, "first": picking.FIRST, "time": picking.FIRST_HOUR}


class Selection:
    """A dataset under a report's options. `table` is the result, with each entrant's rows in order of cut-off.

    It holds events of one kind: numbers if it `is_numeric`, and otherwise those with labels.
    If no reference in `against` is a baseline, only the events that one of them answered are scored.
    The option `basis` applies to a forecaster in `against` only with `rivals_on_basis`.
    If it is `like` another selection in all but who is chosen, the two share their timelines and `series`.

    Attributes
    ----------
    event_in_filter : the active events that pass `where`, `since` and `until`.
    forecast_in_filter : the forecasts on those events, retracted ones too, that pass `as_` and `basis`. A blend
        that has a line brings in its members'.
    timing : the timelines of the events that are scored over time, if there may be any.
    references : the references that are not baselines. `rivals` are the stored forecasters among them.
    blends : the blends that have lines of their own.
    forecast_in_time : the forecasts that stand, are not late, were made early enough for `lead`, and are not of a
        series of updates that ends in a `withdrawn` one.
    withdrawn : the history that would be picked, had it not been withdrawn at its source by then.
    is_scorable : the events in the filter that have an outcome, and are neither `held_back` nor `decided_too_soon`.
    is_unshared : the scorable events that `common`, or a comparison with forecasters, leaves out.
    """

    def __init__(
        self,
        dataset: Dataset,
        options: ReportOptions,
        against: Sequence[str] = (),
        *,
        numeric: bool = False,
        rivals_on_basis: bool = False,
        like: "Selection | None" = None,
    ) -> None:
        self._rivals_on_basis = rivals_on_basis
        self.dataset, self.options, self.is_numeric = dataset, options, numeric
        events, forecasts = dataset.events, dataset.forecasts
        time_reader = TimeReader(dataset.calendar.zone, dataset.calendar.zone)
        self.since = time_reader.typed(options.since, dataset.now, edge="start")
        self.until = time_reader.typed(options.until, dataset.now, edge="end")
        self.where = read_pairs(options.where, option("where"), "yes")
        self.lead = None if options.lead is None else duration(options.lead)
        self.chosen = distinct_names(options.as_)
        self._blend_members = {
            names.normalize(name): (name, [self._member(member) for member in members])
            for name, members in options.blends
            if not forecasts.has_forecaster(name)
        }
        self._stored = [self._entrant_code(name) for name in self.chosen if not self._is_computed(name)]

        passes = self._filter_events()
        self.event_in_filter: Bools = passes & events.is_active
        self._apply_lead()
        self.forecast_in_time: Bools = forecasts.stands & ~forecasts.is_late & self.is_early_enough
        self.withdrawn: Ints = self._leave_out_withdrawn()
        self.timing: Timing | None = self._find_timing(like.timing if like else None)
        if like and numeric:
            self.series = like.series
        self.held_back: Bools = (events.closes > dataset.now) & (events.closes < NEVER) & options.matured
        self.is_scorable: Bools = self.event_in_filter & events.has_outcome & ~self.held_back & ~self.decided_too_soon

        self._named: dict[str, Forecaster | Blend | Crowd] = {}
        self.references = [self._named_source(name) for name in against if names.normalize(name) not in names.BASELINES]
        self.rivals = [reference for reference in self.references if isinstance(reference, Forecaster)]
        self._has_no_baseline = bool(against) and len(self.references) == len(against)
        self._sole_reference = self.references[0] if self._has_no_baseline and len(against) == 1 else None
        self.blends = self._entered_blends()
        self.forecast_in_filter = passes[forecasts.event] & self._filter_forecasts()
        self._candidates = np.flatnonzero(
            self.forecast_in_filter & self.forecast_in_time & self.is_scorable[forecasts.event]
        )
        for blend in self.blends:
            self.forecast_in_filter |= passes[forecasts.event] & blend.among
        self.is_unshared = self._find_unshared()
        self.table_with_unshared = self._build_table(
            self._window(dataset.default_pick.first_counts), self.timing, every_update=options.pick == "all"
        )
        self.table = self._without_unshared(self.table_with_unshared)
        if numeric and options.log:
            self._refuse_negatives()

    def pair(self, forecaster: str, against: str) -> "Selection":
        """One forecaster against another, on the events that they share, under the same options otherwise."""
        options = replace(self.options, as_=forecaster, common=False)
        return Selection(self.dataset, options, [against], numeric=self.is_numeric, rivals_on_basis=True, like=self)

    @property
    def metrics(self) -> list[Metric]:
        """The metrics of its kind of event."""
        return [WIS, LOG_WIS if self.options.log else SCALED_WIS] if self.is_numeric else list(METRICS.values())

    def applicable(self, references: Sequence[str]) -> list[str]:
        """Of some references, those that its kind of event has. For numbers the only baseline is `frequency`."""
        return [name for name in references if not self.is_numeric or names.normalize(name) not in (UNIFORM, HINDSIGHT)]

    def _refuse_negatives(self) -> None:
        """Refuse the log scale if an outcome, or a forecast on either side, that would be scored is negative."""
        events, forecasts, set_aside = self.dataset.events, self.dataset.forecasts, self.set_aside.table
        is_at_stake = self.is_scored.copy()
        is_at_stake[set_aside.event] = True
        rows = [self.scored_forecasts, set_aside.forecast]
        for reference in self.references:
            if isinstance(reference, Forecaster):
                rows.append(reference.forecast[reference.answered & is_at_stake])
            else:
                rows.append(reference.ingredients(np.flatnonzero(is_at_stake)))
        used = np.concatenate(rows)
        is_negative = is_at_stake & (events.number < 0)
        is_negative[forecasts.event[used[forecasts.lowest_quantile(used) < 0]]] = True
        if is_negative.any():
            (name,) = self.dataset.event_texts(np.flatnonzero(is_negative)[:1])
            raise InvalidInput(
                f"{option('log')} cannot score negative numbers, and {quoted(name)} has one.",
                f"Leave out {option('log')}, or choose other events with {option('where')}.",
            )

    # Filters

    def _filter_events(self) -> Bools:
        events, calendar = self.dataset.events, self.dataset.calendar
        passes: Bools = events.is_numeric == self.is_numeric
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
        return np.asarray(is_chosen[forecasts.forecaster] & self._on_basis())

    def _on_basis(self) -> Bools | bool:
        return not self.options.has_one_basis or self.dataset.forecasts.is_live == (self.options.basis == "live")

    def _is_computed(self, name: str) -> bool:
        return names.normalize(name) in (*_COMPUTED_ENTRANTS, *self._blend_members)

    def _is_crowd(self, name: str) -> bool:
        return names.normalize(name) == CROWD and not self.dataset.forecasts.has_forecaster(name)

    def _entrant_code(self, name: str) -> int:
        if self._is_crowd(name):
            hint = f"Use {option('against', CROWD)}, or {command('compare', 'NAME', CROWD)}."
            raise InvalidInput("The crowd is everyone else, so it can only be the reference.", hint)
        return self.dataset.forecasts.forecaster_code(name)

    def _member(self, name: str) -> int:
        if names.normalize(name) in names.BASELINES or self._is_crowd(name):
            raise InvalidInput(f"A blend cannot hold {name}.", "Blend forecasters whose forecasts are in the ledger.")
        return self.dataset.forecasts.forecaster_code(name)

    def _entered_blends(self) -> list[Blend]:
        """The blends that were chosen, or with no choice all of them, except one that is the only reference."""
        wanted = [
            name for name in map(names.normalize, self.chosen or self._blend_members) if name in self._blend_members
        ]
        sources = map(self._named_source, wanted)
        return [blend for blend in sources if isinstance(blend, Blend) and blend is not self._sole_reference]

    def _sole_rival(self) -> list[int]:
        """The code of a forecaster who is the only reference, and so has nothing to be scored against."""
        return [self._sole_reference.code] if isinstance(self._sole_reference, Forecaster) else []

    def _apply_lead(self) -> None:
        """Set the time up to which baselines know outcomes, and what `lead` leaves out. It counts from the close."""
        events, forecasts = self.dataset.events, self.dataset.forecasts
        self.horizon, self.decided_too_soon = events.cutoff, np.zeros(events.size, dtype=bool)
        self.is_early_enough: Bools | bool = True
        if self.lead is not None:
            deadline = events.lead_counts_from - self.lead
            self.horizon = np.minimum(deadline, events.cutoff)
            self.decided_too_soon = events.has_outcome & (events.decided_by < deadline)
            self.is_early_enough = (forecasts.made <= deadline[forecasts.event]) & (forecasts.made != cutoff.UNSTATED)

    def _leave_out_withdrawn(self) -> Ints:
        """Return the withdrawn forecasts, and take them and those that they replaced out of `forecast_in_time`.

        Only a pick of the last is affected. A first forecast stays scored, so that it cannot be taken back.
        """
        forecasts = self.dataset.forecasts
        has_ended = forecasts.until < NEVER
        if not has_ended.any() or self.options.pick == "all":
            return np.zeros(0, dtype=np.int64)
        picks_last = self._window(self.dataset.default_pick.first_counts) == picking.LAST
        history = np.flatnonzero(self.forecast_in_time & ~forecasts.is_live & picks_last[forecasts.event])
        last = self.pick(history)
        withdrawn: Ints = last[forecasts.until[last] < self.horizon[forecasts.event[last]]]
        self.forecast_in_time[history[np.isin(forecasts.slot(history), forecasts.slot(withdrawn))]] = False
        return withdrawn

    @cached_property
    def forecast_accepted(self) -> Bools:
        """The forecasts that are in time, and the live ones that would be, but for a later edit."""
        forecasts = self.dataset.forecasts
        was_accepted = forecasts.is_live & (forecasts.stood_for > FREE_RETRACTION) & self.is_early_enough
        return np.asarray(self.forecast_in_time | was_accepted)

    def _find_timing(self, timing: Timing | None) -> Timing | None:
        """Where events are scored over time, the baselines know only what was known at the opening."""
        everywhere = self.options.pick == "time"
        by_default = not self.options.pick and self.lead is None and self.dataset.events.has_any_rolling()
        if self.is_numeric or (not everywhere and not by_default):
            return None
        timing = timing or Timing(
            self.dataset, self.forecast_in_time, self.forecast_accepted, everywhere=everywhere, lead=self.lead or 0
        )
        self.horizon = np.where(timing.scored.is_timed, timing.scored.window.opens, self.horizon)
        self.decided_too_soon &= ~timing.scored.is_timed
        return timing

    def _find_unshared(self) -> Bools:
        events, forecasts = self.dataset.events, self.dataset.forecasts
        is_shared = np.ones(events.size, dtype=bool)
        if self.options.common:
            is_shared = self.answered_by_all(self._candidates, self._entered())
            for side in (*self.references, *self.blends):
                is_shared &= side.answered
        elif self._has_no_baseline:
            is_shared = np.any([reference.answered for reference in self.references], axis=0)
        if is_shared.all():
            return ~is_shared
        has_candidate = is_present(forecasts.event[self._candidates], events.size)
        for blend in self.blends:
            has_candidate |= blend.answered & self.is_scorable
        return np.asarray(~is_shared & (self.is_scorable if self.chosen_baselines else has_candidate))

    @property
    def chosen_baselines(self) -> list[str]:
        """The baselines that have lines of their own."""
        return self.applicable([name for name in self.chosen if names.normalize(name) in _COMPUTED_ENTRANTS])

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
        """Each event's pick. A lead from a close is a time fixed beforehand, so the last forecast before it counts.

        Under `all`, this is the pick of the references and the blends.
        """
        if self.options.pick in _WINDOWS:
            return np.full(len(first_counts), _WINDOWS[self.options.pick])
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

    @cached_property
    def first_counted_unedited(self) -> Bools:
        """The questions on which the first forecast would count, or stand for a timeline, but for a later edit."""
        at_close = self.dataset.default_pick.first_counted_at_close
        return at_close if self.timing is None else at_close | self.timing.unedited.is_timed

    def pick_unedited(self, rows: Ints) -> Ints:
        """Of these forecasts, the one that would count for each forecaster and question, but for a later edit."""
        return self.pick(rows, by_question=True, first_counts=self.first_counted_unedited)

    def repicked(self, window: int) -> ScoredTable:
        """The table's rows, in the same order, each with the one forecast that another pick would score."""
        table, size = self.table, self.dataset.events.size
        stored = np.count_nonzero(self.table_with_unshared.forecast != COMPUTED)
        if not table.every_update and len(self._candidates) == stored:
            return table if table.timing is None else replace(table, timing=None)
        picked = self._without_unshared(self._build_table(np.full(size, window)))
        if not table.every_update:
            return picked
        slots, picked_slots = (pair_key(rows.entrant, rows.event, size) for rows in (table, picked))
        return replace(table, forecast=look_up(slots, picked_slots, picked.forecast))

    @cached_property
    def scored_forecasts(self) -> Ints:
        """The stored forecasts behind the table's rows, those of blends' members included."""
        table = self.table
        rows: Ints = table.forecast[table.forecast != COMPUTED]
        for blend in self.blends:
            rows = np.union1d(rows, blend.ingredients(np.flatnonzero(blend.answered & self.is_scored)))
        return rows

    @cached_property
    def counted_forecasts(self) -> Ints:
        """The `scored_forecasts`, with every update that stood for any time in place of a timeline's first."""
        rows = self.scored_forecasts
        if self.timing is None:
            return rows
        timelines = self.timing.scored
        is_timed = timelines.is_timed[timelines.home[rows]]
        return np.concatenate((rows[~is_timed], timelines.forecast[timelines.find(rows[is_timed])[1]]))

    def _build_table(self, window: Ints, timing: Timing | None = None, *, every_update: bool = False) -> ScoredTable:
        events, forecasts, rows = self.dataset.events, self.dataset.forecasts, self._candidates
        entrants, entrant = stored_entrants(forecasts, rows, merge_bases=self.options.basis == "merged")
        event, is_live = forecasts.event[rows], forecasts.is_live[rows]
        by_cutoff = np.argsort(events.cutoff, kind="stable")
        cutoff_rank = np.empty(events.size, dtype=np.int64)
        cutoff_rank[by_cutoff] = np.arange(events.size)
        slot, made = pair_key(entrant, cutoff_rank[event], events.size), forecasts.made[rows]
        kept = (
            picking.updates(slot, made, is_live) if every_update else picking.pick(slot, made, is_live, window[event])
        )
        event = event[kept]
        columns = entrant[kept], event, rows[kept], events.outcome[event]
        if self.is_numeric:
            from ledger.analysis.numbers import NumberTable

            table: ScoredTable = NumberTable(
                self.dataset, entrants, 0.0, *columns, None, every_update, series=self.series
            )
        else:
            table = ScoredTable(self.dataset, entrants, self.options.clip or 0.0, *columns, timing, every_update)

        scorable = by_cutoff[self.is_scorable[by_cutoff]]
        for source in (*self.blends, *(self.source(name, table) for name in self.chosen_baselines)):
            event = scorable[source.answered[scorable]] if isinstance(source, Blend) else scorable
            if self.is_numeric and source is self.series:
                event = event[self.series.has_baseline[event]]
            if len(event):
                own = table.with_rows(np.full(len(event), len(entrants)), event, np.full(len(event), COMPUTED))
                entrants.append(Entrant(source.name, "computed", COMPUTED, source))
                table = table.followed_by(own)
        return table

    def _without_unshared(self, table: ScoredTable) -> ScoredTable:
        return table.where(~self.is_unshared[table.event]) if self.is_unshared.any() else table

    @cached_property
    def is_scored(self) -> Bools:
        """The events that have a row in the table."""
        return is_present(self.table.event, self.dataset.events.size)

    @property
    def has_same_events(self) -> bool:
        """Whether every entrant has one row for each scored event."""
        return bool((self.table.by_entrant.sizes == self.is_scored.sum()).all())

    # Sources

    def source(self, name: str, table: ScoredTable) -> ForecastSource:
        """The baseline, forecaster, blend or crowd with a name. Hindsight's rates are those of the table's rows."""
        wanted = names.normalize(name)
        if wanted == HINDSIGHT:
            return Hindsight(table, self.pools)
        if wanted == FREQUENCY:
            return self.series if self.is_numeric else self.frequency
        return Uniform() if wanted == UNIFORM else self._named_source(name)

    def _named_source(self, name: str) -> Forecaster | Blend | Crowd:
        """A source that is not a baseline. A stored forecaster wins over a blend or the crowd of the same name."""
        key = names.normalize(name)
        if key not in self._named:
            if key in self._blend_members:
                self._named[key] = Blend(self, *self._blend_members[key], self._on_basis())
            else:
                self._named[key] = Crowd(self) if self._is_crowd(name) else self._forecaster(name)
        return self._named[key]

    def _forecaster(self, name: str) -> Forecaster:
        """A stored forecaster as a source. Their live forecast wins over their history."""
        forecasts = self.dataset.forecasts
        code = forecasts.forecaster_code(name)
        is_own = (forecasts.forecaster == code) & (not self._rivals_on_basis or self._on_basis())
        counted = self.pick(np.flatnonzero(is_own & self.forecast_in_time))
        by_event = np.full(self.dataset.events.size, -1)
        by_event[forecasts.event[counted]] = counted
        return Forecaster(self.dataset, code, forecasts.names[code] or name, by_event)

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

    @cached_property
    def series(self) -> "SeriesFrequency":
        """The past-frequency baseline for numbers, with their scales and clusters."""
        from ledger.analysis.numbers import SeriesFrequency  # It loads scipy, which `verify` otherwise does without.

        return SeriesFrequency(self.dataset.events, self.horizon, self.lead or 0)

    @property
    def plain_reference(self) -> ForecastSource:
        """What the cost of an edit is measured against: equal chances, or for numbers the series' own past."""
        return self.series if self.is_numeric else Uniform()

    # What was set aside

    @cached_property
    def set_aside(self) -> SetAside:
        """The live forecasts that were accepted in time, pass the filters, and are not scored."""
        return find_set_aside(self)


def select_by_kind(dataset: Dataset, options: ReportOptions, against: Sequence[str] = ()) -> list[Selection]:
    """A selection for each kind of event that the ledger has. One with something scored comes first, then chances."""
    kinds = np.flatnonzero(np.bincount(dataset.events.is_numeric[1:], minlength=1)).astype(bool).tolist() or [False]
    selections = [Selection(dataset, options, against, numeric=numeric) for numeric in kinds]
    return sorted(selections, key=_emptiness)


def _emptiness(selection: Selection) -> tuple[bool, ...]:
    return not len(selection.table), not selection.forecast_in_filter.any(), not selection.event_in_filter.any()
