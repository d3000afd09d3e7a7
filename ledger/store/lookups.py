"""Answer small questions about a ledger without loading its events."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, bindparam, func, select

from ledger.core import names, rules
from ledger.core.entries import WITHDRAWN, Retraction, Write, WriteRecord
from ledger.store.backend import Rows
from ledger.store.models import (
    CHANGES,
    EVENTS,
    FORECASTERS,
    FORECASTS,
    IS_RENAME,
    NOTES,
    RESOLUTIONS,
    RETRACTIONS,
    WRITES,
)
from ledger.store.reader import CHUNK, Reader, entry_ranges
from ledger.store.sql import STANDING_RESOLUTIONS, is_within, stands

RECENT_EVENTS = 1_000
"""How many of the newest events are compared with the name of a new one."""
_LENGTH_SLACK = 4
"""By how many characters a name's length may differ from that of a slip for it."""
_COUNTED = {"events": EVENTS, "forecasts": FORECASTS, "resolutions": RESOLUTIONS, "changes": CHANGES, "notes": NOTES}


class Answer(NamedTuple):
    """Someone who has forecast an event, and whether live or as history."""

    forecaster: str
    live: bool


@dataclass
class WriteSummary:
    """What one write holds. `counts` has its events, forecasts, resolutions, changes and notes, where it has any."""

    record: WriteRecord
    counts: Counter[str] = field(default_factory=Counter)
    first_event: str = ""
    reason: str = ""
    retracts: int = 0


def recent_writes(reader: Reader, limit: int | None) -> list[WriteSummary]:
    """Summarise the last writes, newest first. Hidden entries are counted too, since who has answered is no secret."""
    oldest = 1 if limit is None else max(reader.head.write.number - limit + 1, 1)
    summaries = {record.write.number: WriteSummary(record) for record in reader.write_records(oldest)}
    before = reader.write_record(oldest - 1)
    first_events: dict[int, int] = {}
    for kind, table in _COUNTED.items():
        event = table.c.id if table is EVENTS else table.c.event
        reason = func.max(table.c.reason if "reason" in table.c else "")
        per_write = select(table.c.write, func.count(), func.min(event), reason).group_by(table.c.write)
        for chunk in entry_ranges(before.size if before else 0, reader.head.size, 4 * CHUNK):
            for write, count, first, why in reader.session.rows(per_write.where(table.c.seq.between(*chunk))):
                if summary := summaries.get(write):
                    summary.counts[kind] += count
                    summary.reason = summary.reason or why
                    first_events.setdefault(write, first)
    event_names = present_names(reader, set(first_events.values()))
    for write, first in first_events.items():
        summaries[write].first_event = event_names.get(first, "")
    for retraction in retractions(reader).values():
        if summary := summaries.get(retraction.write.number):
            summary.retracts, summary.reason = retraction.target, retraction.reason
    return list(summaries.values())[::-1]


def all_event_names(reader: Reader, most: int = 200_000) -> list[str]:
    """Return the names of the newest events, for suggestions."""
    return event_names_from(reader, "", most)


def event_names_from(reader: Reader, start: str, most: int = 200) -> list[str]:
    """Return the newest events' names that begin with `start`, those given by a rename first."""
    newest = select(EVENTS.c.name, EVENTS.c.write).order_by(EVENTS.c.id.desc()).limit(most)
    if start:
        newest = newest.where(EVENTS.c.key.startswith(names.normalize(start), autoescape=True))
    renamed = [
        name for _, name in reversed(_renames(reader)) if names.normalize(name).startswith(names.normalize(start))
    ]
    declared = [name for name, write in reader.session.rows(newest) if write not in reader.retracted]
    return list(dict.fromkeys(renamed + declared))[:most]


def _renames(reader: Reader, *conditions: ColumnElement[bool]) -> list[tuple[int, str]]:
    """Return the event and the new name of each rename that stands, oldest first."""
    renames = select(CHANGES.c.seq, CHANGES.c.write, CHANGES.c.event, CHANGES.c.value).where(IS_RENAME, *conditions)
    stored = sorted(reader.session.rows(renames))
    retracted = reader.retracted_among({write for _, write, _, _ in stored})
    return [(event, name) for seq, write, event, name in stored if seq <= reader.head.size and write not in retracted]


def present_names(reader: Reader, numbers: Iterable[int]) -> dict[int, str]:
    """Return the names that events have now."""
    renamed = dict(_renames(reader))
    return {number: renamed.get(number, name) for number, name in reader.event_names(numbers).items()}


def _before_recent(reader: Reader) -> int:
    """Return the number of the last event that is not among the recent ones."""
    return reader.last_event() - RECENT_EVENTS


def recent_names_like(reader: Reader, name: str, parts: Sequence[str]) -> list[tuple[int, str]]:
    """Return the number and normalized name of each recent event that `name` may be a slip for, newest first.

    Those are the renamed ones, and the ones whose name is about as long and contains the first five `parts`.
    """
    length, before = len(names.normalize(name)), _before_recent(reader)
    declared = select(EVENTS.c.id, EVENTS.c.key).where(
        EVENTS.c.id > before,
        func.length(EVENTS.c.key).between(length - _LENGTH_SLACK, length + _LENGTH_SLACK),
        *(EVENTS.c.key.contains(part, autoescape=True) for part in parts[:5]),
    )
    renamed = [(number, names.normalize(new)) for number, new in _renames(reader, CHANGES.c.event > before)]
    return sorted([*renamed, *((number, known) for number, known in reader.session.rows(declared))], reverse=True)


def ever_titled(reader: Reader, title: str, *, recent: bool = False) -> set[int]:
    """Return the events that were ever given a title: among all, or only among the `recent` ones."""
    key, before = names.normalize(title), _before_recent(reader) if recent else 0

    def may_match(column: Column[str]) -> ColumnElement[bool]:
        return func.lower(column) == key if title.isascii() else column != ""  # SQLite folds only ASCII.

    declared = select(EVENTS.c.id, EVENTS.c.title).where(EVENTS.c.id > before, may_match(EVENTS.c.title))
    changed = select(CHANGES.c.event, CHANGES.c.value).where(
        CHANGES.c.event > before, CHANGES.c.field == "title", may_match(CHANGES.c.value)
    )
    return {number for number, text in reader.session.rows(declared.union_all(changed)) if names.normalize(text) == key}


def ever_in_series(reader: Reader, series: str, most: int) -> set[int] | None:
    """Return the resolved events that may be in a normalized series, or None if there are more than `most`."""
    stated = reader.session.rows(select(EVENTS.c.series).distinct())
    declared = EVENTS.c.series.in_([name for (name,) in stated if names.normalize(name) == series])
    moved = EVENTS.c.id.in_(select(CHANGES.c.event).where(CHANGES.c.field == "series"))
    is_resolved = select(RESOLUTIONS.c.seq).where(RESOLUTIONS.c.event == EVENTS.c.id).exists()
    numbers = reader.session.rows(select(EVENTS.c.id).where(declared | moved, is_resolved).limit(most + 1))
    return {number for (number,) in numbers} if len(numbers) <= most else None


def last_retractable_by(reader: Reader, is_author: Callable[[str], bool]) -> int | None:
    """Return the number of an author's last write that stands and is of a kind that can be retracted."""
    last_by_author = select(WRITES.c.author, func.max(WRITES.c.number)).group_by(WRITES.c.author)
    last_by_author = last_by_author.where(WRITES.c.command.not_in(rules.FINAL_COMMANDS), stands(WRITES.c.number))
    last, page_size = reader.head.write.number, 10
    while last > 0:
        page = last_by_author.where(WRITES.c.number.between(last - page_size + 1, last))
        if own := [number for author, number in reader.session.rows(page, size=reader.head.size) if is_author(author)]:
            return int(max(own))
        last, page_size = last - page_size, min(4 * page_size, CHUNK)
    return None


def known_keys(reader: Reader, keys: Collection[str]) -> set[str]:
    """Return those of some normalized names under which an event was declared, in a write that stands."""
    return {key for key, write in reader.matching(EVENTS.c.key, keys, "key", "write") if write not in reader.retracted}


def rename_keys(reader: Reader) -> set[str]:
    """Return every normalized name that an event was ever renamed to."""
    return {key for (key,) in reader.session.rows(select(CHANGES.c.key).where(IS_RENAME))}


def names_ending_with(reader: Reader, endings: Collection[str]) -> dict[str, str]:
    """Return, for each normalized ending that a standing event's name has as its last words, the first such name."""
    names_by_ending: dict[str, str] = {}
    lengths = set(map(len, endings))
    declared = select(EVENTS.c.key, EVENTS.c.name, EVENTS.c.write).order_by(EVENTS.c.id)
    for last in {ending[-1] for ending in endings}:
        for key, name, write in reader.session.rows(declared.where(EVENTS.c.key.endswith(last, autoescape=True))):
            for length in lengths:
                if key[-length:] in endings and write not in reader.retracted:
                    names_by_ending.setdefault(key[-length:], name)
    return names_by_ending


def unresolved(reader: Reader, between: tuple[int, int], most: int = 20_000) -> list[int]:
    """Return the newest events with no resolution that stands, and all that had one withdrawn, between two numbers."""
    is_resolved = STANDING_RESOLUTIONS.exists()
    never = select(EVENTS.c.id).where(EVENTS.c.id.between(*between), ~is_resolved).order_by(EVENTS.c.id.desc())
    withdrawn = select(RESOLUTIONS.c.event).where(
        RESOLUTIONS.c.outcome == WITHDRAWN, RESOLUTIONS.c.event.between(*between)
    )
    return [number for statement in (never.limit(most), withdrawn) for (number,) in reader.session.rows(statement)]


def forecaster_names(reader: Reader) -> dict[int, str]:
    """Return every forecaster's name by number."""
    return dict(reader.session.rows(select(FORECASTERS.c.id, FORECASTERS.c.name).order_by(FORECASTERS.c.id)))


def all_notes(reader: Reader) -> dict[int, str]:
    """Return every visible note of a forecast that is not empty, by entry number."""
    return _texts(reader, FORECASTS.c.note)


def standing_notes(reader: Reader, event: int) -> Rows:
    """Return the author, write and text of each visible standalone note that stands on an event, oldest first."""
    notes = reader.visible(NOTES)
    statement = (
        select(WRITES.c.author, notes.c.write, notes.c.note)
        .join_from(notes, WRITES, WRITES.c.number == notes.c.write)
        .where(notes.c.event == event, notes.c.write <= reader.head.write.number, stands(notes.c.write))
    )
    return reader.session.rows(statement.order_by(notes.c.seq), size=reader.head.size)


def resolution_reasons(reader: Reader) -> dict[int, str]:
    """Return every resolution's reason that is not empty, by entry number."""
    return _texts(reader, RESOLUTIONS.c.reason)


def _texts(reader: Reader, column: Column[str]) -> dict[int, str]:
    source = reader.visible(column.table)
    written = select(source.c.seq, source.c[column.name]).where(source.c[column.name] != "")
    chunks = (written.where(source.c.seq.between(*chunk)) for chunk in entry_ranges(0, reader.head.size))
    return {seq: text for chunk in chunks for seq, text in reader.session.rows(chunk)}


def with_forecasts(reader: Reader, events: Iterable[int]) -> set[int]:
    """Return those of these events that hold a visible forecast that stands."""
    forecasts = reader.matching(FORECASTS.c.event, events, "event", "write")
    return {event for event, write in forecasts if write not in reader.retracted}


def answers(reader: Reader, events: Collection[int]) -> list[Answer]:
    """Return who has forecasts that stand on these events, even hidden ones, in the order of their first."""
    statement = (
        select(FORECASTERS.c.name, FORECASTS.c.live)
        .join_from(FORECASTS, FORECASTERS, FORECASTS.c.forecaster == FORECASTERS.c.id)
        .where(FORECASTS.c.event.in_(events), is_within(FORECASTS, bindparam("size")), stands(FORECASTS.c.write))
        .group_by(FORECASTERS.c.name, FORECASTS.c.live)
        .order_by(func.min(FORECASTS.c.seq))
    )
    return [Answer(name, bool(live)) for name, live in reader.session.rows(statement, size=reader.head.size)]


def retractions(reader: Reader) -> dict[int, Retraction]:
    """Return the retraction of each write that was taken back, by that write's number."""
    statement = (
        select(RETRACTIONS.c.seq, RETRACTIONS.c.target, RETRACTIONS.c.reason, *WRITES.c[Write._fields])
        .join(WRITES, WRITES.c.number == RETRACTIONS.c.write)
        .where(RETRACTIONS.c.seq <= reader.head.size)
    )
    stored = reader.session.rows(statement)
    return {target: Retraction(seq, Write(*write), target, reason) for seq, target, reason, *write in stored}


def namesakes(reader: Reader, events: Iterable[int]) -> list[tuple[int, int]]:
    """Pair each of these events with each later one that was declared under the same name."""
    keys: dict[int, str] = dict(reader.matching(EVENTS.c.id, events, "id", "key"))
    numbers = defaultdict(list)
    for number, key in reader.matching(EVENTS.c.key, set(keys.values()), "id", "key"):
        numbers[key].append(number)
    return [(old, new) for old, key in keys.items() for new in sorted(numbers[key]) if new > old]
