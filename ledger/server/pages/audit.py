"""What was set aside or changed after the fact, and who wrote what lately. Every member may read it."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from ledger.core.access import Actor, Right
from ledger.render.formats.html import Folded, Section, split_at_headings
from ledger.server.asking import Asker, ThisSite
from ledger.server.pages.rendering import page
from ledger.store.store import Store
from ledger.wording import counted, listed

router = APIRouter()

_WRITES = 500
_LINES = 50
_REASON_CHARACTERS = 300
_VERBS = {
    "ask": "asked",
    "add": "forecast",
    "resolve": "resolved",
    "void": "voided",
    "unresolve": "withdrew the result of",
    "event": "changed",
    "note": "made a private note on",
}
_IMPORTED = {"events": "question", "forecasts": "forecast", "resolutions": "result", "changes": "change"}


@dataclass(frozen=True)
class Activity:
    """A write, or a run of forecasts, in words. `writes` has their numbers, and `recorded` is the time of the last."""

    writes: str
    recorded: datetime
    who: str
    what: str
    reason: str = ""
    is_retracted: bool = False


@dataclass(frozen=True)
class Audit:
    """The parts of the page."""

    report: list[Section]
    activity: list[Activity]


@router.get("/audit")
async def audit_page(request: Request, site: ThisSite, actor: Asker) -> Response:
    """Show the audit report and the latest writes."""
    actor.require(Right.READ_OPEN)
    audit = await site.calculator.run(_audit, actor)
    return await run_in_threadpool(page, request, "audit.html", audit=audit)


def _audit(store: Store, actor: Actor) -> Audit:
    from ledger.operations import inspect, report
    from ledger.render.views import audit
    from ledger.reports.audit_table import audit_report
    from ledger.server.pages.rewording import Rewording

    writes = inspect.log(store, actor, inspect.LogRequest(_WRITES)).to_dict("records")
    dataset = report.load_dataset(store, actor)
    findings = audit_report(report.report_of(dataset, report.AuditRequest()))
    blocks = Rewording(dataset).blocks(audit.document(findings).blocks())
    activity: list[Activity] = []
    for are_forecasts, group in groupby(writes, _is_plain_forecast):
        run = list(group)
        activity += [_forecasts(run)] if are_forecasts and len(run) > 1 else map(_activity, run)
    return Audit(_findings_first(split_at_headings(blocks)), activity[:_LINES])


def _findings_first(sections: list[Section]) -> list[Section]:
    """Fold away the scores that come between the report's first sentence and its findings."""
    opening, *findings = sections
    lead, *scores = opening.blocks
    if not findings or not scores:
        return sections
    return [replace(opening, blocks=[lead, Folded("What they could do to the scores", scores)]), *findings]


def _is_plain_forecast(write: dict[Any, Any]) -> bool:
    return write["command"] == "add" and not (write["events"] or write["changes"] or write["retracted"])


def _forecasts(run: list[dict[Any, Any]]) -> Activity:
    who = listed(dict.fromkeys(write["author"] or "someone" for write in run), 4)
    writes = f"{run[-1]['write']}–{run[0]['write']}"
    return Activity(writes, run[0]["recorded"].to_pydatetime(), who, f"made {len(run):,} forecasts")


def _activity(write: dict[Any, Any]) -> Activity:
    """Describe a row of the log. Its source is left out, since it can be a path on the server."""
    if write["command"] == "init":
        what = "started the ledger"
    elif write["command"] == "retract":
        what = f"took back no. {write['retracts']}"
    elif write["command"] == "import":
        what = "added " + ", ".join(counted(write[kind], noun) for kind, noun in _IMPORTED.items() if write[kind])
    else:
        what = f"{_VERBS.get(write['command'], 'wrote on')} “{write['event']}”"
    # An import gives its file as the reason for a change.
    reason = "" if write["source"] and write["reason"].startswith("imported from ") else write["reason"]
    recorded, who = write["recorded"].to_pydatetime(), write["author"] or "someone"
    return Activity(str(write["write"]), recorded, who, what, reason[:_REASON_CHARACTERS], bool(write["retracted"]))
