"""The peer of a hub's report: each model's scores and coverage, with no baseline and no intervals.

Usage: hub_report.py DATABASE ORACLE_CSV
"""

import sqlite3
import sys

import pandas as pd
from scoringrules import crps_quantile

TASKS = ["target", "location", "horizon", "target_end_date"]

with sqlite3.connect(sys.argv[1]) as connection:
    data = pd.read_sql("SELECT * FROM forecasts", connection)
wide = data.pivot(index=["model_id", *TASKS], columns="output_type_id", values="value")
oracle = pd.read_csv(sys.argv[2]).set_index(TASKS)["oracle_value"]
observed = oracle.reindex(wide.index.droplevel("model_id")).to_numpy(float)

scores = pd.DataFrame(
    {
        "wis": crps_quantile(observed, wide.to_numpy(), wide.columns.to_numpy(float), backend="numpy"),
        "ae_median": (wide[0.5] - observed).abs(),
        "covered_50": (wide[0.25] <= observed) & (observed <= wide[0.75]),
        "covered_95": (wide[0.025] <= observed) & (observed <= wide[0.975]),
    }
)
print(scores.groupby("model_id").mean().to_csv())
