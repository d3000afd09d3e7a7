"""Results as JSON, and back. A result's own type says how to read it, so the server chooses no class to build.

The JSON is that of `--format json`: times in ISO 8601, infinity as "inf", and NaN as null.
"""

import math
from dataclasses import MISSING, fields, is_dataclass
from datetime import date, datetime, tzinfo
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ledger.errors import from_parts, to_parts
from ledger.wording import Message

VERSION = "1"
"""Raise this when a client could misread an answer, or a server a request."""
VERSION_HEADER = "Ledger-Api"
ZONE_HEADER = "Ledger-Zone"
BUNDLE_HEADER = "Ledger-Bundle"
DATAFRAME_TYPE = "application/vnd.ledger.dataframe+parquet"

_SLOW_IMPORTS = {
    "Checkpoint": "ledger.proof.checkpoint",
    "EventRecord": "ledger.reports.events",
    "PossibleDuplicate": "ledger.importing.duplicates",
}
"""The modules of the classes that receipts name without importing."""


def to_json(value: Any) -> Any:
    """Return a result as dicts, lists and JSON's own values."""
    if isinstance(value, Message):
        return {"text": str(value), "parts": to_parts(value.template)}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return str(value) if math.isinf(value) else float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, dict):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_json(item) for item in value]
    return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}


def from_json(kind: Any, value: Any, zone: tzinfo) -> Any:
    """Build a value of a type, with its times in a zone. JSON that does not fit raises one of `MISFITS`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None and NoneType in arguments else from_json(_choice(arguments, value), value, zone)
    if origin is tuple and arguments[-1] is ...:
        return tuple(from_json(arguments[0], item, zone) for item in value)
    if origin is tuple:
        return tuple(from_json(part, item, zone) for part, item in zip(arguments, value, strict=True))
    if origin is dict:
        key_type, item_type = arguments
        return {key_type(key): from_json(item_type, item, zone) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        types = field_types(kind)
        given = (field.name for field in fields(kind) if field.name in value or field.default is MISSING)
        return kind(**{name: from_json(types[name], value[name], zone) for name in given})
    if kind is Message:
        return Message(from_parts(value["parts"]))
    if kind is datetime:
        return datetime.fromisoformat(value).astimezone(zone)
    if kind is date:
        return date.fromisoformat(value)
    if kind is float:
        return math.nan if value is None else float(value)
    if not (value in arguments if origin is Literal else isinstance(value, kind)):
        raise TypeError(f"not a {kind}")
    return value


MISFITS = (TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError)


def _choice(alternatives: tuple[Any, ...], value: Any) -> Any:
    """Results have no unions but with None, and that of a day and a time."""
    if datetime in alternatives and date in alternatives:
        return datetime if "T" in value else date
    (only,) = (kind for kind in alternatives if kind is not NoneType)
    return only


@cache
def field_types(annotated: Any) -> dict[str, Any]:
    """Return the types that a dataclass or a function is annotated with."""
    names: dict[str, Any] = {}
    while True:
        try:
            return get_type_hints(annotated, localns=names)
        except NameError as missing:
            name = str(missing.name)
            names[name] = getattr(import_module(_SLOW_IMPORTS[name]), name)
