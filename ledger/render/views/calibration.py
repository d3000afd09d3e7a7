"""Calibration, for people."""

from collections.abc import Sequence

import pandas as pd

from ledger.render.formats import numbers
from ledger.render.formats.blocks import (
    Block,
    Subheading,
    Table,
    TableRow,
    Text,
    left,
    picture,
    right,
    truncation_note,
)
from ledger.render.formats.document import Document
from ledger.render.views import common
from ledger.reports import calibration as calibrations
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
    "Score = miscalibration − discrimination + uncertainty. By luck alone is the miscalibration that these same "
    "forecasts would show if they were exactly right."
)


def document(report: calibrations.CalibrationReport) -> Document:
    """The result of `calibration`."""

    def body() -> list[Block]:
        blocks: list[Block] = []
        bins, parts = rows_by_entrant(report.bins), rows_by_entrant(report.decomposition)
        for label, (test,) in rows_by_label(report.tests.head(common.ENTRANTS_IN_FULL)).items():
            entrant = test["forecaster"], test["basis"]
            lines = [
                (common.metric_heading(row["metric"]), *(numbers.fixed(row[name]) for name in _DECOMPOSITION_TITLES))
                for row in parts[entrant]
            ]
            blocks += [Text(" · ".join(entrant), "heading"), Text(verdict_text(label, test)), bin_table(bins[entrant])]
            blocks += truncation_note(
                _OUTCOMES_SHOWN, len({row["outcome"] for row in bins[entrant]}), common.ALL_IN_CSV
            )
            blocks.append(Table(left("") + right(*_DECOMPOSITION_TITLES.values()), lines))
        others = truncation_note(common.ENTRANTS_IN_FULL, len(report.tests), "Choose others with --as.")
        return [*blocks, *others, Text(_DECOMPOSITION_NOTE, "note")]

    return common.document(
        report.meta, body, {name: getattr(report, name) for name in ("bins", "decomposition", "tests")}
    )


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
    is_bias = fault in (calibrations.TOO_HIGH, calibrations.TOO_LOW)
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
        left("bin") + right("n", "forecast", "happened", "95% interval") + picture("│ forecast  ● happened"), lines
    )
