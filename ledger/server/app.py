"""Put the routes and guards together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.staticfiles import StaticFiles

from ledger.errors import LedgerError
from ledger.operations import freshness
from ledger.server import api, failures, settings
from ledger.server.asking import ThisSite
from ledger.server.gate import BodyLimit, Gate
from ledger.server.pages import forecast, organise, question, record, signing_in, standings
from ledger.server.site import Site


def create_app(site: Site) -> FastAPI:
    """Return the application that serves a site."""
    app = FastAPI(
        title="ledger",
        summary="Record forecasts before the event, and score them after it.",
        version=version("forecast-ledger"),
        # These pages would load scripts from another site.
        docs_url=None,
        redoc_url=None,
        # Traces would hold invitation links and forecasts.
        telemetry={
            "tracing": False,
            "metrics": False,
            "logs": False,
            "operation_spans": False,
            "auto_configure": False,
        },
        redirect_slashes=False,
        form_limits={"max_fields": settings.FORM_FIELDS, "max_part_size": settings.BODY_BYTES},
        middleware=[
            Middleware(TrustedHostMiddleware, site.settings.known_hosts, www_redirect=False),
            Middleware(Gate, site),
            Middleware(BodyLimit),
        ],
        exception_handlers=dict.fromkeys((LedgerError, HTTPException, RequestValidationError), _respond),
    )
    app.state.site = site
    app.get("/healthz", include_in_schema=False)(_health)
    app.include_router(api.router)
    for page in (signing_in, forecast, question, standings, record, organise):
        app.include_router(page.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("ledger.server", "static")]))
    return app


async def _respond(request: Request, failure: Exception) -> Response:
    return failures.respond(request, failure)


def _health(site: ThisSite) -> dict[str, bool]:
    """Answer anyone, once the database has."""
    freshness.version(site.store)
    return {"ok": True}
