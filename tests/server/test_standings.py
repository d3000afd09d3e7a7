"""The standings page. A yes at chance p earns 100 × (0.25 − (1 − p)²) points: 24 at 90%, 16 at 70%, −24 at 30%."""

import pandas as pd
import pytest

from browser import assert_accessible
from ledger import Ledger
from ledger.core.access import VISITOR
from ledger.operations import standings
from markup import links_of, rows_of, text_of
from served import serving


def play(league, chances, *, prefix="q", **columns):
    """Make live forecasts, and resolve them. `chances` has what each person gave to what then happened, or None."""
    rows = []
    for name, own in chances.items():
        for number, chance in enumerate(own):
            details = {column: values[number] for column, values in columns.items()}
            if chance is not None:
                yes = round(1 - chance if number % 2 else chance, 6)
                rows.append({"event": f"{prefix}{number}", "forecaster": name, "probability": yes, **details})
    league.local.import_(pd.DataFrame(rows))
    events = range(max(map(len, chances.values())))
    league.local.import_(pd.DataFrame([{"event": f"{prefix}{n}", "outcome": 1 - n % 2} for n in events]))


def cells(page):
    return [row.cells for row in rows_of(page.text)]


def test_says_what_will_appear(league):
    league.local.add("rain", 0.7, as_="ann", closes="2027-02-01")
    page = league.client("ann").get("/standings")
    assert "this page will show everyone's points" in text_of(page.text)
    assert cells(page) == []


def test_points_with_the_viewer_picked_out_and_a_thin_record_unranked(league):
    play(league, {"ann": [0.7] * 8, "Bob": [0.7] * 7 + [0.3], "cat": [0.99]})
    page = league.client("bob").get("/standings")
    assert cells(page) == [
        ["1", "ann", "128.0", "8"],
        ["2", "Bob you", "88.0", "8"],
        ["Not ranked yet A rank needs 2 questions."],
        ["", "cat", "25.0", "1"],
    ]
    assert [row.kind for row in rows_of(page.text)] == ["", "mine", "part", ""]
    text = text_of(page.text)
    assert text.index("too soon to tell whether the lead over Bob is more than luck") < text.index("Points")
    assert "You are number 2 of 2, with 88.0 points from 8 questions." in text
    assert "event" not in text


def test_easy_questions_earn_points_but_no_lead(league):
    easy, hard = 30, 30
    play(
        league,
        {
            "ann": [0.95] * easy + [0.4] * hard,
            "bob": [0.8] * easy + [0.3] * hard,
            "picky": [0.9] * easy,
        },
    )
    page = league.client("ann").get("/standings")
    # ann: 30 × (24.75 − 11). picky: 30 × 24. bob: 30 × (21 − 24).
    assert [(row[1], row[3]) for row in cells(page)] == [("ann you", "412.5"), ("picky", "720.0"), ("bob", "−90.0")]
    assert "in order of error" in text_of(page.text)


def test_says_when_the_leader_answered_few(league):
    play(league, {"ann": [0.6] * 50, "bob": [0.55] * 50, "picky": [0.9] * 20})
    assert "picky answered only 20 of the 50 questions" in text_of(league.client("ann").get("/standings").text)


def test_people_who_share_no_question_are_not_ranked_together(league):
    play(league, {"ann": [0.9] * 20, "bob": [0.7] * 20, "cat": [0.6] * 20})
    play(league, {"dev": [0.99] * 20, "eve": [0.8] * 20}, prefix="other")
    page = league.client("bob").get("/standings")
    ranks = [row[1] + row[0] if len(row) > 1 else row[0][:7] for row in cells(page)]
    assert ranks == ["Group 1", "ann1", "bob you2", "cat3", "Group 2", "dev1", "eve2"]
    assert "You are number 2 of 3 in group 1" in page.text


def test_a_certain_miss_under_log_loss_is_unranked(tmp_path, clock):
    Ledger(tmp_path / "log.db").init(metric="log_loss")
    with serving(tmp_path / "log.db") as league:
        play(league, {"ann": [0.5, 0.5], "bob": [1, 0]})
        page = league.client("olga").get("/standings")
    assert cells(page) == [
        ["1", "ann", "0.0", "2"],
        ["Not ranked yet A rank needs 1 question, and no answer that gave what happened no chance."],
        ["", "bob", "−∞", "2"],
    ]


def test_history_changes_nothing_in_the_live_standings(league):
    play(league, {"ann": [0.9] * 30, "bob": [0.7] * 6 + [None] * 24, "cat": [None] * 29 + [0.5]})
    client = league.client("ann")

    def board():
        return text_of(client.get("/standings").text).partition("ann is best")[2]

    before = board()
    assert before.startswith(" so far, but it is too soon")
    # A perfect record for the organiser, and for the runner-up a poor one on the questions that he skipped.
    forged = [(f"q{n}", "olga", 1 - n % 2) for n in range(30)] + [(f"q{n}", "bob", n % 2) for n in range(6, 30)]
    league.local.import_(pd.DataFrame(forged, columns=["event", "forecaster", "probability"]), history=True)
    assert board() == before
    history = client.get(links_of(client.get("/standings").text)["Imported history"])
    assert "count for nothing in the live standings" in history.text
    assert [row[1] for row in cells(history)] == ["olga", "bob"]
    assert client.get("/standings?basis=merged").status_code == 422


def test_history_alone_is_not_a_leagues_standings(league):
    history = pd.DataFrame({"event": ["a"], "forecaster": "olga", "probability": 1, "outcome": 1})
    league.local.import_(history, history=True)
    assert "No results yet" in league.client("olga").get("/standings").text


def test_chances_and_numbers_have_a_board_each(league):
    play(league, {"ann": [0.9], "bob": [0.7]})
    league.local.add("temperature", "0..20", as_="ann")
    league.local.add("temperature", "9..11", as_="bob")
    league.local.resolve("temperature", 10)
    page = league.client("olga").get("/standings")
    assert [row[:2] for row in cells(page)] == [["1", "ann"], ["2", "bob"], ["1", "bob"], ["2", "ann"]]


@pytest.mark.parametrize("has_scale", [False, True])
def test_says_when_big_numbers_rule_the_points(league, clock, has_scale):
    for week in range(15 if has_scale else 0):
        league.local.ask(f"past {week}", outcomes="number", series="crowds")
        league.local.resolve(f"past {week}", 9_000 + 100 * (week % 4))
        clock.advance(24)
    league.local.ask("crowd", outcomes="number", series="crowds")
    league.local.add("crowd", "0..20000", as_="ann")
    league.local.add("crowd", "9000..11000", as_="bob")
    league.local.resolve("crowd", 10_000)
    for path in ("/standings", f"/questions/{16 if has_scale else 1}"):
        text = text_of(league.client("bob").get(path).text)
        assert "Points" in text
        # Each range held, so it loses a tenth of its width: 2,000 and 200, about a mean of 1,100.
        assert ("big numbers count for far more" in text, "90,000.0" in text) == (not has_scale, not has_scale)


def test_season_series_and_tag(league):
    play(
        league,
        {"ann": [0.9, 0.3, 0.7]},
        tag_season=["old", "new", "new"],
        series=["cup", "cup", "a=b"],
        tag_topic=["<b>", "x", "x"],
    )
    client = league.client("bob")
    chosen = [{"season": "new"}, {"tag": "series=a=b"}, {"tag": "topic=<b>"}, {"season": "new", "tag": "series=cup"}]
    assert [cells(client.get("/standings", params=one))[0][2] for one in chosen] == ["−8.0", "16.0", "24.0", "−24.0"]
    assert "No scored question is in both" in client.get("/standings?season=old&tag=topic=x").text


def test_a_visitor_learns_nothing_of_open_questions(public_league):
    play(public_league, {"ann": [0.9, 0.3]}, tag_topic=["a", "b"])
    public_league.local.add("hush", 0.5, as_="ann", closes="2027-02-01", tag={"hushkey": "x", "topic": "hushed"})
    client = public_league.client()
    answers = [client.get(f"/standings?{query}") for query in ("", "tag=nothing=x", "season=1", "tag=%00%ff")]
    assert [page.status_code for page in answers] == [200, 422, 422, 422]
    assert not any("hush" in page.text for page in answers)


def test_a_name_that_holds_the_word_event_stays(league):
    play(league, {"an event <b>": [0.7], "events": [0.7]})
    text = text_of(league.client("ann").get("/standings").text)
    assert "an event <b> and events are level on the 1 question that they share." in text


def test_worked_out_once_for_everyone_until_something_changes(league, monkeypatch):
    calls, real = [], standings.load_dataset
    monkeypatch.setattr(standings, "load_dataset", lambda store, actor: calls.append(actor) or real(store, actor))
    members = {f"m{number:03}": [0.95 - number / 1000] * 4 for number in range(250)}
    play(league, members | {"ann": [0.1] * 4})
    pages = [league.client(name).get(f"/standings?page={n}") for name, n in (("ann", 1), ("bob", 2), ("olga", 99))]
    assert calls == [VISITOR]
    assert [len(cells(page)) for page in pages] == [100, 100, 51]
    assert "You are number 251 of 251" in pages[0].text
    league.local.resolve("q0", "no", correct=True, reason="Misread")
    assert cells(league.client("ann").get("/standings")) != cells(pages[0])
    assert calls == [VISITOR, VISITOR]


@pytest.mark.parametrize("scripts", [True, False])
def test_in_a_browser(league, visit, scripts):
    play(league, {"ann": [0.9, 0.3] * 12, "bob": [0.7] * 24, "cat": [0.5]}, tag_topic=["sport", "news"] * 12)
    page = visit(league, "ann", "/standings", scripts=scripts, phone=not scripts)
    assert page.locator(".headline").inner_text().startswith("bob is best")
    if scripts:
        page.get_by_text("Could someone lead").click()
        assert_accessible(page)
    page.get_by_text("Choose a season").click()
    page.get_by_label("Series or tag").select_option("topic=sport")
    with page.expect_navigation():
        page.get_by_role("button", name="Show").click()
    assert page.locator(".headline").inner_text().startswith("ann is best")
