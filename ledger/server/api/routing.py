"""What every route of the API does: check the client's version, and mark the answer."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import orjson
from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from ledger.core import times
from ledger.core.access import Actor
from ledger.errors import InvalidInput
from ledger.parsing import arguments
from ledger.remote import wire
from ledger.remote.freshness import counts_from_now
from ledger.server.api import schemas
from ledger.server.api.arguments import Arguments
from ledger.server.asking import Asker, site_of
from ledger.server.site import Site, listening
from ledger.store.store import Store
from ledger.wording import Message

T = TypeVar("T")
Handler = Callable[[Request, Site, Actor], Awaitable[Response]]


def add_route(
    router: APIRouter,
    method: str,
    name: str,
    handle: Handler,
    *,
    about: Callable[..., Any],
    takes: Arguments[Any] | None,
    answer: Mapping[str, Any],
    body: Mapping[str, Any] | None = None,
    max_body_size: int | None = None,
) -> None:
    """Serve `/api/{name}`. The docstring of `about` describes it, and `answer` describes its success.

    It `takes` its arguments as JSON if it is a POST with no other `body`, and otherwise in the query string.
    """

    async def endpoint(request: Request, actor: Asker) -> Response:
        if request.headers.get(wire.VERSION_HEADER, wire.VERSION) != wire.VERSION:
            message = "The server runs another version of ledger."
            raise InvalidInput(message, "Use the same version at both ends.", code="other_version")
        site = site_of(request)
        try:
            response = await handle(request, site, actor)
        except ClientDisconnect:
            raise InvalidInput("The request was cut short.") from None
        response.headers[wire.VERSION_HEADER], response.headers[wire.ZONE_HEADER] = wire.VERSION, site.header.zone
        return response

    described: dict[str, Any] = {}
    if takes and method == "POST" and not body:
        body = {"application/json": {"schema": takes.json_schema()}}
    elif takes:
        described["parameters"] = takes.parameters()
    if body:
        described["requestBody"] = {"required": True, "content": body}
    router.add_api_route(
        f"/{name}",
        endpoint,
        methods=[method],
        name=name,
        operation_id=name,
        description=inspect.cleandoc(about.__doc__ or ""),
        responses={200: {"description": "Done.", **answer}, **schemas.failures(method)},
        openapi_extra=described,
        max_body_size=max_body_size,
    )


def answered(site: Site, work: Callable[[], Any], key: str = "") -> Response:
    """Do some work, and answer with its result and with what it said meanwhile."""
    with listening() as templates:
        body = as_object(work(), key)
    if templates:
        # The database's name is the host's business.
        shown = (template.replace(site.store.backend.name, str(site.settings.address)) for template in templates)
        body["messages"] = [wire.to_json(Message(template)) for template in shown]
    return json_response(orjson.dumps(body))


def as_object(result: Any, key: str = "") -> dict[str, Any]:
    """Return a result as a JSON object, under `key` if it is no object itself."""
    body: dict[str, Any] = wire.to_json({key: result} if key else result)
    return body


def json_response(body: bytes) -> Response:
    """Return an answer of JSON."""
    return Response(body, media_type="application/json")


async def calculated(
    request: Request, actor: Actor, asked: arguments.Request | None, job: Callable[..., T], *more: Any
) -> T:
    """Return `job(store, actor, asked, *more)` from the calculator, made anew if its times count from now."""
    is_momentary = counts_from_now(asked) or "no-cache" in request.headers.get("cache-control", "")
    moment = times.system_clock() if is_momentary else None
    return await site_of(request).calculator.run(_job_at, actor, moment, job, asked, *more)


def _job_at(store: Store, actor: Actor, moment: int | None, job: Callable[..., T], *arguments: Any) -> T:
    """The moment only keeps this question apart from the same one at another time."""
    return job(store, actor, *arguments)
