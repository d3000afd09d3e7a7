"""How often the intervals and verdicts mislead, on simulated events whose true chances are known.

Usage: python benchmarks/honesty.py [REPEATS]
"""

import sys
from functools import cache, partial

import numpy as np
from scipy.special import expit, logit, softmax, stdtrit

import cheating
import honesty_numbers
from ledger.scoring import anytime, intervals, leans, metrics, spread, verdicts
from ledger.scoring.arrays import Clusters, Runs
from ledger.scoring.contrast import Contrast

SIZES = (8, 20, 50, 150, 380, 5000)
RARE_SIZES = (80, 250, 700, 1500, 2500)
"""Further sizes for rare events, whose coverage does not rise steadily with n."""
METRICS = (metrics.BRIER, metrics.LOG_LOSS)
EVENTS = {"common": 0.0, "rare": -3.9, "clustered": 0.0, "rare clustered": -3.9}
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
        if "clustered" in kind:
            place = unit - np.repeat(np.cumsum(sizes) - sizes, sizes)
            unit = np.cumsum(place % np.clip(np.repeat(sizes, sizes) // 4, 1, 10) == 0) - 1
            self.cluster = unit + 1
        self.z = self.centre + 0.8 * random.normal(size=rows)[unit] + 0.6 * random.normal(size=rows)
        self.outcome = (random.random(rows)[unit] >= expit(self.z)).astype(np.int64)
        self.noise = random.normal(size=(2, rows))

    def against(self, metric, mine, theirs, rows=slice(None)):
        p, q = chances(mine[rows]), chances(theirs[rows])
        return Contrast.of(metric.losses(p), metric.losses(q), self.outcome[rows], (p, q))

    def surprises(self, runs, rows=slice(None)):
        return intervals.count_surprises(runs, np.zeros(runs.rows, dtype=np.int64), self.outcome[rows])

    def against_base_rate(self, metric, forecaster):
        mine = FORECASTERS[forecaster](self.z, self.centre, self.noise[0])
        return self.against(metric, mine, np.full_like(mine, logit(base_rate(self.centre))))


def chances(log_odds):
    return np.stack((expit(log_odds), expit(-log_odds))).T


def table(metric, log_odds):
    return metric.losses(chances(log_odds))


NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(60)
WEIGHTS /= WEIGHTS.sum()


def base_rate(centre):
    return expit(centre + NODES) @ WEIGHTS


@cache
def truth(kind, metric, forecaster):
    """The expected gain and skill, by quadrature."""
    centre = EVENTS[kind]
    z, noise = (grid.ravel() for grid in np.meshgrid(centre + NODES, NODES))
    weights = np.outer(WEIGHTS, WEIGHTS).ravel()
    forecasts = FORECASTERS[forecaster](z, centre, noise), np.full_like(z, logit(base_rate(centre)))
    mine, theirs = ((chances(z) * table(metric, each)).sum(axis=1) @ weights for each in forecasts)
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
    surprises = draw.surprises(clusters.rows)
    for metric in METRICS:
        rates = []
        for forecaster in FORECASTERS:
            contrast = draw.against_base_rate(metric, forecaster)
            found, (gain, skill) = intervals.estimate(contrast, clusters, surprises), truth(kind, metric, forecaster)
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
        surprises = draw.surprises(clusters.rows, rows)
        found, ends = intervals.estimate(contrast, clusters, surprises), anytime.interval(metric, contrast, clusters)
        ours |= verdicts.ladder(found, ends, clusters.runs.sizes, surprises) == verdicts.BETTER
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


LEANINGS = {
    "exact": lambda z, centre: z,
    "too high": lambda z, centre: z + 0.7,
    "too low": lambda z, centre: z - 0.7,
    "over-confident": lambda z, centre: centre + 2 * (z - centre),
    "under-confident": lambda z, centre: centre + 0.5 * (z - centre),
}
"""A forecaster's log-odds, from the true ones. Adding 0.7 makes common events' chances 14 points too high."""
CALIBRATION_SIZES = (20, 100, 380, 700)


def flagged(p, happened, cluster):
    """The faults that the calibration tests name, given `[n, K]` chances and the position of what happened."""
    outcome, event = np.indices(p.T.shape).reshape(2, -1)
    one_forecaster = Runs(np.zeros(p.shape[1], dtype=int))
    chances = leans.Chances(one_forecaster, Runs(outcome), p[event, outcome], happened[event] == outcome, event)
    bias, confidence = leans.leans(chances, cluster)
    faults = {"too high" if bias.z[0] < 0 else "too low": bias}
    faults["over-confident" if confidence.z[0] < 0 else "under-confident"] = confidence
    return {name for name, lean in faults.items() if lean.p_value[0] < spread.SIGNIFICANCE}


def calibration_rate(kind, n, leaning, repeats, seed=4):
    """The share of runs in which a forecaster's fault is named; for an exact one, in which any fault is."""
    random, named = np.random.default_rng([seed, n]), 0
    for _ in range(repeats):
        draw = Draw(random, kind, [n])
        p = expit(LEANINGS[leaning](draw.z, draw.centre))
        enough = not draw.cluster.any() or draw.cluster.max() >= verdicts.MIN_CLUSTERS
        faults = flagged(p[:, None], draw.outcome, draw.cluster) if enough else set()
        named += bool(faults) if leaning == "exact" else leaning in faults
    return named / repeats


def many_outcome_rate(outcomes, n, leaning, repeats, seed=5):
    """The same for events with several outcomes. A bias is in the first outcome's chance alone."""
    random, named = np.random.default_rng([seed, n]), 0
    for _ in range(repeats):
        z = random.normal(size=(n, outcomes))
        happened = (z + random.gumbel(size=z.shape)).argmax(axis=1)
        leaned = slice(None) if "confident" in leaning else slice(1)
        z[:, leaned] = LEANINGS[leaning](z[:, leaned], 0)
        faults = flagged(softmax(z, axis=1), happened, np.zeros(n, dtype=np.int64))
        named += bool(faults) if leaning == "exact" else leaning in faults
    return named / repeats


def row(*cells):
    print("| " + " | ".join(f"{100 * cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def coverage_table(kinds, sizes, repeats):
    row("Events", "Score", *(f"n = {n:,}" for n in sizes))
    for kind in kinds:
        by_size = [coverage(kind, n, repeats if n < 5000 else repeats // 2) for n in sizes]
        for metric in METRICS:
            row(kind, metric.title, *("{:.1f} / {:.1f} ({:.0f})".format(*100 * rates[metric]) for rates in by_size))


def main(repeats=4000):
    print(f"Lowest coverage over {len(FORECASTERS)} forecasters, %: gain / skill (plain t). {repeats:,} repeats\n")
    coverage_table(EVENTS, SIZES, repeats)
    print()
    coverage_table(("rare", "rare clustered"), RARE_SIZES, repeats)
    print('\nSeasons with a false "better" in 38 weekly looks, %\n')
    row("Events", "Score", "Verdict", "Plain t")
    for kind in EVENTS:
        for metric in METRICS:
            row(kind, metric.title, *false_verdicts(kind, metric, repeats))
    print('\nHighest rate of a false "the groups differ", %\n')
    row("Events", *GROUPINGS)
    for kind in EVENTS:
        row(kind, *(false_differences(kind, sizes, repeats) for sizes in GROUPINGS.values()))
    print(f"\nCalibration faults named at n = {' / '.join(map(str, CALIBRATION_SIZES))}, %. For exact, false alarms\n")
    row("Events", *LEANINGS)
    rates = {kind: partial(calibration_rate, kind) for kind in EVENTS}
    rates |= {f"{outcomes} outcomes": partial(many_outcome_rate, outcomes) for outcomes in (3, 10)}
    for name, rate in rates.items():
        by_leaning = ([rate(n, leaning, repeats // 2) for n in CALIBRATION_SIZES] for leaning in LEANINGS)
        row(name, *(" / ".join(f"{100 * share:.1f}" for share in shares) for shares in by_leaning))
    cheating_tables(repeats // 20)
    print()
    honesty_numbers.main(repeats // 2)


def cheating_tables(repeats):
    def cells(shares):
        pairs = (("plain_better", "plain_ahead"), ("better", "ahead"))
        return (" / ".join(f"{100 * shares[name]:.1f}" for name in pair) for pair in pairs)

    print(f"\nCalled better / better or ahead with no skill, %: the highest of three kinds, {repeats} seasons each\n")
    row("Way of cheating", "Without the guards", "With them", "With them, leaving out the timid")
    for name, cheat in cheating.CHEATS.items():
        shares = cheating.cheats_called_better(cheat, repeats)
        row(name, *cells(shares.max()), list(cells(shares.drop("timid").max()))[1])
    print(f"\nThe same for an honest forecaster with 10% skill, {2 * repeats} seasons\n")
    row("Voided at random", "Without the guards", "With them")
    for voided in (0, 0.01, 0.05, 0.1):
        row(f"{voided:.0%}", *cells(cheating.honest_called_better(voided, 2 * repeats)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
