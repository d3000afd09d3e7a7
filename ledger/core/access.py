"""Who may see and do what. Every operation has an actor, and this is the only place that knows the roles' rights."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from ledger.errors import NotAllowed

Role = Literal["owner", "organiser", "member", "visitor"]


class Right(Enum):
    """Something that not every role may do. The value completes the words "may not"."""

    FORECAST = "forecast"
    FORECAST_AS_OTHERS = "make a live forecast in another's name"
    AMEND = "create, change, resolve or void events"
    IMPORT_HISTORY = "import history"
    RETRACT_OTHERS = "retract another's write"
    STAMP = "timestamp the record"
    READ_EVERYTHING = "read others' notes, or their forecasts before the cut-off"


RIGHTS: dict[Role, frozenset[Right]] = {
    "owner": frozenset(Right),
    "organiser": frozenset({Right.FORECAST, Right.AMEND, Right.IMPORT_HISTORY, Right.STAMP}),
    "member": frozenset({Right.FORECAST}),
    "visitor": frozenset(),
}
"""Whoever can open the database is its owner. The other roles are for those who reach it through someone else."""


@dataclass(frozen=True)
class Actor:
    """Who is asking. `name` is recorded as the author of their writes, and is their default forecaster."""

    name: str
    role: Role = "owner"

    def may(self, right: Right) -> bool:
        """Whether the actor's role has a right."""
        return right in RIGHTS[self.role]

    def require(self, right: Right) -> None:
        """Raise NotAllowed unless the actor's role has a right."""
        if not self.may(right):
            raise NotAllowed(f"{self.name or 'A visitor'} may not {right.value}.", "Ask an organiser.")
