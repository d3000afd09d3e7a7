"""Parse a batch of a source's rows column by column, and keep track of the rows that are refused."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.arrow import Mask
from ledger.core import limits, names
from ledger.errors import InvalidInput, LedgerError, option
from ledger.importing.mapping import Spec
from ledger.importing.problems import EXAMPLES, Problem
from ledger.importing.stage.source import ROW, Source
from ledger.importing.table import unguarded

_TIDY_ASCII = r"(?:[!-&(-~](?: ?[!-~])*)?"
"""Printable ASCII with single spaces inside it, and no leading apostrophe."""


class Converted(NamedTuple):
    """The result of a whole-column conversion. `texts` holds a value where `done` is set, and elsewhere the cell."""

    texts: pa.Array
    done: Mask


class Cells:
    """Some rows of a source. A cell that cannot be read comes out empty, and its row is marked in `refused`.

    With `report=False`, refused rows are not added to the import's problems.
    """

    def __init__(self, source: Source, batch: pa.RecordBatch, *, report: bool = True) -> None:
        self.source, self._batch, self._report = source, batch, report
        self.rows = arrow.to_numpy(batch[ROW])
        self.count = len(self.rows)
        self.refused = np.zeros(self.count, bool)
        self.empty = arrow.repeat("", self.count)

    def column(self, place: int) -> pa.Array:
        """Return a column as it was read, which may be typed."""
        return self._batch[str(place)]

    def raw(self, spec: Spec) -> pa.Array:
        """Return a field's unparsed cells. They are typed only if the field is one typed column."""
        if spec.is_column:
            return self.column(spec.places[0])
        return self.fill(spec, [arrow.as_strings(self.column(place)) for place in spec.places])

    def fill(self, spec: Spec, columns: Sequence[pa.Array]) -> pa.Array:
        """Put the text of a field's columns into its template. Empty cells alone make an empty value."""
        if spec.is_column:
            return columns[0]
        pieces = [piece for part, column in zip(spec.parts, columns, strict=True) for piece in (part.before, column)]
        filled = np.zeros(self.count, bool)
        for column in columns or self._batch.drop_columns(ROW).columns:
            filled |= arrow.is_filled(column)
        return arrow.where(filled, arrow.join([*pieces, spec.after]) if pieces else spec.after, "")

    def parse(
        self,
        spec: Spec,
        parse_cell: Callable[[str], str],
        cells: pa.Array | None = None,
        *,
        ready: Mask | None = None,
        convert: Callable[[pa.Array], Converted] | None = None,
        code: str = "bad_text",
    ) -> pa.Array:
        """Return a field's values, by the quickest means that each cell allows.

        Cells that are `ready` are values already. The other distinct cells go to `convert`, and those that it leaves go
        to `parse_cell`, which defines the result. `code` is for errors that have none of their own.
        """
        cells = self.raw(spec) if cells is None else cells
        unready = np.ones(self.count, bool) if ready is None else ~ready
        if not unready.any():
            return arrow.as_strings(cells)
        distinct, codes = arrow.distinct(arrow.keep(cells, unready))
        texts, done = convert(distinct) if convert else (arrow.as_strings(distinct), np.zeros(len(distinct), bool))
        values, errors = [], {}
        for index, text in zip(np.flatnonzero(~done).tolist(), arrow.keep(texts, ~done).to_pylist(), strict=True):
            try:
                values.append(parse_cell(text))
            except LedgerError as error:
                values.append("")
                errors[index] = with_code(error, code)
        if errors:
            all_codes = np.full(self.count, -1)
            all_codes[unready] = codes
            self.refuse_by_code(all_codes, errors, spec)
        return arrow.replace(cells, unready, arrow.take(arrow.replace(texts, ~done, arrow.strings(values)), codes))

    def refuse(self, mask: Mask, error: LedgerError | Callable[[int], LedgerError], spec: Spec | None = None) -> None:
        """Refuse rows for one reason, unless they are refused already. A function gives the error at a position."""
        positions = np.flatnonzero(mask & ~self.refused)
        if not len(positions):
            return
        # A row of the file may have become several rows here.
        rows, first = np.unique(self.rows[positions], return_index=True)
        uncounted = positions[first[~np.isin(rows, self.rows[self.refused])]]
        self.refused[positions] = True
        if self._report and len(uncounted):
            column = self.source.columns_of(spec) if spec else ""
            examples = [
                Problem(self.source.number, int(self.rows[at]), column, error(at) if callable(error) else error)
                for at in uncounted[:EXAMPLES].tolist()
            ]
            self.source.problems.add(examples, len(uncounted))

    def refuse_by_code(self, codes: arrow.Integers, errors: Mapping[int, LedgerError], spec: Spec | None) -> None:
        """Refuse each row whose number in `codes` has an error."""
        for reason in dict.fromkeys(error.code for error in errors.values()):
            failed = [code for code, error in errors.items() if error.code == reason]
            self.refuse(np.isin(codes, failed), lambda position: errors[int(codes[position])], spec)

    def text(self, spec: Spec, what: str, cells: pa.Array | None = None) -> pa.Array:
        """Return names, or other one-line text."""
        cells = arrow.as_strings(self.raw(spec)) if cells is None else cells
        return self.parse(spec, lambda text: names.tidy(unguarded(text), what), cells, ready=_is_tidy_ascii(cells))

    def notes(self, spec: Spec) -> pa.Array:
        """Return text of any length."""
        cells = arrow.as_strings(self.raw(spec))
        return self.parse(
            spec, lambda text: names.free_text(unguarded(text), "note"), cells, ready=_is_tidy_ascii(cells)
        )

    def not_missing(self, cells: pa.Array) -> Mask:
        """Return which texts the `missing` option does not spell. Only those may skip `parse_cell`."""
        spellings = [*self.source.missing, *self.source.layout.missing]
        return ~arrow.to_numpy(pc.is_in(cells, arrow.strings(spellings))) if spellings else np.ones(len(cells), bool)

    def unless_missing(self, parse_cell: Callable[[str], str]) -> Callable[[str], str]:
        """Make a parser give nothing for a cell that means "none"."""
        return partial(_unless_missing, self.source, parse_cell)


def _unless_missing(source: Source, parse_cell: Callable[[str], str], text: str) -> str:
    if source.is_missing(text) or names.is_missing(text):
        return ""
    try:
        return parse_cell(text)
    except InvalidInput as error:
        if not _could_mean_none(text):
            raise
        hint = f"{error.hint_template} If it means that there is none, add {option('missing', text.strip())}."
        raise InvalidInput(error.message_template, hint, code=error.code) from None


def _could_mean_none(text: str) -> bool:
    """Whether a cell is a short word, a negative number or all nines, rather than a mistyped value."""
    text = text.strip()
    return len(text) < 30 and (text[0] == "-" or text.startswith("999") or not any(map(str.isdigit, text)))


def with_code(error: LedgerError, code: str) -> LedgerError:
    """Return an error without its traceback, and with this code unless it has a particular one."""
    particular = error.code != error.default_code
    return type(error)(error.message_template, error.hint_template, code=error.code if particular else code)


def _is_tidy_ascii(cells: pa.Array) -> Mask:
    lengths = arrow.lengths(cells)
    if not lengths.any():
        return np.ones(len(cells), bool)
    return arrow.matches(cells, _TIDY_ASCII) & (lengths <= limits.NAME_LENGTH)


def normalized(tidy_names: pa.Array) -> pa.Array:
    """Return `names.normalize` of each name."""
    other = ~arrow.to_numpy(pc.string_is_ascii(tidy_names))
    careful = arrow.map_distinct(arrow.keep(tidy_names, other), names.normalize)
    return arrow.replace(pc.ascii_lower(tidy_names), other, careful)
