"""Values as people type them."""

from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import INVALID
from ledger import InvalidInput, Ledger


@pytest.mark.parametrize(
    "text", ["0.7", "0,7", ".7", "70%", "70 %", "7/10", "7e-1", {"no": 0.3}, "0.70", " 0.7 ", np.float32(0.7)]
)
def test_probabilities(ledger, text):
    assert ledger.add("e", text).forecast.values == {"yes": 0.7}


def test_a_series_is_a_forecast_and_a_sum_may_miss_by_rounding(ledger):
    assert ledger.add(7, pd.Series({"a": 0.33, "b": 0.33, "c": 0.33})).forecast.values == dict.fromkeys("abc", 0.33)
    assert ledger.resolve("7", "a").event.forecasts[0].scores["brier"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("add e 70", "70%"),
        ("add e 1.01", "between 0 and 1"),
        ("add e nan", "not a probability"),
        ("add e 1/0", "not a probability"),
        ("add e 1e999", "between 0 and 1"),
        ("add e 0.\u0667", "not a probability"),
        ("add e a=0.5 b=0.48", "add up to 0.98"),
        ("add e a=0.5 A=0.5", "twice"),
        ("add e a=0.5 a=0.5", "twice"),
        ("add e a=1", "two or more"),
        ("add e a=0.5 void=0.5", "void"),
        ("add will it rain 0.5", "quotes"),
        ("add ' ' 0.5", "empty"),
        ("add @9 0.5", "handle"),
        ("add e 0.5 --as Frequency", "reserved"),
        ("add e 0.5 --closes soon", "not a date"),
        ("add e 0.5 --closes 2027-02-30", "not a date"),
        ("add e 0.5 --closes '2027-02-03 25:00'", "time of day"),
        ("add e 0.5 --closes 03/04/2027", "2027-03-04 or 2027-04-03"),
        ("add e 0.5 --closes +99999999d", "length of time"),
        ("add e 0.5 --tag series=x", "--series"),
        ("add e 0.5 --tag a=1 --tag A=2", "two values"),
        ("add e --odds a=0.9 b=2", "decimal odds"),
        ("add e --odds a=+50 b=2", "American"),
        ("add e --odds a=3 b=3", "add up to 0.667"),
        ("add e --odds a=2.05 b=2.05 --devig shin", "needs a margin"),
        (f"add {'x' * 1001} 0.5", "limit is 1,000"),
        ("resolve e yes", "no event"),
        ("report --db other.db", "goes before the command"),
        ("import missing.csv", "missing.csv"),
        ("init --tz Mars/Olympus", "not a time zone"),
    ],
)
def test_bad_input_is_explained_and_creates_nothing(cli, line, said):
    error = cli(line, INVALID).stderr
    assert said in error
    assert "Hint: " in error
    assert not Path(cli.db).exists()


def test_unknown_names_get_suggestions(cli):
    cli("add 'Arsenal v Chelsea' home=0.5 draw=0.3 away=0.2 --as elo-v2")
    assert 'Did you mean "Arsenal v Chelsea"?' in cli("show 'arsnal v chelsea'", INVALID).stderr
    assert "home, draw, away" in cli("resolve @1 win", INVALID).stderr
    assert 'Did you mean "elo-v2"?' in cli("report --as elo", INVALID).stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("+3d", "2027-01-07 12:00"),
        ("+90 minutes", "2027-01-04 13:30"),
        ("17:00", "2027-01-04 17:00"),
        ("Tomorrow 3pm", "2027-01-05 15:00"),
        ("fri 17:00", "2027-01-08 17:00"),
        ("Monday 13:00", "2027-01-04 13:00"),
        ("mon 09:00", "2027-01-11 09:00"),
        ("2027-07-01 15:00", "2027-07-01 14:00"),
        ("2027-07-01T15:00:00.000-04:00", "2027-07-01 19:00"),
        ("2027-07-01 15:00 UTC", "2027-07-01 15:00"),
        ("Sat, 9th Jan 2027 at 12:30 a.m.", "2027-01-09 00:30"),
        ("September 3, 2027 9:05:0 PM", "2027-09-03 20:05"),
        ("25.03.27 08:00", "2027-03-25 08:00"),
        (datetime(2027, 7, 1, 15), "2027-07-01 14:00"),
    ],
)
def test_times_in_a_london_ledger(ledger, text, expected):
    ledger.init(tz="Europe/London")
    assert ledger.add("e", 0.5, closes=text).closes.astimezone(UTC).strftime("%Y-%m-%d %H:%M") == expected


def test_a_weekday_is_the_past_one_for_things_that_have_happened(ledger):
    ledger.add("e", 0.5)
    assert ledger.resolve("e", "yes", at="fri").event.known == date(2027, 1, 1)


@pytest.mark.parametrize("text", ["2027-03-28 01:30", "2027-10-31 01:30"])
def test_clock_times_that_daylight_saving_skips_or_repeats(ledger, text):
    ledger.init(tz="Europe/London")
    with pytest.raises(InvalidInput, match=r"offset.*\+01:00"):
        ledger.add("e", 0.5, closes=text)


def test_which_ledger_is_used(tmp_path, monkeypatch):
    assert Ledger().location == tmp_path / "data" / "ledger.db"
    Ledger().init()
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    assert Ledger().location == tmp_path / "ledger.db"
    monkeypatch.setenv("LEDGER_DB", "named.db")
    assert Ledger().location == tmp_path / "below" / "named.db"
    assert Ledger("given.db").location == tmp_path / "below" / "given.db"


def test_settings_are_fixed_at_creation(cli):
    cli("init --tz Asia/Tokyo --metric log_loss")
    assert "already" in cli("init").stdout
    assert "Asia/Tokyo" in cli("init --tz UTC", INVALID).stderr


@pytest.mark.parametrize(
    "words",
    ["a=-200 b=+150", "a=-200 b=150", "a=1/2 b=1.5 --odds-format fractional", "a=1.5 b=2.5 --odds-format decimal"],
)
def test_odds_in_any_format_are_stored_as_decimal_ones(cli, ledger, words):
    cli(f"add e --odds {words}")
    assert ledger.add("e", odds={"a": 1.5, "b": 2.5}).write is None
