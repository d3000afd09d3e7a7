"""Find unresolved events whose result was just imported under another name, as after a postponement or a typo."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ledger.core import names
from ledger.core.entries import Write
from ledger.core.state import Event
from ledger.core.times import DAY, NEVER

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d\d(?:\d\d)?")
_NUMBER = re.compile(r"\d+")
_MOST_PAIRS = 20_000_000
_LIKENESS = 80
_LONGEST_DELAY, _BROUGHT_FORWARD = 200 * DAY, 14 * DAY


@dataclass(frozen=True)
class PossibleDuplicate:
    """`event` is unresolved and holds forecasts; `result` has just been resolved."""

    event: str
    result: str


def find(waiting: Sequence[Event], results: Sequence[Event], write: Write) -> list[PossibleDuplicate]:
    """Find each event's likeliest result: the same name on another day, or a like new name on the same day."""
    from rapidfuzz import fuzz, process

    by_words: dict[str, list[Event]] = {}
    by_numbers: dict[tuple[str, ...], dict[int, str]] = {}
    for place, result in enumerate(results):
        by_words.setdefault(_words(result), []).append(result)
        if result.declaration.write == write:
            by_numbers.setdefault(_numbers(result), {})[place] = _words(result)
    found, budget = [], _MOST_PAIRS
    for event in waiting:
        near = by_numbers.get(_numbers(event), {})
        budget -= len(near)
        alike = process.extract(_words(event), near, scorer=fuzz.ratio, score_cutoff=55, limit=5) if budget > 0 else []
        respelled = [
            results[place]
            for words, score, place in alike
            if score >= _LIKENESS or _one_side_differs(_words(event), words)
        ]
        moved = sorted(by_words.get(_words(event), ()), key=lambda other: abs(other.closes_at - event.closes_at))
        moved = [other for other in moved[:1] if _could_have_moved(event, other, write)]
        if match := next(
            (other for other in respelled + moved if names.arrangement(other.outcomes, event.outcomes)), None
        ):
            found.append(PossibleDuplicate(event.name, match.name))
    return found


def _words(event: Event) -> str:
    return " ".join(_DATE.sub("", names.normalize(event.name)).split())


def _numbers(event: Event) -> tuple[str, ...]:
    """Names that differ in a date, or are `ticket 17` and `ticket 18`, are not spellings of one another."""
    return tuple(_DATE.findall(event.name) or _NUMBER.findall(event.name))


def _one_side_differs(a: str, b: str) -> bool:
    """Whether two fixtures share their first or their last team."""
    sides = [re.split(r" (?:v|vs\.?|at|@|-) ", words) for words in (a, b)]
    return len(sides[0]) == len(sides[1]) == 2 and (sides[0][0] == sides[1][0] or sides[0][1] == sides[1][1])


def _could_have_moved(event: Event, other: Event, write: Write) -> bool:
    """Last season's meeting of the same teams is not this one's replay."""
    new = other.declaration.write == write
    if NEVER in (event.closes_at, other.closes_at):
        return new
    earliest = -_BROUGHT_FORWARD if new else 0
    return earliest <= other.closes_at - event.closes_at <= _LONGEST_DELAY
