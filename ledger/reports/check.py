"""Hold forecasters to a minimum of skill and evidence: a pass or a fail for scheduled jobs."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ledger.analysis.grouping import BY, event_rows, group_by
from ledger.analysis.keys import ABSENT
from ledger.analysis.sources import FREQUENCY, HINDSIGHT
from ledger.core import names
from ledger.reports.frames import Row, frame_like, rows_by_entrant, stacked
from ledger.reports.groups import group_label
from ledger.reports.headlines import judged_against, reference_name
from ledger.reports.meta import ReportMeta
from ledger.reports.skill import SkillReport
from ledger.scoring import verdicts
from ledger.scoring.arrays import Bools
from ledger.scoring.metrics import ALL_METRICS, SCALED_WIS
from ledger.wording import counted

REQUIREMENTS = {"ahead": (verdicts.AHEAD, verdicts.BETTER), "better": (verdicts.BETTER,)}
"""The verdicts that meet each value of `require`."""
_NO_BASELINE = "have no baseline to be checked against: that needs a series with earlier outcomes."


@dataclass(frozen=True)
class Gate:
    """What must be reached. With no `min_events`, a forecaster as the reference needs 20 shared events.

    With `needs_numbers`, numbers that have no baseline fail even if the chances pass.
    """

    min_skill: float
    min_events: int | None
    min_coverage: float
    require: str | None
    needs_numbers: bool = False

    @property
    def settings(self) -> dict[str, object]:
        """What the gate adds to a report's settings."""
        return {name: getattr(self, name) for name in ("min_skill", "min_events", "min_coverage", "require")}


@dataclass(frozen=True)
class Check:
    """`scores` are the rows that were held to the minimum; `failures` says what fell short.

    With keys, so are the rows of `groups`, each with `ok`. `group_keys` maps its key columns to the keys.
    """

    meta: ReportMeta
    failures: tuple[str, ...]
    scores: pd.DataFrame
    groups: pd.DataFrame
    group_keys: dict[str, str]

    @property
    def ok(self) -> bool:
        """Whether everything asked for was scored and reached the minimum."""
        return not self.failures

    def __repr__(self) -> str:
        return f"<Check: {'passed' if self.ok else 'failed. ' + ' '.join(self.failures)}>"


def check(report: SkillReport, gate: Gate) -> Check:
    """Hold every chosen forecaster to the gate: on each basis, against each reference, and in any groups asked for.

    With both chances and numbers, each kind must pass by itself. Numbers in no series can never have a baseline, so
    they are left out with a note, unless a metric of numbers was asked for.
    """
    settings, parts = report.meta.settings, report.parts or [report]
    failures, notes, judged, covered = [], [], {}, set()
    for part in parts:
        against, metric = part.meta.settings["against"], part.meta.settings["metric"]
        available = {name: int(_available_events(part, name).sum()) for name in against}
        for entrant in part.entrants:
            for asked, row in judged_against([row for row in entrant.rows if row["metric"] == metric], against).items():
                judged[entrant.label, row["against"], metric] = row
                covered.add((names.normalize(entrant.forecaster), asked))
                failures.append(_failure(entrant.label, asked, row, gate, available[asked]))
        for name, has_series in _without_baseline(part).items():
            if has_series or gate.needs_numbers or not judged:
                failures.append(f"{name}'s numbers {_NO_BASELINE}")
            else:
                notes.append(f"{name}'s numbers were not checked. They {_NO_BASELINE}")
    for name in settings["as"]:
        own = [part for part in parts if names.normalize(name) in map(names.normalize, part.forecasters["forecaster"])]
        failures += [
            f"Nothing was scored for {name} against {reference_name(asked, part.meta.metric.name)}."
            for part in own or parts
            for asked in part.meta.settings["against"]
            if names.normalize(asked) != names.normalize(name) and (names.normalize(name), asked) not in covered
        ]
    if not judged and not failures:
        failures.append(report.meta.why_empty if report.meta.is_too_early else "Nothing was scored.")
    groups, group_keys = report.groups.iloc[:0].assign(ok=False), {}
    if settings["grouped"] == BY:
        group_keys = report.group_keys
        checked = [_check_groups(part, gate) for part in parts]
        groups = stacked([rows for rows, _ in checked])
        failures += [failure for _, group_failures in checked for failure in group_failures]
    return Check(
        meta=replace(report.meta, settings=settings | gate.settings, notes=[*report.meta.notes, *notes]),
        failures=tuple(dict.fromkeys(filter(None, failures))),
        scores=frame_like(report.scores, list(judged.values())),
        groups=groups,
        group_keys=group_keys,
    )


def _without_baseline(report: SkillReport) -> dict[str, bool]:
    """The forecasters none of whose numbers has a baseline, and whether any of those is in a series.

    Against a rival there are none, since only shared events matter.
    """
    if not report.is_numeric or report.selection.references:
        return {}
    table = report.selection.table
    judged = set(report.scores.loc[report.scores["metric"] == report.meta.metric.name, "forecaster"])
    in_series = table.entrant[table.dataset.events.series_code[table.event] > 0]
    with_series = {table.entrants[place].forecaster for place in np.unique(in_series).tolist()}
    return {name: name in with_series for name in report.numbers["forecaster"] if name not in judged}


def _available_events(report: SkillReport, against: str) -> Bools:
    """The resolved events that pass the filters and that a reference forecast. A baseline for chances has them all."""
    selection = report.selection
    answered = next((side.answered for side in selection.references if side.name == against), True)
    if report.meta.metric == SCALED_WIS:
        answered = answered & np.isfinite(selection.series.scale)
    elif selection.is_numeric and against == FREQUENCY:
        answered = selection.series.has_baseline
    return np.asarray(selection.is_scorable & answered)


def _check_groups(report: SkillReport, gate: Gate) -> tuple[pd.DataFrame, list[str]]:
    """The group rows that were judged, each against the same reference as its entrant's whole, and their failures."""
    settings, keys = report.meta.settings, report.group_keys
    available = _available_by_group(report)
    rows_of = rows_by_entrant(report.groups[report.groups["metric"] == settings["metric"]])
    judged: dict[tuple[object, ...], Row] = {}
    failures: list[str] = []
    for entrant in report.entrants:
        on_metric = [row for row in entrant.rows if row["metric"] == settings["metric"]]
        for asked, whole in judged_against(on_metric, settings["against"]).items():
            own = {
                tuple(row[column] for column in keys): row
                for row in rows_of[entrant.forecaster, entrant.basis]
                if row["against"] == whole["against"]
            }
            for group in own | available[asked]:
                skipped = {"n": 0, "metric": whole["metric"], "against": whole["against"]}
                row = own.get(group, skipped | dict(zip(keys, group, strict=True)))
                events = available[asked].get(group, 0)
                failure = (_failure if group in own else _too_few)(entrant.label, asked, row, gate, events)
                failures += [f"In {group_label(row, keys)}: {failure}"] if failure else []
                if group in own:
                    place = entrant.label, row["against"], group
                    judged[place] = row | {"ok": not failure and judged.get(place, {"ok": True})["ok"]}
    return frame_like(report.groups.iloc[:0].assign(ok=False), list(judged.values())), failures


def _available_by_group(report: SkillReport) -> dict[str, dict[tuple[str, ...], int]]:
    """For each reference, its available events in each group. A key that depends on the forecast gives none."""
    selection, against = report.selection, report.meta.settings["against"]
    grouping = group_by(selection, report.meta.settings["by"])
    if not all(key.is_of_events for key in grouping.keys):
        return {name: {} for name in against}
    groups, available = list(zip(*grouping.values.values(), strict=True)), {}
    for name in against:
        layers = grouping.layers_of(event_rows(selection.table, _available_events(report, name)))
        counts = np.bincount(layers[layers != ABSENT], minlength=len(groups)).tolist()
        available[name] = {group: count for group, count in zip(groups, counts, strict=True) if count}
    return available


def _failure(who: str, asked: str, row: Row, gate: Gate, available: int) -> str:
    """The first way in which a row falls short; empty if it passes."""
    reference = reference_name(row["against"], row["metric"])
    skill = f"{who}'s {ALL_METRICS[row['metric']].title} skill against {reference}"
    minimum = f"the minimum of {100 * gate.min_skill:.6g}%"
    stands_in = (asked, row["against"]) == (FREQUENCY, HINDSIGHT)
    left_out = f"{counted(row['set_aside'], 'forecast')} set aside"
    if too_few := _too_few(who, asked, row, gate, available):
        return too_few
    if pd.isna(row["skill"]):
        return f"{skill} is undefined."
    if row["skill"] < gate.min_skill - verdicts.ROUNDING:
        return f"{skill} is {_percent(row['skill'], gate.min_skill)}, under {minimum}."
    if row["verdict"] == verdicts.BASE_RATE or (
        stands_in and gate.min_skill >= 0 and verdicts.trails_hindsight(row["gain"])
    ):
        return f"{who} only knows the base rate: a constant forecast of it would have done as well."
    if row["verdict"] == verdicts.DEPENDS or not row["worst_skill"] >= gate.min_skill - verdicts.ROUNDING:
        return (
            f"{skill} depends on what was left out: with the {left_out} as misses, "
            f"it is {_percent(row['worst_skill'], gate.min_skill)}, against {minimum}."
        )
    if gate.require and row["verdict"] not in REQUIREMENTS[gate.require]:
        return f"{who}'s verdict against {reference} is {row['verdict']}, and {gate.require} is required."
    return ""


def _too_few(who: str, asked: str, row: Row, gate: Gate, available: int) -> str:
    """How a row falls short in its number of events; empty if it has enough."""
    reference = reference_name(row["against"], row["metric"])
    min_events = verdicts.MIN_EVENTS * (asked not in names.BASELINES) if gate.min_events is None else gate.min_events
    if row["n"] < min_events:
        return (
            f"{who} is scored against {reference} on {counted(row['n'], 'event')}, under the minimum of {min_events:,}."
        )
    if row["n"] < (gate.min_coverage - verdicts.ROUNDING) * available:
        return (
            f"{who} is scored against {reference} on {row['n']:,} of {counted(available, 'event')}, "
            f"under the minimum coverage of {100 * gate.min_coverage:.6g}%."
        )
    return ""


def _percent(skill: float, minimum: float) -> str:
    """A skill to one decimal, or to more where it is close to the minimum."""
    if not math.isfinite(skill):
        return "infinitely bad (a forecast gave the outcome no chance)"
    return f"{100 * skill:.6g}%" if abs(skill - minimum) < 0.001 else f"{skill:.1%}"
