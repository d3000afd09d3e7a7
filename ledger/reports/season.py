"""Skill as it built up through the season."""

import numpy as np
import pandas as pd

from ledger.reports import frames
from ledger.reports.references import References
from ledger.reports.scored import Scored
from ledger.scoring import anytime
from ledger.scoring.arrays import Runs, ratio

LOOKS = 120


def cumulative(references: References, entrant: int, metric: str, against: str) -> pd.DataFrame:
    """One entrant's skill so far, with the anytime band, at up to 120 points. A cluster counts when it is complete."""
    selection = references.selection
    mine = Scored(selection, selection.rows[selection.rows.entrant == entrant])
    reference = references.named(against, mine)
    scored = mine.where(reference.covers(mine)).having(metric)
    contrast, clusters, n = scored.contrast(metric, reference), scored.overall, len(scored.rows)
    last = np.arange(n)
    if clusters.unit is not None:
        last = np.zeros(clusters.runs.rows, dtype=np.int64)
        np.maximum.at(last, clusters.unit, np.arange(n))
    order = np.argsort(last)
    with np.errstate(invalid="ignore"):
        d, r, lowest, highest, size = (
            clusters.total(values)[order]
            for values in (contrast.d, contrast.r, contrast.lowest, contrast.highest, np.ones(n))
        )
        looks = Runs(np.arange(len(order)) * min(LOOKS, len(order)) // len(order))
        low, high = anytime.band(metric, d, lowest, highest, looks)
        total = np.cumsum(looks.sum(r))
        skill = ratio(np.cumsum(looks.sum(d)), total)
    at = scored.rows.event[last[order][looks.starts + looks.sizes - 1]]
    return pd.DataFrame(
        {
            "cutoff": frames.moments(selection, selection.events.cutoff[at]),
            "n": np.cumsum(looks.sum(size)).astype(np.int64),
            "skill": skill,
            "anytime_low": ratio(low, total),
            "anytime_high": np.minimum(ratio(high, total), 1),
        }
    )
