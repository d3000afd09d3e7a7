"""The two sides in a fixture's name, such as `2027-01-09 Ash v Bay`."""

import re

from ledger.core import names

DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d\d(?:\d\d)?")
_VERSUS = re.compile(r" (?:v|vs\.?|-) ")
_AWAY_AT_HOME = re.compile(r" (?:at|@) ")


def without_date(name: str) -> str:
    """Return a name, normalized, without any date in it."""
    return " ".join(DATE.sub("", names.normalize(name)).split())


def sides(name: str) -> tuple[str, ...]:
    """Return the home side and the away side, or nothing if the name is no fixture's."""
    words = without_date(name)
    pair = _VERSUS.split(words) if _VERSUS.search(words) else _AWAY_AT_HOME.split(words)[::-1]
    return tuple(pair) if len(pair) == 2 else ()


def share_a_side(first: str, second: str) -> bool:
    """Return whether two fixtures have the same home side or the same away side."""
    return any(ours == theirs for ours, theirs in zip(sides(first), sides(second), strict=False))


def are_reversed(first: str, second: str) -> bool:
    """Return whether the home side of one fixture is the away side of the other."""
    return any(ours == theirs for ours, theirs in zip(sides(first), sides(second)[::-1], strict=False))


def are_named_by(name: str, outcomes: tuple[str, ...]) -> bool:
    """Return whether outcomes name a side outright, where `home` or `yes` would depend on the order of the sides."""
    return any(names.normalize(label) in sides(name) for label in outcomes)
