"""Fill the pages' templates. All text is escaped."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from ledger import simulated_league
from ledger.core.access import VISITOR, Right
from ledger.errors import LedgerError, Spelling, to_parts
from ledger.render.formats import html
from ledger.server.asking import signed_in, site_of
from ledger.server.pages import notices
from ledger.server.pages.zones import reader_zone


class _PageSpelling(Spelling):
    """Spells an option as a form's field is labelled, and a command by its name."""

    def option(self, name: str, value: object) -> str:
        return f"“{name.rstrip('_').replace('_', ' ')}”"

    def command(self, name: str, arguments: Sequence[object], options: Mapping[str, object]) -> str:
        return f"“{name.rstrip('_')}”"


PAGE = _PageSpelling()

_TEMPLATES = html.environment(ChoiceLoader([PackageLoader("ledger.server"), PackageLoader("ledger.render")]))
_TEMPLATES.filters["spelled"] = PAGE.spell
_TEMPLATES.globals["Right"] = Right


def page(request: Request, template: str, status: int = HTTPStatus.OK, /, **values: Any) -> HTMLResponse:
    """Return a page, with the notice that a redirect left for it.

    Every template also gets the `actor`, the `site`, whether it `is_demo`, the `request`, its `path`, the reader's
    `zone`, and `when`, which shows a time in that zone.
    """
    zone = reader_zone(request)
    shared = {
        "actor": signed_in(request) or VISITOR,
        "site": site_of(request),
        "is_demo": site_of(request).host_name == simulated_league.VIEWER,
        "request": request,
        "path": request.scope["path"],
        "zone": zone,
        "when": zone.when,
        "left_notice": notices.waiting(request),
    }
    response = HTMLResponse(_TEMPLATES.get_template(template).render(shared | values), status)
    notices.forget(request, response)
    return response


def in_words(error: LedgerError) -> str:
    """Return an error's message, and its hint unless that names a command or an option, which a page does not have."""
    has_mention = len(to_parts(error.hint_template)) > 1
    return f"{PAGE.spell(error.message_template)} {'' if has_mention else error.hint}".strip()


def failure_page(request: Request, error: LedgerError, status: int) -> HTMLResponse:
    """Return the page that says why a request failed."""
    return page(request, "failure.html", status, error=error, status=status, title=HTTPStatus(status).phrase)
