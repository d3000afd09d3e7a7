"""Write a bundle: a record as plain files, in a folder or a ZIP."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from ledger import outputs
from ledger.core import encoding, merkle
from ledger.core.encoding import Leaves
from ledger.core.entries import Entry, Stamp, WriteRecord
from ledger.errors import DamagedLedger, InvalidInput, command, file_errors
from ledger.proof.checkpoint import Checkpoint

MANIFEST = "bundle.json"
CHECKPOINT = "checkpoint.txt"
ENTRIES = "entries.jsonl"
NOTES = "notes.jsonl"
PROOFS = "proofs.json"
STAMPS = "stamps"

_README = """\
This is {what}, made by `ledger bundle`.

Check it, with the root certificates of timestamp authorities that you trust
and any checkpoint that was published before the events:

    ledger verify THIS_BUNDLE --trust ROOTS.pem --checkpoint POSTED.txt

Each line of entries.jsonl is a leaf of an RFC 6962 Merkle tree, whose root is
in checkpoint.txt. Each stamps/N.tsr is an RFC 3161 token for stamps/N.txt.
"""
_SCOPES = {
    "whole": "the whole record of a forecast ledger",
    "event": "one event from a forecast ledger. It shows that these entries existed,\nnot that they are all there were",
}


@dataclass(frozen=True)
class Bundle:
    """A bundle that was written, with how many entries, tokens and private notes it holds."""

    path: Path
    checkpoint: Checkpoint
    entries: int
    tokens: int
    notes: int


@dataclass(frozen=True)
class WholeRecord:
    """All of a record's leaves, and the highest format among them."""

    leaves: Iterable[Leaves]
    format: int


@dataclass(frozen=True)
class Excerpt:
    """Some entries, from the header on, to be proved against the tokens and the `posted` checkpoints.

    `records` has their writes by number. Given some entry numbers, `leaves_around` yields for each write that holds
    one the record of the write before it, and its own leaves.
    """

    entries: Sequence[Entry]
    records: Mapping[int, WriteRecord]
    leaves_around: Callable[[Collection[int]], Iterable[tuple[WriteRecord | None, Iterable[Leaves]]]]
    posted: Sequence[Checkpoint]


@dataclass(frozen=True)
class Contents:
    """What goes in."""

    head: Checkpoint
    record: WholeRecord | Excerpt
    stamps: Sequence[Stamp]
    notes: bool = False


@dataclass(frozen=True)
class _Folder:
    """The bundle's files while they are being written."""

    path: Path
    public: bool

    def new_file(self, name: str) -> Path:
        """Create an empty file in the bundle."""
        outputs.create_file(self.path / name, public=self.public)
        return self.path / name

    def write_text(self, name: str, text: str) -> None:
        """Add a file of UTF-8 text, with its line ends as they are."""
        self.new_file(name).write_bytes(text.encode())


def write_bundle(path: Path, contents: Contents) -> Bundle:
    """Make the bundle under a scratch name, and move it into place when it is whole. With notes, it is private."""
    public = not contents.notes
    with file_errors("write", path):
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InvalidInput(f"{path} exists already.", "Choose a new name for the bundle.")
        outputs.create_folder(path.absolute().parent, public=public)
        with outputs.partial_path(path) as partial:
            outputs.create_folder(partial / STAMPS, public=public)
            written = _write_files(_Folder(partial, public), path, contents)
            if path.suffix.lower() == ".zip":
                outputs.move_to_new_name(_zipped(partial, public=public), path)
            else:
                outputs.replace(partial, path, public=public)
    return written


def _zipped(folder: Path, *, public: bool) -> Path:
    """Put the folder's files into a ZIP beside it, and return its path."""
    path = folder.with_suffix(".zip")
    outputs.create_file(path, public=public)
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(file for file in folder.rglob("*") if file.is_file()):
            archive.write(file, file.relative_to(folder))
    return path


def _write_files(folder: _Folder, path: Path, contents: Contents) -> Bundle:
    """Write every file of the bundle that will be moved to `path`."""
    head, record, stamps = contents.head, contents.record, contents.stamps
    if isinstance(record, Excerpt):
        _, *after_header = (entry.seq for entry in record.entries)
        scope, stamps = "event", _first_to_cover(stamps, after_header)
        version = max(entry.write.format for entry in record.entries)
        shown = [encoding.leaves_of(record.records[entry.write.number], [entry]) for entry in record.entries]
        folder.write_text(PROOFS, json.dumps(_proofs(record, shown, head, stamps), indent=1) + "\n")
        entries, notes = len(shown), _write_leaves(folder, shown, with_notes=contents.notes)
    else:
        scope, version = "whole", record.format
        entries, notes = head.size, _write_leaves(folder, _checked(record.leaves, head), with_notes=contents.notes)
    for number, stamp in enumerate(stamps, 1):
        folder.new_file(f"{STAMPS}/{number}.tsr").write_bytes(stamp.token)
        folder.write_text(f"{STAMPS}/{number}.txt", str(Checkpoint(head.id, stamp.size, stamp.root.hex())))
    folder.write_text(MANIFEST, json.dumps({"format": version, "scope": scope}) + "\n")
    folder.write_text(CHECKPOINT, str(head))
    folder.write_text("README.txt", _README.format(what=_SCOPES[scope]))
    return Bundle(path, head, entries, len(stamps), notes)


def _write_leaves(folder: _Folder, runs: Iterable[Leaves], *, with_notes: bool) -> int:
    """Write the entries, and their notes if those are wanted and there are any. Return how many notes were written."""
    count = 0
    with ExitStack() as files:
        entries = files.enter_context(folder.new_file(ENTRIES).open("wb"))
        for run in runs:
            entries.write(run.lines)
            if with_notes and run.notes:
                if not count:
                    notes = files.enter_context(folder.new_file(NOTES).open("wb"))
                notes.writelines(json.dumps(note._asdict()).encode() + b"\n" for note in run.notes)
                count += len(run.notes)
    return count


def _checked(runs: Iterable[Leaves], head: Checkpoint) -> Iterator[Leaves]:
    """Pass a whole record's leaves on, and raise at their end unless they have the checkpoint's root."""
    frontier, size = b"", 0
    for run in runs:
        yield run
        hashes = _hashes(run)
        frontier, size = merkle.extend(frontier, size, hashes), size + len(hashes)
    if size != head.size or merkle.root(frontier).hex() != head.root:
        raise _mismatch()


def _hashes(run: Leaves) -> list[bytes]:
    return merkle.leaf_hashes(encoding.split_lines(run.lines))


def _mismatch() -> DamagedLedger:
    return DamagedLedger("The ledger's entries do not match its checkpoint.", f"Run {command('verify')}.")


def _first_to_cover(stamps: Sequence[Stamp], entries: list[int]) -> list[Stamp]:
    """Return each authority's earliest token for each entry."""
    kept, covered = [], dict.fromkeys((stamp.authority for stamp in stamps), 0)
    for stamp in sorted(stamps):
        if any(covered[stamp.authority] < seq <= stamp.size for seq in entries):
            kept.append(stamp)
            covered[stamp.authority] = stamp.size
    return kept


def _proofs(excerpt: Excerpt, shown: list[Leaves], head: Checkpoint, stamps: Sequence[Stamp]) -> list[object]:
    """Return the shown entries' audit paths in the whole tree, and at each posted or stamped size.

    Each write's record holds the tree's frontier, so only the writes in which a path's subtrees end are hashed.
    """
    hashes = {run.first: _hashes(run)[0] for run in shown}
    posted_sizes = [checkpoint.size for checkpoint in excerpt.posted if 0 < checkpoint.size <= head.size]
    sizes = sorted({head.size, *posted_sizes, *(stamp.size for stamp in stamps)})
    tree = merkle.Tree(
        {needed for size in sizes for seq in hashes if seq <= size for needed in merkle.sizes_needed(seq - 1, size)}
    )
    for before, runs in excerpt.leaves_around(tree.sizes):
        frontier = before.frontier if before else b""
        for run in runs:
            frontier = tree.add(frontier, run.first - 1, _hashes(run))
    proofs: list[object] = []
    for size in sizes:
        root, paths = tree.root(size), {seq: tree.proof(seq - 1, size) for seq in hashes if seq <= size}
        is_proved = all(merkle.proves(hashes[seq], seq - 1, size, path, root) for seq, path in paths.items())
        if not is_proved or (size == head.size and root.hex() != head.root):
            raise _mismatch()
        steps = {seq: [step.hex() for step in path] for seq, path in paths.items()}
        proofs.append({"size": size, "root": root.hex(), "paths": steps})
    for checkpoint in excerpt.posted:
        if checkpoint.size not in posted_sizes or tree.root(checkpoint.size).hex() != checkpoint.root:
            message = f"The checkpoint of {checkpoint.size:,} entries is not from this history."
            raise InvalidInput(message, "Leave it out.")
    return proofs
