"""Times and chances as people say them. The expected times are worked out from a calendar."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from helpers import INVALID
from ledger import InvalidInput
from ledger.core import times
from ledger.parsing.times import TimeReader

LONDON = TimeReader(ZoneInfo("Europe/London"), ZoneInfo("Europe/London"))
"""In 2027 its clocks go forward at 01:00 UTC on 28 March, and back at 01:00 UTC on 31 October."""
MONDAY = "2027-01-04 12:00"


def instant(utc):
    return times.micros(datetime.fromisoformat(utc + "Z"))


def read(text, now=MONDAY, **how):
    """A day, or a time in UTC to the second."""
    return LONDON.typed(text, instant(now), **how)[:19].replace("T", " ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("next friday", "2027-01-08"),
        ("Next Monday", "2027-01-11"),
        ("next fri at 5pm", "2027-01-08 17:00:00"),
        ("this monday", "2027-01-04 23:59:59"),
        ("friday noon", "2027-01-08 12:00:00"),
        ("tomorrow", "2027-01-05"),
        ("today", "2027-01-04 23:59:59"),
        ("today 17:00", "2027-01-04 17:00:00"),
        ("tonight", "2027-01-04 23:59:59"),
        ("tonight 9:30", "2027-01-04 21:30:00"),
        ("tonight at 1am", "2027-01-05 01:00:00"),
        ("tonight 12:30", "2027-01-05 00:30:00"),
        ("in 2 weeks", "2027-01-18 12:00:00"),
        ("in two weeks at 9am", "2027-01-18 09:00:00"),
        ("in an hour", "2027-01-04 13:00:00"),
        ("a month from now", "2027-02-04 12:00:00"),
        ("+3mo", "2027-04-04 11:00:00"),
        ("+1y", "2028-01-04 12:00:00"),
        ("+1.5y", "2028-07-04 11:00:00"),
        ("+1min", "2027-01-04 12:01:00"),
        ("+13m", "2027-01-04 12:13:00"),
        ("31 March", "2027-03-31"),
        ("Wed, March 31st 17:00", "2027-03-31 16:00:00"),
        ("3 jan", "2028-01-03"),
        ("29 February", "2028-02-29"),
        ("March 2027", "2027-03-31 22:59:59"),
        ("january", "2027-01-31 23:59:59"),
        ("end of week", "2027-01-10 23:59:59"),
        ("end of the month", "2027-01-31 23:59:59"),
        ("end of next month", "2027-02-28 23:59:59"),
        ("end of June 5pm", "2027-06-30 16:00:00"),
        ("end of year", "2027-12-31 23:59:59"),
        ("end of 2030", "2030-12-31 23:59:59"),
    ],
)
def test_a_close(text, expected):
    assert read(text, ahead=True) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("today", "2027-01-04"),
        ("last friday", "2027-01-01"),
        ("last monday", "2026-12-28"),
        ("31 March", "2026-03-31"),
        ("4 January", "2027-01-04"),
        ("29 feb", "2024-02-29"),
        ("2 weeks ago", "2026-12-21 12:00:00"),
        ("3 days ago at 8pm", "2027-01-01 20:00:00"),
        ("-6mo", "2026-07-04 11:00:00"),
        ("-5m", "2027-01-04 11:55:00"),
        ("end of last year", "2026-12-31 23:59:59"),
    ],
)
def test_a_past_time(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("March 2027", "2027-03-01", "2027-03-31"),
        ("2028-02", "2028-02-01", "2028-02-29"),
        ("march", "2026-03-01", "2026-03-31"),
        ("last week", "2026-12-28", "2027-01-03"),
        ("last month", "2026-12-01", "2026-12-31"),
        ("this year", "2027-01-01", "2027-12-31"),
    ],
)
def test_a_filter_covers_a_period(text, first, last):
    assert (read(text, edge="start"), read(text, edge="end")) == (first, last)


@pytest.mark.parametrize(
    ("now", "text", "expected"),
    [
        ("2027-01-31 12:00", "+1mo", "2027-02-28 12:00:00"),
        ("2028-01-31 12:00", "+1mo", "2028-02-29 12:00:00"),
        ("2028-02-29 12:00", "+1y", "2029-02-28 12:00:00"),
        ("2027-03-20 12:00", "in 2 weeks", "2027-04-03 11:00:00"),
        ("2027-03-20 12:00", "+2w", "2027-04-03 12:00:00"),
        ("2027-02-28 01:30", "+1mo", "2027-03-28 01:30:00"),  # 01:30 is skipped, and this is 02:30.
        ("2027-10-31 00:00", "today", "2027-10-31 23:59:59"),
        ("2027-06-30 23:30", "end of month", "2027-07-31 22:59:59"),  # It is July in London.
        ("2027-12-31 18:00", "end of year", "2027-12-31 23:59:59"),
        ("2027-01-10 18:00", "end of week", "2027-01-10 23:59:59"),
        ("2027-01-08 09:00", "next friday", "2027-01-15"),
        ("2027-01-09 09:00", "next friday", "2027-01-15"),
    ],
)
def test_short_months_last_days_and_daylight_saving(now, text, expected):
    assert read(text, now, ahead=True) == expected


@pytest.mark.parametrize(
    ("text", "ahead", "said"),
    [
        ("+1m", True, "+1min or +1mo"),
        ("+12m", True, "+12min or +12mo"),
        ("3m ago", False, "3min ago or 3mo ago"),
        ("4 January", True, "2027-01-04, or 2028-01-04"),
        ("next month", True, "a month from now, or the end of next month, 2027-02-28"),
        ("March 2026", False, "2026-03-01 to 2026-03-31"),
        ("tonight 9am", True, "this evening or tomorrow morning"),
        ("fri 31 March", True, "Wed 2027-03-31"),
        ("30 February", True, "not a date"),
        ("+1.5mo", True, "whole number of months"),
        ("+99999y", True, "whole number of months"),
        ("in 2 hours at 5pm", True, "twice"),
        ("in a while", True, "not a length of time"),
        ("end of time", True, "not a date"),
    ],
)
def test_unclear_times_are_refused(text, ahead, said):
    with pytest.raises(InvalidInput) as error:
        read(text, ahead=ahead)
    assert said in f"{error.value} {error.value.hint_template}"


@pytest.mark.parametrize(
    "text", ["today", "next friday", "in 2 weeks", "+3mo", "31 March", "March 2027", "end of year"]
)
def test_a_cell_takes_no_words(text):
    with pytest.raises(InvalidInput):
        LONDON.cell(text)


def test_which_times_are_relative():
    relative = ["today", "tonight", "next friday", "in 2 weeks", "+3mo", "+1y", "end of year", "29 February"]
    fixed = ["March 2027", "end of 2027", "31 March 2027", None]
    assert [text for text in relative + fixed if LONDON.is_relative(text, instant(MONDAY))] == relative


def test_a_repeat_does_not_push_the_close_on(ledger, clock):
    first = ledger.add("e", 0.5, closes="in 2 weeks")
    clock.advance(48)
    assert ledger.add("e", 0.6, closes="in 2 weeks").closes == first.closes


def test_filters_and_as_of_take_a_month(ledger, clock):
    for day in ("2027-02-28", "2027-03-01", "2027-03-31", "2027-04-01"):
        clock.set(f"{day} 12:00")
        ledger.add(day, 0.5, closes="tonight")
        ledger.resolve(day, "yes")
    assert list(ledger.losses(since="March 2027", until="March 2027")["event"]) == ["2027-03-01", "2027-03-31"]
    assert len(ledger.losses(as_of="March 2027")) == 3
    assert len(ledger.losses(as_of="this month")) == 4


@pytest.mark.parametrize("command", ["report", "rank", "misses", "calibration", "accuracy", "audit"])
def test_as_of_before_the_first_entry(cli, command):
    cli("add e 0.5")
    cli("resolve e yes")
    said = " ".join(cli(f"{command} --as-of 2026-12-25").stdout.split())
    assert "Fri 2026-12-25 23:59:59+00:00 is before the ledger's first entry" in said
    assert "recorded on Mon 2027-01-04 12:00+00:00" in said
    assert "Nothing has been scored" not in said


def test_a_check_as_of_before_the_first_entry_fails_and_says_why(cli):
    cli("add e 0.5")
    assert "before the ledger's first entry" in " ".join(cli("check --as-of 2026-12-25", 1).stdout.split())


def test_a_missing_ledger_has_no_first_entry(cli):
    assert "held no forecasts at that time" in cli("report --as-of 2026-12-25").stdout


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1 in 200", 0.005), ("3 out of 4", 0.75), ("1 in 1,000", 0.001), ("1/1,000", 0.001), ("1 in 2,5", 0.4)],
)
def test_one_in(ledger, text, expected):
    assert ledger.add("e", text).forecast.values == {"yes": expected}


@pytest.mark.parametrize("words", ["1 in 200", "'1 in 200'", "'yes=1 in 200' no=rest"])
def test_one_in_on_the_command_line(cli, words):
    assert "0.5%" in cli(f"add e {words}").stdout


def test_the_rest_is_exact(ledger):
    forecast = ledger.add("e", {"may": 0.1, "later": "Rest", "june": "70%"}).forecast
    assert forecast.values == {"may": 0.1, "later": 0.2, "june": 0.7}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("a=0.2 b=rest c=rest", "Only one outcome"),
        ("a=0.7 b=0.3 c=rest", 'Nothing is left for "c"'),
        ("a=0.7 b=0.5 c=rest", "add up to 1.2"),
        ("a=1/3 b=1/3 c=1/3 d=rest", "Nothing is left"),
        ("yes=rest", "other outcomes"),
        ("rest", "other outcomes"),
        ("--odds a=2 b=rest", "odds"),
        ("3 in 2", '"3 in 2" is not between 0 and 1'),
        ("1 in 0", '"1 in 0" is not a probability'),
        ("1 in 1.000", "1 in 1000 or 1 in 1"),
    ],
)
def test_bad_chances(cli, words, said):
    assert said in cli(f"add e {words}", INVALID).stderr


@pytest.mark.parametrize(
    ("opens", "closes", "expected"),
    [
        ("friday", "2027-01-14", "2027-01-08"),
        ("friday", "2027-01-07", "2027-01-01"),
        ("friday", "2027-01-08", "2027-01-01"),
        ("fri 9am", "2027-01-08 17:00", "2027-01-08 09:00"),
        ("monday", "2027-01-14", "2027-01-04"),
        ("mon 9am", "2027-01-14", "2027-01-04 09:00"),
        ("last friday", "2027-01-14", "2027-01-01"),
        ("today", "2027-01-14", "2027-01-04"),
        ("4 January", "2028-06-01", "2027-01-04"),
        ("31 March", "2027-06-01", "2027-03-31"),
        ("25 December", "2027-06-01", "2026-12-25"),
        ("fri 1 Jan", "2028-06-01", "2027-01-01"),
        ("end of March", "2027-06-01", "2027-03-31 23:59:59"),
    ],
)
def test_an_event_opens_on_the_coming_day_unless_it_closes_first(ledger, opens, closes, expected):
    ledger.add("together", 0.6, opens=opens, closes=closes)
    ledger.add("later", 0.6, closes=closes)
    ledger.event("later", opens=opens)
    for name in ("together", "later"):
        assert str(ledger.show(name).opens).removesuffix("+00:00") in (expected, f"{expected}:00")
