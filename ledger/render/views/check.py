"""A check's pass or fail, for people."""

from ledger.render.formats import numbers
from ledger.render.formats.blocks import (
    MAX_ROWS,
    Block,
    Table,
    Text,
    left,
    right,
    truncation_note,
    wrapping,
)
from ledger.render.formats.document import Document
from ledger.render.views import common
from ledger.reports import headlines
from ledger.reports.check import Check
from ledger.reports.frames import rows_by_label


def document(check: Check) -> Document:
    """The result of `check`."""
    fields = {"ok": check.ok, "failures": check.failures, **check.meta.as_dict()}
    return Document(
        lambda: _body(check), fields, {"scores": check.scores}, csv_notes=lambda: list(map(Text, check.failures))
    )


def _body(check: Check) -> list[Block]:
    settings = check.meta.settings
    sentences = ["Failed:", *check.failures[:5]]
    if check.ok:
        sentences = [f"Passed: {check.meta.metric.title} skill is at least {numbers.percent(settings['min_skill'])}."]
        sentences += [headlines.set_aside(rows, label) for label, rows in rows_by_label(check.scores).items()][:3]
    if check.scores["cold"].any():
        sentences.append(headlines.cold_history())
    lines = [
        (
            row["forecaster"],
            row["basis"],
            headlines.reference_name(row["against"]),
            f"{row['n']:,}",
            numbers.percent(row["skill"]),
            numbers.span(row["skill_low"], row["skill_high"]),
        )
        for row in check.scores.head(MAX_ROWS).to_dict("records")
    ]
    columns = wrapping("forecaster") + left("basis") + wrapping("against") + right("n", "skill", "95% interval")
    return [
        Text(" ".join(filter(None, (*sentences, headlines.scope(settings)))), "lead"),
        *([Table(columns, lines)] if lines else []),
        *truncation_note(MAX_ROWS, len(check.scores)),
        *common.notes(check.meta),
        *common.counts_note(check.meta),
    ]
