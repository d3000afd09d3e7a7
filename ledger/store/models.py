"""The tables. Absent text is empty, never NULL; a test holds these equal to the migrations."""

from typing import Any

from sqlalchemy import BigInteger, Index, Integer, MetaData, Table, Text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

REVISION = "0002"
VERSION_TABLE = "ledger_version"

_BIG: Any = BigInteger().with_variant(Integer(), "sqlite")


def _key() -> Any:
    return Field(primary_key=True, sa_type=_BIG, sa_column_kwargs={"autoincrement": False})


def _number(refers_to: str | None = None, *, index: bool = False) -> Any:
    return Field(sa_type=_BIG, foreign_key=refers_to, index=index)


def _text() -> Any:
    return Field(sa_type=Text)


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
    __table_args__ = (Index("ix_ledger_event_key", "key", postgresql_using="hash"),)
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


class ForecasterRow(Row, table=True):
    __tablename__ = "ledger_forecaster"
    __table_args__ = (Index("ix_ledger_forecaster_key", "key", postgresql_using="hash"),)
    id: int = _key()
    write: int = _number("ledger_write.number")
    name: str = _text()
    key: str = _text()


class ForecastRow(_EventEntryRow, table=True):
    __tablename__ = "ledger_forecast"
    forecaster: int = _number("ledger_forecaster.id")
    live: bool
    chances: str = _text()
    devig: str = _text()
    published: str = _text()
    note: str = _text()


class ResolutionRow(_EventEntryRow, table=True):
    __tablename__ = "ledger_resolution"
    outcome: str = _text()
    live: bool
    known: str = _text()
    reason: str = _text()
    note: str = _text()


class ChangeRow(_EventEntryRow, table=True):
    __tablename__ = "ledger_change"
    field: str = _text()
    value: str = _text()
    target: int = _number(index=True)
    reason: str = _text()


class RetractionRow(_EntryRow, table=True):
    __tablename__ = "ledger_retraction"
    target: int = _number("ledger_write.number")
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


def _table(name: str) -> Table:
    return Row.metadata.tables[f"ledger_{name}"]


WRITES, HEADER, EVENTS, FORECASTERS = map(_table, ("write", "header", "event", "forecaster"))
FORECASTS, RESOLUTIONS, CHANGES = map(_table, ("forecast", "resolution", "change"))
RETRACTIONS, STAMPS = map(_table, ("retraction", "stamp"))
ENTRY_TABLES = (HEADER, EVENTS, FORECASTS, RESOLUTIONS, CHANGES, RETRACTIONS)
"""In an order that meets the foreign keys."""
