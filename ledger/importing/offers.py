"""The forecasts in a table's rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from ledger.core import names
from ledger.core.kinds import DEVIG_METHODS
from ledger.core.names import YES_NO
from ledger.errors import InvalidInput, option
from ledger.importing.cells import Cells
from ledger.importing.mapping import Fields, Mapping, Spec
from ledger.importing.rows import ForecastRow
from ledger.importing.table import unguarded
from ledger.wording import quoted


@dataclass
class Column:
    """One possible forecast per row: an empty value is none. With `single`, a row's option says what it is for."""

    forecasters: list[str]
    labels: list[tuple[str, ...]]
    values: list[str]
    devig: list[str]
    published: list[str]
    notes: list[str]
    single: bool
    declares: tuple[str, ...]

    def offers(self, rows: list[int]) -> Iterator[ForecastRow]:
        return zip(
            rows, self.forecasters, self.labels, self.values, self.devig, self.published, self.notes, strict=True
        )


class Forecasts:
    """Reads each forecaster's columns. `notes` gathers what the user should look at."""

    def __init__(self, cells: Cells, mapping: Mapping, default_forecaster: str) -> None:
        self.cells, self.row, self.n = cells, mapping.row, len(cells.table.rows)
        self.notes: list[str] = []
        self.spellings: dict[str, str] = {}
        self._default = default_forecaster
        own = list(self._columns(mapping.row, self._forecasters())) if mapping.row.forecast_kinds() else []
        self._refuse_two_kinds(own)
        self.columns = own + [
            column
            for name, fields in mapping.named.items()
            for column in self._columns(fields, [self._name(name)] * self.n)
        ]

    def _name(self, text: str) -> str:
        name = names.forecaster(text or self._default)
        return self.spellings.setdefault(names.normalize(name), name)

    def _forecasters(self) -> list[str]:
        if spec := self.row.single.get("forecaster"):
            return self.cells.read(spec, lambda text: self._name(unguarded(text).strip()))
        return [self._name("")] * self.n

    def _columns(self, fields: Fields, forecasters: list[str]) -> Iterator[Column]:
        cells, single = self.cells, self.row.single | fields.single
        blank = cells.blank()
        published = cells.times(single["published"]) if "published" in single else blank
        notes = cells.notes(single["note"]) if "note" in single else blank
        chances = fields.families["p"]
        lone = fields.single.get("probability")
        if len(chances) == 1 and names.truth(next(iter(chances))) and not lone:
            lone, chances = next(iter(chances.values())), {}
        if lone:
            values = cells.probabilities(lone)
            if "option" not in self.row.single:
                self._look_over(lone, values)
            yield Column(forecasters, [YES_NO] * self.n, values, blank, published, notes, True, YES_NO)
        if chances:
            labels, values = _joined(tuple(chances), [cells.probabilities(spec) for spec in chances.values()])
            yield Column(forecasters, labels, values, blank, published, notes, False, tuple(chances))
        if "odds" in fields.forecast_kinds():
            default = cells.options.devig or DEVIG_METHODS[0]
            spec = single.get("devig")
            devig = cells.read(spec, lambda text: names.normalize(text) or default) if spec else [default] * self.n
            if "odds" in fields.single:
                values = ["" if price == "0" else price for price in cells.odds(fields.single["odds"])]
                yield Column(forecasters, [YES_NO] * self.n, values, devig, published, notes, True, YES_NO)
            if prices := fields.families["odds"]:
                labels, values = _joined(tuple(prices), [cells.odds(spec) for spec in prices.values()])
                yield Column(forecasters, labels, values, devig, published, notes, False, tuple(prices))

    def _look_over(self, spec: Spec, values: list[str]) -> None:
        column = quoted(self.cells.table.header[spec.places[0]])
        if len(values) - values.count("") < 2:
            return
        if all(float(value) in (0, 1) for value in filter(None, values)):
            self.notes.append(f"Every probability in {column} is 0 or 1: it may hold labels, not chances.")
        elif all(float(value) >= 0.5 for value in filter(None, values)):
            self.notes.append(
                f"Every probability in {column} is 0.5 or over: it may hold confidence in the chosen class, "
                "not the chance of yes."
            )

    def _refuse_two_kinds(self, own: list[Column]) -> None:
        if len(own) < 2:
            return
        odds = self.row.families["odds"]
        maps = [f"bookmaker:odds_{label}={self.cells.table.header[s.places[0]]}" for label, s in odds.items()]
        error = InvalidInput(
            "The row holds two kinds of forecast for one forecaster.",
            f"Give one kind a forecaster of its own, as in {option('map', maps or 'NAME:probability=COLUMN')}.",
            code="two_forecasts",
        )
        for place, values in enumerate(zip(*(column.values for column in own), strict=True)):
            if values.count("") < len(own) - 1:
                self.cells.refuse(place, error)


def _joined(labels: tuple[str, ...], columns: list[list[str]]) -> tuple[list[tuple[str, ...]], list[str]]:
    """Each row's labels that have a value, and those values. Odds of 0 on any outcome mean that none were offered."""
    values = list(map(",".join, zip(*columns, strict=True)))
    found = [labels] * len(values)
    if any("" in column or "0" in column for column in columns):
        for place, cells in enumerate(zip(*columns, strict=True)):
            if "0" in cells:
                values[place] = ""
            elif "" in cells:
                found[place] = tuple(label for label, cell in zip(labels, cells, strict=True) if cell)
                values[place] = ",".join(filter(None, cells))
    return found, values
