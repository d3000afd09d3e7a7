"""Servers as real processes on loopback, and a plain client for them."""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

BARE_ROUTE = Path(__file__).parent / "peers" / "bare_route.py"
PATIENCE_SECONDS = 300


class Reply(NamedTuple):
    status: int
    body: bytes
    attempts: int

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    """One connection, kept alive. A request whose connection fails is sent again."""

    def __init__(self, port, token=""):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.connection.close()

    def request(self, method, path, body=None):
        deadline, attempts = time.monotonic() + PATIENCE_SECONDS, 0
        while True:
            attempts += 1
            try:
                self.connection.request(method, path, body and json.dumps(body).encode(), self.headers)
                response = self.connection.getresponse()
                return Reply(response.status, response.read(), attempts)
            except (ConnectionError, http.client.HTTPException):
                self.connection.close()
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def seconds(self, path):
        """How long a GET takes, which must succeed."""
        started = time.perf_counter()
        assert self.request("GET", path).status == 200, path
        return time.perf_counter() - started

    def add(self, event, probability):
        return self.request("POST", "/api/add", {"event": event, "probability": probability})


class Server:
    """`ledger serve`, or else the bare route, on a free port."""

    def __init__(self, db, *, bare=False):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        serve = ["-m", "ledger", "--db", db, "serve", "--no-browser", "--port"]
        self.words = [sys.executable, *map(str, [*([BARE_ROUTE, db] if bare else serve), self.port])]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait(30)

    def start(self):
        self.process = subprocess.Popen(self.words, stdout=subprocess.DEVNULL, env=os.environ | {"TZ": "UTC"})
        while self.process.poll() is None:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
            except ConnectionError:
                time.sleep(0.05)
            else:
                with Client(self.port) as client:
                    assert client.request("GET", "/healthz").status == 200
                return
        raise AssertionError("the server did not start")

    def kill_and_restart(self):
        self.process.kill()
        self.process.wait()
        self.start()
