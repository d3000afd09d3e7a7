"""The options of an import, and layouts, which keep them in a TOML file."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

from ledger.core import limits, names
from ledger.core.kinds import DEVIG_METHODS
from ledger.core.rules import GIVE_A_REASON
from ledger.errors import InvalidInput, file_errors, option
from ledger.parsing.arguments import Request
from ledger.parsing.probabilities import ODDS_FORMATS
from ledger.parsing.values import join_list, one_of, read_pairs, read_tags, split_list
from ledger.wording import listed, quoted

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "layouts").glob("*.toml"))}

KeyValues = tuple[tuple[str, str], ...]
PAIRED = ("map", "alias", "rename", "tag", "only")
_NOT_IN_LAYOUTS = ("sources", "history", "layout", "skip_invalid", "dry_run", "correct", "reason")
_TOML_TYPES: dict[str, Any] = {
    **dict.fromkeys(("ordered", "percent", "day_first", "month_first", "skip_late"), bool),
    **dict.fromkeys(("existing_only", "wide_questions", "always_history"), bool),
    "missing": list | str | int | float,
    **dict.fromkeys((*PAIRED, "signature"), dict | list),
    "outcomes": list | str,
    "closes": str | date,
}


@dataclass(frozen=True)
class ImportOptions(Request):
    """The arguments of `Ledger.import_`, which explains them. Pairs and lists are parsed on construction."""

    sources: tuple[Any, ...] = ()
    history: bool = False
    layout: str | os.PathLike[str] | None = None
    map: KeyValues = ()
    alias: KeyValues = ()
    rename: KeyValues = ()
    missing: tuple[str, ...] = ()
    as_: str | None = None
    closes: str | date | None = None
    series: str | None = None
    tag: KeyValues = ()
    outcomes: tuple[str, ...] = ()
    ordered: bool = False
    only: KeyValues = ()
    existing_only: bool = False
    wide_questions: bool = False
    tz: str | None = None
    percent: bool = False
    encoding: str | None = None
    sheet: str | None = None
    day_first: bool = False
    month_first: bool = False
    odds_format: str | None = None
    devig: str | None = None
    correct: bool = False
    reason: str | None = None
    skip_invalid: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.day_first and self.month_first:
            raise InvalidInput(f"{option('day_first')} and {option('month_first')} contradict each other.", "Give one.")
        if self.correct and not (self.reason or "").strip():
            raise InvalidInput("A correction needs a reason.", GIVE_A_REASON)
        if self.reason and not self.correct:
            raise InvalidInput("An import takes a reason only for a correction.", f"Add {option('correct', True)}.")
        if isinstance(self.as_, tuple):
            raise InvalidInput("A forecast has one forecaster.", "Give one name.")
        one_of(option("devig"), self.devig, (None, *DEVIG_METHODS))
        one_of(option("odds_format"), self.odds_format, (None, *ODDS_FORMATS))
        if isinstance(self.map, Mapping):
            object.__setattr__(self, "map", {field: _joined(columns) for field, columns in self.map.items()})
        if isinstance(self.missing, str):
            object.__setattr__(self, "missing", (self.missing,))
        for name in PAIRED:
            given = getattr(self, name)
            object.__setattr__(
                self, name, read_tags(given) if name == "tag" else tuple(read_pairs(given, option(name)))
            )
        if isinstance(self.outcomes, str):
            object.__setattr__(self, "outcomes", split_list(self.outcomes))
        mapped: dict[str, str] = {}
        for field, column in self.map:
            if (first := mapped.setdefault(names.normalize(field), column)) != column:
                hint = f"To join the columns, write {option('map', f'{field}={first},{column}')}."
                raise InvalidInput(f"The field {quoted(field)} is mapped twice.", hint)


def _joined(columns: str | tuple[str, ...]) -> str:
    """Return a map's column, or its list of columns, as it would be typed."""
    return columns if isinstance(columns, str) else join_list(columns)


_SHARED = [field for field in dataclasses.fields(ImportOptions) if field.name not in _NOT_IN_LAYOUTS]


@dataclass(frozen=True)
class Layout(ImportOptions):
    """How to read a file: an import's options, and the settings that only a layout file can give."""

    knockout: str | None = None
    """A column that is 0 where a level score leaves the winner unknown."""
    skip_late: bool = False
    always_history: bool = False
    """Whether the forecasts were made elsewhere, and so never enter as live."""
    adapter: str | None = None
    signature: tuple[str, ...] = ()
    """The columns by which a file of this kind is recognised."""

    def __post_init__(self) -> None:
        """Parse nothing: a layout gets its options through `plus`, already parsed."""

    def plus(self, options: ImportOptions) -> "Layout":
        """Return this layout with the options that were given. Pairs and `missing` add to the ones here."""
        given = {field.name: value for field in _SHARED if (value := getattr(options, field.name)) != field.default}
        for name in given.keys() & PAIRED:
            replaced = {names.normalize(key) for key, _ in given[name]} if name != "map" else set()
            kept = [(key, value) for key, value in getattr(self, name) if names.normalize(key) not in replaced]
            given[name] = (*kept, *given[name])
        given["missing"] = (*self.missing, *options.missing)
        if options.day_first or options.month_first:
            given |= {"day_first": options.day_first, "month_first": options.month_first}
        return dataclasses.replace(self, **given)


class LayoutFile(str):
    """The name of a layout whose file has been read, perhaps on another machine. The name is never opened."""

    data: bytes

    def __new__(cls, name: str, data: bytes) -> Self:
        file = super().__new__(cls, name)
        file.data = data
        return file


def read_file(name_or_path: str | os.PathLike[str]) -> LayoutFile:
    """Read a built-in layout's file, or another."""
    path = BUILT_IN.get(os.fspath(name_or_path).lower()) or Path(name_or_path).expanduser()
    if not path.suffix and not path.is_file():
        raise InvalidInput(f"There is no layout {quoted(name_or_path)}.", f"Use {listed(BUILT_IN)} or a .toml file.")
    with file_errors("read", name_or_path, InvalidInput), path.open("rb") as file:
        return LayoutFile(os.fspath(name_or_path), file.read(limits.SMALL_FILE_BYTES + 1))


def load(name_or_path: str | os.PathLike[str] | None) -> Layout:
    """Return a built-in layout, the one in a TOML file, or for None an empty one."""
    if name_or_path is None:
        return Layout()
    data = (name_or_path if isinstance(name_or_path, LayoutFile) else read_file(name_or_path)).data
    try:
        if len(data) > limits.SMALL_FILE_BYTES:
            raise ValueError("it is far too large")
        table = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        message = f"{name_or_path} is not a TOML layout: {error}."
        raise InvalidInput(message, "Mend it, and save it as UTF-8.") from None
    settings = dict(_setting(name_or_path, key, value) for key, value in table.items())
    options = {field.name: settings.pop(field.name) for field in _SHARED if field.name in settings}
    return Layout(**settings).plus(ImportOptions(**options))


def _setting(file: object, key: str, value: Any) -> tuple[str, Any]:
    """Return the field of `Layout` that a TOML key sets, and its value."""
    name = key.replace("-", "_")
    fields = {field.name.rstrip("_"): field.name for field in dataclasses.fields(Layout)}
    known = [setting for setting in fields if setting not in _NOT_IN_LAYOUTS]
    if name not in known:
        raise InvalidInput(f"{file} has an unknown option {quoted(key)}.", f"Layouts take: {listed(known, 30)}.")
    if not isinstance(value, _TOML_TYPES.get(name, str)):
        raise InvalidInput(f"{file} gives {quoted(key)} the wrong kind of value.", "See docs/files.md for an example.")
    if name in ("day_first", "month_first"):
        return ("day_first" if value == (name == "day_first") else "month_first"), True
    if name == "map" and isinstance(value, dict):
        value = dict(pair for field, columns in value.items() for pair in _flattened(field, columns))
    return fields[name], tuple(map(str, value)) if name == "signature" else value


def _flattened(field: str, columns: Any) -> list[tuple[str, Any]]:
    """Return a map's entry, or the entries of a forecaster's own table as `NAME:FIELD`."""
    if isinstance(columns, Mapping):
        return [(f"{field}:{inner}", column) for inner, column in columns.items()]
    return [(field, columns)]
