"""Instants and stated times.

An instant is microseconds since 1970 in UTC. A stated time is text in one of four forms: empty,
an instant (`2027-01-09T15:00:00.000000Z`), a day in the ledger's zone (`2027-01-09`), or a day in
another zone (`2027-01-09[Australia/Sydney]`).
"""

import time
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from ledger.errors import InvalidInput
from ledger.wording import quoted

NEVER = 2**61
"""Later than any instant, with room left for arithmetic in 64 bits."""
SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_TICK = timedelta(microseconds=1)


def system_clock() -> int:
    """This machine's time."""
    return time.time_ns() // 1000


def micros(moment: datetime) -> int:
    """The instant of an aware datetime."""
    return (moment - _EPOCH) // _TICK


def utc(instant: int) -> datetime:
    """The aware datetime of an instant."""
    return _EPOCH + _TICK * instant


def format_instant(instant: int) -> str:
    """An instant as a stated time."""
    return format_utc(_NAIVE_EPOCH + _TICK * instant)


def format_utc(wall_clock: datetime) -> str:
    """What a clock in UTC shows, as a stated time."""
    return wall_clock.isoformat("T", "microseconds") + "Z"


def is_day(stated: str) -> bool:
    """Whether a stated time is a bare date."""
    return bool(stated) and not stated.endswith("Z")


def zone_named(name: str) -> ZoneInfo:
    """The IANA zone of that name, in any letter case."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower() == name.strip().lower():
                return ZoneInfo(known)
        raise InvalidInput(f"{quoted(name)} is not a time zone.", "Use a name such as Europe/London or UTC.") from None


def day_start(day: date, zone: ZoneInfo) -> int:
    """The first instant of a day."""
    return micros(datetime(day.year, day.month, day.day, tzinfo=zone))


class _Day(NamedTuple):
    first: int
    last: int


class Calendar:
    """Reads and prints times in a ledger's zone."""

    def __init__(self, zone: str) -> None:
        self.zone = zone_named(zone)
        self._days: dict[str, _Day] = {}

    def earliest(self, stated: str) -> int:
        """The earliest instant that a stated time can mean; NEVER if it is absent."""
        if not stated:
            return NEVER
        return micros(datetime.fromisoformat(stated)) if stated[-1] == "Z" else self._day(stated).first

    def latest(self, stated: str) -> int:
        """The latest instant that a stated time can mean; NEVER if it is absent."""
        return self._day(stated).last if is_day(stated) else self.earliest(stated)

    def spans(self, stated: str, instant: int) -> bool:
        """Return whether a stated time can mean an instant: it is that instant, or the day on which it falls."""
        return self.earliest(stated) <= instant <= self.latest(stated)

    def local(self, instant: int) -> datetime:
        """An instant on the ledger's wall clock."""
        return utc(instant).astimezone(self.zone)

    def value(self, stated: str) -> date | datetime | None:
        """A stated time as Python's own type."""
        if is_day(stated):
            return date.fromisoformat(stated[:10])
        return self.local(self.earliest(stated)) if stated else None

    def show(self, moment: int | str) -> str:
        """An instant or a stated time, for people."""
        return show(self.local(moment) if isinstance(moment, int) else self.value(moment))

    def _day(self, stated: str) -> _Day:
        if stated not in self._days:
            iso_date, _, zone_name = stated.removesuffix("]").partition("[")
            day, zone = date.fromisoformat(iso_date), zone_named(zone_name) if zone_name else self.zone
            self._days[stated] = _Day(day_start(day, zone), day_start(day + timedelta(days=1), zone) - 1)
        return self._days[stated]


def show(moment: date | datetime | None) -> str:
    """A date, or a time with its offset."""
    if isinstance(moment, datetime):
        return moment.isoformat(" ", "seconds" if moment.second else "minutes")
    return moment.isoformat() if moment else ""


def show_with_weekday(moment: date | datetime | None) -> str:
    """A date or time after its weekday, like `Sat 2027-01-09`, so that a reader can see how typed words were taken."""
    return f"{WEEKDAYS[moment.weekday()][:3]} {show(moment)}" if moment else ""
