"""Scoring every update: for as long as it stood, or as a row of its own."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import oracle
from helpers import brier, one, sheet

HEADER = "event,forecaster,probability,published,opens,closes,outcome,known"


def day(number):
    return str(pd.Timestamp("2026-03-01 12:00") + pd.Timedelta(days=number))


def documented(ledger):
    said = [("a", 0.6, 0, 10), ("a", 0.9, 4, 10), ("b", 0.2, 2, 5), ("b", 0.8, 4, 5)]
    rows = (f"{q},{q},{p},{day(made)},{day(0)},{day(10)},yes,{day(known)}" for q, p, made, known in said)
    ledger.import_(sheet(HEADER, *rows), history=True)


@pytest.mark.parametrize(("who", "score", "log_gain"), [("a", 0.07, 0.425601), ("b", 0.307, -0.136258)])
def test_the_documented_values(ledger, who, score, log_gain):
    documented(ledger)
    report = pickle.loads(pickle.dumps(ledger.report(pick="time")))
    assert brier(report, forecaster=who)["score"] == pytest.approx(score)
    assert one(report.scores, forecaster=who, metric="log_loss", against="uniform")["gain"] == pytest.approx(
        log_gain, abs=1e-6
    )
    assert one(ledger.losses(pick="time"), forecaster=who)["brier"] == pytest.approx(score)
    assert one(ledger.rank(pick="time"), forecaster=who)["points"] == pytest.approx(100 * (0.25 - score))


def test_a_lead_ends_the_window_sooner(ledger):
    documented(ledger)
    assert one(ledger.losses(pick="time", lead="2d"), forecaster="a")["brier"] == pytest.approx(
        (4 * 0.16 + 4 * 0.01) / 8
    )


def test_calls_use_the_first_forecast(ledger):
    documented(ledger)
    assert list(ledger.accuracy(pick="time").summary["accuracy"]) == [1, 0]


@pytest.fixture
def league(ledger):
    """Simulated updates and withdrawals by three forecasters. Every third event is not rolling."""
    random, rows, events = np.random.default_rng(1), [], []
    for number in range(24):
        start, known, y, said = 11 * number, int(random.integers(7, 11)), int(random.integers(3)), {}
        details = {"event": f"e{number}", "opens": day(start), "closes": day(start + 10), "known": day(start + known)}
        details |= {"outcome": "hda"[y], "rolling": "yes" if number % 3 else "", "ordered": "yes"}
        for who in "ABC":
            for made in sorted(random.choice(np.arange(-1, 7), random.integers(1, 4), replace=False).tolist()):
                p, until = random.dirichlet([3, 3, 3]), made + 1 if random.random() < 0.3 else 99
                said.setdefault(who, []).append((made, until, p))
                times = {"published": day(start + made), "until": day(start + until) if until < 99 else ""}
                rows.append({**details, **times, "forecaster": who, **dict(zip(("p_h", "p_d", "p_a"), p, strict=True))})
        events.append((said, known, y))
    ledger.import_(pd.DataFrame(rows), history=True, map={"until": "until"})
    return events


@pytest.mark.parametrize("pick", ["time", None])
@pytest.mark.parametrize(("against", "members"), [("B", "B"), ("mix", "AB"), ("crowd", "BC")])
def test_both_sides_agree_with_a_count_of_days(ledger, league, any_chunk_size, pick, against, members):
    def expected(metric, names):
        return np.mean(
            [
                oracle.loss_over_time(metric, [said[name] for name in names], 10, known, y, 3)
                if pick or number % 3
                else oracle.loss(metric, np.mean([said[name][0][2] for name in names], axis=0), y)
                for number, (said, known, y) in enumerate(league)
            ]
        )

    scores = ledger.report(pick=pick, against=against, blend={"mix": ["A", "B"], "other": ["A", "C"]}).scores
    for metric in ("brier", "log_loss", "rps"):
        row = one(scores, forecaster="A", metric=metric)
        assert (row["score"], row["reference"]) == pytest.approx((expected(metric, "A"), expected(metric, members)))
        assert one(scores, forecaster="other", metric=metric)["score"] == pytest.approx(expected(metric, "AC"))


def test_frequency_stands_as_it_was_at_the_opening(ledger):
    rows = [
        f"early,me,.5,{day(-9)},{day(-9)},{day(-1)},yes,{day(-1)}",
        f"during,me,.5,{day(0)},{day(0)},{day(2)},yes,{day(2)}",
    ]
    ledger.import_(sheet(HEADER, *rows, f"q,me,.5,{day(0)},{day(0)},{day(10)},yes,{day(6)}"), history=True)
    assert one(ledger.losses(pick="time"), event="q")["frequency_brier"] == pytest.approx(0.6 * 0.25**2 + 0.4 * 0.25)


def test_the_anytime_interval_assumes_only_the_range_of_the_score(ledger, league):
    report = ledger.report(pick="time", as_="A", against="uniform")
    gains = [1 / 3 - oracle.loss_over_time("brier", [said["A"]], 10, known, y, 3) for said, known, y in league]
    rates, weights = np.array([1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4]), np.array([5, 5, 10, 20, 35, 15, 10]) / 100
    shift = np.minimum(0, 0.9 / rates - 1)
    evidence = sum(rates * shift + np.log(1 + rates * (gain - shift)) for gain in gains)
    assert weights @ np.exp(evidence - rates * len(gains) * brier(report)["anytime_low"]) == pytest.approx(40)
    assert math.isnan(one(report.scores, metric="log_loss")["anytime_low"])


def test_show_agrees_with_the_default_report(ledger, league):
    losses = ledger.losses()
    for name in ("e0", "e1", "e2", "e4"):
        results = ledger.show(name).results
        assert len(results) == 3
        for result in results:
            row = one(losses, event=name, forecaster=result.forecaster)
            assert (result.chance, result.scores["rps"]) == pytest.approx((row["probability"], row["rps"]))


def test_the_truth_is_the_best_report(ledger):
    """Simulated questions of "will it happen within ten days?", at 8% a day. A yes ends the question early."""
    random, rows = np.random.default_rng(0), []
    reports = {
        "truth": lambda p, today: p,
        "higher": lambda p, today: p + 0.15,
        "lower": lambda p, today: p * 0.6,
        "late": lambda p, today: p if today >= 5 else None,
        "last morning": lambda p, today: 0.99 if today < 9 else 0.01,
    }
    days = [day(number) for number in range(11)]
    for number, happens in enumerate(random.geometric(0.08, 600).tolist()):
        ends, outcome = min(happens, 10), int(happens <= 10)
        for today in range(ends):
            for who, report in reports.items():
                if (p := report(1 - 0.92 ** (10 - today), today)) is not None:
                    rows.append(f"q{number},{who},{p},{days[today]},{days[0]},{days[10]},{outcome},{days[ends]}")
    ledger.import_(sheet(HEADER, *rows), history=True)
    for metric in ("brier", "log_loss"):
        assert ledger.rank(pick="time", metric=metric, missing="uniform")["forecaster"][0] == "truth"
    assert ledger.rank(pick="last", missing="uniform")["forecaster"][0] == "last morning"


def test_an_event_with_no_window_scores_its_first_forecast(ledger):
    ledger.import_(sheet(HEADER, f"q,me,.6,{day(0)},,,yes,", f"q,me,.9,{day(1)},,,yes,"), history=True)
    report = ledger.report(pick="time")
    assert (brier(report)["score"], report.counts["no_window"]) == (pytest.approx(0.16), 1)


def test_history_opens_at_its_first_published_forecast(ledger):
    rows = [f"q,ann,.6,{day(0)},,{day(10)},yes,", f"q,bob,1,{day(5)},,{day(10)},yes,", f"q,undated,.8,,,{day(10)},yes,"]
    ledger.import_(sheet(HEADER, *rows), history=True)
    assert list(ledger.losses(pick="time")["brier"]) == pytest.approx([0.16, 0.125, 0.04])


def test_a_rolling_event_from_the_command_line(cli, clock, ledger):
    cli("add q 60% --closes +10d --rolling")
    clock.advance(4 * 24)
    assert "scored for as long as it stands" in cli("add q 90%").stdout
    clock.advance(7 * 24)
    assert "0.0700" in cli("resolve q yes").stdout
    assert ledger.report().counts["unstamped"] == 2
    assert [forecast.share for forecast in ledger.show("q").forecasts] == pytest.approx([0.4, 0.6])
    assert (brier(ledger.report())["score"], ledger.report().counts["set_aside"]) == (pytest.approx(0.07), 0)


def test_an_unscored_update_says_how_to_make_it_count(cli, clock):
    cli("add q 60%")
    clock.advance(24)
    assert "@1 --rolling --closes TIME" in " ".join(cli("add q 90%").stdout.split())


def test_a_repeated_relative_opening_stays_put(ledger, clock):
    ledger.add("q", 0.6, closes="+9d", opens="-1d", rolling=True)
    opens = ledger.show("q").opens
    clock.advance(24)
    ledger.add("q", 0.7, opens="-1d")
    assert ledger.show("q").opens == opens


EDITS = {
    "void": lambda ledger: ledger.void("miss", reason="x"),
    "back-date": lambda ledger: ledger.resolve("miss", "no", at="-8d"),
    "open later": lambda ledger: ledger.event("miss", opens="now"),
    "close later": lambda ledger: ledger.event("miss", closes="+90d"),
    "stop rolling": lambda ledger: ledger.event("miss", rolling=False),
    "retract": lambda ledger: ledger.retract(ledger.show("miss").forecasts[1].write, reason="x"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_no_edit_improves_the_worst_case(ledger, clock, edit):
    ledger.add("hit", 0.8, closes="+1d")
    ledger.add("miss", 0.5, closes="+10d", rolling=True)
    clock.advance(2 * 24)
    ledger.resolve("hit", "yes")
    ledger.add("miss", 0.9)
    clock.advance(7 * 24)
    EDITS[edit](ledger)
    if edit not in ("void", "back-date"):
        ledger.resolve("miss", "no")
    row, honest = brier(ledger.report()), 1 - (0.04 + 0.3 * 0.25 + 0.7 * 0.81) / 0.5
    assert row["skill"] > honest + 0.1
    assert (row["set_aside"], row["worst_skill"]) == (1, pytest.approx(honest))
    assert one(ledger.audit().audit, set_aside=1)["event"] == "miss"


def test_making_a_miss_rolling_does_not_dilute_it_unsaid(ledger, clock):
    ledger.add("miss", 0.9, closes="+10d")
    clock.advance(24)
    ledger.event("miss", rolling=True)
    ledger.resolve("miss", "no")
    row = brier(ledger.report())
    assert (row["score"], row["worst_skill"]) == pytest.approx((0.1 * 0.81 + 0.9 * 0.25, 1 - 0.81 / 0.25))


def test_every_update_as_a_row_is_clustered_by_event(ledger, league):
    rows = [(number, p, y) for number, (said, _, y) in enumerate(league) for _, _, p in said["A"]]
    clusters, chances, outcomes = zip(*rows, strict=True)
    pair = oracle.Pair("brier", chances, [np.full(3, 1 / 3)] * len(rows), outcomes, clusters)
    row = brier(ledger.report(pick="all", against="uniform"), forecaster="A")
    assert (row["n"], pd.isna(row["verdict"])) == (len(rows), True)
    assert row["gain_low"] == pytest.approx(pair.intervals()["gain_low"])
    assert list(ledger.rank(pick="all")["n"]) == [24] * 3


@pytest.mark.parametrize(("cell", "is_read"), [("2026-03-01", True), ("13/03/2026 09:00", True), ("45123", False)])
def test_a_column_of_opens_needs_no_map_if_it_holds_times(ledger, cell, is_read):
    receipt = ledger.import_(sheet("event,probability,opens", f"q,.5,{cell}"), history=True)
    assert (ledger.show("q").opens is not None, "opens" not in receipt.ignored) == (is_read, is_read)
