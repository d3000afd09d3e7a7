"""The forecast page and its receipts."""

import html
import re
from pathlib import Path

import pytest

from browser import assert_accessible
from ledger import InvalidInput
from ledger.server.pages.answers import read_number, read_percentage
from question_pages import MARKUP, ask_round, said, words
from served import serving


@pytest.fixture
def ann(league):
    ask_round(league.local)
    return league.client("ann")


def writes(league):
    return league.local.status().writes


def sent_back(page, **changes):
    """The fields that a browser would send from a page, with some changed. q1_0 stands for q1-0."""
    fields = re.findall(r'<input [^>]*name="(q[^"]+)" value="([^"]*)"', page.text)
    typed = {name.replace("_", "-"): value for name, value in changes.items()}
    return {name: html.unescape(value) for name, value in fields} | typed


def test_a_percentage_is_read_as_it_is_meant():
    typed = {"70": 0.7, "70%": 0.7, " 70 % ": 0.7, "0,5": 0.005, "7.5": 0.075, "1": 0.01, "0": 0, "100": 1}
    typed |= {"1 in 200": 0.005, "1/4": 0.25, "\N{FULLWIDTH DIGIT SEVEN}": 0.07}
    assert {text: float(read_percentage(text)) for text in typed} == typed


def test_a_number_is_read_as_it_is_meant_or_refused():
    typed = {"7,5": 7.5, "−3": -3, "1,200,000": 1.2e6, "1 200": 1200, "1,200.5": 1200.5, "0,125": 0.125, "1e3": 1000}
    assert {text: read_number(text) for text in typed} == typed
    for text in ("1,200", "nan", "1e999", "12 kg", "1,2,3", "1.200,5"):
        with pytest.raises(InvalidInput):
            read_number(text)


def test_open_questions_come_soonest_first_and_say_what_counts(league, ann):
    league.local.ask("No close")
    league.local.ask("Rolling", closes="2027-01-05 09:00", rolling=True)
    league.client("bob").post("/", data={"q1-0": "37.25", "q1-note": "bob's reason"})
    page = ann.get("/").text
    cards = [words(card) for card in page.split('class="card answer')[1:]]
    assert re.findall(r'<a href="/questions/(\d+)"', page) == ["1", "5", "2", "3", "4"]
    assert "Not answered Rain? Closes Mon 4 Jan, 18:00 UTC · 1 answer" in cards[0]
    assert "Your last forecast" in cards[0]
    assert "for as long as it stands" in cards[1]
    assert "Your first forecast counts" in cards[4]
    assert "37.25" not in page
    assert "reason" not in page
    assert "Add a question" not in page


def test_a_round_is_saved_once_and_its_receipt_verifies(league, ann):
    form = sent_back(ann.get("/"), q1_0="7,5", q2_0="50", q2_1="50%", q3_low="8", q3_high="15,5", q3_note="slow year")
    receipt = ann.post("/", data=form)
    assert said(league, "Rain?") == [{"yes": 0.075, "no": 0.925}]
    assert said(league, "Derby") == [{"home": 0.5, "draw": 0.5, "away": 0}]
    assert said(league, "Books") == [{0.1: 8, 0.9: 15.5}]
    assert "3 forecasts saved" in words(receipt)
    assert "8 to 15.5 books (80% sure) Private note: slow year Recorded Mon 4 Jan, 12:00:00 UTC" in words(receipt)
    checkpoint, before = str(league.local.checkpoint()), writes(league)

    assert ann.post("/", data=form).url == receipt.url
    assert "Nothing was changed" in words(ann.post("/", data=sent_back(ann.get("/"))))
    assert writes(league) == before

    league.local.ask("Later")
    Path("mine.txt").write_bytes(ann.get(re.search(r'href="(/receipt/checkpoint[^"]+)', receipt.text)[1]).content)
    assert Path("mine.txt").read_text() == checkpoint
    assert league.local.verify(checkpoint="mine.txt").ok


def test_a_link_cannot_forge_or_borrow_a_receipt(league, ann):
    bobs = league.client("bob").post("/", data={"q1-0": "37"}).url.params["writes"]
    own = ann.post("/", data={"q1-0": "70"}).url.params["writes"]
    for given in (bobs, f"{bobs}-{own}", "1", "2", f"{own}-99", "", "x", "9" * 30, "0"):
        for path in ("/receipt", "/receipt/checkpoint"):
            assert ann.get(path, params={"writes": given}).status_code == 404


def test_a_stale_page_undoes_no_later_forecast(league, ann):
    ann.post("/", data={"q1-0": "70"})
    stale = ann.get("/")
    ann.post("/", data={"q1-0": "80"})
    ann.post("/", data=sent_back(stale, q1_note="only a note", q3_low="1", q3_high="2"))
    assert [chances["yes"] for chances in said(league, "Rain?")] == [0.7, 0.8]
    assert "only a note" in ann.get("/questions/1").text


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"q2_0": "50", "q2_1": "30"}, "add up to 80%, not 100%. Give out 20%"),
        ({"q2_0": "50", "q2_1": "49.5"}, "add up to 99.5%"),
        ({"q2_0": "101"}, "is not a percentage"),
        ({"q2_0": "nan\0"}, "is not a percentage"),
        ({"q3_low": "8"}, "needs both"),
        ({"q3_low": "9", "q3_high": "8"}, "low end is above"),
        ({"q3_low": "1", "q3_median": "3", "q3_high": "2"}, "must lie between"),
        ({"q3_note": "\0"}, "not text"),
    ],
)
def test_a_mistake_saves_nothing_and_loses_nothing(league, ann, mistake, cause):
    form, before = sent_back(ann.get("/"), q1_0="70 %", q1_note=MARKUP, **mistake), writes(league)
    page = ann.post("/", data=form)
    assert (page.status_code, writes(league)) == (422, before)
    assert cause in words(page)
    assert sent_back(page) == {name: value for name, value in form.items() if "note" not in name}
    assert MARKUP not in page.text
    assert MARKUP in html.unescape(page.text)


def test_a_question_that_closes_meanwhile_holds_no_other_back(league, ann, clock):
    form = sent_back(ann.get("/"), q1_0="70", q1_note="clouds", q3_low="8", q3_high="15")
    clock.set("2027-01-04 18:00")
    page = ann.post("/", data=form)
    assert page.status_code == 409
    assert "Rain? Not saved: 70 (in %), with the note “clouds”" in words(page)
    assert (said(league, "Rain?"), said(league, "Books")) == ([], [{0.1: 8, 0.9: 15}])


def test_a_second_tap_after_the_close_still_gets_the_receipt(ann, clock):
    first = ann.post("/", data={"q1-0": "70"})
    clock.set("2027-01-04 18:00")
    assert ann.post("/", data={"q1-0": "70"}).url == first.url


def test_the_form_never_creates_a_question(league, ann):
    before = writes(league)
    assert "withdrawn meanwhile" in words(league.client("olga").post("/", data={"q99-0": "70"}))
    assert ann.post("/new", data={"question": "Mine", "forecast": "70"}).status_code == 403
    assert ann.post("/", data={"q1-0": ["70", "80"]}).status_code == 422
    assert writes(league) == before


def test_a_form_keeps_its_meaning_when_its_question_is_joined(league, ann):
    form = sent_back(ann.get("/"), q2_0="60", q2_1="30", q2_2="10")
    league.local.ask("Replay", outcomes="away,draw,home", closes="2027-02-01")
    league.local.event("Derby", same_as="Replay")
    ann.post("/", data=form)
    assert said(league, "Replay") == [{"away": 0.1, "draw": 0.3, "home": 0.6}]
    assert "Answered Replay Closes Mon 1 Feb, 00:00 UTC · 1 answer" in words(ann.get("/"))
    assert ann.get("/questions/2").url.path == "/questions/4"


def test_an_update_that_will_not_count_says_so(league, ann, clock):
    league.local.ask("No close")
    ann.post("/", data={"q4-0": "70"})
    assert "Not scored" not in words(ann.post("/", data={"q4-0": "71"}))
    clock.advance(2)
    assert "the hour for mending it is over" in words(ann.get("/"))
    assert "Not scored: your first forecast counts" in words(ann.post("/", data={"q4-0": "90"}))


def test_hundreds_of_questions_are_paged(league, ann, monkeypatch):
    monkeypatch.setattr("ledger.server.settings.QUESTIONS_IN_A_FORM", 2)
    assert re.findall(r'id="q(\d+)"', ann.get("/").text) == ["1", "2"]
    assert re.findall(r'id="q(\d+)"', ann.get("/?page=99").text) == ["3"]


def test_an_organiser_adds_a_question_in_one_line_and_sees_what_is_due(league, clock):
    olga = league.client("olga")
    assert "No questions are open" in words(olga.get("/"))
    refused = olga.post("/new", data={"question": "Done by Friday?", "forecast": "likely"})
    assert (refused.status_code, 'value="Done by Friday?"' in refused.text) == (422, True)
    for _ in range(2):
        olga.post("/new", data={"question": "Done by Friday?", "forecast": "70", "due": "2027-01-08"})
    olga.post("/new", data={"question": "Pages", "forecast": "8 to 15,5"})
    assert said(league, "Done by Friday?") == [{"yes": 0.7, "no": pytest.approx(0.3)}]
    assert said(league, "Pages") == [{0.1: 8, 0.9: 15.5}]
    assert "needs its result" not in words(olga.get("/"))
    clock.set("2027-01-09")
    assert "1 question needs its result Done by Friday?" in words(olga.get("/"))


def test_a_visitor_is_sent_to_the_standings(public_league):
    assert public_league.client().get("/", follow_redirects=False).headers["location"] == "/standings"


def test_on_a_phone_without_scripts(league, ann, visit):
    page = visit(league, "ann", scripts=False)
    page.get_by_label("Chance of yes").fill("70")
    page.get_by_label("Low").fill("8")
    page.get_by_role("button", name="Save forecasts").click()
    page.get_by_label("High").fill("15")
    page.get_by_role("button", name="Save forecasts").click()
    assert "2 forecasts saved" in page.inner_text("h1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the checkpoint").click()
    assert Path(download.value.path()).read_text() == str(league.local.checkpoint())


def test_on_a_desktop_with_scripts(league, ann, visit):
    page = visit(league, "ann", phone=False, zone="Asia/Tokyo")
    assert "Closes Tue 5 Jan, 03:00 ·" in page.inner_text("#q1")
    assert page.inner_text("#q1 [data-left]") == "5 hours left"

    def chances():
        return [field.input_value() for field in page.locator("#q2 .percent input").all()]

    page.get_by_label("home").press_sequentially("50")
    assert chances() == ["50", "25", "25"]
    page.get_by_label("draw").fill("30")
    assert chances() == ["50", "30", "20"]
    page.locator("#q2 [type=range]").last.fill("90")
    assert chances() == ["0", "10", "90"]
    page.get_by_label("Chance of yes").fill("0.5")
    assert "about 1 in 200" in page.inner_text("#q1")
    assert_accessible(page)
    page.locator("#q1").get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Save forecasts").dblclick()
    page.wait_for_url("**/receipt?*")
    assert (said(league, "Rain?"), said(league, "Derby")) == ([], [{"home": 0, "draw": 0.1, "away": 0.9}])
    assert_accessible(page)


def test_the_pages_read_either_database(new_db, clock):
    with serving(new_db()) as league:
        ask_round(league.local)
        league.local.ask("Rain again?", closes="2027-01-05")
        ann = league.client("ann")
        assert "2 forecasts saved" in words(ann.post("/", data={"q1-0": "70", "q4-0": "60"}))
        league.local.event("Rain again?", same_as="Rain?", reason="asked twice")
        assert "Answered Rain? Closes Mon 4 Jan, 18:00 UTC · 1 answer" in words(ann.get("/"))
        assert "Open 3" in words(ann.get("/questions"))


def test_scrolling_over_a_slider_gives_no_answer_but_a_tap_does(league, ann, visit):
    page = visit(league, "ann")
    slider, field = page.locator("#q1 [type=range]"), page.get_by_label("Chance of yes")
    box, touches = slider.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 4, box["y"] + box["height"] / 2
    for kind, rise in (("touchStart", 0), ("touchMove", 30), ("touchMove", 90)):
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]})
    page.wait_for_function("() => scrollY > 0")
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert field.input_value() == ""
    page.goto("/")  # A tap would only stop the scrolling.
    slider.tap()
    page.wait_for_function("() => document.getElementById('q1-0').value === '50'")
    box = slider.bounding_box()
    y = box["y"] + box["height"] / 2
    for kind, part in (("touchStart", 0.5), ("touchMove", 0.7), ("touchMove", 0.9), ("touchMove", 1)):
        point = {"x": box["x"] + part * box["width"], "y": y}
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("() => document.getElementById('q1-0').value === '100'")
