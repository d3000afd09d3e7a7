"""Find and read the columns that an adapter needs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from zoneinfo import ZoneInfo

from ledger.errors import InvalidInput
from ledger.importing.layout import Layout
from ledger.importing.readers.typed import texts
from ledger.importing.table import Table, column_key
from ledger.parsing.times import TimeReader
from ledger.parsing.values import split_list

OPTIONAL = ""
"""Among the names that a column may have, this says that it may be absent."""
TITLE_LENGTH = 800
"""A question's title is cut to this length, which leaves room in the event's name for what identifies it."""

_UTC_READER = TimeReader(ZoneInfo("UTC"), ZoneInfo("UTC"), day_first=True)


def first_present(table: Table, choices: Sequence[str]) -> int | None:
    """Return the place of the first of these columns that the table has."""
    return next((place for choice in choices if choice and (place := table.find(choice)) is not None), None)


def named_rows(table: Table, wanted: Mapping[str, Sequence[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the number and the cells of each row that is not blank. `wanted` gives each field's possible columns."""
    places = {}
    for field, choices in wanted.items():
        if (place := first_present(table, choices)) is not None:
            places[field] = place
        elif OPTIONAL not in choices:
            table.require(choices[0])
    empty = dict.fromkeys(wanted, "")
    for batch in table.batches(list(places.values())):
        columns = (map(str.strip, texts(batch.columns[place])) for place in places.values())
        for row, *cells in zip(batch.rows.tolist(), *columns, strict=True):
            if any(cells):
                yield row, empty | dict(zip(places, cells, strict=True))


def columns_in_options(layout: Layout) -> set[str]:
    """Return the keys of the columns that `map` and `only` may refer to."""
    columns = [column for column, _ in layout.only]
    for _, text in layout.map:
        columns += [text, *re.findall(r"\{([^{}]*)\}", text), *split_list(text)]
    return {column_key(column.removesuffix("?").removesuffix(":text")) for column in columns}


def sortable_time(text: str) -> str:
    """Return a day-first time in ISO form, in which text order is time order; or nothing if it cannot be read."""
    with suppress(InvalidInput):
        return _UTC_READER.written(text) if text else ""
    return ""
