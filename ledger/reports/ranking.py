"""The leaderboard, which allows for how hard each forecaster's events were."""

import numpy as np
import pandas as pd

from ledger.analysis.select import Selection
from ledger.errors import InvalidInput, option
from ledger.reports import frames
from ledger.reports.losses import shown_losses
from ledger.reports.meta import worst_against_equal_chances
from ledger.scoring import ranking
from ledger.scoring.arrays import codes_of
from ledger.scoring.metrics import Metric

_COLUMNS = (
    "adjusted",
    "adjusted_low",
    "adjusted_high",
    "score",
    "n",
    "answered",
    "shared",
    "set",
    "set_aside",
    "worst_skill",
)


def leaderboard(
    selection: Selection, metric: Metric, min_events: int | None = None, missing: str | None = None
) -> pd.DataFrame:
    """Best first within each set of forecasters linked by shared events; then those who cannot be ranked."""
    table, loss = shown_losses(selection, metric)
    if not len(table):
        return frames.entrant_frame(table.entrants, [], _COLUMNS).assign(rank=[])
    runs = table.by_entrant
    score = runs.mean(loss)
    is_fitted = np.isfinite(score)
    if is_fitted.sum() > ranking.MAX_FORECASTERS:
        is_fitted &= runs.sizes >= ranking.MIN_SHARED
    if is_fitted.sum() > ranking.MAX_FORECASTERS:
        message = f"There are {is_fitted.sum():,} forecasters to rank; the limit is {ranking.MAX_FORECASTERS:,}."
        raise InvalidInput(message, f"Narrow the field with {option('as_')}, {option('where')} or {option('since')}.")
    kept = np.repeat(is_fitted, runs.sizes)
    event = table.event[kept]
    fit = ranking.fit(runs.index[kept], event, selection.dataset.events.cluster_code[event], loss[kept], len(runs))

    is_ranked = fit.shared >= ranking.MIN_SHARED
    component, set_number = codes_of(fit.component[is_ranked])[1], np.zeros(len(runs), dtype=np.int64)
    set_number[is_ranked] = 1 + np.argsort(np.argsort(-np.bincount(component), kind="stable"))[component]
    worst = worst_against_equal_chances(selection, metric)
    columns = {
        "entrant": runs.keys,
        "adjusted": np.where(is_ranked, fit.adjusted, np.nan),
        "adjusted_low": np.where(is_ranked, fit.low, np.nan),
        "adjusted_high": np.where(is_ranked, fit.high, np.nan),
        "score": score,
        "n": runs.sizes,
        "answered": runs.sizes / np.count_nonzero(np.bincount(table.event)),
        "shared": fit.shared,
        "set": set_number,
        "set_aside": worst["set_aside"][runs.keys],
        "worst_skill": worst["worst_skill"][runs.keys],
    }
    frame = frames.entrant_frame(table.entrants, [columns], _COLUMNS)
    frame["set"] = frame["set"].astype("Int64").mask(~is_ranked)
    frame.insert(0, "rank", frame["adjusted"].round(12).groupby(frame["set"]).rank(method="min").astype("Int64"))
    return frame.sort_values(["set", "rank", "score"], kind="stable", ignore_index=True)
