import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.render.formats.csv import pieces


def cells(values):
    """A column's cells, as Python's own reader finds them."""
    text = "".join(pieces(pd.DataFrame({"n": range(len(values)), "x": values})))
    return [row[1] for row in csv.reader(io.StringIO(text, newline=""))][1:]


def test_each_kind_of_column(any_chunk_size):
    table = pd.DataFrame(
        {
            "=name": ["rain", None, 'say "a;b"', "é"],
            "loss": [0.1, np.nan, np.inf, -np.inf],
            "n": [1, -2, 3, 2**53 + 1],
            "late": [True, False, True, False],
            "rank": pd.array([1, None, 3, 4], dtype="Int64"),
            "mixed": ["void", -1.5, None, {"yes": 0.5, "no": 0.5}],
        }
    )
    assert "".join(pieces(table)).splitlines() == [
        "'=name,loss,n,late,rank,mixed",
        "rain,0.1,1,true,1,void",
        ",,-2,false,,-1.5",
        '"say ""a;b""",inf,3,true,3,',
        "é,-inf,9007199254740993,false,4,yes=0.5 no=0.5",
    ]


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t", "\r", "'=", "''+"])
@pytest.mark.parametrize("dtype", [object, "string"])
def test_no_text_becomes_a_formula(any_chunk_size, start, dtype):
    parts = (pd.Series(texts, dtype=dtype) for texts in (["plain"], ["", f"{start}1", "a=1", ""]))
    assert cells(pd.concat(parts, ignore_index=True)) == ["plain", "", f"'{start}1", "a=1", ""]


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_times_keep_their_offsets(any_chunk_size, unit):
    utc = ["2026-10-25 00:30:00.0", "2026-10-25 01:30:00.0", None, "2026-01-01 00:00:00.25", "1800-01-01 12:00:00.0"]
    times = pd.Series(pd.to_datetime(utc, utc=True)).dt.as_unit(unit)
    assert cells(times[:4].dt.tz_convert("Europe/London")) == [
        "2026-10-25T01:30:00+01:00",
        "2026-10-25T01:30:00+00:00",
        "",
        "2026-01-01T00:00:00.250000+00:00",
    ]
    assert cells(times[4:].reset_index(drop=True)) == ["1800-01-01T12:00:00+00:00"]


@given(st.lists(st.floats(allow_nan=False)))
def test_numbers_read_back_exactly(values):
    assert list(map(float, cells(np.array(values)))) == values
