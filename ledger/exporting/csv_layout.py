"""The columns of a CSV export, and the rows of one event."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import IO, Final

from ledger.core import names, times
from ledger.core.encoding import BASIS
from ledger.core.entries import NUMBER, Forecast
from ledger.core.names import YES_NO
from ledger.core.state import Event, LedgerState
from ledger.importing.table import column_key, guarded
from ledger.parsing.values import join_list

WIDE_LABELS = 30
"""With more labels than this in the whole ledger, forecasts are written in long form."""
WIDE_LEVELS = 101
"""With more levels than this in the whole ledger, quantiles are written in long form."""
_OPTIONAL_DETAILS: dict[str, Callable[[Event], str]] = {
    "outcome_note": lambda event: guarded(event.resolution.note) if event.resolution and event.resolution.note else "",
    "opens": lambda event: event.opens,
    "due": lambda event: event.due,
    "rolling": lambda event: "yes" if event.rolling else "",
    "unit": lambda event: event.unit and guarded(event.unit),
    "measured": lambda event: event.resolution.measured if event.resolution else "",
}
"""The columns that are written only if some event fills them."""


def standing_events(state: LedgerState) -> list[Event]:
    """Return the events that have rows, in order."""
    return [event for _, event in sorted(state.events.items()) if _has_rows(state, event)]


def csv_line(cells: Iterable[str]) -> str:
    """Return one row as a line of CSV."""
    line = io.StringIO(newline="")
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()


def tags_by_key(tags: names.Tags) -> dict[str, str]:
    """Return the value of each tag by its normalized key."""
    return {names.normalize(key): value for key, value in tags}


def _has_rows(state: LedgerState, event: Event) -> bool:
    return not event.same_as and state.exists(event)


class CsvLayout:
    """The columns that these events need. The value columns lie between the forecaster and the forecast's details."""

    def __init__(self, events: list[Event]) -> None:
        several = [event.outcomes for event in events if event.outcomes != YES_NO or _gives_both_chances(event)]
        self.labels = _first_spellings(label for outcomes in dict.fromkeys(several) for label in outcomes)
        self.tags = _first_spellings(key for tags in dict.fromkeys(event.tags for event in events) for key, _ in tags)
        self.has_odds = any(forecast.devig for event in events for forecast in event.forecasts)
        self.has_until = any(forecast.until for event in events for forecast in event.forecasts)
        self.details = {name: cell for name, cell in _OPTIONAL_DETAILS.items() if any(map(cell, events))}
        labels_collide = len(set(map(column_key, self.labels))) < len(self.labels)
        self.is_long = len(self.labels) > WIDE_LABELS or labels_collide
        values = ["probability"]
        if self.is_long:
            values += ["option", "odds"] if self.has_odds else ["option"]
        else:
            prefixes = ("p", "odds") if self.has_odds else ("p",)
            values += [f"{prefix}_{label}" for prefix in prefixes for label in self.labels.values()]
        numeric = (forecast for event in events if not event.outcomes for forecast in event.forecasts)
        levels = {level for joined in {forecast.levels for forecast in numeric} for level in joined.split(",")}
        self.has_long_quantiles = len(levels) > WIDE_LEVELS
        self.level_columns = {level: column for column, level in enumerate(sorted(levels, key=float), len(values))}
        values += ["quantile", "value"] if self.has_long_quantiles else [f"q_{level}" for level in self.level_columns]
        self.value_count = len(values)
        self.header = ["event", "forecaster", *values, *["devig"] * self.has_odds]
        self.header += ["published", "basis", "sequence", "note", "outcome", "closes", "known", "outcomes", "ordered"]
        self.header += ["title", "series", "cluster", *(f"tag_{key}" for key in self.tags.values())]
        self.header += [*self.details, *["until"] * self.has_until]
        self._guarded = cache(guarded)
        self._label_columns = cache(self._find_label_columns)
        self.outcomes_cell = cache(self._format_outcomes)

    def _find_label_columns(self, outcomes: tuple[str, ...], is_odds: bool) -> list[int]:
        first, keys = 1 + is_odds * len(self.labels), list(self.labels)
        return [first + keys.index(names.normalize(label)) for label in outcomes]

    def _format_outcomes(self, outcomes: tuple[str, ...]) -> str:
        return "" if outcomes == YES_NO and not self.labels else guarded(join_list(outcomes)) or NUMBER

    def header_line(self) -> str:
        """Return the first line."""
        return csv_line(map(guarded, self.header))

    def write_event(self, file: IO[str], state: LedgerState, event: Event) -> None:
        """Write an event's rows, unless it was joined to another or taken back."""
        if _has_rows(state, event):
            # Before Python 3.13, a writer whose lines end in a line feed leaves a lone carriage return unquoted.
            quoting: Final = csv.QUOTE_ALL if _has_return(event) else csv.QUOTE_MINIMAL
            csv.writer(file, lineterminator="\n", quoting=quoting).writerows(self.rows(state, event))

    def columns(self, outcomes: tuple[str, ...], levels: str, devig: str) -> list[int]:
        """Return the value column of each of a forecast's values, if it is more than one chance and takes one row."""
        if levels:
            return [self.level_columns[level] for level in levels.split(",")]
        return self._label_columns(outcomes, bool(devig))

    def rows(self, state: LedgerState, event: Event) -> Iterator[Sequence[object]]:
        """Yield an event's rows."""
        forecasts, name = _scorable(state, event), guarded(event.name)
        tags = tags_by_key(event.tags)
        event_cells = (
            self._outcome_cell(event),
            event.closes,
            _known(event, forecasts),
            self.outcomes_cell(event.outcomes),
            "yes" if event.ordered else "",
            guarded(event.title),
            *map(self._guarded, (event.series, event.cluster, *[tags.get(key, "") for key in self.tags])),
            *[cell(event) for cell in self.details.values()],
        )
        if not forecasts:
            yield (name, *[""] * self.header.index("note"), *event_cells, *[""] * self.has_until)
        no_other_values = ("",) * (self.value_count - 1)
        for sequence, forecast in enumerate(forecasts, 1):
            values = forecast.values if forecast.event == event.number else state.values(event, forecast)
            published = times.format_instant(forecast.write.recorded) if forecast.live else forecast.published
            basis, note = BASIS[forecast.live], forecast.note and guarded(forecast.note)
            devig, forecaster = (forecast.devig,) if self.has_odds else (), self._guarded(forecast.forecaster)
            last_cells = (*event_cells, forecast.until) if self.has_until else event_cells
            is_one_chance = "," not in values and not forecast.levels
            for cells in ((values, *no_other_values),) if is_one_chance else self._value_cells(event, forecast, values):
                yield (name, forecaster, *cells, *devig, published, basis, sequence, note, *last_cells)

    def _outcome_cell(self, event: Event) -> str:
        outcome = event.resolution.outcome if event.resolution else ""
        return self._guarded(outcome) if event.outcomes else outcome  # A negative number is no formula.

    def _value_cells(self, event: Event, forecast: Forecast, values: str) -> Iterator[Sequence[str]]:
        """Yield the value columns of a forecast that is more than one chance: a row, or one per label or level."""
        cells = [""] * self.value_count
        if forecast.levels and self.has_long_quantiles:
            for level, value in zip(forecast.levels.split(","), values.split(","), strict=True):
                yield [*cells[:-2], level, value]
            return
        if self.is_long and not forecast.levels:
            for label, value in zip(event.outcomes, values.split(","), strict=True):
                filled = ["", guarded(label), value] if forecast.devig else [value, guarded(label)]
                yield filled + cells[len(filled) :]
            return
        columns = self.columns(event.outcomes, forecast.levels, forecast.devig)
        for column, value in zip(columns, values.split(","), strict=True):
            cells[column] = value
        yield cells


def _first_spellings(words: Iterable[str]) -> dict[str, str]:
    spellings: dict[str, str] = {}
    for word in words:
        spellings.setdefault(names.normalize(word), word)
    return spellings


def _has_return(event: Event) -> bool:
    """Return whether one of an event's notes holds a carriage return. No other text can."""
    if event.resolution and "\r" in event.resolution.note:
        return True
    return any("\r" in forecast.note for forecast in event.forecasts)


def _gives_both_chances(event: Event) -> bool:
    return any("," in forecast.values for forecast in event.forecasts)


def _scorable(state: LedgerState, event: Event) -> list[Forecast]:
    """Return an event's forecasts but the late ones, and history that the same forecaster's live forecast outranks."""
    in_time = [
        forecast
        for forecast in event.forecasts
        if not ((forecast.live or forecast.published) and state.is_late(event, forecast))
    ]
    if any(forecast.until for forecast in in_time):
        in_time = _without_first_recordings(in_time)
    live = {names.normalize(forecast.forecaster) for forecast in in_time if forecast.live}
    if not live:
        return in_time
    return [forecast for forecast in in_time if forecast.live or names.normalize(forecast.forecaster) not in live]


def _without_first_recordings(forecasts: list[Forecast]) -> list[Forecast]:
    """Where history was recorded again to say when it was withdrawn, keep only the later entry."""

    def identity(forecast: Forecast) -> object:
        is_dated_history = forecast.published and not forecast.live
        said = forecast.published, forecast.levels, forecast.values
        return (names.normalize(forecast.forecaster), *said) if is_dated_history else None

    withdrawn = {identity(forecast) for forecast in forecasts if forecast.until} - {None}
    latest = {identity(forecast): forecast for forecast in forecasts}
    return [entry for entry in forecasts if identity(entry) not in withdrawn or latest[identity(entry)] is entry]


def _known(event: Event, forecasts: list[Forecast]) -> str:
    """Return the `known` cell: the stated time, or else when the outcome was recorded.

    It is empty for a history outcome that was recorded after the close, since an import then assumes the same.
    """
    if event.resolution is None:
        return ""
    if event.known or (event.closes_at <= event.resolved_at and not event.resolution.live):
        return event.known
    # A forecast at the known time is late, so one that was recorded at the same instant moves it on by a microsecond.
    same_tick = any(forecast.live and forecast.write.recorded == event.resolved_at for forecast in forecasts)
    return times.format_instant(event.resolved_at + same_tick)
