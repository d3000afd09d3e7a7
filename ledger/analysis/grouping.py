"""Choose events by their keys, and sort a table's rows into the groups of a breakdown."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.keys import ABSENT, Key, event_key, row_key, tags_in_use
from ledger.analysis.options import ReportOptions
from ledger.analysis.table import COMPUTED, ScoredTable
from ledger.core import names
from ledger.scoring.arrays import Bools, Ints, Runs, codes_of, is_present, look_up, pair_key

if TYPE_CHECKING:
    from ledger.analysis.select import Selection

BY, SEASON, BLOCKS = "by", "season", "blocks"

NO_VALUE = "(none)"
_BLOCK_COUNT = 5


@dataclass(frozen=True)
class Grouping:
    """The groups of a selection's table.

    Attributes
    ----------
    how : BY if the keys were asked for; otherwise SEASON or BLOCKS.
    values : for each key, each group's value.
    layers : each row's groups, as `[layers, rows]` padded with ABSENT. There is one layer unless a row can be in two.
    overlap : whether some entrant has one event in several groups.
    """

    how: str
    values: dict[str, list[str]]
    layers: Ints
    overlap: bool = False
    keys: list[Key] = field(default_factory=list)
    _combinations: list[Ints] = field(default_factory=list)

    @property
    def size(self) -> int:
        """The number of groups."""
        return len(next(iter(self.values.values())))

    def layers_of(self, table: ScoredTable) -> Ints:
        """The groups of another table's rows, by the same keys. A row that fits no group is ABSENT."""
        layers: Ints = np.zeros((1, len(table)), dtype=np.int64)
        for key, known in zip(self.keys, self._combinations, strict=True):
            crossed = _crossed(layers, key, table)
            distinct, codes = codes_of(crossed.ravel() - ABSENT)
            layers = look_up(distinct + ABSENT, known, np.arange(len(known)))[codes].reshape(crossed.shape)
        return layers


class Split(NamedTuple):
    """A table with a row for each of the groups that a row is in, ordered by entrant and then group.

    `source_rows` are their places in the original table. `runs` has one run for each entrant and group, and
    `entrant` and `group` say which each run is.
    """

    table: ScoredTable
    source_rows: Ints | slice
    runs: Runs
    entrant: Ints
    group: Ints


def split(table: ScoredTable, layers: Ints) -> Split:
    """Sort a table's rows into their groups. A table that is in that order already is used as it is."""
    group, group_count = layers[0], int(layers.max(initial=0)) + 1
    key = pair_key(table.entrant, group, group_count)
    rows: Ints | slice = slice(None)
    if len(layers) > 1 or group.min(initial=0) == ABSENT or (key[1:] < key[:-1]).any():
        member, layer = np.nonzero(layers.T != ABSENT)
        key = pair_key(table.entrant[member], layers[layer, member], group_count)
        order = np.argsort(key, kind="stable")
        rows, key = member[order], key[order]
        table = table[rows]
    runs = Runs(key)
    return Split(table, rows, runs, *np.divmod(runs.keys, group_count))


def as_entrants(groups: Split) -> ScoredTable:
    """A table in which each run of a split is an entrant of its own, so that any report can be made by group."""
    entrants = [groups.table.entrants[entrant] for entrant in groups.entrant.tolist()]
    return replace(groups.table, entrants=entrants, entrant=groups.runs.index)


def events_where(dataset: Dataset, where: Sequence[tuple[str, str]], options: ReportOptions) -> Bools:
    """The events that have, for each key named, one of the values given for it."""
    passes = np.ones(dataset.events.size, dtype=bool)
    for name in dict.fromkeys(names.normalize(name) for name, _ in where):
        key = event_key(dataset.events, name, options)
        wanted = {names.normalize(value) for other, value in where if names.normalize(other) == name}
        is_wanted = np.array([names.normalize(value) in wanted for value in key.values])
        passes &= (is_wanted[key.codes] & (key.codes != ABSENT)).any(axis=0)
    return passes


def default_grouping(selection: "Selection") -> Grouping:
    """Group by the season tag if the scored events have two values of it, and otherwise in consecutive blocks."""
    events = selection.dataset.events
    if SEASON in tags_in_use(events):
        season = event_key(events, SEASON, selection.options)
        if np.count_nonzero(np.bincount(season.codes[0, selection.is_scored])[: len(season.values) - 1]) >= 2:
            return replace(_group(selection, [season.for_rows()], selection.table), how=SEASON)
    blocks = [str(number + 1) for number in range(_BLOCK_COUNT)]
    return Grouping(BLOCKS, {"block": blocks}, _consecutive_blocks(selection.table)[None])


def group_by(selection: "Selection", by: Sequence[str], table: ScoredTable | None = None) -> Grouping:
    """Group the selection's table, or another, by some keys crossed."""
    keys = {key.name: key for key in (row_key(selection, name) for name in by)}
    return _group(selection, list(keys.values()), selection.table if table is None else table)


def event_rows(table: ScoredTable, events: Bools) -> ScoredTable:
    """A row for each of some events, with no forecast. It serves the keys that events settle alone."""
    numbers = np.flatnonzero(events)
    return table.with_rows(np.zeros_like(numbers), numbers, np.full(len(numbers), COMPUTED))


def _group(selection: "Selection", keys: list[Key], table: ScoredTable) -> Grouping:
    """Number the combinations of values in order. Where events settle them, those that nobody forecast count too."""
    is_of_events = all(key.is_of_events for key in keys)
    examples, event_count = table, selection.dataset.events.size
    if is_of_events:
        examples = event_rows(table, selection.is_scorable | is_present(table.event, event_count))
    layers, combinations = np.zeros((1, len(examples)), dtype=np.int64), []
    codes: dict[str, Ints] = {}
    for key in keys:
        layers = _crossed(layers, key, examples)
        known, layers[layers != ABSENT] = codes_of(layers[layers != ABSENT])
        earlier, own = np.divmod(known, len(key.values))
        codes = {name: column[earlier] for name, column in codes.items()} | {key.name: own}
        combinations.append(known)
    if is_of_events:
        by_event = np.full((len(layers), event_count), ABSENT)
        by_event[:, examples.event] = layers
        layers = by_event[:, table.event]
    values = {key.name: [key.values[code] or NO_VALUE for code in codes[key.name].tolist()] for key in keys}
    overlap = bool(((layers != ABSENT).sum(axis=0) > 1).any()) if len(layers) > 1 else False
    if selection.options.pick == "all" and not is_of_events:
        answers = pair_key(table.entrant, table.event, event_count)
        overlap |= len(np.unique(np.stack((answers, layers[0])), axis=1).T) > len(np.unique(answers))
    return Grouping(BY, values, layers, overlap, keys, combinations)


def _crossed(layers: Ints, key: Key, table: ScoredTable) -> Ints:
    """One number for each pair of a row's group so far and its value of a key, with a layer for each pair."""
    earlier, own = layers[:, None], key.codes(table)[None]
    pairs = np.where((earlier == ABSENT) | (own == ABSENT), ABSENT, pair_key(earlier, own, len(key.values)))
    return pairs.reshape(pairs.shape[0] * pairs.shape[1], len(table))


def _consecutive_blocks(table: ScoredTable) -> Ints:
    """Up to five blocks of each entrant's rows, which are in order of cut-off.

    Events with one cut-off share a block, so that row order cannot matter, unless that leaves a single block.
    """
    if not len(table):
        return table.event
    runs, cutoff = table.by_entrant, table.dataset.events.cutoff[table.event]
    place, size = runs.place, np.repeat(runs.sizes, runs.sizes)
    block_count = np.clip(size // 2, 1, _BLOCK_COUNT)
    ties = runs.split_on_change(cutoff)
    ties_together = np.repeat(place[ties.starts], ties.sizes) * block_count // size
    block = np.where(np.repeat(runs.sum(ties_together) > 0, runs.sizes), ties_together, place * block_count // size)
    # Ties can leave a block empty, so number those that are not.
    begun = np.cumsum(np.diff(block, prepend=0) > 0)
    return np.asarray(begun - np.repeat(begun[runs.starts], runs.sizes))
