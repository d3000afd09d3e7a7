"""What a ledger holds: numbered writes of immutable entries. Absent text is empty.

The fields with defaults came with entry format 2. An entry of format 1 has those defaults.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ledger.core.names import Tags

FORMAT = 2
"""The entry format of new writes."""

CATEGORICAL, NUMBER = "categorical", "number"
"""The kinds of event: one of several labels will happen, or a number will be measured."""

WITHDRAWN = ""
"""The outcome of a resolution that takes the standing one back."""

TAG_FIELD = "tag:"
"""What precedes a tag's key in the `field` of a change."""

FORMAT_2_FIELDS = ("name", "unit", "opens", "due", "rolling")
"""The fields that a change of format 1 cannot set."""


class Write(NamedTuple):
    """What the entries of one command share. `recorded` is on the ledger's clock."""

    number: int
    recorded: int
    command: str
    author: str = ""
    format: int = FORMAT


class Header(NamedTuple):
    """The first entry of a ledger."""

    seq: int
    write: Write
    id: str
    zone: str
    metric: str


class Declaration(NamedTuple):
    """A new event. Later entries repeat its number, `event`, and this name, even after a rename.

    A numeric event has no `outcomes`. `opens` and `closes` bound the time over which a `rolling` event is scored.
    `due` is when to ask for the outcome, and locks nothing.
    """

    seq: int
    write: Write
    event: int
    name: str
    outcomes: tuple[str, ...]
    ordered: bool
    title: str
    closes: str
    series: str
    cluster: str
    tags: Tags
    kind: str = CATEGORICAL
    unit: str = ""
    opens: str = ""
    due: str = ""
    rolling: bool = False


class Forecast(NamedTuple):
    """One forecaster's answer. `values` and `levels` are decimal numbers joined by commas.

    The values are probabilities; or odds, if `devig` names the way to remove their margin; or the quantiles at
    `levels`. `until` is when history was withdrawn at its source, if it was.
    """

    seq: int
    write: Write
    event: int
    name: str
    forecaster: str
    live: bool
    values: str
    devig: str
    published: str
    note: str
    levels: str = ""
    until: str = ""


make_forecast: Callable[[tuple[Any, ...]], Forecast] = partial(tuple.__new__, Forecast)
"""`Forecast._make` without a call into Python, for code that makes millions. It must be given every field."""


class Resolution(NamedTuple):
    """An outcome: a label, a numeric event's number, VOID or WITHDRAWN.

    `measured` is the number from which a label such as `10-15` was chosen, if one was given.
    """

    seq: int
    write: Write
    event: int
    name: str
    outcome: str
    live: bool
    known: str
    reason: str
    note: str
    measured: str = ""


class Change(NamedTuple):
    """A new value for one field of an event.

    `field` is a detail (`closes`, `title`, `series`, `cluster`, `ordered`, `unit`, `opens`, `due`, `rolling` or
    `tag:KEY`), `name` for a rename, `locked`, or `same_as`. For `same_as`, `value` is the other event's name and
    `target` its number; otherwise `target` is 0.
    """

    seq: int
    write: Write
    event: int
    name: str
    field: str
    value: str
    target: int
    reason: str


class Note(NamedTuple):
    """A private note on an event, which belongs to the author of its write."""

    seq: int
    write: Write
    event: int
    name: str
    note: str


class Retraction(NamedTuple):
    """Takes back the write numbered `target`."""

    seq: int
    write: Write
    target: int
    reason: str


EventEntry = Declaration | Forecast | Resolution | Change | Note
Entry = Header | EventEntry | Retraction
NotedEntry = Forecast | Resolution | Note
"""The entries that can hold a private note."""


class WriteRecord(NamedTuple):
    """A stored write: the ledger's size after it, and the hashes that vouch for its entries."""

    write: Write
    size: int
    source: str
    secret: bytes
    frontier: bytes
    digest: bytes


class Stamp(NamedTuple):
    """An authority's token for the first `size` entries, which therefore existed by `time`.

    `saved` is on the ledger's own clock, and `digest` covers the other fields.
    """

    size: int
    root: bytes
    time: int
    saved: int
    authority: str
    token: bytes
    digest: bytes
