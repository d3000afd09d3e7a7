"""The standings: who leads, and whether that is more than luck."""

from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from ledger.core import names
from ledger.core.access import VISITOR, Right
from ledger.operations.paging import Paging
from ledger.server import settings
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages.rendering import page
from ledger.server.pages.standings_boards import Basis, Boards, boards
from ledger.wording import quoted

router = APIRouter()


@router.get("/standings")
async def standings(
    request: Request,
    site: ThisSite,
    actor: Asker,
    basis: Basis | None = None,
    season: str = "",
    tag: str = "",
    number: Annotated[int, Query(alias="page", ge=1)] = 1,
) -> Response:
    """Show the standings. They are the same for everyone, so they are worked out once, as a visitor."""

    async def calculated(basis: Basis, where: dict[str, str]) -> Boards:
        return await site.calculator.run(boards, VISITOR, basis, where)

    shown_basis = basis or "live"
    whole = await calculated(shown_basis, {})
    # Only someone alone with their ledger gets history unasked. In a league it must not pass for the standings.
    if not basis and not whole.boards and whole.has_history and actor.may(Right.READ_EVERYTHING):
        shown_basis = "history"
        whole = await calculated(shown_basis, {})

    where, faults = _narrowing(whole, season, tag)
    shown = (await calculated(shown_basis, where) if where else whole).boards if not faults else []
    longest = max((len(board.places) for board in shown), default=0)
    own_key = names.normalize(actor.name)
    return page(
        request,
        "standings.html",
        HTTPStatus.UNPROCESSABLE_ENTITY if faults else HTTPStatus.OK,
        whole=whole,
        boards=shown,
        own_places=[next((place for place in board.places if place.key == own_key), None) for board in shown],
        basis=shown_basis,
        season=season,
        tag=tag,
        faults=faults,
        paging=Paging.nearest(number, settings.STANDINGS_ROWS, longest),
        pages_address=f"/standings?{urlencode({'basis': shown_basis, 'season': season, 'tag': tag})}&page=",
    )


def _narrowing(whole: Boards, season: str, tag: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the keys' values that were chosen, and the fault in each field that holds something not on offer.

    Nothing else reaches the report, whose errors would name open questions' tags, and which is costly to make.
    """
    where, faults = {}, {}
    if season in whole.seasons:
        where["season"] = season
    elif season:
        faults["season"] = f"{quoted(season)} is not one of the seasons here."
    offered = {f"{key}={value}": {key: value} for key, values in whole.tags.items() for value in values} if tag else {}
    if tag in offered:
        where |= offered[tag]
    elif tag:
        faults["tag"] = f"{quoted(tag)} is not one of the series or tags here."
    return where, faults
