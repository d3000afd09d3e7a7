"""CSV, with any of the usual separators."""

import csv
import io
from array import array
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from ledger.core import limits
from ledger.core.claims import Problem
from ledger.core.errors import InvalidInput
from ledger.files.table import HEADER_SEARCH_ROWS, Recognise, Table, check_width, find_header

_SEPARATORS = ",;\t|"
_CHUNK = 2_000


def read(name: str, text: Callable[[], io.TextIOBase], recognise: Recognise) -> Table:
    """The table under the header. `text` opens the file afresh each time."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.TEXT_LENGTH))
    head = list(islice(text(), HEADER_SEARCH_ROWS))
    found = {separator: find_header((_cells(line, separator) for line in head), recognise) for separator in _SEPARATORS}
    separator = max(found, key=lambda separator: found[separator][0])
    above = found[separator][1]
    reader = csv.reader(islice(text(), above, None), delimiter=separator, skipinitialspace=True, strict=True)
    lines, problems, chunk = array("q"), [], []
    line = above + 1
    try:
        header = next(reader, [])
        width = len(header)
        check_width(width, name)
        columns = _Columns(width)
        line = above + reader.line_num + 1
        for row in reader:
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                hint = f"Put quotes around any cell that holds a {separator!r}, such as a decimal comma."
                error = InvalidInput(
                    f"The row has {len(row)} cells, but the header has {width}.", hint, kind="extra cells"
                )
                problems.append(Problem(line, "", error))
            elif row and row != header:
                chunk.append(row if len(row) >= width else row + [""] * (width - len(row)))
                lines.append(line)
                if len(chunk) == _CHUNK:
                    columns.add(chunk)
            line = above + reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            message = f"{name} line {line} has a cell past the limit of {limits.TEXT_LENGTH:,} characters."
            raise InvalidInput(message, "Shorten it, or look for a quote that is never closed.") from None
        message = f"{name} line {line} has a quote that is misplaced or never closed."
        raise InvalidInput(message, 'Put quotes around the whole cell, and write a quote inside it as "".') from None
    columns.add(chunk)
    return Table(name, "line", header, columns.cells.__getitem__, lines, problems)


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


class _Columns:
    """Rows turned into columns a chunk at a time, with equal cells of a chunk sharing one string."""

    def __init__(self, width: int) -> None:
        self.cells: list[list[str]] = [[] for _ in range(width)]

    def add(self, chunk: list[list[str]]) -> None:
        shared: dict[str, str] = {}
        for column, cells in zip(self.cells, zip(*chunk, strict=False), strict=False):
            column.extend(map(shared.setdefault, cells, cells))
        chunk.clear()
