"""Events as questions to answer: what each asks, which forecast will count, and what the reader has said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal, NamedTuple

import numpy as np

from ledger.analysis import reminders
from ledger.core import cutoff, kinds, names, times
from ledger.core.entries import Forecast, Note
from ledger.core.secrecy import is_own_name
from ledger.core.state import Event, LedgerState
from ledger.reports import events
from ledger.scoring import odds
from ledger.store import lookups, turnout
from ledger.store.reader import Reader

Counting = Literal["first", "last", "time"]


@dataclass(frozen=True)
class OwnForecast:
    """A live forecast of the reader's. It `is_unscored` if the first counts, and the hour for mending that was over."""

    probabilities: dict[str, float]
    quantiles: dict[float, float]
    recorded: datetime
    write: int
    is_unscored: bool


@dataclass(frozen=True)
class Question:
    """An event as the reader sees it. A numeric one has no `outcomes`. `state` is open, due, resolved or void.

    The fields from `counting` on are filled in only where a forecast may be entered or shown.
    `has_answered` may be true with no `own` forecast, where that is hidden from the reader.
    `is_settled` says that a further forecast of theirs would not be scored.
    """

    number: int
    name: str
    title: str
    outcomes: tuple[str, ...]
    unit: str
    state: str
    outcome: str
    closes: date | datetime | None
    due: date | datetime | None
    seconds_left: int | None
    answered: int
    has_answered: bool
    counting: Counting = "last"
    why_first: str = ""
    own: OwnForecast | None = None
    is_settled: bool = False
    last_note: str = ""

    @property
    def wording(self) -> str:
        """What to call it: its title if it has one."""
        return self.title or self.name


class Unresolved(NamedTuple):
    """The numbers of the events that take forecasts, and of those whose outcome is due. Both run soonest first."""

    open: list[int]
    due: list[int]


class _Schedule(NamedTuple):
    """Columns of the events with no outcome, by close. One that is not `declared` had its declaration retracted."""

    number: np.ndarray
    closes: np.ndarray
    locked: np.ndarray
    due: np.ndarray
    declared: np.ndarray


def unresolved(reader: Reader) -> Unresolved:
    """Return what is open and what is due. No resolved event is read."""
    schedule = reader.remember("schedule", lambda: _read_schedule(reader))
    exists = schedule.declared != 0
    if not exists.all():
        undeclared = schedule.number[~exists].tolist()
        state = reader.unrestricted().state(undeclared)
        exists[~exists] = [state.exists(state.events[number]) for number in undeclared]
    is_open = cutoff.is_open(schedule.closes, schedule.locked, reader.now)
    due = np.flatnonzero(exists & reminders.is_due(~is_open, schedule.due, reader.now))
    asked_at = reminders.asked_at(schedule.due, schedule.closes)
    due = due[np.argsort(asked_at[due], kind="stable")]
    return Unresolved(schedule.number[exists & is_open].tolist(), schedule.number[due].tolist())


def _read_schedule(reader: Reader) -> _Schedule:
    last = reader.last_event()
    state = reader.unrestricted().state(lookups.unresolved(reader, (1, last), most=last), forecasts=False)
    waiting = [event for event in state.events.values() if not (event.resolution or event.same_as)]
    # Of those with no close, the newest come first.
    waiting.sort(key=lambda event: (event.closes_at, event.number if event.closes else -event.number))
    rows = [
        (
            event.number,
            event.closes_at,
            event.locked,
            state.calendar.earliest(event.due),
            event.declaration.write.number not in state.retracted,
        )
        for event in waiting
    ]
    return _Schedule(*np.array(rows, np.int64).reshape(-1, len(_Schedule._fields)).T)


def in_brief(reader: Reader, numbers: Sequence[int]) -> list[Question]:
    """Return these events, which exist, without reading their forecasts."""
    state = reader.state(numbers, forecasts=False)
    turnouts = _turnouts(reader, state)
    return [_question(reader, state, state.events[number], turnouts) for number in numbers]


def to_answer(reader: Reader, state: LedgerState, numbers: Sequence[int]) -> list[Question]:
    """Return these events of a state, each with which forecast counts and the reader's own.

    An event that was joined to another keeps its number and its order of outcomes, since a form may show those.
    """
    turnouts, questions = _turnouts(reader, state), []
    for number in numbers:
        event = state.owner(state.events[number])
        why_first = events.why_first_counts(reader, state, event)
        own = _own_live(reader, event)
        described = own_forecast(reader, state, event, own[-1], first_counts=bool(why_first)) if own else None
        noted = (entry for entry in state.standing(event) if isinstance(entry, Forecast | Note) and entry.note)
        notes = [entry.note for entry in noted if is_own(reader, entry)]
        question = _question(reader, state, state.events[number], turnouts)
        questions.append(
            replace(
                question,
                counting="first" if why_first else "time" if event.rolling else "last",
                why_first=why_first,
                own=described,
                is_settled=bool(why_first and own) and cutoff.has_updates([state.made(own[0]), reader.now]),
                last_note=notes[-1] if notes else "",
            )
        )
    return questions


def own_forecast(
    reader: Reader, state: LedgerState, event: Event, forecast: Forecast, *, first_counts: bool
) -> OwnForecast:
    """Describe one of the reader's live forecasts on an event."""
    values = np.array([[float(value) for value in state.values(event, forecast).split(",")]])
    chances = odds.probabilities(values, forecast.devig)[0].tolist() if event.outcomes else []
    so_far = [state.made(entry) for entry in (*_own_live(reader, event), forecast) if entry.seq <= forecast.seq]
    return OwnForecast(
        probabilities=dict(zip(event.outcomes, chances, strict=True)),
        quantiles=kinds.quantiles_of(forecast),
        recorded=state.calendar.local(forecast.write.recorded),
        write=forecast.write.number,
        is_unscored=first_counts and cutoff.has_updates(so_far),
    )


def is_own(reader: Reader, entry: Forecast | Note) -> bool:
    """Return whether the reader's actor is a forecast's forecaster, or a note's author."""
    return is_own_name(reader.actor, entry.forecaster if isinstance(entry, Forecast) else entry.write.author)


def _own_live(reader: Reader, event: Event) -> list[Forecast]:
    return [forecast for forecast in event.forecasts if forecast.live and is_own(reader, forecast)]


def _turnouts(reader: Reader, state: LedgerState) -> dict[int, turnout.Turnout]:
    """Count who answered each event. While an event is open, only live forecasts count."""
    owners: dict[bool, dict[int, int]] = {}
    for number, event in state.events.items():
        owner = state.owner(event)
        owners.setdefault(owner.is_open(reader.now), {})[number] = owner.number
    counts = (turnout.count(reader, alike, live_only=is_open) for is_open, alike in owners.items())
    return {number: count for by_event in counts for number, count in by_event.items()}


def _question(reader: Reader, state: LedgerState, asked: Event, turnouts: dict[int, turnout.Turnout]) -> Question:
    event = state.owner(asked)
    outcome, is_open = event.resolution.outcome if event.resolution else "", event.is_open(reader.now)
    will_close = bool(event.closes) and is_open
    answers = turnouts.get(event.number, turnout.Turnout())
    return Question(
        number=asked.number,
        name=event.name,
        title=event.title,
        outcomes=asked.outcomes,
        unit=event.unit,
        state=events.state_name(bool(outcome), outcome == names.VOID, is_open),
        outcome=outcome,
        closes=state.calendar.local(event.closes_at) if will_close else state.calendar.value(event.closes),
        due=state.calendar.value(event.due),
        seconds_left=(event.closes_at - reader.now) // times.SECOND if will_close else None,
        answered=answers.forecasters,
        has_answered=answers.has_own,
    )
