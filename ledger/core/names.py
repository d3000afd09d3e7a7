"""Names, labels and tags: how they are tidied and when two are the same."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ledger.core import limits
from ledger.core.errors import InvalidInput

YES_NO = ("yes", "no")
VOID = "void"
BASELINES = ("uniform", "frequency", "hindsight")
PERIODS = ("year", "month", "week")

Tags = tuple[tuple[str, str], ...]
Pairs = Mapping[str, object] | Sequence[str] | None
"""An option that holds keys and values: a mapping, or `KEY=VALUE` words."""

_TRUTH = dict.fromkeys(("yes", "y", "1", "true"), True) | dict.fromkeys(("no", "n", "0", "false"), False)
_MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "nat", "-")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_HANDLE = re.compile(r"@([0-9]{1,15})")


@lru_cache(maxsize=256)
def key(name: str) -> str:
    """The form in which names are compared: without case, spare spaces or Unicode variants."""
    if name.isascii():
        return " ".join(name.lower().split())
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).split())


def quoted(text: object) -> str:
    """Users' text as it appears in a message."""
    text = str(text)
    return f'"{text}"' if len(text) <= 120 else f'"{text[:117]}..."'


def listed(words: Iterable[object], most: int = 12) -> str:
    """A list for a message, cut short if it is long."""
    found = [str(word) for word in words]
    return ", ".join(found[:most]) + (f" and {len(found) - most:,} more" if len(found) > most else "")


def one_of(option: str, value: Any, allowed: Sequence[str | None]) -> Any:
    """A value that must be among a few."""
    if value not in allowed:
        raise InvalidInput(f"{quoted(value)} is not a value for {option}.", f"Use {listed(filter(None, allowed))}.")
    return value


def counted(n: int, noun: str, plural: str = "") -> str:
    """A number with its noun."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def free_text(text: str, what: str, limit: int = limits.TEXT_LENGTH) -> str:
    """Text as typed, once it is known to be storable."""
    if len(text) > limit:
        message = f"The {what} has {len(text):,} characters; the limit is {limit:,}."
        raise InvalidInput(message, "Shorten it.", kind="too long")
    if not text.isprintable() and _UNSTORABLE.search(text):
        raise InvalidInput(f"The {what} holds bytes that are not text.", "Check the encoding.")
    return text.strip()


def tidy(text: str, what: str) -> str:
    """One line with single spaces; it may be empty."""
    return " ".join(free_text(text, what, limits.NAME_LENGTH).split())


def required(text: str, what: str) -> str:
    """A tidy name that is not empty."""
    name = tidy(text, what)
    if not name:
        raise InvalidInput(f"The {what} is empty.", "Give it a name.", kind=f"no {what}")
    return name


def handle(name: str) -> int | None:
    """The event number in a handle such as `@12`."""
    found = name[:1] == "@" and _HANDLE.fullmatch(name)
    return int(found[1]) if found else None


def forecaster(text: str) -> str:
    """A forecaster's name, which cannot be a baseline's."""
    name = required(text, "forecaster")
    if key(name) in BASELINES:
        raise InvalidInput(f"The name {quoted(name)} is reserved for a baseline.", "Choose another forecaster name.")
    return name


def tag_key(text: str) -> str:
    """A tag's key, which cannot hide `series` or `cluster`."""
    name = required(text, "tag key")
    if key(name) in ("series", "cluster"):
        raise InvalidInput(f"{quoted(name)} cannot be a tag.", f"It is a field of its own: use --{key(name)}.")
    return name


def truth(text: str) -> bool | None:
    """Yes or no in any of the usual spellings."""
    return _TRUTH.get(plain(text))


def is_missing(text: str) -> bool:
    """Whether a cell that should hold a number, a time or an outcome says that there is none."""
    return len(text) < 20 and text.strip().lower() in _MISSING


def plain(text: str) -> str:
    """The key of a label, with `1.0` read as `1`."""
    label = key(text)
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole[1] if whole else label


@lru_cache(maxsize=4096)
def outcomes(labels: tuple[str, ...]) -> tuple[str, ...]:
    """The labels that an event may declare."""
    if len(labels) > limits.OUTCOMES:
        message = f"An event has {len(labels):,} outcomes; the limit is {limits.OUTCOMES:,}."
        raise InvalidInput(message, "Merge the least likely into one.", kind="too many outcomes")
    tidied = tuple(required(label, "outcome label") for label in labels)
    keys = {key(label) for label in tidied}
    if len(tidied) < 2:
        raise InvalidInput("An event needs two or more outcomes.", "Give a chance for each, as in home=0.6 away=0.4.")
    if len(keys) < len(tidied):
        raise InvalidInput(f"An outcome appears twice among {listed(tidied)}.", "Give each outcome once.")
    if VOID in keys:
        raise InvalidInput('"void" cannot be an outcome: it marks an event that is not scored.', "Use another label.")
    return YES_NO if keys == set(YES_NO) else tidied


@lru_cache(maxsize=4096)
def _places(labels: tuple[str, ...]) -> dict[str, int]:
    return {key(label): place for place, label in enumerate(labels)}


@lru_cache(maxsize=4096)
def position(labels: tuple[str, ...], text: str) -> int | None:
    """Which of an event's outcomes `text` names."""
    places = _places(labels)
    found = places.get(key(text), places.get(plain(text)))
    if found is None and len(labels) == 2 and (answer := truth(text)) is not None:
        truths = [truth(label) for label in labels]
        return truths.index(answer) if set(truths) == {True, False} else None
    return found


@lru_cache(maxsize=4096)
def arrangement(given: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, ...] | None:
    """Where each wanted label stands among the given ones, or None if the two sets differ."""
    places = {position(wanted, label): place for place, label in enumerate(given)}
    if None in places or not len(places) == len(given) == len(wanted):
        return None
    return tuple(places[place] for place in range(len(wanted)))


def split_list(text: str) -> tuple[str, ...]:
    """The items of `a, b, "c, d"`."""
    return tuple(item.strip() for item in next(csv.reader([" ".join(text.split())], skipinitialspace=True), []))


def join_list(items: Sequence[str]) -> str:
    """The text that `split_list` reads back as `items`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(items)
    return text.getvalue()


def pairs(given: Pairs, option: str, default: str | None = None) -> list[tuple[str, str]]:
    """Keys with their values, from a mapping or from `KEY=VALUE` words. A bare word takes `default`, if any."""
    if isinstance(given, Mapping):
        return [(str(name).strip(), cell(item)) for name, value in given.items() for item in _several(value)]
    found = []
    for word in _several(given or ()):
        name, equals, value = str(word).partition("=")
        if not name.strip() or (not equals and default is None):
            raise InvalidInput(f"{quoted(word)} is not a value for {option}.", "Write it as KEY=VALUE.")
        found.append((name.strip(), value.strip() if equals else default or ""))
    return found


def tags(given: Pairs) -> Tags:
    """Tags as they are stored. A bare word means `word=yes`."""
    found: dict[str, tuple[str, str]] = {}
    for name, value in pairs(given, "--tag", "yes"):
        tag = (tag_key(name), tidy(value, "tag value"))
        if key(found.setdefault(key(name), tag)[1]) != key(tag[1]):
            raise InvalidInput(f"The tag {quoted(name)} is given two values.", "An event has one value for each key.")
    return tuple(found.values())


def cell(value: object) -> str:
    """A Python value as a person would have typed it."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(float(value))
    return "" if value is None else str(value).strip()


def _several(value: object) -> Iterable[object]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
