"""Roots and proofs against the recursive definitions of RFC 6962, and the bytes of a leaf."""

import hashlib
import json
from pathlib import Path

import pytest

import oracle
from ledger.core import merkle

LEAVES = [f"leaf {n}".encode() for n in range(34)]
HASHES = merkle.leaf_hashes(LEAVES)


@pytest.mark.parametrize("size", range(1, 35))
def test_roots_and_paths(size):
    root, tree = oracle.merkle_root(LEAVES[:size]), merkle.Tree(range(1, len(HASHES) + 1))
    tree.add(b"", 0, HASHES)
    assert tree.root(size) == root
    for index in range(size):
        frontier = merkle.extend(merkle.extend(b"", 0, HASHES[:index]), index, HASHES[index:size])
        assert merkle.root(frontier) == root
        path = oracle.merkle_path(index, LEAVES[:size])
        assert tree.proof(index, size) == path
        assert [at for at in range(size + 1) if merkle.proves(HASHES[index], at, size, path, root)] == [index]
        assert not merkle.proves(HASHES[index - 1], index, size, path, root)


def test_a_stranger_can_recompute_the_checkpoint_and_open_a_note(ledger):
    ledger.add('Köln "wins"', 0.7, note="private")
    ledger.add("other", 0.7)
    ledger.bundle("out", notes=True)
    leaves = Path("out/entries.jsonl").read_bytes().splitlines()
    assert Path("out/checkpoint.txt").read_text().split()[1:] == ["5", oracle.merkle_root(leaves).hex()]
    entries, note = list(map(json.loads, leaves)), json.loads(Path("out/notes.jsonl").read_text())
    assert entries[2]["note"] == hashlib.sha256((note["salt"] + "private").encode()).hexdigest()
    assert len({note["salt"], *(entry["salt"] for entry in entries)}) == 6
    assert leaves[2].decode() == (
        f'{{"v":2,"seq":3,"write":2,"recorded":"2027-01-04T12:00:00.000001Z","command":"add","author":"me","salt":"{entries[2]["salt"]}",'
        '"kind":"forecast","event":1,"name":"Köln \\"wins\\"","forecaster":"me","basis":"live","values":[0.7],'
        f'"devig":"","published":"","note":"{entries[2]["note"]}"}}'
    )
