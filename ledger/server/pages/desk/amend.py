"""Change one question, and take back an action."""

from fastapi import APIRouter, Request, Response

from ledger.core.access import Actor
from ledger.core.names import VOID
from ledger.errors import InvalidInput
from ledger.operations import amending, desk, retracting
from ledger.operations.desk import Question
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages import notices
from ledger.server.pages.desk import resolve
from ledger.server.pages.desk.forms import Form, Number, Posted, late_forecasts
from ledger.store.store import Store
from ledger.wording import listed

router = APIRouter()

_SAY_WHY = "Say why. Members can read it in the audit."


@router.get("/questions/{number}")
def question_page(request: Request, site: ThisSite, actor: Asker, number: Number) -> Response:
    """Show what can be done to a question."""
    return _page(site.store, actor, Form(request), desk.question(site.store, actor, number))


@router.post("/questions/{number}")
def amend(request: Request, site: ThisSite, actor: Asker, number: Number, form: Posted) -> Response:
    """Make the change that the form's `action` names."""
    if (change := _CHANGES.get(form["action"])) is None:
        raise InvalidInput("The form does not say what to change.", "Go back, and load the page again.")
    question = desk.question(site.store, actor, number)
    return change(site.store, actor, form, question) or _page(site.store, actor, form, question)


def _page(store: Store, actor: Actor, form: Form, question: Question) -> Response:
    closes = f"{question.closes.astimezone(form.zone.info):%Y-%m-%dT%H:%M}" if question.closes else ""
    present = {"name": question.name, "title": question.title, "closes": closes}
    present[f"outcome-{question.number}"] = "" if question.outcome == VOID else question.outcome
    form.values = present | form.values
    last = desk.last_action(store, actor)
    return form.page("question.html", question=question, last=last if last and question.number in last.events else None)


def _address(question: Question) -> str:
    return f"/organise/questions/{question.number}"


def _done(form: Form, question: Question, write: int | None, words: str) -> Response:
    if write is None:
        return notices.redirect(form.request, _address(question), "Nothing changed: it was so already.", "warning")
    return notices.redirect(form.request, _address(question), words)


# Each change returns its response, or notes a mistake and returns None.


def _move_close(store: Store, actor: Actor, form: Form, question: Question) -> Response | None:
    form.required("closes", "Give the new close. A close can be moved, but not removed.")
    if (closes := form.time("closes")) is None:
        return None
    is_earlier = question.closes is None or closes < question.closes
    if is_earlier and desk.has_passed(store, actor, closes):
        if not form.required("close-reason", f"That time has passed. {_SAY_WHY}"):
            return None
        if asking := form.ask_before_shutting([question], _address(question)):
            return asking
    with form.checking("closes"):
        request = amending.EventRequest(event=question.handle, closes=closes, reason=form["close-reason"])
        receipt = amending.event(store, actor, request)
        return _done(
            form, question, receipt.write, f"Its close is now {form.zone.words(closes)}.{late_forecasts(receipt)}"
        )
    return None


def _reword(store: Store, actor: Actor, form: Form, question: Question) -> Response | None:
    if not form.required("name", "The question cannot be empty."):
        return None
    with form.checking("name"):
        request = amending.EventRequest(
            event=question.handle, rename=form["name"], title=form["title"], reason=form["wording-reason"]
        )
        return _done(form, question, amending.event(store, actor, request).write, "Saved the new wording.")
    return None


def _resolve(store: Store, actor: Actor, form: Form, question: Question) -> Response | None:
    reason = form.required("correction-reason", _SAY_WHY) if form["action"] == "correct" else ""
    result = resolve.read_result(form, question.number, question)
    if result is None or form.mistakes:
        return None
    if asking := form.ask_before_shutting([question], _address(question)):
        return asking
    receipt = resolve.save(store, actor, form, result, reason)
    return _done(form, question, receipt.write, resolve.in_brief(form, receipt)) if receipt else None


def _void(store: Store, actor: Actor, form: Form, question: Question) -> Response | None:
    if not (reason := form.required("void-reason", _SAY_WHY)):
        return None
    if asking := form.ask_before_shutting([question], _address(question)):
        return asking
    with form.checking("void-reason"):
        receipt = amending.void(store, actor, amending.ReasonedRequest(question.handle, reason))
        return _done(form, question, receipt.write, resolve.in_brief(form, receipt))
    return None


def _unresolve(store: Store, actor: Actor, form: Form, question: Question) -> Response | None:
    if not (reason := form.required("unresolve-reason", _SAY_WHY)):
        return None
    with form.checking("unresolve-reason"):
        receipt = amending.unresolve(store, actor, amending.ReasonedRequest(question.handle, reason))
        return _done(form, question, receipt.write, "It is waiting for a result again, and stays shut to forecasts.")
    return None


_CHANGES = {
    "close": _move_close,
    "wording": _reword,
    "resolve": _resolve,
    "correct": _resolve,
    "void": _void,
    "unresolve": _unresolve,
}


@router.get("/take-back/{write}")
def offer_to_take_back(request: Request, site: ThisSite, actor: Asker, write: Number) -> Response:
    """Show what an action did, and ask whether to take it back."""
    return Form(request).page("take_back.html", action=desk.action(site.store, actor, write))


@router.post("/take-back/{write}")
def take_back(request: Request, site: ThisSite, actor: Asker, write: Number, form: Posted) -> Response:
    """Retract a write. It is named by its number, so sending this twice takes back nothing more."""
    action = desk.action(site.store, actor, write)
    with form.checking("reason"):
        receipt = retracting.retract(
            site.store, actor, retracting.RetractRequest(write, form["reason"] or "taken back")
        )
        if receipt.write is None:
            return notices.redirect(request, "/organise", "That action is taken back. Nothing else changed.")
        words = f"Taken back.{late_forecasts(receipt)}"
        if receipt.locked:
            words += f" Still shut to forecasts: {listed((f'“{name}”' for name in receipt.locked), 3)}."
        if kept := max(action.asked - receipt.freed, 0):
            return notices.redirect(request, "/organise", f"{words} {_stay(kept)}", "warning")
        return notices.redirect(request, "/organise", words)
    return form.page("take_back.html", action=action)


def _stay(count: int) -> str:
    if count == 1:
        return "1 question stays, because it has been answered or changed since. Void it if it should not count."
    return (
        f"{count:,} questions stay, because they have been answered or changed since. Void any that should not count."
    )
