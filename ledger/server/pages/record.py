"""My record: the season report with its filters, and the forecasts behind each of its figures."""

from http import HTTPStatus
from importlib import resources
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from ledger.server.asking import Asker, ThisSite
from ledger.server.pages import record_contents
from ledger.server.pages.record_contents import LIST_PATH, subset_query
from ledger.server.pages.record_filters import Filters
from ledger.server.pages.rendering import page

router = APIRouter()

Order = Literal["date", "-date", "error", "-error", "title", "-title"]


@router.get("/record")
async def record(request: Request, site: ThisSite, actor: Asker) -> Response:
    """Show the report under the filters in the address, or the form with what is wrong in them."""
    contents = await site.calculator.run(record_contents.record, actor, Filters.from_query(request.query_params))
    error = contents.error
    field = contents.filters.field_at_fault(error) if error else None
    status = HTTPStatus.UNPROCESSABLE_ENTITY if error else HTTPStatus.OK
    return page(request, "record.html", status, record=contents, field_at_fault=field)


@router.get(LIST_PATH)
async def forecasts(
    request: Request,
    site: ThisSite,
    actor: Asker,
    of_forecaster: str,
    of_basis: str,
    of_metric: str | None = None,
    of_against: str | None = None,
    of_group: Annotated[list[str] | None, Query()] = None,
    of_outcome: str | None = None,
    of_bin: Annotated[int, Query(ge=0, le=9)] | None = None,
    of_repeat: Annotated[int, Query(ge=0)] = 0,
    order: Order = "-date",
    number: Annotated[int, Query(alias="page", ge=1)] = 1,
) -> Response:
    """List the forecasts that one figure of the report counts. The `of_` fields are those of its `Subset`."""
    filters = Filters.from_query(request.query_params)
    subset = {
        "forecaster": of_forecaster,
        "basis": of_basis,
        "metric": of_metric,
        "against": of_against,
        "group": tuple(of_group) if of_group else None,
        "outcome": of_outcome,
        "bin": of_bin,
        "repeat": of_repeat,
    }
    listing = await site.calculator.run(record_contents.forecast_list, actor, filters, subset, order, number)
    return page(
        request,
        "record_forecasts.html",
        listing=listing,
        subset=subset,
        filters=filters,
        order=order,
        address=filters.address(LIST_PATH, **subset_query(subset)),
    )


@router.get("/static/report/page.css")
def report_style(actor: Asker) -> Response:
    """Serve the style sheet of the stand-alone report."""
    return _report_file("page.css", "text/css")


@router.get("/static/report/page.js")
def report_script(actor: Asker) -> Response:
    """Serve the script of the stand-alone report."""
    return _report_file("page.js", "text/javascript")


def _report_file(name: str, media_type: str) -> Response:
    return Response((resources.files("ledger.render") / "templates" / name).read_bytes(), media_type=media_type)
