"""Describe the API's answers for OpenAPI. These models only describe: `remote/wire.py` writes the JSON."""

import dataclasses
import inspect
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, Field, create_model

from ledger.remote import wire
from ledger.server import settings
from ledger.wording import Message

_Parts = list[str | list[Any]]
Rows = list[dict[str, Any]]


class Said(BaseModel):
    """A message. `text` spells options as Python does, and `parts` has a list in place of each such mention."""

    text: str
    parts: _Parts


class FailureParts(BaseModel):
    """The message and the hint, with a list in place of each option or command that they mention."""

    message: _Parts
    hint: _Parts


class Failure(BaseModel):
    """What went wrong, and what to do about it. Nothing was written, unless the status is 503."""

    message: str
    hint: str
    code: str = Field(description="The kind of failure, such as `late` or `bad_probability`.")
    parts: FailureParts


class ReportMeta(BaseModel):
    """What every report says of itself."""

    settings: dict[str, Any] = Field(description="The options and conventions behind the figures.")
    counts: dict[str, int] = Field(description="How much was scored, left out and flagged.")
    notes: list[str]
    why_empty: str = Field(description="Why nothing was scored; empty if something was.")


_FAILURES = {
    401: "There is no token, or it was replaced or revoked.",
    403: "The token's owner may not do this.",
    404: "The ledger has no such event.",
    409: "The event's cut-off has passed.",
    413: f"The body is over {settings.BODY_BYTES >> 20} MB, or for an import {settings.UPLOAD_BYTES >> 20} MB.",
    422: "The request is malformed, or at odds with the ledger.",
    429: "There were too many requests. Try again after `Retry-After` seconds.",
    503: "The database cannot be used just now. It is safe to try again.",
}
_ONLY_OF_WRITES = (409, 413)


def failures(method: str) -> dict[int | str, dict[str, Any]]:
    """Describe the ways in which a request can fail."""
    return {
        status: {"description": meaning, "model": Failure}
        for status, meaning in _FAILURES.items()
        if method == "POST" or status not in _ONLY_OF_WRITES
    }


@cache
def answer(kind: Any, key: str = "") -> type[BaseModel]:
    """Return the model of an answer that holds a result, under `key` if it has one, and what the operation said."""
    messages: Any = (list[Said], Field(default_factory=list, description="Anything else that the caller should know."))
    if key:
        declared: dict[str, Any] = {key: (_json_type(kind), ...)}
        return create_model(f"{key.title()}Answer", messages=messages, **declared)
    return create_model(f"{kind.__name__}Answer", __base__=_json_type(kind), __doc__=_about(kind), messages=messages)


@cache
def _json_type(kind: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return reduce(or_, map(_json_type, arguments))
    if origin is tuple:
        return list[_json_type(arguments[0])]  # type: ignore[misc]
    if origin is dict:
        return dict[str, _json_type(arguments[1])]  # type: ignore[misc]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        declared: dict[str, Any] = {name: (_json_type(part), ...) for name, part in wire.field_types(kind).items()}
        return create_model(kind.__name__, __doc__=_about(kind), **declared)
    return {Message: Said, float: float | Literal["inf", "-inf"] | None}.get(kind, kind)


def _about(kind: Any) -> str:
    return inspect.cleandoc(kind.__doc__ or "")
