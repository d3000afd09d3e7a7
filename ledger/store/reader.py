"""Read a ledger as it stood after one write, and as far as one actor may see it.

Rows never change, so reading only up to that write, in short statements, is consistent and blocks no writer.
"""

import copy
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, cast

from sqlalchemy import (
    Column,
    ColumnElement,
    FromClause,
    Select,
    Table,
    bindparam,
    func,
    literal_column,
    select,
    table,
    union_all,
)

from ledger.core import names, rules
from ledger.core.access import Actor, Right
from ledger.core.entries import Declaration, Entry, EventEntry, Forecast, Header, Resolution, Stamp, Write, WriteRecord
from ledger.core.pending import PendingWrite
from ledger.core.state import Event, LedgerState
from ledger.core.times import Calendar
from ledger.errors import DamagedLedger, InvalidInput, command
from ledger.store import rows
from ledger.store.backend import Query, Rows, Session, T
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
    VERSION_TABLE,
    WRITES,
)
from ledger.store.sql import retracted_within, stands
from ledger.store.visibility import Visibility

CHUNK = 50_000
"""How many entries one statement reads or writes."""
_KEYS_AT_ONCE = 5_000
_MOST_REMEMBERED = 10_000
"""How many answers `Reader.remember` keeps before it starts again."""
_FEW_KEYS = 5
_ONE: Any = literal_column("1")
"""A limit that is written into a statement, so that a plan which the database keeps can count on it."""


def _last_event(size: ColumnElement[int]) -> Select[Any]:
    return select(EVENTS.c.id).where(EVENTS.c.seq <= size).order_by(EVENTS.c.seq.desc()).limit(_ONE)


@cache
def _opening_query() -> Query:
    """Return the query of one row: the revision, the last event, the outline's digest and the last write's columns."""
    head = select(WRITES).order_by(WRITES.c.number.desc()).limit(_ONE).subquery()
    last_writes = union_all(
        *(
            select(select(key.table.c.write).order_by(key.desc()).limit(_ONE).scalar_subquery().label("write"))
            for key in (EVENTS.c.seq, RESOLUTIONS.c.seq, CHANGES.c.seq, RETRACTIONS.c.seq, FORECASTERS.c.id)
        )
    ).subquery()
    last_outline_write = select(func.max(last_writes.c.write)).scalar_subquery()
    facts: tuple[Select[Any], ...] = (
        select(func.max(literal_column("version_num"))).select_from(table(VERSION_TABLE)),
        _last_event(head.c.size),
        select(WRITES.c.digest).where(WRITES.c.number == last_outline_write),
    )
    return Query(select(*(fact.scalar_subquery() for fact in facts), head))


@cache
def _first_and_last_live_query() -> Query:
    """Return the query of the first and the last live forecast that stand, for one event and forecaster number."""
    theirs = FORECASTS.alias()
    standing = select(theirs.c.seq).where(
        theirs.c.event == bindparam("event"),
        # Given an equality, PostgreSQL may walk the primary key instead, which is the whole table if no row matches.
        theirs.c.forecaster.between(bindparam("forecaster"), bindparam("forecaster")),
        theirs.c.live,
        stands(theirs.c.write),
    )
    in_order = [theirs.c.event, theirs.c.forecaster, theirs.c.seq]
    first, last = standing.order_by(*in_order), standing.order_by(*(column.desc() for column in in_order))
    is_either = FORECASTS.c.seq.in_([first.limit(_ONE).scalar_subquery(), last.limit(_ONE).scalar_subquery()])
    return Query(select(FORECASTS, *_WRITE_COLUMNS).join(WRITES, WRITES.c.number == FORECASTS.c.write).where(is_either))


_WRITE_COLUMNS = [WRITES.c[field] for field in Write._fields]
_NEWEST_RETRACTABLE = (
    select(*_WRITE_COLUMNS)
    .where(*(WRITES.c.command != final for final in rules.FINAL_COMMANDS))
    .order_by(WRITES.c.number.desc())
    .limit(_ONE)
)
_HEADER = Query(
    select(HEADER.c.id, HEADER.c.zone, HEADER.c.metric, *_WRITE_COLUMNS).join(WRITES).where(HEADER.c.seq == 1)
)
_RETRACTED = retracted_within(bindparam("size"))
_LAST_EVENT = _last_event(bindparam("size"))


def _select_where(source: FromClause, column: Column[Any], wanted: tuple[str, ...]) -> Select[Any]:
    """Select the wanted columns, or all, of the rows up to the write `last`, to be searched by `column`."""
    write = source.c.number if column.table is WRITES else source.c.write
    statement = select(*(source.c[name] for name in wanted or source.c.keys())).where(write <= bindparam("last"))
    return statement.where(IS_RENAME) if column is CHANGES.c.key else statement  # That index holds renames alone.


@lru_cache(maxsize=64)
def _select_matching(source: FromClause, column: Column[Any], wanted: tuple[str, ...]) -> Select[Any]:
    return _select_where(source, column, wanted).where(source.c[column.name].in_(bindparam("keys", expanding=True)))


@cache
def _select_equal(column: Column[Any], wanted: tuple[str, ...]) -> Query:
    return Query(_select_where(column.table, column, wanted).where(column == bindparam("wanted_key")))


class _Outline(NamedTuple):
    """Some events' entries other than forecasts and notes, and those of their writes that were retracted."""

    entries: list[EventEntry]
    retracted: set[int]


class _Spelling(NamedTuple):
    """A row of the forecasters: one way in which a name was typed, and the write that first did so."""

    number: int
    write: int
    name: str
    key: str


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
        self._spellings: dict[str, list[_Spelling]] = {}
        with rows.decoding(self.name):
            self.revision, self._last_event, self._outline_digest, *head = session.rows(_opening_query())[0]
            self.head = self._opened_at = rows.to_record(tuple(head))
            self.header, self.calendar = self._read_header()
        if not actor.may(Right.READ_EVERYTHING):
            self._visibility = Visibility(actor, self.unrestricted())
            self.head = self.head._replace(secret=b"")

    def _read_header(self) -> tuple[Header, Calendar]:
        def read() -> tuple[Header, Calendar]:
            ledger_id, zone, metric, *write = self.session.rows(_HEADER)[0]
            try:
                return Header(1, Write(*write), ledger_id, zone, metric), Calendar(zone)
            except InvalidInput as error:
                message = f"The ledger's zone cannot be used. {error.message}"
                raise DamagedLedger(message, f"Run {command('verify')}.") from None

        # Other readers include `verify`, which must take nothing on trust.
        return self.remember("header", read) if self.session.is_locked else read()

    def remember(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Return an answer that depends on no forecast, note, actor or clock. The caller must not change it.

        The store keeps it until any process changes the ledger's outline: declares, changes or resolves an event,
        adds a forecaster or retracts a write. It knows that by the last such write's digest, which covers all before.
        """
        if self.head.size != self._opened_at.size or not self._outline_digest:
            return answer()
        digest, answers = self.session.backend.remembered
        if digest != self._outline_digest or len(answers) > _MOST_REMEMBERED:
            answers = {}
            self.session.backend.remembered = self._outline_digest, answers
        if question not in answers:
            answers[question] = answer()
        return cast(T, answers[question])

    def _remember_few(self, question: str, keys: frozenset[Any], answer: Callable[[frozenset[Any]], T]) -> T:
        """Like `remember`, for a question about some keys. An answer about many is not worth its memory."""
        return self.remember((question, keys), lambda: answer(keys)) if len(keys) <= _FEW_KEYS else answer(keys)

    def unrestricted(self) -> "Reader":
        """Return a reader of the same writes that hides nothing. The caller answers for what it passes on."""
        reader = copy.copy(self)
        reader.actor, reader._visibility, reader._is_past, reader._spellings = Actor(self.actor.name), None, False, {}
        vars(reader).pop("retracted", None)
        is_newest = self.head.size == self._opened_at.size
        reader.head = self._opened_at if is_newest else reader.write_record(self.head.write.number) or self.head
        return reader

    def following(self, head: WriteRecord, author: Actor) -> "Reader":
        """Return the next writer's reader with no query, after a write that left the outline as it was."""
        reader = self.unrestricted()
        reader.actor, reader.head, reader._opened_at = author, head, head
        return reader

    def after(self, head: WriteRecord) -> "Reader":
        """Return the ledger as it stood just after a write."""
        reader = self.unrestricted()
        reader.actor, reader._visibility = self.actor, self._visibility
        reader.head = head._replace(secret=b"") if self._visibility else head
        return reader

    def at(self, time: int, head: WriteRecord | None = None) -> "Reader":
        """Return the ledger as it stood at an earlier time, when `head`, if it is known, was the last write."""
        by_then = (WRITES.c.recorded <= time) & (WRITES.c.number <= self.head.write.number)
        ((number,),) = self.session.rows(select(func.max(WRITES.c.number)).where(by_then))
        reader = self.after(head or self.write_record(number or 1) or self.head)
        reader.now, reader._is_past = time, True
        return reader

    def visible(self, table: Table) -> FromClause:
        """Return what to select from in place of a table: the part of it that the actor may see."""
        return self._visibility.rows(table) if self._visibility else table

    def hides_forecasts(self, events: Collection[int] | None = None) -> bool:
        """Return whether any forecast on these events, or on any event, is hidden from the actor."""
        if self._visibility is None:
            return False
        return bool(self.session.rows(select(FORECASTS.c.seq).where(self._visibility.is_hidden(events)).limit(1)))

    @cached_property
    def retracted(self) -> set[int]:
        """The numbers of the writes that were taken back."""
        return {target for (target,) in self.session.rows(_RETRACTED, size=self.head.size)}

    def retracted_among(self, writes: Collection[int]) -> set[int]:
        """Return those of some writes that were taken back."""
        if len(writes) > _KEYS_AT_ONCE or "retracted" in vars(self):
            return self.retracted.intersection(writes)
        return {target for (target,) in self.matching(RETRACTIONS.c.target, writes, "target")}

    def latest(self) -> Write | None:
        """Return the last write that stands and could be retracted, or perhaps None if it is not ahead of the clock.

        No write but a retraction is recorded earlier than one that stands, so the search seldom has to go further back.
        """
        if self.head.write.command not in rules.FINAL_COMMANDS:
            return self.head.write
        if all(Write(*row).recorded <= self.now for row in self.session.rows(_NEWEST_RETRACTABLE)):
            return None
        standing = self.session.rows(_NEWEST_RETRACTABLE.where(stands(WRITES.c.number)), size=self.head.size)
        return next((Write(*row) for row in standing), None)

    def pending(self, command: str, state: LedgerState) -> PendingWrite:
        """Begin the next write, by the actor, on the events in `state`."""
        return PendingWrite(state, self.next_write(command), self.head.size, self.last_event())

    def next_write(self, command: str) -> Write:
        """Return the number, time and author of the write that would come next."""
        recorded = rules.recorded_time(self.calendar, self.now, self.head.write, self.latest(), command)
        return Write(self.head.write.number + 1, recorded, command, self.actor.name)

    def last_event(self) -> int:
        """Return the number of the last event, or 0."""
        if self.head.size == self._opened_at.size:
            return self._last_event or 0
        return self.session.value(_LAST_EVENT, size=self.head.size) or 0

    def matching(self, column: Column[Any], keys: Iterable[Any], *wanted: str) -> Rows:
        """Return the visible rows of a table whose `column` is one of `keys`: the wanted columns, or all."""
        matches: Rows = []
        remaining, last = iter(keys), self.head.write.number
        # Some parameters are left for the last write's number and the visibility filter.
        keys_at_once = min(_KEYS_AT_ONCE, self.session.backend.parameter_limit(self.session) * 9 // 10 or 1)
        while batch := list(islice(remaining, keys_at_once)):
            source: FromClause = column.table
            if self._visibility:
                source = self._visibility.rows(column.table, batch if column.name == "event" else None)
            if len(batch) == 1 and source is column.table:
                matches += self.session.rows(_select_equal(column, wanted), wanted_key=batch[0], last=last)
            else:
                matches += self.session.rows(_select_matching(source, column, wanted), keys=batch, last=last)
        return matches

    def numbers(self, event_names: Collection[str]) -> set[int]:
        """Return the events that have these handles, were last declared under these names, or were renamed to them."""
        if self.head.size == 1:
            return set()
        handles = {number for name in event_names if (number := names.handle(name))}
        keys = new_names = {names.normalize(name) for name in event_names}
        if len(keys) > _KEYS_AT_ONCE:
            # Renames are rare, so reading them all is quicker than asking after every name of a large import.
            new_names = keys & {key for (key,) in self.session.rows(select(CHANGES.c.key).where(IS_RENAME))}
        last_declared: dict[str, int] = dict(sorted(self.matching(EVENTS.c.key, keys, "key", "id")))
        others = self.matching(EVENTS.c.id, handles, "id") + self.matching(CHANGES.c.key, new_names, "event")
        return {*last_declared.values(), *(number for (number,) in others)}

    def state(self, numbers: Iterable[int], *, forecasts: bool = True) -> LedgerState:
        """Return the state of these events, and of those ever joined to them."""
        return self._state_of(self._family_entries(numbers, forecasts=forecasts, notes=True))

    def outline(self, numbers: Iterable[int], also: Iterable[EventEntry] = ()) -> LedgerState:
        """Return the state of these events and their families, with no forecasts or notes but those given as `also`.

        Its cost does not depend on their number. An event whose declaration was retracted exists only as long as
        something uses it, so there the state is whole.
        """
        wanted = frozenset(numbers)

        def read(wanted: frozenset[int]) -> _Outline:
            entries = self.unrestricted()._family_entries(wanted, forecasts=False, notes=False)
            # What is remembered is shared by all actors.
            entries = [entry._replace(note="") if isinstance(entry, Resolution) else entry for entry in entries]
            return _Outline(entries, self.retracted_among({entry.write.number for entry in entries}))

        entries, retracted = self._remember_few("outline", wanted, read)
        if any(isinstance(entry, Declaration) and entry.write.number in retracted for entry in entries):
            return self.state(wanted)
        with rows.decoding(self.name):
            return LedgerState(self.calendar, retracted, sorted([*entries, *also], key=attrgetter("seq")))

    def open_events(self, numbers: Iterable[int]) -> set[int]:
        """Return those of these events and their families that take forecasts, or are joined to one that does."""
        state = self._state_of(self._family_entries(numbers, forecasts=False, notes=False))
        return {number for number, event in state.events.items() if state.owner(event).is_open(self.now)}

    def first_and_last_live(self, state: LedgerState, event: Event, forecaster: str) -> list[Forecast]:
        """Return a forecaster's first and last live forecasts that stand on an event, oldest first, hidden or not."""
        forecasts = set()
        width = len(FORECASTS.c)
        for number in state.family([event.number]):
            member = state.events[number]
            for spelling in self._spellings_of([forecaster]) if state.owner(member) is event else ():
                asked = {"event": number, "forecaster": spelling.number, "size": self.head.size}
                for row in self.session.rows_flushing_if_needed(FORECASTS, _first_and_last_live_query(), **asked):
                    with rows.decoding(self.name):
                        forecasts.add(
                            rows.to_forecast(row[:width], Write(*row[width:]), member.declared_name, spelling.name)
                        )
        return sorted(forecasts)

    def _state_of(self, entries: list[EventEntry]) -> LedgerState:
        retracted = self.retracted_among({entry.write.number for entry in entries})
        with rows.decoding(self.name):
            return LedgerState(self.calendar, retracted, entries)

    def _family_entries(self, numbers: Iterable[int], *, forecasts: bool, notes: bool) -> list[EventEntry]:
        """Return the visible entries of these events and of those ever joined to them, perhaps less some kinds."""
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
            NOTES: self.matching(NOTES.c.event, events) if notes and has_notes else [],
        }
        with rows.decoding(self.name):
            return cast(list[EventEntry], self.entries_of(tables))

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
                entries += self.entries_of(tables)
        return entries

    def entries_of(self, tables: dict[Table, Rows]) -> list[Entry]:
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
        spellings = self._spellings_of(given)
        writes = frozenset(spelling.write for spelling in spellings)
        retracted = self._remember_few("retracted", writes, self.retracted_among)
        for number, write, name, key in spellings:
            if write not in retracted:
                first.setdefault(key, (name, number))
        return dict(first.values())

    def _spellings_of(self, given: Iterable[str]) -> list[_Spelling]:
        """Return every spelling of these forecasters' names, oldest first."""
        keys = set(map(names.normalize, given))
        unread = keys - self._spellings.keys()
        self._spellings |= {key: [] for key in unread}
        stored = self._remember_few("spellings", frozenset(unread), partial(self.matching, FORECASTERS.c.key))
        for spelling in map(_Spelling._make, stored):
            self._spellings[spelling.key].append(spelling)
        return sorted(spelling for key in keys for spelling in self._spellings[key])

    def spellings(self, given: Collection[str]) -> dict[str, str]:
        """Return each forecaster's name as it was first typed."""
        first = {names.normalize(name): name for name in self.forecaster_numbers(given)}
        return {name: first.setdefault(names.normalize(name), name) for name in given}

    def stamps(self, *, best_before: int | None = None) -> list[Stamp]:
        """Return the timestamp tokens, oldest first; or only the one from before a time that covers the most."""
        statement = select(STAMPS).order_by(STAMPS.c.id)
        if best_before is not None:
            in_time = select(STAMPS).where(STAMPS.c.time < best_before, STAMPS.c.size <= self.head.size)
            in_time = in_time.where(STAMPS.c.saved <= self.now) if self._is_past else in_time
            statement = in_time.order_by(STAMPS.c.size.desc()).limit(1)
        with rows.decoding(self.name):
            stamps = [Stamp(*fields) for _, *fields in self.session.rows(statement)]
            saved_in_time = [stamp for stamp in stamps if not (self._is_past and stamp.saved > self.now)]
            return [stamp for stamp in saved_in_time if stamp.size <= self.head.size]
