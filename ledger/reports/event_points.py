"""Each forecaster's points on one event, as the standings give them."""

import copy
from dataclasses import fields
from typing import NamedTuple, Self

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.numbers import NumberTable
from ledger.analysis.options import ReportOptions
from ledger.analysis.select import Selection
from ledger.core import names
from ledger.reports import ranking
from ledger.reports.meta import comparing_metric, report_metric


class Entrant(NamedTuple):
    """A forecaster's normalized name, and a basis."""

    key: str
    basis: str


class _LevelsAgreed(NumberTable):
    """Some rows of a table that was put on common levels as a whole."""

    def on_common_levels(self) -> Self:
        return self


def points(dataset: Dataset, event: int) -> dict[Entrant, float]:
    """Rank each basis on one event alone, by the metric and levels of its whole ranking, so that the points add up."""
    earned: dict[Entrant, float] = {}
    for is_live in np.unique(dataset.forecasts.is_live[dataset.forecasts.event == event]):
        options = ReportOptions(basis="live" if is_live else "history")
        whole = Selection(dataset, options, numeric=bool(dataset.events.is_numeric[event]))
        table = whole.table
        if isinstance(table, NumberTable):
            common = table.on_common_levels()
            table = _LevelsAgreed(**{field.name: getattr(common, field.name) for field in fields(common) if field.init})
        alone = copy.copy(whole)
        alone.table = table[table.event == event]
        for line in ranking.standings(alone, comparing_metric(whole, report_metric(whole))).to_dict("records"):
            earned[Entrant(names.normalize(line["forecaster"]), line["basis"])] = line["points"]
    return earned
