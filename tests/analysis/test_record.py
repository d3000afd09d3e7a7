import io
import pickle

import numpy as np
import pandas as pd
import pytest

from ledger import Ledger
from ledger.analysis import record_bytes
from ledger.analysis.dataset import Dataset
from ledger.analysis.record_bytes import from_bytes, to_bytes
from ledger.errors import StorageError
from ledger.operations import report
from ledger.store import columns
from ledger.store.models import EVENTS


@pytest.fixture
def eventful(ledger, clock):
    """A ledger with each kind of entry."""
    ledger.add("rain", 0.7, closes="2027-01-09", title="Rain in Zürich", tag={"city": "Zürich"}, note="two\nlines")
    ledger.add("rian", 0.4, as_="bob")
    ledger.event("rian", same_as="rain", reason="one question")
    ledger.note("rain", "The glass is falling")
    ledger.add("match", {"home": 0.5, "draw": 0.3, "away": 0.2}, closes="+2d")
    ledger.add("low", quantiles={0.1: -3, 0.5: 0, 0.9: 4})
    regretted = ledger.add("snow", 0.9).write
    clock.now += 2 * 3600 * 10**6
    ledger.retract(regretted, reason="too bold")
    ledger.add("snow", 0.2)
    for event, outcome in (("rain", "no"), ("match", "draw"), ("low", 1.5), ("snow", "no")):
        ledger.resolve(event, outcome)
    ledger.resolve("rain", "yes", correct=True, reason="misread")
    return ledger


def sent(ledger):
    return to_bytes(report.stored_record(ledger._store, ledger._actor))


def test_a_record_survives_its_bytes(eventful):
    record = report.stored_record(eventful._store, eventful._actor)
    received = from_bytes(to_bytes(record))
    np.testing.assert_equal(received, record)
    assert received.events.revisions == record.events.revisions
    assert list(map(type, received.events.revisions)) == list(map(type, record.events.revisions))


def test_reports_need_only_the_bytes(eventful, monkeypatch):
    data, names = sent(eventful), ("losses", "forecasts", "misses")
    expected = {name: getattr(eventful, name)() for name in names}
    audit = eventful.audit().render("csv")
    monkeypatch.setattr(report, "load_dataset", lambda store, actor, as_of: Dataset(from_bytes(data)))
    elsewhere = Ledger("nowhere.db")
    assert set(elsewhere.losses()["event"]) == {"rain", "match", "low", "snow"}
    for name in names:
        pd.testing.assert_frame_equal(getattr(elsewhere, name)(), expected[name])
    assert elsewhere.audit().render("csv") == audit


def test_a_record_holds_no_secret(eventful):
    with eventful._store.read(eventful._actor) as reader:
        secrets = [record.secret for record in reader.write_records()]
    everything = pickle.dumps(from_bytes(sent(eventful)))
    assert not any(secret in everything for secret in secrets)


def test_other_bytes_are_refused(eventful, monkeypatch):
    data, with_objects = sent(eventful), io.BytesIO()
    np.savez(with_objects, document=np.array([{}], dtype=object))
    for wrong in (b"", b"<html>Bad gateway</html>", data[:-100], pickle.dumps([1]), with_objects.getvalue()):
        with pytest.raises(StorageError, match="did not arrive whole"):
            from_bytes(wrong)
    monkeypatch.setattr(record_bytes, "FORMAT", record_bytes.FORMAT + 1)
    with pytest.raises(StorageError, match="another version"):
        from_bytes(data)


def test_columns_that_are_filled_only_late_are_read(new_db, any_chunk_size):
    with Ledger(new_db()) as ledger:
        rows = pd.DataFrame({"event": [f"e{n}" for n in range(150)], "probability": 0.6, "outcome": "yes"})
        ledger.import_(rows, history=True)
        ledger.add("match", odds={"home": 1.5, "away": 3}, devig="proportional", note="two\nlines")
        ledger.add("rain", 0.5)
        ledger.resolve("match", "home")
        ledger.void("rain", reason="no gauge")
        losses, record = ledger.losses().set_index("event"), report.stored_record(ledger._store, ledger._actor)
    assert losses["note"].value_counts().to_dict() == {"": 150, "two\nlines": 1}
    assert losses.loc["match", "probability"] == pytest.approx(2 / 3)
    assert list(record.reasons.values()) == ["no gauge"]


def test_rows_that_arrive_out_of_order_are_sorted():
    parsers = {name: columns._parser(EVENTS.c[name]) for name in ("id", "name", "closes")}
    texts = ["3\n1\n2", "c\na\nb", "2027-01-09\n1970-01-01T00:00:01.000000Z\n"]
    chunk = columns._parsed(EVENTS.c.id, parsers, texts, 3)
    instants, others = chunk["closes"]
    assert (chunk["id"].tolist(), chunk["name"], instants[0]) == ([1, 2, 3], "a\nb\nc\n", 1_000_000)
    assert [others.values[code] for code in others.codes] == ["", "", "2027-01-09"]
