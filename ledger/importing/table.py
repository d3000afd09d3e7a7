"""A table of text, whatever it was read from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ledger.core import limits, names
from ledger.errors import InvalidInput
from ledger.importing.rows import Problem
from ledger.wording import listed, quoted

HEADER_SEARCH_ROWS = 50

Recognise = Callable[[Sequence[str]], int]
"""How many of a row's cells name a column that the import wants."""


class TableBatch(NamedTuple):
    """Some rows of a table: their numbers, and columns by their place in the header.

    A column is a string array with no nulls, unless its source is typed. Then it may also be a bool, int64, float64,
    date32 or microsecond timestamp array, with or without a zone, in which an empty cell or NaN is null.
    """

    rows: NDArray[np.int64]
    columns: dict[int, pa.Array]


@dataclass
class Table:
    """`rows` numbers each row as the user would find it, counting in `unit`."""

    name: str
    unit: str
    header: list[str]
    column: Callable[[int], list[str]]
    rows: Sequence[int]
    problems: list[Problem] = field(default_factory=list)
    passed_over: dict[str, int] = field(default_factory=dict)
    from_workbook: bool = False

    def __post_init__(self) -> None:
        check_width(len(self.header), self.name)
        self.header = [" ".join(unguarded(cell.replace("\ufeff", "")).split()) for cell in self.header]
        self.column = cache(self.column)
        self._places: dict[str, list[int]] = {}
        for place, cell in enumerate(self.header):
            self._places.setdefault(column_key(cell), []).append(place)

    @classmethod
    def of_records(cls, name: str, unit: str, records: Sequence[dict[str, str]], rows: Sequence[int]) -> "Table":
        """From one mapping per row, whose keys may differ."""
        header = list(dict.fromkeys(key for record in records for key in record))
        return cls(name, unit, header, lambda place: [record.get(header[place], "") for record in records], rows)

    def batches(self, places: Sequence[int]) -> Iterator[TableBatch]:
        """Yield these columns, some rows at a time. This may be called again."""
        if self.rows:
            columns = {place: pa.array(self.column(place), pa.string()) for place in places}
            yield TableBatch(np.asarray(self.rows, np.int64), columns)

    def find(self, wanted: str) -> int | None:
        """The place of the column with this name, in any case."""
        places = self._places.get(column_key(wanted), [])
        exact = [place for place in places if self.header[place] == wanted]
        if len(places) > 1 and len(exact) == 1:
            return exact[0]
        if any(self.column(place) != self.column(places[0]) for place in places[1:]):
            raise InvalidInput(f"{self.name} has two columns named {quoted(wanted)}.", "Rename or remove one.")
        return places[0] if places else None

    def require(self, wanted: str) -> int:
        """The place of a column that must be there."""
        place = self.find(wanted)
        if place is None:
            raise InvalidInput(f"{self.name} has no column {quoted(wanted)}.", self.described())
        return place

    def described(self) -> str:
        """Its columns, for a message."""
        return f"Its columns are: {listed(filter(None, self.header), 30)}."

    def keeping(self, kept: Sequence[int]) -> "Table":
        """The rows at these places."""
        return Table(
            self.name, self.unit, self.header, lambda place: list(map(self.column(place).__getitem__, kept)),
            [self.rows[place] for place in kept], self.problems, self.passed_over, self.from_workbook,
        )  # fmt: skip


def column_key(header: str) -> str:
    """The form in which column names are compared: `Tag Season` is `tag_season`."""
    return names.normalize(header.replace("\ufeff", "")).replace(" ", "_")


def check_width(columns: int, name: str) -> None:
    """Refuse a table that is too wide."""
    if columns > limits.COLUMNS:
        raise InvalidInput(f"{name} has {columns:,} columns; the limit is {limits.COLUMNS:,}.", "Use the long form.")


def find_header(rows: Iterable[Sequence[str]], recognise: Recognise) -> tuple[tuple[int, int], int]:
    """How good the best of the first rows is as a header, and its place. With no known name, the fullest is best."""
    best, found = (0, 0), 0
    for place, row in zip(range(HEADER_SEARCH_ROWS), rows, strict=False):
        known = recognise(row[: limits.COLUMNS])
        merit = (known, 0 if known else sum(1 for cell in row if cell.strip()))
        if merit > best:
            best, found = merit, place
    return best, found


_FORMULA_STARTS = tuple("=+-@\t\r")


def guarded(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return "'" + text if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    """The text that `guarded` was given."""
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(_FORMULA_STARTS) else text
