"""Score every update for as long as it stood: loss = (1/W) ∫ S(f_t, y) dt, from an event's opening to its close.

f_t is the forecast that stands at t while the outcome is not yet known, and otherwise equal chances. The weight of
each instant is fixed beforehand, so the truth is the best report. Times within a window are shares of it, from 0 to 1.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ledger.core.cutoff import UNSTATED
from ledger.core.times import NEVER
from ledger.scoring import baselines
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, lexical_order


class Window(NamedTuple):
    """For each event or forecast, when its window `opens` and `closes`, and when the outcome was `known`."""

    opens: Ints
    closes: Ints
    known: Ints

    @classmethod
    def of(cls, declared_opens: Ints, created: Ints, first_published: Ints, closes: Ints, known: Ints) -> "Window":
        """It opens as declared, else at its creation if it was still open then, else at its first forecast."""
        undeclared = np.where(created < np.minimum(closes, known), created, first_published)
        return cls(np.where(declared_opens < NEVER, declared_opens, undeclared), closes, known)

    @property
    def exists(self) -> Bools:
        """Whether there is a close, and an opening before it."""
        return (self.opens < self.closes) & (self.closes < NEVER)

    def at(self, places: Ints) -> "Window":
        """Some of the windows."""
        return Window(self.opens[places], self.closes[places], self.known[places])

    def elapsed(self, time: Ints) -> Floats:
        """The share of the window that has passed at a time, or when the outcome was known if that is earlier."""
        within = np.clip(np.minimum(time, self.known), self.opens, self.closes)
        return np.asarray((within - self.opens) / (self.closes - self.opens))


class Spells(NamedTuple):
    """Times during which a forecast stood: the `row` that each is scored in, its `share` of the window, and its `p`."""

    row: Ints
    share: Floats
    p: Floats

    def in_rows(self, places: Ints) -> "Spells":
        """The same spells, with their rows renumbered as these places."""
        return self._replace(row=places[self.row])


def standing(line: Ints, made: Ints, until: Ints, window: Window) -> tuple[Floats, Floats]:
    """When each forecast began and ceased to stand. A line is one forecaster's updates on one event, in ledger order.

    A forecast stands until the next, or until it was withdrawn. Undated history is a correction and not an update:
    the last stands throughout, unless the line has a dated forecast.
    """
    order = lexical_order(line, made)
    lines = Runs(line[order])
    replaced = np.empty_like(made)
    replaced[order] = np.roll(made[order], -1)
    replaced[order[lines.lasts]] = NEVER
    replaced[(made == UNSTATED) & (replaced < NEVER)] = UNSTATED
    start = window.elapsed(made)
    return start, np.maximum(start, window.elapsed(np.minimum(replaced, until)))


def average(spells: Iterable[Spells], value: Callable[[Floats], Floats], rows: int, outcomes: int) -> Floats:
    """The `[rows, K]` mean over time of a function of the chances, with equal chances wherever no forecast stood."""
    total, uncovered = np.zeros((rows, outcomes), order="F"), np.ones(rows)
    for part in spells:
        # An infinite loss that lasted no time costs nothing.
        stood = slice(None) if part.share.all() else part.share > 0
        row, share, values = part.row[stood], part.share[stood], value(part.p[stood])
        uncovered -= np.bincount(row, share, rows)
        for k in range(outcomes):
            total[:, k] += np.bincount(row, share * values[:, k], rows)
    total += np.maximum(uncovered, 0)[:, None] * value(baselines.uniform(1, outcomes))
    return total
