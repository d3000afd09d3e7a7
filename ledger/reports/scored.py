"""Selected rows with their probabilities and losses."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ledger.reports.labels import positive_positions
from ledger.reports.selection import Rows, Selection
from ledger.scoring import accuracy, losses
from ledger.scoring.arrays import Bools, Clusters, Floats, Ints, Runs
from ledger.scoring.contrast import Contrast

_BATCH = 40_000


class Part(NamedTuple):
    """The rows whose events have the same number of outcomes. `at` is their place among all the rows."""

    at: Ints
    rows: Rows
    p: Floats
    outcome: Ints


Reference = Callable[[Part], Floats]
"""Another forecast's `[n, K]` probabilities for a part's rows."""


class Scored:
    """Rows, split by their number of outcomes so that each part is one table."""

    def __init__(
        self, selection: Selection, rows: Rows, group: Ints | None = None, outcome: Ints | None = None
    ) -> None:
        self.selection, self.rows, self.group = selection, rows, group
        self.outcome = selection.events.outcome[rows.event] if outcome is None else outcome
        self._tables: dict[str, list[Floats]] = {}

    @cached_property
    def parts(self) -> list[Part]:
        events = self.selection.events
        width = events.width[self.rows.event]
        found = []
        for k in np.flatnonzero(np.bincount(width)).tolist():
            at = np.flatnonzero(width == k)
            rows = self.rows if len(at) == len(width) else self.rows[at]
            found.append(Part(at, rows, self.selection.forecasts.probabilities(rows.forecast, k), self.outcome[at]))
        return found

    def where(self, kept: Bools) -> "Scored":
        """Some of the rows."""
        return (
            self
            if kept.all()
            else Scored(self.selection, self.rows[kept], None if self.group is None else self.group[kept])
        )

    def having(self, metric: str) -> "Scored":
        """The rows to which a metric applies."""
        return self.where(self.selection.events.ordered[self.rows.event]) if metric == "rps" else self

    def each(self, values: Callable[[Part], np.ndarray]) -> Floats:
        """One number per row, worked out part by part."""
        found = np.empty(len(self.rows))
        for part in self.parts:
            found[part.at] = values(part)
        return found

    def loss(self, metric: str, reference: Reference | None = None) -> Floats:
        """Each row's loss, or a reference's on the same events."""
        clip = self.selection.choice.clip
        return self.each(
            lambda part: losses.realised(
                losses.table(metric, reference(part) if reference else part.p, clip), part.outcome
            )
        )

    def chance(self, reference: Reference | None = None) -> Floats:
        """The probability that each row, or a reference, gave to what happened."""
        return self.each(lambda part: losses.realised(reference(part) if reference else part.p, part.outcome))

    def calls(self, threshold: float = accuracy.THRESHOLD) -> Ints:
        """The outcome that each row calls."""
        positive = positive_positions(self.selection.events, self.rows.event)
        return self.each(lambda part: accuracy.calls(part.p, positive[part.at], threshold)).astype(np.int64)

    @np.errstate(invalid="ignore")
    def least_gain_outcome(self, metric: str, reference: Reference) -> Ints:
        """The outcome under which each row would gain least on a reference."""
        clip = self.selection.choice.clip

        def least(part: Part) -> Ints:
            gains = losses.table(metric, reference(part), clip) - losses.table(metric, part.p, clip)
            return np.asarray(np.where(np.isnan(gains), np.inf, gains).argmin(axis=1))

        return self.each(least).astype(np.int64)

    def contrast(self, metric: str, reference: Reference) -> Contrast:
        """The rows against a reference."""
        clip = self.selection.choice.clip
        if metric not in self._tables:
            self._tables[metric] = [losses.table(metric, part.p, clip) for part in self.parts]
        parts = []
        for part, mine in zip(self.parts, self._tables[metric], strict=True):
            q = reference(part)
            parts.append((part.at, Contrast.of(mine, losses.table(metric, q, clip), part.outcome, (part.p, q))))
        return Contrast.merged(parts, len(self.rows))

    @cached_property
    def overall(self) -> Clusters:
        """Each entrant's independent units."""
        return Clusters(self.rows.runs, self.selection.cluster[self.rows.event])

    @cached_property
    def by_group(self) -> Clusters:
        """The independent units in each of each entrant's groups."""
        assert self.group is not None
        return Clusters(
            Runs(self.rows.entrant * (self.group.max() + 1) + self.group), self.selection.cluster[self.rows.event]
        )


def batches(selection: Selection, rows: Rows, group: Ints | None = None) -> Iterator[Scored]:
    """Whole entrants, a few tens of thousands of rows at a time: small arrays are faster and need less memory."""
    starts = rows.runs.starts
    cuts = starts[Runs(starts // _BATCH).starts].tolist()
    for start, stop in pairwise([*cuts, len(rows)]):
        yield Scored(selection, rows[start:stop], None if group is None else group[start:stop])
