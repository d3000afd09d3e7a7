"""The Python API takes the values that a pandas user has in hand, or says that it cannot."""

import inspect
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from helpers import brier, series
from ledger import InvalidInput, Ledger, LedgerError


@pytest.mark.parametrize("missing", [np.nan, pd.NA, pd.NaT, np.float32("nan"), np.datetime64("NaT", "s")])
def test_a_missing_value_is_not_given(ledger, missing):
    details = dict.fromkeys(("title", "series", "cluster", "note", "closes", "published", "ordered", "as_"), missing)
    ledger.add("e", 0.9, tag={"k": missing, "kept": 1.0}, **details)
    ledger.event("e", title="t", tag={"kept": missing}, series=missing)
    record = ledger.show("e")
    assert (record.series, record.cluster, record.closes, record.ordered) == ("", "", None, False)
    assert (record.tags, record.forecasts[0].forecaster, record.forecasts[0].note) == ({"kept": "1"}, "me", "")
    for call in (
        lambda: ledger.add(missing, 0.5),
        lambda: ledger.add("e", missing),
        lambda: ledger.resolve("e", missing),
    ):
        with pytest.raises(InvalidInput):
            call()


@pytest.mark.parametrize("value", [pd.Series([0.9]), pd.Series([0.9], index=[1]), [0.9], np.array([0.1, 0.9])])
def test_numbers_with_no_labels_are_no_forecast(ledger, value):
    with pytest.raises(InvalidInput, match="item"):
        ledger.add("e", value)


def test_numpy_and_pandas_values_mean_what_they_say(ledger):
    ledger.init(tz=ZoneInfo("Asia/Tokyo"))
    write = ledger.add(np.int64(7), np.array(0.9), closes=np.timedelta64(2, "h"), ordered=np.False_).write
    assert ledger.show(7.0).closes - datetime(2027, 1, 4, 14, tzinfo=UTC) < timedelta(seconds=1)
    assert ledger.retract(np.int64(write), reason=np.str_("typo")).freed == 1
    ledger.import_(
        series([1, 0], a=[0.9, 0.2], b=[0.6, 0.6], c=[0.5, 0.5]).assign(tag_k=[1, 2] * 3), history=np.True_, tz=UTC
    )
    report = ledger.report(as_=pd.Series(["a", "b", "a"]), against=pd.Index(["uniform"]), where={"k": np.array([1])})
    assert (set(report.scores["forecaster"]), brier(report, forecaster="a")["score"]) == (
        {"a", "b"},
        pytest.approx(0.01),
    )
    assert len(ledger.misses(limit=np.int64(2), until=np.datetime64("2020-01-02"), clip=np.float32(0.01))) == 2


@pytest.mark.parametrize("options", [{"where": {"k": []}}, {"where": {"k": pd.Series([])}}, {"as_": []}])
def test_an_empty_filter_does_not_mean_everything(ledger, options):
    ledger.add("e", 0.5, tag="k")
    with pytest.raises(InvalidInput, match="at least one"):
        ledger.report(**options)


AWKWARD = [
    np.int64(2),
    np.nan,
    pd.NA,
    pd.Series(["a", "b"]),
    pd.DataFrame({"a": [1]}),
    ZoneInfo("UTC"),
    b"a",
    {1: 2},
    object(),
]
REQUIRED = {"event": "e", "outcome": "yes", "reason": "r", "write": 2, "a": "me", "b": "other", "what": "event"}
REQUIRED |= {"name": "ann", "text": "t", "output": "bundle", "target": "copy.db"}
REPORT_OPTIONS = [
    "as_",
    "where",
    "since",
    "until",
    "basis",
    "common",
    "pick",
    "lead",
    "as_of",
    "matured",
    "clip",
    "brier_scale",
]


@pytest.mark.parametrize(
    "name",
    [name for name in dir(Ledger) if inspect.isfunction(getattr(Ledger, name)) and name[0] != "_" and name != "serve"],
)
def test_no_argument_raises_a_raw_error(ledger, name):
    ledger.add("e", 0.5)
    method = getattr(ledger, name)
    parameters = inspect.signature(method).parameters
    named = {key: spec for key, spec in parameters.items() if spec.kind not in (spec.VAR_KEYWORD, spec.VAR_POSITIONAL)}
    valid = {key: REQUIRED[key] for key, spec in named.items() if spec.default is spec.empty}
    valid |= {"probability": 0.5} if name == "add" else {}
    sources = [pd.DataFrame({"event": ["e"], "probability": [0.5]})] if name == "import_" else []
    for argument in [*named, *(REPORT_OPTIONS if name == "losses" else ())]:
        for value in AWKWARD:
            with suppress(LedgerError):
                method(*sources, **valid | {argument: value})
    assert ledger.verify().ok
    assert not any(text in ledger.export(format="json") for text in ('"nan"', "<NA>", "dtype", "object at", "b'a'"))
