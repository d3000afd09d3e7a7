"""Convert the arguments of the Python API, which may be numpy or pandas values, to plain Python ones.

An argument's name means the same type in every method, so `CONVERTERS` lists each name once; a request's field
that is an exception names its own `converter` in its metadata. A missing value (None, NaN, NaT or pd.NA) means that
the argument was not given. Neither numpy nor pandas is imported here.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, fields
from datetime import UTC, date, timedelta, tzinfo
from numbers import Number
from typing import Any, ParamSpec, TypeVar

from ledger.errors import InvalidInput, option
from ledger.parsing import probabilities
from ledger.parsing.values import as_text

P = ParamSpec("P")
T = TypeVar("T")


class WrongType(Exception):
    """A value cannot serve as its argument. The message says what the argument takes."""


def is_collection(value: object) -> bool:
    """Whether a value holds other values, as a list, a mapping, an array or a Series does."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pd.NA."""
    if value is None or type(value).__name__ == "NAType":
        return True
    return not is_collection(value) and bool(value != value)


def text(value: Any) -> str:
    """A single string, number, truth value or date, as a person would have typed it."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return ""
    prints_its_value = isinstance(value, Number) or any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
    if isinstance(value, bytes) or is_collection(value) or not prints_its_value:
        raise WrongType("one piece of text or one number")
    # A float32 prints as it was typed, but widens to 0.8999999761581421.
    return as_text(float(str(value)) if getattr(getattr(value, "dtype", None), "kind", "") == "f" else value)


def texts(value: Any) -> str | tuple[str, ...]:
    """One name, or a collection of names."""
    if not is_collection(value):
        return text(value)
    if isinstance(value, Mapping) or getattr(value, "ndim", 1) > 1:
        raise WrongType("a name or a list of names")
    return tuple(text(item) for item in value)


def some_texts(value: Any) -> str | tuple[str, ...]:
    """Like `texts`, for a filter: an empty list must not be taken to mean everything."""
    if (converted := texts(value)) == ():
        raise WrongType("at least one value")
    return converted


def pairs(value: Any) -> dict[str, str | tuple[str, ...]] | str | tuple[str, ...]:
    """A mapping or Series of keys and values, or `KEY=VALUE` words."""
    if not _has_labels(value):
        return texts(value)
    return {text(key): some_texts(item) for key, item in value.items()}


def tags(value: Any) -> dict[str, str | tuple[str, ...]] | str | tuple[str, ...]:
    """Like `pairs`, without the keys whose value is NaN. An empty value or None removes a tag, and NaN must not."""
    if _has_labels(value):
        value = {key: item for key, item in value.items() if item is None or not is_missing(item)}
    return pairs(value)


def _has_labels(value: Any) -> bool:
    """Whether a value is a mapping, or a Series with an index of text."""
    return isinstance(value, Mapping) or (hasattr(value, "items") and all(isinstance(k, str) for k, _ in value.items()))


def chances(value: Any) -> str | dict[str, str]:
    """One number, or a mapping or Series with a number for each outcome."""
    if not is_collection(value):
        return text(value)
    # The index of pd.Series([0.9]) is 0, which as a label would mean "no".
    if not hasattr(value, "items") or (len(value) == 1 and not _has_labels(value)):
        raise WrongType("one number (use .item() on a Series or array of one), or a number for each outcome's label")
    converted = {text(label): text(number) for label, number in value.items()}
    if len(converted) < len(value):
        raise WrongType("each outcome's label only once")
    return converted


def quantiles(value: Any) -> str | dict[str, str]:
    """A mapping or Series with a value for each level."""
    if isinstance(value, str):
        return value
    if not hasattr(value, "items") or getattr(value, "ndim", 1) != 1:
        raise WrongType("a value for each level, such as {0.1: 8, 0.9: 15}")
    converted = {text(level): text(number) for level, number in value.items()}
    if len(converted) < len(value):
        raise WrongType("each level only once")
    return converted


def moment(value: Any) -> str | date:
    """A time as text, a date or a datetime. A length of time counts from now."""
    if isinstance(value, date):
        return value
    if isinstance(value, timedelta) or type(value).__name__ == "timedelta64":
        return f"{float(duration(value)[:-1]):+f}s"
    return text(value)


def duration(value: Any) -> str:
    """A length of time as text, such as `2d`."""
    if type(value).__name__ == "timedelta64":
        value = value.astype("timedelta64[us]").item()
    return f"{value.total_seconds():f}s" if isinstance(value, timedelta) else text(value)


def zone(value: Any) -> str:
    """The name of a time zone, from its name, a ZoneInfo or a pytz zone."""
    if not isinstance(value, tzinfo):
        return text(value)
    if name := "UTC" if value == UTC else getattr(value, "key", None) or getattr(value, "zone", None):
        return str(name)
    raise WrongType("a zone with a name, such as Europe/London")


def flag(value: Any) -> bool:
    """True or False, as Python or numpy has them, or 1 or 0."""
    if is_collection(value) or value not in (0, 1):
        raise WrongType("True or False")
    return bool(value)


def number(value: Any) -> float:
    """A number, or text that spells one."""
    parsed = probabilities.number(text(value))
    if parsed is None:
        raise WrongType("a number")
    return parsed.value


def whole_number(value: Any) -> int:
    """A number with no fraction."""
    if not number(value).is_integer():
        raise WrongType("a whole number")
    return int(number(value))


def path(value: Any) -> Any:
    """A path, or a URL as text."""
    if not isinstance(value, str | os.PathLike):
        raise WrongType("a path")
    return value


def path_or_file(value: Any) -> Any:
    """A path, or a file that is open for writing."""
    return value if hasattr(value, "write") else path(value)


def checkpoints(value: Any) -> list[Any]:
    """Checkpoints, or the paths of files that hold them."""
    given = list(value) if is_collection(value) else [value]
    return [item if type(item).__name__ == "Checkpoint" else path(item) for item in given]


_NAMES_BY_CONVERTER: dict[Callable[[Any], Any], str] = {
    text: "a authority b basis brier_scale cluster devig encoding event forecaster format host metric min_coverage "
    "min_skill name note odds_format outcome pick positive reason require role same_as season_start series sheet "
    "table threshold title start what range unit url search text token",
    texts: "against by each missing outcomes",
    some_texts: "as_",
    pairs: "alias blend map only rename where",
    tags: "tag",
    chances: "odds probability",
    quantiles: "quantiles",
    moment: "as_of at closes opens published since until",
    duration: "lead stamp_every",
    zone: "tz",
    flag: "common correct day_first dry_run due history log matured month_first notes open ordered percent resolved "
    "existing_only no_browser plain_http public rolling skip_invalid wide_questions",
    number: "clip timeout",
    whole_number: "limit min_events port write",
    path: "bundle db layout target trust",
    path_or_file: "output",
    checkpoints: "checkpoint",
}
CONVERTERS = {name: converter for converter, names in _NAMES_BY_CONVERTER.items() for name in names.split()}


def convert(name: str, value: Any, default: Any, converter: Callable[[Any], Any] | None = None) -> Any:
    """An argument as a plain Python value, or its default if it is missing. A wrong type raises InvalidInput."""
    converter = converter or CONVERTERS.get(name)
    if converter is None or value is default:
        return value
    if is_missing(value):
        if default is MISSING or default is inspect.Parameter.empty:
            raise InvalidInput(f"{option(name)} is missing: it is {value}.", "Give it a value.")
        return None if name == "limit" else default  # No limit means all rows.
    try:
        return converter(value)
    except WrongType as takes:
        raise InvalidInput(f"{option(name)} cannot be this {type(value).__name__}.", f"It takes {takes}.") from None


@dataclass(frozen=True)
class Request:
    """The base of every operation's request: a frozen dataclass whose fields are converted by their names."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = convert(field.name, getattr(self, field.name), field.default, field.metadata.get("converter"))
            object.__setattr__(self, field.name, value)


def converted(method: Callable[P, T]) -> Callable[P, T]:
    """Make a method that builds no request convert its own arguments by their names."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def wrapper(*args: Any, **keywords: Any) -> T:
        bound = signature.bind(*args, **keywords)
        for name, value in bound.arguments.items():
            if name == "options":
                value = {key: convert(key, item, None) for key, item in value.items()}
            bound.arguments[name] = convert(name, value, signature.parameters[name].default)
        return method(*bound.args, **bound.kwargs)

    return wrapper


def documents_options(request: type[Request]) -> Callable[[T], T]:
    """Add the options that a request's docstring lists to the docstring of a method that takes them as `**options`."""

    def document(method: T) -> T:
        options = inspect.cleandoc(request.__doc__ or "").partition("\n\n")[2]
        before, returns, after = inspect.cleandoc(method.__doc__ or "").partition("Returns\n")
        method.__doc__ = f"{before}Other Parameters\n----------------\n{options}\n\n{returns}{after}"
        return method

    return document
