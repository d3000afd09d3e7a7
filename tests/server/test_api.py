"""The JSON API, as a program in any language meets it."""

import gzip
import io
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from helpers import sheet
from ledger import InvalidInput, Ledger
from ledger.importing import unpacked_size
from ledger.server import settings


def test_a_forecast_is_answered_with_its_time_and_the_checkpoint_after_it(league):
    league.local.ask("rain", closes="+1d")
    receipt = league.client("ann").post("/api/add", json={"event": "rain", "probability": 0.7}).json()
    assert receipt["forecast"]["forecaster"] == "ann"
    assert receipt["forecast"]["values"] == {"yes": 0.7}
    assert receipt["forecast"]["recorded"] == league.local.show("rain").forecasts[0].recorded.isoformat()
    assert receipt["checkpoint"] == vars(league.local.checkpoint())


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b'{"event": "rain", "probability": "70%"}', 200, "0.7"),
        (b'{"event": "rain", "probability": 0.7, "as": "bob"}', 403, "another's name"),
        (b'{"event": "past", "probability": 0.7}', 409, "late"),
        (b'{"event": "rain", "chance": 0.7}', 422, "no argument"),
        (b'{"probability": 0.7}', 422, "is missing"),
        (b'{"event": "rain", "probability": [0.7]}', 422, "wrong kind"),
        (b'{"event": "rain", "probability": true}', 422, "wrong kind"),
        (b'{"event": "rain", "probability": NaN}', 422, "not JSON"),
        (b'{"event": "rain\\ud800", "probability": 0.7}', 422, "not JSON"),
        (b'{"event": "rain", "probability": 0.7, "note": "\\u0000"}', 422, "note"),
        (b"[" * 100_000, 422, "not JSON"),
        (b" " * (settings.BODY_BYTES + 1), 413, "4 MB"),
    ],
    ids=range(12),
)
def test_a_body_needs_no_content_type_and_a_bad_one_gets_its_cause(league, body, status, words):
    league.local.ask("rain", closes="+1d"), league.local.ask("past"), league.local.resolve("past", "yes")
    response = league.client("ann").post("/api/add", content=body)
    assert response.status_code == status
    assert words in str(response.json())
    assert league.local.status().live == (status == 200)


def test_an_undo_says_what_its_sender_saw(league):
    league.local.ask("rain", closes="+1d")
    ann = league.client("ann")
    first, second = (ann.post("/api/add", json={"event": "rain", "probability": p}).json()["write"] for p in (0.7, 0.1))
    assert ann.post("/api/undo", json={}).status_code == 422
    assert ann.post("/api/undo", json={"last_write": 99}).status_code == 422
    undone, repeated = (ann.post("/api/undo", json={"last_write": second}).json() for _ in range(2))
    assert (undone["target"], repeated["target"], repeated["write"]) == (second, second, None)
    assert ann.post("/api/undo", json={"last_write": undone["write"]}).json()["target"] == first


REPORTS = {
    "report?by=series&against=uniform&against=bob": "report --by series --against uniform --against bob",
    "compare?a=ann&b=bob": "compare ann bob",
    "rank?missing=uniform&min_events=1": "rank --missing uniform --min-events 1",
    "calibration?as=ann": "calibration --as ann",
    "accuracy?threshold=0.3": "accuracy --threshold 0.3",
    "misses?limit=1&clip=0.01": "misses --limit 1 --clip 0.01",
    "losses?where=series=s&common=true": "losses --where series=s --common",
    **{name: name for name in ("forecasts", "audit", "check", "list", "log", "members")},
    "show?event=@1": "show @1",
}


def test_reads_give_the_json_of_the_command_line(league, cli):
    league.local.import_(sheet("event,forecaster,probability", "a,ann,0.7", "a,bob,0", "b,ann,0.6"), series="s")
    league.local.import_(sheet("event,outcome", "a,yes", "b,no"))
    for path, line in REPORTS.items():
        assert league.client("olga").get(f"/api/{path}").json() == cli.json(line, exits=int(line == "check")), path


def test_a_visitor_learns_nothing_of_an_open_question(public_league):
    local, visitor = public_league.local, public_league.client()
    local.add("closed", 0.7), local.resolve("closed", "yes")
    local.ask("secret", outcomes="secret-a,secret-b", title="secret", series="secret", tag={"secret": "secret"})
    allowed = ["rank", "report", "calibration", "accuracy", "misses", "losses", "check", "checkpoint", "me"]
    for path in (*allowed, "compare?a=me&b=uniform", "show?event=closed", "bundle?event=closed"):
        response = visitor.get(f"/api/{path}")
        assert (response.status_code, "secret" in response.text) == (200, False), path
    refused = ["forecasts", "audit", "record", "list", "log", "status", "digest", "calendar", "members", "bundle"]
    guesses = [f"{name}?event={event}" for name in ("show", "bundle", "similar") for event in ("secret", "secrett")]
    searches = ["rank?where=secret", "report?by=secrett", "accuracy?positive=x", "complete?what=event"]
    answers = {
        (response.status_code, response.text)
        for path in (*refused, *guesses, *searches)
        for response in [visitor.get(f"/api/{path}")]
    }
    assert [status for status, _ in answers] == [401]


ROWS = b"event,probability\nrain,0.7\n"


def upload(league, data, query="", name="a.csv", person="olga"):
    return league.client(person).post(f"/api/import{query}", files={"file": (name, data)})


def test_no_import_names_a_file_of_the_server(league, tmp_path):
    (tmp_path / "mine.toml").write_text("percent = true")
    (tmp_path / "secret.csv").write_bytes(b"event,probability\nsecret,0.7\n")
    olga = league.client("olga")
    for query in (f"?layout={tmp_path}/mine.toml", "?layout=mine.toml", "?sources=secret.csv"):
        assert upload(league, ROWS, query).status_code == 422
    for form in ({"file": "secret.csv"}, {"options": '{"layout": "mine.toml"}'}, {"layout_file": "mine.toml"}):
        assert olga.post("/api/import", data=form, files={"file": ("a.csv", ROWS)}).status_code == 422
    assert olga.get("/api/bundle?checkpoint=secret.csv").json()["message"].endswith("holds no checkpoint.")
    assert olga.get("/api/checkpoint?output=new.txt").status_code == 422
    for name in ("../escaped.csv", str(tmp_path / "secret.csv")):
        assert upload(league, ROWS, name=name).json()["preview"][0]["event"] == "rain"
    assert not (tmp_path.parent / "escaped.csv").exists()


def test_an_upload_is_refused_before_it_is_read(league):
    with closing(HTTPConnection("127.0.0.1", league.site.settings.port, timeout=60)) as connection:
        headers = {"Authorization": f"Bearer {league.tokens['ann']}", "Content-Length": "9000"}
        connection.request("POST", "/api/import?history=true", headers=headers)  # The body never comes.
        assert connection.getresponse().status == 403
    assert upload(league, ROWS + b"\n" * settings.BODY_BYTES).status_code == 200
    with Path("huge.csv").open("wb") as file:
        file.truncate(settings.UPLOAD_BYTES)
    with pytest.raises(InvalidInput, match="200 MB for an import"):
        Ledger(league.url, token=league.tokens["olga"]).import_("huge.csv")


def zipped(members):
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def parquet(events):
    table = pa.table({"event": events, "probability": np.full(len(events), 0.5)})
    pyarrow.parquet.write_table(table, file := io.BytesIO(), compression="zstd", store_schema=False)
    return file.getvalue()


def workbook(cells, texts=""):
    sheet_xml = f'<worksheet><dimension ref="A1:B2"/><sheetData>{cells}</sheetData></worksheet>'
    return zipped({"xl/workbook.xml": "", "xl/worksheets/sheet1.xml": sheet_xml, "xl/sharedStrings.xml": texts})


MANY = ROWS * 100_000
SWELLING = {
    "gzip": lambda: gzip.compress(MANY),
    "a zip in a zip in a gzip": lambda: gzip.compress(zipped({"a.zip": zipped({"a.csv": MANY})})),
    "many rows of Parquet": lambda: parquet(np.zeros(500_000, np.int8)),
    "one long text in Parquet": lambda: parquet(pa.DictionaryArray.from_arrays([0] * 5_000, ["x" * 1_000])),
    "a far cell": lambda: workbook('<row r="1"><c r="A1"/></row><row r="90000"><c r="ZZ90000"/></row>'),
    "one long text in a sheet": lambda: workbook('<c t="s"><v>0</v></c>' * 500, f"<si><t>{'x' * 9_000}</t></si>"),
}


@pytest.mark.parametrize("kind", SWELLING)
def test_a_small_upload_that_unpacks_to_something_huge_is_refused(league, monkeypatch, kind):
    monkeypatch.setattr(unpacked_size, "LEAST_BYTES", 2**20)
    assert upload(league, SWELLING[kind](), person="ann").json()["code"] == "unpacks_too_large"


def test_packed_tables_are_read(league):
    pd.read_csv(io.BytesIO(ROWS)).to_excel(book := io.BytesIO(), index=False)
    for data in (gzip.compress(ROWS), zipped({"a.csv": ROWS}), parquet(["rain"]), book.getvalue()):
        assert upload(league, data, "?dry_run=true").json()["live"] == 1
    for data in (gzip.compress(ROWS)[:-9], zipped({"a.csv": ROWS})[:40], parquet(["rain"])[:-9]):
        assert upload(league, data).status_code == 422


@pytest.mark.parametrize("encoding", ["idna", "undefined", "%00"])
def test_a_codec_that_cannot_read_text_is_no_encoding(league, encoding):
    assert "is not an encoding" in upload(league, ROWS, f"?encoding={encoding}").json()["message"]


def test_no_name_starts_with_nul(league):
    assert league.client("ann").get("/api/complete?what=event&start=%00").status_code == 422


def test_a_client_of_another_version_writes_nothing(league):
    response = league.client("olga").post("/api/ask", json={"event": "rain"}, headers={"Ledger-Api": "0"})
    assert (response.json()["code"], league.local.status().events) == ("other_version", 0)
