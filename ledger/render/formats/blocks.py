"""Paragraphs and tables, before they have a format. All text in them is plain, and each format escapes it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

MAX_ROWS = 50
"""The number of rows after which a long list is cut short."""

_CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Text:
    """A paragraph. One in the "command" style is never wrapped, so that it can be copied.

    "advice" is a note for whoever ran the command, such as a flag to try. Pages leave it out, and commands too.
    """

    text: str
    style: Literal["plain", "lead", "heading", "note", "advice", "command"] = "plain"


@dataclass(frozen=True)
class Column:
    """A column of a table. Make them with `left`, `right`, `wrapping` and `picture`."""

    title: str
    layout: Literal["left", "right", "wrapping", "picture"]


@dataclass(frozen=True)
class Subheading:
    """A row that spans a table and names the rows under it."""

    text: str


class Linked(str):
    """A cell whose first line leads to a `target`. It is plain text except on a page that has addresses for targets."""

    target: object

    def __new__(cls, text: str, target: object = None) -> Self:
        cell = super().__new__(cls, text)
        cell.target = target
        return cell


TableRow = Sequence[str] | Subheading


@dataclass(frozen=True)
class Table:
    """A table, such as `Table(wrapping("event") + right("n", "score"), rows)`. A row has a cell for each column."""

    columns: Sequence[Column]
    rows: Sequence[TableRow]

    def without_pictures(self) -> "Table":
        """Return the table without the columns that need a fixed-width font."""
        kept = [index for index, column in enumerate(self.columns) if column.layout != "picture"]
        rows = [row if isinstance(row, Subheading) else [row[index] for index in kept] for row in self.rows]
        return Table([self.columns[index] for index in kept], rows)

    def linked(self, targets: Iterable[object]) -> "Table":
        """Return the table with the first cell of each row, subheadings aside, leading to the next of some targets."""
        unused = iter(targets)
        rows = [row if isinstance(row, Subheading) else [Linked(row[0], next(unused)), *row[1:]] for row in self.rows]
        return Table(self.columns, rows)


Block = Text | Table


def left(*titles: str) -> list[Column]:
    """Return left-aligned columns whose cells are never wrapped."""
    return [Column(title, "left") for title in titles]


def right(*titles: str) -> list[Column]:
    """Return right-aligned columns, for numbers."""
    return [Column(title, "right") for title in titles]


def wrapping(*titles: str) -> list[Column]:
    """Return left-aligned columns whose cells wrap when the table is too wide."""
    return [Column(title, "wrapping") for title in titles]


def picture(title: str = "") -> list[Column]:
    """Return a column of pictures drawn in characters, which only the terminal shows."""
    return [Column(title, "picture")]


def fact_table(facts: Mapping[str, str | None]) -> Table:
    """Return a table of labels and their values, without the labels whose value is empty."""
    return Table(left("") + wrapping(""), [(label, value) for label, value in facts.items() if value])


def truncation_note(shown: int, total: int, hint: str = "") -> list[Block]:
    """Return a note that a list was cut short, or nothing if it is whole. `hint` says how to see the rest."""
    if shown >= total:
        return []
    return [Text(f"Showing {shown:,} of {total:,}.", "note"), *([Text(hint, "advice")] if hint else [])]


def visible(text: str) -> str:
    """Spell out the control characters in text, so that they can move no cursor and reverse no line."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
