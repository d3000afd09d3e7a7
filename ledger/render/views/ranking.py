"""The leaderboard, for people."""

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
from ledger.scoring.metrics import Metric
from ledger.scoring.ranking import MIN_SHARED


def document(table: pd.DataFrame) -> Document:
    """The result of `rank`."""
    meta = ReportMeta.from_table(table)
    lead = Text(f"Leaderboard by {meta.metric.title}, best first. {scope(meta.settings)}".strip(), "lead")
    return common.document(meta, lambda: [lead, *leaderboard(table, meta.metric, MAX_ROWS)], {"ranking": table})


def leaderboard(table: pd.DataFrame, metric: Metric, limit: int) -> list[Block]:
    """Ranked forecasters, set by set, and then the rest."""
    has_sets = table["set"].nunique() > 1
    lines: list[TableRow] = []
    for number, members in table.head(limit).groupby(table["set"].fillna(0), sort=False):
        if not number:
            lines.append(Subheading(f"Unranked: under {MIN_SHARED} shared events, or an infinite loss"))
        elif has_sets:
            lines.append(Subheading(f"Set {number}: linked by shared events"))
        lines += [
            (
                str(row["rank"]) if number else "",
                row["forecaster"],
                row["basis"],
                numbers.fixed(row["adjusted"]),
                numbers.span(row["adjusted_low"], row["adjusted_high"], in_points=False),
                numbers.fixed(row["score"]),
                f"{row['n']:,}",
                f"{numbers.fixed(100 * row['answered'], 0)}%",
                f"{row['set_aside']:,}" if row["set_aside"] else "",
            )
            for row in members.to_dict("records")
        ]
    columns = right("") + wrapping("forecaster") + left("basis") + right("adjusted", "95% interval", "raw", "n")
    columns += right("answered", "set aside" if table["set_aside"].any() else "")
    explanation = f"Adjusted is mean {metric.title}, allowing for how hard each forecaster's events were. "
    explanation += "It cannot allow for answering only when one has an edge."
    return [Table(columns, lines), *truncation_note(limit, len(table), common.ALL_IN_CSV), Text(explanation, "note")]
