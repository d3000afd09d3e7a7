"""Encode a batch of entries of one kind column by column, to the same bytes as `encoding.leaves`.

That function defines the bytes. A test holds these equal to it.
"""

from collections.abc import Mapping
from itertools import repeat
from json.encoder import encode_basestring

import numpy as np

from ledger import arrow
from ledger.core import encoding
from ledger.core.entries import CATEGORICAL, FORMAT, Declaration, Forecast, Resolution, Write
from ledger.store import arrow_columns
from ledger.store.arrow_columns import Cells, as_text, choose, differs, joined

Kind = type[Declaration | Forecast | Resolution]

_ESCAPED_IN_JSON = bytes(range(0x20)) + b'"\\'


def lines(write: Write, secret: bytes, kind: Kind, seqs: range, columns: Mapping[str, Cells]) -> bytes:
    """Return the leaves of the entries numbered `seqs`, each followed by a line break.

    `columns` has the entries' other fields, with `outcomes` and `tags` as their canonical text.
    """
    if write.format != FORMAT:
        raise encoding.WrongFormat(f"only format {FORMAT} is encoded by column")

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
        return [',"note":"', _note_hashes(secret, seqs, columns["note"]), '"']

    before_seq, before_salt = encoding.leaf_opening(write)
    parts = [before_seq, as_text(arrow.integers(np.arange(seqs.start, seqs.stop))), before_salt]
    parts += [_salts(secret, seqs), '","kind":']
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
    return arrow_columns.text_bytes(joined([*parts, "}\n"]))


def _salts(secret: bytes, seqs: range) -> Cells:
    first_block, skipped = divmod(seqs.start, encoding.SALTS_PER_BLOCK)
    blocks = range(first_block, seqs[-1] // encoding.SALTS_PER_BLOCK + 1)
    digits = "".join([encoding.salt_block(secret, block) for block in blocks]).encode()
    return arrow_columns.text_array(digits, np.arange(skipped, skipped + len(seqs) + 1) * encoding.SALT_DIGITS)


def _note_hashes(secret: bytes, seqs: range, notes: Cells) -> Cells:
    if isinstance(notes, str) and not notes:
        return ""
    cells = repeat(notes) if isinstance(notes, str) else notes.to_pylist()  # type: ignore[union-attr]
    return arrow_columns.texts(map(encoding.hidden_note, repeat(secret), seqs, cells))
