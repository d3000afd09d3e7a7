"""Who was invited to a served ledger. Each invitation or revocation is a new row, and a name's last row holds."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, literal_column, select

from ledger.store.backend import Query, Session
from ledger.store.models import INVITATIONS


class Invitation(NamedTuple):
    """A row of the table. `digest` is the secret's hash; a revocation has neither that nor a role.

    `address` is the server's, as the link gave it. `after_write` is as in `Actor`.
    """

    id: int
    name: str
    key: str
    role: str
    digest: str
    address: str
    author: str
    recorded: int
    after_write: int


_LATER = INVITATIONS.alias()
_IN_FORCE = select(INVITATIONS).where(
    INVITATIONS.c.role != "",
    ~select(_LATER.c.id).where(_LATER.c.key == INVITATIONS.c.key, _LATER.c.id > INVITATIONS.c.id).exists(),
)
_WITH_DIGEST = Query(_IN_FORCE.where(INVITATIONS.c.digest == bindparam("digest")))
_LAST = select(INVITATIONS).order_by(INVITATIONS.c.id.desc()).limit(literal_column("1"))
_NEWEST = Query(_LAST)


def in_force(session: Session) -> list[Invitation]:
    """Return the invitations that were neither replaced nor revoked, by name."""
    return sorted((Invitation(*row) for row in session.rows(_IN_FORCE)), key=lambda invitation: invitation.key)


def with_digest(session: Session, digest: str) -> Invitation | None:
    """Return the invitation in force whose secret has a hash."""
    return next((Invitation(*row) for row in session.rows(_WITH_DIGEST, digest=digest)), None)


def last(session: Session, key: str | None = None) -> Invitation | None:
    """Return the newest row, or the newest for a normalized name."""
    statement = _NEWEST if key is None else _LAST.where(INVITATIONS.c.key == key)
    return next((Invitation(*row) for row in session.rows(statement)), None)


def append(session: Session, invitation: Invitation) -> None:
    """Add a row under the next number. The caller holds the lock."""
    number = (session.value(select(func.max(INVITATIONS.c.id))) or 0) + 1
    session.insert(INVITATIONS, [invitation._replace(id=number)])
