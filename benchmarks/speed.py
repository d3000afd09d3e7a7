"""Times every command, through the CLI and the Python API, beside its peer. All data is simulated.

Usage: python benchmarks/speed.py [--sizes 1140 100000 1000000] [--postgres URL] [--only WORD]
                                  [--reports | --imports | --hub | --served]
"""

import argparse
import json
import os
import platform
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from databases import scratch_database
from serving import Client, Server

HERE = Path(__file__).parent
ONE_SEASON = 1140
SMALL_FILE = 380
HUB_ROWS = 2_000_000
SHAPES = ("standard", "three-way", "many-updates", "many-forecasters", "many-groups", "one-forecaster")
OTHER_SHAPES = ("published", "one-forecaster-published", "teams", "numbers", "standings")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT |= {"TZ": "UTC", "LEDGER_FORECASTER": "timer"}

REPORT = ("report --by season", "report --by season", "ledger.report(by='season')")
# Each is a name, the command, and the same call in Python. {n} counts the runs, and {out} is a scratch folder.
SCORING = [
    ("report as JSON", "report --by season --format json", "ledger.report(by='season').render('json')"),
    ("HTML page", "report --by season -o {out}/page.html", "ledger.report(by='season').html()"),
    ("calibration", "calibration", "ledger.calibration()"),
    ("compare", "compare model-0 model-1", "ledger.compare('model-0', 'model-1')"),
    ("rank", "rank", "ledger.rank()"),
    ("accuracy", "accuracy", "ledger.accuracy()"),
    ("misses", "misses", "ledger.misses()"),
    ("losses", "losses -o {out}/losses.csv", "ledger.losses()"),
    ("forecasts", "forecasts -o {out}/forecasts.csv", "ledger.forecasts()"),
    ("audit", "audit", "ledger.audit()"),
    ("check", "check --as model-0 --min-skill 0", "ledger.check(as_='model-0')"),
    ("list", "list", "ledger.list(limit=50)"),
    ("log", "log", "ledger.log(limit=50)"),
    ("status", "status", "ledger.status()"),
    ("export", "export -o {out}/export.csv", "ledger.export('{out}/export.csv')"),
    ("export as JSON", "export -o {out}/export.json", "ledger.export('{out}/export.json')"),
    ("verify", "verify", "ledger.verify()"),
    ("bundle", "bundle -o {out}/bundle{n}", "ledger.bundle(f'{out}/api-bundle{{n}}')"),
    ("copy", "copy {out}/copy{n}.db", "ledger.copy(f'{out}/api-copy{{n}}.db')"),
]
VARIANTS = [
    ("--pick time", "report --pick time", "ledger.report(pick='time')"),
    ("--by team", "report --by team", "ledger.report(by='team')"),
    ("a blend", "report --blend both=model-0,model-1", "ledger.report(blend={{'both': ['model-0', 'model-1']}})"),
    ("against the crowd", "report --against crowd", "ledger.report(against='crowd')"),
    ("check of all", "check --min-skill -10", "ledger.check(min_skill=-10)"),
]
WORK = {name: (words, call) for name, words, call in (REPORT, *SCORING, *VARIANTS)}
MAIN_WORK = (REPORT[0], "losses", "export", "verify", "bundle")
REPORT_WORK = {
    "standard": MAIN_WORK,
    "one-forecaster": MAIN_WORK,
    "one-forecaster-published": MAIN_WORK,
    "published": (
        *MAIN_WORK,
        "export as JSON",
        "forecasts",
        "audit",
        "HTML page",
        "--pick time",
        "a blend",
        "against the crowd",
    ),
    "teams": ("--by team",),
    "numbers": (REPORT[0],),
}
"""What `--reports` times in each shape. The script cannot score numbers, so they are set beside the shape before."""
CROWD_WORK = {5_000: ("rank",), 20_000: ("calibration", "accuracy", "check of all", REPORT[0])}
"""What `--reports` times with so many forecasters, and with a tenth as many."""
SERVED = (
    *("/", "/questions", "/questions/7", "/standings?basis=history", "/record?forecaster=model-0&basis=history"),
    *("/record?forecaster=&basis=history", "/organise", "/audit", "/api/report?by=season", "/api/bundle?event=@7"),
)
QUICK = [
    ("add", "add new{n} 0.6 --closes +1d", "ledger.add(f'api{{n}}', 0.6, closes='+1d')"),
    ("event", "event new{n} --tag kind=test", "ledger.event(f'api{{n}}', tag=['kind=test'])"),
    ("resolve", "resolve new{n} yes", "ledger.resolve(f'api{{n}}', 'yes')"),
    ("void", "void new{n} --reason test", "ledger.void(f'api{{n}}', reason='test')"),
    ("unresolve", "unresolve new{n} --reason test", "ledger.unresolve(f'api{{n}}', reason='test')"),
    ("show", "show match-7", "ledger.show('match-7')"),
    ("checkpoint", "checkpoint", "ledger.checkpoint()"),
    ("--help", "--help", None),
]


class Run(NamedTuple):
    seconds: float
    megabytes: float


def run(*words):
    """One whole process."""
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=errors, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = status
        if status:
            errors.seek(0)
            sys.exit(f"{words} failed:\n{errors.read().decode()}")
    return Run(seconds, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024))


def median(runs):
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def write_data(shape, size, seed, path):
    import shapes

    if isinstance(shape, int):
        chosen = shapes.crowd(forecasters=shape)
    else:
        chosen = shapes.ONE_SEASON if size == ONE_SEASON else shapes.SHAPES[shape]
    shapes.forecasts(chosen, size, seed).to_csv(path, index=False)


def write_open_events(rows, forecasts, labels):
    """Split a file into forecasts on events that stay open, and the outcomes that arrive later."""
    import pandas as pd

    table = pd.read_csv(rows, dtype=str)
    table.drop(columns=["outcome", "closes"]).to_csv(forecasts, index=False)
    table[["event", "outcome"]].drop_duplicates().to_csv(labels, index=False)


def write_hub(seed, folder):
    """Write a hub's season as one file and as a file for each model and week, and its oracle output."""
    import shapes

    output, oracle = shapes.hub_season(HUB_ROWS, seed)
    output.to_csv(folder / "season.csv", index=False)
    oracle.to_csv(folder / "oracle.csv", index=False)
    for (model, week), rows in output.groupby(["model_id", "reference_date"]):
        rows.drop(columns="model_id").to_csv(folder / f"{week}-{model}.csv", index=False)


def in_another_process(function, *arguments):
    """This process must stay small, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(function, *arguments).result()


class Case:
    """One shape at one size, on one kind of database."""

    def __init__(self, options, shape, size, folder, new_ledger, on_server):
        self.options, self.shape, self.size, self.folder, self.new_ledger = options, shape, size, folder, new_ledger
        self.repeats = options.repeats or (3 if shape == "standard" and size <= 1_000_000 and not on_server else 1)
        self.command = [Path(sys.executable).with_name("ledger")]
        self.db = None

    def wanted(self, name):
        return not self.options.only or any(word in name for word in self.options.only)

    def line(self, name, ours, api, peer_name, peer):
        in_python = "" if api is None else f"{api:.3g}"
        print(
            f"| {name} | {ours.seconds:.2f} | {in_python} | {ours.megabytes:.0f} | {peer_name} | {peer.seconds:.2f} "
            f"| {peer.megabytes:.0f} | {ours.seconds / peer.seconds:.2f} |",
            flush=True,
        )

    def in_python(self, call, repeats):
        if call is None or self.options.no_api:
            return None
        words = [sys.executable, HERE / "in_process.py", self.db, str(repeats), call.format(out=self.folder / "out")]
        return float(subprocess.run(words, env=ENVIRONMENT, check=True, capture_output=True).stdout)

    def cli(self, words, n):
        return run(*self.command, "--db", self.db, *words.format(n=n, out=self.folder / "out").split())

    def time_import(self):
        rows, ours, theirs = self.folder / "rows.csv", [], []
        in_another_process(write_data, self.shape, self.size, self.options.seed, rows)
        ordered = self.shape == "three-way"
        for _ in range(self.repeats if self.wanted("import") else 1):
            (self.folder / "peer.db").unlink(missing_ok=True)
            self.db = self.new_ledger()
            theirs.append(run(sys.executable, HERE / "peers/load.py", rows, self.folder / "peer.db"))
            ours.append(self.cli(f"import {rows} --history" + (" --ordered" if ordered else ""), 0))
        call = f"Ledger({str(self.new_ledger())!r}).import_({str(rows)!r}, history=True, ordered={ordered})"
        api = self.in_python(call, 1) if self.wanted("import") else None
        self.line("import --history", median(ours), api, "to_sql", median(theirs))

    def time_scoring(self):
        script, ours = [], []
        for n in range(self.repeats):
            script.append(run(sys.executable, HERE / "peers/report.py", self.folder / "peer.db"))
            ours.append(self.cli(REPORT[1], n))
        self.line(REPORT[0], median(ours), self.in_python(REPORT[2], self.repeats), "script", median(script))
        for name, words, call in (
            SCORING if (self.shape == "standard" and self.size <= 1_000_000) or self.options.only else ()
        ):
            if self.wanted(name) and (name != "compare" or self.shape != "one-forecaster"):
                (self.folder / "out").mkdir()
                ours = median(self.cli(words, n) for n in range(self.repeats))
                self.line(name, ours, self.in_python(call, 1), "script", median(script))
                shutil.rmtree(self.folder / "out")

    def time_quick(self):
        for name, words, call in QUICK:
            if self.wanted(name):
                pairs = [(self.cli(words, n), run(sys.executable, "-c", "import click, sqlmodel")) for n in range(7)]
                ours, floor = map(median, zip(*pairs, strict=True))
                self.line(name, ours, self.in_python(call, 50), "imports", floor)


def durable_commit(folder):
    """Seconds for one row in one transaction, at the ledger's durability."""
    with closing(sqlite3.connect(folder / "commit.db", isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous=EXTRA")
        connection.execute("CREATE TABLE rows (n)")
        started = time.perf_counter()
        for n in range(200):
            connection.execute("INSERT INTO rows VALUES (?)", [n])
        return (time.perf_counter() - started) / 200


def measure(options, shape, size, url):
    print(f"\n{size:,} forecasts, {shape}, {'PostgreSQL' if url else 'SQLite'}\n")
    print("| Work | CLI, s | API, s | MB | Peer | Peer, s | Peer, MB | CLI ÷ peer |\n|---|--:|--:|--:|---|--:|--:|--:|")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def new_ledger():
            return stack.enter_context(scratch_database(url)) if url else folder / f"{uuid.uuid4().hex}.db"

        case = Case(options, shape, size, folder, new_ledger, bool(url))
        case.time_import()
        case.time_scoring()
        if shape == "standard" and size <= 1_000_000:
            case.time_quick()
            print(f"\nOne durable SQLite commit: {durable_commit(folder):.2g} s")


def time_imports(options, shape, size, folder):
    """Time one file's imports once. Returns each kind of work with its run, what it is set against, and that run."""
    rows, db = folder / "rows.csv", folder / "ledger.db"

    def import_(target, *words):
        return run(Path(sys.executable).with_name("ledger"), "--db", target, "import", *words)

    peer = run(sys.executable, HERE / "peers/load.py", rows, folder / "peer.db")
    first = import_(db, rows, "--history")
    timed = {"first import": (first, "to_sql", peer)}
    if SMALL_FILE < size <= 1_000_000:
        timed["again, all unchanged"] = (import_(db, rows, "--history"), "first import", first)
        if shape == "one-forecaster":
            import_(folder / "open.db", folder / "open.csv")
            timed["labels for open events"] = (
                import_(folder / "open.db", folder / "labels.csv"),
                "first import",
                first,
            )
        if options.postgres:
            with scratch_database(options.postgres) as url:
                timed["on PostgreSQL"] = (import_(url, rows, "--history"), "first import", first)
    for path in folder.glob("*.db"):
        path.unlink()
    return timed


def measure_imports(options):
    """Print one table of imports: a small file, and each size from 100,000 in the two shapes that differ most."""
    print("\n| Rows | Shape | Work | Seconds | Peak MB | Against | Its seconds | Ratio |")
    print("|--:|---|---|--:|--:|---|--:|--:|")
    shapes = options.shapes or ("standard", "one-forecaster")
    large = [(size, shape) for size in options.sizes if size >= 100_000 for shape in shapes]
    for size, shape in [(SMALL_FILE, "one-forecaster"), *large]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            in_another_process(write_data, shape, size, options.seed, folder / "rows.csv")
            if shape == "one-forecaster" and size <= 1_000_000:
                in_another_process(write_open_events, folder / "rows.csv", folder / "open.csv", folder / "labels.csv")
            repeats = options.repeats or (7 if size == SMALL_FILE else 3 if size <= 1_000_000 else 1)
            rounds = [time_imports(options, shape, size, folder) for _ in range(repeats)]
        for work in rounds[0]:
            ours, (against, *_), theirs = zip(*(timed[work] for timed in rounds), strict=True)
            ours, theirs = median(ours), median(theirs)
            print(
                f"| {size:,} | {shape} | {work} | {ours.seconds:.2f} | {ours.megabytes:.0f} | {against} "
                f"| {theirs.seconds:.2f} | {ours.seconds / theirs.seconds:.2f} |",
                flush=True,
            )


def time_reports(options, shape, size, works, *, with_script=False):
    """Time some work on a new ledger. Returns each one's run and its seconds in Python, and the script's run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "out").mkdir()
        case = Case(options, shape, size, folder, None, on_server=False)
        case.db, rows, repeats = folder / "ledger.db", folder / "rows.csv", range(options.repeats or 3)
        in_another_process(write_data, shape, size, options.seed, rows)
        case.cli(f"import {rows} --history", 0)
        script = None
        if with_script:
            run(sys.executable, HERE / "peers/load.py", rows, folder / "peer.db")
            script = median(run(sys.executable, HERE / "peers/report.py", folder / "peer.db") for _ in repeats)
        timed = {}
        for work in filter(case.wanted, works):
            words, call = WORK[work]
            timed[work] = median(case.cli(words, n) for n in repeats), case.in_python(call, 1)
        return timed, script


def print_reports(title, timed, script=None, tenth=None):
    """Print rows of the table of reports. `tenth` is the same work at a tenth of the size."""
    for work, (ours, api) in timed.items():
        cells = [title, work, f"{ours.seconds:.2f}", f"{api:.3g}" if api else "", f"{ours.megabytes:.0f}"]
        cells += [f"{mine / its:.2f}" for mine, its in zip(ours, script, strict=True)] if script else ["", ""]
        smaller, smaller_api = tenth[work] if tenth else (None, None)
        cells.append(f"{ours.seconds / smaller.seconds:.1f}" if smaller else "")
        cells.append(f"{api / smaller_api:.1f}" if smaller_api else "")
        print(f"| {' | '.join(cells)} |", flush=True)


def measure_reports(options):
    """Print one table of the reports at the largest size: beside the script, and beside a tenth of that size."""
    print("\n| Shape | Work | CLI, s | API, s | MB | ÷ script | MB ÷ script | CLI ÷ a tenth | API ÷ a tenth |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    size, script = max(options.sizes), None
    print_reports("one season", *time_reports(options, "standard", ONE_SEASON, (REPORT[0], "losses"), with_script=True))
    for shape, works in REPORT_WORK.items():
        if shape in (options.shapes or REPORT_WORK):
            timed, own_script = time_reports(options, shape, size, works, with_script=shape != "numbers")
            script = own_script or script
            print_reports(f"{size:,}, {shape}", timed, script, time_reports(options, shape, size // 10, works)[0])
    if options.shapes:
        return
    print_reports("500 forecasters × 500 events", *time_reports(options, "standings", 500 * 500, ("rank", REPORT[0])))
    for forecasters, works in CROWD_WORK.items():
        timed, tenth = (time_reports(options, n, 50 * n, works)[0] for n in (forecasters, forecasters // 10))
        print_reports(f"{forecasters:,} forecasters", timed, tenth=tenth)


def measure_served(options):
    """Print the table of a served ledger: each request's first answer and its next, beside the script."""
    print("\n| Forecasts | Through a server | First, s | ÷ script | Again, s |\n|--:|---|--:|--:|--:|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            case = Case(options, "published", size, folder, None, on_server=False)
            case.db, rows = folder / "ledger.db", folder / "rows.csv"
            in_another_process(write_data, "published", size, options.seed, rows)
            case.cli(f"import {rows} --history", 0)
            run(sys.executable, HERE / "peers/load.py", rows, folder / "peer.db")
            script = median(run(sys.executable, HERE / "peers/report.py", folder / "peer.db") for _ in range(3))
            invite = [*case.command, "--db", case.db, "invite", "timer", "--role", "organiser", "--format", "json"]
            token = json.loads(subprocess.run(invite, check=True, capture_output=True).stdout)["token"]
            ENVIRONMENT["LEDGER_TOKEN"] = token
            with Server(case.db) as server, Client(server.port, token) as client:
                case.db = server.url
                client.seconds("/api/misses")  # This starts the process that makes reports.
                timed = {f"`{path}`": (client.seconds(path), client.seconds(path)) for path in SERVED}
                timed[f"`ledger --db URL {REPORT[1]}`"] = [case.cli(REPORT[1], n).seconds for n in range(2)]
                timed["`ledger --db URL add`"] = [case.cli(QUICK[0][1], n).seconds for n in range(2)]
        for work, (first, again) in timed.items():
            print(f"| {size:,} | {work} | {first:.3f} | {first / script.seconds:.2f} | {again:.3f} |", flush=True)


def time_hub(folder):
    """Time a hub's imports and its report once. Returns each kind of work with its run and its peer's."""

    def ledger(db, *words):
        return run(Path(sys.executable).with_name("ledger"), "--db", folder / db, *words)

    hubverse = ("import", "--layout", "hubverse", "--history")
    to_sql = run(sys.executable, HERE / "peers/load.py", folder / "season.csv", folder / "peer.db")
    model_files = sorted(folder.glob("*-model-*.csv"))
    timed = {
        "import, one file": (ledger("one.db", *hubverse, folder / "season.csv"), to_sql),
        f"import, {len(model_files)} files": (ledger("many.db", *hubverse, *model_files), to_sql),
    }
    ledger("one.db", *hubverse, folder / "oracle.csv")
    script = run(sys.executable, HERE / "peers/hub_report.py", folder / "peer.db", folder / "oracle.csv")
    timed["report"] = (ledger("one.db", "report"), script)
    for path in folder.glob("*.db"):
        path.unlink()
    return timed


def measure_hub(options):
    """Print the table of a hub's season."""
    print("\n| A hub's season | Seconds | Peak MB | Peer, s | Peer, MB | Ratio |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        in_another_process(write_hub, options.seed, Path(name))
        rounds = [time_hub(Path(name)) for _ in range(options.repeats or 3)]
    for work in rounds[0]:
        ours, theirs = map(median, zip(*(timed[work] for timed in rounds), strict=True))
        print(
            f"| {work} | {ours.seconds:.2f} | {ours.megabytes:.0f} | {theirs.seconds:.2f} | {theirs.megabytes:.0f} "
            f"| {ours.seconds / theirs.seconds:.2f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[ONE_SEASON, 100_000, 1_000_000])
    parser.add_argument(
        "--shapes", nargs="+", choices=SHAPES + OTHER_SHAPES, help="default: the first six at a million, else standard"
    )
    parser.add_argument("--postgres", metavar="URL", help="also run up to a million in scratch databases there")
    parser.add_argument("--only", nargs="+", metavar="WORD", help="only work whose name holds one of these")
    parser.add_argument("--reports", action="store_true", help="only the table of reports and their growth")
    parser.add_argument("--imports", action="store_true", help="only the table of imports")
    parser.add_argument("--hub", action="store_true", help="only the table of a hub's season")
    parser.add_argument("--served", action="store_true", help="only the table of a served ledger")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--no-api", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    if options.served:
        measure_served(options)
        return
    if options.reports:
        measure_reports(options)
        return
    if options.hub or not (options.only or options.imports):
        measure_hub(options)
    if options.hub:
        return
    if options.imports or not options.only:
        measure_imports(options)
    if options.imports:
        return
    for size in options.sizes:
        for shape in options.shapes or (SHAPES if size == 1_000_000 else SHAPES[:1]):
            measure(options, shape, size, None)
    if options.postgres:
        measure(options, "standard", min(max(options.sizes), 1_000_000), options.postgres)


if __name__ == "__main__":
    main()
