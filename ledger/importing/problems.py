"""The rows of an import that cannot be taken, counted by reason."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from ledger.errors import LedgerError

EXAMPLES = 8
"""How many rows are kept to show for each reason."""


class Problem(NamedTuple):
    """Why a row cannot be taken. `file` is the position of its file among the sources; `column` may be empty."""

    file: int
    row: int
    column: str
    error: LedgerError


@dataclass
class Reason:
    """The number of rows that were refused with one error code, and the first of them."""

    rows: int = 0
    examples: list[Problem] = field(default_factory=list)


@dataclass
class Problems:
    """Takes the same memory however many rows are refused. The caller adds each row only once."""

    by_code: dict[str, Reason] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.by_code)

    def add(self, examples: Sequence[Problem], rows: int | None = None) -> None:
        """Count rows that share an error code. If `rows` is given, the examples are only the first of that many."""
        reason = self.by_code.setdefault(examples[0].error.code, Reason())
        reason.rows += len(examples) if rows is None else rows
        reason.examples = heapq.nsmallest(EXAMPLES, [*reason.examples, *examples], key=attrgetter("file", "row"))
