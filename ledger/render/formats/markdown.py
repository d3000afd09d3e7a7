"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Sequence

from ledger.render.formats.blocks import Block, Grid, Text, visible

_MARKUP = re.compile(r"[\\`*_\[\]|~$@#]|(?<=\w):(?=//)|(?<=www)\.")
_LIST_START = re.compile(r"^(\d*)([-+.)=])(?=[\s=-]|$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": " "})


def render(blocks: Sequence[Block]) -> str:
    """Paragraphs and tables, in which users' text cannot become a link, an image or a tag."""
    return "\n\n".join(_grid(block) if isinstance(block, Grid) else _text(block) for block in blocks) + "\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text)).translate(_ENTITIES).strip()


def _text(block: Text) -> str:
    if block.style == "command":
        return "    " + visible(block.text).replace("\n", " ")
    text = _LIST_START.sub(r"\1\\\2", _escaped(block.text))
    return {"lead": f"**{text}**", "heading": f"### {text}"}.get(block.style, text)


def _grid(grid: Grid) -> str:
    shown = [at for at, kind in enumerate(grid.kinds) if kind != "p"]
    lines = [[_escaped(grid.header[at]) for at in shown], ["--:" if grid.kinds[at] == "r" else ":--" for at in shown]]
    for row in grid.rows:
        lines.append(
            [_escaped(row[at]) for at in shown]
            if len(row) > 1
            else [f"**{_escaped(row[0])}**", *[""] * (len(shown) - 1)]
        )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
