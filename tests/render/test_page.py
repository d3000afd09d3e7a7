"""The HTML report."""

import html
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from helpers import LEAGUE, series, simulated
from ledger import InvalidInput, Ledger
from ledger.render.views import forecast_pages

MARKUP = "</svg><script>alert(1)</script>$\\frac$&\"'" + "W" * 80
ADVICE = re.compile(r"(?<!\w)--[a-z]|`|\bledger (add|resolve|demo|rank|report)\b")


def league(ledger):
    ledger.import_(LEAGUE, history=True, ordered=True)
    ledger.add("next week", {"home": 0.5, "draw": 0.3, "away": 0.2}, as_="elo", closes="+7d")
    return ledger.report()


def certain_miss(ledger):
    ledger.init(metric="log_loss")
    ledger.import_(series([1, 0, 1, 1, 0, 0, 1, 0], me=[0, 0.3, 0.6, 0.55, 0.2, 0.45, 0.65, 0.35]), history=True)
    return ledger.report()


def field(ledger, forecasters, groups):
    """Forecasters who get worse as their number rises, on two events or more in each of some groups."""
    p, y = simulated(max(2 * groups, 60))
    rows = series(y, **{f"model {n}": (p + n / 8) / (1 + n / 4) for n in range(forecasters)})
    clubs = [f"Borussia Mönchengladbach Reserves {n % groups}" for n in rows.index]
    ledger.import_(rows.assign(tag_club=clubs), history=True)
    return ledger.report(by="club")


def alone(ledger):
    return field(ledger, 1, 1)


def few_in_many_groups(ledger):
    return field(ledger, 3, 250)


def crowd(ledger):
    return field(ledger, 200, 38)


def hostile(ledger):
    for n in range(3):
        ledger.add(
            f"{n}{MARKUP}", {MARKUP: 0.4, "_東京": 0.6}, as_=MARKUP, tag={MARKUP: f"{n}{MARKUP}"}, note="private words"
        )
    ledger.resolve("@1", MARKUP)
    return ledger.report(by=MARKUP)


def weekly_numbers(ledger):
    """Two simulated series of 40 weeks. `bold` gives 80% ranges that miss every other outcome, and `wide` none."""
    week = np.tile(np.arange(40), 2)
    names, trend = np.repeat(["sales", MARKUP], 40), np.repeat([1000, 1], 40) * (20 + week)
    events = {"event": [f"week {n}" for n in range(80)], "series": names, "outcome": trend + 3 * (week % 2)}
    events["closes"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * week, "D")
    rows = [
        pd.DataFrame(events | {"forecaster": name, "q_0.1": trend - reach, "q_0.5": trend, "q_0.9": trend + reach})
        for name, reach in (("bold", 1), ("wide", 40))
    ]
    ledger.import_(pd.concat(rows), history=True)
    return ledger.report()


def one_off_ranges(ledger, count=12):
    """Ranges of 10 to 16, of which the first five hold."""
    outcomes = [11] * 5 + [20] * (count - 5)
    rows = {"event": [f"guess {n}" for n in range(count)], "q_0.1": 10, "q_0.9": 16, "outcome": outcomes}
    ledger.import_(pd.DataFrame(rows).assign(forecaster="me"), history=True)
    ledger.add("books", "8..15", as_="me")
    return ledger.report()


def many_one_off_ranges(ledger):
    return one_off_ranges(ledger, 30)


def both_kinds(ledger):
    alone(ledger)
    return weekly_numbers(ledger)


def empty(ledger):
    return ledger.report()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Open a page's HTML, and fail at the end if it logged an error or made a request."""
    file, opened, problems = Path("page.html").resolve(), [], []

    def visit(text, **options):
        file.write_text(text, encoding="utf-8")
        opened.append(page := browser.new_page(**options))
        page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.goto(file.as_uri())
        return page

    yield visit
    for page in opened:
        page.close()
    assert problems == []


def assert_fits_and_passes_axe(page):
    from axe_playwright_python.sync_playwright import Axe

    for width, scheme in ((320, "light"), (1200, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        overflowing = "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.textContent)"
        assert page.locator("html, .scroll, .dots").evaluate_all(overflowing) == []
        violations = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


def words(page):
    return " ".join(html.unescape(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]+>", " ", page)).split())


def section(page, name):
    return re.search(rf'(?s)<section id="{name}">(.*?)</section>', page)[1]


def row_names(markup):
    return re.findall(r'<th scope="row">(.*?)</th>', markup)


OF_CHANCES = [league, certain_miss, alone, few_in_many_groups, crowd, hostile, empty]
OF_NUMBERS = [weekly_numbers, one_off_ranges, many_one_off_ranges, both_kinds]


@pytest.mark.parametrize("make", OF_CHANCES + OF_NUMBERS)
def test_in_a_browser(visit, ledger, make):
    text = make(ledger).html(title=MARKUP, notes=True, open=True)
    assert len(text) < 1_000_000
    assert not ADVICE.search(words(text))
    page = visit(text)
    assert (page.title(), page.locator("script").count()) == (MARKUP, 1)
    assert_fits_and_passes_axe(page)


@pytest.mark.parametrize("command", ["compare elo bookmaker", "rank", "calibration", "accuracy", "misses", "audit"])
def test_the_other_reports_in_a_browser(visit, ledger, cli, command):
    league(ledger)
    ledger.void("next week", reason="snow")
    page = visit(cli(f"{command} --format html").stdout)
    assert page.locator("svg").count() == {"compare": 4, "calibration": 3}.get(command.split()[0], 0)
    assert_fits_and_passes_axe(page)


def test_the_script_sorts_filters_and_shows_values(visit, ledger):
    page = visit(field(ledger, 1, 250).html(), has_touch=True, viewport={"width": 360, "height": 800})
    groups = page.locator("#groups-1")
    names = groups.locator("tbody th:visible")
    assert names.count() == 20
    groups.get_by_role("searchbox").fill("monchengladbach reserves 249")
    assert names.all_inner_texts() == ["Borussia Mönchengladbach Reserves 249"]
    groups.get_by_role("searchbox").fill("")
    groups.get_by_role("button", name="Show all 250").tap()
    groups.get_by_role("button", name="club").tap()
    assert [int(name.split()[-1]) for name in names.all_inner_texts()] == list(range(250))
    for is_descending in (True, False):
        groups.get_by_role("button", name="skill").tap()
        skills = [float(cell[:-1]) for cell in groups.locator("td[data-label=skill]").all_inner_texts()]
        assert skills == sorted(skills, reverse=is_descending)
    groups.locator(".strip").first.tap()
    assert page.locator(".tip").inner_text().startswith(f"model 0: {skills[0]:.1f}%")
    page.locator("#season .readings circle").last.tap()
    assert "after 500 events" in page.locator(".tip").inner_text()


def test_every_row_shows_in_print_and_without_scripts(visit, ledger):
    text = field(ledger, 1, 250).html()
    printed = visit(text)
    printed.emulate_media(media="print")
    for page in (printed, visit(text, java_script_enabled=False)):
        assert page.locator("#groups-1 tbody th:visible").count() == 250
        assert page.locator("input:visible, .more:visible").count() == 0
    breaks = printed.locator("h2, h3").evaluate_all("all => all.map(heading => getComputedStyle(heading).breakAfter)")
    assert set(breaks) == {"avoid"}


def test_the_sections_come_in_order_and_name_the_checkpoint(ledger):
    page = league(ledger).html(open=True)
    expected = ["standings", "head-to-head", "season", "groups-1", "reliability", "misses", "statistics", "open"]
    expected += ["audit", "account"]
    assert re.findall(r'<section id="([\w-]+)"', page) == ["verdict", *expected]
    assert re.findall(r'<a href="#([\w-]+)"', page) == expected
    assert section(page, "season").count("<svg") == 1
    assert ledger.checkpoint().root in page
    assert "http" not in page.replace("http-equiv", "")


def test_forecasters_and_groups_come_best_first_in_every_breakdown(ledger):
    # Everything happens in the first half and nothing in the second, so the best are those who lean furthest.
    y, lean = np.repeat([1, 0], 30), np.tile([0.1, 0.3, 0.2], 20)
    signed = np.where(y, lean, -lean)
    rows = series(y, alpha=0.5 + signed / 2, zeta=0.5 + signed)
    rows = rows.assign(tag_ground=np.tile(["a", "b", "c"], 40), tag_kit=np.tile(["x", "y", "x"], 40))
    ledger.import_(rows, history=True)
    page = ledger.report(by="ground", each="kit", against="uniform").html()
    assert row_names(section(page, "standings")) == ["1. zeta", "2. alpha"]
    assert row_names(section(page, "groups-1")) == ["b", "c", "a"]
    assert row_names(section(page, "groups-2")) == ["y", "x"]
    # Errors of 0.2 and 0.35 against 0.5 are skills of 1 − 0.04/0.25 and 1 − 0.1225/0.25.
    assert "b 20 84.0% 51.0%" in words(section(page, "groups-1"))
    lead = 1 - np.mean((0.5 - lean) ** 2) / np.mean((0.5 - lean / 2) ** 2)
    assert f"alpha 60 {lead:.1%}" in words(section(page, "head-to-head"))


def test_more_groups_than_a_page_lists_keep_both_ends_and_say_so(ledger):
    rows = series(np.ones(1100), me=np.linspace(0.99, 0.01, 1100))
    ledger.import_(rows.assign(tag_id=rows["event"]), history=True)
    groups = section(ledger.report(by="id", against="uniform").html(), "groups-1")
    assert row_names(groups) == [f"e{n}" for n in (*range(500), *range(600, 1100))]
    assert "the first and the last 500 of 1,100 groups" in groups


def test_thousands_of_forecasters_get_a_page(ledger):
    p, y = simulated(12)
    rows = series(y, me=p)
    everyone = rows.iloc[np.tile(np.arange(12), 5100)].assign(forecaster=np.repeat(np.arange(5100), 12).astype(str))
    ledger.import_(everyone.iloc[1:], history=True)  # One answer is missing, so the order needs the ranking's fit.
    assert "Showing 1,000 of 5,100." in section(ledger.report().html(), "standings")


def test_every_outcome_has_a_reliability_chart(ledger):
    chances = {f"p_{label}": 0.2 for label in "abcde"}
    ledger.import_(pd.DataFrame({"event": range(40), "outcome": list("abcde") * 8, **chances}), history=True)
    report = ledger.report()
    for page in (report.html(), ledger.calibration().html()):
        assert re.findall(r"<figcaption>Chances of &#34;(\w)", page) == list("abcde")
    assert len(report.figure("reliability").legends[0].get_texts()) == 5


def test_each_forecaster_has_their_own_misses_by_title(ledger):
    y = np.arange(30) % 2
    wild, careful = np.where(y, 0.01, 0.99), np.where(y, 0.9, 0.1)
    careful[3] = 0.4
    rows = series(y, wild=wild, careful=careful)
    ledger.import_(rows.assign(title=[f"Match {n}" for n in rows.index]), history=True)
    text = words(section(ledger.report().html(), "misses"))
    assert "careful event date forecast happened Brier Match 3 2020-01-04 yes 40% yes 0.360 wild" in text
    assert text.count("Match") == 6
    misses = words(forecast_pages.page(ledger.misses(as_="careful", limit=1), "misses", notes=False))
    assert "Match 3 2020-01-04 yes 40% yes 0.360 Showing 1 of 30." in misses


def test_a_forecast_that_moved_is_charted(ledger):
    updates = pd.DataFrame(
        {
            "event": ["moved", "moved", "moved", "still", "still"],
            "published": [f"2020-01-{day} 12:00" for day in (10, 15, 18, 10, 15)],
            "probability": [0.8, 0.5, 0.1, 0.6, 0.6],
        }
    )
    ledger.import_(updates.assign(closes="2020-01-20 12:00", outcome=0), history=True, as_="me")
    moves = section(ledger.report().html(), "moves")
    assert "changed on 1 event." in moves
    expected = ["me: 20%, 10.0 days before", "me: 50%, 5.0 days before", "me: 90%, 2.0 days before"]
    assert re.findall("<title>(.*?)</title>", moves) == expected


def test_a_few_events_are_shown_and_not_charted(ledger):
    for n in range(5):
        ledger.add(f"q{n}", 0.8, title=f"Question {n}")
        ledger.resolve(f"q{n}", "yes")
    page = ledger.report().html()
    assert re.findall(r"Question (\d) \S+ yes 80% yes 0.040", words(page)) == list("01234")
    assert "<svg" not in page
    assert "accuracy" not in words(page).lower()


def test_no_page_gives_advice_and_each_says_when_it_is_of_the_past(ledger, cli):
    commands = ["report", "rank", "calibration", "accuracy", "misses", "losses", "audit"]
    pages = [cli(f"{command} --format html").stdout for command in commands]
    p, y = simulated(60)
    p[0] = 1 - y[0]
    ledger.import_(
        series(y, **{f"m{n}": np.where(np.arange(60) == 59 - n, np.nan, p) for n in range(55)}), history=True
    )
    assert all(ADVICE.search(cli(command).stdout) for command in commands[:-1])
    for command in [*commands, "compare m0 m1"]:
        pages.append(cli(f"{command} --format html --as-of now").stdout)
        assert "This is the record as of" in pages[-1]
    assert "as of" not in words(ledger.report().html())
    assert [advice[0] for page in pages if (advice := ADVICE.search(words(page)))] == []


def test_private_notes_are_opt_in(ledger):
    report = hostile(ledger)
    assert "private words" not in report.html() + report._repr_html_()
    assert "private words" not in forecast_pages.page(ledger.misses(), "misses", notes=False)
    assert "private words" in report.html(notes=True)
    assert "<script" not in report._repr_html_() + ledger.accuracy()._repr_html_()


def test_a_result_is_brief_until_it_is_printed(ledger):
    report = league(ledger)
    assert report.headline in " ".join(repr(report).split())
    for result in (report, ledger.calibration(), ledger.accuracy(), ledger.audit()):
        assert len(repr(result).splitlines()) <= 6
        assert str(result) == result.render()
    assert "scores (18 rows)" in repr(report)  # Three forecasters, three metrics and two baselines.


@pytest.mark.parametrize("clusters", [1, 5])
def test_the_season_chart_ends_at_the_reports_figures(tmp_path, clusters):
    ledger = Ledger(tmp_path / "charts.db")
    p, y = simulated(300)
    ledger.import_(series(y, me=p).assign(cluster=np.arange(300) // clusters), history=True)
    report = ledger.report(against="uniform")
    (axes,) = report.figure("season").axes
    row, band = report.scores.iloc[0], axes.collections[0].get_paths()[0].vertices
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(1 - np.mean((p - y) ** 2) / 0.25)
    ends = band[band[:, 0] == band[:, 0].max(), 1]
    assert (ends.min(), ends.max()) == pytest.approx((row["anytime_low"] / 0.25, row["anytime_high"] / 0.25))
    assert all(isinstance(report.figure(name, "ME"), Figure) for name in ("groups", "reliability"))
    with pytest.raises(InvalidInput):
        report.figure("pie")


@pytest.mark.parametrize("pick", ["time", "all"])
def test_the_season_chart_weighs_updates_as_the_report_does(ledger, pick):
    p, y = simulated(60)
    rows = series(y, me=p)
    early = rows.assign(published=rows["closes"] - pd.Timedelta(days=4), probability=0.5)
    ledger.import_(pd.concat([early, rows.assign(published=rows["closes"] - pd.Timedelta(days=1))]), history=True)
    (axes,) = ledger.report(against="uniform", pick=pick).figure("season").axes
    # The early forecasts have no skill. The late ones stood for one day in four, and are one update in two.
    share = {"time": 1 / 4, "all": 1 / 2}[pick]
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(share * (1 - np.mean((p - y) ** 2) / 0.25))


def test_a_dozen_one_off_ranges_get_a_list_and_no_charts(ledger):
    page = one_off_ranges(ledger).html(open=True)
    assert "<svg" not in page
    assert "80% ranges held the truth 5 times in 12" in words(section(page, "verdict"))
    assert words(section(page, "events")).count("10 to 16 (80% range)") == 12
    assert "8 to 15 (80% range)" in words(section(page, "open"))


def test_a_page_with_both_kinds_shows_both(ledger):
    for event, forecast in {"rain": "70%", "books": "8..15", "miles": "1..2"}.items():
        ledger.add(event, forecast, as_="bold")
    ledger.void("miles", reason="lost count")
    page = both_kinds(ledger).html(open=True)
    assert row_names(section(page, "open")) == ["rain", "books"]
    assert "miles" in words(section(page, "audit"))
    assert "<svg" in section(page, "reliability")
    assert "80% ranges held 20 of 40" in words(section(page, "numbers-ranges"))
    assert "bold: 80% ranges held 50.0% of 80" in words(section(page, "numbers-coverage"))
    assert row_names(section(page, "numbers-standings")) == ["1. bold", "2. wide"]


def test_the_reliability_figure_of_numbers_is_their_coverage(ledger):
    (axes,) = weekly_numbers(ledger).figure("reliability", "bold").axes
    assert axes.lines[-1].get_xydata().tolist() == [[0.8, 0.5]]
