"""Ask one question, or paste a round of them."""

from fastapi import APIRouter, Request, Response

from ledger.core import names
from ledger.errors import InvalidInput
from ledger.importing import pasted
from ledger.operations import rounds
from ledger.operations.receipts import Asked
from ledger.operations.rounds import NewQuestion, Round, RoundRequest
from ledger.parsing.values import read_tags, split_list
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages import notices
from ledger.server.pages.desk.forms import Form, Posted
from ledger.wording import counted

router = APIRouter()


@router.get("/ask")
def ask_page(request: Request) -> Response:
    """Show the form for one question."""
    return Form(request, {"kind": "yes-no"}).page("ask.html")


@router.post("/ask")
def ask(request: Request, site: ThisSite, actor: Asker, form: Posted) -> Response:
    """Ask a question that is new."""
    question = _read_question(form)
    if not form.mistakes:
        with form.checking("question", {"past_close": "closes", "other_kind": "rolling"}):
            receipt = rounds.ask_new(site.store, actor, question)
            is_doubtful = receipt is not None and bool(receipt.similar or receipt.changes)
            return notices.redirect(
                request, "/organise", _asked(form, question, receipt), "warning" if is_doubtful else "good"
            )
    return form.page("ask.html")


def _read_question(form: Form) -> NewQuestion:
    name = form.required("question", "Type the question.")
    if not form["no-close"]:
        form.required("closes", "Say when forecasting stops. Everyone's forecasts stay hidden until then.")
    elif form["closes"]:
        form.mistakes["no-close"] = InvalidInput("The question has a close too.", "Clear the close, or untick this.")
    outcomes: tuple[str, ...] = names.YES_NO
    with form.checking("outcomes"):
        if form["kind"] == "several":
            outcomes = rounds.checked_outcomes(pasted.read_labels(form["outcomes"]))
        elif form["kind"] == "number":
            outcomes = ()
        elif form["kind"] != "yes-no":
            form.mistakes["kind"] = InvalidInput("Choose a kind of answer.")
    return NewQuestion(
        name=name,
        closes=form.time("closes"),
        outcomes=outcomes,
        ordered=bool(form["ordered"]) and len(outcomes) > 2,
        unit="" if outcomes else _tidy(form, "unit"),
        series=_tidy(form, "series"),
        tags=_tags(form),
        rolling=bool(form["rolling"]),
    )


def _asked(form: Form, question: NewQuestion, receipt: Asked | None) -> str:
    closes = f"It closes {form.zone.words(question.closes)}." if question.closes else "It is open until you resolve it."
    if receipt is None:
        return f"“{question.name}” is asked already, just like this. {closes}"
    if receipt.changes:
        return f"Someone asked “{receipt.event}” at the same moment, and it now has your details. {closes}"
    similar = f" It is much like “{receipt.similar[0].name}”, which is open too." if receipt.similar else ""
    return f"Asked “{receipt.event}”. {closes}{similar}"


@router.get("/round")
def round_page(request: Request) -> Response:
    """Show the form for a round."""
    return Form(request).page("round.html", round=None)


@router.post("/round")
def paste_round(request: Request, site: ThisSite, actor: Asker, form: Posted) -> Response:
    """Show how a round is understood. Once the form says that this was `checked`, ask it."""
    form.required("questions", "Paste or type the questions.")
    pasted_round = RoundRequest(
        text=form.values.get("questions", ""),
        zone=form.zone.info,
        closes=form.time("closes"),
        outcomes=_tidy(form, "outcomes"),
        ordered=bool(form["ordered"]),
        series=_tidy(form, "series"),
        tags=_tags(form),
    )
    understood = None
    if not form.mistakes:
        with form.checking("questions"):
            understood = (rounds.ask_round if form["checked"] else rounds.preview)(site.store, actor, pasted_round)
    if understood and understood.problems:
        understood = _note_problems(form, understood)
    elif understood and form["checked"]:
        return notices.redirect(request, "/organise", _round_asked(understood))
    return form.page("round.html", round=understood)


def _note_problems(form: Form, understood: Round) -> Round | None:
    """Note a round's problems as mistakes. Return the round, unless all that it lacks is a close."""
    codes = [line.problem.code for line in understood.lines if line.problem]
    if "no_close" in codes:
        form.mistakes["closes"] = InvalidInput("Say when forecasting stops.")
    if set(codes) == {"no_close"}:
        return None
    form.mistakes["questions"] = InvalidInput(f"{counted(len(codes), 'line')} cannot be asked yet.")
    return understood


def _round_asked(understood: Round) -> str:
    if not understood.new:
        return "These questions are asked already, just like this."
    repeats = len(understood.lines) - len(understood.new)
    return f"Asked {counted(len(understood.new), 'question')}." + (
        f" {repeats} had been asked already." if repeats else ""
    )


def _tidy(form: Form, field: str) -> str:
    with form.checking(field):
        return names.tidy(form[field], field)
    return ""


def _tags(form: Form) -> names.Tags:
    with form.checking("tags"):
        return tuple(
            (key, value) for key, value in read_tags([tag for tag in split_list(_tidy(form, "tags")) if tag]) if value
        )
    return ()
