"""The options that all reports share."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Literal, TypedDict

from ledger.core import names
from ledger.errors import InvalidInput
from ledger.parsing.times import TimeReader, When, duration
from ledger.parsing.values import Pairs, one_of, read_pairs

Names = str | Sequence[str] | None


class Options(TypedDict, total=False):
    """Which forecasts a report scores, and how."""

    as_: Names
    where: Pairs
    since: When | None
    until: When | None
    basis: Literal["live", "history", "merged"] | None
    common: bool
    pick: Literal["last", "first"] | None
    lead: str | timedelta | None
    as_of: When | None
    matured: bool
    clip: float | None
    brier_scale: Literal["half", "sum"]


def several(given: Names) -> tuple[str, ...]:
    """One name or many, without repeats."""
    found = [given] if isinstance(given, str) else [str(name) for name in given or ()]
    return tuple({names.normalize(name): name for name in found}.values())


@dataclass(frozen=True)
class Choice:
    """Options once they are checked. Times are as stated, and `lead` is in microseconds."""

    as_: tuple[str, ...]
    where: tuple[tuple[str, str], ...]
    since: str
    until: str
    basis: str | None
    common: bool
    pick: str | None
    lead: int | None
    as_of: str
    matured: bool
    clip: float
    brier_scale: str

    @classmethod
    def of(cls, options: Options, reader: TimeReader, now: int) -> "Choice":
        """Check and read the options."""
        for unknown in options.keys() - {field.name for field in fields(cls)}:
            raise TypeError(f"unexpected keyword argument {unknown!r}")
        clip, lead = options.get("clip"), options.get("lead")
        if clip is not None and not 0 < clip < 0.5:
            raise InvalidInput(f"--clip is {clip}, which is not between 0 and 0.5.", "Try 0.001 or 1e-15.")
        return cls(
            as_=several(options.get("as_")),
            where=tuple(read_pairs(options.get("where"), "--where", "yes")),
            since=reader.typed(options.get("since"), now),
            until=reader.typed(options.get("until"), now),
            basis=one_of("--basis", options.get("basis"), (None, "live", "history", "merged")),
            common=bool(options.get("common")),
            pick=one_of("--pick", options.get("pick"), (None, "last", "first")),
            lead=None if lead is None else duration(lead),
            as_of=reader.typed(options.get("as_of"), now),
            matured=bool(options.get("matured")),
            clip=clip or 0.0,
            brier_scale=one_of("--brier-scale", options.get("brier_scale") or "half", ("half", "sum")),
        )

    def scale(self, metric: str) -> float:
        """What a metric's losses are multiplied by when shown."""
        return 2.0 if metric == "brier" and self.brier_scale == "sum" else 1.0
