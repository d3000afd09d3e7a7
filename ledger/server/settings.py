"""How a server is set up, and its limits."""

from dataclasses import dataclass
from functools import cached_property

from ledger.errors import InvalidInput, option
from ledger.parsing.addresses import DEFAULT_PORT, Address, is_loopback, read_address
from ledger.parsing.arguments import Request

BODY_BYTES = 4 * 1024**2
"""Any request but an import."""
UPLOAD_BYTES = 200 * 1024**2
FORM_FIELDS = 20_000
REQUESTS_A_MINUTE = 12_000
"""For each person who has signed in."""
STRANGERS_REQUESTS_A_MINUTE = 1_200
"""For each network address."""
WAITING_REPORTS = 8
"""How many different reports one person may have waiting. All visitors count as one person."""
REPORT_SECONDS = 300
IMPORTS_AT_ONCE = 2
"""Others wait their turn, once they have been received."""
QUESTIONS_IN_A_FORM = 100
QUESTIONS_IN_A_LIST = 30
FORECASTERS_ON_A_PAGE = 50
STANDINGS_ROWS = 100
LISTED_FORECASTS = 50
"""On one page of the forecasts behind a figure."""
FORECASTERS_OFFERED = 1_000
"""With more than this, a form asks for a name to be typed."""

_EVERY_INTERFACE = ("0.0.0.0", "::", "")
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")


@dataclass(frozen=True)
class Settings(Request):
    """The options of `serve`. Settings that would send secrets over a network in the clear need `plain_http`."""

    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    url: str | None = None
    public: bool = False
    plain_http: bool = False
    stamp_every: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.port < 2**16:
            raise InvalidInput(f"There is no port {self.port}.", "Give one from 1 to 65535, or 0 for any that is free.")
        if self.host in _EVERY_INTERFACE and not self.url:
            hint = f"Add {option('url')}, with the address that members will use."
            raise InvalidInput("A server on every interface must be told its own address.", hint)
        if not (self.plain_http or (is_loopback(self.host) and self.address.is_private)):
            raise InvalidInput(
                "Others on the network could read the members' secrets and forecasts.",
                f"Listen on this machine alone, behind a TLS proxy that {option('url')} names with https. "
                f"On a network that you trust, add {option('plain_http')}.",
            )

    @cached_property
    def address(self) -> Address:
        """Where people reach the server."""
        if self.url:
            return read_address(self.url)
        return Address("http", f"[{self.host}]" if ":" in self.host else self.host.lower(), self.port)

    @property
    def known_hosts(self) -> list[str]:
        """What a request's Host header may name."""
        return [self.address.host, *_LOOPBACK_HOSTS]
