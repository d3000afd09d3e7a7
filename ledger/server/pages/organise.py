"""The organiser's desk, whose parts are in `desk/`, and the audit of it that members can read."""

from fastapi import APIRouter, Depends

from ledger.core.access import Right
from ledger.server.asking import Asker
from ledger.server.pages import audit
from ledger.server.pages.desk import amend, ask, people, resolve


async def _require_organiser(actor: Asker) -> None:
    """Operations require their own rights. This keeps a member from empty forms, too, and from errors about them."""
    actor.require(Right.AMEND)


router = APIRouter()
for part in (resolve, ask, amend, people):
    router.include_router(part.router, prefix="/organise", dependencies=[Depends(_require_organiser)])
router.include_router(audit.router)
