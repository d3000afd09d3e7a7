"""My record, and the lists behind its figures. All forecasts here are simulated."""

import re

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

from browser import assert_accessible
from helpers import series, simulated
from ledger import Ledger
from ledger.core.access import Actor
from ledger.server.app import create_app
from ledger.server.settings import Settings
from ledger.server.site import Site
from ledger.store import location
from markup import links_of, rows_of, section_of, text_of

EVENTS = 60


def season():
    """ann answers all but every seventh question, and bob all but every third. Some have no topic."""
    p, y = simulated(EVENTS)
    number = np.arange(EVENTS)
    frame = series(y, "2025-12-01", ann=np.where(number % 7, p, np.nan), bob=np.where(number % 3, p / 2, np.nan))
    number = frame.index.to_numpy()
    return frame.assign(
        published=frame["closes"] - pd.to_timedelta(np.array([2, 30, 200])[number % 3], "h"),
        series=np.array(["cup", "league"])[number % 2],
        cluster=[f"round {n // 20}" for n in number],
        tag_topic=np.array(["a&b=c", "<i>", "", "é, ü"])[number % 4],
        tag_home=np.array(["x", "y", "z"])[number % 3],
        tag_away=np.array(["x", "y"])[number % 2],
    ).dropna(subset="probability")


@pytest.fixture
def played(league):
    league.local.import_(season(), history=True)
    return league


def listed(client, address):
    """The rows on all pages of a list, which must be as many as its heading says."""
    page = client.get(address)
    total, rows = int(re.search(r"<h1>(\d+) ", page.text)[1]), rows_of(page.text)
    while following := links_of(page.text).get("Next"):
        page = client.get(following)
        rows += rows_of(page.text)
    assert len(rows) == total
    return rows


def assert_lists_match(client, markup, *, most=3):
    """In a table whose rows give a name and then a count, the first rows each lead to that many forecasts."""
    rows = [row for row in rows_of(markup) if row.links[0]][:most]
    assert rows
    assert [len(listed(client, row.links[0])) for row in rows] == [int(row.cells[1]) for row in rows]


def test_each_kind_of_group_leads_to_its_forecasts(played):
    client = played.client("ann")
    keys = ["", "topic", "series", "cluster", "team", "home+away", "season", "month", "week", "day", "lead"]
    for key in [*keys, "published:month", "favourite", "favourite:bob"]:
        page = client.get("/record", params={"by": key, "against": "bob" if key in ("", "team", "lead") else ""})
        assert_lists_match(client, section_of(page.text, "groups-1"), most=4 if key == "topic" else 2)


def test_a_group_holds_the_right_questions(played):
    client = played.client("ann")
    page = client.get("/record?by=topic&against=bob&until=2025-12-31")
    rows = listed(client, links_of(section_of(page.text, "groups-1"))["<i>"] + "&order=date")
    assert [row.cells[0] for row in rows] == ["e1", "e5", "e13", "e17", "e25", "e29"]
    assert [row.links[0] for row in rows] == [
        f"/questions/{played.local.show(row.cells[0]).handle[1:]}" for row in rows
    ]


def test_with_everyone_each_forecasters_figure_leads_to_their_own(played):
    client = played.client("olga")
    page = client.get("/record?forecaster=&by=series&against=uniform").text
    assert_lists_match(client, section_of(page, "standings"))
    (cup,) = [row for row in rows_of(section_of(page, "groups-1")) if row.cells[0] == "cup"]
    # Of the 30 even numbers under 60, 5 are multiples of 7 and 10 of 3.
    assert sorted(len(listed(client, link)) for link in cup.links if link) == [20, 25]


def test_each_bin_leads_to_its_forecasts(league):
    for number in range(12):
        league.local.add(f"two{number}", 0.3 if number % 3 else 0.7, as_="ann")
        league.local.resolve(f"two{number}", number % 2 == 0)
    three = {"event": [f"three{n}" for n in range(10)], "p_yes": 0.3, "p_no": 0.6, "p_maybe": 0.1, "forecaster": "ann"}
    league.local.import_(pd.DataFrame(three))
    league.local.import_(pd.DataFrame({"event": three["event"], "outcome": "no"}))
    client = league.client("ann")
    bins = section_of(client.get("/record").text, "reliability")
    assert sorted(int(row.cells[1]) for row in rows_of(bins) if row.links[0]) == [4, 8, 10, 10, 10]
    assert_lists_match(client, bins, most=5)


def test_groups_of_numbers_beside_chances(played):
    outcome = np.random.default_rng(0).normal(10, 2, 40).round(1)
    closes = pd.date_range("2026-01-01", periods=40)
    numbers = {"event": [f"n{n}" for n in range(40)], "q_0.1": 8, "q_0.5": 10, "q_0.9": 12, "outcome": outcome}
    played.local.import_(pd.DataFrame(numbers).assign(forecaster="ann", closes=closes, series="heat"), history=True)
    client = played.client("ann")
    page = client.get("/record?by=month").text
    assert_lists_match(client, section_of(page, "numbers-groups-1"))
    assert len(listed(client, links_of(page)["List every forecast of numbers"])) == 40


def test_the_list_is_paged_and_sorted_without_scripts(played):
    client = played.client("ann")
    first = client.get(links_of(client.get("/record").text)["List every forecast"]).text
    assert len(rows_of(first)) == 50
    own = season().query("forecaster == 'ann'")
    worst_first = own["event"].iloc[np.argsort(-abs(own["probability"] - own["outcome"]).to_numpy())].tolist()
    orders = {"Worst": worst_first, "Earliest": own["event"].tolist(), "A to Z": sorted(own["event"])}
    for label, expected in orders.items():
        assert [row.cells[0] for row in listed(client, links_of(first)[label])] == expected


def test_only_the_viewers_notes_and_open_forecasts_show(league):
    for name in ("ann", "bob"):
        league.local.add("rain", 0.9, as_=name, note=f"<{name}'s reason>")
        league.local.add("snow", {"ann": 0.37, "bob": 0.41}[name], as_=name, closes="2027-02-01")
    league.local.resolve("rain", "no")
    client = league.client("ann")
    everyone, of_bob = (client.get(f"/record?forecaster={name}").text for name in ("", "bob"))
    assert "rain Note: <ann's reason>" in text_of(everyone)
    assert "37%" in text_of(everyone)
    assert links_of(everyone)["rain"] == "/questions/1"
    for page in (everyone, of_bob, client.get(links_of(of_bob)["List every forecast"]).text):
        assert "bob's reason" not in text_of(page)
        assert "41%" not in text_of(page)


def test_history_in_a_members_name_is_left_out_unless_asked_for(played):
    played.local.add("rain", 0.9, as_="ann")
    played.local.resolve("rain", "no")
    client = played.client("ann")
    assert "Scored: 1 question." in client.get("/record").text
    assert "Scored: 51 questions." in client.get("/record?basis=history").text


def test_it_says_question_but_leaves_users_words(league):
    frame = season().drop(columns=["closes", "published"]).assign(series="main event", title="An event")
    league.local.import_(frame.replace({"forecaster": {"bob": "event horizon"}}), history=True)
    client = league.client("ann")
    for query in ("", "forecaster=", "by=series&against=event+horizon"):
        text = text_of(client.get(f"/record?{query}").text)
        assert "An event" in text
        assert not re.search("question horizon|main question", text)
        assert not re.findall(".{0,30}event.{0,30}", re.sub("An event|main event|event horizon", "", text))


def test_a_bad_filter_shows_the_form_with_the_cause(played):
    client = played.client("ann")
    bad = [
        ("forecaster", "anne"),
        ("against", "nobody"),
        ("against", "ANN"),
        ("since", "someday"),
        ("until", "2026-02-30"),
        ("tag", "colour=red"),
        ("tag", "=<b>"),
        ("basis", "both"),
        ("by", "colour"),
        ("metric", "wis"),
        ("metric", "nan"),
    ]
    for field, value in bad:
        page = client.get("/record", params={"season": "2026", field: value})
        assert page.status_code == 422, (field, value)
        assert f'id="{field}-fault"' in page.text, (field, value)
        assert 'value="2026" selected' in page.text
        assert "--" not in text_of(page.text)
    assert "it can only be the reference" in client.get("/record?forecaster=crowd").text
    assert "is later than" in client.get("/record?since=2026-02-01&until=2026-01-01").text


def test_awkward_addresses_are_never_a_server_error(played):
    client = played.client("ann")
    filters = ["forecaster", "against", "season", "since", "tag", "by"]
    fields = ["of_metric", "of_against", "of_group", "of_outcome", "of_bin", "of_repeat", "page", "order"]
    addresses = [f"/record?{name}=" for name in filters]
    addresses += [f"/record/forecasts?of_forecaster=ann&of_basis=history&{name}=" for name in fields]
    for address in addresses:
        for value in ("%00%ed%a0%80", "9" * 30, "wis"):
            assert client.get(address + value).status_code in (200, 422), address + value


def test_needs_the_right_to_read_open_questions(public_league):
    for address in ("/record", "/record/forecasts?of_forecaster=ann&of_basis=live"):
        assert public_league.client().get(address).status_code == 401


def test_someone_with_no_forecast_is_told_what_will_appear(played):
    page = played.client("olga").get("/record")
    assert page.status_code == 200
    assert "You have not made a forecast yet." in page.text


def test_alone_it_shows_the_models_in_ones_own_ledger(tmp_path, clock):
    Ledger(tmp_path / "own.db").import_(season(), history=True)
    with Site(location.parse(str(tmp_path / "own.db")), Actor("me"), Settings(), separate_process=False) as site:
        headers = {"Authorization": f"Bearer {site.host_secret}"}
        client = TestClient(create_app(site), base_url=str(site.settings.address), headers=headers)
        standings = section_of(client.get("/record").text, "standings")
        assert {row.cells[0][3:]: row.cells[1] for row in rows_of(standings)} == {"ann": "51", "bob": "40"}
        assert {row.cells[1] for row in rows_of(client.get("/standings").text)} == {"ann", "bob"}


def test_the_stand_alone_page_has_no_links_but_its_contents(played, cli):
    page = cli("report --by topic --format html").stdout
    assert {address[0] for address in links_of(page).values()} == {"#"}


@pytest.mark.parametrize("scripts", [True, False])
def test_in_a_browser(played, visit, scripts):
    page = visit(played, "ann", "/record", scripts=scripts, phone=not scripts)
    page.get_by_text("Filter, compare or group").click()
    page.get_by_label("Group by").select_option("topic")
    with page.expect_navigation():
        page.get_by_role("button", name="Show", exact=True).click()
    groups = page.locator("#groups-1")
    if scripts:
        groups.get_by_role("button", name="questions").click()
        assert groups.locator("tbody tr td:nth-child(2)").all_inner_texts() == ["13", "13", "13", "12"]
        page.get_by_text("Filter, compare or group").click()
        assert_accessible(page)
    with page.expect_navigation():
        groups.get_by_role("link", name="a&b=c").click()
    assert page.locator("h1").inner_text() == "12 imported forecasts by ann"
    if scripts:
        assert_accessible(page)
