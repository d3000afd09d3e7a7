"""Sign in with an invitation link, and sign out."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ledger.errors import NotSignedIn
from ledger.server.asking import ThisSite
from ledger.server.pages.rendering import failure_page, page
from ledger.server.site import Site

router = APIRouter()

_COOKIE_SECONDS = 400 * 24 * 3_600
"""The longest that browsers keep one."""


@router.get("/join/{secret}")
def offer(request: Request, site: ThisSite, secret: str) -> Response:
    """Show the button that signs in, so that a chat program's preview of the link does not."""
    if site.spend_opening_secret(secret):
        return _signed_in(site, site.host_secret)
    invited = site.holder_of(secret)
    return page(request, "join.html", invited=invited) if invited else _dead_link(request)


@router.post("/join/{secret}")
def join(request: Request, site: ThisSite, secret: str) -> Response:
    """Sign in. The cookie holds the secret itself, so a session ends when its invitation does."""
    return _signed_in(site, secret) if site.holder_of(secret) else _dead_link(request)


@router.post("/sign-out")
def sign_out(request: Request, site: ThisSite) -> Response:
    """Sign this browser out."""
    request.scope["actor"] = None
    response = page(request, "signed_out.html")
    _set_cookie(response, site, "", 0)
    return response


def _signed_in(site: Site, secret: str) -> Response:
    response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
    _set_cookie(response, site, secret, _COOKIE_SECONDS)
    return response


def _set_cookie(response: Response, site: Site, secret: str, seconds: int) -> None:
    is_secure = site.settings.address.scheme == "https"
    response.set_cookie(site.cookie_name, secret, seconds, secure=is_secure, httponly=True, samesite="lax")


def _dead_link(request: Request) -> Response:
    error = NotSignedIn("This link was replaced or revoked, or is incomplete.", "Ask an organiser for a new one.")
    return failure_page(request, error, HTTPStatus.UNAUTHORIZED)
