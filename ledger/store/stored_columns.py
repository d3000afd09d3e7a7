"""Read what a ledger holds on many events as Arrow columns, for an import to compare its rows with.

The database joins each column into one string, as in `columns.py`. No cell that is read here holds a line break.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Column, ColumnElement, Text, func, select

from ledger import arrow
from ledger.store import arrow_columns, rows, sql
from ledger.store.models import CHANGES, EVENTS, FORECASTERS, FORECASTS, NOTES, RESOLUTIONS, WRITES
from ledger.store.reader import Reader

_AT_ONCE = 25_000
"""How many keys or events one statement asks about."""
_DECLARED = ("name", "key", "outcomes", "ordered", "title", "closes", "series", "cluster", "tags")
_DETAILS = ("kind", "unit", "opens", "due", "rolling")
_FORECAST = ("live", "chances", "devig", "published", "levels", "until")


class Stored(NamedTuple):
    """Some events as they were declared, with all their resolutions and forecasts, even retracted ones.

    `events` is in order of number. It has the columns of `WriteStream.append_declarations`, and `revised`: whether
    the event has a change, is the target of a join, has an entry in a retracted write, has more than one resolution,
    or shares its key. Only the other events are fully described by these tables.

    `resolutions` has event, outcome, known and recorded. `forecasts` has event, forecaster, live, values, devig,
    published, levels, until, recorded, and `imported`: whether an import wrote it. Both are in entry order.
    """

    events: pa.Table
    resolutions: pa.Table
    forecasts: pa.Table


def stored(reader: Reader, keys: pa.Array | pa.ChunkedArray) -> Stored:
    """Read every event that was declared under one of these normalized names. Renames are not followed."""
    with rows.decoding(reader.name):
        numbers = _numbers(reader, keys)
        events = _read_by_event(reader, EVENTS.c.id, numbers, "write", *_DECLARED, *_DETAILS, order="id")
        resolutions = _read_by_event(reader, RESOLUTIONS.c.event, numbers, "write", "outcome", "known")
        forecasts = _read_by_event(reader, FORECASTS.c.event, numbers, "write", "forecaster", *_FORECAST)
        events = events.rename_columns({"id": "event"})
        revised = _revised(reader, numbers, events, resolutions, forecasts)
        recorded = _looked_up(reader, resolutions["write"], WRITES.c.number, WRITES.c.recorded)
        commands = _looked_up(reader, forecasts["write"], WRITES.c.number, WRITES.c.command)
        made = _looked_up(reader, forecasts["write"], WRITES.c.number, WRITES.c.recorded)
        forecasters = _looked_up(reader, forecasts["forecaster"], FORECASTERS.c.id, FORECASTERS.c.name)
    forecasts = forecasts.select(["event", *_FORECAST]).rename_columns({"chances": "values"})
    imported = pc.equal(commands, arrow_columns.text_scalar("import"))
    return Stored(
        events.select(["event", *_DECLARED, *_DETAILS]).append_column("revised", revised),
        resolutions.select(["event", "outcome", "known"]).append_column("recorded", recorded),
        forecasts.add_column(1, "forecaster", forecasters)
        .append_column("recorded", made)
        .append_column("imported", imported),
    )


def _numbers(reader: Reader, keys: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return the numbers of the events declared under the keys, in order."""
    last, parts = reader.last_event(), [np.zeros(0, np.int64)]
    for start in range(0, len(keys) if last else 0, _AT_ONCE):
        is_wanted = reader.session.backend.is_among(EVENTS.c.key, keys[start : start + _AT_ONCE].to_pylist())
        parts.append(arrow.to_numpy(_read(reader, [EVENTS.c.id], is_wanted)["id"].combine_chunks()))
    numbers = arrow.integers(np.sort(np.concatenate(parts)))
    return pc.unique(numbers[: np.searchsorted(arrow.to_numpy(numbers), last, "right")])


def _read_by_event(reader: Reader, event: Column[int], numbers: pa.Array, *wanted: str, order: str = "seq") -> pa.Table:
    """Read the visible rows whose `event` is one of the rising `numbers`."""
    source = reader.visible(event.table)
    columns = [source.c[name] for name in dict.fromkeys([event.name, order, *wanted])]
    is_before = sql.is_within(source, reader.head.size)
    parts = [_table(columns, 0, [None] * len(columns))]
    for start in range(0, len(numbers), _AT_ONCE):
        chunk = numbers[start : start + _AT_ONCE]
        first, last = chunk[0].as_py(), chunk[-1].as_py()
        is_wanted: ColumnElement[bool] = source.c[event.name].between(first, last)
        if last - first >= len(chunk):
            is_wanted = reader.session.backend.is_among(source.c[event.name], chunk.to_pylist())
        parts.append(_read(reader, columns, is_wanted & is_before))
    table = pa.concat_tables(parts).combine_chunks()
    positions = arrow.to_numpy(table[order].combine_chunks()) if len(table) else np.zeros(0)
    return table.take(arrow.integers(np.argsort(positions))) if (np.diff(positions) < 0).any() else table


def _read(reader: Reader, columns: Sequence[Any], condition: ColumnElement[bool]) -> pa.Table:
    joined = [func.aggregate_strings(sql.as_text(column), "\n") for column in columns]
    ((size, *cells),) = reader.session.rows(select(func.count(), *joined).where(condition))
    return _table(columns, size, cells)


def _table(columns: Sequence[Any], size: int, joined: Sequence[str | None]) -> pa.Table:
    """Split each column's joined cells, and give them its type."""
    arrays = []
    for column, text in zip(columns, joined, strict=True):
        cells = pc.split_pattern(arrow_columns.texts([text or ""] if size else []), "\n").flatten()
        if len(cells) != size:
            raise ValueError(f"a {column.name} holds a line break")
        arrays.append(cells.cast({str: pa.string(), int: pa.int64(), bool: pa.bool_()}[column.type.python_type]))
    return pa.Table.from_arrays(arrays, [column.name for column in columns])


def _looked_up(reader: Reader, numbers: pa.ChunkedArray, key: Column[int], wanted: Column[Any]) -> pa.ChunkedArray:
    """Return the `wanted` cell of the row that each number refers to."""
    distinct = pc.unique(numbers).to_pylist()
    cells: dict[int, Any] = dict(reader.matching(key, distinct, key.name, wanted.name))
    values = [cells[number] for number in distinct]
    array = arrow.strings(values) if isinstance(wanted.type, Text) else arrow.integers(values)
    return array.take(pc.index_in(numbers, arrow.integers(distinct)))


def _revised(
    reader: Reader, numbers: pa.Array, events: pa.Table, resolutions: pa.Table, forecasts: pa.Table
) -> pa.ChunkedArray:
    """Return whether each event has more to it than one declaration, its forecasts and at most one resolution."""
    revised = [_read_by_event(reader, column, numbers)[column.name] for column in (CHANGES.c.event, CHANGES.c.target)]
    revised.append(events["event"].filter(pc.is_in(events["key"], _repeated(events["key"]))))
    revised.append(resolutions["event"].filter(pc.is_in(resolutions["event"], _repeated(resolutions["event"]))))
    if reader.retracted:
        retracted = arrow.integers(list(reader.retracted))
        for table in (events, resolutions, forecasts, _read_by_event(reader, NOTES.c.event, numbers, "write")):
            revised.append(table["event"].filter(pc.is_in(table["write"], retracted)))
    return pc.is_in(
        events["event"], pa.concat_arrays([numbers[:0], *(part for column in revised for part in column.chunks)])
    )


def _repeated(column: pa.ChunkedArray) -> pa.Array:
    counted = pc.value_counts(column)
    return counted.field("values").filter(pc.greater(counted.field("counts"), arrow.integers([1])[0]))
