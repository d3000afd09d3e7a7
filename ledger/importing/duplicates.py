"""Find unresolved events whose result was just imported under another name, as after a postponement or a typo."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ledger.core import names, sides
from ledger.core.state import Event
from ledger.core.times import DAY, NEVER

MOST_RESULTS = 200_000
"""How many of an import's results are looked through."""

_NUMBER = re.compile(r"\d+")
_PADDING = re.compile(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0+(?![\d.])")
_MOST_PAIRS = 20_000_000
_LIKENESS = 80
_LONGEST_DELAY, _BROUGHT_FORWARD = 200 * DAY, 14 * DAY

Cause = Literal["zeros", "spelling", "date", "reversed"]


class Result(NamedTuple):
    """An event that an import gave an outcome. It `is_new` if the ledger did not have it."""

    name: str
    closes_at: int
    outcomes: tuple[str, ...]
    is_new: bool


@dataclass(frozen=True)
class PossibleDuplicate:
    """`event` is unresolved and holds forecasts; `result` is the name under which an import gave an outcome.

    The `cause` is that they differ in `zeros` (007, 7 and 7.0), `spelling` or `date`, or have their sides `reversed`.
    """

    event: str
    result: str
    cause: Cause


def find(waiting: Sequence[Event], results: Sequence[Result]) -> list[PossibleDuplicate]:
    """Find each waiting event's likeliest result."""
    search = _Search(results)
    matches = (
        next(
            (
                PossibleDuplicate(event.name, result.name, cause)
                for result, cause in search.candidates(event)
                if not result.outcomes or names.arrangement(result.outcomes, event.outcomes)
            ),
            None,
        )
        for event in waiting
    )
    return list(filter(None, matches))


class _Search:
    def __init__(self, results: Sequence[Result]) -> None:
        self._pairs_left = _MOST_PAIRS
        self._by_words: dict[str, list[Result]] = {}
        self._new_by_numbers: dict[tuple[str, ...], dict[Result, str]] = {}
        self._new_unpadded: dict[str, Result] = {}
        self._new_by_sides: dict[tuple[tuple[str, ...], tuple[str, ...]], Result] = {}
        for result in results:
            words, numbers = sides.without_date(result.name), _numbers(result.name)
            self._by_words.setdefault(words, []).append(result)
            if result.is_new:
                self._new_by_numbers.setdefault(numbers, {})[result] = words
                self._new_unpadded[_unpadded(result.name)] = result
                self._new_by_sides[numbers, sides.sides(words)] = result

    def candidates(self, event: Event) -> Iterator[tuple[Result, Cause]]:
        """Yield the results that may be an event's, the likeliest first."""
        from rapidfuzz import fuzz, process

        name, words, numbers = event.name, sides.without_date(event.name), _numbers(event.name)
        if padded := self._new_unpadded.get(_unpadded(name)):
            yield padded, "zeros"
        if sides.sides(name) and (other_way := self._new_by_sides.get((numbers, sides.sides(name)[::-1]))):
            yield other_way, "reversed"
        same_day = self._new_by_numbers.get(numbers, {})
        self._pairs_left -= len(same_day)
        if self._pairs_left > 0:
            for _, score, result in process.extract(words, same_day, scorer=fuzz.ratio, score_cutoff=55, limit=5):
                if score >= _LIKENESS or sides.share_a_side(name, result.name):
                    yield result, "reversed" if sides.are_reversed(name, result.name) else "spelling"
        nearest = min(
            self._by_words.get(words, ()), key=lambda other: abs(other.closes_at - event.closes_at), default=None
        )
        if nearest and _could_have_moved(event, nearest):
            yield nearest, "date"


def _unpadded(name: str) -> str:
    return _PADDING.sub("", names.normalize(name))


def _numbers(name: str) -> tuple[str, ...]:
    """Names that differ in a date, or are `ticket 17` and `ticket 18`, are not spellings of one another."""
    return tuple(sides.DATE.findall(name) or _NUMBER.findall(name))


def _could_have_moved(event: Event, result: Result) -> bool:
    """Last season's meeting of the same teams is not this one's replay."""
    if NEVER in (event.closes_at, result.closes_at):
        return result.is_new
    earliest = -_BROUGHT_FORWARD if result.is_new else 0
    return earliest <= result.closes_at - event.closes_at <= _LONGEST_DELAY
