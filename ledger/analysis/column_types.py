"""Columns that are more than an array: repeated values, and stated times."""

from collections.abc import Hashable, Iterable, Mapping
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ledger.core import names, times
from ledger.core.times import NEVER
from ledger.scoring.arrays import Ints, codes_of, constant
from ledger.store.columns import Stated

EPOCH = date(1970, 1, 1)

T = TypeVar("T", bound=Hashable)


class Categories(Generic[T]):
    """A column of few distinct values, by event number. No event has the number 0, which gets the `blank` value."""

    def __init__(self, codes: Ints, values: list[T], blank: T) -> None:
        self.values = [*values, blank]
        is_blank = values == [blank]
        self.codes = constant(0, len(codes) + 1) if is_blank else np.concatenate(([len(values)], codes))
        self._added: dict[T, int] = {}

    def __getitem__(self, event: int) -> T:
        return self.values[int(self.codes[event])]

    def __setitem__(self, event: int, value: T) -> None:
        if self[event] != value:
            if not self.codes.flags.writeable:
                self.codes = self.codes.copy()
            if value not in self._added:
                self._added[value] = len(self.values)
                self.values.append(value)
            self.codes[event] = self._added[value]


class TextColumn:
    """A column of text by event number. It stays one string, with a line for each number, until a cell is asked for."""

    def __init__(self, declared: str, revised: Mapping[int, str]) -> None:
        self.joined = "\n" + declared
        if revised:
            cells = self.joined.split("\n")
            for event, text in revised.items():
                cells[event] = text
            self.joined = "\n".join(cells)

    @cached_property
    def _cells(self) -> list[str]:
        return self.joined.split("\n")

    def at(self, events: Ints) -> list[str]:
        """The text of each of these events."""
        return [self._cells[event] for event in events.tolist()]

    def __getstate__(self) -> dict[str, str]:
        return {"joined": self.joined}


class Spellings(NamedTuple):
    """A code for each of some names, the same for names that match, and each code's first spelling. Empty is 0."""

    codes: Ints
    names: list[str]


def merge_spellings(given: Iterable[str]) -> Spellings:
    """Give one code to names that differ only in case, spacing or Unicode form."""
    code_of, spellings, codes = {"": 0}, [""], []
    for name in given:
        codes.append(code := code_of.setdefault(names.normalize(name), len(spellings)))
        if code == len(spellings):
            spellings.append(name)
    return Spellings(np.array(codes, dtype=np.int64), spellings)


class StatedTimes:
    """The `earliest` and `latest` instant that each stated time can mean, and the `day` of those that are bare dates.

    With `rows` and `size`, the times go to those rows of a longer column, and some rows may then be `revised`.
    An absent time is NEVER. The arrays may be shared, and must not be changed.
    """

    def __init__(
        self,
        column: Stated,
        calendar: times.Calendar,
        rows: Ints | slice | None = None,
        size: int = 0,
        revised: Mapping[int, str] | None = None,
    ) -> None:
        self._calendar, revised = calendar, revised or {}
        stated = [*column.others.values, *revised.values()]
        earliest, latest, day = np.array(list(map(self._bounds, stated)), dtype=np.int64).reshape(-1, 3).T

        def by_row(bounds: Ints, instants: Ints) -> Ints:
            of_others, of_revised = np.split(bounds, [len(column.others.values)])
            given = instants if (of_others == NEVER).all() else np.minimum(of_others[column.others.codes], instants)
            if rows is None:
                return given
            if (bounds == NEVER).all() and (given == NEVER).all():
                return constant(NEVER, size)
            placed = np.full(size, NEVER)
            placed[rows], placed[list(revised)] = given, of_revised
            return placed

        self.earliest = by_row(earliest, column.instants)
        self.latest = self.earliest if (earliest == latest).all() else by_row(latest, column.instants)
        self.day = by_row(day, constant(NEVER, len(column.instants)))

    def __getitem__(self, row: int) -> date | datetime | None:
        if self.day[row] < NEVER:
            return date_of(int(self.day[row]))
        return self._calendar.local(int(self.earliest[row])) if self.earliest[row] < NEVER else None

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
