"""A served ledger with invited people, for tests."""

import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from starlette.testclient import TestClient

from ledger import Ledger
from ledger.core.access import Actor
from ledger.server.app import create_app
from ledger.server.settings import Settings
from ledger.server.site import Site
from ledger.store import location

PEOPLE = {"olga": "organiser", "ann": "member", "bob": "member"}


class League:
    """A server in a thread of this process, so that it follows the `clock` fixture. `local` is the owner's ledger."""

    def __init__(self, site, app, local):
        self.site, self.app, self.local = site, app, local
        self.url = str(site.settings.address)
        self.tokens = {name: local.invite(name, role=role, url=self.url).token for name, role in PEOPLE.items()}

    def link(self, name):
        return f"{self.url}/join/{self.tokens[name]}"

    def client(self, name=None):
        """Makes requests as that person, or as a stranger. An exception in the server fails the test."""
        headers = {"Authorization": f"Bearer {self.tokens[name]}"} if name else {}
        return TestClient(self.app, base_url=self.url, headers=headers)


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
                yield League(site, app, local)
            finally:
                server.should_exit = server.force_exit = True
                thread.join()
