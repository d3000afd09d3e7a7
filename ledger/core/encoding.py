"""Encode an entry as its canonical bytes: one line of JSON, which is a leaf of the Merkle tree.

Proofs rest on these bytes, so those of a released format never change. Format 2 adds the author to every leaf. Its
other keys come last, and only where they differ from their defaults. docs/proof.md is the specification,
and `store/column_leaves.py` makes the same bytes from columns.
"""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from json.encoder import encode_basestring as _quoted
from typing import Any, NamedTuple

from ledger.core import times
from ledger.core.entries import (
    CATEGORICAL,
    FORMAT_2_FIELDS,
    Change,
    Declaration,
    Entry,
    Forecast,
    Header,
    Note,
    NotedEntry,
    Resolution,
    Retraction,
    Write,
    WriteRecord,
    make_forecast,
)
from ledger.core.names import Tags

FORMATS = (1, 2)
"""The entry formats that this version reads."""

SALT_DIGITS = 32
SALTS_PER_BLOCK = 64
BASIS = {True: "live", False: "history"}
_BEFORE_VALUES = {live: f',"basis":"{basis}","values":[' for live, basis in BASIS.items()}
_PLAIN_END = '],"devig":"","published":"","note":""}'
_IS_LIVE = {basis: live for live, basis in BASIS.items()}

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
"""The errors that come of reading a value that no write could have made."""


class WrongFormat(ValueError):
    """A write is of an unknown format, or holds something that its format does not have."""


def _check_write_format(write: Write) -> None:
    if write.format not in FORMATS:
        raise WrongFormat(f"format {write.format!r} is not known to this version")
    if write.format == 1 and write.author != "":
        raise WrongFormat("it is of format 1, but has an author")


def _check_fits_format_1(entry: Entry) -> None:
    defaults = tuple(entry._field_defaults.values())  # Only format 2's fields have defaults, and they come last.
    is_new_kind = isinstance(entry, Note) or (isinstance(entry, Change) and entry.field in FORMAT_2_FIELDS)
    if is_new_kind or (defaults and entry[-len(defaults) :] != defaults):
        raise WrongFormat(f"entry {entry.seq} is of format 1, but holds a field of format 2")


def note_salt(secret: bytes, seq: int) -> str:
    """Return the salt under which an entry's note is hashed."""
    return hashlib.shake_256(b"%b note %d" % (secret, seq)).hexdigest(SALT_DIGITS // 2)


def note_hash(salt: str, note: str) -> str:
    """Return the hash that stands in a leaf for a private note."""
    return hashlib.sha256((salt + note).encode()).hexdigest()


def hidden_note(secret: bytes, seq: int, note: str) -> str:
    """Return the hash of an entry's note, or nothing if it has none."""
    return note_hash(note_salt(secret, seq), note) if note != "" else ""


def salt_block(secret: bytes, block: int, count: int = SALTS_PER_BLOCK) -> str:
    """Return the salts of `count` entries numbered from `block * SALTS_PER_BLOCK`, end to end."""
    return hashlib.shake_256(b"%b entry %d" % (secret, block)).hexdigest(count * SALT_DIGITS // 2)


def salts(secret: bytes, first: int, last: int) -> str:
    """Return the salts of a write's entries from `first` to `last`, end to end."""
    first_block, skipped = divmod(first, SALTS_PER_BLOCK)
    last_block, place = divmod(last, SALTS_PER_BLOCK)
    digits = salt_block(secret, last_block, place + 1)
    if first_block < last_block:
        digits = "".join([salt_block(secret, block) for block in range(first_block, last_block)]) + digits
    return digits[skipped * SALT_DIGITS :]


def leaf_opening(write: Write) -> tuple[str, str]:
    """Return what precedes the number in each leaf of a write, and what lies between the number and the salt."""
    _check_write_format(write)
    recorded = times.format_instant(write.recorded)
    author = "" if write.format == 1 else f',"author":{_quoted(write.author)}'
    before_salt = f',"write":{write.number},"recorded":"{recorded}","command":{_quoted(write.command)}{author},"salt":"'
    return f'{{"v":{write.format},"seq":', before_salt


def leaves(write: Write, secret: bytes, entries: Iterable[Entry]) -> Iterator[bytes]:
    """Yield the canonical bytes of entries of one write. Raises WrongFormat if its format cannot hold them."""
    before_seq, before_salt = leaf_opening(write)
    is_format_1 = write.format == 1
    block, digits = -1, ""
    last_event, last_name, event_keys = 0, "", ""
    for entry in entries:
        seq = entry.seq
        if seq // SALTS_PER_BLOCK != block:
            block = seq // SALTS_PER_BLOCK
            digits = salt_block(secret, block)
        start = seq % SALTS_PER_BLOCK * SALT_DIGITS
        salt = digits[start : start + SALT_DIGITS]
        if not isinstance(entry, Forecast):
            if is_format_1:
                _check_fits_format_1(entry)
            yield f'{before_seq}{seq}{before_salt}{salt}","kind":{_kind_and_keys(entry, secret)}}}'.encode()
            continue
        # Most entries are forecasts, so the parts that they repeat are put together once.
        _, _, event, name, forecaster, live, values, devig, published, note, levels, until = entry
        if event != last_event or name != last_name:
            last_event, last_name = event, name
            event_keys = f'","kind":"forecast","event":{event},"name":{_quoted(name)},"forecaster":'
        end = _PLAIN_END if devig == published == note == levels == until == "" else _forecast_end(entry, secret)
        yield (
            f"{before_seq}{seq}{before_salt}{salt}{event_keys}{_quoted(forecaster)}{_BEFORE_VALUES[live]}{values}{end}"
        ).encode()


class PrivateNote(NamedTuple):
    """An entry's note, with the salt under which it is hashed."""

    seq: int
    salt: str
    note: str


class Leaves(NamedTuple):
    """The leaves of the entries from `first` on, each followed by a line break, with those entries' notes."""

    first: int
    lines: bytes
    notes: list[PrivateNote]


def leaves_of(record: WriteRecord, entries: Sequence[Entry]) -> Leaves:
    """Return the leaves and notes of some of a stored write's entries."""
    notes = [
        PrivateNote(entry.seq, note_salt(record.secret, entry.seq), entry.note)
        for entry in entries
        if isinstance(entry, NotedEntry) and entry.note
    ]
    lines = b"\n".join([*leaves(record.write, record.secret, entries), b""])
    return Leaves(entries[0].seq if entries else record.size + 1, lines, notes)


def split_lines(lines: bytes) -> list[bytes]:
    """Return the leaves in lines that each end in a line break."""
    return [line[:-1] for line in io.BytesIO(lines)]  # This takes half the time of `split`.


def _forecast_end(entry: Forecast, secret: bytes) -> str:
    """Return what follows a forecast's values."""
    end = f'],"devig":{_quoted(entry.devig)},"published":{_quoted(entry.published)},"note":"{_hidden(entry, secret)}"'
    if entry.levels == entry.until == "":
        return end + "}"
    if entry.write.format == 1:
        _check_fits_format_1(entry)
    levels = f',"levels":[{entry.levels}]' if entry.levels != "" else ""
    return f"{end}{levels}{_optional(until=entry.until)}}}"


def _hidden(entry: NotedEntry, secret: bytes) -> str:
    """Return what stands in an entry's leaf for its note."""
    return hidden_note(secret, entry.seq, entry.note) if entry.note != "" else ""


def _optional(**texts: str) -> str:
    """Return the keys whose text is not empty, each after a comma."""
    return "".join([f',"{key}":{_quoted(text)}' for key, text in texts.items() if text != ""])


def _kind_and_keys(entry: Header | Declaration | Resolution | Change | Note | Retraction, secret: bytes) -> str:
    if isinstance(entry, Declaration):
        keys = (
            f'"event","event":{entry.event},"name":{_quoted(entry.name)},'
            f'"outcomes":{outcomes_text(entry.outcomes)},"ordered":{"true" if entry.ordered else "false"},'
            f'"title":{_quoted(entry.title)},"closes":{_quoted(entry.closes)},"series":{_quoted(entry.series)},'
            f'"cluster":{_quoted(entry.cluster)},"tags":{tags_text(entry.tags)}'
        )
        if entry.kind != CATEGORICAL:
            keys += f',"type":{_quoted(entry.kind)}'
        if not entry.unit == entry.opens == entry.due == "":
            keys += _optional(unit=entry.unit, opens=entry.opens, due=entry.due)
        return keys + ',"rolling":true' if entry.rolling else keys
    if isinstance(entry, Resolution):
        keys = (
            f'"resolution","event":{entry.event},"name":{_quoted(entry.name)},"outcome":{_quoted(entry.outcome)},'
            f'"basis":"{BASIS[entry.live]}","known":{_quoted(entry.known)},"reason":{_quoted(entry.reason)},'
            f'"note":"{_hidden(entry, secret)}"'
        )
        return keys + _optional(measured=entry.measured) if entry.measured != "" else keys
    if isinstance(entry, Change):
        return (
            f'"change","event":{entry.event},"name":{_quoted(entry.name)},"field":{_quoted(entry.field)},'
            f'"value":{_quoted(entry.value)},"target":{entry.target:d},"reason":{_quoted(entry.reason)}'
        )
    if isinstance(entry, Note):
        return f'"note","event":{entry.event},"name":{_quoted(entry.name)},"note":"{_hidden(entry, secret)}"'
    if isinstance(entry, Retraction):
        return f'"retraction","target":{entry.target:d},"reason":{_quoted(entry.reason)}'
    return f'"ledger","id":{_quoted(entry.id)},"zone":{_quoted(entry.zone)},"metric":{_quoted(entry.metric)}'


@lru_cache(maxsize=4096)
def outcomes_text(outcomes: tuple[str, ...]) -> str:
    """Return an event's outcomes as a JSON array."""
    return f"[{','.join(map(_quoted, outcomes))}]"


@lru_cache(maxsize=4096)
def tags_text(tags: Tags) -> str:
    """Return an event's tags as a JSON object."""
    return "{" + ",".join([f"{_quoted(key)}:{_quoted(value)}" for key, value in tags]) + "}"


@lru_cache(maxsize=4096)
def outcomes_from(text: str) -> tuple[str, ...]:
    """Parse what `outcomes_text` gives."""
    return tuple(json.loads(text))


@lru_cache(maxsize=4096)
def tags_from(text: str) -> Tags:
    """Parse what `tags_text` gives."""
    return tuple(json.loads(text).items())


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    parsed = dict(pairs)
    if len(parsed) != len(pairs):
        raise ValueError("a key appears twice")
    return parsed


class _Decimal(str):
    """A decimal number with the digits that it was written in."""


_JSON = json.JSONDecoder(parse_float=_Decimal, object_pairs_hook=_object_without_repeats)


def decode(leaf: bytes) -> tuple[Entry, str]:
    """Return a leaf's entry without its note, and the hash of that note. A bad leaf raises one of `MALFORMED`."""
    keys = _JSON.decode(leaf.decode())
    write = _write(keys["write"], keys["recorded"], keys["command"], keys.get("author", ""), keys["v"])
    entry = _entry(keys, _whole_number(keys["seq"]), write)
    if write.format == 1:
        _check_fits_format_1(entry)
    return entry, keys.get("note", "")


@lru_cache(maxsize=16, typed=True)
def _write(number: Any, recorded: Any, command: Any, author: Any, version: Any) -> Write:
    _texts(recorded, command, author)
    instant = times.Calendar("UTC").earliest(recorded)
    write = Write(_whole_number(number), instant, command, author, _whole_number(version))
    _check_write_format(write)
    return write


def _whole_number(value: object) -> int:
    if type(value) is not int or not 0 <= value < times.NEVER:
        raise TypeError(f"{value!r} is not a whole number")
    return value


def _texts(*values: Any) -> tuple[Any, ...]:
    """Return the values, having checked that each is text that UTF-8 can hold."""
    "".join(values).encode()
    return values


def _numbers(values: Any) -> str:
    """Return a JSON array of numbers as text joined by commas."""
    if not {_Decimal, int}.issuperset(map(type, values)):
        raise TypeError("a list of numbers holds something else")
    return ",".join(map(str, values))


def _entry(keys: dict[str, Any], seq: int, write: Write) -> Entry:
    kind = keys["kind"]
    if kind == "ledger":
        return Header(seq, write, *_texts(keys["id"], keys["zone"], keys["metric"]))
    if kind == "retraction":
        return Retraction(seq, write, _whole_number(keys["target"]), *_texts(keys["reason"]))
    common = (seq, write, _whole_number(keys["event"]), keys["name"])
    if kind == "forecast":
        _, forecaster, devig, published, until = _texts(
            keys["name"], keys["forecaster"], keys["devig"], keys["published"], keys.get("until", "")
        )
        values, levels = _numbers(keys["values"]), _numbers(keys["levels"]) if "levels" in keys else ""
        live = _IS_LIVE[keys["basis"]]
        return make_forecast((*common, forecaster, live, values, devig, published, "", levels, until))
    _texts(keys["name"])
    if kind == "event":
        outcomes, tags = _texts(*keys["outcomes"]), tuple(_texts(*tag) for tag in keys["tags"].items())
        details = _texts(keys["title"], keys["closes"], keys["series"], keys["cluster"])
        added = _texts(keys.get("type", CATEGORICAL), keys.get("unit", ""), keys.get("opens", ""), keys.get("due", ""))
        ordered, rolling = keys["ordered"] is True, keys.get("rolling") is True
        return Declaration._make((*common, outcomes, ordered, *details, tags, *added, rolling))
    if kind == "resolution":
        outcome, known, reason = _texts(keys["outcome"], keys["known"], keys["reason"])
        (measured,) = _texts(keys.get("measured", ""))
        return Resolution._make((*common, outcome, _IS_LIVE[keys["basis"]], known, reason, "", measured))
    if kind == "change":
        field, value, reason = _texts(keys["field"], keys["value"], keys["reason"])
        return Change._make((*common, field, value, _whole_number(keys["target"]), reason))
    if kind == "note":
        return Note._make((*common, ""))
    raise ValueError(f"there is no {kind!r} entry in this format")
