"""The routes that record and look: each calls one operation, and answers with its result."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from ledger.core.access import Actor
from ledger.operations import amending, identity, inspect, members, prove, record, remind, retracting, similar
from ledger.parsing import arguments
from ledger.remote import wire
from ledger.remote.routes import ROUTES
from ledger.server.api import routing, schemas
from ledger.server.api.arguments import Arguments
from ledger.server.site import Site
from ledger.store.store import Store

Operation = Callable[..., Any]

_QUICK: tuple[Operation, ...] = (
    *(record.add, record.ask, amending.resolve, amending.void, amending.unresolve, amending.event),
    *(record.note, retracting.undo, retracting.retract, members.invite, members.revoke, members.members),
    *(identity.identity, inspect.show, inspect.complete, similar.similar, prove.checkpoint),
)
_READING_EVERYTHING: tuple[Operation, ...] = (
    *(inspect.status, inspect.listed_events, inspect.logged_writes),
    *(remind.digest, remind.calendar),
)


def add_routes(router: APIRouter) -> None:
    """Serve every operation in `ROUTES`."""
    operations = {operation.__name__: operation for operation in (*_QUICK, *_READING_EVERYTHING)}
    for name in ROUTES:
        _add_route(router, operations[name])


def _add_route(router: APIRouter, operation: Operation) -> None:
    route, types = ROUTES[operation.__name__], wire.field_types(operation)
    # Without the last write that its sender saw, an undo that was sent twice would take back two writes.
    takes = Arguments(
        types.get("request", arguments.Request), required=["last_write"] if operation is retracting.undo else []
    )

    async def handle(request: Request, site: Site, actor: Actor) -> Response:
        if route.method == "POST":
            given = takes.from_json(await request.body())
        else:
            given = takes.from_query(request.query_params)
        if operation is members.invite and not given.get("url"):
            given["url"] = str(site.settings.address)
        asked = takes.request(**given) if "request" in types else None
        if isinstance(asked, record.AddRequest):
            return routing.json_response(orjson.dumps(routing.as_object(await site.forecasts.submit((actor, asked)))))
        if operation in _READING_EVERYTHING:
            address = str(site.settings.address)
            return routing.json_response(await routing.calculated(request, actor, asked, _json, operation, address))
        return await run_in_threadpool(
            routing.answered, site, lambda: _call(operation, site.store, actor, asked), route.key
        )

    answer = {"model": schemas.answer(types["return"], route.key)}
    routing.add_route(router, route.method, route.name, handle, about=operation, takes=takes, answer=answer)


def _call(operation: Operation, store: Store, actor: Actor, request: arguments.Request | None) -> Any:
    return operation(store, actor) if request is None else operation(store, actor, request)


def _json(store: Store, actor: Actor, request: arguments.Request | None, operation: Operation, address: str) -> bytes:
    result = _call(operation, store, actor, request)
    if operation is inspect.status:
        result = replace(result, location=address)
    return orjson.dumps(routing.as_object(result, ROUTES[operation.__name__].key))
