"""The report peer: both scores per forecaster and season, against both baselines, with no intervals."""

import sqlite3
import sys

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, log_loss

with sqlite3.connect(sys.argv[1]) as connection:
    data = pd.read_sql("SELECT * FROM forecasts", connection)
if "published" in data:
    data = data.sort_values("published").drop_duplicates(["event", "forecaster"], keep="last")

labels = sorted(data["outcome"].unique())
events = data.drop_duplicates("event").sort_values("closes").set_index("event")
happened = pd.get_dummies(events["outcome"]).astype(int)
earlier = happened.cumsum() - happened + 0.5
past = earlier.div(earlier.sum(axis=1), axis=0).add_prefix("past_")
data = data.join(past, on="event")
data["y"] = data["outcome"].map({label: place for place, label in enumerate(labels)})

rows = []
for (forecaster, season), group in data.groupby(["forecaster", "tag_season"]):
    if "probability" in group:
        candidates = group["probability"], np.full(len(group), 0.5), group["past_1"]
    else:
        own = group[[f"p_{label}" for label in labels]].to_numpy()
        candidates = own, np.full(own.shape, 1 / len(labels)), group[past.columns].to_numpy()
    row = {"forecaster": forecaster, "season": season, "n": len(group)}
    for name, p in zip(("model", "uniform", "frequency"), candidates, strict=True):
        row[f"brier_{name}"] = brier_score_loss(group["y"], p, labels=range(len(labels)), scale_by_half=True)
        row[f"log_loss_{name}"] = log_loss(group["y"], p, labels=range(len(labels)))
    rows.append(row)

table = pd.DataFrame(rows)
for score in ("brier", "log_loss"):
    for baseline in ("uniform", "frequency"):
        table[f"{score}_skill_{baseline}"] = 1 - table[f"{score}_model"] / table[f"{score}_{baseline}"]
print(table.to_csv(index=False))
