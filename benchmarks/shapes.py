"""Simulated forecasts in the shapes that users bring."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Shape:
    per_event: int
    forecasters: int
    updates: int = 1
    three_way: bool = False
    seasons: int = 10
    published: bool = False
    teams: int = 0
    numeric: bool = False


SHAPES = {
    "standard": Shape(10, 10),
    "three-way": Shape(10, 10, three_way=True),
    "many-updates": Shape(10, 10, updates=10),
    "many-forecasters": Shape(50, 200),
    "many-groups": Shape(10, 10, seasons=2000),
    "one-forecaster": Shape(1, 1),
    "published": Shape(10, 10, published=True),
    "one-forecaster-published": Shape(1, 1, published=True),
    "teams": Shape(10, 10, published=True, teams=20),
    "numbers": Shape(10, 10, published=True, numeric=True),
    "standings": Shape(500, 500),
}
ONE_SEASON = Shape(3, 3, seasons=1)


HUB_LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])


def hub_season(rows, seed, weeks=30, locations=53, horizons=4):
    """A hub's model output, with as many models as make about `rows` rows, and its oracle output."""
    random = np.random.default_rng(seed)
    models = max(2, round(rows / (weeks * locations * horizons * len(HUB_LEVELS))))
    log_truth = random.normal(5, 1, locations) + random.normal(0, 0.2, (weeks + horizons, locations)).cumsum(axis=0)
    model, week, location, horizon = np.indices((models, weeks, locations, horizons)).reshape(4, -1)
    dates = np.datetime_as_string(np.datetime64("2024-10-05") + 7 * np.arange(weeks + horizons))
    tasks = pd.DataFrame(
        {
            "model_id": np.char.add("model-", model.astype(str)),
            "reference_date": dates[week],
            "target": "admissions",
            "horizon": horizon,
            "target_end_date": dates[week + horizon],
            "location": np.char.zfill(location.astype(str), 2),
            "output_type": "quantile",
        }
    )
    truth, spread = log_truth[week + horizon, location], 0.15 * np.sqrt(horizon + 1) * (1 + model / models)
    centre = truth + random.normal(0, spread)
    quantiles = np.exp(centre[:, None] + 0.55 * spread[:, None] * np.log(HUB_LEVELS / (1 - HUB_LEVELS)))
    output = tasks.loc[tasks.index.repeat(len(HUB_LEVELS))]
    output = output.assign(output_type_id=np.tile(HUB_LEVELS, len(tasks)), value=quantiles.ravel())
    oracle = tasks.assign(output_type_id="NA", oracle_value=np.exp(truth).round().astype(int))[model == 0]
    return output, oracle.drop(columns=["model_id", "reference_date"])


def crowd(forecasters):
    """Many forecasters, 50 to an event. With 50 rows for each, there are as many events as forecasters."""
    return Shape(50, forecasters)


def forecasts(shape, rows, seed):
    """One row per forecast, with full-precision probabilities, as a model would write them."""
    random = np.random.default_rng(seed)
    events = rows // (shape.per_event * shape.updates)
    event = np.repeat(np.arange(events), shape.per_event * shape.updates)
    seat = np.tile(np.repeat(np.arange(shape.per_event), shape.updates), events)
    who = (random.integers(shape.forecasters, size=events)[event] + seat) % shape.forecasters
    closes = np.datetime64("2015-01-01T12:00:00") + np.linspace(0, 10 * 365 * 86_400, events).astype("timedelta64[s]")
    gap = random.normal(0.2, 0.9, events)
    seen = gap[event] + random.normal(0, 1, len(event)) * (0.1 + 0.6 * who / shape.forecasters)
    table = {"event": pd.Series(np.arange(events)).map("match-{}".format).to_numpy()[event]}
    table["forecaster"] = np.array([f"model-{n}" for n in range(shape.forecasters)], dtype=object)[who]
    luck = random.logistic(size=events)
    if shape.numeric:
        table |= {f"q_{level}": seen + np.log(level / (1 - level)) for level in (0.1, 0.5, 0.9)}
        table |= {"outcome": (gap + luck)[event], "series": np.char.add("gauge-", (event % 100).astype(str))}
    elif shape.three_way:
        home, away = 1 / (1 + np.exp(0.6 - seen)), 1 / (1 + np.exp(0.6 + seen))
        table |= {"p_home": home, "p_draw": 1 - home - away, "p_away": away}
        table["outcome"] = np.select([gap + luck > 0.6, gap + luck < -0.6], ["home", "away"], "draw")[event]
    else:
        table |= {"probability": 1 / (1 + np.exp(-seen)), "outcome": (gap + luck > 0).astype(int)[event]}
    table["closes"] = np.datetime_as_string(closes).astype(object)[event]
    if shape.updates > 1:
        earlier = np.tile(np.arange(shape.updates, 0, -1), events * shape.per_event).astype("timedelta64[D]")
        table["published"] = np.datetime_as_string(closes[event] - earlier)
    elif shape.published:
        earlier = random.integers(3600, 7 * 86_400, len(event)).astype("timedelta64[s]")
        table["published"] = np.datetime_as_string(closes[event] - earlier)
    if shape.teams:
        home = random.integers(shape.teams, size=events)
        away = (home + random.integers(1, shape.teams, events)) % shape.teams
        table |= {"tag_home": home[event], "tag_away": away[event]}
    table["tag_season"] = (np.arange(events) * shape.seasons // events)[event]
    return pd.DataFrame(table)
