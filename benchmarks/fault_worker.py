"""One process of a fault run. It prints a line of JSON for each thing that the ledger has acknowledged."""

import io
import itertools
import json
import logging
import random
import select
import sys
import tempfile
from pathlib import Path
from unittest import mock

from ledger import Ledger, TooLate
from ledger.importing import stage
from ledger.operations import import_plan
from ledger.store import column_leaves, migrate  # noqa: F401
from ledger.store.stream import WriteStream


def tell(**answer):
    print(json.dumps(answer), flush=True)


def race(ledger, me, writes):
    """Everyone forecasts the first event that they do not know to be resolved, and now and then resolves it."""
    draw, number = random.Random(me), 0
    while writes:
        event = f"event {number}"
        try:
            write = ledger.add(event, draw.random(), as_=f"writer {me}").write
            tell(write=write, event=event, refused=False)
            writes -= 1
            if writes and draw.random() < 0.2:
                write = ledger.resolve(event, "yes").write
                tell(write=write, event=event, refused=False)
                writes -= bool(write)
        except TooLate:
            tell(write=None, event=event, refused=True)
            number += 1


def read(ledger):
    reports = []
    while not reports or not select.select([sys.stdin], [], [], 0)[0]:
        report = ledger.report()
        reports.append({"entries": report.settings["entries"], "scored": report.counts["scored"]})
    for report in reports:
        tell(**report)


def add(ledger, run, _):
    for n in itertools.count():
        tell(write=ledger.add(f"add {run}.{n}", 0.6).write)


def import_(ledger, run, rows, imports=None):
    """Partitions are made small, so that each import is planned and inserted by column, in several pieces."""
    stage.PARTITION_SIZE, import_plan.COLUMNS_PAY_FROM = rows // 2, 0
    append = WriteStream.append_forecasts
    with mock.patch.object(WriteStream, "append_forecasts", autospec=True, side_effect=append) as spy:
        for n in itertools.islice(itertools.count(), imports):
            text = "event,probability\n" + "".join(f"import {run}.{n}.{row},0.6\n" for row in range(rows))
            tell(write=ledger.import_(io.StringIO(text)).write)
            assert spy.call_count >= 3, "the import was not written in several pieces"
            spy.reset_mock()


def upgrade(ledger, *_):
    tell(checkpoint=str(ledger.checkpoint()))


def main(job, db, *details):
    logging.disable()
    # A rehearsal loads the libraries, so that a kill falls in the work rather than in Python's start-up.
    with tempfile.TemporaryDirectory() as folder:
        rehearsal = Ledger(Path(folder) / "rehearsal.db", forecaster="me")
        rehearsal.import_(io.StringIO("event,probability\na,0.5\n"))
        rehearsal.resolve("a", "yes")
    if db.startswith("postgres"):
        import psycopg  # noqa: F401
        import sqlalchemy.dialects.postgresql  # noqa: F401
    jobs = {"race": race, "read": read, "add": add, "import": import_, "upgrade": upgrade}
    with Ledger(db, forecaster="me") as ledger:
        print("ready", flush=True)
        sys.stdin.readline()
        jobs[job](ledger, *map(int, details))


if __name__ == "__main__":
    main(*sys.argv[1:])
