"""Read served pages without a browser."""

import re
from html import unescape
from typing import NamedTuple


class Row(NamedTuple):
    """A row of a table's body: its cells' text, the address that each cell links to or None, and its class."""

    cells: list[str]
    links: list[str | None]
    kind: str


def text_of(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", markup)).split())


def links_of(markup):
    """Each link's address, by its text."""
    return {text_of(text): unescape(to) for to, text in re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', markup)}


def section_of(markup, name):
    return re.search(f'<section id="{name}">(.*?)</section>', markup, re.S)[1]


def rows_of(markup):
    rows = []
    for body in re.findall(r"<tbody>(.*?)</tbody>", markup, re.S):
        for kind, row in re.findall(r'<tr(?: class="(\w+)")?>(.*?)</tr>', body, re.S):
            cells = re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row, re.S)
            links = [next(iter(links_of(cell).values()), None) for cell in cells]
            rows.append(Row([text_of(cell) for cell in cells], links, kind))
    return rows
