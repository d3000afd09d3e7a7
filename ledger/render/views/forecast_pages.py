"""Scored forecasts on a page: in full, and by their events' titles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import pandas as pd

from ledger.render.formats import numbers
from ledger.render.formats.blocks import Block, Table, Text, left, right, truncation_note, wrapping
from ledger.render.views import common
from ledger.render.views.chances import amount, in_words, quantiles_in_words
from ledger.reports.frames import Row
from ledger.reports.headlines import scope
from ledger.reports.meta import ReportMeta
from ledger.reports.page import MAX_LISTED
from ledger.scoring.metrics import Metric

_MAX_NOTE_LENGTH = 300
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TITLES = {"misses": "Worst misses", "losses": "Every scored forecast"}
_LEADS = {"misses": "The costliest forecasts", "losses": "Each scored forecast"}


def page(table: pd.DataFrame, name: str, *, notes: bool) -> str:
    """Return the result of `misses` or of `losses`, as `name` says, as a page. It has private notes only if asked."""
    meta = ReportMeta.from_table(table)

    def body() -> list[Block]:
        rows = cast("list[Row]", table.head(MAX_LISTED).to_dict("records"))
        whose = f" by {rows[0]['forecaster']}" if rows and meta.counts["forecasters"] == 1 else ""
        has_bases = table["basis"].nunique() > 1
        labels = [row["forecaster"] + (f" ({row['basis']})" if has_bases else "") for row in rows]
        return [
            Text(f"{_LEADS[name]}{whose}. {scope(meta.settings)}".strip(), "lead"),
            Text(f"The last column is {meta.metric.title}, which measures error: lower is better.", "note"),
            forecast_table(rows, meta.metric, notes=notes, forecasters=labels if has_bases or not whose else ()),
            *truncation_note(len(rows), table.attrs["total"]),
        ]

    return replace(common.document(meta, body, {name: table}), title=_TITLES[name]).page()


def forecast_table(forecasts: Sequence[Row], metric: Metric, *, notes: bool, forecasters: Sequence[str] = ()) -> Table:
    """Return rows of `losses` with what happened and what each cost. `forecasters`, if given, has a name for each."""
    lines = []
    for row, forecaster in zip(forecasts, forecasters or [""] * len(forecasts), strict=True):
        title = row["title"] or row["event"]
        note = row["note"] if len(row["note"]) <= _MAX_NOTE_LENGTH else row["note"][:_MAX_NOTE_LENGTH] + "…"
        forecast = row.get("forecast") or {row["outcome"]: row["probability"]}
        if not metric.is_numeric:
            said, happened = in_words(forecast), row["outcome"]
        else:
            said = quantiles_in_words(forecast, forecast.values()) if "forecast" in row else ""
            happened = amount(row["outcome"])
        lines.append(
            (
                title + (f"\nNote: {note}" if notes and note else ""),
                "" if pd.isna(row["cutoff"]) or _DATE.search(title) else f"{row['cutoff']:%Y-%m-%d}",
                forecaster,
                said,
                happened,
                numbers.fixed(row.get(metric.name), 3),
            )
        )
    columns = wrapping("event") + left("date") + wrapping("forecaster", "forecast", "happened") + right(metric.title)
    return Table(columns, lines)
