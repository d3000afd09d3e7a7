"""Verifying a record: its hashes, its rules, and the checkpoints and tokens that vouch for it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ledger.core import cutoff, encoding, merkle, sealing
from ledger.core.entries import Entry, Stamp, Write, WriteRecord
from ledger.proof.checkpoint import Checkpoint
from ledger.proof.replay import MALFORMED, Replay

if TYPE_CHECKING:
    from ledger.proof.tokens import Roots

_CHUNK = 1 << 15


@dataclass(frozen=True)
class Verification:
    """What `verify` found. `stamped` and `unstamped` count live forecasts; `trusted` says if roots were given."""

    findings: tuple[str, ...]
    checkpoint: Checkpoint | None = None
    entries: int = 0
    checkpoints: int = 0
    tokens: int = 0
    trusted: bool = False
    stamped: int = 0
    unstamped: int = 0
    excerpt: bool = False
    audit: tuple[Any, ...] = ()
    """For each kind of later edit, its `kind`, how many `events` it concerns and the first few `named`."""

    @property
    def ok(self) -> bool:
        """Whether nothing was found."""
        return not self.findings


class Verifier:
    """Gathers findings. `roots` holds the tree's root at each size at which a checkpoint can be checked."""

    def __init__(self, *, excerpt: bool = False) -> None:
        self.findings: list[str] = []
        self.replay = Replay(excerpt=excerpt)
        self.roots: dict[int, bytes] = {}
        self.size = self.entries = 0
        self.stamps: list[Stamp] = []
        self.frontier = b""
        self._tokens = 0

    def stored_write(self, seal: WriteRecord, entries: Sequence[Entry] | str) -> None:
        """A write from a database, or the reason it cannot be read. Each is held to its own seal, so all are found."""
        write, first = seal.write, self.size + 1
        where = f"Write {write.number} (entries {first} to {seal.size})"
        try:
            if isinstance(entries, str):
                self.findings.append(f"{where} cannot be read: {entries}")
                entries = []
            elif len(entries) != seal.size - self.size or any(
                e.seq != n or e.write != write for n, e in enumerate(entries, first)
            ):
                self.findings.append(f"{where} has entries missing, added or out of place.")
            else:
                for start in range(0, len(entries), _CHUNK):
                    self.leaves(encoding.leaves(write, seal.secret, entries[start : start + _CHUNK]))
                if (self.frontier, sealing.digest(write, seal.size, seal.source, self.frontier)) != seal[4:]:
                    self.findings.append(f"{where} does not match its hash: something in it was changed.")
            self.write(write, entries)
        except MALFORMED as error:
            self.findings.append(f"{where} holds a value that cannot be read ({type(error).__name__}).")
        if isinstance(seal.size, int) and isinstance(seal.frontier, bytes):
            self.size, self.frontier = max(seal.size, self.size), seal.frontier

    def leaves(self, leaves: Iterable[bytes]) -> None:
        """The next entries' bytes."""
        hashes = merkle.leaf_hashes(leaves)
        self.frontier = merkle.extend(self.frontier, self.size, hashes)
        self.size += len(hashes)

    def write(self, write: Write, entries: Sequence[Entry]) -> None:
        """The end of a write, whose leaves have been given."""
        if not self.replay.excerpt:
            self.roots[self.size] = merkle.root(self.frontier)
        self.entries += len(entries)
        self.findings += self.replay.take(write, entries)

    def checkpoint(self, checkpoint: Checkpoint, what: str = "The checkpoint") -> bool:
        """Whether the record begins with the history that a checkpoint pins."""
        header, root = self.replay.header, self.roots.get(checkpoint.size)
        what = f"{what} of {checkpoint.size:,} entries"
        if header is None or checkpoint.id != header.id:
            self.findings.append(f"{what} is from another ledger ({checkpoint.id}).")
        elif checkpoint.size > self.size:
            self.findings.append(f"{what} is longer than the record, which has {self.size:,}: it was cut short.")
        elif root is None and self.replay.excerpt:
            self.findings.append(f"{what} has no proof in this bundle. Ask for one made with that --checkpoint.")
        elif root is None or root.hex() != checkpoint.root:
            self.findings.append(f"{what} does not match: the history was rewritten.")
        else:
            return True
        return False

    def token(self, token: bytes, checkpoint: Checkpoint, roots: "Roots | None") -> Stamp | None:
        """A token's stamp, if it is sound and for this history."""
        from ledger.proof import tokens

        self._tokens += 1
        try:
            time = tokens.check(token, checkpoint, roots)
        except tokens.BadToken as error:
            self.findings.append(f"The token for {checkpoint.size:,} entries {error.message}.")
            return None
        if not self.checkpoint(checkpoint, "The stamped checkpoint"):
            return None
        return Stamp(checkpoint.size, bytes.fromhex(checkpoint.root), time, time, "", token, b"")

    def stored_stamp(self, stamp: Stamp, roots: "Roots | None") -> None:
        """A token from a database, with what is stored beside it."""
        try:
            header = self.replay.header
            proved = self.token(
                stamp.token, Checkpoint(header.id if header else "", stamp.size, stamp.root.hex()), roots
            )
            if sealing.stamp_digest(stamp) != stamp.digest or (proved and proved.time != stamp.time):
                self.findings.append(f"What is stored with the token for {stamp.size:,} entries was changed.")
            elif proved:
                self.stamps.append(proved)
        except MALFORMED:
            self.findings.append("A stored token cannot be read.")

    def result(self, checkpoints: Sequence[Checkpoint], *, trusted: bool) -> Verification:
        """The findings, with those of the reader's own checkpoints."""
        header, state = self.replay.header, self.replay.state
        if header is None and not self.findings:
            self.findings.append("The ledger's first entry is missing.")
        matched = sum(map(self.checkpoint, checkpoints))
        if self.findings or header is None:
            return Verification(tuple(self.findings), entries=self.entries, excerpt=self.replay.excerpt)
        sizes, proved_by = cutoff.stamp_times(self.stamps)
        live = [(held.seq, event) for event in state.events.values() for held in event.forecasts if held.live]
        stamped = (
            sum(cutoff.is_stamped(True, proved_by[bisect_left(sizes, seq)], event.cutoff) for seq, event in live)
            if sizes
            else 0
        )
        head = Checkpoint(header.id, self.size, self.roots[self.size].hex())
        return Verification(
            (), head, self.entries, matched, self._tokens, trusted, stamped, len(live) - stamped, self.replay.excerpt
        )
