"""Format 1 of an entry's canonical bytes: one line of JSON, which is a leaf of the Merkle tree.

Proofs rest on these bytes, so they never change. A new format takes a new "v".
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from json.encoder import encode_basestring as _text
from typing import Any

from ledger.core import times
from ledger.core.entries import Change, Declaration, Entry, Forecast, Header, Resolution, Retraction, Write
from ledger.core.names import Tags

FORMAT = 1

SALT_DIGITS = 32
_SALT_BLOCK = 64
_BASES = {True: "live", False: "history"}


def note_salt(secret: bytes, seq: int) -> str:
    """The salt under which an entry's note is hashed."""
    return hashlib.shake_256(b"%b note %d" % (secret, seq)).hexdigest(SALT_DIGITS // 2)


def note_hash(salt: str, note: str) -> str:
    """What stands in a leaf for a private note."""
    return hashlib.sha256((salt + note).encode()).hexdigest()


def leaves(write: Write, secret: bytes, entries: Iterable[Entry]) -> Iterator[bytes]:
    """The canonical bytes of entries of one write."""
    recorded = times.format_instant(write.recorded)
    shared = f',"write":{write.number},"recorded":"{recorded}","command":{_text(write.command)},"salt":"'
    version, block, salts = f'{{"v":{FORMAT},"seq":', -1, ""
    about, about_text = None, ""
    for entry in entries:
        seq = entry[0]
        if seq // _SALT_BLOCK != block:
            block = seq // _SALT_BLOCK
            salts = hashlib.shake_256(b"%b entry %d" % (secret, block)).hexdigest(_SALT_BLOCK * SALT_DIGITS // 2)
        start = seq % _SALT_BLOCK * SALT_DIGITS
        salt = salts[start : start + SALT_DIGITS]
        if not isinstance(entry, Forecast):
            yield f'{version}{seq}{shared}{salt}","kind":{_body(entry, secret)}}}'.encode()
            continue
        # Most entries are forecasts, so the parts that they repeat are put together once.
        _, _, event, name, forecaster, live, values, devig, published, note = entry[:10]
        if about != (event, name):
            about, about_text = (event, name), f'","kind":"forecast","event":{event},"name":{_text(name)},"forecaster":'
        if devig == published == note == "":
            rest = _PLAIN_END
        else:
            rest = _end(devig, published, note_hash(note_salt(secret, seq), note) if note != "" else "")
        yield f"{version}{seq}{shared}{salt}{about_text}{_text(forecaster)}{_BASIS[live]}{values}{rest}".encode()


def _end(devig: str, published: str, note: str) -> str:
    return f'],"devig":{_text(devig)},"published":{_text(published)},"note":"{note}"}}'


_PLAIN_END = _end("", "", "")
_BASIS = {live: f',"basis":"{basis}","values":[' for live, basis in _BASES.items()}


def _body(entry: Header | Declaration | Resolution | Change | Retraction, secret: bytes) -> str:
    if isinstance(entry, Declaration):
        return (
            f'"event","event":{entry.event},"name":{_text(entry.name)},'
            f'"outcomes":{outcomes_text(entry.outcomes)},"ordered":{"true" if entry.ordered else "false"},'
            f'"title":{_text(entry.title)},"closes":{_text(entry.closes)},"series":{_text(entry.series)},'
            f'"cluster":{_text(entry.cluster)},"tags":{tags_text(entry.tags)}'
        )
    if isinstance(entry, Resolution):
        return (
            f'"resolution","event":{entry.event},"name":{_text(entry.name)},"outcome":{_text(entry.outcome)},'
            f'"basis":"{_BASES[entry.live]}","known":{_text(entry.known)},"reason":{_text(entry.reason)},'
            f'"note":"{note_hash(note_salt(secret, entry.seq), entry.note) if entry.note != "" else ""}"'
        )
    if isinstance(entry, Change):
        return (
            f'"change","event":{entry.event},"name":{_text(entry.name)},"field":{_text(entry.field)},'
            f'"value":{_text(entry.value)},"target":{entry.target:d},"reason":{_text(entry.reason)}'
        )
    if isinstance(entry, Retraction):
        return f'"retraction","target":{entry.target:d},"reason":{_text(entry.reason)}'
    return f'"ledger","id":{_text(entry.id)},"zone":{_text(entry.zone)},"metric":{_text(entry.metric)}'


@lru_cache(maxsize=4096)
def outcomes_text(outcomes: tuple[str, ...]) -> str:
    """An event's outcomes as a JSON array."""
    return f"[{','.join(map(_text, outcomes))}]"


@lru_cache(maxsize=4096)
def tags_text(tags: Tags) -> str:
    """An event's tags as a JSON object."""
    return "{" + ",".join([f"{_text(key)}:{_text(value)}" for key, value in tags]) + "}"


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) != len(pairs):
        raise ValueError("a key appears twice")
    return found


class _Number(str):
    """A decimal number with the digits it was written in."""


class Decoder:
    """Reads leaves back. Anything malformed raises ValueError, KeyError or TypeError."""

    def __init__(self) -> None:
        self._json = json.JSONDecoder(parse_float=_Number, object_pairs_hook=_unique)
        self._shared, self._write = (-1, "", ""), Write(0, 0, "")
        self._calendar = times.Calendar("UTC")

    def __call__(self, leaf: bytes) -> tuple[Entry, str]:
        """An entry without its note, and the hash of that note."""
        item = self._json.decode(leaf.decode())
        if item["v"] != FORMAT:
            raise ValueError(f"format {item['v']} is not known to this version")
        number, (recorded, command) = _whole(item["write"]), _texts(item, "recorded", "command")
        if self._shared != (number, recorded, command):
            self._shared = number, recorded, command
            self._write = Write(number, self._calendar.earliest(recorded), command)
        return _entry(item, _whole(item["seq"]), self._write), item.get("note", "")


def _whole(value: object) -> int:
    if type(value) is not int or not 0 <= value < times.NEVER:
        raise TypeError(f"{value!r} is not a whole number")
    return value


def _texts(item: Any, *keys: Any) -> Any:
    found = [item[key] for key in keys]
    "".join(found).encode()
    return found


def _entry(item: dict[str, Any], seq: int, write: Write) -> Entry:
    kind = item["kind"]
    if kind == "ledger":
        return Header(seq, write, *_texts(item, "id", "zone", "metric"))
    if kind == "retraction":
        return Retraction(seq, write, _whole(item["target"]), *_texts(item, "reason"))
    event, (name,) = _whole(item["event"]), _texts(item, "name")
    if kind == "event":
        outcomes = tuple(_texts(item["outcomes"], *range(len(item["outcomes"]))))
        tags = tuple(zip(item["tags"], _texts(item["tags"], *item["tags"]), strict=True))
        title, closes, series, cluster = _texts(item, "title", "closes", "series", "cluster")
        return Declaration(
            seq, write, event, name, outcomes, item["ordered"] is True, title, closes, series, cluster, tags
        )
    if kind == "change":
        field, value, reason = _texts(item, "field", "value", "reason")
        return Change(seq, write, event, name, field, value, _whole(item["target"]), reason)
    live = {"live": True, "history": False}[item["basis"]]
    if kind == "resolution":
        outcome, known, reason = _texts(item, "outcome", "known", "reason")
        return Resolution(seq, write, event, name, outcome, live, known, reason, "")
    if kind != "forecast" or any(type(value) not in (_Number, int) for value in item["values"]):
        raise ValueError(f"it is no {kind!r} entry of this format")
    forecaster, devig, published = _texts(item, "forecaster", "devig", "published")
    return Forecast(seq, write, event, name, forecaster, live, ",".join(map(str, item["values"])), devig, published, "")
