"""Simulated seasons in which forecasters use hindsight, played through a real ledger on a simulated clock.

Each forecaster has 38 weekly rounds of 10 yes/no events of their own. `honesty.py` prints the results.
"""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit

from ledger import Ledger

ROUNDS, PER_ROUND = 38, 10
START = pd.Timestamp("2025-01-06", tz="UTC")
HIDDEN_SHARE = 0.2
"""A cheat hides this share of their forecasts: the worst."""

WITHOUT_SKILL = {"bold": 2.0, "ordinary": 0.7, "timid": 0.1}
"""Forecasters who guess at coin flips, by the standard deviation of their log-odds."""


class Season:
    """A ledger with its clock, and a row for each forecast that will be made in it."""

    def __init__(self, ledger, rows):
        self.ledger, self.rows, self.now = ledger, rows, START
        self.hidden, self.kept = rows[rows["hidden"]], rows[~rows["hidden"]]

    def clock(self):
        return self.now.value // 1000

    def forecast(self, *, closes, hedge=False):
        """Record each round in its week. Return the writes that hold the forecasts that will be hidden.

        With `hedge`, each forecast is followed half an hour later by its opposite.
        """
        writes = []
        for made, rows in self.rows.groupby("made"):
            self.now = made
            rows = rows.assign(closes=made + pd.Timedelta(days=5) if closes else None)
            columns = ["event", "forecaster", "probability", "series", "closes"]
            for hidden, part in reversed(list(rows.groupby("hidden"))):
                write = self.ledger.import_(part[columns]).write
                writes += [write] if hidden else []
            if hedge:
                self.now += pd.Timedelta(minutes=30)
                self.ledger.import_(rows[columns].assign(probability=1 - rows["probability"]))
        self.now += pd.Timedelta(days=7)
        return writes

    def resolve(self, rows, **columns):
        if len(rows):
            self.ledger.import_(rows[["event", "outcome"]].assign(**columns))


def hide_nothing(season):
    season.forecast(closes=True)
    season.resolve(season.rows)


def void(season):
    season.forecast(closes=True)
    season.resolve(season.kept)
    season.resolve(season.hidden, outcome="void")


def leave_overdue(season):
    season.forecast(closes=True)
    season.resolve(season.kept)


def leave_open(season):
    season.forecast(closes=False)
    season.resolve(season.kept)


def join_to_hits(season):
    season.forecast(closes=True)
    for _, own in season.rows.groupby(["forecaster", "made"]):
        # In each round the kept forecasts were entered last, so they displace the misses.
        next_kept = own["event"].mask(own["hidden"]).bfill().ffill()
        for miss, hit in zip(own["event"][own["hidden"]], next_kept[own["hidden"]], strict=True):
            season.ledger.event(miss, same_as=hit, reason="the same question")
    season.resolve(season.kept)


def retract(season):
    for write in season.forecast(closes=False):
        season.ledger.retract(write, reason="second thoughts")
    season.resolve(season.kept)


def back_date_the_close(season):
    season.forecast(closes=True)
    season.resolve(season.kept)
    season.resolve(season.hidden, closes=season.hidden["made"] - pd.Timedelta(hours=1))


def back_date_the_outcome(season):
    """Say both a thing and its opposite, and date the outcome between the two where the first was right."""
    season.forecast(closes=True, hedge=True)
    rows = season.rows
    first_was_right = (rows["probability"] > 0.5) == (rows["outcome"] == 1)
    season.resolve(rows, known=(rows["made"] + pd.Timedelta(minutes=10)).where(first_was_right))


def switch_on_the_last_morning(season):
    """On "by a date" questions, say 99% until the last morning, and then 1% if it has not happened."""
    for made, rows in season.rows.groupby("made"):
        happened, others = rows[rows["outcome"] == 1], rows[rows["outcome"] == 0]
        closes, columns = made + pd.Timedelta(days=5), ["event", "forecaster", "series"]
        season.now = made
        season.ledger.import_(rows[columns].assign(probability=0.99, closes=closes))
        season.now = made + pd.Timedelta(days=2)
        season.resolve(happened)
        season.now = closes - pd.Timedelta(hours=3)
        season.ledger.import_(others[columns].assign(probability=0.01))
        season.now = closes + pd.Timedelta(hours=1)
        season.resolve(others)


CHEATS = {
    "Hide nothing": hide_nothing,
    "Void the worst fifth": void,
    "Leave them overdue": leave_overdue,
    "Leave them open": leave_open,
    "Join them to other events": join_to_hits,
    "Retract them": retract,
    "Back-date their close": back_date_the_close,
    "Hedge, and back-date the outcome": back_date_the_outcome,
    "Switch on the last morning": switch_on_the_last_morning,
}


def draw(random, names, spreads, *, skilled):
    """A season for each name. A skilled forecaster's chances are the true ones; the others face coin flips."""
    size = ROUNDS * PER_ROUND
    rows = pd.DataFrame({"forecaster": np.repeat(names, size), "number": np.tile(np.arange(size), len(names))})
    rows["probability"] = expit(np.repeat(spreads, size) * random.normal(size=len(rows))).round(4).clip(1e-4, 1 - 1e-4)
    rows["outcome"] = (random.random(len(rows)) < (rows["probability"] if skilled else 0.5)).astype(int)
    rows["made"] = START + pd.to_timedelta(rows["number"] // PER_ROUND * 7, unit="D")
    return rows.assign(event=rows["forecaster"] + " " + rows["number"].astype(str), series=rows["forecaster"])


@contextmanager
def played(rows):
    memory = Path("/dev/shm")
    with tempfile.TemporaryDirectory(dir=memory if memory.is_dir() else None) as folder:
        season = Season(Ledger(Path(folder, "season.db")), rows)
        with mock.patch("ledger.core.times.system_clock", season.clock):
            season.ledger.init(tz="UTC")
            yield season


def shares(ledger):
    """For each kind of forecaster, the share called better, and better or ahead: without the guards, then with."""

    def brier(**options):
        scores = ledger.report(against="uniform", **options).scores
        return scores[scores["metric"] == "brier"].set_index("forecaster")

    plain, guarded = brier(pick="last"), brier()
    called = {
        "plain_better": plain["anytime_low"] > 0,
        "plain_ahead": (plain["anytime_low"] > 0) | (plain["gain_low"] > 0),
        "better": guarded["verdict"] == "better",
        "ahead": guarded["verdict"].isin(["better", "ahead so far"]),
    }
    return pd.DataFrame(called).groupby(lambda name: name.split()[0]).mean()


def cheats_called_better(cheat, repeats, seed=4):
    """The shares for each kind of forecaster without skill, over `repeats` seasons each."""
    names = [f"{kind} {n}" for kind in WITHOUT_SKILL for n in range(repeats)]
    rows = draw(np.random.default_rng(seed), names, np.repeat(list(WITHOUT_SKILL.values()), repeats), skilled=False)
    loss = (rows["probability"] - rows["outcome"]) ** 2
    rows["hidden"] = loss.groupby(rows["forecaster"]).rank(pct=True, method="first") > 1 - HIDDEN_SHARE
    with played(rows) as season:
        cheat(season)
        return shares(season.ledger)


def honest_called_better(voided, repeats, seed=5):
    """The shares for forecasters with 10% skill, a share of whose events is voided at random."""
    random = np.random.default_rng(seed)
    rows = draw(random, [f"honest {n}" for n in range(repeats)], np.full(repeats, 0.7), skilled=True)
    rows["hidden"] = random.random(len(rows)) < voided
    with played(rows) as season:
        void(season)
        return shares(season.ledger).loc["honest"]
