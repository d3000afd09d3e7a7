"""Read times and durations as people type them and spreadsheets save them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from zoneinfo import ZoneInfo

from ledger.core import times
from ledger.errors import InvalidInput, option
from ledger.wording import quoted

When = str | date | datetime
"""A time as the Python API takes it."""

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NEAR_DAYS = {"yesterday": -1, "today": 0, "": 0, "tomorrow": 1}
_UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), times.SECOND),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60 * times.SECOND),
    **dict.fromkeys(("h", "hour", "hours"), times.HOUR),
    **dict.fromkeys(("d", "day", "days"), times.DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * times.DAY),
}
_DURATION = re.compile(r"(?P<count>\d{1,9}(?:\.\d+)?) ?(?P<unit>[a-z]+)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\d{8}T\d{4}")
_ZONED_DAY = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)\[(?P<zone>.+)\]")
_CLOCK = re.compile(
    r"(?:^|,? (?:at )?|(?<=\d)t)(?P<hour>\d{1,2})(?=:| ?[ap]\.?m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d{1,2})(?:[.,](?P<fraction>\d+))?)?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_NUMERIC_DAY = re.compile(r"(?P<first>\d{1,2})[./ -] ?(?P<second>\d{1,2})[./ -] ?(?:\d{4}|\d\d)(?![\d:])")
_DECORATION = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\bof\b|(?<=\bsep)t\b")
_NAMED_MONTH = [
    form.replace("M", month)
    for form in ("%d M %Y", "M %d %Y", "%Y M %d", "%d M %y", "M %d %y")
    for month in ("%b", "%B")
]
_PLAIN_NUMBER = re.compile(r"(?P<whole>[0-9]{5}|[0-9]{9,13})(?:[.,](?P<fraction>[0-9]{1,30}))?")
_DAY_AND_HOUR = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-3])")
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_EXCEL_DAYS = range(30_000, 73_051)
"""From 1982, above any date written as YYDDD, to 2099."""
_EPOCH_SECONDS = range(315_532_800, 4_102_444_800)
"""From 1980 to 2099."""
DAY_OR_MONTH_FIRST = f"{option('day_first', True)} or {option('month_first', True)}"
_FORMS = "Write it like 2027-01-09, 2027-01-09 15:00 or 2027-01-09T15:00+01:00."


def duration(text: str | timedelta) -> int:
    """Microseconds in `2d`, `36h` or `90m`."""
    if isinstance(text, timedelta):
        text = f"{text.total_seconds():f}s"
    match = _DURATION.fullmatch(text.strip().lower().removeprefix("+"))
    length = float(match["count"]) * _UNITS[match["unit"]] if match and match["unit"] in _UNITS else None
    if length is None or length > 365_000 * times.DAY:
        raise InvalidInput(f"{quoted(text)} is not a length of time.", "Write it like 90m, 36h, 2d or 1w.")
    return round(length)


def day_order(texts: Iterable[str]) -> bool | None:
    """Whether a column's dates put the day first; None if no value settles it."""
    proofs: dict[bool, str] = {}
    for text in texts:
        match = _NUMERIC_DAY.match(_DECORATION.sub("", text.lower()).lstrip(", ") if text[:1].isalpha() else text)
        if match and (day_first := int(match["first"]) > 12) != (int(match["second"]) > 12):
            proofs.setdefault(day_first, text)
    if len(proofs) > 1:
        message = f"The dates mix two orders: {quoted(proofs[True])} is day first, {quoted(proofs[False])} month first."
        raise InvalidInput(message, f"Mend the file, or pass {DAY_OR_MONTH_FIRST} to list the rows that differ.")
    return next(iter(proofs), None)


@dataclass(frozen=True)
class TimeReader:
    """Turns text into stated times. `zone` is where the text's clocks are; `home` is the ledger's zone."""

    home: ZoneInfo
    zone: ZoneInfo
    day_first: bool | None = None
    fold: int | None = None
    """Which reading to take of the hour that daylight saving repeats: 0 the earlier, 1 the later, None neither."""

    def typed(self, value: When | None, now: int, *, ahead: bool = False) -> str:
        """An option's value, which may be relative. A weekday is the coming one if `ahead`, else the past one."""
        if value is None or isinstance(value, date):
            return self.written(value.isoformat()) if value else ""
        text = " ".join(str(value).lower().split())
        if text in ("", "now"):
            return times.format_instant(now) if text else ""
        if text[0] in "+-":
            return times.format_instant(now + int(text[0] + "1") * duration(text[1:]))
        clock = _CLOCK.search(text)
        word = text[: clock.start()] if clock else text
        today = times.utc(now).astimezone(self.zone).date()
        if word in _NEAR_DAYS:
            return self._at(today + timedelta(days=_NEAR_DAYS[word]), clock, text)
        for weekday, name in enumerate(_WEEKDAYS):
            if len(word) >= 3 and name.startswith(word):
                step = 1 if ahead else -1
                day = today + timedelta(days=step * (step * (weekday - today.weekday()) % 7))
                stated = self._at(day, clock, text)
                wrong_side = (times.Calendar(self.home.key).earliest(stated) > now) != ahead
                return self._at(day + timedelta(days=7 * step), clock, text) if wrong_side else stated
        return self.written(str(value))

    def is_relative(self, value: When | None, now: int) -> bool:
        """Whether an option's value, such as `+7d` or `fri`, would mean another time a few weeks from now."""
        return self.typed(value, now, ahead=True) != self.typed(value, now + 22 * times.DAY, ahead=True)

    def cell(self, text: str) -> str:
        """A file's date or time, which may also be Excel's serial number, or seconds or milliseconds since 1970."""
        match = _PLAIN_NUMBER.fullmatch(text.strip())
        if not match or _DAY_AND_HOUR.fullmatch(match["whole"]):
            return self.written(text)
        whole, fraction = int(match["whole"]), Decimal(f"0.{match['fraction'] or 0}")
        if whole in _EXCEL_DAYS:
            day = _EXCEL_DAY_ZERO + timedelta(days=whole)
            clock = timedelta(seconds=round(fraction * (times.DAY // times.SECOND)))
            return self._instant(datetime.combine(day, time()) + clock, text) if fraction else self._at(day, None, text)
        for per_second in (1, 1000):
            if whole // per_second in _EPOCH_SECONDS:
                return times.format_instant(int((whole + fraction) * times.SECOND / per_second))
        return self.written(text)

    def written(self, text: str) -> str:
        """A date or time that names its day in full."""
        text = text.strip()
        if _ISO.match(text):
            try:
                return self._instant(datetime.fromisoformat(text), text)
            except ValueError:
                pass
        if zoned := _ZONED_DAY.fullmatch(text):
            return TimeReader(self.home, times.zone_named(zoned["zone"])).written(zoned["day"])
        lower = " ".join(text.lower().split()) if len(text) < 100 else ""
        clock = _CLOCK.search(lower)
        words = lower[: clock.start()] if clock else lower
        orders = (True, False) if self.day_first is None else (self.day_first,)
        days = sorted({day for order in orders if (day := _day(words, order))})
        if not days:
            order = {None: "", True: " with the day first", False: " with the month first"}[self.day_first]
            raise InvalidInput(f"{quoted(text)} is not a date or time{order}.", _FORMS, code="bad_time")
        if len(days) > 1:
            hint = f"Write it year first, or import with {DAY_OR_MONTH_FIRST}."
            raise InvalidInput(f"{quoted(text)} could be {days[0]} or {days[1]}.", hint, code="ambiguous_date")
        return self._at(days[0], clock, text)

    def _at(self, day: date, clock: re.Match[str] | None, text: str) -> str:
        if clock is None:
            _check_year(day, text)
            at_home = times.day_start(day, self.zone) == times.day_start(day, self.home)
            return day.isoformat() if at_home else f"{day}[{self.zone.key}]"
        try:
            return self._instant(datetime.combine(day, _time(clock)), text)
        except ValueError:
            raise InvalidInput(f"{quoted(text)} is not a time of day.", _FORMS, code="bad_time") from None

    def _instant(self, moment: datetime, text: str) -> str:
        _check_year(moment, text)
        if moment.tzinfo is not None:
            return times.format_instant(times.micros(moment))
        if (offset := steady_offset(self.zone, moment.date())) is not None:
            return times.format_utc(moment - timedelta(microseconds=offset))
        readings = [moment.replace(tzinfo=self.zone, fold=fold) for fold in (0, 1)]
        instants = list(map(times.micros, readings))
        is_repeated = instants[0] < instants[1]
        if instants[0] == instants[1] or (is_repeated and self.fold is not None):
            return times.format_instant(instants[self.fold or 0])
        raise InvalidInput(
            f"Daylight saving skips or repeats {quoted(text)} in {self.zone.key}.",
            f"Add an offset: {' or '.join(map(times.show, readings))}.",
            code="repeated_hour" if is_repeated else "ambiguous_time",
        )


@lru_cache(maxsize=65536)
def steady_offset(zone: ZoneInfo, day: date) -> int | None:
    """A zone's offset from UTC in microseconds, if that is the same from the day before to the day after."""
    offsets = {zone.utcoffset(datetime.combine(day + timedelta(days=days), time())) for days in (-1, 0, 1, 2)}
    return (offsets.pop() or timedelta()) // timedelta(microseconds=1) if len(offsets) == 1 else None


def _check_year(day: date, text: str) -> None:
    if not 1000 <= day.year <= 9000:
        raise InvalidInput(f"The year of {quoted(text)} is not between 1000 and 9000.", _FORMS, code="bad_time")


@lru_cache(maxsize=65536)
def _day(words: str, day_first: bool) -> date | None:
    parts = re.findall(r"\d+|[^\W\d]+", _DECORATION.sub("", words))
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    numeric = "%d %m" if day_first else "%m %d"
    for form in ("%Y %m %d", f"{numeric} %Y", f"{numeric} %y", *_NAMED_MONTH):
        with suppress(ValueError):
            return datetime.strptime(" ".join(parts), form).date()  # noqa: DTZ007
    return None


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (clock["half"] == "p")
    zone: tzinfo | None = UTC if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    fraction = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), fraction, zone)
