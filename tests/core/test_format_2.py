"""The rules for what came with entry format 2, on small ledgers in memory."""

import pytest

from ledger import InvalidInput, TooLate
from ledger.core.entries import NUMBER, Declaration, Note, Write
from ledger.core.names import VOID, YES_NO
from ledger.core.pending import PendingWrite
from ledger.core.repeats import ExistingForecasts
from ledger.core.state import Details, LedgerState
from ledger.core.times import Calendar
from ledger.core.updates import STATE, Updater

CALENDAR = Calendar("UTC")
NOW = CALENDAR.earliest("2027-01-04T12:00:00.000000Z")


class SmallLedger:
    """Numbers writes and entries as a store would."""

    def __init__(self):
        self.state = LedgerState(CALENDAR)
        self.writes = []

    def __getitem__(self, name):
        return self.state.find(name)

    def entries(self):
        return [entry for pending in self.writes for entry in pending.entries]

    def write(self, command="add", format=2):
        write = Write(len(self.writes) + 2, NOW, command, "me", format)
        self.writes.append(PendingWrite(self.state, write, len(self.entries()) + 1, len(self.state.events)))
        return self.writes[-1]

    def retract(self, pending):
        self.write("retract").retract(pending.write, pending.entries, None, "a mistake")


@pytest.fixture
def small():
    small = SmallLedger()
    small.write().declare("rain", YES_NO, Details(closes="2027-02-01"))
    small.write().declare("books", (), Details(kind=NUMBER, unit="books"))
    return small


def test_details_are_in_the_order_of_a_declaration():
    assert Declaration._fields == ("seq", "write", "event", "name", "outcomes", *Details._fields)


@pytest.mark.parametrize(("levels", "values"), [("0.1,0.5,0.9", "8,11,15"), ("0.1,0.9", "-2.5,-2.5"), ("0.5", "1e6")])
def test_quantiles_are_taken(small, levels, values):
    small.write().forecast(small["books"], "me", True, values, levels=levels)
    assert [(forecast.levels, forecast.values) for forecast in small["books"].forecasts] == [(levels, values)]


@pytest.mark.parametrize(
    ("levels", "values", "code"),
    [
        ("0.9,0.1", "1,2", "bad_levels"),
        ("0.5,0.5", "1,2", "bad_levels"),
        ("0.5,0.5000000001", "1,2", "bad_levels"),
        ("0,0.5", "1,2", "bad_levels"),
        ("0.5,1", "1,2", "bad_levels"),
        ("0.1,0.9", "1", "bad_levels"),
        ("0.1,0.9", "2,1", "crossing_quantiles"),
        ("0.1,nan", "1,2", "bad_number"),
        ("0.1,0.9", "1,nan", "bad_number"),
        ("0.1,0.9", "1,1e999", "bad_number"),
        ("0.1,0.9", "1,", "bad_number"),
        (".1,0.9", "1,2", "bad_number"),
        ("0.1,0.9", "+1,2", "bad_number"),
        ("0.1,0.9", "1,2.", "bad_number"),
        ("", "0.7", "other_kind"),
    ],
)
def test_what_is_no_numeric_forecast(small, levels, values, code):
    with pytest.raises(InvalidInput) as refusal:
        small.write().forecast(small["books"], "me", True, values, levels=levels)
    assert (refusal.value.code, small["books"].forecasts) == (code, [])


def test_the_limit_on_levels(small):
    def forecast(count):
        levels = ",".join(str((step + 1) / 2000) for step in range(count))
        small.write().forecast(small["books"], "me", True, ",".join(["1"] * count), levels=levels)

    forecast(1000)
    with pytest.raises(InvalidInput, match="limit is 1,000"):
        forecast(1001)


def test_quantiles_are_no_chances(small):
    with pytest.raises(InvalidInput, match="not a range or quantiles"):
        small.write().forecast(small["rain"], "me", True, "0.3,0.7", levels="0.1,0.9")


def test_a_numeric_repeat_needs_the_same_levels_and_values(small):
    books = small["books"]
    small.write().forecast(books, "me", True, "0,5000000000", levels="0.1,0.9")
    repeats = ExistingForecasts(small.state, books, books.forecasts, NOW, live=True).repeated_by_command
    assert repeats("0.0,5e9", "", "", "", "0.1,0.9")
    assert not repeats("0,5000000001", "", "", "", "0.1,0.9")
    assert not repeats("0,5000000000", "", "", "", "0.25,0.75")


def test_a_number_resolves_and_shuts_a_numeric_event(small):
    for outcome in ("yes", "nan", "inf", "1_0"):
        with pytest.raises(InvalidInput, match="finite number"):
            small.write().resolve(small["books"], outcome, True)
    assert Updater(small.write(), STATE).resolve(small["books"], "-12.5")
    assert not Updater(small.write(), STATE).resolve(small["books"], "-12.5")
    with pytest.raises(TooLate):
        small.write().forecast(small["books"], "me", True, "1", levels="0.5")


def test_a_label_may_keep_the_number_that_was_measured(small):
    for event, outcome, measured in [("rain", "yes", "lots"), ("rain", VOID, "3"), ("books", "3", "3")]:
        with pytest.raises(InvalidInput):
            small.write().resolve(small[event], outcome, True, measured=measured)
    small.write().resolve(small["rain"], "yes", True, measured="3.5")
    assert small["rain"].resolution.measured == "3.5"


@pytest.mark.parametrize(
    ("outcomes", "details"),
    [
        (YES_NO, Details(kind=NUMBER)),
        ((), Details(kind=NUMBER, ordered=True)),
        ((), Details()),
        (YES_NO, Details(kind="date")),
        (YES_NO, Details(opens="2027-02-01", closes="2027-02-01")),
    ],
)
def test_declarations_that_make_no_sense(small, outcomes, details):
    with pytest.raises(InvalidInput):
        small.write().declare("new", outcomes, details)


def test_joins_need_the_same_kind_and_unit(small):
    small.write().declare("pages", (), Details(kind=NUMBER, unit="pages"))
    typo = small.write().declare("boks", (), Details(kind=NUMBER))
    small.write().forecast(typo, "me", True, "8,15", levels="0.1,0.9")
    for name, complaint in [("rain", "kinds differ"), ("pages", "units differ")]:
        with pytest.raises(InvalidInput, match=complaint):
            small.write().join(small[name], small["books"])
    small.write().join(typo, small["books"])
    assert [small.state.values(small["boks"], forecast) for forecast in small["books"].forecasts] == ["8,15"]


def test_a_join_that_displaces_a_forecast_needs_a_reason_from_format_2(small):
    typo = small.write().declare("rian", YES_NO, Details())
    small.write().forecast(typo, "Me", True, "0.2")
    small.write().forecast(small["rain"], "me", True, "0.9")
    with pytest.raises(InvalidInput, match="forecast both"):
        small.write().join(typo, small["rain"])
    small.write(format=1).join(typo, small["rain"])
    assert small["rian"] is small["rain"]


def test_the_new_details_change_and_lock_nothing(small):
    pending = small.write("event")
    for field, value in [("unit", "mm"), ("opens", "2027-01-20"), ("due", "2027-01-01"), ("rolling", "yes")]:
        pending.change(small["rain"], field, value)
    rain = small["rain"]
    assert (rain.unit, rain.opens, rain.due, rain.rolling) == ("mm", "2027-01-20", "2027-01-01", True)
    assert rain.is_open(NOW)
    small.retract(pending)
    assert (small["rain"].unit, small["rain"].rolling) == ("", False)
    for name, field, value in [("rain", "opens", "2027-03-01"), ("books", "ordered", "yes"), ("rain", "kind", NUMBER)]:
        with pytest.raises(InvalidInput):
            small.write().change(small[name], field, value)


@pytest.mark.parametrize(("field", "value"), [("rolling", "yes"), ("opens", "2027-01-01")])
def test_changing_how_a_shut_event_is_scored_needs_a_reason(small, field, value):
    small.write().resolve(small["rain"], "yes", True)
    with pytest.raises(InvalidInput, match="needs a reason"):
        small.write().change(small["rain"], field, value)
    small.write().change(small["rain"], field, value, "it was always meant so")
    assert small["rain"].detail(field) == value


def test_only_history_is_withdrawn_and_only_after_it_was_published(small):
    def forecast(live, published, until):
        return small.write("import").forecast(small["rain"], "me", live, "0.5", published=published, until=until)

    day, next_day = "2027-01-02", "2027-01-03"
    for arguments in [(True, day, next_day), (False, next_day, day), (False, "", day), (False, day, "2027-01-09")]:
        with pytest.raises(InvalidInput):
            forecast(*arguments)
    assert forecast(False, day, day).until == day


def test_a_rename_keeps_old_names_and_entries_keep_the_first(small):
    small.write().change(small["rain"], "name", "Showers")
    small.write().change(small["rain"], "name", "Drizzle")
    forecast = small.write().forecast(small["drizzle"], "me", True, "0.5")
    for state in (small.state, LedgerState(CALENDAR, (), small.entries())):
        assert {state.find(name).name for name in ("rain", "showers", "DRIZZLE", "@1")} == {"Drizzle"}
    assert forecast.name == small["drizzle"].declared_name == "rain"
    small.write().change(small["drizzle"], "name", "Rain")
    assert small["showers"].name == "Rain"


@pytest.mark.parametrize("name", ["Books", "novels", "reading", "@2", "@99", " "])
def test_names_that_a_rename_cannot_take(small, name):
    small.write().change(small["books"], "name", "novels")
    small.write().change(small["books"], "name", "reading")
    with pytest.raises(InvalidInput):
        small.write().change(small["rain"], "name", name)


def test_retracting_a_rename_undoes_it_and_frees_the_name(small):
    rename = small.write()
    rename.change(small["rain"], "name", "showers")
    with pytest.raises(InvalidInput, match="exists already"):
        small.write().declare("showers", YES_NO, Details())
    small.retract(rename)
    assert (small["rain"].name, small["showers"]) == ("rain", None)
    assert small.write().declare("showers", YES_NO, Details()) is small["showers"]


def test_a_rename_may_take_the_name_of_a_retracted_event(small):
    small.retract(small.writes[1])
    small.write().change(small["rain"], "name", "books")
    assert small["books"].number == 1


def test_a_note_is_kept_even_after_the_outcome_and_changes_nothing(small):
    small.write().resolve(small["rain"], "yes", True)
    with pytest.raises(InvalidInput, match="empty"):
        small.write().note(small["rain"], " ")
    pending = small.write("note")
    pending.note(small["rain"], "I misread the chart")
    assert small["rain"].entries[-1] == Note(5, pending.write, 1, "rain", "I misread the chart")
    small.retract(pending)
    assert (len(small.state.standing(small["rain"])), small["rain"].corrected) == (2, False)


@pytest.mark.parametrize(
    "append",
    [
        lambda pending, small: pending.declare("new", YES_NO, Details(due="2027-02-01")),
        lambda pending, small: pending.forecast(small["books"], "me", True, "1", levels="0.5"),
        lambda pending, small: pending.resolve(small["rain"], "yes", True, measured="3"),
        lambda pending, small: pending.change(small["rain"], "name", "showers"),
        lambda pending, small: pending.note(small["rain"], "text"),
    ],
)
def test_a_write_of_format_1_holds_none_of_this(small, append):
    with pytest.raises(InvalidInput, match="format 1"):
        append(small.write(format=1), small)
