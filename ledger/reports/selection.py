"""The one step that chooses what any report scores: a forecast per forecaster, basis and resolved event."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ledger.core import cutoff, names, times
from ledger.core.errors import InvalidInput
from ledger.core.words import listed, quoted
from ledger.reports import instants, keys, picking, suggestions
from ledger.reports.choice import Choice
from ledger.reports.snapshot import Snapshot, merged
from ledger.scoring.arrays import Bools, Ints, Runs, codes_of
from ledger.store import lookups
from ledger.store.store import Store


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

    @cached_property
    def runs(self) -> Runs:
        """One run per entrant."""
        return Runs(self.entrant)


class Selection:
    """Within an entrant, `rows` are in order of cut-off. Against forecasters alone, only their events are kept."""

    def __init__(self, snapshot: Snapshot, choice: Choice, store: Store, against: Sequence[str] = ()) -> None:
        self.snapshot, self.choice, self.store = snapshot, choice, store
        self.events, self.forecasts = events, forecasts = snapshot.events, snapshot.forecasts
        self._rivals = [self.code(name) for name in against if names.key(name) not in names.BASELINES]
        self._only_rivals = bool(against) and len(self._rivals) == len(against)
        self.wanted = self._filtered()
        self.chosen = self._chosen()
        self.usable = ~forecasts.late
        if choice.lead is not None:
            early_enough = forecasts.made <= events.cutoff[forecasts.event] - choice.lead
            self.usable &= early_enough & (forecasts.made != cutoff.UNSTATED)
        resolved = self.wanted & (events.outcome >= 0)
        self.immature = resolved & (events.closes > snapshot.now) & (events.closes < times.NEVER) & choice.matured
        self._scorable = resolved & ~self.immature
        self._candidates = np.flatnonzero(self.chosen & self.usable & self._scorable[forecasts.event])
        self._rank = np.empty(events.size, dtype=np.int64)
        self._rank[np.argsort(events.cutoff, kind="stable")] = np.arange(events.size)
        self.unshared = self._unshared()
        self.all_rows, self.entrants = self._picked(choice.pick)
        self.rows = self.all_rows[~self.unshared[self.all_rows.event]] if self.unshared.any() else self.all_rows

    def code(self, name: str) -> int:
        """A forecaster's code. In a ledger with no forecasts, every name has the code that none has."""
        known = self.forecasts.names
        if (code := self._codes.get(names.key(name))) or len(known) == 1:
            return code or 0
        hint = suggestions.did_you_mean(name, known[1:], f"Its forecasters are {listed(known[1:])}.")
        raise InvalidInput(f"The ledger has no forecaster {quoted(name)}.", hint)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {names.key(name): code for code, name in enumerate(self.forecasts.names)}

    def _filtered(self) -> Bools:
        events, choice, calendar = self.events, self.choice, self.snapshot.calendar
        wanted: Bools = events.counts.copy()
        for name in dict.fromkeys(names.key(name) for name, _ in choice.where):
            found = keys.key(events, name)
            values = {names.key(value) for other, value in choice.where if names.key(other) == name}
            wanted &= np.array([names.key(value) in values for value in found.values])[found.codes]
        if choice.since and choice.until and calendar.first(choice.since) > calendar.last(choice.until):
            raise InvalidInput("--since is later than --until.", "Swap them.")
        for bound, sign in ((choice.since, 1), (choice.until, -1)):
            if times.is_day(bound):
                wanted &= sign * (events.days() - instants.day_number(bound)) >= 0
            elif bound:
                wanted &= sign * (events.cutoff - calendar.first(bound)) >= 0
        return wanted

    def _chosen(self) -> Bools:
        forecasts, choice = self.forecasts, self.choice
        chosen: Bools = self.wanted[forecasts.event]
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
                left_out |= crowd < (len(self.choice.as_) or len(np.unique(forecaster)))
            if self._rivals:
                answered = [self.counted(code) >= 0 for code in self._rivals]
                left_out |= ~(np.all if self.choice.common else np.any)(answered, axis=0)
            left_out &= crowd > 0
        return left_out

    def _picked(self, which: str) -> tuple[Rows, list[Entrant]]:
        forecasts, rows = self.forecasts, self._candidates
        is_merged = self.choice.basis == "merged"
        by_name = sorted(range(len(forecasts.names)), key=lambda code: names.key(forecasts.names[code]))
        live = forecasts.live[rows]
        lines, entrant = codes_of(np.argsort(by_name)[forecasts.forecaster[rows]] * 2 + (~live & (not is_merged)))
        event = forecasts.event[rows]
        kept = picking.pick(entrant * self.events.size + self._rank[event], forecasts.made[rows], live, which)
        bases = ("merged",) if is_merged else ("live", "history")
        entrants = [Entrant(forecasts.names[by_name[n // 2]], bases[n % 2], by_name[n // 2]) for n in lines.tolist()]
        return Rows(entrant[kept], event[kept], rows[kept]), entrants

    def first_forecasts(self) -> Rows | None:
        """The same rows with each forecaster's first forecast, if any was updated and the last are being scored."""
        if self.choice.pick == "first" or len(self._candidates) == len(self.all_rows):
            return None
        rows = self._picked("first")[0]
        return rows[~self.unshared[rows.event]]

    def counted(self, code: int) -> Ints:
        """For each event, the forecast by which a forecaster serves as a reference; -1 where there is none."""
        forecasts = self.forecasts
        rows = np.flatnonzero((forecasts.forecaster == code) & self.usable & self._scorable[forecasts.event])
        rows = rows[picking.pick(forecasts.event[rows], forecasts.made[rows], forecasts.live[rows], self.choice.pick)]
        found = np.full(self.events.size, -1)
        found[forecasts.event[rows]] = rows
        return found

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
        with self.store.read() as view:
            found = view.event_names(np.unique(events).tolist())
        return [found[event] for event in events.tolist()]

    def notes(self, forecasts: Ints) -> list[str]:
        """The private notes of forecasts."""
        seqs = self.forecasts.seq[forecasts].tolist()
        with self.store.read() as view:
            found = lookups.notes(view, seqs)
        return [found.get(seq, "") for seq in seqs]
