"""The routes that take and give files: `import` and `bundle`. No name that is sent is ever used as a path."""

from http import HTTPStatus
from typing import Any, Literal

import orjson
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from ledger.core import limits
from ledger.core.access import Actor
from ledger.errors import InvalidInput
from ledger.importing import layout, unpacked_size
from ledger.importing.readers.content import Content
from ledger.importing.sources import Upload
from ledger.operations import handouts
from ledger.operations.import_files import ImportOptions, import_files, require_importing
from ledger.operations.receipts import Imported
from ledger.remote import wire
from ledger.server import settings
from ledger.server.api import routing, schemas
from ledger.server.api.arguments import Arguments, Kind
from ledger.server.site import Site
from ledger.wording import listed, quoted

_BuiltIn: Any = Literal[tuple(layout.BUILT_IN)]
_IMPORT = Arguments(
    ImportOptions, {"layout": Kind(_BuiltIn, _BuiltIn, f"{listed(layout.BUILT_IN)}; send any other as layout_file")}
)
_BUNDLE = Arguments(handouts.DownloadRequest)
_FILE = {"type": "string", "format": "binary"}
_FORM = {
    "file": {"type": "array", "items": _FILE, "description": "CSV, xlsx, Parquet, JSON or JSON Lines."},
    "layout_file": {**_FILE, "description": "A layout in TOML."},
    "options": {"type": "string", "description": "A JSON object of arguments, for those too long for the query."},
}
_IMPORTERS = CapacityLimiter(settings.IMPORTS_AT_ONCE)
_FORM_HINT = "Send multipart/form-data, with each table as a part named file."


def add_routes(router: APIRouter) -> None:
    """Serve `import` and `bundle`."""

    async def import_(request: Request, site: Site, actor: Actor) -> Response:
        """Import forecasts and outcomes from files, as one all-or-nothing write. A repeat changes nothing."""
        given = _IMPORT.from_query(request.query_params)
        require_importing(actor, history=given.get("history", False))
        form = await _whole_form(request)
        try:
            return await to_thread.run_sync(
                routing.answered, site, lambda: _import(site, actor, given, form), limiter=_IMPORTERS
            )
        finally:
            await form.close()

    form = {"multipart/form-data": {"schema": {"type": "object", "properties": _FORM, "required": ["file"]}}}
    imported = {"model": schemas.answer(Imported)}
    routing.add_route(
        router,
        "POST",
        "import",
        import_,
        about=import_,
        takes=_IMPORT,
        answer=imported,
        body=form,
        max_body_size=settings.UPLOAD_BYTES,
    )
    zipped: dict[str, Any] = {"content": {"application/zip": {}}}
    routing.add_route(router, "GET", "bundle", _bundle, about=_bundle, takes=_BUNDLE, answer=zipped)


async def _whole_form(request: Request) -> FormData:
    try:
        return await request.form(
            max_files=settings.FORM_FIELDS, max_fields=len(_FORM), max_part_size=settings.BODY_BYTES
        )
    except (HTTPException, ValueError, LookupError) as error:
        if isinstance(error, HTTPException) and error.status_code != HTTPStatus.BAD_REQUEST:
            raise
        reason = str(getattr(error, "detail", error)).rstrip(".")
        raise InvalidInput(f"The upload cannot be read: {reason}.", _FORM_HINT, code="malformed") from None


def _import(site: Site, actor: Actor, given: dict[str, Any], form: FormData) -> Imported:
    uploads = []
    for field, part in form.multi_items():
        if field == "options" and isinstance(part, str):
            given = given | _IMPORT.from_json(part)
        elif field == "file" and isinstance(part, UploadFile):
            uploads.append(Upload(_name(part), Content(part.file), part.content_type == wire.DATAFRAME_TYPE))
        elif field == "layout_file" and isinstance(part, UploadFile):
            given = given | {"layout": layout.LayoutFile(_name(part), part.file.read(limits.SMALL_FILE_BYTES + 1))}
        else:
            hint = f"{_FORM_HINT} Options go in the query string."
            raise InvalidInput(f"The upload's part {quoted(field)} is not understood.", hint, code="malformed")
    request = ImportOptions(tuple(uploads), **given)
    unpacked_size.check(uploads)
    return import_files(site.store, actor, request)


def _name(part: UploadFile) -> str:
    return (part.filename or "the upload").encode(errors="replace").decode()[-limits.NAME_LENGTH :]


async def _bundle(request: Request, site: Site, actor: Actor) -> Response:
    """A closed event's record as a ZIP that can be verified offline, or the whole record if none of it is hidden.

    With `event`, give the `checkpoint` of your receipt, as `ledger/ID SIZE ROOT`, to have it proved against that too.
    """
    asked = _BUNDLE.request(**_BUNDLE.from_query(request.query_params))
    summary = (await routing.calculated(request, actor, asked, handouts.zipped_bundle))._asdict()
    data = summary.pop("data")
    headers = {
        "Content-Disposition": 'attachment; filename="bundle.zip"',
        wire.BUNDLE_HEADER: orjson.dumps(summary).decode(),
    }
    return Response(data, media_type="application/zip", headers=headers)
