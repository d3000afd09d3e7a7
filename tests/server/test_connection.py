"""What the client does with its token, and with servers that fail. Every server here is on loopback."""

import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager

import pytest

from ledger import InvalidInput, Ledger, LedgerError, NotSignedIn, OverLimit, StorageError
from ledger.parsing.addresses import Address
from ledger.remote import connection

TOKEN = "5ec2e7" * 8


def http(status, body=b"", **headers):
    lines = [f"HTTP/1.1 {status} X", *(f"{name.replace('_', '-')}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", "Connection: close", "", ""]).encode() + body


def read_message(stream):
    """One request or response, whose length is stated."""
    head = b""
    while (line := stream.readline()).strip():
        head += line
    stated = head.lower().partition(b"content-length:")[2].split()
    return head and head + b"\r\n" + stream.read(int(stated[0]) if stated else 0)


@contextmanager
def listening(answer, tls=None):
    """Yield the URL of a server, and the requests that it got. It hangs up where `answer(request)` is empty."""
    requests, connections = [], []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            connections.append(self)
            while request := read_message(self.rfile):
                requests.append(request)
                if not (response := answer(request)):
                    return
                self.wfile.write(response)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.requests = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_address[1]}", requests
        server.connections = connections
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def relayed(league, request):
    with socket.create_connection(("127.0.0.1", league.site.settings.port)) as upstream:
        upstream.sendall(request)
        with upstream.makefile("rb") as stream:
            return read_message(stream)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The client's waits, which take no time."""
    slept = []

    class Time:
        sleep = slept.append
        monotonic = staticmethod(lambda: sum(slept))

    monkeypatch.setattr(connection, "time", Time)
    return slept


def failure_of(url, kind=StorageError, token=TOKEN):
    ledger = Ledger(url, token=token)
    with pytest.raises(kind) as raised:
        ledger.checkpoint()
    assert TOKEN not in "".join(traceback.format_exception(raised.value)) + repr(ledger) + repr(vars(ledger._client))
    return raised.value


def test_every_write_is_made_once_although_its_answer_is_lost(league):
    seen = []

    def lose_first_answer(request):
        response = relayed(league, request)
        seen.append(request)
        return response if request.startswith(b"GET") or seen.count(request) % 2 == 0 else b""

    with listening(lose_first_answer) as relay:
        olga = Ledger(relay.url, token=league.tokens["olga"])
        writes = [
            lambda: olga.ask("rain", closes="+1d"),
            lambda: olga.add("rain", 0.7),
            lambda: olga.add("rain", 0.07),
            olga.undo,
            lambda: olga.note("rain", "wet"),
            lambda: olga.retract(6, reason="dry"),
            lambda: olga.event("rain", rename="storm"),
            lambda: olga.ask("gale"),
            lambda: olga.event("gale", same_as="storm"),
            lambda: olga.resolve("storm", "yes"),
            lambda: olga.resolve("storm", "no", correct=True, reason="slip"),
            lambda: olga.unresolve("storm", reason="appeal"),
            lambda: olga.void("storm", reason="off"),
        ]
        for number, write in enumerate(writes, 2):
            write()
            assert league.local.status().writes == number
    assert len([request for request in seen if request.startswith(b"POST")]) == 2 * len(writes)
    assert [forecast.status for forecast in league.local.show("storm").forecasts] == ["counts", "retracted"]


def test_a_connection_is_kept_and_no_proxy_is_used_for_loopback(league, monkeypatch):
    with listening(lambda request: relayed(league, request)) as relay, listening(lambda _: b"") as proxy:
        monkeypatch.delenv("no_proxy")
        monkeypatch.delenv("NO_PROXY", raising=False)
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        with Ledger(relay.url, token=league.tokens["ann"]) as ann:
            assert ann.checkpoint() == ann.checkpoint() == league.local.checkpoint()
        assert connection._new_connection(Address("https", "localhost", 1)).host == "localhost"
        assert (len(relay.connections), proxy.connections) == (1, [])


def test_https_needs_a_certificate_that_is_trusted(league, monkeypatch):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out root.pem -subj /CN=test"
    subprocess.run(
        ["openssl", *make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("root.pem", "key.pem")
    monkeypatch.setattr(connection, "_tls", ssl.create_default_context)
    with listening(lambda request: relayed(league, request), tls) as relay:
        assert "cannot be trusted" in failure_of(relay.url).message
        monkeypatch.setenv("SSL_CERT_FILE", "root.pem")
        with Ledger(relay.url, token=league.tokens["ann"]) as ann:
            assert ann.checkpoint() == ann.checkpoint() == league.local.checkpoint()
    assert len(relay.connections) == 1


def test_the_record_is_compressed_for_a_client_on_another_machine(league, monkeypatch):
    league.local.add("rain", 0.7), league.local.resolve("rain", "yes")
    monkeypatch.setattr("ledger.remote.client.is_loopback", lambda host: False)
    answers = []
    with listening(lambda request: answers.append(relayed(league, request)) or answers[-1]) as relay:
        assert Ledger(relay.url, token=league.tokens["ann"]).losses()["brier"].tolist() == [pytest.approx(0.09)]
    assert b"content-encoding: gzip" in answers[0]


def test_https_beyond_this_machine_goes_through_the_proxys_tunnel(monkeypatch):
    monkeypatch.setattr(connection, "is_loopback", lambda host: False)
    with listening(lambda _: http(403)) as proxy, listening(lambda _: b"") as server:
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//me:p%40ss@"))
        failure_of(server.url.replace("http", "https"))
    (request,) = proxy.requests
    assert request.startswith(f"CONNECT {server.url.removeprefix('http://')} ".encode())
    assert b"Basic bWU6cEBzcw==" in request
    assert TOKEN.encode() not in request


@pytest.mark.parametrize("status", [429, 502, 503])
def test_a_busy_server_is_tried_again_for_a_bounded_time(league, pauses, status):
    busy = [http(status, Retry_After=5)] * 2
    with listening(lambda request: busy.pop() if busy else relayed(league, request)) as relay:
        assert Ledger(relay.url, token=league.tokens["ann"]).checkpoint() == league.local.checkpoint()
    assert len(pauses) == 2
    assert min(pauses) >= 5
    pauses.clear()
    with listening(lambda _: http(status)) as server:
        failure_of(server.url, OverLimit if status == 429 else StorageError)
    assert 50 < sum(pauses) < 70


def test_a_redirect_is_not_followed():
    with listening(lambda _: http(200)) as other, listening(lambda _: http(307, Location=other.url)) as server:
        assert failure_of(server.url).code == "redirected"
    assert other.requests == []


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (http(200, b"<h1>Welcome</h1>"), "no_ledger"),
        (http(404, f"No page for Bearer {TOKEN}".encode()), "no_ledger"),
        (http(401, b'{"message": "who?"}'), "no_ledger"),
        (f"220 mail for {TOKEN}\r\n".encode(), "no_ledger"),
        (http(200, b"{}", Ledger_Api=2), "other_version"),
        (http(200, b'{"id": "a", "size": "many", "root": "b"}', Ledger_Api=1, Ledger_Zone="UTC"), "other_version"),
        (http(404, b'{"code": "bad_request", "parts": {"message": [], "hint": []}}'), "other_version"),
        (b"", "unreachable"),
    ],
    ids=range(8),
)
def test_a_server_that_is_not_this_ledger_is_named_as_such(answer, code):
    with listening(lambda _: answer) as server:
        error = failure_of(server.url)
    assert error.code == code
    assert server.url in error.message


def test_a_server_that_is_down_is_given_up_on_soon(pauses):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        assert "refused" in failure_of(f"http://127.0.0.1:{bound.getsockname()[1]}").message
    assert sum(pauses) < 4


def test_a_token_crosses_a_network_in_the_clear_only_when_told_to(league, monkeypatch):
    monkeypatch.setattr(Address, "is_private", False)
    with listening(lambda request: relayed(league, request)) as relay:
        assert failure_of(relay.url, InvalidInput).option == "plain_http"
        assert relay.connections == []
        assert Ledger(relay.url, token=league.tokens["ann"], plain_http=True).checkpoint().size == 1
        monkeypatch.setenv("LEDGER_PLAIN_HTTP", "1")
        assert Ledger(relay.url, token=league.tokens["ann"]).checkpoint().size == 1


def test_a_token_in_the_wrong_shape_or_place_is_not_repeated(league):
    failure_of(league.url, NotSignedIn, token=f"{TOKEN}\r\nX: y")
    with pytest.raises(LedgerError) as raised:
        Ledger(f"{league.url}/join/{TOKEN}")
    assert TOKEN not in str(raised.value)


def test_a_forecast_loads_no_heavy_library_and_a_local_one_no_client(league):
    league.local.ask("rain", closes="+1d")
    code = "import sys, ledger; ledger.Ledger(sys.argv[1], token=sys.argv[2]).add('rain', 0.5); print(*sys.modules)"
    local, remote = (
        set(subprocess.check_output([sys.executable, "-c", code, db, league.tokens["ann"]], text=True).split())
        for db in ("own.db", league.url)
    )
    assert not local & {"ledger.remote", "http.client"}
    assert not remote & {"numpy", "pandas", "pyarrow", "fastapi"}
