"""The tables that the readers give, batch by batch."""

import csv
import io
import json
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from ledger import InvalidInput
from ledger.importing import sources
from ledger.importing.layout import Layout


def read(source, **options):
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    return sources.read(source, Layout(**options), lambda cells: len({"event", "probability"} & set(cells)))


def rows_of(table):
    """Each row's number and cells."""
    places = range(len(table.header))
    return [
        row
        for batch in table.batches(places)
        for row in zip(batch.rows.tolist(), *(batch.columns[place].to_pylist() for place in places), strict=True)
    ]


def saved(book):
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.fixture(params=[1, 3, 100_000])
def any_batch_size(request, monkeypatch):
    monkeypatch.setattr("ledger.importing.table.BATCH_ROWS", request.param)
    monkeypatch.setattr("ledger.importing.readers.json_rows._BLOCK_CHARACTERS", request.param)


@pytest.mark.parametrize("seed", range(40))
def test_csv_rows_keep_their_cells_and_line_numbers(any_batch_size, seed):
    draw = random.Random(seed)
    separator, end = draw.choice(",;\t|"), draw.choice(["\n", "\r\n", "\r"])
    words = ["a", "", "Köln", "NA", "007", 'say "hi"', f"x{separator}y", *["two\nlines", "c\rr", "w\r\n"] * (seed % 2)]
    text, expected, too_long = f"Title{end}{separator.join(['event', 'probability', 'note'])}{end}", [], 0
    for _ in range(12):
        cells = draw.choices(words, k=draw.choice([3, 3, 3, 0, *[2, 4] * (seed % 3 == 0)]))
        line, written = len(text.splitlines()) + 1, io.StringIO()
        csv.writer(written, delimiter=separator).writerow(cells)
        text += written.getvalue().removesuffix("\r\n") + end
        if any(cells[3:]):
            too_long += 1
        elif cells:
            expected.append((line, *[*cells, ""][:3]))
    table = read(text.encode())
    assert rows_of(table) == rows_of(table) == expected
    assert sum(reason.rows for reason in table.problems.by_code.values()) == too_long


@pytest.mark.parametrize("bad", ['"b,0.5\nc,0.5', '"b"x,0.5', 'b,"0.5'])
def test_a_stray_quote_names_its_line(any_batch_size, bad):
    with pytest.raises(InvalidInput, match="line 3 has a quote"):
        rows_of(read(f"event,probability\na,0.5\n{bad}".encode()))


def test_a_quote_after_a_space_or_inside_a_word(any_batch_size):
    assert rows_of(read(b'event, probability\n5" nail, "0,5"\nb, 1\n')) == [(2, '5" nail', "0,5"), (3, "b", "1")]


def test_a_legacy_letter_far_down_a_file():
    data = ("event,probability\n" + "a,0.5\n" * 200_000 + "Köln,0.5\n").encode("cp1252")
    assert rows_of(read(data))[-1] == (200_002, "Köln", "0.5")


@pytest.mark.parametrize("form", ["lines", "array", "indented"])
def test_sparse_json(any_batch_size, form):
    items = [{"event": "é", "p": {"a": 0.5}}, {"event": 12345678901234567}, {"p": {"b": 1}, "event": None}]
    text = {"lines": "\n".join(map(json.dumps, items)), "array": json.dumps(items)}.get(form)
    table = read((text or json.dumps(items, indent=1)).encode())
    assert table.header == ["event", "p_a", "p_b"]
    assert rows_of(table) == [(1, "é", "0.5", ""), (2, "12345678901234567", "", ""), (3, "", "", "1")]


@pytest.mark.parametrize(
    "text", ['{"a": 1}\n\n{"a": }\n{"a": 1}', '[{"a": 1},\n{"a": 1}\n{"a": 1}]', '[{"a": 1}\n]\n]']
)
def test_bad_json_names_its_line(any_batch_size, text):
    with pytest.raises(InvalidInput, match="line 3 is not JSON"):
        read(text.encode())


@pytest.mark.parametrize("stray", ["", "this sheet", "another sheet"])
def test_a_sheet_keeps_its_row_numbers_whatever_lies_in_a_far_corner(any_batch_size, stray):
    book = openpyxl.Workbook()
    cells = {"C3": "event", "E3": "probability", "C4": 1234567890123456, "E4": 0.5, "C900": "b", "E900": 1}
    for place, value in cells.items():
        book.active[place] = value
    if stray:
        (book.active if stray == "this sheet" else book.create_sheet())["XFD1048576"] = "x"
    rows = [(row[0], row[1], row[-1]) for row in rows_of(read(saved(book))) if any(row[1:])]
    assert rows == [(4, "1234567890123456", "0.5"), (900, "b", "1")]


def test_the_limit_on_a_sheets_cells(monkeypatch):
    monkeypatch.setattr("ledger.core.limits.SHEET_CELLS", 8)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["B2"] = book.active["C3"] = "x"
    with pytest.raises(InvalidInput, match="9 cells; the limit is 8"):
        read(saved(book))


NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
TYPED = {
    "float32": (pd.Series([0.7, np.nan], dtype="float32"), [0.7, None]),
    "float16": (pd.Series([0.7, np.nan], dtype="float16"), [0.7, None]),
    "nullable float32": (pd.Series([0.1, None], dtype="Float32"), [0.1, None]),
    "nullable integer": (pd.Series([2**60 + 1, None], dtype="Int64"), [2**60 + 1, None]),
    "unsigned": (pd.Series([2**63, 1], dtype="uint64"), [str(2**63), "1"]),
    "nullable boolean": (pd.Series([True, None], dtype="boolean"), [True, None]),
    "category": (pd.Series(["a", None], dtype="category"), ["a", ""]),
    "float32 category": (pd.Series([0.7, None], dtype="float32").astype("category"), [0.7, None]),
    "string": (pd.Series(["007", None], dtype="string"), ["007", ""]),
    "objects": (pd.Series([1, 0.5], dtype=object), [1.0, 0.5]),
    "nothing": (pd.Series([None, None]), ["", ""]),
    "decimal": (pd.Series([Decimal("0.25"), None]), ["0.25", ""]),
    "date": (pd.Series([date(2024, 3, 1), None]), [date(2024, 3, 1), None]),
    "time": (pd.Series([time(15), None]), ["15:00:00", ""]),
    "zoned": (pd.Series([NOON, None]).dt.tz_convert("Asia/Tokyo").dt.as_unit("ns"), [NOON, None]),
    "period": (pd.Series(["2024-03", None], dtype="period[M]"), ["2024-03", ""]),
    "list": (pd.Series([["a", "b, c"], None]), ['a,"b, c"', ""]),
}


@pytest.mark.parametrize(("series", "expected"), TYPED.values(), ids=TYPED)
@pytest.mark.parametrize("as_parquet", [False, True])
def test_typed_columns(any_batch_size, series, expected, as_parquet):
    frame = pd.DataFrame({"x.y": series, "x": 1})
    assert [row[1] for row in rows_of(read(frame.to_parquet() if as_parquet else frame))] == expected


def test_objects_of_several_kinds_each_keep_their_meaning():
    cells = [True, 1, "70%", NOON.astimezone(timezone(timedelta(hours=9))), datetime(2024, 3, 1, 9), np.nan]
    assert [row[1] for row in rows_of(read(pd.DataFrame({"x": cells})))] == [
        *("True", "1", "70%", "2024-03-01T21:00:00+09:00", "2024-03-01T09:00:00", "")
    ]


@pytest.mark.parametrize("index", [pd.RangeIndex(10, 14, 2, name="event"), pd.Index([10, 12], name="event")])
@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_named_index_is_a_column(any_batch_size, index, as_parquet):
    frame = pd.DataFrame({"probability": [0.1, 0.2]}, index=index)
    table = read(frame.to_parquet() if as_parquet else frame)
    place = table.require("event")
    assert [cell for batch in table.batches([place]) for cell in batch.columns[place].to_pylist()] == [10, 12]


def test_reading_a_file_does_not_load_pandas():
    book = openpyxl.Workbook()
    book.active.append(["name", "q"])
    book.active.append(["a", 0.5])
    book.save("f.xlsx")
    Path("f.csv").write_text('name,q\n"a",0.5\n')
    Path("f.json").write_text('{"name": "a", "q": 0.5}')
    columns = {"name": ["a", None], "q": pa.array([0.5, None], pa.float32())}
    pyarrow.parquet.write_table(pa.table(columns), "f.parquet")
    program = """if True:
        import sys
        from ledger.importing import sources, layout
        for name in ("f.csv", "f.json", "f.xlsx", "f.parquet"):
            assert list(sources.read(name, layout.Layout(wide_questions=True), len).batches([0, 1, 2]))
            assert "pandas" not in sys.modules, name
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def answers(text, **options):
    table = read(text.encode(), wide_questions=True, **options)
    places = [table.header.index(name) + 1 for name in ("forecaster", "event", "probability")]
    return table, [(row[0], *(row[place] for place in places)) for row in rows_of(table)]


@pytest.mark.parametrize(
    ("header", "own"),
    [
        ("Timestamp,Email Address,Score,Your name:", "2026-01-01 10:00,{0}@example.org,0 / 0,{0}"),
        (
            "ID,Start time,Completion time,Email,Name,Points - Rain?,Name2",
            "1,2026-01-01 09:00,2026-01-01 10:00,anonymous,,,{0}",
        ),
    ],
    ids=["Google", "Microsoft"],
)
def test_a_forms_own_columns_are_no_questions(any_batch_size, header, own):
    lines = [f"{header},Rain?,Score over 3?", own.format("ann") + ",70%,20%", own.format("bob") + ", ,40%"]
    table, rows = answers("\n".join(lines))
    assert rows == [(2, "ann", "Rain?", "70%"), (2, "ann", "Score over 3?", "20%"), (3, "bob", "Score over 3?", "40%")]
    assert {row[table.require("published") + 1] for row in rows_of(table)} == {"2026-01-01 10:00"}


def test_a_form_never_mixes_people_up():
    with pytest.raises(InvalidInput, match="two addresses"):
        answers("Name,Email,Rain?\nAnn,a@example.org,0.1\nann,b@example.org,0.9")
    with pytest.raises(InvalidInput, match="who answered"):
        answers("Timestamp,Rain?\n2026-01-01,0.1")
    table, rows = answers("Name,Rain?\nann,0.1\n,0.9\n,")
    assert (rows, table.problems.by_code["no_forecaster"].rows) == ([(2, "ann", "Rain?", "0.1")], 1)


@pytest.mark.parametrize(
    ("days", "seasons"),
    [
        (["16/08/2024", "25/05/25", "01/08/2025"], ["2024/25", "2024/25", "2025/26"]),
        (["09/08/2019", "26/07/2020"], ["2019/20", "2019/20"]),
        (["01/08/2020", "16/05/2021"], ["2020/21", "2020/21"]),
        (["07/08/99"], ["1999/00"]),
    ],
)
def test_a_football_season_follows_from_the_dates(days, seasons):
    table = read("\n".join(["Div,Date", *(f"S1,{day}" for day in days)]).encode(), adapter="football-data")
    assert [row[-1] for row in rows_of(table)] == seasons
