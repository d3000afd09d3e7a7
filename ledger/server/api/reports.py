"""The routes that give reports, as the JSON of `--format json`, and the record from which a client makes its own."""

import gzip
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response
from pydantic import create_model

from ledger.analysis.options import ReportOptions
from ledger.core.access import Actor
from ledger.operations import handouts, report
from ledger.server.api import routing, schemas
from ledger.server.api.arguments import Arguments, Kind
from ledger.server.site import Site
from ledger.store.store import Store


class _Report(NamedTuple):
    """An operation with its request, the module of `render/views` that lays it out, and the shape of its JSON."""

    operation: Callable[..., Any]
    request: type[ReportOptions]
    view: str
    tables: str
    fields: dict[str, Any]


_HEADLINE = {"headline": str}
_SKILL_TABLES = "scores groups spread forecasters sides differences numbers coverage"
_RANKING = {
    **_HEADLINE,
    "lead": dict[str, Any] | None,
    "ranked_by": str,
    "min_events": int | None,
    "missing": str | None,
}
_REPORTS = {
    "report": _Report(report.report, report.SkillRequest, "skill", _SKILL_TABLES, _HEADLINE),
    "compare": _Report(handouts.compare, handouts.CompareRequest, "skill", _SKILL_TABLES, _HEADLINE),
    "rank": _Report(report.rank, report.RankRequest, "ranking", "ranking", _RANKING),
    "calibration": _Report(
        report.calibration, report.GroupedRequest, "calibration", "bins decomposition tests coverage", {}
    ),
    "accuracy": _Report(
        report.accuracy, report.AccuracyRequest, "accuracy", "summary classes confusion thresholds unresolved", {}
    ),
    "misses": _Report(report.misses, report.MissesRequest, "losses", "misses", {}),
    "losses": _Report(report.losses, ReportOptions, "losses", "losses", {}),
    "forecasts": _Report(report.forecasts, ReportOptions, "forecasts", "forecasts", {}),
    "check": _Report(report.check, report.CheckRequest, "check", "scores", {"ok": bool, "failures": list[str]}),
    "audit": _Report(report.audit, report.AuditRequest, "audit", "audit scores", _HEADLINE),
}
_RECORD = Arguments(handouts.RecordRequest)
_BINARY = "application/octet-stream"


def add_routes(router: APIRouter) -> None:
    """Serve every report, and the visible record."""
    for name in _REPORTS:
        _add_route(router, name)
    answer: dict[str, Any] = {"content": {_BINARY: {}}}
    routing.add_route(router, "GET", "record", _record, about=_record, takes=_RECORD, answer=answer)


def _add_route(router: APIRouter, name: str) -> None:
    served = _REPORTS[name]
    takes = Arguments(served.request, {"missing": Kind(str, str, "the word uniform")})

    async def handle(request: Request, site: Site, actor: Actor) -> Response:
        asked = takes.request(**takes.from_query(request.query_params))
        return routing.json_response(await routing.calculated(request, actor, asked, _json, name))

    types = served.fields | dict.fromkeys(served.tables.split(), schemas.Rows)
    declared: dict[str, Any] = {field: (kind, ...) for field, kind in types.items()}
    answer = {"model": create_model(f"{name.title()}Answer", __base__=schemas.ReportMeta, **declared)}
    routing.add_route(router, "GET", name, handle, about=served.operation, takes=takes, answer=answer)


def _json(store: Store, actor: Actor, request: ReportOptions, name: str) -> bytes:
    served = _REPORTS[name]
    result = handouts.permitted_report(store, actor, served.operation, request)
    # Views import pandas, which the server's own process does without.
    view = import_module(f"ledger.render.views.{served.view}")
    text: str = (view.document(result, name) if served.view == "losses" else view.document(result)).render("json")
    return text.encode()


async def _record(request: Request, site: Site, actor: Actor) -> Response:
    """All that you may see of the ledger, from which this version's client makes reports. Its format will change."""
    asked = _RECORD.request(**_RECORD.from_query(request.query_params))
    is_gzipped = "gzip" in request.headers.get("accept-encoding", "")
    body = await routing.calculated(request, actor, asked, _record_bytes, is_gzipped)
    return Response(body, media_type=_BINARY, headers={"Content-Encoding": "gzip"} if is_gzipped else {})


def _record_bytes(store: Store, actor: Actor, request: handouts.RecordRequest, is_gzipped: bool) -> bytes:
    data = handouts.visible_record(store, actor, request)
    return gzip.compress(data, compresslevel=1) if is_gzipped else data
