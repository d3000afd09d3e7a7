"""JSON: an array of objects, alone or under a key, or one object to a line."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

from ledger.errors import InvalidInput, command, option
from ledger.importing.readers import records
from ledger.importing.table import Table
from ledger.parsing.values import as_text, join_list

START = re.compile(r'\s*(\[\s*[{\]]|\{\s*")')

_BLOCK_CHARACTERS = 1 << 20
_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_PREFIXES = {"tags": "tag", "probabilities": "p", "probability": "p"}


def read(name: str, text: TextIO) -> Table:
    """Return a row for each object. `{"p": {"home": 0.5}}` gives the column `p_home`."""
    items = enumerate(_items(name, _Scanner(name, text)), 1)
    try:
        return records.table_of(name, "record", ((number, _flat(name, number, item)) for number, item in items))
    except RecursionError:
        raise InvalidInput(f"{name} is nested too deeply.", "Give one flat object per row.") from None


class _Scanner:
    """Decodes one value after another, holding little more of the text than the value in hand."""

    def __init__(self, name: str, text: TextIO) -> None:
        self._name, self._text = name, text
        self._buffer, self._position, self._lines_before = "", 0, 0

    def peek(self) -> str:
        """Return the next character that is not a space, or nothing at the end."""
        while not (match := _NOT_SPACE.search(self._buffer, self._position)):
            if not self._read_more():
                return ""
        self._position = match.start()
        return match[0]

    def skip(self, mark: str) -> bool:
        """Pass a character if it comes next, and return whether it did."""
        is_next = self.peek() == mark
        self._position += is_next
        return is_next

    def value(self) -> Any:
        """Decode the next value."""
        self.peek()
        while True:
            try:
                value, self._position = _DECODER.raw_decode(self._buffer, self._position)
                return value
            except json.JSONDecodeError as error:
                # No token spans lines, so an error before the buffer's last line is not for want of text.
                if self._buffer.find("\n", error.pos) >= 0 or not self._read_more():
                    raise self.error(error.msg, error.pos) from None

    def error(self, reason: str, position: int | None = None) -> InvalidInput:
        """Return the error for a position in the buffer, by default the present one."""
        line = self._lines_before + self._buffer.count("\n", 0, self._position if position is None else position) + 1
        return InvalidInput(f"{self._name} line {line} is not JSON: {reason}.", "Mend that line.")

    def _read_more(self) -> bool:
        more = self._text.read(max(_BLOCK_CHARACTERS, len(self._buffer) - self._position))
        if more:
            self._lines_before += self._buffer.count("\n", 0, self._position)
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)


def _items(name: str, scanner: _Scanner) -> Iterator[Any]:
    if scanner.peek() != "[":
        values = (scanner.value() for _ in iter(scanner.peek, ""))
        first = list(islice(values, 2))
        yield from _unwrapped(name, first[0]) if len(first) == 1 else chain(first, values)
        return
    scanner.skip("[")
    if not scanner.skip("]"):
        yield scanner.value()
        while scanner.skip(","):
            yield scanner.value()
        if not scanner.skip("]"):
            raise scanner.error("Expecting ',' or ']'")
    if scanner.peek():
        raise scanner.error("There is more after the array")


def _unwrapped(name: str, value: Any) -> list[Any]:
    """Return the rows of a file that is one value: the array of objects in it, or else the value itself."""
    if not isinstance(value, dict):
        return [value]
    if "ledger" in value and "entries" in value:
        copy, history = command("copy", "TARGET"), option("history", True)
        hint = f"Use {copy} for an exact move, or import the CSV export with {history}."
        raise InvalidInput(f"{name} is a ledger's whole record, not a table.", hint)
    inner = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    return inner[0] if len(inner) == 1 else [value]


def _flat(name: str, number: int, item: Any, prefix: str = "") -> dict[str, str]:
    if not isinstance(item, dict):
        raise InvalidInput(f"{name} record {number} is not an object.", 'Write rows like {"event": "a", ...}.')
    cells = {}
    for key, value in item.items():
        if isinstance(value, str):
            cells[prefix + key] = value
        elif isinstance(value, dict):
            cells |= _flat(name, number, value, f"{prefix}{_PREFIXES.get(key, key)}_")
        else:
            cells[prefix + key] = join_list(list(map(str, value))) if isinstance(value, list) else as_text(value)
    return cells
