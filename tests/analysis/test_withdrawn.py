"""History that was withdrawn at its source."""

import pytest

from helpers import sheet
from ledger import Ledger

HEADER = "event,forecaster,probability,published,until,closes,outcome"
ROWS = [
    "q,left,0.1,2026-01-01,,2026-03-01,yes",
    "q,left,0.2,2026-01-10,2026-02-01,2026-03-01,yes",
    "q,returned,0.3,2026-01-01,2026-01-05,2026-03-01,yes",
    "q,returned,0.4,2026-02-20,,2026-03-01,yes",
    "q,stayed,0.5,2026-01-01,2026-03-02,2026-03-01,yes",
]


def take(ledger, *rows):
    ledger.import_(sheet(HEADER, *rows), history=True, map={"until": "until"})


def scored(ledger, **options):
    return {row.forecaster: row.probability for row in ledger.losses(**options).itertuples()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"returned": 0.4, "stayed": 0.5}),
        ({"pick": "first"}, {"left": 0.1, "returned": 0.3, "stayed": 0.5}),
        ({"lead": "40d"}, {"left": 0.2, "stayed": 0.5}),
    ],
)
def test_a_forecast_is_scored_only_if_it_stood_when_it_was_picked(ledger, options, expected):
    take(ledger, *ROWS)
    assert scored(ledger, **options) == expected


def test_withdrawing_hides_nothing_where_an_event_can_end_early(ledger):
    take(ledger, "q,ann,0.1,2026-01-01,2026-01-05,,yes")
    assert scored(ledger) == {"ann": 0.1}


def test_a_withdrawn_forecast_is_not_shared_and_is_no_reference(ledger):
    others = [f"r,{name},0.5,2026-01-01,,2026-03-01,yes" for name in ("left", "returned", "stayed")]
    take(ledger, *ROWS, *others)
    assert set(ledger.losses(common=True)["event"]) == {"r"}
    assert ledger.report(as_="stayed", against="left").counts["scored"] == 1


def test_a_withdrawal_that_a_later_file_adds_counts_and_is_exported(ledger, tmp_path):
    take(ledger, ROWS[1].replace("2026-02-01", ""), ROWS[4])
    assert scored(ledger) == {"left": 0.2, "stayed": 0.5}
    take(ledger, ROWS[1], ROWS[4])
    other = Ledger(tmp_path / "other.db")
    other.import_(sheet(ledger.export()), history=True)
    assert scored(ledger) == scored(other) == {"stayed": 0.5}
