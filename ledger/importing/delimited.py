"""CSV, with any of the usual separators."""

import csv
import io
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, islice

from ledger.core import limits
from ledger.errors import InvalidInput
from ledger.importing.rows import Problem
from ledger.importing.table import HEADER_SEARCH_ROWS, Recognise, Table, check_width, find_header

_SEPARATORS = ",;\t|"
_CHUNK = 1_000


def read(name: str, text: Callable[[], io.TextIOBase], recognise: Recognise) -> Table:
    """The table under the header. `text` opens the file afresh each time."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.TEXT_LENGTH))
    head = list(islice(text(), HEADER_SEARCH_ROWS))
    found = {separator: find_header((_cells(line, separator) for line in head), recognise) for separator in _SEPARATORS}
    separator = max(found, key=lambda separator: found[separator][0])
    above = found[separator][1]
    reader = csv.reader(islice(text(), above, None), delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    chunk: list[list[str]] = []
    try:
        body = _Body(next(reader, []), separator)
        check_width(len(body.header), name)
        while True:
            line, chunk = above + reader.line_num + 1, []
            chunk.extend(islice(reader, _CHUNK))
            if not chunk:
                return Table(name, "line", body.header, body.columns.__getitem__, body.lines, body.problems)
            one_line_each = line + len(chunk) == above + reader.line_num + 1
            body.add(chunk, list(range(line, line + len(chunk))) if one_line_each else _starts(line, chunk))
    except csv.Error as error:
        where = f"{name} line {_starts(line, chunk)[-1]}"
        if "limit" in str(error):
            message = f"{where} has a cell past the limit of {limits.TEXT_LENGTH:,} characters."
            raise InvalidInput(message, "Shorten it, or look for a quote that is never closed.") from None
        message = f"{where} has a quote that is misplaced or never closed."
        raise InvalidInput(message, 'Put quotes around the whole cell, and write a quote inside it as "".') from None


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _starts(first: int, rows: list[list[str]]) -> list[int]:
    """The line on which each row starts, and then the next, where quoted cells hold line breaks."""
    texts = map(" ".join, rows)
    return list(accumulate((1 + t.count("\n") + t.count("\r") - t.count("\r\n") for t in texts), initial=first))


class _Body:
    """Rows turned into columns a chunk at a time."""

    def __init__(self, header: list[str], separator: str) -> None:
        self.header, self.separator = header, separator
        self.columns: list[list[str]] = [[] for _ in header]
        self.lines: list[int] = []
        self.problems: list[Problem] = []

    def add(self, rows: list[list[str]], lines: list[int]) -> None:
        if set(map(len, rows)) != {len(self.header)} or self.header in rows:
            kept = [(self._padded(row), line) for row, line in zip(rows, lines, strict=False) if self._fits(row, line)]
            rows, lines = [row for row, _ in kept], [line for _, line in kept]
        self.lines += lines[: len(rows)]
        for column, cells in zip(self.columns, zip(*rows, strict=False), strict=False):
            # Where cells repeat, they share one string.
            shared: dict[str, str] = {}
            column.extend(map(shared.setdefault, cells, cells) if len(set(cells[:50])) < 50 else cells)

    def _fits(self, row: list[str], line: int) -> bool:
        if not any(cell.strip() for cell in row[len(self.header) :]):
            return bool(row) and row != self.header
        message = f"The row has {len(row)} cells, but the header has {len(self.header)}."
        hint = f"Put quotes around any cell that holds a {self.separator!r}, such as a decimal comma."
        self.problems.append(Problem(line, "", InvalidInput(message, hint, code="extra_cells")))
        return False

    def _padded(self, row: list[str]) -> list[str]:
        return row + [""] * (len(self.header) - len(row))
