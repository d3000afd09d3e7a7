"""The server as a real process. benchmarks/league.py runs the rush at full size."""

import os
import signal
import subprocess
import time

import pytest

import league
from helpers import PROGRAM
from ledger import Ledger
from serving import Client

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def test_a_rush_across_a_close_loses_nothing_when_a_server_is_killed(new_db):
    tally = league.rush(new_db(), members=10, forecasts=12, seconds=5, servers=2, kill=True)
    assert tally["acknowledged"] + tally["too late"] == 120
    assert tally["sent again"]


def test_it_stamps_as_it_serves_logs_no_secret_and_stops_at_ctrl_c(authority):
    ledger = Ledger("ledger.db")
    token = ledger.invite("ann").token
    ledger.ask("rain", closes="+1d")
    ledger.stamp(authority=authority.url)
    words = [*PROGRAM, "serve", "--port", "0", "--no-browser", "--stamp-every", "1s"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            link = next(line for line in server.stdout if "/join/" in line).strip()
            address, _, host_token = link.partition("/join/")
            port = int(address.rpartition(":")[2])
            with Client(port, token) as ann, Client(port, host_token) as host:
                assert ann.request("GET", f"/join/{token}").status == 200
                assert ann.add("rain", 0.8317).status == 200
                shown = host.request("GET", "/api/show?event=rain")
                assert (shown.status, b"8317" in shown.body) == (200, False)
            deadline = time.monotonic() + 60
            while not ledger.verify().stamped and time.monotonic() < deadline:
                time.sleep(0.1)
        finally:
            server.send_signal(signal.SIGINT)
        logged = server.stdout.read()
    assert (server.returncode, logged, ledger.verify().stamped) == (0, "", 1)
