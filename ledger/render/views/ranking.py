"""The leaderboard, for people."""

from dataclasses import replace

import pandas as pd

from ledger.render.formats import numbers
from ledger.render.formats.blocks import (
    MAX_ROWS,
    Block,
    Subheading,
    Table,
    TableRow,
    Text,
    left,
    right,
    truncation_note,
    wrapping,
)
from ledger.render.formats.document import Document
from ledger.render.views import common
from ledger.reports.headlines import scope
from ledger.reports.meta import ReportMeta
from ledger.reports.ranking import POINTS
from ledger.scoring.metrics import Metric
from ledger.wording import counted


def document(table: pd.DataFrame) -> Document:
    """The result of `rank`."""
    meta, headline = ReportMeta.from_table(table), table.attrs["headline"]

    def body() -> list[Block]:
        measure = "points" if table.attrs["ranked_by"] == POINTS else meta.metric.title
        lead = Text(f"{headline} {scope(meta.settings)}".strip(), "lead")
        return [lead, Text(f"Leaderboard by {measure}, best first."), *leaderboard(table, meta.metric, MAX_ROWS)]

    fields = {name: table.attrs[name] for name in ("headline", "lead", "ranked_by", "min_events", "missing")}
    return replace(common.document(meta, body, {"ranking": table}, **fields), title="Leaderboard")


def leaderboard(table: pd.DataFrame, metric: Metric, limit: int) -> list[Block]:
    """Ranked forecasters, set by set, and then the rest."""
    by_points, shown = table.attrs["ranked_by"] == POINTS, table.head(limit)
    has_sets = not by_points and table["set"].nunique() > 1
    has_bases = table["basis"].nunique() > 1
    section = shown["rank"].notna().astype(int) if by_points else shown["set"].fillna(0)
    lines: list[TableRow] = []
    for number, members in shown.groupby(section, sort=False):
        if not number:
            too_few = counted(max(table.attrs["min_events"], 1), "event" if by_points else "shared event")
            lines.append(Subheading(f"Unranked: under {too_few}, or an infinite loss"))
        elif has_sets:
            lines.append(Subheading(f"Set {number}: linked by shared events"))
        lines += [
            (
                str(row["rank"]) if number else "",
                row["forecaster"],
                row["basis"] if has_bases else "",
                numbers.fixed(row["points"], 1),
                "" if by_points else numbers.fixed(row["adjusted"]),
                "" if by_points else numbers.span(row["adjusted_low"], row["adjusted_high"], in_points=False),
                numbers.fixed(row["score"]),
                f"{row['n']:,}",
                f"{numbers.fixed(100 * row['answered'], 0)}%",
                f"{row['set_aside']:,}" if row["set_aside"] else "",
            )
            for row in members.to_dict("records")
        ]
    columns = right("") + wrapping("forecaster") + left("basis" if has_bases else "") + right("points")
    columns += right("", "", metric.title) if by_points else right("adjusted", "95% interval", "raw")
    columns += right("n", "answered", "set aside" if table["set_aside"].any() else "")
    rest = truncation_note(limit, len(table), common.ALL_IN_CSV)
    return [Table(columns, lines), *rest, Text(_explanation(table, metric), "note")]


def _explanation(table: pd.DataFrame, metric: Metric) -> str:
    start = "the mean of all who answered" if metric.is_numeric else "equal chances"
    text = f"Points are 100 times the {metric.title} saved over {start}, added up, so a missed event earns 0."
    if table.attrs["missing"]:
        return f"{text} The mean {metric.title} counts each missed event as equal chances."
    if table.attrs["ranked_by"] == POINTS:
        return text
    return (
        f"Adjusted is mean {metric.title}, allowing for how hard each forecaster's events were; lower is better. "
        f"It cannot allow for answering only when one has an edge. {text}"
    )
