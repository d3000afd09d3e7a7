"""A quick run of the simulation in benchmarks/honesty.py. The margins allow for its few repeats."""

import pytest

import honesty


@pytest.mark.parametrize("kind", honesty.EVENTS)
@pytest.mark.parametrize("n", [8, 50, 380])
def test_intervals_cover(kind, n):
    for metric, (gain, skill, _) in honesty.coverage(kind, n, repeats=400).items():
        assert min(gain, skill) >= (0.84 if (kind, metric) == ("rare", "brier") else 0.90)


def test_plain_t_would_not():
    assert honesty.coverage("rare", 20, repeats=400)["brier"][2] < 0.6


def test_weekly_looks_give_few_false_verdicts():
    ours, plain = honesty.false_verdicts("common", "brier", repeats=300)
    assert ours <= 0.025 < 0.08 < plain


@pytest.mark.parametrize("kind", honesty.EVENTS)
def test_equal_groups_are_seldom_called_different(kind):
    assert honesty.false_differences(kind, honesty.GROUPINGS["10 × 38"], repeats=400) <= 0.06
