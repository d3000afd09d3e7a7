"""A real RFC 3161 authority on loopback: `openssl ts -reply` behind a small HTTP server."""

import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

CONFIG = """
[ca_extensions]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[signer_extensions]
extendedKeyUsage = critical, timeStamping
[tsa]
default_tsa = test
[test]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
accuracy = millisecs:500
ess_cert_id_alg = sha256
[fussy]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha512
"""


def openssl(folder, line, data=None):
    return subprocess.run(["openssl", *line.split()], cwd=folder, input=data, capture_output=True, check=True).stdout


class Authority:
    """`answer` may be replaced, to make it misbehave."""

    @staticmethod
    def make_keys(folder):
        """A root, an intermediate and a signer, and a stranger's root with the same name."""
        if not shutil.which("openssl"):
            pytest.skip("no openssl program")
        (folder / "config").write_text(CONFIG)
        issuers = {"root": None, "stranger": None, "middle": "root", "signer": "middle"}
        for name, issuer in issuers.items():
            key = "rsa:2048" if name == "signer" else "ec -pkeyopt ec_paramgen_curve:P-256"
            subject = f"/CN=simulated-{name if issuer else 'root'}"
            request = openssl(folder, f"req -new -newkey {key} -nodes -keyout {name}.key -subj {subject}")
            by = f"-CA {issuer}.pem -CAkey {issuer}.key -CAcreateserial" if issuer else f"-signkey {name}.key"
            extensions = "signer_extensions" if name == "signer" else "ca_extensions"
            openssl(
                folder, f"x509 -req {by} -days 9000 -extfile config -extensions {extensions} -out {name}.pem", request
            )
        (folder / "chain.pem").write_bytes((folder / "middle.pem").read_bytes() + (folder / "root.pem").read_bytes())
        return folder

    def __init__(self, keys):
        self.keys, self.root, self.stranger = keys, keys / "root.pem", keys / "stranger.pem"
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

    def sign(self, query, section="test"):
        (self.keys / "query").write_bytes(query)
        return openssl(self.keys, f"ts -reply -config config -section {section} -queryfile query")

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self.server.shutdown()
        self.server.server_close()
