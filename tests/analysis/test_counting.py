"""Which forecast counts, held to a plain model of docs/methods.md that shares no code with the product."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ledger import Ledger

START = pd.Timestamp("2027-01-04 12:00", tz="UTC")
CLOSE, END = 600, 900
"""In minutes from the start."""


@dataclass
class Question:
    """An event, whose forecasts are each a minute (None if undated), whether it is live, and a chance."""

    has_close: bool
    series: str
    known: int
    void: bool
    forecasts: list = field(default_factory=list)


def counts(question, questions, pick, live):
    """The chance that is scored on one basis, or None."""
    in_time = [
        (minute, chance)
        for minute, is_live, chance in question.forecasts
        if is_live == live and (minute is None or minute < question.known)
    ]
    dated = sorted((forecast for forecast in in_time if forecast[0] is not None), key=lambda forecast: forecast[0])
    in_order = dated + [forecast for forecast in in_time if forecast[0] is None]
    if question.void or not in_order:
        return None
    if pick == "first":
        return in_order[0][1]
    decided_early = any(
        other.series == question.series and other.has_close and not other.void and other.known < CLOSE
        for other in questions
    )
    if pick is None and dated and (decided_early or not question.has_close):
        return [chance for minute, chance in dated if minute <= dated[0][0] + 60][-1]
    return in_order[-1][1]


def at(minute):
    return START + pd.Timedelta(minutes=minute)


MINUTES = st.sampled_from([0, 30, 60, 61, 200, 400, 599])
QUESTIONS = st.builds(
    Question,
    st.booleans(),
    st.sampled_from(["", "a"]),
    st.sampled_from([100, 500, 600, 700]),
    st.integers(0, 5).map(lambda n: n == 0),
)
FORECASTS = st.tuples(st.integers(0, 2), st.one_of(MINUTES, st.none()), st.booleans())


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(QUESTIONS, min_size=3, max_size=3), st.lists(FORECASTS, min_size=4, max_size=12))
def test_reports_and_show_score_the_forecast_that_the_methods_name(clock, questions, forecasts):
    clock.tick = 0
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder, "model.db"))
        clock.set(f"{START:%Y-%m-%d %H:%M}")
        closes = [at(CLOSE) if question.has_close else None for question in questions]
        ledger.import_(
            pd.DataFrame(
                {"event": range(3), "closes": closes, "series": [q.series for q in questions], "outcomes": "yes,no"}
            )
        )
        numbered = [
            (number, minute, live and minute is not None, n / 100)
            for n, (number, minute, live) in enumerate(forecasts, 1)
        ]
        for number, minute, _, chance in sorted((row for row in numbered if row[2]), key=lambda row: row[1]):
            clock.set(f"{at(minute):%Y-%m-%d %H:%M}")
            ledger.add(number, chance)
            questions[number].forecasts.append((minute, True, chance))
        clock.set(f"{at(END):%Y-%m-%d %H:%M}")
        for number, minute, _, chance in (row for row in numbered if not row[2]):
            published = None if minute is None else at(minute)
            ledger.import_(
                pd.DataFrame({"event": [number], "probability": chance, "published": published}), history=True
            )
            questions[number].forecasts.append((minute, False, chance))
        for number, question in enumerate(questions):
            ledger.resolve(number, "yes", at=at(question.known))
            if question.void:
                ledger.void(number, reason="abandoned")

        for pick in ("first", "last", None):
            expected = {
                (str(number), basis): chance
                for number, question in enumerate(questions)
                for basis in ("live", "history")
                if (chance := counts(question, questions, pick, basis == "live"))
            }
            assert ledger.losses(pick=pick).set_index(["event", "basis"])["probability"].to_dict() == expected
        shown = {
            (record.name, forecast.basis): forecast.probabilities["yes"]
            for record in map(ledger.show, range(3))
            for forecast in record.forecasts
            if forecast.status == "counts" and record.outcome
        }
        assert shown == expected
