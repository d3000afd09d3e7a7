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

_CHUNK_ROWS = 50_000
_NEEDS_QUOTES = re.compile('[,;"\t\r\n]')


def json(value: object) -> str:
    """Return indented JSON, with control characters escaped. Infinity is "inf" or "-inf", and NaN is null."""
    text = orjson.dumps(_json_value(value), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
    if text.isascii() and "\x7f" not in text:
        return text
    return text.translate({ord(char): f"\\u{ord(char):04x}" for char in set(text) if visible(char) != char})


class Records(list[dict[str, Any]]):
    """Rows whose values are ready for JSON, so that `json` need not visit each again."""


def records(table: "pd.DataFrame", group_keys: Mapping[str, str] | None = None) -> Records:
    """Return a table's rows. The columns in `group_keys` go, under their keys, into a nested "group" object."""
    columns = {str(name): _json_values(table[name]) for name in table.columns}
    if group_keys:
        nested = zip(*(columns.pop(name) for name in group_keys), strict=True)
        columns["group"] = [dict(zip(group_keys.values(), values, strict=True)) for values in nested]
    return Records(dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def _is_numeric(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "fib" and not hasattr(column.dtype, "na_value")


def _json_values(column: "pd.Series[Any]") -> list[Any]:
    if column.dtype.kind == "M":
        codes, moments = column.factorize()
        texts = [*(moment.isoformat() for moment in moments), None]
        return [texts[code] for code in codes.tolist()]
    if _is_numeric(column):
        values: list[Any] = column.tolist()
        for row in (column.abs() == math.inf).to_numpy().nonzero()[0].tolist():
            values[row] = str(values[row])
        return values
    values = column.astype(object).where(column.notna(), None).tolist()
    return [value if type(value) is str else _json_value(value) for value in values]


def _json_value(value: Any) -> Any:
    if value is None or isinstance(value, Records | str):
        return value
    if isinstance(value, float):
        return str(value) if math.isinf(value) else float(value)
    if isinstance(value, date):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name: _json_value(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return value if isinstance(value, int) else str(value)


def table_csv(table: "pd.DataFrame") -> str:
    """Return a table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    parts = [",".join(_csv_cell(str(name)) for name in table.columns)]
    for start in range(0, len(table), _CHUNK_ROWS):
        chunk = table.iloc[start : start + _CHUNK_ROWS]
        columns = (_csv_column(chunk[name]) for name in chunk.columns)
        parts.append("\n".join(map(",".join, zip(*columns, strict=True))))
    return "\n".join([*parts, ""])


def _csv_column(column: "pd.Series[Any]") -> list[str]:
    if _is_numeric(column):
        # orjson writes numbers ten times faster than repr does, with the same digits.
        return orjson.dumps(_json_values(column)).decode()[1:-1].replace("null", "").replace('"', "").split(",")
    values = _json_values(column)
    cell = _csv_cell if any(isinstance(value, dict) for value in values) else cache(_csv_cell)
    return list(map(cell, values))


def _csv_cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{key}={item}" for key, item in value.items())
    text = guarded(value) if isinstance(value, str) else "" if value is None else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
