"""The HTML report."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from helpers import LEAGUE, series, simulated
from ledger import InvalidInput, Ledger

MARKUP = "</svg><script>alert(1)</script>$\\frac$&\"'" + "W" * 80


def league(ledger):
    ledger.import_(LEAGUE, history=True, ordered=True)
    ledger.add("next week", {"home": 0.5, "draw": 0.3, "away": 0.2}, as_="elo", closes="+7d")
    return ledger.report()


def certain_miss(ledger):
    ledger.init(metric="log_loss")
    ledger.import_(series([1, 0, 1, 1, 0, 0, 1, 0], me=[0, 0.3, 0.6, 0.55, 0.2, 0.45, 0.65, 0.35]), history=True)
    return ledger.report()


def crowd(ledger):
    p, y = simulated(120)
    rows = series(y, **{f"model {n}": (p + n / 400) / (1 + n / 200) for n in range(200)})
    ledger.import_(rows.assign(tag_pair=rows.index // 2), history=True)
    return ledger.report(by="pair")


def hostile(ledger):
    for n in range(3):
        ledger.add(
            f"{n}{MARKUP}", {MARKUP: 0.4, "_東京": 0.6}, as_=MARKUP, tag={MARKUP: f"{n}{MARKUP}"}, note="private words"
        )
    ledger.resolve("@1", MARKUP)
    return ledger.report(by=MARKUP)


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


@pytest.mark.parametrize("make", [league, certain_miss, crowd, hostile, empty])
def test_in_a_browser(browser, ledger, make):
    file = Path("page.html").resolve()
    make(ledger).html(file, title=MARKUP)
    assert file.stat().st_size < 2_000_000
    inks = set()
    for width, scheme in ((360, "light"), (1280, "dark")):
        page, requests, errors = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme), [], []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.on("console", lambda message, seen=errors: seen.append(message.text))
        page.goto(file.as_uri())
        assert (requests, errors, page.title()) == ([file.as_uri()], [], MARKUP)
        assert page.locator("script").count() == 0
        overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
        assert page.locator("html, .scroll").evaluate_all(overflowing) == 0
        inks.add(
            page.evaluate("getComputedStyle(document.querySelector('svg text') || document.querySelector('main')).fill")
        )
        page.close()
    assert len(inks) == (1 if make is empty else 2)


def test_the_sections_come_in_order_and_name_the_checkpoint(ledger):
    page = league(ledger).html(open=True)
    expected = ["verdict", "season", "groups", "reliability", "leaderboard", "misses", "open", "audit", "account"]
    assert re.findall(r'<section id="(\w+)"', page) == expected
    assert page.count("<svg") == 9
    assert ledger.checkpoint().root in page
    assert "http" not in page.replace("http-equiv", "")


def test_private_notes_are_opt_in(ledger):
    report = hostile(ledger)
    assert "private words" not in report.html() + report._repr_html_()
    assert "private words" in report.html(notes=True)
    assert "<script" not in report.html(notes=True) + ledger.accuracy()._repr_html_()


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
