"""The methods that prove the record, and copy it."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ledger import outputs, urls
from ledger.api.base import Base, FilePath
from ledger.core.access import Actor
from ledger.errors import DamagedLedger, InvalidInput, LedgerError
from ledger.operations.lookup import find_event, reading
from ledger.operations.receipts import Copied, Stamped
from ledger.proof import checkpoint as checkpoints
from ledger.proof.checkpoint import Checkpoint
from ledger.store import location, replay, rows
from ledger.store.reader import Reader
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.proof.bundle import Bundle
    from ledger.proof.tokens import Roots
    from ledger.proof.verify import Verification

Posted = Checkpoint | FilePath | Sequence[Checkpoint | FilePath] | None
"""Checkpoints, or files that hold them."""


class Proving(Base):
    def checkpoint(self, output: FilePath | None = None) -> Checkpoint:
        """The three lines that pin the record so far, also written to `output` if that is given."""
        with reading(self._store, self._actor, must_exist=True) as reader:
            found = _checkpoint(reader)
        if output is not None:
            with outputs.text_file(output, self._location, public=True) as file:
                file.write(str(found))
        return found

    def stamp(self, *, authority: str | None = None, trust: FilePath | None = None, timeout: float = 20) -> Stamped:
        """Get, check and keep an RFC 3161 token for the checkpoint. The authority is remembered."""
        from ledger.proof import authority as authorities
        from ledger.proof import tokens

        with reading(self._database(), self._actor, must_exist=True) as reader:
            head, held = _checkpoint(reader), reader.stamps()
        url = authority or (held[-1].authority if held else None)
        if url is None:
            raise InvalidInput(
                "No timestamp authority has been chosen.", "Name one, once: ledger stamp --authority URL"
            )
        address = urls.hide_password_options(re.sub(r"(?<=//)[^/]*@", "", url.strip()))
        stamp = next((each for each in held if (each.size, each.authority) == (head.size, address)), None)
        if stamp and (roots := self._roots(trust)):
            try:
                tokens.check(stamp.token, head, roots)
            except tokens.BadToken as error:
                raise LedgerError(f"The token held from {address} {error.message}.", "Check --trust.") from None
        if new := stamp is None:
            stamp = authorities.stamp(head, url, self._roots(trust), timeout)
            stamp = stamp._replace(authority=urls.hide_password_options(stamp.authority))
            self._store.save_stamp(stamp)
        assert stamp is not None
        return Stamped(head, reader.calendar.local(stamp.time), stamp.authority, new)

    def verify(
        self, bundle: FilePath | None = None, *, checkpoint: Posted = None, trust: FilePath | None = None
    ) -> "Verification":
        """Check this ledger, or a bundle: every hash, every rule, each token, and any checkpoints kept elsewhere."""
        from ledger.proof import unbundle
        from ledger.proof.verify import Verification
        from ledger.reports import audit

        posted, roots = _posted(checkpoint), self._roots(trust)
        if path := Path(bundle).expanduser() if bundle else self._bundle:
            opened = unbundle.read(path, posted, roots)
            if opened.verification.ok and opened.verification.excerpt:
                return replace(opened.verification, audit=audit.summary_of_excerpt(opened.writes))
            return _with_audit(opened.verification, lambda: Store.holding(opened.writes))
        findings: list[str] = []
        try:
            with reading(self._store, self._actor, must_exist=True) as reader:
                verification = self._audit(reader, posted, roots, findings)
            return _with_audit(verification, lambda: self._store)
        except DamagedLedger as error:
            return Verification((*findings, error.message))

    def _audit(
        self, reader: Reader, posted: list[Checkpoint], roots: "Roots | None", findings: list[str]
    ) -> "Verification":
        from ledger.proof.verify import Verifier

        audit = Verifier()
        audit.findings = findings
        with ThreadPoolExecutor(1) as pool, rows.decoding(reader.name):
            faults = pool.submit(replay.side_checks, reader)
            for seal, entries in replay.writes(reader):
                audit.stored_write(seal, entries)
                self._feedback.progress("Verifying", audit.size, reader.head.size)
            findings += replay.strays(reader)
            for stamp in reader.stamps():
                audit.stored_stamp(stamp, roots)
            findings += faults.result()
            return audit.result(posted, trusted=roots is not None)

    def bundle(
        self, output: FilePath, *, event: str | None = None, notes: bool = False, checkpoint: Posted = None
    ) -> "Bundle":
        """Write the record, or one event's part of it, as a folder or a ZIP that a stranger can verify."""
        from ledger.proof import bundle

        if checkpoint and event is None:
            raise InvalidInput(
                "--checkpoint goes with --event.", "A whole bundle can be checked against any checkpoint."
            )
        with reading(self._database(), self._actor, must_exist=True) as reader, rows.decoding(reader.name):
            contents = bundle.Contents(
                _checkpoint(reader), replay.sound_writes(reader), reader.stamps(), notes, posted=_posted(checkpoint)
            )
            if event is not None:
                state, held = find_event(reader, event)
                contents.events = state.family([held.number])
            return bundle.write(Path(output).expanduser(), contents)

    def copy(self, target: FilePath) -> Copied:
        """Copy the ledger exactly, while others write, to a new file or an empty PostgreSQL database."""
        from ledger.store import copy_ledger

        place = location.parse(os.fspath(target))
        if isinstance(place, Path) and location.is_bundle(place):
            raise InvalidInput(
                f"{place} is a folder or a bundle's name.", "Give the new file's name, such as backup.db."
            )
        with reading(self._database(), self._actor, must_exist=True) as reader:
            copy_ledger.copy(reader, place, self._feedback)
            return Copied(str(place), _checkpoint(reader))


def _with_audit(verification: "Verification", open_store: Callable[[], Store]) -> "Verification":
    """A sound record's verification, with the summary of what was done after the fact."""
    from ledger.reports import audit

    if not verification.ok:
        return verification
    with open_store().read(Actor("")) as reader:
        return replace(verification, audit=audit.summary_of_record(reader))


def _checkpoint(reader: Reader) -> Checkpoint:
    with rows.decoding(reader.name):
        return Checkpoint.of(reader.header, reader.head)


def _posted(given: Posted) -> list[Checkpoint]:
    found: list[Checkpoint] = []
    for each in [given] if isinstance(given, Checkpoint | str | os.PathLike) else given or ():
        found += [each] if isinstance(each, Checkpoint) else checkpoints.parse(checkpoints.small_file(each), each)
    return found
