"""The one filter on what an actor may read. Every read of a table by a `Reader` selects from `Visibility.rows`."""

from collections.abc import Collection
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from sqlalchemy import Column, ColumnElement, FromClause, Select, Table, bindparam, case, literal, select

from ledger.core import names
from ledger.core.access import Actor
from ledger.core.secrecy import owns
from ledger.store.models import CHANGES, EVENTS, FORECASTERS, FORECASTS, NOTES, RESOLUTIONS, WRITES
from ledger.store.sql import STANDING_RESOLUTIONS

if TYPE_CHECKING:
    from ledger.store.reader import Reader


class Visibility:
    """What is left for someone who may not read everything.

    They get no other forecaster's forecast on an event that is still open, and nobody else's note. A forecast's note
    belongs to its forecaster, and any other note to the author of its write. They get no write's secret either, with
    which a hidden forecast could be guessed from its hash. What was written up to `Actor.after_write` is not their own.

    `present` reads everything as it is now, so a look at another time reveals nothing more.
    """

    def __init__(self, actor: Actor, present: "Reader") -> None:
        self._actor, self._key = actor, names.normalize(actor.name)
        self._present = present

    def rows(self, table: Table, events: Collection[int] | None = None) -> FromClause:
        """Return a table, or a query with the same columns that leaves out what is hidden.

        If `events` are given, it is right only for rows on those, and takes no work that grows with the ledger.
        """
        if table is FORECASTS:
            return _blanked(FORECASTS.c.note, self._is_own_forecast, "").where(~self.is_hidden(events)).subquery()
        if table is RESOLUTIONS:
            return _blanked(RESOLUTIONS.c.note, self._is_own_note(RESOLUTIONS, events), "").subquery()
        if table is NOTES:
            return select(NOTES).where(self._is_own_note(NOTES, events)).subquery()
        return _writes_without_secrets() if table is WRITES else table

    def is_hidden(self, events: Collection[int] | None = None) -> ColumnElement[bool]:
        """Return the condition that a forecast is another's, on an open event: any, or one of these families'."""
        still_open = self._all_open if events is None else self._present.open_events(events)
        return _is_among(FORECASTS.c.event, still_open) & ~self._is_own_forecast

    @cached_property
    def _all_open(self) -> set[int]:
        reader = self._present
        resolved = STANDING_RESOLUTIONS.where(RESOLUTIONS.c.seq <= reader.head.size)
        joined = select(CHANGES.c.event).where(CHANGES.c.target > 0)
        could_be_open = select(EVENTS.c.id).where(~resolved.exists()).union(joined)
        return reader.open_events(number for (number,) in reader.session.rows(could_be_open))

    @cached_property
    def _is_own_forecast(self) -> ColumnElement[bool]:
        spellings = self._present.matching(FORECASTERS.c.key, [self._key], "id")
        is_in_own_name = FORECASTS.c.forecaster.in_([number for (number,) in spellings])
        return is_in_own_name & (FORECASTS.c.write > self._actor.after_write)

    def _is_own_note(self, table: Table, events: Collection[int] | None) -> ColumnElement[bool]:
        """Return the condition that a row has a note, and that the actor is the author of its write."""
        noted = select(table.c.write).where(table.c.note != "")
        if events is not None:
            noted = noted.where(_is_among(table.c.event, events))
        authors = self._present.session.rows(select(WRITES.c.number, WRITES.c.author).where(WRITES.c.number.in_(noted)))
        return _is_among(table.c.write, [write for write, author in authors if owns(self._actor, author, write)])


def _is_among(column: Column[int], numbers: Collection[int]) -> ColumnElement[bool]:
    # The numbers are written into the statement, since there may be more than a database can bind.
    return column.in_(bindparam(None, list(numbers), expanding=True, literal_execute=True))


@cache
def _writes_without_secrets() -> FromClause:
    return _blanked(WRITES.c.secret, literal(False), b"").subquery()


def _blanked(private: Column[Any], is_shown: ColumnElement[bool], blank: object) -> Select[Any]:
    """Select a table's columns, with `blank` in the private one except where it `is_shown`."""
    shown = case((is_shown, private), else_=literal(blank, private.type)).label(private.name)
    return select(*(shown if column is private else column for column in private.table.c))
