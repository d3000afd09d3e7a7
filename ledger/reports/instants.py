"""Columns of times."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np

from ledger.core import times
from ledger.scoring.arrays import Ints

EPOCH = date(1970, 1, 1)


def of_stated(stated: list[str], reading: Callable[[str], int]) -> Ints:
    """Stated times as instants. `reading` takes those that are not instants already."""
    exact = np.array([text[-1:] == "Z" for text in stated], dtype=bool)
    found = np.empty(len(stated), dtype=np.int64)
    found[exact] = np.array([text[:-1] for text in stated if text[-1:] == "Z"], dtype="datetime64[us]").view(np.int64)
    found[~exact] = [reading(text) for text in stated if text[-1:] != "Z"]
    return found


def local_days(instants: Ints, calendar: times.Calendar) -> tuple[Ints, Ints]:
    """The day of each instant on the ledger's calendar, counted from 1970, and that day's last instant."""
    present = instants < times.NEVER
    near = np.unique(np.unique(instants[present] // times.DAY)[:, None] + np.arange(-1, 3))
    starts = np.array([times.day_start(EPOCH + timedelta(days=day), calendar.zone) for day in near.tolist()], np.int64)
    place = np.searchsorted(starts, instants[present], side="right")
    days, ends = np.full((2, len(instants)), times.NEVER)
    days[present], ends[present] = near[place - 1], starts[place] - 1
    return days, ends


def day_number(stated: str) -> int:
    """A bare date, counted in days from 1970."""
    return (date.fromisoformat(stated[:10]) - EPOCH).days
