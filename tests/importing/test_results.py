"""How a file's results meet the events that wait for them."""

from pathlib import Path

import pytest

from helpers import INVALID, brier, sheet
from ledger import InvalidInput

pytestmark = pytest.mark.usefixtures("any_import_size")

SCORES = "event,score_home,score_away"


@pytest.mark.parametrize(
    ("chances", "score", "outcome"),
    [
        ({"home": 0.5, "draw": 0.3, "away": 0.2}, "2,1", "home"),
        ({"Home": 0.5, "X": 0.3, "Away": 0.2}, "1,1", "X"),
        ({"away": 0.5, "home": 0.5}, "1,1", "void"),
    ],
)
def test_scores_resolve_by_the_events_own_outcomes(ledger, chances, score, outcome):
    ledger.add("Ash v Bay", chances)
    ledger.import_(sheet(SCORES, f"Ash v Bay,{score}"))
    shown = ledger.show("Ash v Bay")
    assert (shown.outcome or shown.state) == outcome


def test_a_match_that_is_still_to_come_has_no_score(ledger, clock):
    ledger.add("Ash v Bay", {"home": 0.5, "draw": 0.3, "away": 0.2}, closes="2027-01-05 15:00")
    fixtures = ("event,closes,p_home,p_draw,p_away,score_home,score_away", "Elm v Fir,2027-01-09,.5,.3,.2,0,0")
    receipt = ledger.import_(sheet(*fixtures), sheet(SCORES, "Ash v Bay,0,0", "Elm v Fir,0,0"))
    assert (receipt.live, receipt.resolved, receipt.skipped) == (1, 0, {"not played": 3})
    clock.set("2027-01-05 17:00")
    assert ledger.import_(sheet(SCORES, "Ash v Bay,0,0")).resolved == 1


def test_long_form_may_leave_out_a_chance_of_zero(ledger):
    ledger.add("q", {"fall": 0.2, "level": 0.3, "rise": 0.5}, as_="first")
    ledger.import_(sheet("event,option,probability", "q,rise,0.6", "q,level,0.4"))
    with pytest.raises(InvalidInput, match=r"add up to 0\.7"):
        ledger.import_(sheet("event,option,probability", "q,rise,0.6", "q,level,0.1"), as_="short")
    ledger.resolve("q", "fall")
    assert brier(ledger.report(as_="me"))["score"] == pytest.approx((1 + 0.16 + 0.36) / 2)


def test_a_later_different_order_is_an_error(ledger):
    rows = ("event,option,probability", "q,low,0.2", "q,mid,0.3", "q,high,0.5")
    ledger.import_(sheet(*rows), ordered=True)
    assert ledger.import_(sheet(*rows), ordered=True, outcomes="high,mid,low").unchanged == 1
    with pytest.raises(InvalidInput, match="their order is low, mid, high"):
        ledger.import_(sheet(*rows), ordered=True, outcomes="mid,low,high")


def test_only_existing_events_take_results(ledger):
    ledger.add("a", 0.8)
    receipt = ledger.import_(sheet("event,outcome", "a,yes", "b,no", "c,home"), existing_only=True)
    assert (receipt.resolved, receipt.events, receipt.skipped) == (1, 0, {"unknown event": 2})


@pytest.mark.parametrize(
    ("forecast", "result", "cause"),
    [
        ("007", "7", "zeros"),
        ("game 17", "game 17.0", "zeros"),
        ("Man City v Bay", "Manchester City v Bay", "spelling"),
        ("2027-01-02 Ash v Bay", "2027-01-03 Ash v Bay", "date"),
        ("Ash v Bay", "Bay v Ash", "reversed"),
    ],
)
def test_results_that_miss_their_forecast_are_said_first(ledger, cli, forecast, result, cause):
    ledger.add(forecast, 0.8)
    Path("r.csv").write_text(f"event,outcome\n{result},yes\nother,no\n")
    assert [pair.cause for pair in ledger.import_("r.csv", dry_run=True).namesakes] == [cause]
    said = cli("import r.csv").stdout
    assert said.startswith("2 results match no forecast, while 1 event with forecasts stays open.")
    assert ("--same-as" in said) == (cause != "reversed")


def test_old_results_beside_coming_fixtures_are_no_surprise(ledger, cli):
    ledger.add("final", 0.8, closes="2027-05-01")
    assert cli("import - --history", input="event,outcome\nlast year,yes\n").stdout.startswith("Read 1 row")


@pytest.mark.parametrize("other", ["Bay v Ash", "2027-01-03 Bay vs. Ash Town", "Ash at Bay"])
def test_a_join_never_scores_the_wrong_side(ledger, other):
    ledger.add("Ash v Bay", {"home": 0.8, "away": 0.2})
    ledger.import_(sheet("event,outcome", f"{other},home"), outcomes="home,away")
    with pytest.raises(InvalidInput, match="other way round"):
        ledger.event("Ash v Bay", same_as=other)


def test_reversed_sides_may_be_joined_if_the_outcomes_name_them(ledger):
    ledger.add("Ash v Bay", {"Ash": 0.8, "Bay": 0.2})
    ledger.import_(sheet("event,outcome", "Bay v Ash,Bay"), outcomes="Bay,Ash")
    ledger.event("Ash v Bay", same_as="Bay v Ash")
    assert brier(ledger.report())["score"] == pytest.approx(0.64)


def test_an_event_stored_with_its_point_zero_still_matches(ledger):
    ledger.add("17.0", 0.8)
    ledger.add("18", 0.3)
    receipt = ledger.import_(sheet("event,outcome", "17.0,1", "18.0,0"))
    assert (receipt.events, brier(ledger.report())["score"]) == (0, pytest.approx(0.065))


def test_an_identity_outlasts_a_title(ledger):
    def export(title, chance, day):
        return sheet("event,identity,probability,published", f"{title} (#7),(#7),{chance},2026-01-0{day}")

    options = {"history": True, "map": "identity=identity"}
    ledger.import_(export("Rain?", 0.2, 1), export("Rain in May?", 0.3, 2), **options)
    ledger.import_(export("Any rain in May?", 0.4, 3), **options)
    assert list(ledger.list()["event"]) == ["Rain? (#7)"]
    assert len(ledger.show("Rain? (#7)").forecasts) == 3


@pytest.mark.parametrize("outcome", ["", "yes"])
def test_a_grown_sequence_may_return_to_an_earlier_value(ledger, outcome):
    rows = ["event,probability,sequence,outcome", *(f"a,{p},{n},{outcome}" for n, p in enumerate((0.8, 0.6, 0.8)))]
    ledger.import_(sheet(*rows[:-1]), history=True)
    assert ledger.import_(sheet(*rows), history=True).added == 1
    assert ledger.import_(sheet(*rows), history=True).write is None
    assert [forecast.probabilities["yes"] for forecast in ledger.show("a").forecasts] == [0.8, 0.6, 0.8]


def test_many_refused_rows_are_grouped_by_reason(cli):
    rows = [*(f"a{n},oops,," for n in range(1200)), *(f"b{n},0.5,2020-01-01," for n in range(30)), "c,0.5,,"]
    Path("f.csv").write_text("\n".join(["event,probability,closes,outcome", *rows]))
    said = cli("import f.csv", INVALID).stderr
    assert "1,200 rows with a probability that cannot be read, such as:" in said
    assert "30 rows with a forecast from after the cut-off, such as:" in said
    assert len(said.splitlines()) < 20
    assert "1,200 rows with a probability" in " ".join(cli("import f.csv --skip-invalid").stdout.split())


def test_a_comma_in_a_fraction_separates_thousands(ledger):
    ledger.import_(sheet("event,probability", 'a,"1/1,000"', 'b,"0,5/2"'))
    assert [ledger.show(name).forecasts[0].probabilities["yes"] for name in "ab"] == [0.001, 0.25]
