"""The formulas, against published values, scikit-learn and a plain transcription of the methods."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import oracle
from helpers import brier, one, series, sheet, simulated
from ledger import InvalidInput

pytestmark = pytest.mark.usefixtures("any_chunk_size")

Y = [1, 0, 1, 1, 0, 0, 1, 0]
EIGHT = series(
    Y, X=[0.70, 0.30, 0.60, 0.55, 0.20, 0.45, 0.65, 0.35], Y=[0.95, 0.05, 0.90, 0.30, 0.80, 0.05, 0.95, 0.10]
)
FIELDS = ("gain", "gain_low", "gain_high", "skill", "skill_low", "skill_high", "anytime_low", "anytime_high")


def holds(row, within=1e-6, **expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=within, nan_ok=True)


def test_eight_matches(ledger):
    ledger.import_(EIGHT, history=True)
    report = ledger.report()
    x, y = brier(report, forecaster="X"), one(report.scores, forecaster="Y", metric="log_loss", against="uniform")
    values = (0.12125, -0.030528, 0.273028, 0.485, -0.122113, 1, -0.097942, 0.372100)
    holds(x, score=0.12875, **dict(zip(FIELDS, values, strict=True)))
    values = (0.289484, -0.804748, 1.383716, 0.417637, -1.161005, 1, -0.996692, 1.193192)
    holds(y, score=0.403663, **dict(zip(FIELDS, values, strict=True)))
    holds(brier(report, forecaster="Y"), score=0.145)
    holds(one(report.scores, forecaster="X", metric="log_loss", against="uniform"), score=0.438070)
    assert x["verdict"] == "too few to tell"
    assert "Brier 0.1288" in report.render()
    assert any("Brier puts X ahead, and log loss Y" in note for note in report.notes)
    holds(
        brier(ledger.compare("X", "Y"), "Y"), gain=0.01625, gain_low=-0.313459, gain_high=0.345959, skill_low=math.nan
    )
    holds(brier(ledger.report(brier_scale="sum"), forecaster="X"), score=0.2575, gain_high=0.546056, skill=0.485)


def test_log_loss_of_single_forecasts(ledger):
    ledger.import_(series([1] * 5, me=[0.9, 0.1, 0.01, 1, 0]), history=True)
    assert list(ledger.losses()["log_loss"]) == pytest.approx([0.105361, 2.302585, 4.605170, 0, math.inf], abs=1e-6)


@pytest.mark.parametrize(
    ("y", "p", "metric", "score", "accuracy"),
    [
        ([1, 0], [0.6, 0.4], "log_loss", 0.510826, 1),
        ([1, 0], [0.99, 0.01], "log_loss", 0.010050, 1),
        ([1, 0, 1, 0], [0.6, 0.4, 0.6, 0.6], "brier", 0.21, 0.75),
        ([1, 0, 1, 0], [0.9, 0.1, 0.9, 0.9], "brier", 0.21, 0.75),
        ([1, 0, 1, 0], [0.99, 0.01, 0.99, 0.99], "brier", 0.2451, 0.75),
        ([1, 0, 1, 0], [0.9, 0.2, 0.9, 0.2], "log_loss", 0.16425203348602, 1),
        ([1, 0, 1, 0], [0.6, 0.4, 0.6, 0.4], "log_loss", 0.51082562376599, 1),
    ],
)
def test_scores_that_accuracy_cannot_tell_apart(ledger, y, p, metric, score, accuracy):
    ledger.import_(series(y, me=p), history=True)
    holds(one(ledger.report().scores, metric=metric, against="uniform"), score=score, accuracy=accuracy)


def test_macro_f1_counts_outcomes_that_were_never_called(ledger):
    rows = [f"t{n},0.8,0.1,0.1,{label}" for n, label in enumerate(["normal"] * 8 + ["urgent", "billing"])]
    ledger.import_(sheet("event,p_normal,p_urgent,p_billing,outcome", *rows), history=True)
    result = ledger.accuracy()
    assert list(result.classes["f1"]) == pytest.approx([0.888889, 0, 0], abs=1e-6)
    holds(one(result.summary), macro_f1=0.296296, weighted_f1=0.711111)


@pytest.mark.parametrize(
    ("devig", "expected"),
    [
        ("power", [0.651854, 0.219893, 0.128253]),
        ("proportional", [0.636364, 0.227273, 0.136364]),
        ("shin", [0.647095, 0.223441, 0.129464]),
    ],
)
def test_margin_removal_keeps_the_raw_odds(ledger, devig, expected):
    odds = {"home": 1.5, "draw": 4.2, "away": 7.0}
    ledger.add("m", odds=odds, devig=devig)
    (forecast,) = ledger.resolve("m", "draw").event.forecasts
    assert list(forecast.probabilities.values()) == pytest.approx(expected, abs=1e-6)
    assert forecast.odds == odds
    holds(one(ledger.losses()), probability=expected[1])


def test_a_certain_miss(ledger, cli):
    ledger.init(metric="log_loss")
    ledger.import_(series([1, 1, 0], me=[0, 0.8, 0.3]), history=True)
    report = cli.json("report")
    row = one(report["scores"], metric="log_loss", against="uniform")
    assert [row[name] for name in ("score", "gain", "skill", "gain_low", "verdict")] == [
        "inf",
        "-inf",
        "-inf",
        None,
        None,
    ]
    assert "Brier" in report["headline"]
    assert "no chance to what happened in e0" in report["notes"][0]
    clipped = ledger.report(clip=0.01)
    holds(one(clipped.scores, metric="log_loss", against="uniform"), score=-math.log(0.01 * 0.8 * 0.7) / 3)
    holds(brier(clipped), score=1.13 / 3)
    assert "in 1 forecast" in clipped.notes[0]


def test_a_zero_on_what_did_not_happen_costs_only_the_anytime_interval(ledger):
    ledger.import_(series([0, 1, 1, 0], me=[0, 0.8, 0.7, 0.2]), history=True)
    row = one(ledger.report().scores, metric="log_loss", against="uniform")
    assert math.isfinite(row["gain_low"])
    assert math.isnan(row["anytime_low"])


@pytest.fixture
def three_way(ledger):
    random = np.random.default_rng(4)
    p = random.dirichlet([3, 2, 3], 120)
    y = np.array([random.choice(3, p=row) for row in p])
    table = pd.DataFrame(p, columns=["p_a", "p_b", "p_c"]).assign(
        event=range(120),
        outcome=np.array(list("abc"))[y],
        closes=pd.date_range("2020-01-01", periods=120),
        tag_group=[*random.integers(5, size=119), 9],
    )
    return table, p, y


def test_agreement_with_scikit_learn(ledger, three_way):
    table, p, y = three_way
    ledger.import_(table, history=True)
    report, accuracy = ledger.report(brier_scale="sum"), ledger.accuracy()
    holds(brier(report), 1e-12, score=metrics.brier_score_loss(y, p))
    holds(one(report.scores, metric="log_loss", against="uniform"), 1e-12, score=metrics.log_loss(y, p))
    called = p.argmax(axis=1)
    means = {f"{kind}_f1": metrics.f1_score(y, called, average=kind) for kind in ("macro", "weighted")}
    holds(one(accuracy.summary), accuracy=metrics.accuracy_score(y, called), **means)
    each = np.array(metrics.precision_recall_fscore_support(y, called)).T
    assert accuracy.classes[["precision", "recall", "f1", "support"]].to_numpy() == pytest.approx(each)
    assert accuracy.confusion.pivot(index="happened", columns="called", values="n").to_numpy().tolist() == (
        metrics.confusion_matrix(y, called).tolist()
    )


def test_a_threshold_is_inclusive(ledger):
    ledger.import_(series([1, 0, 1], me=[0.3, 0.29, 0.9]), history=True)
    assert [one(ledger.accuracy(threshold=cut).summary)["accuracy"] for cut in ("30%", 0.5)] == [1, 2 / 3]


def two_sided(no, yes, *, yes_first=False):
    """Four events: the chance of yes is 40%, 10%, 35% and 50%, and only the second did not happen."""
    chances = np.array([0.4, 0.1, 0.35, 0.5])
    columns = [(f"p_{no}", 1 - chances), (f"p_{yes}", chances)]
    table = pd.DataFrame(dict(columns[::-1] if yes_first else columns))
    return table.assign(event=[f"{yes}{n}" for n in range(4)], outcome=[yes, no, yes, yes])


@pytest.mark.parametrize("labels", [("0", "1"), ("False", "True"), ("n", "y"), ("no", "yes")])
@pytest.mark.parametrize("yes_first", [False, True])
def test_a_threshold_applies_wherever_the_labels_say_which_is_positive(ledger, labels, yes_first):
    ledger.import_(two_sided(*labels, yes_first=yes_first), history=True)
    holds(one(ledger.accuracy(threshold=0.35).summary), accuracy=1, thresholded=4)
    holds(one(ledger.accuracy().summary), accuracy=0.5)
    holds(brier(ledger.report()), accuracy=0.5)


def test_a_threshold_says_where_it_applies(ledger):
    ledger.import_(two_sided("cat", "dog"), history=True)
    assert "The call is the likeliest outcome." in ledger.accuracy().render()
    with pytest.raises(InvalidInput, match="none was scored"):
        ledger.accuracy(threshold=0.3)
    ledger.import_(two_sided("0", "1"), history=True)
    result = ledger.accuracy(threshold=0.3)
    holds(one(result.summary), accuracy=5 / 8, thresholded=4)
    assert "at 30% or more in 4 of 8 forecasts" in " ".join(result.render().split())


@pytest.mark.parametrize("metric", ["brier", "log_loss"])
@pytest.mark.parametrize("against", ["uniform", "rival"])
@pytest.mark.parametrize("clustered", [False, True])
def test_rare_events_against_the_oracle(ledger, metric, against, clustered):
    """One group of rare events, with two outcomes and three, beside one of common events that keeps its interval."""
    random, n = np.random.default_rng(8), 340
    shapes = [[1, 15]] * 200 + [[1, 30, 1]] * 100 + [[3, 3]] * 40
    mine, rival = ([random.dirichlet(shape) for shape in shapes] for _ in range(2))
    y = np.ones(n, dtype=int)
    y[[2, 3, 50, 51, 130, 170, 210, 250, *range(300, 320)]] = 0
    events = pd.DataFrame(
        {"event": range(n), "outcome": np.array(["a", "b"])[y], "tag_kind": ["rare"] * 300 + ["common"] * 40}
    )
    events["cluster"] = [f"c{i // 2 if clustered else i}" for i in range(n)]
    for name, forecasts in (("me", mine), ("rival", rival)):
        table = events.join(pd.DataFrame(dict(zip(("p_a", "p_b", "p_c"), p, strict=False)) for p in forecasts)).assign(
            forecaster=name
        )
        table = table if clustered else table.drop(columns="cluster")
        ledger.import_(table[table["p_c"].isna()].drop(columns="p_c"), table.dropna(), history=True)
    theirs = rival if against == "rival" else [np.full(len(p), 1 / len(p)) for p in mine]
    report = ledger.report(as_="me", against=against, by="kind")

    def expected(rows, surprises):
        pair = oracle.Pair(metric, mine[rows], theirs[rows], y[rows], events["cluster"][rows])
        return {name: value for name, value in pair.intervals(surprises).items() if "anytime" not in name}

    holds(one(report.scores, metric=metric), 1e-9, **expected(slice(n), 28))
    holds(one(report.groups, metric=metric, kind="rare"), 1e-9, **expected(slice(300), 8))
    holds(one(report.groups, metric=metric, kind="common"), 1e-9, **expected(slice(300, n), 20))
    assert expected(slice(300), 8)["gain_low"] < expected(slice(300), math.inf)["gain_low"]


def test_the_floor_for_a_run_in_which_nothing_happened(ledger):
    """Gain is .0012 on a no and −.0388 on a yes; the mean forecast is 3%, and expects 4.5 hits where 4 are credible."""
    ledger.import_(series([0] * 150, me=[0.02] * 150, rival=[0.04] * 150), history=True)
    variance = 4 / 4.5 * 0.03 * 0.97 * 0.04**2 / 150
    holds(
        brier(ledger.compare("me", "rival"), "rival"), 1e-9, gain_high=0.0012 + stats.t.ppf(0.975, 149) * variance**0.5
    )


@pytest.mark.parametrize("metric", ["brier", "log_loss", "rps"])
@pytest.mark.parametrize("clustered", [False, True])
def test_intervals_and_spread_against_the_oracle(ledger, three_way, metric, clustered):
    table, p, y = three_way
    clusters = [f"c{n // 7}" if n % 4 and clustered else "" for n in range(120)]
    ledger.import_(table.assign(cluster=clusters), history=True, ordered=True)
    past = [(np.bincount(y[:n], minlength=3) + 0.5) / (n + 1.5) for n in range(120)]
    pair = oracle.Pair(metric, p, past, y, [name or f"alone{n}" for n, name in enumerate(clusters)])
    report = ledger.report(by="group")
    holds(one(report.scores, metric=metric, against="frequency"), 1e-9, **pair.intervals())
    if not clustered:
        holds(one(report.spread, metric=metric, against="frequency"), 1e-9, **pair.spread(list(table["tag_group"])))


def test_events_with_different_numbers_of_outcomes(ledger, three_way):
    table, p, y = three_way
    chances, results = simulated(40)
    ledger.import_(table, series(results, me=chances), history=True)
    mine = [*p, *np.stack((chances, 1 - chances)).T]
    pair = oracle.Pair("brier", mine, [np.full(len(row), 1 / len(row)) for row in mine], [*y, *(1 - results)])
    report = ledger.report()
    holds(brier(report), 1e-9, **pair.intervals())
    assert "have 2 possible outcomes and some have 3." in report.notes[0]


def test_calibration_against_scipy_and_scikit_learn(ledger):
    p, y = simulated(300)
    p = p.round(2).clip(0.01, 0.99)
    ledger.import_(series(y, me=p), history=True)
    result = ledger.calibration()
    fitted, base = IsotonicRegression().fit_transform(p, y), np.full(300, y.mean())
    for metric, score in (("brier", metrics.brier_score_loss), ("log_loss", metrics.log_loss)):
        expected = {
            "mcb": score(y, p) - score(y, fitted),
            "dsc": score(y, base) - score(y, fitted),
            "unc": score(y, base),
        }
        holds(one(result.decomposition, metric=metric), 1e-9, score=score(y, p), **expected)
    third = (p >= 0.3) & (p < 0.4)
    low, high = stats.binomtest(y[third].sum(), third.sum()).proportion_ci(method="wilson")
    holds(one(result.bins, low=0.3), n=third.sum(), forecast=p[third].mean(), observed_low=low, observed_high=high)
    bias, confidence = oracle.score_tests(p, y)
    holds(one(result.tests), z_bias=bias, z_confidence=confidence, z=-max(bias, confidence, key=abs))
    assert 0.005 < one(result.decomposition, metric="brier")["mcb_noise"] < 0.02


def test_the_decomposition_of_three_outcomes_adds_up(ledger, three_way):
    table, p, y = three_way
    ledger.import_(table, history=True)
    each = [metrics.brier_score_loss(y == k, IsotonicRegression().fit_transform(p[:, k], y == k)) for k in range(3)]
    score = metrics.brier_score_loss(y, p) / 2
    holds(one(ledger.calibration().decomposition), score=score, mcb=score - sum(each) / 2)


def test_confidence_is_named_only_when_the_test_supports_it(ledger):
    p, y = simulated(600)
    sharpened = lambda power: p**power / (p**power + (1 - p) ** power)  # noqa: E731
    ledger.import_(series(y, bold=sharpened(2.5), exact=p, timid=sharpened(0.3)), history=True)
    assert list(ledger.calibration().tests["verdict"]) == [
        "over-confident",
        "no clear lean",
        "under-confident",
    ]


def blocks(*parts):
    """Chances and outcomes from blocks of (chance, events, hits)."""
    p = np.concatenate([np.full(events, chance, dtype=float) for chance, events, _ in parts])
    return p, np.concatenate([np.arange(events) < hits for _, events, hits in parts]).astype(int)


@pytest.mark.parametrize(
    ("labels", "tested"), [(("yes", "no"), "yes"), (("0", "1"), "1"), (("true", "false"), "true"), (("a", "b"), "a")]
)
def test_chances_that_are_too_high_under_any_two_labels(ledger, labels, tested):
    p, y = blocks((0.2, 200, 10), (0.8, 20, 12))
    (other,) = set(labels) - {tested}
    table = pd.DataFrame({f"p_{label}": p if label == tested else 1 - p for label in labels})
    ledger.import_(table.assign(event=range(220), outcome=np.where(y, tested, other)), history=True)
    result = ledger.calibration()
    test = one(result.tests, verdict="too high", bias_outcome=tested)
    holds(test, 1e-4, z_bias=-5.7307, z_confidence=-0.5330, z=5.7307)
    assert test["p_value"] == pytest.approx(4 * stats.norm.cdf(-34 / 35.2**0.5))
    assert "too high: they averaged 25.5%, and it happened 10% of the time" in " ".join(result.render().split())


@pytest.mark.parametrize(
    ("parts", "verdict", "words"),
    [
        ([(0.5, 100, 70)], "too low", "averaged 50%, and it happened 70%"),
        ([(0.3, 100, 32)], "no clear lean", "are too high or too low (100 events"),
        ([(0.1, 100, 15), (0.9, 100, 50)], "over-confident and too high", "was smaller than it said. "),
        ([(0.4, 100, 50), (0.6, 100, 95)], "too low and under-confident", "was larger than it said ("),
        ([(1, 15, 15), (0, 15, 0)], "cannot be tested", "certainties that came true"),
        ([(1, 15, 14), (0, 15, 0)], "over-confident", "In 1 event, something given 0% happened."),
        ([(1, 50, 45), (0, 50, 2), (0.5, 2, 1)], "over-confident", "In 7 events"),
        ([(0.005, 20, 1)], "no clear lean", "no clear sign"),
        ([(0.9, 19, 0)], "too few to tell", "too few"),
    ],
)
def test_calibration_verdicts(ledger, parts, verdict, words):
    p, y = blocks(*parts)
    ledger.import_(series(y, me=p), history=True)
    result = ledger.calibration()
    test = one(result.tests)
    assert test["verdict"] == verdict
    assert (test["p_value"] < 0.05) == (verdict not in ("no clear lean", "cannot be tested"))
    assert words in " ".join(result.render().split())


def test_calibration_allows_for_clusters(ledger):
    p, y = (np.repeat(values, 5) for values in simulated(30))
    ledger.import_(series(y, me=p).assign(cluster=[f"c{n // 5}" for n in range(150)]), history=True)
    bias, confidence = oracle.score_tests(p, y, np.arange(150).reshape(30, 5))
    holds(one(ledger.calibration().tests), z_bias=bias, z_confidence=confidence)


def test_calibration_names_the_outcome_that_is_off(ledger):
    outcomes = ["home"] * 45 + ["draw"] * 40 + ["away"] * 15
    table = pd.DataFrame({"event": range(100), "p_home": 0.55, "p_draw": 0.2, "p_away": 0.25, "outcome": outcomes})
    ledger.import_(table, history=True)
    result = ledger.calibration()
    holds(one(result.tests, verdict="too low", bias_outcome="draw"), z_bias=5, z_confidence=math.nan, observed=0.4)
    assert 'chances of "draw" are too low' in result.render()


def test_confidence_is_tested_over_all_outcomes_together(ledger, three_way):
    table, p, y = three_way
    bold = p**3 / (p**3).sum(axis=1, keepdims=True)
    table[["p_a", "p_b", "p_c"]] = bold
    ledger.import_(table, history=True)
    test = one(ledger.calibration().tests)
    assert test["verdict"].startswith("over-confident")
    holds(test, z_confidence=oracle.confidence_together(bold, y))


def test_events_with_labels_of_their_own_are_counted_once(ledger):
    p, y = simulated(30)
    for n in range(30):
        ledger.add(f"e{n}", {f"a{n}": p[n], f"b{n}": 1 - p[n]})
        ledger.resolve(f"e{n}", f"a{n}" if y[n] else f"b{n}")
    z = sum((y - p) * (p - 0.5)) / sum(p * (1 - p) * (p - 0.5) ** 2) ** 0.5
    holds(one(ledger.calibration().tests), z_bias=math.nan, z_confidence=z)


def test_ranking_is_the_least_squares_fit(ledger):
    random = np.random.default_rng(2)
    p, y = simulated(200)
    forecasts = {
        name: np.where(random.random(200) < 0.6, (p + random.random(200) * w) / (1 + w), np.nan)
        for name, w in zip("abc", (0, 1, 3), strict=True)
    }
    rows = series(y, **forecasts).dropna()
    ledger.import_(rows, history=True)
    loss = ((rows["probability"] - rows["outcome"]) ** 2).to_numpy()
    design = pd.get_dummies(rows[["forecaster", "event"]]).to_numpy(float)
    weights = np.linalg.pinv(design)[:3]
    weights -= weights.mean(axis=0)
    residuals = loss - design @ np.linalg.lstsq(design, loss)[0]
    error = np.sqrt((((weights * residuals) @ design[:, 3:]) ** 2).sum(axis=1))
    table = ledger.rank().sort_values("forecaster")
    assert list(table["adjusted"]) == pytest.approx(weights @ loss + loss.mean())
    assert list(table["adjusted_high"] - table["adjusted"]) == pytest.approx(
        stats.t.ppf(0.975, table["shared"] - 1) * error
    )
    assert list(table["answered"]) == pytest.approx(rows.groupby("forecaster").size() / rows["event"].nunique())


def test_ranking_is_fair_to_one_who_takes_the_hard_events(ledger):
    y, hard = np.arange(120) % 2, np.arange(120) < 60
    confident = lambda level: np.where(y, level, 1 - level)  # noqa: E731
    forecasts = {
        "brave": np.where(hard, confident(0.6), np.nan),
        "everywhere": np.where(hard, confident(0.5), confident(0.95)),
        "easy": np.where(hard, np.nan, confident(0.85)),
        "newcomer": np.where(np.arange(120) < 5, confident(0.99), np.nan),
    }
    ledger.import_(series(y, **forecasts), history=True)
    table = ledger.rank()
    assert list(table["forecaster"]) == ["brave", "everywhere", "easy", "newcomer"]
    assert table["score"][0] > table["score"][2]
    assert pd.isna(table["rank"][3])
