"""CSV, with any of the usual separators.

Arrow reads each block of text that has one whole row to a line. It cannot pad a short row, tell a row's line or refuse
a stray quote, so any other block goes through the standard library's reader.
"""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ledger.arrow import strings
from ledger.core import limits
from ledger.errors import InvalidInput
from ledger.importing.problems import Problem, Problems
from ledger.importing.table import HEADER_SEARCH_ROWS, Recognise, Table, TableBatch, batch_rows, find_header

OpenText = Callable[[], AbstractContextManager[TextIO]]
"""Opens a file's text at its start, with its line ends untouched."""

_SEPARATORS = ",;\t|"
_BLOCK_CHARACTERS = 8_000_000


def read(name: str, open_text: OpenText, recognise: Recognise) -> Table:
    """Return the table under the header."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.TEXT_LENGTH))
    file = _File(name, open_text, recognise)
    return Table(name, "line", file.header, file.batches, file.problems)


class _File:
    """A file whose separator and header have been found."""

    def __init__(self, name: str, open_text: OpenText, recognise: Recognise) -> None:
        self.name, self.open_text, self.problems = name, open_text, Problems()
        with open_text() as text:
            head = list(islice(text, HEADER_SEARCH_ROWS))
            headers = {mark: find_header((_cells(line, mark) for line in head), recognise) for mark in _SEPARATORS}
            self.separator = max(headers, key=lambda mark: headers[mark].merit)
            above = headers[self.separator].place
            rows = self._rows(chain(head[above:], text), above + 1)
            _, self.first_line, self.header = next(rows, (1, 1, []))
        self.header_text = "".join(head[above : self.first_line - 1]).rstrip("\r\n")
        body = head[self.first_line - 1 :] or ["\n"]
        self.line_length = sum(map(len, body)) // len(body)

    def batches(self, places: Sequence[int]) -> Iterator[TableBatch]:
        """Yield the rows under the header, and then set `problems`."""
        line, problems = self.first_line, Problems()
        size = min(batch_rows(len(places)) * self.line_length, _BLOCK_CHARACTERS)
        with self.open_text() as text:
            for _ in range(line - 1):
                text.readline()
            while block := text.read(size - 1) + text.readline():
                end = line + _count_lines(block)
                batch = self._read_tidy(block, range(line, end), places)
                if batch is None:
                    lines = chain(io.StringIO(block, newline=""), text)
                    batch, end = self._read_untidy(lines, range(line, end), places, problems)
                if len(batch.rows):
                    yield TableBatch(
                        batch.rows, {at: pc.ascii_ltrim(cells, " ") for at, cells in batch.columns.items()}
                    )
                line = end
        self.problems.by_code = problems.by_code

    def _read_tidy(self, block: str, lines: range, places: Sequence[int]) -> TableBatch | None:
        """Read a block in which each line is a whole row or empty. Return None for any other."""
        if self.header_text in block or block[0] == "\ufeff":  # Arrow would drop that character.
            return None
        if '"' in block and not self._has_plain_quotes(block):
            return None
        data, wanted = block.encode(), [str(place) for place in dict.fromkeys(places)] or ["0"]
        every = [str(place) for place in range(len(self.header))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=every, use_threads=False, block_size=min(len(data) + 1, 1 << 30)),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        rows = np.arange(lines.start, lines.stop, dtype=np.int64)
        if table.num_rows < len(rows):
            rows = rows[np.fromiter(map(bool, data.splitlines()), bool)]
        if table.num_rows != len(rows):
            return None
        return TableBatch(rows, {place: table[str(place)].combine_chunks() for place in places})

    def _has_plain_quotes(self, block: str) -> bool:
        """Whether every quote is around a whole cell of one line, or doubled inside one."""
        ends = rf"{self.separator}\r\n"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{ends}]*)'
        pattern = rf"\A{cell}(?:[{ends}]{cell})*\z"
        return bool(pc.match_substring_regex(strings([block]).view(pa.binary()), pattern)[0].as_py())

    def _read_untidy(
        self, text: Iterator[str], lines: range, places: Sequence[int], problems: Problems
    ) -> tuple[TableBatch, int]:
        """Read the rows that start on these lines. Also return the line that follows the last of them."""
        kept: list[str] = []
        numbers, width, end = [], len(self.header), lines.stop
        for line, end, row in self._rows(text, lines.start):
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                problems.add([Problem(0, line, "", self._extra_cells(len(row)))])
            elif row and (row[0].lstrip("\ufeff") != self.header[0] or row[1:] != self.header[1:]):
                row += [""] * (width - len(row))
                numbers.append(line)
                kept += map(row.__getitem__, places)
            if end >= lines.stop:
                break
        columns = {place: strings(kept[at :: len(places)]) for at, place in enumerate(places)}
        return TableBatch(np.array(numbers, np.int64), columns), end

    def _rows(self, text: Iterator[str], first_line: int) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the line on which each row starts, the line after it, and its cells."""
        reader, line = csv.reader(text, delimiter=self.separator, skipinitialspace=True, strict=True), first_line
        try:
            for row in reader:
                yield line, (line := first_line + reader.line_num), row
        except csv.Error as error:
            if "limit" in str(error):
                message = f"{self.name} line {line} has a cell past the limit of {limits.TEXT_LENGTH:,} characters."
                raise InvalidInput(message, "Shorten it, or look for a quote that is never closed.") from None
            message = f"{self.name} line {line} has a quote that is misplaced or never closed."
            raise InvalidInput(
                message, 'Put quotes around the whole cell, and write a quote inside it as "".'
            ) from None

    def _extra_cells(self, cells: int) -> InvalidInput:
        message = f"The row has {cells} cells, but the header has {len(self.header)}."
        hint = f"Put quotes around any cell that holds a {self.separator!r}, such as a decimal comma."
        return InvalidInput(message, hint, code="extra_cells")


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _count_lines(block: str) -> int:
    lone_returns = block.count("\r") - block.count("\r\n") if "\r" in block else 0
    return block.count("\n") + lone_returns + (block[-1] not in "\r\n")
