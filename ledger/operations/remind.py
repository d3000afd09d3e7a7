"""Reminders that leave the ledger: a calendar and a digest."""

from dataclasses import dataclass
from datetime import date, timedelta

from ledger.analysis.dataset import Dataset
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput, option
from ledger.operations.lookup import reading
from ledger.parsing.arguments import Request
from ledger.parsing.times import TimeReader
from ledger.reports import digest as digests
from ledger.reports.digest import Digest
from ledger.store.reader import Reader
from ledger.store.store import Store

__all__ = ["Digest", "DigestRequest", "calendar", "digest"]

_SINCE_FORMS = "Give a length of time, such as 7d, or a time in the past, such as 2027-01-09 or monday."


@dataclass(frozen=True)
class DigestRequest(Request):
    """The arguments of `digest`."""

    since: str | date | timedelta = "7d"


def calendar(store: Store, actor: Actor) -> str:
    """The closes and due dates of the unresolved events, as the text of an .ics file."""
    from ledger.reports import ical

    actor.require(Right.READ_OPEN)
    with reading(store, actor, must_exist=True) as reader:
        return ical.calendar(reader, Dataset.read(reader))


def digest(store: Store, actor: Actor, request: DigestRequest) -> Digest:
    """What is due, what comes within a week, and what resolved lately and how it scored."""
    actor.require(Right.READ_OPEN)
    with reading(store, actor, must_exist=True) as reader:
        since = _start(reader, request.since)
        return digests.digest(reader, Dataset.read(reader), actor.name, since)


def _start(reader: Reader, since: object) -> int:
    """The instant that `since` means. A length of time counts back from now."""
    time_reader, text = TimeReader(reader.calendar.zone, reader.calendar.zone), str(since).strip()
    try:
        stated = time_reader.typed("-" + text.removeprefix("+"), reader.now)
    except InvalidInput:
        try:
            stated = time_reader.typed(since if isinstance(since, date) else text, reader.now, edge="start")
        except InvalidInput as error:
            raise InvalidInput(error.message_template, _SINCE_FORMS, code="bad_time") from None
    if (start := reader.calendar.earliest(stated)) > reader.now:
        raise InvalidInput(f"{option('since')} is not in the past.", _SINCE_FORMS, code="bad_time")
    return start
