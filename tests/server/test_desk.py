import html
import re
from datetime import UTC, datetime

import pytest

from browser import assert_accessible
from helpers import sheet
from ledger.core.access import Actor
from ledger.operations import desk
from served import serving

SATURDAY = "2027-01-09T15:00"
LINK = re.compile(r"http://127\.0\.0\.1:\d+/join/(\w+)")


def words(response, status=200):
    """The page's text."""
    assert response.status_code == status, response.text
    return " ".join(html.unescape(re.sub("<[^>]+>", "", response.text)).split())


def writes(ledger):
    return len(ledger.log(limit=0))


@pytest.fixture
def olga(league):
    return league.client("olga")


@pytest.fixture
def week(ledger, league, clock):
    """Questions 1 to 3 are due, and 4 is open. Ann has answered the first and the last."""
    ledger.ask("Rain?", closes="+2h")
    ledger.ask("Who wins?", outcomes="home,draw,away", closes="+2h")
    ledger.ask("Goals?", outcomes="number", unit="goals", closes="+2h")
    ledger.ask("Snow?", closes="2027-01-09 15:00")
    clock.advance(1)
    ledger.add("Rain?", 0.7, as_="ann")
    ledger.add("Snow?", 0.4321, as_="ann", note="my secret")
    clock.advance(2)


def test_members_are_refused_everywhere(league, ledger, week):
    pages = ["", "/ask", "/round", "/questions/1", "/questions/x", "/take-back/2", "/people"]
    before = writes(ledger)
    for path in [*pages, "/people/replace?name=bob", "/people/revoke?name=bob"]:
        for method in ("GET", "POST"):
            assert league.client("ann").request(method, f"/organise{path}").status_code == 403
            assert league.client().request(method, f"/organise{path}").status_code == 401
    assert writes(ledger) == before


def test_a_question_closes_in_the_forms_zone_and_is_never_amended_by_asking(olga, ledger):
    form = {"question": "Who?", "kind": "several", "outcomes": "a\r\nb\r\nc", "ordered": "yes", "closes": SATURDAY}
    form |= {"zone": "Asia/Tokyo", "tags": "topic=sport", "series": "cup", "unit": "left over"}
    assert "It closes Sat 9 Jan, 15:00 Tokyo time" in words(olga.post("/organise/ask", data=form))
    event = ledger.show("Who?")
    assert event.closes == datetime(2027, 1, 9, 6, tzinfo=UTC)
    assert (event.outcomes, event.ordered, event.unit) == (("a", "b", "c"), True, "")
    assert (event.tags, event.series) == ({"topic": "sport"}, "cup")
    assert "asked already" in words(olga.post("/organise/ask", data=form))
    refused = olga.post("/organise/ask", data=form | {"question": "WHO?", "closes": "2027-01-10T15:00"})
    assert "is open already" in words(refused, 422)
    assert 'value="2027-01-10T15:00"' in refused.text
    assert writes(ledger) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"closes": ""}, "Say when forecasting stops"),
        ({"closes": "2027-01-01T10:00"}, "has passed"),
        ({"closes": "2027-03-28T01:30", "zone": "Europe/London"}, "an hour earlier or later"),
        ({"kind": "several", "outcomes": "one"}, "only one outcome"),
        ({"kind": "number", "rolling": "yes"}, "not to a number"),
        ({"question": "@7"}, "Put it in words"),
    ],
)
def test_a_mistake_in_a_question_is_named(olga, ledger, change, cause):
    form = {"question": "Rain?", "kind": "yes-no", "closes": SATURDAY} | change
    assert cause in words(olga.post("/organise/ask", data=form), 422)
    assert writes(ledger) == 1


def test_a_round_is_previewed_and_then_asked_in_one_write(olga, ledger):
    rows = [
        "Round 3",
        "Question\tCloses\tOutcomes\tOrdered\tUnit\tTag topic\tOwner",
        '=Rain, or "snow"?\t\t\t\t\tweather\tOlga',
        "Who wins?\t13/01/2027 19:45\t-1, 0, 1,000\tyes",
        "Goals?\t02/02/2027 12:00\t\t\tgoals",
    ]
    form = {"questions": "\r\n".join(rows), "closes": SATURDAY, "zone": "Europe/Paris", "tags": "round=3"}
    preview = words(olga.post("/organise/round", data=form))
    for expected in ("Wed 13 Jan, 19:45", "a number, in goals", "left out: “Round 3”", "Columns left out: Owner"):
        assert expected in preview
    assert writes(ledger) == 1
    assert "Asked 3 questions" in words(olga.post("/organise/round", data=form | {"checked": "yes"}))
    assert "asked already" in words(olga.post("/organise/round", data=form | {"checked": "yes"}))
    assert writes(ledger) == 2
    rain, match, goals = (ledger.show(f"@{number}") for number in (1, 2, 3))
    assert (rain.name, rain.outcomes) == ('=Rain, or "snow"?', ("yes", "no"))
    assert (rain.closes, rain.tags) == (datetime(2027, 1, 9, 14, tzinfo=UTC), {"round": "3", "topic": "weather"})
    assert (match.outcomes, match.ordered) == (("-1", "0", "1,000"), True)
    assert (goals.kind, goals.unit, goals.closes) == ("number", "goals", datetime(2027, 2, 2, 11, tzinfo=UTC))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Snow?;", 'Line 3: "Snow?" is open already'),
        ("Rain?;", 'Line 3: "Rain?" was asked before'),
        ("new?;", "is on line 2 too"),
        ("Hail?;03/04/2027", "could be 2027-03-04 or 2027-04-03. Name the month"),
        (";friday", "has no question"),
        ("Hail?;2027-01-01", "has passed"),
    ],
)
def test_one_bad_line_stops_the_whole_round(olga, ledger, week, row, cause):
    before = writes(ledger)
    form = {"questions": f"question;closes\nNew?;\n{row}", "closes": "2027-02-01T12:00", "checked": "yes"}
    assert cause in words(olga.post("/organise/round", data=form), 422)
    assert writes(ledger) == before


def test_each_result_is_judged_on_its_own(olga, ledger, week):
    form = {"outcome-1": "yes", "known-1": "2027-01-04T12:30", "void-2": "called off", "outcome-3": "lots"}
    response = olga.post("/organise", data=form)
    assert "1 forecast came after that" in words(response, 422)
    assert 'value="lots"' in response.text
    assert [ledger.show(f"@{number}").state for number in (1, 2, 3)] == ["resolved", "void", "due"]
    assert "as 3 goals" in words(olga.post("/organise", data=form | {"outcome-3": "3"}))
    assert "resolved as yes meanwhile" in words(olga.post("/organise", data={"void-1": "from a stale page"}), 422)
    assert "already resolved" in words(olga.post("/organise", data={"outcome-1": "no"}), 422)
    assert ledger.show("Rain?").outcome == "yes"


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("", {"outcome-4": "no"}),
        ("/questions/4", {"action": "resolve", "outcome-4": "no"}),
        ("/questions/4", {"action": "void", "void-reason": "unclear"}),
        ("/questions/4", {"action": "close", "closes": "2027-01-04T14:00", "close-reason": "it began"}),
    ],
)
def test_shutting_an_open_question_asks_first(olga, ledger, week, path, form):
    assert "shows everyone's forecasts" in words(olga.post(f"/organise{path}", data=form))
    assert ledger.show("Snow?").state == "open"
    words(olga.post(f"/organise{path}", data=form | {"shut": "yes"}))
    assert ledger.show("Snow?").state != "open"


def test_one_question_is_moved_reworded_corrected_and_unresolved(olga, ledger, week):
    def post(number, action, status=200, **fields):
        form = {"action": action, **{name.replace("_", "-"): value for name, value in fields.items()}}
        return words(olga.post(f"/organise/questions/{number}", data=form), status)

    assert "Its close is now Sun 10 Jan, 09:00" in post(4, "close", closes="2027-01-10T09:00")
    assert "nothing reopens it" in post(1, "close", 409, closes="2027-01-10T09:00")
    assert "Another event has" in post(4, "wording", 422, name="Rain?")
    post(4, "wording", name="Sleet?", title="Sleet in York?")
    assert (ledger.show("@4").name, ledger.show("@4").title) == ("Sleet?", "Sleet in York?")
    post(1, "resolve", outcome_1="yes")
    assert "already resolved" in post(1, "resolve", 422, outcome_1="no")
    assert "Say why" in post(1, "correct", 422, outcome_1="no")
    post(1, "correct", outcome_1="no", correction_reason="misread")
    assert ledger.show("Rain?").outcome == "no"
    post(1, "unresolve", unresolve_reason="disputed")
    assert "3 questions need a result" in words(olga.get("/organise"))
    assert olga.get("/organise/questions/99").status_code == 404


def test_taking_back_twice_takes_back_once_and_only_ones_own(olga, ledger, week):
    olga.post("/organise", data={"outcome-1": "yes"})
    address = re.search(r"/organise/take-back/\d+", olga.post("/organise", data={"outcome-2": "draw"}).text)[0]
    assert "On “Who wins?”: the outcome draw" in words(olga.get(address))
    assert "Still shut" in words(olga.post(address))
    assert "Nothing else changed" in words(olga.post(address))
    assert (ledger.show("Rain?").outcome, ledger.show("Who wins?").outcome) == ("yes", None)
    assert [olga.request(method, "/organise/take-back/7").status_code for method in ("GET", "POST")] == [403, 403]


def test_an_action_never_describes_a_forecasts_values(league, ledger):
    write = ledger.add("Snow?", 0.4321, as_="ann").write
    described = desk.action(league.site.store, Actor("me", "organiser"), write)
    assert [(entry.what, entry.forecast) for entry in described.first] == [
        ("its creation", None),
        ("the forecast", None),
    ]


def test_an_answered_question_outlives_the_taking_back_of_its_round(olga, ledger):
    olga.post("/organise/round", data={"questions": "Rain?\nSnow?", "closes": SATURDAY, "checked": "yes"})
    ledger.add("Rain?", 0.7, as_="ann")
    page = words(olga.post("/organise/take-back/2"))
    assert "1 question stays" in page
    assert "Rain?" in page
    assert "Snow?" not in page


def test_pages_reach_every_due_question_once(olga, ledger, clock, monkeypatch):
    monkeypatch.setattr(desk, "SEARCHED_EVENTS", 40)
    rows = (f"q{n},2027-01-0{3 if n % 4 else 9},{'yes' if n % 4 == 1 else ''}" for n in range(1, 131))
    ledger.import_(sheet("event,closes,outcome", *rows))
    ledger.unresolve("q1", reason="disputed")
    ledger.event("q2", due="2027-02-01")
    ledger.event("q4", due="2027-01-02")
    ledger.event("q3", same_as="q6")
    due, path = [], ["/organise"]
    while path:
        page = olga.get(path[0]).text
        due += map(int, re.findall(r'<h2 id="question-(\d+)"', page))
        path = re.findall(r"/organise\?due=\d+", page)
    assert sorted(due) == [1, 4, *(n for n in range(6, 131) if n % 4 > 1)]


def test_links_are_shown_once_and_a_reload_replaces_none(league, olga):
    form = {"names": "- Cy\r\n- Di & Co\r\n- ANN", "role": "organiser"}
    response = olga.post("/organise/people", data=form)
    secrets = LINK.findall(response.text)
    assert response.text.count(f"{league.url}/join/") == response.text.count('src="data:image/svg+xml') == 2
    assert not LINK.search(olga.post("/organise/people", data=form).text + olga.get("/organise/people").text)
    holders = [league.site.holder_of(secret) for secret in (*secrets, league.tokens["ann"])]
    assert [(holder.name, holder.role) for holder in holders] == [
        ("Cy", "organiser"),
        ("Di & Co", "organiser"),
        ("ann", "member"),
    ]
    assert "reserved" in words(olga.post("/organise/people", data=form | {"names": "Ed\nuniform"}), 422)
    assert len(league.local.members()) == 5


def test_a_link_is_replaced_once_and_revoked(league, olga):
    asking = olga.get("/organise/people/replace?name=ann")
    assert "no longer see their earlier notes" in words(asking)
    form = {"name": "ann", "role": "member", "link": re.search(r'name="link" value="(\d+)"', asking.text)[1]}
    (secret,) = LINK.findall(olga.post("/organise/people/replace", data=form).text)
    assert "No new link was made" in words(olga.post("/organise/people/replace", data=form))
    assert "signed out everywhere" in words(olga.get("/organise/people/revoke?name=ann"))
    assert (league.site.holder_of(league.tokens["ann"]), league.site.holder_of(secret).name) == (None, "ann")
    olga.post("/organise/people/revoke", data={"name": "ann"})
    assert league.site.holder_of(secret) is None


def test_the_list_counts_answers_to_open_questions(olga, ledger, week):
    ledger.add("Snow?", 0.5, as_="ANN")
    ledger.add("Hail?", 0.5, as_="ann")
    ledger.retract(ledger.add("Snow?", 0.5, as_="bob").write, reason="slip")
    assert re.search(
        "ann 2 of 2 answered Invited by me, Mon 4 Jan, 12:00.* bob 0 of 2", words(olga.get("/organise/people"))
    )


def test_an_empty_ledger_has_a_desk_and_an_audit(olga):
    assert "No question needs a result" in words(olga.get("/organise"))
    assert "me started the ledger" in words(olga.get("/audit"))


def test_a_long_list_of_people_is_paged(olga, monkeypatch):
    monkeypatch.setattr("ledger.server.pages.desk.people._PEOPLE_ON_A_PAGE", 2)
    pages = [re.findall(r"revoke\?name=(\w+)", olga.get(f"/organise/people?page={page}").text) for page in (1, 2)]
    assert pages == [["ann", "bob"], ["olga"]]


def test_the_desks_queries_on_each_database(new_db):
    with serving(new_db()) as league:
        olga = league.client("olga")
        rows = "Question;Closes\nRain?;+1d\nSnow?;+2d"
        olga.post("/organise/round", data={"questions": rows, "checked": "yes"})
        league.local.add("Snow?", 0.5, as_="ann")
        league.local.event("Rain?", closes="-1h", reason="it began")
        assert re.search(
            "1 question needs a result.*Asked “Rain.” ?Asked “Snow.” .* Not due yet .*Snow",
            words(olga.get("/organise")),
        )
        assert re.search("ann 1 of 1 answered", words(olga.get("/organise/people")))


def test_members_read_the_audit_but_nothing_hidden(public_league, ledger, tmp_path, clock):
    ledger.add("Snow?", 0.4321, as_="ann", note="my secret", closes="+1d")
    ledger.add("Rain?", 0.7, as_="ann")
    (tmp_path / "closes.csv").write_text("event,closes\nSnow?,2027-01-09 15:00\n")
    ledger.import_(tmp_path / "closes.csv")
    form = {"action": "void", "void-reason": "<b>unclear</b>", "shut": "yes"}
    public_league.client("olga").post("/organise/questions/2", data=form)
    page = words(public_league.client("bob").get("/audit"))
    assert "Voided: 1" in page
    assert re.search("olga voided “Rain.” ?Reason: <b>unclear</b>", page)
    assert not re.search("43[.2]|my secret|closes.csv|test.db|event", page)
    assert public_league.client().get("/audit").status_code == 401


@pytest.mark.parametrize("value", ["\0", "9" * 5_000, "NaN", "0001-01-01T00:00", '"', "x" * 140_000], ids=range(6))
def test_awkward_values_never_break_a_form(olga, ledger, week, value):
    forms = [
        ("/ask", {"question": "A?", "kind": "several", "outcomes": "a,b", "closes": SATURDAY, "tags": "", "zone": ""}),
        ("/round", {"questions": "B?", "outcomes": "", "closes": SATURDAY, "series": "", "checked": "yes"}),
        ("", {"outcome-3": "1", "known-3": "", "void-2": ""}),
        ("/questions/4", {"action": "wording", "name": "C?", "title": "", "wording-reason": ""}),
        ("/people", {"names": "cy", "role": "member"}),
        ("/people/replace", {"name": "ann", "role": "member", "link": "0"}),
        ("/people/revoke", {"name": "bob"}),
    ]
    for path, form in forms:
        for field in form:
            response = olga.post(f"/organise{path}", data=form | {field: value}, follow_redirects=False)
            assert response.status_code in (200, 303, 422), (path, field)
    assert ledger.verify().ok


@pytest.mark.parametrize(("phone", "scripts"), [(True, True), (True, False), (False, True), (False, False)])
def test_an_organisers_week_in_a_browser(league, ledger, week, visit, phone, scripts):
    page = visit(league, "olga", "/organise", phone=phone, scripts=scripts, zone="America/New_York")

    def press(name, role="button"):
        with page.expect_navigation():
            page.get_by_role(role, name=name, exact=True).first.click()

    def check():
        if scripts:
            assert_accessible(page)

    page.get_by_label("Yes", exact=True).check()
    page.get_by_label("The number, in goals").fill("3")
    check()
    press("Save results")
    assert [ledger.show(f"@{number}").outcome for number in (1, 2)] == ["yes", None]

    press("Ask", "link")
    page.get_by_label("Question", exact=True).fill("Crowd?")
    page.get_by_label("A number", exact=True).check()
    page.get_by_label("Unit").fill("people")
    page.get_by_label("Closes").fill(SATURDAY)
    assert page.locator("output").inner_text().startswith("Saturday") == scripts
    check()
    press("Ask it")
    assert ledger.show("Crowd?").closes == datetime(2027, 1, 9, 20 if scripts else 15, tzinfo=UTC)

    press("Round", "link")
    page.get_by_label("Questions").fill('\n1. Fog?\n2. "Mist", too?')
    page.get_by_label("Closes").fill(SATURDAY)
    press("Preview")
    check()
    press("Ask these 2 questions")
    press('"Mist", too?', "link")
    page.get_by_text("Give the result").click()
    page.get_by_label("No", exact=True).check()
    check()
    press("Resolve it")
    press("Shut it and save")
    assert ledger.show('"Mist", too?').outcome == "no"

    press("People", "link")
    page.get_by_label("Invite").fill("cy")
    check()
    press("Make their links")
    assert page.get_by_alt_text("QR code").evaluate("image => image.complete && image.naturalWidth > 0")
    if scripts:
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.get_by_role("button", name="Copy link").click()
        page.get_by_role("button", name="Copied").wait_for()
        assert league.site.holder_of(LINK.fullmatch(page.evaluate("navigator.clipboard.readText()"))[1]).name == "cy"
    check()
    press("Audit", "link")
    check()
