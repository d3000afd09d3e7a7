"""Forecasts with what they cost, for people."""

import pandas as pd

from ledger.render.formats import numbers
from ledger.render.formats.blocks import (
    MAX_ROWS,
    Block,
    Table,
    Text,
    right,
    truncation_note,
    wrapping,
)
from ledger.render.formats.document import Document
from ledger.render.views import common
from ledger.render.views.chances import amount
from ledger.reports.meta import ReportMeta
from ledger.scoring.metrics import BRIER, WIS, Metric

_CHANCE_GIVEN = "The chance given is that of what happened: a forecast of 95% for yes gives 5% to no."


def document(table: pd.DataFrame, name: str, *, notes: bool = True) -> Document:
    """The result of `misses` or of `losses`, as `name` says. Without `notes`, private notes are left out."""
    meta = ReportMeta.from_table(table)

    def body() -> list[Block]:
        whose = f" by {table['forecaster'].iloc[0]}" if meta.counts["forecasters"] == 1 else ""
        lead, shown, hint = "Each scored forecast", table.head(MAX_ROWS), common.ALL_IN_CSV
        if name == "misses":
            lead, shown, hint = "The costliest forecasts", table, common.ALL_WITH_LIMIT_0
        rest = truncation_note(len(shown), table.attrs["total"], hint)
        tables = [loss_table(rows, meta, metric, notes=notes) for metric, rows in by_kind(shown, meta)]
        terms = [Text(_CHANCE_GIVEN, "note")] if shown["probability"].notna().any() else []
        return [Text(lead + whose, "lead"), *tables, *rest, *terms]

    return common.document(meta, body, {name: table})


def by_kind(table: pd.DataFrame, meta: ReportMeta) -> list[tuple[Metric, pd.DataFrame]]:
    """The rows of chances and those of numbers, where there are any, each with the metric to show."""
    is_numeric = table["probability"].isna()
    of_chances, of_numbers = (BRIER, meta.metric) if meta.metric.is_numeric else (meta.metric, WIS)
    return [
        (metric, rows)
        for metric, rows in ((of_chances, table[~is_numeric]), (of_numbers, table[is_numeric]))
        if len(rows)
    ]


def loss_table(table: pd.DataFrame, meta: ReportMeta, metric: Metric, *, notes: bool) -> Table:
    """Each forecast with the chance that it gave to the outcome, or its median, and its loss."""
    has_bases = table["basis"].nunique() > 1
    names_forecasters = has_bases or meta.counts["forecasters"] > 1
    lines = [
        (
            row["event"] + (f"\nNote: {row['note'][:300]}" if notes and row["note"] else ""),
            row["forecaster"] + (f" ({row['basis']})" if has_bases else "") if names_forecasters else "",
            amount(row["outcome"]) if metric.is_numeric else row["outcome"],
            numbers.amount(row["median"]) if metric.is_numeric else numbers.chance(row["probability"]),
            numbers.fixed(row.get(metric.name)),
        )
        for row in table.to_dict("records")
    ]
    columns = wrapping("event", "forecaster" if names_forecasters else "", "outcome")
    return Table(columns + right("median" if metric.is_numeric else "chance given", metric.title), lines)
