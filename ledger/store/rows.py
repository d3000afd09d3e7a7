"""Entries to table rows and back."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from sqlalchemy import Table

from ledger.core import encoding, names
from ledger.core.entries import (
    Change,
    Declaration,
    Entry,
    Forecast,
    Header,
    Resolution,
    Retraction,
    Write,
    WriteRecord,
    make_forecast,
)
from ledger.errors import DamagedLedger
from ledger.store import models
from ledger.store.backend import Rows

FLAGS = {0: False, 1: True}
"""A stored flag that is neither raises KeyError."""

_TABLES = {
    Header: models.HEADER,
    Declaration: models.EVENTS,
    Forecast: models.FORECASTS,
    Resolution: models.RESOLUTIONS,
    Change: models.CHANGES,
    Retraction: models.RETRACTIONS,
}


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Report a cell that no write could have made as damage."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        message = f"{name} is damaged: a row cannot be read ({type(error).__name__}: {str(error)[:100]})."
        raise DamagedLedger(message, "Run `ledger verify`, and restore a backup.") from error


@lru_cache(maxsize=4096)
def outcomes_from(text: str) -> tuple[str, ...]:
    """An event's stored outcomes."""
    return tuple(json.loads(text))


@lru_cache(maxsize=4096)
def tags_from(text: str) -> names.Tags:
    """An event's stored tags."""
    return tuple(json.loads(text).items())


def seal_from(row: tuple[Any, ...]) -> WriteRecord:
    """A row of the writes table."""
    return WriteRecord(Write(*row[:3]), *row[3:])


def of_entries(entries: Sequence[Entry], forecasters: Mapping[str, int]) -> dict[Table, Rows]:
    """The rows for entries of one write, table by table."""
    write = entries[0].write.number
    found: dict[Table, Rows] = {table: [] for table in models.ENTRY_TABLES}
    forecasts = found[models.FORECASTS]
    for entry in entries:
        if isinstance(entry, Forecast):
            seq, _, event, _, forecaster, live, values, devig, published, note = entry[:10]
            # Python's sqlite3 binds a plain int at once, but looks for an adapter for each bool.
            forecasts.append((seq, write, event, forecasters[forecaster], +live, values, devig, published, note))
            continue
        rest: tuple[Any, ...]
        if isinstance(entry, Declaration):
            outcomes, tags = encoding.outcomes_text(entry.outcomes), encoding.tags_text(entry.tags)
            rest = (entry.event, entry.name, names.normalize(entry.name), outcomes, +entry.ordered, *entry[6:10], tags)
        elif isinstance(entry, Resolution):
            rest = (entry.event, entry.outcome, +entry.live, *entry[6:9])
        elif isinstance(entry, Change):
            rest = (entry.event, *entry[4:])
        else:
            rest = entry[2:]
        found[_TABLES[type(entry)]].append((entry.seq, write, *rest))
    return found


def to_entries(
    table: Table, rows: Rows, writes: Mapping[int, Write], events: Mapping[int, str], forecasters: Mapping[int, str]
) -> Sequence[Entry]:
    """The entries in rows of one table, given the names behind their numbers."""
    if table is models.FORECASTS:
        return [
            make_forecast(
                (seq, writes[at], event, events[event], forecasters[by], FLAGS[live], values, devig, when, note, "", "")
            )
            for seq, at, event, by, live, values, devig, when, note in rows
        ]
    if table is models.EVENTS:
        return [
            Declaration(
                seq, writes[write], event, name, outcomes_from(outcomes), FLAGS[ordered], title, closes, series,
                cluster, tags_from(tags),
            )
            for seq, write, event, name, _, outcomes, ordered, title, closes, series, cluster, tags in rows
        ]  # fmt: skip
    if table is models.RESOLUTIONS:
        return [
            Resolution(seq, writes[write], event, events[event], outcome, FLAGS[live], known, reason, note)
            for seq, write, event, outcome, live, known, reason, note in rows
        ]
    if table is models.CHANGES:
        return [Change(seq, writes[write], event, events[event], *rest) for seq, write, event, *rest in rows]
    kind = Header if table is models.HEADER else Retraction
    return [kind(seq, writes[write], *rest) for seq, write, *rest in rows]
