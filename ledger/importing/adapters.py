"""Exports that need more than a column map. Each adapter gives a table of the plain columns."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from ledger.core import names
from ledger.errors import InvalidInput, command
from ledger.importing.rows import Problem
from ledger.importing.table import Table
from ledger.parsing.values import as_text, join_list
from ledger.wording import quoted

METACULUS_FILES = ("question_data.csv", "forecast_data.csv")
HEADERS = ("Question ID", "Forecaster Username", "Start Time")
"""With the layouts' signatures, these find the header row in the files that adapters read."""

_TITLE_LENGTH = 800


def layout_hint(name: str, layout: str) -> str:
    """The hint for a file that a built-in layout would read."""
    return f"Run {command('import_', name, layout=layout, history=True)}."


def _rows(table: Table, **wanted: tuple[str, ...]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank. Of a field's column names the first that exists is used; "" makes it optional."""
    columns = {}
    for field, choices in wanted.items():
        place = next((found for choice in choices if choice and (found := table.find(choice)) is not None), None)
        absent = place is None and "" in choices
        columns[field] = (
            [""] * len(table.rows) if absent else table.column(table.require(choices[0]) if place is None else place)
        )
    for row, *cells in zip(table.rows, *columns.values(), strict=True):
        if any(cells):
            yield row, dict(zip(columns, map(str.strip, cells), strict=True))


def fatebook(table: Table) -> Table:
    """Each question, or option of one, is a yes/no event. Its creator and creation time tell namesakes apart."""
    found = _rows(
        table,
        title=("Question title",),
        option=("Multiple choice option", ""),
        forecaster=("Forecast created by",),
        probability=("Forecast (scale = 0-1)",),
        published=("Forecast created at",),
        creator=("Question created by",),
        created=("Question created at",),
        outcome=("Resolution", "Question resolution"),
        known=("Resolved at", "Question resolved at"),
        note=("Question notes", ""),
        tags=("Question tags", ""),
    )
    records, rows = [], []
    for row, cells in found:
        title = ": ".join(filter(None, (cells["title"], cells["option"])))[:_TITLE_LENGTH]
        created = re.sub(r":(\d)$", r":0\1", cells["created"])
        question = f"({cells['creator']}, {created})"
        record = {
            field: cells[field] for field in ("forecaster", "probability", "published", "outcome", "known", "note")
        }
        record |= {"event": f"{title} {question}", "title": title, "forecaster": cells["forecaster"] or "anonymous"}
        record["cluster"] = f"{cells['title'][:_TITLE_LENGTH]} {question}" if cells["option"] else ""
        for tag in filter(None, map(names.normalize, cells["tags"].split(";"))):
            record[f"tag_{tag} tag" if tag in ("series", "cluster") else f"tag_{tag}"] = "yes"
        records.append(record)
        rows.append(row)
    result = Table.of_records(table.name, table.unit, records, rows)
    result.problems = table.problems
    return result


def metaculus(questions: Table, forecasts: Table) -> Table:
    """Binary and multiple-choice questions, joined to their forecasts. Numeric kinds are counted and left out."""
    events, passed_over = _metaculus_questions(questions)
    found = _rows(
        forecasts,
        id=("Question ID",),
        user=("Forecaster ID", "Forecaster (Anonymized)"),
        name=("Forecaster Username", "Forecaster (Anonymized)"),
        published=("Start Time",),
        yes=("Probability Yes",),
        each=("Probability Yes Per Category", ""),
    )
    records, rows, problems = [], [], list(forecasts.problems)
    answered = set()
    for row, cells in found:
        number = names.plain(cells["id"])
        if number not in events:
            passed_over["forecast on a numeric or unlisted question"] += 1
            continue
        event, options = events[number]
        answered.add(number)
        forecaster = cells["name"] if cells["user"] else f"community-{cells['name'] or 'aggregate'}"
        shared = event | {"forecaster": forecaster, "published": cells["published"]}
        try:
            chances = _chances(cells["each"], options, event["outcome"]) if options and cells["each"] else []
        except InvalidInput as error:
            problems.append(Problem(row, "Probability Yes Per Category", error))
            continue
        each = [{"option": option, "probability": p} for option, p in zip(options, chances, strict=False)]
        for part in each or [{"probability": "" if options else cells["yes"]}]:
            records.append(shared | part)
            rows.append(row)
    unanswered = [event for number, (event, _) in events.items() if number not in answered]
    rows += range(max(rows, default=1) + 1, max(rows, default=1) + 1 + len(unanswered))
    table = Table.of_records(forecasts.name, forecasts.unit, records + unanswered, rows)
    table.problems, table.passed_over = problems, dict(passed_over)
    return table


def _metaculus_questions(table: Table) -> tuple[dict[str, tuple[dict[str, str], list[str]]], Counter[str]]:
    found = _rows(
        table,
        id=("Question ID",),
        title=("Question Title",),
        kind=("Question Type",),
        options=("MC Options (All)", "MC Options", ""),
        scheduled=("Scheduled Close Time", ""),
        closed=("Actual Close Time", ""),
        outcome=("Resolution",),
        known=("Resolution Known Time", ""),
    )
    for problem in table.problems:
        raise InvalidInput(
            f"{table.name} line {problem.row}: {problem.error.message_template}", problem.error.hint_template
        )
    events, passed_over = {}, Counter[str]()
    for _, cells in found:
        if cells["kind"] not in ("binary", "multiple_choice"):
            passed_over["numeric question"] += 1
            continue
        number, title = names.plain(cells["id"]), cells["title"][:_TITLE_LENGTH]
        options = [str(option) for option in _literal(cells["options"])] if cells["kind"] != "binary" else []
        void = cells["outcome"].lower() in ("ambiguous", "annulled") and cells["outcome"] not in options
        event = {
            "event": f"{title} (#{number})",
            "title": title,
            "outcomes": join_list(options),
            "closes": cells["closed"] or cells["scheduled"],
            "outcome": names.VOID if void else cells["outcome"],
            "known": cells["known"],
        }
        events[number] = event, options
    return events, passed_over


def _literal(text: str) -> list[object]:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        value = None
    if not isinstance(value, list):
        raise InvalidInput(f"{quoted(text)} is not a list.", "Use the export as it was downloaded.")
    return value


def _chances(text: str, options: list[str], outcome: str) -> list[str]:
    """An option not offered then has no chance, unless it won: then it takes the catch-all's, as on the site."""
    chances = _literal(text)
    if len(chances) != len(options):
        raise InvalidInput(f"There are {len(chances)} probabilities for {len(options)} options.", "Check the export.")
    if outcome in options and chances[options.index(outcome)] is None:
        chances[options.index(outcome)], chances[-1] = chances[-1], None
    return [as_text(chance or 0) for chance in chances]
