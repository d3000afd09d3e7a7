"""The options that all reports share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from ledger.core import names
from ledger.errors import InvalidInput, option
from ledger.parsing.arguments import Request
from ledger.parsing.values import one_of
from ledger.scoring.metrics import BRIER, Metric

Names = str | Sequence[str] | None
"""One name or several."""

BASES = ("live", "history", "merged")
PICKS = ("last", "first")
BRIER_SCALES = ("half", "sum")


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Request):
    """Which forecasts a report scores, and how. No filter changes a baseline.

    as_ : str or list of str, optional
        Only these forecasters. `uniform` and `frequency` give those baselines lines of their own.
    where : mapping or list of str, optional
        Only events with these tags, or this `series`, `cluster`, `year`, `month` or `week`.
    since, until : str, date or datetime, optional
        Only events whose cut-off is in this range, ends included.
    basis : {"live", "history", "merged"}, optional
        One basis, or both as one line. By default each has its own line.
    common : bool
        Only events that every chosen forecaster and reference forecast.
    pick : {"last", "first"}, optional
        Which update counts. By default the last, or the first where an event can be decided early.
    lead : str or timedelta, optional
        Only forecasts made at least this long before the close, such as "2d".
    as_of : str, date or datetime, optional
        The ledger as it stood then.
    matured : bool
        Hold back events whose close is still ahead.
    clip : float, optional
        Floor the outcome's probability at this, for log loss.
    brier_scale : {"half", "sum"}
        Whether Brier runs from 0 to 1 or from 0 to 2.
    """

    as_: Names = None
    where: Mapping[str, object] | Sequence[str] | None = None
    since: str | date | None = None
    until: str | date | None = None
    basis: Literal["live", "history", "merged"] | None = None
    common: bool = False
    pick: Literal["last", "first"] | None = None
    lead: str | timedelta | None = None
    as_of: str | date | None = None
    matured: bool = False
    clip: float | None = None
    brier_scale: Literal["half", "sum"] = "half"

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of(option("basis"), self.basis, (None, *BASES))
        one_of(option("pick"), self.pick, (None, *PICKS))
        one_of(option("brier_scale"), self.brier_scale, BRIER_SCALES)
        if self.clip is not None and not 0 < self.clip < 0.5:
            raise InvalidInput(f"{option('clip', self.clip)} is not between 0 and 0.5.", "Try 0.001 or 1e-15.")

    def scale(self, metric: Metric) -> float:
        """What a metric's losses are multiplied by when they are shown."""
        return 2.0 if metric == BRIER and self.brier_scale == "sum" else 1.0


def distinct_names(given: Names) -> tuple[str, ...]:
    """One name or several, as a tuple without repeats."""
    several = [given] if isinstance(given, str) else given or ()
    return tuple({names.normalize(name): name for name in several}.values())
