"""Timestamps from a simulated authority on loopback."""

import hashlib
import re
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from asn1crypto import pem, tsp
from cryptography.hazmat.primitives.asymmetric import dsa, rsa

from authority import TIMESTAMPING, UNFIT_SIGNERS, Profile, openssl, write_certificate
from helpers import INVALID, ROOT, Command, tamper
from ledger import Ledger, LedgerError
from ledger.proof import tokens

IN_2020 = datetime(2020, 6, 1, 12, tzinfo=UTC)
EXPIRED_SINCE = Profile(signer="expired-signer", carried=("expired-intermediate",), signed_at=IN_2020)
GOOD_PROFILES = {
    "root left out": Profile(),
    "root carried": Profile(carried=("intermediate", "root")),
    "signer only": Profile(signer="direct-signer", carried=()),
    "signer carried twice": Profile(carried=("rsa-signer", "intermediate")),
    "cross-signed root": Profile(carried=("intermediate", "cross-signed-root")),
    "RSA with SHA-384": Profile(signature_hash="sha384"),
    "RSA with SHA-512": Profile(signature_hash="sha512"),
    "ECDSA with SHA-256": Profile(signer="ecdsa-signer"),
    "ECDSA with SHA-384": Profile(signer="ecdsa-signer", signature_hash="sha384"),
    "ECDSA with SHA-512": Profile(signer="ecdsa-signer", signature_hash="sha512"),
    "ESSCertID v1": Profile(certificate_hash="sha1"),
    "ESSCertID v2 with SHA-512": Profile(certificate_hash="sha512"),
    "fractions of a second": Profile(fraction_digits=3, accuracy=None),
    "granted with mods": Profile(status="granted_with_mods"),
    "expired since": EXPIRED_SINCE,
}
BAD_PROFILES = [
    *((Profile(signer=signer), "not for timestamping") for signer in UNFIT_SIGNERS),
    (Profile(signer="expired-signer", carried=("expired-intermediate",)), "not valid at the time"),
    (Profile(signed_at=datetime(2014, 1, 1, tzinfo=UTC)), "not valid at the time"),
    (Profile(carries_signer=False), "does not carry its signer"),
    (Profile(signed_at=datetime(2014, 1, 1, tzinfo=UTC), pss=True), "not valid at the time"),
    (Profile(status="waiting"), "was refused .status 3"),
]


@pytest.fixture
def ledger(tmp_path):
    """On the real clock, as the authority is."""
    ledger = Ledger(tmp_path / "test.db")
    ledger.add("secret question", 0.7, closes="+1d")
    return ledger


@pytest.fixture
def cli(ledger):
    return Command(ledger.location)


@pytest.fixture(params=["without roots", "with roots"])
def trust(request, authority):
    return authority.root if request.param == "with roots" else None


def request_token(authority, checkpoint, hash_name="sha256"):
    digest = hashlib.new(hash_name, str(checkpoint).encode()).hexdigest()
    return authority.sign(openssl(Path.cwd(), f"ts -query -{hash_name} -cert -digest {digest}"))


def flip_bit(token, position):
    return token[:position] + bytes([token[position] ^ 1]) + token[position + 1 :]


def run_documented_openssl_check(bundle, roots):
    (script,) = re.findall(r"```sh\n([^`]*openssl ts -verify[^`]*)```", (ROOT / "docs/proof.md").read_text())
    Path(bundle, "roots.pem").write_bytes(roots.read_bytes())
    return subprocess.run(["sh", "-ec", script], cwd=bundle, capture_output=True, text=True).stdout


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


@pytest.mark.parametrize("respell", [lambda url: url.replace("http:", "HTTP:"), lambda url: url + "?"])
def test_a_repeat_asks_for_no_second_token_however_the_url_is_spelled(ledger, authority, respell):
    url = respell(authority.url)
    assert [ledger.stamp(authority=given).new for given in (url, url, authority.url)] == [True, False, False]
    assert len(authority.requests) == 1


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
    assert "1 stamped before the cut-off, 0 not independently timestamped" in cli("show @1").stdout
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
        "was refused": lambda query: (200, authority.sign(query, Profile(accepted_hash="sha512"))),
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


def test_the_simulated_authority_leaves_its_root_out(ledger, authority):
    response = tsp.TimeStampResp.load(request_token(authority, ledger.checkpoint()))
    carried = response["time_stamp_token"]["content"]["certificates"]
    names = {choice.chosen.subject.native["common_name"] for choice in carried}
    assert names == {"simulated-rsa-signer", "simulated-intermediate"}


@pytest.mark.parametrize("profile", GOOD_PROFILES.values(), ids=GOOD_PROFILES)
def test_every_kind_of_good_token_is_accepted_here_and_by_the_documented_openssl_line(cli, ledger, authority, profile):
    authority.profile = profile
    cli(f"stamp --authority {authority.url}")
    ledger.bundle("out")
    for bundle in (None, "out"):
        assert ledger.verify(bundle).ok
        assert ledger.verify(bundle, trust=authority.root).ok
        assert "root that you trust" in ledger.verify(bundle, trust=authority.stranger).findings[0]
    assert "Verification: OK" in run_documented_openssl_check("out", authority.root)
    assert "Verification: FAILED" in run_documented_openssl_check("out", authority.stranger)


@pytest.mark.filterwarnings("ignore:DSA is deprecated")
def test_a_dsa_signature_is_accepted(ledger, authority, trust):
    key = dsa.generate_private_key(1024)
    write_certificate(authority.keys, "dsa-signer", key, issuer="intermediate", purpose=TIMESTAMPING)
    authority.profile = Profile(signer="dsa-signer")
    assert ledger.stamp(authority=authority.url, trust=trust).new


@pytest.mark.parametrize("signature_hash", ["sha256", "sha512"])
def test_a_pss_signature_is_accepted_under_its_own_root_only(ledger, authority, signature_hash):
    authority.profile = Profile(pss=True, signature_hash=signature_hash, carried=("intermediate", "root"))
    ledger.stamp(authority=authority.url)
    assert ledger.verify(trust=authority.root).ok
    for roots in (authority.stranger, authority.keys / "intermediate.pem"):
        assert "root that you trust" in ledger.verify(trust=roots).findings[0]


def test_an_edited_pss_token_is_refused(ledger, authority, trust):
    authority.profile = Profile(pss=True, signed_at=IN_2020)
    checkpoint, roots = ledger.checkpoint(), trust and tokens.load_roots(trust)
    token = request_token(authority, checkpoint)
    assert tokens.check(token, checkpoint, roots) == (IN_2020.timestamp() + 1.5) * 1e6
    for edited in (flip_bit(token, len(token) - 1), token.replace(b"20200601", b"20190601")):
        with pytest.raises(tokens.BadToken, match="is damaged"):
            tokens.check(edited, checkpoint, roots)
    ledger.add("another", 0.5)
    with pytest.raises(tokens.BadToken, match="another checkpoint"):
        tokens.check(token, ledger.checkpoint(), roots)


@pytest.mark.parametrize(
    ("issuer", "signed_at", "is_trusted"),
    [("expired-intermediate", IN_2020, True), ("expired-intermediate", None, False), ("direct-signer", None, False)],
)
def test_a_pss_signers_issuer_must_be_an_authority_at_the_tokens_time(ledger, authority, issuer, signed_at, is_trusted):
    key = rsa.generate_private_key(65537, 2048)
    write_certificate(authority.keys, "pss-signer", key, issuer=issuer, purpose=TIMESTAMPING)
    authority.profile = Profile(signer="pss-signer", carried=(issuer,), signed_at=signed_at, pss=True)
    ledger.stamp(authority=authority.url)
    findings = ledger.verify(trust=authority.root).findings
    assert ["root that you trust" in finding for finding in findings] == ([] if is_trusted else [True])


def test_an_attribute_certificate_in_a_token_is_ignored(ledger, authority, trust):
    authority.profile = Profile(carries_attribute_certificate=True)
    ledger.stamp(authority=authority.url, trust=trust)
    assert ledger.verify(trust=trust).ok


@pytest.mark.parametrize(("profile", "reason"), BAD_PROFILES)
def test_an_unfit_token_is_refused(ledger, authority, trust, profile, reason):
    authority.profile = profile
    with pytest.raises(LedgerError, match=reason):
        ledger.stamp(authority=authority.url, trust=trust)
    assert ledger.bundle("out").tokens == 0


def test_openssl_needs_attime_once_a_certificate_has_expired(ledger, authority):
    authority.profile = EXPIRED_SINCE
    ledger.stamp(authority=authority.url, trust=authority.root)
    ledger.bundle("out")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        openssl("out", f"ts -verify -data stamps/1.txt -in stamps/1.tsr -CAfile {authority.root}")
    assert b"certificate has expired" in failure.value.stderr


def test_the_whole_chain_must_be_valid_at_the_tokens_time(ledger, authority):
    authority.profile = Profile(signer="orphaned-signer", carried=("expired-intermediate",))
    with pytest.raises(LedgerError, match=r"root that you trust \(certificate has expired\)"):
        ledger.stamp(authority=authority.url, trust=authority.root)


def test_a_cross_signed_root_also_leads_to_the_older_root(ledger, authority):
    older_root = authority.keys / "older-root.pem"
    with pytest.raises(LedgerError, match="root that you trust"):
        ledger.stamp(authority=authority.url, trust=older_root)
    authority.profile = GOOD_PROFILES["cross-signed root"]
    assert ledger.stamp(authority=authority.url, trust=older_root).new


def test_a_root_may_be_a_der_file(cli, authority):
    Path("root.cer").write_bytes(openssl(Path.cwd(), f"x509 -in {authority.root} -outform DER"))
    Path("cut.cer").write_bytes(Path("root.cer").read_bytes()[:-1])
    assert "holds no certificate" in cli(f"stamp --authority {authority.url} --trust cut.cer", INVALID).stderr
    cli(f"stamp --authority {authority.url} --trust root.cer")


def test_the_reader_supplies_an_intermediate_that_the_token_leaves_out(ledger, authority):
    authority.profile = Profile(carried=())
    ledger.stamp(authority=authority.url)
    assert "root that you trust" in ledger.verify(trust=authority.root).findings[0]
    Path("chain.pem").write_bytes(authority.pem("intermediate", "root"))
    assert ledger.verify(trust="chain.pem").ok


@pytest.mark.parametrize(
    ("accuracy", "margin"), [(None, 1), ("secs:2", 3), ("secs:1, millisecs:20, microsecs:3", 2.020003)]
)
def test_the_proven_time_adds_a_second_and_the_stated_accuracy(ledger, authority, accuracy, margin):
    authority.profile = Profile(signed_at=IN_2020 + timedelta(seconds=0.75), accuracy=accuracy)
    assert ledger.stamp(authority=authority.url).time == IN_2020 + timedelta(seconds=margin)


def test_a_token_must_be_for_this_checkpoint_and_this_request(ledger, authority, trust):
    roots, checkpoint = trust and tokens.load_roots(trust), ledger.checkpoint()
    token = request_token(authority, checkpoint)
    content = tsp.TimeStampResp.load(token)["time_stamp_token"]["content"]["encap_content_info"]["content"]
    nonce = content.native["nonce"]
    tokens.check(token, checkpoint, roots, nonce)
    with pytest.raises(tokens.BadToken, match="another request"):
        tokens.check(token, checkpoint, roots, nonce + 1)
    ledger.add("another", 0.5)
    with pytest.raises(tokens.BadToken, match="another checkpoint"):
        tokens.check(token, ledger.checkpoint(), roots, nonce)


def test_a_token_for_a_weak_hash_of_the_checkpoint_is_refused(ledger, authority):
    authority.profile = Profile(accepted_hash="sha1")
    with pytest.raises(tokens.BadToken, match="hash that is not accepted"):
        tokens.check(request_token(authority, ledger.checkpoint(), "sha1"), ledger.checkpoint(), None)


@pytest.mark.parametrize("profile", [Profile(certificate_hash="sha1"), Profile(signer="direct-signer", carried=())])
def test_damage_anywhere_in_what_was_signed_is_found_without_roots(ledger, authority, profile):
    authority.profile, checkpoint = profile, ledger.checkpoint()
    token = request_token(authority, checkpoint)
    signed_data = tsp.TimeStampResp.load(token)["time_stamp_token"]["content"]
    (signer_info,) = signed_data["signer_infos"]
    tokens.check(token, checkpoint, None)
    _, _, signer_certificate = pem.unarmor(authority.pem(profile.signer))
    content = bytes(signed_data["encap_content_info"]["content"])
    for part in (content, signer_certificate, signer_info["signed_attrs"].contents, signer_info["signature"].native):
        start = token.index(part)
        for position in range(start, start + len(part), 3):
            with pytest.raises(tokens.BadToken):
                tokens.check(flip_bit(token, position), checkpoint, None)


def test_a_damaged_intermediate_is_found_without_roots_if_its_issuer_is_carried(ledger, authority):
    authority.profile = GOOD_PROFILES["root carried"]
    token = request_token(authority, ledger.checkpoint())
    _, _, intermediate = pem.unarmor(authority.pem("intermediate"))
    damaged = flip_bit(token, token.index(intermediate) + len(intermediate) - 1)
    with pytest.raises(tokens.BadToken, match="not signed by its issuer"):
        tokens.check(damaged, ledger.checkpoint(), None)


@pytest.mark.parametrize("bundle", ["bundle-1", "bundle-1-event"])
def test_frozen_tokens_verify_without_roots(ledger, bundle):
    verification = ledger.verify(ROOT / "fixtures" / "frozen" / bundle)
    assert (verification.ok, verification.tokens) == (True, 1)


def test_an_old_chain_signed_with_sha1_is_accepted(ledger, authority, trust):
    line = "req -new -key intermediate.key -subj /CN=simulated-intermediate -addext basicConstraints=critical,CA:true"
    request = openssl(authority.keys, line)
    line = "x509 -req -copy_extensions copy -CA root.pem -CAkey root.key -sha1 -set_serial 7 -out sha1-intermediate.pem"
    openssl(authority.keys, line, request)
    authority.profile = Profile(carried=("sha1-intermediate", "root"))
    assert ledger.stamp(authority=authority.url, trust=trust).new
