"""What a file says about its events, before the rules have seen it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.core.state import Details
from ledger.errors import LedgerError
from ledger.wording import quoted

ForecastRow = tuple[int, str, tuple[str, ...], str, str, str, str]
"""A forecast: its row, forecaster, labels, values in the labels' order, devig method, published time and note."""


@dataclass(slots=True)
class EventRows:
    """All that one file says about one event. `outcomes` is empty if the file does not declare them."""

    row: int
    name: str
    outcomes: tuple[str, ...]
    details: Details
    outcome: str
    known: str
    note: str
    offers: list[ForecastRow]


class Problem(NamedTuple):
    """Why a row cannot be taken."""

    row: int
    column: str
    error: LedgerError


@dataclass
class Batch:
    """One file's claims. `source` is its name without its folder; `unit` is what its rows are counted in."""

    source: str
    unit: str
    claims: list[EventRows] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    forecasters: list[str] = field(default_factory=list)
    rows: int = 0
    filtered: int = 0
    blank: int = 0
    ignored: list[str] = field(default_factory=list)
    passed_over: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    sequenced: bool = False
    """Whether the file numbers its forecasts, so that those with equal published times are in order."""
    skips_late: bool = False
    also_bare: set[int] = field(default_factory=set)
    """The first rows of the claims that have a row with no forecast, and so outlast their forecasts being skipped."""
    relative_close: str = ""
    """The time that a relative close option, such as `+7d`, means just now."""

    def place(self, problem: Problem) -> str:
        """Where a problem is, for a message."""
        column = f", column {quoted(problem.column)}" if problem.column else ""
        return f"{self.source} {self.unit} {problem.row}{column}"
