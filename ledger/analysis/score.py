"""Measure each entrant against each reference: overall, in the worst case, by group, and the spread across groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ledger.analysis.grouping import Grouping, split
from ledger.analysis.select import Selection
from ledger.analysis.set_aside import set_aside_against, worst_case
from ledger.analysis.sources import FREQUENCY, HINDSIGHT, Hindsight
from ledger.analysis.table import ForecastSource, ScoredTable
from ledger.scoring import anytime, baselines, intervals, spread, verdicts
from ledger.scoring.accuracy import NO_POSITIVE
from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs, at_outcome, look_up, pair_key, sorting_order
from ledger.scoring.contrast import Contrast
from ledger.scoring.metrics import METRICS, WIS, Metric

Columns = dict[str, Any]
"""Some rows of a result: arrays of one length, or one value for all of them. `entrant` says whose they are."""

_IN_LOSS_UNITS = (
    "score",
    "reference",
    "gain",
    "gain_low",
    "gain_high",
    "anytime_low",
    "anytime_high",
    "hindsight_gain",
)


class Comparison(NamedTuple):
    """Some entrants against one reference on one metric, as rows of a skill report's tables.

    `groups` and `spread` have one part for each grouping.
    """

    scores: Columns
    groups: list[Columns]
    spread: list[Columns]


@dataclass
class Measurement:
    """All comparisons, with what was learned on the way.

    By entrant: `is_cold` if hindsight stands in for past frequency, and `has_no_history` if that is blank.
    By row of the table: the `chance_of_outcome`, and whether it `called_right`. Numbers have neither.
    """

    is_cold: Bools
    has_no_history: Bools
    chance_of_outcome: Floats
    called_right: Bools
    comparisons: list[Comparison] = field(default_factory=list)


def measure(
    selection: Selection, against: Sequence[str], groupings: Sequence[Grouping] = (), *, judge_groups: bool = False
) -> Measurement:
    """Score a selection against the references with these names, overall and in each grouping's groups.

    With `judge_groups`, each group gets a verdict and a worst case, as the whole does.
    """
    table, entrants = selection.table, len(selection.table.entrants)
    result = Measurement(
        is_cold=np.zeros(entrants, bool),
        has_no_history=np.zeros(entrants, bool),
        chance_of_outcome=np.full(len(table), np.nan),
        called_right=np.zeros(len(table), bool),
    )
    # With the rows in the first grouping's order, its groups share the whole's arithmetic.
    group = groupings[0].layers[0] if groupings else np.zeros_like(table.entrant)
    order = sorting_order(pair_key(table.entrant, group, group.max(initial=0) + 1))

    # What the threads share is worked out first.
    _ = selection.set_aside, selection.pools
    if FREQUENCY in against:
        selection.source(FREQUENCY, table)

    def score_batch(batch: slice) -> list[Comparison]:
        rows = batch if order is None else order[batch]
        own = table[rows]
        if not selection.is_numeric:
            result.chance_of_outcome[rows] = own.chance_of_outcome()
            result.called_right[rows] = own.calls() == own.outcome
        own_groupings = [replace(grouping, layers=grouping.layers[:, rows]) for grouping in groupings]
        return _Batch(selection, own, own_groupings, result, judge_groups).compare(against)

    for comparisons in table.map_batches(score_batch):
        result.comparisons += comparisons
    return result


class _Batch:
    """Some whole entrants, and their rows' groups. It marks in `result` whose history is cold."""

    def __init__(
        self,
        selection: Selection,
        table: ScoredTable,
        groupings: list[Grouping],
        result: Measurement,
        judge_groups: bool,
    ) -> None:
        self.selection, self.table, self.result, self.judge_groups = selection, table, result, judge_groups
        self._hindsight_gain: dict[Metric, Floats] = {}
        self._whole = _GroupedTable(selection, table, groupings)

    def compare(self, against: Sequence[str]) -> list[Comparison]:
        """Every comparison that has rows."""
        covered = list(self._references(against))
        comparisons, subsets = [], {}
        for metric in self.selection.metrics:
            for reference, covers in covered:
                if (kept := covers & self.table.fits(metric)).any():
                    if (key := kept.tobytes()) not in subsets:
                        subsets[key] = self._whole if kept.all() else self._whole.subset(kept)
                    comparisons.append(self._compare(subsets[key], metric, reference))
        return comparisons

    def _references(self, against: Sequence[str]) -> Iterator[tuple[ForecastSource, Bools]]:
        """Each reference with the rows that it covers, and hindsight too for the entrants whose history is cold."""
        for name in against:
            reference = self.selection.source(name, self.table)
            yield reference, self.table.is_covered_by(reference)
        if FREQUENCY in against and not self.selection.is_numeric:
            hindsight = Hindsight(self.table, self.selection.pools)
            covers = hindsight.covers(self.table)
            self._check_history(hindsight, self.table.where(covers))
            if HINDSIGHT not in against:
                yield hindsight, covers & self.result.is_cold[self.table.entrant]

    def _check_history(self, hindsight: Hindsight, covered: ScoredTable) -> None:
        """Find each entrant's gain on hindsight, and those for whom past frequency is blank or lags far behind it."""
        frequency, result, runs = self.selection.frequency, self.result, self.table.by_entrant
        result.has_no_history[runs.keys] = runs.sum(frequency.earlier[self.table.event]) == 0
        result.is_cold[covered.by_entrant.keys] = result.has_no_history[covered.by_entrant.keys]
        for metric in METRICS.values():
            gain = self._hindsight_gain[metric] = np.full(len(self.table.entrants), np.nan)
            if len(rows := covered.for_metric(metric)):
                runs = rows.by_entrant
                best = runs.mean(rows.loss(metric, hindsight))
                gain[runs.keys] = best - runs.mean(rows.loss(metric))
                result.is_cold[runs.keys] |= runs.mean(rows.loss(metric, frequency)) > baselines.COLD_HISTORY * best

    def _compare(self, rows: "_GroupedTable", metric: Metric, reference: ForecastSource) -> Comparison:
        contrast, entrants = rows.table.contrast(metric, reference), rows.table.by_entrant.keys
        scores = self._judge(rows.whole, contrast, metric, reference)
        scores |= self._allow_for_set_aside(rows.table, rows.whole, scores, metric, reference)

        is_cold = self.result.is_cold[entrants] & (reference.name in (FREQUENCY, HINDSIGHT))
        comparison = Comparison(self._labelled(scores, entrants, metric, reference) | {"cold": is_cold}, [], [])
        for grouping, groups in zip(rows.groupings, rows.groups, strict=True):
            in_groups = contrast if groups.table is rows.table else groups.table.contrast(metric, reference)
            by_group = intervals.estimate(in_groups, groups.clusters, groups.surprises, groups.cutoffs)
            varied = spread.spread(
                in_groups, groups.clusters, by_group, Runs(groups.entrant), scores["skill"], overlap=grouping.overlap
            )
            columns = by_group._asdict()
            if self.judge_groups:
                columns = self._judge(groups, in_groups, metric, reference)
                columns |= self._allow_for_set_aside(rows.table, groups, columns, metric, reference)
            columns = self._labelled(columns | groups.rates, groups.entrant, metric, reference)
            comparison.groups.append(columns | {"group": groups.group})
            comparison.spread.append(self._labelled(varied._asdict(), entrants, metric, reference))
        return comparison

    def _judge(self, runs: "_ScoredRuns", contrast: Contrast, metric: Metric, reference: ForecastSource) -> Columns:
        """Each run's estimate, anytime interval and verdict."""
        clusters = runs.clusters
        estimate = intervals.estimate(contrast, clusters, runs.surprises, runs.cutoffs)
        if metric == WIS:  # The anytime interval's rates presume losses of about 1, and raw units can be anything.
            low = high = np.full(len(estimate.n), np.nan)
        else:
            low, high = anytime.interval(metric, contrast, clusters)
        verdict = verdicts.ladder(estimate, (low, high), clusters.runs.sizes, runs.surprises)
        if runs.cutoffs is not None:
            is_correlated = verdicts.successive_gains_are_correlated(contrast.d, clusters, runs.cutoffs)
            verdict = verdicts.allow_for_correlation(verdict, is_correlated, estimate)
        columns = estimate._asdict() | {"anytime_low": low, "anytime_high": high, "verdict": verdict}
        if self.selection.options.pick == "all":  # A forecaster chooses how often to update.
            blank = np.full(len(verdict), np.nan)
            return columns | {"anytime_low": blank, "anytime_high": blank, "verdict": np.full(len(verdict), None)}
        if reference.name == FREQUENCY and not metric.is_numeric:
            gain = self._hindsight_gain[metric][runs.entrant]
            columns |= {"verdict": verdicts.allow_for_base_rate(verdict, gain), "hindsight_gain": gain}
        return columns

    def _allow_for_set_aside(
        self, table: ScoredTable, runs: "_ScoredRuns", plain: Columns, metric: Metric, reference: ForecastSource
    ) -> Columns:
        """The columns on what was set aside, and the verdict that allows for it.

        Where the worst case has the higher gain, the `plain` skill and verdict stand for it.
        """
        count, worst_skill = np.zeros(len(runs.entrant), dtype=np.int64), plain["skill"].copy()
        verdict, worst_verdict = plain["verdict"].copy(), plain["verdict"].copy()
        set_aside, reference = set_aside_against(self.selection, reference)
        if self.selection.options.pick == "all":
            worst_skill[:] = np.nan
        elif len((case := worst_case(table, set_aside, metric, reference)).table):
            grouping = runs.grouping and replace(runs.grouping, layers=runs.grouping.layers_of(case.table))
            worst_runs = _ScoredRuns(self.selection, case.table, grouping)
            worst = self._judge(worst_runs, worst_runs.table.contrast(metric, reference), metric, reference)
            worst["set_aside"] = worst_runs.clusters.rows.sum(case.is_set_aside[worst_runs.source_rows])
            at = look_up(worst_runs.key, runs.key, np.arange(len(count)))
            worst, at = {name: values[at >= 0] for name, values in worst.items()}, at[at >= 0]
            count[at] = worst["set_aside"]
            verdict[at] = verdicts.allow_for_set_aside(verdict[at], worst["gain"], worst["gain_low"])
            is_worse = ~(worst["gain"] >= plain["gain"][at])
            worst_skill[at] = np.where(is_worse, worst["skill"], worst_skill[at])
            worst_verdict[at] = np.where(is_worse, worst["verdict"], verdict[at])
        return {"verdict": verdict, "set_aside": count, "worst_skill": worst_skill, "worst_verdict": worst_verdict}

    def _labelled(self, columns: Columns, entrant: Ints, metric: Metric, reference: ForecastSource) -> Columns:
        """Columns as they are reported: on the scale asked for, and blank where past frequency has no history."""
        scale = self.selection.options.scale(metric)
        columns = {name: values * scale if name in _IN_LOSS_UNITS else values for name, values in columns.items()}
        if reference.name == FREQUENCY and (is_blank := self.result.has_no_history[entrant]).any():
            for name in columns.keys() - {"n", "score", "set_aside", "mean_forecast", "observed"}:
                blank: Any = {"O": None, "i": 0}.get(columns[name].dtype.kind, np.nan)
                columns[name] = np.where(is_blank, blank, columns[name])
        return columns | {"entrant": entrant, "metric": metric.name, "against": reference.name}


class _GroupedTable:
    """A table in runs of `whole` entrants, and in the runs of each grouping's `groups`."""

    def __init__(self, selection: Selection, table: ScoredTable, groupings: list[Grouping]) -> None:
        self._selection, self.table, self.groupings = selection, table, groupings
        self.whole = _ScoredRuns(selection, table, None)
        self.groups = [_ScoredRuns(selection, table, grouping) for grouping in groupings]

    def subset(self, kept: Bools) -> "_GroupedTable":
        """The rows that are kept."""
        groupings = [replace(grouping, layers=grouping.layers[:, kept]) for grouping in self.groupings]
        return _GroupedTable(self._selection, self.table[kept], groupings)


class _ScoredRuns:
    """A run of rows for each entrant, or each entrant and group, with what every comparison on them shares.

    By run: its `entrant`, its `group`, one `key` for both, its `surprises`, and for groups its `rates`.
    By row, for numbers alone: the `cutoffs`, in whose order gains may be correlated.
    """

    def __init__(self, selection: Selection, table: ScoredTable, grouping: Grouping | None) -> None:
        self.grouping, self.table = grouping, table
        self.source_rows: Ints | slice = slice(None)
        if grouping:
            self.table, self.source_rows, runs, self.entrant, self.group = split(table, grouping.layers)
            self.key = pair_key(self.entrant, self.group, grouping.size)
            self.clusters = Clusters(runs, self.table.cluster_code)
            self.rates = _yes_rates(self.table, runs)
        else:
            runs, self.clusters = table.by_entrant, table.clusters
            self.key = self.entrant = runs.keys
        self.cutoffs = selection.dataset.events.cutoff[self.table.event] if selection.is_numeric else None
        if selection.is_numeric:  # No number is so common that the others are rare.
            self.surprises = runs.sizes
            return
        pools, event = selection.pools, self.table.event
        outcome = pools.shared_position(event, self.table.outcome)
        self.surprises = intervals.count_surprises(runs, pools.outcome_set[event], outcome)


def _yes_rates(table: ScoredTable, runs: Runs) -> Columns:
    """The mean chance of yes, and how often it happened, in each run that holds only yes/no events."""
    positive = table.dataset.events.positive[table.event]
    if (positive == NO_POSITIVE).all():
        return {}
    happened = table.outcome == positive
    chance = table.per_row(lambda block: at_outcome(block.p, np.maximum(positive[block.at], 0)))
    chance_of_yes = np.where(positive == NO_POSITIVE, np.nan, chance)
    mean_forecast = runs.mean(chance_of_yes)
    return {"mean_forecast": mean_forecast, "observed": np.where(np.isnan(mean_forecast), np.nan, runs.mean(happened))}
