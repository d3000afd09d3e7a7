"""The list of questions, and the page of one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from ledger.core import limits, names
from ledger.core.access import VISITOR, Actor
from ledger.core.secrecy import is_own_name
from ledger.errors import InvalidInput, OverLimit, TooLate
from ledger.operations import handouts, questions
from ledger.operations.paging import Paging
from ledger.operations.questions import QuestionInFull
from ledger.proof.checkpoint import parse as parse_checkpoints
from ledger.reports.events import COUNTS, LATE, RETRACTED, ForecastRecord, Result
from ledger.server import settings
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages import notices, question_chart, question_words, rendering, standings_boards
from ledger.server.pages.answers import Answer
from ledger.server.pages.posted import Fields
from ledger.server.pages.zones import reader_zone
from ledger.server.site import Site

T = TypeVar("T")

router = APIRouter()


@dataclass(frozen=True)
class _Line:
    """A forecaster on one basis. `main` is the forecast that counts, or else their last, and `others` the rest."""

    main: ForecastRecord
    others: list[ForecastRecord]
    is_own: bool
    result: Result | None
    points: float | None


class _OwnNote(NamedTuple):
    recorded: datetime
    text: str


@router.get("/questions")
async def list_questions(
    request: Request, site: ThisSite, actor: Asker, state: str = "", search: str = "", page: int = 1
) -> Response:
    """List the questions in one state that match a search."""
    search, state = search.strip()[: limits.NAME_LENGTH], state if state in questions.STATES else ""
    arguments = state, search, page, settings.QUESTIONS_IN_A_LIST
    matches = await _shared(site, questions.search, Actor("", actor.role), actor, *arguments)
    listed = await run_in_threadpool(questions.in_brief, site.store, actor, matches.numbers)

    def address(of_state: str) -> str:
        return "/questions?" + urlencode({"state": of_state} | ({"search": search} if search else {}))

    values = {"matches": matches, "questions": listed, "search": search, "address": address}
    return rendering.page(request, "questions.html", words=question_words, **values)


@router.get("/questions/{number}")
async def show_question(request: Request, site: ThisSite, actor: Asker, number: int, page: int = 1) -> Response:
    """Show a question with all that the asker may see of it."""
    full = await run_in_threadpool(questions.in_full, site.store, actor, number)
    if full.question.number != number:
        return RedirectResponse(f"/questions/{full.question.number}", HTTPStatus.SEE_OTHER)
    points = await _shared(site, questions.points, VISITOR, actor, number) if full.record.results else {}
    in_own_units = False
    if points and not full.question.outcomes:
        basis = "live" if any(entrant.basis == "live" for entrant in points) else "history"
        standings = await _shared(site, standings_boards.boards, VISITOR, actor, basis, {})
        in_own_units = any(board.in_own_units for board in standings.boards)
    return await run_in_threadpool(_question_page, request, actor, full, points, page, in_own_units=in_own_units)


@router.get("/questions/{number}/proof")
async def download_proof(site: ThisSite, actor: Asker, number: int, checkpoint: str = "") -> Response:
    """Give a closed question's bundle, proved against the asker's receipts and any checkpoint that they paste."""
    own = await run_in_threadpool(questions.receipt_checkpoints, site.store, actor, number)
    try:
        pasted = parse_checkpoints(checkpoint.encode(errors="replace"), "") if checkpoint else []
    except InvalidInput:
        raise InvalidInput("That is not a checkpoint.", "Go back, and paste all three lines of your receipt.") from None
    wanted = handouts.DownloadRequest(f"@{number}", checkpoint=tuple(map(str, own + pasted)))
    bundle = await site.calculator.run(handouts.zipped_bundle, actor, wanted)
    disposition = f'attachment; filename="question-{number}.zip"'
    return Response(bundle.data, media_type="application/zip", headers={"content-disposition": disposition})


@router.post("/questions/{number}/take-back")
def take_back(request: Request, site: ThisSite, actor: Asker, number: int, form: Fields) -> Response:
    """Retract the forecast that the page showed, so that a second tap cannot take back an earlier one too."""
    write = form.get("write", "")
    if not (write.isascii() and write.isdigit() and len(write) <= 15):
        raise InvalidInput("The form does not say which forecast to take back.", "Open the question again.")
    try:
        questions.take_back(site.store, actor, number, int(write))
    except TooLate:
        raise TooLate("Too late to take that back.", "The question has closed, so your forecast stands.") from None
    remaining = questions.to_answer(site.store, actor, [number])
    if not remaining:
        return notices.redirect(request, "/", "Your forecast was taken back, and the question with it.")
    question = remaining[0]
    stands = f" Your earlier one stands: {question_words.forecast(question.own, question)}." if question.own else ""
    return notices.redirect(request, f"/questions/{number}", f"Your forecast was taken back.{stands}")


async def _shared(site: Site, job: Callable[..., T], anyone: Actor, actor: Actor, *arguments: Any) -> T:
    """Work out an answer that many share. If their queue is full, use the asker's own."""
    try:
        return await site.calculator.run(job, anyone, *arguments)
    except OverLimit:
        if not actor.name:
            raise
        return await site.calculator.run(job, replace(anyone, name=actor.name), *arguments)


def _question_page(
    request: Request, actor: Actor, full: QuestionInFull, points: Mapping[Any, float], page: int, *, in_own_units: bool
) -> Response:
    lines = _lines(full, actor, points)
    paging = Paging.nearest(page, settings.FORECASTERS_ON_A_PAGE, len(lines))
    shown = lines[paging.items]
    charts, chart_hint = question_chart.paths_over_time(full, actor.name, reader_zone(request))
    return rendering.page(
        request,
        "question.html",
        words=question_words,
        full=full,
        answer=Answer.offered(full.question),
        lines=[line for line in lines if line.is_own and line not in shown] + shown,
        own_line=next((line for line in lines if line.is_own), None),
        has_points=bool(points),
        in_own_units=in_own_units,
        paging=paging,
        charts=charts,
        chart_hint=chart_hint,
        notes=_own_notes(full, actor),
        history=[item for item in full.record.history if item.what != "noted"],
    )


def _lines(full: QuestionInFull, actor: Actor, points: Mapping[Any, float]) -> list[_Line]:
    """Return a line for each forecaster and basis: live ones first, then by points, then by name."""
    by_entrant: dict[tuple[str, str], list[ForecastRecord]] = {}
    for forecast in full.record.forecasts:
        by_entrant.setdefault((names.normalize(forecast.forecaster), forecast.basis), []).append(forecast)
    results = {(names.normalize(result.forecaster), result.basis): result for result in full.record.results}
    lines = []
    for entrant, forecasts in sorted(by_entrant.items()):
        main = max(reversed(forecasts), key=lambda one: (one.status == COUNTS, one.status not in (LATE, RETRACTED)))
        others = [forecast for forecast in reversed(forecasts) if forecast is not main]
        is_own = is_own_name(actor, main.forecaster)
        lines.append(_Line(main, others, is_own, results.get(entrant), points.get(entrant)))
    return sorted(
        lines, key=lambda line: (line.main.basis != "live", math.inf if line.points is None else -line.points)
    )


def _own_notes(full: QuestionInFull, actor: Actor) -> list[_OwnNote]:
    """Return the actor's notes that stand, newest first."""
    forecasts = (forecast for forecast in full.record.forecasts if forecast.status != RETRACTED)
    notes = [_OwnNote(one.recorded, one.note) for one in forecasts if is_own_name(actor, one.forecaster)]
    standing = (item for item in full.record.history if not item.retracted)
    notes += [_OwnNote(item.recorded, item.note) for item in standing if is_own_name(actor, item.author)]
    return sorted((note for note in notes if note.text), reverse=True)
