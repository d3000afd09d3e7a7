"""A served ledger with invited people, for tests."""

import socket
import ssl
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx2
import uvicorn

from ledger import Ledger
from ledger.core.access import Actor
from ledger.server.app import create_app
from ledger.server.settings import Settings
from ledger.server.site import Site
from ledger.store import location

PEOPLE = {"olga": "organiser", "ann": "member", "bob": "member"}
_NO_ROOTS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Loading the usual roots would take longer than most tests, none of which uses TLS."""


class League:
    """A server in a thread of this process, so that it follows the `clock` fixture. `local` is the owner's ledger."""

    def __init__(self, site, app, local, clients):
        self.site, self.app, self.local, self.clients = site, app, local, clients
        self.url = str(site.settings.address)
        self.tokens = {name: local.invite(name, role=role, url=self.url).token for name, role in PEOPLE.items()}

    def link(self, name):
        return f"{self.url}/join/{self.tokens[name]}"

    def client(self, name=None):
        """Makes requests as that person, or as a stranger."""
        headers = {"Authorization": f"Bearer {self.tokens[name]}"} if name else {}
        address = f"http://127.0.0.1:{self.site.settings.port}"
        client = httpx2.Client(
            base_url=address, headers=headers, follow_redirects=True, trust_env=False, verify=_NO_ROOTS, timeout=120
        )
        return self.clients.enter_context(client)


@contextmanager
def serving(db, **options):
    """Serve a ledger on a free port of the loopback interface. `options` are those of `Settings`."""
    with socket.create_server(("127.0.0.1", 0)) as listener, Ledger(db) as local:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        settings = Settings(port=listener.getsockname()[1], **options)
        with Site(location.parse(str(db)), Actor("me"), settings, separate_process=False) as site:
            app = create_app(site)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none", lifespan="off"))
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                while thread.is_alive() and not server.started:
                    time.sleep(0.005)
                with ExitStack() as clients:
                    yield League(site, app, local, clients)
            finally:
                server.should_exit = server.force_exit = True
                thread.join()
