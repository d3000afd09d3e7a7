"""Name the groups in a report's tables: a column for each key, and a reader's label for a block of events."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ledger.analysis.column_types import date_of
from ledger.analysis.grouping import Grouping, Split, split
from ledger.analysis.keys import is_dated
from ledger.analysis.table import ScoredTable
from ledger.reports import frames
from ledger.scoring.arrays import Ints, Runs, codes_of, look_up, pair_key

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DAYS_NAMED_BY_MONTH = 45
"""If all of an entrant's blocks span this many days, their labels leave the days out."""


def key_columns(keys: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    """A column for each key: its own name, or with `tag_` before it where a table has that column already."""
    columns: dict[str, str] = {}
    for key in keys:
        column = key
        while column in taken or column in columns or (column != key and column in keys):
            column = f"tag_{column}"
        columns[column] = key
    return columns


def insert_keys(frame: pd.DataFrame, grouping: Grouping, columns: dict[str, str], group: Ints) -> pd.DataFrame:
    """Put each row's values of the keys after its forecaster and basis."""
    for place, (column, key) in enumerate(columns.items(), 2):
        frame.insert(place, column, pd.Series(frames.texts(grouping.values[key], group), index=frame.index))
    return frame


def name_lines(frame: pd.DataFrame, grouping: Grouping, columns: dict[str, str], groups: Split) -> pd.DataFrame:
    """In a table made from `as_entrants(groups)`, replace the `entrant` column with the values of the keys."""
    return insert_keys(frame, grouping, columns, groups.group[frame.pop("entrant").to_numpy(dtype=np.int64)])


def group_label(row: frames.Row, columns: dict[str, str]) -> str:
    """A row's group as a sentence names it, such as "region north, month 2026-03"."""
    return ", ".join(f"{key} {row[column]}" for column, key in columns.items())


def block_labels(table: ScoredTable, grouping: Grouping, entrant: Ints, block: Ints) -> np.ndarray:
    """Labels for some entrants' blocks: their dates, or "events 1–20" where dates are absent or do not differ."""
    if not len(entrant):
        return np.zeros(0, dtype=object)
    blocks, events = split(table, grouping.layers), table.dataset.events
    by_entrant, first_row = Runs(blocks.entrant), blocks.runs.starts
    first, last = events.cutoff_day()[table.event[np.stack((first_row, blocks.runs.lasts))]]

    repeats = (by_entrant.place > 0) & (first == np.roll(first, 1)) & (last == np.roll(last, 1))
    undated = blocks.runs.sum(~is_dated(events)[table.event])
    has_dates = np.repeat(by_entrant.sum(repeats + undated) == 0, by_entrant.sizes)
    is_long = np.repeat(by_entrant.sum(last - first < _DAYS_NAMED_BY_MONTH) == 0, by_entrant.sizes)
    place = first_row - np.repeat(first_row[by_entrant.starts], by_entrant.sizes) + 1

    labels = np.empty(len(first), dtype=object)
    for chosen, start, end, name in (
        (has_dates & is_long, first, last, _months),
        (has_dates & ~is_long, first, last, _days),
        (~has_dates, place, place + blocks.runs.sizes - 1, _places),
    ):
        (starts, start_code), (ends, end_code) = codes_of(start[chosen]), codes_of(end[chosen])
        pairs, codes = codes_of(pair_key(start_code, end_code, len(ends)))
        bounds = zip(starts[pairs // len(ends)].tolist(), ends[pairs % len(ends)].tolist(), strict=True)
        labels[chosen] = frames.decode([name(*pair) for pair in bounds], codes)
    own = pair_key(blocks.entrant, blocks.group, grouping.size)
    return labels[look_up(pair_key(entrant, block, grouping.size), own, np.arange(len(own)))]


def _months(first: int, last: int) -> str:
    return _span(_date_words(first)[1:], _date_words(last)[1:])


def _days(first: int, last: int) -> str:
    return _span(_date_words(first), _date_words(last))


def _places(first: int, last: int) -> str:
    return f"event {first:,}" if first == last else f"events {first:,}–{last:,}"


def _date_words(day_number: int) -> list[str]:
    day = date_of(day_number)
    return [str(day.day), _MONTHS[day.month - 1], str(day.year)]


def _span(start: list[str], end: list[str]) -> str:
    """Two dates, with the month and year that they share said once."""
    kept = next(count for count in range(len(start) + 1) if start[count:] == end[count:])
    return "–".join(filter(None, (" ".join(start[:kept]), " ".join(end))))
