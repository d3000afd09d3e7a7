"""Ask new questions, one or a pasted round of them. Unlike `ask` and `import`, these never amend one that exists."""

import csv
import io
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from ledger.core import names, times
from ledger.core.access import Actor, Right
from ledger.core.entries import NUMBER
from ledger.core.state import Event
from ledger.errors import InvalidInput, LedgerError
from ledger.importing import pasted
from ledger.importing.pasted import TAG_PREFIX, PastedRow
from ledger.importing.table import guarded
from ledger.operations import record
from ledger.operations.lookup import find_if_present
from ledger.operations.receipts import Asked
from ledger.parsing.times import TimeReader, day_order
from ledger.parsing.values import join_list, read_tags
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.wording import quoted

MOST_QUESTIONS = 200
MOST_CHARACTERS = 200_000


@dataclass(frozen=True)
class NewQuestion:
    """A question to be asked. A number has no `outcomes`."""

    name: str
    closes: datetime | None
    outcomes: tuple[str, ...] = names.YES_NO
    ordered: bool = False
    unit: str = ""
    title: str = ""
    series: str = ""
    tags: names.Tags = ()
    rolling: bool = False


@dataclass(frozen=True)
class RoundRequest:
    """Pasted questions, and what applies to each that does not say otherwise. Its times are those of `zone`."""

    text: str
    zone: ZoneInfo
    closes: datetime | None = None
    outcomes: str = ""
    ordered: bool = False
    series: str = ""
    tags: names.Tags = ()


@dataclass(frozen=True)
class RoundLine:
    """How a line was understood: its `question`, or else its `problem`. A repeat is open already, just like this."""

    number: int
    question: NewQuestion | None = None
    problem: LedgerError | None = None
    is_repeat: bool = False


@dataclass(frozen=True)
class Round:
    """How a pasted text was understood. `headings` and `ignored` are its lines and columns that were left out."""

    lines: tuple[RoundLine, ...]
    headings: tuple[str, ...]
    ignored: tuple[str, ...]

    @property
    def problems(self) -> list[RoundLine]:
        """The lines that keep the round from being asked."""
        return [line for line in self.lines if line.problem]

    @property
    def new(self) -> list[NewQuestion]:
        """The questions that the ledger does not have yet."""
        return [line.question for line in self.lines if line.question and not line.is_repeat]


def ask_new(store: Store, actor: Actor, question: NewQuestion) -> Asked | None:
    """Ask a question, unless its name is taken. Return None if it is open already just as it is given."""
    actor.require(Right.AMEND)
    with store.read(actor) as reader:
        if _is_repeat(reader, question):
            return None
    request = record.AskRequest(
        event=question.name,
        outcomes=question.outcomes or NUMBER,
        closes=question.closes,
        ordered=question.ordered,
        unit=question.unit,
        title=question.title,
        series=question.series,
        tag=dict(question.tags),
        rolling=question.rolling,
    )
    return record.ask(store, actor, request)


def preview(store: Store, actor: Actor, request: RoundRequest) -> Round:
    """Say how a pasted round is understood, and write nothing."""
    actor.require(Right.AMEND)
    table = pasted.read_questions(names.free_text(request.text, "text", MOST_CHARACTERS) and request.text)
    if not table.rows:
        raise InvalidInput("There are no questions here.", "Put one on each line.")
    if len(table.rows) > MOST_QUESTIONS:
        message = f"There are {len(table.rows):,} questions here; the limit is {MOST_QUESTIONS} at a time."
        raise InvalidInput(message, "Paste them in parts.")
    day_first = day_order(row.cells.get("closes", "") for row in table.rows)
    lines, first_lines = [], dict[str, int]()
    with store.read(actor) as reader:
        time_reader = TimeReader(reader.calendar.zone, request.zone, day_first)
        for row in table.rows:
            try:
                question = _question(row, request, _close(row, reader, time_reader) or request.closes)
                if (first := first_lines.setdefault(names.normalize(question.name), row.line)) != row.line:
                    raise InvalidInput(f"{quoted(question.name)} is on line {first} too.", "Remove or reword one.")
                lines.append(RoundLine(row.line, question, is_repeat=_is_repeat(reader, question)))
            except InvalidInput as problem:
                lines.append(RoundLine(row.line, problem=problem))
    return Round(tuple(lines), tuple(table.headings), tuple(table.ignored))


def ask_round(store: Store, actor: Actor, request: RoundRequest) -> Round:
    """Import a round's new questions as one write. If it has any problem, nothing is written."""
    from ledger.operations.import_files import ImportOptions, import_files

    understood = preview(store, actor, request)
    if understood.new and not understood.problems:
        import_files(store, actor, ImportOptions(sources=(_as_csv(understood.new),), map=("unit=unit",)))  # type: ignore[arg-type]
    return understood


def checked_outcomes(labels: tuple[str, ...]) -> tuple[str, ...]:
    """Return labels as an event would declare them, or raise with a hint that fits a form."""
    if len(labels) < 2:
        what = f"{quoted(labels[0])} is only one outcome." if labels else "There are no outcomes."
        raise InvalidInput(what, "List two or more, such as home, draw, away.")
    return names.outcomes(labels)


def _question(row: PastedRow, request: RoundRequest, closes: datetime | None) -> NewQuestion:
    cells = row.cells
    if not (name := names.tidy(cells.get("question", ""), "question")):
        raise InvalidInput("The row has no question.", "Fill it in, or remove the row.")
    if closes is None:
        raise InvalidInput(f"{quoted(name)} has no close.", "Give one for the whole round.", code="no_close")
    unit = names.tidy(cells.get("unit", ""), "unit")
    labels = pasted.read_labels(cells.get("outcomes") or (NUMBER if unit else request.outcomes)) or names.YES_NO
    outcomes = () if list(map(names.normalize, labels)) == [NUMBER] else checked_outcomes(labels)
    ordered = names.truth(cells["ordered"]) if "ordered" in cells else request.ordered and "outcomes" not in cells
    if ordered is None:
        raise InvalidInput(
            f"{quoted(cells['ordered'])} does not say whether the outcomes are ordered.", "Write yes or no."
        )
    own_tags = read_tags(
        {key.removeprefix(TAG_PREFIX): cell for key, cell in cells.items() if key.startswith(TAG_PREFIX)}
    )
    tags = {names.normalize(key): (key, value) for key, value in (*request.tags, *own_tags) if value}
    return NewQuestion(
        name=name,
        closes=closes,
        outcomes=outcomes,
        ordered=ordered and len(outcomes) > 2,
        unit="" if outcomes else unit,
        title=names.tidy(cells.get("title", ""), "title"),
        series=names.tidy(cells.get("series", request.series), "series"),
        tags=tuple(tags.values()),
    )


def _close(row: PastedRow, reader: Reader, time_reader: TimeReader) -> datetime | None:
    """Return a row's own close, if it has one."""
    day, time_of_day = (
        cell if not names.is_missing(cell := row.cells.get(name, "")) else "" for name in ("closes", "time")
    )
    if not (day or time_of_day):
        return None
    if not day and len(time_of_day) <= len("12:00:00 pm"):
        raise InvalidInput(f"The time {quoted(time_of_day)} has no date.", "Add a column headed Closes, with the date.")
    text = f"{day} {time_of_day}".strip()
    try:
        is_serial = text.replace(".", "").replace(",", "").isdigit() and text.count(".") < 2
        stated = time_reader.cell(text) if is_serial else time_reader.typed(text, reader.now, ahead=True)
    except InvalidInput as error:
        if error.code != "ambiguous_date":
            raise
        raise InvalidInput(error.message_template, "Name the month and year, as in 3 April 2027 15:00.") from None
    return reader.calendar.local(reader.calendar.earliest(stated))


def _is_repeat(reader: Reader, question: NewQuestion) -> bool:
    """Return whether a question is open already just as it is given. Raise unless it is that, or can be asked."""
    name = names.required(question.name, "question")
    if names.handle(name) is not None:
        raise InvalidInput(f"{name} is how a question's number is written.", "Put it in words.", code="name_taken")
    if question.closes and times.micros(question.closes) <= reader.now:
        message = f"The close of {quoted(name)} has passed, so nobody could forecast it."
        raise InvalidInput(message, "Give a time that is still to come.", code="past_close")
    _, event = find_if_present(reader.unrestricted(), name)
    if event is None:
        return False
    if event.is_open(reader.now) and _as_asked(reader, event) == _comparable(question):
        return True
    if event.is_open(reader.now):
        message = f"{quoted(event.name)} is open already, with another close or other details."
        hint = "Word this one differently, or change that one from the desk."
    else:
        message = f"{quoted(event.name)} was asked before."
        hint = "Word this one differently, such as by adding the date."
    raise InvalidInput(message, hint, code="name_taken")


def _as_asked(reader: Reader, event: Event) -> NewQuestion:
    closes = reader.calendar.local(event.closes_at) if event.closes else None
    details = (event.outcomes, event.ordered, event.unit, event.title, event.series, event.tags, event.rolling)
    return _comparable(NewQuestion("", closes, *details))


def _comparable(question: NewQuestion) -> NewQuestion:
    closes = question.closes and times.utc(times.micros(question.closes))
    return replace(question, name="", closes=closes, tags=tuple(sorted(question.tags)))


def _as_csv(questions: list[NewQuestion]) -> io.StringIO:
    tag_columns = {names.normalize(key): f"tag_{key}" for question in questions for key, _ in question.tags}
    text = io.StringIO()
    columns = ["event", "closes", "outcomes", "ordered", "unit", "title", "series", *tag_columns.values()]
    writer = csv.DictWriter(text, columns, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for question in questions:
        row = {
            "event": question.name,
            "closes": question.closes.isoformat() if question.closes else "",
            "outcomes": join_list(question.outcomes) if question.outcomes else NUMBER,
            "ordered": "yes" if question.ordered else "no",
            "unit": question.unit,
            "title": question.title,
            "series": question.series,
            **{tag_columns[names.normalize(key)]: value for key, value in question.tags},
        }
        writer.writerow({column: guarded(cell) for column, cell in row.items()})
    text.seek(0)
    return text
