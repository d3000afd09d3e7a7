"""A table's cells as the ledger's values. A cell that recurs in a column is read once."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import cache, partial
from itertools import filterfalse
from operator import eq

from ledger.core import names, times
from ledger.core.names import VOID
from ledger.errors import InvalidInput, LedgerError, option
from ledger.importing.layout import Layout
from ledger.importing.mapping import Part, Spec
from ledger.importing.rows import Problem
from ledger.importing.table import Table, unguarded
from ledger.parsing import probabilities
from ledger.parsing.times import DAY_OR_MONTH_FIRST, TimeReader, day_order
from ledger.wording import quoted


class Cells:
    """A cell that cannot be read comes out empty, and its row's place goes into `bad`."""

    def __init__(self, table: Table, options: Layout, reader: TimeReader) -> None:
        self.table, self.options, self.reader = table, options, reader
        self.bad: dict[int, Problem] = {}
        self._aliases = {_alias_key(source): target for source, target in options.alias}
        self.times = cache(self._times)

    def raw(self, spec: Spec, dates: frozenset[int] = frozenset()) -> list[str]:
        """A field's text. The columns in `dates` are written as ISO dates."""
        columns = [
            self._dates(part.place) if part.place in dates and not part.verbatim else self.table.column(part.place)
            for part in spec.parts
        ]
        if len(columns) == 1 and not spec.parts[0].before and not spec.after:
            return columns[0]
        template = "".join(part.before.replace("%", "%%") + "%s" for part in spec.parts) + spec.after.replace("%", "%%")
        return [template % cells if any(cells) else "" for cells in zip(*columns, strict=True)]

    def read(
        self,
        spec: Spec,
        parse: Callable[[str], str],
        cells: list[str] | None = None,
        ready: Callable[[str], object] | None = None,
    ) -> list[str]:
        """A field's values. Cells that are `ready` are values already."""
        cells = self.raw(spec) if cells is None else cells
        values, errors = dict.fromkeys(filterfalse(ready, cells) if ready else cells, ""), {}
        for text in values:
            try:
                values[text] = parse(text)
            except LedgerError as error:
                errors[text] = error.with_traceback(None)
        if errors:
            for place, text in enumerate(cells):
                if text in errors:
                    self.refuse(place, errors[text], spec)
        if all(map(eq, values, values.values())):
            return cells
        return list(map(values.get, cells, cells))

    def refuse(self, place: int, error: LedgerError, spec: Spec | None = None) -> None:
        """Mark a row as bad."""
        column = ", ".join(self.table.header[at] for at in spec.places) if spec else ""
        self.bad.setdefault(place, Problem(self.table.rows[place], column, error))

    def text(self, spec: Spec, what: str, dates: frozenset[int] = frozenset()) -> list[str]:
        """Names and other one-line text."""
        return self.read(spec, lambda text: names.tidy(unguarded(text), what), self.raw(spec, dates))

    def notes(self, spec: Spec) -> list[str]:
        """Text of any length."""
        return self.read(spec, lambda text: names.free_text(unguarded(text), "note"))

    def labels(self, spec: Spec) -> list[str]:
        """Outcomes and options, after the aliases."""
        return self.read(spec, self._label)

    def flags(self, spec: Spec) -> list[str]:
        """Whether something happened: 1, 0, VOID or empty."""
        return self.read(spec, self._flag)

    def probabilities(self, spec: Spec) -> list[str]:
        """Probabilities; empty where there is none."""
        percent = self.options.percent
        parse = partial(probabilities.probability, percent=True) if percent else probabilities.probability
        found = self.read(spec, partial(_unless_missing, parse), ready=None if percent else probabilities.is_plain)
        if percent and self.table.from_workbook and 0 < max(map(float, filter(None, found)), default=0) <= 0.01:
            message = (
                f"With {option('percent', True)}, no chance in {quoted(self.table.header[spec.places[0]])} is above 1%."
            )
            raise InvalidInput(
                message, f"A cell formatted as a percentage holds a fraction: leave {option('percent')} out."
            )
        return found

    def odds(self, spec: Spec) -> list[str]:
        """Decimal odds; empty where there are none, and "0" where the file says so."""
        return self.read(spec, partial(_unless_missing, _odds))

    def numbers(self, spec: Spec) -> list[str]:
        """Scores and other plain numbers."""
        return self.read(spec, partial(_unless_missing, _number))

    def _times(self, spec: Spec) -> list[str]:
        if len(spec.parts) == 1:
            cells = self.raw(spec)
        else:
            columns = zip(*map(self.table.column, spec.places), strict=True)
            cells = list(map(cache(_joined_time), columns))
        reader = self._reader_for(spec, cells)
        return self.read(spec, partial(_unless_missing, reader.written), cells)

    def _reader_for(self, spec: Spec, cells: list[str]) -> TimeReader:
        """A reader that knows the column's order of day and month, if any of its dates needs that."""
        if self.reader.day_first is not None:
            return self.reader
        unsure = [text.strip() for text in dict.fromkeys(cells) if text[4:5] != "-" or not text[:4].isdigit()]
        where = f"{self.table.name}, column {quoted(self.table.header[spec.places[0]])}"
        try:
            order = day_order(unsure)
        except InvalidInput as error:
            raise InvalidInput(f"{where}: {error.message_template}", error.hint_template) from None
        for text in unsure if order is None else ():
            try:
                self.reader.written(text)
            except InvalidInput as error:
                if error.code == "ambiguous_date":
                    message = f"{where}: {error.message_template} No other row settles the order."
                    raise InvalidInput(message, f"Pass {DAY_OR_MONTH_FIRST}.") from None
        return replace(self.reader, day_first=order)

    def _dates(self, place: int) -> list[str]:
        calendar = times.Calendar(self.reader.zone.key)
        stated = self.times(Spec((Part("", place),)))
        days = {text: date.isoformat(calendar.value(text) or date.min) if text else "" for text in set(stated)}
        return list(map(days.__getitem__, stated))

    def blank(self) -> list[str]:
        """An empty value for every row."""
        return [""] * len(self.table.rows)

    def _label(self, text: str) -> str:
        label = names.tidy(unguarded(text), "outcome")
        label = self._aliases.get(_alias_key(label), label) if self._aliases else label
        return VOID if names.normalize(label) == VOID else label

    def _flag(self, text: str) -> str:
        label = self._label(text)
        if label == VOID or names.is_missing(label):
            return VOID if label == VOID else ""
        answer = names.truth(text) if names.truth(label) is None else names.truth(label)
        if answer is None:
            hint = f"If it marks an event that should not be scored, add {option('alias', f'{label[:40]}=void')}."
            raise InvalidInput(f"{quoted(text)} is not 0 or 1.", hint, code="unknown_outcome")
        return str(int(answer))


def _unless_missing(parse: Callable[[str], str], text: str) -> str:
    try:
        return parse(text)
    except InvalidInput:
        if names.is_missing(text):
            return ""
        raise


def _odds(text: str) -> str:
    return "0" if probabilities.number(text) == (0, "") else probabilities.decimal_odds(text)


def _number(text: str) -> str:
    found = probabilities.number(text)
    if found is None or found[1]:
        raise InvalidInput(f"{quoted(text)} is not a number.", "Leave it empty if there is none.", code="bad_number")
    return repr(found[0])


def _joined_time(cells: tuple[str, ...]) -> str:
    day, *rest = (cell.strip() for cell in cells)
    for midnight in (" 00:00:00", "T00:00:00"):
        day = day.removesuffix(midnight)
    return " ".join(cell for cell in (day, *rest) if not names.is_missing(cell))


def _alias_key(text: str) -> str:
    found = probabilities.number(text)
    return repr(found[0]) if found and not found[1] else names.normalize(text)
