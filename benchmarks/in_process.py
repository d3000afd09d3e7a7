"""Times one call of the Python API in a process that has made it before. Usage: in_process.py DB REPEATS CALL"""

import statistics
import sys
import time

from ledger import Ledger

db, repeats, call = sys.argv[1:]
times = []
with Ledger(db, forecaster="timer") as ledger:
    for n in range(int(repeats) + 1):
        started = time.perf_counter()
        eval(call, {"ledger": ledger, "Ledger": Ledger, "n": n})
        times.append(time.perf_counter() - started)
print(statistics.median(times[1:]))
