"""A document for people, before it has a format. All text in it is plain; each format escapes it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

LINES = 50
"""Where a long list is cut short."""

_DISTURBING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Text:
    """A paragraph. A command is never wrapped, so that it can be copied."""

    text: str
    style: Literal["plain", "lead", "heading", "note", "command"] = "plain"


@dataclass(frozen=True)
class Grid:
    """A table. `kinds` has a letter per column: l left, r right, w left and may wrap, p a picture in characters.

    A row with a single cell is a subheading.
    """

    header: Sequence[str]
    kinds: str
    rows: Sequence[Sequence[str]]


Block = Text | Grid


def visible(text: str) -> str:
    """Text with its control characters spelled out, so that they can move no cursor and reverse no line."""
    return _DISTURBING.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def more(shown: int, total: int, how: str) -> list[Block]:
    """Says that a list was cut short, if it was."""
    return [Text(f"Showing {shown:,} of {total:,}. {how}", "note")] if shown < total else []
