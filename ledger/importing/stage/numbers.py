"""Columns of probabilities, odds and plain numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.arrow import Floats
from ledger.errors import InvalidInput, option
from ledger.importing.mapping import Spec
from ledger.importing.stage.cells import Cells, Converted
from ledger.importing.stage.source import Source
from ledger.parsing import probabilities
from ledger.parsing.probabilities import EVEN_MONEY, NOISE
from ledger.wording import quoted

NO_MARKET = "0"
"""What `read_odds` gives for odds of zero, which say that none were offered."""

_BARE_NUMBER = r"(?:[0-9]{1,5}(?:[.,][0-9]{1,22})?|[.,][0-9]{1,22})"
"""An unsigned number with so few digits that `probabilities.number` rounds it only once, as Arrow does."""


def bare_numbers(column: pa.Array, *, percent: bool = False) -> Floats:
    """Return the cells that are plainly numbers, and NaN for the others. With `percent` they are out of 100."""
    if column.type in (pa.int64(), pa.float64()) and not percent:
        return np.where(arrow.is_filled(column), arrow.to_numpy(column), np.nan)
    texts = arrow.as_strings(column)
    is_number = arrow.matches(texts, _BARE_NUMBER + ("%?" if percent else r"(?:[eE][+-]?[0-9]{1,2})?"))
    digits = pc.replace_substring(arrow.keep(texts, is_number), ",", ".")
    if percent:
        digits = arrow.join([pc.utf8_rtrim(digits, "%"), "e-2"])
    values = np.full(len(column), np.nan)
    values[is_number] = arrow.to_numpy(digits.cast(pa.float64()))
    return values


def _converted(cells: Cells, column: pa.Array, values: Floats, done: arrow.Mask) -> Converted:
    """Spell the values that are done, apart from any that mean "none"."""
    if missing := [number.value for text in cells.source.missing if (number := probabilities.number(text))]:
        done = done & ~np.isin(bare_numbers(column), missing) & ~np.isin(values, missing)
    texts = arrow.replace(arrow.repeat("", len(column)), ~done, arrow.as_strings(arrow.keep(column, ~done)))
    return Converted(arrow.replace(texts, done, arrow.float_texts(values[done] + 0.0)), done)


def read_probabilities(cells: Cells, spec: Spec, *, alone: bool) -> pa.Array:
    """Return probabilities as they are stored. `alone` says that no sum to 1 will show a wrong scale."""
    source, raw = cells.source, cells.raw(spec)
    percent = source.layout.percent
    if percent:
        source.decide(_check_percent, spec, alone)

    def convert(column: pa.Array) -> Converted:
        values = bare_numbers(column, percent=percent)
        return _converted(cells, column, values, (values >= 0) & (values <= 1))

    def parse_cell(text: str) -> str:
        try:
            return probabilities.probability(text, percent=percent)
        except InvalidInput as error:
            if error.option == "percent" and source.decide(_scales, spec).doubts_percent(alone=alone):
                hint = f"The column also holds fractions. If this one is a percentage, write {text.strip()}%."
                raise InvalidInput(error.message_template, hint, code=error.code) from None
            raise

    ready = None
    if raw.type == pa.string() and not percent:
        ready = _is_plain(raw) & cells.not_missing(raw)
    return cells.parse(spec, cells.unless_missing(parse_cell), raw, ready=ready, convert=convert)


def _is_plain(texts: pa.Array) -> arrow.Mask:
    """Return `probabilities.is_plain` of each text."""
    return arrow.matches(texts, r"0\.[0-9]{0,24}[1-9]")


class _Cell(NamedTuple):
    row: int
    value: float


@dataclass
class _Scales:
    """How a column's bare numbers are spread between those that could be out of 1 and those that could not."""

    below_one: int = 0
    fractions: int = 0
    """Those from 0.1 to 1."""
    percentages: int = 0
    small_percentages: int = 0
    """Those from 1 to 10."""
    first_fraction: _Cell | None = None
    first_percentage: _Cell | None = None

    def odd_cell(self) -> _Cell | None:
        """If the column mixes fractions and percentages, return the first cell of the rarer kind.

        Percentages below 1 look like fractions, but then about as many lie from 1 to 10 as from 0.1 to 1.
        """
        if self.fractions < max(2, 2 * self.small_percentages, (self.below_one + self.percentages) / 4):
            return None
        return self.first_percentage if self.percentages <= self.fractions else self.first_fraction

    def doubts_percent(self, *, alone: bool) -> bool:
        """Return whether it would be unsafe to suggest the `percent` option."""
        return self.odd_cell() is not None or (alone and self.below_one >= self.percentages)


def _scales(source: Source, spec: Spec) -> _Scales:
    scales, missing = _Scales(), bare_numbers(arrow.strings(list(source.missing)))
    for batch in source.batches:
        cells = Cells(source, batch())
        values = bare_numbers(cells.raw(spec))
        values[np.isin(values, missing)] = np.nan
        is_fraction, is_percentage = (values >= 0.1) & (values < 1), (values > 1 + NOISE) & (values <= 100)
        scales.below_one += int(((values > 0) & (values < 1)).sum())
        scales.fractions += int(is_fraction.sum())
        scales.percentages += int(is_percentage.sum())
        scales.small_percentages += int((is_percentage & (values <= 10)).sum())
        scales.first_fraction = scales.first_fraction or _first_cell(cells, values, is_fraction)
        scales.first_percentage = scales.first_percentage or _first_cell(cells, values, is_percentage)
    return scales


def _first_cell(cells: Cells, values: Floats, among: arrow.Mask) -> _Cell | None:
    return _Cell(int(cells.rows[among][0]), values[among][0]) if among.any() else None


def _check_percent(source: Source, spec: Spec, alone: bool) -> None:
    """Refuse the `percent` option for a column that holds fractions."""
    if alone and (odd := source.decide(_scales, spec).odd_cell()):
        as_written = option("map", f"probability={{{source.columns_of(spec)}}}%")
        raise InvalidInput(
            f"{source.locate(spec)} mixes fractions and percentages: {source.table.unit} {odd.row} has {odd.value:g}.",
            f"Put % after the percentages, and leave {option('percent')} out. "
            f"Only if 0.5 there means one chance in 200, use {as_written}.",
            code="mixed_scales",
        )
    if source.table.from_workbook:
        columns = (bare_numbers(Cells(source, batch()).raw(spec)) for batch in source.batches)
        if 0 < max(np.nanmax(values, initial=0) for values in columns) <= 1 + NOISE:
            raise InvalidInput(
                f"With {option('percent', True)}, no chance in {quoted(source.columns_of(spec))} is above 1%.",
                f"A cell formatted as a percentage holds a fraction: leave {option('percent')} out.",
            )


def read_odds(cells: Cells, spec: Spec, market: tuple[Spec, ...]) -> pa.Array:
    """Return decimal odds as they are stored. `market` is all of the forecaster's columns of odds."""
    source = cells.source
    given_format = source.layout.odds_format

    def convert(column: pa.Array) -> Converted:
        values = bare_numbers(column)
        return _converted(
            cells, column, values, (values > 1) & (values < EVEN_MONEY) & (given_format in (None, "decimal"))
        )

    def parse_cell(text: str) -> str:
        number = probabilities.number(text)
        if number == (0, ""):
            return NO_MARKET
        in_doubt = number is not None and abs(number.value) >= EVEN_MONEY and not given_format
        return probabilities.decimal_odds(text, source.decide(_odds_format, market) if in_doubt else given_format)

    return cells.parse(spec, cells.unless_missing(parse_cell), convert=convert)


def _odds_format(source: Source, market: tuple[Spec, ...]) -> str | None:
    columns = (Cells(source, batch()).raw(spec).unique() for batch in source.batches for spec in market)
    texts = (text for column in columns for text in arrow.as_strings(column).to_pylist())
    return probabilities.odds_format_of(text for text in texts if not source.is_missing(text))


def read_numbers(cells: Cells, spec: Spec) -> Floats:
    """Return scores or other plain numbers, with NaN where there is none."""
    raw = cells.raw(spec)
    distinct, codes = arrow.distinct(raw)
    values = bare_numbers(distinct)[codes]
    # `missing=0` is meant for forecasts: it must not take away a side's nil.
    unsure = np.isnan(values) | np.isinf(values) | ((values > 1) & bool(cells.source.missing))
    if unsure.any():
        texts = cells.parse(spec, cells.unless_missing(_number), arrow.where(unsure, arrow.as_strings(raw), ""))
        values[unsure] = arrow.to_numpy(arrow.where(arrow.is_filled(texts), texts, "nan").cast(pa.float64()))[unsure]
    return values


def _number(text: str) -> str:
    number = probabilities.number(text)
    if number is None or number.mark:
        raise InvalidInput(f"{quoted(text)} is not a number.", "Write it like 2 or 0.5.", code="bad_number")
    return repr(number.value)
