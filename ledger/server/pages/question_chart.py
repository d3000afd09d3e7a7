"""Draw how the forecasts on a question moved. A few forecasters get a line each, and a crowd gets a band."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from functools import partial

import numpy as np

from ledger.core import names
from ledger.operations.questions import QuestionInFull
from ledger.render.charts import axes
from ledger.render.charts.chart import Chart, Series, band
from ledger.render.formats.html import ChartPanel, Charts
from ledger.reports.events import LATE, RETRACTED, ForecastRecord
from ledger.scoring.arrays import Floats
from ledger.server.pages.answers import RANGE_LEVELS
from ledger.server.pages.zones import ReaderZone

_OWN_COLOR, _CROWD_COLOR, _OTHERS_COLORS = 1, 0, (0, 2, 3, 5)
_MOST_PANELS = 4
_SAMPLES = 120
"""How many times a line is read at, which bounds the size of a chart."""
_TICK_MINUTES = (1, 5, 15, 30, 60, 120, 180, 360, 720, 1_440, 2_880, 7 * 1_440, 14 * 1_440, 28 * 1_440)
_DAY_SECONDS = 86_400
_LARGEST = 1e300
"""Beyond this the length of an axis would overflow."""


@dataclass(frozen=True)
class _Path:
    """One forecaster's forecasts in order, with the second at which each was made."""

    name: str
    is_own: bool
    made: Floats
    forecasts: list[ForecastRecord]

    def at(self, moments: Floats, value: Callable[[ForecastRecord], float]) -> Floats:
        """Return a value of the forecast that stood at each moment, or NaN before the first."""
        return np.array([np.nan, *map(value, self.forecasts)])[np.searchsorted(self.made, moments, "right")]


def paths_over_time(full: QuestionInFull, reader_name: str, zone: ReaderZone) -> tuple[Charts | None, str]:
    """Return the charts, unless fewer than two forecasts have a time, and a line on how to read them."""
    paths = _paths(full, reader_name, zone)
    if sum(len(path.made) for path in paths) < 2:
        return None, ""
    made = np.unique(np.concatenate([path.made for path in paths]))
    end = max(full.until.timestamp(), made[-1])
    start = min(made[0], end - 60)
    moments = np.append(made, end) if len(made) < _SAMPLES else np.linspace(start, end, _SAMPLES)
    margin = (end - start) / 40
    x_axis = _time_axis(start - margin, end + margin, zone)
    others = [path for path in paths if not path.is_own]
    is_crowd = len(others) > len(_OTHERS_COLORS)
    colored = {} if is_crowd else dict(zip(_OTHERS_COLORS, others, strict=False))
    if own := next((path for path in paths if path.is_own), None):
        colored[_OWN_COLOR] = own
    panels = []
    for title, value in _measures(full, paths).items():
        series = _crowd(np.array([path.at(moments, value) for path in paths]), moments) if is_crowd else []
        for color, path in colored.items():
            series += _line(path, moments, value, color)
        if own and not full.question.outcomes:
            series.insert(0, _own_range(own, moments))
        if not full.question.outcomes and full.record.measured is not None:
            series.append(Series("dashed", [x_axis.start, x_axis.end], [full.record.measured] * 2, None))
        y_axis = axes.percent_axis(-0.03, 1.03, "") if full.question.outcomes else _number_axis(series)
        description = f"{title}, over time. The table gives each forecaster's figures."
        panels.append(ChartPanel(title, description, Chart(x_axis, y_axis, series, height=150).svg()))
    legend = {color: "You" if path.is_own else path.name for color, path in colored.items()}
    hints = (
        ["The blue band holds the middle 80% of forecasters, and its darker part the middle half."] if is_crowd else []
    )
    if not full.question.outcomes:
        hints.append("A range with no best guess is drawn at its middle.")
        hints += ["Your own range is shaded in your colour."] if own else []
        hints += [] if full.record.measured is None else ["The dashed line is the result."]
    return Charts(panels, legend | ({_CROWD_COLOR: "Everyone (median)"} if is_crowd else {})), " ".join(hints)


def _paths(full: QuestionInFull, reader_name: str, zone: ReaderZone) -> list[_Path]:
    """Whoever has live forecasts is drawn by those alone."""
    dated: dict[str, list[tuple[float, ForecastRecord]]] = {}
    for forecast in full.record.forecasts:
        made = forecast.recorded if forecast.basis == "live" else forecast.published
        if made and forecast.status not in (LATE, RETRACTED):
            moment = made if isinstance(made, datetime) else datetime.combine(made, time(), zone.info)
            dated.setdefault(names.normalize(forecast.forecaster), []).append((moment.timestamp(), forecast))
    paths = []
    for key, theirs in dated.items():
        live = [(second, forecast) for second, forecast in theirs if forecast.basis == "live"]
        seconds, forecasts = zip(*sorted(live or theirs, key=lambda timed: timed[0]), strict=True)
        is_own = key == names.normalize(reader_name)
        paths.append(_Path(forecasts[0].forecaster, is_own, np.array(seconds), list(forecasts)))
    return paths


def _measures(full: QuestionInFull, paths: Sequence[_Path]) -> dict[str, Callable[[ForecastRecord], float]]:
    """Return what each chart shows, by its title: the outcome that happened, and then the most favoured."""
    question = full.question
    if not question.outcomes:
        return {f"Best guess{f' ({question.unit})' if question.unit else ''}": partial(_quantile, 0.5)}
    favour = {label: sum(path.forecasts[-1].probabilities[label] for path in paths) for label in question.outcomes}
    ranked = sorted(favour, key=lambda label: (label != question.outcome, -favour[label]))[:_MOST_PANELS]
    labels = question.outcomes[:1] if len(favour) == 2 else [label for label in favour if label in ranked]

    def chance_of(label: str) -> Callable[[ForecastRecord], float]:
        return lambda forecast: forecast.probabilities[label]

    return {f"Chance of {label}{' (happened)' * (label == question.outcome)}": chance_of(label) for label in labels}


def _quantile(level: float, forecast: ForecastRecord) -> float:
    """A level that was not given is read off the line between its neighbours."""
    values = np.clip(list(forecast.quantiles.values()), -_LARGEST, _LARGEST)
    return float(np.interp(level, list(forecast.quantiles), values))


def _steps(moments: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return the corners of a line that keeps each value until the next moment."""
    return np.repeat(moments, 2)[1:], np.repeat(values, 2)[:-1]


def _line(path: _Path, moments: Floats, value: Callable[[ForecastRecord], float], color: int) -> list[Series]:
    marked = path.made[-_SAMPLES:]
    moments = np.union1d(moments, marked)
    return [
        Series("line", *_steps(moments, path.at(moments, value)), color, size=2.5 if path.is_own else 1.3),
        Series("points", marked, path.at(marked, value), color, size=7 if path.is_own else 5),
    ]


def _own_range(path: _Path, moments: Floats) -> Series:
    moments = np.union1d(moments, path.made[-_SAMPLES:])
    x, low = _steps(moments, path.at(moments, partial(_quantile, RANGE_LEVELS["low"])))
    _, high = _steps(moments, path.at(moments, partial(_quantile, RANGE_LEVELS["high"])))
    return replace(band(x, low, high), color=_OWN_COLOR)


def _crowd(values: Floats, moments: Floats) -> list[Series]:
    """`values` has a row for each forecaster, and a column for each moment."""
    has_any = ~np.isnan(values).all(axis=0)
    by_level = np.nanquantile(values[:, has_any], [0.1, 0.25, 0.5, 0.75, 0.9], axis=0)
    x = _steps(moments[has_any], by_level[0])[0]
    lowest, low, median, high, highest = (_steps(moments[has_any], row)[1] for row in by_level)
    return [band(x, lowest, highest), band(x, low, high), Series("line", x, median, _CROWD_COLOR, size=1.5)]


def _number_axis(series: Sequence[Series]) -> axes.Axis:
    values = np.clip(np.concatenate([np.asarray(one.y) for one in series]), -_LARGEST, _LARGEST)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = max((high - low) / 12, abs(high) / 1e6, 1e-12) if high > low else max(abs(high) / 10, 1)
    return axes.number_axis(low - margin, high + margin)


def _time_axis(start: float, end: float, zone: ReaderZone) -> axes.Axis:
    """Return an axis of seconds, with up to four round times on the reader's clock."""
    minutes = next((step for step in _TICK_MINUTES if (end - start) / 60 / step <= 4), None)
    if minutes is None:
        by_day = axes.date_axis(start / _DAY_SECONDS, end / _DAY_SECONDS)
        return axes.Axis(start, end, {day * _DAY_SECONDS: label for day, label in by_day.ticks.items()}, by_day.title)
    first = datetime.fromtimestamp(start, UTC).astimezone(zone.info)
    tick, ticks = first.replace(hour=0, minute=0, second=0, microsecond=0), {}
    while tick.timestamp() <= end:
        if tick.timestamp() >= start:
            ticks[tick.timestamp()] = f"{tick:%H:%M}" if tick.hour or tick.minute else f"{tick.day} {tick:%b}"
        tick += timedelta(minutes=minutes)
    return axes.Axis(start, end, ticks)
