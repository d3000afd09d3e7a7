"""Read the address of a served ledger."""

import re
from ipaddress import ip_address
from typing import NamedTuple

from ledger.errors import InvalidInput

DEFAULT_PORT = 8765

_ADDRESS = re.compile(r"(?P<scheme>https?)://(?P<host>[a-z0-9._-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    """Where a server is. It prints as a browser writes an origin. An IPv6 `host` is in brackets."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}" + ("" if self.port == _USUAL_PORTS[self.scheme] else f":{self.port}")

    @property
    def is_private(self) -> bool:
        """Whether what is sent to it is safe from others on the network."""
        return self.scheme == "https" or is_loopback(self.host)


DEFAULT_ADDRESS = Address("http", "127.0.0.1", DEFAULT_PORT)


def read_address(text: str) -> Address:
    """Read a URL with no path. No error repeats the text, which may hold a secret."""
    if "/join/" in text:
        hint = "Give the part before /join as the address. A client takes the whole link as LEDGER_TOKEN."
        raise InvalidInput("That is an invitation link, not a server's address.", hint, code="bad_address")
    match = _ADDRESS.fullmatch(text.strip().lower())
    if not match or not 0 < (port := int(match["port"] or _USUAL_PORTS[match["scheme"]])) < 2**16:
        hint = "Write it like https://league.example.org, with no path or password, and a host name in ASCII."
        raise InvalidInput("That is not a server's address.", hint, code="bad_address")
    return Address(match["scheme"], match["host"], port)


def is_loopback(host: str) -> bool:
    """Return whether a host can only be this machine. No name is looked up."""
    try:
        return host.lower() == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
