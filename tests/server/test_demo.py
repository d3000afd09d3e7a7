import os
import re
import signal
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime

import httpx2

from helpers import Command
from ledger import Ledger, simulated_league


def test_the_simulated_season_is_live_and_verifies(tmp_path, clock):
    simulated_league.simulate(tmp_path / "league.db", clock.now)
    ledger = Ledger(tmp_path / "league.db")
    assert ledger.verify().ok
    events = [ledger.show(f"@{number}") for number in range(1, 14 * 8 + 1)]
    assert Counter(event.state for event in events) == {"resolved": 101, "due": 3, "open": 8}
    assert all("simulated" in event.name for event in events)
    forecasts = [forecast for event in events for forecast in event.forecasts]
    assert {forecast.basis for forecast in forecasts} == {"live"}
    assert {forecast.status for forecast in forecasts} == {"counts", "replaced"}
    recorded = [forecast.recorded for forecast in forecasts]
    assert min(recorded) < datetime(2026, 10, 10, tzinfo=UTC) < max(recorded) < datetime(2027, 1, 4, tzinfo=UTC)
    standings = list(ledger.rank()["forecaster"])
    assert (standings[0], standings[-1]) == ("owl", "peacock")


def test_the_served_demo_signs_both_sides_in_and_leaves_nothing(tmp_path):
    command = [sys.executable, "-m", "ledger", "demo", "--serve", "--port", "0", "--no-browser"]
    environment = os.environ | {"TMPDIR": str(tmp_path), "LEDGER_DB": "mine.db"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            links = (link for line in server.stdout for link in re.findall(r"(http://\S+)/join/(\w+)", line))
            desks = [
                httpx2.get(f"{url}/organise", headers={"Authorization": f"Bearer {secret}"}, timeout=60)
                for url, secret in (next(links), next(links))
            ]
        finally:
            server.send_signal(signal.SIGINT)
    assert [desk.status_code for desk in desks] == [200, 403]
    assert all("A simulated league." in desk.text for desk in desks)
    assert "3 questions need a result" in desks[0].text
    assert list(tmp_path.iterdir()) == []


def test_a_real_league_is_not_called_simulated(league):
    assert "simulated" not in league.client("ann").get("/").text


def test_options_that_would_do_nothing_are_refused():
    assert "need --serve" in Command(None)("demo --port 8000", exits=2).stderr
    assert "cannot go with --serve" in Command(None)("demo --serve -o page.html", exits=2).stderr
