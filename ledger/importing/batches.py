"""From a source and a layout to a batch of claims."""

from pathlib import PurePath

from ledger.core import names, times
from ledger.errors import option
from ledger.importing import sources
from ledger.importing.cells import Cells
from ledger.importing.gathering import Gatherer
from ledger.importing.layout import Layout
from ledger.importing.mapping import Mapping, recogniser
from ledger.importing.rows import Batch, Problem
from ledger.parsing.times import TimeReader


def read(source: sources.Source, layout: Layout, forecaster: str, calendar: times.Calendar, now: int) -> Batch:
    """One source's claims, and the rows that could not be read."""
    table = sources.read(source, layout, recogniser(layout))
    every_row = len(table.rows)
    filtered_on = set()
    for column in dict.fromkeys(column for column, _ in layout.only):
        filtered_on.add(place := table.require(column))
        wanted = {names.plain(value) for name, value in layout.only if name == column}
        passes = {cell: names.plain(cell) in wanted for cell in set(table.column(place))}
        table = table.keeping([at for at, cell in enumerate(table.column(place)) if passes[cell]])
    mapping = Mapping(table, layout)
    day_first = layout.day_first if layout.day_first or layout.month_first else None
    reader = TimeReader(calendar.zone, times.zone_named(layout.tz) if layout.tz else calendar.zone, day_first)
    refused = (problem for reason in table.problems.by_code.values() for problem in reason.examples)
    problems = [Problem(problem.row, problem.column, problem.error) for problem in refused]
    batch = Batch(PurePath(table.name).name, table.unit, problems=problems, passed_over=dict(table.passed_over))
    batch.rows, batch.filtered, batch.skips_late = every_row, every_row - len(table.rows), layout.skip_late
    used = mapping.used() | filtered_on
    batch.ignored = [name for place, name in enumerate(table.header) if name and place not in used]
    Gatherer(batch, mapping, Cells(table, layout, reader), layout.as_ or forecaster, now).gather()
    if every_row and not table.rows:
        batch.notes.append(f"{option('only')} kept no row of {table.name}.")
    return batch
