"""Blocks as HTML. The templates escape all text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ledger.render.formats.blocks import Block, visible


@dataclass(frozen=True)
class ChartPanel:
    """A chart's place on a page.

    `svg` is trusted markup, and `description` stands in for it in a screen reader. `beneath` is shown under it, and
    `figures`, which has its numbers as tables, is folded away.
    """

    title: str
    description: str
    svg: str
    beneath: Sequence[Block] = ()
    figures: Sequence[Block] = ()


@dataclass(frozen=True)
class Section:
    """A part of a page. `folded` is hidden until the reader opens it."""

    id: str
    title: str
    blocks: Sequence[Block] = ()
    charts: Sequence[ChartPanel] = ()
    folded: Sequence[Block] = ()


@cache
def template(name: str) -> Template:
    """Load a file of `templates/`."""
    loader = PackageLoader("ledger.render")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["visible"] = visible
    return environment.get_template(name)


def render(title: str, sections: Sequence[Section], *, whole_page: bool) -> str:
    """Return a page that stands alone, or a fragment for a notebook."""
    return template("page.html").render(title=title, sections=sections, whole_page=whole_page)
