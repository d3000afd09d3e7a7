"""The leaderboard."""

import numpy as np
import pandas as pd

from ledger.errors import InvalidInput
from ledger.reports import frames, losses, worst_case
from ledger.reports.selection import Selection
from ledger.scoring import ranking
from ledger.scoring.arrays import codes_of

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


def leaderboard(selection: Selection, metric: str) -> pd.DataFrame:
    """Best first within each set of forecasters linked by shared events; then those who cannot be ranked."""
    rows, loss = losses.each_loss(selection, metric)
    if not len(rows):
        return frames.table(selection, [], _COLUMNS).assign(rank=[])
    runs = rows.runs
    score = runs.mean(loss)
    fitted = np.isfinite(score)
    if fitted.sum() > ranking.MAX_FORECASTERS:
        fitted &= runs.sizes >= ranking.MIN_SHARED
    if fitted.sum() > ranking.MAX_FORECASTERS:
        message = f"There are {fitted.sum():,} forecasters to rank; the limit is {ranking.MAX_FORECASTERS:,}."
        raise InvalidInput(message, "Narrow the field with --as, --where or --since.")
    kept = np.repeat(fitted, runs.sizes)
    event = rows.event[kept]
    fit = ranking.fit(runs.index[kept], event, selection.cluster[event], loss[kept], len(runs))
    ranked = fit.shared >= ranking.MIN_SHARED
    sets = np.zeros(len(runs), dtype=np.int64)
    component = codes_of(fit.component[ranked])[1]
    sets[ranked] = 1 + np.argsort(np.argsort(-np.bincount(component), kind="stable"))[component]
    worst = worst_case.against_equal_chances(selection, metric)
    values = (
        *(np.where(ranked, each, np.nan) for each in (fit.adjusted, fit.low, fit.high)),
        score,
        runs.sizes,
        runs.sizes / np.count_nonzero(np.bincount(rows.event)),
        fit.shared,
        sets,
        *(worst[name][runs.keys] for name in ("set_aside", "worst_skill")),
    )
    table = frames.table(selection, [{"entrant": runs.keys, **dict(zip(_COLUMNS, values, strict=True))}], _COLUMNS)
    table["set"] = table["set"].astype("Int64").mask(~ranked)
    table.insert(0, "rank", table["adjusted"].round(12).groupby(table["set"]).rank(method="min").astype("Int64"))
    return table.sort_values(["set", "rank", "score"], kind="stable", ignore_index=True)
