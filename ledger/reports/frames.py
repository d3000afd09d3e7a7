"""Building the tidy tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ledger.core.times import NEVER
from ledger.reports.labels import Labels
from ledger.reports.selection import Selection
from ledger.scoring.arrays import Ints

Piece = Mapping[str, Any]
"""Some rows of a table: arrays of one length, or single values for all of them. `entrant` says whose they are."""


def texts(values: Sequence[Any], codes: Ints) -> np.ndarray:
    """The values that codes stand for."""
    found = np.empty(len(values), dtype=object)
    found[:] = values
    return found[codes]


def table(
    selection: Selection, pieces: Sequence[Piece], columns: Sequence[str], *, keep_order: bool = False
) -> pd.DataFrame:
    """Pieces joined and sorted by entrant, with `forecaster` and `basis` first."""
    entrants = [np.atleast_1d(piece["entrant"]) for piece in pieces]
    if not pieces:
        return pd.DataFrame(columns=["forecaster", "basis", *columns])
    entrant = np.concatenate(entrants)
    order = slice(None) if keep_order else np.argsort(entrant, kind="stable")
    found = {
        field: texts([getattr(each, field) for each in selection.entrants], entrant[order])
        for field in ("forecaster", "basis")
    }
    for column in columns:
        parts = [_filled(piece.get(column, np.nan), len(whose)) for piece, whose in zip(pieces, entrants, strict=True)]
        found[column] = np.concatenate(parts)[order]
    return pd.DataFrame(found)


def _filled(value: Any, n: int) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    return (
        np.array(value, dtype=object)
        if isinstance(value, list)
        else np.full(n, value, object if isinstance(value, str) else None)
    )


def moments(selection: Selection, instants: Ints) -> pd.DatetimeIndex:
    """Instants in the ledger's zone; NaT for those that are absent."""
    values = np.where(np.abs(instants) < NEVER, instants, np.iinfo(np.int64).min).view("datetime64[us]")
    return pd.DatetimeIndex(values, tz="UTC").tz_convert(selection.snapshot.calendar.zone)


def outcome_labels(selection: Selection, events: Ints) -> np.ndarray:
    """What happened in each of these resolved events."""
    labels = Labels(selection.events)
    return texts(labels.names, labels.at(events, selection.events.outcome[events]))
