"""Invite people, replace their links, and revoke them. Only the answer to the POST that made a secret holds it."""

from collections.abc import Sequence
from typing import Annotated

import segno
from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from ledger.core.access import INVITED_ROLES, Actor
from ledger.core.secrecy import is_own_name
from ledger.errors import InvalidInput
from ledger.importing import pasted
from ledger.operations import members, roster
from ledger.operations.members import Invited, InviteRequest, RevokeRequest
from ledger.operations.paging import Paging
from ledger.operations.roster import Link
from ledger.parsing.addresses import is_loopback
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages import notices
from ledger.server.pages.desk.forms import Form, Posted
from ledger.server.site import Site

router = APIRouter(prefix="/people")

_PEOPLE_ON_A_PAGE = 100


@router.get("")
async def people_page(
    request: Request, site: ThisSite, actor: Asker, page: Annotated[int, Query(ge=1)] = 1
) -> Response:
    """List the members, with how many of the open questions each has answered."""
    turnout = await site.calculator.run(roster.turnout, actor)
    everyone = await run_in_threadpool(members.members, site.store, actor)
    paging = Paging.nearest(page, _PEOPLE_ON_A_PAGE, len(everyone))
    return await run_in_threadpool(
        Form(request, {"role": "member"}).page,
        "people.html",
        people=everyone[paging.items],
        paging=paging,
        turnout=turnout,
        is_local=_is_local(site),
    )


@router.post("")
def invite(site: ThisSite, actor: Asker, form: Posted) -> Response:
    """Invite those who have no link, and show their links. Sent again, this replaces none of them."""
    with form.checking("names"):
        people = pasted.read_names(form["names"])
        return _links(site, form, roster.invite_new(site.store, actor, people, _role(form), str(site.settings.address)))
    return form.page("people.html", people=(), is_local=_is_local(site))


@router.get("/replace")
def offer_to_replace(request: Request, site: ThisSite, actor: Asker, name: str = "") -> Response:
    """Say what follows from replacing someone's link."""
    return _ask_first(request, site, actor, name, "replace.html")


@router.post("/replace")
def replace(site: ThisSite, actor: Asker, form: Posted) -> Response:
    """Replace the link that the form names, and show the new one."""
    request = InviteRequest(form["name"], _role(form), str(site.settings.address))
    return _links(site, form, [roster.replace_link(site.store, actor, request, _link_number(form))])


@router.get("/revoke")
def offer_to_revoke(request: Request, site: ThisSite, actor: Asker, name: str = "") -> Response:
    """Say what follows from revoking someone."""
    return _ask_first(request, site, actor, name, "revoke.html")


@router.post("/revoke")
def revoke(request: Request, site: ThisSite, actor: Asker, form: Posted) -> Response:
    """End someone's link."""
    name = members.revoke(site.store, actor, RevokeRequest(form["name"])).name
    return notices.redirect(request, "/organise/people", f"{name} can no longer sign in. Their forecasts stay.")


def _ask_first(request: Request, site: Site, actor: Actor, name: str, template: str) -> Response:
    link = roster.link_of(site.store, actor, name)
    return Form(request, {"role": link.role}).page(template, link=link, is_own=is_own_name(actor, link.name))


def _role(form: Form) -> str:
    if form["role"] not in INVITED_ROLES:
        raise InvalidInput("Choose member or organiser.")
    return form["role"]


def _link_number(form: Form) -> int:
    try:
        return int(form["link"])
    except ValueError:
        raise InvalidInput("The form does not say which link to replace.", "Go back, and load it again.") from None


def _links(site: Site, form: Form, results: Sequence[Invited | Link]) -> Response:
    return form.page(
        "links.html",
        invited=[result for result in results if isinstance(result, Invited)],
        kept=[result for result in results if isinstance(result, Link)],
        qr_code=_qr_code,
        is_local=_is_local(site),
    )


def _qr_code(link: str) -> str:
    """Return an image's data address. It is black on white in the dark too, which every scanner reads."""
    return str(segno.make_qr(link).svg_data_uri(light="#fff", omitsize=True))


def _is_local(site: Site) -> bool:
    return is_loopback(site.settings.address.host.strip("[]"))
