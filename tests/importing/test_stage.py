"""Files as they are staged, in one partition and in many."""

import random
import subprocess
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from helpers import sheet
from ledger import InvalidInput
from ledger.core import names
from ledger.core.times import Calendar
from ledger.importing.layout import ImportOptions, Layout, load
from ledger.importing.stage import stage
from ledger.importing.staged import EVENTS, FORECASTS, LEVEL
from ledger.importing.table import unguarded
from ledger.parsing import probabilities
from ledger.parsing.times import TimeReader
from ledger.parsing.values import as_text

LONG = "event,option,probability"


@pytest.fixture(params=[100_000, 3], ids=["whole", "in parts"])
def read(request, monkeypatch):
    monkeypatch.setattr("ledger.importing.stage.PARTITION_SIZE", request.param)
    return staged


def staged(*sources, zone="UTC", layout=None, **options):
    """Stage the sources, check what holds of all partitions, and return their rows."""
    layout, calendar = load(layout).plus(ImportOptions(**options)), Calendar(zone)
    events, forecasts = [], []
    with stage(sources, layout, "me", calendar, 0, lambda *_: None) as result:
        for partition in result.partitions():
            assert (partition.events.schema, partition.forecasts.schema) == (EVENTS, FORECASTS)
            assert not any(column.null_count for table in partition for column in table.columns)
            own, theirs = (table.to_pylist() for table in partition)
            assert not {event["key"] for event in own} & {event["key"] for event in events}
            assert own == sorted(own, key=lambda event: (event["file"], event["row"]))
            assert theirs == sorted(theirs, key=lambda forecast: forecast["event"])
            events += own
            forecasts += [forecast | {"name": own[forecast["event"]]["name"]} for forecast in theirs]
    assert result.event_rows == len(events)
    assert sorted(result.forecasters) == sorted({forecast["forecaster"] for forecast in forecasts})
    for event in events:
        assert event["key"] == names.normalize(event["name"])
        assert [event["closes_at"], event["known_at"]] == [calendar.earliest(event[key]) for key in ("closes", "known")]
    assert all(forecast["published_at"] == calendar.earliest(forecast["published"]) for forecast in forecasts)
    reasons = result.problems.by_code
    return SimpleNamespace(
        events=events,
        forecasts=forecasts,
        file=result.files[0],
        notes=" ".join(result.files[0].notes),
        refused={code: reason.rows for code, reason in reasons.items()},
        errors=[problem.error for reason in reasons.values() for problem in reason.examples],
    )


def of(rows, *columns):
    return [tuple(row[column] for column in columns) if columns[1:] else row[columns[0]] for row in rows]


def column(header, cells):
    return pd.DataFrame({"event": [f"e{n}" for n in range(len(cells))], header: cells})


def carefully(parse, cells):
    """Return what a parser gives for each cell that it takes, by the name that `column` gives its event."""
    values = {}
    for n, cell in enumerate(cells):
        with suppress(InvalidInput):
            values[f"e{n}"] = parse(cell)
    return values


def random_number(rng):
    value = rng.choice([rng.random(), rng.random() * 10 ** rng.randint(-9, 3), rng.randint(0, 2), -rng.random() / 1e5])
    digits = rng.randint(0, 30)
    text = rng.choice([repr(value), f"{value:.{digits}f}", f"{value:.{digits}e}", f"{value:.2f}".removeprefix("0")])
    return rng.choice([text] * 4 + [text.replace(".", ","), f"{text}%", f" {text}", f"0{text}", f"{text}."])


@pytest.mark.parametrize("percent", [False, True])
def test_columns_of_chances_are_read_as_single_ones_are(percent):
    rng = random.Random(1)
    cells = [random_number(rng) for _ in range(6000)]
    result = staged(column("p_yes", cells), percent=percent, map={"option": "'x'"})
    expected = carefully(lambda cell: probabilities.probability(cell, percent=percent), cells)
    assert dict(of(result.forecasts, "name", "values")) == expected
    assert result.refused == {"bad_probability": len(cells) - len(expected)}


def test_columns_of_odds_are_read_as_single_ones_are():
    rng = random.Random(2)
    cells = [random_number(rng) for _ in range(6000)]
    result = staged(column("price", cells), map={"odds": "price", "option": "'x'"})
    assert dict(of(result.forecasts, "name", "values")) == carefully(probabilities.decimal_odds, cells)


@pytest.mark.parametrize("percent", [False, True])
def test_typed_chances_are_stored_as_their_text_is(percent):
    rng = np.random.default_rng(3)
    chances = [*rng.random(5000) * 10.0 ** rng.integers(-8, 1, 5000), *rng.random(500).round(2), 0.0, -0.0, 1.0, 1e-4]
    frame = pd.DataFrame({"event": range(len(chances)), "probability": chances})
    expected = [probabilities.probability(as_text(float(chance)), percent=percent) for chance in chances]
    assert of(staged(frame, percent=percent).forecasts, "values") == expected


def random_moment(rng):
    start = rng.choice([datetime(1880, 1, 1), datetime(2024, 3, 25), datetime(2024, 10, 1), datetime(2045, 3, 1)])
    return start + timedelta(days=rng.randint(0, rng.choice([30, 20_000])), seconds=rng.random() * 86400)


@pytest.mark.parametrize("zone", ["UTC", "Europe/London", "Australia/Lord_Howe"])
@pytest.mark.parametrize("impossible", [[], ["2023-02-30 12:00", "2023-02-29T12:00Z", "2024-01-01 24:00"]])
def test_columns_of_times_are_read_as_single_ones_are(zone, impossible):
    rng = random.Random(4)
    forms = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%MZ", "%d/%m/%y"]
    forms += ["%Y-%m-%dT%H:%M:%S.%f-03:30", "%d/%m/%Y %H:%M", "%d.%m.%Y %H:%M:%S", "%d %b %Y %I:%M %p"]
    cells = [random_moment(rng).strftime(rng.choice(forms)) for _ in range(4000)] + impossible
    cells += [str(rng.randrange(10**8, 10 ** rng.randint(10, 13) * 2)) for _ in range(500)]
    reader = TimeReader(ZoneInfo("Asia/Tokyo"), ZoneInfo(zone), day_first=True, fold=0)
    expected = carefully(reader.cell, cells)
    result = staged(column("closes", cells), zone="Asia/Tokyo", tz=zone, map={"event": "{event} {closes}"})
    assert {name.split()[0]: closes for name, closes in of(result.events, "name", "closes")} == expected
    for name, closes in of(result.events, "name", "closes"):
        assert name.split()[1] == Calendar(zone).value(closes).isoformat()[:10]


@pytest.mark.parametrize("zone", [None, UTC, ZoneInfo("Asia/Kolkata"), timezone(timedelta(hours=-3))])
def test_typed_times_are_stored_as_their_text_is(zone):
    rng = random.Random(5)
    moments = [random_moment(rng).replace(year=2024, month=10, tzinfo=zone) for _ in range(500)]
    moments += [moment.replace(microsecond=0) for moment in moments]
    frame = pd.DataFrame({"at": moments, "closes": moments})
    reader = TimeReader(ZoneInfo("Europe/London"), ZoneInfo("Europe/London"), fold=0)
    expected = [(moment.isoformat(), reader.written(moment.isoformat())) for moment in moments]
    assert of(staged(frame, zone="Europe/London", map={"event": "at"}).events, "name", "closes") == expected


def test_columns_of_names_are_tidied_as_single_ones_are():
    rng = random.Random(6)
    cells = ["".join(rng.choices("aZ  '=\t\n\x1fß①~", k=rng.randint(1, 5))) for _ in range(3000)]
    frame = pd.DataFrame({"event": range(3000), "title": cells, "outcome": 1})
    assert of(staged(frame).events, "title") == [names.tidy(unguarded(cell), "title") for cell in cells]


def test_scattered_rows_and_files_come_together(read):
    rows = [f"e{n % 50},f{n // 50},0.{n + 1:03}1" for n in range(150)]
    result = read(sheet("event,forecaster,probability", *rows), sheet("event,outcome", "new,1", "E7,0"))
    assert [name for name, file in of(result.events, "name", "file") if not file] == [f"e{n}" for n in range(50)]
    assert [row for name, *row in of(result.forecasts, "name", "row", "values") if name == "e7"] == [
        [9, "0.0081"],
        [59, "0.0581"],
        [109, "0.1081"],
    ]
    assert sorted(of(result.events, "file", "name", "outcome"))[-2:] == [(1, "E7", "0"), (1, "new", "1")]


def test_one_event_may_fill_many_batches(read):
    result = read(sheet("event,probability,sequence", *(f"a,0.{n}1,{300 - n}" for n in range(200))))
    assert of(result.forecasts, "row") == list(range(201, 1, -1))


def test_only_a_large_import_needs_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    frame = pd.DataFrame({"event": range(9), "probability": 0.5})
    assert len(staged(frame).events) == 9
    monkeypatch.setattr("ledger.importing.stage.PARTITION_SIZE", 3)
    with pytest.raises(Exception, match="Cannot write a temporary file"):
        staged(frame)


def test_a_file_is_staged_without_pandas():
    Path("f.csv").write_text("event,option,probability,closes,tag_a\nä,x,.5,25/03/2024 15:00,1\nä,y,50%,,\nb,x,7,,\n")
    program = "import sys, ledger; ledger.Ledger('p.db').import_('f.csv', history=True, skip_invalid=True)"
    assert not subprocess.run([sys.executable, "-c", f"{program}; sys.exit('pandas' in sys.modules)"]).returncode


def test_float_noise_is_the_nearest_end(read):
    result = read(column("probability", ["1.0000001", "-5.6e-17", "1e-7", "1.00001", "-0.01"]))
    assert of(result.forecasts, "values") == ["1.0", "0.0", "1e-07"]
    assert "missing='-0.01'" in result.errors[1].hint


@pytest.mark.parametrize(
    ("cells", "suggested"), [("0.7 0.9 0.2 65", False), ("0.03 0.05 1.02", False), ("70 0.5 20 3", True)]
)
def test_percent_is_suggested_only_for_a_column_of_percentages(read, cells, suggested):
    assert ("percent=True" in read(column("probability", cells.split())).errors[0].hint) == suggested


def test_percent_is_refused_for_mixed_scales_but_not_for_rare_events(read):
    cells = ["0.7", "0.9", "0.2", "65"]
    with pytest.raises(InvalidInput, match="row 4 has 65"):
        read(column("probability", cells), percent=True, skip_invalid=True)
    assert read(column("probability", cells), map=["probability={probability}%"]).forecasts[0]["values"] == "0.007"
    assert read(column("probability", [*cells, "1.5", "4"]), percent=True).forecasts[0]["values"] == "0.007"


def test_missing_cells(read):
    rows = sheet("event,a,b,outcome,closes", "x,.9,-99.0,pending,TBD", "y,0,0.50,0,", "z,0.5,.4,1.000e+00,")
    result = read(rows, missing=[-99, "Pending", "tbd", 0, ".5"], map=["A:probability=a", "B:probability=b"])
    assert of(result.forecasts, "name", "forecaster", "values") == [("x", "A", "0.9"), ("z", "B", "0.4")]
    assert of(result.events, "outcome", "has_bare_row") == [("", False), ("0", True), ("1", False)]


def test_a_flag_offers_to_wait_before_it_offers_to_void(read):
    hint = read(sheet("event,outcome_a,outcome_b", "x,TBD,TBD")).errors[0].hint
    assert hint.index("missing='TBD'") < hint.index("TBD=void")


def test_nan_is_an_error_only_where_the_row_holds_nothing_else(read):
    frame = pd.DataFrame({"event": list("abc"), "probability": [0.6, np.nan, np.nan], "outcome": [None, None, 1]})
    result = read(frame)
    assert (result.refused, of(result.events, "name")) == ({"bad_probability": 1}, ["a", "c"])
    assert "me (1 row)" in result.notes
    assert not read(frame, missing="NaN").refused
    result = read(frame.assign(other=0.5), map=["A:probability=probability", "B:probability=other"])
    assert (result.refused, "A (2 rows)." in result.notes) == ({}, True)


def test_ids_lose_a_floats_mark_whatever_fractions_join_them(read):
    rows = ["event,outcome", "17.0,1", "18.0,0"]
    assert of(read(sheet(*rows)).events, "name", "written_name") == [("17", "17.0"), ("18", "18.0")]
    assert of(read(sheet(*rows, "2.5,1")).events, "name", "written_name")[1:] == [("18", "18.0"), ("2.5", "")]
    assert of(read(sheet(*rows, "a,1", "b,1", "17,1")).events, "name") == ["17.0", "18.0", "a", "b", "17"]
    frame = pd.DataFrame({"event": [1234567890123456.0], "outcome": 1})
    assert of(read(frame).events, "name", "written_name") == [("1234567890123456", "1234567890123456.0")]


def test_a_datetime_in_a_name_does_not_depend_on_other_rows(read):
    frame = pd.DataFrame({"event": pd.to_datetime(["2026-01-01 00:00", "2026-01-03 15:00"]), "outcome": 1})
    assert of(read(frame[:1]).events, "name") == ["2026-01-01"]
    assert of(read(frame).events, "name", "written_name") == [
        ("2026-01-01", "2026-01-01T00:00:00"),
        ("2026-01-03T15:00:00", ""),
    ]


def test_times_as_numbers(read):
    cells = ["1709305200", "1709305200000", "45352.625", "45352", "20240301", "2024030115", "2024", "24061"]
    result = read(column("closes", cells))
    assert of(result.events, "closes") == ["2024-03-01T15:00:00.000000Z"] * 3 + ["2024-03-01"] * 2
    assert result.refused == {"bad_time": 3}


def test_the_repeated_hour_is_read_so_that_no_late_forecast_passes(read):
    rows = ("a,.5,2024-10-27 01:30,2024-10-27 01:30", "b,.5,2024-03-31 01:30,")
    result = read(sheet("event,probability,closes,published", *rows), tz="Europe/London")
    assert (result.events[0]["closes"][11:16], result.forecasts[0]["published"][11:16]) == ("00:30", "01:30")
    assert (result.refused, result.notes.count("In 1 row, a time falls")) == ({"ambiguous_time": 1}, 2)


def test_a_late_row_settles_the_order_of_dates(read):
    assert read(column("closes", ["03/04/2024"] * 9 + ["04/25/2024 10:00"])).events[0]["closes"] == "2024-03-04"


@pytest.mark.parametrize(
    ("rows", "odds_format", "values"),
    [
        (["150,120", "-200,+150"], None, ["2.5,2.2", "1.5,2.5"]),
        (["150,1.01", "5/2,evens", "0,2"], None, ["150.0,1.01", "3.5,2.0"]),
        (["-1000,600", "1.9,1.9", "-200,+150"], None, ["1.9,1.9", "1.5,2.5"]),
        (["-999,-999", "150,1.01"], None, ["150.0,1.01"]),
        (["150,100", "2,2"], "american", ["2.5,2.0"]),
        (["4,1/4"], "fractional", ["5.0,1.25"]),
        (["-200,150"], "decimal", []),
    ],
)
def test_odds_formats(read, rows, odds_format, values):
    table = sheet("event,odds_a,odds_b", *(f"e{n},{row}" for n, row in enumerate(rows)))
    assert of(read(table, odds_format=odds_format).forecasts, "values") == values


def test_scores_need_no_declared_outcomes(read):
    result = read(sheet("event,score_home,score_away", "a,2,10", "b,0,0", "c,,", "d,1,"), missing=0)
    assert of(result.events, "outcome", "from_score", "outcomes") == [("away", True, "[]"), (LEVEL, True, "[]")]
    assert (result.refused, result.file.passed_over) == ({"one_score": 1}, {"with only a name": 1})


def test_a_models_scores_are_no_result(read):
    result = read(sheet("event,probability,score_0,score_1", "a,0.6,-1.2,1.2"))
    assert (result.events[0]["outcome"], "No outcome was read from score_0, score_1" in result.notes) == ("", True)


def test_long_form(read):
    rows = ("a,x,.5,A", "b,y,1,A", "a,x,.1,B", "a,y,.5,A", "a,x,0.5,A", "a,y,.9,B", "c,,.3,A", "d,x,.5,A", "d,x,.4,A")
    result = read(sheet(f"{LONG},forecaster", *rows))
    assert of(result.forecasts, "name", "row", "labels", "values") == [
        ("a", 2, '["x","y"]', "0.5,0.5"),
        ("a", 4, '["x","y"]', "0.1,0.9"),
        ("b", 3, '["y"]', "1.0"),
        ("c", 8, '["yes","no"]', "0.3"),
    ]
    assert (of(result.events, "outcomes"), result.refused) == (
        ['["x","y"]', "[]", '["yes","no"]'],
        {"rows_disagree": 2},
    )


def test_alphabetical_rows_are_no_order(read):
    def rows(*orders):
        return sheet(LONG, *(f"{order},{label},0.33" for order in orders for label in order.split()))

    with pytest.raises(InvalidInput, match="outcomes='A,B,C'"):
        read(rows("high low mid"), ordered=True)
    assert "order: low, mid, high." in read(rows("high low mid"), ordered=True, outcomes="low,mid,high").notes
    assert "order: 0-1, 2-3, 4+." in read(rows("0-1 2-3 4+"), ordered=True).notes
    assert len(read(rows("Ash draw Elm", "Fir draw Bay"), ordered=True).events) == 2


def test_renames_constants_and_lists(read):
    rows = sheet("h,a,when", "ash c,Bay,x", ",,", "Ash Colts,Ash C,x")
    maps = {"event": ["h", "a"], "outcome": "'yes'", "tag_home": "h"}
    assert of(read(rows, map=maps, rename=["Ash C=Ash City"]).events, "name", "outcome", "tags") == [
        ("Ash City Bay", "yes", '{"home":"Ash City"}'),
        ("Ash Colts Ash City", "yes", '{"home":"Ash Colts"}'),
    ]


def test_a_field_is_mapped_once():
    with pytest.raises(InvalidInput, match="event=h,a"):
        ImportOptions(map=["event=h", "event=a"])


def test_a_map_frees_the_layouts_column(read):
    Path("l.toml").write_text('missing = [-99]\n[rename]\nx = "y"\n[map]\nevent = "Absent"\nprobability = ["old"]\n')
    result = read(sheet("id,old,new", "x,.1,.2", "z,.1,-99"), layout="l.toml", map=["Event=id", "probability=new"])
    assert (of(result.forecasts, "name", "values"), result.file.ignored) == ([("y", "0.2")], ["old"])
    assert Layout().plus(ImportOptions(missing="a")).plus(ImportOptions(missing="b")).missing == ("a", "b")


def test_names_that_differ_by_case_are_pointed_out(read):
    result = read(sheet("event,forecaster,probability", "aB,Ann,.1", "c,ann,.2", "Ab,Bob,.3"))
    assert '"aB" and "Ab"' in result.notes
    assert '"Ann" and "ann"' in result.notes
    assert of(result.forecasts, "forecaster") == ["Ann", "Bob", "Ann"]


def test_everyday_column_names_need_a_map(read):
    rows = ("event,probability,unit,due,until,identity,rolling", "Rain,.5,kg,2024-01-02,2024-01-01,12,yes")
    assert read(sheet(*rows)).file.ignored == rows[0].split(",")[2:]
    result = read(sheet(*rows), map={name: name for name in rows[0].split(",")})
    assert of(result.events, "name", "identity", "unit", "due", "rolling") == [
        ("Rain (12)", "(12)", "kg", "2024-01-02", True)
    ]
    assert of(result.forecasts, "until") == ["2024-01-01"]


def test_a_resolutions_note(read):
    rows = ("a,.5,1,mine,", "b,.5,1,mine,theirs", "c,.5,,mine,", "c,,1,result,")
    result = read(sheet("event,probability,outcome,note,outcome_note", *rows))
    assert (of(result.events, "note"), of(result.forecasts, "note")) == (["", "theirs", "result"], ["mine"] * 3)


def test_each_refused_row_is_counted_once_under_its_own_code(read):
    rows = ["a,me,7,never,,", "b,me,.5,never,,", ",me,.5,,,", "c,uniform,.5,,,", 'd,me,.5,,,"x,x"', "e,me,.5,,NA,"]
    rows += ["e,you,.5,,Y,", "e,they,.5,,1,", "f,me,.5,,1,", "f,you,.5,,0,", *(f"g{n},me,x,,," for n in range(20))]
    result = read(sheet("event,forecaster,probability,closes,outcome,outcomes", *rows))
    expected = {"bad_probability": 21, "bad_time": 1, "no_event": 1, "bad_forecaster": 1, "bad_outcomes": 1}
    assert result.refused == expected | {"rows_disagree": 2}
    assert of(result.events, "name", "outcome") == [("e", "Y")]
