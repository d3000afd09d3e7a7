"""Hold forecasters to a minimum of skill and evidence: a pass or a fail for scheduled jobs."""

import math
from dataclasses import dataclass

import pandas as pd

from ledger.core import names
from ledger.reports import headlines
from ledger.reports.about import About
from ledger.reports.headlines import Row, reference_name
from ledger.reports.references import FREQUENCY, HINDSIGHT
from ledger.reports.report import Findings, labelled
from ledger.scoring import verdicts
from ledger.scoring.metrics import METRICS
from ledger.wording import counted

REQUIREMENTS = {"ahead": (verdicts.AHEAD, verdicts.BETTER), "better": (verdicts.BETTER,)}
"""The verdicts that meet each value of `require`."""


@dataclass(frozen=True)
class Gate:
    """What must be reached. With no `min_events`, a forecaster as the reference needs 20 shared events."""

    min_skill: float
    min_events: int | None
    min_coverage: float
    require: str | None


@dataclass(frozen=True)
class Check:
    """`scores` are the rows that were held to the minimum; `failures` says what fell short."""

    about: About
    failures: tuple[str, ...]
    scores: pd.DataFrame

    @property
    def ok(self) -> bool:
        """Whether everything asked for was scored and reached the minimum."""
        return not self.failures


def check(report: Findings, gate: Gate) -> Check:
    """Hold every chosen forecaster, on each basis and against each reference, to the gate."""
    settings, selection = report.about.settings, report.references.selection
    against = settings["against"]
    scores = report.scores[report.scores["metric"] == settings["metric"]]
    failures, held, covered = [], [], set()
    available = {name: _available(report, name) for name in against}
    for who, rows in labelled(scores.reset_index()).items():
        for asked, row in headlines.judged_against(rows, against).items():
            held.append(row["index"])
            covered.add((row["forecaster"], asked))
            failures.append(_failure(who, asked, row, gate, available[asked]))
    for name in settings["as"]:
        forecaster = selection.forecasts.names[selection.code(name)]
        missing = [each for each in against if (forecaster, each) not in covered and each != forecaster]
        failures += [f"Nothing was scored for {name} against {reference_name(each)}." for each in missing]
    if not held and not failures:
        failures.append("Nothing was scored.")
    settings.update(vars(gate))
    held_scores = scores.loc[list(dict.fromkeys(held))].reset_index(drop=True)
    return Check(report.about, tuple(dict.fromkeys(filter(None, failures))), held_scores)


def _available(report: Findings, against: str) -> int:
    """The resolved events that pass the filters and that a reference forecast. A baseline forecasts them all."""
    events = report.references.selection.scorable()
    if against not in names.BASELINES:
        events = events & (report.references.rival(against).forecast >= 0)
    return int(events.sum())


def _failure(who: str, asked: str, row: Row, gate: Gate, available: int) -> str:
    """The first way in which a row falls short; empty if it passes."""
    reference = reference_name(row["against"])
    skill = f"{who}'s {METRICS[row['metric']].title} skill against {reference}"
    minimum = f"the minimum of {_percent(gate.min_skill)}"
    min_events = verdicts.MIN_EVENTS * (asked not in names.BASELINES) if gate.min_events is None else gate.min_events
    stands_in = (asked, row["against"]) == (FREQUENCY, HINDSIGHT)
    left_out = f"{counted(row['set_aside'], 'forecast')} set aside"
    if row["n"] < min_events:
        return (
            f"{who} is scored against {reference} on {counted(row['n'], 'event')}, under the minimum of {min_events:,}."
        )
    if row["n"] < (gate.min_coverage - verdicts.ROUNDING) * available:
        return (
            f"{who} is scored against {reference} on {row['n']:,} of {counted(available, 'event')}, "
            f"under the minimum coverage of {_percent(gate.min_coverage)}."
        )
    if pd.isna(row["skill"]):
        return f"{skill} is undefined."
    if row["skill"] < gate.min_skill - verdicts.ROUNDING:
        return f"{skill} is {_percent(row['skill'])}, under {minimum}."
    if row["verdict"] == verdicts.BASE_RATE or (
        stands_in and gate.min_skill >= 0 and verdicts.trails_hindsight(row["gain"])
    ):
        return f"{who} only knows the base rate: a constant forecast of it would have done as well."
    if row["verdict"] == verdicts.DEPENDS or not row["worst_skill"] >= gate.min_skill - verdicts.ROUNDING:
        return (
            f"{skill} depends on what was left out: with the {left_out} as misses, "
            f"it is {_percent(row['worst_skill'])}, against {minimum}."
        )
    if gate.require and row["verdict"] not in REQUIREMENTS[gate.require]:
        return f"{who}'s verdict against {reference} is {row['verdict']}, and {gate.require} is required."
    return ""


def _percent(skill: float) -> str:
    return f"{100 * skill:.6g}%" if math.isfinite(skill) else "infinitely bad (a forecast gave the outcome no chance)"
