"""Hashing a write onto the end of the record."""

import hashlib
import json
import secrets
from collections.abc import Callable, Sequence

from ledger.core import encoding, merkle
from ledger.core.entries import Entry, Stamp, Write, WriteRecord

_CHUNK = 1 << 15


def seal(
    previous: WriteRecord | None,
    entries: Sequence[Entry],
    source: str,
    progress: Callable[[int], None] = lambda done: None,
) -> WriteRecord:
    """The seal of a new write, under a fresh secret."""
    write, secret = entries[0].write, secrets.token_bytes(32)
    size, frontier = (previous.size, previous.frontier) if previous else (0, b"")
    for start in range(0, len(entries), _CHUNK):
        hashes = merkle.leaf_hashes(encoding.leaves(write, secret, entries[start : start + _CHUNK]))
        frontier = merkle.extend(frontier, size + start, hashes)
        progress(start + len(hashes))
    size += len(entries)
    return WriteRecord(write, size, source, secret, frontier, digest(write, size, source, frontier))


def digest(write: Write, size: int, source: str, frontier: bytes) -> bytes:
    """The hash that ties a write's own row, with the source that no leaf holds, to its entries."""
    return hashlib.sha256(json.dumps([*write[:3], size, source]).encode() + frontier).digest()


def stamp_digest(stamp: Stamp) -> bytes:
    """The hash that ties what is stored beside a token to the token."""
    fields = json.dumps([stamp.size, stamp.time, stamp.saved, stamp.authority])
    return hashlib.sha256(fields.encode() + stamp.root + stamp.token).digest()
