"""Verify a record: its hashes, its rules, and the checkpoints and tokens that vouch for it."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ledger.core import cutoff, hashing, merkle
from ledger.core.encoding import MALFORMED, WrongFormat
from ledger.core.entries import Entry, Stamp, Write, WriteRecord
from ledger.errors import LedgerError
from ledger.proof.checkpoint import Checkpoint
from ledger.proof.replay import Replay

if TYPE_CHECKING:
    from ledger.proof.column_replay import ColumnReplay
    from ledger.proof.tokens import Roots

DOUBTS = (LedgerError, MemoryError, *MALFORMED)
"""What a check by columns raises on a record that it cannot vouch for. A forged size can ask for any memory."""


@dataclass(frozen=True)
class Verification:
    """What `verify` found. `stamped` and `unstamped` count live forecasts; `trusted` says if roots were given.

    `pinned` is the size of the latest checkpoint that was given.
    """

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
    pinned: int = 0
    forecasts: tuple[Any, ...] = ()
    """In a bundle of one event, those that the checkpoints cover, or all if none was given. The newest is first."""

    @property
    def ok(self) -> bool:
        """Whether nothing was found."""
        return not self.findings


class Verifier:
    """Gathers the findings in one record. Tokens must be signed under the `trusted` roots, if there are any.

    `tree_roots` holds the Merkle root at each size at which a checkpoint can be checked, and `stamps` the sound tokens.
    `plain_events` has the events that were checked by column, which `replay` then lacks.
    """

    def __init__(self, trusted: "Roots | None") -> None:
        self.trusted = trusted
        self.findings: list[str] = []
        self.replay = Replay()
        self.plain_events: ColumnReplay | None = None
        self.tree_roots: dict[int, bytes] = {}
        self.size = 0
        self.stamps: list[Stamp] = []
        self._previous: WriteRecord | None = None
        self.entry_count = self._token_count = 0

    def check_stored_write(self, record: WriteRecord, entries: Sequence[Entry] | str) -> None:
        """Check the next write of a database, given its entries or the reason why they cannot be read.

        Each is hashed onto the stored record of the one before, so that every damaged write is found.
        """
        write, first = record.write, self.size + 1
        where = f"Write {write.number} (entries {first} to {record.size})"
        try:
            if isinstance(entries, str):
                self.findings.append(f"{where} cannot be read: {entries}")
                entries, self.replay.has_unread_write = [], True
            elif (seq := _first_misfit(entries, write, range(first, record.size + 1))) is not None:
                self.findings.append(f"{where} has entries missing, added or out of place, first at entry {seq}.")
            elif hashing.hash_write(self._previous, entries, record.source, record.secret) != record:
                self.findings.append(f"{where} does not match its hash: something in it was changed.")
            self.check_write(record, entries)
        except WrongFormat as error:
            self.findings.append(f"{where} cannot be read: {error}.")
        except MALFORMED as error:
            self.findings.append(f"{where} holds a value that cannot be read ({type(error).__name__}).")
        if isinstance(record.size, int) and isinstance(record.frontier, bytes):
            self.size = max(record.size, self.size)
            self._previous = record._replace(size=self.size)

    def check_write(self, record: WriteRecord, entries: Sequence[Entry]) -> None:
        """Run the next write through the rules, and keep the root after it."""
        if not self.replay.excerpt:
            self.tree_roots[record.size] = merkle.root(record.frontier)
        self.entry_count += len(entries)
        self.findings += self.replay.check_write(record.write, entries)

    def check_checkpoint(self, checkpoint: Checkpoint, what: str = "The checkpoint") -> bool:
        """Return whether the record begins with the history that a checkpoint pins. If not, that is a finding."""
        header, root = self.replay.header, self.tree_roots.get(checkpoint.size)
        what = f"{what} of {checkpoint.size:,} entries"
        if header is None or checkpoint.id != header.id:
            self.findings.append(f"{what} is from another ledger ({checkpoint.id}).")
        elif checkpoint.size > self.size:
            self.findings.append(f"{what} is longer than the record, which has {self.size:,}: it was cut short.")
        elif root is None and self.replay.excerpt:
            self.findings.append(f"{what} has no proof in this bundle. Ask for one made with that checkpoint.")
        elif root is None or root.hex() != checkpoint.root:
            self.findings.append(f"{what} does not match: the history was rewritten.")
        else:
            return True
        return False

    def check_token(self, token: bytes, checkpoint: Checkpoint) -> Stamp | None:
        """Return a token's stamp, if it is sound and for this history. If not, that is a finding."""
        from ledger.proof import tokens

        self._token_count += 1
        try:
            time = tokens.check(token, checkpoint, self.trusted)
        except tokens.BadToken as error:
            self.findings.append(f"The token for {checkpoint.size:,} entries {error.message}.")
            return None
        if not self.check_checkpoint(checkpoint, "The stamped checkpoint"):
            return None
        return Stamp(checkpoint.size, bytes.fromhex(checkpoint.root), time, time, "", token, b"")

    def check_stored_stamp(self, stamp: Stamp) -> None:
        """Check a token from a database, and what is stored beside it."""
        try:
            ledger_id = self.replay.header.id if self.replay.header else ""
            proved = self.check_token(stamp.token, Checkpoint(ledger_id, stamp.size, stamp.root.hex()))
            if hashing.stamp_digest(stamp) != stamp.digest or (proved and proved.time != stamp.time):
                self.findings.append(f"What is stored with the token for {stamp.size:,} entries was changed.")
            elif proved:
                self.stamps.append(proved)
        except MALFORMED:
            self.findings.append("A stored token cannot be read.")

    @property
    def needs_audit(self) -> bool:
        """Whether the audit could list anything. Only a check by columns can tell that it would not."""
        return self.plain_events is None or not self.plain_events.is_untouched_history()

    def result(self, posted: Sequence[Checkpoint]) -> Verification:
        """Check the checkpoints that were kept elsewhere, and return all that was found."""
        header, excerpt = self.replay.header, self.replay.excerpt
        if header is None and not self.findings:
            self.findings.append("The ledger's first entry is missing.")
        matched = sum(map(self.check_checkpoint, posted))
        if self.findings or header is None:
            return Verification(tuple(self.findings), entries=self.entry_count, excerpt=excerpt)
        sizes, proved_by = cutoff.stamp_times(self.stamps)
        is_stamped = [
            bool(sizes) and cutoff.is_stamped(True, proved_by[bisect_left(sizes, forecast.seq)], event.cutoff)
            for event in self.replay.state.events.values()
            for forecast in event.forecasts
            if forecast.live
        ]
        stamped, unstamped = self.plain_events.stamped_counts(self.stamps) if self.plain_events else (0, 0)
        return Verification(
            findings=(),
            checkpoint=Checkpoint(header.id, self.size, self.tree_roots[self.size].hex()),
            entries=self.entry_count,
            checkpoints=matched,
            pinned=max((checkpoint.size for checkpoint in posted), default=0),
            tokens=self._token_count,
            trusted=self.trusted is not None,
            stamped=stamped + sum(is_stamped),
            unstamped=unstamped + len(is_stamped) - sum(is_stamped),
            excerpt=excerpt,
        )


def _first_misfit(entries: Sequence[Entry], write: Write, numbers: range) -> int | None:
    """Return the first number at which the entries are not exactly these numbers of this write, if there is one."""
    for seq, entry in zip(numbers, entries, strict=False):
        if entry.seq != seq or entry.write != write:
            return seq
    return None if len(entries) == len(numbers) else numbers.start + min(len(entries), len(numbers))
