"""Turn every failure into a status and a body: JSON for the API, and a page for the rest."""

import logging
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ledger.errors import InvalidInput, LedgerError, NotAllowed, OverLimit, StorageError, TooLate, to_parts
from ledger.server import settings
from ledger.server.asking import not_signed_in, signed_in
from ledger.server.pages.rendering import failure_page

_RETRY_SECONDS = "5"


def respond(request: Request, failure: Exception) -> Response:
    """Return the response to a failure."""
    error = _as_ledger_error(request, failure)
    status = failure.status_code if isinstance(failure, HTTPException) else _status(error)
    headers = dict(failure.headers or {}) if isinstance(failure, HTTPException) else {}
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    elif status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        headers["Retry-After"] = _RETRY_SECONDS
    if request.scope["path"].startswith("/api/"):
        parts = {"message": to_parts(error.message_template), "hint": to_parts(error.hint_template)}
        body = {"message": error.message, "hint": error.hint, "code": error.code, "parts": parts}
        response: Response = JSONResponse(body, status)
    else:
        response = failure_page(request, error, status)
    response.headers.update(headers)
    return response


def _as_ledger_error(request: Request, failure: Exception) -> LedgerError:
    if isinstance(failure, StorageError):
        # Its message names the database, which is the host's business.
        logging.getLogger("ledger").error("%s", failure)
        return StorageError("The server cannot use its ledger just now.", "It is safe to try again. Tell its host.")
    if isinstance(failure, NotAllowed) and not signed_in(request):
        return not_signed_in()
    if isinstance(failure, LedgerError):
        return failure
    if isinstance(failure, RequestValidationError):
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in failure.errors()[:5]]
        return InvalidInput(f"The request is malformed. {'; '.join(faults)}.", "/openapi.json describes each request.")
    if isinstance(failure, HTTPException) and failure.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        limits = f"{settings.BODY_BYTES >> 20} MB, or {settings.UPLOAD_BYTES >> 20} MB for an import"
        return InvalidInput(f"The request is over the limit of {limits}.", "Send it in parts.", code="too_large")
    detail = failure.detail if isinstance(failure, HTTPException) else "The request failed"
    return LedgerError(f"{detail.rstrip('.')}.", code="bad_request")


def _status(error: LedgerError) -> HTTPStatus:
    by_code = {"not_signed_in": HTTPStatus.UNAUTHORIZED, "unknown_event": HTTPStatus.NOT_FOUND}
    by_class = {
        NotAllowed: HTTPStatus.FORBIDDEN,
        TooLate: HTTPStatus.CONFLICT,
        OverLimit: HTTPStatus.TOO_MANY_REQUESTS,
        StorageError: HTTPStatus.SERVICE_UNAVAILABLE,
    }
    statuses = (status for kind, status in by_class.items() if isinstance(error, kind))
    return by_code.get(error.code) or next(statuses, HTTPStatus.UNPROCESSABLE_ENTITY)
