"""The keys that events can be filtered and grouped by, and the groups over which a report shows its spread."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ledger.analysis.column_types import date_of, merge_spellings
from ledger.analysis.dataset import Dataset
from ledger.analysis.events import Events
from ledger.analysis.options import ReportOptions
from ledger.analysis.table import ScoredTable
from ledger.core import names
from ledger.core.times import NEVER
from ledger.errors import InvalidInput
from ledger.scoring.arrays import Bools, Ints, Runs, codes_of, pair_key
from ledger.wording import listed, quoted

CALENDAR = "calendar:"
"""Before `year`, `month` or `week`, asks for the period even where a tag has that name."""

_PERIOD_FORMATS = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V"}
_NO_VALUE = "(none)"
_BLOCKS = 5


class Key(NamedTuple):
    """A code for each event's value of a key. Code 0, the empty value, is for events without one."""

    name: str
    codes: Ints
    values: list[str]


class Grouping(NamedTuple):
    """Each row's group, and for each key, each group's value. `how` is "by", "season" or "blocks"."""

    group: Ints
    values: dict[str, list[str]]
    how: str


def event_key(events: Events, name: str) -> Key:
    """A tag, `series`, `cluster`, or the `year`, `month` or `week` of the cut-off."""
    wanted, tags = names.normalize(name), _tags_in_use(events)
    if wanted in ("series", "cluster"):
        column = getattr(events, wanted)
        return _merged_key(wanted, column.codes, column.values, events)
    if wanted in tags:
        values = [{names.normalize(key): value for key, value in pairs}.get(wanted, "") for pairs in events.tags.values]
        return _merged_key(tags[wanted], events.tags.codes, values, events)
    if period_format := _PERIOD_FORMATS.get(wanted.removeprefix(CALENDAR)):
        days, codes = np.unique(events.cutoff_day(), return_inverse=True)
        periods = [date_of(day).strftime(period_format) if day < NEVER else "" for day in days.tolist()]
        return _merged_key(wanted, codes, periods, events)
    if not events.is_active.any():
        return Key(name, np.zeros(events.size, dtype=np.int64), [""])
    known = listed([*tags.values(), "series", "cluster", *_PERIOD_FORMATS], 30)
    raise InvalidInput(f"No event has the tag {quoted(name)}.", f"The keys here are: {known}.")


def events_where(dataset: Dataset, where: Sequence[tuple[str, str]], options: ReportOptions) -> Bools:
    """The events that have, for each key named, one of the values given for it."""
    passes = np.ones(dataset.events.size, dtype=bool)
    for name in dict.fromkeys(names.normalize(name) for name, _ in where):
        key = event_key(dataset.events, name)
        wanted = {names.normalize(value) for other, value in where if names.normalize(other) == name}
        passes &= np.array([names.normalize(value) in wanted for value in key.values])[key.codes]
    return passes


def _tags_in_use(events: Events) -> dict[str, str]:
    """The keys of the active events' tags, normalized and as first spelled."""
    spellings: dict[str, str] = {}
    for code in np.flatnonzero(np.bincount(events.tags.codes[events.is_active])).tolist():
        for key, _ in events.tags.values[code]:
            spellings.setdefault(names.normalize(key), key)
    return spellings


def _merged_key(name: str, codes: Ints, values: list[str], events: Events) -> Key:
    """A key whose values that differ only in spelling are one, spelled as an active event first had it."""
    in_use = np.bincount(codes[events.is_active], minlength=len(values)) > 0
    merged = merge_spellings(value if used else "" for value, used in zip(values, in_use.tolist(), strict=True))
    return Key(name, merged.codes[codes], merged.names)


def group_rows(table: ScoredTable, by: Sequence[str]) -> Grouping:
    """Group by the keys asked for; else by the season tag if it has two values; else in consecutive blocks."""
    events = table.dataset.events
    scored = np.flatnonzero(np.bincount(table.event, minlength=events.size))
    keys = [event_key(events, name) for name in by]
    if not by and "season" in _tags_in_use(events):
        season = event_key(events, "season")
        keys = [season] if np.count_nonzero(np.bincount(season.codes[scored])[1:]) >= 2 else []
    if not keys:
        return Grouping(_consecutive_blocks(table), {"block": [str(n + 1) for n in range(_BLOCKS)]}, "blocks")

    keys = [_in_natural_order(key) for key in keys]
    group = np.zeros(events.size, dtype=np.int64)
    for key in keys:
        group[scored] = codes_of(pair_key(group[scored], key.codes[scored], len(key.values)))[1]
    example = np.zeros(int(group[scored].max(initial=-1)) + 1, dtype=np.int64)
    example[group[scored]] = scored
    values = {key.name: [key.values[code] or _NO_VALUE for code in key.codes[example].tolist()] for key in keys}
    return Grouping(group[table.event], values, "by" if by else "season")


def _in_natural_order(key: Key) -> Key:
    """The key with codes that rise as its values do: numbers by size, and the empty value last."""

    def sort_key(code: int) -> tuple[bool, list[tuple[int, str]]]:
        parts = re.split(r"([0-9]+)", names.normalize(key.values[code]))
        return not code, [(len(part.lstrip("0")), part.lstrip("0")) if part.isdigit() else (0, part) for part in parts]

    order = sorted(range(len(key.values)), key=sort_key)
    return Key(key.name, np.argsort(order)[key.codes], [key.values[code] for code in order])


def _consecutive_blocks(table: ScoredTable) -> Ints:
    """Up to five blocks of each entrant's rows, which are in order of cut-off.

    Events with one cut-off share a block, so that row order cannot matter, unless that leaves a single block.
    """
    if not len(table):
        return table.event
    runs, cutoff = table.by_entrant, table.dataset.events.cutoff[table.event]
    place, size = runs.place, np.repeat(runs.sizes, runs.sizes)
    block_count = np.clip(size // 2, 1, _BLOCKS)
    ties = Runs(np.cumsum((place == 0) | (np.diff(cutoff, prepend=0) != 0)))
    ties_together = np.repeat(place[ties.starts], ties.sizes) * block_count // size
    block = np.where(np.repeat(runs.sum(ties_together) > 0, runs.sizes), ties_together, place * block_count // size)
    # Ties can leave a block empty, so number those that are not.
    begun = np.cumsum(np.diff(block, prepend=0) > 0)
    return np.asarray(begun - np.repeat(begun[runs.starts], runs.sizes))
