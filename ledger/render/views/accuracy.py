"""Accuracy, for people."""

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
from ledger.reports.accuracy import TWO_SIDED, AccuracyReport
from ledger.reports.frames import Row, rows_by_entrant
from ledger.wording import counted


def document(report: AccuracyReport) -> Document:
    """The result of `accuracy`."""

    def body() -> list[Block]:
        blocks: list[Block] = []
        classes, confusion = rows_by_entrant(report.classes), rows_by_entrant(report.confusion)
        for entrant, (summary,) in rows_by_entrant(report.summary.head(common.ENTRANTS_IN_FULL)).items():
            blocks += _entrant(summary, classes[entrant])
            blocks += _confusion([row["outcome"] for row in classes[entrant]], confusion[entrant])
        explanation = (
            f"{_how_called(report.summary, report.meta.settings['threshold'])} A share of nothing is 0. "
            "Macro F1 averages over the declared outcomes; weighted F1 weights them by support."
        )
        others = truncation_note(common.ENTRANTS_IN_FULL, len(report.summary), "Choose others with --as.")
        return [*blocks, *others, Text(explanation, "note")]

    return common.document(
        report.meta, body, {name: getattr(report, name) for name in ("summary", "classes", "confusion")}
    )


def _entrant(summary: Row, classes: list[Row]) -> list[Block]:
    means = f"macro F1 {numbers.fixed(summary['macro_f1'])}, weighted F1 {numbers.fixed(summary['weighted_f1'])}"
    lines = [
        (row["outcome"], f"{row['support']:,}", *(numbers.fixed(row[name]) for name in ("precision", "recall", "f1")))
        for row in classes[:MAX_ROWS]
    ]
    return [
        Text(f"{summary['forecaster']} · {summary['basis']} · {counted(summary['n'], 'event')}", "heading"),
        Text(f"Accuracy {numbers.percent(summary['accuracy'])}, {means}."),
        Table(wrapping("outcome") + right("support", "precision", "recall", "F1"), lines),
        *truncation_note(MAX_ROWS, len(classes), "--format csv --table classes has them all."),
    ]


def _how_called(summary: pd.DataFrame, threshold: float) -> str:
    """Which forecasts the threshold decided."""
    thresholded, total = summary["thresholded"].sum(), summary["n"].sum()
    if not thresholded:
        return "The call is the likeliest outcome."
    rule = f"The call is yes (or true, or 1) at {numbers.chance(threshold)} or more"
    if thresholded == total:
        return f"{rule}."
    return (
        f"{rule} in {thresholded:,} of {counted(total, 'forecast')}: those whose outcomes are {TWO_SIDED}. "
        "In the rest it is the likeliest outcome."
    )


def _confusion(outcomes: list[str], cells: list[Row]) -> list[Block]:
    """A square table if it fits, and otherwise the commonest pairs."""
    if len(outcomes) <= 5 and sum(map(len, outcomes)) <= 45:
        counts = {(cell["happened"], cell["called"]): cell["n"] for cell in cells}
        square = [
            (happened, *(f"{counts.get((happened, called), 0):,}" for called in outcomes)) for happened in outcomes
        ]
        return [Table(wrapping("happened ↓ called →") + right(*outcomes), square)]
    commonest = sorted(cells, key=lambda cell: -cell["n"])[:MAX_ROWS]
    lines = [(cell["happened"], cell["called"], f"{cell['n']:,}") for cell in commonest]
    rest = truncation_note(MAX_ROWS, len(cells), "--format csv --table confusion has them all.")
    return [Table(wrapping("happened", "called") + right("n"), lines), *rest]
