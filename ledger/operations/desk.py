"""What an organiser needs to see: the questions that are due, the others, and their own last action."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from ledger.analysis import reminders
from ledger.core import names, times
from ledger.core.access import Actor, Right
from ledger.core.entries import Header, Retraction
from ledger.core.secrecy import is_own_name
from ledger.core.state import Event
from ledger.errors import InvalidInput
from ledger.operations import receipts
from ledger.operations.questions import existing, no_such_question
from ledger.operations.receipts import TakenBack
from ledger.store import desk_lookups
from ledger.store.reader import Reader
from ledger.store.store import Store

PAGE_SIZE = 25
SEARCHED_EVENTS = 50_000
"""How far back one page looks, so that its cost does not grow with the ledger."""

_SEARCHED_WRITES = 50_000
_CANDIDATES_AT_ONCE = 200
_LAST_RESOLVED = 10
_DESCRIBED_ENTRIES = 5
_ORGANISING_COMMANDS = ("ask", "import", "resolve", "void", "unresolve", "event")


@dataclass(frozen=True)
class Question:
    """An event without its forecasts. A number has no `outcomes`. `outcome` is a label, a number, `void` or empty."""

    number: int
    name: str
    title: str
    outcomes: tuple[str, ...]
    unit: str
    closes: datetime | None
    has_closed: bool
    is_open: bool
    is_due: bool
    outcome: str

    @classmethod
    def of(cls, reader: Reader, event: Event) -> "Question":
        """Describe an event as it is now."""
        is_open, resolution, calendar = event.is_open(reader.now), event.resolution, reader.calendar
        return cls(
            number=event.number,
            name=event.name,
            title=event.title,
            outcomes=event.outcomes,
            unit=event.unit,
            closes=calendar.local(event.closes_at) if event.closes else None,
            has_closed=event.closes_at <= reader.now,
            is_open=is_open,
            is_due=not resolution and bool(reminders.is_due(not is_open, calendar.earliest(event.due), reader.now)),
            outcome=resolution.outcome if resolution else "",
        )

    @property
    def handle(self) -> str:
        """What operations call it by, whatever its name becomes."""
        return f"@{self.number}"

    @property
    def label(self) -> str:
        """What people call it."""
        return self.title or self.name


@dataclass(frozen=True)
class QuestionPage:
    """Some questions, in the order of asking. Unless `older` is 0, there may be more with numbers below it."""

    questions: tuple[Question, ...]
    older: int
    is_full: bool = False
    """Whether there certainly are more."""


@dataclass(frozen=True)
class Action:
    """A write, as its author would take it back. `first` describes the first few of its `entries`.

    `events` are those that the first few concern, and `asked` counts the events that it created.
    """

    write: int
    recorded: datetime
    entries: int
    first: tuple[TakenBack, ...]
    events: frozenset[int]
    asked: int
    is_retracted: bool


@dataclass(frozen=True)
class Desk:
    """`waiting` are the unresolved questions that are not due, and `resolved` those that were resolved last."""

    due: QuestionPage
    waiting: QuestionPage
    resolved: tuple[Question, ...]
    last_action: Action | None


def desk(store: Store, actor: Actor, *, due_below: int | None = None, waiting_below: int | None = None) -> Desk:
    """Return the newest page of each list, or the page below an event's number."""
    actor.require(Right.AMEND)
    with store.read(actor) as reader:
        resolved = _questions(reader, desk_lookups.last_resolved(reader, _LAST_RESOLVED))
        return Desk(
            due=_unresolved(reader, due_below, due=True),
            waiting=_unresolved(reader, waiting_below, due=False),
            resolved=tuple(question for question in resolved if question.outcome),
            last_action=_last_action(reader),
        )


def questions(store: Store, actor: Actor, numbers: Collection[int]) -> dict[int, Question]:
    """Return the question that each number means, if any: its own, or the one that it was joined to."""
    actor.require(Right.AMEND)
    with store.read(actor) as reader:
        numbers = existing(reader, numbers)
        state = reader.state(numbers, forecasts=False)
        return {number: Question.of(reader, state.owner(state.events[number])) for number in numbers}


def question(store: Store, actor: Actor, number: int) -> Question:
    """Return the question that a number means, which must exist."""
    for match in questions(store, actor, [number]).values():
        return match
    raise no_such_question(number)


def has_passed(store: Store, actor: Actor, moment: datetime) -> bool:
    """Return whether the ledger's clock has reached a time."""
    with store.read(actor) as reader:
        return times.micros(moment) <= reader.now


def last_action(store: Store, actor: Actor) -> Action | None:
    """Return the actor's last write that stands, other than a forecast or a note, if it is a recent one."""
    actor.require(Right.AMEND)
    with store.read(actor) as reader:
        return _last_action(reader)


def action(store: Store, actor: Actor, write: int) -> Action:
    """Describe a write that the actor might take back."""
    actor.require(Right.AMEND)
    with store.read(actor) as reader:
        return _action(reader, write)


def _unresolved(reader: Reader, below: int | None, *, due: bool) -> QuestionPage:
    last = reader.last_event() if below is None else min(below - 1, reader.last_event())
    first = max(last - SEARCHED_EVENTS + 1, 1)
    page: list[Question] = []
    while numbers := desk_lookups.possibly_unresolved(reader, first, last, _CANDIDATES_AT_ONCE, due=due):
        page += (
            question for question in _questions(reader, numbers) if not question.outcome and question.is_due == due
        )
        if len(page) > PAGE_SIZE:
            return QuestionPage(tuple(reversed(page[:PAGE_SIZE])), older=page[PAGE_SIZE - 1].number, is_full=True)
        last = numbers[-1] - 1
    return QuestionPage(tuple(reversed(page)), older=first if first > 1 else 0)


def _questions(reader: Reader, numbers: list[int]) -> list[Question]:
    """Describe those of some events that exist and were not joined to others."""
    numbers = existing(reader, numbers)
    state = reader.state(numbers, forecasts=False)
    events = (state.events[number] for number in numbers)
    return [Question.of(reader, event) for event in events if not event.same_as]


def _last_action(reader: Reader) -> Action | None:
    author = names.tidy(reader.actor.name, "author's name")
    write = author and desk_lookups.last_write_by(reader, author, _ORGANISING_COMMANDS, _SEARCHED_WRITES)
    return _action(reader, write) if write else None


def _action(reader: Reader, number: int) -> Action:
    record, previous = reader.write_record(number), reader.write_record(number - 1)
    if record is None or previous is None:
        raise InvalidInput(f"There is no action {number} to take back.", code="unknown_write")
    if not is_own_name(reader.actor, record.write.author):
        reader.actor.require(Right.RETRACT_OTHERS)
    # To tell which forecasts are hidden takes every open event, so all are read, and no forecast's values are kept.
    stored = reader.unrestricted().between(previous.size, min(record.size, previous.size + _DESCRIBED_ENTRIES))
    entries = [entry for entry in stored if not isinstance(entry, Header | Retraction)]
    state = reader.state({entry.event for entry in entries}, forecasts=False)
    return Action(
        write=number,
        recorded=reader.calendar.local(record.write.recorded),
        entries=record.size - previous.size,
        first=tuple(receipts.described_entry(state, entry) for entry in entries),
        events=frozenset(entry.event for entry in entries),
        asked=desk_lookups.count_declared(reader, previous.size, record.size),
        is_retracted=number in reader.retracted,
    )
