"""Read times and durations as people type them and spreadsheets save them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from ledger.core import times
from ledger.errors import InvalidInput, option
from ledger.parsing import calendar_words
from ledger.wording import quoted

When = str | date | datetime
"""A time as the Python API takes it."""
Edge = Literal["start", "end"]
"""Which end of a period, such as `March 2027`, is wanted."""

_NEAR_DAYS = {"yesterday": -1, "today": 0, "": 0, "tomorrow": 1}
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), times.SECOND),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60 * times.SECOND),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), times.HOUR),
    **dict.fromkeys(("d", "day", "days"), times.DAY),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 7 * times.DAY),
}
_MONTHS_IN = {
    **dict.fromkeys(("mo", "mos", "month", "months"), 1),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 12),
}
_MAX_MONTHS = 12_000
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {"a": 1, "an": 1, **{word: count for count, word in enumerate(_NUMBER_WORDS, 1)}}
_FROM_NOW = (
    re.compile(r"(?:[+-] ?|in )(?P<length>.+)"),
    re.compile(r"(?P<length>.+) (?:ago|from now)"),
)
_FEW_M = re.compile(r"(?P<count>[1-9]|1[0-2]) ?m")
"""A length that is as likely to be meant in months as in minutes."""
_NOON = re.compile(r"\b(?:12 )?(?:noon|midday)\b")
_EVENING_FROM = 5
"""The first hour on a 12-hour clock that `tonight` puts before midnight."""
_YEARS_LATER = 3_000 * times.DAY
"""Long enough for every relative time to move, `29 February` included."""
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
_TYPED_FORMS = "Write it like 2027-01-09 15:00, 31 March, next friday 5pm, in 2 weeks, 3 days ago or end of month."


class _Phrase(NamedTuple):
    """A typed time in lower case, split into the words for its day and its time of day, and when it was typed."""

    text: str
    words: str
    clock: re.Match[str] | None
    now: int
    today: date
    ahead: bool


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

    def typed(self, value: When | None, now: int, *, ahead: bool = False, edge: Edge | None = None) -> str:
        """An option's value, which may be relative or in words.

        `ahead` is for a close or a due date. `fri` and `31 March` are then the coming ones, not the past ones, and
        `today` and `March 2027` run to their end. `edge` is for the bound of a filter, and says which end of a week,
        month or year to take. With neither, the value must name one day or time.
        """
        if value is None or isinstance(value, date):
            return self.written(value.isoformat()) if value else ""
        text = " ".join(str(value).lower().split())
        if text in ("", "now"):
            return times.format_instant(now) if text else ""
        phrase, with_noon = self._phrase(text, now, ahead=ahead), _NOON.sub("12:00pm", text)
        return (
            self._from_now(phrase)
            or self._end_of(phrase, edge)
            or self._bare_weekday(phrase)
            or self._named_day(phrase)
            or self._period(phrase, edge)
            or self._in_full(str(value) if with_noon == text else with_noon)
        )

    def opening(self, value: When | None, now: int, closes: str) -> str:
        """When an event opens, given its stated close, if any.

        `fri`, `31 March` and `end of March` are the first from today on, unless the event closes by then. They are
        then the latest ones.
        """
        if isinstance(value, str):
            phrase = self._phrase(" ".join(value.lower().split()), now, ahead=True)
            phrase = phrase._replace(now=times.day_start(phrase.today, self.zone) - 1)  # All of today is still to come.
            try:
                coming = self._end_of(phrase, None) or self._bare_weekday(phrase) or self._day_without_year(phrase)
            except InvalidInput as error:
                if error.code != "bad_time":  # As `fri 1 Jan` is, if only the past one fits the calendar.
                    raise
                coming = None
            calendar = times.Calendar(self.home.key)
            if coming and calendar.earliest(coming) < calendar.earliest(closes):
                return coming
        return self.typed(value, now)

    def is_relative(self, value: When | None, now: int) -> bool:
        """Whether a valid value, such as `+7d`, `fri` or `end of year`, would mean another time if typed later."""
        try:
            return self.typed(value, now, ahead=True) != self.typed(value, now + _YEARS_LATER, ahead=True)
        except InvalidInput:  # It is refused only at some times, or only as a close, which no fixed time is.
            return True

    def _phrase(self, text: str, now: int, *, ahead: bool) -> _Phrase:
        with_noon = _NOON.sub("12:00pm", text)
        clock = _CLOCK.search(with_noon)
        words = with_noon[: clock.start()] if clock else text
        return _Phrase(text, words, clock, now, times.utc(now).astimezone(self.zone).date(), ahead)

    def _from_now(self, phrase: _Phrase) -> str | None:
        """Read `+3d`, `-1y`, `in 2 weeks` or `a month ago`."""
        match = next(filter(None, (form.fullmatch(phrase.words) for form in _FROM_NOW)), None)
        if not match:
            return None
        is_signed = phrase.words[0] in "+-"
        sign = -1 if phrase.words.startswith("-") or phrase.words.endswith(" ago") else 1
        first_word, _, rest = match["length"].partition(" ")
        length = f"{_COUNTS[first_word]} {rest}" if first_word in _COUNTS else match["length"]
        if (few := _FEW_M.fullmatch(length)) and (not is_signed or (phrase.ahead and sign > 0)):
            minutes, months = (phrase.text.replace(match["length"], few["count"] + unit) for unit in ("min", "mo"))
            message = f"{quoted(phrase.text)} could be in minutes or in months."
            raise InvalidInput(message, f"Write {minutes} or {months}.", code="ambiguous_time")
        parts = _DURATION.fullmatch(length)
        if parts and parts["unit"] in _MONTHS_IN:
            month_count = Decimal(parts["count"]) * _MONTHS_IN[parts["unit"]]
            if month_count % 1 or month_count > _MAX_MONTHS:
                message = f"{quoted(phrase.text)} is not a whole number of months, up to {_MAX_MONTHS:,}."
                raise InvalidInput(message, "Write it like +3mo, +1y or +45d.", code="bad_time")
            day = calendar_words.add_months(phrase.today, sign * int(month_count))
        else:
            elapsed = sign * duration(length)
            in_days = parts is not None and _UNITS[parts["unit"]] >= times.DAY and elapsed % times.DAY == 0
            if phrase.clock and not in_days:
                message = f"{quoted(phrase.text)} gives a time of day twice."
                raise InvalidInput(message, "Write it like +3h, or like +2d 17:00.", code="bad_time")
            if not in_days or (is_signed and not phrase.clock):
                return times.format_instant(phrase.now + elapsed)
            day = phrase.today + timedelta(microseconds=elapsed)
        if phrase.clock:
            return self._at(day, phrase.clock, phrase.text)
        # Nobody chose this time of day, so an hour that daylight saving skips or repeats is no reason to refuse it.
        wall_clock = times.utc(phrase.now).astimezone(self.zone).timetz()
        return times.format_instant(times.micros(datetime.combine(day, wall_clock)))

    def _end_of(self, phrase: _Phrase, edge: Edge | None) -> str | None:
        """Read `tonight` or `end of year`."""
        day = calendar_words.last_day(phrase.words, phrase.today, ahead=phrase.ahead)
        if day is None:
            return None
        if phrase.clock is None:
            return self._at(day, None, phrase.text) if edge == "end" else self._last_second(day)
        if phrase.words == "tonight":
            return self._tonight_at(day, phrase.clock, phrase.text)
        return self._at(day, phrase.clock, phrase.text)

    def _tonight_at(self, today: date, clock: re.Match[str], text: str) -> str:
        """The small hours of tonight are tomorrow's, and `tonight 9:30` is in the evening."""
        time_of_day = _time_of_day(clock, text)
        if time_of_day.hour < _EVENING_FROM or (time_of_day.hour == 12 and not clock["half"]):
            day, hour = today + timedelta(days=1), time_of_day.hour % 12
        elif time_of_day.hour < 12 and clock["half"]:
            message = f"{quoted(text)} could be this evening or tomorrow morning."
            raise InvalidInput(message, "Write it like tonight 9pm or tomorrow 9am.", code="ambiguous_time")
        else:
            day, hour = today, time_of_day.hour % 12 + 12
        return self._instant(datetime.combine(day, time_of_day.replace(hour=hour)), text)

    def _bare_weekday(self, phrase: _Phrase) -> str | None:
        """Read `fri` or `friday 17:00` as the nearest such time on one side of now."""
        if (weekday := calendar_words.weekday_number(phrase.words)) is None:
            return None
        step = 1 if phrase.ahead else -1
        day = phrase.today + timedelta(days=step * (step * (weekday - phrase.today.weekday()) % 7))
        stated = self._at(day, phrase.clock, phrase.text)
        if self._is_future(stated, phrase.now) == phrase.ahead:
            return stated
        return self._at(day + timedelta(days=7 * step), phrase.clock, phrase.text)

    def _named_day(self, phrase: _Phrase) -> str | None:
        """Read `tomorrow`, `next friday` or `31 March`."""
        if phrase.words in _NEAR_DAYS:
            day: date | None = phrase.today + timedelta(days=_NEAR_DAYS[phrase.words])
        else:
            day = calendar_words.qualified_weekday(phrase.words, phrase.today, ahead=phrase.ahead)
        if day is None:
            return self._day_without_year(phrase)
        if phrase.ahead and day == phrase.today and phrase.clock is None:
            return self._last_second(day)  # Its start has passed.
        return self._at(day, phrase.clock, phrase.text)

    def _day_without_year(self, phrase: _Phrase) -> str | None:
        first_word, _, rest = phrase.words.partition(" ")
        weekday = calendar_words.weekday_number(first_word.rstrip(","))
        words = phrase.words if weekday is None else rest
        if (day := calendar_words.day_without_year(words, phrase.today, ahead=phrase.ahead)) is None:
            return None
        if weekday not in (None, day.weekday()):
            message = f"{quoted(phrase.text)} does not fit the calendar, which has {times.show_with_weekday(day)}."
            raise InvalidInput(message, "Check the day, or add the year.", code="bad_time")
        stated = self._at(day, phrase.clock, phrase.text)
        if phrase.ahead and not self._is_future(stated, phrase.now):
            later = calendar_words.day_without_year(words, day + timedelta(days=1), ahead=True)
            message = f"{quoted(phrase.text)} could be today, {day}, or {later}."
            raise InvalidInput(message, "Write today or tonight, or add the year.", code="ambiguous_date")
        return stated

    def _period(self, phrase: _Phrase, edge: Edge | None) -> str | None:
        """Read `March 2027` or `last month`."""
        if (period := calendar_words.period(phrase.words, phrase.today, ahead=phrase.ahead)) is None:
            return None
        qualifier, _, unit = phrase.words.partition(" ")
        if phrase.ahead and qualifier == "next":
            message = f"{quoted(phrase.text)} could be a {unit} from now, or the end of next {unit}, {period.last}."
            raise InvalidInput(message, f'Write "in a {unit}" or "end of next {unit}".', code="ambiguous_date")
        if phrase.clock or not (phrase.ahead or edge):
            message = f"{quoted(phrase.text)} could be any day from {period.first} to {period.last}."
            raise InvalidInput(message, "Name the day.", code="ambiguous_date")
        if phrase.ahead:
            return self._last_second(period.last)
        return self._at(period.last if edge == "end" else period.first, None, phrase.text)

    def _in_full(self, text: str) -> str:
        """Read as `written` does, with a hint that fits a typed time."""
        try:
            return self.written(text)
        except InvalidInput as error:
            if error.code != "bad_time":
                raise
            raise InvalidInput(error.message_template, _TYPED_FORMS, code=error.code) from None

    def _last_second(self, day: date) -> str:
        return times.format_instant(times.day_start(day + timedelta(days=1), self.zone) - times.SECOND)

    def _is_future(self, stated: str, now: int) -> bool:
        return times.Calendar(self.home.key).earliest(stated) > now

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
        return self._instant(datetime.combine(day, _time_of_day(clock, text)), text)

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


def _time_of_day(clock: re.Match[str], text: str) -> time:
    try:
        return _time(clock)
    except ValueError:
        raise InvalidInput(f"{quoted(text)} is not a time of day.", _FORMS, code="bad_time") from None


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
