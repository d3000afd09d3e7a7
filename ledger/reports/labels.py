"""Outcome labels across all kinds of event: the same word is the same class."""

import numpy as np

from ledger.core import names
from ledger.reports.snapshot import Events, merged
from ledger.scoring.accuracy import NO_POSITIVE
from ledger.scoring.arrays import Ints, codes_of


class Labels:
    """`names[code]` is a label as first spelled."""

    def __init__(self, events: Events) -> None:
        self._events = events
        kinds = events.kind.values
        self._codes, self.names = merged(label for kind in kinds for label in kind.labels)
        self._first = np.cumsum([0, *(len(kind.labels) for kind in kinds)])

    def at(self, events: Ints, position: Ints | int) -> Ints:
        """The code of each event's outcome at a position."""
        return np.asarray(self._codes[self._first[self._events.kind.codes[events]] + position])

    def declared(self, events: Ints) -> Ints:
        """The codes of all outcomes that these events declare, in order of first declaration."""
        kinds = np.flatnonzero(np.bincount(self._events.kind.codes[events])).tolist()
        codes = (code for kind in kinds for code in self._codes[self._first[kind] : self._first[kind + 1]].tolist())
        return np.array(list(dict.fromkeys(codes)), dtype=np.int64)


def positive_positions(events: Events, numbers: Ints) -> Ints:
    """Where the positive outcome stands in each of these events, if its two labels say which that is, as 0 and 1 do."""
    kinds, kind = codes_of(events.kind.codes[numbers])
    positions = [_positive_position(events.kind.values[code].labels) for code in kinds.tolist()]
    return np.array(positions, dtype=np.int64)[kind]


def _positive_position(labels: tuple[str, ...]) -> int:
    truths = [names.truth(label) for label in labels] if len(labels) == 2 else []
    return truths.index(True) if set(truths) == {True, False} else NO_POSITIVE
