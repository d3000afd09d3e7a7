"""Keys, breakdowns, and calibration, accuracy and checks by group. All data is simulated."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from helpers import INVALID, brier, one, series, sheet, simulated
from ledger.errors import InvalidInput
from ledger.reports.calibration import in_words


def groups(report, key, column="n", breakdown=0):
    rows = report.breakdowns[breakdown].groups.query("metric == 'brier' and against == 'uniform'")
    return list(zip(rows[key], rows[column], strict=True))


@pytest.fixture
def matches(ledger):
    rows = sheet(
        "event,probability,published,closes,outcome,tag_home,tag_away",
        "a,.9,2024-06-30 11:30,2024-06-30 12:00,1,Ash,Birch",
        "b,.3,2024-06-20 12:00,2024-07-01 12:00,1,birch,Cedar",
        "c,.5,2025-02-27 12:00,2025-03-01 12:00,0,Cedar,Ash",
        "d,.8,,2025-07-01 12:00,0,Ash,Ash",
        "e,.6,2025-07-02 02:00,2025-07-02 12:00,1,,",
    )
    ledger.import_(rows, history=True)
    return ledger


@pytest.mark.parametrize(
    ("key", "options", "expected"),
    [
        ("season", {}, [("2024", 2), ("2025", 3)]),
        ("season", {"season_start": "07-01"}, [("2023/24", 1), ("2024/25", 2), ("2025/26", 2)]),
        ("team", {}, [("Ash", 3), ("birch", 2), ("Cedar", 2), ("(none)", 1)]),
        ("home+away", {"where": "team=cedar"}, [("Ash", 1), ("birch", 1), ("Cedar", 2)]),
        ("day", {"where": "season=2024"}, [("2024-06-30", 1), ("2024-07-01", 1)]),
        ("lead", {}, [("under 1 hour", 1), ("6–24 hours", 1), ("1–3 days", 1), ("7–30 days", 1), ("(none)", 1)]),
        ("favourite", {"until": "2025-06-01"}, [("50–60%", 1), ("70–80%", 1), ("90–100%", 1)]),
        ("published:month", {}, [("2024-06", 2), ("2025-02", 1), ("2025-07", 1), ("(none)", 1)]),
    ],
)
def test_keys_group_in_their_natural_order(matches, key, options, expected):
    assert groups(matches.report(by=key, **options), key) == expected


def test_a_match_counts_once_overall_and_the_spread_is_not_tested(matches):
    report = matches.report(by="team")
    assert brier(report)["score"] == pytest.approx((0.01 + 0.49 + 0.25 + 0.64 + 0.16) / 5)
    ash = one(report.groups, team="Ash", metric="brier", against="uniform")
    assert [ash["score"], ash["mean_forecast"], ash["observed"]] == pytest.approx([0.9 / 3, 2.2 / 3, 1 / 3])
    assert report.breakdowns[0].overlap
    assert report.spread[["p_value", "luck_sd"]].isna().all(axis=None)
    crossed = matches.report(by=["season", "team"]).groups.query("metric == 'brier' and against == 'uniform'")
    assert crossed.query("season == '2025'")[["team", "n"]].values.tolist() == [["Ash", 2], ["Cedar", 1], ["(none)", 1]]


def test_another_forecasters_favourite_groups_everyone_alike(ledger):
    ledger.import_(series([1, 0, 1], model=[0.5, 0.5, 0.5], book=[0.15, 0.85, np.nan]), history=True)
    report = ledger.report(by="favourite:book")
    assert groups(report, "favourite:book") == [("80–90%", 2), ("80–90%", 2), ("(none)", 1)]


def test_each_breakdown_equals_its_own_report_and_is_in_every_format(matches, cli):
    report = matches.report(by=["season", "lead"], each=["team", "day"])
    assert [breakdown.keys for breakdown in report.breakdowns] == [["season", "lead"], ["team"], ["day"]]
    pd.testing.assert_frame_equal(report.breakdowns[2].groups, matches.report(by="day").groups)
    data = cli.json("report --each season --each team")
    assert one(data["each"], key="team", value="Ash", metric="brier", against="uniform")["n"] == 3
    assert one(data["each_spread"], key="team", metric="brier", against="uniform")["overlap"] is True
    table = pd.read_csv(io.StringIO(report.render("csv")))
    assert one(table, team="Ash", metric="brier", against="uniform")["n"] == 3


@pytest.mark.parametrize(
    "words",
    ["--by home+venue", "--by published", "--where lead=1", "--season-start 02-29", "--by favourite:x", "--blend a=me"],
)
def test_a_bad_key_is_refused(matches, cli, words):
    cli(f"report {words}", INVALID)


def test_a_tag_wins_over_a_key_of_its_name(ledger):
    ledger.import_(series([1, 0], me=0.6).assign(tag_lead=["ann", "bob"], tag_team="red"), history=True)
    assert groups(ledger.report(by="lead", where="team=red"), "lead") == [("ann", 1), ("bob", 1)]


@pytest.mark.parametrize(
    ("n", "dated", "first", "last"),
    [
        (450, True, "Jan–Mar 2020", "Dec 2020–Mar 2021"),
        (35, True, "1–7 Jan 2020", "29 Jan–4 Feb 2020"),
        (35, False, "events 1–7", "events 29–35"),
    ],
)
def test_blocks_have_labels(ledger, n, dated, first, last):
    ledger.import_(series(np.arange(n) % 2, me=0.6).drop(columns=[] if dated else ["closes"]), history=True)
    labels = dict(groups(ledger.report(), "block", "label"))
    assert (labels["1"], labels["5"]) == (first, last)


def test_accuracy_agrees_with_scikit_learn_overall_and_by_group(ledger):
    p, y = simulated(300)
    chances, half = {"fine": p, "tied": p.round(1)}, np.arange(300) % 2
    ledger.import_(series(y, **chances).assign(tag_half=np.tile(half, 2)), history=True)
    report = ledger.accuracy(by="half", threshold=0.35)
    for name, q in chances.items():
        for summary, steps, kept, where in (
            (report.summary, report.thresholds, half >= 0, {}),
            (report.groups, report.group_thresholds, half == 1, {"half": "1"}),
        ):
            row, truth, said = one(summary, forecaster=name, **where), y[kept], q[kept]
            assert row["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, said))
            assert row["average_precision"] == pytest.approx(metrics.average_precision_score(truth, said))
            assert row["macro_f1"] == pytest.approx(metrics.f1_score(truth, said >= 0.35, average="macro"))
            assert [row["mean_forecast"], row["observed"]] == pytest.approx([said.mean(), truth.mean()])
            for threshold in (0.01, 0.3, 0.35, 0.95):
                step, called = one(steps, forecaster=name, threshold=threshold, **where), said >= threshold
                shares = metrics.precision_recall_fscore_support(truth, called, average="binary", zero_division=0)
                assert [step["precision"], step["recall"], step["f1"]] == pytest.approx(shares[:3])
                assert [step["called"], step["accuracy"]] == pytest.approx([called.sum(), (called == truth).mean()])
    no = one(ledger.accuracy(positive=False).summary, forecaster="tied")
    assert no["average_precision"] == pytest.approx(metrics.average_precision_score(1 - y, 1 - p.round(1)))


def test_one_of_three_outcomes_is_ranked_against_the_rest(ledger):
    random = np.random.default_rng(1)
    p, y = random.dirichlet([2, 2, 2], 60), random.choice(["a", "b", "c"], 60)
    ledger.import_(pd.DataFrame(p, columns=["p_a", "p_b", "p_c"]).assign(event=range(60), outcome=y), history=True)
    assert ledger.accuracy().summary["roc_auc"].isna().all()
    assert ledger.accuracy(positive="B").summary["roc_auc"][0] == pytest.approx(
        metrics.roc_auc_score(y == "b", p[:, 1])
    )
    with pytest.raises(InvalidInput, match="No event has the outcome"):
        ledger.accuracy(positive="d")


def test_the_mean_forecast_needs_no_outcome_and_stays_off_the_page(ledger):
    for event, chance, tag in (("a", 0.9, "x"), ("a", 0.2, "x"), ("b", 0.54, "y")):
        ledger.add(event, chance, tag={"kind": tag})
    report = ledger.accuracy()
    assert report.unresolved[["n", "mean_forecast"]].values.tolist() == [[2, pytest.approx(0.37)]]
    assert "37%" in report.render()
    assert "37%" not in report.html()
    assert ledger.accuracy(by="kind").group_unresolved["mean_forecast"].tolist() == [0.2, 0.54]
    ledger.resolve("a", "no")
    assert "1 of 1 event right, which is too few" in ledger.accuracy().render()
    assert "100" not in ledger.accuracy().render()


def test_calibration_by_group_and_in_words(ledger):
    y = np.concatenate([np.arange(200) % 2, np.arange(200) % 10 < 7])
    ledger.import_(series(y, me=0.7).assign(tag_half=np.repeat(["off", "sound"], 200)), history=True)
    report = ledger.calibration(by="half")
    assert report.groups[["half", "verdict"]].values.tolist() == [["off", "too high"], ["sound", "no clear lean"]]
    sentence = in_words([one(report.group_bins, half="off")], one(report.groups, half="off"))
    assert sentence == "Its chances are too high: when it said about 70%, it happened 50 times in 100."
    assert report.render().startswith("me, on 400 events. Its chances are too high")


def test_a_check_gates_every_group(ledger, cli):
    y, region = np.arange(60) % 2, np.repeat(["north", "south", "west"], [40, 10, 10])
    chance = np.select([region == "north", region == "south"], [0.1 + 0.8 * y, 0.6 - 0.2 * y], np.nan)
    ledger.import_(series(y, model=chance, other=0.5).assign(tag_region=np.tile(region, 2)), history=True)
    assert ledger.check(as_="model", against="uniform").ok
    result = cli.json("check --as model --against uniform --by region", 1)
    assert [(row["group"]["region"], row["ok"]) for row in result["groups"]] == [("north", True), ("south", False)]
    (failure,) = result["failures"]
    assert failure.startswith("In region south:")
    assert "-44.0%" in failure
    (skipped,) = ledger.check(as_="model", against="uniform", by="region", min_skill=-1, min_coverage=0.5).failures
    assert skipped.startswith("In region west:")
    assert "0 of 10 events" in skipped


def test_voiding_a_groups_miss_does_not_pass_it(ledger):
    for number, region in enumerate(["north"] * 12 + ["south"] * 2):
        ledger.add(f"q{number}", 0.9, tag={"region": region})
        ledger.resolve(f"q{number}", "yes") if number < 13 else ledger.void(f"q{number}", reason="unclear")
    assert ledger.check(against="uniform").ok
    result = ledger.check(against="uniform", by="region")
    assert one(result.groups, ok=False)["worst_skill"] == pytest.approx(1 - (0.01 + 0.81) / 0.5)


def test_forecasts_lists_open_ones_updates_and_odds(ledger, cli):
    ledger.add("match", 0.2, closes="+1d", tag={"league": "A"})
    ledger.add("match", 0.6)
    ledger.add("secret", odds={"home": 1.6, "away": 2.4}, devig="proportional")
    ledger.resolve("match", "yes")
    table = ledger.forecasts(pick="last")
    assert table[["tag_league", "counted"]].values.tolist() == [["A", False], ["A", True], ["", False]]
    assert table["outcome"].fillna("").tolist() == ["yes", "yes", ""]
    np.testing.assert_allclose(table[["p_no", "p_home"]], [[0.8, np.nan], [0.4, np.nan], [np.nan, 0.6]])
    assert table["made"].equals(table["recorded"])
    assert "secret" in cli("forecasts").stdout
    assert "secret" not in cli("forecasts --format html").stdout
    assert "secret" in cli("forecasts --format html --open").stdout


@pytest.mark.parametrize("command", ["report --each team --by", "accuracy --by", "calibration --by", "forecasts --as"])
@pytest.mark.parametrize("format", ["table", "csv", "json", "html"])
def test_nothing_to_group_is_no_error(ledger, cli, command, format):
    ledger.init()
    assert cli(f"{command} lead --format {format}").stdout


def test_updates_by_lead_time_and_over_time(ledger):
    lines = [
        f"q,{p},2026-03-{day} 12:00,2026-03-01 12:00,2026-03-11 12:00,yes" for p, day in ((0.6, "01"), (0.9, "09"))
    ]
    ledger.import_(sheet("event,probability,published,opens,closes,outcome", *lines), history=True)
    report = ledger.report(pick="all", by="lead")
    assert groups(report, "lead", "score") == [("1–3 days", pytest.approx(0.01)), ("7–30 days", pytest.approx(0.16))]
    assert report.breakdowns[0].overlap
    assert report.scores[["verdict", "worst_skill"]].isna().all(axis=None)
    assert ledger.forecasts(pick="time")["counted"].tolist() == [True, True]
    assert ledger.forecasts(pick="last")["counted"].tolist() == [False, True]
    with pytest.raises(InvalidInput, match="cannot pass a check"):
        ledger.check(pick="all")


@pytest.mark.parametrize("name", ["crowd", "mix"])
def test_the_favourite_of_a_mean_is_the_same_for_its_members(ledger, name):
    ledger.import_(series([1], a=0.9, b=0.6), history=True)
    report = ledger.report(by=f"favourite:{name}", blend="mix=a,b")
    assert groups(report, f"favourite:{name}") == [("70–80%", 1)] * 3


def test_sound_chances_are_shown_by_all_that_were_favoured(ledger):
    """14 at 4%, of which one happened, and 16 at 75%, of which 12 did: (14 × 96% + 16 × 75%) / 30 is 84.8%."""
    ledger.import_(series([1] + [0] * 13 + [1] * 12 + [0] * 4, me=[0.04] * 14 + [0.75] * 16), history=True)
    assert (
        "Its chances show no clear lean: outcomes given 50% or more averaged 85%, and 83% of them happened (25 of 30)."
        in " ".join(ledger.calibration().render().split())
    )


def test_a_bin_that_is_barely_off_is_no_example_of_a_fault():
    barely_off = {"outcome": "yes", "n": 14, "forecast": 0.04, "observed": 1 / 14}
    assert in_words([barely_off], {"verdict": "too low", "bias_outcome": "yes"}) == "Its chances are too low."
