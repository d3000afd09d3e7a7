"""What members, organisers and visitors may write."""

import pytest

from helpers import sheet
from ledger.core.access import Actor
from ledger.core.entries import Write
from ledger.core.names import YES_NO
from ledger.core.pending import PendingWrite
from ledger.core.state import Details, LedgerState
from ledger.core.times import Calendar
from ledger.errors import NotAllowed
from ledger.feedback import Feedback
from ledger.operations import record
from ledger.operations.import_files import ImportOptions, import_files
from ledger.operations.writing import require_rights
from ledger.store.store import Store

ACTORS = {role: Actor("ann", role) for role in ("visitor", "member", "organiser", "owner")}


def add(event="e", **options):
    return record.add, record.AddRequest(event=event, probability=0.5, **options)


def rows(*lines, **options):
    return import_files, ImportOptions((sheet(*lines),), **options)


def allowed(role, lowest):
    return list(ACTORS).index(role) >= list(ACTORS).index(lowest)


WRITES = {
    "a forecast": ("member", add),
    "a forecast under one's own name in another case": ("member", lambda: add(as_="ANN")),
    "a forecast that repeats the details": ("member", lambda: add(series="S")),
    "a forecast that asks for another close": ("organiser", lambda: add(closes="+1d")),
    "a sheet of one's own forecasts": ("member", lambda: rows("event,probability", "e,0.6")),
    "a forecast on a new event": ("organiser", lambda: add("new")),
    "a forecast with a new detail": ("organiser", lambda: add(tag="k")),
    "a sheet with a new event": ("organiser", lambda: rows("event,probability", "new,0.6", skip_invalid=True)),
    "a sheet with a new detail": ("organiser", lambda: rows("event,title", "e,T")),
    "a sheet with an outcome": ("organiser", lambda: rows("event,outcome", "e,yes")),
    "others' history": ("organiser", lambda: rows("event,forecaster,probability", "old,bob,0.6", history=True)),
    "resolve": ("organiser", lambda: (record.resolve, record.ResolveRequest("e", "yes"))),
    "void": ("organiser", lambda: (record.void, record.ReasonedRequest("e", "why"))),
    "event": ("organiser", lambda: (record.event, record.EventRequest(event="e", title="T"))),
    "init": ("organiser", lambda: (record.init, record.InitRequest())),
    "a forecast as another": ("owner", lambda: add(as_="cat")),
    "a right guess at another's forecast": ("owner", lambda: add(as_="bob")),
    "that guess in a sheet": ("owner", lambda: rows("event,forecaster,probability", "e,bob,0.5", dry_run=True)),
    "history that would be live": ("owner", lambda: rows("event,forecaster,probability", "e,cat,0.6", history=True)),
    "retracting another's write": ("owner", lambda: (record.retract, record.RetractRequest(2, "why"))),
}


@pytest.mark.parametrize("role", ACTORS)
@pytest.mark.parametrize("name", WRITES)
def test_who_may_write_what(tmp_path, ledger, name, role):
    store = Store(tmp_path / "test.db", Feedback())
    import_files(store, Actor("bob"), ImportOptions((sheet("event,probability", "e,0.5"),), series="s", closes="+9d"))
    lowest, build = WRITES[name]
    operation, request = build()
    if allowed(role, lowest):
        operation(store, ACTORS[role], request)
        assert ledger.verify().ok
    else:
        with pytest.raises(NotAllowed):
            operation(store, ACTORS[role], request)
        assert ledger.status().writes == 2


def test_the_default_forecaster_is_the_actor(tmp_path, ledger):
    ledger.add("e", 0.1)
    store = Store(tmp_path / "test.db", Feedback())
    for operation, request in (add(), rows("event,probability", "e,0.6")):
        operation(store, ACTORS["member"], request)
    assert sorted(forecast.forecaster for forecast in ledger.show("e").forecasts) == ["ann", "ann", "me"]


@pytest.mark.parametrize("role", ACTORS)
@pytest.mark.parametrize(
    ("author", "amends", "lowest"),
    [("Ann", False, "member"), ("ann", True, "organiser"), ("bob", False, "owner"), ("", False, "owner")],
)
def test_who_may_retract_what(author, amends, lowest, role):
    state = LedgerState(Calendar("UTC"))
    event = PendingWrite(state, Write(2, 0, "add", "bob"), 1, 0).declare("e", YES_NO, Details())
    target = PendingWrite(state, Write(3, 0, "add", author), 2, 1)
    target.forecast(event, "ann", True, "0.5")
    if amends:
        target.change(event, "title", "T")
    retraction = PendingWrite(state, Write(4, 0, "retract", "ann"), 2 + len(target.entries), 1)
    retraction.retract(target.write, target.entries, target.write, "why")
    if allowed(role, lowest):
        require_rights(ACTORS[role], retraction)
    else:
        with pytest.raises(NotAllowed):
            require_rights(ACTORS[role], retraction)
