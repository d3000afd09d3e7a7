"""Spreadsheets."""

import io
import re
from datetime import date, time
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError

from ledger.core import limits, names
from ledger.errors import InvalidInput, option
from ledger.importing.table import HEADER_SEARCH_ROWS, Recognise, Table, find_header
from ledger.parsing.values import as_text
from ledger.wording import listed, quoted

_EXTENT = re.compile(rb'<dimension ref="(?:[A-Z]+\d+:)?([A-Z]{1,3})(\d{1,8})"')


def check_extent(name: str, archive: ZipFile) -> None:
    """Refuse a sheet whose last cell is so far out that the empty ones before it would fill memory."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and (found := _EXTENT.search(archive.open(member).read(8192))):
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(found[1])))
            if columns * int(found[2]) > limits.SHEET_CELLS:
                corner = (found[1] + found[2]).decode()
                message = f"{name} reaches to cell {corner}; the limit is {limits.SHEET_CELLS:,} cells."
                raise InvalidInput(message, "Delete the stray cells, or save the table as CSV.")


def read(name: str, data: bytes, recognise: Recognise, sheet: str | None) -> Table:
    """The named sheet, or else the one whose header fits."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [
            title for title in workbook.sheet_names if sheet is None or names.normalize(title) == names.normalize(sheet)
        ]
        sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        cells = {title: each.to_python(skip_empty_area=False, preserve_errors=True) for title, each in sheets.items()}
    except CalamineError as error:
        raise InvalidInput(f"{name} cannot be read as a spreadsheet: {error}.", "Save it as xlsx or CSV.") from None
    if not sheets:
        message = f"{name} has no sheet {quoted(sheet)}."
        raise InvalidInput(message, f"Its sheets are {listed(workbook.sheet_names)}.")
    headers = {
        title: find_header(([_text(cell) for cell in row] for row in rows[:HEADER_SEARCH_ROWS]), recognise)
        for title, rows in cells.items()
    }
    fitting = [title for title, (merit, _) in headers.items() if merit[0] > 1]
    if len(fitting) > 1:
        raise InvalidInput(
            f"{name} has several sheets that fit: {listed(fitting)}.", f"Choose one with {option('sheet')}."
        )
    title = max(headers, key=lambda title: headers[title][0])
    above = headers[title][1]
    header, *rows = cells[title][above:] or [[]]
    return Table(
        name, "row", [_text(cell) for cell in header], lambda place: [_text(row[place]) for row in rows],
        range(above + 2, above + 2 + len(rows)), from_workbook=True,
    )  # fmt: skip


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return cell.isoformat() if isinstance(cell, date | time) else as_text(cell)
