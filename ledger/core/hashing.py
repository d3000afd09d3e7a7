"""Hash a write onto the end of the record."""

import hashlib
import json
import secrets
from collections.abc import Sequence

from ledger.core import encoding, merkle
from ledger.core.entries import Entry, Stamp, Write, WriteRecord

_CHUNK = 1 << 15


def hash_write(
    previous: WriteRecord | None, entries: Sequence[Entry], source: str = "", secret: bytes | None = None
) -> WriteRecord:
    """Return the record of the write that holds these entries, under its `secret` or else a fresh one."""
    write = entries[0].write
    secret = new_secret() if secret is None else secret
    size, frontier = (previous.size, previous.frontier) if previous else (0, b"")
    for start in range(0, len(entries), _CHUNK):
        hashes = merkle.leaf_hashes(encoding.leaves(write, secret, entries[start : start + _CHUNK]))
        frontier = merkle.extend(frontier, size + start, hashes)
    return write_record(write, size + len(entries), source, secret, frontier)


def new_secret() -> bytes:
    """Return a secret from which to derive one write's salts."""
    return secrets.token_bytes(32)


def write_record(write: Write, size: int, source: str, secret: bytes, frontier: bytes) -> WriteRecord:
    """Return the record of a write after which the tree has this size and frontier."""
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
