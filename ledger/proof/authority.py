"""Asking a timestamp authority for a token: the only use of the network."""

import base64
import http.client
import threading
import urllib.request
from concurrent.futures import Future
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

from ledger.core import limits
from ledger.core.entries import Stamp
from ledger.core.errors import InvalidInput, LedgerError
from ledger.proof import tokens
from ledger.proof.checkpoint import Checkpoint


def stamp(checkpoint: Checkpoint, url: str, roots: tokens.Roots | None, timeout: float) -> Stamp:
    """A checked token. Only a hash of the checkpoint is sent, and a password in the URL is not kept."""
    address, headers = _address(url)
    query = TimestampRequestBuilder().data(str(checkpoint).encode()).hash_algorithm(HashAlgorithm.SHA256).build()
    hint = "Nothing was saved. Try again later, or choose another with --authority URL."
    try:
        token = _within(timeout, urllib.request.Request(address, query.as_bytes(), headers))
        time = tokens.check(token, checkpoint, roots, query.nonce)
    except HTTPError as error:
        raise LedgerError(f"The authority at {address} answered with HTTP status {error.code}.", hint) from None
    except TimeoutError:
        raise LedgerError(f"The authority at {address} did not answer within {timeout:g} seconds.", hint) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = str(getattr(error, "reason", error))[:200]
        raise LedgerError(f"The authority at {address} cannot be reached: {reason}.", hint) from None
    except tokens.BadToken as error:
        raise LedgerError(f"The token from {address} {error.message}.", hint) from None
    return Stamp(checkpoint.size, bytes.fromhex(checkpoint.root), time, 0, address, token, b"")


def _address(url: str) -> tuple[str, dict[str, str]]:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(parts.scheme)
    except ValueError:
        raise InvalidInput("The authority's address is not an http or https URL.", "Check --authority.") from None
    headers = {"Content-Type": "application/timestamp-query"}
    login, _, host = parts.netloc.rpartition("@")
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(unquote(login).encode()).decode()
    return parts._replace(netloc=host).geturl(), headers


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *details: object, **more: object) -> None:
        """Only the address that the user chose is contacted."""


def _within(timeout: float, request: urllib.request.Request) -> bytes:
    """The answer's body. A socket's timeout starts again with every byte, so the deadline is kept from outside."""
    answer: Future[bytes] = Future()

    def ask() -> None:
        try:
            with urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout + 1) as response:
                answer.set_result(response.read(limits.SMALL_FILE_BYTES))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(timeout)
