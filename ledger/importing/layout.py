"""How to read a file: the options of `import`, from a TOML file, the command line or both."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from ledger.core import limits, names
from ledger.core.probabilities import DEVIG_METHODS
from ledger.errors import InvalidInput, file_errors
from ledger.parsing.values import one_of, read_pairs, read_tags, split_list
from ledger.wording import listed, quoted

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "layouts").glob("*.toml"))}

_Pairs = tuple[tuple[str, str], ...]
_PAIRED = ("map", "alias", "tag", "only")
_KINDS: dict[str, Any] = {
    **dict.fromkeys(("ordered", "percent", "day_first", "skip_late"), bool),
    **dict.fromkeys((*_PAIRED, "signature"), dict | list),
    "outcomes": list | str,
    "closes": str | date,
}


@dataclass(frozen=True)
class Layout:
    """None means that an option was not given."""

    map: _Pairs = ()
    alias: _Pairs = ()
    tag: _Pairs = ()
    only: _Pairs = ()
    outcomes: tuple[str, ...] = ()
    as_: str | None = None
    closes: str | date | None = None
    series: str | None = None
    ordered: bool | None = None
    tz: str | None = None
    percent: bool | None = None
    encoding: str | None = None
    day_first: bool | None = None
    devig: str | None = None
    sheet: str | None = None
    knockout: str | None = None
    """A column that is 0 where a level score leaves the winner unknown."""
    skip_late: bool | None = None
    adapter: str | None = None
    signature: tuple[str, ...] = ()
    """Columns by which a file of this kind is recognised."""

    def plus(self, **options: Any) -> "Layout":
        """With further options. Those that hold pairs add to the ones here; the others replace them."""
        given = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & _PAIRED:
            more = read_tags(given[name]) if name == "tag" else read_pairs(given[name], f"--{name}")
            replaced = {names.normalize(key) for key, _ in more} if name != "map" else set()
            given[name] = (*(pair for pair in getattr(self, name) if names.normalize(pair[0]) not in replaced), *more)
        for name in given.keys() & {"outcomes", "signature"}:
            given[name] = split_list(given[name]) if isinstance(given[name], str) else tuple(map(str, given[name]))
        one_of("--devig", given.get("devig"), (None, *DEVIG_METHODS))
        return dataclasses.replace(self, **given)


def load(given: str | os.PathLike[str] | None) -> Layout:
    """A built-in layout, or one in a TOML file."""
    if given is None:
        return Layout()
    path = BUILT_IN.get(os.fspath(given).lower()) or Path(given).expanduser()
    if not path.suffix and not path.is_file():
        raise InvalidInput(f"There is no layout {quoted(given)}.", f"Use {listed(BUILT_IN)} or a .toml file.")
    with file_errors("read", given, InvalidInput), path.open("rb") as file:
        data = file.read(limits.SMALL_FILE_BYTES + 1)
    try:
        if len(data) > limits.SMALL_FILE_BYTES:
            raise ValueError("it is far too large")
        options = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise InvalidInput(f"{given} is not a TOML layout: {error}.", "Mend it, and save it as UTF-8.") from None
    return Layout().plus(**dict(_option(given, name, value) for name, value in options.items()))


def _option(file: object, given: str, value: Any) -> tuple[str, Any]:
    name = given.replace("-", "_")
    if name == "month_first" and isinstance(value, bool):
        return "day_first", not value
    known = {field.name.rstrip("_"): field.name for field in dataclasses.fields(Layout)}
    if name not in known:
        raise InvalidInput(f"{file} has an unknown option {quoted(given)}.", f"Layouts take: {listed(known, 30)}.")
    if not isinstance(value, _KINDS.get(name, str)):
        raise InvalidInput(
            f"{file} gives {quoted(given)} the wrong kind of value.", "See docs/files.md for an example."
        )
    if name == "map" and isinstance(value, dict):
        value = dict(pair for field, spec in value.items() for pair in _mapped(field, spec))
    return known[name], value


def _mapped(field: str, spec: Any) -> list[tuple[str, Any]]:
    return (
        [(f"{field}:{inner}", column) for inner, column in spec.items()]
        if isinstance(spec, Mapping)
        else [(field, spec)]
    )
