"""The keys that reports filter and group by: tags, periods, seasons, teams, lead times and favourites.

A tag wins over any other key of the same name, except `series` and `cluster`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ledger.analysis.column_types import date_of, local_days, merge_spellings
from ledger.analysis.events import Events
from ledger.analysis.options import ReportOptions
from ledger.analysis.table import BATCH_ROWS, COMPUTED, Block, Entrant, ForecastSource, ScoredTable
from ledger.core import cutoff, names
from ledger.core.times import DAY, HOUR, NEVER
from ledger.errors import InvalidInput, option
from ledger.scoring.arrays import Bools, Floats, Ints, is_present
from ledger.scoring.calibration import bin_of
from ledger.wording import listed, quoted

if TYPE_CHECKING:
    from ledger.analysis.select import Selection

CALENDAR = "calendar:"
"""Before a period such as `week` or `season`, asks for the period even where a tag has that name."""

ABSENT = -1
"""In a layer of codes, for a row that needs fewer layers than others do."""

_PUBLISHED, _FAVOURITE, _LEAD, _TEAM, _SEASON = "published", "favourite", "lead", "team", "season"
_TEAM_TAGS = ("home", "away")
_PERIOD_FORMATS = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d"}
_PERIODS = (_SEASON, *_PERIOD_FORMATS)
_LEAD_BANDS = {
    "under 1 hour": HOUR,
    "1–6 hours": 6 * HOUR,
    "6–24 hours": DAY,
    "1–3 days": 3 * DAY,
    "3–7 days": 7 * DAY,
    "7–30 days": 30 * DAY,
    "30–90 days": 90 * DAY,
    "90–365 days": 365 * DAY,
    "a year or more": NEVER,
}
"""Each band with the lead at which the next begins."""
_OUTSIDER = Entrant("", "", COMPUTED)
_CHANCE_BANDS = [f"{low}–{low + 10}%" for low in range(0, 100, 10)]


class Key(NamedTuple):
    """A way to sort rows into groups. Its `values` are in their natural order, and the last is empty: no value.

    `codes` gives a table's places in `values` as `[layers, rows]`. Only a key such as `home+away` has several layers.
    """

    name: str
    values: list[str]
    codes: Callable[[ScoredTable], Ints]
    is_of_events: bool


class EventKey(NamedTuple):
    """A key that an event settles alone. `codes` is `[layers, events]`, with places in `values` or ABSENT."""

    name: str
    values: list[str]
    codes: Ints

    def for_rows(self) -> Key:
        """The same key, for the rows of a table."""
        return Key(self.name, self.values, lambda table: self.codes[:, table.event], is_of_events=True)


def row_key(selection: "Selection", name: str) -> Key:
    """Any key, by its name."""
    events, wanted = selection.dataset.events, names.normalize(name)
    if not _is_of_forecasts(events, wanted):
        return event_key(events, name, selection.options).for_rows()
    kind, colon, detail = (part.strip() for part in name.partition(":"))
    if wanted == _LEAD:
        return Key(_LEAD, [*_LEAD_BANDS, ""], _lead_bands, is_of_events=False)
    if names.normalize(kind) == _PUBLISHED:
        return _published_key(selection, names.normalize(detail))
    if selection.is_numeric:  # A number has no favourite.
        key = f"{_FAVOURITE}:{detail}" if colon else _FAVOURITE
        return Key(key, [""], lambda table: np.zeros((1, len(table)), dtype=np.int64), is_of_events=False)
    source = selection.source(detail, selection.table) if colon else None
    return Key(
        f"{_FAVOURITE}:{source.name}" if source else _FAVOURITE,
        [*_CHANCE_BANDS, ""],
        lambda table: _favourite_bands(table, source),
        is_of_events=False,
    )


def event_key(events: Events, name: str, options: ReportOptions) -> EventKey:
    """A tag, tags joined by `+`, `team`, `series`, `cluster`, or the period in which the cut-off falls."""
    wanted, tags = names.normalize(name), tags_in_use(events)
    if wanted in ("series", "cluster"):
        column = getattr(events, wanted)
        return _sorted_key(wanted, column.codes, column.values, events.is_active)
    if wanted in tags:
        return _tag_key(events, tags[wanted], [wanted])
    if (period := wanted.removeprefix(CALENDAR)) in _PERIODS:
        return _period_key(wanted, period, events.cutoff_day(), events.is_active, options)
    parts = list(_TEAM_TAGS) if wanted == _TEAM else [names.normalize(part) for part in name.split("+")]
    if not (missing := [part for part in parts if part not in tags]):
        return _tag_key(events, _TEAM if wanted == _TEAM else "+".join(tags[part] for part in parts), parts)
    if not events.is_active.any():
        return EventKey(name, [""], np.zeros((1, events.size), dtype=np.int64))
    if _is_of_forecasts(events, wanted):
        raise InvalidInput(
            f"{quoted(name)} describes forecasts, so it cannot choose events.", f"Group by it with {option('by')}."
        )
    sought = '"team", or both "home" and "away"' if wanted == _TEAM else quoted(missing[0] if "+" in name else name)
    others = ("series", "cluster", *_PERIODS, _LEAD, _FAVOURITE, f"{_PUBLISHED}:week")
    known = listed(dict.fromkeys([*tags.values(), *others]), 30)
    raise InvalidInput(f"No event has the tag {sought}.", f"The keys here are: {known}.")


def tags_in_use(events: Events) -> dict[str, str]:
    """The keys of the active events' tags, normalized and as first spelled."""
    spellings: dict[str, str] = {}
    for code in np.flatnonzero(np.bincount(events.tags.codes[events.is_active])).tolist():
        for key, _ in events.tags.values[code]:
            spellings.setdefault(names.normalize(key), key)
    return spellings


def tag_values(events: Events, key: str) -> list[str]:
    """For each distinct set of tags, the value that it has for a normalized key; empty if it has none."""
    return [next((value for name, value in tags if names.normalize(name) == key), "") for tags in events.tags.values]


def is_dated(events: Events) -> Bools:
    """The events whose cut-off is a real time, and not just when their history was imported."""
    return np.asarray((events.closes < NEVER) | (events.known < NEVER) | ~events.resolved_as_history)


def _is_of_forecasts(events: Events, wanted: str) -> bool:
    is_reserved = wanted == _LEAD or wanted.partition(":")[0].strip() in (_FAVOURITE, _PUBLISHED)
    return is_reserved and wanted not in tags_in_use(events)


def _tag_key(events: Events, name: str, tags: Sequence[str]) -> EventKey:
    """A layer for each tag. An event counts once under each of its values, and under no value only if it has none."""
    values = [value for tag in tags for value in tag_values(events, tag)]
    codes = events.tags.codes + len(events.tags.values) * np.arange(len(tags))[:, None]
    key = _sorted_key(name, codes.ravel(), values, np.tile(events.is_active, len(tags)))
    layers, empty = np.sort(key.codes.reshape(codes.shape), axis=0), len(key.values) - 1
    layers[1:][(layers[1:] == layers[:-1]) | (layers[1:] == empty)] = ABSENT
    return key._replace(codes=layers)


def _period_key(name: str, period: str, day: Ints, in_use: Bools, options: ReportOptions) -> EventKey:
    days, codes = np.unique(day, return_inverse=True)
    begins = options.season_begins
    values = [_period_name(date_of(number), period, begins) if number < NEVER else "" for number in days.tolist()]
    return _sorted_key(name, codes, values, in_use)


def _period_name(day: date, period: str, season_begins: tuple[int, int]) -> str:
    if period != _SEASON:
        return day.strftime(_PERIOD_FORMATS[period])
    first_year = day.year - ((day.month, day.day) < season_begins)
    return str(first_year) if season_begins == (1, 1) else f"{first_year}/{(first_year + 1) % 100:02}"


def _sorted_key(name: str, codes: Ints, values: list[str], is_counted: Bools) -> EventKey:
    """A key of one layer. Values that differ only in spelling are one, and numbers in them are sorted by size."""
    in_use = is_present(codes[is_counted], len(values))
    merged = merge_spellings(value if used else "" for value, used in zip(values, in_use.tolist(), strict=True))

    def sort_key(code: int) -> tuple[bool, list[tuple[int, str]]]:
        parts = re.split(r"([0-9]+)", names.normalize(merged.names[code]))
        return not code, [(len(part.lstrip("0")), part.lstrip("0")) if part.isdigit() else (0, part) for part in parts]

    order = sorted(range(len(merged.names)), key=sort_key)
    return EventKey(name, [merged.names[code] for code in order], np.argsort(order)[merged.codes][codes][None])


def _published_key(selection: "Selection", period: str) -> Key:
    """The period in which each forecast was made: recorded if it is live, and otherwise published."""
    if period not in _PERIODS:
        periods = listed(f"{_PUBLISHED}:{name}" for name in _PERIODS)
        raise InvalidInput(f"The key {_PUBLISHED} needs a period.", f"Use {periods}.")
    made = selection.dataset.forecasts.made
    day = local_days(np.where(made == cutoff.UNSTATED, NEVER, made), selection.dataset.calendar).day
    key = _period_key(f"{_PUBLISHED}:{period}", period, day, day < NEVER, selection.options)
    empty = len(key.values) - 1
    return Key(key.name, key.values, lambda table: table.of_forecasts(key.codes[0], empty)[None], is_of_events=False)


def _lead_bands(table: ScoredTable) -> Ints:
    """How long before the close, or with none the cut-off, each forecast was made."""
    events, made = table.dataset.events, table.of_forecasts(table.dataset.forecasts.made, cutoff.UNSTATED)
    end = events.lead_counts_from[table.event]
    is_known = (made != cutoff.UNSTATED) & (end < NEVER) & is_dated(events)[table.event]
    band = np.searchsorted(list(_LEAD_BANDS.values()), np.where(is_known, end - made, 0), side="right")
    return np.where(is_known, band, len(_LEAD_BANDS))[None]


def _favourite_bands(table: ScoredTable, source: ForecastSource | None) -> Ints:
    """The band of the likeliest outcome's chance, by each row's own forecast or else by a source's."""

    def as_outsider(rows: ScoredTable) -> ScoredTable:
        """A source leaves out its own forecaster's rows, but here all rows on an event get the same band."""
        return replace(rows, entrants=[_OUTSIDER] * len(rows.entrants))

    def likeliest_chance(block: Block) -> Floats:
        p = source.probabilities(as_outsider(block.table), block.p.shape[1]) if source else block.p
        return np.asarray(p.max(axis=1))

    band = np.full(len(table), len(_CHANCE_BANDS))
    covered = np.flatnonzero(source.covers(as_outsider(table))) if source else np.arange(len(table))
    for start in range(0, len(covered), BATCH_ROWS):
        rows = covered[start : start + BATCH_ROWS]
        band[rows] = bin_of(table[rows].per_row(likeliest_chance))
    return band[None]
