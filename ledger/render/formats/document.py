"""A result that can be written in any format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ledger.errors import InvalidInput, option
from ledger.parsing.values import one_of
from ledger.render.formats import terminal
from ledger.render.formats.blocks import Block, Text
from ledger.render.formats.charset import UNICODE, Charset
from ledger.wording import listed

if TYPE_CHECKING:
    import pandas as pd

    from ledger.render.formats.html import PageBlock

FORMATS = ("table", "json", "csv", "markdown", "html")


@dataclass(frozen=True)
class Document:
    """A result that can be written in any of FORMATS. Its functions are called only for the formats that need them.

    Attributes
    ----------
    blocks
        Builds what people read: the table, markdown and html formats.
    json_fields
        The JSON object: a mapping, or a dataclass if there are no tables.
    tables
        Tables by name. JSON has them all after its fields, and CSV has one.
    json_group_keys
        The columns of the "groups" table that JSON nests in a "group" object, each with its key there.
    default_csv
        Builds the table that CSV has when none is named. Without it, that is the first of `tables`.
    csv_notes
        Builds the remarks that CSV has no room for, which the command line prints on standard error.
    title
        The page's title.
    charts
        Builds what only the page has, which goes after its opening paragraphs.
    """

    blocks: Callable[[], list[Block]]
    json_fields: Any = field(default_factory=dict)
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    json_group_keys: Mapping[str, str] = field(default_factory=dict)
    default_csv: Callable[[], "pd.DataFrame"] | None = None
    csv_notes: Callable[[], list[Block]] = list
    title: str = "Forecast report"
    charts: Callable[[], Sequence["PageBlock"]] = list

    def render(
        self,
        format: str = "table",
        *,
        table: str | None = None,
        width: int = terminal.WIDTH,
        color: bool = False,
        charset: Charset = UNICODE,
    ) -> str:
        """Return the text in one of FORMATS. `table` is for CSV; the other options are for the table format."""
        one_of(option("format"), format, FORMATS)
        if table is not None and format != "csv":
            raise self._no_such_table(table)
        if format == "csv":
            return "".join(self.csv_pieces(table))
        if format == "table":
            return terminal.render(self.blocks(), width, color=color, charset=charset)
        if format == "html":
            return self.page()
        from ledger.render.formats import data, markdown

        if format == "markdown":
            return markdown.render(self.blocks())
        tables = {
            name: data.records(rows, self.json_group_keys if name == "groups" else None)
            for name, rows in self.tables.items()
        }
        return data.json({**self.json_fields, **tables} if tables else self.json_fields)

    def csv_pieces(self, table: str | None = None) -> Iterator[str]:
        """Return the CSV of a named table, or of the default one, in pieces that are made as they are needed."""
        from ledger.render.formats import csv

        if table is not None and table not in self.tables:
            raise self._no_such_table(table)
        if self.default_csv and not table:
            return csv.pieces(self.default_csv())
        return csv.pieces(self.tables[table or next(iter(self.tables))])

    def _no_such_table(self, table: str) -> InvalidInput:
        hint = f"With {option('format', 'csv')}, choose from {listed(self.tables)}."
        return InvalidInput(f"{option('table', table)} does not fit here.", hint)

    def page(self, *, whole_page: bool = True) -> str:
        """Return a page that stands alone, or else a fragment for a notebook."""
        from ledger.render.formats import html

        blocks = self.blocks()
        opening = list(takewhile(lambda block: isinstance(block, Text) and block.style != "heading", blocks))
        sections = html.split_at_headings([*opening, *self.charts(), *blocks[len(opening) :]])
        settings = self.json_fields.get("settings", {}) if isinstance(self.json_fields, Mapping) else {}
        title = self.title if whole_page else ""
        return html.render(title, sections, whole_page=whole_page, as_of=settings.get("as_of"))
