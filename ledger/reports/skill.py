"""The skill report: each entrant against baselines or other forecasters. A comparison of two is one as well."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ledger.analysis import picking
from ledger.analysis.grouping import BLOCKS, SEASON, Grouping, default_grouping, group_by
from ledger.analysis.keys import tags_in_use
from ledger.analysis.numbers import NumberTable
from ledger.analysis.score import Measurement, measure
from ledger.analysis.select import Selection
from ledger.analysis.sources import FREQUENCY, HINDSIGHT, UNIFORM
from ledger.analysis.table import COMPUTED, ScoredTable
from ledger.core import names, times
from ledger.core.cutoff import UNSTATED
from ledger.reports import frames, headlines, leaders, numbers
from ledger.reports.groups import block_labels, insert_keys, key_columns
from ledger.reports.headlines import EntrantScores
from ledger.reports.meta import ReportMeta, comparing_metric, describe, joined_meta, same_outcome_warning
from ledger.scoring import baselines, intervals, spread, verdicts
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, ratio
from ledger.scoring.metrics import BRIER, WIS, Metric
from ledger.wording import counted, listed

_ESTIMATE = ("metric", "against", *intervals.Estimate._fields)
_SCORES = (
    *_ESTIMATE,
    "anytime_low",
    "anytime_high",
    "verdict",
    "hindsight_gain",
    "cold",
    "set_aside",
    "worst_skill",
    "worst_verdict",
)
_RATES = ("mean_forecast", "observed")
_JUDGED = ("verdict", "set_aside", "worst_skill")
_SPREAD = ("metric", "against", *spread.Spread._fields)
_FORECASTERS = ("n", "accuracy", "median_lead_hours", "updated", "first_skill", "stamped")
_SIDES = (
    "against",
    "shared",
    "only_forecaster",
    "only_against",
    "against_basis",
    "median_lead_hours",
    "against_median_lead_hours",
)
_DIFFERENCES = ("against", "event", "outcome", "probability", "against_probability", "metric", "gain")
_LARGEST_DIFFERENCES = 5


@dataclass(frozen=True, repr=False, eq=False)
class Breakdown:
    """Skill in the groups that some `keys` make, and its spread across them.

    `how` is "by" if the keys were asked for, and otherwise "season" or "blocks". `group_keys` maps the columns of
    `groups` that hold the grouping to their keys. Where the groups `overlap`, as teams do, an event counts in several,
    and the spread has no `luck_sd` or `p_value`.
    """

    keys: list[str]
    how: str
    group_keys: dict[str, str]
    groups: pd.DataFrame
    spread: pd.DataFrame
    overlap: bool

    def labels(self, groups: pd.DataFrame) -> list[str]:
        """What a reader would call each of some rows of `groups`."""
        if self.how == BLOCKS:
            return list(groups["label"])
        return [", ".join(values) for values in groups[list(self.group_keys)].itertuples(index=False)]


@dataclass(frozen=True, repr=False, eq=False)
class SkillReport:
    """The tables of docs/reports.md, with the sentence that leads them.

    `groups`, `spread` and `group_keys` are those of the first of `breakdowns`. `entrants` holds each entrant's
    rows of `scores`, best first, and `lead` sets the best against the next.
    `selection` is what was scored, from which the page's charts are made.

    With both chances and numbers, the tables hold the rows of both, and the other fields are those of the chances.
    `parts` has each kind by itself.
    """

    meta: ReportMeta
    headline: str
    scores: pd.DataFrame
    groups: pd.DataFrame
    spread: pd.DataFrame
    forecasters: pd.DataFrame
    sides: pd.DataFrame
    differences: pd.DataFrame
    group_keys: dict[str, str]
    breakdowns: list[Breakdown]
    entrants: list[EntrantScores]
    lead: leaders.HeadToHead | None
    selection: Selection
    numbers: pd.DataFrame
    coverage: pd.DataFrame
    by_kind: "tuple[SkillReport, ...]" = ()

    @property
    def is_numeric(self) -> bool:
        """Whether its `selection`, `entrants` and `breakdowns` are of numbers."""
        return self.selection.is_numeric

    @property
    def all_parts(self) -> "tuple[SkillReport, ...]":
        """A report for each kind of event that the ledger has, scored or not."""
        return self.by_kind or (self,)

    @property
    def parts(self) -> "list[SkillReport]":
        """A report for each kind of event that has something scored, chances first."""
        return [report for report in self.all_parts if len(report.selection.table)]


def joined(reports: Sequence[SkillReport]) -> SkillReport:
    """One report from that of each kind of event, in the order of `select_by_kind`. No figure mixes the kinds."""
    if len(reports) == 1:
        return reports[0]
    scored = [report for report in reports if len(report.selection.table)] or reports[:1]
    fields = ("scores", "groups", "spread", "forecasters", "sides", "differences", "numbers", "coverage")
    tables: dict[str, Any] = {name: frames.stacked([getattr(report, name) for report in scored]) for name in fields}
    return replace(
        reports[0],
        meta=joined_meta([report.meta for report in reports], [report.selection for report in reports]),
        headline=" ".join(report.headline for report in scored),
        by_kind=tuple(reports),
        **tables,
    )


def skill_report(
    selection: Selection,
    metric: Metric,
    by: Sequence[str],
    against: Sequence[str],
    each: Sequence[str] = (),
    *,
    judge_groups: bool = False,
) -> SkillReport:
    """Score a selection against baselines and forecasters, overall and in groups. `metric` leads the headline.

    The keys in `by` are crossed in one breakdown, and those in `each` get one apiece. With `judge_groups`, group rows
    have a verdict and a worst case too.
    """
    table, entrants = selection.table, selection.table.entrants
    has_none_applicable = not selection.applicable(against)
    against = [
        names.normalize(name) if names.normalize(name) in names.BASELINES else selection.source(name, table).name
        for name in selection.applicable(against)
    ]
    asked = [*([by] if by else []), *([key] for key in each)]
    distinct = {tuple(grouping.values): grouping for grouping in (group_by(selection, keys) for keys in asked)}
    groupings = list(distinct.values()) or [default_grouping(selection)]
    measured = measure(selection, against, groupings, judge_groups=judge_groups)

    forecasters = _forecasters(selection, measured, metric, against)
    scores = frames.entrant_frame(entrants, [part.scores for part in measured.comparisons], _SCORES)
    scores = scores.merge(forecasters[["forecaster", "basis", "accuracy"]], how="left", on=["forecaster", "basis"])
    extra = (*_RATES, *(_JUDGED if judge_groups else ()))
    breakdowns = [_breakdown(table, measured, place, grouping, extra) for place, grouping in enumerate(groupings)]
    first = breakdowns[0]

    meta = describe(
        selection, metric, gives_skill=True, by=first.keys, each=list(each), grouped=first.how, against=against
    )
    by_entrant = _entrant_scores(scores, metric, against)
    ordering = comparing_metric(selection, metric)
    by_entrant = leaders.best_first(selection, by_entrant, ordering)
    lead = leaders.lead(selection, leaders.lines_of(by_entrant), ordering)
    if lead and ordering != metric:
        meta.notes.append(f"The order is by {ordering.title} on all events, since many have no baseline for a skill.")
    coverage = numbers.coverage_table(table)
    answer = headlines.overall(by_entrant, lead, meta.settings) or headlines.of_ranges(
        frames.rows_by_label(coverage), meta.settings
    )
    if has_none_applicable and len(table):
        meta.notes.append(f"Numbers are given no skill here: their only baseline is {FREQUENCY}.")
    _note_breakdowns(meta, selection, breakdowns)
    if not selection.is_numeric:
        _note_zeros(meta, selection, measured.chance_of_outcome)
    _note_references(meta, selection, measured, scores)
    _note_comparability(meta, selection, by_entrant)
    return SkillReport(
        meta=meta,
        headline=" ".join([*same_outcome_warning(selection), answer]),
        scores=scores,
        groups=first.groups,
        spread=first.spread,
        forecasters=forecasters,
        sides=_sides(selection),
        differences=_differences(selection, metric),
        group_keys=first.group_keys,
        breakdowns=breakdowns,
        entrants=by_entrant,
        lead=lead,
        selection=selection,
        numbers=numbers.score_table(table),
        coverage=coverage,
    )


def _entrant_scores(scores: pd.DataFrame, metric: Metric, against: Sequence[str]) -> list[EntrantScores]:
    """Each entrant's rows. One whose numbers have no scale is judged on raw WIS."""
    if not metric.is_numeric:
        return headlines.entrant_scores(frames.rows_by_label(scores), metric, against)
    entrants = []
    for label, rows in frames.rows_by_label(scores).items():
        deciding = metric if any(row["metric"] == metric.name for row in rows) else WIS
        entrants += headlines.entrant_scores({label: rows}, deciding, against)
    return [entrant for entrant in entrants if entrant.deciding]


def _breakdown(
    table: ScoredTable, measured: Measurement, place: int, grouping: Grouping, extra: Sequence[str]
) -> Breakdown:
    """The tables of the grouping at a place among those measured. Group rows end with the `extra` columns."""
    parts, keys = measured.comparisons, list(grouping.values)
    columns = ("entrant", "group", *_ESTIMATE, *extra)
    groups = frames.entrant_frame(table.entrants, [part.groups[place] for part in parts], columns)
    entrant, group = (groups.pop(name).to_numpy(dtype=np.int64) for name in ("entrant", "group"))
    group_keys = key_columns(keys, {"forecaster", "basis", "accuracy", *_SCORES, *_RATES})
    insert_keys(groups, grouping, group_keys, group)
    if grouping.how == BLOCKS:
        groups["label"] = pd.Series(block_labels(table, grouping, entrant, group), dtype=frames.TEXT)
    varied = frames.entrant_frame(table.entrants, [part.spread[place] for part in parts], _SPREAD)
    return Breakdown(keys, grouping.how, group_keys, groups, varied, grouping.overlap)


def _note_breakdowns(meta: ReportMeta, selection: Selection, breakdowns: list[Breakdown]) -> None:
    """Say where groups share events, and where a tag overrules the season's start."""
    for breakdown in breakdowns:
        if breakdown.overlap:
            meta.notes.append(
                f"By {' and '.join(breakdown.keys)}, an event can count in several groups, "
                "so their differences are not tested against luck."
            )
    is_by_season = any(names.normalize(key) == SEASON for breakdown in breakdowns for key in breakdown.keys)
    if is_by_season and selection.options.season_begins != (1, 1) and SEASON in tags_in_use(selection.dataset.events):
        meta.notes.append("Seasons are those of the events' season tag, so the season's start is not used.")


def _note_zeros(meta: ReportMeta, selection: Selection, chance_of_outcome: Floats) -> None:
    """Name the forecasts, on either side, that gave the outcome nothing; or count those that were clipped."""
    table, forecasts = selection.table, selection.dataset.forecasts
    sides = [(table.forecast, chance_of_outcome)]
    for rival in selection.rivals:
        shared = table.covered_by(rival)
        sides.append((rival.forecast[shared.event], shared.chance_of_outcome(rival)))
    zeros = np.unique(np.concatenate([rows[((p == 0) | (p < table.clip)) & (rows != COMPUTED)] for rows, p in sides]))
    if table.clip:
        meta.notes.append(
            f"The clip of {table.clip:g} raised the outcome's probability in {counted(len(zeros), 'forecast')}."
        )
        return
    for code in np.unique(forecasts.forecaster[zeros])[:10].tolist():
        events = forecasts.event[zeros[forecasts.forecaster[zeros] == code]]
        more = f" and {len(events) - 5:,} more" if len(events) > 5 else ""
        named = listed(selection.dataset.event_texts(events[:5])) + more
        meta.notes.append(
            f"{forecasts.names[code]} gave no chance to what happened in {named}, so log loss is infinite."
        )
        meta.advice[:] = ["clip"]


def _note_references(meta: ReportMeta, selection: Selection, measured: Measurement, scores: pd.DataFrame) -> None:
    """Say where a reference is missing, weak, or gives no anytime interval."""

    def whose(chosen: Bools) -> str:
        return listed(
            dict.fromkeys(selection.table.entrants[entrant].forecaster for entrant in np.flatnonzero(chosen)), 4
        )

    for name in meta.settings["against"] if len(selection.table_with_unshared) else ():
        if name not in {*scores["against"], UNIFORM, FREQUENCY}:
            too_few = f"it needs {baselines.HINDSIGHT_EVENTS} events with the same outcomes"
            meta.notes.append(
                f"Nothing is scored against {name}: {too_few if name == HINDSIGHT else 'no event is shared'}."
            )
    if selection.is_numeric:
        return
    unbounded = scores["gain_low"].notna() & scores["anytime_low"].isna() & (scores["against"] != HINDSIGHT)
    scores_one_forecast = not selection.table.every_update and not selection.table.is_timed.any()
    if scores_one_forecast and (unbounded & (scores["n"] >= verdicts.MIN_EVENTS)).any():
        meta.notes.append("Where a forecast holds an exact 0, log loss can be no more than ahead so far.")
        meta.advice[:] = ["clip"]
    if measured.has_no_history.any():
        meta.notes.append(
            f"Past frequency is blank for {whose(measured.has_no_history)}: "
            "no outcome was known before any event's cut-off."
        )
        meta.advice.append("history")
    if (is_cold := measured.is_cold & ~measured.has_no_history).any():
        meta.notes.append(f"For {whose(is_cold)}, past frequency is too easy to beat. Hindsight is the sterner test.")


def _note_comparability(meta: ReportMeta, selection: Selection, entrants: list[EntrantScores]) -> None:
    """Say where the entrants' scores cannot be compared, or two metrics rank them oppositely."""
    same_events = selection.has_same_events
    if meta.counts["forecasters"] > 1 and not same_events and not selection.options.common:
        meta.notes.append("The forecasters covered different events, so their scores do not compare.")
        meta.advice.append("common")
    if not selection.is_numeric:
        meta.notes.extend(islice(dict.fromkeys(headlines.disagreements(entrants, same_events)), 3))


def _median_lead_hours(table: ScoredTable, made: Ints) -> Floats:
    """For each entrant, the median time from `made`, where that is stated, to the cut-off."""
    runs, medians = table.by_entrant, np.full(len(table.by_entrant), np.nan)
    is_stated = made != UNSTATED
    stated_runs = Runs(runs.index[is_stated]) if is_stated.any() else Runs(made[:0])
    lead = table.dataset.events.cutoff[table.event[is_stated]] - made[is_stated]
    for run, rows in stated_runs.slices():
        medians[run] = np.median(lead[rows]) / times.HOUR
    return medians


def _forecasters(selection: Selection, measured: Measurement, metric: Metric, against: Sequence[str]) -> pd.DataFrame:
    table, dataset, runs = selection.table, selection.dataset, selection.table.by_entrant
    if not len(table):
        return frames.entrant_frame(table.entrants, [], _FORECASTERS)
    is_stamped = dataset.is_stamped(np.arange(len(dataset.forecasts.entry))) if dataset.stamps else None
    columns = {
        "entrant": runs.keys,
        "n": runs.sizes,
        "accuracy": np.nan if selection.is_numeric else runs.mean(measured.called_right),
        "median_lead_hours": _median_lead_hours(table, table.of_forecasts(dataset.forecasts.made, UNSTATED)),
        "updated": 0,
        "stamped": 0 if is_stamped is None else runs.sum(table.of_forecasts(is_stamped, False)).astype(np.int64),
    }
    first = selection.repicked(picking.FIRST)
    if selection.options.pick not in ("first", "all") and first is not table:
        is_last_picked = not table.is_timed.any() and (
            selection.options.pick == "last" or not dataset.default_pick.first_counts[selection.is_scored].any()
        )
        last = table if is_last_picked else selection.repicked(picking.LAST)
        updated = runs.sum(first.forecast != last.forecast).astype(np.int64)
        skill = np.full(len(table.entrants), np.nan)
        if against:
            skill = _skill(selection, first, metric if metric.is_numeric else BRIER, against[-1])
        if against and against[-1] == FREQUENCY:
            skill[measured.has_no_history] = np.nan
            if measured.is_cold.any():
                skill = np.where(measured.is_cold, _skill(selection, first, BRIER, HINDSIGHT), skill)
        columns |= {"updated": updated, "first_skill": np.where(updated > 0, skill[runs.keys], np.nan)}
    return frames.entrant_frame(table.entrants, [columns], _FORECASTERS)


def _skill(selection: Selection, table: ScoredTable, metric: Metric, against: str) -> Floats:
    """By entrant, the skill of a table's rows against a reference."""
    skill = np.full(len(table.entrants), np.nan)
    for batch in table.batches():
        reference = selection.source(against, rows := table[batch])
        if len(rows := rows.for_metric(metric).covered_by(reference)):
            runs = rows.by_entrant
            skill[runs.keys] = 1 - ratio(*map(runs.sum, rows.paired_losses(metric, reference)))
    return skill


def _sides(selection: Selection) -> pd.DataFrame:
    """How the two sides of each comparison of forecasters differ in events, basis and timing."""
    forecasts, answered, parts = selection.dataset.forecasts, np.bincount(selection.table_with_unshared.entrant), []
    for rival in selection.rivals:
        if not len(shared := selection.table.covered_by(rival)):
            continue
        runs, theirs = shared.by_entrant, rival.forecast[shared.event]
        live_share = runs.mean(forecasts.is_live[theirs])
        parts.append(
            {
                "entrant": runs.keys,
                "against": rival.name,
                "shared": runs.sizes,
                "only_forecaster": answered[runs.keys] - runs.sizes,
                "only_against": (rival.answered & selection.is_scorable).sum() - runs.sizes,
                "against_basis": np.select([live_share == 1, live_share > 0], ["live", "merged"], "history").tolist(),
                "median_lead_hours": _median_lead_hours(shared, shared.of_forecasts(forecasts.made, UNSTATED)),
                "against_median_lead_hours": _median_lead_hours(shared, forecasts.made[theirs]),
            }
        )
    return frames.entrant_frame(selection.table.entrants, parts, _SIDES)


@np.errstate(invalid="ignore")
def _differences(selection: Selection, metric: Metric) -> pd.DataFrame:
    """The events on which each entrant and each rival differed most."""
    parts = []
    for rival in selection.references:
        shared = selection.table.covered_by(rival).for_metric(metric)
        own, theirs = shared.paired_losses(metric, rival)
        gain = theirs - own
        largest = shared.by_entrant.least(-np.abs(gain), _LARGEST_DIFFERENCES)
        rows = shared[largest := largest[np.abs(gain[largest]) > verdicts.ROUNDING]]
        if isinstance(rows, NumberTable):
            said = {"median": rows.median(), "against_median": rows.median(rival)}
        else:
            said = {"probability": rows.chance_of_outcome(), "against_probability": rows.chance_of_outcome(rival)}
        parts.append(
            {
                "entrant": rows.entrant,
                "against": rival.name,
                "event": selection.dataset.event_texts(rows.event),
                "outcome": frames.outcome_labels(rows),
                **said,
                "metric": metric.name,
                "gain": gain[largest] * selection.options.scale(metric),
            }
        )
    medians = ("median", "against_median") if selection.is_numeric else ()
    return frames.entrant_frame(selection.table.entrants, parts, (*_DIFFERENCES, *medians))
