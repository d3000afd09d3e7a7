"""Read lists as people paste them: questions, one to a line or in rows under a header, and names."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.core import names
from ledger.errors import InvalidInput
from ledger.importing.table import HEADER_SEARCH_ROWS, unguarded
from ledger.parsing.values import split_list
from ledger.wording import quoted

TAG_PREFIX = "tag "

_HEADINGS = {
    "question": ("question", "questions", "event", "events", "question text"),
    "closes": ("closes", "close", "closes at", "closing", "closing date", "close date", "deadline", "date"),
    "time": ("time", "closing time", "close time"),
    "outcomes": ("outcomes", "options", "choices", "answers"),
    "ordered": ("ordered",),
    "unit": ("unit", "units"),
    "title": ("title",),
    "series": ("series",),
}
_FIELD_OF_HEADING = {heading: name for name, headings in _HEADINGS.items() for heading in headings}
_SEPARATORS = "\t,;|"
_LINES_IN_A_ROW = 50
_LINE_END = re.compile("\r\n|[\r\n\v\f\x85\u2028\u2029]")
_INVISIBLE = re.compile("[\ufeff\u200b\u2060]")
_MARKERS = {
    "bullet": re.compile(r"(?:[-*+\u2013\u2014]\s+|[•◦▪▫■□●○‣·☐\uf0b7]\ufe0f?\s*)(?:\[[ xX]?\]\s*)?"),
    "number": re.compile(
        r"(?:(?:q|question |#)\d{1,3}(?:[.):\t]|\s[-\u2013]\s)"
        r"|\(?\d{1,3}(?:\)|\.(?!\d)|:\s|\s[-\u2013]\s|\t|\ufe0f?\u20e3))\s*",
        re.IGNORECASE,
    ),
    "letter": re.compile(r"(?:\(?[a-zA-Z]\)|[a-z]\.)\s+"),
}
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_RULE = re.compile(r"[-=_*|:\s]*|\s*```\w*\s*")
"""A line that is empty, draws a rule, or fences Markdown."""


class Line(NamedTuple):
    """A line of the pasted text, counted from 1."""

    number: int
    text: str


class PastedRow(NamedTuple):
    """A question's line, and its cells by field. The fields are those of `_HEADINGS`, and `TAG_PREFIX` with a key."""

    line: int
    cells: dict[str, str]


@dataclass
class Pasted:
    """What a text holds. `headings` are the lines that were taken for a title, and `ignored` the columns not read."""

    rows: list[PastedRow] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


def read_questions(text: str) -> Pasted:
    """Read rows under a header that has a `question` column, or else one question to a line."""
    lines = _lines(text)
    for place, line in enumerate(lines[:HEADER_SEARCH_ROWS]):
        for separator in _SEPARATORS:
            if header := _header(line, separator):
                below = lines[place + 1 :]
                pasted = _read_list(below) if len(header) == 1 else _read_table(header, below, separator)
                titles = (above.text.strip(_SEPARATORS + ' "') for above in lines[:place])
                pasted.headings[:0] = (title for title in titles if not _RULE.fullmatch(title))
                return pasted
    return _read_list(lines)


def read_names(text: str) -> list[str]:
    """Read names that are on lines of their own, or on one line between commas, semicolons or tabs."""
    lines = [_without_marker(line.text.strip()) for line in _lines(text) if line.text.strip()]
    cells = re.split("[,;\t]", lines[0]) if len(lines) == 1 else lines
    return [" ".join(cell.split()) for cell in cells if cell.strip()]


def read_labels(text: str) -> tuple[str, ...]:
    """Read outcomes that are on lines of their own, or on one line between commas, semicolons, bars or slashes."""
    lines = [line.text.strip() for line in _lines(text) if line.text.strip()]
    if len(lines) != 1:
        return tuple(line.removeprefix("- ").lstrip("• ") for line in lines)
    separator = next((mark for mark in ";|,/" if mark in lines[0]), ",")
    if separator == "," and '"' in lines[0]:
        return split_list(names.free_text(lines[0], "list"))
    # In "under 1,000, 1,000 or more", only the comma before a space parts two outcomes.
    labels = re.split(r",(?!\d{3}\b)", lines[0]) if ", " in lines[0] and separator == "," else lines[0].split(separator)
    return tuple(label.strip() for label in labels if label.strip())


def _lines(text: str) -> list[Line]:
    return [Line(*line) for line in enumerate(_LINE_END.split(_INVISIBLE.sub("", text)), 1)]


def _header(line: Line, separator: str) -> list[str]:
    """Return a line's cells if they are a header. "Event, if it goes ahead, sells out?" is none."""
    cells = next(csv.reader([line.text[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
    fields = list(filter(None, map(_field, cells)))
    if len(fields) < 2 and any(cell.strip().endswith("?") and " " in cell.strip() for cell in cells):
        return []
    if len(fields) > 1 and "question" not in fields:
        raise InvalidInput(f"Line {line.number} is a header, but no column is headed Question.", "Rename or add one.")
    return cells if "question" in fields else []


def _field(heading: str) -> str:
    """Return the field that a column's heading names, or nothing."""
    heading = heading.replace("_", " ").strip().strip("*:?")
    key = names.normalize(heading)
    return TAG_PREFIX + heading[len(TAG_PREFIX) :] if key.startswith(TAG_PREFIX) else _FIELD_OF_HEADING.get(key, "")


# One question to a line


def _read_list(lines: Sequence[Line]) -> Pasted:
    filled = [Line(line.number, line.text.strip()) for line in lines if not _RULE.fullmatch(line.text)]
    filled = [Line(line.number, _unquoted(line.text)) for line in filled]
    marker = _list_marker(filled)
    start = _first_question(filled, marker)
    pasted = Pasted(headings=[line.text for line in filled[:start]])
    for number, text in filled[start:]:
        if marker:
            if not (match := _MARKERS[marker].match(text)):
                raise InvalidInput(
                    f"Line {number}, {quoted(text)}, has no {marker}, unlike the questions above it.",
                    "Give it one, join it to the line above, or remove it.",
                )
            text = text[match.end() :]
        if "\t" in text:
            hint = (
                "Copy the header row too, with one column headed Question. If it is all one question, remove the tab."
            )
            raise InvalidInput(f"Line {number} has several columns, but no header says what they are.", hint)
        if text:
            pasted.rows.append(PastedRow(number, {"question": text}))
    return pasted


def _list_marker(lines: Sequence[Line]) -> str:
    """Return the kind of the first marker, if the lines are a marked list. One "1. FC Köln" does not make them so."""
    kinds = [kind for line in lines for kind, marker in _MARKERS.items() if marker.match(line.text)]
    is_title_and_one = len(kinds) == 1 and len(lines) == 2 and "?" not in lines[0].text and "?" in lines[1].text
    is_list = 2 * len(kinds) > len(lines) or (len(kinds) > 1 and 2 * len(kinds) == len(lines)) or is_title_and_one
    return kinds[0] if is_list else ""


def _first_question(lines: Sequence[Line], marker: str) -> int:
    """Return how many lines at the top are a title. A line with a question mark is never one."""
    for place, line in enumerate(lines[:-1]):
        if "?" in line.text or (marker and _MARKERS[marker].match(line.text)):
            return place
        stands_apart = lines[place + 1].number > line.number + 1 and all(
            "?" in rest.text for rest in lines[place + 1 :]
        )
        if not (marker or stands_apart or line.text.endswith(":") or line.text.startswith("# ")):
            return place
    return max(len(lines) - 1, 0)


def _without_marker(text: str) -> str:
    matches = filter(None, (marker.match(text) for marker in _MARKERS.values()))
    return next((text[match.end() :] for match in matches), text)


def _unquoted(text: str) -> str:
    """Remove the quotes that a spreadsheet puts around a whole cell."""
    match = _QUOTED_CELL.fullmatch(text)
    return match[1].replace('""', '"').strip() if match else text


# Rows under a header


def _read_table(header: Sequence[str], lines: Sequence[Line], separator: str) -> Pasted:
    fields = [_field(heading) for heading in header]
    for place, name in enumerate(fields):
        if name and name in fields[:place]:
            message = f"The columns {quoted(header[fields.index(name)])} and {quoted(header[place])} mean the same."
            raise InvalidInput(message, "Remove or rename one.")
    pasted = Pasted(
        ignored=[text.strip() for text, name in zip(header, fields, strict=True) if text.strip() and not name]
    )
    for number, row in _rows(lines, separator):
        if any(cell.strip() for cell in row[len(header) :]):
            hint = f"Put quotes around any cell that holds {quoted(separator)}, or copy the rows from a spreadsheet."
            raise InvalidInput(f"Line {number} has {len(row)} cells, but the header has {len(header)}.", hint)
        cells = {
            name: unguarded(cell.strip()) for name, cell in zip(fields, row, strict=False) if name and cell.strip()
        }
        if not (_RULE.fullmatch("".join(cells.values())) or list(map(_field, row)) == fields):
            pasted.rows.append(PastedRow(number, cells))
    return pasted


def _rows(lines: Sequence[Line], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line and its cells. A spreadsheet may copy a cell that starts with a quote as it is."""
    place = 0
    while place < len(lines):
        remaining = (lines[later].text + "\n" for later in range(place, min(place + _LINES_IN_A_ROW, len(lines))))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            row, length = next(reader), reader.line_num
        except csv.Error:
            row, length = lines[place].text.split(separator), 1
        yield lines[place].number, row
        place += length
