"""The table of every forecast, for people."""

import pandas as pd

from ledger.render.formats.blocks import MAX_ROWS, Block, Table, Text, left, truncation_note, wrapping
from ledger.render.formats.document import Document
from ledger.render.views import common
from ledger.render.views.chances import amount, in_words, quantiles_in_words
from ledger.reports.forecasts import CHANCE_PREFIX, QUANTILE_PREFIX
from ledger.reports.frames import Row, rows_of
from ledger.reports.meta import ReportMeta
from ledger.wording import counted


def document(table: pd.DataFrame, *, unresolved: bool = True) -> Document:
    """The result of `forecasts`. Without `unresolved`, people are not shown forecasts that await an outcome."""
    meta = ReportMeta.from_table(table)

    def body() -> list[Block]:
        shown = table if unresolved else table[table["outcome"].notna()]
        lead = f"{counted(len(shown), 'forecast')}, of which reports score {int(shown['counted'].sum()):,}."
        if len(shown) < len(table):
            lead += " Those that await an outcome are left out."
        lines = [_line(row) for row in rows_of(shown.head(MAX_ROWS))]
        columns = wrapping("event", "forecaster", "forecast", "outcome") + left("scored")
        return [
            Text(lead, "lead"),
            *([Table(columns, lines)] if lines else []),
            *truncation_note(MAX_ROWS, len(shown), common.ALL_IN_CSV),
            *common.counts_note(meta),
        ]

    return Document(body, meta.as_dict(), {"forecasts": table}, title="Forecasts")


def _line(row: Row) -> tuple[str, ...]:
    outcome: str | float = "" if pd.isna(row["outcome"]) else row["outcome"]
    if quantiles := _filled(row, QUANTILE_PREFIX):
        said = quantiles_in_words(list(map(float, quantiles)), quantiles.values())
    else:
        said = in_words(_filled(row, CHANCE_PREFIX))
    scored = "yes" if row["counted"] else "no, late" if row["late"] else "no"
    happened = outcome if isinstance(outcome, str) else amount(outcome)
    return row["title"] or row["event"], row["forecaster"], said, happened, scored


def _filled(row: Row, prefix: str) -> dict[str, float]:
    """Return the cells that are not empty in the columns with a prefix, by the rest of the column's name."""
    cells = {column.removeprefix(prefix): value for column, value in row.items() if column.startswith(prefix)}
    return {name: value for name, value in cells.items() if not pd.isna(value)}
