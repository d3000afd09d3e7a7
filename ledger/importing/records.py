"""JSON: an array of objects, or one object to a line."""

import json
import re
from typing import Any

from ledger.errors import InvalidInput, command, option
from ledger.importing.table import Table
from ledger.parsing.values import as_text, join_list

START = re.compile(r'\s*(\[\s*[{\]]|\{\s*")')

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_PREFIXES = {"tags": "tag", "probabilities": "p", "probability": "p"}


def read(name: str, text: str) -> Table:
    """One row per object. `{"p": {"home": 0.5}}` gives the column `p_home`."""
    values: list[Any] = []
    at = 0
    try:
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = _DECODER.raw_decode(text, at)
            values.append(value)
        items = _unwrapped(name, values[0]) if len(values) == 1 else values
        flat = [_flat(name, number, item) for number, item in enumerate(items, 1)]
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{name} line {error.lineno} is not JSON: {error.msg}.", "Mend that line.") from None
    except RecursionError:
        raise InvalidInput(f"{name} is nested too deeply.", "Give one flat object per row.") from None
    return Table.of_records(name, "record", flat, range(1, len(flat) + 1))


def _unwrapped(name: str, value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if "ledger" in value and "entries" in value:
        copy, history = command("copy", "TARGET"), option("history", True)
        hint = f"Use {copy} for an exact move, or import the CSV export with {history}."
        raise InvalidInput(f"{name} is a ledger's whole record, not a table.", hint)
    inner = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    return inner[0] if len(inner) == 1 else [value]


def _flat(name: str, number: int, item: Any, prefix: str = "") -> dict[str, str]:
    if not isinstance(item, dict):
        raise InvalidInput(f"{name} record {number} is not an object.", 'Write rows like {"event": "a", ...}.')
    found = {}
    for key, value in item.items():
        if isinstance(value, str):
            found[prefix + key] = value
        elif isinstance(value, dict):
            found |= _flat(name, number, value, f"{prefix}{_PREFIXES.get(key, key)}_")
        else:
            found[prefix + key] = join_list(list(map(str, value))) if isinstance(value, list) else as_text(value)
    return found
