"""What reports say of numbers, alone and beside chances."""

import pandas as pd
import pytest

from helpers import series

COMMANDS = ["report", "rank", "calibration", "misses", "losses", "forecasts", "audit"]


@pytest.fixture
def ranges(ledger):
    """A dozen 80% ranges, of which five held."""
    for number in range(12):
        ledger.add(f"count {number}", "8..11..15")
        ledger.resolve(f"count {number}", "10" if number < 5 else "30")
    return ledger


def test_a_dozen_ranges_are_judged_in_words(ranges, cli):
    sentence = "Your 80% ranges held the truth 5 times in 12: make them wider."
    assert ranges.report().headline == sentence
    assert cli("report").stdout.startswith(sentence)
    assert cli("calibration").stdout.startswith(sentence)


def test_a_few_ranges_get_no_advice(ledger):
    for name, outcome in (("a", "10"), ("b", "30")):
        ledger.add(name, "8..15")
        ledger.resolve(name, outcome)
    assert ledger.report().headline == "Your 80% ranges held the truth 1 time in 2, which is too few to judge by."


@pytest.mark.parametrize("with_chances", [False, True])
@pytest.mark.parametrize("format", ["table", "markdown", "html", "csv", "json"])
def test_every_report_can_be_written(ranges, cli, format, with_chances):
    if with_chances:
        ranges.add("rain", 0.7)
        ranges.resolve("rain", "yes")
    written = {command: cli(f"{command} --format {format}").stdout for command in COMMANDS}
    for listing in ("losses", "forecasts"):
        assert "count 11" in written[listing]
        assert ("rain" in written[listing].replace("constrain", "")) == with_chances
    # WIS = 2/3 (0.1 × 22 + 0.5 × 19 + 0.9 × 15) for an outcome of 30.
    assert "16.8" in written["losses"] or "16.79999" in written["losses"]


@pytest.fixture
def chances_and_a_range(ledger):
    """Sixty chances of 90% for what happened, and one range on a question of its own."""
    ledger.import_(series([1, 0] * 30, me=[0.9, 0.1] * 30), history=True)
    ledger.add("books", "8..15")
    ledger.resolve("books", "10")
    return ledger


@pytest.mark.parametrize("options", [{}, {"as_": "me"}, {"against": "uniform"}, {"by": "year"}])
def test_a_one_off_range_is_left_out_of_a_check_of_chances(chances_and_a_range, options):
    check = chances_and_a_range.check(**options)
    assert check.failures == ()
    assert check.meta.notes[-1].startswith("me's numbers were not checked.")
    assert not chances_and_a_range.check(min_skill=0.99, **options).ok


def test_numbers_with_no_baseline_fail_a_check_that_is_about_them(chances_and_a_range):
    ledger = chances_and_a_range
    assert not ledger.check(metric="wis").ok
    assert not ledger.check(basis="live").ok
    ledger.add("pages", "100..200", as_="ann")
    ledger.resolve("pages", "150")
    assert ledger.check().ok
    assert not ledger.check(as_=["me", "ann"]).ok
    ledger.add("orders 1", "8..15", series="orders")
    ledger.resolve("orders 1", "10")
    assert not ledger.check().ok


def test_an_empty_report_counts_open_events_of_both_kinds(ledger):
    ledger.add("rain", 0.3)
    ledger.add("books", "8..15")
    assert ledger.report().meta.why_empty == "No event with a forecast has an outcome: 2 events are still open."


def test_the_skill_of_first_ranges_is_not_called_brier(ledger):
    days = pd.date_range("2026-01-10", periods=40)
    rows = pd.DataFrame({"event": days.astype(str), "closes": days, "outcome": [3, 9, 5, 8] * 10, "q_0.9": 10})
    updates = [rows.assign(published=days - pd.Timedelta(days=ahead), **{"q_0.1": ahead}) for ahead in (1, 2)]
    ledger.import_(pd.concat(updates), history=True, series="s")
    text = " ".join(str(ledger.report()).split())
    assert "the first had a" in text
    assert "Brier" not in text
