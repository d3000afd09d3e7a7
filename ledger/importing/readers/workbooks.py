"""Spreadsheets."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from ledger.arrow import strings
from ledger.core import limits, names
from ledger.errors import InvalidInput, option
from ledger.importing.readers.content import Content
from ledger.importing.readers.typed import cell_text
from ledger.importing.table import HeaderRow, Recognise, Table, TableBatch, batch_rows, find_header
from ledger.wording import listed, quoted

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,8})"')
_REFERENCE = re.compile(rb"""(<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r=["'])([A-Z]{0,3})(\d{1,8})(?=["'])""")
_SMALL_SHEET_CELLS = 100_000
_ROWS_AS_OBJECTS = 20_000


class _Candidate(NamedTuple):
    sheet: CalamineSheet
    header: HeaderRow


def read(name: str, content: Content, recognise: Recognise, title: str | None) -> Table:
    """Return the sheet with this title, or else the one whose header fits."""
    file, row_numbers = _without_gaps(name, content)
    try:
        sheet, header_row = _choose_sheet(name, CalamineWorkbook.from_filelike(file), recognise, title)
    except CalamineError as error:
        raise InvalidInput(f"{name} cannot be read as a spreadsheet: {error}.", "Save it as xlsx or CSV.") from None
    header = list(map(_text, next(islice(_rows(sheet), header_row.place, None), [])))
    while header and not header[-1]:
        header.pop()

    def batches(places: Sequence[int]) -> Iterator[TableBatch]:
        body = islice(enumerate(_rows(sheet)), header_row.place + 1, None)
        filled = ((at, row) for at, row in body if row.count("") < len(row) and row[: len(header)] != header)
        while chunk := list(islice(filled, min(batch_rows(sheet.width), _ROWS_AS_OBJECTS))):
            numbers = np.array([row_numbers[at] if at < len(row_numbers) else at + 1 for at, _ in chunk], np.int64)
            yield TableBatch(numbers, {place: strings([_text(row[place]) for _, row in chunk]) for place in places})

    return Table(name, "row", header, batches, from_workbook=True)


def _choose_sheet(name: str, workbook: CalamineWorkbook, recognise: Recognise, wanted: str | None) -> _Candidate:
    best, fitting = None, []
    for title in workbook.sheet_names:
        if wanted is None or names.normalize(title) == names.normalize(wanted):
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            header = find_header((list(map(_text, row)) for row in _rows(sheet)), recognise)
            if header.known > 1:
                fitting.append(title)
            if best is None or header.merit > best.header.merit:
                best = _Candidate(sheet, header)
    if best is None:
        raise InvalidInput(f"{name} has no sheet {quoted(wanted)}.", f"Its sheets are {listed(workbook.sheet_names)}.")
    if len(fitting) > 1:
        message = f"{name} has several sheets that fit: {listed(fitting)}."
        raise InvalidInput(message, f"Choose one with {option('sheet')}.")
    return best


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Return a sheet's rows, from row 1."""
    return sheet.iter_rows(preserve_errors=True) if sheet.start else iter(())


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    return cell.value if isinstance(cell, CellError) else cell_text(cell)


def _without_gaps(name: str, content: Content) -> tuple[IO[bytes], Sequence[int]]:
    """Return the workbook to read, and if its rows were renumbered, the number that each had.

    The library allocates every cell up to a sheet's last. So if an xlsx sheet reaches far beyond what it holds, the
    rows and columns that no sheet uses are taken out first.
    """
    if content.open().read(2) != b"PK":
        return content.open(), ()
    with ZipFile(content.open()) as archive:
        sheets = _sheets(archive)
        if not any(_is_mostly_empty(archive, member) for member in sheets):
            return content.open(), ()
        used = [_used(archive.read(member)) for member in sheets]
        rows = sorted({row for sheet in used for row in sheet.rows})
        columns = sorted({column for sheet in used for column in sheet.columns}, key=_column_number)
        new_row = {row: number for number, row in enumerate(rows, 1)}
        new_column = {b"": b""} | {column: _column_letters(number) for number, column in enumerate(columns, 1)}
        for sheet in used:
            cells = _Used({new_row[row] for row in sheet.rows}, {new_column[at] for at in sheet.columns}).area
            if cells > limits.SHEET_CELLS:
                message = f"{name} has a sheet of {cells:,} cells; the limit is {limits.SHEET_CELLS:,}."
                raise InvalidInput(message, "Save the table as CSV.")

        def renumbered(reference: re.Match[bytes]) -> bytes:
            before, column, row = reference.groups()
            return b"%b%b%d" % (before, new_column[column], new_row[int(row)])

        file = io.BytesIO()
        with ZipFile(file, "w") as copy:
            for member in dict.fromkeys(archive.namelist()):
                data = archive.read(member)
                copy.writestr(member, _REFERENCE.sub(renumbered, data) if member in sheets else data)
    file.seek(0)
    return file, rows


def allocated_cells(archive: ZipFile) -> int:
    """Return how many cells reading an xlsx workbook may allocate, whatever size its sheets claim to have."""
    used = {member: _used(archive.read(member)) for member in archive.namelist()}
    sheets = _sheets(archive)
    cells = 0
    if any(_is_mostly_empty(archive, member) for member in sheets):
        closed_up = [used.pop(member) for member in dict.fromkeys(sheets)]
        rows = {row for sheet in closed_up for row in sheet.rows}
        cells = len(rows) * len({column for sheet in closed_up for column in sheet.columns})
    return cells + sum(member.area for member in used.values())


def _sheets(archive: ZipFile) -> list[str]:
    return [member for member in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member)]


class _Used(NamedTuple):
    """The rows and the columns that a sheet refers to."""

    rows: set[int]
    columns: set[bytes]

    @property
    def area(self) -> int:
        return max(self.rows, default=0) * max(map(_column_number, self.columns), default=0)


def _used(xml: bytes) -> _Used:
    used = _Used(set(), set())
    for reference in _REFERENCE.finditer(xml):
        _, column, row = reference.groups()
        used.rows.add(int(row))
        if column:
            used.columns.add(column)
    return used


def _is_mostly_empty(archive: ZipFile, member: str) -> bool:
    """Whether a sheet spans far more cells than its XML could hold, or more than the limit."""
    with archive.open(member) as file:
        stated = _DIMENSION.search(file.read(8192))
    used = _Used({int(stated[2])}, {stated[1]}) if stated else _used(archive.read(member))
    return used.area > min(max(_SMALL_SHEET_CELLS, archive.getinfo(member).file_size // 4), limits.SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**place) for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return (_column_letters(before) if before else b"") + bytes([ord("A") + last])
