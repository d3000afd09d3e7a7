"""The list of questions, and the page of one."""

import re

import pandas as pd
import pytest

from browser import assert_accessible
from helpers import Command
from ledger.core.access import VISITOR, Actor
from ledger.operations import members, questions
from question_pages import MARKUP, ask_round, said, words


@pytest.fixture
def played(public_league, clock):
    """A round that ann and bob have answered, and that is still open."""
    ask_round(public_league.local)
    ann, bob = public_league.client("ann"), public_league.client("bob")
    ann.post("/", data={"q1-0": "60", "q2-0": "50", "q2-1": "30", "q2-2": "20", "q3-low": "8", "q3-high": "12"})
    bob.post("/", data={"q1-0": "37", "q1-note": "bob's reason", "q3-low": "0", "q3-high": "30"})
    clock.advance(2)
    ann.post("/", data={"q1-0": "80", "q1-note": MARKUP})
    return public_league


def listed(page):
    return re.findall(r'class="title" href="/questions/(\d+)"', page.text)


def test_before_the_close_only_names_are_shown(played):
    for name in ("ann", "olga"):
        page = played.client(name).get("/questions/1")
        assert "Who has answered ann, bob" in words(page)
        assert not re.search("37%|reason|/proof", page.text)
    refused = played.client().get("/questions/1")
    assert (refused.status_code, "Rain" in refused.text) == (401, False)
    assert [played.client("ann").get(f"/questions/{n}").status_code for n in (0, 4, 10**30)] == [404] * 3


def test_an_answer_from_before_an_organisers_new_invitation_is_not_shown(played):
    invited = members.invite(played.site.store, Actor("olga", "organiser"), members.InviteRequest("bob"))
    played.tokens["bob"] = invited.token
    for path in ("/", "/questions/1"):
        page = played.client("bob").get(path)
        assert "Your answer is recorded" in words(page)
        assert not re.search('"37"|37%|reason', page.text)


def test_after_the_result_everyone_has_points(played, clock):
    clock.set("2027-01-11")
    assert "The result is not in yet" in words(played.client().get("/questions/1"))
    for name, outcome in (("Rain?", "no"), ("Derby", "home"), ("Books", 10)):
        played.local.resolve(name, outcome)
    played.local.resolve("Rain?", "yes", correct=True, reason="misread the gauge")
    page = played.client("ann").get("/questions/1")
    # Equal chances lose 0.25, ann loses 0.2², and bob 0.63².
    assert "Result yes Your points +21.0" in words(page)
    assert re.search(r"ann \(you\) 80% yes .* 60% yes Replaced .* \+21.0 bob 37% yes .* −14.7", words(page))
    assert "Resolved as yes Reason: misread the gauge" in words(page)
    assert MARKUP in words(page)
    assert not re.search("bob&#39;s reason|<script>", page.text)
    assert 'href="/questions/1/proof"' in page.text
    assert "private notes" not in played.client().get("/questions/1").text
    # Half of 0.5² + 0.3² + 0.2² is 0.19, and equal chances lose a third.
    assert "Your points +14.3" in words(played.client("ann").get("/questions/2"))
    # Both ranges held, so each loses a tenth of its width: 0.4 and 3, about a mean of 1.7.
    assert "Result 10 books Your points +130.0" in words(played.client("ann").get("/questions/3"))


def verify(proof, kept, folder):
    """What `ledger verify` says of a downloaded proof and a kept checkpoint. It must pass."""
    (folder / "proof.zip").write_bytes(proof)
    (folder / "kept.txt").write_text(kept)
    return Command(None)(f"verify {folder / 'proof.zip'} --checkpoint {folder / 'kept.txt'}").stdout


def test_the_proof_on_the_page_matches_the_receipts_on_the_pages(league, clock, tmp_path):
    ask_round(league.local)
    ann, kept = league.client("ann"), []
    for form in ({"q1-0": "60", "q2-note": "later", "q3-low": "8", "q3-high": "12"}, {"q1-0": "70"}):
        kept.append(ann.get("/receipt/checkpoint", params=ann.post("/", data=form).url.params).text)
        league.client("bob").post("/", data=form)
        clock.advance(1)
    alone = re.search(r'href="/receipt(\?writes=\d+)"', ann.get("/questions/1").text)[1]
    kept.append(ann.get(f"/receipt/checkpoint{alone}").text)
    clock.set("2027-01-11")
    assert "It matches 2 checkpoints" in verify(ann.get("/questions/1/proof").content, "".join(kept[:2]), tmp_path)
    assert "It matches 1 checkpoint" in verify(ann.get("/questions/1/proof").content, kept[2], tmp_path)
    assert "It matches 1 checkpoint" in verify(ann.get("/questions/3/proof").content, kept[0], tmp_path)
    # The second receipt is not for this question, so it has to be pasted.
    pasted = ann.get("/questions/3/proof", params={"checkpoint": kept[1].replace("\n", "\r\n")})
    assert "It matches 1 checkpoint" in verify(pasted.content, kept[1], tmp_path)
    for wrong, cause in {"nonsense": "not a checkpoint", kept[1][:-65] + "0" * 64: "not from this history"}.items():
        refused = ann.get("/questions/3/proof", params={"checkpoint": wrong})
        assert (refused.status_code, cause in words(refused)) == (422, True)


def test_points_add_up_to_those_of_rank(league, clock):
    """With a rolling question, a first forecast that counts, and a level that only some ranges have."""
    ledger = league.local
    ledger.ask("rolling", closes="2027-01-05", rolling=True)
    ledger.ask("no close")
    for chance in (0.2, 0.7):
        for question in ("rolling", "no close"):
            ledger.add(question, chance, as_="ann")
            ledger.add(question, chance / 2, as_="bob")
        clock.advance(3)
    for question, ranges in {"n1": ("1..2..9", "3..7..8"), "n2": ("1..5", "2..3..4")}.items():
        for name, given in zip(("ann", "bob"), ranges, strict=True):
            ledger.add(question, given, as_=name)
    clock.set("2027-01-06")
    for question, outcome in {"rolling": "yes", "no close": "no", "n1": 6, "n2": 6}.items():
        ledger.resolve(question, outcome)
    for metric, numbers in (("brier", (1, 2)), ("wis", (3, 4))):
        earned = [questions.points(league.site.store, VISITOR, number) for number in numbers]
        totals = {name: sum(points[name, "live"] for points in earned) for name in ("ann", "bob")}
        assert totals == pytest.approx(ledger.rank(metric=metric).set_index("forecaster")["points"].to_dict())
    assert "25% of the time" in words(league.client("bob").get("/questions/1"))


def test_late_void_and_moved_are_marked(played, clock):
    played.local.event("Rain?", closes="2027-01-04 13:00", reason="it began early")
    page = words(played.client().get("/questions/1"))
    assert "80% yes Late" in page
    assert "Close moved to Mon 4 Jan, 13:00 UTC Reason: it began early" in page
    played.local.void("Rain?", reason="no gauge")
    assert "void, so nobody gains or loses points. The reason given: no gauge" in words(
        played.client().get("/questions/1")
    )


def test_a_forecast_is_taken_back_once_and_only_in_time(played, clock):
    ann = played.client("ann")

    def form():
        return {"write": re.search(r'name="write" value="(\d+)"', ann.get("/questions/1").text)[1]}

    latest = form()
    assert played.client("bob").post("/questions/1/take-back", data=latest).status_code == 422
    assert ann.post("/questions/2/take-back", data=latest).status_code == 422
    for _ in range(2):
        assert "Your earlier one stands: 60% yes" in words(ann.post("/questions/1/take-back", data=latest))
    assert "Since taken back" in words(ann.get("/receipt", params={"writes": latest["write"]}))
    earlier = form()
    clock.set("2027-01-04 18:00")
    assert ann.post("/questions/1/take-back", data=earlier).status_code == 409
    assert [chances["yes"] for chances in said(played, "Rain?")] == [0.6, 0.37]
    assert "80% yes Taken back" in words(played.client().get("/questions/1"))


def test_taking_back_the_forecast_that_asked_a_question_withdraws_it(league):
    olga = league.client("olga")
    write = olga.post("/new", data={"question": "Oops", "forecast": "70"}).url.params["writes"]
    page = words(olga.post("/questions/1/take-back", data={"write": write}))
    assert "and the question with it" in page
    assert "No questions are open" in page


def test_the_list_searches_and_pages_and_hides_open_ones_from_visitors(played, clock, monkeypatch):
    monkeypatch.setattr("ledger.server.settings.QUESTIONS_IN_A_LIST", 2)
    ann, visitor = played.client("ann"), played.client()
    assert (listed(ann.get("/questions")), listed(ann.get("/questions?page=2"))) == (["1", "2"], ["3"])
    clock.set("2027-01-09 16:00")
    played.local.resolve("Derby", "draw")
    assert "Open 1 Waiting 1 Resolved 1" in words(ann.get("/questions"))
    assert listed(ann.get("/questions?search=DERB")) == ["2"]
    assert listed(visitor.get("/questions")) == ["1"]
    assert "Nothing here matches" in words(visitor.get("/questions?search=books"))
    assert visitor.get("/questions?state=open").status_code == 401
    assert ann.get("/questions", params={"search": "\0%", "state": "x", "page": -1}).status_code == 200


def test_a_crowd_is_a_band_and_a_page_of_rows_with_ones_own_on_it(league, clock, visit):
    names = ["ann", *(f"simulated {n}" for n in range(499))]
    rows = pd.DataFrame({"event": MARKUP, "forecaster": names, "probability": [0.1 + n / 600 for n in range(500)]})
    published = pd.Timestamp("2027-01-01") + pd.to_timedelta(range(500), "min")
    league.local.import_(rows.assign(published=published, closes="2027-01-02", outcome="yes"), history=True)
    page = visit(league, "ann", "/questions/1")
    assert page.inner_text("h1") == MARKUP
    assert page.locator("tbody th").count() == 51
    assert page.locator("tbody th").first.inner_text().startswith("ann (you)")
    assert page.locator(".legend li").all_inner_texts() == ["You", "Everyone (median)"]
    assert len(page.content()) < 60_000
    assert_accessible(page)


def test_a_proof_is_downloaded_for_a_pasted_checkpoint_in_a_browser(played, clock, visit, tmp_path):
    kept = str(played.local.checkpoint())
    clock.set("2027-01-11")
    played.local.resolve("Books", 10)
    page = visit(played, "bob", "/questions/3")
    page.get_by_text("Check it against your receipt").click()
    assert_accessible(page)
    page.get_by_label("Paste your checkpoint").fill(kept)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a proof for it").click()
    assert download.value.suggested_filename in page.inner_text("details pre")
    assert "It matches 1 checkpoint" in verify(download.value.path().read_bytes(), kept, tmp_path)


def test_the_open_pages_in_a_browser(played, visit):
    page = visit(played, "ann", "/questions")
    assert_accessible(page)
    page.get_by_role("link", name="Rain?").click()
    page.get_by_text("Take it back").click()
    assert_accessible(page)
    page.get_by_role("button", name="Take back my forecast").click()
    assert page.get_by_label("Chance of yes").input_value() == "60"


@pytest.mark.parametrize(
    ("ranges", "outcome"),
    [(("5..5", "5..5"), 5), (("-1e50..1e50", "0..1e-300"), 1), (("1e-320..2e-320",) * 2, 0)],
)
def test_odd_numbers_are_drawn(league, clock, ranges, outcome):
    for name, given in zip(("ann", "bob"), ranges, strict=True):
        league.local.add("odd", given, as_=name)
    clock.advance(24 * 900)
    league.local.resolve("odd", outcome)
    page = league.client("ann").get("/questions/1")
    assert page.status_code == 200
    assert "nan" not in re.search(r"(?s)<svg.*</svg>", page.text)[0]
