"""Read a ledger as it stood after one write, and as far as one actor may see it.

Rows never change, so reading only up to that write, in short statements, is consistent and blocks no writer.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, cast

from sqlalchemy import Column, FromClause, Select, Table, bindparam, func, select

from ledger.core import names, rules
from ledger.core.access import Actor, Right
from ledger.core.entries import Entry, EventEntry, Header, Stamp, Write, WriteRecord
from ledger.core.pending import PendingWrite
from ledger.core.state import LedgerState
from ledger.core.times import Calendar
from ledger.errors import DamagedLedger, InvalidInput, command
from ledger.store import rows
from ledger.store.backend import Rows, Session
from ledger.store.models import (
    CHANGES,
    ENTRY_TABLES,
    EVENTS,
    FORECASTERS,
    FORECASTS,
    HEADER,
    IS_RENAME,
    NOTES,
    RESOLUTIONS,
    RETRACTIONS,
    STAMPS,
    WRITES,
)
from ledger.store.visibility import Visibility

CHUNK = 50_000
"""How many entries one statement reads or writes."""
_KEYS_AT_ONCE = 5_000

_WRITE_COLUMNS = [WRITES.c[field] for field in Write._fields]
_NEWEST = select(WRITES).order_by(WRITES.c.number.desc()).limit(1)
_LATEST_RETRACTABLE = _NEWEST.where(
    *(WRITES.c.command != final for final in rules.FINAL_COMMANDS), WRITES.c.number.not_in(select(RETRACTIONS.c.target))
)
_HEADER = select(HEADER.c.id, HEADER.c.zone, HEADER.c.metric, *_WRITE_COLUMNS).join(WRITES).where(HEADER.c.seq == 1)
_RETRACTED = select(RETRACTIONS.c.target).where(RETRACTIONS.c.seq <= bindparam("size"))
_LAST_EVENT = select(EVENTS.c.id).where(EVENTS.c.seq <= bindparam("size")).order_by(EVENTS.c.seq.desc()).limit(1)


@lru_cache(maxsize=64)
def _select_matching(source: FromClause, column: Column[Any], wanted: tuple[str, ...]) -> Select[Any]:
    write = source.c.number if column.table is WRITES else source.c.write
    statement = select(*(source.c[name] for name in wanted or source.c.keys()))
    statement = statement.where(
        source.c[column.name].in_(bindparam("keys", expanding=True)), write <= bindparam("last")
    )
    return statement.where(IS_RENAME) if column is CHANGES.c.key else statement  # That index holds renames alone.


def entry_ranges(after: int, last: int, size: int | None = None) -> Iterator[tuple[int, int]]:
    """Split the numbers above `after` and up to `last` into chunks, and yield the first and last of each."""
    size = size or CHUNK
    return ((start + 1, min(start + size, last)) for start in range(after, last, size))


class Reader:
    """Reads entries up to the write `head`. `now` is the ledger's clock, or the time that was given to `at`."""

    def __init__(self, session: Session, now: int, actor: Actor, *, exists: bool = True) -> None:
        self.session, self.now, self.actor, self.exists = session, now, actor, exists
        self.name = session.backend.name
        self._is_past = False
        self._visibility: Visibility | None = None
        with rows.decoding(self.name):
            ledger_id, zone, metric, *write = session.rows(_HEADER)[0]
            self.header = Header(1, Write(*write), ledger_id, zone, metric)
            self.head = rows.to_record(session.rows(_NEWEST)[0])
            try:
                self.calendar = Calendar(zone)
            except InvalidInput as error:
                message = f"The ledger's zone cannot be used. {error.message}"
                raise DamagedLedger(message, f"Run {command('verify')}.") from None
        if not actor.may(Right.READ_EVERYTHING):
            self._visibility = Visibility(actor.name, self.unrestricted())
            self.head = self.head._replace(secret=b"")

    def unrestricted(self) -> "Reader":
        """Return a reader of the same writes that hides nothing. The caller answers for what it passes on."""
        reader = Reader(self.session, self.now, Actor(self.actor.name), exists=self.exists)
        reader.head = reader.write_record(self.head.write.number) or self.head
        return reader

    def at(self, time: int, head: WriteRecord | None = None) -> "Reader":
        """Return the ledger as it stood at an earlier time, when `head`, if it is known, was the last write."""
        by_then = (WRITES.c.recorded <= time) & (WRITES.c.number <= self.head.write.number)
        ((number,),) = self.session.rows(select(func.max(WRITES.c.number)).where(by_then))
        reader = self.unrestricted()
        reader.actor, reader._visibility = self.actor, self._visibility
        reader.now, reader._is_past = time, True
        reader.head = head or self.write_record(number or 1) or self.head
        return reader

    def visible(self, table: Table) -> FromClause:
        """Return what to select from in place of a table: the part of it that the actor may see."""
        return self._visibility.rows(table) if self._visibility else table

    def hides_forecasts(self, events: Collection[int] | None = None) -> bool:
        """Return whether any forecast on these events, or on any event, is hidden from the actor."""
        if self._visibility is None:
            return False
        hidden = select(FORECASTS.c.event).distinct().where(self._visibility.is_hidden_forecast)
        return any(events is None or event in events for (event,) in self.session.rows(hidden))

    @cached_property
    def retracted(self) -> set[int]:
        """The numbers of the writes that were taken back."""
        return {target for (target,) in self.session.rows(_RETRACTED, size=self.head.size)}

    @cached_property
    def latest(self) -> Write | None:
        """The last write that stands and could be retracted."""
        return next((rows.to_record(row).write for row in self.session.rows(_LATEST_RETRACTABLE)), None)

    def pending(self, command: str, state: LedgerState) -> PendingWrite:
        """Begin the next write, by the actor, on the events in `state`."""
        return PendingWrite(state, self.next_write(command), self.head.size, self.last_event())

    def next_write(self, command: str) -> Write:
        """Return the number, time and author of the write that would come next."""
        recorded = rules.recorded_time(self.calendar, self.now, self.head.write, self.latest, command)
        return Write(self.head.write.number + 1, recorded, command, self.actor.name)

    def last_event(self) -> int:
        """Return the number of the last event, or 0."""
        return self.session.value(_LAST_EVENT, size=self.head.size) or 0

    def matching(self, column: Column[Any], keys: Iterable[Any], *wanted: str) -> Rows:
        """Return the visible rows of a table whose `column` is one of `keys`: the wanted columns, or all."""
        matches: Rows = []
        remaining = iter(keys)
        # Some parameters are left for the last write's number and the visibility filter.
        keys_at_once = min(_KEYS_AT_ONCE, self.session.backend.parameter_limit(self.session) * 9 // 10 or 1)
        while batch := list(islice(remaining, keys_at_once)):
            statement = _select_matching(self.visible(column.table), column, wanted)
            matches += self.session.rows(statement, keys=batch, last=self.head.write.number)
        return matches

    def numbers(self, event_names: Collection[str]) -> set[int]:
        """Return the events that have these handles, or were ever declared under or renamed to these names."""
        if self.head.size == 1:
            return set()
        handles = {number for name in event_names if (number := names.handle(name))}
        keys = new_names = {names.normalize(name) for name in event_names}
        if len(keys) > _KEYS_AT_ONCE:
            # Renames are rare, so reading them all is quicker than asking after every name of a large import.
            new_names = keys & {key for (key,) in self.session.rows(select(CHANGES.c.key).where(IS_RENAME))}
        declared = self.matching(EVENTS.c.key, keys, "id") + self.matching(EVENTS.c.id, handles, "id")
        return {number for (number,) in declared + self.matching(CHANGES.c.key, new_names, "event")}

    def state(self, numbers: Iterable[int], *, forecasts: bool = True) -> LedgerState:
        """Return the state of these events, and of those ever joined to them."""
        family: set[int] = set()
        changes: Rows = []
        unread = set(numbers)
        while unread:
            family |= unread
            new_changes = self.matching(CHANGES.c.event, unread)
            changes += new_changes
            joined_from = {event for (event,) in self.matching(CHANGES.c.target, unread, "event")}
            joined_to = set(rows.cells({CHANGES: new_changes}, CHANGES.c.target)) - {0}
            unread = (joined_from | joined_to) - family
        events = sorted(family)
        has_notes = self.session.rows(select(NOTES.c.seq).limit(1)) if len(events) > _KEYS_AT_ONCE else True
        tables = {
            EVENTS: self.matching(EVENTS.c.id, events),
            FORECASTS: self.matching(FORECASTS.c.event, events) if forecasts else [],
            RESOLUTIONS: self.matching(RESOLUTIONS.c.event, events),
            CHANGES: changes,
            NOTES: self.matching(NOTES.c.event, events) if has_notes else [],
        }
        with rows.decoding(self.name):
            return LedgerState(self.calendar, self.retracted, cast(list[EventEntry], self._entries(tables)))

    def between(self, after: int, last: int) -> list[Entry]:
        """Return the visible entries numbered above `after` and up to `last`."""
        entries: list[Entry] = []
        sources = {table: self.visible(table) for table in ENTRY_TABLES}
        for chunk in entry_ranges(after, min(last, self.head.size) if self._visibility else last):
            tables = {
                table: self.session.rows(select(source).where(source.c.seq.between(*chunk)))
                for table, source in sources.items()
            }
            with rows.decoding(self.name):
                rows.check_keys(tables)
                entries += self._entries(tables)
        return entries

    def _entries(self, tables: dict[Table, Rows]) -> list[Entry]:
        """Look up the writes, events and forecasters that rows refer to, and return the rows as entries."""

        def referred_to(column: str) -> set[int]:
            return set().union(
                *(rows.cells(tables, table.c[column]) for table in tables if tables[table] and column in table.c)
            )

        writes = [Write(*row) for row in self.matching(WRITES.c.number, referred_to("write"), *Write._fields)]
        writes.append(self.head.write)  # One that is still being appended has no row yet.
        events = dict(zip(rows.cells(tables, EVENTS.c.id), rows.cells(tables, EVENTS.c.name), strict=True))
        events |= self.event_names(referred_to("event") - events.keys())
        forecasters: dict[int, str] = dict(self.matching(FORECASTERS.c.id, referred_to("forecaster"), "id", "name"))
        return rows.to_entries(tables, {write.number: write for write in writes}, events, forecasters)

    def event_names(self, numbers: Iterable[int]) -> dict[int, str]:
        """Return the names under which events were declared."""
        return dict(self.matching(EVENTS.c.id, numbers, "id", "name"))

    def write_record(self, number: int) -> WriteRecord | None:
        """Return the record of one write, if there is such a write."""
        matches = self.matching(WRITES.c.number, [number] if 0 < number <= self.head.write.number else [])
        return next(map(rows.to_record, matches), None)

    def write_records(self, first: int = 1) -> Iterator[WriteRecord]:
        """Yield the record of every write from the one numbered `first`, in order."""
        writes = self.visible(WRITES)
        later = select(writes).where(writes.c.number.between(bindparam("first"), self.head.write.number))
        while chunk := self.session.rows(later.order_by(writes.c.number).limit(CHUNK), first=first):
            records = [rows.to_record(row) for row in chunk]
            yield from records
            first = records[-1].write.number + 1

    def forecaster_numbers(self, given: Iterable[str]) -> dict[str, int]:
        """Return the number of each known forecaster among these, by the name first typed in a write that stands."""
        first: dict[str, tuple[str, int]] = {}
        for number, write, name, key in sorted(self.matching(FORECASTERS.c.key, set(map(names.normalize, given)))):
            if write not in self.retracted:
                first.setdefault(key, (name, number))
        return dict(first.values())

    def spellings(self, given: Collection[str]) -> dict[str, str]:
        """Return each forecaster's name as it was first typed."""
        first = {names.normalize(name): name for name in self.forecaster_numbers(given)}
        return {name: first.setdefault(names.normalize(name), name) for name in given}

    def stamps(self) -> list[Stamp]:
        """Return the timestamp tokens, oldest first."""
        with rows.decoding(self.name):
            stamps = [Stamp(*fields) for _, *fields in self.session.rows(select(STAMPS).order_by(STAMPS.c.id))]
            saved_in_time = [stamp for stamp in stamps if not (self._is_past and stamp.saved > self.now)]
            return [stamp for stamp in saved_in_time if stamp.size <= self.head.size]
