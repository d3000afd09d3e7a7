"""What an import's files say, once they are read and before the rules have seen it.

It is spooled to disk as Arrow columns, in partitions, so that memory stays flat. All that the files say under one event
name is in one partition. No column holds a null: absent text is empty, and an absent instant is NEVER.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from ledger.importing.problems import Problems

LEVEL = "\n"
"""The outcome of a level score, which no label can be. Which label it means depends on the event's outcomes."""

EVENTS = pa.schema(
    {
        "file": pa.int32(),  # Its position among the sources.
        "row": pa.int64(),  # The event's first row in that file, as the user would count.
        "name": pa.string(),
        "key": pa.string(),  # The name, normalized.
        "written_name": pa.string(),  # The name with its ids as they were written, such as 17.0, if that differs.
        "identity": pa.string(),  # The end of the name, if the source says that this alone identifies the event.
        "outcomes": pa.string(),  # As `encoding.outcomes_text` writes them; "[]" if the file does not declare them.
        "ordered": pa.bool_(),
        "title": pa.string(),
        "closes": pa.string(),
        "series": pa.string(),
        "cluster": pa.string(),
        "tags": pa.string(),  # As `encoding.tags_text` writes them.
        "kind": pa.string(),
        "unit": pa.string(),
        "opens": pa.string(),
        "due": pa.string(),
        "rolling": pa.bool_(),
        "outcome": pa.string(),  # As the file spells it, after aliases; or VOID or LEVEL.
        "from_score": pa.bool_(),  # The outcome was worked out from two sides' scores.
        "known": pa.string(),
        "note": pa.string(),  # The resolution's.
        "has_bare_row": pa.bool_(),  # It has a row with no forecast, and so outlasts its forecasts being skipped.
        "closes_at": pa.int64(),  # `Calendar.earliest` of `closes`.
        "known_at": pa.int64(),
    }
)
"""One row for each file that names an event, ordered by file and row."""

FORECASTS = pa.schema(
    {
        "event": pa.int32(),  # The position of its row in the partition's events.
        "row": pa.int64(),
        "forecaster": pa.string(),
        "labels": pa.string(),  # What the values are for, as `encoding.outcomes_text` writes them; "[]" for quantiles.
        "values": pa.string(),  # As in `entries.Forecast`, but in the order of `labels`.
        "devig": pa.string(),
        "published": pa.string(),
        "note": pa.string(),
        "levels": pa.string(),
        "until": pa.string(),
        "published_at": pa.int64(),
    }
)
"""One row for each whole forecast, ordered by `event`, then by the file's `sequence`, then as in the file."""


class Partition(NamedTuple):
    """Some events, and all their forecasts."""

    events: pa.Table
    forecasts: pa.Table


@dataclass
class StagedFile:
    """What holds for a whole file. `source` is its name without its folder; `unit` is what its rows are counted in."""

    source: str
    unit: str
    rows: int = 0
    filtered: int = 0
    blank: int = 0
    ignored: list[str] = field(default_factory=list)
    passed_over: dict[str, int] = field(default_factory=dict)
    """How many rows were left out without being wrong, by a reason that can follow the words "3 rows"."""
    notes: list[str] = field(default_factory=list)
    sides: tuple[str, ...] = ()
    """The labels of its two score columns, if it has them."""
    long_form: bool = False
    """Whether it has a row for each outcome of a forecast, and so may leave out those with no chance."""
    sequenced: bool = False
    """Whether its forecasts with equal published times are in order."""
    skips_late: bool = False
    always_history: bool = False
    """Whether its forecasts were made elsewhere, and so never enter as live, even on an event that is still open."""
    relative_close: str = ""
    """The time that a relative close option, such as `+7d`, means just now."""


@dataclass
class Staged:
    """All of an import's files. `problems` holds the rows that could not be read, which are in no partition.

    `partitions` may be called again and again. They come in the order in which their events first appear, and hold
    `event_rows` rows of events in all. `forecasters` are the spellings in them, one for each forecaster.
    """

    files: list[StagedFile]
    problems: Problems
    forecasters: list[str]
    event_rows: int
    partitions: Callable[[], Iterator[Partition]]
