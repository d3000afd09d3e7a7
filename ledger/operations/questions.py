"""What a forecaster sees of questions: the round to answer, lists, one question, and their own receipts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from ledger.analysis.events import VOIDED
from ledger.core import times
from ledger.core.access import Actor, Right
from ledger.core.entries import Forecast, Note
from ledger.core.secrecy import is_own_name
from ledger.core.state import Event, LedgerState
from ledger.errors import InvalidInput
from ledger.operations import retracting
from ledger.operations.paging import Paging
from ledger.operations.receipts import Retracted
from ledger.operations.report import load_dataset
from ledger.proof.checkpoint import Checkpoint
from ledger.reports import events, listing, questions
from ledger.reports.questions import OwnForecast, Question
from ledger.store import turnout
from ledger.store.reader import Reader
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.reports.event_points import Entrant

STATES = ("open", "waiting", "resolved")
LATEST_RECEIPTS = 5
"""Each checkpoint adds a path for every entry to a proof, so a proof takes only a few unasked."""
_DUE_SHOWN = 5
_OWN_COMMANDS = ("add", "note")
"""The commands whose writes hold one forecast or one note."""


@dataclass(frozen=True)
class Round:
    """A page of the open questions. For someone who may resolve, `due` has the first few of `due_count`."""

    questions: list[Question]
    paging: Paging
    due: list[Question]
    due_count: int


@dataclass(frozen=True)
class Matches:
    """A page of the numbers of the questions in one of STATES, and how many match in each that the actor may see."""

    state: str
    numbers: list[int]
    paging: Paging
    counts: dict[str, int]


@dataclass(frozen=True)
class QuestionInFull:
    """`until` is the cut-off, or now if that is ahead. `may_take_back` is of the question's `own` forecast."""

    question: Question
    record: events.EventRecord
    until: datetime
    may_take_back: bool


@dataclass(frozen=True)
class ReceiptLine:
    """One write: a forecast, a note, or both."""

    question: Question
    write: int
    recorded: datetime
    forecast: OwnForecast | None
    note: str
    is_retracted: bool
    is_late: bool


@dataclass(frozen=True)
class Receipt:
    """Some of an actor's writes, oldest first, and the checkpoint just after the last forecast, or else note."""

    lines: list[ReceiptLine]
    checkpoint: Checkpoint


def open_round(store: Store, actor: Actor, page: int, size: int) -> Round:
    """Return a page of the open questions, closing soonest first."""
    actor.require(Right.READ_OPEN)
    with store.read(actor) as reader:
        unresolved = questions.unresolved(reader)
        paging = Paging.nearest(page, size, len(unresolved.open))
        numbers, due = unresolved.open[paging.items], unresolved.due if actor.may(Right.AMEND) else []
        asked = questions.to_answer(reader, reader.state(numbers), numbers)
        return Round(asked, paging, questions.in_brief(reader, due[:_DUE_SHOWN]) if due else [], len(due))


def to_answer(store: Store, actor: Actor, numbers: Sequence[int]) -> list[Question]:
    """Return those of these questions that exist, open or not, with the actor's own forecasts."""
    actor.require(Right.READ_OPEN)
    with store.read(actor) as reader:
        numbers = existing(reader, numbers)
        return questions.to_answer(reader, reader.state(numbers), numbers)


def existing(reader: Reader, numbers: Collection[int]) -> list[int]:
    """Return those of some numbers that mean a question."""
    everything = reader.unrestricted()
    state = everything.state([number for number in numbers if 0 < number <= reader.last_event()], forecasts=False)
    known = [number for number in numbers if number in state.events]
    # A question whose asking was retracted lives on in its forecasts, even hidden ones.
    retracted = [number for number in known if not state.exists(state.events[number])]
    whole = everything.state(retracted) if retracted else state
    return [number for number in known if number not in retracted or whole.exists(whole.events[number])]


def _load(reader: Reader, number: int) -> tuple[LedgerState, Event]:
    """Return a question, or the one that it was joined to, in a state that has its forecasts."""
    if not existing(reader, [number]):
        raise no_such_question(number)
    state = reader.state([number])
    return state, state.owner(state.events[number])


def no_such_question(number: int) -> InvalidInput:
    """Return the error for a number that means no question."""
    return InvalidInput(f"There is no question {number}.", "It may have been taken back.", code="unknown_event")


def search(store: Store, actor: Actor, state: str, text: str, page: int, size: int) -> Matches:
    """Find questions by their names and titles. With no `state`, take the first that has any. This reads everything."""
    if state == "open":
        actor.require(Right.READ_OPEN)
    dataset = load_dataset(store, actor)
    columns = dataset.events
    in_state = {
        "open": columns.is_unresolved & ~columns.is_due,
        "waiting": columns.is_due,
        "resolved": columns.has_outcome | (columns.is_active & (columns.outcome == VOIDED)),
    }
    if not actor.may(Right.READ_OPEN):
        del in_state["open"]
    if text:
        in_state = {name: listing.matching(dataset, text, among) for name, among in in_state.items()}
    counts = {name: int(np.count_nonzero(among)) for name, among in in_state.items()}
    state = state if state in counts else next((name for name in counts if counts[name]), next(iter(counts)))
    paging = Paging.nearest(page, size, counts[state])
    numbers = listing.in_list_order(dataset, in_state[state], columns.closes if state == "open" else -columns.cutoff)
    return Matches(state, numbers[paging.items].tolist(), paging, counts)


def in_brief(store: Store, actor: Actor, numbers: Sequence[int]) -> list[Question]:
    """Return the questions that a search found, less any that the actor may not see."""
    with store.read(actor) as reader:
        listed = questions.in_brief(reader, numbers)
    return [question for question in listed if question.state != "open" or actor.may(Right.READ_OPEN)]


def in_full(store: Store, actor: Actor, number: int) -> QuestionInFull:
    """Return a question, or the one that it was joined to."""
    with store.read(actor) as reader:
        state, event = _load(reader, number)
        if is_open := event.is_open(reader.now):
            actor.require(Right.READ_OPEN)
        (question,) = questions.to_answer(reader, state, [event.number])
        full = events.record(reader, state, event, reader.now)
        if not actor.may(Right.READ_OPEN):
            # A join that was retracted may name a question that is open.
            full = replace(full, history=tuple(item for item in full.history if not item.retracted))
        may_take_back = is_open and question.own is not None and _is_own_add(reader, question.own.write)
        return QuestionInFull(question, full, times.utc(min(event.cutoff, reader.now)), may_take_back)


def points(store: Store, actor: Actor, number: int) -> "dict[Entrant, float]":
    """Return the points that a resolved question gave. This reads everything, and is the same for everyone."""
    from ledger.reports import event_points

    return event_points.points(load_dataset(store, actor), number)


def receipt(store: Store, actor: Actor, writes: Sequence[int]) -> Receipt | None:
    """Read back writes of single forecasts and notes. Return None unless all are the actor's own."""
    actor.require(Right.FORECAST)
    with store.read(actor) as reader:
        wanted = set(writes)
        if reader.write_record(max(wanted, default=0)) is None:
            return None
        state = reader.state(turnout.events_written(reader, wanted, _OWN_COMMANDS))
        entries = sorted(
            (
                entry
                for event in state.events.values()
                for entry in event.entries
                if isinstance(entry, Forecast | Note) and entry.write.number in wanted
                if questions.is_own(reader, entry) and is_own_name(actor, entry.write.author)
            ),
            key=lambda entry: entry.seq,
        )
        if [entry.write.number for entry in entries] != sorted(wanted):
            return None
        owners = [state.owner(state.events[entry.event]) for entry in entries]
        asked = questions.to_answer(reader, state, [event.number for event in owners])
        lines = []
        for entry, event, question in zip(entries, owners, asked, strict=True):
            forecast, is_late, write = None, False, entry.write
            if isinstance(entry, Forecast):
                forecast = questions.own_forecast(reader, state, event, entry, first_counts=bool(question.why_first))
                is_late = state.is_late(event, entry)
            recorded, is_retracted = state.calendar.local(write.recorded), write.number in state.retracted
            lines.append(ReceiptLine(question, write.number, recorded, forecast, entry.note, is_retracted, is_late))
        last = max(lines, key=lambda line: (line.forecast is not None, line.write))
        return Receipt(lines, _checkpoint_after(reader, last.write))


def receipt_checkpoints(store: Store, actor: Actor, number: int) -> list[Checkpoint]:
    """Return the checkpoints on the receipts for the actor's first and latest few live forecasts of a question.

    A forecast has one from its own write, and one from the last write of the form that held it.
    """
    with store.read(actor) as reader:
        _, event = _load(reader, number)
        own = [forecast.write for forecast in event.forecasts if forecast.live and questions.is_own(reader, forecast)]
        writes = {
            write_number
            for write in own[:1] + own[-LATEST_RECEIPTS:]
            for write_number in (write.number, turnout.last_saved_with(reader, write))
        }
        return [_checkpoint_after(reader, write_number) for write_number in sorted(writes)]


def _checkpoint_after(reader: Reader, write: int) -> Checkpoint:
    stored = reader.write_record(write)
    assert stored is not None
    return Checkpoint.of(reader.header, stored)


def take_back(store: Store, actor: Actor, number: int, write: int) -> Retracted:
    """Retract a write that holds one forecast of the actor's on a question. An import is never taken back this way."""
    written = receipt(store, actor, [write])
    if not (written and written.lines[0].forecast and written.lines[0].question.number == number):
        raise InvalidInput("That is not a forecast of yours on this question.", "Open the question again.")
    return retracting.retract(store, actor, retracting.RetractRequest(write, "taken back by its forecaster"))


def _is_own_add(reader: Reader, number: int) -> bool:
    stored = reader.write_record(number)
    return stored is not None and stored.write.command == "add" and is_own_name(reader.actor, stored.write.author)
