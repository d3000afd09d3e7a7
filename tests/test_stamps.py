"""Timestamps from a real authority on loopback."""

import hashlib
import socket
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from authority import openssl
from helpers import INVALID, Command, tamper
from ledger import Ledger, LedgerError


@pytest.fixture
def ledger(tmp_path):
    """On the real clock, as the authority is."""
    found = Ledger(tmp_path / "test.db")
    found.add("secret question", 0.7, closes="+1d")
    return found


@pytest.fixture
def cli(ledger):
    return Command(ledger.location)


def test_a_token_is_checked_kept_and_accepted_by_openssl(ledger, authority, tmp_path):
    started = datetime.now(UTC)
    stamped = ledger.stamp(authority=authority.url, trust=authority.root)
    assert stamped.time.microsecond == 500_000
    assert started < stamped.time <= datetime.now(UTC) + timedelta(seconds=1.5)
    (query,) = authority.requests
    assert hashlib.sha256(str(ledger.checkpoint()).encode()).digest() in query
    assert len(query) < 80
    ledger.bundle("out")
    assert b"OK" in openssl(
        tmp_path, f"ts -verify -data out/stamps/1.txt -in out/stamps/1.tsr -CAfile {authority.root}"
    )


def test_the_authority_is_chosen_once_and_its_password_is_not_kept(cli, ledger, authority):
    assert "--authority" in cli("stamp", INVALID).stderr
    assert "hunter2" not in cli(["stamp", "--authority", authority.url.replace("//", "//me:hunter2@")]).output
    assert authority.logins == ["Basic bWU6aHVudGVyMg=="]
    assert b"hunter2" not in Path(cli.db).read_bytes()
    assert "already" in cli("stamp").stdout
    ledger.add("another", 0.5)
    assert (ledger.stamp().checkpoint.size, len(authority.requests)) == (5, 2)


def test_stamped_and_unstamped_forecasts_are_counted_and_both_scored(cli, ledger, authority):
    ledger.add("quick", 0.6)
    ledger.resolve("quick", "yes")
    ledger.stamp(authority=authority.url)
    ledger.add("never stamped", 0.8)
    time.sleep(1.6)
    for event in ("secret question", "never stamped"):
        ledger.resolve(event, "yes")
    counts, checked = ledger.report().counts, ledger.verify(trust=authority.root)
    assert (counts["scored"], counts["stamped"], counts["unstamped"], checked.stamped, checked.unstamped) == (
        3,
        1,
        2,
        1,
        2,
    )
    assert [ledger.show(event).forecasts[0].stamped for event in ("secret question", "quick")] == [True, False]
    assert "1 stamped before the cut-off, 0 on the owner's clock" in cli("show @1").stdout
    ledger.bundle("out.zip")
    for roots, stamped in ((authority.root, 1), (None, 0)):
        reader = Ledger("out.zip", trust=roots)
        assert reader.verify().stamped == reader.report().counts["stamped"] == stamped


def test_only_the_readers_roots_are_trusted(ledger, authority):
    with pytest.raises(LedgerError, match="root that you trust"):
        ledger.stamp(authority=authority.url, trust=authority.stranger)
    ledger.stamp(authority=authority.url)
    ledger.bundle("out")
    Path("out/roots.pem").write_bytes(authority.root.read_bytes())
    for bundle in (None, "out"):
        assert ledger.verify(bundle, trust=authority.root).ok
        assert "root that you trust" in ledger.verify(bundle, trust=authority.stranger).findings[0]


@pytest.mark.parametrize("roots", ["root", None])
def test_an_edited_token_is_found(ledger, authority, roots):
    ledger.stamp(authority=authority.url)
    ledger.bundle("out")
    file = Path("out/stamps/1.tsr")
    token = file.read_bytes()
    today = datetime.now(UTC).strftime("%Y%m").encode()
    backdated = token.replace(today, b"%d" % (int(today) - 100), 1)
    for edited in (backdated, token[:-1] + bytes([token[-1] ^ 1]), token[:-40], b""):
        file.write_bytes(edited)
        assert "The token" in ledger.verify("out", trust=roots and authority.root).findings[0]


@pytest.mark.parametrize(
    "edit", ["time = time - 9e9", "saved = 0", "size = 1", "size = 99", "token = x'00'", "root = x'00'", "token = 7"]
)
def test_what_is_stored_beside_a_token_is_checked(ledger, authority, edit):
    ledger.stamp(authority=authority.url)
    tamper(ledger.location, f"UPDATE ledger_stamp SET {edit}")
    assert not ledger.verify().ok


def test_a_misbehaving_authority_changes_nothing(cli, ledger, authority):
    other = authority.sign(openssl(Path.cwd(), "ts -query -sha256 -cert -digest " + "ab" * 32))
    answers = {
        "HTTP status 503": lambda query: (503, b""),
        "HTTP status 302": lambda query: (302, b""),
        "not a well-formed": lambda query: (200, b"<html>Sign in</html>"),
        "was refused": lambda query: (200, authority.sign(query, "fussy")),
        "another request": lambda query: (200, other),
        "did not answer within 1 s": lambda query: (authority.stopping.wait(5), b""),
    }
    before = Path(cli.db).read_bytes()
    for said, authority.answer in answers.items():
        assert said in cli(f"stamp --authority {authority.url} --timeout 1", 1).stderr
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot be reached" in cli(f"stamp --authority http://127.0.0.1:{deaf.getsockname()[1]}", 1).stderr
    cli(f"stamp --authority file://{cli.db}", INVALID)
    assert Path(cli.db).read_bytes() == before


def test_no_other_command_uses_the_network(cli, ledger, authority, monkeypatch):
    ledger.stamp(authority=authority.url)
    opened = []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: opened.append(address))
    for line in (
        "resolve @1 yes",
        "bundle -o out",
        f"verify out --trust {authority.root}",
        "report -o page.html",
        "verify",
    ):
        cli(line)
    assert opened == []


def test_an_event_bundle_carries_its_first_token(ledger, authority):
    ledger.stamp(authority=authority.url)
    ledger.add("other", 0.5)
    ledger.stamp()
    assert ledger.bundle("one", event="secret question").tokens == 1
    assert ledger.verify("one", trust=authority.root).stamped == 1
