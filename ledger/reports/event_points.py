"""Each forecaster's points on one event, as the standings give them."""

from typing import NamedTuple

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.options import ReportOptions
from ledger.analysis.select import Selection
from ledger.core import names
from ledger.reports import ranking
from ledger.reports.meta import comparing_metric, report_metric


class Entrant(NamedTuple):
    """A forecaster's normalized name, and a basis."""

    key: str
    basis: str


def points(dataset: Dataset, event: int) -> dict[Entrant, float]:
    """The points of each answer to an event, on the metric of its basis's whole ranking, so that they add up to it."""
    earned: dict[Entrant, float] = {}
    for is_live in np.unique(dataset.forecasts.is_live[dataset.forecasts.event == event]):
        options = ReportOptions(basis="live" if is_live else "history")
        selection = Selection(dataset, options, numeric=bool(dataset.events.is_numeric[event]))
        answers = ranking.scored_answers(selection, comparing_metric(selection, report_metric(selection)), event)
        for place, answer_points in zip(answers.runs.keys.tolist(), answers.points.tolist(), strict=True):
            entrant = answers.table.entrants[place]
            earned[Entrant(names.normalize(entrant.forecaster), entrant.basis)] = answer_points
    return earned
