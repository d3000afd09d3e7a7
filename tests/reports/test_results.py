"""Reports are plain data, made the same way whatever the interface or the thread."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from helpers import LEAGUE, brier, series
from ledger import Ledger
from ledger.analysis.options import ReportOptions
from ledger.cli import cli
from ledger.operations import report as requests


@pytest.fixture
def league(ledger):
    ledger.import_(LEAGUE, history=True, ordered=True)
    ledger.add("washed out", 0.9, as_="elo", note="a hunch")
    ledger.void("washed out", reason="rain")
    return ledger


@pytest.mark.parametrize("name", ["report", "calibration", "accuracy", "audit"])
def test_a_report_outlives_its_ledger_and_can_be_pickled(league, name):
    report = getattr(league, name)()
    expected = [report.render(format) for format in ("table", "json", "html")]
    fresh = pickle.dumps(getattr(league, name)(as_of=None))
    league.close()
    Path(league.location).unlink()
    for copy in (report, pickle.loads(pickle.dumps(report))):
        assert [copy.render(format) for format in ("table", "json", "html")] == expected
    assert "<table" in pickle.loads(fresh).html()


def test_reports_in_threads_equal_those_made_alone(league, clock):
    clock.tick = 0
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda _: (league.report().html(), gc.isenabled()), range(4)))
    assert pages == [(league.report().html(), True)] * 4


@pytest.mark.parametrize(
    ("command", "request_type"),
    [
        ("report", requests.SkillRequest),
        ("check", requests.CheckRequest),
        ("audit", requests.AuditRequest),
        ("rank", requests.RankRequest),
        ("misses", requests.MissesRequest),
        ("accuracy", requests.AccuracyRequest),
        ("calibration", requests.GroupedRequest),
        ("forecasts", ReportOptions),
        ("losses", ReportOptions),
    ],
)
def test_a_commands_options_are_its_requests_fields(command, request_type):
    options = {option.name for option in cli.commands[command].params} - {
        "format",
        "output",
        "table",
        "title",
        "notes",
        "open",
    }
    assert options == {field.name for field in fields(request_type)}
    assert all(name in getattr(Ledger, command).__doc__ for name in options)


def test_a_baseline_can_stand_on_either_side(ledger):
    ledger.import_(series([1, 1, 1, 0], me=[0.8, 0.8, np.nan, 0.8]), history=True)
    # Past frequency says 1/2, 3/4, 5/6 and 7/8.
    row = brier(ledger.compare("frequency", "uniform"), forecaster="frequency", basis="computed")
    assert (row["n"], row["score"]) == pytest.approx((4, (1 / 4 + 1 / 16 + 1 / 36 + 49 / 64) / 4))
    one_way, other_way = (
        brier(ledger.compare("me", "frequency"), "frequency"),
        brier(ledger.compare("frequency", "me"), "me"),
    )
    assert (other_way["n"], other_way["gain"]) == pytest.approx((3, -one_way["gain"]))
    assert set(ledger.rank(as_=["me", "uniform"])["forecaster"]) == {"me", "uniform"}
    assert "uniform" in ledger.report(as_=["me", "uniform"]).html()
