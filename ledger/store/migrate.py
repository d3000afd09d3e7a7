"""Upgrade the schema, or build it revision by revision. This is the only user of alembic."""

import threading

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from ledger import packaged
from ledger.errors import StorageError
from ledger.store.backend import Session
from ledger.store.models import REVISION, VERSION_TABLE
from ledger.wording import quoted

_ONE_AT_A_TIME = threading.Lock()
"""Alembic keeps its context in module globals."""


def config() -> Config:
    """Return Alembic's settings."""
    settings = Config(attributes={"version_table": VERSION_TABLE})
    settings.set_main_option("script_location", str(packaged.folder("migrations")).replace("%", "%%"))
    return settings


def require_known(revision: str, name: str) -> None:
    """Refuse a schema that no migration here leads on from."""
    if revision not in {script.revision for script in ScriptDirectory.from_config(config()).walk_revisions()}:
        raise StorageError(
            f"{name} has schema {quoted(revision)}, from a newer version of ledger; this one reads up to {REVISION}.",
            "It was left untouched. Install the newer version.",
        )


def upgrade(session: Session, revision: str = REVISION) -> None:
    """Bring the schema up to a revision, inside the caller's transaction."""
    settings = config()
    settings.attributes["connection"] = session.connection
    with _ONE_AT_A_TIME:
        command.upgrade(settings, revision)
