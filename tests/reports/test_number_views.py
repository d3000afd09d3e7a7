"""What reports say of numbers, alone and beside chances."""

import pytest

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
    assert ledger.report().headline == "Your 80% ranges held the truth 1 time in 2."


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
