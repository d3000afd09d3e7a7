"""The one rendering step: any result, in any format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ledger.errors import InvalidInput
from ledger.parsing.values import one_of
from ledger.render.formats import terminal
from ledger.render.formats.blocks import Block
from ledger.wording import listed

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("table", "json", "csv", "markdown", "html")


@dataclass(frozen=True)
class Document:
    """`blocks` is for people. JSON holds `fields` and then `tables`; CSV holds one table, by default `flat`."""

    blocks: Callable[[], list[Block]]
    fields: Any = field(default_factory=dict)
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    group: Mapping[str, str] = field(default_factory=dict)
    flat: Callable[[], "pd.DataFrame"] | None = None
    aside: Callable[[], list[Block]] = list
    """What a reader of the CSV should still be told."""

    def render(
        self, format: str = "table", *, table: str | None = None, width: int = terminal.WIDTH, color: bool = False
    ) -> str:
        """The text of one of FORMATS."""
        one_of("--format", format, FORMATS)
        if table is not None and (format != "csv" or table not in self.tables):
            raise InvalidInput(
                f"--table {table} does not fit here.", f"With --format csv, choose from {listed(self.tables)}."
            )
        if format == "table":
            return terminal.render(self.blocks(), width, color=color)
        from ledger.render.formats import data, markdown

        if format == "markdown":
            return markdown.render(self.blocks())
        if format == "html":
            from ledger.render.formats import html

            return html.render("Forecast report", [html.Section("result", "", self.blocks())], whole_page=True)
        if format == "csv":
            return data.table_csv(
                self.flat() if self.flat and not table else self.tables[table or next(iter(self.tables))]
            )
        tables = {
            name: data.records(rows, self.group if name == "groups" else None) for name, rows in self.tables.items()
        }
        return data.json({**self.fields, **tables} if tables else self.fields)
