"""Convert entries to table rows and back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from operator import add, attrgetter, itemgetter
from typing import TYPE_CHECKING, Any

from sqlalchemy import Column, Table, func, select

from ledger.core import names
from ledger.core.encoding import MALFORMED, outcomes_from, outcomes_text, tags_from, tags_text
from ledger.core.entries import (
    Change,
    Declaration,
    Entry,
    Forecast,
    Header,
    Note,
    Resolution,
    Retraction,
    Stamp,
    Write,
    WriteRecord,
    make_forecast,
)
from ledger.errors import DamagedLedger, command
from ledger.store.backend import Query, Rows, Session
from ledger.store.models import CHANGES, EVENTS, FORECASTERS, FORECASTS, HEADER, NOTES, RESOLUTIONS, RETRACTIONS, STAMPS

if TYPE_CHECKING:
    from ledger.batches import Kind
    from ledger.store.arrow_columns import Cells

TABLES: "dict[Kind, Table]" = {Declaration: EVENTS, Forecast: FORECASTS, Resolution: RESOLUTIONS}
"""The table of each kind of entry that comes in large numbers."""
FIELDS = {"id": "event", "chances": "values"}
"""The field of an entry that a column holds, where their names differ."""

_SEQ = itemgetter(Forecast._fields.index("seq"))
_LAST_FORECASTER = Query(select(func.max(FORECASTERS.c.id)))
_FLAGS = {0: False, 1: True}
"""A stored flag that is neither raises KeyError."""


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Report a cell that no write could have made as damage to the ledger called `name`."""
    try:
        yield
    except MALFORMED as error:
        message = f"{name} is damaged: a row cannot be read ({type(error).__name__}: {str(error)[:100]})."
        raise DamagedLedger(message, f"Run {command('verify')}, and restore a backup.") from error


def cells(tables: Mapping[Table, Rows], column: Column[Any]) -> Iterator[Any]:
    """Yield one column's cell from each whole row of its table."""
    return map(_cell_getter(column.table, column.name), tables[column.table])


@cache
def _cell_getter(table: Table, column: str) -> Callable[[tuple[Any, ...]], Any]:
    return itemgetter(table.c.keys().index(column))


def from_record(record: WriteRecord) -> tuple[Any, ...]:
    """Return a write's row."""
    (number, recorded, command, author, version), size, source, secret, frontier, digest = record
    return number, recorded, command, size, source, secret, frontier, digest, author, version


def to_record(row: tuple[Any, ...]) -> WriteRecord:
    """Return the write that a row holds."""
    number, recorded, command, size, source, secret, frontier, digest, author, version = row
    return WriteRecord(Write(number, recorded, command, author, version), size, source, secret, frontier, digest)


def _rename_key(field: str, value: str) -> str:
    return names.normalize(value) if field == "name" else ""


def check_keys(tables: Mapping[Table, Rows]) -> None:
    """Raise ValueError if a key by which an event is looked up is not that of its name. No hash covers the keys."""
    declared = map(names.normalize, cells(tables, EVENTS.c.name))
    renamed = map(_rename_key, cells(tables, CHANGES.c.field), cells(tables, CHANGES.c.value))
    if [*declared, *renamed] != [*cells(tables, EVENTS.c.key), *cells(tables, CHANGES.c.key)]:
        raise ValueError("an event is filed under another name")


def forecasters_in(entries: Sequence[Entry]) -> list[str]:
    """Return the forecasters of these entries, in the order in which they first appear."""
    return list(dict.fromkeys([entry.forecaster for entry in entries if isinstance(entry, Forecast)]))


def add_forecasters(session: Session, write: Write, forecasters: Iterable[str], numbers: dict[str, int]) -> None:
    """Insert those of a write's forecasters who are not yet in `numbers`, and add them to it."""
    if new := [name for name in forecasters if name not in numbers]:
        first = (session.value(_LAST_FORECASTER) or 0) + 1
        numbers.update({name: number for number, name in enumerate(new, first)})
        session.insert(FORECASTERS, [(numbers[name], write.number, name, names.normalize(name)) for name in new])


def insert_entries(session: Session, entries: Sequence[Entry], forecasters: Mapping[str, int]) -> None:
    """Insert the rows for entries of one write, given their forecasters' numbers."""
    for table, new_rows in _from_entries(entries, forecasters).items():
        session.insert(table, new_rows)


def insert_columns(session: Session, kind: "Kind", fields: Mapping[str, "Cells"]) -> None:
    """Insert entries of one kind, given a column for each field. A write or a forecaster is given by its number."""
    table = TABLES[kind]
    columns = {column.name: fields[FIELDS.get(column.name, column.name)] for column in table.c}
    session.backend.insert_columns(session, table, columns)


def insert_stamps(session: Session, stamps: Iterable[Stamp], first: int = 1) -> None:
    """Insert timestamp tokens, numbered from `first`."""
    session.insert(STAMPS, [(number, *stamp) for number, stamp in enumerate(stamps, first)])


def _from_entries(entries: Sequence[Entry], forecasters: Mapping[str, int]) -> dict[Table, Rows]:
    """Return the rows for entries of one write, table by table, in an order that meets the foreign keys."""
    write = entries[0].write.number
    by_type: defaultdict[type, list[Any]] = defaultdict(list)
    for entry in entries:
        by_type[type(entry)].append(entry)
    # A flag goes in as +flag: Python's sqlite3 binds a plain int at once, but looks for an adapter for each bool.
    events = []
    for event in by_type[Declaration]:
        identity = (event.seq, write, event.event, event.name, names.normalize(event.name))
        details = (+event.ordered, event.title, event.closes, event.series, event.cluster, tags_text(event.tags))
        events.append((*identity, outcomes_text(event.outcomes), *details))
    forecasts = [
        (seq, write, event, forecasters[forecaster], +live, values, devig, published, note)
        for seq, _, event, _, forecaster, live, values, devig, published, note, _, _ in by_type[Forecast]
    ]
    return {
        HEADER: [(seq, write, *settings) for seq, _, *settings in by_type[Header]],
        EVENTS: _with_added_fields(events, by_type[Declaration], Declaration._field_defaults),
        FORECASTS: _with_added_fields(forecasts, by_type[Forecast], Forecast._field_defaults),
        RESOLUTIONS: [
            (seq, write, event, outcome, +live, known, reason, note, measured)
            for seq, _, event, _, outcome, live, known, reason, note, measured in by_type[Resolution]
        ],
        CHANGES: [
            (seq, write, event, field, value, target, reason, _rename_key(field, value))
            for seq, _, event, _, field, value, target, reason in by_type[Change]
        ],
        NOTES: [(seq, write, event, note) for seq, _, event, _, note in by_type[Note]],
        RETRACTIONS: [(seq, write, target, reason) for seq, _, target, reason in by_type[Retraction]],
    }


def _with_added_fields(rows: Rows, entries: list[Entry], defaults: Mapping[str, Any]) -> Rows:
    """Append the columns of format 2, unless all have their defaults, which the database fills in faster."""
    added_fields = attrgetter(*defaults)
    if set(map(added_fields, entries)) <= {tuple(defaults.values())}:
        return rows
    return list(map(add, rows, map(added_fields, entries)))


def to_forecast(row: tuple[Any, ...], write: Write, event_name: str, forecaster: str) -> Forecast:
    """Return the forecast that a whole row holds, given what its numbers refer to."""
    seq, _, event, _, live, *rest = row
    return Forecast(seq, write, event, event_name, forecaster, _FLAGS[live], *rest)


def to_entries(
    tables: Mapping[Table, Rows], writes: Mapping[int, Write], events: Mapping[int, str], forecasters: Mapping[int, str]
) -> list[Entry]:
    """Return the entries that whole rows hold, in ledger order, given what their numbers refer to."""
    entries: list[Entry] = []
    for seq, write, event, forecaster, live, values, devig, published, note, levels, until in tables[FORECASTS]:
        write, name, forecaster, live = writes[write], events[event], forecasters[forecaster], _FLAGS[live]
        entries.append(
            make_forecast((seq, write, event, name, forecaster, live, values, devig, published, note, levels, until))
        )
    for seq, write, event, name, _, labels, ordered, *details, tags, kind, unit, opens, due, rolling in tables[EVENTS]:
        declared = (seq, writes[write], event, name, outcomes_from(labels), _FLAGS[ordered], *details, tags_from(tags))
        entries.append(tuple.__new__(Declaration, (*declared, kind, unit, opens, due, _FLAGS[rolling])))
    entries += [
        Resolution(seq, writes[write], event, events[event], outcome, _FLAGS[live], known, reason, note, measured)
        for seq, write, event, outcome, live, known, reason, note, measured in tables[RESOLUTIONS]
    ]
    entries += [
        Change(seq, writes[write], event, events[event], *rest) for seq, write, event, *rest, _ in tables[CHANGES]
    ]
    entries += [Note(seq, writes[write], event, events[event], note) for seq, write, event, note in tables[NOTES]]
    entries += [Header(seq, writes[write], *rest) for seq, write, *rest in tables.get(HEADER, ())]
    entries += [Retraction(seq, writes[write], *rest) for seq, write, *rest in tables.get(RETRACTIONS, ())]
    entries.sort(key=_SEQ)
    return entries
