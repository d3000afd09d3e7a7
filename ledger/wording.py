"""Pieces of messages."""

from collections.abc import Iterable


def quoted(text: object) -> str:
    """Users' text as it appears in a message."""
    text = str(text)
    return f'"{text}"' if len(text) <= 120 else f'"{text[:117]}..."'


def listed(words: Iterable[object], most: int = 12) -> str:
    """A list for a message, cut short if it is long."""
    found = [str(word) for word in words]
    return ", ".join(found[:most]) + (f" and {len(found) - most:,} more" if len(found) > most else "")


def counted(n: int, noun: str, plural: str = "") -> str:
    """A number with its noun."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"
