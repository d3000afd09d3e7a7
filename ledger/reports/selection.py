"""The one step that chooses what any report scores: a forecast per forecaster, basis and resolved event."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ledger.core import cutoff, names, times
from ledger.core.access import Actor
from ledger.errors import InvalidInput
from ledger.parsing import suggestions
from ledger.reports import instants, keys, picking, set_aside
from ledger.reports.choice import Choice
from ledger.reports.snapshot import Snapshot, merged
from ledger.scoring.arrays import Bools, Ints, Runs, codes_of
from ledger.store import lookups
from ledger.store.store import Store
from ledger.wording import listed, quoted


class Entrant(NamedTuple):
    """A forecaster on one basis: a line of a report."""

    forecaster: str
    basis: str
    code: int


@dataclass(frozen=True)
class Rows:
    """Scored forecasts, sorted by entrant. `forecast` indexes the snapshot's forecasts."""

    entrant: Ints
    event: Ints
    forecast: Ints

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, which: Ints | Bools | slice) -> "Rows":
        return Rows(self.entrant[which], self.event[which], self.forecast[which])

    @staticmethod
    def concatenate(a: "Rows", b: "Rows") -> "Rows":
        """Two sets of rows, one after the other."""
        return Rows(
            *(np.concatenate((getattr(a, name), getattr(b, name))) for name in ("entrant", "event", "forecast"))
        )

    @cached_property
    def runs(self) -> Runs:
        """One run per entrant."""
        return Runs(self.entrant)


class Selection:
    """Within an entrant, `rows` are in order of cut-off. Against forecasters alone, only their events are kept."""

    def __init__(self, snapshot: Snapshot, choice: Choice, store: Store, against: Sequence[str] = ()) -> None:
        self.snapshot, self.choice, self.store = snapshot, choice, store
        self.events, self.forecasts = events, forecasts = snapshot.events, snapshot.forecasts
        self._rivals = [self.code(name) for name in against if names.normalize(name) not in names.BASELINES]
        self._only_rivals = bool(against) and len(self._rivals) == len(against)
        self._events_in_filter = self._filtered()
        self.wanted: Bools = self._events_in_filter & events.counts
        self.in_filter = self._chosen()
        self.chosen = self.in_filter & forecasts.stands
        self.horizon = events.cutoff
        self._early_enough: Bools | bool = True
        resolved = self.wanted & (events.outcome >= 0)
        self.decided = np.zeros(events.size, dtype=bool)
        if choice.lead is not None:
            deadline = np.where(events.closes < times.NEVER, events.closes, events.cutoff) - choice.lead
            self.horizon = np.minimum(deadline, events.cutoff)
            self._early_enough = (forecasts.made <= deadline[forecasts.event]) & (forecasts.made != cutoff.UNSTATED)
            self.decided = resolved & (events.decided < deadline)
        self.usable = forecasts.stands & ~forecasts.late & self._early_enough
        self._close_ahead = (events.closes > snapshot.now) & (events.closes < times.NEVER) & choice.matured
        self.immature = resolved & self._close_ahead & ~self.decided
        self._scorable = resolved & ~self.immature & ~self.decided
        self._candidates = np.flatnonzero(self.chosen & self.usable & self._scorable[forecasts.event])
        self._rank = np.empty(events.size, dtype=np.int64)
        self._rank[np.argsort(events.cutoff, kind="stable")] = np.arange(events.size)
        self.unshared = self._unshared()
        self.all_rows, self.entrants = self._picked(self._window(events.first_counts & self._pick_matters))
        self.rows = self.all_rows[~self.unshared[self.all_rows.event]] if self.unshared.any() else self.all_rows

    def code(self, name: str) -> int:
        """A forecaster's code. In a ledger with no forecasts, every name has the code that none has."""
        known = self.forecasts.names
        if (code := self._codes.get(names.normalize(name))) or len(known) == 1:
            return code or 0
        hint = suggestions.did_you_mean(name, known[1:], f"Its forecasters are {listed(known[1:])}.")
        raise InvalidInput(f"The ledger has no forecaster {quoted(name)}.", hint)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {names.normalize(name): code for code, name in enumerate(self.forecasts.names)}

    def _filtered(self) -> Bools:
        events, choice, calendar = self.events, self.choice, self.snapshot.calendar
        wanted: Bools = np.ones(events.size, dtype=bool)
        for name in dict.fromkeys(names.normalize(name) for name, _ in choice.where):
            found = keys.key(events, name)
            values = {names.normalize(value) for other, value in choice.where if names.normalize(other) == name}
            wanted &= np.array([names.normalize(value) in values for value in found.values])[found.codes]
        if choice.since and choice.until and calendar.earliest(choice.since) > calendar.latest(choice.until):
            raise InvalidInput("--since is later than --until.", "Swap them.")
        for bound, sign in ((choice.since, 1), (choice.until, -1)):
            if times.is_day(bound):
                wanted &= sign * (events.days() - instants.day_number(bound)) >= 0
            elif bound:
                wanted &= sign * (events.cutoff - calendar.earliest(bound)) >= 0
        return wanted

    def _chosen(self) -> Bools:
        forecasts, choice = self.forecasts, self.choice
        chosen: Bools = self._events_in_filter[forecasts.event]
        if choice.as_:
            chosen &= np.isin(forecasts.forecaster, [self.code(name) for name in choice.as_])
        if self._only_rivals and len(self._rivals) == 1:
            chosen &= forecasts.forecaster != self._rivals[0]
        if choice.basis in ("live", "history"):
            chosen &= forecasts.live == (choice.basis == "live")
        return chosen

    def _unshared(self) -> Bools:
        """Events that a chosen forecaster could be scored on, but that --common or a comparison leaves out."""
        size, forecasts = self.events.size, self.forecasts
        left_out = np.zeros(size, dtype=bool)
        if self.choice.common or self._only_rivals:
            event, forecaster = forecasts.event[self._candidates], forecasts.forecaster[self._candidates]
            crowd = np.bincount(codes_of(forecaster * size + event)[0] % size, minlength=size)
            if self.choice.common:
                left_out |= crowd < len(self._entered(forecaster))
            if self._rivals:
                answered = [self.counted(code) >= 0 for code in self._rivals]
                left_out |= ~(np.all if self.choice.common else np.any)(answered, axis=0)
            left_out &= crowd > 0
        return left_out

    def _entered(self, with_scores: Ints) -> set[int]:
        """The forecasters whom --common compares: those chosen, or else all with scores; no reference twice."""
        entered = {self.code(name) for name in self.choice.as_} or set(np.unique(with_scores).tolist())
        return entered - set(self._rivals) if self._only_rivals and len(self._rivals) == 1 else entered

    def _window(self, first_counts: Bools) -> Ints:
        """The pick that was asked for, or else the default."""
        if self.choice.pick:
            return np.full(len(first_counts), picking.LAST if self.choice.pick == "last" else picking.FIRST)
        return picking.default_window(first_counts)

    def pick(self, rows: Ints, events: Ints, first_counts: Bools | None = None) -> Ints:
        """Of these forecasts, the one that counts for each forecaster and each of `events`, a value per forecast.

        `first_counts` is also per forecast, and is by default that of its event.
        """
        forecasts = self.forecasts
        first = self.events.first_counts[forecasts.event[rows]] if first_counts is None else first_counts[rows]
        window = self._window(first & self._pick_matters[forecasts.event[rows]])
        return rows[picking.pick(forecasts.slot(rows, events), forecasts.made[rows], forecasts.live[rows], window)]

    @cached_property
    def _pick_matters(self) -> Bools:
        """A lead counted from a close is a time fixed beforehand, so there the last forecast before it can count."""
        return np.asarray((self.events.closes == times.NEVER) | (self.choice.lead is None))

    def considered(self) -> Bools:
        """The live forecasts that pass the report's filters, whether or not they can be scored."""
        forecasts = self.forecasts
        in_play = (forecasts.stood > set_aside.FREE_RETRACTION) & self._early_enough
        in_play &= ~(self._close_ahead | self.decided)[forecasts.event]
        if self.choice.common:
            needed = self._entered(forecasts.forecaster[self._candidates]) | set(self._rivals)
            answers = np.flatnonzero(in_play & np.isin(forecasts.forecaster, list(needed)))
            crowd = np.bincount(codes_of(forecasts.slot(answers))[0] % self.events.size, minlength=self.events.size)
            in_play &= (crowd == len(needed))[forecasts.event]
        return np.asarray(in_play & self.in_filter & forecasts.live)

    @cached_property
    def set_aside(self) -> "set_aside.SetAside":
        """The live forecasts that were accepted in time, pass the filters, and are not scored."""
        return set_aside.find(self)

    @cached_property
    def entrant_of_live(self) -> Ints:
        """For each forecaster, the entrant to which their live forecasts belong; -1 if none is scored."""
        entrant = np.full(len(self.forecasts.names), -1)
        for number, each in enumerate(self.entrants):
            if each.basis != "history":
                entrant[each.code] = number
        return entrant

    @cached_property
    def set_aside_rows(self) -> Rows:
        """The forecasts that are set aside, of the entrants who have a score."""
        forecast = self.set_aside.forecast
        rows = Rows(self.entrant_of_live[self.forecasts.forecaster[forecast]], self.forecasts.event[forecast], forecast)
        return rows[rows.entrant >= 0]

    def _picked(self, window: Ints) -> tuple[Rows, list[Entrant]]:
        forecasts, rows = self.forecasts, self._candidates
        is_merged = self.choice.basis == "merged"
        by_name = sorted(range(len(forecasts.names)), key=lambda code: names.normalize(forecasts.names[code]))
        live = forecasts.live[rows]
        lines, entrant = codes_of(np.argsort(by_name)[forecasts.forecaster[rows]] * 2 + (~live & (not is_merged)))
        event = forecasts.event[rows]
        kept = picking.pick(entrant * self.events.size + self._rank[event], forecasts.made[rows], live, window[event])
        bases = ("merged",) if is_merged else ("live", "history")
        entrants = [Entrant(forecasts.names[by_name[n // 2]], bases[n % 2], by_name[n // 2]) for n in lines.tolist()]
        return Rows(entrant[kept], event[kept], rows[kept]), entrants

    def repicked(self, window: int) -> Rows:
        """The same rows under another pick."""
        if len(self._candidates) == len(self.all_rows):
            return self.rows
        rows = self._picked(np.full(self.events.size, window))[0]
        return rows[~self.unshared[rows.event]]

    def counted(self, code: int) -> Ints:
        """For each event, the forecast by which a forecaster serves as a reference; -1 where there is none."""
        forecasts = self.forecasts
        rows = self.pick(np.flatnonzero((forecasts.forecaster == code) & self.usable), forecasts.event)
        found = np.full(self.events.size, -1)
        found[forecasts.event[rows]] = rows
        return found

    def scorable(self) -> Bools:
        """Which events are resolved and pass the filters."""
        return np.asarray(self._scorable)

    @cached_property
    def scored(self) -> Bools:
        """The events that have a row."""
        return np.bincount(self.rows.event, minlength=self.events.size) > 0

    @cached_property
    def cluster(self) -> Ints:
        """Each event's cluster; 0 if it declares none."""
        return merged(self.events.cluster.values)[0][self.events.cluster.codes]

    def stamped(self, forecasts: Ints) -> Bools:
        """Which of these forecasts are live and have a token from before their cut-off."""
        sizes, proved_by = cutoff.stamp_times(self.snapshot.stamps)
        held = self.forecasts
        proved = np.array(proved_by)[np.searchsorted(sizes, held.seq[forecasts])]
        return np.asarray(cutoff.is_stamped(held.live[forecasts], proved, self.events.cutoff[held.event[forecasts]]))

    def event_names(self, events: Ints) -> list[str]:
        """The names of events, which the snapshot leaves in the database."""
        with self.store.read(Actor("")) as reader:
            found = reader.event_names(np.unique(events).tolist())
        return [found[event] for event in events.tolist()]

    def notes(self, forecasts: Ints) -> list[str]:
        """The private notes of forecasts."""
        seqs = self.forecasts.seq[forecasts].tolist()
        with self.store.read(Actor("")) as reader:
            found = lookups.notes(reader, seqs)
        return [found.get(seq, "") for seq in seqs]
