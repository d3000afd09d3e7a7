"""Blocks as HTML. The template escapes everything but the charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ledger.render.formats.blocks import Block, visible


@dataclass(frozen=True)
class Chart:
    """Inline SVG, with words for those who cannot see it, and blocks to go beneath."""

    title: str
    description: str
    svg: str
    beneath: Sequence[Block] = ()
    figures: Sequence[Block] = ()
    """The same as a table, folded away."""


@dataclass(frozen=True)
class Section:
    """A part of a page."""

    id: str
    title: str
    blocks: Sequence[Block] = ()
    charts: Sequence[Chart] = ()
    folded: Sequence[Block] = ()


@cache
def _template() -> Template:
    loader = PackageLoader("ledger.render")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["visible"] = visible
    return environment.get_template("page.html")


def render(title: str, sections: Sequence[Section], *, whole_page: bool) -> str:
    """A page that stands alone, or a fragment for a notebook."""
    return _template().render(title=title, sections=sections, whole_page=whole_page)
