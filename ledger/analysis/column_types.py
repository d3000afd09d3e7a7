"""Columns that are more than an array: repeated values, and stated times."""

from collections.abc import Hashable, Iterable
from datetime import date, datetime, timedelta
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ledger.core import names, times
from ledger.core.times import NEVER
from ledger.scoring.arrays import Ints, codes_of
from ledger.store.columns import Stated

EPOCH = date(1970, 1, 1)

T = TypeVar("T", bound=Hashable)


class Categories(Generic[T]):
    """A column of few distinct values, by event number. No event has the number 0, which gets the `blank` value."""

    def __init__(self, codes: Ints, values: list[T], blank: T) -> None:
        self.values = [*values, blank]
        self.codes = np.concatenate(([len(values)], codes))
        self._added: dict[T, int] = {}

    def __getitem__(self, event: int) -> T:
        return self.values[int(self.codes[event])]

    def __setitem__(self, event: int, value: T) -> None:
        if self[event] != value:
            if value not in self._added:
                self._added[value] = len(self.values)
                self.values.append(value)
            self.codes[event] = self._added[value]


class Spellings(NamedTuple):
    """A code for each of some names, the same for names that match, and each code's first spelling. Empty is 0."""

    codes: Ints
    names: list[str]


def merge_spellings(given: Iterable[str]) -> Spellings:
    """Give one code to names that differ only in case, spacing or Unicode form."""
    first: dict[str, tuple[int, str]] = {"": (0, "")}
    codes = [first.setdefault(names.normalize(name), (len(first), name))[0] for name in given]
    return Spellings(np.array(codes, dtype=np.int64), [spelling for _, spelling in first.values()])


class StatedTimes:
    """The `earliest` and `latest` instant that each stated time can mean, and the `day` of those that are bare dates.

    With `rows` and `size`, the times go to those rows of a longer column. An absent time is NEVER.
    """

    def __init__(self, column: Stated, calendar: times.Calendar, rows: Ints | None = None, size: int = 0) -> None:
        self._calendar = calendar
        bounds = np.array([self._bounds(text) for text in column.others.values], dtype=np.int64).reshape(-1, 3)
        table = bounds.T.take(column.others.codes, axis=1)
        np.minimum(table[:2], column.instants, out=table[:2])
        if rows is not None:
            table, given = np.full((3, size), NEVER), table
            table[:, rows] = given
        self.earliest, self.latest, self.day = table

    def __getitem__(self, row: int) -> date | datetime | None:
        if self.day[row] < NEVER:
            return date_of(int(self.day[row]))
        return self._calendar.local(int(self.earliest[row])) if self.earliest[row] < NEVER else None

    def __setitem__(self, row: int, stated: str) -> None:
        self.earliest[row], self.latest[row], self.day[row] = self._bounds(stated)

    def _bounds(self, stated: str) -> tuple[int, int, int]:
        day = day_number(stated) if times.is_day(stated) else NEVER
        return self._calendar.earliest(stated), self._calendar.latest(stated), day


class LocalDays(NamedTuple):
    """The day on which each instant falls, counted from 1970, and that day's last instant."""

    day: Ints
    day_end: Ints


def local_days(instants: Ints, calendar: times.Calendar) -> LocalDays:
    """Place instants on the ledger's calendar. An absent one stays NEVER."""
    present = instants < NEVER
    near = np.unique(codes_of(instants[present] // times.DAY)[0][:, None] + np.arange(-1, 3))
    starts = np.array([times.day_start(date_of(day), calendar.zone) for day in near.tolist()], np.int64)
    following = np.searchsorted(starts, instants[present], side="right")
    day, day_end = np.full((2, len(instants)), NEVER)
    day[present], day_end[present] = near[following - 1], starts[following] - 1
    return LocalDays(day, day_end)


def day_number(stated: str) -> int:
    """A bare date, counted in days from 1970."""
    return (date.fromisoformat(stated[:10]) - EPOCH).days


def date_of(day: int) -> date:
    """The date that is this many days from 1970."""
    return EPOCH + timedelta(days=day)
