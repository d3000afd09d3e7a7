"""Names, labels and tags: how they are tidied and when two are the same."""

import re
import unicodedata
from functools import lru_cache

from ledger.core import limits
from ledger.errors import InvalidInput, option
from ledger.wording import listed, quoted

YES_NO = ("yes", "no")
VOID = "void"
BASELINES = ("uniform", "frequency", "hindsight")

Tags = tuple[tuple[str, str], ...]

_TRUTH = dict.fromkeys(("yes", "y", "1", "true"), True) | dict.fromkeys(("no", "n", "0", "false"), False)
_MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "nat", "-")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(?P<digits>-?\d+)[.,]0+")
_HANDLE = re.compile(r"@(?P<number>[0-9]{1,15})")


@lru_cache(maxsize=256)
def normalize(name: str) -> str:
    """The form in which names are compared: without case, spare spaces or Unicode variants."""
    if name.isascii():
        return " ".join(name.lower().split())
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).split())


def free_text(text: str, what: str, limit: int = limits.TEXT_LENGTH) -> str:
    """Text as typed, once it is known to be storable."""
    if len(text) > limit:
        message = f"The {what} has {len(text):,} characters; the limit is {limit:,}."
        raise InvalidInput(message, "Shorten it.", code="too_long")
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
        raise InvalidInput(f"The {what} is empty.", "Give it a name.", code=f"no_{what}".replace(" ", "_"))
    return name


def handle(name: str) -> int | None:
    """The event number in a handle such as `@12`."""
    match = name[:1] == "@" and _HANDLE.fullmatch(name)
    return int(match["number"]) if match else None


def forecaster(text: str) -> str:
    """A forecaster's name, which cannot be a baseline's."""
    name = required(text, "forecaster")
    if normalize(name) in BASELINES:
        raise InvalidInput(f"The name {quoted(name)} is reserved for a baseline.", "Choose another forecaster name.")
    return name


def tag_key(text: str) -> str:
    """A tag's key, which cannot hide `series` or `cluster`."""
    name = required(text, "tag key")
    if normalize(name) in ("series", "cluster"):
        raise InvalidInput(
            f"{quoted(name)} cannot be a tag.", f"It is a field of its own: use {option(normalize(name))}."
        )
    return name


def truth(text: str) -> bool | None:
    """Yes or no in any of the usual spellings."""
    return _TRUTH.get(plain(text))


def is_missing(text: str) -> bool:
    """Whether a cell that should hold a number, a time or an outcome says that there is none."""
    return len(text) < 20 and text.strip().lower() in _MISSING


def plain(text: str) -> str:
    """The key of a label, with `1.0` read as `1`."""
    label = normalize(text)
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole["digits"] if whole else label


@lru_cache(maxsize=4096)
def outcomes(labels: tuple[str, ...]) -> tuple[str, ...]:
    """The labels that an event may declare."""
    if len(labels) > limits.OUTCOMES:
        message = f"An event has {len(labels):,} outcomes; the limit is {limits.OUTCOMES:,}."
        raise InvalidInput(message, "Merge the least likely into one.", code="too_many_outcomes")
    tidied = tuple(required(label, "outcome label") for label in labels)
    keys = {normalize(label) for label in tidied}
    if len(tidied) < 2:
        raise InvalidInput("An event needs two or more outcomes.", "Give a chance for each, as in home=0.6 away=0.4.")
    if len(keys) < len(tidied):
        raise InvalidInput(f"An outcome appears twice among {listed(tidied)}.", "Give each outcome once.")
    if VOID in keys:
        raise InvalidInput('"void" cannot be an outcome: it marks an event that is not scored.', "Use another label.")
    return YES_NO if keys == set(YES_NO) else tidied


@lru_cache(maxsize=4096)
def _positions(labels: tuple[str, ...]) -> dict[str, int]:
    return {normalize(label): index for index, label in enumerate(labels)}


@lru_cache(maxsize=4096)
def position(labels: tuple[str, ...], text: str) -> int | None:
    """Which of an event's outcomes `text` names."""
    positions = _positions(labels)
    index = positions.get(normalize(text), positions.get(plain(text)))
    if index is None and len(labels) == 2 and (answer := truth(text)) is not None:
        truths = [truth(label) for label in labels]
        return truths.index(answer) if set(truths) == {True, False} else None
    return index


@lru_cache(maxsize=4096)
def arrangement(given: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, ...] | None:
    """Where each wanted label stands among the given ones, or None if the two sets differ."""
    positions = {position(wanted, label): index for index, label in enumerate(given)}
    if None in positions or not len(positions) == len(given) == len(wanted):
        return None
    return tuple(positions[index] for index in range(len(wanted)))
