"""Times single commands from Python as a simulated ledger grows in each way. Usage: writes.py [POSTGRES_URL]"""

import logging
import statistics
import sys
import time

import pandas as pd

from databases import scratch_places
from ledger import Ledger
from ledger.core.access import Actor
from ledger.operations import record


def add_all(ledger, forecasts):
    """Record forecasts of the question, each as its own write. Returns the receipts."""
    requests = [record.AddRequest(event="final", probability=chance, as_=name) for name, chance in forecasts]
    parts = (requests[start : start + 1000] for start in range(0, len(requests), 1000))
    return [receipt for part in parts for receipt in record.add_many(ledger._store, Actor("me"), part)]


def forecasters(ledger, count):
    ledger.import_(pd.DataFrame({"event": "final", "forecaster": range(count), "probability": 0.5}))


def updates(ledger, count):
    add_all(ledger, [("me", (n % 999 + 1) / 1000) for n in range(count)])


def retractions(ledger, count):
    for receipt in add_all(ledger, [(f"member{n % 200}", (n % 999 + 1) / 1000) for n in range(count)]):
        ledger.retract(receipt.write, reason="a slip")


def other_events(ledger, count):
    events = {"event": range(count), "closes": "2020-01-01", "probability": 0.5, "outcome": 1}
    ledger.import_(pd.DataFrame(events), history=True)


GROWTH = {forecasters: 20_000, updates: 100_000, retractions: 5_000, other_events: 1_000_000}


def milliseconds(action):
    times = []
    for turn in range(100):
        started = time.perf_counter()
        action(turn)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def measure(db, grow, count):
    """The time of a forecast on the question, and of asking and resolving another."""
    with Ledger(db, forecaster="me") as ledger:
        ledger.ask("final", closes="+1d")
        grow(ledger, count)
        return (
            milliseconds(lambda turn: ledger.add("final", (turn + 0.5) / 1000)),
            milliseconds(lambda turn: ledger.add(f"new {turn}", 0.5)),
            milliseconds(lambda turn: ledger.resolve(f"new {turn}", "yes")),
        )


def main(url=None):
    logging.disable()
    print("| Grown by | Database | Update, ms | New event, ms | Resolve, ms |\n|---|---|--:|--:|--:|")
    with scratch_places(url) as makers:
        for name, new_db in makers.items():
            for grow, count in ((updates, 1), *GROWTH.items()):
                cells = " | ".join(f"{figure:.1f}" for figure in measure(new_db(), grow, count))
                print(f"| {count:,} {grow.__name__.replace('_', ' ')} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
