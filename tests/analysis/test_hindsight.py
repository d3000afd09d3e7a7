"""No edit made with hindsight buys a verdict, and the audit lists each one."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cheating
from helpers import INVALID, brier, one, series, sheet
from ledger import InvalidInput, Ledger, TooLate

DEPENDS = "depends on what was left out"
HITS, MISSES = [f"hit{n}" for n in range(30)], [f"miss{n}" for n in range(30)]


def forecast(ledger, names, chance=0.9, **options):
    return ledger.import_(pd.DataFrame({"event": names, "probability": chance}), **options).write


def resolve(ledger, names, outcome, **columns):
    ledger.import_(pd.DataFrame({"event": names, "outcome": outcome, **columns}))


def void(ledger, clock):
    forecast(ledger, HITS + MISSES)
    resolve(ledger, MISSES, "void")


def overdue(ledger, clock):
    forecast(ledger, HITS + MISSES, closes="+1h")
    clock.advance(2)


def withdrawn(ledger, clock):
    forecast(ledger, HITS, closes="+1h")
    forecast(ledger, MISSES, closes="+9d", series="apart")
    ledger.retract(ledger.import_(pd.DataFrame({"event": MISSES, "outcome": "no"})).write, reason="disputed")
    clock.advance(2)


def left_open(ledger, clock):
    forecast(ledger, HITS + MISSES)


def left_open_under_a_new_close(ledger, clock):
    forecast(ledger, HITS + MISSES)
    forecast(ledger, MISSES, closes="2099-01-01", series="apart")


def joined(ledger, clock):
    forecast(ledger, HITS + MISSES)
    for name in MISSES:
        ledger.event(name, same_as=HITS[0], reason="the same question")


def joined_to_an_earlier_hit(ledger, clock):
    forecast(ledger, HITS)
    resolve(ledger, HITS[:1], "yes")
    forecast(ledger, MISSES)
    for name in MISSES:
        ledger.event(name, same_as=HITS[0], reason="the same question")


def retracted(ledger, clock):
    forecast(ledger, HITS)
    write = forecast(ledger, MISSES)
    clock.advance(25)
    ledger.retract(write, reason="second thoughts")


def close_back_dated(ledger, clock):
    forecast(ledger, HITS + MISSES)
    resolve(ledger, MISSES, "no", closes="2027-01-01 09:00")


@pytest.mark.parametrize(
    ("cheat", "kind"),
    [
        (void, "void"),
        (overdue, "overdue"),
        (withdrawn, "overdue"),
        (left_open, "open"),
        (left_open_under_a_new_close, "open"),
        (joined, "displaced"),
        (joined_to_an_earlier_hit, "late"),
        (retracted, "retracted"),
        (close_back_dated, "late"),
    ],
)
@pytest.mark.usefixtures("any_chunk_size")
def test_sixty_coin_flips_called_at_90_percent(ledger, cli, clock, cheat, kind):
    cheat(ledger, clock)
    resolve(ledger, HITS, "yes")
    report = ledger.report(against="uniform")
    row = brier(report)
    assert (row["verdict"], row["set_aside"], row["worst_verdict"]) == (DEPENDS, 30, "worse")
    assert (row["skill"], row["worst_skill"]) == pytest.approx((1 - 0.01 / 0.25, 1 - (0.01 + 0.81) / 2 / 0.25))
    assert "30 forecasts were set aside: as misses, skill against guessing would be -64.0%" in report.headline
    assert DEPENDS in ledger.report().html()
    assert DEPENDS in " ".join(cli("check --against uniform", 1).stdout.split())
    for line in ("rank", "calibration", "accuracy", "misses", "losses"):
        assert "-64.0%" in " ".join(cli.json(line)["notes"])
    assert (ledger.audit().audit["kind"] == kind).sum() == 30
    assert one([vars(count) for count in ledger.verify().audit], kind=kind)["events"] == 30


def test_an_honest_record_keeps_its_verdict(ledger):
    forecast(ledger, range(203), 0.8)
    resolve(ledger, range(203), ["no" if n % 5 == 0 else "yes" for n in range(200)] + ["void"] * 3)
    row = brier(ledger.report())
    assert (row["verdict"], row["worst_verdict"], row["set_aside"]) == ("better", "better", 3)
    assert row["worst_skill"] == pytest.approx(1 - (32 + 3 * 0.64) / 203 / 0.25)
    assert ledger.check(against="uniform", min_skill="33%", require="better").ok
    assert not ledger.check(against="uniform", min_skill="35%").ok


def test_a_lead_is_not_settled_while_its_worst_case_could_be_luck(ledger):
    forecast(ledger, range(400), 0.51)
    resolve(ledger, range(400), ["yes"] * 205 + ["no"] * 15 + ["void"] * 180)
    row = brier(ledger.report())
    assert row["anytime_low"] > 0
    assert row["worst_skill"] == pytest.approx(1 - (205 * 0.49**2 + 195 * 0.51**2) / 100)
    assert (row["verdict"], row["worst_verdict"]) == ("ahead so far", "no clear difference")


def test_a_late_forecast_takes_the_place_of_the_scored_one_only_if_it_is_worse(ledger, clock):
    for name, second in (("worse", 0.2), ("better", 0.99)):
        ledger.add(name, 0.8)
        clock.advance(0.5)
        ledger.add(name, second)
        ledger.resolve(name, "yes", at="-10m")
    row = brier(ledger.report())
    assert (row["score"], row["set_aside"], row["worst_skill"]) == pytest.approx((0.04, 2, 1 - 0.34 / 0.25))


def test_late_hits_do_not_lift_the_worst_case(ledger):
    ledger.add("real", 0.4)
    ledger.resolve("real", "yes")
    ledger.add("after the whistle", 1.0)
    ledger.resolve("after the whistle", "yes", at="-1h")
    assert brier(ledger.report())["worst_skill"] == pytest.approx(1 - 0.36 / 0.25)


def test_a_joined_miss_does_not_take_the_outcome_of_the_hit_that_it_displaces(ledger):
    ledger.add("hit", 0.6)
    ledger.add("miss", 0.99)
    with pytest.raises(InvalidInput, match="reason="):
        ledger.event("miss", same_as="hit")
    ledger.event("miss", same_as="hit", reason="a typo")
    ledger.resolve("hit", "yes")
    assert brier(ledger.report())["worst_skill"] == pytest.approx(1 - (0.16 + 0.9801) / 0.5)


def test_open_forecasts_are_set_aside_only_if_they_are_as_old_as_scored_ones(ledger, clock):
    for name in ("old", "a", "b", "newer", "c", "newest"):
        ledger.add(name, 0.9, closes="2028-01-01")
        clock.advance(1)
    ledger.add("a fixture", 0.9, closes="2028-01-01", series="league")
    resolve(ledger, list("abc"), "yes")
    assert list(ledger.audit().audit["event"]) == ["old"]
    assert ledger.report(matured=True).counts["set_aside"] == 0


def test_a_habit_of_leaving_events_open_is_taken_to_go_on(ledger, clock):
    for n in range(20):
        forecast(ledger, [MISSES[n], HITS[n]])
        clock.advance(1)
    forecast(ledger, ["made since"])
    resolve(ledger, HITS[:20], "yes")
    assert list(ledger.audit().audit["event"]) == MISSES[:20]


@pytest.mark.parametrize(("hours", "set_aside", "listed"), [(0.5, 0, 0), (5, 0, 1), (25, 1, 1)])
def test_a_quick_retraction_is_a_slip(ledger, clock, hours, set_aside, listed):
    write = ledger.add("e", 0.9).write
    clock.advance(hours)
    ledger.retract(write, reason="wrong question")
    audit = ledger.audit()
    assert (audit.counts["set_aside"], list(audit.audit["reason"])) == (set_aside, ["wrong question"] * listed)


@pytest.mark.parametrize(("closes", "worst"), [(None, 0.81), ("2027-01-07 00:00", 0.01)])
def test_replacing_a_retracted_forecast_is_an_update(ledger, clock, closes, worst):
    write = ledger.add("e", 0.9, closes=closes).write
    clock.advance(48)
    ledger.retract(write, reason="second thoughts")
    ledger.add("e", 0.1, closes=closes)
    clock.advance(48)
    ledger.resolve("e", "no")
    row = brier(ledger.report())
    assert (row["score"], row["worst_skill"]) == pytest.approx((0.01, 1 - worst / 0.25))


@pytest.mark.parametrize("edit", ["date the outcome", "add an early event", "move to an early series"])
def test_changing_which_update_counts_after_the_close(ledger, clock, edit):
    ledger.add("elsewhere", 0.5, closes="+9d", series="early", as_="other")
    ledger.resolve("elsewhere", "yes")
    ledger.add("e", 0.95, closes="2027-01-05 12:00", series="own")
    clock.advance(2)
    ledger.add("e", 0.05)
    clock.advance(48)
    ledger.resolve("e", "yes", at="2027-01-05 11:59" if edit == "date the outcome" else None)
    if edit == "add an early event":
        ledger.import_(sheet("event,closes,series,outcome", "decoy,2028-01-01,own,yes"))
    elif edit == "move to an early series":
        ledger.event("e", series="early")
    row = brier(ledger.report(), forecaster="me")
    assert (row["score"], row["worst_skill"]) == pytest.approx((0.0025, 1 - 0.9025 / 0.25))
    assert one(ledger.audit(as_="me").audit)["kind"] == "moved"


def test_filters_and_references_apply_to_what_was_set_aside(ledger):
    for name, tag in (("a", "x"), ("b", "x"), ("c", "y"), ("alone", "x")):
        ledger.add(name, 0.9, tag=tag)
        if name != "alone":
            ledger.add(name, 0.6, as_="rival")
    resolve(ledger, ["a", "b", "c", "alone"], ["yes", "void", "void", "void"])
    assert brier(ledger.report(where="x"), forecaster="me")["set_aside"] == 2
    assert brier(ledger.report(common=True), forecaster="me")["set_aside"] == 2
    assert ledger.report(basis="history").counts["set_aside"] == 0
    row = brier(ledger.compare("me", "rival"), "rival")
    assert (row["set_aside"], row["worst_skill"]) == pytest.approx((2, 1 - (0.01 + 2 * 0.81) / (0.16 + 2 * 0.36)))
    assert "only events with x=yes" in ledger.report(where="x").headline


EDITS = st.sampled_from(["none", "void", "never", "join", "retract", "close", "known"])


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(1, 99), st.integers(1, 99), st.booleans(), EDITS), min_size=1, max_size=6))
def test_no_edit_lifts_the_worst_case_above_the_untouched_record(clock, events):
    """Each event has a forecast and its update, and would be scored on the update."""
    events = [(60, 70, True, "none"), *events]
    clock.set("2027-01-04 12:00")
    with tempfile.TemporaryDirectory() as folder:
        ledger, writes = Ledger(Path(folder, "edited.db")), {}
        for column in (0, 1):
            for n, event in enumerate(events):
                writes[column, n] = ledger.add(n, event[column] / 100, closes="2027-01-08 12:00").write
            clock.advance(2)
        clock.advance(30)
        for (_, n), write in writes.items():
            if write and events[n][3] == "retract":
                ledger.retract(write, reason="r")
        clock.set("2027-01-09 12:00")
        for n, (_, _, happened, edit) in enumerate(events):
            if edit == "void":
                ledger.void(n, reason="r")
            elif edit == "join":
                ledger.event(n, same_as=0, reason="r")
            elif edit in ("none", "close", "known"):
                ledger.resolve(n, happened, at="2027-01-04 13:00" if edit == "known" else None)
                with suppress(TooLate):
                    ledger.event(n, closes="2027-01-04 11:00" if edit == "close" else "2099-01-01", reason="r")
        row = brier(ledger.report(against="uniform"))
    untouched = np.mean([0.25 - (update / 100 - happened) ** 2 for _, update, happened, _ in events])
    assert 0.25 * row["worst_skill"] <= untouched + 1e-12


@pytest.mark.parametrize("cheat", cheating.CHEATS.values(), ids=cheating.CHEATS)
def test_no_simulated_cheat_is_called_better(cheat):
    shares = cheating.cheats_called_better(cheat, repeats=1)
    assert shares["better"].max() == 0
    assert shares["plain_better"].max() == (cheat is not cheating.hide_nothing)


def by_a_date(ledger):
    rows = ["event,forecaster,probability,published,closes,outcome,known"]
    for n in range(40):
        end = "yes,2026-03-10 12:00" if n % 4 == 0 else "no,2026-03-21 12:00"
        said = [("honest", 0.25, 1), ("switcher", 0.99, 1)] + [("switcher", 0.01, 20)] * (n % 4 > 0)
        rows += [f"q{n},{who},{p},2026-03-{day:02} 09:00,2026-03-20 18:00,{end}" for who, p, day in said]
    ledger.import_(sheet(*rows), history=True)


def test_a_last_minute_switch_does_not_win(ledger):
    by_a_date(ledger)
    report = ledger.report()
    assert brier(report, forecaster="switcher")["score"] == pytest.approx((10 * 0.0001 + 30 * 0.9801) / 40)
    assert "On 30 events the first forecast is scored, not the last, because their series holds" in report.notes[0]
    assert brier(ledger.report(pick="last"), forecaster="switcher")["score"] == pytest.approx(0.0001)
    ahead = ledger.report(lead="3d")
    assert (brier(ahead, forecaster="switcher")["score"], ahead.counts["decided"]) == pytest.approx((0.9801, 10))
    assert brier(ledger.report(lead="1h"), forecaster="switcher")["score"] == pytest.approx(0.0001)


@pytest.mark.parametrize(
    ("other", "scored"),
    [
        ("2026-03-20 18:00,2026-03-20 17:00,,yes", 0.6),
        ("2026-03-20 18:00,2026-03-19,,yes", 0.6),
        ("2026-03-20 18:00,2026-03-20,,yes", 0.9),
        ("2026-03-20,2026-03-20 09:00,,yes", 0.9),
        ("2026-03-20 18:00,2026-03-01,,void", 0.9),
        ("2026-03-20 18:00,2026-03-01,apart,yes", 0.9),
        (",2026-03-01,,yes", 0.9),
    ],
)
def test_what_makes_the_first_forecast_count_in_a_series(ledger, clock, other, scored):
    ledger.import_(sheet("event,closes,known,series,outcome", f"other,{other}"), history=True)
    for chance, hours in ((0.06, 0.9), (0.6, 0.2), (0.9, 48)):
        receipt = ledger.add("e", chance, closes="2027-01-05 12:00")
        clock.advance(hours)
    shown = one([vars(each) for each in ledger.resolve("e", "yes").event.forecasts], status="counts")
    assert one(ledger.losses())["probability"] == shown["probabilities"]["yes"] == scored
    assert ('"other"' in receipt.uncounted) == (scored != 0.9)


def test_an_update_that_will_not_be_scored_says_so(cli, clock):
    cli("add e 0.3")
    assert "will not be scored" not in cli("add e 0.4").stdout
    clock.advance(2)
    assert "will not be scored: the first forecast counts, because the event" in cli("add e 0.9").stdout
    assert [each["status"] for each in cli.json("show e")["forecasts"]] == ["replaced", "counts", "unscored update"]
    assert "0.3600" in cli("resolve e yes").stdout


def test_undated_history_is_a_correction(ledger):
    for chance in (0.3, 0.8):
        ledger.import_(sheet("event,probability,outcome", f"e,{chance},yes"), history=True)
    assert one(ledger.losses())["probability"] == 0.8


def test_the_audit_gives_causes_and_effects(ledger, cli, clock):
    for name in ("kept", "voided", "corrected", "typo"):
        ledger.add(name, 0.9, closes="+1h")
    ledger.add("real", 0.5, as_="other", closes="+1h")
    assert "Nothing was set aside" in cli("audit").stdout
    assert "Nothing was set aside" in cli("verify").stdout
    clock.advance(2)
    ledger.resolve("kept", "yes")
    write = ledger.void("voided", reason="rained off").write
    ledger.resolve("corrected", "no")
    ledger.resolve("corrected", "yes", correct=True, reason="recount")
    ledger.event("typo", same_as="real")
    ledger.resolve("real", "yes")
    ledger.event("kept", cluster="x", tag="later")
    rows = cli.json("audit")["audit"]
    assert [(row["event"], row["kind"], row["reason"], row["detail"]) for row in rows] == [
        ("voided", "void", "rained off", ""),
        ("corrected", "corrected", "recount", "was no, then yes"),
        ("typo", "joined", "", "joined to real"),
        ("kept", "moved", "", "cluster was unset, then x"),
    ]
    assert [row["effect"] for row in rows[:2]] == pytest.approx([0.84 / 1 - 0.04, 0.83 / 0.75 - 0.04])
    assert (rows[0]["write"], rows[0]["recorded"][:16]) == (write, "2027-01-04T14:00")
    assert "later was unset" in one(ledger.audit(where="later").audit)["detail"]
    ledger.bundle("whole.zip")
    ledger.bundle("one.zip", event="voided")
    for text in (cli("verify").stdout, cli("verify whole.zip").stdout, cli("verify one.zip").stdout):
        assert 'Voided (1 event): "voided".' in text
    assert "Corrected (1 event): &#34;corrected&#34;." in ledger.report().html()


def test_a_cold_history_flatters_no_figure(ledger, cli):
    y = np.arange(2000) % 20 == 0
    rows = series(y, me=np.where(y, 0.051, 0.05))
    ledger.import_(rows.assign(closes=np.repeat(["2026-12-01", "2026-12-08"], 1000)), history=True)
    report = ledger.report(against="frequency")
    real_skill = 1 - (0.05 * 0.949**2 + 0.95 * 0.05**2) / (0.05 * 0.95)
    assert brier(report, "frequency")["skill"] > 0.6
    assert "stands in for past frequency" in report.headline
    assert "Brier skill against hindsight" in report.render()
    assert report.figure("season").axes[0].lines[0].get_ydata()[-1] == pytest.approx(real_skill)
    assert one(cli.json("check --against frequency --min-skill 50%", 1)["scores"])["skill"] == pytest.approx(real_skill)


def test_many_short_series_are_as_cold(ledger):
    y = np.arange(600) % 20 == 0
    ledger.import_(series(y, me=np.where(y, 0.051, 0.05)).assign(series=np.arange(600) // 2), history=True)
    assert not ledger.check(against="frequency", min_skill="10%").ok


def test_one_outcome_throughout_is_said_first(ledger):
    ledger.import_(series([1] * 12, me=[0.7] * 12), history=True)
    assert ledger.report().headline.startswith('Every scored outcome is "yes"')
    assert ledger.rank().attrs["notes"][0].startswith('Every scored outcome is "yes"')


@pytest.mark.parametrize(
    ("shared", "options", "exits"),
    [
        (19, "", 1),
        (20, "", 0),
        (1, "--min-events 1", 0),
        (40, "--min-events 41", 1),
        (40, "--min-coverage 20%", 0),
        (40, "--min-coverage 21%", 1),
        (40, "--require ahead", 0),
        (40, "--require better", 1),
        (200, "--require better", 0),
        (40, "--min-coverage 2", INVALID),
    ],
)
def test_a_challenger_needs_evidence(ledger, cli, shared, options, exits):
    y = np.arange(200) % 2
    challenger = np.where(np.arange(200) < shared, 0.39 + 0.22 * y, np.nan)
    ledger.import_(series(y, champion=0.4 + 0.2 * y, challenger=challenger), history=True)
    cli(f"check --as challenger --against champion {options}", exits)


def test_rps_leads_only_if_every_event_is_ordered(ledger):
    ledger.init(metric="rps")
    ledger.import_(sheet("event,p_h,p_d,p_a,outcome", "m,0.6,0.2,0.2,h"), history=True, ordered=True)
    assert "(RPS, 1 event)" in ledger.report().headline
    ledger.import_(series([0, 0, 0], me=[0.99] * 3), history=True)
    assert "(Brier, 4 events)" in ledger.report().headline
    assert (ledger.check(against="uniform").ok, len(ledger.misses())) == (False, 4)
    asked = ledger.report(metric="rps")
    assert "(RPS, 1 event)" in asked.headline
    assert "RPS leaves out 3 events whose outcomes have no order." in asked.notes
    with pytest.raises(InvalidInput, match="ordered"):
        ledger.report(metric="rps", until="2021-01-01")


def test_a_reference_that_is_also_chosen_shares_its_events(ledger):
    ledger.import_(series([1], a=[0.9], b=[0.6]), history=True)
    assert brier(ledger.report(as_=["a", "b"], against="b", common=True), "b")["gain"] == pytest.approx(0.15)


def test_a_relative_close_is_not_moved_by_repeating_it(ledger, cli, clock):
    first = ledger.add("e", 0.7, closes="+7d")
    clock.advance(24)
    assert ledger.add("e", 0.7, closes="+7d").write is None
    assert "does not move a close" in cli("add e 0.8 --closes +7d").stdout
    assert ledger.show("e").closes == first.closes
    assert ledger.add("e", 0.8, closes="2027-02-01 09:00").changed == ("closes",)


def test_an_event_whose_resolution_was_withdrawn_is_due(ledger):
    ledger.add("e", 0.7, closes="+7d")
    ledger.resolve("e", "yes")
    assert ledger.unresolve("e", reason="appeal").event.state == "due"
    assert (list(ledger.list(due=True)["state"]), ledger.report().counts["overdue"]) == (["due"], 1)


def test_pages_hold_no_private_note_or_open_question_unless_asked(ledger, cli):
    ledger.add("Will I be let go", 0.3)
    ledger.add("<b>done</b>", 0.9, note="a private thought")
    ledger.add("<b>done</b>", 0.5, as_="other")
    ledger.resolve("<b>done</b>", "no")
    for line in ("report", "compare me other", "rank", "calibration", "accuracy", "misses", "losses", "audit"):
        cli(f"{line} -o page.html")
        page = Path("page.html").read_text()
        assert page.startswith("<!doctype")
        assert "<b>" not in page
        assert "private thought" not in page
        assert "let go" not in page
    assert "let go" in cli("report --format html --open").stdout
    assert "let go" in cli("audit --format html --open").stdout
    assert "private thought" in cli("misses --format html --notes").stdout
    for line in ("list", "log", "show @2", "status", "verify", "export", "checkpoint", "misses --format csv"):
        cli(f"{line} -o other.html", INVALID)
    assert not Path("other.html").exists()


@pytest.mark.parametrize("known", ["2027-01-04 11:00", "2027-01-04 12:30"], ids=["both late", "the rival late"])
def test_making_a_rival_late_buys_no_lead(ledger, clock, known):
    forecast(ledger, HITS + MISSES, closes="+2d")
    clock.advance(1)
    forecast(ledger, HITS + MISSES, 0.5, as_="rival")
    clock.advance(72)
    resolve(ledger, HITS, "yes")
    resolve(ledger, MISSES, "no", known=known)
    row = one(ledger.compare("me", "rival").scores, metric="brier")
    assert (row["n"], row["set_aside"]) == (30, 30)
    assert row["worst_skill"] == pytest.approx(1 - (0.01 + 0.81) / 2 / 0.25)
