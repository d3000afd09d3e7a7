"""Say after a redirect what was done. The words travel in a cookie, so that no link can put them on a page."""

from http import HTTPStatus
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from ledger.server.asking import site_of

Tone = Literal["good", "warning"]

_SECONDS = 60
_MAX_BYTES = 1_200
"""Quoting can triple this, and browsers keep 4,096 bytes."""


class Notice(NamedTuple):
    """Words for the top of the next page."""

    text: str
    tone: Tone


def redirect(request: Request, target: str, text: str, tone: Tone = "good") -> Response:
    """Return a redirect to a page of this site, which will show `text` once."""
    encoded = text.encode(errors="replace")
    if len(encoded) > _MAX_BYTES:
        encoded = f"{encoded[:_MAX_BYTES].decode(errors='ignore')}…".encode()
    response = RedirectResponse(target, HTTPStatus.SEE_OTHER)
    _set_cookie(request, response, f"{tone}.{quote(encoded, safe='')}", _SECONDS)
    return response


def waiting(request: Request) -> Notice | None:
    """Return the notice that a redirect left for this request."""
    tone, _, text = request.cookies.get(_cookie_name(request), "").partition(".")
    if not text or request.method != "GET":
        return None
    return Notice(unquote(text), "good" if tone == "good" else "warning")


def forget(request: Request, response: Response) -> None:
    """Make the browser drop the notice that it sent, if any."""
    if _cookie_name(request) in request.cookies:
        _set_cookie(request, response, "", 0)


def _cookie_name(request: Request) -> str:
    return f"{site_of(request).cookie_name}-notice"


def _set_cookie(request: Request, response: Response, value: str, seconds: int) -> None:
    is_secure = site_of(request).settings.address.scheme == "https"
    response.set_cookie(_cookie_name(request), value, seconds, secure=is_secure, httponly=True, samesite="lax")
