"""How forecasts moved before their events were decided."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.analysis.select import Selection
from ledger.analysis.table import ScoredTable
from ledger.core import cutoff, times
from ledger.reports import frames
from ledger.scoring.verdicts import ROUNDING


@dataclass(frozen=True)
class Movement:
    """One event's forecasts through time.

    `updates` has a table for each entrant, earliest first: the `chance` given to the `outcome`, and the `hours_before`
    the cut-off at which it was given.
    """

    title: str
    outcome: str
    updates: dict[str, pd.DataFrame]


def largest_movements(selection: Selection, entrants: Mapping[str, int], limit: int) -> tuple[list[Movement], int]:
    """Return the scored events on which a forecast moved furthest, and the number on which any moved.

    `entrants` has a place in the selection's entrants for each name.
    """
    dataset = selection.dataset
    dated = {name: _dated_forecasts(selection, entrant) for name, entrant in entrants.items()}
    distance = np.zeros(dataset.events.size)
    for table in dated.values():
        updated = table[np.bincount(table.event)[table.event] > 1]
        chance = pd.Series(updated.chance_of_outcome()).groupby(updated.event)
        moved = chance.max() - chance.min()
        distance[moved.index] = np.maximum(distance[moved.index], moved)
    moved_events = np.flatnonzero(distance > ROUNDING)
    furthest = moved_events[np.argsort(-distance[moved_events], kind="stable")[:limit]]
    outcomes = frames.decode(
        dataset.events.labels.names, dataset.events.labels.at(furthest, dataset.events.outcome[furthest])
    )
    names, titles = dataset.event_texts(furthest), dataset.event_texts(furthest, "title")
    movements = [
        Movement(title or name, outcome, {who: _updates(table[table.event == event]) for who, table in dated.items()})
        for event, name, title, outcome in zip(furthest, names, titles, outcomes, strict=True)
    ]
    return movements, len(moved_events)


def _dated_forecasts(selection: Selection, place: int) -> ScoredTable:
    """Every forecast of one entrant that has a time, was in time, and is on an event that they were scored on."""
    table, forecasts = selection.table, selection.dataset.forecasts
    entrant = table.entrants[place]
    is_scored = np.zeros(selection.dataset.events.size, dtype=bool)
    is_scored[table.event[table.entrant == place]] = entrant.source is None
    is_wanted = (forecasts.forecaster == entrant.code) & is_scored[forecasts.event] & selection.forecast_in_time
    if entrant.basis in ("live", "history"):
        is_wanted &= forecasts.is_live == (entrant.basis == "live")
    rows = np.flatnonzero(is_wanted & (forecasts.made != cutoff.UNSTATED))
    return table.with_rows(np.full(len(rows), place), forecasts.event[rows], rows)


def _updates(table: ScoredTable) -> pd.DataFrame:
    dataset = table.dataset
    before = np.maximum(dataset.events.cutoff[table.event] - dataset.forecasts.made[table.forecast], 0)
    updates = pd.DataFrame({"hours_before": before / times.HOUR, "chance": table.chance_of_outcome()})
    return updates.sort_values("hours_before", ascending=False, kind="stable")
