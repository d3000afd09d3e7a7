"""Hash a write onto the end of the record."""

import hashlib
import json
import secrets
from collections.abc import Callable, Sequence

from ledger.core import encoding, merkle
from ledger.core.entries import Entry, Stamp, WriteRecord

_CHUNK = 1 << 15


def hash_write(
    previous: WriteRecord | None,
    entries: Sequence[Entry],
    source: str = "",
    secret: bytes | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> WriteRecord:
    """Return the record of the write that holds these entries, under its `secret` or else a fresh one."""
    write = entries[0].write
    secret = secrets.token_bytes(32) if secret is None else secret
    size, frontier = (previous.size, previous.frontier) if previous else (0, b"")
    for start in range(0, len(entries), _CHUNK):
        hashes = merkle.leaf_hashes(encoding.leaves(write, secret, entries[start : start + _CHUNK]))
        frontier = merkle.extend(frontier, size + start, hashes)
        progress(start + len(hashes))
    size += len(entries)
    # The digest ties the write's own row, with the source that no leaf holds, to its entries.
    fields = [write.number, write.recorded, write.command, size, source]
    if write.format > 1:
        fields += [write.author, write.format]
    digest = hashlib.sha256(json.dumps(fields).encode() + frontier).digest()
    return WriteRecord(write, size, source, secret, frontier, digest)


def stamp_digest(stamp: Stamp) -> bytes:
    """Return the hash that ties what is stored beside a token to the token."""
    fields = json.dumps([stamp.size, stamp.time, stamp.saved, stamp.authority])
    return hashlib.sha256(fields.encode() + stamp.root + stamp.token).digest()
