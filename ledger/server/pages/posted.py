"""Read a posted form, so that the route that uses it can be a plain function."""

from typing import Annotated

from fastapi import Depends, Request

from ledger.errors import InvalidInput


async def _fields(request: Request) -> dict[str, str]:
    async with request.form() as form:
        sent = form.multi_items()
    # A browser sends only valid text, but a part of a multipart form can name any encoding.
    fields = {name: value.encode(errors="replace").decode() for name, value in sent if isinstance(value, str)}
    if len(fields) < len(sent):
        raise InvalidInput("The form has a file, or a field twice.", "Load the page again.")
    return fields


Fields = Annotated[dict[str, str], Depends(_fields)]
