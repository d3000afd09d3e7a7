"""Scores and baselines for numbers, against hand calculations, slow oracles and `scoringrules`."""

import tracemalloc

import numpy as np
import pytest
import scoringrules
from scipy.stats import binomtest

from ledger.core.times import HOUR, NEVER
from ledger.scoring import calibration, quantiles, verdicts
from ledger.scoring.arrays import Clusters, Runs
from ledger.scoring.series_baseline import SeriesBaseline, time_clusters

DAY = 24 * HOUR
DECILES = np.array([0.1, 0.5, 0.9])
LEVEL_SETS = [[0.5], [0.1, 0.9], [0.2, 0.5, 0.7], [0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975]]


def one(levels, values, outcome):
    return np.array(levels), np.array([values], dtype=float), np.array([outcome], dtype=float)


def tied_quantiles(random, levels, n=40):
    return np.sort(random.integers(-20, 20, (n, len(levels))), axis=1).astype(float)


@pytest.mark.parametrize(
    ("levels", "values", "outcome", "wis", "parts", "bias"),
    [
        (DECILES, [10, 12, 16], 20, 5.733333, (0.4, 0, 5.333333), -1),
        (DECILES, [10, 12, 16], 10, 1.066667, (0.4, 0.666667, 0), 0.8),
        (DECILES, [10, 12, 16], 12, 0.4, (0.4, 0, 0), 0),
        (DECILES, [10, 12, 16], 15, 1.4, (0.4, 0, 1), -0.8),
        ([0.1, 0.9], [10, 16], 20, 4.6, (0.6, 0, 4), -1),
        ([0.1, 0.9], [10, 16], 9, 1.6, (0.6, 1, 0), 1),
        ([0.1, 0.9], [10, 16], 12, 0.6, (0.6, 0, 0), np.nan),
        ([0.05, 0.25, 0.5, 0.75, 0.95], [2, 4, 5, 7, 12], 4, 0.7, (0.5, 0.2, 0), 0.5),
        ([0.2, 0.5], [1, 3], 2, 0.7, (np.nan,) * 3, 0.6),
    ],
)
def test_scores_worked_by_hand(levels, values, outcome, wis, parts, bias):
    forecast = one(levels, values, outcome)
    scores = np.concatenate([quantiles.wis(*forecast), *quantiles.parts(*forecast), quantiles.bias(*forecast)])
    assert scores == pytest.approx([wis, *parts, bias], abs=1e-6, nan_ok=True)


def test_the_error_of_the_median_needs_a_median():
    assert quantiles.median_error(*one(DECILES, [10, 12, 16], 20)) == [8]
    assert np.isnan(quantiles.median_error(*one([0.1, 0.9], [10, 16], 20)))


@pytest.mark.parametrize("levels", [np.array(levels) for levels in LEVEL_SETS])
def test_wis_and_the_gain_at_every_outcome_agree_with_scoringrules(levels, monkeypatch):
    monkeypatch.setattr(quantiles, "_CELLS_AT_ONCE", 30)
    random = np.random.default_rng(1)
    q, reference_q = tied_quantiles(random, levels), tied_quantiles(random, levels)
    y, scale = random.normal(0, 15, len(q)), random.uniform(1, 5, len(q))

    def loss(values, outcome):
        return scoringrules.crps_quantile(np.broadcast_to(outcome, len(q)), values, levels, backend="numpy")

    def gain(outcome):
        return loss(reference_q, outcome) - loss(q, outcome)

    assert quantiles.wis(levels, q, y) == pytest.approx(loss(q, y))
    gains = np.array([gain(x) for x in np.arange(-30.0, 30)])
    assert gain(quantiles.worst_outcome(levels, q, reference_q)) == pytest.approx(gains.min(axis=0))

    contrast, outcomes = quantiles.contrast(levels, q, reference_q, y, scale), np.hstack((q, reference_q)).T
    d, r = np.array([gain(k) for k in outcomes]) / scale, np.array([loss(reference_q, k) for k in outcomes]) / scale
    assert contrast.d == pytest.approx(gain(y) / scale)
    assert contrast.lowest == pytest.approx(gains.min(axis=0) / scale)
    assert contrast.highest == pytest.approx(gains.max(axis=0) / scale)
    for name, table in {"d": d, "r": r, "dd": d * d, "dr": d * r, "rr": r * r}.items():
        assert getattr(contrast, f"mean_{name}") == pytest.approx(table.mean(axis=0))


def test_central_ranges_pair_levels_despite_rounding():
    assert quantiles.central_ranges(np.array([0.025, 0.07, 0.3, 0.5, 0.93, 0.975])) == [(0.86, 1, 4), (0.95, 0, 5)]


@pytest.mark.parametrize("n", [1, 12, 60])
def test_coverage_intervals_and_advice_agree_with_scipy(n):
    for covered in range(n + 1):
        assert calibration.wilson(covered / n, n) == pytest.approx(binomtest(covered, n).proportion_ci(method="wilson"))
        low, high = binomtest(covered, n).proportion_ci(method="exact")
        assert quantiles.width_advice(covered, n, 0.8) == ("wider" if high < 0.8 else "narrower" if low > 0.8 else "")


def daily_baseline(outcomes):
    days = DAY * np.arange(len(outcomes) + 1)
    return SeriesBaseline(np.ones(len(days), dtype=np.int64), np.append(outcomes, np.nan), days + HOUR, days)


@pytest.mark.parametrize(
    ("outcomes", "expected", "scale"),
    [
        ([10, 12, 11, 14, 13, 16, 15, 18, 17, 20, 19], [16, 19, 22], 1.9),
        ([10, 20, 11, 19, 12, 18, 13, 17, 14, 16, 15], [10.2, 15, 19.8], 2.727273),
        ([20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0], [0, 0, 2], 2),
        ([7] * 11, [7, 7, 7], np.nan),
    ],
)
def test_baselines_worked_by_hand(outcomes, expected, scale):
    baseline, last = daily_baseline(outcomes), np.array([11])
    assert baseline.has_baseline.tolist() == [False] * 11 + [True]
    assert baseline.quantiles(last, DECILES)[0] == pytest.approx(expected)
    assert baseline.scale[11] == pytest.approx(scale, nan_ok=True)


def slow_baseline(event, series, outcome, known, cutoff):
    """One event's quantiles followed by its scale, straight from the definition."""

    def known_before(i):
        earlier = np.flatnonzero((series == series[i]) & (known < cutoff[i]) & ~np.isnan(outcome))
        return sorted(earlier, key=lambda j: (known[j], cutoff[j])) if series[i] else []

    past = known_before(event)
    past = [i for i in past if known[i] >= known[past[-100:][0]]]
    changes = np.array([outcome[i] - outcome[before[-1]] for i in past if (before := known_before(i))])
    if len(changes) < 10:
        return [np.nan] * 4
    values = outcome[past]
    outcome_error, change_error = np.abs(values - np.median(values)).mean(), np.abs(changes).mean()
    sample = values if outcome_error <= change_error else values[-1] + np.append(changes, -changes)
    q = np.quantile(sample, DECILES, method="weibull")
    return [*(q if values.min() < 0 else np.maximum(q, 0)), min(outcome_error, change_error)]


def test_baselines_agree_with_the_definition_through_ties_gaps_and_long_series():
    random, n = np.random.default_rng(2), 600
    series, cutoff = random.choice(4, n, p=[0.05, 0.4, 0.4, 0.15]), random.integers(-20, 60, n)
    known = np.where(random.random(n) < 0.05, NEVER, cutoff + random.integers(0, 4, n))
    outcome = np.where(series == 1, cutoff, 0) + random.exponential(2, n)
    outcome[random.random(n) < 0.05] = np.nan
    baseline, events = SeriesBaseline(series, outcome, known, cutoff), random.integers(0, n, 50)
    expected = np.array([slow_baseline(event, series, outcome, known, cutoff) for event in events])
    assert 0 < np.isnan(expected[:, 0]).sum() < 25
    actual = np.column_stack((baseline.quantiles(events, DECILES), baseline.scale[events]))
    assert actual == pytest.approx(expected, nan_ok=True)


def test_nothing_known_gives_no_baseline():
    baseline = daily_baseline([])
    assert not baseline.has_baseline.any()
    assert np.isnan(baseline.quantiles(np.array([0]), DECILES)).all()


def test_a_long_series_never_holds_all_its_windows_at_once():
    n = 60_000
    tracemalloc.start()
    daily_baseline(np.arange(n)).quantiles(np.arange(n), DECILES)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < n * 100 * 8


def test_events_are_clustered_across_series_in_blocks_as_long_as_the_longest_wait():
    series, declared = np.array([1, 2, 1, 1, 0, 1, 1]), np.array([0, 0, 0, 0, 0, 3, 0])
    closes = np.append(DAY * np.array([0, 0, 7, 14, 0, 0]), NEVER)
    known = np.append(DAY * np.array([14, 1, 8, 15, 99, 99]), NEVER)
    assert time_clusters(series, declared, closes, known).tolist() == [4, 4, 4, 5, 0, 3, 0]


@pytest.mark.parametrize("is_clustered", [False, True])
def test_correlation_is_judged_in_order_of_time_within_each_run(is_clustered):
    week = np.tile(np.random.default_rng(3).permutation(40), 3)
    run = np.repeat([0, 1, 2], 40)
    gain = np.choose(run, [week // 20, week % 2, np.ones(120)])
    clusters = Clusters(Runs(run), (1 + week * 7 % 40) * is_clustered)
    assert verdicts.successive_gains_are_correlated(gain, clusters, week).tolist() == [True, False, False]
