"""Pages as HTML, from the blocks of every format and those that only a page shows. The templates escape all text."""

import base64
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import NamedTuple

from jinja2 import BaseLoader, Environment, PackageLoader, StrictUndefined, Template

from ledger.render.formats.blocks import Block, Column, Subheading, Table, Text, visible

_FOR_THE_AUTHOR = ("advice", "command")
_MIN_LISTED_SECTIONS = 3


@dataclass(frozen=True)
class ChartPanel:
    """A chart with its title. `svg` is trusted markup, and `description` stands in for it in a screen reader."""

    title: str
    description: str
    svg: str


@dataclass(frozen=True)
class Charts:
    """Charts side by side, under one `legend`, which has the name of each colour."""

    panels: Sequence[ChartPanel]
    legend: Mapping[int, str] = field(default_factory=dict)


class Dot(NamedTuple):
    """A value and its interval, in percent of the way along a scale. An end that is not drawn is None.

    `beyond` is "low" or "high" for a value that lies off that end of the scale.
    """

    color: int | None
    at: float
    start: float | None
    end: float | None
    beyond: str


class DotRow(NamedTuple):
    """A row of a dot plot. `values` is its dots in words, for a tap or a screen reader."""

    cells: Sequence[str]
    dots: Sequence[Dot]
    values: str


@dataclass(frozen=True)
class DotPlot:
    """A table in which each row ends in dots on one scale, so that names of any length stay whole.

    `ticks` has the label at each place on the scale, `zero` is the place of its rule, and `colors` has the colour of
    each column, by its index, that gives the value of a dot. `charts.dots` makes them.
    """

    columns: Sequence[Column]
    rows: Sequence[DotRow]
    ticks: Mapping[float, str]
    zero: float
    colors: Mapping[int, int]


@dataclass(frozen=True)
class Folded:
    """Blocks that are hidden until the reader opens `summary`."""

    summary: str
    blocks: Sequence["PageBlock"]


@dataclass(frozen=True)
class Verbatim:
    """Text that is shown exactly, in a fixed-width font."""

    text: str


PageBlock = Block | Charts | Folded | Verbatim | DotPlot


@dataclass(frozen=True)
class Section:
    """A part of a page. One with a title is in the list of contents, and one with no blocks is left out."""

    id: str
    title: str
    blocks: Sequence[PageBlock]


def split_at_headings(blocks: Sequence[PageBlock]) -> list[Section]:
    """Return an untitled section of the blocks before the first heading, and then a section for each heading."""
    current: list[PageBlock] = []
    sections = [Section("result", "", current)]
    for block in blocks:
        if isinstance(block, Text) and block.style == "heading":
            current = []
            sections.append(Section(f"part-{len(sections)}", block.text, current))
        else:
            current.append(block)
    return sections


def render(title: str, sections: Sequence[Section], *, whole_page: bool, as_of: str | None = None) -> str:
    """Return a page that stands alone, or a fragment with no script for a notebook.

    `as_of` is the past time at which the page shows the ledger, if it does.
    """
    sections = [section for section in sections if section.blocks]
    titled = [section for section in sections if section.title]
    return template("page.html").render(
        title=title,
        as_of=as_of,
        sections=sections,
        contents=titled if whole_page and len(titled) >= _MIN_LISTED_SECTIONS else [],
        whole_page=whole_page,
        script=_script(),
        policy=content_security_policy(),
    )


def markup(blocks: Sequence[PageBlock], address: Callable[[object], str]) -> str:
    """Return blocks for a page of a site, on which each `Linked` cell leads to the `address` of its target."""
    return str(vars(template("blocks.html").module)["show"](blocks, address))


@cache
def content_security_policy() -> str:
    """Return the policy of every page, which allows no request, and no script but the page's own."""
    digest = base64.b64encode(hashlib.sha256(_script().encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


@cache
def template(name: str) -> Template:
    """Load a file of `templates/`."""
    return environment(PackageLoader("ledger.render")).get_template(name)


def environment(loader: BaseLoader) -> Environment:
    """Return a template engine that escapes all text, and has the filters that `blocks.html` needs."""
    engine = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    engine.filters |= {"visible": visible, "kind": _kind, "printable": _printable}
    return engine


@cache
def _script() -> str:
    return (resources.files("ledger.render") / "templates" / "page.js").read_text(encoding="utf-8")


def _kind(block: PageBlock) -> str:
    """Name a block's type, or a paragraph's style, for the template. What is meant for the author has no kind."""
    if isinstance(block, Text):
        return "" if block.style in _FOR_THE_AUTHOR or not block.text else block.style
    return type(block).__name__


def _printable(table: Table) -> Table:
    """Return a table without its pictures, and without the columns that hold nothing."""
    table = table.without_pictures()
    cells = [row for row in table.rows if not isinstance(row, Subheading)]
    kept = [index for index in range(len(table.columns)) if any(row[index] for row in cells)]
    rows = [row if isinstance(row, Subheading) else [row[index] for index in kept] for row in table.rows]
    return Table([table.columns[index] for index in kept], rows)
