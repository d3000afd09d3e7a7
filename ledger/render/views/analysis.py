"""The leaderboard, calibration, accuracy and losses, for people."""

from collections.abc import Sequence

import pandas as pd

from ledger.render.formats import numbers
from ledger.render.formats.blocks import (
    LINES,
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
from ledger.render.views import account
from ledger.render.views.entrant import metric_title
from ledger.render.views.skill import IN_FULL
from ledger.reports import calibration as calibrations
from ledger.reports.about import About
from ledger.reports.accuracy import TWO_SIDED
from ledger.reports.headlines import Row, by_entrant, scope
from ledger.reports.report import labelled
from ledger.scoring import ranking, verdicts
from ledger.scoring.metrics import METRICS
from ledger.wording import counted, quoted

_ALL = "--format csv has them all."
_OUTCOMES_SHOWN = 8


def _about(table: pd.DataFrame) -> About:
    return About(table.attrs["settings"], table.attrs["counts"], table.attrs["notes"])


def leaderboard(table: pd.DataFrame, metric: str, most: int) -> list[Block]:
    """Ranked forecasters, set by set, and then the rest."""
    sets = table["set"].nunique()
    lines: list[TableRow] = []
    heading = None
    for row in table.head(most).to_dict("records"):
        ranked = not pd.isna(row["set"])
        title = (
            f"Set {row['set']}: linked by shared events"
            if ranked
            else f"Unranked: under {ranking.MIN_SHARED} shared events, or an infinite loss"
        )
        if title != heading and (sets > 1 or not ranked):
            lines.append(Subheading(title))
        heading = title
        lines.append(
            (
                str(row["rank"]) * ranked,
                row["forecaster"],
                row["basis"],
                numbers.fixed(row["adjusted"]),
                numbers.span(row["adjusted_low"], row["adjusted_high"], in_points=False),
                numbers.fixed(row["score"]),
                f"{row['n']:,}",
                f"{numbers.fixed(100 * row['answered'], 0)}%",
                f"{row['set_aside']:,}" if row["set_aside"] else "",
            )
        )
    columns = right("") + wrapping("forecaster") + left("basis") + right("adjusted", "95% interval", "raw", "n")
    columns += right("answered", "set aside" if table["set_aside"].any() else "")
    how = f"Adjusted is mean {METRICS[metric].title}, allowing for how hard each forecaster's events were. "
    how += "It cannot allow for answering only when one has an edge."
    return [Table(columns, lines), *truncation_note(min(most, len(table)), len(table), _ALL), Text(how, "note")]


def rank(table: pd.DataFrame) -> Document:
    """`rank`."""
    about = _about(table)
    metric = about.settings["metric"]

    def blocks() -> list[Block]:
        lead = f"Leaderboard by {METRICS[metric].title}, best first. {scope(about.settings)}"
        return [Text(lead.strip(), "lead"), *leaderboard(table, metric, LINES)]

    return account.document(about, blocks, {"ranking": table})


def loss_grid(table: pd.DataFrame, about: About, metric: str, *, notes: bool) -> Table:
    """Forecasts with what they cost."""
    rows = table.to_dict("records")
    mixed = table["basis"].nunique() > 1
    several = mixed or about.counts["forecasters"] > 1
    lines = [
        (
            row["event"] + (f"\nNote: {row['note'][:300]}" if notes and bool(row["note"]) else ""),
            (row["forecaster"] + (f" ({row['basis']})" if mixed else "")) * several,
            row["outcome"],
            numbers.chance(row["probability"]),
            numbers.fixed(row.get(metric)),
        )
        for row in rows
    ]
    return Table(
        wrapping("event", "forecaster" if several else "", "outcome") + right("chance given", METRICS[metric].title),
        lines,
    )


def losses(table: pd.DataFrame, name: str, *, notes: bool = True) -> Document:
    """`misses` and `losses`."""
    about = _about(table)
    metric, total = about.settings["metric"], table.attrs["total"]

    def blocks() -> list[Block]:
        shown = table if name == "misses" else table.head(LINES)
        whose = f" by {shown['forecaster'].iloc[0]}" if about.counts["forecasters"] == 1 else ""
        lead = f"The costliest forecasts{whose}" if name == "misses" else f"Each scored forecast{whose}"
        how = "--limit 0 shows all." if name == "misses" else _ALL
        return [
            Text(lead, "lead"),
            loss_grid(shown, about, metric, notes=notes),
            *truncation_note(len(shown), total, how),
        ]

    return account.document(about, blocks, {name: table})


def confidence(who: str, test: Row) -> str:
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


def bin_grid(bins: Sequence[Row]) -> Table:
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


def calibration(about: About, bins: pd.DataFrame, decomposition: pd.DataFrame, tests: pd.DataFrame) -> Document:
    """`calibration`."""

    def blocks() -> list[Block]:
        found: list[Block] = []
        binned, parts = by_entrant(bins), by_entrant(decomposition)
        for who, (test,) in list(labelled(tests).items())[:IN_FULL]:
            key = test["forecaster"], test["basis"]
            columns = ("score", "mcb", "mcb_noise", "dsc", "unc")
            lines = [
                (metric_title(row["metric"]), *(numbers.fixed(row[name]) for name in columns)) for row in parts[key]
            ]
            header = left("") + right("score", "miscalibration", "by luck alone", "discrimination", "uncertainty")
            outcomes = len({row["outcome"] for row in binned[key]})
            found += [Text(f"{key[0]} · {key[1]}", "heading"), Text(confidence(who, test)), bin_grid(binned[key])]
            found += [*truncation_note(min(outcomes, _OUTCOMES_SHOWN), outcomes, _ALL), Table(header, lines)]
        how = "Score = miscalibration − discrimination + uncertainty. By luck alone is the miscalibration that "
        how += "these same forecasts would show if they were exactly right."
        return [
            *found,
            *truncation_note(min(len(tests), IN_FULL), len(tests), "Choose others with --as."),
            Text(how, "note"),
        ]

    return account.document(about, blocks, {"bins": bins, "decomposition": decomposition, "tests": tests})


def accuracy(about: About, summary: pd.DataFrame, classes: pd.DataFrame, confusion: pd.DataFrame) -> Document:
    """`accuracy`."""

    def blocks() -> list[Block]:
        found: list[Block] = []
        each, cells = by_entrant(classes), by_entrant(confusion)
        for key, (row,) in list(by_entrant(summary).items())[:IN_FULL]:
            means = f"macro F1 {numbers.fixed(row['macro_f1'])}, weighted F1 {numbers.fixed(row['weighted_f1'])}"
            lines = [
                (
                    one["outcome"],
                    f"{one['support']:,}",
                    *(numbers.fixed(one[name]) for name in ("precision", "recall", "f1")),
                )
                for one in each[key][:LINES]
            ]
            found += [
                Text(f"{key[0]} · {key[1]} · {counted(row['n'], 'event')}", "heading"),
                Text(f"Accuracy {numbers.percent(row['accuracy'])}, {means}."),
                Table(wrapping("outcome") + right("support", "precision", "recall", "F1"), lines),
                *truncation_note(len(lines), len(each[key]), "--format csv --table classes has them all."),
                *_confusion([one["outcome"] for one in each[key]], cells[key]),
            ]
        how = (
            f"{_how_called(summary, about.settings['threshold'])} A share of nothing is 0. "
            "Macro F1 averages over the declared outcomes; weighted F1 weights them by support."
        )
        return [
            *found,
            *truncation_note(min(len(summary), IN_FULL), len(summary), "Choose others with --as."),
            Text(how, "note"),
        ]

    return account.document(about, blocks, {"summary": summary, "classes": classes, "confusion": confusion})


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
    if len(outcomes) <= 5 and sum(map(len, outcomes)) <= 45:
        counts = {(cell["happened"], cell["called"]): cell["n"] for cell in cells}
        square = [
            (happened, *(f"{counts.get((happened, called), 0):,}" for called in outcomes)) for happened in outcomes
        ]
        return [Table(wrapping("happened ↓ called →") + right(*outcomes), square)]
    lines = [
        (cell["happened"], cell["called"], f"{cell['n']:,}")
        for cell in sorted(cells, key=lambda cell: -cell["n"])[:LINES]
    ]
    return [
        Table(wrapping("happened", "called") + right("n"), lines),
        *truncation_note(len(lines), len(cells), "--format csv --table confusion has them all."),
    ]
