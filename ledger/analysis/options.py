"""The options that all reports share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from ledger.core import names
from ledger.errors import InvalidInput, option
from ledger.parsing.arguments import Request
from ledger.parsing.values import Pairs, one_of, read_pairs, split_list
from ledger.scoring.metrics import BRIER, Metric
from ledger.wording import quoted

Names = str | Sequence[str] | None
"""One name or several."""

BASES = ("live", "history", "merged")
PICKS = ("last", "first", "time", "all")
BRIER_SCALES = ("half", "sum")

_COMMON_YEAR = 2001


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Request):
    """Which forecasts a report scores, and how. Past frequency counts every earlier outcome, whatever the filters.

    as_ : str or list of str, optional
        Only these forecasters. `uniform` and `frequency` give those baselines lines of their own.
    where : mapping or list of str, optional
        Only events with these tags, or this `series`, `cluster`, `team`, `season`, `year`, `month`, `week` or `day`.
    since, until : str, date or datetime, optional
        Only events whose cut-off is in this range, ends included.
    basis : {"live", "history", "merged"}, optional
        One basis, or both as one line. By default each has its own line.
    common : bool
        Only events that every chosen forecaster and reference forecast.
    pick : {"last", "first", "time", "all"}, optional
        Which update counts. By default the last, or the first where an event can be decided early.
        "time" scores each update for as long as it stood, and "all" scores each as a row of its own.
    blend : mapping or list of "NAME=A,B", optional
        Further forecasters, each the mean of some others, such as `{"mix": ["elo", "bookmaker"]}`.
    season_start : str, default "01-01"
        The month and day on which a season begins, where events have no `season` tag.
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
    log : bool
        Score numbers as ln(1 + x), so that errors count in proportion. Negative numbers are refused.
    """

    as_: Names = None
    where: Mapping[str, object] | Sequence[str] | None = None
    since: str | date | None = None
    until: str | date | None = None
    basis: Literal["live", "history", "merged"] | None = None
    common: bool = False
    pick: Literal["last", "first", "time", "all"] | None = None
    blend: Pairs = None
    season_start: str = "01-01"
    lead: str | timedelta | None = None
    as_of: str | date | None = None
    matured: bool = False
    clip: float | None = None
    brier_scale: Literal["half", "sum"] = "half"
    log: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of(option("basis"), self.basis, (None, *BASES))
        one_of(option("pick"), self.pick, (None, *PICKS))
        one_of(option("brier_scale"), self.brier_scale, BRIER_SCALES)
        if self.clip is not None and not 0 < self.clip < 0.5:
            raise InvalidInput(f"{option('clip', self.clip)} is not between 0 and 0.5.", "Try 0.001 or 1e-15.")
        _ = self.blends, self.season_begins  # Bad values are refused before the ledger is read.

    @property
    def has_one_basis(self) -> bool:
        """Whether only live forecasts, or only history, are kept."""
        return self.basis in ("live", "history")

    @property
    def blends(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """Each blend's name and members. In a mapping, a list holds whole names and a text is split at commas."""
        given = self.blend.items() if isinstance(self.blend, Mapping) else read_pairs(self.blend, option("blend"))
        blends: dict[str, tuple[str, tuple[str, ...]]] = {}
        for name, value in given:
            members = distinct_names(value if isinstance(value, tuple) else split_list(str(value)))
            key = names.normalize(name)
            if not key or len(members) < 2 or not all(map(names.normalize, members)):
                raise InvalidInput(
                    f"The blend {quoted(name)} needs a name and two or more forecasters.",
                    f"Write it like {option('blend', 'mix=elo,bookmaker')}.",
                )
            if key in blends or key in names.BASELINES:
                raise InvalidInput(f"The name {quoted(name)} is taken.", "Give the blend a name of its own.")
            blends[key] = name.strip(), members
        return tuple(blends.values())

    @property
    def season_begins(self) -> tuple[int, int]:
        """The month and the day of `season_start`."""
        match = re.fullmatch(r"([0-9]{1,2})-([0-9]{1,2})", self.season_start.strip())
        try:
            first = date(_COMMON_YEAR, int(match[1]), int(match[2])) if match else None
        except ValueError:
            first = None
        if first is None:
            raise InvalidInput(
                f"{option('season_start', self.season_start)} is not a day that every year has.",
                "Write the month and then the day, such as 07-01 for 1 July.",
            )
        return first.month, first.day

    def scale(self, metric: Metric) -> float:
        """What a metric's losses are multiplied by when they are shown."""
        return 2.0 if metric == BRIER and self.brier_scale == "sum" else 1.0


def distinct_names(given: Names) -> tuple[str, ...]:
    """One name or several, as a tuple without repeats."""
    several = [given] if isinstance(given, str) else given or ()
    return tuple({names.normalize(name): name for name in several}.values())
