"""The forecasts in a source's rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.arrow import Mask
from ledger.core import encoding, names
from ledger.core.kinds import DEVIG_METHODS
from ledger.core.names import YES_NO
from ledger.errors import InvalidInput, option
from ledger.importing.mapping import Fields, Spec
from ledger.importing.stage import quantiles
from ledger.importing.stage.cells import Cells
from ledger.importing.stage.dates import read_times
from ledger.importing.stage.numbers import NO_MARKET, read_odds, read_probabilities
from ledger.importing.stage.source import Source
from ledger.importing.table import unguarded
from ledger.wording import counted, listed, quoted

LABEL_SEPARATOR = "\n"


@lru_cache(maxsize=4096)
def labels_text(joined: str) -> str:
    """Return labels that are joined by LABEL_SEPARATOR as they are staged."""
    return encoding.outcomes_text(tuple(joined.split(LABEL_SEPARATOR)) if joined else ())


@dataclass
class ForecastColumn:
    """A possible forecast on each row, in the columns of `staged.FORECASTS`. An empty value is no forecast.

    `labels` are those of its `specs`. It has none if it is one number: the chance of yes, or of the row's option.
    Quantiles have none either. With `one_level`, each row holds only one of a forecast's quantiles.
    """

    columns: dict[str, pa.Array]
    specs: list[Spec]
    labels: tuple[str, ...]
    is_odds: bool
    is_quantiles: bool = False
    one_level: bool = False

    def __post_init__(self) -> None:
        self.is_given: Mask = arrow.is_filled(self.columns["values"])


@dataclass
class _Suspicion:
    """What all of a column's probabilities so far have in common."""

    count: int = 0
    only_labels: bool = True
    only_confident: bool = True


@dataclass
class ForecastReader:
    """Reads a source's forecasts. `spellings` is shared by all sources, and holds each forecaster's first one."""

    source: Source
    default_forecaster: str
    spellings: dict[str, str]
    _own_spellings: dict[str, dict[str, None]] = field(default_factory=dict)
    _suspicions: dict[Spec, _Suspicion] = field(default_factory=dict)
    _nan_rows: Counter[str] = field(default_factory=Counter)

    def read(self, cells: Cells, has_outcome: Mask, has_name: Mask) -> list[ForecastColumn]:
        """Return the forecasts in some rows."""
        column_map, groups = self.source.map, []
        shared = self._details(cells, column_map.row) if column_map.forecast_count() else {}
        if column_map.row.forecast_kinds():
            spec = column_map.row.single.get("forecaster")
            who = cells.parse(spec, self._spelling, code="bad_forecaster") if spec else self._everywhere(cells, "")
            groups.append(list(self._columns(cells, column_map.row, shared | {"forecaster": who})))
            self._refuse_two_kinds(cells, groups[0])
        for name, fields in column_map.named.items():
            details = shared | self._details(cells, fields) | {"forecaster": self._everywhere(cells, name)}
            groups.append(list(self._columns(cells, fields, details)))
        for group in groups:
            self._handle_nan(cells, group, has_outcome, has_name)
        return [column for group in groups for column in group]

    def _spelling(self, text: str) -> str:
        name = names.forecaster(unguarded(text).strip() or self.default_forecaster)
        self._own_spellings.setdefault(names.normalize(name), {})[name] = None
        return self.spellings.setdefault(names.normalize(name), name)

    def _everywhere(self, cells: Cells, forecaster: str) -> pa.Array:
        return arrow.repeat(self._spelling(forecaster), cells.count)

    def _details(self, cells: Cells, fields: Fields) -> dict[str, pa.Array]:
        """Return those of a forecast's other columns that these fields give."""
        readers = {
            "published": partial(read_times, cells, later=True),
            "until": partial(read_times, cells, later=True),
            "note": cells.notes,
            "devig": partial(cells.parse, parse_cell=names.normalize),
        }
        return {name: read(fields.single[name]) for name, read in readers.items() if name in fields.single}  # type: ignore[operator]

    def _columns(self, cells: Cells, fields: Fields, details: dict[str, pa.Array]) -> Iterator[ForecastColumn]:
        details = dict.fromkeys(("published", "until", "note", "devig", "levels"), cells.empty) | details
        yield from self._quantile_columns(cells, fields, details)
        yes_no = arrow.repeat(encoding.outcomes_text(YES_NO), cells.count)
        chances, prices, lone = fields.families["p"], fields.families["odds"], fields.single.get("probability")
        if len(chances) == 1 and names.truth(next(iter(chances))) and not lone:
            lone, chances = next(iter(chances.values())), {}
        of_chances = details | {"devig": cells.empty}
        if lone:
            values = read_probabilities(cells, lone, alone=not self.source.summary.long_form)
            self._look_over(lone, values)
            yield ForecastColumn(of_chances | {"labels": yes_no, "values": values}, [lone], (), is_odds=False)
        if chances:
            columns = {label: read_probabilities(cells, spec, alone=False) for label, spec in chances.items()}
            yield ForecastColumn(of_chances | _side_by_side(columns), [*chances.values()], (*chances,), is_odds=False)
        if "odds" not in fields.forecast_kinds():
            return
        default = self.source.layout.devig or DEVIG_METHODS[0]
        of_odds = details | {"devig": arrow.where(arrow.is_filled(details["devig"]), details["devig"], default)}
        if spec := fields.single.get("odds"):
            values = read_odds(cells, spec, (spec,))
            values = arrow.where(arrow.equals(values, NO_MARKET), "", values)
            yield ForecastColumn(of_odds | {"labels": yes_no, "values": values}, [spec], (), is_odds=True)
        if prices:
            columns = {label: read_odds(cells, spec, (*prices.values(),)) for label, spec in prices.items()}
            yield ForecastColumn(of_odds | _side_by_side(columns), [*prices.values()], (*prices,), is_odds=True)

    def _quantile_columns(self, cells: Cells, fields: Fields, details: dict[str, pa.Array]) -> Iterator[ForecastColumn]:
        def column(read: quantiles.Quantiles, specs: list[Spec], *, one_level: bool) -> ForecastColumn:
            columns = details | read._asdict() | {"devig": cells.empty, "labels": arrow.repeat("[]", cells.count)}
            return ForecastColumn(columns, specs, (), is_odds=False, is_quantiles=True, one_level=one_level)

        if family := fields.families["q"]:
            yield column(quantiles.read_wide(cells, family), [*family.values()], one_level=False)
        if value := fields.single.get("value"):
            level = self.source.map.row.single["quantile"]
            yield column(quantiles.read_long(cells, level, value), [value], one_level=True)

    def _refuse_two_kinds(self, cells: Cells, own: list[ForecastColumn]) -> None:
        if len(own) < 2:
            return
        odds = self.source.map.row.families["odds"]
        maps = [f"bookmaker:odds_{label}={self.source.columns_of(spec)}" for label, spec in odds.items()]
        error = InvalidInput(
            "The row holds two kinds of forecast for one forecaster.",
            f"Give one kind a forecaster of its own, as in {option('map', maps or 'NAME:probability=COLUMN')}.",
            code="two_forecasts",
        )
        cells.refuse(np.sum([column.is_given for column in own], axis=0) > 1, error)

    def _handle_nan(self, cells: Cells, group: list[ForecastColumn], has_outcome: Mask, has_name: Mask) -> None:
        """Refuse a row that holds nothing but a model's NaN. Count a forecaster's other NaNs, which mean none."""
        specs = [spec for column in group if not column.is_odds for spec in column.specs if spec.is_column]
        nulls = [~arrow.is_filled(raw) for raw in map(cells.raw, specs) if raw.null_count]
        if not nulls:
            return
        is_nan = np.any(nulls, axis=0) & ~np.any([column.is_given for column in group], axis=0) & has_name
        source = self.source
        holds_more = source.map.forecast_count() > 1 or "happened" in source.map.row.single
        if source.is_frame and not holds_more and not source.is_missing("NaN"):
            hint = f"Check the model. If NaN means that there is no forecast, add {option('missing', 'NaN')}."
            what, code = ("quantile", "bad_number") if group[0].is_quantiles else ("probability", "bad_probability")
            cells.refuse(is_nan & ~has_outcome, InvalidInput(f"NaN is not a {what}.", hint, code=code), specs[0])
        self._nan_rows.update(arrow.keep(group[0].columns["forecaster"], is_nan & ~cells.refused).to_pylist())

    def _look_over(self, spec: Spec, values: pa.Array) -> None:
        suspicion = self._suspicions.setdefault(spec, _Suspicion())
        if not self.source.summary.long_form and (suspicion.only_labels or suspicion.only_confident):
            chances = arrow.to_numpy(arrow.keep(values, arrow.is_filled(values)).cast(pa.float64()))
            suspicion.count += len(chances)
            suspicion.only_labels &= bool(((chances == 0) | (chances == 1)).all())
            suspicion.only_confident &= bool((chances >= 0.5).all())

    def notes(self) -> Iterator[str]:
        """Yield what the user should look at, once all rows are read."""
        for spec, suspicion in self._suspicions.items():
            every = f"Every probability in {quoted(self.source.columns_of(spec))} is"
            if suspicion.count > 1 and suspicion.only_labels:
                yield f"{every} 0 or 1: it may hold labels, not chances."
            elif suspicion.count > 1 and suspicion.only_confident:
                yield f"{every} 0.5 or over: it may hold confidence in the chosen class, not the chance of yes."
        if self._nan_rows:
            counts = (f"{name} ({counted(rows, 'row')})" for name, rows in self._nan_rows.most_common())
            yield f"NaN was taken as no forecast for {listed(counts)}."
        merged = [" and ".join(map(quoted, written)) for written in self._own_spellings.values() if len(written) > 1]
        if merged:
            yield f"Forecasters whose names differ only by case were merged: {listed(merged, 3)}."


def _side_by_side(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Return the labels that have a value on each row, and those values. Odds of 0 on any outcome make no forecast."""
    given = {label: arrow.is_filled(column) for label, column in columns.items()}
    has_any = np.any(list(given.values()), axis=0)
    if all((mask == has_any).all() for mask in given.values()):
        labels = arrow.repeat(encoding.outcomes_text(tuple(columns)), len(has_any))
        values = arrow.join(list(columns.values()), ",")
    else:
        present = [arrow.where(mask, label, "") for label, mask in given.items()]
        labels = arrow.map_distinct(arrow.join_filled(present, LABEL_SEPARATOR), labels_text)
        values = arrow.join_filled(list(columns.values()), ",")
    no_market = np.any([arrow.equals(column, NO_MARKET) for column in columns.values()], axis=0)
    return {"labels": labels, "values": arrow.where(has_any & ~no_market, values, "")}
