"""A ledger as it stood after one write.

Rows never change, so reading only up to that write, in short statements, is consistent and blocks no writer.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from operator import itemgetter
from typing import Any

from sqlalchemy import Column, Select, Table, bindparam, func, select

from ledger.core import names, rules
from ledger.core.entries import Entry, EventEntry, Header, Stamp, Write, WriteRecord
from ledger.core.pending import PendingWrite
from ledger.core.state import LedgerState
from ledger.core.times import Calendar
from ledger.errors import DamagedLedger, InvalidInput
from ledger.store import rows
from ledger.store.backend import Rows, Session
from ledger.store.models import (
    CHANGES,
    ENTRY_TABLES,
    EVENTS,
    FORECASTERS,
    FORECASTS,
    HEADER,
    RESOLUTIONS,
    RETRACTIONS,
    STAMPS,
    WRITES,
)

CHUNK = 50_000
_KEYS_AT_ONCE = 5_000

_NEWEST = select(WRITES).order_by(WRITES.c.number.desc())
_LAST = _NEWEST.limit(1)
_LAST_BY = _LAST.where(WRITES.c.recorded <= bindparam("time"))
_LATEST = _LAST.where(
    *(WRITES.c.command != command for command in rules.FINAL_COMMANDS),
    WRITES.c.number.not_in(select(RETRACTIONS.c.target)),
)
_HEADER = select(HEADER, WRITES.c.recorded, WRITES.c.command).join(WRITES).where(HEADER.c.seq == 1)
_RETRACTED = select(RETRACTIONS.c.target).where(RETRACTIONS.c.seq <= bindparam("size"))
_LAST_EVENT = select(func.max(EVENTS.c.id))


@cache
def _matching(column: Column[Any], wanted: tuple[str, ...]) -> Select[Any]:
    table = column.table
    found = select(*(table.c[name] for name in wanted or table.c.keys()))
    write = table.c.number if table is WRITES else table.c.write
    return found.where(column.in_(bindparam("keys", expanding=True)), write <= bindparam("last"))


class Reader:
    """Reads entries up to `head`. `now` is the ledger's clock, or the time that `as_of` names."""

    def __init__(self, session: Session, now: int, *, as_of: bool = False, exists: bool = True) -> None:
        self.session, self.now, self.exists = session, now, exists
        self.name = session.backend.name
        self._as_of = as_of
        with rows.decoding(self.name):
            seq, write, *settings, recorded, command = session.rows(_HEADER)[0]
            self.header = Header(seq, Write(write, recorded, command), *settings)
            last = session.rows(_LAST_BY, time=now) if as_of else session.rows(_LAST)
            self.head = rows.seal_from(last[0] if last else session.rows(select(WRITES).where(WRITES.c.number == 1))[0])
            try:
                self.calendar = Calendar(self.header.zone)
            except InvalidInput as error:
                raise DamagedLedger(
                    f"The ledger's zone cannot be used. {error.message}", "Run `ledger verify`."
                ) from None

    def at(self, time: int, head: WriteRecord | None = None) -> "Reader":
        """The ledger as it stood at an earlier time, when `head`, if it is known, was the last write."""
        reader = Reader(self.session, time, as_of=True, exists=self.exists)
        reader.head = head or reader.head
        return reader

    @cached_property
    def retracted(self) -> set[int]:
        """The numbers of the writes that were taken back."""
        return {target for (target,) in self.session.rows(_RETRACTED, size=self.head.size)}

    @cached_property
    def latest(self) -> Write | None:
        """The last write that stands and could be retracted."""
        return next((Write(*row[:3]) for row in self.session.rows(_LATEST)), None)

    def pending(self, command: str, state: LedgerState) -> PendingWrite:
        """The next write, on the events in `book`."""
        recorded = rules.recorded_time(self.calendar, self.now, self.head.write, self.latest, command)
        events = self.session.rows(_LAST_EVENT)[0][0] or 0
        return PendingWrite(state, Write(self.head.write.number + 1, recorded, command), self.head.size, events)

    def matching(self, column: Column[Any], keys: Iterable[Any], *wanted: str) -> Rows:
        """The rows of a table whose `column` is one of `keys`: the wanted columns, or all."""
        found: Rows = []
        waiting = iter(keys)
        # One parameter is taken by the last write's number.
        keys_at_once = min(_KEYS_AT_ONCE, self.session.backend.parameter_limit(self.session) - 1)
        while some := list(islice(waiting, keys_at_once)):
            found += self.session.rows(_matching(column, wanted), keys=some, last=self.head.write.number)
        return found

    def numbers(self, event_names: Collection[str]) -> set[int]:
        """The events that were ever declared under these names or handles."""
        if self.head.size == 1:
            return set()
        handles = {number for name in event_names if (number := names.handle(name))}
        by_name = self.matching(EVENTS.c.key, {names.normalize(name) for name in event_names}, "id")
        return {number for (number,) in by_name + self.matching(EVENTS.c.id, handles, "id")}

    def state(self, numbers: Iterable[int], *, forecasts: bool = True) -> LedgerState:
        """These events, and those ever joined to them."""
        family: set[int] = set()
        changes: Rows = []
        waiting = set(numbers)
        while waiting:
            family |= waiting
            own = self.matching(CHANGES.c.event, waiting)
            changes += own
            joined = {event for (event,) in self.matching(CHANGES.c.target, waiting, "event")}
            waiting = (joined | {target for *_, target, _ in own if target}) - family
        ordered = sorted(family)
        found = {
            EVENTS: self.matching(EVENTS.c.id, ordered),
            FORECASTS: self.matching(FORECASTS.c.event, ordered) if forecasts else [],
            RESOLUTIONS: self.matching(RESOLUTIONS.c.event, ordered),
            CHANGES: changes,
        }
        with rows.decoding(self.name):
            entries: list[EventEntry] = self._entries(found)  # type: ignore[assignment]
            return LedgerState(self.calendar, self.retracted, entries)

    def between(self, after: int, last: int) -> list[Entry]:
        """The entries numbered above `after` and up to `last`."""
        found: list[Entry] = []
        for start in range(after, last, CHUNK):
            stop = min(start + CHUNK, last)
            tables = {
                table: self.session.rows(select(table).where(table.c.seq > start, table.c.seq <= stop))
                for table in ENTRY_TABLES
            }
            with rows.decoding(self.name):
                if any(row[4] != names.normalize(row[3]) for row in tables[EVENTS]):
                    raise ValueError("an event is filed under another name")
                found += self._entries(tables)
        return found

    def _entries(self, tables: dict[Table, Rows]) -> list[Entry]:
        def referred(place: int, *among: Table) -> set[int]:
            return set().union(*(map(itemgetter(place), tables[table]) for table in among))

        writes = self.matching(WRITES.c.number, referred(1, *tables), "number", "recorded", "command")
        events = {row[2]: row[3] for row in tables[EVENTS]}
        events |= self.event_names(referred(2, FORECASTS, RESOLUTIONS, CHANGES) - events.keys())
        forecasters: dict[int, str] = dict(self.matching(FORECASTERS.c.id, referred(3, FORECASTS), "id", "name"))
        by_number = {row[0]: Write(*row) for row in writes}
        entries = [
            entry
            for table, found in tables.items()
            for entry in rows.to_entries(table, found, by_number, events, forecasters)
        ]
        entries.sort(key=itemgetter(0))
        return entries

    def event_names(self, numbers: Iterable[int]) -> dict[int, str]:
        """The names of events."""
        return dict(self.matching(EVENTS.c.id, numbers, "id", "name"))

    def seal(self, number: int) -> WriteRecord | None:
        """One write."""
        found = self.matching(WRITES.c.number, [number] if 0 < number <= self.head.write.number else [])
        return rows.seal_from(found[0]) if found else None

    def seals(self) -> Iterator[WriteRecord]:
        """Every write, oldest first."""
        after = 0
        later = select(WRITES).where(WRITES.c.number.between(bindparam("first"), self.head.write.number))
        while found := self.session.rows(later.order_by(WRITES.c.number).limit(CHUNK), first=after + 1):
            yield from map(rows.seal_from, found)
            after = found[-1][0]

    def forecasters(self, given: Iterable[str]) -> dict[str, tuple[int, str]]:
        """For each key among these names, the forecaster's number and name as first typed in a write that stands."""
        found = self.matching(FORECASTERS.c.key, {names.normalize(name) for name in given})
        return {key: (number, name) for number, write, name, key in sorted(found)[::-1] if write not in self.retracted}

    def spellings(self, given: Collection[str]) -> dict[str, str]:
        """Each forecaster's name as it was first typed."""
        first = {key: name for key, (_, name) in self.forecasters(given).items()}
        return {name: first.setdefault(names.normalize(name), name) for name in given}

    def stamps(self) -> list[Stamp]:
        """The timestamp tokens, oldest first."""
        with rows.decoding(self.name):
            found = [Stamp(*row[1:]) for row in self.session.rows(select(STAMPS).order_by(STAMPS.c.id))]
            return [
                stamp
                for stamp in found
                if stamp.size <= self.head.size and not (self._as_of and stamp.saved > self.now)
            ]
