"""A large record is read as columns. With tiny chunks, that must agree with reading it entry by entry."""

import random
import shutil
import sqlite3
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import pytest

from helpers import ROOT, sheet, tamper
from ledger import Ledger, LedgerError
from ledger.core.access import Actor
from ledger.core.entries import Declaration, Forecast, Resolution
from ledger.proof import bundle_reader
from ledger.proof.verify import Verifier

TEXTS = ["", "", "plain", "=1+1", "'-x", 'a "b", c', "Köln\\", '":']
NOTES = [*TEXTS, "two\nlines", "lone\rreturn", "odd\x1eseparator"]
TIMES = ["2024-03-01", "2024-03-02 10:00", "2027-01-04", "2027-01-04 18:00", "2027-02-01"]
ANSWERS = [0.3, {"yes": 0.4, "no": 0.6}, {"=a": 0.2, "b": 0.3, "c": 0.5}, "8..15"]
OUTCOMES = ["yes", "no", "=a", "-12"]


@contextmanager
def by_column(size, *, vouches=False):
    """Read every record as columns. If it `vouches`, going back to single entries fails the test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ledger.store.whole_record.CHUNK", size)
        patch.setattr("ledger.store.whole_record._SMALL_WRITE", 2)
        patch.setattr(bundle_reader, "LARGE", 0)
        patch.setattr(bundle_reader, "BLOCK_BYTES", 300 * size)
        if vouches:
            patch.setattr(Verifier, "check_write", lambda *_: pytest.fail("the columns left doubt"))
        yield


def fill(ledger, clock, draw, steps=45):
    ledger.init()
    for step in range(steps):
        number = draw.randrange(20)
        name, form = f"{TEXTS[number % len(TEXTS)]}e{number}", number % 4
        forecast = {"as_": draw.choice(["ann", "@bob"]), "note": draw.choice(NOTES) or None}
        details = {"title": draw.choice(TEXTS) or None, "tag": {draw.choice("kKm"): "v,"}, "closes": "2027-02-01"}
        rows = [
            f"h{step}-{n // 2},f{n % 2},0.{n + 1},2024-03-02,2024-02-{n + 1:02},{['', 'yes', 'no'][n // 2]}"
            for n in range(6)
        ]
        history = sheet("event,forecaster,probability,closes,published,outcome", *rows)
        with suppress(LedgerError):
            match draw.choice("aaaaaaaaorrrreihcnxjv"):
                case "a":
                    ledger.add(name, ANSWERS[form], **forecast, **(details if draw.random() < 0.2 else {}))
                case "o":
                    ledger.add(name, odds={"yes": 1.5, "no": 2.6}, devig="shin", **forecast)
                case "r":
                    at = draw.choice([None, None, "-1h", *TIMES])
                    ledger.resolve(name, OUTCOMES[form], at=at, note=forecast["note"])
                case "e":
                    ledger.event(f"bare{step}", **details)
                case "i":
                    ledger.import_(history, history=True)
                case "h":
                    ledger.import_(sheet("event,probability", f"e{number},0.9"), history=True)
                case "c":
                    ledger.event(name, closes=draw.choice(TIMES), reason="moved")
                case "n":
                    ledger.add(f"wide{step}", {f"horse {n}": 0.025 for n in range(40)} if number < 5 else 0.5)
                case "x":
                    ledger.retract(draw.randint(2, step + 2), reason="slip")
                case "j":
                    ledger.event(name, same_as=f"@{draw.randint(1, 9)}", reason="same")
                case "v":
                    ledger.void(name, reason="off")
        clock.advance(draw.choice([0, 0, 0.7]))


def files(ledger, name, **options):
    ledger.bundle(name, **options)
    return {file.relative_to(name): file.read_bytes() for file in Path(name).rglob("*") if file.is_file()}


@pytest.mark.parametrize("seed", range(5))
def test_an_honest_record_gives_the_same_results(new_db, clock, authority, seed):
    draw, ledger = random.Random(seed), Ledger(new_db())
    fill(ledger, clock, draw)
    posted = ledger.checkpoint()
    ledger.stamp(authority=authority.url)
    fill(ledger, clock, draw, 15)
    ledger.add("last", 0.5)

    def results(name):
        bundles = files(ledger, name, notes=True), files(ledger, f"{name}-event", event="last", checkpoint=posted)
        verified = ledger.verify(checkpoint=posted), ledger.verify(name, checkpoint=posted)
        opened = Ledger(name, trust=authority.root)
        read = opened.export(), opened.checkpoint(), opened.log().to_csv(), opened.forecasts().to_csv()
        return ledger.export(), ledger.export(format="json"), *bundles, *read, opened.show("last"), *verified

    expected = results("single")
    assert expected[-1].ok
    for size in (3, 25):
        with by_column(size, vouches=True):
            for result, wanted in zip(results(f"columns{size}"), expected, strict=True):
                assert result == wanted


@pytest.mark.parametrize("late", [False, True])
def test_the_audit_of_plain_history_is_the_same(ledger, late):
    ledger.import_(sheet("event,probability,published", "a,0.5,2024-03-02", "b,0.5,2024-01-01"), history=True)
    ledger.import_(sheet("event,outcome,known", f"a,yes,2024-03-0{1 if late else 5}"), history=True)
    expected = ledger.verify()
    assert [count.kind for count in expected.audit] == ["late"] * late
    with by_column(2, vouches=True):
        assert ledger.verify() == expected


def test_an_edited_database_gives_the_same_findings(ledger, clock):
    draw = random.Random(0)
    fill(ledger, clock, draw, 25)
    for table in ("write", "event", "forecast", "resolution"):
        with closing(sqlite3.connect(ledger.location)) as connection:
            columns = [column[1] for column in connection.execute(f"PRAGMA table_info(ledger_{table})")]
            rowids = [rowid for (rowid,) in connection.execute(f"SELECT rowid FROM ledger_{table}")]
        for column in columns:
            for value in (f'"{column}" || 1', f'CAST("{column}" AS BLOB)', f'"{column}" || char(0)'):
                shutil.copy(ledger.location, "edited.db")
                edit = f'UPDATE ledger_{table} SET "{column}" = {value} WHERE rowid = {draw.choice(rowids)}'
                with suppress(sqlite3.IntegrityError):
                    tamper("edited.db", edit)
                    expected = Ledger("edited.db").verify()
                    with by_column(15):
                        assert Ledger("edited.db").verify() == expected, edit


def test_an_edited_bundle_gives_the_same_findings(ledger, clock):
    draw = random.Random(1)
    fill(ledger, clock, draw, 25)
    for name, honest in files(ledger, "out", notes=True).items():
        for _ in range(25 if name.suffix == ".jsonl" else 0):
            at = draw.randrange(len(honest))
            Path("out", name).write_bytes(honest[:at] + draw.choice([b"", b'"', b"7", b"\n"]) + honest[at + 1 :])
            expected = ledger.verify("out")
            with by_column(15):
                assert ledger.verify("out") == expected
                with nullcontext() if expected.ok else pytest.raises(LedgerError, match="does not verify"):
                    Ledger("out").checkpoint()
        Path("out", name).write_bytes(honest)


NUMERIC = {"kind": "number", "outcomes": (), "levels": "0.1,0.9", "values": "1,2", "outcome": "3"}
LAWLESS = [
    *({"name": name} for name in ("@7", "FIRST")),
    *({"outcomes": ("a", "A")}, {"kind": "other"}, {"opens": "2030-01-01"}, {"due": "soon"}),
    *({"closes": "2020-01-01"}, {"tags": tuple((f"k{n}", "v") for n in range(201))}),
    *({"values": values} for values in ("1.5", "0.5,0.4", "0.2,0.3,0.5")),
    *({"values": odds, "devig": way} for odds, way in (("9,9", "power"), ("2,2", "x"), ("2,2.1", "shin"))),
    *({"levels": "0.5"}, {"published": "2030-01-01"}, {"until": "2020-01-01"}),
    *({"outcome": outcome} for outcome in ("maybe", "")),
    *({"known": "2030-01-01"}, {"known": "2027-01-04"}, {"measured": "x"}, {"outcome": "void", "measured": "1"}),
    *(NUMERIC | fields for fields in ({"values": "2,1"}, {"values": "1"}, {"values": "1,1e51"}, {"outcome": "x"})),
    *({"live": False, "command": "add"}, {"command": "retract"}, {"order": "drf"}, {"order": "dfrr"}),
    {"live": False, "published": "2020-02-01", "closes": "2020-01-01"},
    {"live": False, "published": "2020-02-01", "known": "2020-01-01", "order": "drf"},
    {"live": False, "published": "2020-02-01", "until": "2020-01-01"},
]


@pytest.mark.parametrize("fields", [{}, NUMERIC, *LAWLESS], ids=lambda fields: str(fields)[:60])
def test_well_hashed_entries_that_break_a_rule_give_the_same_findings(ledger, fields):
    def append(stream):
        lawful = {
            "d": Declaration(0, stream.write, 2, "second", ("yes", "no"), False, "", "2028-01-01", "", "", ()),
            "f": Forecast(0, stream.write, 2, "second", "me", True, "0.5", "", "", ""),
            "r": Resolution(0, stream.write, 2, "second", "yes", True, "", "", ""),
        }
        stream.append(
            [
                entry._replace(seq=seq, **{field: fields[field] for field in entry._fields if field in fields})
                for seq, entry in enumerate(map(lawful.get, fields.get("order", "dfr")), stream.size + 1)
            ]
        )

    ledger.add("first", 0.5)
    ledger._store.stream(Actor("me"), append, fields.get("command", "import"))
    ledger.bundle("out")
    expected = ledger.verify(), ledger.verify("out")
    assert expected[0].ok == (fields not in LAWLESS)
    for size in (2, 5):
        with by_column(size):
            assert (ledger.verify(), ledger.verify("out")) == expected


@pytest.mark.parametrize("frozen", sorted((ROOT / "fixtures" / "frozen").rglob("*.db")), ids=lambda path: path.name)
def test_a_frozen_ledger_gives_the_same_results(frozen):
    ledger = Ledger(shutil.copy(frozen, "frozen.db"))

    def results(name):
        return ledger.export(), ledger.export(format="json"), files(ledger, name), ledger.verify(), ledger.verify(name)

    expected = results("single")
    with by_column(4, vouches=True):
        assert results("columns") == expected


def test_a_bundles_page_of_an_earlier_day_has_that_days_checkpoint(ledger, clock):
    ledger.add("rain", 0.7)
    ledger.resolve("rain", "yes")
    earlier = ledger.checkpoint()
    clock.advance(72)
    ledger.add("snow", 0.1)
    ledger.bundle("out")
    with by_column(25, vouches=True):
        assert earlier.root in Ledger("out").report(as_of="2027-01-05").html()
