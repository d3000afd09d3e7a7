"""Races and kills, with real processes. Any lost write, half batch or failed `verify` is an AssertionError.

Usage: python benchmarks/faults.py [POSTGRES_URL]
"""

import json
import logging
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from sqlalchemy import inspect

from databases import scratch_places
from ledger import Feedback, Ledger
from ledger.proof.checkpoint import load_checkpoints
from ledger.store import location, migrate
from ledger.store.models import Row
from ledger.store.store import Store

WORKER = Path(__file__).with_name("fault_worker.py")
FROZEN = Path(__file__).resolve().parents[1] / "fixtures" / "frozen"
BATCH = 400


def start(job, db, *details):
    """A worker that has loaded its libraries and waits for `go`."""
    words = [sys.executable, WORKER, job, str(db), *map(str, details)]
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def go(workers):
    for worker in workers:
        assert worker.stdout.readline() == "ready\n"
    for worker in workers:
        worker.stdin.write("go\n")
        worker.stdin.flush()


def answers_of(worker):
    """Each whole line that a worker printed before it ended."""
    with worker:
        worker.stdin.close()
        return [json.loads(line) for line in worker.stdout if line.endswith("\n")]


def entries(db):
    with Ledger(db) as ledger:
        assert ledger.verify().findings == ()
        return json.loads(ledger.export(format="json"))["entries"]


def race(db, writers, writes):
    """Writers add to and resolve the same few events of a ledger that does not exist yet. One imports, one reads."""
    workers = [start("race", db, n, writes // writers) for n in range(writers)]
    imports = max(writes // 100, 2)
    importer, reader = start("import", db, 0, BATCH, imports), start("read", db)
    go([*workers, importer, reader])
    started = time.perf_counter()
    answers = [answer for worker in workers for answer in answers_of(worker)]
    imported = [answer["write"] for answer in answers_of(importer)]
    seconds, reports = time.perf_counter() - started, answers_of(reader)
    assert [worker.returncode for worker in (*workers, importer, reader)] == [0] * (writers + 2)
    record = entries(db)
    acknowledged = sorted((answer["write"], answer["event"]) for answer in answers if answer["write"])
    assert acknowledged == sorted({(e["write"], e["name"]) for e in record[1:] if e["write"] not in imported})
    assert Counter(e["write"] for e in record if e["write"] in imported) == dict.fromkeys(imported, 2 * BATCH)
    resolved = {entry["name"]: entry["seq"] for entry in record if entry["kind"] == "resolution"}
    assert all(e["seq"] < resolved.get(e["name"], e["seq"] + 1) for e in record if e["kind"] == "forecast")
    for report in reports:
        assert report["scored"] == sum(seq <= report["entries"] for seq in resolved.values())
    refused = sum(answer["refused"] for answer in answers)
    return {
        "writes": len(acknowledged),
        "imports": len(imported),
        "refused as late": refused,
        "reports": len(reports),
        "seconds": round(seconds),
    }


def execute(db, *statements):
    """SQL from outside the ledger."""
    if isinstance(db, Path):
        connection = sqlite3.connect(db, isolation_level=None)
    else:
        import psycopg

        connection = psycopg.connect(db, autocommit=True)
    with closing(connection):
        return [cursor.fetchall() if (cursor := connection.execute(sql)).description else None for sql in statements][
            -1
        ]


def older_ledger(db, revision="0001"):
    """Put the frozen record of format 1 into a new database at an older schema. Returns its checkpoint."""
    with closing(Store(location.parse(str(db)), Feedback())) as store:
        store.backend.create()
        with store.backend.session() as session, session.locked(), closing(open_frozen()) as frozen:
            migrate.upgrade(session, revision)
            for table in Row.metadata.sorted_tables:
                if inspect(session.connection).has_table(table.name):
                    session.insert(table, frozen.execute(f"SELECT * FROM {table.name}").fetchall())
    (checkpoint,) = load_checkpoints(FROZEN / "checkpoint.txt")
    return checkpoint


def open_frozen():
    return sqlite3.connect(f"{(FROZEN / 'schema-0002.db').as_uri()}?immutable=1", uri=True)


def upgrade_together(db, processes):
    checkpoint = older_ledger(db)
    workers = [start("upgrade", db) for _ in range(processes)]
    go(workers)
    assert [answers_of(worker) for worker in workers] == [[{"checkpoint": str(checkpoint)}]] * processes


def kills(new_ledger, count, seed=1):
    """Kill `add`, `import` and an upgrade in turn, each at a random moment of its work."""
    draw, tally = random.Random(seed), Counter()
    db, acknowledged = new_ledger(), set()
    for n in range(count):
        job = ("add", "import", "upgrade")[n % 3]
        target = new_ledger() if job == "upgrade" else db
        checkpoint = older_ledger(target) if job == "upgrade" else None
        worker = start(job, target, n, BATCH)
        go([worker])
        time.sleep(draw.uniform(0, {"add": 0.1, "import": 0.2, "upgrade": 0.03}[job]))
        worker.kill()
        answers = answers_of(worker)
        assert worker.returncode != 1, "the worker failed before it was killed"
        tally[job] += 1
        tally["left a journal"] += isinstance(target, Path) and Path(f"{target}-journal").exists()
        if job == "upgrade":
            tally["upgrades cut short"] += not answers
            with Ledger(target) as ledger:
                assert ledger.verify(checkpoint=checkpoint).ok
            continue
        acknowledged |= {answer["write"] for answer in answers}
        with Ledger(db) as ledger:
            if not ledger.status().exists:
                assert not acknowledged
                continue
            log = ledger.log()
            assert ledger.verify().findings == ()
        assert acknowledged <= set(log["write"])
        assert set(log.loc[log["command"] == "import", "forecasts"]) <= {BATCH}
    return {**tally, "acknowledged writes": len(acknowledged)}


def main(url=None):
    logging.disable()
    with scratch_places(url) as makers:
        for name, new_ledger in makers.items():
            print(name, "race:", race(new_ledger(), 8, 2000), flush=True)
            upgrade_together(new_ledger(), 8)
            print(name, "kills:", kills(new_ledger, 100), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
