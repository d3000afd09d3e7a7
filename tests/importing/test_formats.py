"""Two forecasts, saved in every ordinary way, and the limits on what is read."""

import gzip
import io
import json
import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from helpers import brier, sheet
from ledger import InvalidInput

CLEAN = "event,probability,closes,outcome\nKöln,0.7,2024-03-25,yes\n007,0.2,2024-04-02,no\n"
FRAME = pd.DataFrame(
    {
        "event": ["Köln", "007"],
        "probability": [0.7, 0.2],
        "closes": pd.to_datetime(["2024-03-25", "2024-04-02"]),
        "outcome": [True, False],
    }
)
RECORDS = FRAME.assign(closes=FRAME["closes"].astype(str)).to_dict("records")
ROWS = [list(FRAME), ["Köln", 0.7, datetime(2024, 3, 25), True], ["007", 0.2, date(2024, 4, 2), 0]]


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(data)
    return data.getvalue()


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


FORMS = {
    "clean": CLEAN.encode(),
    "semicolons, Windows-1252": (
        "Event;Probability;Closes;Outcome\r\nKöln;0,7;25.03.2024;YES\r\n007;0,2;02.04.2024;No\r\n"
    ).encode("cp1252"),
    "tabs, UTF-16": ("event\tprobability\tcloses\toutcome\nKöln\t70%\t25 Mar 2024\t1\n007\t20%\t2-Apr-24\t0\n").encode(
        "utf-16"
    ),
    "title and empty rows": (
        "My forecasts, by event\n,,,\n event , probability ,closes,outcome,,\n"
        "Köln,.7,3/25/24,TRUE\n,,,\n\n007,2e-1,4/2/24,FALSE,,,\n"
    ).encode("utf-8-sig"),
    "old line ends": CLEAN.replace("\n", "\r").encode(),
    "Excel's separator line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "two files joined": (CLEAN.replace("007,", "event,probability,closes,outcome\n007,") + "late,NA,,N/A\n").encode(),
    "decomposed letters": CLEAN.replace("ö", "o\u0308").encode(),
    "JSON": json.dumps(RECORDS, indent=2).encode(),
    "JSON under a key": json.dumps({"rows": RECORDS}).encode(),
    "JSON Lines": "\n\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "xlsx": workbook(Notes=[["Read me"]], Data=[["A title"], [], *ROWS]),
    "Parquet": FRAME.to_parquet(),
    "gzip": gzip.compress(CLEAN.encode()),
    "ZIP": zipped(table=CLEAN),
    "xlsx in a ZIP": zipped(table=workbook(Data=ROWS)),
}


def assert_as_clean(ledger):
    assert brier(ledger.report())["score"] == pytest.approx(0.065, abs=1e-15)
    assert [ledger.show(name).closes for name in ("köln", "007")] == [date(2024, 3, 25), date(2024, 4, 2)]


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("source", ["file", "-"])
def test_ordinary_forms(cli, ledger, data, source):
    Path("file").write_bytes(data)
    cli(f"import {source} --history", input=data)
    assert_as_clean(ledger)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("event"),
        FRAME.astype({"probability": np.float32, "outcome": float}),
        FRAME.convert_dtypes(),
    ],
)
def test_data_frames(ledger, frame):
    ledger.import_(frame, history=True)
    assert_as_clean(ledger)


def test_the_tail_of_a_frame_keeps_its_own_text(ledger):
    frame = pd.DataFrame({"event": [f"e {n}" for n in range(40)], "forecaster": ["ann", "bob  b"] * 20})
    ledger.import_(frame.assign(probability=0.5)[36:])
    records = [ledger.show(f"@{n}") for n in range(1, 5)]
    expected = [("e 36", "ann"), ("e 37", "bob b"), ("e 38", "ann"), ("e 39", "bob b")]
    assert [(record.name, record.forecasts[0].forecaster) for record in records] == expected


def test_names_stay_text(ledger):
    assert (
        ledger.import_(sheet("event,probability", *(f"{name},0.4" for name in ("007", "7", "7.0", "NA", "1e5")))).events
        == 5
    )


def test_one_column_may_mix_offsets_and_fractions(ledger):
    times = ("2024-01-01T12:00:00Z", "2024-01-01 13:00:00.000+01:00", "1/1/2024 7:00 AM -0500", "2024-01-01 12:00:0")
    ledger.import_(sheet("event,closes", *(f"e{n},{time}" for n, time in enumerate(times))))
    assert ledger.list()["closes"].nunique() == 1


def test_nested_json(ledger):
    ledger.import_(sheet('{"event": 1, "p": {"a": 0.25, "b": 0.75}, "tags": {"k": "v"}, "outcome": null}'))
    assert (ledger.show("1").forecasts[0].probabilities, ledger.show("1").tags) == ({"a": 0.25, "b": 0.75}, {"k": "v"})


def test_percent(ledger):
    ledger.import_(sheet("event,probability", "a,70", "b,0.5", "c,20%"), percent=True)
    assert [each["yes"] for each in ledger.list()["forecast"]] == [0.7, 0.005, 0.2]
    with pytest.raises(InvalidInput, match="leave `percent` out"):
        ledger.import_(io.BytesIO(workbook(Data=ROWS)), percent=True, history=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["€ 1", "≥ 5%?", "→", "🙂"])
def test_symbols_in_a_short_file(ledger, name, encoding):
    ledger.import_(io.BytesIO(f"event,probability\n{name},0.17\n".encode(encoding)))
    assert ledger.show("@1").name == name


def test_another_encoding_is_named(ledger):
    data = "event,probability\nСпартак против Динамо в Москве,0.4\nЗенит против Локомотива,0.5\n".encode("cp1251")  # noqa: RUF001
    with pytest.raises(InvalidInput, match="encoding='utf-8'"):
        ledger.import_(io.BytesIO(data))
    ledger.import_(io.BytesIO(data), encoding="cp1251")
    assert ledger.show("@2").name == "Зенит против Локомотива"


def test_a_spreadsheet_error_is_not_an_empty_cell(ledger):
    with pytest.raises(InvalidInput, match=r"row 3.*#DIV/0!"):
        ledger.import_(io.BytesIO(workbook(Data=[["event", "probability"], ["a", "#N/A"], ["b", "#DIV/0!"]])))


def test_two_sheets_that_fit_need_a_choice(ledger):
    data = workbook(One=ROWS[:2], Two=ROWS)
    with pytest.raises(InvalidInput, match="`sheet`"):
        ledger.import_(io.BytesIO(data), history=True)
    assert ledger.import_(io.BytesIO(data), history=True, sheet="two").added == 2


@pytest.mark.parametrize("form", ["xlsx", "Parquet", "gzip", "ZIP", "JSON"])
def test_a_file_cut_short_is_an_error(ledger, form):
    with pytest.raises(InvalidInput, match="stream"):
        ledger.import_(io.BytesIO(FORMS[form][:-25]), history=True)


@pytest.mark.parametrize(
    "pack", [str.encode, lambda text: gzip.compress(text.encode()), lambda text: zipped(table=text)]
)
def test_the_limit_on_size_is_of_the_unpacked_file(ledger, monkeypatch, pack):
    monkeypatch.setattr("ledger.core.limits.FILE_BYTES", 5000)
    Path("big").write_bytes(pack(CLEAN + "\n" * 5000))
    with pytest.raises(InvalidInput, match="limit"):
        ledger.import_("big", history=True)


@pytest.mark.parametrize(
    "rows",
    [
        ["event,option,probability", *(f"a,{n},0.001" for n in range(1001))],
        ["event,probability,note", "a,0.5," + "x" * 100_001],
        ["event,probability,note", "a,0.5," + "x" * 300_000],
        ["event,probability" + "," * 5000],
        ["event,probability," + ",".join(f"tag_{n}" for n in range(201)), "a,0.5" + ",x" * 201],
    ],
)
def test_other_limits(ledger, rows):
    with pytest.raises(InvalidInput, match="limit"):
        ledger.import_(sheet(*rows))
