"""Chromium, for tests of the served pages."""

import shutil
from contextlib import contextmanager

import pytest

PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True}
DESKTOP = {"viewport": {"width": 1200, "height": 800}}
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def chromium():
    """Start the system's Chromium, or skip the test."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


class Visits:
    """Opens pages, each in a browser profile of its own, and collects what goes wrong in them."""

    def __init__(self, browser):
        self._browser, self._profiles, self.problems = browser, [], []

    def __call__(self, league, name=None, path="/", *, phone=True, scripts=True, zone="UTC", link=None):
        """Sign in by `name`'s invitation or by `link`, or stay a stranger, and return the page at `path`."""
        device = PHONE if phone else DESKTOP
        profile = self._browser.new_context(
            base_url=league.url, java_script_enabled=scripts, timezone_id=zone, locale="en-GB", **device
        )
        self._profiles.append(profile)
        page = profile.new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: self._note_message(page, message))
        page.on("pageerror", lambda error: self.problems.append(error.message))
        page.on("request", lambda request: self._note_request(league, request))
        page.on("response", self._note_response)
        if name or link:
            page.goto(link or league.link(name))
            with page.expect_navigation():
                page.get_by_role("button", name="Sign in").click()
        if page.url != league.url + path:
            page.goto(path)
        return page

    def _note_message(self, page, message):
        # Chromium logs a page's own 4xx status, which is the right answer to a mistake in a form.
        if not message.text.startswith("Failed to load resource: the server responded with a status of 4"):
            self.problems.append(f"{page.url}: {message.text}")

    def _note_request(self, league, request):
        if not request.url.startswith((league.url, "data:")):
            self.problems.append(f"asked for {request.url}")

    def _note_response(self, response):
        if response.status >= 400 and not response.request.is_navigation_request():
            self.problems.append(f"{response.status} for {response.url}")

    def close(self):
        for profile in self._profiles:
            profile.close()


def assert_accessible(page):
    """Check that a page fits and passes axe, narrow and light, then wide and dark. Scripts must be on."""
    from axe_playwright_python.sync_playwright import Axe

    size = page.viewport_size
    for width, scheme in ((320, "light"), (1200, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        violations = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        assert [(violation["id"], violation["nodes"][0]["html"]) for violation in violations] == []
    page.set_viewport_size(size)
    page.emulate_media(color_scheme="light")
