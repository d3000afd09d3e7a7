"""Commands and imports agree on what repeats the ledger, and differ only where they are meant to."""

import pytest

from helpers import sheet
from ledger import InvalidInput, TooLate


@pytest.fixture(params=["command", "import"])
def enter(request, ledger):
    """States a forecast or an outcome for the event "e", by a command or by a row."""

    def by_command(probability=None, outcome=None, known=None, **details):
        return ledger.resolve("e", outcome, at=known) if outcome else ledger.add("e", probability, **details)

    def by_import(**cells):
        return ledger.import_(sheet(",".join(["event", *cells]), ",".join(["e", *map(str, cells.values())])))

    return by_command if request.param == "command" else by_import


@pytest.mark.parametrize(
    "again",
    [
        {"probability": 0.315060428994618},
        {"series": "epl"},
        {"closes": "2027-01-09"},
    ],
)
def test_a_forecast_stated_again_in_another_form_is_a_repeat(enter, again):
    first = {"probability": 0.31506042899461806, "series": "EPL", "closes": "2027-01-09 15:00"}
    enter(**first)
    assert enter(**first | again).write is None


def test_both_chances_repeat_the_chance_of_yes(ledger):
    ledger.add("e", 0.7)
    assert ledger.add("e", {"no": 0.3, "yes": 0.7}).write is None


def test_a_tiny_chance_does_not_repeat_zero(enter):
    enter(probability=0)
    assert enter(probability=1e-12).write is not None


@pytest.mark.parametrize(("first", "again"), [({"known": "2027-01-04 12:30"}, "2027-01-04"), ({}, "2027-01-04 13:30")])
def test_a_known_time_that_adds_nothing_is_a_repeat(ledger, clock, enter, first, again):
    ledger.add("e", 0.5)
    clock.advance(1)
    enter(outcome="yes", **first)
    clock.advance(1)
    assert enter(outcome="yes", known=again).write is None


def test_a_known_time_in_the_future_is_no_repeat(ledger, enter):
    ledger.add("e", 0.5)
    enter(outcome="yes")
    with pytest.raises(InvalidInput):
        enter(outcome="yes", known="2027-06-01 12:00")


def test_an_edit_is_taken_exactly(ledger):
    ledger.add("e", 0.5, series="epl", closes="2027-01-09 15:00")
    event = ledger.event("e", series="EPL", closes="2027-01-09").event
    assert (event.series, str(event.closes)) == ("EPL", "2027-01-09")


def test_a_command_replaces_a_detail_that_an_import_leaves(ledger):
    ledger.add("e", 0.5, series="a")
    assert ledger.import_(sheet("event,series", "e,b")).left_alone == ('e: series stays "a", not "b"',)
    assert ledger.add("e", 0.5, series="b").changed == ("series",)


def test_a_stale_sheet_does_not_restore_a_tag_removed_in_another_case(ledger):
    ledger.import_(sheet("event,probability,tag_Season", "e,0.5,1"))
    ledger.event("e", tag={"season": ""})
    assert ledger.import_(sheet("event,probability,tag_Season", "e,0.5,1")).write is None


def test_a_stale_sheet_undoes_no_forecast_but_a_command_can_return_to_one(ledger):
    ledger.add("e", 0.5)
    ledger.import_(sheet("event,probability", "e,0.5"))
    ledger.add("e", 0.8)
    assert ledger.import_(sheet("event,probability", "e,0.5")).write is None
    assert ledger.add("e", 0.5).replaces.values == {"yes": 0.8}


def test_after_the_cut_off_only_a_row_can_be_a_repeat(ledger):
    ledger.add("e", 0.5)
    ledger.resolve("e", "yes")
    assert ledger.import_(sheet("event,probability", "e,0.5")).unchanged == 1
    with pytest.raises(TooLate):
        ledger.add("e", 0.5)
