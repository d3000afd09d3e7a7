"""Tables and records as strict JSON and as CSV, at full precision."""

import dataclasses
import math
import re
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any

import orjson

from ledger.importing.table import guarded
from ledger.render.formats.blocks import visible

if TYPE_CHECKING:
    import pandas as pd

_CHUNK = 50_000
_NEEDS_QUOTES = re.compile('[,;"\t\r\n]')


def json(value: object) -> str:
    """An infinite value is the string "inf" or "-inf"; an undefined one is null."""
    text = orjson.dumps(_plain(value), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
    if text.isascii() and "\x7f" not in text:
        return text
    return text.translate({ord(c): f"\\u{ord(c):04x}" for c in set(text) if visible(c) != c})


class Records(list[dict[str, Any]]):
    """Rows whose values are ready for JSON."""


def records(table: "pd.DataFrame", group: Mapping[str, str] | None = None) -> Records:
    """A table's rows. `group` maps columns to the keys under which they go in a nested "group"."""
    columns = {str(name): _values(table[name]) for name in table.columns}
    if group:
        nested = zip(*(columns.pop(name) for name in group), strict=True)
        columns["group"] = [dict(zip(group.values(), values, strict=True)) for values in nested]
    return Records(dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def _is_numeric(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "fib" and not hasattr(column.dtype, "na_value")


def _values(column: "pd.Series[Any]") -> list[Any]:
    if column.dtype.kind == "M":
        codes, moments = column.factorize()
        texts = [*(moment.isoformat() for moment in moments), None]
        return [texts[code] for code in codes.tolist()]
    if _is_numeric(column):
        values: list[Any] = column.tolist()
        for at in (column.abs() == math.inf).to_numpy().nonzero()[0].tolist():
            values[at] = str(values[at])
        return values
    values = column.astype(object).where(column.notna(), None).tolist()
    return [value if type(value) is str else _plain(value) for value in values]


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, Records | str):
        return value
    if isinstance(value, float):
        return str(value) if math.isinf(value) else float(value)
    if isinstance(value, date):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, int) else str(value)


def table_csv(table: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    parts = [",".join(_csv_cell(str(name)) for name in table.columns)]
    for start in range(0, len(table), _CHUNK):
        some = table.iloc[start : start + _CHUNK]
        parts.append("\n".join(map(",".join, zip(*(_csv_column(some[name]) for name in some.columns), strict=True))))
    return "\n".join([*parts, ""])


def _csv_column(column: "pd.Series[Any]") -> list[str]:
    if _is_numeric(column):
        # orjson writes numbers ten times faster than repr does, with the same digits.
        return orjson.dumps(_values(column)).decode()[1:-1].replace("null", "").replace('"', "").split(",")
    values = _values(column)
    cell = _csv_cell if any(isinstance(value, dict) for value in values) else cache(_csv_cell)
    return list(map(cell, values))


def _csv_cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{key}={item}" for key, item in value.items())
    text = guarded(value) if isinstance(value, str) else "" if value is None else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
