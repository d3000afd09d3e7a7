"""Calibration: bins, the decomposition of each score, and the tests for bias and confidence."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis.grouping import as_entrants, group_by, split
from ledger.analysis.options import ReportOptions
from ledger.analysis.select import Selection
from ledger.analysis.table import ScoredTable
from ledger.core import names
from ledger.reports import frames, numbers
from ledger.reports.groups import key_columns, name_lines
from ledger.reports.meta import ReportMeta, describe, joined_meta
from ledger.scoring import calibration, verdicts
from ledger.scoring.arrays import Ints, Runs, codes_of, pair_key, sorting_order
from ledger.scoring.leans import NO_OUTCOME, Chances, ScoreTests, leans
from ledger.scoring.metrics import BRIER, LOG_LOSS
from ledger.scoring.spread import SIGNIFICANCE
from ledger.wording import counted, quoted

OTHER = "(other)"
TOO_HIGH, TOO_LOW = "too high", "too low"
OVER, UNDER = "over-confident", "under-confident"
UNCLEAR, UNTESTABLE = "no clear lean", "cannot be tested"
AND = " and "

_MAX_UNPOOLED_LABELS = 12
_FEWEST_IN_EXAMPLE = 10
_FAULTS = {TOO_HIGH: "too high", TOO_LOW: "too low", OVER: "too bold", UNDER: "too cautious"}
_MIN_REDRAWS, _MAX_REDRAWS = 3, 200
_REDRAWN_ROWS, _ROWS_PER_ENTRANT = 3_000_000, 3_000
"""The redraws share a budget of rows, in which each entrant costs some besides their own."""
_BINS = ("outcome", *calibration.Bins._fields)
_PARTS = (*calibration.Decomposition._fields, "mcb_noise")
_TESTS = (
    "n",
    "z",
    "p_value",
    "verdict",
    "z_bias",
    "z_confidence",
    "bias_outcome",
    "mean_forecast",
    "observed",
    "confidence_outcome",
    "certain_misses",
)


@dataclass(frozen=True, repr=False, eq=False)
class CalibrationReport:
    """Whether the chances mean what they say: the tables of docs/reports.md.

    `groups` is the tests by group, and `group_keys` maps the columns that name a group to their keys. The tables by
    group have no rows unless keys were given. `coverage` and `group_coverage` are of numeric forecasts' ranges.
    """

    meta: ReportMeta
    bins: pd.DataFrame
    decomposition: pd.DataFrame
    tests: pd.DataFrame
    group_bins: pd.DataFrame
    group_decomposition: pd.DataFrame
    groups: pd.DataFrame
    group_keys: dict[str, str]
    coverage: pd.DataFrame
    group_coverage: pd.DataFrame


class Tables(NamedTuple):
    """The calibration of some entrants."""

    bins: pd.DataFrame
    decomposition: pd.DataFrame
    tests: pd.DataFrame


def calibration_report(selection: Selection, by: Sequence[str] = ()) -> CalibrationReport:
    """The calibration of every entrant, overall and in the groups that some keys make."""
    bins, parts, tests = whole = tables(selection, selection.table)
    grouped, group_keys = [frame.iloc[:0] for frame in whole], {}
    if by:
        grouping = group_by(selection, by)
        groups = split(selection.table, grouping.layers)
        group_keys = key_columns(list(grouping.values), {"entrant", *bins, *parts, *tests})
        numbered = tables(selection, as_entrants(groups), numbered=True)
        grouped = [name_lines(frame, grouping, group_keys, groups) for frame in numbered]
    meta = describe(selection, by=list(group_keys.values()))
    if by:
        meta.notes.append("Each group is tested by itself, so about one sound group in twenty is flagged by luck.")
    group_bins, group_parts, group_tests = grouped
    blank = numbers.coverage_table(selection.table)
    return CalibrationReport(meta, bins, parts, tests, group_bins, group_parts, group_tests, group_keys, blank, blank)


def with_coverage(
    report: CalibrationReport, chances: Selection, numeric: Selection, by: Sequence[str] = ()
) -> CalibrationReport:
    """Add to the calibration of some chances how often the ranges of some numeric forecasts held the outcome."""
    coverage = numbers.coverage_table(numeric.table)
    grouped = coverage.iloc[:0]
    if by and len(coverage):
        grouping = group_by(numeric, by)
        groups = split(numeric.table, grouping.layers)
        columns = key_columns(
            list(grouping.values), {"entrant", *coverage, *report.bins, *report.decomposition, *report.tests}
        )
        grouped = name_lines(numbers.coverage_table(as_entrants(groups), ["entrant"]), grouping, columns, groups)
    metas = [report.meta, describe(numeric, by=report.meta.settings["by"])]
    if not len(chances.table) and (len(numeric.table) or not chances.event_in_filter.any()):
        metas.reverse()
    return replace(report, meta=joined_meta(metas, [chances, numeric]), coverage=coverage, group_coverage=grouped)


def tables(selection: Selection, table: ScoredTable, *, decompose: bool = True, numbered: bool = False) -> Tables:
    """The bins, the decomposition and the tests for the entrants in a table. `numbered` adds an `entrant` column."""
    events, runs = table.dataset.events, table.by_entrant
    work = np.where(events.is_yes_no, 1, events.width)[table.event].sum() + _ROWS_PER_ENTRANT * len(runs)
    redraws = int(np.clip(_REDRAWN_ROWS // max(work, 1), _MIN_REDRAWS, _MAX_REDRAWS))

    def figures(batch: slice) -> tuple[frames.Part, list[frames.Part], frames.Part]:
        scored = table[batch]
        chances, outcome = by_outcome(scored)
        run, bins = calibration.binned(chances.outcomes, chances.p, chances.y)
        entrant = scored.by_entrant.keys[chances.forecasters.index[run]]
        return (
            {"entrant": entrant, "outcome": outcome[run], **bins._asdict()},
            list(_decomposition(scored, chances, redraws, selection.options)) if decompose else [],
            _tests(scored, chances, outcome),
        )

    batches = table.map_batches(figures)
    bins, tests = [bins for bins, _, _ in batches], [tests for _, _, tests in batches]
    parts = [part for _, parts, _ in batches for part in parts]
    number = ("entrant",) if numbered else ()
    return Tables(
        frames.entrant_frame(table.entrants, bins, (*number, *_BINS)),
        frames.entrant_frame(table.entrants, parts, (*number, "metric", *_PARTS)),
        frames.entrant_frame(table.entrants, tests, (*number, *_TESTS)),
    )


def in_words(bins: Sequence[frames.Row], test: frames.Row) -> str:
    """Say whether one entrant's chances mean what they say, from its rows of `bins` and its row of `tests`."""
    verdict = test["verdict"]
    if verdict == verdicts.TOO_FEW:
        return "There are too few independent events to tell whether its chances mean what they say."
    if verdict == UNTESTABLE:
        return "Its chances cannot be tested: they are certainties that came true, or vary too little."
    if verdict == UNCLEAR:
        return f"Its chances show no clear lean{_favoured_outcomes(bins)}."
    faults = verdict.split(AND)
    whose = f" of {quoted(test['bias_outcome'])}" if is_bias(faults[0]) and test["bias_outcome"] != "yes" else ""
    finding = f"Its chances{whose} are {AND.join(_FAULTS[fault] for fault in faults)}"
    example = _telling_bin(bins, test, faults[0])
    if example is None:
        return f"{finding}."
    said = f"about {_rounded(example['forecast'])}"
    said = f"said {said}" if example["outcome"] == "yes" else f"gave {quoted(example['outcome'])} {said}"
    # Out of 100 would overstate a small bin, and would round a rare outcome to nothing.
    is_counted = example["n"] < 100 or not 0.02 <= example["observed"] <= 0.98
    out_of = example["n"] if is_counted else 100
    times = round(example["observed"] * out_of)
    return f"{finding}: when it {said}, it happened {counted(times, 'time')} in {out_of:,}."


def _favoured_outcomes(bins: Sequence[frames.Row]) -> str:
    """A clause on all the outcomes that were given 50% or more, since one bin alone is mostly luck; or nothing.

    A yes/no event is binned by its yes, so a low chance there stands for a high chance of no.
    """
    count, expected, happened = 0, 0.0, 0.0
    for row in bins:
        is_low = row["low"] < 0.5
        if not is_low or row["outcome"] == "yes":
            count += row["n"]
            expected += row["n"] * (1 - row["forecast"] if is_low else row["forecast"])
            happened += row["n"] * (1 - row["observed"] if is_low else row["observed"])
    if count < _FEWEST_IN_EXAMPLE:
        return ""
    return (
        f": outcomes given 50% or more averaged {_rounded(expected / count)}, "
        f"and {_rounded(happened / count)} of them happened ({round(happened):,} of {count:,})"
    )


def is_bias(fault: str) -> bool:
    """Whether a fault is of the chances' level, and not of their confidence."""
    return fault in (TOO_HIGH, TOO_LOW)


def _telling_bin(bins: Sequence[frames.Row], test: frames.Row, fault: str) -> frames.Row | None:
    """The bin that shows a fault most clearly. None if no bin is both large enough and a standard error off."""
    candidates = [row for row in bins if row["n"] >= _FEWEST_IN_EXAMPLE and row["outcome"] != OTHER]
    outcome = test["bias_outcome" if is_bias(fault) else "confidence_outcome"]
    candidates = [row for row in candidates if pd.isna(outcome) or row["outcome"] == outcome]
    total: Counter[str] = Counter()
    expected: dict[str, float] = defaultdict(float)
    for row in bins:
        total[row["outcome"]] += row["n"]
        expected[row["outcome"]] += row["n"] * row["forecast"]

    def evidence(row: frames.Row) -> float:
        """How many standard errors the bin is off, in the fault's direction."""
        is_high = row["forecast"] >= expected[row["outcome"]] / total[row["outcome"]]
        overstates = {TOO_HIGH: True, TOO_LOW: False, OVER: is_high, UNDER: not is_high}[fault]
        excess = (row["forecast"] - row["observed"]) * (1 if overstates else -1)
        return float(excess * math.sqrt(row["n"] / max(row["forecast"] * (1 - row["forecast"]), 0.01)))

    return max((row for row in candidates if evidence(row) >= 1), key=evidence, default=None)


def _rounded(chance: float) -> str:
    """A chance in whole percent, or with the digits that keep a long shot from reading as a certainty."""
    edge = min(chance, 1 - chance)
    places = 0 if edge >= 0.01 or edge < 1e-9 else -math.floor(math.log10(100 * edge))
    return f"{chance:.{places}%}"


def by_outcome(scored: ScoredTable) -> tuple[Chances, np.ndarray]:
    """Each entrant's outcomes, each against the rest, and their labels. A yes/no event gives only its yes.

    `event` is a place among the scored rows.
    """
    labels, every_place = scored.dataset.events.labels, np.arange(len(scored))
    codes, chances, results, places = [], [], [], []
    for block in scored.blocks:
        yes_no = scored.dataset.events.is_yes_no[block.table.event]
        for k in range(block.p.shape[1]):
            kept = ~yes_no if k else slice(None)
            codes.append(np.where(yes_no[kept], 0, labels.at(block.table.event[kept], k) + 1))
            chances.append(block.p[kept, k])
            results.append(block.table.outcome[kept] == k)
            places.append(every_place[block.at][kept])
    code, p, y, place = (np.concatenate(column) for column in (codes, chances, results, places))
    words, entrant = ["yes", *labels.names, OTHER], scored.by_entrant.index[place]
    pairs, pair = codes_of(pair_key(entrant, code, len(words)))
    has_many = np.bincount(pairs // len(words)) > _MAX_UNPOOLED_LABELS
    if has_many.any():
        is_pooled = has_many[entrant] & (np.bincount(pair)[pair] < verdicts.MIN_EVENTS) & (code > 0)
        pairs, pair = codes_of(pair_key(entrant, np.where(is_pooled, len(words) - 1, code), len(words)))
    if (order := sorting_order(pair)) is not None:
        pair, p, y, place = pair[order], p[order], y[order], place[order]
    return Chances(Runs(pairs // len(words)), Runs(pair), p, y, place), frames.decode(words, pairs % len(words))


def _decomposition(
    scored: ScoredTable, chances: Chances, redraws: int, options: ReportOptions
) -> Iterator[frames.Part]:
    """The rows of each metric. Log loss is only for entrants whose events are all yes/no."""
    yes_no, entrants, outcomes = scored.dataset.events.is_yes_no[scored.event], scored.by_entrant, chances.outcomes
    applies = {BRIER: np.ones(len(entrants), dtype=bool), LOG_LOSS: entrants.sum(~yes_no) == 0}
    metrics = [metric for metric, kept in applies.items() if kept.any()]
    # Brier is half the sum over an event's outcomes, and a yes stands for its no as well.
    weight = np.where(yes_no[chances.event[outcomes.starts]], 1, 0.5) * outcomes.sizes
    weight /= chances.forecasters.each(entrants.sizes)
    corp = calibration.Corp(outcomes, chances.p, chances.y, metrics, scored.clip)
    noise = corp.noise(redraws)
    for metric, parts in corp.decompose().items():
        kept = applies[metric]
        totals = [
            chances.forecasters.sum(weight * part)[kept] * options.scale(metric) for part in (*parts, noise[metric])
        ]
        yield {"entrant": entrants.keys[kept], "metric": metric.name, **dict(zip(_PARTS, totals, strict=True))}


def _tests(scored: ScoredTable, chances: Chances, outcome: np.ndarray) -> frames.Part:
    """The rows of the tests. `z` belongs to the fault named first, and is positive for too high or over-confident."""
    entrants, has_certain_miss = scored.by_entrant, np.zeros(len(scored), dtype=bool)
    has_certain_miss[chances.event[chances.certain_misses]] = True
    if len(chances.outcomes) > len(entrants):
        kept = _without_mirrors(scored, chances, outcome)
        chances, outcome = chances.of_outcomes(kept), outcome[kept]
    bias, confidence = leans(chances, scored.cluster_code)
    biases, confidences = (map(_Lean, tests.z.tolist(), tests.p_value.tolist()) for tests in (bias, confidence))
    z, verdict = zip(*map(_verdict, biases, confidences), strict=True)
    is_too_few = (entrants.sizes < verdicts.MIN_EVENTS) | (scored.clusters.runs.sizes < verdicts.MIN_CLUSTERS)

    def of_tested(values: np.ndarray, tests: ScoreTests, blank: Any) -> np.ndarray:
        return np.where(tests.outcome == NO_OUTCOME, blank, values[tests.outcome])

    return {
        "entrant": entrants.keys,
        "n": entrants.sizes,
        "z": np.array(z),
        "p_value": np.fmin(bias.p_value, confidence.p_value),
        "verdict": np.where(is_too_few, verdicts.TOO_FEW, verdict).tolist(),
        "z_bias": bias.z,
        "z_confidence": confidence.z,
        "bias_outcome": of_tested(outcome, bias, None),
        "mean_forecast": of_tested(chances.outcomes.mean(chances.p), bias, np.nan),
        "observed": of_tested(chances.outcomes.mean(chances.y), bias, np.nan),
        "confidence_outcome": of_tested(outcome, confidence, None),
        "certain_misses": entrants.sum(has_certain_miss).astype(np.int64),
    }


class _Lean(NamedTuple):
    z: float
    p_value: float


def _verdict(bias: _Lean, confidence: _Lean) -> tuple[float, str]:
    """One entrant's `z`, and their verdict if they have enough events."""
    by_name = {TOO_HIGH if bias.z < 0 else TOO_LOW: bias, OVER if confidence.z < 0 else UNDER: confidence}
    tested = [name for name, lean in by_name.items() if not math.isnan(lean.z)]
    tested.sort(key=lambda name: -abs(by_name[name].z))
    faults = [name for name in tested if by_name[name].p_value < SIGNIFICANCE]
    if not tested:
        return math.nan, UNTESTABLE
    return 0.0 - by_name[(faults or tested)[0]].z, AND.join(faults) or UNCLEAR


def _without_mirrors(scored: ScoredTable, chances: Chances, outcome: np.ndarray) -> Ints:
    """The runs to test. Two sides of the same two-outcome events say the same: keep the positive, else the first."""
    outcomes, two_sided = chances.outcomes, scored.dataset.events.width[scored.event] == 2
    is_two_sided = outcomes.sum(~two_sided[chances.event]) == 0
    is_negative = np.array([names.truth(label) is False for label in outcome])
    rows = [rows for _, rows in outcomes.slices()]
    kept: dict[bytes | int, int] = {}
    for run in np.lexsort((is_negative, chances.forecasters.index)).tolist():
        kept.setdefault(np.sort(chances.event[rows[run]]).tobytes() if is_two_sided[run] else run, run)
    return np.array(list(kept.values()))
