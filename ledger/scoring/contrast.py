"""A forecast against a reference, event by event: all that the intervals need from the loss tables.

R[i,k] is the reference's loss on event i under outcome k, and D[i,k] is that less the forecaster's.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import NamedTuple, Self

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


class LossTables(NamedTuple):
    """The `[n, K]` losses of a forecaster and a reference, on events with one number of outcomes.

    The floor for rare events needs `chances`, which are both forecasts' probabilities.
    """

    own: Floats
    reference: Floats
    outcome: Ints
    chances: tuple[Floats, Floats] | None = None

    def capped(self) -> tuple[Floats, Floats]:
        """D and R, with no loss above LOSS_CEILING."""
        reference = np.minimum(self.reference, LOSS_CEILING)
        return reference - np.minimum(self.own, LOSS_CEILING), reference

    def implied(self, wanted: Bools) -> Implied:
        """The implied terms of the wanted rows."""

        def wanted_rows(table: Floats) -> Floats:
            return table if wanted.all() else table.T.compress(wanted, axis=1).T

        assert self.chances is not None
        p, q = self.chances
        m = (wanted_rows(p) + wanted_rows(q)) / 2
        gains, losses = map(wanted_rows, self.capped())
        gains, losses = gains - _dot(m, gains)[:, None], losses - _dot(m, losses)[:, None]
        likeliest, weighted_gains = m.max(axis=1), m * gains
        return Implied(
            var_d=_dot(weighted_gains, gains),
            cov_dr=_dot(weighted_gains, losses),
            var_r=_dot(m * losses, losses),
            upset_chance=1 - likeliest,
            upset=(at_outcome(m, self.outcome[wanted]) < likeliest).astype(np.float64),
        )


class _LazyTables(NamedTuple):
    """Some `rows` of a contrast. Their tables are large and seldom needed twice, so they are made again if they are."""

    rows: Ints | slice
    make_tables: Callable[[], LossTables]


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
    parts: tuple[_LazyTables, ...] = ()

    @classmethod
    def of(cls, own: Floats, reference: Floats, outcome: Ints, chances: tuple[Floats, Floats] | None = None) -> Self:
        """From the fields of `LossTables`."""
        return cls.of_tables(partial(LossTables, own, reference, outcome, chances))

    @classmethod
    def of_tables(cls, make_tables: Callable[[], LossTables]) -> Self:
        """From a function that makes the loss tables."""
        own, reference, outcome, chances = tables = make_tables()
        score, r = at_outcome(own, outcome), at_outcome(reference, outcome)
        with np.errstate(invalid="ignore"):
            gains, d = reference - own, r - score
        lowest, highest = gains.min(axis=1), gains.max(axis=1)
        if max(own.max(initial=0), reference.max(initial=0)) > LOSS_CEILING:
            gains, reference = tables.capped()
        outcomes = own.shape[1]
        return cls(
            score,
            r,
            d,
            lowest,
            highest,
            mean_d=gains.mean(axis=1),
            mean_r=reference.mean(axis=1),
            mean_dd=_dot(gains, gains) / outcomes,
            mean_dr=_dot(gains, reference) / outcomes,
            mean_rr=_dot(reference, reference) / outcomes,
            parts=(_LazyTables(slice(None), make_tables),) if chances else (),
        )

    @classmethod
    def merged(cls, contrasts: Iterable[tuple[Ints | slice, Self]], n: int) -> Self:
        """Contrasts that each cover the given places among `n` rows, put together in row order."""
        columns = {field.name: np.empty(n) for field in fields(cls) if field.name != "parts"}
        parts: list[_LazyTables] = []
        for rows, contrast in contrasts:
            if len(contrast.d) == n:
                return contrast
            for name, column in columns.items():
                column[rows] = getattr(contrast, name)
            parts += [part._replace(rows=rows) for part in contrast.parts]
        return cls(**columns, parts=tuple(parts))

    def bounded(self, rows: Bools, most: float) -> Self:
        """The same, where all that was known beforehand of these rows' gains is that they lie within ±`most`."""
        return replace(self, lowest=np.where(rows, -most, self.lowest), highest=np.where(rows, most, self.highest))

    def divided_by(self, scale: Floats) -> Self:
        """The same, with each row's losses divided by its scale. The chances, if it had any, are dropped."""
        divisors = dict.fromkeys(("score", "r", "d", "lowest", "highest", "mean_d", "mean_r"), scale)
        divisors |= dict.fromkeys(("mean_dd", "mean_dr", "mean_rr"), scale**2)
        return type(self)(**{name: getattr(self, name) / divisor for name, divisor in divisors.items()})

    def implied(self, wanted: Bools) -> Implied:
        """The implied terms of the wanted rows alone. They are 0 for a row whose chances were not given."""
        terms, place = np.zeros((len(Implied._fields), wanted.sum())), np.cumsum(wanted) - 1
        for part in self.parts:
            if (kept := wanted[part.rows]).any():
                terms[:, place[part.rows][kept]] = part.make_tables().implied(kept)
        return Implied(*terms)


def _dot(a: Floats, b: Floats) -> Floats:
    """Σ_k a[i,k] b[i,k]."""
    sums: Floats = np.einsum("ik,ik->i", a, b)
    return sums
