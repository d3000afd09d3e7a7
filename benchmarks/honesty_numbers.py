"""How often the intervals and verdicts mislead about forecasts of numbers, on simulated weekly series.

Usage: python benchmarks/honesty_numbers.py [REPEATS]
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri

from ledger.core.times import HOUR
from ledger.scoring import anytime, intervals, metrics, quantiles, verdicts
from ledger.scoring.arrays import Clusters, Runs
from ledger.scoring.series_baseline import SeriesBaseline, time_clusters

DAY = 24 * HOUR
LEVELS = np.array([0.1, 0.5, 0.9])
WEEKS = (26, 52, 156)
WARM_UP = 20
"""Weeks that only feed the baseline."""


class Scenario(NamedTuple):
    """How the outcomes come about. Each series is in a unit ten times that of the one before."""

    series: int = 1
    tail: float = 1000
    """The shocks' degrees of freedom, as in Student's t. 1 is Cauchy's distribution."""
    shared: float = 0
    """The share of a week's variance that all series have in common."""
    horizon: int = 1
    """How many weeks' shocks add up to an outcome, which is known only after the last."""
    persistence: float = 0
    """The correlation of a week's shock with the last."""


SCENARIOS = {
    "independent": Scenario(),
    "heavy tails (t, 3)": Scenario(tail=3),
    "Cauchy": Scenario(tail=1),
    "mixed units": Scenario(series=4),
    "shared dates": Scenario(series=4, shared=0.8),
    "overlapping horizons": Scenario(horizon=4),
    "shared and overlapping": Scenario(series=4, shared=0.8, horizon=4),
    "persistent (0.4)": Scenario(persistence=0.4),
    "persistent (0.75)": Scenario(persistence=0.75),
}


class Judgement(NamedTuple):
    estimate: intervals.Estimate
    verdicts: np.ndarray


class Seasons:
    """Independent repeats of a scenario, with a row for each repeat, series and week."""

    def __init__(self, scenario, weeks, repeats, seed=6):
        random = np.random.default_rng([seed, weeks])
        shape = (repeats, scenario.series, WARM_UP + weeks)
        own, common = random.standard_t(scenario.tail, shape), random.standard_t(scenario.tail, shape)[:, :1]
        shocks = np.sqrt(1 - scenario.shared) * own + np.sqrt(scenario.shared) * common
        weights = np.full(scenario.horizon, np.sqrt((1 - scenario.persistence**2) / scenario.horizon))
        repeat, series, week = np.indices(shape).reshape(3, -1)
        unit = 10.0**series
        outcome = unit * (100 + lfilter(weights, [1, -scenario.persistence], shocks).ravel())
        closes = 7 * DAY * week
        known = closes + (7 * scenario.horizon - 1) * DAY
        series_code = 1 + repeat * scenario.series + series
        baseline = SeriesBaseline(series_code, outcome, known, closes)

        scored = np.flatnonzero(week >= WARM_UP)
        self.cluster = time_clusters(series_code, np.zeros_like(series_code), closes, known)[scored]
        self.repeat, self.closes, self.unit = repeat[scored], closes[scored], unit[scored]
        self.outcome, self.scale = outcome[scored], baseline.scale[scored]
        self.baseline = baseline.quantiles(scored, LEVELS)

    def forecast(self, lean):
        """Normal quantiles, `lean` standard deviations too high."""
        return self.unit[:, None] * (100 + lean + ndtri(LEVELS))

    def judge(self, q, reference_q, *, guarded=True):
        """What a report would say; unless `guarded`, with every event taken as independent."""
        contrast = quantiles.contrast(LEVELS, q, reference_q, self.outcome, self.scale)
        clusters = Clusters(Runs(self.repeat), self.cluster * guarded)
        estimate = intervals.estimate(contrast, clusters, time=self.closes if guarded else None)
        ends = anytime.interval(metrics.SCALED_WIS, contrast, clusters)
        words = verdicts.ladder(estimate, ends, clusters.runs.sizes, estimate.n)
        if guarded:
            correlated = verdicts.successive_gains_are_correlated(contrast.d, clusters, self.closes)
            words = verdicts.allow_for_correlation(words, correlated, estimate)
        return Judgement(estimate, words)

    def false_verdicts(self, *, guarded=True):
        """The shares called better, and better or ahead, of two forecasters who lean equally far in opposite ways."""
        words = self.judge(self.forecast(0.5), self.forecast(-0.5), guarded=guarded).verdicts
        return np.mean(words == verdicts.BETTER), np.mean(verdicts.is_lead(words))

    def coverage(self):
        """How often the interval for the gain on the baseline holds the mean gain of all repeats."""
        estimate = self.judge(self.forecast(0), self.baseline).estimate
        gain = estimate.gain.mean()
        return 1 - np.mean((estimate.gain_low > gain) | (estimate.gain_high < gain))

    def power(self):
        """The share in which a centred forecaster is called better than, or ahead of, one who leans."""
        return np.mean(verdicts.is_lead(self.judge(self.forecast(0), self.forecast(1)).verdicts))


def main(repeats=2000):
    print(f"Numbers, %, after {' / '.join(map(str, WEEKS))} weeks. {repeats:,} repeats\n")
    print("| Outcomes | Coverage | False better | False better or ahead | The same, unguarded | True lead found |")
    for name, scenario in SCENARIOS.items():
        by_length = []
        for weeks in WEEKS:
            seasons = Seasons(scenario, weeks, repeats)
            _, unguarded = seasons.false_verdicts(guarded=False)
            by_length.append((seasons.coverage(), *seasons.false_verdicts(), unguarded, seasons.power()))
        cells = (" / ".join(f"{100 * share:.1f}" for share in shares) for shares in zip(*by_length, strict=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
