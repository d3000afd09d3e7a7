"""Importing numeric forecasts, in every form. All data is made up."""

import io
import json
import resource
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import sheet
from ledger import InvalidInput, Ledger

pytestmark = pytest.mark.usefixtures("any_import_size")

MODEL = "reference_date,target,horizon,target_end_date,location,output_type,output_type_id,value"
ORACLE = "as_of,location,target_end_date,horizon,target,output_type,output_type_id,oracle_value"
CASES = "cases 06 2026-01-10 horizon 1"


def stored(ledger):
    """Return each forecast's levels and values in the digits of its entry."""
    entries = json.loads(ledger.export(format="json"), parse_float=str, parse_int=str)["entries"]
    return {
        (entry["name"], entry["forecaster"]): dict(zip(entry["levels"], entry["values"], strict=True))
        for entry in entries
        if "levels" in entry
    }


def outcomes(ledger):
    entries = json.loads(ledger.export(format="json"))["entries"]
    return {entry["name"]: entry["outcome"] for entry in entries if entry["kind"] == "resolution"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: sheet("event,q_0.90,Q_0.1,q_0.5", "a,2E16,-0.0,2.50"),
        lambda: sheet("event;q_10%;q_50%;q_90%", "a;0,0;2,500;20000000000000000"),
        lambda: sheet("event,quantile,value", "a,.9,2e+16", "a,0.1000000000001,0", "a,0.5,+2.5"),
        lambda: pd.DataFrame({"event": "a", "quantile": [0.5, 1 - 0.9, 0.9], "value": [2.5, -0.0, 2e16]}),
        lambda: pd.DataFrame({"event": ["a"], "q_0.1": [0], "q_0.5": np.float32([2.5]), "q_0.9": [2e16]}),
    ],
)
def test_every_form_is_stored_in_one_spelling(ledger, make):
    ledger.import_(make(), as_="ann")
    assert stored(ledger) == {("a", "ann"): {"0.1": "0", "0.5": "2.5", "0.9": "2e+16"}}
    assert ledger.import_(make(), as_="ann").write is None
    assert ledger.verify().ok


def test_a_row_holds_several_forecasters(ledger):
    columns = {"ann:q_0.1": "low", "ann:q_0.9": "high", "bob:q_0.5": "guess"}
    ledger.import_(sheet("event,low,high,guess,unit", "a,1,3,2,kg"), map=columns)
    assert stored(ledger) == {("a", "ann"): {"0.1": "1", "0.9": "3"}, ("a", "bob"): {"0.5": "2"}}
    assert ledger.show("a").unit == "kg"


def test_outcomes_are_numbers_on_numeric_events_only(ledger):
    ledger.import_(sheet("event,probability,q_0.5", "rain,0.7,", "books,,3", "frost,,-1"))
    ledger.import_(sheet("event,outcome", "rain,1", "books,1.0", "frost,-2.50"))
    ledger.import_(sheet("event,outcome", "new,0"), outcomes="number")
    ledger.import_(sheet("event,outcomes,outcome", "newer,Number,1e3"))
    assert outcomes(ledger) == {"rain": "yes", "books": "1", "frost": "-2.5", "new": "0", "newer": "1000"}


@pytest.mark.parametrize(
    ("rows", "skipped"),
    [
        (["event,q_0.1,q_0.9", "a,2,1"], {"crossing quantiles": 1}),
        (["event,q_0.1,q_0.9", "a,1,NaN", "b,1,inf", 'c,1,"1,200"', "d,1,1e999"], {"bad number": 4}),
        (["event;q_0.1;q_0.9;outcome", "a;0,5;1.500;", "b;1;2;1.500"], {"bad number": 2}),
        (["event,q_0.1,q_0.9,outcome", "a,-1e51,1,", "b,1,1e308,", "c,1,2,1.1e50"], {"bad number": 3}),
        (["event,q_0.1,q_1.5", "a,1,2"], {"bad levels": 1}),
        (["event,q_0.1,q_0.10", "a,1,1"], {"level twice": 1}),
        (["event,quantile,value", "a,0.5,1", "a,1,2"], {"bad levels": 1, "part of a skipped forecast": 1}),
        (["event,quantile,value", "a,0.5,1", "a,,2"], {"bad levels": 1, "part of a skipped forecast": 1}),
        (["event,quantile,value", "a,0.5,1", "a,.50,2"], {"level twice": 1, "part of a skipped forecast": 1}),
        (["event,quantile,value", "a,0.9,1", "a,0.1,2"], {"crossing quantiles": 1}),
        (["event,q_0.5", "rain,1"], {"other kind": 1}),
        (["event,outcomes,outcome", "rain,number,1"], {"other kind": 1}),
        (["event,probability", "books,0.5"], {"other kind": 1}),
        (["event,outcome", "books,yes"], {"bad number": 1}),
    ],
)
def test_bad_rows_are_refused_with_their_reason(ledger, rows, skipped):
    ledger.import_(sheet("event,probability,q_0.5", "rain,0.7,", "books,,3"))
    with pytest.raises(InvalidInput):
        ledger.import_(sheet(*rows))
    receipt = ledger.import_(sheet(*rows), skip_invalid=True)
    assert (receipt.skipped, receipt.write) == (skipped, None)


def test_a_bad_row_costs_only_its_own_forecaster(ledger):
    rows = sheet("event,forecaster,quantile,value", "a,ann,0.1,1", "a,bob,0.1,1", "a,ann,0.9,x", "a,bob,0.9,2")
    ledger.import_(rows, skip_invalid=True)
    assert stored(ledger) == {("a", "bob"): {"0.1": "1", "0.9": "2"}}


@pytest.mark.parametrize("columns", [{"q_0.1": [1], "q_0.9": [np.nan]}, {"quantile": [0.1, 0.9], "value": [1, np.nan]}])
def test_nan_in_a_frame_drops_a_level_only_on_request(ledger, columns):
    frame = pd.DataFrame(columns).assign(event="a", forecaster="ann")
    with pytest.raises(InvalidInput, match="NaN is not a quantile"):
        ledger.import_(frame)
    ledger.import_(frame, missing="NaN")
    assert stored(ledger) == {("a", "ann"): {"0.1": "1"}}


@pytest.mark.parametrize(
    ("columns", "cells"),
    [("value", "12"), ("q_1,q_2", "x,4"), ("quantile,value", "0.5,3"), ("q_0.05,q_0.95,unit", "0.6,0.8,x")],
)
def test_unrelated_columns_stay_ignored(ledger, columns, cells):
    receipt = ledger.import_(sheet(f"event,probability,{columns}", f"a,0.7,{cells}"))
    assert (receipt.live, receipt.ignored) == (1, tuple(columns.split(",")))


def test_a_results_file_with_quartiles_stays_a_results_file(ledger):
    ledger.import_(sheet("event,outcome,quantile,value,q_1", "a,1,3,250,7"))
    assert outcomes(ledger) == {"a": "yes"}


@pytest.mark.parametrize("levels", [3, 150])
def test_an_export_imports_to_the_same_record(ledger, tmp_path, levels):
    ledger.import_(sheet("event,quantile,value", *(f"n,{(at + 1) / 200},{at - 2}" for at in range(levels))))
    ledger.import_(sheet("event,p_0-9,p_10-19,probability", "bucket,0.4,0.6,", "rain,,,0.7"))
    ledger.import_(sheet("event,outcome", "n,-1", "bucket,12"))
    assert outcomes(ledger) == {"n": "-1", "bucket": "10-19"}
    second = Ledger(tmp_path / "second.db")
    second.import_(io.StringIO(ledger.export(format="csv")), history=True)
    assert (stored(second), outcomes(second)) == (stored(ledger), outcomes(ledger))
    assert '"measured":"12"' in second.export(format="json")


def import_hub(ledger, *sources, **options):
    return ledger.import_(*sources, layout="hubverse", history=True, **options)


def write_model(name):
    task = "2026-01-03,{},1,2026-01-10,06"
    rows = [f"{task.format('cases')},{cells}" for cells in ("quantile,0.9,16", "quantile,0.1,10", "mean,NA,13")]
    rows += [f"{task.format('trend')},pmf,{cells}" for cells in ("up,0.75", "down,0.25")]
    Path(name).write_text("\n".join([MODEL, *rows]))
    return name


def oracle(*versions):
    return sheet(ORACLE, *(f"{as_of},06,2026-01-10,1,cases,quantile,NA,{value}" for as_of, value in versions))


def test_a_hub(ledger):
    frame = pd.read_csv(write_model("2026-01-03-team-v1.2.csv"), dtype={"location": str}, parse_dates=[0, 3])
    frame[frame.columns[::-1]].to_parquet("2026-01-03-other.gz.parquet")
    receipt = import_hub(ledger, "2026-01-03-team-v1.2.csv", "2026-01-03-other.gz.parquet", frame.assign(model_id="m"))
    assert (receipt.events, receipt.history, receipt.skipped) == (2, 6, {'of the output type "mean"': 3})
    assert stored(ledger) == {(CASES, model): {"0.1": "10", "0.9": "16"} for model in ("team-v1.2", "other", "m")}
    trend = [f"2026-02-01,06,2026-01-10,1,trend,pmf,{cells}" for cells in ("down,0", "up,1")]
    import_hub(ledger, oracle(("2026-02-01", 20), ("2026-01-17", 18)), sheet(ORACLE, *trend))
    assert outcomes(ledger) == {CASES: "20", "trend 06 2026-01-10 horizon 1": "up"}
    event = ledger.show(CASES)
    assert (event.closes, event.known, event.series) == (date(2026, 1, 3), date(2026, 1, 10), "cases 06 horizon 1")
    assert ledger.verify().ok


def test_a_hubs_forecasts_with_no_horizon_are_updates(ledger):
    rows = [f"{day},peak,NA,NA,NA,quantile,0.5,{value}" for day, value in (("2026-01-03", 5), ("2026-01-10", 7))]
    receipt = import_hub(ledger, sheet(MODEL, *rows))
    assert (receipt.events, receipt.history) == (1, 2)
    assert [forecast.published for forecast in ledger.show("peak NA").forecasts] == [
        date(2026, 1, 3),
        date(2026, 1, 10),
    ]


def test_a_revised_outcome_must_be_asked_for(ledger):
    import_hub(ledger, oracle(("2026-01-17", 18)))
    with pytest.raises(InvalidInput, match="already resolved as 18"):
        import_hub(ledger, oracle(("2026-02-01", 20)))
    with pytest.raises(InvalidInput, match="needs a reason"):
        import_hub(ledger, oracle(("2026-02-01", 20)), correct=True)
    assert import_hub(ledger, oracle(("2026-02-01", 20)), correct=True, reason="backfill").corrected == 1
    assert import_hub(ledger, oracle(("2026-02-01", 20)), correct=True, reason="backfill").write is None
    assert import_hub(ledger, oracle(("2026-01-17", 18))).write is None
    assert (outcomes(ledger), ledger.verify().ok) == ({CASES: "20"}, True)


def test_more_files_than_can_be_open_at_once(ledger):
    files = [write_model(f"2026-01-03-model{number}.csv") for number in range(80)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 60, limits[1]))
    try:
        assert import_hub(ledger, *files).history == 160
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_metaculus_numbers(ledger):
    questions = ["Question ID,Question Title,Question Type,Resolution", "1,A,numeric,12.5", "3,C,date,"]
    questions.append("2,B,discrete,above_upper_bound")
    forecasts = [
        "Question ID,Forecaster ID,Forecaster Username,Start Time,Probability Yes,Probability Below Lower Bound,"
        "Probability Above Upper Bound,5th Percentile,25th Percentile,Median,75th Percentile,95th Percentile",
        "1,1,ann,2026-01-01,,0.01,0.01,1,2,3,4,5",
        "2,1,ann,2026-01-01,,0,0.3,1,2,3,10,10",
    ]
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("question_data.csv", "\n".join(questions))
        archive.writestr("forecast_data.csv", "\n".join(forecasts))
    ledger.import_("export.zip", layout="metaculus", history=True)
    assert stored(ledger) == {
        ("A (#1)", "ann"): {"0.05": "1", "0.25": "2", "0.5": "3", "0.75": "4", "0.95": "5"},
        ("B (#2)", "ann"): {"0.05": "1", "0.25": "2", "0.5": "3"},
    }
    assert outcomes(ledger) == {"A (#1)": "12.5"}
    ledger.resolve("B (#2)", 14)
    ledger.import_("export.zip", layout="metaculus", history=True)
    assert outcomes(ledger)["B (#2)"] == "14"


@pytest.mark.parametrize(
    "rows",
    [
        ["event,q_0.1,q_0.9,outcome", "a,-1,3,2", "b,2,4.5,5", "Total,1,7.5,7"],
        ["event;q_0.1;q_0.9", "AVERAGE:;1,67;3,75", "a;1,333;3", "b;2;4,5"],
        ["event,probability", "a,30%", "b,45%", "Sum,75%"],
        ["event,p_x,p_y", "a,0.2,0.8", "b,0.4,0.6", "Mean,0.3,0.7"],
    ],
)
def test_a_row_that_sums_up_the_others_is_no_event(ledger, rows):
    with pytest.raises(InvalidInput, match="sums up the other rows"):
        ledger.import_(sheet(*rows), history=True)
    ledger.import_(sheet(*rows), history=True, skip_invalid=True)
    assert sorted(ledger.forecasts()["event"]) == ["a", "b"]


def test_a_total_that_is_forecast_in_its_own_right_is_an_event(ledger):
    parts = ["event,q_0.1,q_0.9", "a,1,3", "b,2,5"]
    ledger.import_(sheet(*parts, "Total,4,7"), as_="ann")
    ledger.import_(sheet(*parts, "Total,3,8"), as_="bob", rename={"Total": "All"})
    assert stored(ledger)["Total", "ann"] == {"0.1": "4", "0.9": "7"}
    assert stored(ledger)["All", "bob"] == {"0.1": "3", "0.9": "8"}


def test_an_exported_total_is_imported_again(ledger):
    for name, stated in {"a": "1..3", "b": "2..5", "Total": "3..8"}.items():
        ledger.add(name, stated)
    again = Ledger("again.db")
    again.import_(io.StringIO(ledger.export()), history=True)
    assert stored(again) == stored(ledger)


@pytest.mark.filterwarnings("error")
def test_the_largest_numbers_are_scored(ledger):
    rows = (f"e{n},s,2025-01-{n + 1:02},-1e50,{n % 2}e50" for n in range(30))
    ledger.import_(sheet("event,series,closes,q_0.5,outcome", *rows), history=True)
    ledger.report().html()
    assert sorted(set(ledger.losses()["wis"])) == pytest.approx([1e50, 2e50])
