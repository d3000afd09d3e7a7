"""Blocks as lines for a terminal or a pipe."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from click import style

from ledger.render.formats.blocks import Block, Column, Subheading, Table, Text, visible
from ledger.render.formats.charset import UNICODE, Charset

WIDTH = 80
_MIN_WRAPPED_WIDTH = 12
_BLANK_LINE_BETWEEN = {("lead", "plain"), ("lead", "note"), ("plain", "note")}
_CELL_COLORS = {"better": "green", "worse": "red", "only knows the base rate": "red", "late": "red"}


def render(blocks: Sequence[Block], width: int = WIDTH, *, color: bool = False, charset: Charset = UNICODE) -> str:
    """Return the blocks as text of at most `width` columns, with blank lines around tables and before headings."""
    lines: list[str] = []
    previous = ""
    for block in blocks:
        if charset != UNICODE:
            block = _fitted(block, charset)
        if isinstance(block, Text) and block.style == "advice":
            block = Text(block.text, "note")
        kind = "table" if isinstance(block, Table) else block.style
        if previous and (kind == "heading" or "table" in (previous, kind) or (previous, kind) in _BLANK_LINE_BETWEEN):
            lines.append("")
        lines += _table(block, width, color) if isinstance(block, Table) else _paragraph(block, width, color)
        previous = kind
    return "".join(line + "\n" for line in lines)


def _fitted(block: Block, charset: Charset) -> Block:
    """Return a block in the output's characters. A stand-in may be wider, so this comes before the layout."""
    if isinstance(block, Text):
        return replace(block, text=charset.fit(block.text))
    columns = [replace(column, title=charset.fit(column.title)) for column in block.columns]
    rows = [
        Subheading(charset.fit(row.text)) if isinstance(row, Subheading) else [charset.fit(cell) for cell in row]
        for row in block.rows
    ]
    return Table(columns, rows)


def _display_width(text: str) -> int:
    """Return the number of columns that a line takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


def _wrap(text: str, width: int) -> list[str]:
    if "\n" not in text and _display_width(text) <= width:
        return [text]
    lines = text.split("\n")
    if text.isascii():
        return [part for line in lines for part in textwrap.wrap(line, width, break_on_hyphens=False)] or [""]
    from wcwidth import wrap

    return [part for line in lines for part in wrap(line, width)] or [""]


def _paragraph(block: Text, width: int, color: bool) -> list[str]:
    text = visible(block.text)
    if block.style == "command":
        return ["  " + text]
    if "/" in text:  # A path or a hash stays in one piece, so that it can be copied.
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    else:
        lines = _wrap(text, width)
    if color and block.style != "plain":
        return [style(line, dim=True) if block.style == "note" else style(line, bold=True) for line in lines]
    return lines


def _table(table: Table, width: int, color: bool) -> Iterator[str]:
    titles = [column.title for column in table.columns]
    column_widths, gap = _fit_columns(table, width)

    def row_lines(cells: Sequence[str]) -> Iterator[str]:
        padded = [
            [_pad(line, column, size, color) for line in _wrap(visible(cell), size)]
            for cell, column, size in zip(cells, table.columns, column_widths, strict=True)
            if size
        ]
        blanks = [" " * size for size in column_widths if size]
        for parts in zip_longest(*padded):
            yield (" " * gap).join(part or blank for part, blank in zip(parts, blanks, strict=True)).rstrip()

    if any(titles):
        yield from (style(line, dim=True) if color else line for line in row_lines(titles))
    for row in table.rows:
        if isinstance(row, Subheading):
            yield from (style(line, bold=True) if color else line for line in _wrap(visible(row.text), width))
        else:
            yield from row_lines(row)


def _fit_columns(table: Table, width: int) -> tuple[list[int], int]:
    """Return each column's width (0 if it is empty) and the gap between columns, so that the table fits if it can.

    A narrow gap is tried first. If that is not enough, the widest of the wrapping columns gives way, bit by bit.
    """
    rows = [[column.title for column in table.columns], *(row for row in table.rows if not isinstance(row, Subheading))]
    widths = [max(map(_display_width, visible("\n".join(cells)).split("\n"))) for cells in zip(*rows, strict=True)]
    gaps = sum(map(bool, widths)) - 1
    gap = 1 if sum(widths) + gaps <= width < sum(widths) + 2 * gaps else 2
    wrapping = [index for index, column in enumerate(table.columns) if column.layout == "wrapping"]
    while (excess := sum(widths) + gap * gaps - width) > 0:
        widest = max(wrapping, key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= _MIN_WRAPPED_WIDTH:
            return widths, 1
        widths[widest] = max(widths[widest] - max(excess // (2 * len(wrapping)), 1), _MIN_WRAPPED_WIDTH)
    return widths, gap


def _pad(text: str, column: Column, width: int, color: bool) -> str:
    padding = " " * (width - _display_width(text))
    if color and text in _CELL_COLORS:
        text = style(text, fg=_CELL_COLORS[text])
    return padding + text if column.layout == "right" else text + padding
