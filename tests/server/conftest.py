import pytest

from browser import Visits, chromium
from served import serving


@pytest.fixture
def league(tmp_path, clock):
    """A private league of olga, who organises, ann and bob, on the same ledger as the `ledger` fixture."""
    with serving(tmp_path / "test.db") as running:
        yield running


@pytest.fixture
def public_league(tmp_path, clock):
    with serving(tmp_path / "test.db", public=True) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    """It lasts a module, because Playwright keeps an event loop running that other tests would meet."""
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens pages in Chromium. A console message, policy violation, missing file or outside request fails the test."""
    visits = Visits(browser)
    yield visits
    visits.close()
    assert visits.problems == []
