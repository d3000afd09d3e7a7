"""The import peer: a CSV file into a SQLite table, with no checks. Usage: load.py CSV DATABASE"""

import sqlite3
import sys

import pandas as pd

with sqlite3.connect(sys.argv[2]) as connection:
    pd.read_csv(sys.argv[1]).to_sql("forecasts", connection, index=False, if_exists="replace")
