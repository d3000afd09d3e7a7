"""Choose the zone that times are shown in. The choice is a cookie, and the ledger never sees it."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from ledger.core import times
from ledger.server.asking import Asker
from ledger.server.pages import notices, zones
from ledger.server.pages.rendering import page

router = APIRouter()

_COOKIE_SECONDS = 400 * 24 * 3_600
_AREAS = ("Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific", "UTC")
"""The other names are aliases and bare offsets."""


@router.get("/zone")
def choose_zone(request: Request, actor: Asker, name: str | None = None) -> Response:
    """Show the list of zones, or keep the one named. An empty name goes back to the device's.

    This is a GET because visitors may not POST. A link from another site only shows the list.
    """
    if name is None or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        return page(request, "zone.html", names=sorted(filter(_is_listed, zones.zone_names())))
    if name and name not in zones.zone_names():
        names = sorted(filter(_is_listed, zones.zone_names()))
        return page(request, "zone.html", HTTPStatus.UNPROCESSABLE_ENTITY, names=names, unknown=name)
    label = zones.ReaderZone(times.zone_named(name), is_own=True).label if name else "your device's zone"
    response = notices.redirect(request, "/" if actor.name else "/questions", f"Times are now shown in {label}.")
    response.set_cookie(zones.CHOSEN_COOKIE, name, _COOKIE_SECONDS if name else 0, httponly=True, samesite="lax")
    return response


def _is_listed(name: str) -> bool:
    return name.startswith(_AREAS)
