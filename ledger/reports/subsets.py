"""The scored forecasts behind one figure of the season page: an entrant's, a group's or a calibration bin's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis.grouping import default_grouping, group_by
from ledger.analysis.select import Selection
from ledger.analysis.table import ScoredTable
from ledger.core import names
from ledger.errors import InvalidInput
from ledger.reports import calibration, losses
from ledger.reports.frames import Row
from ledger.scoring.arrays import Bools, Ints
from ledger.scoring.calibration import BINS, bin_of
from ledger.scoring.metrics import Metric


class EventNamed(NamedTuple):
    """The event behind a row that is of one forecast."""

    name: str


class Subset(NamedTuple):
    """Some of one entrant's scored forecasts. A field that is None leaves none of them out.

    Attributes
    ----------
    metric, against : only those to which this metric applies, and that this reference covers.
    group : only those with these values of the breakdown's keys.
    outcome, bin : only those whose chance of this outcome is in this bin, counted from 0.
    repeat : which bin is meant where two read alike, as "yes" does for yes/no events and for those with more outcomes.
    """

    forecaster: str
    basis: str
    metric: str | None = None
    against: str | None = None
    group: tuple[str, ...] | None = None
    outcome: str | None = None
    bin: int | None = None
    repeat: int = 0

    @classmethod
    def behind(cls, scores: Row, group: Sequence[str] | None = None) -> "Subset":
        """The forecasts that a row of a report's `scores` counts, or those of them that are in a group."""
        values = None if group is None else tuple(group)
        return cls(scores["forecaster"], scores["basis"], scores["metric"], scores["against"], values)

    @classmethod
    def of_bins(cls, bins: Sequence[Row]) -> Iterator["Subset"]:
        """The forecasts that each of one entrant's rows of `bins` counts."""
        seen: Counter[Subset] = Counter()
        for row in bins:
            subset = cls(row["forecaster"], row["basis"], outcome=row["outcome"], bin=round(row["low"] * BINS))
            yield subset._replace(repeat=seen[subset])
            seen[subset] += 1


def rows_in(subset: Subset, selection: Selection, metric: Metric | None, by: Sequence[str]) -> ScoredTable:
    """A subset's rows of a selection that is broken down `by` some keys, in order of cut-off.

    `metric` is the one that the subset names. A bin that pools rare outcomes holds a forecast once for each.
    """
    wanted = names.normalize(subset.forecaster), subset.basis
    entrants = selection.table.entrants
    is_wanted = np.array([(names.normalize(line.forecaster), line.basis) == wanted for line in entrants], dtype=bool)
    is_own = is_wanted[selection.table.entrant]
    table = selection.table[is_own]
    if not len(table):
        return table
    kept = table.fits(metric) if metric else np.ones(len(table), dtype=bool)
    if subset.against is not None:
        if not selection.applicable([subset.against]):
            raise InvalidInput(f"Numbers are not measured against {subset.against}.")
        kept = kept & table.is_covered_by(selection.source(subset.against, table))
    if subset.group is not None:
        kept = kept & _is_in_group(selection, by, subset.group)[is_own]
    table = table[kept]
    return table if subset.outcome is None else table[_places_in_bin(table, subset)]


def _is_in_group(selection: Selection, by: Sequence[str], values: tuple[str, ...]) -> Bools:
    grouping = group_by(selection, by) if by else default_grouping(selection)
    groups = [place for place, own in enumerate(zip(*grouping.values.values(), strict=True)) if own == values]
    return np.asarray(np.isin(grouping.layers, groups).any(axis=0))


def _places_in_bin(table: ScoredTable, subset: Subset) -> Ints:
    if not len(table):
        return np.zeros(0, dtype=np.int64)
    chances, labels = calibration.by_outcome(table)
    is_in_bin = bin_of(chances.p) == subset.bin
    alike = (
        chances.event[is_in_bin & (chances.outcomes.index == run)] for run in np.flatnonzero(labels == subset.outcome)
    )
    filled = [places for places in alike if len(places)]
    return np.sort(filled[subset.repeat]) if subset.repeat < len(filled) else np.zeros(0, dtype=np.int64)


def in_order(table: ScoredTable, metric: Metric, order: str) -> ScoredTable:
    """Rows sorted by "date", "error" or "title", and downwards if a minus sign comes first. Ties stay by date."""
    column = order.removeprefix("-")
    keys: np.ndarray = np.arange(len(table))
    if column == "error":
        keys = table.loss(metric)
    elif column == "title":
        titles, event_names = (table.dataset.event_texts(table.event, field) for field in ("title", "name"))
        shown = [(title or name).casefold() for title, name in zip(titles, event_names, strict=True)]
        keys = np.unique(np.array(shown, dtype=object), return_inverse=True)[1]
    return table[np.argsort(keys if column == order else -keys, kind="stable")]


def in_full(selection: Selection, table: ScoredTable) -> pd.DataFrame:
    """Rows of `losses`, each with its whole `forecast`."""
    return losses.loss_table(selection, table).assign(forecast=losses.full_forecasts(table))
