"""The skill report, for people. The page is made of the same parts."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ledger.analysis.grouping import NO_VALUE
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
from ledger.render.views.breakdowns import with_breakdowns
from ledger.reports import leaders
from ledger.reports.frames import Row, rows_by_entrant
from ledger.reports.headlines import (
    EntrantScores,
    coverage_sentence,
    definitions,
    entrant_sentence,
    everyday_name,
    reference_name,
)
from ledger.reports.skill import Breakdown, SkillReport
from ledger.scoring.metrics import ALL_METRICS, BRIER, WIS
from ledger.scoring.spread import SIGNIFICANCE
from ledger.wording import counted, quoted

_TABLES = ("scores", "groups", "spread", "forecasters", "sides", "differences", "numbers", "coverage")
_SCORE_COLUMNS = wrapping("against") + right("its score", "gain", "skill", "95% interval") + wrapping("verdict")
_OVERVIEW_TERMS = (
    "A score measures error, so lower is better. The 95% interval is where the true skill probably lies, in percent."
)
_TERMS = (
    "Brier and log loss measure error: lower is better, and log loss punishes a confident miss harder. Gain is the "
    "error saved against each line, and skill is that as a share of its score. ± and the intervals are 95%."
)
_NUMERIC_TERMS = (
    "WIS is the error of a range, in the events' own units: lower is better. Scaled and log WIS let units mix. Gain is "
    "the error saved against each line, and skill is that as a share of its score. ± and the intervals are 95%."
)
_NO_BASELINE = "There is no skill to show: for numbers, that needs a series with 11 earlier outcomes, or a rival."
_NAMED_GROUP_EVENTS = 10
"""A smaller group is never called the best or the worst."""
_ACCURACY_FROM = 20
"""With fewer events than this, the share of right calls says nothing."""


def document(report: SkillReport) -> Document:
    """The result of `report` and of `compare`."""
    tables = {name: getattr(report, name) for name in _TABLES}

    def body() -> list[Block]:
        first, *others = report.parts
        return [*_part(first), *(block for part in others for block in (numbers_report.HEADING, *_part(part)))]

    whole = common.document(report.meta, body, tables, headline=report.headline)
    return with_breakdowns(whole, report)


def _part(report: SkillReport) -> list[Block]:
    """The report on one kind of event."""
    if not report.is_numeric:
        return _body(report)
    details = [*numbers_report.coverage_blocks(report.coverage), *numbers_report.score_blocks(report.numbers)]
    if report.entrants:
        return [*_body(report), *details]
    return [Text(report.headline, "lead"), *details, Text(_NO_BASELINE, "note")]


def _body(report: SkillReport) -> list[Block]:
    """The answer in everyday words, then the standings, then each entrant's statistics."""
    best, is_alone = report.entrants[0], len(report.entrants) == 1
    blocks: list[Block] = [Text(report.headline, "lead"), Text(" ".join(takeaways(report, best)))]
    if explained := definitions(report.entrants):
        blocks.append(Text(explained, "note"))
    if not is_alone:
        blocks += [*_overview(report.entrants), Text(_OVERVIEW_TERMS, "note")]
    if len(report.entrants) > common.ENTRANTS_IN_FULL:
        return [*blocks, Text("Choose forecasters with --as for every score and group.", "advice")]
    gives_verdicts = report.meta.settings["pick"] != "all"
    for entrant in report.entrants:
        title, *details = entrant_details(report, entrant)
        blocks += [title, *([] if is_alone or not gives_verdicts else [Text(entrant_sentence(entrant))]), details[0]]
        blocks += [*([Text(_terms(entrant), "note")] if entrant is best else []), *details[1:]]
        for breakdown in report.breakdowns:
            groups = group_rows(report, entrant, breakdown)
            if len(groups) > 1 or breakdown.how == "by":
                heading = Text(f"{measure_title(entrant)}, {grouping_title(report, breakdown)}", "heading")
                blocks += [heading, group_table(groups.head(MAX_ROWS))]
                blocks += truncation_note(MAX_ROWS, len(groups), common.ALL_IN_CSV)
            blocks.append(Text(spread_sentence(report, entrant, breakdown)))
    return blocks


def _terms(entrant: EntrantScores) -> str:
    if ALL_METRICS[entrant.main["metric"]].is_numeric:
        return _NUMERIC_TERMS
    has_order = any(ALL_METRICS[row["metric"]].needs_order for row in entrant.rows)
    return _TERMS + (" RPS is an error that also counts how near a miss was." if has_order else "")


def takeaways(report: SkillReport, entrant: EntrantScores) -> list[str]:
    """What an entrant's skill means, where it was best and worst, and whether their chances can be believed."""
    groups = (groups_in_words(report, entrant, breakdown) for breakdown in report.breakdowns)
    if report.is_numeric:
        belief = coverage_sentence(
            rows_by_entrant(report.coverage).get((entrant.forecaster, entrant.basis), []), entrant.label
        )
    else:
        belief = leaders.calibration_in_words(report.selection, entrant)
    return list(filter(None, [skill_in_words(entrant), *groups, belief]))


def skill_in_words(entrant: EntrantScores) -> str:
    """Say what an entrant's skill is, and so define it."""
    skill, reference = entrant.main["skill"], everyday_name(entrant.main["against"], entrant.main["metric"])
    if not math.isfinite(skill):
        return ""
    size, direction = numbers.percent(abs(skill)), "less" if skill >= 0 else "more"
    return f"Skill is {numbers.percent(skill)}: {entrant.label} made {size} {direction} error than {reference}."


def _overview(entrants: Sequence[EntrantScores]) -> list[Block]:
    """One line each, best first."""
    by_measure: dict[str, list[TableRow]] = {}
    for entrant in entrants[:MAX_ROWS]:
        row = entrant.main
        line = (entrant.label, f"{row['n']:,}", numbers.fixed(row["score"]), *_skill_cells(row))
        by_measure.setdefault(measure_title(entrant), [Subheading(measure_title(entrant))]).append(line)
    columns = wrapping("forecaster") + right("events", "score", "skill", "95% interval") + wrapping("verdict")
    table = Table(columns, [line for lines in by_measure.values() for line in lines])
    return [table, *truncation_note(MAX_ROWS, len(entrants), common.ALL_IN_CSV)]


def _rows_of(table: pd.DataFrame, entrant: EntrantScores, *, main_only: bool = False) -> pd.DataFrame:
    """An entrant's rows of one of the report's tables, or only those on the main metric and reference."""
    columns = ("forecaster", "basis", *(("metric", "against") if main_only else ()))
    rows: pd.DataFrame = table[np.all([table[column].array == entrant.main[column] for column in columns], axis=0)]
    return rows


def measure_title(entrant: EntrantScores) -> str:
    """Name the metric and the reference of an entrant's groups and charts."""
    metric = entrant.main["metric"]
    return f"{common.metric_heading(metric)} skill against {reference_name(entrant.main['against'], metric)}"


def entrant_details(report: SkillReport, entrant: EntrantScores) -> list[Block]:
    """A heading, each metric against each reference, the updates, and how each comparison's two sides differ."""
    own = _rows_of(report.forecasters, entrant).iloc[0]
    unit = "update" if report.meta.settings["pick"] == "all" else "event"
    title = f"{entrant.forecaster} · {entrant.basis} · {counted(own['n'], unit)}"
    if own["n"] >= _ACCURACY_FROM and not math.isnan(own["accuracy"]):
        title += f" · accuracy {numbers.percent(own['accuracy'])}"
    by_score: dict[str, list[TableRow]] = {}
    for row in sorted(entrant.rows, key=lambda row: (list(ALL_METRICS).index(row["metric"]), -row["n"])):
        events = f" on {counted(row['n'], unit)}" if row["n"] != own["n"] else ""
        score = f"{common.metric_heading(row['metric'])} {numbers.fixed(row['score'])}{events}"
        by_score.setdefault(score, [Subheading(score)]).append(_score_cells(row))
    blocks: list[Block] = [
        Text(title, "heading"),
        Table(_SCORE_COLUMNS, [line for lines in by_score.values() for line in lines]),
    ]
    if own["updated"]:
        blocks.append(Text(_updates(dict(own), entrant.deciding[-1])))
    differences = _rows_of(report.differences, entrant)
    for _, side in _rows_of(report.sides, entrant).iterrows():
        blocks += _sides(dict(side), differences[differences["against"] == side["against"]])
    return blocks


def _updates(own: Row, deciding: Row) -> str:
    text = f"Forecasts on {counted(own['updated'], 'event')} were updated"
    if not math.isnan(own["first_skill"]):
        metric = deciding["metric"] if ALL_METRICS[deciding["metric"]].is_numeric else BRIER.name
        skill = f"{common.metric_heading(metric)} skill of {numbers.percent(own['first_skill'])}"
        text += f"; the first had a {skill} against {reference_name(deciding['against'], metric)}"
    lead = own["median_lead_hours"]
    return f"{text}." if math.isnan(lead) else f"{text}. Median lead time: {numbers.hours(lead)}."


def _sides(side: Row, differences: pd.DataFrame) -> list[Block]:
    forecaster, rival = side["forecaster"], side["against"]
    sides = [
        (forecaster, side["basis"], numbers.hours(side["median_lead_hours"]), f"{side['only_forecaster']:,}"),
        (rival, side["against_basis"], numbers.hours(side["against_median_lead_hours"]), f"{side['only_against']:,}"),
    ]
    blocks: list[Block] = [
        Text(f"{forecaster} and {rival} share {counted(side['shared'], 'event')}.", "heading"),
        Table(wrapping("") + left("basis") + right("median lead time", "events left out"), sides),
    ]
    if len(differences):
        is_numeric = ALL_METRICS[differences["metric"].iloc[0]].is_numeric
        lines = [
            (
                row["event"],
                numbers.amount(row["outcome"]) if is_numeric else row["outcome"],
                *(
                    map(numbers.amount, (row["median"], row["against_median"]))
                    if is_numeric
                    else map(numbers.chance, (row["probability"], row["against_probability"]))
                ),
                numbers.fixed(row["gain"]),
            )
            for row in differences.to_dict("records")
        ]
        columns = wrapping("event", "outcome", forecaster, rival) + right(
            f"{ALL_METRICS[differences['metric'].iloc[0]].title} gain"
        )
        given = "each one's median" if is_numeric else "the chance each gave to the outcome"
        blocks += [Text(f"Where they differed most, with {given}:"), Table(columns, lines)]
    return blocks


def _skill_cells(row: Row) -> tuple[str, ...]:
    verdict = row["verdict"] if isinstance(row["verdict"], str) else ""
    return numbers.percent(row["skill"]), numbers.span(row["skill_low"], row["skill_high"]), verdict


def _score_cells(row: Row) -> tuple[str, ...]:
    gain = numbers.give_or_take(row["gain"], row["gain_high"])
    if row["metric"] == WIS.name:
        gain = numbers.amount(row["gain"]) + (
            f" ±{numbers.amount(margin)}" if math.isfinite(margin := row["gain_high"] - row["gain"]) else ""
        )
    return reference_name(row["against"], row["metric"]), numbers.fixed(row["reference"]), gain, *_skill_cells(row)


def deciding_scores(entrants: Sequence[EntrantScores]) -> Table:
    """For each entrant, the rows that its verdict rests on."""
    lines: list[TableRow] = []
    for entrant in entrants:
        score = f"{ALL_METRICS[entrant.main['metric']].title} {numbers.fixed(entrant.main['score'])}"
        lines.append(Subheading(f"{entrant.label}: {score} on {counted(entrant.main['n'], 'event')}"))
        lines += map(_score_cells, entrant.deciding)
    return Table(_SCORE_COLUMNS, lines)


def grouping_title(report: SkillReport, breakdown: Breakdown | None = None) -> str:
    """Say how a breakdown, by default the first, is grouped, as in "by season"."""
    breakdown = breakdown or report.breakdowns[0]
    return "over time" if breakdown.how == "blocks" else f"by {' and '.join(breakdown.keys)}"


def group_rows(report: SkillReport, entrant: EntrantScores, breakdown: Breakdown | None = None) -> pd.DataFrame:
    """An entrant's groups in a breakdown, by default the first, each with a `label`."""
    breakdown = breakdown or report.breakdowns[0]
    groups = _rows_of(breakdown.groups, entrant, main_only=True)
    return groups[["n", "score", "reference", "skill", "skill_low", "skill_high"]].assign(
        label=breakdown.labels(groups)
    )


def group_table(groups: pd.DataFrame) -> Table:
    """Skill in each group, with a picture of its interval."""
    rows = groups.to_dict("records")
    ends = [row[name] for row in rows for name in ("skill", "skill_low", "skill_high") if math.isfinite(row[name])]
    axis = max(min([0, *ends]), -2), max([0, *ends])
    width = min(max(36 - max(len(row["label"]) for row in rows), 14), 30)
    lines = [
        (
            row["label"],
            f"{row['n']:,}",
            numbers.fixed(row["score"]),
            numbers.percent(row["skill"]),
            numbers.span(row["skill_low"], row["skill_high"]),
            numbers.bar(row["skill"], row["skill_low"], row["skill_high"], axis, 0, width),
        )
        for row in rows
    ]
    return Table(wrapping("group") + right("n", "score", "skill", "95% interval") + picture(), lines)


def groups_in_words(report: SkillReport, entrant: EntrantScores, breakdown: Breakdown) -> str:
    """Name an entrant's best and worst groups, and say whether they differ by more than luck."""
    groups = group_rows(report, entrant, breakdown)
    groups = groups[(groups["n"] >= _NAMED_GROUP_EVENTS) & groups["skill"].map(math.isfinite)]
    if len(groups) < 2 or groups["skill"].round(3).nunique() < 2:
        return ""
    best, worst = (
        f"{_group_name(row['label'], breakdown)} ({numbers.percent(row['skill'])})"
        for row in groups.loc[[groups["skill"].idxmax(), groups["skill"].idxmin()]].to_dict("records")
    )
    p_value = _rows_of(breakdown.spread, entrant, main_only=True)["p_value"].iloc[0]
    luck = "a gap that luck alone could give"
    if math.isnan(p_value):
        luck = "though luck alone always makes some gap"
    elif p_value < SIGNIFICANCE:
        luck = "and they really differ"
    grouped = grouping_title(report, breakdown)
    return f"{grouped[0].upper()}{grouped[1:]}, the best is {best} and the worst {worst}, {luck}."


def _group_name(label: str, breakdown: Breakdown) -> str:
    """A group as a sentence names it. The groups of a bare tag are labelled yes and (none), which say nothing there."""
    if len(breakdown.keys) == 1 and label in ("yes", NO_VALUE):
        return f"events {'with' if label == 'yes' else 'without'} {quoted(breakdown.keys[0])}"
    return label


def spread_sentence(report: SkillReport, entrant: EntrantScores, breakdown: Breakdown | None = None) -> str:
    """The spread of an entrant's skill across groups, beside luck's."""
    breakdown = breakdown or report.breakdowns[0]
    row = _rows_of(breakdown.spread, entrant, main_only=True).iloc[0]
    if row["groups"] < 2:
        return "There are too few events or groups to show how skill varies."
    text = f"Ahead in {row['ahead']:,} of {row['groups']:,} groups."
    if breakdown.overlap:
        return f"{text} An event counts in several of them, so they cannot be tested against luck."
    if not math.isfinite(row["sd"]) or not math.isfinite(row["luck_sd"]):
        return text
    finding = "The groups differ by more than luck" if row["p_value"] < SIGNIFICANCE else "The gaps could be luck"
    if math.isnan(row["p_value"]):
        finding = "The gaps cannot be tested against luck"
    varies, luck = numbers.points(row["sd"]), numbers.points(row["luck_sd"])
    return f"{text} {finding}: skill varies by about {varies} points, and luck alone typically gives {luck}."
