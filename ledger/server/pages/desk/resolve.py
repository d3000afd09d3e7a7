"""The desk's front page, where the questions that are due get their results."""

import re
from datetime import datetime
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from ledger.core.access import Actor
from ledger.core.names import VOID
from ledger.errors import InvalidInput
from ledger.operations import amending, desk
from ledger.operations.desk import Question
from ledger.operations.receipts import Updated
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages import notices
from ledger.server.pages.desk.forms import LARGEST_NUMBER, Form, Posted, late_forecasts
from ledger.store.store import Store
from ledger.wording import counted

router = APIRouter()

_RESULT_FIELD = re.compile(r"(?:outcome|known|void)-(?P<number>[1-9][0-9]{0,14})")
_NAMED_IN_A_NOTICE = 3

Below = Annotated[int | None, Query(ge=1, le=LARGEST_NUMBER)]


class Result(NamedTuple):
    """What a form says of a question, in the fields that end in `number`: an outcome, or a reason to void it."""

    number: int
    question: Question
    outcome: str
    known: datetime | None
    void_reason: str


@router.get("")
def front_page(request: Request, site: ThisSite, actor: Asker, due: Below = None, waiting: Below = None) -> Response:
    """Show what is due, and the other questions. `due` and `waiting` ask for a list's older pages."""
    overview = desk.desk(site.store, actor, due_below=due, waiting_below=waiting)
    due_questions = {question.number: question for question in overview.due.questions}
    return Form(request).page("front.html", desk=overview, due=due_questions, is_older=bool(due or waiting))


@router.post("")
def save_results(request: Request, site: ThisSite, actor: Asker, form: Posted) -> Response:
    """Record each result that was given as a write of its own, and show again those that were refused."""
    fields = (_RESULT_FIELD.fullmatch(field) for field in form.values if form[field])
    numbers = sorted({int(field["number"]) for field in fields if field})
    if not numbers:
        return notices.redirect(request, "/organise", "Nothing was saved: no result was chosen.", "warning")
    if len(numbers) > desk.PAGE_SIZE:
        raise InvalidInput(f"The form has {len(numbers):,} results; the limit is {desk.PAGE_SIZE} at a time.")
    questions = desk.questions(site.store, actor, numbers)
    results = [result for number, question in questions.items() if (result := read_result(form, number, question))]
    if asking := form.ask_before_shutting([result.question for result in results], "/organise"):
        return asking
    saved = {result.number: receipt for result in results if (receipt := save(site.store, actor, form, result))}
    done = [in_brief(form, receipt) for receipt in saved.values()]
    if len(done) > _NAMED_IN_A_NOTICE:
        with_late = (in_brief(form, receipt) for receipt in saved.values() if receipt.late)
        done = [f"Saved {counted(len(saved), 'result')}.", *with_late]
    if gone := len(numbers) - len(questions):
        done.append(f"{counted(gone, 'question')} had been taken back, and got no result.")
    if form.mistakes:
        refused = {number: question for number, question in questions.items() if number not in saved}
        return form.page("refused.html", done=done, due=refused)
    return notices.redirect(request, "/organise", " ".join(done), "warning" if gone else "good")


def read_result(form: Form, number: int, question: Question) -> Result | None:
    """Return what a form says of a question, unless that is a mistake."""
    outcome, void_reason, known = form[f"outcome-{number}"], form[f"void-{number}"], form.time(f"known-{number}")
    if outcome and void_reason:
        error = InvalidInput("This has both a result and a reason to void it.", "Clear one of them.")
        form.mistakes[f"void-{number}"] = error
    elif not (outcome or void_reason):
        form.mistakes[f"outcome-{number}"] = InvalidInput("Give the result.")
    elif f"known-{number}" not in form.mistakes:
        return Result(number, question, outcome, known, void_reason)
    return None


def save(store: Store, actor: Actor, form: Form, result: Result, correction_reason: str = "") -> Updated | None:
    """Record a result. If it is refused, note the mistake."""
    number, question = result.number, result.question
    field = f"void-{number}" if result.void_reason else f"outcome-{number}"
    with form.checking(field, {"time_in_the_future": f"known-{number}"}):
        if not result.void_reason:
            request = amending.ResolveRequest(
                question.handle, result.outcome, result.known, correct=bool(correction_reason), reason=correction_reason
            )
            return amending.resolve(store, actor, request)
        if question.outcome not in ("", VOID):
            raise InvalidInput(f"It was resolved as {question.outcome} meanwhile.", "Use Change to void it even so.")
        return amending.void(store, actor, amending.ReasonedRequest(question.handle, result.void_reason))
    return None


def in_brief(form: Form, receipt: Updated) -> str:
    """Say what became of a question that was resolved or voided."""
    event = receipt.event
    if event.state == VOID:
        return f"Voided “{event.title or event.name}”."
    known = f" It was known {form.zone.words(receipt.times['known'])}." if "known" in receipt.times else ""
    outcome = f"{event.outcome} {event.unit}".strip()
    return f"Resolved “{event.title or event.name}” as {outcome}.{known}{late_forecasts(receipt)}"
