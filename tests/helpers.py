import io
import json
import shlex
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from ledger.cli import cli

ROOT = Path(__file__).resolve().parents[1]
LEAGUE = ROOT / "fixtures" / "simulated_league.csv"
PROGRAM = [sys.executable, "-m", "ledger"]
INVALID, LATE = 2, 3


class Clock:
    """Moves on by `tick` microseconds each time it is read."""

    def __init__(self, start):
        self.tick = 1
        self.set(start)

    def set(self, text):
        self.now = int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()) * 1_000_000

    def advance(self, hours):
        self.now += round(hours * 3_600_000_000)

    def __call__(self):
        self.now += self.tick
        return self.now


class Command:
    """Runs the command line in this process."""

    def __init__(self, db):
        self.db = db

    def __call__(self, line, exits=0, input=None):
        words = shlex.split(line) if isinstance(line, str) else list(map(str, line))
        result = CliRunner().invoke(cli, [*(["--db", str(self.db)] if self.db else []), *words], input=input)
        assert result.exit_code == exits, result.output
        assert "Unexpected" not in result.stderr, result.stderr
        return result

    def json(self, line, exits=0):
        return json.loads(self(f"{line} --format json", exits).stdout, parse_constant=int)


def sheet(*lines):
    return io.StringIO("\n".join(lines) + "\n")


def one(table, **wanted):
    rows = table.to_dict("records") if isinstance(table, pd.DataFrame) else table
    (found,) = [row for row in rows if all(row[key] == value for key, value in wanted.items())]
    return found


def brier(report, against="uniform", **wanted):
    return one(report.scores, metric="brier", against=against, **wanted)


def series(y, start="2020-01-01", **forecasts):
    """Forecasts of one event a day, by each named forecaster. NaN is no forecast."""
    closes = pd.date_range(start, periods=len(y), freq="D") + pd.Timedelta(hours=15)
    events = {"event": [f"e{n}" for n in range(len(y))], "closes": closes, "outcome": np.asarray(y, dtype=int)}
    return pd.concat(pd.DataFrame({**events, "forecaster": name, "probability": p}) for name, p in forecasts.items())


def simulated(n, seed=0, centre=0.0):
    """True chances and the outcomes drawn from them."""
    random = np.random.default_rng(seed)
    p = 1 / (1 + np.exp(-random.normal(centre, 1.3, n)))
    return p, (random.random(n) < p).astype(int)


def tamper(path, *statements):
    """Edit a ledger as its owner could, with the triggers out of the way."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous=OFF")
        for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type='trigger'").fetchall():
            connection.execute(f"DROP TRIGGER {name}")
        for statement in statements:
            connection.execute(*([statement] if isinstance(statement, str) else statement))
