"""Which columns give which fields."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.core import names
from ledger.core.entries import NUMBER
from ledger.errors import InvalidInput, option
from ledger.importing import adapters, layout
from ledger.importing.layout import Layout
from ledger.importing.table import Recognise, Table, column_key
from ledger.parsing import probabilities
from ledger.parsing.times import TimeReader
from ledger.parsing.values import split_list
from ledger.wording import listed, quoted

PERSONAL = ("probability", "odds", "published", "note", "devig", "until", "value")
"""With `p_LABEL`, `odds_LABEL` and `q_LEVEL`, the fields that can belong to one forecaster."""
FIELDS = (
    *("event", "forecaster", "title", "series", "cluster", "option", "happened", "outcomes", "ordered", "outcome"),
    *("closes", "known", "sequence", "outcome_note", "identity", "due", "opens", "rolling", "unit", "quantile"),
    *("measured", *PERSONAL),
)
_EVERYDAY_WORDS = ("identity", "until", "due", "opens", "rolling", "unit", "quantile", "value", "measured")
"""Fields that a column of the same name is not enough to give, since it often holds something else."""
_EXPORT_COLUMNS = {"basis", "sequence", "outcomes", "ordered"}
FAMILIES = ("p", "odds", "outcome", "score", "tag", "q")
_CHANCE_KINDS = ("probability", "p", "odds")
_QUANTILE_KINDS = ("q", "value")
_PLACEHOLDER_OF_FAMILY = {"tag": "KEY", "q": "LEVEL"}

_FAMILY = re.compile(rf"({'|'.join(FAMILIES)})[_ ](.+)", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+")
_SAMPLED_CELLS = 100
_UTC = ZoneInfo("UTC")
_CONSTANT = re.compile("'(.*)'")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class Part(NamedTuple):
    """A column in a field's value, with the text that goes before it. `verbatim` keeps a date as it is spelled."""

    before: str
    place: int
    verbatim: bool = False


class Spec(NamedTuple):
    """How a field's value is made from a row. With no parts, `after` is a constant."""

    parts: tuple[Part, ...]
    after: str = ""

    @property
    def places(self) -> list[int]:
        return [part.place for part in self.parts]

    @property
    def is_column(self) -> bool:
        """Whether the value is one column's cell, with nothing added."""
        return len(self.parts) == 1 and not self.parts[0].before and not self.after


@dataclass
class Fields:
    """The fields of the row itself, or of one named forecaster. Families are keyed by their label."""

    single: dict[str, Spec] = field(default_factory=dict)
    families: dict[str, dict[str, Spec]] = field(default_factory=lambda: {family: {} for family in FAMILIES})

    def put(self, name: str, label: str, spec: Spec | None) -> None:
        """Set a field, or with None remove it."""
        specs, key = (self.families[name], label) if label else (self.single, name)
        key = next((known for known in specs if names.normalize(known) == names.normalize(key)), key) if label else key
        if spec is None:
            specs.pop(key, None)
        else:
            specs[key] = spec

    def specs(self) -> list[Spec]:
        return [*self.single.values(), *(spec for family in self.families.values() for spec in family.values())]

    def forecast_kinds(self) -> set[str]:
        """Which of `probability`, `p`, `odds`, `q` and `value` are here."""
        return {kind for kind in (*_CHANCE_KINDS, *_QUANTILE_KINDS) if kind in self.single or self.families.get(kind)}

    def places_of(self, kinds: Sequence[str]) -> list[int]:
        """The places of the columns that give these kinds of forecast."""
        specs = [self.single[kind] for kind in kinds if kind in self.single]
        specs += [spec for kind in kinds for spec in self.families.get(kind, {}).values()]
        return [place for spec in specs for place in spec.places]


class ColumnMap:
    """The explicit map, and then every other column that is named as a field."""

    def __init__(self, table: Table, options: Layout) -> None:
        self.table = table
        self.row = Fields()
        self.named: dict[str, Fields] = {}
        self.knockout: Spec | None = None
        self.unread_scores: list[str] = []
        """Two columns that are named as scores, but not after the events' outcomes."""
        # A later entry replaces an earlier one, whose columns then need not exist.
        targets = [(_target(target), text) for target, text in options.map]
        latest = {tuple(map(names.normalize, target)): text for target, text in targets}
        for target, _ in targets:
            who, name, label = target
            fields = self.named.setdefault(names.forecaster(who), Fields()) if who else self.row
            fields.put(name, label, _spec(table, latest[tuple(map(names.normalize, target))]))
        self._add_plain_columns(options)
        self._add_plain_quantiles(options)
        if "event" not in self.row.single:
            raise _no_event(table)
        self.named = {name: fields for name, fields in self.named.items() if fields.forecast_kinds()}
        if (scores := len(self.row.families["score"])) not in (0, 2):
            hint = f"Map one for each side, as in {option('map', ['score_home=HG', 'score_away=AG'])}."
            raise InvalidInput(f"An outcome follows from two scores, not {scores}.", hint)
        self.knockout = Spec((Part("", table.require(options.knockout)),)) if options.knockout and scores else None

    def _all_fields(self) -> list[Fields]:
        return [self.row, *self.named.values()]

    def used(self) -> set[int]:
        """The places of all columns that give a field."""
        specs = [spec for fields in self._all_fields() for spec in fields.specs()]
        return {place for spec in (*specs, self.knockout) if spec for place in spec.places}

    def has_quantiles(self) -> bool:
        """Whether a row can hold a numeric forecast, or part of one."""
        return any(fields.forecast_kinds() & set(_QUANTILE_KINDS) for fields in self._all_fields())

    def quantile_places(self) -> list[int]:
        """The places of the columns that hold quantiles' values."""
        return [place for fields in self._all_fields() for place in fields.places_of(_QUANTILE_KINDS)]

    def forecast_places(self) -> list[int]:
        """The places of the columns that hold chances, odds or quantiles."""
        kinds = (*_CHANCE_KINDS, *_QUANTILE_KINDS)
        return [place for fields in self._all_fields() for place in fields.places_of(kinds)]

    def forecast_count(self) -> int:
        """How many forecasts a row can hold."""
        return sum(len(fields.forecast_kinds()) for fields in self._all_fields())

    def describes_events(self) -> bool:
        """Whether any field gives an event's details or outcome."""
        others = self.row.single.keys() - {"event", "identity", "forecaster", "sequence", "quantile", *PERSONAL}
        return bool(others) or any(self.row.families[family] for family in ("outcome", "score", "tag"))

    def date_columns(self) -> frozenset[int]:
        """The places of the columns that give a time its date."""
        specs = (fields.single.get(name) for fields in self._all_fields() for name in ("closes", "published", "known"))
        return frozenset(spec.places[0] for spec in specs if spec and len(spec.parts) in (1, 2))

    def _add_plain_columns(self, options: Layout) -> None:
        row, explicit, plain = self.row, self.row.forecast_kinds(), Fields()
        taken = {spec.places[0] for fields in self._all_fields() for spec in fields.specs() if len(spec.parts) == 1}
        taken -= set(row.single["event"].places) if "event" in row.single else set()
        needs_map = self._needing_a_map(options)
        for place, header in enumerate(self.table.header):
            name, label = _field(header)
            competes = explicit and name in ("probability", "p", "odds") and name not in explicit
            if (
                name
                and name not in (*needs_map, "q", "quantile", "value")
                and place not in taken
                and not competes
                and (label or name not in row.single)
            ):
                plain.put(name, label, Spec((Part("", self.table.require(header)),)))
        if "option" not in plain.single | row.single:
            plain.single.pop("odds", None)
            plain.single.pop("happened", None)
        row.single = plain.single | row.single
        for family in FAMILIES:
            mapped = {names.normalize(label) for label in row.families[family]}
            more = {
                label: spec for label, spec in plain.families[family].items() if names.normalize(label) not in mapped
            }
            if more and self._belongs(family, [*row.families[family], *more], options):
                both = row.families[family] | more
                row.families[family] = dict(sorted(both.items(), key=lambda item: item[1].places))
            elif family == "score" and len(more) == 2 and not self._has_outcome() and not row.families[family]:
                self.unread_scores = [self.table.header[spec.places[0]] for spec in more.values()]

    def _add_plain_quantiles(self, options: Layout) -> None:
        """Add the columns that are named as quantiles, unless they are likely to hold something else."""
        row, used, plain = self.row, self.used(), Fields()
        for place, header in enumerate(self.table.header):
            name, label = _field(header)
            if name in ("q", "quantile", "value", "unit") and place not in used and name not in row.single:
                plain.put(name, label, Spec((Part("", place),)))
        declares_numbers = is_number_kind(options.outcomes)
        is_asked_for = declares_numbers or self.has_quantiles() or "quantile" in row.single or bool(options.adapter)
        if is_asked_for or not self._stand_beside_chances(plain):
            if not row.families["q"] and any(map(_is_level, plain.families["q"])):
                row.families["q"] = plain.families["q"]
            elif row.families["q"]:
                row.families["q"] = plain.families["q"] | row.families["q"]
            self._add_long_form(plain, is_asked_for)
        has_value = any("value" in fields.single for fields in self._all_fields())
        if has_value != ("quantile" in row.single):
            hint = f"Map both, as in {option('map', ['quantile=COLUMN', 'value=COLUMN'])}."
            raise InvalidInput("Quantiles in long form need a column of levels and a column of values.", hint)
        if "unit" in plain.single and (declares_numbers or self.has_quantiles()):
            row.single["unit"] = self._only_column("unit")

    def _add_long_form(self, plain: Fields, is_asked_for: bool) -> None:
        has_value = any("value" in fields.single for fields in self._all_fields())
        if not (has_value or "value" in plain.single):
            return
        if "quantile" in plain.single and (is_asked_for or self._holds_levels(plain.single["quantile"].places[0])):
            self.row.single["quantile"] = self._only_column("quantile")
        if "quantile" in self.row.single and not has_value:
            self.row.single["value"] = self._only_column("value")

    def _only_column(self, name: str) -> Spec:
        return Spec((Part("", self.table.require(name)),))

    def _holds_levels(self, place: int) -> bool:
        """Whether a column's first filled cells include a level, unlike a column of quartiles from 1 to 4."""
        for batch in self.table.batches([place]):
            cells = arrow.as_strings(batch.columns[place].unique())[:_SAMPLED_CELLS].to_pylist()
            if filled := [cell for cell in cells if not names.is_missing(cell)]:
                return any(map(_is_level, filled))
        return False

    def _stand_beside_chances(self, plain: Fields) -> bool:
        """Whether some row fills these columns and gives a chance too, as when they are an interval around it."""
        chances = [place for fields in self._all_fields() for place in fields.places_of(_CHANCE_KINDS)]
        quantiles = plain.places_of(_QUANTILE_KINDS if "quantile" in plain.single else ["q"])
        if not chances or not (
            any(map(_is_level, plain.families["q"])) or plain.single.keys() >= {"quantile", "value"}
        ):
            return False
        for batch in self.table.batches(sorted({*chances, *quantiles})):
            has_chance, has_quantile = (
                np.any([arrow.matches(arrow.as_strings(batch.columns[at]), ".*[0-9].*") for at in places], axis=0)
                for places in (chances, quantiles)
            )
            if (has_chance & has_quantile).any():
                return True
        return False

    def _needing_a_map(self, options: Layout) -> set[str]:
        """The fields that this table's columns do not give by their names alone."""
        header = set(map(column_key, self.table.header))
        if options.adapter or header >= _EXPORT_COLUMNS:
            return set()
        if header >= {"opens", "rolling"}:
            return set(_EVERYDAY_WORDS) - {"opens", "rolling"}
        return set(_EVERYDAY_WORDS) - ({"opens"} if "opens" in header and self._holds_times("opens") else set())

    def _holds_times(self, column: str) -> bool:
        """Whether a column's first filled cells are dates or times, unlike a count of opened emails or a price."""
        place = self.table.require(column)
        for batch in self.table.batches([place]):
            cells = batch.columns[place].drop_null()
            if not pa.types.is_string(cells.type):
                return bool(pa.types.is_temporal(cells.type))
            if filled := [cell for cell in map(str.strip, cells.unique().to_pylist()) if any(map(str.isdigit, cell))]:
                return all(map(_is_time, filled[:_SAMPLED_CELLS]))
        return False

    def _has_outcome(self) -> bool:
        return bool(self.row.single.keys() & {"outcome", "happened"} or self.row.families["outcome"])

    def _belongs(self, family: str, labels: list[str], options: Layout) -> bool:
        """Whether columns are what their prefix suggests, unlike a lone `p_value` or an `outcome_date`."""
        if family == "tag":
            return True
        if family in ("p", "odds"):
            return len(labels) > 1 or (family == "p" and names.truth(labels[0]) is True)
        if len(labels) < 2 or (self._has_outcome() if family == "score" else "outcome" in self.row.single):
            return False
        forecasts = [fields.families[kind] for fields in self._all_fields() for kind in ("p", "odds")]
        if declared := options.outcomes or next((tuple(given) for given in forecasts if len(given) > 1), ()):
            return all(names.position(declared, label) is not None for label in labels)
        if family == "outcome":
            return True
        # Beside a forecast, or named after the classes 0 and 1, they may well be a model's scores.
        if self.forecast_count():
            return "option" in self.row.single and set(map(names.normalize, labels)) == {"home", "away"}
        return len(labels) == 2 and all(names.truth(label) is None for label in labels)


def is_number_kind(outcomes: Sequence[str]) -> bool:
    """Whether some outcomes are the one word that declares a numeric event."""
    return len(outcomes) == 1 and names.normalize(outcomes[0]) == NUMBER


def _is_level(text: str) -> bool:
    number = probabilities.number(text)
    return number is not None and 0 < number.value < 1


def _is_time(cell: str) -> bool:
    """Whether a cell is written as a date or a time, with the day and the month in either order. No bare number is."""
    if _BARE_NUMBER.fullmatch(cell):
        return False
    for day_first in (True, False):
        with suppress(InvalidInput):
            return bool(TimeReader(_UTC, _UTC, day_first).written(cell))
    return False


def _field(text: str) -> tuple[str, str]:
    """A field's name, and its label if it is one of a family; empty if `text` names no field."""
    if column_key(text) in FIELDS:
        return column_key(text), ""
    family = _FAMILY.fullmatch(text.strip())
    if not family or (family[1].lower() == "q" and not probabilities.number(family[2])):
        return "", ""
    return family[1].lower(), family[2].strip()


def _target(text: str) -> tuple[str, str, str]:
    """The forecaster, field and label in `NAME:FIELD`. Names and labels may hold colons of their own."""
    for cut in [colon.start() for colon in re.finditer(":", text)]:
        name, label = _field(text[cut + 1 :])
        if name in PERSONAL or name in ("p", "q"):
            return text[:cut], name, label
    name, label = _field(text)
    if not name:
        fields = listed(
            [*FIELDS, *(f"{family}_{_PLACEHOLDER_OF_FAMILY.get(family, 'LABEL')}" for family in FAMILIES)], 30
        )
        form = option("map", "FIELD=COLUMN")
        hint = f"Write {form}. The fields are {fields}. A forecaster's NAME: goes with forecasts only."
        raise InvalidInput(f"{quoted(text)} is not a field.", hint)
    return "", name, label


def _spec(table: Table, text: str) -> Spec | None:
    """A column, a list of columns, a template or a constant. None if all its columns are optional and absent."""
    if text and (place := table.find(text)) is not None:
        return Spec((Part("", place),))
    if constant := _CONSTANT.fullmatch(text):
        return Spec((), constant[1])
    if _PLACEHOLDER.search(text):
        pieces = _PLACEHOLDER.split(text)
        parts = [
            Part(before, table.require(name.removesuffix(":text").strip()), name.endswith(":text"))
            for before, name in zip(pieces[::2], pieces[1::2], strict=False)
        ]
        return Spec(tuple(parts), pieces[-1])
    wanted = [name for name in split_list(text) if name]
    places = [table.find(name[:-1]) if name.endswith("?") else table.require(name) for name in wanted]
    parts = [
        Part(" " if n > 0 else "", place) for n, place in enumerate(place for place in places if place is not None)
    ]
    return Spec(tuple(parts)) if parts else None


def recogniser(options: Layout) -> Recognise:
    """Tells a header from a title or a row of data."""
    wanted = [*(column for column, _ in options.only), *adapters.HEADERS]
    for _, text in options.map:
        wanted += [text, *_PLACEHOLDER.findall(text), *split_list(text)]
    wanted += _signature_columns()
    keys = {column_key(name.removesuffix("?").removesuffix(":text")) for name in wanted} - {""}

    @cache
    def is_wanted(cell: str) -> bool:
        return column_key(cell) in keys or _field(cell)[0] not in ("", "q", *_EVERYDAY_WORDS)

    def recognise(cells: Sequence[str]) -> int:
        return sum(map(is_wanted, {cell for cell in cells if len(cell) < 200}))

    return recognise


@cache
def _signature_columns() -> tuple[str, ...]:
    return tuple(column for name in layout.BUILT_IN for column in layout.load(name).signature)


def _no_event(table: Table) -> InvalidInput:
    if not any(table.header):
        return InvalidInput(f"{table.name} is empty.", "It needs a header row, such as: event,probability,outcome")
    if "\0" in "".join(table.header):
        return InvalidInput(
            f"{table.name} does not read as text.",
            f"For UTF-16 with no byte-order mark, add {option('encoding', 'utf-16-le')}.",
        )
    have = set(map(column_key, table.header))
    for name in layout.BUILT_IN:
        if have >= set(map(column_key, layout.load(name).signature)):
            message = f'{table.name} has no "event" column, but it fits the {name} layout.'
            return InvalidInput(message, adapters.layout_hint(table.name, name))
    return InvalidInput(
        f'{table.name} has no "event" column. {table.described()}',
        f"Say which columns name the event, as in {option('map', 'event=date,home,away')}.",
    )
