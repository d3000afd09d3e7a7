"""What a ledger holds: numbered writes of immutable entries. Absent text is empty."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ledger.core.names import Tags

METRIC_NAMES = {"brier": "Brier", "log_loss": "log loss", "rps": "RPS"}
METRICS = tuple(METRIC_NAMES)
WITHDRAWN = ""
"""The outcome of a resolution that takes the standing one back."""
TAG_FIELD = "tag:"


class Write(NamedTuple):
    """What the entries of one command share."""

    number: int
    recorded: int
    command: str


class Header(NamedTuple):
    """The first entry of a ledger."""

    seq: int
    write: Write
    id: str
    zone: str
    metric: str


class Declaration(NamedTuple):
    """A new event. `event` is its number, which later entries repeat with its name."""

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


class Forecast(NamedTuple):
    """Probabilities, or raw odds if `devig` names the way to remove their margin."""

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


forecast_of: Callable[[tuple[int, Write, int, str, str, bool, str, str, str, str]], Forecast]
forecast_of = partial(tuple.__new__, Forecast)
"""`Forecast._make` without a call into Python, for code that makes millions."""


class Resolution(NamedTuple):
    """An outcome's label, VOID or WITHDRAWN."""

    seq: int
    write: Write
    event: int
    name: str
    outcome: str
    live: bool
    known: str
    reason: str
    note: str


class Change(NamedTuple):
    """A new value for `closes`, `title`, `series`, `cluster`, `ordered`, `tag:KEY`, `same_as` or `locked`.

    For `same_as`, `value` is the other event's name and `target` its number; otherwise `target` is 0.
    """

    seq: int
    write: Write
    event: int
    name: str
    field: str
    value: str
    target: int
    reason: str


class Retraction(NamedTuple):
    """Takes back the write numbered `target`."""

    seq: int
    write: Write
    target: int
    reason: str


EventEntry = Declaration | Forecast | Resolution | Change
Entry = Header | EventEntry | Retraction


class Seal(NamedTuple):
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
