"""Which columns give which fields."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.core import names
from ledger.errors import InvalidInput, option
from ledger.importing import adapters, layout
from ledger.importing.layout import Layout
from ledger.importing.table import Recognise, Table, column_key
from ledger.parsing.values import split_list
from ledger.wording import listed, quoted

PERSONAL = ("probability", "odds", "published", "note", "devig")
"""With `p_LABEL` and `odds_LABEL`, the fields that can belong to one forecaster."""
FIELDS = (
    *("event", "forecaster", "title", "series", "cluster", "option", "happened", "outcomes", "ordered", "outcome"),
    *("closes", "known", "sequence", *PERSONAL),
)
FAMILIES = ("p", "odds", "outcome", "score", "tag")

_FAMILY = re.compile(rf"({'|'.join(FAMILIES)})[_ ](.+)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class Part(NamedTuple):
    """A column in a field's value, with the text that goes before it. `verbatim` keeps a date as it is spelled."""

    before: str
    place: int
    verbatim: bool = False


class Spec(NamedTuple):
    """How a field's value is made from a row."""

    parts: tuple[Part, ...]
    after: str = ""

    @property
    def places(self) -> list[int]:
        return [part.place for part in self.parts]


@dataclass
class Fields:
    """The fields of the row itself, or of one named forecaster. Families are keyed by their label."""

    single: dict[str, Spec] = field(default_factory=dict)
    families: dict[str, dict[str, Spec]] = field(default_factory=lambda: {family: {} for family in FAMILIES})

    def put(self, name: str, label: str, spec: Spec | None) -> None:
        """Set a field, or with None remove it."""
        held = self.families[name] if label else self.single
        key = next((known for known in held if names.normalize(known) == names.normalize(label or name)), label or name)
        if spec is None:
            held.pop(key, None)
        else:
            held[key] = spec

    def specs(self) -> list[Spec]:
        return [*self.single.values(), *(spec for family in self.families.values() for spec in family.values())]

    def forecast_kinds(self) -> set[str]:
        """Which of `probability`, `p` and `odds` are here."""
        return {kind for kind in ("probability", "p", "odds") if kind in self.single or self.families.get(kind)}


class Mapping:
    """The explicit map, and then every other column that is named as a field."""

    def __init__(self, table: Table, options: Layout) -> None:
        self.table = table
        self.row = Fields()
        self.named: dict[str, Fields] = {}
        for target, text in options.map:
            self._map(target, text)
        self._add_plain_columns(options)
        if "event" not in self.row.single:
            raise _no_event(table)
        self.named = {name: fields for name, fields in self.named.items() if fields.forecast_kinds()}

    def used(self) -> set[int]:
        """The places of all columns that give a field."""
        return {
            place for fields in (self.row, *self.named.values()) for spec in fields.specs() for place in spec.places
        }

    def date_columns(self) -> frozenset[int]:
        """The places of the columns that give a time its date."""
        every = (self.row, *self.named.values())
        timed = (fields.single.get(name) for fields in every for name in ("closes", "published", "known"))
        return frozenset(spec.places[0] for spec in timed if spec and len(spec.parts) < 3)

    def gaps_in_names(self) -> int:
        """How many rows fill only some of the columns that make the event's name."""
        columns = [self.table.column(place) for place in self.row.single["event"].places]
        if len(columns) < 2 or all(map(all, columns)):
            return 0
        return sum(any(cells) and not all(cells) for cells in zip(*columns, strict=True))

    def _map(self, target: str, text: str) -> None:
        who, name, label = _target(target)
        spec = _spec(self.table, text)
        (self.named.setdefault(names.forecaster(who), Fields()) if who else self.row).put(name, label, spec)

    def _add_plain_columns(self, options: Layout) -> None:
        row, explicit, found = self.row, self.row.forecast_kinds(), Fields()
        taken = {spec.parts[0].place for f in (row, *self.named.values()) for spec in f.specs() if len(spec.parts) == 1}
        taken -= set(row.single["event"].places) if "event" in row.single else set()
        for place, header in enumerate(self.table.header):
            name, label = _field(header)
            competes = explicit and name in ("probability", "p", "odds") and name not in explicit
            if name and place not in taken and not competes and (label or name not in row.single):
                found.put(name, label, Spec((Part("", self.table.require(header)),)))
        if "option" not in found.single | row.single:
            found.single.pop("odds", None)
            found.single.pop("happened", None)
        row.single = found.single | row.single
        for family in FAMILIES:
            mapped = {names.normalize(label) for label in row.families[family]}
            more = {
                label: spec for label, spec in found.families[family].items() if names.normalize(label) not in mapped
            }
            if more and self._belongs(family, [*row.families[family], *more], options):
                both = row.families[family] | more
                row.families[family] = dict(sorted(both.items(), key=lambda item: item[1].places))

    def _belongs(self, family: str, labels: list[str], options: Layout) -> bool:
        """Whether columns are what their prefix suggests, unlike a lone `p_value` or an `outcome_date`."""
        if family == "tag":
            return True
        if family in ("p", "odds"):
            return len(labels) > 1 or (family == "p" and names.truth(labels[0]) is True)
        forecasts = [fields.families[kind] for fields in (self.row, *self.named.values()) for kind in ("p", "odds")]
        declared = options.outcomes or next((tuple(found) for found in forecasts if len(found) > 1), ())
        fits = all(names.position(declared, label) is not None for label in labels) if declared else family == "outcome"
        given = "outcome" in self.row.single or (family == "score" and self.row.families["outcome"])
        return fits and len(labels) > 1 and not given


def _field(text: str) -> tuple[str, str]:
    """A field's name, and its label if it is one of a family; empty if `text` names no field."""
    if column_key(text) in FIELDS:
        return column_key(text), ""
    family = _FAMILY.fullmatch(text.strip())
    return (family[1].lower(), family[2].strip()) if family else ("", "")


def _target(text: str) -> tuple[str, str, str]:
    """The forecaster, field and label in `NAME:FIELD`. Names and labels may hold colons of their own."""
    for cut in [found.start() for found in re.finditer(":", text)]:
        name, label = _field(text[cut + 1 :])
        if name in PERSONAL or name == "p":
            return text[:cut], name, label
    name, label = _field(text)
    if not name:
        fields = listed([*FIELDS, *(f"{family}_{'KEY' if family == 'tag' else 'LABEL'}" for family in FAMILIES)], 30)
        form = option("map", "FIELD=COLUMN")
        hint = f"Write {form}. The fields are {fields}. A forecaster's NAME: goes with forecasts only."
        raise InvalidInput(f"{quoted(text)} is not a field.", hint)
    return "", name, label


def _spec(table: Table, text: str) -> Spec | None:
    """A column, columns joined by commas, or a template. None if it names only optional columns that are absent."""
    if text and (place := table.find(text)) is not None:
        return Spec((Part("", place),))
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
    wanted += [column for name in layout.BUILT_IN for column in layout.load(name).signature]
    keys = {column_key(name.removesuffix("?").removesuffix(":text")) for name in wanted} - {""}

    def recognise(cells: Sequence[str]) -> int:
        found = {cell for cell in cells if len(cell) < 200 and (column_key(cell) in keys or _field(cell)[0])}
        return len(found)

    return recognise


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
