"""What a route needs to know of its request: the site, and who is asking. What they may do is in `core/access.py`."""

from typing import Annotated

from fastapi import Depends, Request

from ledger.core.access import VISITOR, Actor
from ledger.errors import NotSignedIn
from ledger.server.site import Site


def site_of(request: Request) -> Site:
    """Return the site that a request came to."""
    site: Site = request.app.state.site
    return site


def signed_in(request: Request) -> Actor | None:
    """Return the holder of the request's token or cookie, whom `Gate` looked up."""
    return request.scope.get("actor")


def not_signed_in() -> NotSignedIn:
    """Return the error for someone with no secret, or with one that has ended."""
    hint = "Open your invitation link, or put its last part in LEDGER_TOKEN. An organiser can make you a new one."
    return NotSignedIn("You are not signed in, or your invitation was replaced or revoked.", hint)


# These are async so that FastAPI calls them without a thread.
async def _site(request: Request) -> Site:
    return site_of(request)


async def _actor(request: Request) -> Actor:
    if actor := signed_in(request):
        return actor
    if site_of(request).settings.public and "authorization" not in request.headers:
        return VISITOR
    raise not_signed_in()


ThisSite = Annotated[Site, Depends(_site)]
Asker = Annotated[Actor, Depends(_actor)]
"""Whoever signed in, or a visitor if the site is public. Anyone else is refused."""
