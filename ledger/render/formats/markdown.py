"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Sequence

from ledger.render.formats.blocks import Block, Subheading, Table, Text, visible

_MARKUP = re.compile(r"[\\`*_\[\]|~$@#]|(?<=\w):(?=//)|(?<=www)\.")
_LIST_START = re.compile(r"^(\d*)([-+.)=])(?=[\s=-]|$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": " "})


def render(blocks: Sequence[Block]) -> str:
    """Return the blocks as Markdown in which users' text cannot become a link, an image or a tag."""
    return "\n\n".join(_table(block) if isinstance(block, Table) else _paragraph(block) for block in blocks) + "\n"


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text)).translate(_ENTITIES).strip()


def _paragraph(block: Text) -> str:
    if block.style == "command":
        return "    " + visible(block.text).replace("\n", " ")
    text = _LIST_START.sub(r"\1\\\2", _escape(block.text))
    return {"lead": f"**{text}**", "heading": f"### {text}"}.get(block.style, text)


def _table(table: Table) -> str:
    table = table.without_pictures()
    titles = [_escape(column.title) for column in table.columns]
    lines = [titles, ["--:" if column.layout == "right" else ":--" for column in table.columns]]
    for row in table.rows:
        if isinstance(row, Subheading):
            lines.append([f"**{_escape(row.text)}**"] + [""] * (len(titles) - 1))
        else:
            lines.append([_escape(cell) for cell in row])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
