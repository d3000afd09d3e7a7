"""The frozen record of format 2, which fixtures/README.md describes."""

import shutil

import pytest

from helpers import ROOT, brier
from ledger import Ledger
from ledger.core.access import Actor
from ledger.core.entries import Note

FROZEN = ROOT / "fixtures" / "frozen"


@pytest.fixture(params=["schema-0003.db", "bundle-2"])
def frozen(request):
    shutil.copytree(FROZEN, "frozen")
    return Ledger(f"frozen/{request.param}", trust="frozen/roots-2.pem")


def test_it_verifies_against_the_checkpoints_of_both_formats(frozen):
    assert str(frozen.checkpoint()) == (FROZEN / "checkpoint-2.txt").read_text()
    result = frozen.verify(checkpoint=[FROZEN / "checkpoint.txt", FROZEN / "checkpoint-2.txt"])
    # 24 entries of format 1, and writes of 2, 2, 3, 5, 1, 1 and 1. Both new live forecasts are stamped, as 4 were.
    assert (result.findings, result.entries, result.checkpoints, result.tokens, result.stamped) == ((), 39, 2, 2, 6)


def test_it_holds_every_new_field(frozen):
    with frozen._store.read(Actor("me")) as reader:
        authors = [(record.write.author, record.write.format) for record in reader.write_records()]
        assert reader.numbers(["simulated novels"]) == reader.numbers(["simulated books"]) == {7}
        books, goals, snow = map(reader.state([7, 8, 9]).events.get, (7, 8, 9))
    assert authors == [("", 1)] * 14 + [(name, 2) for name in ("ann", "bob", "bob", "ann", "ann", "ann", "bob")]
    declared = books.entries[0]
    assert (declared.unit, declared.opens, declared.due, declared.rolling) == (
        "books",
        "2027-01-01",
        "2090-01-02",
        True,
    )
    assert (books.unit, books.opens, books.due, books.rolling) == ("novels", "2026-12-31", "2090-01-03", False)
    assert (books.name, books.kind, books.resolution.outcome) == ("simulated novels", "number", "12")
    assert [(forecast.values, forecast.levels) for forecast in books.forecasts] == [("8,11,15", "0.1,0.5,0.9")]
    assert [entry.note for entry in books.entries if isinstance(entry, Note)] == ["a simulated note"]
    assert (goals.resolution.outcome, goals.resolution.measured) == ("2-3", "3")
    assert snow.forecasts[0].until == "2026-01-20"


def test_it_bundles_to_the_same_bytes_and_verifies_without_its_notes():
    ledger = Ledger(shutil.copy(FROZEN / "schema-0003.db", "copy.db"))
    written = ledger.bundle("again")
    assert (written.path / "entries.jsonl").read_bytes() == (FROZEN / "bundle-2" / "entries.jsonl").read_bytes()
    assert ledger.verify("again").findings == ()


def test_its_chances_score_as_by_hand(frozen):
    report = frozen.report()
    assert brier(report, forecaster="bob")["score"] == pytest.approx((0.2**2 + 0.5**2 + 0.3**2) / 2)
    assert brier(report, forecaster="poisson")["score"] == pytest.approx(0.13)
