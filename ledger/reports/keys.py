"""What events can be filtered and grouped by."""

import re
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from ledger.core import names
from ledger.core.times import NEVER
from ledger.errors import InvalidInput
from ledger.reports import instants
from ledger.reports.snapshot import Events, merged
from ledger.scoring.arrays import Ints, codes_of
from ledger.wording import listed, quoted

CALENDAR = "calendar:"
"""Before `year`, `month` or `week`, asks for the period even where a tag has that name."""
_PERIODS = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V"}


class Key(NamedTuple):
    """Each event's value as a code. Code 0, the empty value, is for events without one."""

    name: str
    codes: Ints
    values: list[str]


def tag_keys(events: Events) -> dict[str, str]:
    """The tags in use, as first spelled."""
    found: dict[str, str] = {}
    for code in np.flatnonzero(np.bincount(events.tags.codes[events.counts])).tolist():
        for name, _ in events.tags.values[code]:
            found.setdefault(names.normalize(name), name)
    return found


def key(events: Events, name: str) -> Key:
    """A tag, `series`, `cluster`, or the `year`, `month` or `week` of the cut-off."""
    wanted, tags = names.normalize(name), tag_keys(events)
    if wanted in ("series", "cluster"):
        column = getattr(events, wanted)
        return _key(wanted, column.codes, column.values, events)
    if wanted in tags:
        values = [
            next((value for tag, value in held if names.normalize(tag) == wanted), "") for held in events.tags.values
        ]
        return _key(tags[wanted], events.tags.codes, values, events)
    if form := _PERIODS.get(wanted.removeprefix(CALENDAR)):
        days, codes = np.unique(events.days(), return_inverse=True)
        values = [(instants.EPOCH + timedelta(days=day)).strftime(form) if day < NEVER else "" for day in days.tolist()]
        return _key(wanted, codes, values, events)
    if not events.counts.any():
        return Key(name, np.zeros(events.size, dtype=np.int64), [""])
    known = listed([*tags.values(), "series", "cluster", *_PERIODS], 30)
    raise InvalidInput(f"No event has the tag {quoted(name)}.", f"The keys here are: {known}.")


def _key(name: str, codes: Ints, values: list[str], events: Events) -> Key:
    in_use = np.bincount(codes[events.counts], minlength=len(values)) > 0
    same, spellings = merged(value if used else "" for value, used in zip(values, in_use.tolist(), strict=True))
    return Key(name, same[codes], spellings)


def in_natural_order(found: Key) -> Key:
    """With codes that rise as the values do, numbers by size and the empty value last."""

    def natural(code: int) -> tuple[bool, list[tuple[int, str]]]:
        parts = re.split(r"([0-9]+)", names.normalize(found.values[code]))
        return not code, [
            (len(part.lstrip("0")), part.lstrip("0")) if n % 2 else (0, part) for n, part in enumerate(parts)
        ]

    order = sorted(range(len(found.values)), key=natural)
    return Key(found.name, np.argsort(order)[found.codes], [found.values[code] for code in order])


def combined(keys: list[Key], events: Ints) -> tuple[Ints, dict[str, list[str]]]:
    """A group for each combination of values among these events, and each group's value of each key."""
    group = np.zeros(len(events), dtype=np.int64)
    keys = [in_natural_order(each) for each in keys]
    for each in keys:
        group = codes_of(group * len(each.values) + each.codes[events])[1]
    example = np.zeros(int(group.max(initial=-1)) + 1, dtype=np.int64)
    example[group] = events
    return group, {each.name: [each.values[code] for code in each.codes[example].tolist()] for each in keys}
