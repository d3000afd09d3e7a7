"""The skill report, for people."""

import math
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
    right,
    truncation_note,
    wrapping,
)
from ledger.render.formats.document import Document
from ledger.render.views import account
from ledger.render.views.entrant import Entrant, entrants, verdict_of
from ledger.reports.check import Check
from ledger.reports.headlines import reference_name, scope, set_aside
from ledger.reports.report import Findings, labelled
from ledger.scoring.metrics import METRICS

IN_FULL = 10
"""With more entrants than this, each gets one line."""
_TERMS = "Gain is their score less this one; skill is gain over their score. ± and intervals are 95%."


def _overview(everyone: Sequence[Entrant]) -> list[Block]:
    """One line each, the most skilled first."""
    best = sorted(everyone, key=lambda each: -each.main["skill"] if not math.isnan(each.main["skill"]) else math.inf)[
        :LINES
    ]
    lines: list[TableRow] = []
    for measure in dict.fromkeys(each.measure for each in best):
        lines.append(Subheading(measure))
        lines += [
            (
                each.forecaster,
                each.basis,
                f"{row['n']:,}",
                numbers.fixed(row["score"]),
                numbers.percent(row["skill"]),
                numbers.span(row["skill_low"], row["skill_high"]),
                verdict_of(row),
            )
            for each in best
            if each.measure == measure and (row := each.main)
        ]
    grid = Table(
        wrapping("forecaster") + left("basis") + right("n", "score", "skill", "95% interval") + wrapping("verdict"),
        lines,
    )
    return [grid, *truncation_note(len(best), len(everyone), "--format csv has them all.")]


def _blocks(found: Findings) -> list[Block]:
    everyone = entrants(found)
    blocks: list[Block] = [Text(found.headline, "lead")]
    if len(everyone) > IN_FULL:
        return [
            *blocks,
            *_overview(everyone),
            Text("Choose forecasters with --as for every score and group.", "note"),
        ]
    for entrant in everyone:
        blocks.append(Text(entrant.title(), "heading"))
        if len(everyone) > 1:
            blocks.append(Text(entrant.sentence()))
        blocks += [entrant.scores(), *entrant.remarks()]
        if (groups := len(entrant.groups())) > 1 or found.about.settings["grouped"] == "by":
            blocks += [Text(f"{entrant.measure}, {entrant.grouped_by()}", "heading"), entrant.group_grid(LINES)]
            blocks += truncation_note(min(groups, LINES), groups, "--format csv has them all.")
        blocks.append(Text(entrant.spread()))
    return [*blocks, Text(_TERMS, "note")]


def report(found: Findings) -> Document:
    """`report` and `compare`."""
    tables = {
        name: getattr(found, name) for name in ("scores", "groups", "spread", "forecasters", "sides", "differences")
    }

    def flat() -> pd.DataFrame:
        if found.about.settings["grouped"] != "by":
            return found.scores
        return pd.concat([found.scores, found.groups], ignore_index=True)[
            list(dict.fromkeys([*found.groups, *found.scores]))
        ]

    return account.document(
        found.about, lambda: _blocks(found), tables, found.headline, json_group_keys=found.keys, default_csv=flat
    )


def check(result: Check) -> Document:
    """`check`."""
    settings = result.about.settings

    def blocks() -> list[Block]:
        passed = (
            f"Passed: {METRICS[settings['metric']].title} skill is at least {numbers.percent(settings['min_skill'])}."
        )
        lines = [
            (
                row["forecaster"],
                row["basis"],
                reference_name(row["against"]),
                f"{row['n']:,}",
                numbers.percent(row["skill"]),
                numbers.span(row["skill_low"], row["skill_high"]),
            )
            for row in result.scores.to_dict("records")
        ]
        grid = Table(
            wrapping("forecaster") + left("basis") + wrapping("against") + right("n", "skill", "95% interval"),
            lines[:LINES],
        )
        said = [passed] if result.ok else ["Failed:", *result.failures[:5]]
        if result.ok:
            said += [set_aside(rows, who) for who, rows in labelled(result.scores).items()][:3]
        if result.scores["cold"].any():
            said.append(
                "The base rate in hindsight stands in for past frequency, whose history is too short or too late."
            )
        lead = Text(" ".join(filter(None, (*said, scope(settings)))), "lead")
        return [
            lead,
            *([grid] if lines else []),
            *truncation_note(len(grid.rows), len(lines), ""),
            *account.notes(result.about),
            *account.tallies(result.about),
        ]

    fields = {
        "ok": result.ok,
        "failures": result.failures,
        "settings": settings,
        "counts": result.about.counts,
        "notes": result.about.notes,
    }
    return Document(
        blocks, fields, {"scores": result.scores}, csv_notes=lambda: [Text(each) for each in result.failures]
    )
