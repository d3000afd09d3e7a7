"""Timestamp tokens."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from ledger.store.guards import append_only

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    big, binary = sa.BigInteger().with_variant(sa.Integer(), "sqlite"), sa.LargeBinary()
    columns: dict[str, Any] = {"size": big, "root": binary, "time": big, "saved": big, "authority": sa.Text()}
    op.create_table(
        "ledger_stamp",
        sa.Column("id", big, primary_key=True, autoincrement=False),
        *(
            sa.Column(name, kind, nullable=False)
            for name, kind in (columns | {"token": binary, "digest": binary}).items()
        ),
    )
    append_only(op.get_bind(), "ledger_stamp")
