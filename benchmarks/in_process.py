"""Times a call of the Python API in a process that has loaded its libraries. Usage: in_process.py DB REPEATS CALL"""

import statistics
import sys
import time

import scipy.optimize
import scipy.sparse.csgraph  # noqa: F401

import ledger.operations.import_files
import ledger.render.views.page
import ledger.results
import ledger.store.column_leaves
import ledger.store.migrate  # noqa: F401
from ledger import Ledger

db, repeats, call = sys.argv[1:]
times = []
with Ledger(db, forecaster="timer") as opened:
    for n in range(int(repeats)):
        started = time.perf_counter()
        eval(call, {"ledger": opened, "Ledger": Ledger, "n": n})
        times.append(time.perf_counter() - started)
print(statistics.median(times))
