"""A forecast hub's model output and oracle output, whose task columns name the event.

Oracle output has no reference date, so an event is named by the other task columns, in a fixed order.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.core import names
from ledger.core.entries import NUMBER
from ledger.errors import InvalidInput
from ledger.importing.adapters.columns import columns_in_options, first_present
from ledger.importing.layout import Layout
from ledger.importing.table import Table, TableBatch, column_key
from ledger.wording import quoted

_NOT_TASKS = ("", "model_id", "output_type", "output_type_id", "value", "oracle_value", "as_of")
_TASK_NAMES = {"origin_date": "reference_date", "target_date": "target_end_date"}
"""Other hubs' names for the two dates."""
_NAMED_FIRST = ("target", "location")
_DATES = ("reference_date", "target_end_date")
_MODEL_FILE = re.compile(r"\d{4}-\d\d-\d\d-(.+?)(?:\.(?:csv|parquet|gz|snappy|zstd|zip|xlsx))*", re.IGNORECASE)
_MODEL_FIELDS = ("forecaster", "published", "closes", "probability", "quantile", "value")
_ORACLE_FIELDS = ("known", "happened", "outcome")
_SUPERSEDED = "with an outcome that a later as_of revises"


class _Tasks(NamedTuple):
    """The different combinations of some rows' task cells, by task, and each row's number among them."""

    cells: dict[str, pa.Array]
    codes: arrow.Integers


def adapt(table: Table, layout: Layout) -> Table:
    """Return a table of the plain columns, and of the hub's own that the options refer to."""
    hub = _HubFile(table, layout)
    return replace(table, header=hub.header, batches=hub.batches, passed_over=hub.passed_over)


class _HubFile:
    """One file of model output or of oracle output."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout = table, layout
        self.passed_over: dict[str, int] = {}
        self.is_oracle = table.find("oracle_value") is not None
        self.places = {"value": table.require("oracle_value" if self.is_oracle else "value")}
        for name in ("output_type", "output_type_id", "model_id", "as_of"):
            is_required = name.startswith("output_type") and not self.is_oracle
            if (place := table.require(name) if is_required else table.find(name)) is not None:
                self.places[name] = place
        self.tasks = {key: table.require(key) for key in map(column_key, table.header) if key not in _NOT_TASKS}
        for other_name, name in _TASK_NAMES.items():
            if other_name in self.tasks and name not in self.tasks:
                self.tasks[name] = self.tasks.pop(other_name)
        if not self.tasks.keys() - {"reference_date"}:
            raise InvalidInput(f"{table.name} has no task column to name its events.", table.described())
        self.tags = sorted(self.tasks.keys() - set(_DATES) - {"series", "cluster"})
        self.fields = ["event", "series", "outcomes", "option", *(_ORACLE_FIELDS if self.is_oracle else _MODEL_FIELDS)]
        self.fields += [f"tag_{task}" for task in self.tags]
        wanted = sorted(columns_in_options(layout) - set(self.fields))
        self.own = [place for name in wanted if (place := first_present(table, [name])) is not None]
        self.header = [*self.fields, *(table.header[place] for place in self.own)]
        from_name = _MODEL_FILE.fullmatch(PurePath(table.name).name)
        self.model = from_name[1] if from_name and not layout.as_ else ""
        is_version_chosen = any(column_key(column) == "as_of" for column, _ in layout.only)
        has_versions = self.is_oracle and "as_of" in self.places and not is_version_chosen
        self.latest = self._latest_versions() if has_versions else {}

    def batches(self, places: Sequence[int]) -> Iterator[TableBatch]:
        """Yield the rows that can be taken, and then set `passed_over`."""
        passed_over = Counter[str]()
        for batch in self.table.batches(sorted({*self.places.values(), *self.tasks.values(), *self.own})):
            batch = self._without_passed_over(batch, passed_over)
            if len(batch.rows):
                fields = self._fields(batch)
                columns = [*(fields[name] for name in self.fields), *(batch.columns[place] for place in self.own)]
                yield TableBatch(batch.rows, {place: columns[place] for place in places})
        self.passed_over.update(+passed_over)

    def _text(self, batch: TableBatch, column: str, default: str = "") -> pa.Array:
        if column not in self.places:
            return arrow.repeat(default, len(batch.rows))
        return arrow.as_strings(batch.columns[self.places[column]])

    def _output_types(self, batch: TableBatch) -> pa.Array:
        """Return each row's output type. Oracle output that holds only numbers need not state one."""
        return self._text(batch, "output_type", "quantile")

    def _without_passed_over(self, batch: TableBatch, passed_over: Counter[str]) -> TableBatch:
        types = self._output_types(batch)
        kept = arrow.equals(types, "quantile") | arrow.equals(types, "pmf")
        for other in pc.value_counts(arrow.keep(types, ~kept)).to_pylist():
            passed_over[f"of the output type {quoted(other['values'])}"] += other["counts"]
        if self.latest:
            tasks = self._tasks(batch)
            latest = arrow.take(arrow.map_distinct(_event_names(tasks.cells), self.latest.__getitem__), tasks.codes)
            is_superseded = kept & ~arrow.equals(self._text(batch, "as_of"), latest)
            passed_over[_SUPERSEDED] += int(is_superseded.sum())
            kept &= ~is_superseded
        return TableBatch(batch.rows[kept], {place: arrow.keep(cells, kept) for place, cells in batch.columns.items()})

    def _latest_versions(self) -> dict[str, str]:
        """Return the latest `as_of` of each event, or nothing if the file has only one."""
        versions: set[tuple[str, str]] = set()
        for batch in self.table.batches(sorted({*self.places.values(), *self.tasks.values()})):
            tasks = self._tasks(batch)
            events = arrow.take(_event_names(tasks.cells), tasks.codes)
            versions |= set(zip(self._text(batch, "as_of").to_pylist(), events.to_pylist(), strict=True))
        has_several = len({as_of for as_of, _ in versions}) > 1
        return {event: as_of for as_of, event in sorted(versions)} if has_several else {}

    def _tasks(self, batch: TableBatch) -> _Tasks:
        """Group rows by their tasks. A hub writes an event's rows together, so only neighbours are compared."""
        columns = {task: arrow.as_strings(batch.columns[place]) for task, place in self.tasks.items()}
        starts = np.zeros(len(batch.rows), bool)
        starts[0] = True
        for column in (*columns.values(), self._output_types(batch), self._text(batch, "model_id")):
            starts[1:] |= ~arrow.equals(column[1:], column[:-1])
        cells = {task: _tidy(task, arrow.keep(column, starts)) for task, column in columns.items()}
        return _Tasks(cells, np.cumsum(starts) - 1)

    def _fields(self, batch: TableBatch) -> dict[str, pa.Array]:
        tasks, is_number = self._tasks(batch), arrow.equals(self._output_types(batch), "quantile")
        is_start = np.diff(tasks.codes, prepend=-1) > 0
        cells, empty = tasks.cells, arrow.repeat("", int(is_start.sum()))
        reference, end = (cells.get(task, empty) for task in _DATES)
        has_horizon = arrow.is_filled(cells.get("horizon", empty))
        series = arrow.where(is_number[is_start], _described(cells, _DATES), cells.get("target", empty))
        details = {f"tag_{task}": cells[task] for task in self.tags}
        details |= {"series": series, "outcomes": arrow.where(is_number[is_start], NUMBER, "")}
        details |= {"known": end} if self.is_oracle else {"closes": arrow.where(has_horizon, reference, "")}
        # Details are parsed faster if a forecast's first row alone gives them, but `only` might leave that row out.
        stating = tasks.codes + 1 if self.layout.only else np.where(is_start, tasks.codes + 1, 0)
        blank = arrow.strings([""])
        fields = {name: arrow.take(pa.concat_arrays([blank, column]), stating) for name, column in details.items()}

        ids, values = self._text(batch, "output_type_id"), self._text(batch, "value")
        fields |= {"event": arrow.take(_event_names(cells), tasks.codes), "option": arrow.where(is_number, "", ids)}
        if self.is_oracle:
            return fields | {
                "happened": arrow.where(is_number, "", values),
                "outcome": arrow.where(is_number, values, ""),
            }
        # A hub allows no gap in a forecast, so a value that is missing gets the forecast refused.
        values = arrow.where(arrow.is_filled(values) & ~arrow.equals(values, "NA"), values, "NaN")
        return fields | {
            "forecaster": self._text(batch, "model_id", self.model),
            # With no horizon, as for a season's peak, each week's forecast updates the last.
            "published": arrow.take(arrow.where(has_horizon, "", reference), tasks.codes),
            "probability": arrow.where(is_number, "", values),
            "quantile": arrow.where(is_number, ids, ""),
            "value": arrow.where(is_number, values, ""),
        }


def _tidy(task: str, cells: pa.Array) -> pa.Array:
    """Return a task's cells as they are spelled in any format. As a location, `NA` is Namibia."""
    if task == "horizon":
        cells = arrow.map_distinct(cells, names.plain)
        return arrow.where(arrow.equals(cells, "na"), "", cells)
    return cells if task == "location" else arrow.where(arrow.equals(cells, "NA"), "", cells)


def _described(cells: dict[str, pa.Array], without: Sequence[str]) -> pa.Array:
    """Join the tasks in a fixed order. The less usual ones follow their column's name, as in `horizon 1`."""
    pieces = [cells[task] for task in (*_NAMED_FIRST, *_DATES) if task in cells and task not in without]
    for task in sorted(cells.keys() - {*_NAMED_FIRST, *_DATES}):
        pieces.append(arrow.where(arrow.is_filled(cells[task]), arrow.join([f"{task} ", cells[task]]), ""))
    return arrow.join_filled(pieces, " ") if pieces else arrow.repeat("", len(next(iter(cells.values()))))


def _event_names(cells: dict[str, pa.Array]) -> pa.Array:
    """Return events' names. The reference date is part of one only where a horizon has no other date to go by."""
    is_dated_otherwise = "target_end_date" in cells or "horizon" not in cells
    return _described(cells, ["reference_date"] if is_dated_otherwise else [])
