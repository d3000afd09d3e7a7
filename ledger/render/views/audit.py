"""What was entered or changed after the fact, for people."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.core import times
from ledger.render.formats import numbers
from ledger.render.formats.blocks import LINES, Block, Table, Text, left, right, truncation_note, wrapping
from ledger.render.formats.document import Document
from ledger.render.views import account
from ledger.scoring.metrics import METRICS
from ledger.wording import counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.about import About
    from ledger.reports.audit import AuditCount

_KINDS = {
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
        lines.append(Text(f"{_KINDS[count.kind]}, {counted(count.events, 'event')}{which}."))
    return lines


def document(
    about: "About", headline: str, table: "pd.DataFrame", scores: "pd.DataFrame", withheld: int = 0
) -> Document:
    """`audit`. `withheld` counts the rows on unresolved events that a page leaves out."""
    from ledger.reports.headlines import reference_name

    def blocks() -> list[Block]:
        if table.empty and not withheld:
            return [Text(_NOTHING, "lead"), *account.footer(about)]
        lead = f"The audit has {counted(len(table) + withheld, 'finding')}."
        records = [
            (
                row["forecaster"],
                reference_name(row["against"]),
                numbers.percent(row["skill"]),
                f"{row['set_aside']:,}",
                numbers.percent(row["worst_skill"]),
                row["verdict"] if isinstance(row["verdict"], str) else "",
            )
            for row in scores[scores["set_aside"] > 0].head(LINES).to_dict("records")
        ]
        columns = wrapping("forecaster", "against") + right("skill", "set aside", "at worst") + wrapping("verdict")
        found: list[Block] = [Text(lead, "lead"), *([Text(headline)] if about.counts["scored"] else [])]
        found += [Table(columns, records)] if records else []
        for kind, rows in table.groupby("kind", sort=False):
            found += [Text(f"{_KINDS[str(kind)]}: {len(rows):,}", "heading"), _events(rows.head(LINES))]
            found += truncation_note(min(len(rows), LINES), len(rows), "--format csv has them all.")
        found += [Text(f"Not named here: {withheld:,} on unresolved events.")] if withheld else []
        effect = (
            f"Effect is how many points higher a forecaster's {METRICS[about.settings['metric']].title} skill against "
            "equal chances is than if that forecast had been a miss, or that outcome had not been corrected."
        )
        return [*found, Text(effect, "note"), *account.footer(about)]

    fields = {"settings": about.settings, "counts": about.counts, "notes": about.notes, "headline": headline}
    return Document(blocks, fields, {"audit": table, "scores": scores}, csv_notes=lambda: account.footer(about))


def _events(rows: "pd.DataFrame") -> Table:
    lines = [
        (
            row["event"],
            row["forecasters"],
            times.show(row["recorded"].to_pydatetime().replace(second=0, microsecond=0)),
            "\n".join(filter(None, (row["detail"], row["reason"] and f"Reason: {row['reason'][:300]}"))),
            "" if math.isnan(row["effect"]) else numbers.points(row["effect"]),
        )
        for row in rows.to_dict("records")
    ]
    return Table(wrapping("event", "forecaster") + left("recorded") + wrapping("what and why") + right("effect"), lines)
