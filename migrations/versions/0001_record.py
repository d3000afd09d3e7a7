"""The record: writes and their entries."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from ledger.store.guards import append_only

revision = "0001"
down_revision = None

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def key(name: str) -> sa.Column[int]:
    return sa.Column(name, BIG, primary_key=True, autoincrement=False)


def number(name: str, refers_to: str = "") -> sa.Column[int]:
    return sa.Column(name, BIG, *[sa.ForeignKey(refers_to)] if refers_to else [], nullable=False)


def texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False)


def write() -> sa.Column[int]:
    return number("write", "ledger_write.number")


def about_event() -> list[sa.Column[int]]:
    return [key("seq"), write(), number("event", "ledger_event.id")]


def upgrade() -> None:
    hashes = [sa.Column(name, sa.LargeBinary(), nullable=False) for name in ("secret", "frontier", "digest")]
    tables: dict[str, list[sa.Column[Any]]] = {
        "write": [key("number"), number("recorded"), *texts("command"), number("size"), *texts("source"), *hashes],
        "header": [key("seq"), write(), *texts("id", "zone", "metric")],
        "event": [
            number("seq"),
            write(),
            key("id"),
            *texts("name", "key", "outcomes"),
            flag("ordered"),
            *texts("title", "closes", "series", "cluster", "tags"),
        ],
        "forecaster": [key("id"), write(), *texts("name", "key")],
        "forecast": [
            *about_event(),
            number("forecaster", "ledger_forecaster.id"),
            flag("live"),
            *texts("chances", "devig", "published", "note"),
        ],
        "resolution": [*about_event(), *texts("outcome"), flag("live"), *texts("known", "reason", "note")],
        "change": [*about_event(), *texts("field", "value"), number("target"), *texts("reason")],
        "retraction": [key("seq"), write(), number("target", "ledger_write.number"), *texts("reason")],
    }
    for name, columns in tables.items():
        op.create_table(f"ledger_{name}", *columns)
        append_only(op.get_bind(), f"ledger_{name}")
    for name, column in (("event", "seq"), ("forecast", "event"), ("resolution", "event"), ("change", "event")):
        op.create_index(f"ix_ledger_{name}_{column}", f"ledger_{name}", [column])
    op.create_index("ix_ledger_change_target", "ledger_change", ["target"])
    for name in ("event", "forecaster"):
        op.create_index(f"ix_ledger_{name}_key", f"ledger_{name}", ["key"], postgresql_using="hash")
