import pytest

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
