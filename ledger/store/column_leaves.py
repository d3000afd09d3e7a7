"""Encode a batch of entries of one kind column by column, to the same bytes as `encoding.leaves`.

That function defines the bytes. A test holds these equal to it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from json.encoder import encode_basestring

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.arrow import Integers
from ledger.batches import Kind
from ledger.core import encoding
from ledger.core.entries import CATEGORICAL, FORMAT, Declaration, Resolution, Write
from ledger.store import arrow_columns
from ledger.store.arrow_columns import Cells, as_text, choose, differs, joined

_ESCAPED_IN_JSON = bytes(range(0x20)) + b'"\\'


def lines(write: Write, secret: bytes, kind: Kind, seqs: range, columns: Mapping[str, Cells]) -> bytes:
    """Return the leaves of the entries numbered `seqs`, each followed by a line break.

    `columns` has the entries' other fields, with `outcomes` and `tags` as their canonical text.
    """
    if write.format != FORMAT:
        raise encoding.WrongFormat(f"only format {FORMAT} is encoded by column")
    columns = {**columns, "seq": arrow.integers(np.arange(seqs.start, seqs.stop))}
    if "note" in columns:
        columns["note"] = note_hashes(repeat(secret), seqs, columns["note"])
    salts = salt_column(encoding.salts(secret, seqs.start, seqs[-1]))
    return arrow_columns.text_bytes(leaves(kind, columns, salts, Openings([write]), np.zeros(len(seqs), np.intp)))


class Openings:
    """What each of some writes puts at the start of its leaves."""

    def __init__(self, writes: Sequence[Write]) -> None:
        before_seq, before_salt = zip(*map(encoding.leaf_opening, writes), strict=True)
        self.before_seq, self.before_salt = arrow_columns.texts(before_seq), arrow_columns.texts(before_salt)
        self.is_format_1 = np.array([write.format == 1 for write in writes])


def leaves(kind: Kind, columns: Mapping[str, Cells], salts: pa.Array, openings: Openings, writes: Integers) -> pa.Array:
    """Return the leaves of entries of any writes, each followed by a line break.

    `writes` has each entry's position among the `openings`. In `columns`, a `note` is its hash.
    """
    if (is_format_1 := openings.is_format_1[writes]).any():
        for field, default in kind._field_defaults.items():
            is_set = differs(as_text(columns[field]), str(as_text(default)))
            if is_set if isinstance(is_set, int) else arrow.to_numpy(is_set)[is_format_1].any():
                raise encoding.WrongFormat("an entry of format 1 holds a field of format 2")

    def opening(texts: pa.Array) -> Cells:
        return texts[int(writes[0])].as_py() if (writes == writes[0]).all() else arrow.take(texts, writes)

    def text(field: str, key: str = "") -> list[Cells]:
        inside = arrow_columns.escaped(columns[field], _ESCAPED_IN_JSON, lambda cell: encode_basestring(cell)[1:-1])
        return [f',"{key or field}":"', inside, '"']

    def bare(field: str) -> list[Cells]:
        return [f',"{field}":', as_text(columns[field])]

    def numbers(field: str) -> list[Cells]:
        return [f',"{field}":[', columns[field], "]"]

    def optional(field: str, parts: list[Cells], default: str = "") -> Cells:
        return choose(differs(columns[field], default), joined(parts), "")

    def basis() -> list[Cells]:
        return [',"basis":"', choose(columns["live"], encoding.BASIS[True], encoding.BASIS[False]), '"']

    def note() -> list[Cells]:
        return [',"note":"', columns["note"], '"']

    parts = [opening(openings.before_seq), as_text(columns["seq"]), opening(openings.before_salt), salts, '","kind":']
    about = [*bare("event"), *text("name")]
    if kind is Declaration:
        parts += ['"event"', *about, *bare("outcomes"), *bare("ordered"), *text("title"), *text("closes")]
        parts += [*text("series"), *text("cluster"), *bare("tags"), optional("kind", text("kind", "type"), CATEGORICAL)]
        parts += [optional(field, text(field)) for field in ("unit", "opens", "due")]
        parts += [choose(columns["rolling"], ',"rolling":true', "")]
    elif kind is Resolution:
        parts += ['"resolution"', *about, *text("outcome"), *basis(), *text("known"), *text("reason"), *note()]
        parts += [optional("measured", text("measured"))]
    else:
        parts += ['"forecast"', *about, *text("forecaster"), *basis(), *numbers("values"), *text("devig")]
        parts += [*text("published"), *note(), optional("levels", numbers("levels")), optional("until", text("until"))]
    return joined([*parts, "}\n"])


def salt_column(digits: str) -> pa.Array:
    """Return salts that lie end to end as a column."""
    return arrow_columns.text_array(digits.encode(), np.arange(0, len(digits) + 1, encoding.SALT_DIGITS))


def note_hashes(secrets: Iterable[bytes], seqs: Iterable[int], notes: Cells) -> Cells:
    """Return the hash of each entry's note, given its write's secret and its number."""
    if isinstance(notes, str) and not notes:
        return ""
    cells = repeat(notes) if isinstance(notes, str) else notes.to_pylist()  # type: ignore[union-attr]
    return arrow_columns.texts(map(encoding.hidden_note, secrets, seqs, cells))
