"""What is handed to those who cannot open the database: bundles, the visible record, and reports.

Someone who may not see open questions gets only what could not name one, or confirm a guess at one.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ledger.analysis.options import ReportOptions
from ledger.analysis.record_bytes import to_bytes
from ledger.core.access import Actor, Right
from ledger.errors import option
from ledger.operations import inspect, prove, report
from ledger.parsing import arguments
from ledger.parsing.arguments import Request
from ledger.parsing.times import When
from ledger.proof import checkpoint
from ledger.proof.checkpoint import Checkpoint
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.reports.skill import SkillReport

T = TypeVar("T")

_SEARCHING_OPTIONS = ("where", "by", "each", "positive")
"""Their errors and notes speak of the tags and outcomes of every event."""
_LISTING_OPEN_EVENTS = (report.forecasts, report.audit)


@dataclass(frozen=True)
class DownloadRequest(Request):
    """The arguments of `bundle`, with checkpoints as text rather than as files."""

    event: str | None = None
    notes: bool = False
    checkpoint: str | tuple[str, ...] = field(default=(), metadata={"converter": arguments.texts})


@dataclass(frozen=True)
class RecordRequest(Request):
    """The time as of which the visible record is wanted."""

    as_of: When | None = None


@dataclass(frozen=True, kw_only=True)
class CompareRequest(report.SkillRequest):
    """The options of `compare`, with its two forecasters."""

    a: str
    b: str


class ZippedBundle(NamedTuple):
    """A bundle's ZIP, with its checkpoint and how many entries, tokens and notes it holds."""

    data: bytes
    checkpoint: Checkpoint
    entries: int
    tokens: int
    notes: int


def zipped_bundle(store: Store, actor: Actor, request: DownloadRequest) -> ZippedBundle:
    """Return a closed event's bundle, or the whole ledger's if nothing in it is hidden from the actor."""
    if request.event is None:
        actor.require(Right.READ_OPEN)
    else:
        with store.read(actor) as reader:
            inspect.find_visible(reader, actor, request.event)
    texts = [request.checkpoint] if isinstance(request.checkpoint, str) else request.checkpoint
    posted = [kept for text in texts for kept in checkpoint.parse(text.encode(errors="replace"), option("checkpoint"))]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "bundle.zip")
        written = prove.bundle(store, actor, prove.BundleRequest(path, request.event, request.notes, posted))
        return ZippedBundle(path.read_bytes(), written.checkpoint, written.entries, written.tokens, written.notes)


def visible_record(store: Store, actor: Actor, request: RecordRequest) -> bytes:
    """Return all that the actor's reports are made from."""
    actor.require(Right.READ_OPEN)
    return to_bytes(report.stored_record(store, actor, request.as_of))


def compare(store: Store, actor: Actor, request: CompareRequest) -> "SkillReport":
    """Measure one forecaster against another, on the events that they share."""
    return report.compare(store, actor, request, request.a, request.b)


def permitted_report(store: Store, actor: Actor, make: Callable[..., T], request: ReportOptions) -> T:
    """Return the report that an operation makes, if the actor may have it."""
    if make in _LISTING_OPEN_EVENTS or any(getattr(request, name, None) for name in _SEARCHING_OPTIONS):
        actor.require(Right.READ_OPEN)
    return make(store, actor, request)
