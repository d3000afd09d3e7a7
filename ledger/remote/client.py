"""Run operations on a served ledger. This module imports nothing that a local `add` does not, but for HTTP."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import fields, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode

from ledger import outputs
from ledger.core import names, times
from ledger.core.access import VISITOR, local_user
from ledger.errors import InvalidInput, NotAllowed, command, option
from ledger.feedback import Feedback
from ledger.operations import prove, retracting
from ledger.operations.identity import Identity, identity
from ledger.parsing.addresses import Address, is_loopback
from ledger.parsing.arguments import Request
from ledger.parsing.times import When
from ledger.parsing.values import read_pairs
from ledger.remote import wire
from ledger.remote.connection import Answer, Connection, Token
from ledger.remote.freshness import counts_from_now
from ledger.remote.routes import LOCAL_FIELDS, ROUTES
from ledger.store.store import Store
from ledger.wording import Message, quoted

if TYPE_CHECKING:
    from ledger.analysis.record import StoredRecord

T = TypeVar("T")

_REPORTS = "ledger.operations.report"


class Client:
    """A served ledger, as one person reaches it."""

    def __init__(
        self,
        address: Address,
        token: str | None,
        feedback: Feedback,
        *,
        forecaster: str | None = None,
        trust: str | os.PathLike[str] | None = None,
        plain_http: bool = False,
    ) -> None:
        self._feedback, self._forecaster, self._trust = feedback, forecaster, trust
        self._connection = Connection(
            address,
            Token(os.environ.get("LEDGER_TOKEN") if token is None else token),
            feedback,
            plain_http=plain_http or os.environ.get("LEDGER_PLAIN_HTTP") == "1",
        )

    def close(self) -> None:
        """Let go of the connections."""
        self._connection.close()

    def run(self, operation: Callable[..., T], *arguments: Any) -> T:
        """Return what `operation(store, actor, *arguments)` gives on the server, for the token's owner."""
        name, request = operation.__name__, arguments[0] if arguments else None
        if operation is prove.verify and arguments[0].bundle:
            with closing(Store(None, self._feedback, self._trust)) as no_ledger:
                return operation(no_ledger, local_user(), *arguments)
        if operation.__module__ == _REPORTS:
            return operation(_Records(self._connection, arguments[0]), VISITOR, *arguments)
        result: T
        if name == "import_files":
            from ledger.remote import uploading

            self._require_forecaster(self._ask(identity))  # So a bad token, too, is refused before a long upload.
            upload = uploading.Upload(arguments[0])
            result = self._read(self._connection.send("POST", upload.target, upload, upload.headers), operation)
        elif name == "bundle":
            from ledger.remote import downloading

            result = downloading.bundle(self._connection, arguments[0])  # type: ignore[assignment]
        elif name not in ROUTES:
            raise InvalidInput(
                f"{command(name)} runs only on the machine of the server's host.",
                f"There, give {option('db')} the ledger's file or PostgreSQL URL."
                + (f" Here, check what {command('bundle')} downloads." if operation is prove.verify else ""),
                code="host_only",
            )
        else:
            if ROUTES[name].method == "POST" and self._forecaster is not None:
                self._require_forecaster(self._identity)
            if isinstance(request, retracting.UndoRequest):
                request = replace(request, last_write=self._ask(identity).last_write)
            result = self._ask(operation, request)
            if isinstance(request, prove.CheckpointRequest) and request.output is not None:
                with outputs.text_file(request.output, public=True) as file:
                    file.write(str(result))
        return result

    @cached_property
    def _identity(self) -> Identity:
        return self._ask(identity)

    def _require_forecaster(self, owner: Identity) -> None:
        """A program that names its forecaster must not write under another's name unawares."""
        if self._forecaster is not None and names.normalize(self._forecaster) != names.normalize(owner.name):
            message = f"On a server the forecaster is the token's owner, who is not {quoted(self._forecaster)}."
            raise NotAllowed(message, f"Leave out {option('forecaster')}, or use their token.")

    def _ask(self, operation: Callable[..., T], request: Request | None = None) -> T:
        route, given = ROUTES[operation.__name__], _given(request)
        if route.method == "POST":
            headers = {"Content-Type": "application/json"}
            answer = self._connection.send("POST", f"/api/{route.name}", json.dumps(given).encode(), headers)
        else:
            answer = self._connection.send("GET", f"/api/{route.name}{_query(given)}")
        result: T = self._read(answer, operation, route.key)
        return result

    def _read(self, answer: Answer, operation: Callable[..., Any], key: str = "") -> Any:
        """Return the result in an answer, and pass on what the operation said."""
        try:
            body, zone = json.loads(answer.body), times.zone_named(answer.headers[wire.ZONE_HEADER])
            messages = wire.from_json(tuple[Message, ...], body.get("messages", ()), zone)
            result = wire.from_json(wire.field_types(operation)["return"], body[key] if key else body, zone)
        except wire.MISFITS:
            raise self._connection.other_version() from None
        for message in messages:
            self._feedback.say(message.template)
        return result


class _Records:
    """Fetches the visible record from which one report is made."""

    def __init__(self, connection: Connection, request: Request) -> None:
        self._connection = connection
        # A record holds the time at which it was read, from which a report's relative times count.
        self._headers = {"Cache-Control": "no-cache"} if counts_from_now(request) else {}
        if not is_loopback(connection.address.host):
            self._headers["Accept-Encoding"] = "gzip"

    def stored_record(self, as_of: When | None) -> "StoredRecord":
        """Return the record as it stands, or as it stood."""
        import gzip
        import zlib

        from ledger.analysis.record_bytes import from_bytes

        query = _query({"as_of": wire.to_json(as_of)} if as_of else {})
        answer = self._connection.send("GET", f"/api/record{query}", headers=self._headers)
        try:
            return from_bytes(gzip.decompress(answer.body) if answer.headers["Content-Encoding"] else answer.body)
        except (OSError, EOFError, zlib.error):
            raise self._connection.other_version() from None


def _given(request: Request | None) -> dict[str, Any]:
    """Return the arguments of a request that are not at their defaults, as JSON."""
    given = {}
    for field in fields(request) if request else ():
        value = getattr(request, field.name)
        if field.name not in LOCAL_FIELDS and value != field.default:
            given[field.name.rstrip("_")] = value.isoformat() if isinstance(value, date) else value
    return given


def _query(given: Mapping[str, Any]) -> str:
    """Return arguments as a query string, in which a mapping is a list of KEY=VALUE words."""
    words = {
        name: ["=".join(pair) for pair in read_pairs(value, option(name))] if isinstance(value, Mapping) else value
        for name, value in given.items()
        if value is not None
    }
    return f"?{urlencode(words, doseq=True, errors='replace')}" if words else ""
