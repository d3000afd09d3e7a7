"""One source of an import: its unparsed rows, and what holds for the whole of it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.core import names, times
from ledger.errors import InvalidInput, option
from ledger.importing import sources
from ledger.importing.layout import Layout
from ledger.importing.mapping import ColumnMap, Spec, recogniser
from ledger.importing.problems import Problems
from ledger.importing.stage.spool import Stored
from ledger.importing.staged import StagedFile
from ledger.parsing import probabilities
from ledger.parsing.times import TimeReader
from ledger.wording import quoted

T = TypeVar("T")

ROW = "row"
"""The column of row numbers in a batch of unparsed rows. The others are named by their place in the header."""


def cell_key(text: str) -> str:
    """Return the form in which an option's value is compared with a cell, so that `-99` matches `-99.0`."""
    parsed = probabilities.number(text)
    return repr(parsed.value) if parsed and not parsed.mark else names.normalize(text)


class Source:
    """A table with its column map. `summary` is filled in as its rows are read and parsed."""

    def __init__(
        self,
        source: sources.Source,
        number: int,
        layout: Layout,
        calendar: times.Calendar,
        now: int,
        problems: Problems,
    ) -> None:
        self.number, self.layout, self.calendar, self.problems = number, layout, calendar, problems
        self.is_frame = sources.is_frame(source)
        self.table = sources.read(source, layout, recogniser(layout))
        self._wanted: dict[int, set[str]] = {}
        for column, value in layout.only:
            self._wanted.setdefault(self.table.require(column), set()).add(names.plain(value))
        self.map = ColumnMap(self.table, layout)
        self.batches: list[Stored] = []
        self.aliases = {cell_key(text): target for text, target in layout.alias}
        self.missing = set(map(cell_key, layout.missing))
        self.remarks: Counter[str] = Counter()
        """How many rows each remark applies to. It ends a sentence that begins "In 3 rows"."""
        self._decisions: dict[Hashable, Any] = {}

        day_first = layout.day_first if layout.day_first or layout.month_first else None
        self.clock = TimeReader(calendar.zone, times.zone_named(layout.tz) if layout.tz else calendar.zone, day_first)
        self.default_close = self.clock.typed(layout.closes, now, ahead=True)
        used = self.map.used() | self._wanted.keys()
        self.summary = StagedFile(
            source=PurePath(self.table.name).name,
            unit=self.table.unit,
            ignored=[name for place, name in enumerate(self.table.header) if name and place not in used],
            sides=tuple(self.map.row.families["score"]),
            long_form="option" in self.map.row.single,
            sequenced="sequence" in self.map.row.single,
            skips_late=layout.skip_late,
            always_history=layout.always_history,
            relative_close=self.default_close if self.clock.is_relative(layout.closes, now) else "",
        )

    def read(self) -> Iterator[pa.RecordBatch]:
        """Yield the mapped columns of the rows that `only` keeps, and count the rows."""
        used, summary = sorted(self.map.used()), self.summary
        for rows, columns in self.table.batches(sorted({*used, *self._wanted})):
            kept = np.ones(len(rows), bool)
            for place, values in self._wanted.items():
                kept &= arrow.select_distinct(arrow.as_strings(columns[place]), partial(_is_among, values))
            summary.rows += len(rows)
            summary.filtered += int((~kept).sum())
            if kept.any():
                batch = pa.record_batch({ROW: arrow.from_numpy(rows)} | {str(place): columns[place] for place in used})
                yield arrow.keep(batch, kept)
        self.table.release()
        summary.passed_over |= self.table.passed_over
        for reason in self.table.problems.by_code.values():
            self.problems.add([problem._replace(file=self.number) for problem in reason.examples], reason.rows)
        if summary.rows > summary.filtered:
            self._require_content()
        elif summary.rows:
            summary.notes.append(f"{option('only')} kept no row of {self.table.name}.")

    def _require_content(self) -> None:
        if not self.map.forecast_count() and not self.map.describes_events():
            hint = f"Say where they are, as in {option('map', ['probability=COLUMN', 'outcome=COLUMN'])}."
            raise InvalidInput(f"{self.table.name} has no forecast and no outcome. {self.table.described()}", hint)

    def whole_column(self, place: int) -> Iterator[pa.Array]:
        """Yield all of a column, a batch at a time."""
        return (batch()[str(place)] for batch in self.batches)

    def decide(self, question: Callable[..., T], *arguments: Hashable) -> T:
        """Return `question(self, *arguments)`, which looks at whole columns and so is worked out only once."""
        if (question, arguments) not in self._decisions:
            self._decisions[question, arguments] = question(self, *arguments)
        return cast(T, self._decisions[question, arguments])

    def is_missing(self, text: str) -> bool:
        """Return whether the `missing` option names a cell."""
        return bool(self.missing) and cell_key(text) in self.missing

    def columns_of(self, spec: Spec) -> str:
        """Return the names of a field's columns."""
        return ", ".join(self.table.header[place] for place in spec.places)

    def locate(self, spec: Spec) -> str:
        """Return where a field is, for a message."""
        return f"{self.table.name}, column {quoted(self.columns_of(spec))}"


def _is_among(values: set[str], cell: str) -> bool:
    return names.plain(cell) in values
