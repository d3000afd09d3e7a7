"""The rows of an import that cannot be taken, counted by reason."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from ledger.errors import InvalidInput, LedgerError, TooLate, option
from ledger.importing.reasons import rows_in_words
from ledger.wording import counted, quoted

EXAMPLES = 8
"""How many rows are kept to show for each reason."""
_LISTED_LAST = ("late", "part_of_a_skipped_forecast")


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

    def refusal(self, files: Sequence[tuple[str, str]]) -> LedgerError:
        """Return the error that refuses the import, given each file's name and the unit of its rows."""
        reasons = sorted(self.by_code.items(), key=lambda item: (item[0] in _LISTED_LAST, -item[1].rows))
        total = sum(reason.rows for _, reason in reasons)
        lines = [f"Nothing was imported, because {counted(total, 'row')} cannot be taken:"]
        shown = EXAMPLES if total <= EXAMPLES else max(2, EXAMPLES // len(reasons))
        for code, reason in reasons:
            if total > EXAMPLES:
                lines.append(f"{rows_in_words(code, reason.rows)}{', such as' if reason.rows > shown else ''}:")
            for problem in reason.examples[:shown]:
                source, unit = files[problem.file]
                column = f", column {quoted(problem.column)}" if problem.column else ""
                lines.append(f"  {source} {unit} {problem.row}{column}: {problem.error.message_template}")
        hints = list(dict.fromkeys(reason.examples[0].error.hint_template for _, reason in reasons))
        skip_invalid = option("skip_invalid", True)
        if not any(skip_invalid in hint for hint in hints):
            hints.append(f"{skip_invalid} takes the other rows.")
        error = TooLate if list(self.by_code) == ["late"] else InvalidInput
        return error("\n".join(lines), " ".join(filter(None, hints)))
