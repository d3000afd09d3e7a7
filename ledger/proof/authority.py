"""Request a token from an RFC 3161 timestamp authority over HTTP."""

import base64
import http.client
import threading
import urllib.request
from concurrent.futures import Future
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

from ledger import urls
from ledger.core import limits
from ledger.core.entries import Stamp
from ledger.errors import InvalidInput, LedgerError, option
from ledger.proof import tokens
from ledger.proof.checkpoint import Checkpoint


def stamp(checkpoint: Checkpoint, url: str, roots: tokens.Roots | None, timeout: float) -> Stamp:
    """Request a token for the checkpoint, check it, and return it as a stamp that is ready to save.

    Only a hash of the checkpoint is sent. A login in the URL is used for the request, and kept out of the stamp and of
    error messages. `timeout` is in seconds, for the whole exchange.
    """
    address, login_headers = _split_login(url)
    headers = {"Content-Type": "application/timestamp-query", **login_headers}
    query = TimestampRequestBuilder().data(str(checkpoint).encode()).hash_algorithm(HashAlgorithm.SHA256).build()
    hint = f"Nothing was saved. Try again later, or choose another with {option('authority', 'URL')}."
    try:
        token = _send_with_deadline(urllib.request.Request(address, query.as_bytes(), headers), timeout)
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
    return Stamp(
        size=checkpoint.size,
        root=bytes.fromhex(checkpoint.root),
        time=time,
        saved=0,
        authority=stored_address(url),
        token=token,
        digest=b"",
    )


def stored_address(url: str) -> str:
    """Return an authority's URL as it is kept with its tokens: without a login or a password."""
    address, _ = _split_login(url)
    return urls.hide_password_options(address)


def _split_login(url: str) -> tuple[str, dict[str, str]]:
    """Check an authority's URL. Return it without its login, and the headers that send the login instead."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(parts.scheme)
    except ValueError:
        hint = f"Check {option('authority')}."
        raise InvalidInput("The authority's address is not an http or https URL.", hint) from None
    headers = {}
    login, _, host = parts.netloc.rpartition("@")
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(unquote(login).encode()).decode()
    return parts._replace(netloc=host).geturl(), headers


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Treats a redirect as an HTTP error, so that only the address that the user chose is contacted."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        """Decline to follow the redirect."""


def _send_with_deadline(request: urllib.request.Request, timeout: float) -> bytes:
    """Send a request and return the response's body, or raise `TimeoutError` after `timeout` seconds.

    A socket's own timeout starts again with every byte, so the request runs in a thread and the caller keeps the time.
    """
    answer: Future[bytes] = Future()

    def send() -> None:
        try:
            with urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout + 1) as response:
                answer.set_result(response.read(limits.SMALL_FILE_BYTES))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    return answer.result(timeout)
