"""When an event stops taking forecasts, and when its outcome joins the baseline.

These use operators alone, so that one definition serves a single event and a column of them.
An absent time is NEVER. `known` is the stated time; `resolved` is when the outcome was recorded.
"""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from ledger.core.entries import Stamp
from ledger.core.times import NEVER

Each = Any
"""An integer or a truth value, or an array of them."""

UNSTATED = -NEVER
"""When a history forecast with no published time was made."""


def _either(condition: Each, then: Each, otherwise: Each) -> Each:
    return otherwise + (then - otherwise) * condition


def cutoff(closes: Each, known: Each, resolved: Each) -> Each:
    """The earlier of the close and the time at which the outcome was known."""
    outcome = _either(known < NEVER, known, resolved)
    return _either(closes < outcome, closes, outcome)


def is_late(live: Each, made: Each, seq: Each, closes: Each, known: Each, resolved: Each, locked: Each) -> Each:
    """Whether a forecast missed the cut-off. `locked` is the number of the entry that shut the event for good."""
    return (
        (made > closes)
        | (made >= known)
        | ((made > resolved) & (known == NEVER))
        | (live & ((made == closes) | (seq > locked)))
    )


def enters_baseline(history: Each, closes: Each, close_day_end: Each, known_last: Each, resolved: Each) -> Each:
    """The instant after which later events' baselines may count an outcome."""
    unstated = _either(history & (closes <= resolved), close_day_end, resolved)
    return _either(known_last < NEVER, known_last, unstated)


def stamp_times(stamps: Iterable[Stamp]) -> tuple[list[int], list[int]]:
    """Rising sizes, and by when a token proves the entries up to each. The last time, for later entries, is NEVER."""
    ordered = sorted(stamps)
    earliest = accumulate([NEVER, *(stamp.time for stamp in reversed(ordered))], min)
    return [stamp.size for stamp in ordered], list(earliest)[::-1]


def is_stamped(live: Each, proved_by: Each, cut_off: Each) -> Each:
    """Whether a token shows that a live forecast existed before its cut-off."""
    return live & (proved_by < cut_off)
