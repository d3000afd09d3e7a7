"""Listen for requests until interrupted, and timestamp the record meanwhile."""

import logging
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

import uvicorn

from ledger.core import times
from ledger.core.access import Actor
from ledger.errors import InvalidInput, LedgerError, option
from ledger.operations import members, prove
from ledger.parsing.times import duration
from ledger.render.formats import terminal
from ledger.render.views.members import serving
from ledger.server.app import create_app
from ledger.server.settings import Settings
from ledger.server.site import Site
from ledger.store.location import Location

_WAITING_CONNECTIONS = 2_048
_SECONDS_TO_FINISH = 10


def _print_link(site: Site) -> None:
    # A group's server runs as a service, whose output is a log.
    link = "" if site.settings.url and not sys.stdout.isatty() else site.host_link
    blocks = serving(site.store.backend.name, str(site.settings.address), site.host_name, link)
    print(terminal.render(blocks), end="", flush=True)


def run(
    place: Location,
    host: Actor,
    settings: Settings,
    *,
    open_browser: bool,
    announce: Callable[[Site], None] = _print_link,
) -> None:
    """Serve a ledger. `announce` is called once connections are accepted. Port 0 means any that is free."""
    with (
        closing(_listen(settings)) as listener,
        Site(place, host, replace(settings, port=listener.getsockname()[1])) as site,
    ):
        if settings.stamp_every:
            _start_stamping(site, duration(settings.stamp_every) / times.SECOND)
        # There is no log of requests, since it would hold the invitation links.
        config = uvicorn.Config(
            create_app(site),
            access_log=False,
            log_level="warning",
            server_header=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        announce(site)
        if open_browser and not settings.url:
            link = members.join_link(str(site.settings.address), site.opening_secret or "")
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with suppress(KeyboardInterrupt), _terminating_as_ctrl_c():
            uvicorn.Server(config).run([listener])


@contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """Once it has stopped, uvicorn raises its signal again, and SIGTERM would end the process before it cleans up."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        yield


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=_WAITING_CONNECTIONS)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]  # Python adds the address again.
        hint = f"If another server is using it, choose another {option('port')}."
        raise LedgerError(f"Cannot listen on port {settings.port} of {settings.host}: {reason}.", hint) from None
    # Connections inherit this. Without it, each answer's body would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _start_stamping(site: Site, seconds: float) -> None:
    """Stamp now and then at intervals. A failure is logged, and the next attempt is made all the same."""
    if seconds < 1:
        raise InvalidInput(f"{option('stamp_every')} is under a second.", "Give a length of time, such as 1h.")
    host = Actor(site.host_name)
    request = prove.StampRequest(prove.remembered_authority(site.store, host))

    def stamp_forever() -> None:
        while True:
            try:
                prove.stamp(site.store, host, request)
            except LedgerError as error:
                logging.getLogger("ledger").warning("The record was not timestamped. %s", error)
            time.sleep(seconds)

    threading.Thread(target=stamp_forever, daemon=True).start()
