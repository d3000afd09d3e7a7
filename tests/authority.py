"""A simulated RFC 3161 authority on loopback: `openssl ts -reply` behind a small HTTP server.

Like most public authorities, it signs under an intermediate and leaves its root out of the token. A `Profile` selects
the other ways in which authorities differ.
"""

import shutil
import subprocess
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from asn1crypto import cms, tsp
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

CONFIG = """
[tsa]
default_tsa = simulated
[simulated]
serial = serial
default_policy = 1.2.3.4
digests = {profile.accepted_hash}
signer_digest = {profile.signature_hash}
ess_cert_id_alg = {profile.certificate_hash}
clock_precision_digits = {profile.fraction_digits}
"""
TIMESTAMPING = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
CODE_SIGNING = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.CODE_SIGNING])
ATTRIBUTE_CERTIFICATE = bytes.fromhex("a10a 3003020101 3000 030100")  # cut down to its tag and outline
UNFIT_SIGNERS = ("no-purpose-signer", "code-signer", "non-critical-signer")


@dataclass(frozen=True)
class Profile:
    """How the authority makes a token. Certificates are named as in `Authority.make_keys`."""

    signer: str = "rsa-signer"
    carried: tuple[str, ...] = ("intermediate",)  # besides the signer
    carries_signer: bool = True
    carries_attribute_certificate: bool = False
    signature_hash: str = "sha256"
    certificate_hash: str = "sha256"  # sha1 gives ESSCertID version 1, and any other gives version 2
    accepted_hash: str = "sha256"
    accuracy: str | None = "millisecs:500"
    fraction_digits: int = 0
    status: str = "granted"
    signed_at: datetime | None = None  # default: now
    pss: bool = False


def openssl(folder, line, data=None):
    return subprocess.run(["openssl", *line.split()], cwd=folder, input=data, capture_output=True, check=True).stdout


def write_certificate(folder, name, key, *, issuer=None, subject=None, purpose=None, critical=True, expires=2090):
    """Write NAME.key and NAME.pem, valid from 2015 to the start of `expires`. With no issuer it is self-signed."""
    subject_name = issuer_name = x509.Name.from_rfc4514_string(f"CN=simulated-{subject or name}")
    issuer_key = key
    if issuer:
        issuer_name = x509.load_pem_x509_certificate((folder / f"{issuer}.pem").read_bytes()).subject
        issuer_key = serialization.load_pem_private_key((folder / f"{issuer}.key").read_bytes(), None)
    builder = (
        x509.CertificateBuilder(issuer_name, subject_name, key.public_key(), x509.random_serial_number())
        .not_valid_before(datetime(2015, 1, 1))
        .not_valid_after(datetime(expires, 1, 1))
        .add_extension(x509.BasicConstraints(ca=not name.endswith("signer"), path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )
    if purpose:
        builder = builder.add_extension(purpose, critical)
    pem = serialization.Encoding.PEM
    (folder / f"{name}.pem").write_bytes(builder.sign(issuer_key, hashes.SHA384()).public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


class Authority:
    """Replace `profile` to change its tokens, or `answer` to make it misbehave."""

    @staticmethod
    def make_keys(folder):
        """Write every key and certificate that a profile can name."""
        if not shutil.which("openssl"):
            pytest.skip("no openssl program")

        def new_key():
            return ec.generate_private_key(ec.SECP384R1())

        def write_signer(name, key=None, issuer="intermediate", purpose=TIMESTAMPING, **options):
            write_certificate(folder, name, key or new_key(), issuer=issuer, purpose=purpose, **options)

        root_key = new_key()
        write_certificate(folder, "root", root_key)
        write_certificate(folder, "stranger", new_key(), subject="root")
        write_certificate(folder, "older-root", new_key())
        write_certificate(folder, "cross-signed-root", root_key, subject="root", issuer="older-root")
        write_certificate(folder, "intermediate", new_key(), issuer="root", purpose=TIMESTAMPING, critical=False)
        write_certificate(folder, "expired-intermediate", new_key(), issuer="root", expires=2022)
        write_signer("rsa-signer", rsa.generate_private_key(65537, 2048))
        write_signer("ecdsa-signer")
        write_signer("direct-signer", issuer="root")
        write_signer("expired-signer", issuer="expired-intermediate", expires=2021)
        write_signer("orphaned-signer", issuer="expired-intermediate")
        write_signer("no-purpose-signer", purpose=None)
        write_signer("code-signer", purpose=CODE_SIGNING)
        write_signer("non-critical-signer", critical=False)
        return folder

    def __init__(self, keys):
        self.keys, self.root, self.stranger = keys, keys / "root.pem", keys / "stranger.pem"
        self.profile = Profile()
        self.requests, self.logins, self.stopping = [], [], threading.Event()
        self.answer = lambda query: (200, self.sign(query))
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                outer.requests.append(self.rfile.read(int(self.headers["Content-Length"])))
                outer.logins.append(self.headers["Authorization"])
                status, body = outer.answer(outer.requests[-1])
                if not outer.stopping.is_set():
                    self.send_response(status)
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *details):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/tsr"

    def pem(self, *names):
        """The named certificates, as the contents of one PEM file."""
        return b"".join((self.keys / f"{name}.pem").read_bytes() for name in names)

    def sign(self, query, profile=None):
        """Answer a DER request with a DER response."""
        profile = profile or self.profile
        accuracy = f"accuracy = {profile.accuracy}\n" if profile.accuracy else ""
        (self.keys / "config").write_text(CONFIG.format(profile=profile) + accuracy)
        (self.keys / "query").write_bytes(query)
        (self.keys / "chain.pem").write_bytes(self.pem(*profile.carried))
        # `openssl ts` keeps to the present, to PKCS #1 padding and to fit signers. `openssl cms` signs anything.
        sign_again = profile.signed_at or profile.pss or profile.signer in UNFIT_SIGNERS
        signer = "rsa-signer" if sign_again else profile.signer
        chain = "-chain chain.pem" if profile.carried else ""
        reply = openssl(
            self.keys, f"ts -reply -config config -queryfile query -signer {signer}.pem -inkey {signer}.key {chain}"
        )
        if (
            profile.accepted_hash
            != tsp.TimeStampReq.load(query)["message_imprint"]["hash_algorithm"]["algorithm"].native
        ):
            return reply  # a refusal
        response = tsp.TimeStampResp.load(reply)
        response["status"] = {"status": profile.status}
        if sign_again:
            response["time_stamp_token"] = self._sign_again(response["time_stamp_token"], profile)
        signed_data = response["time_stamp_token"]["content"]
        if not profile.carries_signer:
            signed_data["certificates"] = None
        if profile.carries_attribute_certificate:
            contents = signed_data["certificates"].contents + ATTRIBUTE_CERTIFICATE
            signed_data["certificates"] = cms.CertificateSet(contents=contents)
        return response.dump()

    def _sign_again(self, token, profile):
        """Sign a token's content with the profile's signer, time and padding."""
        content = tsp.TSTInfo.load(bytes(token["content"]["encap_content_info"]["content"]))
        content["gen_time"] = profile.signed_at or datetime.now(UTC).replace(microsecond=0)
        line = (
            "cms -sign -cades -binary -nodetach -nosmimecap -outform DER -econtent_type id-smime-ct-TSTInfo "
            f"-md {profile.signature_hash} -signer {profile.signer}.pem -inkey {profile.signer}.key"
        )
        line += " -certfile chain.pem" if profile.carried else ""
        line += " -keyopt rsa_padding_mode:pss" if profile.pss else ""
        return cms.ContentInfo.load(openssl(self.keys, line, content.dump()))

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self.server.shutdown()
        self.server.server_close()
