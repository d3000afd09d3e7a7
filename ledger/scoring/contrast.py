"""A forecast against a reference, event by event: all that the intervals need from the loss tables.

R[i,k] is the reference's loss on event i under outcome k, and D[i,k] is that less the forecaster's.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ledger.scoring.arrays import Bools, Floats, Ints, at_outcome

LOSS_CEILING = -np.log(1e-6)
"""For outcomes that might have happened, log loss floors probabilities at 1e-6. No other score reaches this."""


class Implied(NamedTuple):
    """What the forecasts expect of each event, were its outcome k drawn from m, the mean of the two forecasts."""

    var_d: Floats
    """The variance of D[i,k]."""
    cov_dr: Floats
    var_r: Floats
    upset_chance: Floats
    """1 − max_k m_k: the chance that the outcome is not the likeliest."""
    upset: Floats
    """1 if it was not, else 0."""


class _Tables(NamedTuple):
    """The `[n, K]` tables of events with one number of outcomes. `rows` is their place in the contrast."""

    rows: Ints | slice
    gains: Floats
    reference_losses: Floats
    chances: tuple[Floats, Floats]
    outcome: Ints

    def implied(self, wanted: Bools) -> Implied:
        def wanted_rows(table: Floats) -> Floats:
            return table if wanted.all() else table.T.compress(wanted, axis=1).T

        m = (wanted_rows(self.chances[0]) + wanted_rows(self.chances[1])) / 2
        gains, losses = wanted_rows(self.gains), wanted_rows(self.reference_losses)
        gains, losses = gains - _dot(m, gains)[:, None], losses - _dot(m, losses)[:, None]
        likeliest, weighted_gains = m.max(axis=1), m * gains
        return Implied(
            var_d=_dot(weighted_gains, gains),
            cov_dr=_dot(weighted_gains, losses),
            var_r=_dot(m * losses, losses),
            upset_chance=1 - likeliest,
            upset=(at_outcome(m, self.outcome[wanted]) < likeliest).astype(np.float64),
        )


@dataclass(frozen=True)
class Contrast:
    """One value per event.

    `score`, `r` and `d` are the forecaster's loss, R and D at what happened. `lowest` and `highest` are the extremes
    of D over k. `mean_d`, `mean_r`, `mean_dd`, `mean_dr` and `mean_rr` are the means over k of D, R, D², DR and R².
    """

    score: Floats
    r: Floats
    d: Floats
    lowest: Floats
    highest: Floats
    mean_d: Floats
    mean_r: Floats
    mean_dd: Floats
    mean_dr: Floats
    mean_rr: Floats
    tables: tuple[_Tables, ...] = ()

    @classmethod
    def of(cls, mine: Floats, theirs: Floats, outcome: Ints, chances: tuple[Floats, Floats] | None = None) -> Self:
        """From two `[n, K]` loss tables. The floor for rare events needs `chances`, both forecasts' probabilities."""
        score, r = at_outcome(mine, outcome), at_outcome(theirs, outcome)
        with np.errstate(invalid="ignore"):
            gains, d = theirs - mine, r - score
        lowest, highest = gains.min(axis=1), gains.max(axis=1)
        if max(mine.max(initial=0), theirs.max(initial=0)) > LOSS_CEILING:
            theirs = np.minimum(theirs, LOSS_CEILING)
            gains = theirs - np.minimum(mine, LOSS_CEILING)
        outcomes = mine.shape[1]
        return cls(
            score,
            r,
            d,
            lowest,
            highest,
            mean_d=gains.mean(axis=1),
            mean_r=theirs.mean(axis=1),
            mean_dd=_dot(gains, gains) / outcomes,
            mean_dr=_dot(gains, theirs) / outcomes,
            mean_rr=_dot(theirs, theirs) / outcomes,
            tables=(_Tables(slice(None), gains, theirs, chances, outcome),) if chances else (),
        )

    @classmethod
    def merged(cls, parts: Iterable[tuple[Ints | slice, Self]], n: int) -> Self:
        """Contrasts that each cover the given places among `n` rows, put together in row order."""
        columns = {field.name: np.empty(n) for field in fields(cls) if field.name != "tables"}
        tables: list[_Tables] = []
        for rows, part in parts:
            if len(part.d) == n:
                return part
            for name, column in columns.items():
                column[rows] = getattr(part, name)
            tables += [table._replace(rows=rows) for table in part.tables]
        return cls(**columns, tables=tuple(tables))

    def bounded(self, rows: Bools, most: float) -> Self:
        """The same, where all that was known beforehand of these rows' gains is that they lie within ±`most`."""
        return replace(self, lowest=np.where(rows, -most, self.lowest), highest=np.where(rows, most, self.highest))

    def divided_by(self, scale: Floats) -> Self:
        """The same, with each row's losses divided by its scale. The chances, if it had any, are dropped."""
        linear = (self.score, self.r, self.d, self.lowest, self.highest, self.mean_d, self.mean_r)
        squared = (self.mean_dd, self.mean_dr, self.mean_rr)
        columns: list[Any] = [*(values / scale for values in linear), *(values / scale**2 for values in squared)]
        return type(self)(*columns)

    def implied(self, wanted: Bools) -> Implied:
        """The implied terms of the wanted rows alone. They are 0 for a row whose chances were not given."""
        if len(self.tables) == 1 and len(self.tables[0].outcome) == len(wanted):
            return self.tables[0].implied(wanted)
        terms, place = np.zeros((len(Implied._fields), wanted.sum())), np.cumsum(wanted) - 1
        for table in self.tables:
            kept = wanted[table.rows]
            terms[:, place[table.rows][kept]] = table.implied(kept)
        return Implied(*terms)


def _dot(a: Floats, b: Floats) -> Floats:
    """Σ_k a[i,k] b[i,k]."""
    sums: Floats = np.einsum("ik,ik->i", a, b)
    return sums
