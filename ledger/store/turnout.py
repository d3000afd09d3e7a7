"""Find out who has answered which events. That is no secret, so hidden forecasts are included."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Subquery, case, distinct, func, select

from ledger.core import names
from ledger.core.entries import Write
from ledger.core.state import LedgerState
from ledger.store.models import FORECASTERS, FORECASTS, NOTES, WRITES
from ledger.store.reader import Reader
from ledger.store.sql import retracted_within

_EVENTS_AT_ONCE = 5_000
_MOST_SAVED_TOGETHER = 1_000
"""More than any form holds."""


class Turnout(NamedTuple):
    """How many have a forecast that stands on an event, and whether the reader's actor is one of them."""

    forecasters: int = 0
    has_own: bool = False


def count(reader: Reader, owners: Mapping[int, int], *, live_only: bool) -> dict[int, Turnout]:
    """Return the turnout of each owner that has any. `owners` maps each event to the one with its forecasts."""
    answers = _answers(reader, owners, live_only=live_only)
    is_own = case((answers.c.key == names.normalize(reader.actor.name), 1), else_=0)
    counts = select(answers.c.owner, func.count(distinct(answers.c.key)), func.max(is_own)).group_by(answers.c.owner)
    return {event: Turnout(forecasters, bool(own)) for event, forecasters, own in reader.session.rows(counts)}


def answer_counts(reader: Reader, state: LedgerState, events: Sequence[int]) -> Counter[str]:
    """Count how many of some events each forecaster has answered live, by normalized name."""
    owners = {number: state.owner(event).number for number, event in state.events.items()}
    totals: Counter[str] = Counter()
    for start in range(0, len(events), _EVENTS_AT_ONCE):
        part = set(events[start : start + _EVENTS_AT_ONCE])
        answers = _answers(reader, {event: owner for event, owner in owners.items() if owner in part}, live_only=True)
        counts = select(answers.c.key, func.count(distinct(answers.c.owner))).group_by(answers.c.key)
        totals.update(dict(reader.session.rows(counts)))
    return totals


def _answers(reader: Reader, owners: Mapping[int, int], *, live_only: bool) -> Subquery:
    """Select the `owner` and the forecaster's `key` of each forecast that stands on some events."""
    joined = {event: owner for event, owner in owners.items() if event != owner}
    owner = case(joined, value=FORECASTS.c.event, else_=FORECASTS.c.event) if joined else FORECASTS.c.event
    retracted = retracted_within(reader.head.size)
    return (
        select(owner.label("owner"), FORECASTERS.c.key)
        .join_from(FORECASTS, FORECASTERS, FORECASTS.c.forecaster == FORECASTERS.c.id)
        .where(FORECASTS.c.event.in_(list(owners)), FORECASTS.c.seq <= reader.head.size)
        .where(FORECASTS.c.write.not_in(retracted), *([FORECASTS.c.live] if live_only else []))
        .subquery()
    )


def events_written(reader: Reader, writes: Collection[int], commands: Collection[str]) -> set[int]:
    """Return the event of each write's last entry, if that is a forecast or a note and one of the commands made it."""
    stored = reader.matching(WRITES.c.number, writes, "size", "command")
    last_entries = [size for size, command in stored if command in commands]
    everything = reader.unrestricted()
    return {
        event for table in (FORECASTS, NOTES) for (event,) in everything.matching(table.c.seq, last_entries, "event")
    }


def last_saved_with(reader: Reader, write: Write) -> int:
    """Return the number of the last write that its author saved together with this one, at the same instant."""
    statement = select(func.max(WRITES.c.number)).where(
        WRITES.c.number.between(write.number, min(write.number + _MOST_SAVED_TOGETHER, reader.head.write.number)),
        WRITES.c.recorded == write.recorded,
        WRITES.c.author == write.author,
        WRITES.c.command == write.command,
    )
    return int(reader.session.value(statement))
