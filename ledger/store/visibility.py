"""The one filter on what an actor may read. Every read of a table by a `Reader` selects from `Visibility.rows`."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from sqlalchemy import Column, ColumnElement, FromClause, Select, Table, bindparam, case, literal, select

from ledger.core import names
from ledger.store.models import CHANGES, EVENTS, FORECASTERS, FORECASTS, NOTES, RESOLUTIONS, RETRACTIONS, WRITES

if TYPE_CHECKING:
    from ledger.store.reader import Reader


class Visibility:
    """What is left for someone who may not read everything.

    They get no other forecaster's forecast on an event that is still open, and nobody else's note. A forecast's note
    belongs to its forecaster, and any other note to the author of its write. They get no write's secret either, with
    which a hidden forecast could be guessed from its hash.

    `present` reads everything as it is now, so a look at another time reveals nothing more.
    """

    def __init__(self, name: str, present: "Reader") -> None:
        self._key = names.normalize(name)
        self._present = present

    def rows(self, table: Table) -> FromClause:
        """Return a table, or a query with the same columns that leaves out what is hidden."""
        if table is FORECASTS:
            return _blanked(FORECASTS.c.note, self._is_own_forecast, "").where(~self.is_hidden_forecast).subquery()
        if table is RESOLUTIONS:
            return _blanked(RESOLUTIONS.c.note, self._is_own_write(RESOLUTIONS), "").subquery()
        if table is NOTES:
            return select(NOTES).where(self._is_own_write(NOTES)).subquery()
        if table is WRITES:
            return _blanked(WRITES.c.secret, literal(False), b"").subquery()
        return table

    @cached_property
    def is_hidden_forecast(self) -> ColumnElement[bool]:
        """The condition that a row of the forecasts is another's, on an event that is still open."""
        reader = self._present
        retracted = select(RETRACTIONS.c.target)
        resolved = select(RESOLUTIONS.c.seq).where(
            RESOLUTIONS.c.event == EVENTS.c.id,
            RESOLUTIONS.c.seq <= reader.head.size,
            RESOLUTIONS.c.write.not_in(retracted),
        )
        joined = select(CHANGES.c.event).where(CHANGES.c.target > 0)
        could_be_open = select(EVENTS.c.id).where(~resolved.exists()).union(joined)
        state = reader.state([number for (number,) in reader.session.rows(could_be_open)], forecasts=False)
        still_open = [number for number, event in state.events.items() if state.owner(event).is_open(reader.now)]
        # The numbers are written into the statement, since there may be more than a database can bind.
        on_open_event = FORECASTS.c.event.in_(bindparam(None, still_open, expanding=True, literal_execute=True))
        return on_open_event & ~self._is_own_forecast

    @cached_property
    def _is_own_forecast(self) -> ColumnElement[bool]:
        spellings = self._present.matching(FORECASTERS.c.key, [self._key], "id")
        return FORECASTS.c.forecaster.in_([number for (number,) in spellings])

    @cached_property
    def _own_spellings(self) -> list[str]:
        authors = self._present.session.rows(select(WRITES.c.author).distinct())
        return [author for (author,) in authors if author and names.normalize(author) == self._key]

    def _is_own_write(self, table: Table) -> ColumnElement[bool]:
        author = select(WRITES.c.author).where(WRITES.c.number == table.c.write).scalar_subquery()
        return author.in_(self._own_spellings)


def _blanked(private: Column[Any], is_shown: ColumnElement[bool], blank: object) -> Select[Any]:
    """Select a table's columns, with `blank` in the private one except where it `is_shown`."""
    shown = case((is_shown, private), else_=literal(blank, private.type)).label(private.name)
    return select(*(shown if column is private else column for column in private.table.c))
