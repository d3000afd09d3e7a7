"""The JSON API."""

import orjson
from fastapi import APIRouter, Response

from ledger.operations import record
from ledger.server.api.arguments import body_of
from ledger.server.asking import Asker, ThisSite

router = APIRouter(prefix="/api")
_AddBody = body_of(record.AddRequest)


@router.post("/add")
def add(site: ThisSite, actor: Asker, body: _AddBody) -> Response:  # type: ignore[valid-type]
    """Record a live forecast."""
    receipt = record.add(site.store, actor, body.request(record.AddRequest))  # type: ignore[attr-defined]
    return Response(orjson.dumps(receipt, option=orjson.OPT_NON_STR_KEYS), media_type="application/json")
