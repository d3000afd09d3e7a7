"""Reading a bundle, trusting nothing in it."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.core import encoding, limits, merkle
from ledger.core.entries import Entry, Forecast, Resolution, Stamp, WriteRecord
from ledger.errors import DamagedLedger, InvalidInput, LedgerError, file_errors
from ledger.proof import bundle, checkpoint
from ledger.proof.checkpoint import Checkpoint
from ledger.proof.replay import MALFORMED
from ledger.proof.verify import Verification, Verifier

if TYPE_CHECKING:
    from ledger.proof.tokens import Roots

_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, *MALFORMED)
_LARGEST = 8 * limits.FILE_BYTES

_Place = Path | zipfile.Path


@dataclass
class Opened:
    """A bundle's verification and, for reports, its writes and the stamps that the reader's roots vouch for."""

    verification: Verification
    writes: list[tuple[WriteRecord, Sequence[Entry]]] = field(default_factory=list)
    stamps: list[Stamp] = field(default_factory=list)


def read(path: Path, posted: Sequence[Checkpoint], roots: "Roots | None") -> Opened:
    """Verify a folder or ZIP. Whatever is wrong inside it is a finding; a lack of permission is an error."""
    with file_errors("read", path, InvalidInput):
        if not path.exists():
            raise InvalidInput(f"There is no bundle at {path}.", "Check the path.")
        return _read(path, posted, roots)


def _read(path: Path, posted: Sequence[Checkpoint], roots: "Roots | None") -> Opened:
    reader = None
    try:
        with ExitStack() as stack:
            place: _Place = path
            if not path.is_dir():
                archive = stack.enter_context(zipfile.ZipFile(path))
                if sum(member.file_size for member in archive.infolist()) > _LARGEST:
                    raise InvalidInput(f"{path} unpacks to more than the limit of {_LARGEST >> 30} GiB.")
                inner = [name for name in archive.namelist() if Path(name).name == bundle.MANIFEST]
                place = zipfile.Path(archive, min(inner, key=len, default="").removesuffix(bundle.MANIFEST))
            if not (place / bundle.MANIFEST).is_file():
                raise DamagedLedger(f"{path} is not a bundle: it has no {bundle.MANIFEST}.")
            reader = _Reader(place)
            reader.check(roots)
    except LedgerError as error:
        finding = error.message
    except PermissionError:
        raise
    except _UNREADABLE as error:
        finding = f"The bundle cannot be read ({type(error).__name__}: {str(error)[:200]})."
    else:
        return Opened(reader.audit.result(posted, trusted=roots is not None), reader.writes, reader.audit.stamps)
    return Opened(Verification((*(reader.audit.findings if reader else ()), finding)))


def _whole(file: _Place, limit: int = limits.SMALL_FILE_BYTES) -> bytes:
    if not file.is_file():
        raise DamagedLedger(f"The bundle has no {file.name}.")
    with file.open("rb") as stream:
        return stream.read(limit)


def _lines(file: _Place) -> Iterator[bytes]:
    _whole(file, 0)
    with file.open("rb") as stream:
        while line := stream.readline(limits.SMALL_FILE_BYTES):
            # No leaf holds a raw line end, so those that a checkout or an editor changed can be dropped.
            yield line.rstrip(b"\r\n")


def _opens(note: dict[str, str] | None, recorded: str) -> bool:
    """The salt's length is fixed, or the start of a note could be passed off as the end of its salt."""
    if note is None or len(note["salt"]) != encoding.SALT_DIGITS:
        return False
    return encoding.note_hash(note["salt"], note["note"]) == recorded


class _Reader:
    def __init__(self, place: _Place) -> None:
        self.place = place
        manifest = json.loads(_whole(place / bundle.MANIFEST))
        if manifest["format"] != encoding.FORMAT:
            raise DamagedLedger(f"The bundle is in format {manifest['format']}; this version reads {encoding.FORMAT}.")
        self.audit = Verifier(excerpt={"whole": False, "event": True}[manifest["scope"]])
        self.writes: list[tuple[WriteRecord, Sequence[Entry]]] = []
        self._hashes: dict[int, bytes] = {}

    def check(self, roots: "Roots | None") -> None:
        audit = self.audit
        head = self._checkpoint(self.place / bundle.CHECKPOINT)
        for write, group in groupby(self._entries(), key=lambda found: found[0].write):
            entries, leaves = zip(*group, strict=True)
            if audit.replay.excerpt:
                self._hashes.update(zip((entry.seq for entry in entries), merkle.leaf_hashes(leaves), strict=True))
            else:
                audit.leaves(leaves)
            audit.write(write, entries)
            self.writes.append((WriteRecord(write, audit.size, "", b"", audit.frontier, b""), entries))
        if audit.replay.excerpt:
            self._proofs(head)
        if audit.size > head.size:
            audit.findings.append(f"The bundle has {audit.size:,} entries, but its checkpoint covers {head.size:,}.")
        audit.checkpoint(head, "The bundle's own checkpoint")
        folder = self.place / bundle.STAMPS
        for name in sorted(file.name for file in folder.iterdir()) if folder.is_dir() else ():
            if name.endswith(".tsr"):
                stamp = audit.token(_whole(folder / name), self._checkpoint(folder / f"{name[:-4]}.txt"), roots)
                if stamp and roots is not None:
                    audit.stamps.append(stamp)

    def _checkpoint(self, file: _Place) -> Checkpoint:
        return checkpoint.parse(_whole(file), file.name)[0]

    def _entries(self) -> Iterator[tuple[Entry, bytes]]:
        findings, decode, last = self.audit.findings, encoding.Decoder(), 0
        has_notes = (self.place / bundle.NOTES).is_file()
        notes = {note["seq"]: note for note in map(json.loads, _lines(self.place / bundle.NOTES))} if has_notes else {}
        for line, leaf in enumerate(_lines(self.place / bundle.ENTRIES), 1):
            try:
                entry, note_hash = decode(leaf)
            except MALFORMED as error:
                findings.append(f"Line {line} of {bundle.ENTRIES} is not an entry ({str(error)[:80]}).")
                if len(findings) > 10_000:
                    raise DamagedLedger("The rest was not read.") from None
                last += 1
                continue
            if entry.seq <= last or (entry.seq > last + 1 and not self.audit.replay.excerpt):
                findings.append(f"Line {line} of {bundle.ENTRIES} holds entry {entry.seq}, after entry {last}.")
            last = entry.seq
            if isinstance(entry, Forecast | Resolution) and _opens(notes.get(entry.seq), note_hash):
                entry = entry._replace(note=notes.pop(entry.seq)["note"])
            yield entry, leaf
        findings += [f"The note given for entry {seq} is not the one that was recorded." for seq in notes]

    def _proofs(self, head: Checkpoint) -> None:
        audit = self.audit
        audit.size = head.size
        if max(self._hashes, default=0) > head.size:
            audit.findings.append("An entry lies beyond the bundle's checkpoint.")
        for proof in json.loads(_whole(self.place / bundle.PROOFS, limits.FILE_BYTES)):
            size, root = int(proof["size"]), bytes.fromhex(proof["root"])
            audit.roots[size] = root
            for seq, leaf_hash in self._hashes.items():
                path = [bytes.fromhex(step) for step in proof["paths"].get(str(seq), ())]
                if seq <= size and not merkle.proves(leaf_hash, seq - 1, size, path, root):
                    audit.findings.append(f"Entry {seq} is not proved to be among the first {size:,}.")
