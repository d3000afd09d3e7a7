"""Read and verify a bundle, trusting nothing in it."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.core import encoding, limits, merkle
from ledger.core.encoding import MALFORMED
from ledger.core.entries import Entry, NotedEntry, Stamp, WriteRecord
from ledger.errors import DamagedLedger, InvalidInput, LedgerError, file_errors
from ledger.proof import checkpoint
from ledger.proof.bundle import CHECKPOINT, ENTRIES, MANIFEST, NOTES, PROOFS, STAMPS
from ledger.proof.checkpoint import Checkpoint
from ledger.proof.verify import DOUBTS, Verification, Verifier

if TYPE_CHECKING:
    from ledger.batches import EntryBatch
    from ledger.proof.column_verifier import ColumnVerifier
    from ledger.proof.tokens import Roots

LARGE = 20_000
"""A bundle with more entries than this is read as columns."""
BLOCK_BYTES = 4 << 20
"""About how much of it is read at a time."""
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, *MALFORMED)
_MAX_UNPACKED_BYTES = 8 * limits.FILE_BYTES
_MAX_FINDINGS = 10_000

_AnyPath = Path | zipfile.Path


class VerifiedBundle(NamedTuple):
    """A bundle's verification and, for reports, its writes and the stamps that the reader's roots vouch for."""

    verification: Verification
    writes: Sequence[tuple[WriteRecord, Sequence[Entry]]] = ()
    stamps: Sequence[Stamp] = ()


def read(path: Path, posted: Sequence[Checkpoint], roots: "Roots | None") -> VerifiedBundle:
    """Verify a folder or ZIP. Whatever is wrong inside it is a finding; a lack of permission is an error."""
    verifier = Verifier(roots)
    with file_errors("read", path, InvalidInput):
        if not path.exists():
            raise InvalidInput(f"There is no bundle at {path}.", "Check the path.")
        try:
            with _folder_of(path) as folder:
                writes = _check(folder, verifier)
        except LedgerError as error:
            finding = error.message
        except PermissionError:
            raise
        except _UNREADABLE as error:
            finding = f"The bundle cannot be read ({type(error).__name__}: {str(error)[:200]})."
        else:
            return VerifiedBundle(verifier.result(posted), writes, verifier.stamps)
    return VerifiedBundle(Verification((*verifier.findings, finding)))


def check_by_column(
    path: Path,
    posted: Sequence[Checkpoint],
    verifier: Verifier,
    parse: Callable[[bytes], "EntryBatch"],
    keep: Callable[["EntryBatch", dict[int, str]], None],
    finish: Callable[["ColumnVerifier"], None],
    *,
    keeps_frontiers: bool,
) -> "ColumnVerifier | None":
    """Fill a new verifier from a bundle that `is_large`, and return what filled it, or None if it needs `read`.

    `parse` turns the next lines into a batch. `keep` is given each checked batch, with its revealed notes by entry
    number. `finish` replays the events that the columns leave.
    """
    from ledger.proof.column_verifier import ColumnVerifier

    try:
        with _folder_of(path) as folder:
            manifest, head = _read_manifest(folder), _read_checkpoint(folder / CHECKPOINT)
            if manifest["format"] not in encoding.FORMATS:
                return None
            stamped = [_read_checkpoint(checkpoint_file) for _, checkpoint_file in _token_files(folder / STAMPS)]
            sizes = [checkpoint.size for checkpoint in (*posted, *stamped)]
            columns = ColumnVerifier(verifier, head.size, sizes, keeps_frontiers=keeps_frontiers)
            notes = _revealed_notes(folder)
            note = next(notes, None)
            for lines in _read_blocks(folder / ENTRIES):
                batch = parse(lines)
                columns.add(batch)
                revealed = {}
                if max(write.format for write in batch.writes) > manifest["format"]:
                    return None
                leaves = encoding.split_lines(lines) if note is not None else []
                while note is not None and note["seq"] in batch.seqs:
                    entry, note_hash = encoding.decode(leaves[note["seq"] - batch.seqs.start])
                    if not (isinstance(entry, NotedEntry) and _has_hash(note, note_hash) and note["note"].strip()):
                        return None
                    revealed[entry.seq] = note["note"]
                    note = next(notes, None)
                keep(batch, revealed)
            finish(columns)
            verifier.check_checkpoint(head, "The bundle's own checkpoint")
            _check_tokens(folder / STAMPS, verifier)
            return columns if note is None else None
    except (*DOUBTS, *_UNREADABLE):
        return None


def is_large(path: Path) -> bool:
    """Return whether a bundle says that it is a whole record, and large enough to be worth reading as columns."""
    try:
        with _folder_of(path) as folder:
            is_whole = _read_manifest(folder)["scope"] == "whole"
            return is_whole and _read_checkpoint(folder / CHECKPOINT).size > LARGE
    except (LedgerError, *_UNREADABLE):
        return False


def _read_blocks(file: _AnyPath) -> Iterator[bytes]:
    """Yield a file in blocks of whole lines, each ending in a line feed alone."""
    with _require_file(file).open("rb") as stream:
        while block := stream.read(BLOCK_BYTES) + stream.readline(limits.SMALL_FILE_BYTES):
            if not block.endswith(b"\n"):
                raise ValueError("a line has no end")
            yield block.replace(b"\r\n", b"\n") if b"\r" in block else block


@contextmanager
def _folder_of(path: Path) -> Iterator[_AnyPath]:
    """Yield the folder that holds a bundle's files, which in a ZIP may be below the top."""
    if path.is_dir():
        yield path
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise InvalidInput(f"{path} unpacks to more than the limit of {_MAX_UNPACKED_BYTES >> 30} GiB.")
        manifests = [name for name in archive.namelist() if Path(name).name == MANIFEST]
        yield zipfile.Path(archive, min(manifests, key=len, default="").removesuffix(MANIFEST))


def _check(folder: _AnyPath, verifier: Verifier) -> list[tuple[WriteRecord, Sequence[Entry]]]:
    """Check every file of a bundle, and return its writes."""
    if not (folder / MANIFEST).is_file():
        raise DamagedLedger(f"It is not a bundle: it has no {MANIFEST}.")
    manifest = _read_manifest(folder)
    if (version := manifest["format"]) not in encoding.FORMATS:
        raise DamagedLedger(f"The bundle is in format {version}; this version reads up to {max(encoding.FORMATS)}.")
    verifier.replay.excerpt = excerpt = {"whole": False, "event": True}[manifest["scope"]]
    head = _read_checkpoint(folder / CHECKPOINT)
    writes: list[tuple[WriteRecord, Sequence[Entry]]] = []
    excerpt_hashes: dict[int, bytes] = {}
    frontier = b""
    for write, lines in groupby(_read_entries(folder, verifier), key=lambda line: line.entry.write):
        entries, leaves = zip(*lines, strict=True)
        hashes = merkle.leaf_hashes(leaves)
        if excerpt:
            excerpt_hashes |= {entry.seq: leaf_hash for entry, leaf_hash in zip(entries, hashes, strict=True)}
        else:
            frontier = merkle.extend(frontier, verifier.size, hashes)
            verifier.size += len(hashes)
        if write.format > version:
            verifier.findings.append(
                f"Write {write.number} is of format {write.format}, but {MANIFEST} says {version}."
            )
        record = WriteRecord(write, verifier.size, source="", secret=b"", frontier=frontier, digest=b"")
        verifier.check_write(record, entries)
        writes.append((record, entries))
    if excerpt:
        verifier.size = head.size
        _check_proofs(folder / PROOFS, excerpt_hashes, verifier)
    if verifier.size > head.size:
        verifier.findings.append(f"The bundle has {verifier.size:,} entries, but its checkpoint covers {head.size:,}.")
    verifier.check_checkpoint(head, "The bundle's own checkpoint")
    _check_tokens(folder / STAMPS, verifier)
    return writes


class _Line(NamedTuple):
    entry: Entry
    leaf: bytes


def _read_entries(folder: _AnyPath, verifier: Verifier) -> Iterator[_Line]:
    """Yield the entries that can be read, each with its note if the bundle reveals it."""
    findings, last = verifier.findings, 0
    notes = {note["seq"]: note for note in _revealed_notes(folder)}
    for number, leaf in enumerate(_read_lines(folder / ENTRIES), 1):
        try:
            entry, note_hash = encoding.decode(leaf)
        except MALFORMED as error:
            findings.append(f"Line {number} of {ENTRIES} is not an entry ({str(error)[:80]}).")
            if len(findings) > _MAX_FINDINGS:
                raise DamagedLedger("The rest was not read.") from None
            last += 1
            continue
        if entry.seq <= last or (entry.seq > last + 1 and not verifier.replay.excerpt):
            findings.append(f"Line {number} of {ENTRIES} holds entry {entry.seq}, after entry {last}.")
        last = entry.seq
        if last in notes and isinstance(entry, NotedEntry) and _has_hash(notes[last], note_hash):
            entry = entry._replace(note=notes.pop(last)["note"])
        yield _Line(entry, leaf)
    findings += [f"The note given for entry {seq} is not the one that was recorded." for seq in notes]


def _revealed_notes(folder: _AnyPath) -> Iterator[Any]:
    for line in _read_lines(folder / NOTES) if (folder / NOTES).is_file() else ():
        yield {**json.loads(line)}


def _has_hash(note: dict[str, str], recorded: str) -> bool:
    # The salt's length is fixed, or the start of a note could be passed off as the end of its salt.
    return len(note["salt"]) == encoding.SALT_DIGITS and encoding.note_hash(note["salt"], note["note"]) == recorded


def _check_proofs(file: _AnyPath, hashes: dict[int, bytes], verifier: Verifier) -> None:
    """Check the audit paths of an excerpt, given its leaves' hashes by entry number."""
    if max(hashes, default=0) > verifier.size:
        verifier.findings.append("An entry lies beyond the bundle's checkpoint.")
    for proof in json.loads(_read_bytes(file, limits.FILE_BYTES)):
        size, root = int(proof["size"]), bytes.fromhex(proof["root"])
        verifier.tree_roots[size] = root
        for seq, leaf_hash in hashes.items():
            path = [bytes.fromhex(step) for step in proof["paths"].get(str(seq), ())]
            if seq <= size and not merkle.proves(leaf_hash, seq - 1, size, path, root):
                verifier.findings.append(f"Entry {seq} is not proved to be among the first {size:,}.")


def _check_tokens(folder: _AnyPath, verifier: Verifier) -> None:
    """Check each token. It counts as a stamp only under the reader's roots, since anyone can sign one."""
    for token_file, checkpoint_file in _token_files(folder):
        stamped = _read_checkpoint(checkpoint_file)
        if (stamp := verifier.check_token(_read_bytes(token_file), stamped)) and verifier.trusted is not None:
            verifier.stamps.append(stamp)


def _token_files(folder: _AnyPath) -> Iterator[tuple[_AnyPath, _AnyPath]]:
    """Yield each token's file with that of its checkpoint."""
    for name in sorted(file.name for file in folder.iterdir()) if folder.is_dir() else ():
        if name.endswith(".tsr"):
            yield folder / name, folder / f"{name.removesuffix('.tsr')}.txt"


def _require_file(file: _AnyPath) -> _AnyPath:
    if not file.is_file():
        raise DamagedLedger(f"The bundle has no {file.name}.")
    return file


def _read_bytes(file: _AnyPath, limit: int = limits.SMALL_FILE_BYTES) -> bytes:
    with _require_file(file).open("rb") as stream:
        return stream.read(limit)


def _read_lines(file: _AnyPath) -> Iterator[bytes]:
    with _require_file(file).open("rb") as stream:
        while line := stream.readline(limits.SMALL_FILE_BYTES):
            # No leaf holds a raw line end, so those that a checkout or an editor changed can be dropped.
            yield line.rstrip(b"\r\n")


def _read_manifest(folder: _AnyPath) -> Any:
    return json.loads(_read_bytes(folder / MANIFEST))


def _read_checkpoint(file: _AnyPath) -> Checkpoint:
    return checkpoint.parse(_read_bytes(file), file.name)[0]
