"""A quick run of the simulation in benchmarks/honesty.py. The margins allow for its few repeats."""

import pytest

import honesty
import honesty_numbers
from ledger.scoring.metrics import BRIER


@pytest.mark.parametrize("kind", honesty.EVENTS)
@pytest.mark.parametrize("n", [8, 50, 150, 380])
def test_intervals_cover(kind, n):
    for gain, skill, _ in honesty.coverage(kind, n, repeats=400).values():
        assert min(gain, skill) >= 0.90


def test_plain_t_would_not():
    assert honesty.coverage("rare", 20, repeats=400)[BRIER][2] < 0.6


def test_weekly_looks_give_few_false_verdicts():
    ours, plain = honesty.false_verdicts("common", BRIER, repeats=300)
    assert ours <= 0.025 < 0.08 < plain


@pytest.mark.parametrize("kind", honesty.EVENTS)
def test_equal_groups_are_seldom_called_different(kind):
    assert honesty.false_differences(kind, honesty.GROUPINGS["10 × 38"], repeats=400) <= 0.06


@pytest.mark.parametrize("kind", honesty.EVENTS)
@pytest.mark.parametrize("n", [20, 380])
def test_exact_chances_are_seldom_faulted(kind, n):
    assert honesty.calibration_rate(kind, n, "exact", repeats=400) <= 0.075


def test_exact_chances_of_many_outcomes_are_seldom_faulted():
    assert honesty.many_outcome_rate(10, 100, "exact", repeats=200) <= 0.075


@pytest.mark.parametrize("leaning", ["too high", "too low", "over-confident", "under-confident"])
def test_a_fault_of_calibration_is_given_its_own_name(leaning):
    assert honesty.calibration_rate("common", 380, leaning, repeats=100) >= 0.9


@pytest.mark.parametrize("name", ["shared dates", "shared and overlapping", "persistent (0.75)"])
def test_numbers_that_share_their_luck_give_few_false_verdicts(name):
    seasons = honesty_numbers.Seasons(honesty_numbers.SCENARIOS[name], weeks=52, repeats=400)
    (_, guarded), (_, unguarded) = seasons.false_verdicts(), seasons.false_verdicts(guarded=False)
    assert guarded <= 0.05 < 0.1 < unguarded
    assert seasons.power() > 0.2
