"""Prove the record, and carry it away: checkpoint, stamp, verify, bundle, copy and export."""

import io
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from ledger import outputs, urls
from ledger.core.access import Actor, Right
from ledger.errors import DamagedLedger, InvalidInput, LedgerError, command, option
from ledger.feedback import Feedback
from ledger.operations.lookup import find_event, reading
from ledger.operations.open_store import trusted_roots
from ledger.operations.receipts import Copied, Stamped
from ledger.parsing.arguments import Request
from ledger.parsing.values import one_of
from ledger.proof.checkpoint import Checkpoint, load_checkpoints
from ledger.store import location, rows, whole_record
from ledger.store.reader import Reader
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.proof.bundle import Bundle
    from ledger.proof.verify import Verification, Verifier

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
    address = urls.hide_password_options(re.sub(r"(?<=//)[^/]*@", "", url.strip()))
    roots = trusted_roots(store, request.trust)
    kept = next((saved for saved in stamps if (saved.size, saved.authority) == (head.size, address)), None)
    if kept is None:
        new = authority.stamp(head, url, roots, request.timeout)
        new = new._replace(authority=urls.hide_password_options(new.authority))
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
    from ledger.proof import bundle_reader
    from ledger.proof.verify import Verification, Verifier
    from ledger.reports import audit

    if not request.bundle:
        actor.require(Right.READ_EVERYTHING)
    posted, roots = load_checkpoints(request.checkpoint), trusted_roots(store, request.trust)
    if path := Path(request.bundle).expanduser() if request.bundle else store.bundle:
        result, writes, _ = bundle_reader.read(path, posted, roots)
        if not result.ok:
            return result
        if result.excerpt:
            return replace(result, audit=audit.summary_of_excerpt(writes))
        with closing(Store(None, Feedback())) as memory:
            memory.load(writes)
            # Whoever holds a bundle can read all of it.
            with memory.read(Actor(actor.name)) as reader:
                return replace(result, audit=audit.summary_of_record(reader))
    verifier = Verifier(roots)
    findings = verifier.findings
    try:
        with reading(store, actor, must_exist=True) as reader:
            result = _verify_database(reader, verifier, posted, store.feedback)
            del verifier  # It holds every entry, and the summary needs the room.
            return replace(result, audit=audit.summary_of_record(reader)) if result.ok else result
    except DamagedLedger as error:
        return Verification((*findings, error.message))


def _verify_database(
    reader: Reader, verifier: "Verifier", posted: list[Checkpoint], feedback: Feedback
) -> "Verification":
    with ThreadPoolExecutor(1) as pool, rows.decoding(reader.name):
        storage_faults = pool.submit(whole_record.storage_faults, reader)
        for record, entries in whole_record.writes_or_faults(reader):
            verifier.check_stored_write(record, entries)
            feedback.progress("Verifying", verifier.size, reader.head.size)
        verifier.findings += whole_record.stray_rows(reader)
        for saved in reader.stamps():
            verifier.check_stored_stamp(saved)
        verifier.findings += storage_faults.result()
        return verifier.result(posted)


@dataclass(frozen=True)
class BundleRequest(Request):
    """The arguments of `Ledger.bundle`."""

    output: FilePath
    event: str | None = None
    notes: bool = False
    checkpoint: Posted = None


def bundle(store: Store, actor: Actor, request: BundleRequest) -> "Bundle":
    """Write a bundle. Anyone may, unless it would hold notes, or a forecast that is hidden from them."""
    from ledger.proof.bundle import Contents, write_bundle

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
        # Even one event's proofs need the hash of every entry.
        writes, posted = whole_record.writes(reader.unrestricted()), load_checkpoints(request.checkpoint)
        contents = Contents(_head(reader), writes, reader.stamps(), request.notes, events, posted)
        return write_bundle(Path(request.output).expanduser(), contents)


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
