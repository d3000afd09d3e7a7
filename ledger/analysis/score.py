"""Measure each entrant against each reference: overall, in the worst case, by group, and the spread across groups."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ledger.analysis.select import Selection
from ledger.analysis.set_aside import worst_case
from ledger.analysis.sources import FREQUENCY, HINDSIGHT, Hindsight
from ledger.analysis.table import ForecastSource, ScoredTable
from ledger.scoring import anytime, baselines, intervals, spread, verdicts
from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs, pair_key
from ledger.scoring.contrast import Contrast
from ledger.scoring.metrics import METRICS, Metric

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
    """Some entrants against one reference on one metric, as rows of a skill report's three main tables."""

    scores: Columns
    groups: Columns
    spread: Columns


@dataclass
class Measurement:
    """All comparisons, with what was learned on the way.

    By entrant: `is_cold` if hindsight stands in for past frequency, and `has_no_history` if that is blank.
    By row of the table: the `chance_of_outcome`, and whether it `called_right`.
    """

    is_cold: Bools
    has_no_history: Bools
    chance_of_outcome: Floats
    called_right: Bools
    comparisons: list[Comparison] = field(default_factory=list)


def measure(selection: Selection, against: Sequence[str], group: Ints) -> Measurement:
    """Score a selection against the references with these names. `group` is the group of each of its rows."""
    table, entrants = selection.table, len(selection.table.entrants)
    result = Measurement(
        np.zeros(entrants, bool), np.zeros(entrants, bool), np.empty(len(table)), np.empty(len(table), bool)
    )
    order = np.argsort(pair_key(table.entrant, group, group.max(initial=0) + 1), kind="stable")

    # What the threads share is worked out first.
    _ = selection.set_aside, selection.pools, FREQUENCY in against and selection.frequency

    # numpy lets go of the interpreter's lock, so batches run side by side; or, in a lone batch, its comparisons.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        map_batches, map_comparisons = (map, pool.map) if len(table.by_entrant) == 1 else (pool.map, map)

        def score_batch(batch: slice) -> list[Comparison]:
            rows = order[batch]
            own = table[rows]
            result.chance_of_outcome[rows] = own.chance_of_outcome()
            result.called_right[rows] = own.calls() == own.outcome
            return _Batch(selection, own, group[rows], result).compare(against, map_comparisons)

        for comparisons in map_batches(score_batch, table.batches()):
            result.comparisons += comparisons
    return result


class _Batch:
    """Some whole entrants, with their rows in order of group. It marks in `result` whose history is cold."""

    def __init__(self, selection: Selection, table: ScoredTable, group: Ints, result: Measurement) -> None:
        self.selection, self.table, self.group, self.result = selection, table, group, result
        self._hindsight_gain: dict[Metric, Floats] = {}
        self._whole = _Rows(selection, table, group)

    def compare(self, against: Sequence[str], map_comparisons: Callable[..., Iterable[Comparison]]) -> list[Comparison]:
        """Every comparison that has rows."""
        covered = list(self._references(against))
        is_ordered = self.table.dataset.events.is_ordered[self.table.event]
        jobs = []
        for metric in METRICS.values():
            for reference, covers in covered:
                if (kept := covers & is_ordered if metric.needs_order else covers).any():
                    rows = self._whole if kept.all() else _Rows(self.selection, self.table[kept], self.group[kept])
                    jobs.append((rows, metric, reference))
        return list(map_comparisons(lambda job: self._compare(*job), jobs))

    def _references(self, against: Sequence[str]) -> Iterator[tuple[ForecastSource, Bools]]:
        """Each reference with the rows that it covers, and hindsight too for the entrants whose history is cold."""
        for name in against:
            reference = self.selection.source(name, self.table)
            yield reference, reference.covers(self.table)
        if FREQUENCY in against:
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

    def _compare(self, rows: "_Rows", metric: Metric, reference: ForecastSource) -> Comparison:
        contrast, entrants = rows.table.contrast(metric, reference), rows.table.by_entrant.keys
        scores = self._judge(rows, contrast, metric, reference)
        scores |= self._allow_for_set_aside(rows.table, scores, metric, reference)

        by_group = intervals.estimate(contrast, rows.group_clusters, rows.group_surprises)
        first_rows = rows.group_clusters.rows.starts
        group_entrant = rows.table.entrant[first_rows]
        varied = spread.spread(contrast, rows.group_clusters, by_group, Runs(group_entrant), scores["skill"])

        is_cold = self.result.is_cold[entrants] & (reference.name in (FREQUENCY, HINDSIGHT))
        return Comparison(
            self._labelled(scores, entrants, metric, reference) | {"cold": is_cold},
            self._labelled(by_group._asdict(), group_entrant, metric, reference) | {"group": rows.group[first_rows]},
            self._labelled(varied._asdict(), entrants, metric, reference),
        )

    def _judge(self, rows: "_Rows", contrast: Contrast, metric: Metric, reference: ForecastSource) -> Columns:
        """Each entrant's estimate, anytime interval and verdict."""
        clusters = rows.table.clusters
        estimate = intervals.estimate(contrast, clusters, rows.surprises)
        low, high = anytime.interval(metric, contrast, clusters)
        verdict = verdicts.ladder(estimate, (low, high), clusters.runs.sizes, rows.surprises)
        columns = estimate._asdict() | {"anytime_low": low, "anytime_high": high, "verdict": verdict}
        if self.selection.options.pick == "all":  # A forecaster chooses how often to update.
            blank = np.full(len(verdict), np.nan)
            return columns | {"anytime_low": blank, "anytime_high": blank, "verdict": np.full(len(verdict), None)}
        if reference.name == FREQUENCY:
            gain = self._hindsight_gain[metric][clusters.rows.keys]
            columns |= {"verdict": verdicts.allow_for_base_rate(verdict, gain), "hindsight_gain": gain}
        return columns

    def _allow_for_set_aside(
        self, table: ScoredTable, plain: Columns, metric: Metric, reference: ForecastSource
    ) -> Columns:
        """The columns on what was set aside, and the verdict that allows for it. The worst case is never the better."""
        count, worst_skill = np.zeros(len(table.by_entrant), dtype=np.int64), plain["skill"].copy()
        verdict, worst_verdict = plain["verdict"].copy(), plain["verdict"].copy()
        if self.selection.options.pick == "all":
            worst_skill[:] = np.nan
        elif len((case := worst_case(table, self.selection.set_aside, metric, reference)).table):
            at = np.searchsorted(table.by_entrant.keys, case.table.by_entrant.keys)
            rows = _Rows(self.selection, case.table, np.zeros_like(case.table.event))
            worst = self._judge(rows, case.table.contrast(metric, reference), metric, reference)
            count[at] = case.table.by_entrant.sum(case.is_set_aside)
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
            for name in columns.keys() - {"n", "score", "set_aside"}:
                blank: Any = {"O": None, "i": 0}.get(columns[name].dtype.kind, np.nan)
                columns[name] = np.where(is_blank, blank, columns[name])
        return columns | {"entrant": entrant, "metric": metric.name, "against": reference.name}


class _Rows:
    """A table and its rows' groups, with the counts that every comparison on those rows shares."""

    def __init__(self, selection: Selection, table: ScoredTable, group: Ints) -> None:
        self.table, self.group = table, group
        groups = Runs(pair_key(table.entrant, group, group.max() + 1))
        self.group_clusters = Clusters(groups, table.dataset.events.cluster_code[table.event])
        outcome_set, outcome = (
            selection.pools.outcome_set[table.event],
            selection.pools.shared_position(table.event, table.outcome),
        )
        self.surprises = intervals.count_surprises(table.by_entrant, outcome_set, outcome)
        self.group_surprises = intervals.count_surprises(groups, outcome_set, outcome)
