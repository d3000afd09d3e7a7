"""A partition's events and forecasts as Python records."""

import json
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ledger.core import names
from ledger.core.kinds import Labels
from ledger.core.state import Details
from ledger.importing.staged import Partition


class ForecastRow(NamedTuple):
    """A forecast as a file gives it. Its values are in the order of `labels`."""

    row: int
    forecaster: str
    labels: Labels
    values: str
    devig: str
    published: str
    note: str
    levels: str
    until: str


@dataclass(slots=True)
class EventRows:
    """All that one file says about one event. `position` is its place in the partition; see `staged.EVENTS`."""

    position: int
    file: int
    row: int
    name: str
    identity: str
    outcomes: Labels
    outcome: str
    from_score: bool
    known: str
    note: str
    has_bare_row: bool
    details: Details
    forecasts: list[ForecastRow]


@lru_cache(maxsize=4096)
def labels_from(text: str) -> Labels:
    """Parse staged outcomes or labels."""
    return tuple(json.loads(text))


@lru_cache(maxsize=4096)
def _tags_from(text: str) -> names.Tags:
    return tuple(json.loads(text).items())


def event_rows(partition: Partition, positions: list[int]) -> list[EventRows]:
    """Return the records of some of a partition's events. `partition` holds only those, and `positions` says which."""
    events, forecasts = partition.events.to_pydict(), partition.forecasts.to_pydict()
    events["outcomes"] = list(map(labels_from, events["outcomes"]))
    events["tags"] = list(map(_tags_from, events["tags"]))
    forecasts["labels"] = list(map(labels_from, forecasts["labels"]))
    by_event: dict[int, list[ForecastRow]] = {position: [] for position in positions}
    rows = map(ForecastRow, *(forecasts[field] for field in ForecastRow._fields))
    for position, row in zip(forecasts["event"], rows, strict=True):
        by_event[position].append(row)
    fields = ("file", "row", "name", "identity", "outcomes", "outcome", "from_score", "known", "note", "has_bare_row")
    details = map(Details, *(events[field] for field in Details._fields))
    return list(map(EventRows, positions, *(events[field] for field in fields), details, by_event.values()))


def first_event_rows(partition: Partition, count: int) -> list[EventRows]:
    """Return the records of a partition's first events."""
    events, of_forecast = partition.events[:count], partition.forecasts["event"]
    end = bisect_left(range(len(of_forecast)), count, key=lambda row: of_forecast[row].as_py())
    return event_rows(Partition(events, partition.forecasts[:end]), list(range(len(events))))
