"""Describe the arguments of a route from its operation's request, so that each option is declared once.

The request's converter for a field says which JSON it takes. Values are judged by the operation, as they are locally.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, Strict, create_model

from ledger.parsing import arguments
from ledger.parsing.arguments import CONVERTERS, Request

R = TypeVar("R", bound=Request)

_Number = Annotated[int, Strict()] | Annotated[float, Strict(), Field(allow_inf_nan=False)]
_Flag = Annotated[bool, Strict()]
_Text = str | _Number | _Flag
_Texts = _Text | list[_Text]
_JSON_TYPES: dict[Callable[[Any], Any], Any] = {
    arguments.text: _Text,
    arguments.texts: _Texts,
    arguments.some_texts: _Texts,
    arguments.pairs: _Texts | dict[str, _Texts],
    arguments.tags: _Texts | dict[str, _Texts | None],
    arguments.chances: str | _Number | dict[str, str | _Number],
    arguments.quantiles: str | dict[str, str | _Number],
    arguments.moment: str,
    arguments.duration: str,
    arguments.zone: str,
    arguments.flag: _Flag,
    arguments.number: _Number,
    arguments.whole_number: Annotated[int, Strict()],
}


class Arguments(BaseModel):
    """The base of every route's arguments. A name that is misspelt is refused."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True)

    def request(self, kind: type[R]) -> R:
        """Return the operation's request."""
        return kind(**{name: getattr(self, name) for name in self.model_fields_set})


def body_of(kind: type[Request]) -> type[Arguments]:
    """Return the model of the JSON body that makes a request."""
    declared: dict[str, Any] = {}
    for field in fields(kind):
        json_type = _JSON_TYPES[field.metadata.get("converter") or CONVERTERS[field.name]]
        alias = field.name.rstrip("_")
        if field.default is MISSING:
            declared[field.name] = (json_type, Field(alias=alias))
        else:
            declared[field.name] = (json_type | None, Field(field.default, alias=alias))
    return create_model(kind.__name__, __base__=Arguments, **declared)
