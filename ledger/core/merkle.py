"""The Merkle tree of RFC 6962, section 2.1."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from hashlib import sha256
from operator import add

HASH_BYTES = 32


def _hashes(prefix: bytes, items: Iterable[bytes]) -> list[bytes]:
    # Copying a started hash is a fifth faster than starting one.
    started, hashes = sha256(prefix).copy, []
    for item in items:
        state = started()
        state.update(item)
        hashes.append(state.digest())
    return hashes


def leaf_hashes(leaves: Iterable[bytes]) -> list[bytes]:
    """Return the hash of each leaf."""
    return _hashes(b"\0", leaves)


def _parents(level: Sequence[bytes]) -> list[bytes]:
    return _hashes(b"\1", map(add, level[::2], level[1::2]))


def _parent(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def extend(frontier: bytes, size: int, hashes: list[bytes]) -> bytes:
    """Return the frontier after appending leaves to a tree of `size`.

    A frontier is the roots of the tree's largest complete subtrees, left to right: one per set bit of its size.
    """
    if len(hashes) == 1:  # Most writes have one entry, and this takes a third of the time.
        (top,) = hashes
        while size & 1 and frontier:
            frontier, top, size = frontier[:-HASH_BYTES], _parent(frontier[-HASH_BYTES:], top), size >> 1
        return frontier + top
    peaks = _peaks(frontier)
    right: list[bytes] = []
    level = hashes
    while level:
        if size & 1 and peaks:
            level = [peaks.pop(), *level]
        if len(level) & 1:
            right.append(level[-1])
        level, size = _parents(level), size >> 1
    return b"".join([*peaks, *reversed(right)])


def root(frontier: bytes) -> bytes:
    """Return the root of the tree with this frontier."""
    peaks = _peaks(frontier)
    top = peaks.pop() if peaks else sha256().digest()
    for peak in reversed(peaks):
        top = _parent(peak, top)
    return top


def _peaks(frontier: bytes) -> list[bytes]:
    return [frontier[start : start + HASH_BYTES] for start in range(0, len(frontier), HASH_BYTES)]


class Tree:
    """As much of a tree as some roots and proofs need: its right edge at each of the `sizes`, as `sizes_needed` gives.

    The edge at a size is the frontier before the last leaf, followed by that leaf's hash.
    """

    def __init__(self, sizes: Iterable[int]) -> None:
        self.sizes = sorted(sizes)
        self._edges: dict[int, bytes] = {}

    def add(self, frontier: bytes, size: int, hashes: list[bytes]) -> bytes:
        """Keep the edges among the leaves that follow a tree of `size`, and return the frontier after them."""
        done = 0
        for wanted in self.sizes[bisect_right(self.sizes, size) : bisect_right(self.sizes, size + len(hashes))]:
            last = wanted - size - 1
            frontier, done = extend(frontier, size + done, hashes[done:last]), last
            self._edges[wanted] = frontier + hashes[last]
        return extend(frontier, size + done, hashes[done:])

    def root(self, size: int) -> bytes:
        """Return the root of the first `size` leaves."""
        return self._subtree_root(0, size)

    def proof(self, index: int, size: int) -> list[bytes]:
        """Return the audit path of a leaf, counted from 0, among the first `size`."""
        return [self._subtree_root(start, stop) for start, stop in _siblings(index, size)]

    def _subtree_root(self, start: int, stop: int) -> bytes:
        # The leaves before `start` have one peak for each of its set bits.
        return root(self._edges[stop][start.bit_count() * HASH_BYTES :])


def sizes_needed(index: int, size: int) -> set[int]:
    """Return the sizes that a `Tree` must keep, to give a leaf's audit path and the root that it leads to."""
    return {size, *(stop for _, stop in _siblings(index, size))}


def _siblings(index: int, size: int) -> list[tuple[int, int]]:
    """Return the ranges of leaves whose hashes make an audit path, from the leaf upwards."""
    start, stop, ranges = 0, size, []
    while stop - start > 1:
        middle = start + (1 << (stop - start - 1).bit_length() - 1)
        ranges.append((middle, stop) if index < middle else (start, middle))
        start, stop = (start, middle) if index < middle else (middle, stop)
    return ranges[::-1]


def proves(leaf_hash: bytes, index: int, size: int, path: Sequence[bytes], expected: bytes) -> bool:
    """Return whether an audit path leads from a leaf to the expected root."""
    ranges = _siblings(index, size)
    if not 0 <= index < size or len(path) != len(ranges) or any(len(step) != HASH_BYTES for step in path):
        return False
    top = leaf_hash
    for (start, _), sibling in zip(ranges, path, strict=True):
        top = _parent(top, sibling) if start > index else _parent(sibling, top)
    return top == expected
