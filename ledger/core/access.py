"""Who may see and do what. Every operation has an actor, and this is the only place that knows the roles' rights."""

import getpass
import os
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from ledger.errors import NotAllowed

Role = Literal["owner", "organiser", "member", "visitor"]
INVITED_ROLES = ("member", "organiser")


class Right(Enum):
    """Something that not every role may do. The value completes the words "may not"."""

    READ_OPEN = "see questions that are still open"
    FORECAST = "forecast"
    FORECAST_AS_OTHERS = "make a live forecast in another's name"
    AMEND = "create, change, resolve or void events"
    IMPORT_HISTORY = "import history"
    RETRACT_OTHERS = "retract another's write"
    INVITE = "invite, revoke or list members"
    STAMP = "timestamp the record"
    READ_EVERYTHING = "read others' notes, or their forecasts before the cut-off"


RIGHTS: dict[Role, frozenset[Right]] = {
    "owner": frozenset(Right),
    "organiser": frozenset(
        {Right.READ_OPEN, Right.FORECAST, Right.AMEND, Right.IMPORT_HISTORY, Right.INVITE, Right.STAMP}
    ),
    "member": frozenset({Right.READ_OPEN, Right.FORECAST}),
    "visitor": frozenset(),
}
"""Whoever can open the database is its owner. The other roles are for those who reach it through someone else."""


@dataclass(frozen=True)
class Actor:
    """Who is asking. `name` is recorded as the author of their writes, and is their default forecaster.

    Whoever makes an invitation sees its secret. So one made by an organiser for someone else opens nothing private that
    was written in that name up to the write `after_write`.
    """

    name: str
    role: Role = "owner"
    after_write: int = 0

    def may(self, right: Right) -> bool:
        """Whether the actor's role has a right."""
        return right in RIGHTS[self.role]

    def require(self, right: Right) -> None:
        """Raise NotAllowed unless the actor's role has a right."""
        if not self.may(right):
            raise NotAllowed(f"{self.name or 'A visitor'} may not {right.value}.", "Ask an organiser.")


VISITOR = Actor("", "visitor")
"""Anyone who has not signed in to a public server."""


def local_user(name: str | None = None) -> Actor:
    """Return whoever runs this program, under a given name, else LEDGER_FORECASTER, else their login name."""
    try:
        return Actor((name or os.environ.get("LEDGER_FORECASTER") or getpass.getuser()).strip())
    except (KeyError, OSError):
        return Actor("")
