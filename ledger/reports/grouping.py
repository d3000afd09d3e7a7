"""The groups over which a report shows its spread."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ledger.reports import keys
from ledger.reports.selection import Selection
from ledger.scoring.arrays import Ints, Runs

BLOCK = "block"
NONE = "(none)"
_BLOCKS = 5


class Grouping(NamedTuple):
    """Each row's group, and each group's value for each key. `how` is "by", "season" or "blocks"."""

    group: Ints
    values: dict[str, list[str]]
    how: str


def of(selection: Selection, by: Sequence[str]) -> Grouping:
    """By the keys asked for; else by the season tag if it has two values; else in consecutive blocks."""
    events, scored = selection.events, np.flatnonzero(selection.scored)
    found = [keys.key(events, name) for name in by]
    if not by and "season" in keys.tag_keys(events):
        season = keys.key(events, "season")
        found = [season] if np.count_nonzero(np.bincount(season.codes[scored])[1:]) >= 2 else []
    if not found:
        return Grouping(_blocks(selection), {BLOCK: [str(n + 1) for n in range(_BLOCKS)]}, "blocks")
    group = np.zeros(events.size, dtype=np.int64)
    group[scored], values = keys.combined(found, scored)
    labels = {name: [value or NONE for value in column] for name, column in values.items()}
    return Grouping(group[selection.rows.event], labels, "by" if by else "season")


def _blocks(selection: Selection) -> Ints:
    """Events with one cut-off share a block, so that row order cannot matter, unless that leaves a single block."""
    rows = selection.rows
    runs, cutoff = rows.runs, selection.events.cutoff[rows.event]
    if not len(rows):
        return rows.event
    start, size = np.repeat(runs.starts, runs.sizes), np.repeat(runs.sizes, runs.sizes)
    place = np.arange(len(rows)) - start
    blocks = np.clip(size // 2, 1, _BLOCKS)
    ties = Runs(np.cumsum((place == 0) | (np.diff(cutoff, prepend=0) != 0)))
    together = np.repeat(place[ties.starts], ties.sizes) * blocks // size
    block = np.where(np.repeat(runs.sum(together) > 0, runs.sizes), together, place * blocks // size)
    step = np.cumsum(np.diff(block, prepend=0) > 0)
    return np.asarray(step - step[start])
