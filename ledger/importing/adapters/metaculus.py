"""Metaculus's export: binary, multiple-choice and numeric questions, joined to their forecasts.

What a row becomes does not depend on what happened after it, so that successive exports agree with one another.
"""

import ast
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from ledger.core import names, times
from ledger.core.entries import NUMBER
from ledger.errors import InvalidInput
from ledger.importing.adapters.columns import OPTIONAL, TITLE_LENGTH, named_rows, sortable_time
from ledger.importing.problems import Problem, Problems
from ledger.importing.readers import records
from ledger.importing.table import Table
from ledger.parsing import probabilities
from ledger.parsing.values import join_list
from ledger.wording import quoted

FILES = ("question_data.csv", "forecast_data.csv")

_QUESTION_COLUMNS = {
    "id": ("Question ID",),
    "title": ("Question Title",),
    "kind": ("Question Type",),
    "options": ("MC Options (All)", "MC Options", OPTIONAL),
    "scheduled": ("Scheduled Close Time", OPTIONAL),
    "closed": ("Actual Close Time", OPTIONAL),
    "outcome": ("Resolution",),
    "known": ("Resolution Known Time", OPTIONAL),
}
_CHANCES = "Probability Yes Per Category"
_NUMERIC_KINDS = ("numeric", "discrete")
_PERCENTILES = {
    "0.05": "5th Percentile",
    "0.25": "25th Percentile",
    "0.5": "Median",
    "0.75": "75th Percentile",
    "0.95": "95th Percentile",
}
_BEYOND_A_BOUND = ("below_lower_bound", "above_upper_bound")
_FORECAST_COLUMNS = {
    "id": ("Question ID",),
    "user": ("Forecaster ID", "Forecaster (Anonymized)"),
    "name": ("Forecaster Username", "Forecaster (Anonymized)"),
    "start": ("Start Time",),
    "end": ("End Time", OPTIONAL),
    "yes": ("Probability Yes",),
    "chances": (_CHANCES, OPTIONAL),
    "below": ("Probability Below Lower Bound", OPTIONAL),
    "above": ("Probability Above Upper Bound", OPTIONAL),
    **{level: (column, OPTIONAL) for level, column in _PERCENTILES.items()},
}
_UTC = times.Calendar("UTC")


def not_an_export(name: str) -> InvalidInput:
    """Return the error for a source that is not the ZIP."""
    return InvalidInput(f"{name} is not a ZIP of {' and '.join(FILES)}.", "Give the ZIP as Metaculus supplies it.")


@dataclass
class _Question:
    """`options` are all that it ever had, and `offered` those of its first forecast, which was made at `first_at`."""

    cells: dict[str, str]
    options: list[str]
    offered: list[str]
    first_at: int | None = None

    @property
    def is_number(self) -> bool:
        return self.cells["kind"] in _NUMERIC_KINDS

    @property
    def is_beyond_a_bound(self) -> bool:
        """Whether it was resolved with no number, and so stays unresolved here."""
        return self.is_number and self.cells["outcome"].lower() in _BEYOND_A_BOUND

    def folded(self, option: str) -> str:
        """Return the outcome that covers an option: for one that was added later, the catch-all last one."""
        return self.offered[-1] if option in self.options and option not in self.offered else option

    def fields(self) -> dict[str, str]:
        """Return the event's columns."""
        title, outcome = self.cells["title"][:TITLE_LENGTH], self.cells["outcome"]
        outcome = "" if self.is_beyond_a_bound else outcome
        identity = f"(#{names.plain(self.cells['id'])})"
        is_void = outcome.lower() in ("ambiguous", "annulled") and outcome not in self.options
        return {
            "event": f"{title} {identity}",
            "identity": identity,
            "title": title,
            "outcomes": NUMBER if self.is_number else join_list(self.offered),
            "closes": self.cells["scheduled"] or self.cells["closed"],
            "outcome": names.VOID if is_void else self.folded(outcome),
            "known": self.cells["known"],
        }

    def chances(self, text: str) -> dict[str, Decimal]:
        """Return a forecast's chances of the options that it was offered."""
        values = _list(text)
        if len(values) != len(self.options):
            message = f"There are {len(values)} probabilities for {len(self.options)} options."
            raise InvalidInput(message, "Check the export.")
        if not all(value is None or type(value) in (int, float) for value in values):
            raise InvalidInput(f"{quoted(text)} is not a list of numbers.", "Use the export as it was downloaded.")
        return {name: Decimal(str(p)) for name, p in zip(self.options, values, strict=True) if p is not None}

    def folded_chances(self, text: str) -> dict[str, Decimal]:
        """Return a forecast's chance of each of the event's outcomes."""
        totals = dict.fromkeys(self.offered, Decimal(0))
        for option, chance in self.chances(text).items():
            totals[self.folded(option)] += chance
        return totals


def join(questions: Table, forecasts: Table) -> Table:
    """Return one table of the plain columns, numbered by the forecasts' rows."""
    export = _Export(questions, forecasts)
    table = records.table_of(forecasts.name, forecasts.unit, export.records(), ["event", "probability", "outcome"])
    table.problems, table.passed_over = forecasts.problems, dict(export.passed_over)
    return table


class _Export:
    """The questions, and when each forecaster's forecasts on each of them start."""

    def __init__(self, questions: Table, forecasts: Table) -> None:
        self.forecasts, self.passed_over, self.now = forecasts, Counter[str](), times.system_clock()
        self.questions: dict[str, _Question] = {}
        self.starts: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._read_questions(questions)
        self._read_starts()

    def _read_questions(self, table: Table) -> None:
        for _, cells in named_rows(table, _QUESTION_COLUMNS):
            if cells["kind"] in ("binary", "multiple_choice", *_NUMERIC_KINDS):
                options = list(map(str, _list(cells["options"]))) if cells["kind"] == "multiple_choice" else []
                self.questions[names.plain(cells["id"])] = question = _Question(cells, options, options)
                if question.is_beyond_a_bound:
                    self.passed_over["with an outcome beyond a bound, which has no number and stays unresolved"] += 1
            else:
                self.passed_over["with a question that asks for a date"] += 1
        for reason in table.problems.by_code.values():
            problem = reason.examples[0]
            message = f"{table.name} line {problem.row}: {problem.error.message_template}"
            raise InvalidInput(message, problem.error.hint_template)

    def _read_starts(self) -> None:
        for _, cells in named_rows(self.forecasts, _FORECAST_COLUMNS):
            number, start = names.plain(cells["id"]), _instant(cells["start"])
            if not (question := self.questions.get(number)):
                continue
            self.starts[number, _forecaster(cells)].append(start)
            if question.options and (question.first_at is None or start < question.first_at):
                with suppress(InvalidInput):  # The row is refused when its turn comes.
                    if offered := list(question.chances(cells["chances"])):
                        question.offered, question.first_at = offered, start
        for starts in self.starts.values():
            starts.sort()

    def records(self) -> Iterator[records.NumberedRecord]:
        """Yield the forecasts, in long form, and then the questions that have none."""
        events = {number: question.fields() for number, question in self.questions.items()}
        answered, refused, row = set(), Problems(), 1
        for row, cells in named_rows(self.forecasts, _FORECAST_COLUMNS):
            if not (question := self.questions.get(number := names.plain(cells["id"]))):
                self.passed_over["with a forecast on a date or an unlisted question"] += 1
                continue
            record = events[number] | {"forecaster": _forecaster(cells), "published": cells["start"]}
            record["until"] = cells["end"] if self._is_withdrawn(number, cells) else ""
            if question.is_number and not (quantiles := _quantiles(cells)):
                self.passed_over["with no percentile inside its question's bounds"] += 1
            elif question.is_number:
                answered.add(number)
                yield row, record | quantiles
            elif not question.options:
                answered.add(number)
                yield row, record | {"probability": cells["yes"]}
            elif not cells["chances"]:
                self.passed_over["with no probabilities"] += 1
            else:
                try:
                    chances = question.folded_chances(cells["chances"])
                except InvalidInput as error:
                    refused.add([Problem(0, row, _CHANCES, error)])
                    continue
                answered.add(number)
                for option, chance in chances.items():
                    yield row, record | {"option": option, "probability": str(chance)}
        for reason in refused.by_code.values():
            self.forecasts.problems.add(reason.examples, reason.rows)
        for number in (number for number in events if number not in answered):
            if self.questions[number].options and not events[number]["outcome"]:
                self.passed_over["with an open multiple-choice question that has no forecast yet"] += 1
            else:
                yield (row := row + 1), events[number]

    def _is_withdrawn(self, number: str, cells: dict[str, str]) -> bool:
        """Whether a forecast has ended, while its question was open and with no update in its place."""
        end, question = _instant(cells["end"]), self.questions[number].cells
        if end == times.NEVER:
            return bool(cells["end"]) and not names.is_missing(cells["end"])  # So that the cell is refused.
        starts = self.starts[number, _forecaster(cells)]
        following = bisect_right(starts, _instant(cells["start"]))
        if following < len(starts) and starts[following] <= end + times.SECOND:
            return False
        return end < min(self.now, _instant(question["scheduled"]), _instant(question["closed"]))


def _quantiles(cells: dict[str, str]) -> dict[str, str]:
    """Return a forecast's `q_LEVEL` columns. A percentile beyond a bound has no true value, and is left out."""
    below, above = (chance.value if (chance := probabilities.number(cells[end])) else 0 for end in ("below", "above"))
    return {f"q_{level}": cells[level] for level in _PERCENTILES if cells[level] and below <= float(level) <= 1 - above}


def _forecaster(cells: dict[str, str]) -> str:
    return cells["name"] if cells["user"] else f"community-{cells['name'] or 'aggregate'}"


def _instant(text: str) -> int:
    return _UTC.earliest(sortable_time(text))


def _list(text: str) -> list[object]:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        value = None
    if not isinstance(value, list):
        raise InvalidInput(f"{quoted(text)} is not a list.", "Use the export as it was downloaded.")
    return value
