"""Show times in the reader's own zone: the one they chose, else their device's, else the ledger's."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from fastapi import Request
from markupsafe import Markup

from ledger.core import times
from ledger.server.asking import site_of

CHOSEN_COOKIE = "chosen-zone"
_DEVICE_COOKIE = "device-zone"
"""Set by `site.js`."""


@dataclass(frozen=True)
class ReaderZone:
    """The zone that a page's times are in. `is_own` is false for the ledger's, which each time then names."""

    info: ZoneInfo
    is_own: bool
    is_chosen: bool = False

    @property
    def name(self) -> str:
        """The IANA name, such as Europe/London."""
        return self.info.key

    @property
    def label(self) -> str:
        """The name in everyday words, such as "London time". Etc/GMT+5 stays whole, as it means UTC−5."""
        area, _, place = self.name.rpartition("/")
        return f"{place.replace('_', ' ')} time" if area and area != "Etc" else self.name.replace("Etc/UTC", "UTC")

    def words(self, moment: date | datetime, *, seconds: bool = False) -> str:
        """Return a day or a time, such as "Sat 9 Jan, 15:00". The year is given unless it is this one."""
        local = moment.astimezone(self.info) if isinstance(moment, datetime) else moment
        year = "" if local.year == times.utc(times.system_clock()).year else f" {local.year}"
        day = f"{local:%a} {local.day} {local:%b}{year}"
        if not isinstance(local, datetime):
            return day
        clock = local.strftime("%H:%M:%S" if seconds else "%H:%M")
        return f"{day}, {clock}" if self.is_own else f"{day}, {clock} {self.label}"

    def when(self, moment: date | datetime | None, *, seconds: bool = False) -> Markup:
        """Return `words` as a <time> element, or nothing for no time."""
        if moment is None:
            return Markup()
        return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), self.words(moment, seconds=seconds))


def reader_zone(request: Request) -> ReaderZone:
    """Return the zone of whoever made a request. A cookie that names no zone is ignored."""
    for cookie in (CHOSEN_COOKIE, _DEVICE_COOKIE):
        if (name := request.cookies.get(cookie, "")) in zone_names():
            return ReaderZone(ZoneInfo(name), is_own=True, is_chosen=cookie == CHOSEN_COOKIE)
    return ReaderZone(times.zone_named(site_of(request).header.zone), is_own=False)


@cache
def zone_names() -> frozenset[str]:
    """Return every zone's name."""
    return frozenset(available_timezones()) - {"localtime", "Factory"}
