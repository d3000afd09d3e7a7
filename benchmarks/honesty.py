"""How often the intervals and verdicts mislead, on simulated events whose true chances are known.

Usage: python benchmarks/honesty.py [REPEATS]
"""

import sys
from functools import cache

import numpy as np
from scipy.special import expit, logit, stdtrit

from ledger.scoring import anytime, intervals, losses, spread, verdicts
from ledger.scoring.arrays import Clusters, Runs
from ledger.scoring.contrast import Contrast

SIZES = (8, 20, 50, 380, 5000)
METRICS = ("brier", "log_loss")
EVENTS = {"common": 0.0, "rare": -3.9, "clustered": 0.0}
"""The mean log-odds of each kind of event. Rare ones happen 3% of the time."""
FORECASTERS = {
    "exact": lambda z, centre, noise: z,
    "noisy": lambda z, centre, noise: z + 0.7 * noise,
    "over-confident": lambda z, centre, noise: centre + 2 * (z - centre),
    "under-confident": lambda z, centre, noise: centre + 0.5 * (z - centre),
    "biased": lambda z, centre, noise: z + 0.7,
    "guessing": lambda z, centre, noise: centre + noise,
    "constant": lambda z, centre, noise: np.full_like(z, centre + 0.3),
}


class Draw:
    """Runs of events with the given sizes. In a cluster, events share most of their log-odds and all of their luck."""

    def __init__(self, random, kind, sizes):
        self.run = np.repeat(np.arange(len(sizes)), sizes)
        rows, self.centre = len(self.run), EVENTS[kind]
        self.cluster = np.zeros(rows, dtype=np.int64)
        unit = np.arange(rows)
        if kind == "clustered":
            place = unit - np.repeat(np.cumsum(sizes) - sizes, sizes)
            unit = np.cumsum(place % np.clip(np.repeat(sizes, sizes) // 4, 1, 10) == 0) - 1
            self.cluster = unit + 1
        self.z = self.centre + 0.8 * random.normal(size=rows)[unit] + 0.6 * random.normal(size=rows)
        self.outcome = (random.random(rows)[unit] >= expit(self.z)).astype(np.int64)
        self.noise = random.normal(size=(2, rows))

    def against(self, metric, mine, theirs, rows=slice(None)):
        return Contrast.of(table(metric, mine[rows]), table(metric, theirs[rows]), self.outcome[rows])

    def against_base_rate(self, metric, forecaster):
        mine = FORECASTERS[forecaster](self.z, self.centre, self.noise[0])
        return self.against(metric, mine, np.full_like(mine, logit(base_rate(self.centre))))


def table(metric, log_odds):
    return losses.table(metric, np.stack((expit(log_odds), expit(-log_odds))).T)


NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(60)
WEIGHTS /= WEIGHTS.sum()


def base_rate(centre):
    return expit(centre + NODES) @ WEIGHTS


@cache
def truth(kind, metric, forecaster):
    """The expected gain and skill, by quadrature."""
    centre = EVENTS[kind]
    z, noise = (grid.ravel() for grid in np.meshgrid(centre + NODES, NODES))
    chances, weights = np.stack((expit(z), expit(-z))).T, np.outer(WEIGHTS, WEIGHTS).ravel()
    forecasts = FORECASTERS[forecaster](z, centre, noise), np.full_like(z, logit(base_rate(centre)))
    mine, theirs = ((chances * table(metric, each)).sum(axis=1) @ weights for each in forecasts)
    return theirs - mine, 1 - mine / theirs


def plain_t(d, runs):
    mean = runs.mean(d)
    error = np.sqrt(runs.sum((d - runs.each(mean)) ** 2) / (runs.sizes - 1) / runs.sizes)
    half = stdtrit(runs.sizes - 1, 0.975) * error
    return mean - half, mean + half


def coverage(kind, n, repeats, seed=1):
    """By metric, the lowest coverage over the forecasters: of the gain interval, the skill interval, and plain t."""
    draw = Draw(np.random.default_rng([seed, n]), kind, np.full(repeats, n))
    clusters, lowest = Clusters(Runs(draw.run), draw.cluster), {}
    for metric in METRICS:
        rates = []
        for forecaster in FORECASTERS:
            contrast = draw.against_base_rate(metric, forecaster)
            found, (gain, skill) = intervals.estimate(contrast, clusters), truth(kind, metric, forecaster)
            pairs = (
                (found.gain_low, found.gain_high, gain),
                (found.skill_low, found.skill_high, skill),
                (*plain_t(contrast.d, clusters.rows), gain),
            )
            # An interval that is withheld claims nothing, so it cannot miss.
            rates.append([1 - np.mean((low > true) | (high < true)) for low, high, true in pairs])
        lowest[metric] = np.min(rates, axis=0)
    return lowest


def false_verdicts(kind, metric, repeats, seed=2):
    """The share of seasons in which one of two equal forecasters is ever called better: by us, and by plain t."""
    draw = Draw(np.random.default_rng(seed), kind, np.full(repeats, 380))
    ours, theirs = np.zeros((2, repeats), dtype=bool)
    for week in range(1, 39):
        rows = np.flatnonzero(np.arange(len(draw.run)) % 380 < 10 * week)
        contrast = draw.against(metric, *(draw.z + 0.7 * draw.noise), rows)
        clusters = Clusters(Runs(draw.run[rows]), draw.cluster[rows])
        noes = clusters.rows.sum(draw.outcome[rows])
        found, ends = intervals.estimate(contrast, clusters), anytime.interval(metric, contrast, clusters)
        ours |= verdicts.ladder(found, ends, clusters.runs.sizes, np.minimum(noes, 10 * week - noes)) == verdicts.BETTER
        theirs |= plain_t(contrast.d, clusters.rows)[0] > 0
    return ours.mean(), theirs.mean()


GROUPINGS = {
    "5 × 4": [4] * 5,
    "10 × 38": [38] * 10,
    "38 × 10": [10] * 38,
    "5 × 200": [200] * 5,
    "uneven": [5, 10, 20, 50, 100, 400],
}


def false_differences(kind, sizes, repeats, seed=3):
    """The highest share, over metrics and forecasters, of reports that call equal groups different."""
    draw = Draw(np.random.default_rng(seed), kind, np.tile(sizes, repeats))
    groups, whole = Clusters(Runs(draw.run), draw.cluster), Clusters(Runs(draw.run // len(sizes)), draw.cluster)
    sets, rates = Runs(groups.rows.keys // len(sizes)), []
    for metric in METRICS:
        for forecaster in FORECASTERS:
            contrast = draw.against_base_rate(metric, forecaster)
            each, pooled = intervals.estimate(contrast, groups), intervals.estimate(contrast, whole)
            rates.append(
                np.mean(spread.spread(contrast, groups, each, sets, pooled.skill).p_value < spread.SIGNIFICANCE)
            )
    return max(rates)


def row(*cells):
    print("| " + " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def main(repeats=4000):
    print(f"Lowest coverage over {len(FORECASTERS)} forecasters, %: gain / skill (plain t). {repeats:,} repeats\n")
    row("Events", "Score", *(f"n = {n:,}" for n in SIZES))
    for kind in EVENTS:
        found = [coverage(kind, n, repeats if n < 1000 else repeats // 2) for n in SIZES]
        for metric in METRICS:
            row(kind, metric, *("{:.1f} / {:.1f} ({:.0f})".format(*100 * each[metric]) for each in found))
    print('\nSeasons with a false "better" in 38 weekly looks, %\n')
    row("Events", "Score", "Verdict", "Plain t")
    for kind in EVENTS:
        for metric in METRICS:
            row(kind, metric, *false_verdicts(kind, metric, repeats))
    print('\nHighest rate of a false "the groups differ", %\n')
    row("Events", *GROUPINGS)
    for kind in EVENTS:
        row(kind, *(false_differences(kind, sizes, repeats) for sizes in GROUPINGS.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
