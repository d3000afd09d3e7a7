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
    assert "2, 3 outcomes" in report.notes[0]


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
    holds(one(result.tests), z=sum((y - p) * (1 - 2 * p)) / sum((1 - 2 * p) ** 2 * p * (1 - p)) ** 0.5)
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
