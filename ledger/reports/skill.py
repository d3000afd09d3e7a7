"""Each entrant's gain and skill against each reference: overall, by group, and the spread across groups."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ledger.core import names
from ledger.reports import frames
from ledger.reports.grouping import Grouping
from ledger.reports.references import FREQUENCY, HINDSIGHT, Against, Hindsight, References
from ledger.reports.scored import Scored, batches
from ledger.reports.worst_case import worst_case
from ledger.scoring import anytime, baselines, intervals, spread, verdicts
from ledger.scoring.arrays import Bools, Floats, Ints, Runs
from ledger.scoring.contrast import Contrast
from ledger.scoring.metrics import METRICS

ROW = ("metric", "against", *intervals.Estimate._fields)
SCORES = (
    *ROW,
    "anytime_low",
    "anytime_high",
    "verdict",
    "hindsight_gain",
    "cold",
    "set_aside",
    "worst_skill",
    "worst_verdict",
)
SPREAD = ("metric", "against", *spread.Spread._fields)
_Pieces = tuple[frames.Piece, frames.Piece, frames.Piece]
"""One comparison's rows of the three tables."""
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


@dataclass
class Skill:
    """The three tables. `cold` and `no_history` are the entrants for whom the frequency baseline is weak or absent."""

    scores: pd.DataFrame
    groups: pd.DataFrame
    spread: pd.DataFrame
    cold: set[int]
    no_history: set[int]
    chance: Floats
    right: Bools


@dataclass
class _Found:
    scores: list[frames.Piece] = field(default_factory=list)
    groups: list[frames.Piece] = field(default_factory=list)
    spread: list[frames.Piece] = field(default_factory=list)
    cold: set[int] = field(default_factory=set)
    no_history: set[int] = field(default_factory=set)
    chance: Floats = field(default_factory=lambda: np.zeros(0))
    right: Bools = field(default_factory=lambda: np.zeros(0, dtype=bool))


def measure(references: References, against: Sequence[str], grouping: Grouping) -> Skill:
    """Score a selection. `chance` and `right` come out in the order of its rows."""
    selection = references.selection
    rows, group = selection.rows, grouping.group
    order = np.argsort(rows.entrant * (group.max(initial=0) + 1) + group, kind="stable")
    selection.set_aside_rows  # noqa: B018 (worked out before the threads need it)
    for name in against:
        if names.normalize(name) != HINDSIGHT:
            references.named(name, Scored(selection, rows))
    # numpy lets go of the interpreter's lock, so batches run side by side; or, in a lone batch, its comparisons.
    waiting = batches(selection, rows[order], group[order])
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        outer, inner = (map, pool.map) if len(rows.runs) == 1 else (pool.map, map)
        found = [_Found(), *outer(lambda scored: _Batch(references, scored).measure(against, inner), waiting)]
    chance, right = np.empty(len(rows)), np.empty(len(rows), dtype=bool)
    chance[order], right[order] = (np.concatenate([getattr(f, name) for f in found]) for name in ("chance", "right"))
    return Skill(
        frames.table(selection, [piece for f in found for piece in f.scores], SCORES),
        frames.table(selection, [piece for f in found for piece in f.groups], ("group", *ROW)),
        frames.table(selection, [piece for f in found for piece in f.spread], SPREAD),
        set().union(*(f.cold for f in found)),
        set().union(*(f.no_history for f in found)),
        chance,
        right,
    )


class _Batch:
    """Some whole entrants, with their rows in order of group."""

    def __init__(self, references: References, scored: Scored) -> None:
        self.references, self.scored, self.selection = references, scored, scored.selection
        self.entrants = len(self.selection.entrants)
        self.found = _Found()
        self._hindsight_gain: dict[str, Floats] = {}
        self._surprises: dict[int, tuple[Runs, Ints]] = {}

    def measure(self, against: Sequence[str], each: Callable[..., Iterable[_Pieces]]) -> _Found:
        scored, found = self.scored, self.found
        pairs = list(self._pairs(against))
        jobs = [(covered.having(metric), metric, reference) for metric in METRICS for reference, covered in pairs]
        for overall, groups, varied in each(lambda job: self._compare(*job), [job for job in jobs if len(job[0].rows)]):
            found.scores.append(overall)
            found.groups.append(groups)
            found.spread.append(varied)
        found.chance, found.right = scored.chance(), scored.calls() == self.selection.events.outcome[scored.rows.event]
        return found

    def _pairs(self, against: Sequence[str]) -> Iterator[tuple[Against, Scored]]:
        scored, wanted = self.scored, [names.normalize(name) for name in against]
        for name in against:
            reference = self.references.named(name, scored)
            yield reference, scored.where(reference.covers(scored))
        if FREQUENCY in wanted:
            runs = scored.rows.runs
            has_history = runs.sum(self.references.frequency.earlier[scored.rows.event]) > 0
            self.found.no_history = set(runs.keys[~has_history].tolist())
            hindsight = self._check_history()
            if self.found.cold and HINDSIGHT not in wanted:
                is_cold = np.isin(scored.rows.entrant, list(self.found.cold))
                yield hindsight, scored.where(hindsight.covers(scored) & is_cold)

    def _check_history(self) -> Hindsight:
        """Find each entrant's gain on hindsight, and those for whom the frequency baseline lags far behind it."""
        hindsight = Hindsight(self.scored, self.references.pools)
        covered = self.scored.where(hindsight.covers(self.scored))
        self.found.cold.update(self.found.no_history.intersection(covered.rows.runs.keys.tolist()))
        for metric in METRICS:
            gain = self._hindsight_gain[metric] = np.full(self.entrants, np.nan)
            if len((some := covered.having(metric)).rows):
                runs = some.rows.runs
                best = runs.mean(some.loss(metric, hindsight))
                gain[runs.keys] = best - runs.mean(some.loss(metric))
                lags = runs.mean(some.loss(metric, self.references.frequency)) > baselines.COLD_HISTORY * best
                self.found.cold.update(runs.keys[lags].tolist())
        return hindsight

    def _compare(self, scored: Scored, metric: str, reference: Against) -> _Pieces:
        contrast, whose = scored.contrast(metric, reference), scored.rows.runs.keys
        overall, row = self._judge(scored, contrast, metric, reference)
        row |= self._worst_case(scored, overall, row["verdict"], metric, reference)
        piece = self._piece(row, whose, metric, reference)
        piece = {**piece, "cold": np.isin(whose, list(self.found.cold)) & (reference.name in (FREQUENCY, HINDSIGHT))}
        return piece, *self._by_group(scored, contrast, overall.skill, metric, reference)

    def _judge(
        self, scored: Scored, contrast: Contrast, metric: str, reference: Against
    ) -> tuple[intervals.Estimate, dict[str, Any]]:
        """Each entrant's estimate, and the same as columns with the anytime interval and the verdict."""
        clusters = scored.overall
        surprises = self._count_surprises(scored, clusters.rows)
        overall = intervals.estimate(contrast, clusters, surprises)
        low, high = anytime.interval(metric, contrast, clusters)
        verdict = verdicts.ladder(overall, (low, high), clusters.runs.sizes, surprises)
        row = overall._asdict() | {"anytime_low": low, "anytime_high": high, "verdict": verdict}
        if reference.name == FREQUENCY:
            gain = self._hindsight_gain[metric][clusters.rows.keys]
            row |= {"verdict": verdicts.demoted(verdict, gain), "hindsight_gain": gain}
        return overall, row

    def _worst_case(
        self, scored: Scored, overall: intervals.Estimate, verdict: np.ndarray, metric: str, reference: Against
    ) -> dict[str, Any]:
        """The columns on what was set aside, and the verdict that allows for it. The worst case is never the better."""
        count, skill = np.zeros(len(verdict), dtype=np.int64), overall.skill.copy()
        verdict, worst_verdict = verdict.copy(), verdict.copy()
        if case := worst_case(scored, metric, reference):
            runs = case.scored.rows.runs
            at = np.searchsorted(scored.rows.runs.keys, runs.keys)
            worst, columns = self._judge(case.scored, case.scored.contrast(metric, reference), metric, reference)
            count[at] = runs.sum(case.set_aside)
            verdict[at] = verdicts.allow_for_set_aside(verdict[at], worst.gain, worst.gain_low)
            is_worse = ~(worst.gain >= overall.gain[at])
            skill[at] = np.where(is_worse, worst.skill, skill[at])
            worst_verdict[at] = np.where(is_worse, columns["verdict"], verdict[at])
        return {"verdict": verdict, "set_aside": count, "worst_skill": skill, "worst_verdict": worst_verdict}

    def _by_group(
        self, scored: Scored, contrast: Contrast, pooled: Floats, metric: str, reference: Against
    ) -> tuple[frames.Piece, frames.Piece]:
        assert scored.group is not None
        clusters = scored.by_group
        found = intervals.estimate(contrast, clusters, self._count_surprises(scored, clusters.rows))
        sets = Runs(scored.rows.entrant[clusters.rows.starts])
        piece = self._piece(found._asdict(), np.repeat(sets.keys, sets.sizes), metric, reference)
        groups = {**piece, "group": scored.group[clusters.rows.starts]}
        varied = spread.spread(contrast, clusters, found, sets, pooled)
        return groups, self._piece(varied._asdict(), sets.keys, metric, reference)

    def _piece(self, values: dict[str, Any], whose: Ints, metric: str, reference: Against) -> frames.Piece:
        scale = self.selection.choice.scale(metric)
        values = {name: value * scale if name in _IN_LOSS_UNITS else value for name, value in values.items()}
        if reference.name == FREQUENCY and self.found.no_history:
            blank = np.isin(whose, list(self.found.no_history))
            for name in values.keys() - {"n", "score", "set_aside"}:
                nothing: Any = None if name.endswith("verdict") else 0 if name in ("groups", "ahead") else np.nan
                values[name] = np.where(blank, nothing, values[name])
        return values | {"entrant": whose, "metric": metric, "against": reference.name}

    def _count_surprises(self, scored: Scored, runs: Runs) -> Ints:
        """For each run of the scored rows, the events outside the commonest outcome of their outcome set."""
        if id(runs) not in self._surprises:
            pools, event = self.references.pools, scored.rows.event
            outcome = pools.shared_position(event, scored.outcome)
            self._surprises[id(runs)] = runs, intervals.count_surprises(runs, pools.outcome_set[event], outcome)
        return self._surprises[id(runs)][1]
