"""Tables and records as strict JSON, at full precision."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Any

import orjson

from ledger.render.formats.blocks import visible

if TYPE_CHECKING:
    import pandas as pd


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
    columns = {str(name): json_values(table[name]) for name in table.columns}
    if group_keys:
        nested = zip(*(columns.pop(name) for name in group_keys), strict=True)
        columns["group"] = [dict(zip(group_keys.values(), values, strict=True)) for values in nested]
    return Records(dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def is_numeric(column: "pd.Series[Any]") -> bool:
    """Return whether a column holds numpy's numbers or truth values."""
    return column.dtype.kind in "fib" and not hasattr(column.dtype, "na_value")


def json_values(column: "pd.Series[Any]") -> list[Any]:
    """Return a column's values as JSON holds them."""
    if column.dtype.kind == "M":
        codes, moments = column.factorize()
        texts = [*(moment.isoformat() for moment in moments), None]
        return [texts[code] for code in codes.tolist()]
    if is_numeric(column):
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
