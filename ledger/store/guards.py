"""Guard a new table with triggers and grants. They stop accidents; `verify` finds the rest."""

from sqlalchemy import Connection, text

_MESSAGE = "the ledger is append-only"


def append_only(connection: Connection, table: str) -> None:
    """Refuse changes to the rows of a table. A migration that rebuilds a table must call this again."""
    if connection.dialect.name == "sqlite":
        for action in ("update", "delete"):
            connection.exec_driver_sql(
                f"CREATE TRIGGER {table}_no_{action} BEFORE {action} ON {table} "
                f"BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"
            )
        return
    connection.exec_driver_sql(
        "CREATE OR REPLACE FUNCTION ledger_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE EXCEPTION '{_MESSAGE}'; END $$"
    )
    connection.exec_driver_sql(
        f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION ledger_refuse()"
    )


def copy_privileges(connection: Connection, model: str, table: str) -> None:
    """Give a PostgreSQL table the owner and the grants of another."""
    statements = connection.execute(
        text(f"""
            SELECT 'ALTER TABLE {table} OWNER TO ' || relowner::regrole::text
            FROM pg_class WHERE oid = '{model}'::regclass
            UNION ALL
            SELECT 'GRANT ' || privilege_type || ' ON {table} TO '
                || CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
                || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END
            FROM pg_class, aclexplode(relacl) WHERE oid = '{model}'::regclass
        """)
    )
    for statement in statements.scalars().all():
        connection.exec_driver_sql(statement.replace("%", "%%"))
