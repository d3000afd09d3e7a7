"""The tables. Absent text is empty, never NULL; a test holds these equal to the migrations.

The columns with defaults came with entry format 2. A transaction may defer the foreign keys to a write, with
`SET CONSTRAINTS` on PostgreSQL and `PRAGMA defer_foreign_keys` on SQLite, and so insert the write's own row last.
On PostgreSQL, triggers check the keys of events, forecasts and resolutions, a statement at a time.
"""

from typing import Any

from sqlalchemy import BigInteger, Index, Integer, MetaData, Table, Text, false, text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from ledger.core.entries import CATEGORICAL

REVISION = "0004"
VERSION_TABLE = "ledger_version"

IS_RENAME = text("key <> ''")
HAS_DETAILS = text(f"kind <> '{CATEGORICAL}' OR opens <> '' OR due <> '' OR rolling")
"""The conditions of the partial indexes on changes and events. A query must repeat one exactly to use its index."""

_BIG: Any = BigInteger().with_variant(Integer(), "sqlite")


def _key() -> Any:
    return Field(primary_key=True, sa_type=_BIG, sa_column_kwargs={"autoincrement": False})


def _number(refers_to: str | None = None, *, index: bool = False) -> Any:
    return Field(sa_type=_BIG, foreign_key=refers_to, index=index)


def _text(default: str | None = None) -> Any:
    return Field(sa_type=Text, sa_column_kwargs={"server_default": default})


def _partial_index(name: str, column: str, condition: Any, method: str) -> Index:
    return Index(name, column, sqlite_where=condition, postgresql_where=condition, postgresql_using=method)


class Row(SQLModel, registry=registry(metadata=MetaData())):
    """Keeps these tables apart from those of any program that imports the ledger."""

    model_config = {"defer_build": True}


class WriteRow(Row, table=True):
    __tablename__ = "ledger_write"
    number: int = _key()
    recorded: int = _number()
    command: str = _text()
    size: int = _number()
    source: str = _text()
    secret: bytes
    frontier: bytes
    digest: bytes
    author: str = _text("")
    format: int = Field(sa_type=_BIG, sa_column_kwargs={"server_default": text("1")})


class _EntryRow(Row):
    seq: int = _key()
    write: int = _number("ledger_write.number")


class _EventEntryRow(_EntryRow):
    event: int = _number("ledger_event.id", index=True)


class HeaderRow(_EntryRow, table=True):
    __tablename__ = "ledger_header"
    id: str = _text()
    zone: str = _text()
    metric: str = _text()


class EventRow(Row, table=True):
    __tablename__ = "ledger_event"
    __table_args__ = (
        Index("ix_ledger_event_key", "key", postgresql_using="hash"),
        _partial_index("ix_ledger_event_details", "id", HAS_DETAILS, "btree"),
    )
    seq: int = _number(index=True)
    write: int = _number("ledger_write.number")
    id: int = _key()
    name: str = _text()
    key: str = _text()
    outcomes: str = _text()
    ordered: bool
    title: str = _text()
    closes: str = _text()
    series: str = _text()
    cluster: str = _text()
    tags: str = _text()
    kind: str = _text(CATEGORICAL)
    unit: str = _text("")
    opens: str = _text("")
    due: str = _text("")
    rolling: bool = Field(sa_column_kwargs={"server_default": false()})


class ForecasterRow(Row, table=True):
    __tablename__ = "ledger_forecaster"
    __table_args__ = (Index("ix_ledger_forecaster_key", "key", postgresql_using="hash"),)
    id: int = _key()
    write: int = _number("ledger_write.number")
    name: str = _text()
    key: str = _text()


class ForecastRow(_EntryRow, table=True):
    __tablename__ = "ledger_forecast"
    __table_args__ = (Index("ix_ledger_forecast_answer", "event", "forecaster", "seq"),)
    event: int = _number("ledger_event.id")
    forecaster: int = _number("ledger_forecaster.id")
    live: bool
    chances: str = _text()
    devig: str = _text()
    published: str = _text()
    note: str = _text()
    levels: str = _text("")
    until: str = _text("")


class ResolutionRow(_EventEntryRow, table=True):
    __tablename__ = "ledger_resolution"
    outcome: str = _text()
    live: bool
    known: str = _text()
    reason: str = _text()
    note: str = _text()
    measured: str = _text("")


class ChangeRow(_EventEntryRow, table=True):
    __tablename__ = "ledger_change"
    __table_args__ = (_partial_index("ix_ledger_change_key", "key", IS_RENAME, "hash"),)
    field: str = _text()
    value: str = _text()
    target: int = _number(index=True)
    reason: str = _text()
    key: str = _text("")  # The new name of a rename, normalized.


class NoteRow(_EventEntryRow, table=True):
    __tablename__ = "ledger_note"
    note: str = _text()


class RetractionRow(_EntryRow, table=True):
    __tablename__ = "ledger_retraction"
    target: int = _number("ledger_write.number", index=True)
    reason: str = _text()


class StampRow(Row, table=True):
    __tablename__ = "ledger_stamp"
    id: int = _key()
    size: int = _number()
    root: bytes
    time: int = _number()
    saved: int = _number()
    authority: str = _text()
    token: bytes
    digest: bytes


class InvitationRow(Row, table=True):
    __tablename__ = "ledger_invitation"
    __table_args__ = (
        Index("ix_ledger_invitation_key", "key", postgresql_using="hash"),
        Index("ix_ledger_invitation_digest", "digest", postgresql_using="hash"),
    )
    id: int = _key()
    name: str = _text()
    key: str = _text()
    role: str = _text()
    digest: str = _text()
    address: str = _text()
    author: str = _text()
    recorded: int = _number()
    after_write: int = _number()


def _table(name: str) -> Table:
    return Row.metadata.tables[f"ledger_{name}"]


WRITES, HEADER, EVENTS, FORECASTERS = map(_table, ("write", "header", "event", "forecaster"))
FORECASTS, RESOLUTIONS, CHANGES = map(_table, ("forecast", "resolution", "change"))
NOTES, RETRACTIONS, STAMPS, INVITATIONS = map(_table, ("note", "retraction", "stamp", "invitation"))
ENTRY_TABLES = (HEADER, EVENTS, FORECASTS, RESOLUTIONS, CHANGES, NOTES, RETRACTIONS)
"""The tables that hold entries, in an order that meets the foreign keys."""
