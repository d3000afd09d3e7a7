"""Blocks as lines for a terminal or a pipe."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from click import style

from ledger.render.formats.blocks import Block, Grid, Text, visible

WIDTH = 80
_NARROWEST = 12
_APART = {("lead", "plain"), ("lead", "note"), ("plain", "note")}
_GOOD, _BAD = {"better"}, {"worse", "only knows the base rate", "late"}


def render(blocks: Sequence[Block], width: int = WIDTH, *, color: bool = False) -> str:
    """Tables and headings stand between empty lines."""
    lines: list[str] = []
    before = ""
    for block in blocks:
        kind = "grid" if isinstance(block, Grid) else block.style
        if before and (kind in ("grid", "heading") or before == "grid" or (before, kind) in _APART):
            lines.append("")
        lines += _grid(block, width, color) if isinstance(block, Grid) else _text(block, width, color)
        before = kind
    return "".join(line + "\n" for line in lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


def _wrap(text: str, width: int) -> list[str]:
    if "\n" not in text and _width(text) <= width:
        return [text]
    if text.isascii():
        return [part for line in text.split("\n") for part in textwrap.wrap(line, width, break_on_hyphens=False)] or [
            ""
        ]
    from wcwidth import wrap

    return [part for line in text.split("\n") for part in wrap(line, width)] or [""]


def _text(block: Text, width: int, color: bool) -> list[str]:
    if block.style == "command":
        return ["  " + visible(block.text)]
    text = visible(block.text)
    # A path or a hash stays in one piece, so that it can be copied.
    lines = (
        textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        if "/" in text
        else _wrap(text, width)
    )
    if color and block.style != "plain":
        return [style(line, dim=True) if block.style == "note" else style(line, bold=True) for line in lines]
    return lines


def _grid(grid: Grid, width: int, color: bool) -> Iterator[str]:
    rows = [[visible(cell) for cell in row] for row in ([grid.header] if any(grid.header) else []) + list(grid.rows)]
    full = [row for row in rows if len(row) > 1]
    widths = [
        max((_width(line) for row in full for line in row[at].split("\n")), default=0) for at in range(len(grid.kinds))
    ]
    gaps = sum(map(bool, widths)) - 1
    gap = 1 if sum(widths) + gaps <= width < sum(widths) + 2 * gaps else 2
    wrapping = [at for at, kind in enumerate(grid.kinds) if kind == "w"]
    while (over := sum(widths) + gap * gaps - width) > 0:
        widest = max(wrapping, key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= _NARROWEST:
            if gap == 1:
                break
            gap = 1
        else:
            widths[widest] = max(widths[widest] - max(over // (2 * len(wrapping)), 1), _NARROWEST)
    for number, row in enumerate(rows):
        if len(row) == 1:
            yield from (style(line, bold=True) if color else line for line in _wrap(row[0], width))
            continue
        shown = [(cell, size, kind) for cell, size, kind in zip(row, widths, grid.kinds, strict=True) if size]
        for parts in zip_longest(*(_wrap(cell, size) for cell, size, _ in shown), fillvalue=""):
            cells = (_cell(part, size, kind, color) for part, (_, size, kind) in zip(parts, shown, strict=True))
            line = (" " * gap).join(cells).rstrip()
            yield style(line, dim=True) if color and not number and any(grid.header) else line


def _cell(text: str, width: int, kind: str, color: bool) -> str:
    padding = " " * (width - _width(text))
    if color and text in _GOOD | _BAD:
        text = style(text, fg="green" if text in _GOOD else "red")
    return padding + text if kind == "r" else text + padding
