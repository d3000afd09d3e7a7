"""What a dataset offers to filter and group by."""

from typing import NamedTuple

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.grouping import SEASON
from ledger.analysis.keys import ABSENT, event_key, tags_in_use
from ledger.analysis.options import ReportOptions
from ledger.scoring.arrays import Bools

MAX_VALUES = 300
"""A key with more values than this is not offered as a filter."""

MAX_TAGS = 30


class EventChoices(NamedTuple):
    """The `seasons`, latest first, and the `values` of `series` and each tag, that would narrow some events.

    `keys` are those that would divide the events into groups, however many.
    """

    seasons: list[str]
    values: dict[str, list[str]]
    keys: list[str]


def event_choices(dataset: Dataset, among: Bools) -> EventChoices:
    """The choices among some events. Nothing of any other event is named."""
    events = dataset.events
    tags = [spelling for key, spelling in tags_in_use(events).items() if key != SEASON]
    dividing: dict[str, list[str]] = {}
    for name in (SEASON, "series", *tags[:MAX_TAGS]):
        key = event_key(events, name, ReportOptions())
        codes = key.codes[:, among]
        used = np.flatnonzero(np.bincount(codes[codes != ABSENT]))
        if len(used) > 1:
            dividing[name] = [key.values[code] for code in used.tolist() if key.values[code]]
    values = {name: own for name, own in dividing.items() if len(own) <= MAX_VALUES}
    return EventChoices(values.pop(SEASON, [])[::-1], values, list(dividing))
