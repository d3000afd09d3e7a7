"""A served league under load, with real processes and simulated members. A lost forecast is an AssertionError.

Usage: python benchmarks/league.py [--postgres URL] [--only rush|rate|pages]
"""

import argparse
import json
import logging
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from databases import scratch_places
from ledger import Ledger
from ledger.proof.checkpoint import Checkpoint
from serving import Client, Server

TOO_LATE = 409
CONNECTIONS = (1, 8, 200)


def invited(ledger, count):
    """The token of each of some members, by name."""
    return {name: ledger.invite(name).token for name in (f"member{n}" for n in range(count))}


def rush(db, members=200, forecasts=20, seconds=16, servers=1, kill=False):
    """Members forecast one question at a steady pace, and it closes two thirds of the way through."""
    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger(db))
        tokens = invited(ledger, members)
        running = [stack.enter_context(Server(db)) for _ in range(servers)]
        started, close = time.monotonic(), datetime.now(UTC) + timedelta(seconds=seconds * 2 / 3)
        ledger.ask("final", closes=close)

        def play(place, name):
            replies = {}
            with Client(running[place % servers].port, tokens[name]) as client:
                for turn in range(forecasts):
                    # Each round comes all at once, so that the server always has a queue to lose.
                    time.sleep(max(0, started + turn * seconds / (forecasts - 1) - time.monotonic()))
                    chance = (turn + 1) / 1000
                    replies[name, chance] = client.add("final", chance)
            return replies

        with ThreadPoolExecutor(members) as pool:
            playing = pool.map(play, range(members), tokens)
            if kill:
                while ledger.checkpoint().size < members * 3 / 2:
                    time.sleep(0.002)
                running[0].kill_and_restart()
            replies = {sent: reply for own in playing for sent, reply in own.items()}

        accepted = {sent: reply.json for sent, reply in replies.items() if reply.status == 200}
        assert {reply.status for reply in replies.values()} == {200, TOO_LATE}
        entries = [
            entry for entry in json.loads(ledger.export(format="json"))["entries"] if entry["kind"] == "forecast"
        ]
        stored = sorted((entry["forecaster"], *entry["values"], entry["write"]) for entry in entries)
        assert stored == sorted((*sent, receipt["forecast"]["write"]) for sent, receipt in accepted.items())
        assert all(datetime.fromisoformat(entry["recorded"]) < close for entry in entries)
        checkpoints = [Checkpoint(**receipt["checkpoint"]) for receipt in accepted.values()]
        assert ledger.verify(checkpoint=checkpoints).findings == ()
    return {
        "acknowledged": len(accepted),
        "too late": len(replies) - len(accepted),
        "sent again": sum(reply.attempts > 1 for reply in replies.values()),
    }


def forecasts_per_second(port, tokens, count, connections):
    """Send new forecasts of one question as fast as they are answered, from each member in turn."""
    chances = np.random.default_rng(time.time_ns()).random(count).round(9).tolist()

    def send(first):
        with Client(port) as client:
            for number in range(first, count, connections):
                client.headers["Authorization"] = f"Bearer {tokens[number % len(tokens)]}"
                assert client.add("final", chances[number]).status == 200

    started = time.perf_counter()
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(send, range(connections)))
    return count / (time.perf_counter() - started)


def rate(db, bare_db, count=1_000, gathered=20_000):
    """Forecasts a second beside the bare route, on a new question and once it has gathered many."""
    with Ledger(db) as ledger:
        tokens = list(invited(ledger, 200).values())
        ledger.ask("final", closes="+1d")
    with Server(db) as server, Server(bare_db, bare=True) as bare:

        def measured(connections):
            ports = (server.port, bare.port)
            turns = [[forecasts_per_second(port, tokens, count, connections) for port in ports] for _ in range(3)]
            own, peer = map(statistics.median, zip(*turns, strict=True))
            return f"{own:.0f} against {peer:.0f} ({own / peer:.2f})"

        for port in (server.port, bare.port):  # Each member's first forecast also adds their name.
            forecasts_per_second(port, tokens, len(tokens), 8)
        figures = {f"{connections} at once": measured(connections) for connections in CONNECTIONS}
        forecasts_per_second(server.port, tokens, gathered - 3 * count * len(CONNECTIONS), 50)
        return figures | {f"8 at once, after {gathered:,}": measured(8)}


def simulated_season(ledger, members, questions):
    """Members of unequal skill answer every question, and all but the last ten are resolved."""
    random = np.random.default_rng(0)
    names, log_odds = [f"question {n}" for n in range(questions)], random.normal(0, 1.3, questions)
    ledger.import_(pd.DataFrame({"event": names, "closes": "2099-01-01"}))
    for member in range(members):
        chances = 1 / (1 + np.exp(-random.normal(log_odds, 0.3 + member / members)))
        ledger.import_(pd.DataFrame({"event": names, "probability": chances.round(3)}), as_=f"member{member}")
    outcomes = (random.random(questions) < 1 / (1 + np.exp(-log_odds))).astype(int)
    ledger.import_(pd.DataFrame({"event": names, "outcome": outcomes})[:-10])
    return names[-1]


def pages(db, members=500, questions=500):
    """Milliseconds for each page, first and again; and for a forecast, alone and while the standings are remade."""
    with Ledger(db) as ledger:
        open_question = simulated_season(ledger, members, questions)
        tokens = list(invited(ledger, 2).values())
    with Server(db) as server, Client(server.port, tokens[0]) as player, Client(server.port, tokens[1]) as reader:
        figures = {}
        for path in ("/standings", "/record", "/", "/questions", "/questions/1", "/api/rank", "/api/list"):
            first, *again = (1000 * reader.seconds(path) for _ in range(6))
            figures[path] = f"{first:.0f}, then {statistics.median(again):.0f}"

        def forecast_times(count):
            times = []
            for _ in range(count):
                started = time.perf_counter()
                assert player.add(open_question, round(time.time() % 1, 6)).status == 200
                times.append(1000 * (time.perf_counter() - started))
                time.sleep(0.02)
            return f"median {statistics.median(times):.1f}, slowest {max(times):.0f}"

        figures["a forecast"] = forecast_times(200)
        done = threading.Event()

        def keep_reading():
            while not done.is_set():
                reader.seconds("/standings")

        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(keep_reading)
            try:
                figures["a forecast, while the standings are remade"] = forecast_times(200)
            finally:
                done.set()
            reading.result()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--only", choices=("rush", "rate", "pages"))
    options = parser.parse_args()
    logging.disable()
    with scratch_places(options.postgres) as makers:
        for name, new_db in makers.items():
            if options.only in (None, "rush"):
                print(name, "rush:", rush(new_db()), flush=True)
                print(name, "rush, killed midway:", rush(new_db(), kill=True), flush=True)
                print(name, "rush, one of two servers killed:", rush(new_db(), servers=2, kill=True), flush=True)
            if options.only in (None, "rate"):
                print(name, "forecasts a second:", rate(new_db(), new_db()), flush=True)
            if options.only in (None, "pages"):
                print(name, "milliseconds:", pages(new_db()), flush=True)


if __name__ == "__main__":
    main()
