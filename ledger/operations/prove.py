"""Prove the record, and carry it away: checkpoint, stamp, verify, bundle, copy and export."""

import io
import os
import zipfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from ledger import outputs
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput, LedgerError, command, option
from ledger.operations.lookup import find_event, reading
from ledger.operations.open_store import trusted_roots
from ledger.operations.receipts import Copied, Stamped
from ledger.parsing.arguments import Request
from ledger.parsing.values import one_of
from ledger.proof.checkpoint import Checkpoint, load_checkpoints
from ledger.store import location, lookups, rows, whole_record
from ledger.store.reader import Reader
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.proof.bundle import Bundle, Excerpt
    from ledger.proof.verify import Verification

FilePath = str | os.PathLike[str]
Posted = Checkpoint | FilePath | Sequence[Checkpoint | FilePath] | None
"""Checkpoints that were kept elsewhere, or files that hold them."""


@dataclass(frozen=True)
class CheckpointRequest(Request):
    """The arguments of `Ledger.checkpoint`."""

    output: FilePath | None = None


def checkpoint(store: Store, actor: Actor, request: CheckpointRequest) -> Checkpoint:
    """Return the checkpoint of the record so far, which anyone may see."""
    with reading(store, actor, must_exist=True) as reader:
        head = _head(reader)
    if request.output is not None:
        with outputs.text_file(request.output, store.location, public=True) as file:
            file.write(str(head))
    return head


def _head(reader: Reader) -> Checkpoint:
    with rows.decoding(reader.name):
        return Checkpoint.of(reader.header, reader.head)


@dataclass(frozen=True)
class StampRequest(Request):
    """The arguments of `Ledger.stamp`."""

    authority: str | None = None
    trust: FilePath | None = None
    timeout: float = 20


def stamp(store: Store, actor: Actor, request: StampRequest) -> Stamped:
    """Get, check and keep a token for the checkpoint, unless this authority has stamped it already."""
    from ledger.proof import authority, tokens

    actor.require(Right.STAMP)
    store.require_database()
    with reading(store, actor, must_exist=True) as reader:
        head, stamps = _head(reader), reader.stamps()
    url = request.authority or remembered_authority(store, actor)
    address = authority.stored_address(url)
    roots = trusted_roots(store, request.trust)
    kept = next((saved for saved in stamps if (saved.size, saved.authority) == (head.size, address)), None)
    if kept is None:
        new = authority.stamp(head, url, roots, request.timeout)
        store.save_stamp(new)
        return Stamped(head, reader.calendar.local(new.time), new.authority, new=True)
    if roots:
        try:
            tokens.check(kept.token, head, roots)
        except tokens.BadToken as error:
            raise LedgerError(f"The token held from {address} {error.message}.", f"Check {option('trust')}.") from None
    return Stamped(head, reader.calendar.local(kept.time), kept.authority, new=False)


def remembered_authority(store: Store, actor: Actor) -> str:
    """Return the address of the authority that last stamped the ledger. There must be one."""
    with store.read(actor) as reader:
        if stamps := reader.stamps():
            return stamps[-1].authority
    hint = f"Name one, once: {command('stamp', authority='URL')}"
    raise InvalidInput("No timestamp authority has been chosen.", hint)


@dataclass(frozen=True)
class VerifyRequest(Request):
    """The arguments of `Ledger.verify`."""

    bundle: FilePath | None = None
    checkpoint: Posted = None
    trust: FilePath | None = None


def verify(store: Store, actor: Actor, request: VerifyRequest) -> "Verification":
    """Check the store's record, or a bundle. A sound one's result also sums up what was done after the fact."""
    from ledger.operations import verifying

    if not request.bundle:
        actor.require(Right.READ_EVERYTHING)
    posted, roots = load_checkpoints(request.checkpoint), trusted_roots(store, request.trust)
    if path := Path(request.bundle).expanduser() if request.bundle else store.bundle:
        if path.is_file() and not (location.is_bundle(path) or zipfile.is_zipfile(path)):
            hint = f"Give a folder or a ZIP. A ledger goes in {option('db')}, and a page in {option('checkpoint')}."
            raise InvalidInput(f"{path} is no bundle.", hint)
        # Whoever holds a bundle can read all of it.
        return verifying.verify_bundle(path, Actor(actor.name), posted, roots)
    return verifying.verify_database(store, actor, posted, roots)


@dataclass(frozen=True)
class BundleRequest(Request):
    """The arguments of `Ledger.bundle`."""

    output: FilePath
    event: str | None = None
    notes: bool = False
    checkpoint: Posted = None


def bundle(store: Store, actor: Actor, request: BundleRequest) -> "Bundle":
    """Write a bundle. Anyone may, unless it would hold notes, or a forecast that is hidden from them."""
    from ledger.proof.bundle import Contents, WholeRecord, write_bundle

    if request.checkpoint and request.event is None:
        message = f"{option('checkpoint')} goes with {option('event')}."
        raise InvalidInput(message, "A whole bundle can be checked against any checkpoint.")
    store.require_database()
    with reading(store, actor, must_exist=True) as reader, rows.decoding(reader.name):
        events = None
        if request.event is not None:
            state, event = find_event(reader, request.event)
            events = state.family([event.number])
        if request.notes or reader.hides_forecasts(events):
            actor.require(Right.READ_EVERYTHING)
        posted, everything = load_checkpoints(request.checkpoint), reader.unrestricted()
        record: WholeRecord | Excerpt
        if events is None:
            record = WholeRecord(whole_record.leaves(everything), whole_record.highest_format(everything))
        else:
            record = _excerpt(everything, events, posted)
        contents = Contents(_head(reader), record, reader.stamps(), request.notes)
        return write_bundle(Path(request.output).expanduser(), contents)


def _excerpt(reader: Reader, events: set[int], posted: list[Checkpoint]) -> "Excerpt":
    """Return the header, the entries on these events, and the retractions of their writes."""
    from ledger.proof.bundle import Excerpt

    entries = [reader.header, *whole_record.entries_on(reader, sorted(events))]
    writes = {entry.write.number for entry in entries}
    entries += [retraction for target, retraction in lookups.retractions(reader).items() if target in writes]
    entries.sort(key=attrgetter("seq"))
    records = whole_record.write_records(reader, {entry.write.number for entry in entries})
    return Excerpt(entries, records, partial(whole_record.leaves_around, reader), posted)


@dataclass(frozen=True)
class CopyRequest(Request):
    """The arguments of `Ledger.copy`."""

    target: FilePath


def copy(store: Store, actor: Actor, request: CopyRequest) -> Copied:
    """Copy the ledger row for row to a new file or an empty database."""
    from ledger.store import copy_ledger

    actor.require(Right.READ_EVERYTHING)
    target = location.parse(os.fspath(request.target))
    if isinstance(target, Path) and location.is_bundle(target):
        raise InvalidInput(f"{target} is a folder or a bundle's name.", "Give the new file's name, such as backup.db.")
    store.require_database()
    with reading(store, actor, must_exist=True) as reader:
        copy_ledger.copy(reader, target, store.feedback)
        return Copied(str(target), _head(reader))


@dataclass(frozen=True)
class ExportRequest(Request):
    """The arguments of `Ledger.export`."""

    output: FilePath | IO[str] | None = None
    format: str | None = None


def export(store: Store, actor: Actor, request: ExportRequest) -> str | None:
    """Write the record as CSV or JSON. With no output, return the text."""
    from ledger import exporting

    actor.require(Right.READ_EVERYTHING)
    path = request.output if isinstance(request.output, str | os.PathLike) else None
    by_name = "json" if path and os.fspath(path).lower().endswith(".json") else "csv"
    is_json = one_of(option("format"), request.format or by_name, ("csv", "json")) == "json"
    if is_json and store.bundle:
        raise InvalidInput("A bundle has no JSON export.", "Its entries.jsonl is the whole record already.")
    text = io.StringIO(newline="")
    target = outputs.text_file(path, store.location) if path else nullcontext(cast(IO[str], request.output or text))
    with reading(store, actor, must_exist=True) as reader, target as file:
        (exporting.write_json if is_json else exporting.write_csv)(file, reader)
    return None if request.output else text.getvalue()
