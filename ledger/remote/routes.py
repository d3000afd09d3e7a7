"""The routes that call one operation and answer with its result. The server and the client both read this table."""

from typing import Literal, NamedTuple


class Route(NamedTuple):
    """`/api/{name}`. A result that is a list or a text is put in an object, under `key`."""

    method: Literal["GET", "POST"]
    name: str
    key: str = ""


_WRITES = ("add", "ask", "resolve", "void", "unresolve", "event", "note", "undo", "retract", "invite", "revoke")

ROUTES = {
    **{name: Route("POST", name) for name in _WRITES},
    **{name: Route("GET", name) for name in ("show", "status", "digest", "checkpoint")},
    "identity": Route("GET", "me"),
    "listed_events": Route("GET", "list"),
    "logged_writes": Route("GET", "log"),
    "calendar": Route("GET", "calendar", "calendar"),
    "complete": Route("GET", "complete", "names"),
    "members": Route("GET", "members", "members"),
    "similar": Route("GET", "similar", "similar"),
}
"""By the name of the operation."""

LOCAL_FIELDS = ("output", "sources")
"""The fields of requests that name files. They never travel."""
