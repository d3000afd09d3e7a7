"""What every page shares: the reader's zone, notices, and signing in."""

from browser import assert_accessible


def test_a_zone_is_chosen_without_scripts_and_announced_once(league, visit):
    page = visit(league, "ann", "/zone", scripts=False, zone="Asia/Tokyo")
    assert "Times are in UTC." in page.inner_text("footer")
    page.get_by_label("Show times in").select_option("America/New_York")
    page.get_by_role("button", name="Use this zone").click()
    assert page.get_by_role("status").inner_text() == "Times are now shown in New York time."
    page.reload()
    assert page.get_by_role("status").count() == 0
    assert "Times are in New York time." in page.inner_text("footer")


def test_the_script_tells_the_devices_zone(league, visit):
    page = visit(league, "ann", "/zone", zone="Asia/Tokyo")
    assert "Times are in Tokyo time." in page.inner_text("footer")
    assert_accessible(page)


def test_signing_out_and_failures_say_what_to_do(league, visit):
    page = visit(league, "ann", "/nowhere")
    assert page.inner_text("h1") == "There is nothing here"
    page.get_by_role("button", name="Sign out").click()
    assert "Open your invitation link" in page.inner_text("main")
    page.goto("/questions")
    assert page.inner_text("h1") == "Sign in with your link"
    page.goto(league.link("bob"))
    assert_accessible(page)


def test_a_cookie_that_names_no_zone_is_ignored(league):
    page = league.client("ann").get("/zone", headers={"cookie": "chosen-zone=../x; device-zone=Mars/Olympus"})
    assert "Times are in UTC." in page.text
