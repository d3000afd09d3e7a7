"""Entry format 2: authors, numbers, more details, renames and notes.

Each new column has a default, so no row is rewritten and no trigger is dropped.
"""

import sqlalchemy as sa
from alembic import op

from ledger.store.guards import append_only, copy_privileges

revision = "0003"
down_revision = "0002"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
REFER_TO_WRITES = ("header", "event", "forecaster", "forecast", "resolution", "change", "retraction", "note")
LARGE_TABLES = {"event": (), "forecast": ("event", "forecaster"), "resolution": ("event",)}
"""Each with the tables that it refers to, besides that of writes."""


def add_texts(table: str, *names: str, default: str = "") -> None:
    for name in names:
        op.add_column(table, sa.Column(name, sa.Text(), nullable=False, server_default=default))


def add_partial_index(name: str, table: str, column: str, condition: str, method: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, [column], sqlite_where=where, postgresql_where=where, postgresql_using=method)


def upgrade() -> None:
    add_texts("ledger_write", "author")
    op.add_column("ledger_write", sa.Column("format", BIG, nullable=False, server_default=sa.text("1")))
    add_texts("ledger_event", "kind", default="categorical")
    add_texts("ledger_event", "unit", "opens", "due")
    op.add_column("ledger_event", sa.Column("rolling", sa.Boolean(), nullable=False, server_default=sa.false()))
    add_texts("ledger_forecast", "levels", "until")
    add_texts("ledger_resolution", "measured")
    add_texts("ledger_change", "key")
    add_partial_index("ix_ledger_change_key", "ledger_change", "key", "key <> ''", "hash")
    has_details = "kind <> 'categorical' OR opens <> '' OR due <> '' OR rolling"
    add_partial_index("ix_ledger_event_details", "ledger_event", "id", has_details, "btree")
    op.create_table(
        "ledger_note",
        sa.Column("seq", BIG, primary_key=True, autoincrement=False),
        sa.Column("write", BIG, sa.ForeignKey("ledger_write.number"), nullable=False),
        sa.Column("event", BIG, sa.ForeignKey("ledger_event.id"), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
    )
    op.create_index("ix_ledger_note_event", "ledger_note", ["event"])
    connection = op.get_bind()
    append_only(connection, "ledger_note")
    if connection.dialect.name == "postgresql":
        make_deferrable(connection)
        check_keys_by_statement(connection)
        copy_privileges(connection, "ledger_forecast", "ledger_note")


def make_deferrable(connection: sa.Connection) -> None:
    """Let a write's row be inserted after its entries. SQLite needs only `PRAGMA defer_foreign_keys` for that."""
    inspector = sa.inspect(connection)
    for table in REFER_TO_WRITES:
        for key in inspector.get_foreign_keys(f"ledger_{table}"):
            if key["constrained_columns"] == ["write"]:
                op.execute(f'ALTER TABLE ledger_{table} ALTER CONSTRAINT "{key["name"]}" DEFERRABLE')


def check_keys_by_statement(connection: sa.Connection) -> None:
    """Replace the large tables' foreign keys with triggers that refuse the same rows.

    PostgreSQL runs a query for each key of each row, which is three quarters of an import's time. These run one for
    each statement, and one at the commit for each write. What a row refers to can never be changed or deleted.
    """
    refuse = "RAISE foreign_key_violation USING MESSAGE = 'a row of ' || TG_TABLE_NAME || ' breaks a foreign key'"
    function = "RETURNS trigger LANGUAGE plpgsql AS"
    op.execute(f"""
        CREATE OR REPLACE FUNCTION ledger_require_write() {function} $$ BEGIN
            IF NOT EXISTS (SELECT FROM ledger_write WHERE number = NEW.write) THEN {refuse}; END IF;
            RETURN NULL;
        END $$
    """)
    for table, parents in LARGE_TABLES.items():
        for key in sa.inspect(connection).get_foreign_keys(f"ledger_{table}"):
            op.execute(f'ALTER TABLE ledger_{table} DROP CONSTRAINT "{key["name"]}"')
        # A setting of the transaction remembers the last write for which a check was queued.
        op.execute(f"""
            CREATE CONSTRAINT TRIGGER ledger_{table}_has_write AFTER INSERT ON ledger_{table} DEFERRABLE FOR EACH ROW
            WHEN (CASE WHEN current_setting('ledger.write', true) = NEW.write::text THEN false
                  ELSE set_config('ledger.write', NEW.write::text, true) <> '' END)
            EXECUTE FUNCTION ledger_require_write()
        """)
        for parent in parents:
            op.execute(f"""
                CREATE OR REPLACE FUNCTION ledger_require_{parent}() {function} $$ BEGIN
                    IF EXISTS (
                        SELECT FROM (SELECT DISTINCT {parent} AS id FROM added) AS wanted
                        WHERE (SELECT id FROM ledger_{parent} WHERE id = wanted.id) IS NULL OFFSET 0
                    ) THEN {refuse}; END IF;
                    RETURN NULL;
                END $$
            """)
            op.execute(f"""
                CREATE TRIGGER ledger_{table}_has_{parent} AFTER INSERT ON ledger_{table}
                REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION ledger_require_{parent}()
            """)
