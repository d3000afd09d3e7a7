"""Verify a database or a bundle: by columns if it is large, and entry by entry if it is small or in doubt."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ledger.core.access import Actor
from ledger.core.entries import Entry, Forecast, Header, Retraction, Write
from ledger.core.state import LedgerState
from ledger.core.times import Calendar
from ledger.errors import DamagedLedger, InvalidInput, command
from ledger.feedback import Feedback
from ledger.operations.lookup import reading
from ledger.operations.receipts import Entered
from ledger.proof import bundle_reader
from ledger.proof.checkpoint import Checkpoint
from ledger.proof.verify import DOUBTS, Verification, Verifier
from ledger.store import rows, whole_record
from ledger.store.reader import Reader
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.proof.column_verifier import ColumnVerifier
    from ledger.proof.tokens import Roots
    from ledger.store.bundle_columns import BundleColumns


def verify_database(store: Store, actor: Actor, posted: Sequence[Checkpoint], roots: "Roots | None") -> Verification:
    """Check a store's record, its tokens and its file."""
    findings: list[str] = []
    try:
        with reading(store, actor, must_exist=True) as reader:
            with ThreadPoolExecutor(1) as pool, rows.decoding(reader.name):
                storage_faults = pool.submit(whole_record.storage_faults, reader)
                is_large = whole_record.is_large(reader)
                verifier = _check_columns(reader, posted, roots, store.feedback) if is_large else None
                if verifier is None:
                    verifier = Verifier(roots)
                    findings = verifier.findings
                    for record, entries in whole_record.writes_or_faults(reader):
                        verifier.check_stored_write(record, entries)
                        store.feedback.progress("Verifying", verifier.size, reader.head.size)
                findings = verifier.findings
                findings += whole_record.stray_rows(reader)
                for saved in reader.stamps():
                    verifier.check_stored_stamp(saved)
                findings += storage_faults.result()
                result, needs_audit = verifier.result(posted), verifier.needs_audit
            del verifier  # It may hold every entry, and the summary needs the room.
            return _with_audit(result, lambda: reader) if needs_audit else result
    except DamagedLedger as error:
        return Verification((*findings, error.message))


def _check_columns(
    reader: Reader, posted: Sequence[Checkpoint], roots: "Roots | None", feedback: Feedback
) -> Verifier | None:
    """Return a verifier that has checked every write and found nothing, or None if there is any doubt."""
    from ledger.proof.column_verifier import ColumnVerifier

    verifier = Verifier(roots)
    try:
        sizes = [checkpoint.size for checkpoint in posted] + [stamp.size for stamp in reader.stamps()]
        columns = ColumnVerifier(verifier, reader.head.size, sizes)
        for batch in whole_record.batches(reader):
            columns.add(batch)
            feedback.progress("Verifying", batch.seqs[-1], reader.head.size)
        _finish(columns, lambda: reader, reader.head.write)
    except DOUBTS:
        return None
    return verifier


def _finish(columns: "ColumnVerifier", reader: Callable[[], Reader], last_write: Write | None = None) -> None:
    """Read and replay the events that the columns could not judge."""
    if columns.has_retractions:
        columns.plain_events.mark(list(whole_record.events_in_retracted_writes(reader())))
    marked = columns.plain_events.marked()
    columns.finish(last_write, whole_record.entries_on(reader(), marked) if marked else ())


def _with_audit(result: Verification, reader: Callable[[], Reader]) -> Verification:
    from ledger.reports import audit

    return replace(result, audit=audit.summary_of_record(reader())) if result.ok else result


def verify_bundle(path: Path, actor: Actor, posted: Sequence[Checkpoint], roots: "Roots | None") -> Verification:
    """Check a folder or a ZIP."""
    with _check_bundle_columns(path, actor, posted, roots) as checked:
        if checked:
            result = checked.verifier.result(posted)
            return _with_audit(result, checked.reader) if checked.verifier.needs_audit else result
    result, writes, _ = bundle_reader.read(path, posted, roots)
    if not result.ok:
        return result
    if result.excerpt:
        return _with_contents(result, [entry for _, entries in writes for entry in entries])
    with closing(Store(None, Feedback())) as memory:
        memory.load(writes)
        with memory.read(actor) as reader:
            return _with_audit(result, lambda: reader)


def _with_contents(result: Verification, excerpt: Sequence[Entry]) -> Verification:
    """Add what a bundle of one event holds, since only its reader can tell whether their forecast was left out."""
    from ledger.reports import audit

    header, *entries = excerpt
    assert isinstance(header, Header)
    retracted = [entry.target for entry in entries if isinstance(entry, Retraction)]
    on_events = [entry for entry in entries if not isinstance(entry, Header | Retraction)]
    state = LedgerState(Calendar(header.zone), retracted, on_events)
    covered = [entry for entry in reversed(on_events) if not result.pinned or entry.seq <= result.pinned]
    forecasts = tuple(
        Entered.of(state, state.events[entry.event], entry)
        for entry in covered
        if isinstance(entry, Forecast) and entry.write.number not in retracted
    )
    return replace(result, audit=audit.summary_of_excerpt(state), forecasts=forecasts)


def load_bundle(path: Path, memory: Store, roots: "Roots | None") -> None:
    """Fill an empty store in memory from a whole bundle, which must verify."""
    with _check_bundle_columns(path, Actor("verify"), (), roots, keeps_frontiers=True) as checked:
        if checked and checked.verifier.result(()).ok:
            checked.columns.load(memory, checked.frontiers, checked.verifier.stamps)
            return
    result, writes, stamps = bundle_reader.read(path, (), roots)
    if not result.ok:
        message = f"{path} does not verify as a bundle: {result.findings[0]}"
        raise DamagedLedger(message, f"{command('verify')} lists every finding.")
    if result.excerpt:
        raise InvalidInput(f"{path} holds one event, not a whole record.", "It can only be verified.")
    memory.load(writes, stamps)


class _CheckedBundle(NamedTuple):
    """A bundle that was checked by column. `reader` loads it into a store of its own when it is first called."""

    verifier: Verifier
    columns: "BundleColumns"
    frontiers: dict[int, bytes]
    reader: Callable[[], Reader]


@contextmanager
def _check_bundle_columns(
    path: Path, actor: Actor, posted: Sequence[Checkpoint], roots: "Roots | None", *, keeps_frontiers: bool = False
) -> Iterator[_CheckedBundle | None]:
    """Yield the checked bundle, or None if it is small or there is any doubt."""
    if not bundle_reader.is_large(path):
        yield None
        return
    from ledger.batches import Spool
    from ledger.store.bundle_columns import BundleColumns

    with ExitStack() as stack:
        columns, verifier = BundleColumns(stack.enter_context(closing(Spool()))), Verifier(roots)

        @cache
        def reader() -> Reader:
            memory = stack.enter_context(closing(Store(None, Feedback())))
            columns.load(memory, frontiers={}, stamps=())
            return stack.enter_context(memory.read(actor))

        finish = partial(_finish, reader=reader)
        checker = bundle_reader.check_by_column(
            path, posted, verifier, columns.parse, columns.keep, finish, keeps_frontiers=keeps_frontiers
        )
        yield _CheckedBundle(verifier, columns, checker.frontiers, reader) if checker else None
