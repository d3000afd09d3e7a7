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
from ledger.render.views.groups import group_columns, group_tables, group_values, with_groups
from ledger.reports import headlines
from ledger.reports.check import Check
from ledger.reports.frames import rows_by_label, rows_of
from ledger.scoring.verdicts import MIN_EVENTS
from ledger.wording import counted

_FAILURES_SHOWN = 5
_TERMS = (
    "Skill is the share of the reference's error that the forecaster avoids: 0% is no better, and 100% is perfect. "
    "The 95% interval is where the true skill probably lies."
)


def document(check: Check) -> Document:
    """The result of `check`."""
    fields = {"ok": check.ok, "failures": check.failures, **check.meta.as_dict()}
    tables = {"scores": check.scores} | group_tables(check, ["groups"])
    whole = Document(
        lambda: _body(check), fields, tables, csv_notes=lambda: list(map(Text, check.failures)), title="Check"
    )
    return with_groups(whole, check.group_keys, check.scores, check.groups)


def _body(check: Check) -> list[Block]:
    settings = check.meta.settings
    sentences = ["Failed:", *check.failures[:_FAILURES_SHOWN]]
    if (others := len(check.failures) - _FAILURES_SHOWN) > 0:
        sentences.append(f"That leaves out {counted(others, 'more failure')}.")
    if check.ok:
        everywhere = f", overall and in every group by {' and '.join(settings['by'])}" if check.group_keys else ""
        minimum, fewest = numbers.percent(settings["min_skill"]), min([*check.scores["n"], *check.groups["n"]])
        sentences = [f"Passed: {check.meta.metric.title} skill is at least {minimum}{everywhere}."]
        if fewest < MIN_EVENTS:
            sentences.append(f"That rests on as few as {counted(fewest, 'event')}, so it may be luck.")
        sentences += [headlines.set_aside(rows, label) for label, rows in rows_by_label(check.scores).items()][:3]
    if check.scores["cold"].any():
        sentences.append(headlines.cold_history())
    lines = [
        (
            row["forecaster"],
            row["basis"],
            headlines.reference_name(row["against"], row["metric"]),
            f"{row['n']:,}",
            numbers.percent(row["skill"]),
            numbers.span(row["skill_low"], row["skill_high"]),
        )
        for row in check.scores.head(MAX_ROWS).to_dict("records")
    ]
    columns = wrapping("forecaster") + left("basis") + wrapping("against") + right("n", "skill", "95% interval")
    scores: list[Block] = [Text(_TERMS, "note"), Table(columns, lines)]
    return [
        Text(" ".join(filter(None, (*sentences, headlines.scope(settings)))), "lead"),
        *(scores if lines else []),
        *truncation_note(MAX_ROWS, len(check.scores)),
        *_groups(check),
        *common.notes(check.meta),
        *common.counts_note(check.meta),
    ]


def _groups(check: Check) -> list[Block]:
    """Each group's result, failures first."""
    lines = [
        (
            row["forecaster"],
            *group_values(row, check.group_keys),
            headlines.reference_name(row["against"], row["metric"]),
            f"{row['n']:,}",
            numbers.percent(row["skill"]),
            "passed" if row["ok"] else "failed",
        )
        for row in rows_of(check.groups.sort_values("ok", kind="stable").head(MAX_ROWS))
    ]
    columns = wrapping("forecaster") + group_columns(check.group_keys) + wrapping("against") + right("n", "skill")
    rest = truncation_note(MAX_ROWS, len(check.groups), common.ALL_IN_CSV)
    return [Table(columns + left("result"), lines), *rest] if lines else []
