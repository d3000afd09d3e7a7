"""Send requests to one server, over connections that are kept alive, and turn its failures into errors.

This uses `http.client`, which follows no redirect, and loads in less than half the time of any HTTP library.
"""

import base64
import http.client
import json
import os
import random
import re
import ssl
import time
import weakref
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ledger.errors import (
    InvalidInput,
    LedgerError,
    NotAllowed,
    NotSignedIn,
    OverLimit,
    StorageError,
    TooLate,
    option,
)
from ledger.feedback import Feedback
from ledger.parsing.addresses import Address, is_loopback
from ledger.remote import wire

RETRY_SECONDS = 65
"""Longer than the minute over which a server counts requests."""
FIRST_CONTACT_SECONDS = 3
"""How long to retry a server that has never been reached, since its address may be wrong."""
_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 900
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5
_LONGEST_TARGET = 60_000

_TOKEN = re.compile(r"(?:\S*/join/)?(?P<secret>[A-Za-z0-9_-]+)/?(?:[?#]\S*)?")
_BUSY = (429, 502, 503, 504)
"""A proxy answers 502 or 504 while the server behind it restarts."""
_ERRORS: dict[int, type[LedgerError]] = {
    401: NotSignedIn,
    403: NotAllowed,
    404: InvalidInput,
    409: TooLate,
    413: InvalidInput,
    422: InvalidInput,
    429: OverLimit,
    503: StorageError,
}


class Token:
    """A secret that no repr shows. It is given bare, or as the whole invitation link."""

    def __init__(self, given: str | None) -> None:
        self._given = (given or "").strip()

    def headers(self) -> dict[str, str]:
        """Return the header that carries it, or none if it is empty."""
        if not self._given:
            return {}
        if not (match := _TOKEN.fullmatch(self._given)):
            raise NotSignedIn("That is not a token.", "Put your invitation link, or its last part, in LEDGER_TOKEN.")
        return {"Authorization": f"Bearer {match['secret']}"}


class Answer(NamedTuple):
    """A server's whole response."""

    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Connection:
    """The way to one server. Several threads can use it at once."""

    def __init__(self, address: Address, token: Token, feedback: Feedback, *, plain_http: bool) -> None:
        self.address, self._token, self._feedback, self._plain_http = address, token, feedback, plain_http
        self._idle: deque[http.client.HTTPConnection] = deque()
        self._process = os.getpid()
        self._was_reached = False
        weakref.finalize(self, _close_all, self._idle)

    def close(self) -> None:
        """Close the connections that are not in use."""
        _close_all(self._idle)

    def send(
        self, method: str, target: str, body: bytes | Iterable[bytes] | None = None, headers: Mapping[str, str] = {}
    ) -> Answer:
        """Return the answer to a request that succeeded. It may be sent again, so `body` must be readable again."""
        if self._token.headers() and not (self.address.is_private or self._plain_http):
            raise InvalidInput(
                f"Others on the network could read your token on its way to {self.address}, so it was not sent.",
                f"Use https. On a network that you trust, add {option('plain_http', True)} or set LEDGER_PLAIN_HTTP=1.",
            )
        if len(target) > _LONGEST_TARGET:
            raise InvalidInput("The options are too long to send to a server.", "Give fewer at a time.")
        start, pause, has_said = time.monotonic(), _FIRST_PAUSE, False
        while True:
            try:
                answer = self._exchange(method, target, body, headers)
            except (OSError, http.client.HTTPException) as cause:
                failure, can_retry = self._unreachable(cause), _is_lost_connection(cause)
            else:
                if answer.status == HTTPStatus.OK and answer.headers[wire.VERSION_HEADER] == wire.VERSION:
                    return answer
                failure, can_retry = self._refusal(answer), answer.status in _BUSY
                if (asked := answer.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(asked[:9]))
            waited = time.monotonic() - start
            if not can_retry or waited + pause > (RETRY_SECONDS if self._was_reached else FIRST_CONTACT_SECONDS):
                raise failure
            if waited + pause > 1 and not has_said:
                self._feedback.say(f"Waiting for {self.address}...")
                has_said = True
            # Clients that lost their server together should not all come back together.
            time.sleep(pause * random.uniform(1, 1.25))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def other_version(self) -> StorageError:
        """Return the error for an answer that this version cannot read."""
        message = f"The server at {self.address} runs another version of ledger."
        return StorageError(message, "Use the same version at both ends.", code="other_version")

    def _exchange(
        self, method: str, target: str, body: bytes | Iterable[bytes] | None, headers: Mapping[str, str]
    ) -> Answer:
        connection = self._take()
        try:
            # A server may refuse an upload, and hang up, before all of it is sent. Its answer can still be read.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(
                    method, target, body, {**headers, wire.VERSION_HEADER: wire.VERSION, **self._token.headers()}
                )
            response = connection.getresponse()
            answer = Answer(response.status, response.headers, response.read())
        except BaseException:
            connection.close()
            raise
        if not response.will_close:
            self._idle.append(connection)
        return answer

    def _take(self) -> http.client.HTTPConnection:
        """Return an idle connection, or else a new one. A forked process does not share its parent's."""
        if self._process != os.getpid():
            self._process = os.getpid()
            self.close()
        with suppress(IndexError):
            while not _is_open(connection := self._idle.pop()):
                connection.close()
            return connection
        connection = _new_connection(self.address)
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        connection.sock.settimeout(_ANSWER_SECONDS)
        self._was_reached = True
        return connection

    def _unreachable(self, cause: Exception) -> LedgerError:
        if isinstance(cause, ssl.SSLCertVerificationError):
            message = f"The certificate of {self.address} cannot be trusted: {cause.verify_message}."
            return StorageError(message, "If your group has its own authority, name its root in SSL_CERT_FILE.")
        if _is_lost_connection(cause) or isinstance(cause, OSError):
            reason = getattr(cause, "strerror", None) or (
                "it took too long" if isinstance(cause, TimeoutError) else "the connection failed"
            )
            hint = "Check the address, and that the server is running. It is safe to try again."
            return StorageError(f"Cannot reach {self.address}: {reason}.", hint, code="unreachable")
        return self._no_ledger("its answer is not HTTP")

    def _refusal(self, answer: Answer) -> LedgerError:
        """Return the error that an answer stands for. Only a ledger's own words are passed on."""
        if answer.headers.get(wire.VERSION_HEADER, wire.VERSION) != wire.VERSION:
            return self.other_version()
        with suppress(*wire.MISFITS):
            body = json.loads(answer.body)
            message, hint, code = body["parts"]["message"], body["parts"]["hint"], str(body["code"])
            if code == "bad_request" and answer.status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
                return self.other_version()
            return _ERRORS.get(answer.status, LedgerError).from_parts(message, hint, code)
        if answer.status in _BUSY or answer.status == HTTPStatus.INTERNAL_SERVER_ERROR:
            kind = OverLimit if answer.status == HTTPStatus.TOO_MANY_REQUESTS else StorageError
            return kind(f"The server at {self.address} failed, with status {answer.status}.", "Tell its host.")
        if answer.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return InvalidInput(
                f"That is more than {self.address} takes at once.", "Send it in parts.", code="too_large"
            )
        if answer.status // 100 == 3:
            message = f"{self.address} redirects to another address, which was not followed."
            return StorageError(message, "Give the address of your invitation link.", code="redirected")
        return self._no_ledger(f"its answer, with status {answer.status}, is not a ledger's")

    def _no_ledger(self, reason: str) -> StorageError:
        hint = "Give the address of your invitation link, up to /join."
        return StorageError(f"There is no ledger at {self.address}: {reason}.", hint, code="no_ledger")


def _close_all(connections: deque[http.client.HTTPConnection]) -> None:
    with suppress(IndexError):
        while True:
            connections.pop().close()


def _is_open(idle: http.client.HTTPConnection) -> bool:
    """Whether the server has not hung up on an idle connection."""
    idle.sock.setblocking(False)
    try:
        idle.sock.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    finally:
        idle.sock.settimeout(_ANSWER_SECONDS)
    return False


def _is_lost_connection(cause: Exception) -> bool:
    return isinstance(cause, ConnectionError | ssl.SSLEOFError | http.client.IncompleteRead)


def _new_connection(address: Address) -> http.client.HTTPConnection:
    """Only HTTPS beyond this machine goes through a proxy, in a tunnel, where the proxy cannot read the token."""
    host = address.host.strip("[]")
    if address.scheme == "http":
        return http.client.HTTPConnection(host, address.port, _CONNECT_SECONDS)
    from urllib.request import getproxies, proxy_bypass

    named = None if is_loopback(host) or proxy_bypass(host) else getproxies().get("https")
    if not named:
        return http.client.HTTPSConnection(host, address.port, timeout=_CONNECT_SECONDS, context=_tls())
    try:
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        if proxy.scheme != "http" or not proxy.hostname:
            raise ValueError
        tunnel = http.client.HTTPSConnection(proxy.hostname, proxy.port or 80, timeout=_CONNECT_SECONDS, context=_tls())
    except (ValueError, http.client.InvalidURL):
        raise InvalidInput("HTTPS_PROXY cannot be used.", "Write it like http://HOST:PORT.") from None
    login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    tunnel.set_tunnel(host, address.port, {"Proxy-Authorization": f"Basic {login}"} if proxy.username else None)
    return tunnel


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
