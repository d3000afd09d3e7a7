"""Calibration, for people."""

from collections.abc import Sequence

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
    picture,
    right,
    truncation_note,
    wrapping,
)
from ledger.render.formats.document import Document
from ledger.render.views import common, numbers_report
from ledger.render.views.groups import group_columns, group_tables, group_values, with_groups
from ledger.reports import calibration as calibrations
from ledger.reports import headlines
from ledger.reports.frames import Row, rows_by_entrant, rows_by_label
from ledger.scoring import verdicts
from ledger.wording import counted, quoted

_OUTCOMES_SHOWN = 8
_DECOMPOSITION_TITLES = {
    "score": "score",
    "mcb": "miscalibration",
    "mcb_noise": "by luck alone",
    "dsc": "discrimination",
    "unc": "uncertainty",
}
_DECOMPOSITION_NOTE = (
    "A score measures error, and equals miscalibration − discrimination + uncertainty. Miscalibration is the error "
    "that comes from chances that are off, and by luck alone is how much of it exactly right chances would show. "
    "Discrimination is what is gained by telling events apart. Uncertainty is the error of always giving the base rate."
)
_BIN_NOTE = (
    "Each row holds the forecasts in one range of chances. The 95% interval is where the true rate probably lies, in "
    "percent."
)
_P_NOTE = "p is how often luck alone would give a lean this large."
_GROUP_TABLES = ("groups", "group_bins", "group_decomposition", "group_coverage")


def document(report: calibrations.CalibrationReport) -> Document:
    """The result of `calibration`."""
    tables = {name: getattr(report, name) for name in ("bins", "decomposition", "tests", "coverage")}
    whole = common.document(
        report.meta,
        lambda: [*(_body(report) if len(report.tests) else []), *_ranges(report)],
        tables | group_tables(report, _GROUP_TABLES),
    )
    return with_groups(whole, report.group_keys, report.bins, report.group_bins)


def _ranges(report: calibrations.CalibrationReport) -> list[Block]:
    """How often the ranges of numeric forecasts held the truth."""
    answer = " ".join(headlines.coverage_sentences(rows_by_label(report.coverage)))
    heading = [numbers_report.HEADING] if len(report.tests) else []
    return [*heading, Text(answer, "lead"), *numbers_report.coverage_blocks(report.coverage)] if answer else []


def _body(report: calibrations.CalibrationReport) -> list[Block]:
    """Each entrant's answer in words, and then each one's figures."""
    shown = {label: test for label, (test,) in rows_by_label(report.tests.head(common.ENTRANTS_IN_FULL)).items()}
    bins, parts, groups = (
        rows_by_entrant(table[table["forecaster"].isin([test["forecaster"] for test in shown.values()])])
        for table in (report.bins, report.decomposition, report.groups)
    )
    answers: list[Block] = []
    details: list[Block] = []
    for place, (label, test) in enumerate(shown.items()):
        entrant, events = (test["forecaster"], test["basis"]), counted(test["n"], "event")
        answers.append(Text(f"{label}, on {events}. {calibrations.in_words(bins[entrant], test)}", "lead"))
        details += [Text(" · ".join((*entrant, events)), "heading"), bin_table(bins[entrant])]
        details += truncation_note(_OUTCOMES_SHOWN, len({row["outcome"] for row in bins[entrant]}), common.ALL_IN_CSV)
        if is_tested := test["verdict"] not in (verdicts.TOO_FEW, calibrations.UNTESTABLE):
            details.append(Text(verdict_text(label, test)))
        details += [Text(f"{_BIN_NOTE} {_P_NOTE}" if is_tested else _BIN_NOTE, "note")] if place == 0 else []
        details += _group_table(report.group_keys, groups.get(entrant, []))
        details.append(_decomposition_table(parts[entrant]))
        details += [Text(_DECOMPOSITION_NOTE, "note")] if place == 0 else []
    return [
        *answers,
        *details,
        *truncation_note(common.ENTRANTS_IN_FULL, len(report.tests), "Choose others with --as."),
    ]


def _decomposition_table(parts: Sequence[Row]) -> Table:
    lines = [
        (common.metric_heading(row["metric"]), *(numbers.fixed(row[name]) for name in _DECOMPOSITION_TITLES))
        for row in parts
    ]
    return Table(left("") + right(*_DECOMPOSITION_TITLES.values()), lines)


def _group_table(keys: dict[str, str], groups: Sequence[Row]) -> list[Block]:
    """Each group's verdict, with the level of the outcome whose chances are furthest off."""
    if not groups:
        return []
    names_outcomes = any(isinstance(row["bias_outcome"], str) and row["bias_outcome"] != "yes" for row in groups)
    lines = [
        (
            *group_values(row, keys),
            f"{row['n']:,}",
            row["bias_outcome"] if names_outcomes and isinstance(row["bias_outcome"], str) else "",
            numbers.percent(row["mean_forecast"]),
            numbers.percent(row["observed"]),
            row["verdict"],
        )
        for row in groups[:MAX_ROWS]
    ]
    columns = group_columns(keys) + right("n") + wrapping("outcome" if names_outcomes else "")
    table = Table(columns + right("mean chance", "happened") + wrapping("its chances"), lines)
    return [table, *truncation_note(MAX_ROWS, len(groups), "--format csv --table groups has them all.")]


def verdict_text(who: str, test: Row) -> str:
    """What the calibration tests found, in everyday words, with the statistics after."""
    verdict, events = test["verdict"], counted(test["n"], "event")
    if verdict == verdicts.TOO_FEW:
        return f"{who} has too few independent events to judge calibration ({events})."
    if verdict == calibrations.UNTESTABLE:
        return f"{who}'s chances cannot be tested: they are certainties that came true, or vary too little."
    if verdict == calibrations.UNCLEAR:
        faults = {"z_bias": "too high or too low", "z_confidence": "over- or under-confident"}
        tested = ", or ".join(words for column, words in faults.items() if not pd.isna(test[column]))
        sentences = [f"There is no clear sign that {who}'s chances are {tested}"]
    else:
        sentences = [_fault(who, fault, test) for fault in verdict.split(calibrations.AND)]
    p_value = "p < 0.001" if test["p_value"] < 0.001 else f"p = {numbers.fixed(test['p_value'], 3)}"
    text = f"{'. '.join(sentences)} ({events}, {p_value})."
    if test["certain_misses"]:
        text += f" In {counted(test['certain_misses'], 'event')}, something given 0% happened."
    return text


def _fault(who: str, fault: str, test: Row) -> str:
    """One fault of calibration, as a sentence without its full stop."""
    is_bias = calibrations.is_bias(fault)
    outcome = test["bias_outcome" if is_bias else "confidence_outcome"]
    named = "" if pd.isna(outcome) or outcome == "yes" else quoted(outcome)
    if is_bias:
        return (
            f"{who}'s chances{named and f' of {named}'} are {fault}: they averaged "
            f"{numbers.chance(test['mean_forecast'])}, and it happened {numbers.chance(test['observed'])} of the time"
        )
    gap = "smaller" if fault == calibrations.OVER else "larger"
    return (
        f"{who} is {fault}{named and f' about {named}'}: the real gap between its likelier and less likely calls "
        f"was {gap} than it said"
    )


def bin_table(bins: Sequence[Row]) -> Table:
    """How often things happened, by the chance they were given."""
    outcomes = list(dict.fromkeys(row["outcome"] for row in bins))[:_OUTCOMES_SHOWN]
    lines: list[TableRow] = []
    for outcome in outcomes:
        if outcomes != ["yes"]:
            lines.append(Subheading(outcome))
        lines += [
            (
                f"{100 * row['low']:.0f}–{100 * row['high']:.0f}%",
                f"{row['n']:,}",
                numbers.percent(row["forecast"]),
                numbers.percent(row["observed"]),
                numbers.span(row["observed_low"], row["observed_high"]),
                numbers.bar(row["observed"], row["observed_low"], row["observed_high"], (0, 1), row["forecast"], 26),
            )
            for row in bins
            if row["outcome"] == outcome
        ]
    return Table(
        left("it said") + right("times", "on average", "happened", "95% interval") + picture("│ forecast  ● happened"),
        lines,
    )
