"""What must hold for any ledger. The examples are seeded."""

import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import sheet
from ledger import InvalidInput, Ledger, TooLate

quick = settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Ledger(Path(folder) / "scratch.db")


def matches(seed):
    random = np.random.default_rng(seed)
    events = pd.DataFrame(
        {
            "event": range(30),
            "closes": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(12, size=30), unit="D"),
            "series": random.choice(["x", "y"], 30),
            "outcome": random.choice(["a", "b", "c"], 30),
        }
    )
    rows = pd.concat([events.assign(forecaster=name) for name in ("one", "two")], ignore_index=True)
    return rows.join(pd.DataFrame(random.dirichlet([2, 2, 2], 60), columns=["p_a", "p_b", "p_c"]))


@quick
@given(st.integers(0, 10**6), st.permutations(["p_a", "p_b", "p_c"]))
def test_row_order_and_outcome_order_change_no_score(seed, order):
    rows = matches(seed)
    shuffled = rows.sample(frac=1, random_state=seed)
    with scratch() as plain, scratch() as mixed:
        plain.import_(rows, history=True)
        mixed.import_(shuffled[:25][[*rows.columns[:5], *order]], shuffled[25:], history=True)
        for table in ("scores", "groups", "spread"):
            pd.testing.assert_frame_equal(getattr(plain.report(), table), getattr(mixed.report(), table), atol=1e-10)


@quick
@given(st.integers(0, 10**6), st.integers(2, 11))
def test_no_later_outcome_changes_an_earlier_baseline(seed, day):
    rows, until = matches(seed), f"2024-01-{day:02}"
    changed = rows.assign(outcome=rows["outcome"].where(rows["closes"] < until, "c"))
    with scratch() as first, scratch() as second:
        baselines = []
        for ledger, table in ((first, rows), (second, changed)):
            ledger.import_(table, history=True)
            losses = ledger.losses(until=until)
            baselines.append(
                losses[(losses["cutoff"] < until) | (losses["outcome"] == "c")].set_index("entry")["frequency_brier"]
            )
        assert list(baselines[0]) == list(baselines[1][baselines[0].index])


NAMES, HOURS = st.sampled_from("abc"), st.integers(-3, 3)
STEPS = st.one_of(
    st.tuples(st.sampled_from(["add", "add", "add closing", "import", "history"]), NAMES, HOURS),
    st.tuples(st.sampled_from(["resolve", "resolve at", "void", "unresolve", "move"]), NAMES, HOURS),
    st.tuples(st.just("join"), NAMES, NAMES),
    st.tuples(st.just("retract"), NAMES, st.integers(0, 3)),
    st.tuples(st.just("wait"), NAMES, st.integers(1, 2)),
)


def run(ledger, clock, steps):
    """Apply each command that the ledger will take. Every forecast has a value of its own."""
    for n, (step, name, value) in enumerate(steps, 1):
        p, when = n / 100, f"{value:+}h" if isinstance(value, int) else None
        row = sheet("event,probability,outcome", f"{name},{p},{'yes' if value == 3 else ''}")
        with suppress(InvalidInput, TooLate):
            match step:
                case "add" | "add closing":
                    ledger.add(name, p, closes=when if step != "add" else None)
                case "import" | "history":
                    ledger.import_(row, history=step == "history")
                case "resolve" | "resolve at":
                    ledger.resolve(name, n % 2, at=when if step != "resolve" else None, correct=True, reason="r")
                case "void" | "unresolve":
                    getattr(ledger, step)(name, reason="r")
                case "move":
                    ledger.event(name, closes=when, reason="r")
                case "join":
                    ledger.event(name, same_as=value, reason="r")
                case "retract":
                    ledger.retract(len(ledger.log()) - value, reason="r")
                case "wait":
                    clock.advance(value)


@settings(quick, max_examples=50)
@given(st.lists(STEPS, min_size=10, max_size=30), st.sampled_from([0, 1]))
def test_no_sequence_of_commands_gets_a_late_forecast_scored(clock, steps, tick):
    clock.set("2027-01-04 12:00")
    clock.tick = tick
    with scratch() as ledger, scratch() as other:
        run(ledger, clock, [("add", "a", 0), *steps, *(("resolve", name, 0) for name in "abc")])
        losses = ledger.losses()
        records = [ledger.show(name) for name in ledger.list()["event"]]
        counted = {}
        for record, forecast in ((event, each) for event in records for each in event.forecasts):
            if forecast.status != "counts" or not record.outcome:
                continue
            counted[record.name, forecast.basis] = forecast.scores["brier"]
            if forecast.basis == "live":
                assert record.closes is None or forecast.recorded < record.closes
                assert forecast.recorded <= record.known
                if not record.aliases and "joined" not in " ".join(each.what for each in record.history):
                    outcomes = [each.write for each in record.history if each.what.startswith(("resolved", "voided"))]
                    assert forecast.write < min(outcomes)
        assert dict(
            zip(zip(losses["event"], losses["basis"], strict=True), losses["brier"], strict=True)
        ) == pytest.approx(counted)
        assert ledger.verify().findings == ()

        if records:
            clock.advance(1)
            other.import_(sheet(ledger.export()), history=True)
            ours, theirs = (list(each.losses(basis="merged").sort_values("event")["brier"]) for each in (ledger, other))
            assert ours == theirs
