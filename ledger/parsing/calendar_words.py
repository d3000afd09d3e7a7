"""The days that words such as `next friday`, `31 march` and `last month` name, counted from a given today.

Words come in lower case with single spaces. A function returns None for words that are not of its kind. Where the
words leave it open, `ahead` chooses the coming day or month over the past one. A week runs from Monday to Sunday.
"""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from ledger.core.times import WEEKDAYS

_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_STEPS = {"last": -1, "this": 0, "next": 1}
_MAX_YEARS_BETWEEN_LEAP_DAYS = 8
_DAY_NUMBER = r"(?:the )?(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?"
_DAY_AND_MONTH = (
    re.compile(rf"{_DAY_NUMBER} ?(?:of )?(?P<month>[a-z]+)\.?"),
    re.compile(rf"(?P<month>[a-z]+)\.? {_DAY_NUMBER}"),
)
_NAMED_MONTH = re.compile(r"(?P<month>[a-z]+)\.?(?:,? (?P<year>[1-8][0-9]{3}))?")
_NUMBERED_MONTH = re.compile(r"(?P<year>[1-8][0-9]{3})-(?P<month>0[1-9]|1[0-2])")


class Period(NamedTuple):
    """A run of days, with both ends included."""

    first: date
    last: date


def add_months(day: date, months: int) -> date:
    """The same day of a later or earlier month, or that month's last day if it is too short."""
    year, months_into_year = divmod(12 * day.year + day.month - 1 + months, 12)
    month = months_into_year + 1
    return date(year, month, min(day.day, monthrange(year, month)[1]))


def weekday_number(word: str) -> int | None:
    """0 for `mon` or `monday`, up to 6 for Sunday."""
    return _position(word, WEEKDAYS)


def qualified_weekday(words: str, today: date, *, ahead: bool) -> date | None:
    """Read `next friday` as the first after today, and `last friday` as the latest before today.

    `this friday` is the first from today on if `ahead`, and otherwise the one in this week.
    """
    qualifier, _, name = words.partition(" ")
    if qualifier not in _STEPS or (weekday := weekday_number(name)) is None:
        return None
    days = weekday - today.weekday()
    days_by_qualifier = {"next": days % 7 or 7, "last": days % 7 - 7, "this": days % 7 if ahead else days}
    return today + timedelta(days=days_by_qualifier[qualifier])


def day_without_year(words: str, today: date, *, ahead: bool) -> date | None:
    """Read `31 march` or `mar 31st` as the nearest such day on one side of today, today included."""
    match = next(filter(None, (form.fullmatch(words) for form in _DAY_AND_MONTH)), None)
    if not match or (month := _month_number(match["month"])) is None:
        return None
    for years in range(_MAX_YEARS_BETWEEN_LEAP_DAYS + 1):
        with suppress(ValueError):
            day = date(today.year + (years if ahead else -years), month, int(match["day"]))
            if day >= today if ahead else day <= today:
                return day
    return None


def period(words: str, today: date, *, ahead: bool) -> Period | None:
    """Read `march`, `march 2027`, `2027-03`, or `last`, `this` or `next` before `week`, `month` or `year`."""
    qualifier, _, unit = words.partition(" ")
    if (step := _STEPS.get(qualifier)) is not None:
        if unit == "week":
            monday = today + timedelta(days=7 * step - today.weekday())
            return Period(monday, monday + timedelta(days=6))
        if unit == "year":
            return Period(date(today.year + step, 1, 1), date(today.year + step, 12, 31))
        return _month_of(add_months(today, step)) if unit == "month" else None
    if match := _NUMBERED_MONTH.fullmatch(words):
        return _month_of(date(int(match["year"]), int(match["month"]), 1))
    if not (match := _NAMED_MONTH.fullmatch(words)) or (month := _month_number(match["month"])) is None:
        return None
    if match["year"]:
        return _month_of(date(int(match["year"]), month, 1))
    return _month_of(add_months(today, (month - today.month) % 12 if ahead else -((today.month - month) % 12)))


def last_day(words: str, today: date, *, ahead: bool) -> date | None:
    """Read `tonight`, or `end of` before `day`, `week`, `month`, `year`, a year's number or any `period`."""
    if words == "tonight":
        return today
    if not (match := re.fullmatch(r"(?:the )?end of (?:the )?(.+)", words)):
        return None
    what = match[1]
    if what in ("day", "today"):
        return today
    if re.fullmatch(r"[1-8][0-9]{3}", what):
        return date(int(what), 12, 31)
    days = period(f"this {what}" if what in ("week", "month", "year") else what, today, ahead=ahead)
    return days.last if days else None


def _month_of(day: date) -> Period:
    return Period(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))


def _month_number(word: str) -> int | None:
    position = _position(word, _MONTHS)
    return None if position is None else position + 1


def _position(word: str, names: tuple[str, ...]) -> int | None:
    """The position of the name that a word spells out, or shortens to three letters or more."""
    if len(word) < 3:
        return None
    return next((position for position, name in enumerate(names) if name.lower().startswith(word)), None)
