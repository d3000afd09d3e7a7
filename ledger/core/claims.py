"""What a command or a file says about an event, before the rules have seen it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.core.entries import TAG_FIELD
from ledger.core.names import Tags
from ledger.errors import LedgerError
from ledger.wording import quoted


class Details(NamedTuple):
    """An event's particulars, in the order of its declaration."""

    ordered: bool = False
    title: str = ""
    closes: str = ""
    series: str = ""
    cluster: str = ""
    tags: Tags = ()

    def fields(self) -> Iterator[tuple[str, str]]:
        """Each stated particular but the close, as a change would name it."""
        stated = {
            "ordered": ("yes" if self.ordered else ""),
            "title": self.title,
            "series": self.series,
            "cluster": self.cluster,
        }
        yield from ((name, value) for name, value in stated.items() if value)
        yield from ((TAG_FIELD + key, value) for key, value in self.tags)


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
    """What an option such as `--closes +7d` means just now. It moves no close, or each repeat would."""

    def place(self, problem: Problem) -> str:
        """Where a problem is, for a message."""
        column = f", column {quoted(problem.column)}" if problem.column else ""
        return f"{self.source} {self.unit} {problem.row}{column}"
