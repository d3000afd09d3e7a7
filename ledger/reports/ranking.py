"""The leaderboard, which allows for how hard each forecaster's events were, or goes by points where it cannot."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis.numbers import DEFAULT_LEVELS, NumberTable
from ledger.analysis.select import Selection
from ledger.analysis.sources import Uniform
from ledger.analysis.table import ScoredTable
from ledger.reports import frames, headlines
from ledger.reports.losses import shown_losses
from ledger.reports.meta import worst_against_plain_reference
from ledger.scoring import ranking
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, codes_of, pair_key, ratio
from ledger.scoring.metrics import Metric
from ledger.wording import counted, listed

ADJUSTED, POINTS = "adjusted", "points"
"""What a table is `ranked_by`."""

THIN_SHARE = 0.25
"""By default a record is too thin to rank by points if it is shorter than this share of the longest, and than 20."""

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
    "points",
)


class Answers(NamedTuple):
    """One row for each entrant and event of a `table`, in `runs` by entrant, with its `loss` and its `par`.

    Par is the loss of equal chances. Numbers have none, so theirs is the mean loss of those who forecast the event.
    """

    table: ScoredTable
    runs: Runs
    event: Ints
    cluster: Ints
    loss: Floats
    par: Floats

    @property
    def points(self) -> Floats:
        """What each answer earned: 100 times the loss that it saved on par."""
        return 100 * (self.par - self.loss)


def scored_answers(selection: Selection, metric: Metric, event: int | None = None) -> Answers:
    """The answers that a ranking is made of, or those to one `event`.

    Numbers are scored on the levels that all gave, on whichever event. Where every update is a row, an event's loss is
    their mean, so that updating often earns nothing.
    """
    rows = selection.table.on_common_levels() if isinstance(selection.table, NumberTable) else selection.table
    table, loss = shown_losses(selection, metric, rows=rows if event is None else rows[rows.event == event])
    if selection.is_numeric:
        par = ratio(np.bincount(table.event, loss), np.bincount(table.event))[table.event]
    else:
        _, par = shown_losses(selection, metric, Uniform(), table)
    cluster = table.cluster_of_event()
    if not table.every_update:
        return Answers(table, table.by_entrant, table.event, cluster[table.event], loss, par)
    updates = Runs(pair_key(table.entrant, table.event, len(cluster)))
    entrants, events = table.entrant[updates.starts], table.event[updates.starts]
    return Answers(table, Runs(entrants), events, cluster[events], updates.mean(loss), updates.mean(par))


def leaderboard(
    selection: Selection, metric: Metric, min_events: int | None = None, missing: str | None = None
) -> pd.DataFrame:
    """The `standings`, with the first set against the next in `attrs`: as figures in `lead`, and as a `headline`."""
    from ledger.reports import leaders  # It imports this module.

    table = standings(selection, metric, min_events, missing)
    lead = leaders.lead(selection, map(leaders.Line, table["forecaster"], table["basis"]), metric)
    headline = headlines.gap(lead) if lead or table.empty else f"{table['forecaster'][0]} is the only forecaster."
    # `attrs` must be plain JSON for Parquet, which has no NaN.
    figures = lead and {name: None if pd.isna(value) else value for name, value in lead._asdict().items()}
    table.attrs.update(lead=figures, headline=headline)
    return table


def standings(
    selection: Selection, metric: Metric, min_events: int | None = None, missing: str | None = None
) -> pd.DataFrame:
    """Best first within each set of forecasters linked by shared events; then the unranked, thin records last.

    With fewer than two to rank that way, or too many to fit, all are ranked by points. With `missing`, an event that a
    forecaster missed is scored as equal chances. `attrs` has `ranked_by`, `min_events` and `missing`.
    """
    answers = scored_answers(selection, metric)
    table = answers.table
    if not len(table):
        frame = frames.empty_frame(["rank", "forecaster", "basis", *_COLUMNS])
        frame.attrs.update(ranked_by=POINTS, min_events=min_events, missing=missing)
        return frame
    runs, events = answers.runs, np.count_nonzero(np.bincount(table.event))
    score, points = runs.mean(answers.loss), runs.sum(answers.points)
    is_finite = np.isfinite(score)
    if missing:
        score = _mean_over_events(answers.par, answers.event) - points / 100 / events
        fit = _fit_filled(answers, is_finite)
    else:
        fit = _fit(answers, is_finite)

    least = ranking.MIN_SHARED if min_events is None else min_events
    is_adjusted = np.minimum(fit.shared, runs.sizes) >= max(least, 1)
    least_for_points = min(least, math.ceil(THIN_SHARE * runs.sizes.max())) if min_events is None else least
    is_thin = runs.sizes < least_for_points
    component, set_number = codes_of(fit.component[is_adjusted])[1], np.zeros(len(runs), dtype=np.int64)
    set_number[is_adjusted] = 1 + np.argsort(np.argsort(-np.bincount(component), kind="stable"))[component]
    worst = worst_against_plain_reference(selection, metric)
    columns = {
        "entrant": runs.keys,
        "adjusted": np.where(is_adjusted, fit.adjusted, np.nan),
        "adjusted_low": np.where(is_adjusted, fit.low, np.nan),
        "adjusted_high": np.where(is_adjusted, fit.high, np.nan),
        "score": score,
        "n": runs.sizes,
        "answered": runs.sizes / events,
        "shared": fit.shared,
        "set": set_number,
        "set_aside": worst["set_aside"][runs.keys],
        "worst_skill": worst["worst_skill"][runs.keys],
        "points": points,
    }
    frame = frames.entrant_frame(table.entrants, [columns], _COLUMNS)
    frame["set"] = frame["set"].astype("Int64").mask(~is_adjusted)
    # With missed events filled in, points and adjusted scores give one order, so a short record can take its place.
    if by_points := bool(missing or is_adjusted.sum() < 2):
        rank = (-frame["points"]).round(9).where(is_finite & ~is_thin).rank(method="min")
    else:
        rank = frame["adjusted"].round(12).groupby(frame["set"]).rank(method="min")
    frame.insert(0, "rank", rank.astype("Int64"))
    order = np.lexsort((-points.round(9), rank.isna() & is_thin, rank, set_number * (not by_points), rank.isna()))
    frame = frame.iloc[order].reset_index(drop=True)
    frame.attrs.update(
        ranked_by=POINTS if by_points else ADJUSTED,
        min_events=least_for_points if by_points else least,
        missing=missing,
    )
    if isinstance(table, NumberTable):
        sets = _level_sets(table)
        frame.attrs["levels"] = sets[0] if len(sets) == 1 else None
    return frame


def level_notes(selection: Selection) -> list[str]:
    """What a ranking of numbers gave up to put all forecasts on the same levels."""
    table = selection.table
    if not isinstance(table, NumberTable) or not len(table):
        return []
    notes = ["For numbers, points count from the mean loss of all who forecast each event."]
    common = table.on_common_levels()
    sets = _level_sets(common)
    if len(sets) != 1 or len(common) < len(table):
        dropped = counted(len(table) - len(common), "forecast")
        notes.append(
            f"No level is common to all, so each event is scored on those it has in common, leaving out {dropped}."
        )
    elif len(list(table.levels.by_set())) > 1:
        notes.append(f"All are scored on the levels that all gave: {listed(sets[0])}.")
    return notes


def _level_sets(table: NumberTable) -> list[list[float]]:
    """The distinct sets of levels on which a table's rows are scored."""
    return [levels.tolist() for levels, _ in table.levels.by_set(DEFAULT_LEVELS)]


def _mean_over_events(values: Floats, event: Ints) -> float:
    """The mean of a value that all rows on an event share, counting each event once."""
    _, first_rows = np.unique(event, return_index=True)
    return float(values[first_rows].mean())


def _fit(answers: Answers, is_fitted: Bools) -> ranking.Fit:
    """Fit these entrants. If they are very many, leave out the short records; if still too many, all of them."""
    runs = answers.runs
    if is_fitted.sum() > ranking.MAX_SIDE:
        is_fitted = is_fitted & (runs.sizes >= ranking.MIN_SHARED)
    kept = np.repeat(is_fitted, runs.sizes)
    kept &= min(is_fitted.sum(), np.count_nonzero(np.bincount(answers.event[kept]))) <= ranking.MAX_SIDE
    return ranking.fit(runs.index[kept], answers.event[kept], answers.cluster[kept], answers.loss[kept], len(runs))


def _fit_filled(answers: Answers, is_fitted: Bools) -> ranking.Fit:
    """Fit these entrants, with equal chances on the events that they missed."""
    runs, kept = answers.runs, np.repeat(is_fitted, answers.runs.sizes)
    shared, component = np.zeros((2, len(runs)), dtype=np.int64)
    whole = ranking.Fit(shared, component, *np.full((3, len(runs)), np.nan))
    if kept.any():
        event, equal_chances = answers.event[kept], answers.par[kept]
        filler = _mean_over_events(equal_chances, event)
        forecaster, excess = codes_of(runs.index[kept])[1], answers.loss[kept] - equal_chances
        fit = ranking.fit_filled(forecaster, event, answers.cluster[kept], excess, filler, int(is_fitted.sum()))
        for column, values in zip(whole, fit, strict=True):
            column[is_fitted] = values
    return whole
