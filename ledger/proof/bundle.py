"""Write a bundle: a record as plain files, in a folder or a ZIP."""

import json
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from ledger import outputs
from ledger.core import encoding, merkle
from ledger.core.entries import Entry, Header, NotedEntry, Retraction, Stamp, WriteRecord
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
class Contents:
    """What goes in. With `events`, only their entries do, each with proofs for the tokens and `posted` checkpoints."""

    head: Checkpoint
    writes: Iterable[tuple[WriteRecord, Sequence[Entry]]]
    stamps: Sequence[Stamp]
    notes: bool = False
    events: set[int] | None = None
    posted: Sequence[Checkpoint] = ()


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
    hashes: list[bytes] = []
    shown: list[int] = []
    formats: dict[int, int] = {}  # By number, of the writes that have an entry shown.
    notes = []
    with folder.new_file(ENTRIES).open("wb") as file:
        for record, entries in contents.writes:
            leaves = list(encoding.leaves(record.write, record.secret, entries))
            hashes += merkle.leaf_hashes(leaves)
            if contents.events is not None:
                is_shown = [_belongs_in_excerpt(entry, contents.events, formats) for entry in entries]
                entries, leaves = list(compress(entries, is_shown)), list(compress(leaves, is_shown))
            if entries:
                formats[record.write.number] = record.write.format
            file.writelines(leaf + b"\n" for leaf in leaves)
            shown += [entry.seq for entry in entries]
            notes += [
                {"seq": entry.seq, "salt": encoding.note_salt(record.secret, entry.seq), "note": entry.note}
                for entry in (entries if contents.notes else ())
                if isinstance(entry, NotedEntry) and entry.note
            ]
    tree, head = merkle.Tree(hashes), contents.head
    if tree.size != head.size or tree.root(tree.size).hex() != head.root:
        raise DamagedLedger("The ledger's entries do not match its checkpoint.", f"Run {command('verify')}.")
    scope, stamps = "whole", contents.stamps
    if contents.events is not None:
        _, *after_header = shown
        scope, stamps = "event", _first_to_cover(stamps, after_header)
        folder.write_text(PROOFS, json.dumps(_proofs(tree, shown, contents.posted, stamps), indent=1) + "\n")
    for number, stamp in enumerate(stamps, 1):
        folder.new_file(f"{STAMPS}/{number}.tsr").write_bytes(stamp.token)
        folder.write_text(f"{STAMPS}/{number}.txt", str(Checkpoint(head.id, stamp.size, stamp.root.hex())))
    if notes:
        folder.write_text(NOTES, "".join(json.dumps(note) + "\n" for note in notes))
    folder.write_text(MANIFEST, json.dumps({"format": max(formats.values()), "scope": scope}) + "\n")
    folder.write_text(CHECKPOINT, str(head))
    folder.write_text("README.txt", _README.format(what=_SCOPES[scope]))
    return Bundle(path, head, len(shown), len(stamps), len(notes))


def _belongs_in_excerpt(entry: Entry, events: set[int], shown_writes: Container[int]) -> bool:
    """Return whether an entry belongs in the bundle of these events."""
    if isinstance(entry, Retraction):
        return entry.target in shown_writes
    return isinstance(entry, Header) or entry.event in events


def _first_to_cover(stamps: Sequence[Stamp], entries: list[int]) -> list[Stamp]:
    """Return each authority's earliest token for each entry."""
    kept, covered = [], dict.fromkeys((stamp.authority for stamp in stamps), 0)
    for stamp in sorted(stamps):
        if any(covered[stamp.authority] < seq <= stamp.size for seq in entries):
            kept.append(stamp)
            covered[stamp.authority] = stamp.size
    return kept


def _proofs(tree: merkle.Tree, shown: list[int], posted: Sequence[Checkpoint], stamps: Sequence[Stamp]) -> list[object]:
    """Return the shown entries' audit paths in the whole tree, and at each posted or stamped size."""
    for checkpoint in posted:
        if not 0 < checkpoint.size <= tree.size or tree.root(checkpoint.size).hex() != checkpoint.root:
            message = f"The checkpoint of {checkpoint.size:,} entries is not from this history."
            raise InvalidInput(message, "Leave it out.")
    return [
        {
            "size": size,
            "root": tree.root(size).hex(),
            "paths": {seq: [step.hex() for step in tree.proof(seq - 1, size)] for seq in shown if seq <= size},
        }
        for size in sorted({tree.size, *(checkpoint.size for checkpoint in posted), *(stamp.size for stamp in stamps)})
    ]
