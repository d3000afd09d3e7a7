"""Read and describe a route's arguments from its operation's request, so that each option is declared once.

The converter of a request's field says which JSON it takes. Values are judged by the operation, as they are locally.
"""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, Strict, ValidationError, create_model
from starlette.datastructures import QueryParams

from ledger.errors import InvalidInput
from ledger.parsing import arguments
from ledger.parsing.arguments import CONVERTERS, Request
from ledger.remote.routes import LOCAL_FIELDS
from ledger.wording import listed, quoted

R = TypeVar("R", bound=Request)

_MALFORMED = "malformed"
_SEE_DESCRIPTION = "/openapi.json describes each request."
_LARGEST_COUNT = 10**9 - 1

_Count = Annotated[int, Field(ge=-_LARGEST_COUNT, le=_LARGEST_COUNT)]
_Number = Annotated[float, Field(allow_inf_nan=False)]
_Figure = str | Annotated[int, Strict()] | Annotated[_Number, Strict()]
_Text = _Figure | Annotated[bool, Strict()]
_Texts = _Text | list[_Text]


class Kind(NamedTuple):
    """What an argument takes in a JSON body and in a query string, and the same in words."""

    in_body: Any
    in_query: Any
    words: str


_NAMES = Kind(_Texts, list[str], "a name, or a list of names")
_KINDS: dict[Callable[[Any], Any], Kind] = {
    arguments.text: Kind(_Text, str, "text"),
    arguments.texts: _NAMES,
    arguments.some_texts: _NAMES,
    arguments.pairs: Kind(_Texts | dict[str, _Texts], list[str], "KEY=VALUE words, or in JSON an object"),
    arguments.tags: Kind(_Texts | dict[str, _Texts | None], list[str], "KEY=VALUE words, or in JSON an object"),
    arguments.chances: Kind(
        _Figure | dict[str, _Figure], str, "a number or text, or an object with one for each outcome"
    ),
    arguments.quantiles: Kind(str | dict[str, _Figure], str, "an object with a value for each level"),
    arguments.moment: Kind(str, str, "a time, such as 2027-01-09T15:00Z, 2027-01-09 or +3d"),
    arguments.duration: Kind(str, str, "a length of time, such as 2d"),
    arguments.zone: Kind(str, str, "a time zone, such as Europe/London"),
    arguments.flag: Kind(Annotated[bool, Strict()], bool, "true or false"),
    arguments.number: Kind(Annotated[_Number, Strict()], _Number, "a number"),
    arguments.whole_number: Kind(Annotated[_Count, Strict()], _Count, "a whole number of up to nine digits"),
}
"""Paths and files are not here, so no route can be declared that takes one."""


class Arguments(Generic[R]):
    """The arguments that make a request. Their names are the fields', with `as` for `as_`.

    `kinds` replaces the kinds of some fields, and those that are `required` must be given although they have defaults.
    """

    def __init__(self, request: type[R], kinds: Mapping[str, Kind] = {}, required: Collection[str] = ()) -> None:
        self.request = request
        self._fields = {
            field.name.rstrip("_"): field for field in dataclasses.fields(request) if field.name not in LOCAL_FIELDS
        }
        self._kinds = {
            name: kinds.get(name) or _KINDS[field.metadata.get("converter") or CONVERTERS[field.name]]
            for name, field in self._fields.items()
        }
        self._required = {
            *required,
            *(name for name, field in self._fields.items() if field.default is dataclasses.MISSING),
        }
        self._body, self._query = self._model(in_body=True), self._model(in_body=False)

    def from_json(self, body: bytes | str) -> dict[str, Any]:
        """Return the fields that a JSON object gives."""
        try:
            given = orjson.loads(body or "{}")
        except orjson.JSONDecodeError as error:
            raise InvalidInput(f"The request is not JSON: {error}.", _SEE_DESCRIPTION, code=_MALFORMED) from None
        if not isinstance(given, dict):
            raise InvalidInput("The request is not a JSON object.", _SEE_DESCRIPTION, code=_MALFORMED)
        return self._checked(self._body, given)

    def from_query(self, query: QueryParams) -> dict[str, Any]:
        """Return the fields that a query string gives. A list is given by repeating its name."""
        given: dict[str, Any] = {}
        for name, value in query.multi_items():
            if name in self._kinds and self._kinds[name].in_query == list[str]:
                given.setdefault(name, []).append(value)
            elif given.setdefault(name, value) != value:
                raise InvalidInput(f"The argument {quoted(name)} is given twice.", "Give it once.", code=_MALFORMED)
        return self._checked(self._query, given)

    def json_schema(self) -> dict[str, Any]:
        """Describe the JSON object."""
        return self._body.model_json_schema()

    def parameters(self) -> list[dict[str, Any]]:
        """Describe the query string, as OpenAPI does."""
        return [
            {"name": name, "in": "query", "required": name in self._required, "schema": schema}
            for name, schema in self._query.model_json_schema()["properties"].items()
        ]

    def _model(self, *, in_body: bool) -> type[BaseModel]:
        declared: dict[str, Any] = {}
        for name, field in self._fields.items():
            kind = self._kinds[name]
            takes = kind.in_body if in_body else kind.in_query
            described: dict[str, Any] = {"alias": name, "title": name, "description": f"Takes {kind.words}."}
            if name in self._required:
                declared[field.name] = (takes, Field(**described))
            else:
                # A default is the request's business. Only what was given is passed on.
                declared[field.name] = (takes | None if in_body else takes, Field(default_factory=_none, **described))
        config = ConfigDict(extra="forbid", validate_by_name=in_body)
        return create_model(self.request.__name__, __config__=config, **declared)

    def _checked(self, model: type[BaseModel], given: dict[str, Any]) -> dict[str, Any]:
        try:
            checked = model.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if fault["type"] == "extra_forbidden":
                message, hint = f"There is no argument {quoted(name)}.", f"Use {listed(self._fields, 40) or 'none'}."
            else:
                problem = "is missing" if fault["type"] == "missing" else "has the wrong kind of value"
                message = f"The argument {quoted(name)} {problem}."
                hint = f"It takes {self._kinds[name.rstrip('_')].words}."
            raise InvalidInput(message, hint, code=_MALFORMED) from None
        return {name: getattr(checked, name) for name in checked.model_fields_set}


def _none() -> None:
    return None
