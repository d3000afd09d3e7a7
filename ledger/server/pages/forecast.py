"""The forecast page: answer the open questions in one form, and get a receipt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from ledger.core import names
from ledger.core.access import Actor, Right
from ledger.errors import InvalidInput, LedgerError, TooLate
from ledger.operations import questions, record
from ledger.parsing.quantiles import is_range
from ledger.server import settings
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages import answers, notices, question_words, zone_choice
from ledger.server.pages.answers import Answer
from ledger.server.pages.posted import Fields
from ledger.server.pages.rendering import in_words, page
from ledger.server.site import Site

router = APIRouter()
router.include_router(zone_choice.router)

_WRITES = re.compile(r"[0-9]{1,15}(?:-[0-9]{1,15})*")


@dataclass
class _Saving:
    """What became of a form: the writes that hold its answers, and the answers that were too late or were refused."""

    writes: list[int] = field(default_factory=list)
    late: list[Answer] = field(default_factory=list)
    mistaken: list[Answer] = field(default_factory=list)

    def refuse(self, answer: Answer, error: LedgerError) -> None:
        if isinstance(error, TooLate):
            self.late.append(answer)
        else:
            answer.error = in_words(error)
            self.mistaken.append(answer)


@dataclass(frozen=True)
class _NewQuestion:
    """The line that asks a question and forecasts it. `wrong` names the field that `error` is about."""

    question: str = ""
    forecast: str = ""
    due: str = ""
    error: str = ""
    wrong: str = ""


@router.get("/")
def show_round(request: Request, site: ThisSite, actor: Asker, page: int = 1) -> Response:
    """Show the open questions."""
    if not actor.may(Right.FORECAST):
        return RedirectResponse("/standings", HTTPStatus.SEE_OTHER)
    return _round_page(request, site, actor, page, _NewQuestion())


@router.post("/")
def save(request: Request, site: ThisSite, actor: Asker, form: Fields) -> Response:
    """Save what was changed. A mistake saves nothing, but a question that has closed does not hold the others back."""
    actor.require(Right.FORECAST)
    numbers = answers.question_numbers(form)
    if len(numbers) > settings.QUESTIONS_IN_A_FORM:
        raise InvalidInput(f"A form can hold {settings.QUESTIONS_IN_A_FORM} questions.", "Load the page again.")
    typed = [Answer.typed(question, form) for question in questions.to_answer(site.store, actor, numbers)]
    gone = set(numbers) - {answer.question.number for answer in typed}
    saving = _save(site, actor, typed)
    if saving.mistaken:
        shown = [answer for answer in typed if answer not in saving.late]
        values = {"answers": shown, "saving": saving, "round": None}
        return page(request, "forecast.html", HTTPStatus.UNPROCESSABLE_ENTITY, words=question_words, **values)
    if saving.late:
        receipt = questions.receipt(site.store, actor, saving.writes)
        return _receipt_page(request, receipt, HTTPStatus.CONFLICT, saving.late)
    target = f"/receipt?writes={_joined(saving.writes)}" if saving.writes else "/"
    if gone:
        text = "A question on that page was withdrawn meanwhile, so nothing was saved for it."
        return notices.redirect(request, target, text, "warning")
    if saving.writes:
        return RedirectResponse(target, HTTPStatus.SEE_OTHER)
    if any(answer.note for answer in typed):
        return notices.redirect(request, target, "Your note is saved already.")
    return notices.redirect(request, target, "Nothing was changed, so nothing was saved.", "warning")


def _save(site: Site, actor: Actor, typed: Sequence[Answer]) -> _Saving:
    saving, requests, to_add = _Saving(), [], []
    for answer in typed:
        question = answer.question
        try:
            names.free_text(answer.note, "note")
            if answer.has_forecast and question.state == "open":
                requests.append(answer.request())
                to_add.append(answer)
            elif answer.has_forecast and question.own and answer.is_recorded():
                saving.writes.append(question.own.write)  # The form was sent twice, and the first was in time.
            elif answer.has_forecast:
                saving.late.append(answer)
        except InvalidInput as error:
            saving.refuse(answer, error)
    if saving.mistaken:
        return replace(saving, writes=[])
    for answer, added in zip(to_add, record.add_many(site.store, actor, requests), strict=True):
        if isinstance(added, LedgerError):
            saving.refuse(answer, added)
        else:
            saving.writes.append(added.forecast.write)
    for answer in typed:
        if answer.has_note and not answer.has_forecast:
            noted = record.note(site.store, actor, record.NoteRequest(f"@{answer.question.number}", answer.note))
            saving.writes += [noted.write] if noted.write else []
    return saving


@router.post("/new")
def ask_and_forecast(request: Request, site: ThisSite, actor: Asker, form: Fields) -> Response:
    """Add a question with a forecast: a percentage, or a range such as 8..15."""
    actor.require(Right.AMEND)
    new = _NewQuestion(*(form.get(name, "").strip() for name in ("question", "forecast", "due")))
    reading = "question"
    try:
        name = names.required(new.question, "question")
        if names.handle(name) is not None:
            raise InvalidInput("A question needs words, and not only a number.")
        reading = "forecast"
        forecast = _new_forecast(new.forecast)
        reading = "question"
        added = record.add(site.store, actor, record.AddRequest(event=name, probability=forecast, due=new.due or None))
    except TooLate:
        new = replace(new, error="That question was asked before, and has closed. Word this one anew.", wrong=reading)
        return _round_page(request, site, actor, 1, new, HTTPStatus.CONFLICT)
    except InvalidInput as error:
        new = replace(new, error=in_words(error), wrong="due" if "time" in error.code else reading)
        return _round_page(request, site, actor, 1, new, HTTPStatus.UNPROCESSABLE_ENTITY)
    target = f"/receipt?writes={added.forecast.write}"
    if added.write and not added.created:
        return notices.redirect(request, target, "That question was there already, so this answers it.", "warning")
    return RedirectResponse(target, HTTPStatus.SEE_OTHER)


def _new_forecast(text: str) -> str:
    if not text:
        raise InvalidInput("Give your forecast too.", "Write a chance like 70, or a range like 8 to 15.")
    text = text.replace(" to ", "..")
    if not is_range(text):
        return answers.read_percentage(text)
    parts = text.split("..")
    is_well_formed = "..." not in text and len(parts) <= len(answers.RANGE_LEVELS) and all(parts)
    values = [answers.read_number(part) for part in parts] if is_well_formed else []
    if not values or values != sorted(values):
        raise InvalidInput(f"“{text[:40]}” is not a range.", "Write the low end and then the high, like 8 to 15.")
    return "..".join(map(str, values))


@router.get("/receipt")
def show_receipt(request: Request, site: ThisSite, actor: Asker, writes: str = "") -> Response:
    """Show what the ledger holds for some of the asker's writes. The link gives their numbers and nothing else."""
    return _receipt_page(request, _own_receipt(site, actor, writes), HTTPStatus.OK, [])


@router.get("/receipt/checkpoint")
def download_checkpoint(site: ThisSite, actor: Asker, writes: str = "") -> Response:
    """Give a receipt's checkpoint as a file."""
    checkpoint = _own_receipt(site, actor, writes).checkpoint
    disposition = f'attachment; filename="checkpoint-{checkpoint.size}.txt"'
    return PlainTextResponse(str(checkpoint), headers={"content-disposition": disposition})


def _own_receipt(site: Site, actor: Actor, writes: str) -> questions.Receipt:
    numbers = [int(number) for number in writes.split("-")] if _WRITES.fullmatch(writes) else []
    receipt = questions.receipt(site.store, actor, numbers if len(numbers) <= settings.QUESTIONS_IN_A_FORM else [])
    if receipt is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, "You have no such receipt")
    return receipt


def _round_page(
    request: Request, site: Site, actor: Actor, number: int, new: _NewQuestion, status: int = HTTPStatus.OK
) -> Response:
    current = questions.open_round(site.store, actor, number, settings.QUESTIONS_IN_A_FORM)
    offered = [Answer.offered(question) for question in current.questions]
    values: dict[str, Any] = {"round": current, "answers": offered, "new": new, "saving": _Saving()}
    return page(request, "forecast.html", status, words=question_words, **values)


def _receipt_page(request: Request, receipt: questions.Receipt | None, status: int, late: list[Answer]) -> Response:
    writes = _joined([line.write for line in receipt.lines]) if receipt else ""
    return page(request, "receipt.html", status, receipt=receipt, writes=writes, late=late, words=question_words)


def _joined(writes: Sequence[int]) -> str:
    return "-".join(map(str, sorted(set(writes))))
