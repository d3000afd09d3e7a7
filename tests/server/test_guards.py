"""Signing in, and what every request must pass."""

import socket

import pytest

from helpers import INVALID, Command
from ledger import Ledger
from ledger.server.settings import Settings
from served import serving

FORECAST = {"event": "rain", "probability": 0.7}


@pytest.fixture
def rain(league):
    league.local.ask("rain", closes="+1d")


def test_opening_a_link_signs_nobody_in_but_its_button_does(league):
    browser, secret = league.client(), league.tokens["ann"]
    offer = browser.get(league.link("ann"))
    assert (offer.status_code, "Sign in as ann" in offer.text, secret in offer.text) == (200, True, False)
    assert browser.get("/").status_code == 401
    cookie = browser.post(league.link("ann"), follow_redirects=False).headers["set-cookie"].lower()
    assert ("httponly" in cookie, "samesite=lax" in cookie, "secure" in cookie) == (True, True, False)
    assert browser.get("/").status_code == 200
    browser.post("/sign-out")
    assert browser.get("/").status_code == 401


@pytest.mark.parametrize("ending", ["revoke", "invite"])
def test_a_session_ends_with_its_invitation(league, ending):
    browser, program = league.client(), league.client("ann")
    browser.post(league.link("ann"))
    getattr(league.local, ending)("ann")
    replies = (browser.get("/"), program.get("/api/list"), browser.get(league.link("ann")))
    assert [reply.status_code for reply in replies] == [401] * 3


def test_the_link_given_to_the_browser_works_once(league):
    link, first, second = f"/join/{league.site.opening_secret}", league.client(), league.client()
    assert (first.get(link).status_code, first.get("/organise").status_code) == (200, 200)
    assert (second.get(link).status_code, second.get("/organise").status_code) == (401, 401)


def test_behind_a_tls_proxy_the_cookie_is_secure(tmp_path):
    with serving(tmp_path / "test.db", url="https://league.example.org") as league:
        reply = league.client().post(f"/join/{league.tokens['ann']}", follow_redirects=False)
    assert reply.headers["set-cookie"].startswith("__Host-")
    assert "Secure" in reply.headers["set-cookie"]
    assert "max-age" in reply.headers["strict-transport-security"]


@pytest.mark.usefixtures("rain")
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "null"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),  # Another port of this machine.
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Host": "elsewhere.example"}, 400),
    ],
)
def test_a_write_must_come_from_the_site_itself(league, headers, status):
    browser = league.client()
    browser.post(league.link("ann"))
    assert browser.post("/api/add", json=FORECAST, headers=headers).status_code == status
    assert len(league.local.show("rain").forecasts) == (status == 200)


def test_another_site_cannot_sign_a_browser_in(league):
    reply = league.client().post(league.link("ann"), headers={"Sec-Fetch-Site": "cross-site"})
    assert (reply.status_code, "set-cookie" in reply.headers) == (403, False)


def test_a_bad_token_is_refused_even_where_visitors_may_read(public_league):
    stranger = public_league.client()
    assert stranger.get("/api/rank").status_code == 200
    refused = stranger.get("/api/rank", headers={"Authorization": "Bearer mistyped"})
    assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.usefixtures("rain")
def test_a_body_past_the_limit_is_refused(league):
    reply = league.client("ann").post("/api/add", json=FORECAST | {"note": "x" * 5 * 1024**2})
    assert reply.status_code == 413
    assert "4 MB" in reply.json()["message"]


def test_each_person_has_their_own_limit_of_requests(league, monkeypatch):
    monkeypatch.setattr("ledger.server.settings.REQUESTS_A_MINUTE", 2)
    replies = [league.client(name).get("/api/checkpoint") for name in ("ann", "ann", "ann", "bob")]
    assert [reply.status_code for reply in replies] == [200, 200, 429, 200]
    assert int(replies[2].headers["retry-after"]) > 0


@pytest.mark.usefixtures("rain")
@pytest.mark.parametrize("path", ["/api/add", "/api/import"])
def test_an_upload_that_stalls_holds_nobody_up(league, path):
    with socket.create_connection(("127.0.0.1", league.site.settings.port)) as slow:
        headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {league.tokens['olga']}\r\nContent-Length: 9000\r\n"
        slow.sendall(
            f"POST {path} HTTP/1.1\r\n{headers}Content-Type: multipart/form-data; boundary=b\r\n\r\n--b".encode()
        )
        with Ledger(league.url, token=league.tokens["ann"]) as ann:
            assert ann.add(**FORECAST).write


def test_a_failing_database_is_not_named_to_members(league, tmp_path, caplog):
    (tmp_path / "test.db").write_text("no longer a ledger")
    for reply in (league.client("ann").get("/api/list"), league.client().get("/healthz")):
        assert (reply.status_code, "test.db" in reply.text) == (503, False)
    assert "test.db" in caplog.text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--host 192.0.2.1", "--plain-http"),
        ("--url http://league.example.org", "--plain-http"),
        ("--host 0.0.0.0 --url https://league.example.org", "--plain-http"),
        ("--host 0.0.0.0 --plain-http", "--url"),
        ("--url league.example.org", "not a server's address"),
        ("--port 0 --stamp-every 1h", "No timestamp authority"),
    ],
)
def test_a_server_that_would_be_unsafe_does_not_start(cli, options, said):
    assert said in cli(f"serve --no-browser {options}", INVALID).stderr


def test_plain_http_can_be_asked_for():
    assert str(Settings(host="192.0.2.1", plain_http=True).address) == "http://192.0.2.1:8765"


def test_without_the_extra_serve_names_the_install_command(cli, monkeypatch):
    monkeypatch.setattr("ledger.server.find_spec", lambda name: None)
    assert 'pip install ".[server]"' in cli("serve", INVALID).stderr


def test_a_link_given_as_the_address_is_explained_and_not_repeated(league):
    said = Command(league.link("ann"))("list", INVALID).stderr
    assert ("LEDGER_TOKEN" in said, league.tokens["ann"] in said) == (True, False)


def test_a_port_in_use_is_named_once(league, cli):
    port = str(league.site.settings.port)
    assert cli(f"serve --no-browser --port {port}", 1).stderr.count(port) == 1
