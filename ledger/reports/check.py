"""A pass or a fail for scheduled jobs."""

import math
from dataclasses import dataclass

import pandas as pd

from ledger.core.entries import METRIC_NAMES
from ledger.reports import headlines
from ledger.reports.about import About
from ledger.reports.references import FREQUENCY, HINDSIGHT
from ledger.reports.report import Findings, labelled
from ledger.scoring import verdicts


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


def check(found: Findings, metric: str, min_skill: float) -> Check:
    """Hold every chosen forecaster, on each basis and against each reference, to a minimum of skill."""
    settings = found.about.settings
    against = settings["against"]
    scores = found.scores[(found.scores["metric"] == metric) & found.scores["against"].isin(against)]
    cold = {(row.forecaster, row.basis) for row in found.scores[found.scores["against"] == HINDSIGHT].itertuples()}
    failures = []
    for who, rows in labelled(scores).items():
        for row in rows:
            said = f"{who}'s {METRIC_NAMES[metric]} skill against {headlines.reference_name(row['against'])}"
            flattered = (row["forecaster"], row["basis"]) in cold and row["against"] == FREQUENCY and min_skill >= 0
            if pd.isna(row["skill"]):
                failures.append(f"{said} is undefined.")
            elif row["skill"] < min_skill - verdicts.ROUNDING:
                failures.append(f"{said} is {_percent(row['skill'])}, under the minimum of {_percent(min_skill)}.")
            elif row["verdict"] == verdicts.BASE_RATE or (
                flattered and verdicts.trails_hindsight(row["hindsight_gain"])
            ):
                failures.append(f"{who} only knows the base rate: {said} comes from a cold or lagging history.")
    selection = found.references.selection
    have = set(zip(scores["forecaster"], scores["against"], strict=True))
    for name in settings["as"]:
        forecaster = selection.forecasts.names[selection.code(name)]
        missing = [each for each in against if (forecaster, each) not in have and each != forecaster]
        failures += [f"Nothing was scored for {name} against {headlines.reference_name(each)}." for each in missing]
    if scores.empty and not failures:
        failures.append("Nothing was scored.")
    found.about.settings.update(metric=metric, min_skill=min_skill)
    return Check(found.about, tuple(failures), scores.reset_index(drop=True))


def _percent(skill: float) -> str:
    return f"{100 * skill:.6g}%" if math.isfinite(skill) else "infinitely bad (a forecast gave the outcome no chance)"
