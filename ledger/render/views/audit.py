"""What was entered or changed after the fact, for people."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.core import times
from ledger.render.formats import numbers
from ledger.render.formats.blocks import MAX_ROWS, Block, Table, Text, right, truncation_note, wrapping
from ledger.render.formats.document import Document
from ledger.render.views import common
from ledger.wording import counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.audit import AuditCount
    from ledger.reports.audit_table import AuditReport

_KIND_TITLES = {
    "void": "Voided",
    "overdue": "Shut, but given no outcome",
    "open": "Left open, though as old as scored ones",
    "late": "With a forecast that was later made late",
    "displaced": "With a forecast that a join displaced",
    "retracted": "With a retracted forecast",
    "corrected": "Corrected",
    "joined": "Joined to another",
    "moved": "With a close or another detail changed",
}
_NOTHING = "Nothing was set aside, or entered or changed after the fact."


def summary(counts: Sequence["AuditCount"], *, name_unresolved: bool = True) -> list[Block]:
    """A line for each kind, naming its first events. A page names the unresolved ones only if asked."""
    if not counts:
        return [Text(_NOTHING)]
    lines: list[Block] = []
    for count in counts:
        named = count.named if name_unresolved else count.named_decided
        rest = f" and {count.events - len(named):,} more" if count.events > len(named) else ""
        which = f": {listed(map(quoted, named))}{rest}" if named else ""
        lines.append(Text(f"{_KIND_TITLES[count.kind]} ({counted(count.events, 'event')}){which}."))
    return lines


def document(report: "AuditReport", *, name_unresolved: bool = True) -> Document:
    """The result of `audit`. A page names the unresolved events only if asked."""
    meta = report.meta
    return Document(
        blocks=lambda: [*_body(report, name_unresolved), *common.footer(meta)],
        json_fields={**meta.as_dict(), "headline": report.headline},
        tables={"audit": report.audit, "scores": report.scores},
        csv_notes=lambda: common.footer(meta),
    )


def _body(report: "AuditReport", name_unresolved: bool) -> list[Block]:
    if report.meta.is_too_early:
        return common.nothing_scored(report.meta)
    if report.audit.empty:
        return [Text(_NOTHING, "lead")]
    blocks: list[Block] = [Text(f"The audit has {counted(len(report.audit), 'finding')}.", "lead")]
    if report.meta.counts["scored"]:
        blocks.append(Text(report.headline))
    if len(affected := report.scores[report.scores["set_aside"] > 0]):
        blocks.append(_worst_cases(affected.head(MAX_ROWS)))
    shown = report.audit if name_unresolved else report.audit[report.audit["resolved"]]
    for kind, rows in shown.groupby("kind", sort=False):
        blocks += [Text(f"{_KIND_TITLES[str(kind)]}: {len(rows):,}", "heading"), _events(rows.head(MAX_ROWS))]
        blocks += truncation_note(MAX_ROWS, len(rows), common.ALL_IN_CSV)
    if unnamed := len(report.audit) - len(shown):
        blocks.append(Text(f"Not named here: {unnamed:,} on unresolved events."))
    effect = (
        f"Effect is how many points higher a forecaster's {report.meta.metric.title} skill "
        "against equal chances is than if that forecast had been a miss, or that outcome had not been corrected."
    )
    return [*blocks, Text(effect, "note")]


def _worst_cases(scores: "pd.DataFrame") -> Table:
    from ledger.reports.headlines import reference_name

    lines = [
        (
            row["forecaster"],
            reference_name(row["against"], row["metric"]),
            numbers.percent(row["skill"]),
            f"{row['set_aside']:,}",
            numbers.percent(row["worst_skill"]),
            row["verdict"] if isinstance(row["verdict"], str) else "",
        )
        for row in scores.to_dict("records")
    ]
    return Table(
        wrapping("forecaster", "against") + right("skill", "set aside", "at worst") + wrapping("verdict"), lines
    )


def _events(rows: "pd.DataFrame") -> Table:
    lines = [
        (
            f"{row['title']} ({row['event']})" if row["title"] else row["event"],
            row["forecasters"],
            times.show(row["recorded"].to_pydatetime().replace(second=0, microsecond=0))
            + (f"\nby {row['author']}" if row["author"] else ""),
            "\n".join(filter(None, (row["detail"], row["reason"] and f"Reason: {row['reason'][:300]}"))),
            "" if math.isnan(row["effect"]) else numbers.points(row["effect"]),
        )
        for row in rows.to_dict("records")
    ]
    return Table(wrapping("event", "forecaster", "recorded", "what and why") + right("effect"), lines)
