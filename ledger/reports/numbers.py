"""The tables of numeric forecasts that need no reference: WIS with its parts, and coverage."""

import pandas as pd

from ledger.analysis.select import Selection
from ledger.reports import frames

_SCORES = ("n", "wis", "dispersion", "overprediction", "underprediction", "bias", "ae_median")
_COVERAGE = ("range", "n", "covered", "low", "high", "advice")


def score_table(selection: Selection) -> pd.DataFrame:
    """Each entrant's mean WIS, its parts, its bias and the median's error."""
    return frames.entrant_frame(selection.table.entrants, [], _SCORES)


def coverage_table(selection: Selection) -> pd.DataFrame:
    """How often each entrant's central ranges held the outcome."""
    return frames.entrant_frame(selection.table.entrants, [], _COVERAGE)
