"""Read a posted form, so that the route that uses it can be a plain function."""

from typing import Annotated

from fastapi import Depends, Request

from ledger.errors import InvalidInput


async def _fields(request: Request) -> dict[str, str]:
    async with request.form() as form:
        sent = form.multi_items()
    fields = {_valid(name): _valid(value) for name, value in sent if isinstance(value, str)}
    if len(fields) < len(sent):
        raise InvalidInput("The form has a file, or a field twice.", "Go back, and load the page again.")
    return fields


def _valid(text: str) -> str:
    """A browser sends only valid text, but a part of a multipart form can name any encoding."""
    return text.encode(errors="replace").decode()


Fields = Annotated[dict[str, str], Depends(_fields)]
