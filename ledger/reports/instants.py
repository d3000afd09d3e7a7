"""Columns of times."""

from datetime import date, timedelta

import numpy as np

from ledger.core import times
from ledger.scoring.arrays import Ints, codes_of
from ledger.store.columns import Stated

EPOCH = date(1970, 1, 1)


class Moments:
    """A column of stated times, as the first and last instant that each can mean. `day` is set for bare dates."""

    def __init__(self, column: Stated, calendar: times.Calendar) -> None:
        self._calendar = calendar
        bounds = np.array([self._bounds(text) for text in column.others.values], dtype=np.int64).reshape(-1, 3)
        first, last, self.day = bounds.T.take(column.others.codes, axis=1)
        self.first, self.last = np.minimum(first, column.instants), np.minimum(last, column.instants)

    def _bounds(self, stated: str) -> tuple[int, int, int]:
        day = day_number(stated) if times.is_day(stated) else times.NEVER
        return self._calendar.earliest(stated), self._calendar.latest(stated), day

    def move(self, rows: Ints | slice, to: Ints | slice, size: int) -> None:
        """Put some rows at other places in a column of a new size, which is otherwise empty."""
        moved = np.full((3, size), times.NEVER)
        for new, old in zip(moved, (self.first, self.last, self.day), strict=True):
            new[to] = old[rows]
        self.first, self.last, self.day = moved

    def put(self, row: int, stated: str) -> None:
        """Give one row a new time."""
        self.first[row], self.last[row], self.day[row] = self._bounds(stated)


def local_days(instants: Ints, calendar: times.Calendar) -> tuple[Ints, Ints]:
    """The day of each instant on the ledger's calendar, counted from 1970, and that day's last instant."""
    present = instants < times.NEVER
    near = np.unique(codes_of(instants[present] // times.DAY)[0][:, None] + np.arange(-1, 3))
    starts = np.array([times.day_start(EPOCH + timedelta(days=day), calendar.zone) for day in near.tolist()], np.int64)
    place = np.searchsorted(starts, instants[present], side="right")
    days, ends = np.full((2, len(instants)), times.NEVER)
    days[present], ends[present] = near[place - 1], starts[place] - 1
    return days, ends


def day_number(stated: str) -> int:
    """A bare date, counted in days from 1970."""
    return (date.fromisoformat(stated[:10]) - EPOCH).days
