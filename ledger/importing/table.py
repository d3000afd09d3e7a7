"""A table that is read in batches of columns, whatever its source."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ledger.core import limits, names
from ledger.errors import InvalidInput
from ledger.importing.problems import Problems
from ledger.wording import listed, quoted

HEADER_SEARCH_ROWS = 50
BATCH_ROWS = 100_000
BATCH_CELLS = 4_000_000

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
    """A header, and rows that are numbered as the user would find them, counting in `unit`.

    `batches` takes the places of some columns and yields them, some rows at a time. It may be called again, and yields
    no empty batch. `problems` and `passed_over` hold the rows that it leaves out, and are complete after one full pass.
    """

    name: str
    unit: str
    header: list[str]
    batches: Callable[[Sequence[int]], Iterator[TableBatch]]
    problems: Problems = field(default_factory=Problems)
    passed_over: dict[str, int] = field(default_factory=dict)
    from_workbook: bool = False

    def __post_init__(self) -> None:
        check_width(len(self.header), self.name)
        self.header = [" ".join(unguarded(cell.lstrip("\ufeff")).split()) for cell in self.header]
        self._places: dict[str, list[int]] = {}
        for place, cell in enumerate(self.header):
            self._places.setdefault(column_key(cell), []).append(place)

    def find(self, wanted: str) -> int | None:
        """The place of the column with this name, in any case."""
        places = self._places.get(column_key(wanted), [])
        exact = [place for place in places if self.header[place] == wanted]
        if len(places) > 1 and len(exact) == 1:
            return exact[0]
        for batch in self.batches(places) if len(places) > 1 else ():
            if not all(column.equals(batch.columns[places[0]]) for column in batch.columns.values()):
                raise InvalidInput(f"{self.name} has two columns named {quoted(wanted)}.", "Rename or remove one.")
        return places[0] if places else None

    def require(self, wanted: str) -> int:
        """The place of a column that must be there."""
        place = self.find(wanted)
        if place is None:
            raise InvalidInput(f"{self.name} has no column {quoted(wanted)}.", self.described())
        return place

    def release(self) -> None:
        """Let go of the rows, and so of their file. An import may have more files than can be open at once."""
        del self.batches

    def described(self) -> str:
        """Its columns, for a message."""
        return f"Its columns are: {listed(filter(None, self.header), 30)}."


def batch_rows(columns: int) -> int:
    """How many rows make a batch of this many columns."""
    return max(1, min(BATCH_ROWS, BATCH_CELLS // max(1, columns)))


def column_key(header: str) -> str:
    """The form in which column names are compared: `Tag Season` is `tag_season`."""
    return names.normalize(header.replace("\ufeff", "")).replace(" ", "_")


def check_width(columns: int, name: str) -> None:
    """Refuse a table that is too wide."""
    if columns > limits.COLUMNS:
        raise InvalidInput(f"{name} has {columns:,} columns; the limit is {limits.COLUMNS:,}.", "Use the long form.")


class HeaderRow(NamedTuple):
    """A candidate for the header: its place among the rows, and its numbers of known names and of filled cells."""

    place: int
    known: int
    filled: int

    @property
    def merit(self) -> tuple[int, int]:
        """The row with most known names is best; where none has any, the fullest."""
        return self.known, 0 if self.known else self.filled


def find_header(rows: Iterable[Sequence[str]], recognise: Recognise) -> HeaderRow:
    """Return the best header among the first rows."""
    candidates = (
        HeaderRow(place, recognise(row[: limits.COLUMNS]), sum(1 for cell in row if cell.strip()))
        for place, row in zip(range(HEADER_SEARCH_ROWS), rows, strict=False)
    )
    return max(candidates, key=lambda row: row.merit, default=HeaderRow(0, 0, 0))


_FORMULA_STARTS = tuple("=+-@\t\r")


def guarded(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return "'" + text if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    """The text that `guarded` was given."""
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(_FORMULA_STARTS) else text
