"""The levels and values of numeric forecasts, spelled as they are stored."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.core import kinds
from ledger.errors import InvalidInput, option
from ledger.importing.mapping import Spec
from ledger.importing.stage.cells import Cells, Converted
from ledger.importing.stage.source import Source
from ledger.parsing import probabilities, quantiles
from ledger.wording import quoted

_DECIMAL = r"-?[0-9]{1,30}(?:\.[0-9]{1,40})?(?:[eE][+-]?[0-9]{1,2})?"
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_COULD_BE_THOUSANDS_POINT = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"
_SPELLED_IN_FULL = 1e15
"""Below this, a whole number is spelled the same as an integer and as a float."""


class Quantiles(NamedTuple):
    """Each row's levels and values, joined by commas."""

    levels: pa.Array
    values: pa.Array


def stored_number(text: str) -> str:
    """Return a cell's number as it is stored. A comma is a decimal one, unless it could separate thousands."""
    text = text.strip()
    if _COULD_BE_THOUSANDS.fullmatch(text):
        hint = f"Write {text.replace(',', '')} or {text.replace(',', '.')}."
        raise InvalidInput(f"{quoted(text)} can be read in two ways.", hint, code="bad_number")
    return kinds.stored_number(kinds.typed_number(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text))


def stored_level(text: str) -> str:
    """Return a level, such as `0.10` or `10%`, as it is stored."""
    number = probabilities.number(text)
    level = quantiles.stored_level(number.value if number else 0)
    if not 0 < float(level) < 1:
        hint = "Write levels like 0.05, 0.5 and 0.95."
        raise InvalidInput(f"The level {quoted(text)} is not a number between 0 and 1.", hint, code="bad_levels")
    return level


def level_twice(level: str) -> InvalidInput:
    """Return the error for a forecast that gives a level twice."""
    hint = (
        f"Give each level once. If these are two forecasts, tell them apart with {option('map')}: "
        "by event, forecaster or published."
    )
    return InvalidInput(f"The forecast gives the level {level} twice.", hint, code="level_twice")


def read_wide(cells: Cells, family: dict[str, Spec]) -> Quantiles:
    """Read a column for each level. An empty cell leaves its level out."""
    columns: list[tuple[str, pa.Array]] = []
    for label, spec in family.items():
        values = _read_values(cells, spec)
        try:
            columns.append((stored_level(label), values))
        except InvalidInput as error:
            cells.refuse(arrow.is_filled(values), error, spec)
    if not columns:
        return Quantiles(cells.empty, cells.empty)
    columns.sort(key=lambda column: float(column[0]))
    for (level, values), (next_level, next_values) in pairwise(columns):
        if level == next_level:
            cells.refuse(arrow.is_filled(values) & arrow.is_filled(next_values), level_twice(level))
    levels = arrow.join_filled([arrow.where(arrow.is_filled(values), level, "") for level, values in columns], ",")
    if cells.source.is_frame:
        for spec in family.values():
            _refuse_nan(cells, spec, arrow.is_filled(levels))
    return Quantiles(levels, arrow.join_filled([values for _, values in columns], ","))


def read_long(cells: Cells, level: Spec, value: Spec) -> Quantiles:
    """Read one level and its value from each row."""
    levels, values = cells.parse(level, cells.unless_missing(stored_level)), _read_values(cells, value)
    no_level = InvalidInput("The value has no level.", "Give each value its level, such as 0.5.", code="bad_levels")
    cells.refuse(arrow.is_filled(values) & ~arrow.is_filled(levels), no_level, level)
    _refuse_nan(cells, value, arrow.is_filled(levels))
    return Quantiles(levels, values)


def _refuse_nan(cells: Cells, spec: Spec, among: arrow.Mask) -> None:
    """Refuse a typed column's NaN, which would otherwise drop a level from a forecast unnoticed."""
    raw = cells.raw(spec)
    if raw.null_count and not cells.source.is_missing("NaN"):
        hint = f"Check the model. If NaN means that the level was not given, add {option('missing', 'NaN')}."
        error = InvalidInput("NaN is not a quantile.", hint, code="bad_number")
        cells.refuse(among & ~arrow.is_filled(raw), error, spec)


def _read_values(cells: Cells, spec: Spec) -> pa.Array:
    missing = [number.value for text in cells.source.missing if (number := probabilities.number(text))]

    def convert(column: pa.Array) -> Converted:
        numbers = _plain_numbers(column)
        done = (np.abs(numbers) < _SPELLED_IN_FULL) & ~np.isin(numbers, missing)
        texts = arrow.replace(arrow.repeat("", len(column)), ~done, arrow.as_strings(arrow.keep(column, ~done)))
        return Converted(arrow.replace(texts, done, arrow.as_strings(arrow.from_numpy(numbers[done]))), done)

    def parse_cell(text: str) -> str:
        is_decimal = _COULD_BE_THOUSANDS.fullmatch(text.strip()) and cells.source.decide(_has_decimal_commas)
        return stored_number(text.replace(",", ".") if is_decimal else text)

    refuse_points_among_commas(cells, spec)
    return cells.parse(spec, cells.unless_missing(parse_cell), convert=convert)


def refuse_points_among_commas(cells: Cells, spec: Spec) -> None:
    """Refuse a number such as 1.500 in a source whose quantiles have decimal commas, where it may mean 1500."""
    raw = cells.raw(spec)
    if raw.type == pa.string() and cells.source.decide(_has_decimal_commas):
        message = "Beside decimal commas, a point before three digits can be read in two ways."
        error = InvalidInput(message, "Write 1500 or 1,5 in place of 1.500.", code="bad_number")
        cells.refuse(arrow.matches(raw, _COULD_BE_THOUSANDS_POINT), error, spec)


def _has_decimal_commas(source: Source) -> bool:
    """Return whether some quantile in a source has a comma that can only be a decimal one."""
    for place in source.map.quantile_places():
        for column in source.whole_column(place):
            if column.type == pa.string() and b"," in bytes(column.buffers()[2] or b""):
                is_decimal = arrow.matches(column, _DECIMAL_COMMA.pattern)
                if (is_decimal & ~arrow.matches(column, _COULD_BE_THOUSANDS.pattern)).any():
                    return True
    return False


def _plain_numbers(column: pa.Array) -> arrow.Floats:
    """Return the cells that are plainly numbers, of either sign, and NaN for the others."""
    if column.type in (pa.int64(), pa.float64()):
        return np.where(arrow.is_filled(column), arrow.to_numpy(column), np.nan)
    texts = arrow.as_strings(column)
    is_number, numbers = arrow.matches(texts, _DECIMAL), np.full(len(column), np.nan)
    numbers[is_number] = arrow.to_numpy(arrow.keep(texts, is_number).cast(pa.float64()))
    return numbers
