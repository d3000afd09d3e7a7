"""Outcome labels that stand for spans of a number, such as `<10`, `10-15` and `20+`."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from ledger.core import names

_NUMBER = r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_LOW, _HIGH = rf"(?P<low>{_NUMBER})", rf"(?P<high>{_NUMBER})"
_WITH_ENDS = (
    rf"{_LOW} ?(?:-|\N{{EN DASH}}|\.\.|to) ?{_HIGH}",
    rf"(?:<=|≤|at most) ?{_HIGH}",
    rf"{_HIGH} or (?:less|fewer)",
    rf"(?:>=|≥|at least) ?{_LOW}",
    rf"{_LOW} ?(?:\+|or more)",
)
_WITHOUT_ENDS = (rf"(?:<|under|below|less than|fewer than) ?{_HIGH}", rf"(?:>|over|above|more than) ?{_LOW}")


@dataclass(frozen=True)
class _Bucket:
    low: float
    high: float
    includes_ends: bool = True

    def holds(self, number: float) -> bool:
        return self.low <= number <= self.high if self.includes_ends else self.low < number < self.high


def labels_holding(labels: tuple[str, ...], number: float) -> list[str] | None:
    """Return the labels whose span holds a number, or None if the labels are not buckets."""
    buckets = _buckets(labels)
    return None if buckets is None else [label for label, bucket in buckets.items() if bucket.holds(number)]


@lru_cache(maxsize=256)
def _buckets(labels: tuple[str, ...]) -> dict[str, _Bucket] | None:
    """Return each label's bucket, if all have one and at least one is more than a single number."""
    buckets = {label: bucket for label in labels if (bucket := _bucket(names.normalize(label)))}
    has_span = any(bucket.low < bucket.high for bucket in buckets.values())
    return buckets if has_span and len(buckets) == len(labels) else None


def _bucket(label: str) -> _Bucket | None:
    if re.fullmatch(_NUMBER, label):
        return _Bucket(float(label), float(label))
    for pattern in (*_WITH_ENDS, *_WITHOUT_ENDS):
        if match := re.fullmatch(pattern, label):
            ends = match.groupdict()
            low, high = float(ends.get("low", -math.inf)), float(ends.get("high", math.inf))
            return _Bucket(low, high, pattern in _WITH_ENDS) if low < high else None  # 2-1 and 1-1 are scorelines.
    return None
