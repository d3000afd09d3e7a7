"""Array types, and sums over runs of rows."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def ratio(top: NDArray[Any] | float, bottom: NDArray[Any] | float) -> Floats:
    """A quotient that is NaN or infinite, without a warning, where the divisor is 0 or next to it."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.asarray(np.divide(top, bottom), dtype=np.float64)


def constant(value: int, size: int) -> Ints:
    """A read-only column of one value, which takes no memory."""
    return np.broadcast_to(np.int64(value), size)


def is_constant(values: NDArray[Any]) -> bool:
    """Whether a column was made by `constant`, and has rows."""
    return values.strides == (0,) and len(values) > 0 and values.dtype == np.int64


def decoded(values: Ints, codes: Ints) -> Ints:
    """`values[codes]`, as a `constant` if the values are all the same."""
    return constant(values[0], len(codes)) if len(values) and (values == values[0]).all() else values[codes]


def codes_of(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values, rising, and each row's place among them."""
    lowest, highest = (values.min(), values.max()) if len(values) else (-1, 0)
    if lowest == highest:
        return values[:1].copy(), constant(0, len(values))
    if lowest >= 0 and highest <= 8 * len(values):
        present = np.zeros(highest + 1, dtype=bool)
        present[values] = True
        return np.flatnonzero(present), (np.cumsum(present) - 1)[values]
    return np.unique(values, return_inverse=True)


def is_present(codes: Ints, size: int) -> Bools:
    """For each number below `size`, whether it is among the codes."""
    return np.bincount(codes, minlength=size) > 0


def row_batches(rows: int, columns: int, cells: int) -> Iterator[slice]:
    """Ranges of a matrix's rows, each with about this many cells."""
    step = max(cells // columns, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def pair_key(major: NDArray[Any], minor: NDArray[Any], minor_count: int) -> Ints:
    """One number for each pair, which sorts as the pairs do. `divmod(key, minor_count)` gives the pair back."""
    keys: Ints = major * minor_count + minor
    return keys


def sorting_order(keys: Ints) -> Ints | None:
    """The stable order that sorts some keys, or None if they are sorted already."""
    return np.argsort(keys, kind="stable") if (keys[1:] < keys[:-1]).any() else None


def lexical_order(major: Ints, minor: NDArray[Any]) -> Ints:
    """The stable order by `major` and then `minor`. It is much faster than lexsort where few rows share a major."""
    order = np.argsort(major)
    sizes = Runs(major[order]).sizes
    is_shared = np.repeat(sizes > 1, sizes)
    rows = np.sort(order[is_shared])
    order[is_shared] = rows[np.lexsort((minor[rows], major[rows]))]
    return order


def at_outcome(values: Floats, outcome: Ints) -> Floats:
    """From an `[n, K]` table, each row's value at its outcome."""
    return values.ravel(order="F").take(pair_key(outcome, np.arange(len(outcome)), len(outcome)))


def look_up(wanted: Ints, keys: Ints, values: Ints) -> Ints:
    """The value of each wanted key; -1 where `keys` does not hold it."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys)
    at = order[np.minimum(np.searchsorted(keys, wanted, sorter=order), len(keys) - 1)]
    return np.where(keys[at] == wanted, values[at], -1)


def expand_ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every number in each of some ranges, as the range's place and the number itself."""
    sizes = stops - starts
    place = np.repeat(np.arange(len(sizes)), sizes)
    return place, np.arange(len(place)) + (stops - np.cumsum(sizes))[place]


class Runs:
    """Rows in consecutive groups, given a key that is sorted."""

    def __init__(self, keys: Ints) -> None:
        self.rows = len(keys)
        self.starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1]))) if self.rows else keys[:0]
        self.keys = keys[self.starts]
        self.sizes = np.diff(self.starts, append=self.rows)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def index(self) -> Ints:
        """Each row's group."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def place(self) -> Ints:
        """Each row's place in its group, from 0."""
        return np.arange(self.rows) - np.repeat(self.starts, self.sizes)

    @property
    def lasts(self) -> Ints:
        """Each group's last row."""
        return self.starts + self.sizes - 1

    def split_on_change(self, values: NDArray[Any]) -> "Runs":
        """Smaller groups, each of successive rows that have one value."""
        begins = np.ones(self.rows, dtype=bool)
        begins[1:] = values[1:] != values[:-1]
        begins[self.starts] = True
        return Runs(np.cumsum(begins))

    def slices(self) -> Iterator[tuple[int, slice]]:
        """Each group's key and rows."""
        for key, start, size in zip(self.keys.tolist(), self.starts.tolist(), self.sizes.tolist(), strict=True):
            yield key, slice(start, start + size)

    def order_by(self, values: Floats) -> Ints:
        """The order that sorts each group's rows by their values. Equal values come in any order."""
        # Two sorts are much faster than lexsort, since small integers are sorted by radix.
        order = np.argsort(values)
        if len(self) == 1:
            return order
        return order[np.argsort(self.index.astype(np.min_scalar_type(len(self)))[order], kind="stable")]

    def least(self, values: Floats, count: int) -> Ints:
        """The rows of each group's `count` least values, rising. NaN comes last, and ties go to the earlier row."""
        bound = values[self.order_by(values)[self.starts + np.minimum(count, self.sizes) - 1]]
        rows = np.flatnonzero(~(values > self.each(bound)))
        rows = rows[np.lexsort((values[rows], self.index[rows]))]
        return rows[Runs(self.index[rows]).place < count]

    def sum(self, values: NDArray[Any]) -> Floats:
        """Each group's total."""
        return np.asarray(np.add.reduceat(values, self.starts, dtype=np.float64))

    def sum_where(self, kept: Bools, values: NDArray[Any]) -> Floats:
        """Each group's total over the kept rows. The others may hold NaN."""
        return self.sum(np.where(kept, values, 0))

    def mean(self, values: NDArray[Any]) -> Floats:
        """Each group's mean."""
        return self.sum(values) / self.sizes

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each group's value, repeated for its rows. A single group's value is left for numpy to broadcast."""
        return values if len(self) == 1 else np.repeat(values, self.sizes)


class Clusters:
    """The independent units within each run of rows. A row whose label is 0 is a unit by itself.

    `rows` groups the rows into runs, and `runs` groups the units into the same runs, so their sizes are n and G.
    `sizes` is each unit's n_g, and `unit` is each row's unit, or None if every row is its own.
    """

    def __init__(self, runs: Runs, labels: Ints) -> None:
        self.rows = runs
        self.unit: Ints | None = None
        self.runs = runs
        self.sizes: Floats | float = 1.0
        if labels.any():
            own = np.where(labels > 0, labels, labels.max() + 1 + np.arange(runs.rows))
            width = int(own.max()) + 1
            keys, self.unit = codes_of(pair_key(runs.index, own, width))
            self.runs = Runs(keys // width)
            self.sizes = np.bincount(self.unit).astype(np.float64)

    def total(self, values: Floats) -> Floats:
        """Each unit's sum."""
        return values if self.unit is None else np.asarray(np.bincount(self.unit, values), dtype=np.float64)

    def influence(self, values: Floats, mean: Floats) -> Floats:
        """Σ_{i in g} (x_i − x̄) / (n − n_g): how far its run's mean would fall without each unit."""
        n, n_g = self.runs.each(self.rows.sizes), self.sizes
        influences: Floats = (self.total(values) - n_g * self.runs.each(mean)) / (n - n_g)
        return influences

    def jackknife(self, products: Floats) -> Floats:
        """(G − 1)/G · Σ_g: the covariance of two means, from the products of their influences (Tukey 1958)."""
        g = self.runs.sizes
        covariance: Floats = (g - 1) / g * self.runs.sum(products)
        return covariance
