"""What reports select, and what they conclude."""

import numpy as np
import pandas as pd
import pytest

from helpers import INVALID, brier, one, series, sheet, simulated
from ledger import InvalidInput, Ledger

pytestmark = pytest.mark.usefixtures("any_chunk_size")


def past_frequency(ledger, **options):
    """The chance that the baseline gave to each event's outcome."""
    table = ledger.losses(**options)
    return dict(zip(table["event"], np.exp(-table["frequency_log_loss"]), strict=True))


def test_the_baseline_counts_only_earlier_outcomes_in_the_same_pool(ledger):
    rows = sheet(
        "event,probability,closes,known,series,outcome",
        "unforecast,,2024-01-01,,A,1",
        "same day,0.5,2024-01-01 20:00,,A,1",
        "other pool,0.5,2024-01-02,,B,1",
        "known late,0.5,2024-01-02,2024-01-03 12:00,a,0",
        "at that instant,0.5,2024-01-03 12:00,2024-01-04,A,1",
        "on that date,0.5,2024-01-04 23:00,,A,1",
        "last,0.5,2024-01-05,,A,1",
        "voided,0.5,2023-01-01,,A,void",
    )
    ledger.import_(rows, history=True)
    expected = {
        "same day": 1 / 2,
        "other pool": 1 / 2,
        "known late": 0.5 / 3,
        "at that instant": 2.5 / 3,
        "on that date": 2.5 / 4,
        "last": 4.5 / 6,
    }
    assert past_frequency(ledger) == pytest.approx(expected)
    assert past_frequency(ledger, since="2024-01-05") == pytest.approx({"last": 4.5 / 6})


def test_a_pool_is_shared_whatever_the_order_of_outcomes(ledger):
    ledger.add("first", {"a": 0.2, "b": 0.3, "c": 0.5})
    ledger.resolve("first", "a")
    ledger.add("second", {"B": 0.3, "C": 0.5, "A": 0.2})
    ledger.resolve("second", "a")
    assert past_frequency(ledger)["second"] == pytest.approx(1.5 / 2.5)


def test_with_no_history_the_baseline_is_blank_and_says_why(ledger):
    ledger.import_(sheet("event,probability,outcome", "a,0.7,1", "b,0.7,0"), history=True)
    report = ledger.report()
    assert np.isnan([brier(report, "frequency")[name] for name in ("reference", "gain", "skill")]).all()
    assert "no outcome was known" in report.notes[0]


def test_the_verdict_ladder(ledger):
    y = np.arange(100) % 2
    right = lambda level, share: np.where(np.where(np.arange(100) % 20 < 20 * share, y, 1 - y), level, 1 - level)  # noqa: E731
    few = np.where(np.arange(100) < 19, right(0.9, 1), np.nan)
    ledger.import_(
        series(y, a=right(0.9, 1), b=right(0.9, 0), c=right(0.52, 0.8), d=right(0.52, 0.2), e=right(0.55, 0.5), f=few),
        history=True,
    )
    rows = ledger.report(against="uniform").scores.query("metric == 'brier'")
    expected = ["better", "worse", "ahead so far", "behind so far", "no clear difference", "too few to tell"]
    assert list(rows["verdict"]) == expected
    assert (
        ledger.report(as_="a").headline == "a beats guessing and the base rates by more than luck (Brier, 100 events)."
    )
    assert ledger.report().headline.endswith("Of 6 forecasters, a beats guessing and the base rates by more than luck.")


def test_few_clusters_or_few_surprises_are_too_few(ledger):
    y = np.arange(90) % 2
    ledger.import_(series(y, me=0.1 + 0.8 * y).assign(cluster=np.arange(90) // 10), history=True)
    assert brier(ledger.report())["verdict"] == "too few to tell"
    ledger.import_(series(np.arange(30) < 2, rare=[0.48] * 30).assign(event=range(30)), history=True)
    assert brier(ledger.report(as_="rare"))["verdict"] == "too few to tell"


@pytest.mark.parametrize("pools", [1, 200])
def test_a_constant_forecast_is_not_skilled_because_labels_came_late(ledger, pools):
    rows = series(np.arange(1000) % 20 == 0, me=[0.05] * 1000)
    rows["known"] = rows["closes"] + pd.to_timedelta(np.where(rows["outcome"], 1, 300), unit="D")
    ledger.import_(rows.assign(series=np.arange(1000) // (1000 // pools)), history=True)
    report = ledger.report()
    assert brier(report, "frequency")["skill"] > 0.5
    assert brier(report, "frequency")["verdict"] == "only knows the base rate"
    assert "only knows the base rate" in report.headline
    assert not ledger.check(against="frequency", min_skill=0.05).ok
    if pools == 1:
        assert brier(report, "hindsight")["reference"] == pytest.approx(0.05 * 0.95)


def test_hindsight_stays_out_of_a_warm_report(ledger):
    p, y = simulated(400)
    ledger.import_(series(y, me=p), history=True)
    assert set(ledger.report().scores["against"]) == {"uniform", "frequency"}
    assert brier(ledger.report(against="hindsight"), "hindsight")["reference"] == pytest.approx(y.var())


@pytest.fixture
def season(ledger):
    rows = sheet(
        "event,forecaster,probability,closes,outcome,tag_round,tag_n",
        "a,x,0.9,2024-03-31 23:30,1,10,",
        "a,y,0.6,2024-03-31 23:30,1,10,",
        "b,x,0.8,2024-04-01,1,9,k",
        "b,y,0.9,2024-04-01,1,9,k",
        "c,x,0.5,2024-12-30 10:00,0,,",
        "d,y,0.5,2024-12-30 10:00,,,",
    )
    ledger.import_(rows, history=True)
    return ledger


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("month", {"2024-03": 1, "2024-04": 1, "2024-12": 1}),
        ("week", {"2024-W13": 1, "2024-W14": 1, "2025-W01": 1}),
        ("year", {"2024": 3}),
        ("ROUND", {"9": 1, "10": 1, "(none)": 1}),
        ("n", {"k": 1, "(none)": 2}),
    ],
)
def test_groups(season, cli, by, groups):
    rows = [row for row in cli.json(f"report --as x --against uniform --by {by}")["groups"] if row["metric"] == "brier"]
    assert [(row["group"][by.lower()], row["n"]) for row in rows] == list(groups.items())


@pytest.mark.parametrize(
    ("options", "events"),
    [
        ({"where": {"round": 9}}, "b"),
        ({"where": ["round=9", "round=10"]}, "ab"),
        ({"where": ["round=9", "month=2024-03"]}, ""),
        ({"since": "2024-04-01"}, "bc"),
        ({"until": "2024-03-31"}, "a"),
        ({"until": "2024-03-31 23:00"}, ""),
        ({"common": True}, "ab"),
        ({"as_": "Y"}, "ab"),
        ({"basis": "live"}, ""),
    ],
)
def test_filters(season, options, events):
    assert set(season.losses(**options)["event"]) == set(events)


def test_periods_are_in_the_ledgers_zone_but_a_bare_date_is_its_own_day(tmp_path):
    ledger = Ledger(tmp_path / "la.db")
    ledger.init(tz="America/Los_Angeles")
    rows = sheet("event,probability,closes,outcome", "timed,0.5,2024-04-01 03:00,1", "bare,0.5,2024-04-01,1")
    ledger.import_(rows, history=True, tz="Europe/London")
    assert list(ledger.losses(where={"month": "2024-04"})["event"]) == ["bare"]


@pytest.mark.parametrize(
    "line", ["--by nothing", "--where nothing=1", "--clip 2", "--lead soon", "--as-of +1d", "--against z"]
)
def test_bad_options(season, cli, line):
    assert "Hint" in cli(f"report {line}", INVALID).stderr


def test_the_spread_without_by(ledger):
    p, y = simulated(50)
    ledger.import_(series(y, me=p), history=True)
    report = ledger.report()
    assert (report.settings["grouped"], list(report.groups["n"][:5])) == ("blocks", [10] * 5)
    assert report.groups["score"][1] == pytest.approx(np.mean((p - y)[10:20] ** 2))
    ledger.import_(series(y, me=p).assign(tag_season=np.arange(50) // 25), history=True)
    assert ledger.report().settings["by"] == ["season"]


def test_a_comparison_is_on_shared_events(season):
    report = season.compare("x", "y")
    assert brier(report, "y")["gain"] == pytest.approx((0.16 + 0.01 - 0.01 - 0.04) / 2)
    assert (report.counts["scored"], report.counts["unshared"]) == (2, 1)
    side = one(report.sides)
    assert (side["only_forecaster"], side["only_against"], side["against_basis"]) == (1, 0, "history")
    assert list(report.differences["event"]) == ["a", "b"]
    assert "different events" in " ".join(season.report().notes)
    with pytest.raises(InvalidInput):
        season.compare("x", "X")


def test_live_wins_over_history_when_merged_and_as_a_reference(ledger):
    ledger.add("e", 0.6)
    ledger.add("e", 0.5, as_="other")
    ledger.import_(sheet("event,probability,outcome", "e,0.99,1", "f,0.8,1"), history=True)
    assert brier(ledger.report(basis="merged"), forecaster="me")["score"] == pytest.approx((0.16 + 0.04) / 2)
    assert brier(ledger.compare("other", "me"), "me")["reference"] == pytest.approx(0.16)


def test_lead_and_first_forecasts(ledger, clock):
    ledger.import_(sheet("event,closes,known,outcome", "warm,2027-01-01,2027-01-04 11:00,yes"), history=True)
    for p in (0.6, 0.7, 0.9):
        ledger.add("e", p, closes="2027-01-07 00:00")
        clock.advance(24)
    ledger.resolve("e", "yes")
    assert brier(ledger.report(lead="1d"))["score"] == pytest.approx(0.09)
    assert ledger.report(lead="3d").counts["scored"] == 0
    own = one(ledger.report(against="uniform").forecasters)
    assert (own["updated"], own["first_skill"], own["median_lead_hours"]) == pytest.approx((1, 0.36, 12))


def test_lead_also_holds_the_baseline_back(ledger):
    rows = sheet("event,probability,published,closes,outcome", "a,,,2024-01-08,1", "b,0.5,2024-01-01,2024-01-10,1")
    ledger.import_(rows, history=True)
    assert [past_frequency(ledger, lead=lead)["b"] for lead in ("1d", "2d")] == pytest.approx([0.75, 0.5])


def test_matured_holds_back_events_that_resolved_early(ledger, clock):
    ledger.add("by June", 0.3, closes="2027-06-01")
    ledger.resolve("by June", "yes")
    assert ledger.report().counts["early"] == ledger.report(matured=True).counts["immature"] == 1
    clock.set("2027-06-02")
    assert ledger.report(matured=True).counts["scored"] == 1


def test_as_of_gives_the_report_of_that_time(season, cli, clock):
    season.add("soon", 0.5, closes="+2h")
    clock.advance(1)
    then = cli.json("report --by round")
    clock.advance(5)
    season.resolve("a", "no", correct=True, reason="recount")
    season.event("b", tag={"round": 1}, closes="2020-01-01", reason="wrong")
    season.retract(2, reason="all wrong")
    assert cli.json("report --by round") != then
    again = cli.json("report --by round --as-of '2027-01-04 13:30'")
    assert again["headline"] == f"{then['headline']} This covers only the ledger as of 2027-01-04 13:30+00:00."
    assert again | {"headline": then["headline"], "settings": then["settings"]} == then
    assert season.report(as_of="2020-01-01").counts["scored"] == 0


def test_misses_trace_a_total_to_its_rows(season):
    season.add("live", 0.1, note="overruled the model", as_="x")
    season.resolve("live", "yes")
    worst = season.misses(limit=2)
    assert list(zip(worst["event"], worst["note"], strict=True)) == [("live", "overruled the model"), ("c", "")]
    assert worst["share"][1] == pytest.approx(0.25 / 0.30)
    assert season.losses(as_="y")["brier"].mean() == pytest.approx(0.085)


@pytest.mark.parametrize(
    ("line", "exits"),
    [
        ("--as x --against uniform --min-skill 0.6", 0),
        ("--as x --against uniform --min-skill 61%", 1),
        ("--as x --against uniform --min-skill 0.6 --metric log_loss", 1),
        ("--as y --against x --min-skill=-3 --min-events 2", 0),
        ("--as x --as y --against uniform --min-skill=-9 --since 2024-12-01", 1),
        ("--as x --since 2026-01-01", 1),
        ("--as x --min-skill 5", INVALID),
    ],
)
def test_check(season, cli, line, exits):
    assert ["Passed", "Failed", "Error"][exits] in cli(f"check {line}", exits).output


def test_check_fails_on_an_empty_ledger(cli):
    assert "Nothing was scored" in cli("check --as model --against frequency", 1).stdout


def test_a_references_zero_is_named_or_counted_as_clipped(ledger):
    ledger.import_(series([1, 1], careful=[0.5, 0.6], rash=[0, 1]), history=True)
    assert "rash gave no chance to what happened in e0" in ledger.compare("careful", "rash").notes[0]
    assert "in 1 forecast" in ledger.compare("careful", "rash", clip=0.01).notes[0]
    assert np.isnan(brier(ledger.compare("careful", "rash", since="2020-01-02"), "rash")["skill"])


def test_common_includes_the_references_and_a_reference_is_not_its_own_entrant(ledger):
    ledger.import_(series([1, 0, 1], a=[0.5] * 3, b=[0.6, 0.6, np.nan], c=[np.nan, 0.7, 0.7]), history=True)
    assert set(ledger.report(as_="a", against=["b", "c"], common=True).scores["n"]) == {1}
    assert "2 to 3 events" in ledger.report(as_="a", against=["b", "uniform"]).headline
    assert ledger.report(against="b").counts["history"] == 3


def test_tags_named_like_columns(ledger):
    tags = {"tag_n": "x", "tag_tag_n": "y", "tag_verdict": "z"}
    ledger.import_(series([1], me=[0.5]).assign(**tags), history=True)
    groups = ledger.report(by=["n", "tag_n", "verdict"]).groups
    assert list(groups.iloc[0][["tag_tag_n", "tag_n", "tag_verdict", "n"]]) == ["x", "y", "z", 1]


def test_equal_chances_throughout_are_not_called_well_calibrated(ledger):
    ledger.import_(series([1] * 30, even=[0.5] * 30, sure=[1] * 30), history=True)
    assert list(ledger.calibration().tests["verdict"]) == ["too low", "cannot be tested"]


def test_a_table_keeps_its_account_through_parquet(season):
    season.losses().to_parquet("losses.parquet")
    assert pd.read_parquet("losses.parquet").attrs["counts"]["open"] == 1


@pytest.mark.parametrize("command", ["report", "calibration", "accuracy", "check", "audit", "rank", "misses", "losses"])
def test_an_empty_table_has_the_column_types_of_a_full_one(ledger, command):
    p, y = simulated(60)
    ledger.import_(series(y, me=p, rival=p / 2), history=True)
    ledger.add("dropped", 0.5)
    ledger.void("dropped", reason="called off")
    options = {"against": ["uniform", "rival"]} if command == "report" else {}

    def tables(**filters):
        result = getattr(ledger, command)(**options, **filters)
        fields = {"table": result} if isinstance(result, pd.DataFrame) else vars(result)
        return {name: table for name, table in fields.items() if isinstance(table, pd.DataFrame)}

    full, empty = tables(), tables(since="2030-01-01")
    assert any(map(len, full.values()))
    for name, table in full.items():
        typed = table.dtypes[table.dtypes != "object"].to_dict()
        assert empty[name].empty
        assert {column: empty[name][column].dtype for column in typed} == typed, name
