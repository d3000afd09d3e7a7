"""What an import takes, leaves and refuses."""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from helpers import INVALID, LATE, brier, sheet
from ledger import Feedback, InvalidInput, Ledger, TooLate

pytestmark = pytest.mark.usefixtures("any_import_size")


def chances(ledger, event):
    return [(each.forecaster, *each.probabilities.values()) for each in ledger.show(event).forecasts]


def test_the_summary_accounts_for_everything(ledger):
    header = "event,probability,outcome,kind,colour"
    ledger.import_(sheet(header, "a,0.5,,x,", "b,0.5,,x,"))
    rows = sheet(
        header, "a,0.5,1,x,", "b,0.25,,x,", "c,,void,x,", "d,7,,x,", "e,0.5,1,x,", "f,0.5,,y,", "Source: me,,,x,"
    )
    found = ledger.import_(rows, only={"kind": "X"}, skip_invalid=True)
    assert (found.rows, found.filtered, found.added, found.unchanged, found.resolved, found.voided) == (
        7,
        1,
        1,
        1,
        1,
        1,
    )
    assert found.skipped == {"bad probability": 1, "late": 1, "with only a name": 1}
    assert (found.ignored, found.blank) == (("colour",), 1)
    assert [(old.values, new.values) for old, new in found.replaced] == [({"yes": 0.5}, {"yes": 0.25})]


def test_problems_are_listed_by_line_and_column(cli):
    Path("f.csv").write_text(
        'Title\n\nevent,probability,note,closes\na,0.5,"two\nlines",\nb,nan,,\n,0.5,,\nc,0.5,,never\nd,0,5,,,x\n'
    )
    said = cli("import f.csv", INVALID).stderr
    for part in (
        'line 6, column "probability"',
        'line 7, column "event"',
        'line 8, column "closes"',
        "line 9: The row has 6",
    ):
        assert part in said
    assert not Path(cli.db).exists()


def test_a_dry_run_shows_its_reading_and_writes_nothing(cli):
    Path("f.csv").write_text("event,probability,closes,outcome\na,70%,25/03/24,Y\n")
    said = cli("import f.csv --history --dry-run").stdout
    assert "a · closes 2024-03-25 · outcome Y" in said
    assert "70%" in said
    assert not Path(cli.db).exists()


def test_a_skipped_row_leaves_no_event_behind(ledger):
    found = ledger.import_(sheet("event,probability,closes", "a,0.5,2020-01-01", "b,0.5,"), skip_invalid=True)
    assert (found.events, list(ledger.list()["event"]), ledger.verify().ok) == (1, ["b"], True)


def test_several_files_are_one_write(cli):
    Path("a.csv").write_text("event,probability\na,0.8\n")
    Path("b.csv").write_text("event,outcome\na,yes\n")
    cli("import a.csv b.csv", LATE)
    cli("import a.csv - --history", input="event,outcome\na,yes\n")
    assert [write["source"] for write in cli.json("log")["writes"]] == ["a.csv, standard input", ""]


def test_joined_columns_templates_and_named_forecasters(ledger):
    rows = ("Day,Time,H,A,mine,theirs", "25/03/2024,19:45,Ajax,PSV,0.5,", "02/04/2024,,AZ,NEC,0.25,0.75")
    maps = ["event={Day} {H} v {A}", "closes=Day,Time", "v1:beta:probability=mine", "market:probability=theirs"]
    ledger.import_(sheet(*rows), history=True, map=maps, tz="Europe/Amsterdam", series="NL", tag=["season=24"])
    first = ledger.show("2024-03-25 Ajax v PSV")
    assert (first.closes, first.series, first.tags) == (
        datetime(2024, 3, 25, 18, 45, tzinfo=UTC),
        "NL",
        {"season": "24"},
    )
    assert chances(ledger, "2024-04-02 AZ v NEC") == [("v1:beta", 0.25, 0.75), ("market", 0.75, 0.25)]


def test_a_time_can_stay_whole_in_a_name(ledger):
    rows = sheet("at,probability", "2024-01-01 10:00,0.5", "2024-01-01 11:00,0.6")
    assert ledger.import_(rows, history=True, map={"event": "rain {at:text}", "closes": "at"}).events == 2


@pytest.mark.parametrize(
    ("rows", "options", "outcomes"),
    [
        (
            ["event,p_h,p_d,p_a,score_a,score_h", "x,.5,.3,.2,0,2", "y,.5,.3,.2,1,1.0", "z,.5,.3,.2,,"],
            {},
            ["h", "d", None],
        ),
        (
            ["event,probability,us,them", "x,.5,3,10", "y,.5,7,7"],
            {"map": ["score_yes=us", "score_no=them"]},
            ["no", "void"],
        ),
        (["event,outcome_a,outcome_b", "x,0,1", "y,0.5,0.5", "z,0,0"], {"alias": ["0,50=void"]}, ["b", "void"]),
        (
            ["event,outcome", "x,H", "y,NA", "z,tbd"],
            {"outcomes": "home,away", "alias": {"h": "home", "TBD": ""}},
            ["home", None],
        ),
        (["event,p_NA,p_EU,outcome", "x,.5,.5,NA"], {}, ["NA"]),
        (["event,p_0,p_1,p_2,outcome", "x,.5,.25,.25,2.0"], {}, ["2"]),
        (["event,probability,p_value,outcome,outcome_date", "x,.5,.04,TRUE,2024-01-01"], {}, ["yes"]),
        (["event,option,probability,happened", "x,a,.5,0", "y,a,.1,", "x,b,.5,1", "y,b,.9,"], {}, ["b", None]),
    ],
)
def test_ways_to_give_an_outcome(ledger, rows, options, outcomes):
    ledger.import_(sheet(*rows), history=True, **options)
    assert [
        each["outcome"] for each in ledger.list().sort_values("event").replace({float("nan"): None}).to_dict("records")
    ] == outcomes


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (["event,probability", "a,0.5", "A,0.6"], "two different forecasts"),
        (["event,probability,published", "a,0.5,2024-01-01", "a,0.6,2024-01-01"], "two different forecasts"),
        (["event,outcome", "a,yes", "a,0"], "two different outcome"),
        (["event,probability,forecaster,closes", "a,0.5,x,2024-01-01", "a,0.5,y,2024-01-02"], "two different closes"),
        (["event,option,probability", "a,x,0.5", "a,y,0.5", "a,x,0.4"], "two different chances"),
        (["event,outcome", "a,home"], "outcomes='A,B,C'"),
        (["event,probability,outcome", "a,0.5,0.5"], "alias='0.5=void'"),
        (["event,p_a,p_b,p_c", "x,0.5,,0.5"], "outcomes are a, b, c"),
        (["event,outcome_a,outcome_b", "x,1,1"], "Two outcomes"),
        (["event,p_a,p_b,odds_a,odds_b", "x,.5,.5,1.9,1.9"], "bookmaker:odds_a=odds_a"),
        (["event,probability", "a,70"], "percent=True"),
        (["event,probability,probability", "a,0.5,0.6"], "two columns"),
        (["name,probability", "a,0.5"], "map='event="),
        (["event,prob", "a,0.5"], "probability=COLUMN"),
        (["event,probability", '"a,0.5', "b,0.5"], "line 2 has a quote"),
        (["event,probability,closes", "a,0.5,25/03/2024", "b,0.5,03/25/2024"], "mix two orders"),
        (["event,probability,closes", "a,0.5,4537"], "not a date"),
        ([""], "empty"),
    ],
)
def test_files_that_are_refused(ledger, rows, said):
    with pytest.raises(InvalidInput, match=said):
        ledger.import_(sheet(*rows), history=True)


def test_an_unsettled_date_order_is_never_skipped_past(ledger):
    rows = ("event,probability,closes", "a,0.5,03/04/2024")
    with pytest.raises(InvalidInput, match="day_first=True"):
        ledger.import_(sheet(*rows), history=True, skip_invalid=True)
    ledger.import_(sheet(*rows), history=True, month_first=True)
    assert ledger.show("a").closes == date(2024, 3, 4)


def test_a_long_form_event_is_skipped_whole(ledger):
    rows = sheet("event,option,probability", "a,x,0.5", "a,y,0.499", "a,z,oops", "b,x,0.5", "b,y,0.5")
    assert ledger.import_(rows, skip_invalid=True).added == 1
    assert list(ledger.list()["event"]) == ["b"]


@pytest.mark.parametrize(("values", "said"), [("1,0,1", "labels"), ("0.9,0.5,0.7", "confidence"), ("0.9,0.4,1", "")])
def test_suspect_columns_get_a_note(ledger, values, said):
    notes = ledger.import_(sheet("event,probability", *(f"e{n},{p}" for n, p in enumerate(values.split(","))))).notes
    assert [said in note for note in notes] == ([True] if said else [])


def test_updates_may_return_to_an_earlier_value(ledger):
    rows = ["event,probability,published,outcome", "a,0.8,2024-01-01,1", "a,0.6,2024-01-02,1"]
    ledger.import_(sheet(*rows), history=True)
    assert ledger.import_(sheet(*rows, "a,0.8,2024-01-03,1"), history=True).added == 1
    assert ledger.import_(sheet(*rows, "a,0.8,2024-01-03,1"), history=True).write is None
    assert brier(ledger.report())["score"] == pytest.approx(0.04)


def test_a_live_log_of_updates_is_safe_to_repeat(ledger):
    rows = ("event,probability,published", "a,0.7,2027-01-03", "a,0.6,2027-01-02", "a,0.6,2027-01-01")
    ledger.import_(sheet(*rows))
    assert ledger.import_(sheet(*rows)).write is None
    assert chances(ledger, "a")[-1][1] == 0.7


def test_a_sheet_that_a_spreadsheet_saved_again_is_unchanged(ledger):
    ledger.import_(sheet("event,probability", "a,0.31506042899461806"))
    assert ledger.import_(sheet("event,probability,outcome", "a,0.315060428994618,1")).unchanged == 1
    with pytest.raises(TooLate):
        ledger.import_(sheet("event,probability,outcome", "a,0.32,1"))


def test_stale_cells_undo_nothing(ledger):
    rows = (
        "event,probability,closes,outcome,series",
        "a,0.5,2024-01-01,yes,",
        "b,0.5,2024-01-01,no,",
        "c,0.5,2027-02-01,,s",
    )
    ledger.import_(sheet(*rows), history=True)
    ledger.resolve("a", "no", correct=True, reason="recount")
    ledger.void("b", reason="abandoned")
    ledger.event("c", closes="2027-03-01", series="")
    again = ledger.import_(sheet(*rows), history=True)
    assert (again.write, len(again.left_alone)) == (None, 3)


def test_another_outcome_needs_a_correction(ledger):
    ledger.import_(sheet("event,outcome", "a,yes"))
    with pytest.raises(InvalidInput, match=r"ledger.resolve\('a', 'no', correct=True"):
        ledger.import_(sheet("event,outcome", "a,no"))


def test_details_are_filled_in_and_the_close_moves_as_the_rules_allow(ledger, clock):
    for name in "abcd":
        ledger.add(name, 0.5, closes="2027-01-04 13:00" if name == "a" else "2027-01-09 15:00", title="Mine")
    clock.advance(2)
    rows = ("a,2027-01-09 15:00,,", "b,2027-01-10 15:00,Theirs,EPL", "c,2027-01-04 11:00,,", "d,2027-01-09,,")
    found = ledger.import_(sheet("event,closes,title,series", *rows))
    assert [line[0] for line in found.changed] == ["b", "b", "c"]
    assert [line[0] for line in found.left_alone] == ["a", "b"]
    assert [each.event for each in found.late] == ["c"]
    assert ledger.show("d").closes.hour == 15


def test_a_known_time_is_filled_in(ledger, clock):
    ledger.add("a", 0.9)
    clock.advance(2)
    ledger.resolve("a", "yes")
    assert len(ledger.import_(sheet("event,outcome,known", "a,yes,2027-01-04 11:00")).late) == 1


def test_results_under_another_name_are_pointed_out(ledger, cli, clock):
    for name in ("Man Utd v Fulham", "Leeds v Stoke", "Derby v Luton"):
        ledger.add(f"2027-01-05 {name}", 0.5, closes="2027-01-05")
    ledger.add("ticket 17", 0.5)
    clock.set("2027-02-01")
    results = [
        "2027-01-05 Man United v Fulham",
        "2027-01-26 Leeds v Stoke",
        "2026-01-05 Derby v Luton",
        "2027-01-05 Hull v Bury",
    ]
    Path("r.csv").write_text(
        "event,closes,outcome\nticket 18,,1\n" + "".join(f"{name},{name[:10]},1\n" for name in results)
    )
    commands = [line.strip() for line in cli("import r.csv --history").stdout.splitlines() if "--same-as" in line]
    assert len(commands) == 2
    for command in commands:
        cli(command.removeprefix("ledger "))
    assert ledger.report().counts["scored"] == 2
    assert set(ledger.list(open=True)["event"]) == {"2027-01-05 Derby v Luton", "ticket 17"}


def test_long_imports_report_progress(tmp_path):
    seen = []
    feedback = Feedback()
    feedback.progress = lambda stage, done, total: seen.append((stage, done, total))
    Ledger(tmp_path / "p.db", feedback=feedback).import_(sheet("event,probability", *(f"{n},0.5" for n in range(2500))))
    assert {("Reading", 0, 1), ("Importing", 2500, 2500)} <= set(seen)


@pytest.mark.parametrize("field", ["closes", "known"])
def test_a_bare_date_spares_its_own_day_but_not_later_ones(ledger, clock, field):
    ledger.add("a", 0.3)
    clock.advance(24)
    ledger.add("a", 0.99)
    rows = (f"event,{field},outcome", "a,2027-01-04,yes")
    assert [each.values for each in ledger.import_(sheet(*rows)).late] == [{"yes": 0.99}]
    assert brier(ledger.report())["score"] == pytest.approx(0.49)
    assert ledger.import_(sheet(*rows)).write is None


def test_a_row_days_after_its_own_bare_close_is_refused(ledger, clock):
    ledger.add("a", 0.3)
    clock.advance(48)
    with pytest.raises(TooLate):
        ledger.import_(sheet("event,probability,closes", "a,0.9,2027-01-04"))


def test_a_sheet_with_both_names_of_a_joined_event_undoes_nothing(ledger):
    ledger.import_(sheet("event,probability", "old,0.3", "new,0.6"))
    ledger.event("old", same_as="new", reason="renamed")
    ledger.add("new", 0.8)
    assert ledger.import_(sheet("event,probability,outcome", "new,0.6,", "old,0.3,void")).write is None


@pytest.mark.parametrize("history", [False, True])
def test_several_files_and_a_relative_close_are_safe_to_repeat(ledger, clock, history):
    for expected in (2, None):
        files = sheet("event,probability", "a,0.3"), sheet("event,probability", "a,0.6")
        assert ledger.import_(*files, history=history, closes="+7d").write == expected
        clock.advance(24)


def test_a_sheet_does_not_move_a_close_back(ledger, clock):
    ledger.add("a", 0.3, closes="2027-01-05 10:00")
    ledger.event("a", closes="2027-01-09 10:00")
    clock.set("2027-01-06")
    assert ledger.import_(sheet("event,closes", "a,2027-01-05 10:00")).write is None


def test_a_skipped_row_moves_no_close_and_gives_no_outcome(ledger):
    ledger.add("a", 0.3, closes="2027-01-09 10:00")
    rows = sheet("event,probability,closes,outcome", "a,0.4,2026-01-09 10:00,", "b,0.9,,yes", "c,0.9,,yes", "c,,,yes")
    found = ledger.import_(rows, skip_invalid=True)
    assert (found.skipped, found.changed, found.resolved) == ({"late": 3}, (), 1)
    assert list(ledger.list()["event"]) == ["a", "c"]


def test_history_does_not_stand_in_for_a_live_forecast(ledger):
    ledger.import_(sheet("event,probability", "a,0.3"), history=True)
    assert ledger.import_(sheet("event,probability", "a,0.3")).live == 1


def test_a_join_to_a_bare_date_never_makes_that_days_forecast_late(ledger):
    ledger.add("a", 0.7)
    ledger.import_(sheet("event,closes,outcome", "b,2027-01-04,yes"), history=True)
    with pytest.raises(InvalidInput, match="only the date"):
        ledger.event("a", same_as="b")
