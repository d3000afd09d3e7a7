"""The quantile levels of many numeric forecasts, and the levels that forecasts have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ledger.core.kinds import LEVEL_DECIMALS
from ledger.scoring.arrays import Bools, Floats, Ints, Runs, codes_of, constant, pair_key

LevelSet = tuple[float, ...] | None
"""Rising levels. None stands for a source, such as a baseline, that can give a quantile at any level."""


@dataclass(frozen=True, eq=False)
class Levels:
    """A set of levels for each of some rows: row i has `sets[codes[i]]`."""

    codes: Ints
    sets: Sequence[LevelSet]

    @classmethod
    def from_stored(cls, codes: Ints, texts: Sequence[str]) -> Self:
        """From a column of levels as they are stored."""
        sets = [tuple(round(float(level), LEVEL_DECIMALS) for level in text.split(",") if text) for text in texts]
        return cls(codes, sets).merged()

    @classmethod
    def constant(cls, rows: int, levels: LevelSet = None) -> Self:
        """The same set for every row."""
        return cls(constant(0, rows), [levels])

    @classmethod
    def assembled(cls, rows: int, parts: Sequence[tuple[Ints, "Levels"]]) -> Self:
        """From parts that each cover the given places. A row that none covers has no levels."""
        codes = np.zeros(rows, dtype=np.int64)
        sets: list[LevelSet] = [()]
        for at, part in parts:
            codes[at] = part.codes + len(sets)
            sets += part.sets
        return cls(codes, sets).merged()

    def __getitem__(self, rows: Ints | Bools) -> "Levels":
        return Levels(self.codes[rows], self.sets)

    def merged(self) -> Self:
        """The same, with one code for each distinct set."""
        distinct: dict[LevelSet, int] = {}
        recoded = np.array([distinct.setdefault(levels, len(distinct)) for levels in self.sets], dtype=np.int64)
        return type(self)(recoded[self.codes], list(distinct))

    @property
    def has_any(self) -> Bools:
        """The rows that have at least one level."""
        return np.asarray(np.array([levels != () for levels in self.sets], dtype=bool)[self.codes])

    def shared_with(self, other: "Levels") -> "Levels":
        """Row by row, the levels that both have."""
        pairs, codes = codes_of(pair_key(self.codes, other.codes, len(other.sets)))
        sets = [
            _intersection(self.sets[mine], other.sets[theirs])
            for mine, theirs in zip(*np.divmod(pairs, len(other.sets) or 1), strict=True)
        ]
        return Levels(codes, sets).merged()

    def shared_within(self, group: Ints, groups: int) -> "Levels":
        """For each group, the levels that all of its rows have."""
        group, code = np.divmod(codes_of(pair_key(group, self.codes, len(self.sets)))[0], len(self.sets) or 1)
        shared, place = Levels.constant(groups), Runs(group).place
        for turn in range(place.max(initial=-1) + 1):
            codes = np.full(groups, len(self.sets))
            codes[group[place == turn]] = code[place == turn]
            shared = shared.shared_with(Levels(codes, [*self.sets, None]))
        return shared

    def by_set(self, default: tuple[float, ...] = ()) -> Iterator[tuple[Floats, Ints]]:
        """Each set that is not empty, with the rows that have it. `default` is for rows that can have any."""
        order = np.argsort(self.codes, kind="stable")
        for code, rows in Runs(self.codes[order]).slices():
            if levels := default if self.sets[code] is None else self.sets[code]:
                yield np.array(levels), order[rows]


def _intersection(first: LevelSet, second: LevelSet) -> LevelSet:
    if first is None or second is None:
        return second if first is None else first
    return tuple(sorted(set(first) & set(second)))


def level_name(level: float) -> str:
    """A level as it is written in a column's name, such as "0.025"."""
    return np.format_float_positional(level)
