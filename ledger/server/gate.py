"""What every request passes before its body is read: who sent it, from where, and how often."""

from http import HTTPStatus

from fastapi import Request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.errors import LedgerError, OverLimit
from ledger.server import failures, settings
from ledger.server.asking import not_signed_in, signed_in
from ledger.server.site import Site

_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_SIGNING_PATHS = ("/join/", "/sign-out")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
"""Charts place their marks with style attributes."""


class Gate:
    """Middleware that signs a request in or refuses it, and adds the headers that guard browsers."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._headers = [(name.encode(), value.encode()) for name, value in _guarding_headers(site).items()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = {name for name, _ in message["headers"]}
                message["headers"] = [*message["headers"], *(pair for pair in self._headers if pair[0] not in given)]
            await send(message)

        request = Request(scope)
        try:
            if secret := self._secret(request):
                scope["actor"] = await self._site.sign_in(secret)
            self._count(request)
            if request.method not in _READING_METHODS:
                self._check_write(request)
        except (LedgerError, HTTPException) as failure:
            return await failures.respond(request, failure)(scope, receive, send_guarded)
        return await self._app(scope, receive, send_guarded)

    def _secret(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else request.cookies.get(self._site.cookie_name, "")

    def _count(self, request: Request) -> None:
        if actor := signed_in(request):
            limit, sender = settings.REQUESTS_A_MINUTE, ("person", actor.name)
        else:
            limit, sender = (
                settings.STRANGERS_REQUESTS_A_MINUTE,
                ("address", request.client.host if request.client else ""),
            )
        if not self._limiter.hit(RateLimitItemPerMinute(limit), *sender):
            raise OverLimit(f"You sent over {limit:,} requests in a minute.", "Wait a little, or import a file.")

    def _check_write(self, request: Request) -> None:
        """A browser says where a request comes from. A program says nothing, and has no cookie to be misused."""
        sent_from, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        own_origins = (None, str(self._site.settings.address), f"http://{request.headers.get('host')}")
        if not (sent_from in ("same-origin", "none") if sent_from else origin in own_origins):
            raise HTTPException(HTTPStatus.FORBIDDEN, "Another site sent this request, so nothing was done")
        if not (signed_in(request) or request.scope["path"].startswith(_SIGNING_PATHS)):
            raise not_signed_in()


class BodyLimit:
    """Starlette's limit on bodies, which a route may raise, with a refusal that reads like every other."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = RequestBodyLimitMiddleware(app, settings.BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_too_large = False

        async def send_unless_refused(message: Message) -> None:
            nonlocal is_too_large
            is_too_large = is_too_large or message.get("status") == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            if not is_too_large:
                await send(message)

        await self._app(scope, receive, send_unless_refused)
        if is_too_large:
            refusal = HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            await failures.respond(Request(scope), refusal)(scope, receive, send)


def _guarding_headers(site: Site) -> dict[str, str]:
    address = site.settings.address
    headers = {
        "content-security-policy": _POLICY,
        # Over plain HTTP a browser sends no Sec-Fetch-Site, and with no referrer it would withhold the Origin too.
        "referrer-policy": "no-referrer" if address.is_private else "same-origin",
        "x-content-type-options": "nosniff",
        "cross-origin-resource-policy": "same-origin",
        "cache-control": "no-store",
    }
    return headers | ({"strict-transport-security": "max-age=31536000"} if address.scheme == "https" else {})
