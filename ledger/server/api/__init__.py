"""The JSON API. Its routes are named after the commands: GET reads, and POST writes."""

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from ledger.server.api import commands, files, reports

# This only describes the scheme. `Gate` reads the token.
_BEARER = HTTPBearer(scheme_name="token", description="The last part of your invitation link.", auto_error=False)

router = APIRouter(prefix="/api", dependencies=[Depends(_BEARER)])
for _module in (commands, reports, files):
    _module.add_routes(router)
