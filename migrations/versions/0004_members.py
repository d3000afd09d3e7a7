"""Invitations to a served ledger, which are outside the hashed record, and the indexes that a single write needs."""

import sqlalchemy as sa
from alembic import op

from ledger.store.guards import append_only, copy_privileges

revision = "0004"
down_revision = "0003"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "ledger_invitation",
        sa.Column("id", BIG, primary_key=True, autoincrement=False),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("name", "key", "role", "digest", "address", "author")
        ),
        *(sa.Column(name, BIG, nullable=False) for name in ("recorded", "after_write")),
    )
    for column in ("key", "digest"):
        op.create_index(f"ix_ledger_invitation_{column}", "ledger_invitation", [column], postgresql_using="hash")
    op.drop_index("ix_ledger_forecast_event", "ledger_forecast")
    op.create_index("ix_ledger_forecast_answer", "ledger_forecast", ["event", "forecaster", "seq"])
    op.create_index("ix_ledger_retraction_target", "ledger_retraction", ["target"])
    connection = op.get_bind()
    append_only(connection, "ledger_invitation")
    if connection.dialect.name == "postgresql":
        # Those who may append forecasts may not invite, so the grants are those of a table that they only read.
        copy_privileges(connection, "ledger_header", "ledger_invitation")
