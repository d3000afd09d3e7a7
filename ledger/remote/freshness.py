"""Tell whether an answer that was kept would do for a request."""

from zoneinfo import ZoneInfo

from ledger.core import times
from ledger.parsing.arguments import Request
from ledger.parsing.times import TimeReader

_TIMES = ("as_of", "since", "until")


def counts_from_now(request: Request | None) -> bool:
    """Return whether a request has a time such as `-10m`, and so means something else each time that it is made."""
    zone = ZoneInfo("UTC")
    reader, now = TimeReader(zone, zone), times.system_clock()
    return any(reader.is_relative(getattr(request, name, None), now) for name in _TIMES)
