"""football-data.co.uk's files, whose column names differ between leagues and over the years."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from ledger.arrow import strings
from ledger.core import names
from ledger.importing.adapters.columns import columns_in_options, first_present, named_rows, sortable_time
from ledger.importing.layout import Layout
from ledger.importing.readers.typed import texts
from ledger.importing.table import Table, TableBatch, column_key

_OTHER_NAMES = {
    "HomeTeam": ("Home", "HT"),
    "AwayTeam": ("Away", "AT"),
    "FTR": ("Res",),
    "AvgH": ("BbAvH",),
    "AvgD": ("BbAvD",),
    "AvgA": ("BbAvA",),
}
_TWO_YEARS = re.compile(r"(\d{4})[/-](?:\d\d)?(\d\d)")
_SUMMER_OF_2020 = ("2020-07-01", "2020-08-02")
"""The days on which 2019/20, which the pandemic had held up, was still being played."""


class _Computed(NamedTuple):
    """A column made from those at `sources`. `cell` takes their cells in a row, and gives its own."""

    sources: list[int]
    cell: Callable[..., str]


def adapt(table: Table, layout: Layout) -> Table:
    """Return the table with the main leagues' present column names, and a `Season`."""
    header, in_options = list(table.header), columns_in_options(layout)
    computed: dict[int, _Computed] = {}

    def compute(place: int | None, name: str, sources: list[int], cell: Callable[..., str]) -> None:
        """Make a column from others, in a given place or else a new one."""
        if place is None:
            place = len(header)
            header.append(name)
        computed[place] = _Computed(sources, cache(cell))

    for name, others in _OTHER_NAMES.items():
        if table.find(name) is None and (place := first_present(table, others)) is not None:
            if column_key(header[place]) in in_options:
                compute(None, name, [place], str)
            else:
                header[place] = name
    if table.find("Div") is None and table.find("League") is not None:
        sources = [place for name in ("Country", "League") if (place := table.find(name)) is not None]
        compute(None, "Div", sources, lambda *words: " ".join(filter(None, map(str.strip, words))))
    has_own_season = "season" in (names.normalize(key) for key, _ in layout.tag) or table.find("tag_season") is not None
    if (place := table.find("Season")) is not None:
        compute(place, "Season", [place], lambda text: _TWO_YEARS.sub(r"\1/\2", text))
    elif not has_own_season and (place := table.find("Date")) is not None:
        dates = {cells["date"] for _, cells in named_rows(table, {"date": ("Date",)})}
        first_day = min(filter(None, map(sortable_time, dates)), default="")
        compute(None, "Season", [place], lambda text: _season(sortable_time(text)[:10], first_day))

    def column(batch: TableBatch, place: int) -> pa.Array:
        if place not in computed:
            return batch.columns[place]
        sources, cell = computed[place]
        return strings(list(map(cell, *(texts(batch.columns[source]) for source in sources))))

    def batches(places: Sequence[int]) -> Iterator[TableBatch]:
        needed = {source for place in places for source in (computed[place].sources if place in computed else [place])}
        for batch in table.batches(sorted(needed)):
            yield TableBatch(batch.rows, {place: column(batch, place) for place in places})

    return replace(table, header=header, batches=batches)


def _season(day: str, first_day: str) -> str:
    """Return the season of a match, given its date and the file's first. A season starts on 1 July."""
    if not day:
        return ""
    resumed, finished = _SUMMER_OF_2020
    is_held_up = first_day < resumed <= day <= finished
    year = int(day[:4]) - (day[5:7] < "07" or is_held_up)
    return f"{year}/{(year + 1) % 100:02}"
