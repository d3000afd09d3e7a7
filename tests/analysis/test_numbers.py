"""Numeric forecasts, against hand values and a slow oracle. All data is simulated."""

import pickle

import numpy as np
import pandas as pd
import pytest

from helpers import one
from ledger import InvalidInput, Ledger

LEVELS = (0.1, 0.5, 0.9)
RISING = [10, 12, 11, 14, 13, 16, 15, 18, 17, 20, 19]
"""After these, the baseline is 16, 19, 22 and the scale is 1.9."""


def slow_wis(forecast, y):
    return 2 * np.mean([max(level * (y - q), (level - 1) * (y - q)) for level, q in forecast.items()])


def slow_baseline(past, levels):
    """The baseline and the scale, for a series of one-step forecasts of at most 100 outcomes."""
    changes = np.diff(past)
    spread, step = np.mean(np.abs(past - np.median(past))), np.mean(np.abs(changes))
    sample, start = (past, 0) if spread <= step else (np.concatenate((changes, -changes)), past[-1])
    return {level: max(start + np.quantile(sample, level, method="weibull"), 0) for level in levels}, min(spread, step)


def ranged(*values):
    return dict(zip(LEVELS, values, strict=True))


def play(ledger, clock, name, outcome, series="s", **forecasts):
    """One event, forecast live and resolved, on a day of its own."""
    closes = pd.Timestamp(clock.now, unit="us", tz="UTC").floor("s") + pd.Timedelta(hours=2)
    for forecaster, quantiles in forecasts.items():
        ledger.add(name, quantiles=quantiles, as_=forecaster, series=series, closes=closes)
    clock.advance(3)
    if outcome == "void":
        ledger.void(name, reason="cancelled")
    else:
        ledger.resolve(name, outcome)
    clock.advance(21)


@pytest.fixture
def warm(ledger, clock):
    """A ledger whose series has just enough past for a baseline."""
    for day, value in enumerate(RISING):
        play(ledger, clock, f"past{day}", value, early=ranged(0, 15, 30))
    return ledger


def test_a_lone_range_has_parts_and_coverage_but_no_skill(ledger, clock):
    play(ledger, clock, "books", 20, series=None, me=ranged(10, 12, 16))
    report = ledger.report()
    expected = {"wis": 86 / 15, "dispersion": 0.4, "overprediction": 0, "underprediction": 16 / 3, "bias": -1}
    assert {name: one(report.numbers)[name] for name in expected} == pytest.approx(expected)
    assert one(report.coverage, range=0.8)["covered"] == 0
    assert report.scores.empty
    assert not report.entrants
    assert not ledger.check().ok
    assert one(ledger.misses())["forecast"] == {"0.1": 10, "0.5": 12, "0.9": 16}
    assert one(ledger.rank())["score"] == pytest.approx(86 / 15)
    assert one(ledger.calibration().coverage)["n"] == 1
    assert "does not apply" in ledger.accuracy().meta.why_empty
    assert one(pickle.loads(pickle.dumps(report)).numbers)["ae_median"] == 8


def test_skill_against_the_series_past(warm, clock):
    play(warm, clock, "next", 22, me=ranged(20, 22, 24))
    report = warm.report(as_="me")
    raw, scaled = one(report.scores, metric="wis"), one(report.scores, metric="scaled_wis")
    assert (raw["score"], raw["reference"]) == pytest.approx((0.8 / 3, 1.4))
    assert (scaled["score"], scaled["reference"]) == pytest.approx((0.8 / 3 / 1.9, 1.4 / 1.9))
    assert report.settings["metric"] == "scaled_wis"
    assert one(warm.compare("frequency", "me").scores, metric="wis")["score"] == pytest.approx(1.4)


def test_a_simulated_series_agrees_with_the_oracle(any_chunk_size, ledger, clock):
    random = np.random.default_rng(1)
    truth = np.round(100 + np.cumsum(random.normal(0, 5, 45)), 2)
    given = {"a": (0.05, 0.1, 0.5, 0.9, 0.95), "b": (0.1, 0.25, 0.5, 0.9), "c": LEVELS}
    said = {
        who: [dict(zip(levels, np.sort(np.round(random.normal(y, 2, len(levels)), 2)), strict=True)) for y in truth]
        for who, levels in given.items()
    }
    for day, y in enumerate(truth):
        play(ledger, clock, f"d{day}", y, **{who: forecasts[day] for who, forecasts in said.items()})

    def mean_on_shared(*members, units=lambda x: x):
        return np.mean(
            [
                slow_wis(
                    {level: units(np.mean([said[who][day][level] for who in members])) for level in LEVELS}, units(y)
                )
                for day, y in enumerate(truth)
            ]
        )

    report = ledger.report()
    for who, levels in given.items():
        losses = []
        for day in range(11, len(truth)):
            baseline, scale = slow_baseline(truth[:day], levels)
            losses.append([slow_wis(side, truth[day]) / scale for side in (said[who][day], baseline)])
        row = one(report.scores, forecaster=who, metric="scaled_wis")
        assert (row["n"], row["score"], row["reference"]) == pytest.approx((34, *np.mean(losses, axis=0)))
        assert row["gain_low"] > 0
        assert np.isfinite(row["anytime_low"])
        groups = report.groups.query("forecaster == @who and metric == 'scaled_wis'")
        assert np.average(groups["score"], weights=groups["n"]) == pytest.approx(row["score"])
        held = [forecast[0.1] <= y <= forecast[0.9] for forecast, y in zip(said[who], truth, strict=True)]
        assert one(report.coverage, forecaster=who, range=0.8)["covered"] == pytest.approx(np.mean(held))
    raw = report.scores.query("metric == 'wis'")
    assert raw["anytime_low"].isna().all()
    assert "better" not in set(raw["verdict"])

    pair = one(ledger.compare("a", "b").scores, metric="wis")
    assert (pair["score"], pair["reference"]) == pytest.approx((mean_on_shared("a"), mean_on_shared("b")))
    logged = one(ledger.compare("a", "b", log=True).scores, metric="log_wis")
    assert logged["reference"] == pytest.approx(mean_on_shared("b", units=np.log1p))
    crowd = one(ledger.compare("a", "crowd").scores, metric="wis")
    assert crowd["reference"] == pytest.approx(mean_on_shared("b", "c"))
    blend = one(ledger.report(blend={"mix": ["a", "b"]}).numbers, forecaster="mix")
    assert blend["wis"] == pytest.approx(mean_on_shared("a", "b"))
    ranked = ledger.rank(metric="wis")
    assert ranked.attrs["levels"] == list(LEVELS)
    assert dict(zip(ranked["forecaster"], ranked["score"], strict=True)) == pytest.approx(
        {who: mean_on_shared(who) for who in given}
    )
    assert ledger.check(min_skill=0.1).ok
    assert not ledger.check(min_skill=0.99).ok


def test_forecasts_with_no_level_in_common_are_not_compared(ledger, clock):
    play(ledger, clock, "apart", 5, a={0.1: 1, 0.9: 9}, b={0.25: 2, 0.75: 7})
    play(ledger, clock, "alike", 5, a={0.1: 1, 0.9: 9}, b={0.1: 4, 0.9: 6})
    report = ledger.compare("a", "b")
    row = one(report.scores)
    assert (row["n"], row["score"], row["reference"]) == pytest.approx((1, 0.8, 0.2))
    assert any("no level in common" in note for note in report.notes)
    assert one(ledger.report(blend={"mix": ["a", "b"]}).numbers, forecaster="mix")["n"] == 1
    assert ledger.rank()["n"].tolist() == [1, 1]


def test_a_voided_number_takes_its_worst_case(ledger, clock):
    sides = {"me": ranged(10, 12, 16), "rival": ranged(5, 10, 20)}
    play(ledger, clock, "kept", 12, **sides)
    play(ledger, clock, "gone", "void", **sides)
    row = one(ledger.compare("me", "rival").scores)
    # At 12 the losses are 0.4 and 5/3. At 5, the worst outcome, they are 6.0666… and 8/3.
    assert (row["set_aside"], row["worst_skill"]) == pytest.approx((1, 1 - (0.4 + 91 / 15) / (5 / 3 + 8 / 3)))
    assert one(ledger.audit().audit)["kind"] == "void"
    assert [(count.kind, count.events) for count in ledger.verify().audit] == [("void", 1)]


def test_the_audit_gives_the_effect_of_a_corrected_number(warm, clock):
    play(warm, clock, "next", 19, me=ranged(20, 22, 24))
    warm.resolve("next", 22, correct=True, reason="revised")
    effect = one(warm.audit(as_="me").audit, kind="corrected")["effect"]
    assert effect == pytest.approx(slow_wis(ranged(20, 22, 24), 19) / 0.4 - 0.8 / 3 / 1.4)


def test_the_log_scale_refuses_negatives(ledger, clock):
    play(ledger, clock, "frost", 2, me=ranged(-3, 0, 4))
    with pytest.raises(InvalidInput, match="frost"):
        ledger.report(log=True)


def test_which_update_of_a_number_counts(ledger, clock):
    ledger.add("n", quantiles=ranged(0, 1, 2), closes="2027-01-08 12:00")
    clock.advance(72)
    ledger.add("n", quantiles=ranged(4, 5, 6))
    clock.advance(48)
    ledger.resolve("n", 5)
    errors = [({}, 0), ({"lead": "2d"}, 4), ({"pick": "first"}, 4), ({"pick": "time"}, 4), ({"pick": "all"}, 2)]
    for options, error in errors:
        assert one(ledger.report(**options).numbers)["ae_median"] == error
    assert any("not scored over time" in note for note in ledger.report(pick="time").notes)


def test_both_kinds_are_reported_and_never_mixed(warm, clock):
    play(warm, clock, "next", 40, me=ranged(20, 22, 24))
    warm.add("rain", 0.7)
    warm.resolve("rain", "yes")
    report = warm.report(as_="me")
    assert [part.is_numeric for part in report.parts] == [False, True]
    assert (report.counts["scored"], report.counts["forecasters"]) == (2, 1)
    assert one(report.scores, metric="brier", against="uniform")["score"] == pytest.approx(0.09)
    assert one(report.scores, metric="wis")["n"] == 1
    assert warm.losses(as_="me")["event"].tolist() == ["rain", "next"]
    forecasts = warm.forecasts(as_="me")
    assert (one(forecasts, event="next")["q_0.9"], one(forecasts, event="rain")["p_yes"]) == (24, 0.7)
    for table in (warm.rank(), warm.misses()):
        assert any("12 events with forecasts of numbers" in note for note in table.attrs["notes"])
    assert one(warm.misses(as_="me", metric="wis"))["event"] == "next"
    assert any("does not apply" in note for note in warm.accuracy().notes)

    warm.resolve("next", 10, correct=True, reason="revised")
    assert any("scaled WIS" in failure for failure in warm.check(as_="me").failures)


def hub(series, days, error):
    """Two forecasters' ranges on some series. Each day, `a` misses every series by that day's `error`."""
    closes = pd.date_range("2025-01-01", periods=days).strftime("%Y-%m-%d")
    rows = [
        {"event": f"s{number}d{day}", "series": f"s{number}", "closes": closes[day], "outcome": 50, "forecaster": who}
        | {"q_0.1": 49 + miss, "q_0.5": 50 + miss, "q_0.9": 51 + miss}
        for number in range(series)
        for day in range(days)
        for who, miss in (("a", error[day]), ("b", 4))
    ]
    return pd.DataFrame(rows)


def test_series_that_share_their_dates_are_not_independent(new_db, clock):
    ledger = Ledger(new_db())
    ledger.import_(hub(20, 5, np.zeros(5)), history=True, outcomes="number")
    row = one(ledger.compare("a", "b").scores)
    assert (row["n"], row["verdict"]) == (100, "too few to tell")


@pytest.mark.parametrize(("alternates", "verdict"), [(True, "ahead so far"), (False, "no clear difference")])
def test_a_lead_is_withheld_when_successive_gains_are_correlated(ledger, alternates, verdict):
    error = np.tile([0, 5], 30) if alternates else np.repeat([0, 5], 30)
    ledger.import_(hub(1, 60, error), history=True, outcomes="number")
    assert one(ledger.compare("a", "b").scores)["verdict"] == verdict


def test_a_forecaster_with_no_scale_keeps_a_place_beside_those_with_one(warm, clock):
    play(warm, clock, "next", 22, me=ranged(20, 22, 24), rival=ranged(0, 5, 9))
    play(warm, clock, "loose", 3, series=None, other=ranged(1, 2, 3), rival=ranged(0, 5, 9))
    report = warm.report(against=["frequency", "rival"], metric="scaled_wis")
    assert {entrant.forecaster: entrant.main["metric"] for entrant in report.entrants} == {
        "me": "scaled_wis",
        "rival": "scaled_wis",
        "other": "wis",
    }


@pytest.mark.filterwarnings("error")
def test_a_series_that_hardly_varies_has_no_scale(ledger):
    days = pd.date_range("2026-01-01", periods=40)
    rows = {"event": days.astype(str), "closes": days, "q_0.1": -1e50, "q_0.9": 1e50, "outcome": [0, 1e-300] * 20}
    ledger.import_(pd.DataFrame(rows), history=True, series="s")
    assert set(ledger.report().scores["metric"]) == {"wis"}


def test_a_note_on_numbers_set_aside_names_the_naive_forecast(warm, clock):
    play(warm, clock, "next", 22, me=ranged(20, 22, 24))
    play(warm, clock, "dropped", "void", me=ranged(20, 22, 24))
    (note,) = (note for note in warm.misses(as_="me").attrs["notes"] if "set aside" in note)
    assert "skill against the naive forecast" in note


def test_a_failed_check_of_numbers_names_the_naive_forecast(warm, clock):
    play(warm, clock, "next", 22, me=ranged(20, 22, 24))
    play(warm, clock, "skipped", 21, rival=ranged(20, 22, 24))
    too_few = "me is scored against naive forecast on {}, under the minimum of 5."
    failures = warm.check(as_="me", min_events=5, by="day").failures
    assert failures[0] == too_few.format("1 event")
    assert failures[-1].endswith(too_few.format("0 events"))
    assert "Nothing was scored for early against naive forecast." in warm.check(as_="early").failures
