"""One served ledger: what every request shares."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Self

from starlette.concurrency import run_in_threadpool

from ledger.core.access import Actor
from ledger.feedback import Feedback
from ledger.operations import members
from ledger.operations.open_store import open_store
from ledger.operations.receipts import Added
from ledger.operations.record import AddRequest, add_together
from ledger.server.batcher import Batcher
from ledger.server.calculator import Calculator
from ledger.server.settings import Settings
from ledger.store.location import Location

_MESSAGES: ContextVar[list[str] | None] = ContextVar("messages", default=None)


class _RequestFeedback(Feedback):
    """Passes what an operation says to the request that called it, if that is listening."""

    def say(self, message: str) -> None:
        if (messages := _MESSAGES.get()) is not None:
            messages.append(message)


@contextmanager
def listening() -> Iterator[list[str]]:
    """Collect the templates of the messages that operations say meanwhile, in this request alone."""
    messages: list[str] = []
    before = _MESSAGES.set(messages)
    try:
        yield messages
    finally:
        _MESSAGES.reset(before)


class Site:
    """A ledger that is being served. It is created if there is none.

    The host is whoever started the server. Their secrets live in memory, and end with it. `opening_secret` signs them
    in once, so that other users of the machine gain nothing from seeing it in the browser's command line.
    Without `separate_process`, reports are made in this one, where tests can set the clock.
    """

    def __init__(self, place: Location, host: Actor, settings: Settings, *, separate_process: bool = True) -> None:
        self.settings, self.host_name = settings, host.name
        self.store = open_store(place, _RequestFeedback())
        self.header, _ = self.store.init(host, None, None)
        self.calculator = Calculator(self.store, separate_process=separate_process)
        self.sign_ins: Batcher[str, Actor | None] = Batcher(members.Holders(self.store).of)
        self.forecasts: Batcher[tuple[Actor, AddRequest], Added] = Batcher(partial(add_together, self.store))
        self.host_secret = members.new_secret()
        self.opening_secret: str | None = members.new_secret()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.calculator.close()
        self.sign_ins.close()
        self.forecasts.close()
        self.store.close()

    @property
    def host_link(self) -> str:
        """The link that signs the host in."""
        return members.join_link(str(self.settings.address), self.host_secret)

    @property
    def cookie_name(self) -> str:
        """Browsers send a host's cookies to all its ports, so each ledger has its own. The prefix pins it to HTTPS."""
        return f"{'__Host-' if self.settings.address.scheme == 'https' else ''}ledger-{self.header.id[:8]}"

    def holder_of(self, secret: str) -> Actor | None:
        """Return whose secret this is. The database is asked each time, so that a revocation counts at once."""
        if _is_same(secret, self.host_secret):
            return members.host(self.store, self.host_name)
        return members.holder_of(self.store, secret)

    async def sign_in(self, secret: str) -> Actor | None:
        """Like `holder_of`, for the event loop."""
        if _is_same(secret, self.host_secret):
            return await run_in_threadpool(self.holder_of, secret)
        return await self.sign_ins.submit(secret)

    def spend_opening_secret(self, secret: str) -> bool:
        """Return whether this is the opening secret, which then never works again."""
        if not (self.opening_secret and _is_same(secret, self.opening_secret)):
            return False
        self.opening_secret = None
        return True


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
