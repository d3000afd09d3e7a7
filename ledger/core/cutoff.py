"""When an event stops taking forecasts, and when its outcome joins the baseline.

These use operators alone, so that one definition serves a single event and a column of them.
An absent time is NEVER. `known` is the stated time; `resolved` is when the outcome was recorded.
"""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from ledger.core.entries import Stamp
from ledger.core.times import HOUR, NEVER

Value = Any
"""A number or a truth value, or an array of them."""

UNSTATED = -NEVER
"""When a history forecast with no published time was made."""


TYPO_GRACE = HOUR
"""Where the first forecast counts, it is taken as it stood this much later, so that a typo can be mended."""


def _either(condition: Value, then: Value, otherwise: Value) -> Value:
    """`then if condition else otherwise`, in arithmetic."""
    return otherwise + (then - otherwise) * condition


def cutoff(closes: Value, known: Value, resolved: Value) -> Value:
    """The earlier of the close and the time at which the outcome was known."""
    outcome = _either(known < NEVER, known, resolved)
    return _either(closes < outcome, closes, outcome)


def made_at(live: Value, recorded: Value, published: Value) -> Value:
    """The time by which a forecast is ordered and judged: when it was recorded if live, else when it was published."""
    return _either(live, recorded, _either(published < NEVER, published, UNSTATED))


def is_late(live: Value, made: Value, seq: Value, closes: Value, known: Value, resolved: Value, locked: Value) -> Value:
    """Whether a forecast missed the cut-off. `locked` is the number of the entry that shut the event for good."""
    return (
        (made > closes)
        | (made >= known)
        | ((made > resolved) & (known == NEVER))
        | (live & ((made == closes) | (seq > locked)))
    )


def decided_by(known_last: Value, resolved: Value) -> Value:
    """The instant by which an outcome was certainly known: the end of a stated time, else when it was recorded."""
    return _either(known_last < NEVER, known_last, resolved)


def is_decided_early(has_outcome: Value, closes: Value, decided: Value) -> Value:
    """Whether an event's outcome was certainly known before its close. A void is no outcome."""
    return has_outcome & (closes < NEVER) & (decided < closes)


def is_open(closes: Value, locked: Value, now: Value) -> Value:
    """Whether an event takes forecasts: it has not closed, and has never been resolved or voided."""
    return (locked == NEVER) & (now < closes)


def enters_live(history: Value, closes: Value, is_open: Value) -> Value:
    """Whether an imported forecast is live. Even history is if the clock vouches for it: its close is ahead."""
    return (history ^ True) | (is_open & (closes < NEVER))


def is_in_future(stated: Value, now: Value) -> Value:
    """Whether a time is stated, and has not come yet."""
    return (now < stated) & (stated < NEVER)


def is_unplayed(from_score: Value, closes: Value, now: Value) -> Value:
    """Whether an outcome is only the 0-0 that a feed gives a match before it starts."""
    return from_score & is_in_future(closes, now)


def has_updates(made: Iterable[int]) -> bool:
    """Whether one forecaster's times on an event are so far apart that the first and the last pick differ."""
    stated = [time for time in made if time != UNSTATED]
    return bool(stated) and max(stated) - min(stated) > TYPO_GRACE


def enters_baseline(history: Value, closes: Value, close_day_end: Value, known_last: Value, resolved: Value) -> Value:
    """The instant after which later events' baselines may count an outcome."""
    unstated = _either(history & (closes <= resolved), close_day_end, resolved)
    return _either(known_last < NEVER, known_last, unstated)


def stamp_times(stamps: Iterable[Stamp]) -> tuple[list[int], list[int]]:
    """Rising sizes, and by when a token proves the entries up to each. The last time, for later entries, is NEVER."""
    ordered = sorted(stamps)
    earliest = accumulate([NEVER, *(stamp.time for stamp in reversed(ordered))], min)
    return [stamp.size for stamp in ordered], list(earliest)[::-1]


def is_stamped(live: Value, proved_by: Value, cut_off: Value) -> Value:
    """Whether a token shows that a live forecast existed before its cut-off."""
    return live & (proved_by < cut_off)
