"""Accuracy, for people."""

import math
from dataclasses import replace

import pandas as pd

from ledger.render.formats import numbers
from ledger.render.formats.blocks import MAX_ROWS, Block, Table, Text, right, truncation_note, wrapping
from ledger.render.formats.document import Document
from ledger.render.views import common
from ledger.render.views.groups import group_columns, group_tables, group_values, with_groups
from ledger.reports.accuracy import TWO_SIDED, AccuracyReport
from ledger.reports.frames import Row, rows_by_entrant, rows_by_label
from ledger.reports.groups import group_label
from ledger.scoring.verdicts import MIN_EVENTS
from ledger.wording import counted, quoted

_TABLES = ("summary", "classes", "confusion", "thresholds", "unresolved")
_GROUP_TABLES = ("groups", *(f"group_{name}" for name in _TABLES[1:]))
_CLASS_TERMS = (
    "Precision is the share of an outcome's calls that were right, and recall the share of its cases that were called. "
    "F1 balances the two, from 0 to 1. A share of nothing is 0."
)
_F1_TERMS = " (macro is the mean over outcomes, and weighted counts each by its cases)"
_RANKING_TERMS = (
    "ROC AUC is how often an event that happened had a higher chance than one that did not: 0.5 is guessing, and 1 is "
    "perfect. Average precision is precision averaged over all thresholds: guessing gives the rate at which it happens."
)


def document(report: AccuracyReport) -> Document:
    """The result of `accuracy`."""

    def body() -> list[Block]:
        shown = rows_by_label(report.summary.head(common.ENTRANTS_IN_FULL))
        blocks: list[Block] = [
            Text(" ".join(_answer(label, summary) for label, (summary,) in shown.items()), "lead"),
            Text(_how_called(report)),
        ]
        for place, (summary,) in enumerate(shown.values()):
            blocks += _entrant(report, summary, define_terms=place == 0)
        others = truncation_note(common.ENTRANTS_IN_FULL, len(report.summary), "Choose others with --as.")
        return [*blocks, *others, *_unresolved(report)]

    tables = {name: getattr(report, name) for name in _TABLES} | group_tables(report, _GROUP_TABLES)
    whole = with_groups(common.document(report.meta, body, tables), report.group_keys, report.summary, report.groups)
    if len(report.summary) or not len(report.unresolved):
        return whole
    waiting = Text("No outcome is known yet, so no call can be judged.", "lead")
    return replace(
        with_groups(whole, report.group_keys, report.unresolved, report.group_unresolved),
        blocks=lambda: [waiting, *_unresolved(report), *common.counts_note(report.meta)],
    )


def _positive(report: AccuracyReport) -> str:
    named = report.meta.settings["positive"]
    return quoted(named) if named else "yes"


def _answer(who: str, summary: Row) -> str:
    """How many calls were right. A few are counted, and never given as a percentage."""
    right_calls = (
        f"{who} called {round(summary['accuracy'] * summary['n']):,} of {counted(summary['n'], 'event')} right"
    )
    if summary["n"] < MIN_EVENTS:
        return f"{right_calls}, which is too few to judge by."
    return f"{right_calls} (accuracy {numbers.chance(summary['accuracy'])})."


def _entrant(report: AccuracyReport, summary: Row, *, define_terms: bool) -> list[Block]:
    """One entrant's calls by outcome, then its chances of the positive outcome, then its groups."""

    def own(table: pd.DataFrame) -> list[Row]:
        is_own = (table["forecaster"] == summary["forecaster"]) & (table["basis"] == summary["basis"])
        return rows_by_entrant(table[is_own]).get((summary["forecaster"], summary["basis"]), [])

    classes = own(report.classes)
    commonest = max(classes, key=lambda row: row["support"])
    blocks: list[Block] = [
        Text(f"{summary['forecaster']} · {summary['basis']} · {counted(summary['n'], 'event')}", "heading"),
        Text(f"Always calling {quoted(commonest['outcome'])} would have got {commonest['support']:,} right."),
        *_confusion([row["outcome"] for row in classes], own(report.confusion)),
    ]
    is_enough = summary["n"] >= MIN_EVENTS
    if is_enough:
        blocks += _classes(summary, classes, define_terms=define_terms)
    if summary["with_positive"]:
        blocks.append(Text(_level(summary, _positive(report))))
    if is_enough and not math.isnan(summary["roc_auc"]):
        blocks += _ranking(summary, own(report.thresholds), _positive(report), define_terms=define_terms)
    return [*blocks, *_groups(report, own(report.groups))]


def _classes(summary: Row, classes: list[Row], *, define_terms: bool) -> list[Block]:
    means = f"Macro F1 {numbers.fixed(summary['macro_f1'])}, weighted F1 {numbers.fixed(summary['weighted_f1'])}"
    lines = [(row["outcome"], f"{row['support']:,}", *_shares(row)) for row in classes[:MAX_ROWS]]
    return [
        *([Text(_CLASS_TERMS, "note")] if define_terms else []),
        Table(wrapping("outcome") + right("cases", "precision", "recall", "F1"), lines),
        *truncation_note(MAX_ROWS, len(classes), "--format csv --table classes has them all."),
        Text(f"{means}{_F1_TERMS if define_terms else ''}."),
    ]


def _shares(row: Row) -> list[str]:
    return [numbers.fixed(row[name]) for name in ("precision", "recall", "f1")]


def _level(summary: Row, positive: str) -> str:
    n = summary["with_positive"]
    rate = f" ({numbers.chance(summary['observed'])})" if n >= MIN_EVENTS else ""
    return (
        f"Its chance of {positive} averaged {numbers.chance(summary['mean_forecast'])}, "
        f"and that happened in {round(summary['observed'] * n):,} of {counted(n, 'event')}{rate}."
    )


def _ranking(summary: Row, thresholds: list[Row], positive: str, *, define_terms: bool) -> list[Block]:
    figures = (
        f"ROC AUC {numbers.fixed(summary['roc_auc'])}, average precision {numbers.fixed(summary['average_precision'])}."
    )
    lines = [
        (numbers.chance(row["threshold"]), f"{row['called']:,}", *_shares(row), numbers.percent(row["accuracy"]))
        for row in thresholds
        if row["called"]
    ]
    return [
        Text(figures),
        *([Text(_RANKING_TERMS, "note")] if define_terms else []),
        *(
            [Table(right(f"call {positive} from", "calls", "precision", "recall", "F1", "accuracy"), lines)]
            if lines
            else []
        ),
    ]


def _groups(report: AccuracyReport, groups: list[Row]) -> list[Block]:
    if not groups:
        return []
    has_positive = any(row["with_positive"] for row in groups)
    lines = []
    for row in groups[:MAX_ROWS]:
        line = [*group_values(row, report.group_keys), f"{round(row['accuracy'] * row['n']):,} of {row['n']:,}"]
        line.append(numbers.percent(row["accuracy"]) if row["n"] >= MIN_EVENTS else "too few")
        if has_positive:
            line += [numbers.percent(row["mean_forecast"]), numbers.percent(row["observed"])]
            line.append(numbers.fixed(row["roc_auc"]) if row["n"] >= MIN_EVENTS else numbers.BLANK)
        lines.append(line)
    titles = ("right", "accuracy", *(("mean chance", "happened", "ROC AUC") if has_positive else ()))
    return [
        Table(group_columns(report.group_keys) + right(*titles), lines),
        *truncation_note(MAX_ROWS, len(groups), common.ALL_IN_CSV),
    ]


def _unresolved(report: AccuracyReport) -> list[Block]:
    """The mean of the open forecasts. It could give one away, so it is in the style that no page shows."""
    blocks: list[Block] = []
    table = report.group_unresolved if report.group_keys else report.unresolved
    for label, rows in rows_by_label(table.head(MAX_ROWS)).items():
        for row in rows:
            group = f" with {group_label(row, report.group_keys)}" if report.group_keys else ""
            text = (
                f"On {counted(row['n'], 'unresolved event')}{group}, {label}'s chance of {_positive(report)} averages "
                f"{numbers.chance(row['mean_forecast'])}."
            )
            blocks.append(Text(text, "advice"))
    return [*blocks, *truncation_note(MAX_ROWS, len(table), "--format json has them all.")]


def _how_called(report: AccuracyReport) -> str:
    """Which forecasts the threshold decided."""
    thresholded, total = report.summary["thresholded"].sum(), report.summary["n"].sum()
    if not thresholded:
        return "The call is the likeliest outcome."
    named, threshold = report.meta.settings["positive"], numbers.chance(report.meta.settings["threshold"])
    rule = f"The call is {quoted(named) if named else 'yes (or true, or 1)'} at {threshold} or more"
    if thresholded == total:
        return f"{rule}."
    return (
        f"{rule} in {thresholded:,} of {counted(total, 'forecast')}: those whose outcomes are "
        f"{'that and one other' if named else TWO_SIDED}. In the rest it is the likeliest outcome."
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
