"""Read choices, lists and KEY=VALUE pairs from an option or a cell."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ledger.core.names import Tags, normalize, tag_key, tidy
from ledger.errors import InvalidInput, option
from ledger.wording import listed, quoted

Pairs = Mapping[str, object] | Sequence[str] | None
"""An option that holds keys and values: a mapping, or `KEY=VALUE` words."""


def one_of(what: str, value: Any, allowed: Sequence[str | None]) -> Any:
    """Return a value if it is allowed, and otherwise raise. `what` names it in the error, as `option(...)` does."""
    if value not in allowed:
        raise InvalidInput(f"{quoted(value)} is not a value for {what}.", f"Use {listed(filter(None, allowed))}.")
    return value


def split_list(text: str) -> tuple[str, ...]:
    """The items of `a, b, "c, d"`."""
    return tuple(item.strip() for item in next(csv.reader([" ".join(text.split())], skipinitialspace=True), []))


def join_list(items: Sequence[str]) -> str:
    """The text that `split_list` reads back as `items`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(items)
    return text.getvalue()


def read_pairs(given: Pairs, what: str, default: str | None = None) -> list[tuple[str, str]]:
    """Keys with their values, from a mapping or from `KEY=VALUE` words. A bare word takes `default`, if any."""
    if isinstance(given, Mapping):
        return [(str(name).strip(), as_text(item)) for name, value in given.items() for item in _several(value)]
    pairs = []
    for word in _several(given or ()):
        name, equals, value = str(word).partition("=")
        if not name.strip() or (not equals and default is None):
            raise InvalidInput(f"{quoted(word)} is not a value for {what}.", "Write it as KEY=VALUE.")
        pairs.append((name.strip(), value.strip() if equals else default or ""))
    return pairs


def read_tags(given: Pairs) -> Tags:
    """Tags as they are stored. A bare word means `word=yes`."""
    tags: dict[str, tuple[str, str]] = {}
    for name, value in read_pairs(given, option("tag"), "yes"):
        _, first_value = tags.setdefault(normalize(name), (tag_key(name), tidy(value, "tag value")))
        if normalize(first_value) != normalize(value):
            raise InvalidInput(f"The tag {quoted(name)} is given two values.", "An event has one value for each key.")
    return tuple(tags.values())


def as_text(value: object) -> str:
    """A Python value as a person would have typed it."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(float(value))
    return "" if value is None else str(value).strip()


def _several(value: object) -> Iterable[object]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
