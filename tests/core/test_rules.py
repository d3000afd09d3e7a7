"""The rules that turn on the clock."""

from datetime import UTC, date, datetime

import pytest

from helpers import INVALID, LATE, brier, sheet
from ledger import InvalidInput, Ledger, LedgerError, TooLate


def statuses(ledger, event):
    return [forecast.status for forecast in ledger.show(event).forecasts]


def test_a_refusal_states_both_times(cli, clock):
    cli("add e 0.5 --closes '2027-01-04 15:00'")
    clock.set("2027-01-04 15:30")
    said = cli("add e 0.9", LATE).stderr
    assert "2027-01-04 15:00+00:00" in said
    assert "2027-01-04 15:30+00:00" in said
    assert '"e 2027-01-04"' in said


def test_the_close_itself_is_too_late_for_a_live_forecast(ledger, clock):
    clock.tick = 0
    ledger.add("e", 0.5, closes="2027-01-04 15:00")
    clock.set("2027-01-04 15:00")
    with pytest.raises(TooLate):
        ledger.add("e", 0.6)
    clock.now -= 1
    assert ledger.add("e", 0.6).write == 3


def test_history_published_at_the_close_counts_but_not_at_the_known_time(ledger):
    header = "event,probability,published,closes,known,outcome"
    ledger.import_(sheet(header, "a,0.8,2024-01-01 15:00,2024-01-01 15:00,,1"), history=True)
    assert ledger.report().counts["scored"] == 1
    with pytest.raises(TooLate, match="was decided"):
        ledger.import_(sheet(header, "b,0.8,2024-01-01 15:00,,2024-01-01 15:00,1"), history=True)


def test_an_update_says_what_it_replaces_and_a_repeat_writes_nothing(ledger):
    ledger.add("e", 0.4)
    update = ledger.add("e", "70%")
    assert (update.write, update.replaces.values, update.created) == (3, {"yes": 0.4}, False)
    assert ledger.add("e", 0.7).write is None
    assert ledger.add("e", 0.4).write == 4
    assert statuses(ledger, "e") == ["replaced", "replaced", "counts"]


def test_live_forecasts_go_by_ledger_order_whatever_they_claim(ledger, clock):
    clock.tick = 0
    ledger.add("e", 0.9, published="2027-01-03")
    ledger.add("e", 0.6, published="2020-01-01")
    ledger.resolve("e", "yes")
    assert brier(ledger.report())["score"] == pytest.approx(0.16)


def test_history_goes_by_published_time(ledger):
    for row in ("e,0.9,2024-01-03,1", "e,0.6,2024-01-02,1"):
        ledger.import_(sheet("event,probability,published,outcome", row), history=True)
    assert brier(ledger.report(pick="last"))["score"] == pytest.approx(0.01)
    assert brier(ledger.report(pick="first"))["score"] == pytest.approx(0.16)


def test_late_forecasts_are_listed_at_once_and_a_known_time_carries_over(ledger, clock):
    ledger.add("e", 0.3)
    clock.advance(2)
    ledger.add("e", 0.99)
    assert [each.values for each in ledger.resolve("e", "yes", at="2027-01-04 13:00").late] == [{"yes": 0.99}]
    ledger.resolve("e", "no", correct=True, reason="recount")
    ledger.unresolve("e", reason="appeal")
    ledger.resolve("e", "yes")
    assert statuses(ledger, "e") == ["counts", "late"]
    with pytest.raises(InvalidInput, match="already resolved"):
        ledger.resolve("e", "yes", at="2027-01-04 13:30")


def test_a_close_moves_later_only_while_the_event_is_open(ledger, clock):
    ledger.add("e", 0.5, closes="+1h")
    assert ledger.event("e", closes="2027-01-04 15:00").event.closes == datetime(2027, 1, 4, 15, tzinfo=UTC)
    clock.advance(4)
    with pytest.raises(TooLate, match="nothing reopens"):
        ledger.event("e", closes="+1d", reason="postponed")


def test_a_postponed_match_is_joined_to_its_replay(ledger, clock):
    ledger.add("january", 0.8, closes="+1h")
    clock.advance(2)
    ledger.add("march", 0.5, closes="2027-03-01", as_="other")
    ledger.event("january", same_as="march")
    assert ledger.event("january", same_as="march").write is None
    assert ledger.add("January", 0.9).replaces.values == {"yes": 0.8}
    assert ledger.show("january").aliases == ("january",)
    clock.set("2027-03-02")
    ledger.resolve("january", "yes")
    assert brier(ledger.report(), forecaster="me")["score"] == pytest.approx(0.01)


@pytest.mark.parametrize("line", ["a --same-as a", "done --same-as a", "a --same-as three", "a --same-as nobody"])
def test_joins_that_make_no_sense(cli, line):
    for setup in ("add a 0.5", "add done 0.5", "resolve done yes", "add three x=0.2 y=0.3 z=0.5"):
        cli(setup)
    assert "Hint" in cli(f"event {line}", INVALID).stderr


@pytest.mark.parametrize("line", ["add e 0.6 --published +1h", "resolve e yes --at tomorrow"])
def test_published_and_known_are_never_in_the_future(cli, line):
    cli("add e 0.5")
    assert "in the future" in cli(line, INVALID).stderr


@pytest.mark.parametrize("line", ["resolve e yes --at 2027-01-04", "event e --closes 2027-01-04 --reason x"])
def test_a_bare_date_never_makes_that_days_forecast_late(cli, line):
    cli("add e 0.5")
    assert "time of day" in cli(line, INVALID).stderr


def test_an_import_leaves_such_a_time_as_it_was(ledger):
    ledger.add("e", 0.8)
    summary = ledger.import_(sheet("event,closes,known,outcome", "e,2027-01-04,2027-01-04,yes"))
    assert (summary.resolved, len(summary.left_alone), summary.late) == (1, 2, ())
    assert ledger.show("e").closes is None


def test_a_bare_close_is_the_start_of_the_day_in_the_ledgers_zone(tmp_path, clock):
    ledger = Ledger(tmp_path / "tokyo.db")
    ledger.init(tz="asia/tokyo")
    assert ledger.add("e", 0.5, closes=date(2027, 1, 5)).closes == date(2027, 1, 5)
    clock.set("2027-01-04 15:00")
    with pytest.raises(TooLate, match=r"2027-01-05 00:00\+09:00"):
        ledger.add("e", 0.6)


def test_a_retracted_event_lasts_while_something_uses_it(ledger):
    ledger.add("e", 0.5, as_="ELO")
    ledger.add("e", 0.6, as_="other")
    assert ledger.retract(2, reason="typo").freed == 0
    assert statuses(ledger, "e") == ["retracted", "counts"]
    assert ledger.retract(3, reason="typo").freed == 1
    assert ledger.retract(3, reason="again").write is None
    added = ledger.add("e", {"a": 0.5, "b": 0.5}, as_="Elo")
    assert (added.created, added.forecast.forecaster) == (True, "Elo")
    assert ledger.verify().ok


def test_retracting_a_change_restores_the_close_but_not_the_right_to_forecast(ledger, clock):
    ledger.add("e", 0.5, closes="+5d")
    wrong = ledger.event("e", closes="2026-01-01", reason="wrong year")
    assert ledger.retract(wrong.write, reason="undo").locked == ("e",)
    assert statuses(ledger, "e") == ["counts"]
    with pytest.raises(TooLate):
        ledger.add("e", 0.9)


@pytest.mark.parametrize("write", [0, 1, 3, 99])
def test_writes_that_cannot_be_retracted(cli, write):
    cli("add e 0.5")
    cli("retract 2 --reason x")
    assert "rite" in cli(f"retract {write} --reason x", INVALID).stderr


def test_a_clock_a_little_behind_takes_the_last_writes_time(ledger, clock):
    first = ledger.add("a", 0.5).forecast.recorded
    clock.set("2027-01-04 11:56")
    assert ledger.add("b", 0.5).forecast.recorded == first


def test_a_clock_set_back_cannot_reach_behind_a_close(ledger, clock):
    ledger.add("e", 0.1, closes="2027-01-04 13:00")
    clock.set("2027-01-04 14:00")
    ledger.add("later", 0.5)
    clock.set("2027-01-04 12:30")
    with pytest.raises(LedgerError, match=r"12:30\+00:00.*14:00\+00:00"):
        ledger.add("e", 0.9)
    with pytest.raises(TooLate):
        ledger.retract(2, reason="it went badly")


def test_writes_from_a_clock_far_ahead_can_be_retracted(ledger, clock):
    ledger.add("real", 0.5)
    clock.set("2031-01-01")
    ledger.add("stray", 0.5)
    ledger.resolve("stray", "yes")
    clock.set("2027-01-04 13:00")
    with pytest.raises(LedgerError, match=r"retract\(4, "):
        ledger.add("real", 0.6)
    for write in (4, 3):
        ledger.retract(write, reason="the clock was wrong")
    assert ledger.add("real", 0.6).forecast.recorded.year == 2027
    assert ledger.verify().ok


def test_details_change_and_clear(ledger):
    ledger.add("e", {"low": 0.2, "mid": 0.3, "high": 0.5}, tag=["work", "Season=1"], series="s")
    record = ledger.event("e", tag={"season": 2, "work": ""}, series="", title="Long", ordered=True).event
    assert (record.tags, record.series, record.title, record.ordered) == ({"season": "2"}, "", "Long", True)
