"""Writing a bundle: a record as plain files, in a folder or a ZIP."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from ledger import outputs
from ledger.core import encoding, merkle
from ledger.core.entries import Entry, Forecast, Header, Resolution, Retraction, Stamp, WriteRecord
from ledger.errors import DamagedLedger, InvalidInput, file_errors
from ledger.proof.checkpoint import Checkpoint

MANIFEST, CHECKPOINT, ENTRIES, NOTES, PROOFS = (
    "bundle.json",
    "checkpoint.txt",
    "entries.jsonl",
    "notes.jsonl",
    "proofs.json",
)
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
    """What was written."""

    path: Path
    checkpoint: Checkpoint
    entries: int
    tokens: int
    notes: int


@dataclass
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


def write(path: Path, contents: Contents) -> Bundle:
    """Make the bundle under a scratch name, and move it into place when it is whole. With notes, it is private."""
    public = not contents.notes
    with file_errors("write", path):
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InvalidInput(f"{path} exists already.", "Choose a new name for the bundle.")
        outputs.create_folder(path.absolute().parent, public=public)
        with outputs.partial_path(path) as partial:
            outputs.create_folder(partial / STAMPS, public=public)
            made = _fill(_Folder(partial, public), path, contents)
            if path.suffix.lower() == ".zip":
                outputs.move_to_new_name(_zipped(partial, public=public), path)
            else:
                outputs.replace(partial, path, public=public)
    return made


def _zipped(folder: Path, *, public: bool) -> Path:
    """A ZIP of the folder's files, beside it."""
    path = folder.with_suffix(".zip")
    outputs.create_file(path, public=public)
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(file for file in folder.rglob("*") if file.is_file()):
            archive.write(file, file.relative_to(folder))
    return path


def _fill(folder: _Folder, path: Path, contents: Contents) -> Bundle:
    hashes: list[bytes] = []
    shown: list[int] = []
    shown_writes: set[int] = set()
    notes = []
    with folder.new_file(ENTRIES).open("wb") as file:
        for seal, entries in contents.writes:
            leaves = list(encoding.leaves(seal.write, seal.secret, entries))
            hashes += merkle.leaf_hashes(leaves)
            for entry, leaf in zip(entries, leaves, strict=True):
                if contents.events is None or _concerns(entry, contents.events, shown_writes):
                    file.write(leaf + b"\n")
                    shown.append(entry.seq)
                    shown_writes.add(seal.write.number)
                    if contents.notes and isinstance(entry, Forecast | Resolution) and entry.note:
                        notes.append(
                            {"seq": entry.seq, "salt": encoding.note_salt(seal.secret, entry.seq), "note": entry.note}
                        )
    tree, head = merkle.Tree(hashes), contents.head
    if tree.size != head.size or tree.root(tree.size).hex() != head.root:
        raise DamagedLedger("The ledger's entries do not match its checkpoint.", "Run `ledger verify`.")
    scope, stamps = "whole", contents.stamps
    if contents.events is not None:
        scope, stamps = "event", _first_to_cover(stamps, shown[1:])
        _write_proofs(folder, tree, shown, contents, stamps)
    for number, stamp in enumerate(stamps, 1):
        folder.new_file(f"{STAMPS}/{number}.tsr").write_bytes(stamp.token)
        stamped = Checkpoint(head.id, stamp.size, stamp.root.hex())
        folder.new_file(f"{STAMPS}/{number}.txt").write_bytes(str(stamped).encode())
    if notes:
        folder.new_file(NOTES).write_bytes("".join(json.dumps(note) + "\n" for note in notes).encode())
    folder.new_file(MANIFEST).write_bytes(json.dumps({"format": encoding.FORMAT, "scope": scope}).encode() + b"\n")
    folder.new_file(CHECKPOINT).write_bytes(str(head).encode())
    folder.new_file("README.txt").write_bytes(_README.format(what=_SCOPES[scope]).encode())
    return Bundle(path, head, len(shown), len(stamps), len(notes))


def _concerns(entry: Entry, events: set[int], writes: set[int]) -> bool:
    if isinstance(entry, Retraction):
        return entry.target in writes
    return isinstance(entry, Header) or entry.event in events


def _first_to_cover(stamps: Sequence[Stamp], entries: list[int]) -> list[Stamp]:
    """Each authority's earliest token for each entry."""
    kept, covered = [], dict.fromkeys((stamp.authority for stamp in stamps), 0)
    for stamp in sorted(stamps):
        if any(covered[stamp.authority] < seq <= stamp.size for seq in entries):
            kept.append(stamp)
            covered[stamp.authority] = stamp.size
    return kept


def _write_proofs(
    folder: _Folder, tree: merkle.Tree, shown: list[int], contents: Contents, stamps: Sequence[Stamp]
) -> None:
    for posted in contents.posted:
        if not 0 < posted.size <= tree.size or tree.root(posted.size).hex() != posted.root:
            raise InvalidInput(f"The checkpoint of {posted.size:,} entries is not from this history.", "Leave it out.")
    proofs = [
        {
            "size": size,
            "root": tree.root(size).hex(),
            "paths": {seq: [step.hex() for step in tree.proof(seq - 1, size)] for seq in shown if seq <= size},
        }
        for size in sorted({tree.size, *(each.size for each in contents.posted), *(stamp.size for stamp in stamps)})
    ]
    folder.new_file(PROOFS).write_bytes(json.dumps(proofs, indent=1).encode() + b"\n")
