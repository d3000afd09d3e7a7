"""Blends, the crowd, standings, and why a report is empty."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import oracle
from helpers import brier, one, series, sheet, simulated
from ledger.errors import InvalidInput
from ledger.reports import losses
from ledger.scoring.metrics import BRIER

MIX = {"mix": ["ann", "bob"]}


def take(ledger, *rows):
    ledger.import_(sheet("event,forecaster,probability,outcome", *rows), history=True)


@pytest.fixture
def small(ledger):
    take(ledger, "q1,ann,.8,1", "q2,ann,.3,0", "q3,ann,.6,1", "q1,bob,1,1", "q1,cy,.3,1", "q2,cy,.5,0")
    return ledger


def test_a_blend_covers_the_events_that_all_its_members_forecast(small):
    for report in (small.report(blend=MIX), small.report(blend=MIX, as_="mix"), small.compare("mix", "ann", blend=MIX)):
        row = report.scores.query("forecaster == 'mix' and metric == 'brier'").iloc[0]
        assert (row["n"], row["score"]) == (1, pytest.approx(0.01))
    assert brier(small.compare("cy", "mix", blend=MIX), "mix")["gain"] == pytest.approx(0.01 - 0.49)


def test_the_crowd_is_everyone_else(small):
    row = brier(small.report(as_="ann", against="crowd"), "crowd")
    assert (row["n"], row["reference"]) == (2, pytest.approx((0.35**2 + 0.25) / 2))
    with pytest.raises(InvalidInput, match="only be the reference"):
        small.report(as_="crowd")


def test_a_crowd_that_gave_no_chance_loses_infinitely(ledger):
    take(ledger, "q,ann,.3,1", "q,bob,0,1", "q,cy,0,1")
    scores = ledger.report(against="crowd").scores.query("metric == 'log_loss'")
    assert list(scores["reference"]) == pytest.approx([math.inf, -math.log(0.15), -math.log(0.15)])


def test_a_real_forecaster_wins_the_name(small):
    take(small, "q3,crowd,.9,1", "q3,mix,.7,1")
    report = small.report(as_="mix", against="crowd", blend=MIX)
    assert (brier(report, "crowd")["score"], brier(report, "crowd")["reference"]) == pytest.approx((0.09, 0.01))


@pytest.mark.parametrize("rolling", [False, True])
@pytest.mark.parametrize("edit", ["void", "back-date"])
def test_a_blend_inherits_what_its_members_set_aside(ledger, clock, edit, rolling):
    for event in ("hit", "miss"):
        ledger.add(event, 0.9, as_="ann", closes="+1d", rolling=rolling)
        ledger.add(event, 0.7, as_="bob")
    clock.advance(48)
    ledger.resolve("hit", "yes")
    if edit == "void":
        ledger.void("miss", reason="x")
    else:
        ledger.resolve("miss", "no", at="-3d")
    row = brier(ledger.report(as_="mix", blend=MIX))
    assert (row["n"], row["set_aside"], row["worst_skill"]) == (1, 1, pytest.approx(1 - (0.04 + 0.64) / 0.5))
    row = brier(ledger.report(as_="ann", against="crowd"), "crowd")
    assert (row["set_aside"], row["worst_skill"]) == (1, pytest.approx(1 - (0.01 + 0.81) / (0.09 + 0.49)))


@pytest.mark.parametrize(("first", "second"), [("mix", "ann"), ("ann", "uniform")])
def test_the_lead_may_be_a_blend_or_over_a_baseline(ledger, first, second):
    p, y = simulated(60)
    ledger.import_(series(y, ann=(p + 0.5) / 2, bob=p), history=True)
    lead = ledger.rank(as_=[second, first], blend=MIX).attrs["lead"]
    assert (lead["forecaster"], lead["against"], lead["n"]) == (first, second, 60)


def test_a_small_league_is_ranked_by_points(small, cli):
    table = small.rank()
    assert list(table["forecaster"]) == ["ann", "bob", "cy"]
    assert (list(table["rank"]), list(table["points"])) == ([1, 2, 3], pytest.approx([46, 25, -24]))
    assert list(small.rank(min_events=2)["forecaster"]) == ["ann", "cy", "bob"]
    assert one(small.rank(missing="uniform"), forecaster="bob")["score"] == pytest.approx(0.5 / 3)
    assert cli("rank").stdout.startswith("ann comes first overall, but bob did better")
    assert cli.json("rank")["lead"]["against"] == "bob"


@pytest.mark.parametrize("events", [8, 30])
def test_lucky_single_answers_go_last(ledger, events):
    real = [f"q{n},{who},{p},1" for n in range(events) for who, p in (("ann", 0.51), ("bob", 0.49))]
    take(ledger, *real, *(f"q0,lucky{n},1,1" for n in range(50)))
    table = ledger.rank()
    assert (list(table["forecaster"][:2]), table["rank"].count()) == (["ann", "bob"], 2)


@pytest.mark.parametrize("missing", [None, "uniform"])
@pytest.mark.parametrize(("forecasters", "events"), [(5, 12), (15, 8)])
def test_the_fit_agrees_with_the_whole_design_matrix(ledger, forecasters, events, missing):
    random = np.random.default_rng(2)
    who, event = np.divmod(np.arange(forecasters * events), events)
    p, answered, y, cluster = random.random(len(who)), random.random(len(who)) < 0.75, event % 2, event // 2
    rows = pd.DataFrame({"event": event, "forecaster": who, "probability": p, "outcome": y, "cluster": cluster})
    ledger.import_(rows[answered], history=True)
    kept, loss = answered | bool(missing), np.where(answered, (p - y) ** 2, 0.25)
    adjusted, error = oracle.ranking_fit(who[kept], event[kept], cluster[kept], loss[kept])
    table = ledger.rank(min_events=1, missing=missing).sort_values("forecaster", key=lambda names: names.astype(int))
    assert list(table["adjusted"]) == pytest.approx(adjusted)
    assert list(table["adjusted_high"]) == pytest.approx(
        adjusted + stats.t.ppf(0.975, np.bincount(who[kept]) - 1) * error
    )


def test_too_many_to_fit_are_ranked_by_points(ledger, monkeypatch):
    monkeypatch.setattr("ledger.scoring.ranking.MAX_SIDE", 2)
    ledger.import_(series([1] * 25, a=0.6, b=0.8, c=0.7), history=True)
    table = ledger.rank()
    assert (list(table["forecaster"]), list(table["rank"]), table.attrs["ranked_by"]) == (
        list("bca"),
        [1, 2, 3],
        "points",
    )


def test_each_forecasters_own_misses(small):
    table = losses.misses(small.report().selection, BRIER, 1, per_entrant=True)
    assert list(table["event"]) == ["q3", "q1", "q1"]
    assert table["forecast"][0] == pytest.approx({"yes": 0.6, "no": 0.4})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, ""),
        ({"as_": "ann", "against": "bob"}, "ann and bob share no resolved event."),
        ({"common": True}, "No resolved event was forecast by all of them."),
        ({"as_": "mix", "blend": MIX}, "No resolved event was forecast by every member of mix."),
        ({"where": {"series": "cup"}}, "No event has series=cup."),
        ({"until": "2020-01-01"}, "No event has its cut-off on or before 2020-01-01."),
        ({"basis": "live"}, "There are no live forecasts."),
        ({"as_": "waiting"}, "No event with a forecast has an outcome: 1 event is still open."),
        ({"as_": "tardy"}, "Every forecast on a resolved event came after the event's cut-off."),
        ({"lead": "9d"}, "No forecast on a resolved event is known to have been made that far ahead."),
    ],
)
def test_an_empty_report_gives_the_true_cause(ledger, options, cause):
    rows = ["a,ann,.5,1,,2026-01-01", "b,bob,.5,1,,2026-01-01", "c,waiting,.5,,,", "d,tardy,.5,,2026-02-01,"]
    ledger.import_(sheet("event,forecaster,probability,outcome,published,closes", *rows), history=True)
    ledger.resolve("d", "yes", at="2026-01-01")
    assert ledger.report(**options).meta.why_empty == cause


def test_a_yes_no_forecast_is_always_the_chance_of_yes(cli):
    assert "yes 10%" in cli("add q no=90%").stdout
    assert "true 10%" in cli("add r false=90% true=10%").stdout
    assert "yes 10%" in cli("show q").stdout
    assert all(words in cli("list").stdout for words in ("yes 10%", "true 10%"))
