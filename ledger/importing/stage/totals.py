"""Refuse a spreadsheet's row of totals or averages, which would otherwise become an event."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.core import kinds
from ledger.errors import InvalidInput, option
from ledger.importing.stage.cells import Cells
from ledger.importing.stage.naming import renamed
from ledger.importing.stage.source import Source
from ledger.parsing import probabilities

_LABELS = ("total", "totals", "grand total", "sum", "average", "avg", "mean")
_ROUNDING = 0.01
"""How far a displayed total may be from the exact one, in proportion."""


def refuse_totals(cells: Cells) -> None:
    """Refuse each row that is labelled as a total, if its forecasts are the sums or means of the other rows'."""
    source, is_total = cells.source, _is_labelled(cells)
    if not is_total.any():
        return
    has_number = np.zeros(cells.count, bool)
    for place in source.map.forecast_places():
        numbers = np.full(cells.count, np.nan)
        numbers[is_total] = _numbers(arrow.keep(cells.column(place), is_total))
        is_close = np.isclose(numbers[:, None], source.decide(_sum_and_mean, place), rtol=_ROUNDING, atol=0)
        is_total &= np.isnan(numbers) | is_close.any(axis=1)
        has_number |= ~np.isnan(numbers)
    hint = f"Delete it. If it is an event, give it another name, as with {option('rename', 'Total=All')}."
    error = InvalidInput("The row sums up the other rows, so it is no event.", hint, code="total")
    cells.refuse(is_total & has_number, error, source.map.row.single["event"])


def _is_labelled(cells: Cells) -> arrow.Mask:
    """Return which rows have a word such as "Total" as a whole cell of the event's name."""
    fields, is_labelled = cells.source.map.row.single, np.zeros(cells.count, bool)
    for column in map(cells.column, fields["event"].places):
        if column.type == pa.string() and (is_label := _is_label(column)).any():
            is_labelled[is_label] |= _is_label(renamed(cells.source, arrow.keep(column, is_label)))
    # A row that states its outcomes, as an exported one does, is meant as an event.
    if is_labelled.any() and (outcomes := fields.get("outcomes")) and outcomes.places:
        is_labelled &= ~arrow.is_filled(cells.raw(outcomes))
    return is_labelled


def _is_label(texts: pa.Array) -> arrow.Mask:
    return arrow.to_numpy(pc.is_in(pc.ascii_lower(pc.ascii_trim(texts, " :")), arrow.strings(_LABELS)))


def _sum_and_mean(source: Source, place: int) -> list[float]:
    """Return the sum and the mean of a column's numbers in unlabelled rows, or nothing if it has fewer than two."""
    batches = (Cells(source, batch(), report=False) for batch in source.batches)
    numbers = np.concatenate([_numbers(cells.column(place))[~_is_labelled(cells)] for cells in batches])
    numbers = numbers[kinds.is_within_limit(numbers)]
    return [numbers.sum(), numbers.mean()] if len(numbers) > 1 else []


def _numbers(column: pa.Array) -> arrow.Floats:
    """Return each cell's number, or NaN if it holds none."""
    texts, codes = arrow.distinct(arrow.as_strings(column))
    parsed = map(probabilities.number, texts.to_pylist())
    return np.array([number.value if number else np.nan for number in parsed])[codes]
