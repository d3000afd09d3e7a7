"""What a claim does to its event: creates it, fills in its details, resolves it."""

from ledger.core import commands, names, rules, times
from ledger.core.claims import EventRows
from ledger.core.entries import Change, Declaration, Resolution
from ledger.core.names import VOID, YES_NO
from ledger.core.state import Event
from ledger.errors import InvalidInput, TooLate
from ledger.importing.plan.job import ImportContext
from ledger.wording import listed, quoted

_ALIAS_HINT = "Translate it with --alias {0}=LABEL, or with --alias {0}=void if the event should not be scored."
_SAME_DAY = "a bare date would make that day's live forecast late"


def take(job: ImportContext, claim: EventRows) -> tuple[Event, bool]:
    """The claim's event, and whether the claim calls it by an alias. Details under an alias are those of its past."""
    named = job.state.named(claim.name)
    event = named and job.state.owner(named)
    aliased = event is not named
    outcome = _label(claim, event.outcomes if event else claim.outcomes or YES_NO, new=event is None)
    if event is None:
        event = job.pending.declare(claim.name, claim.outcomes or YES_NO, claim.details)
        job.tally.counts["events"] += 1
    elif not aliased:
        _update(job, event, claim)
    if aliased and outcome == VOID:
        job.leave(event, f"not voided with {claim.name}, which was joined to it")
    elif outcome:
        _resolve(job, event, claim, outcome)
    return event, aliased


def _label(claim: EventRows, outcomes: tuple[str, ...], *, new: bool) -> str:
    if claim.outcome in ("", VOID) or claim.outcome in outcomes:
        return claim.outcome
    try:
        return rules.outcome_label(outcomes, claim.name, claim.outcome)
    except InvalidInput as error:
        if names.is_missing(claim.outcome):
            return ""
        if new and not claim.outcomes:
            error.message_template = (
                f"The ledger has no event {quoted(claim.name)} to resolve as {quoted(claim.outcome)}."
            )
            error.hint_template = "Check the name, or declare the outcomes of new events with --outcomes A,B,C."
        error.hint_template += " " + _ALIAS_HINT.format(claim.outcome[:40])
        raise


def _update(job: ImportContext, event: Event, claim: EventRows) -> None:
    closes = claim.details.closes
    if closes and closes != event.closes and not (event.closes and closes == job.batch.relative_close):
        _move_close(job, event, claim)
    for name, value in claim.details.fields():
        held = event.detail(name)
        if held == value or names.normalize(held) == names.normalize(value):
            continue
        if held:
            job.leave(event, f"{name} stays {quoted(held)}, not {quoted(value)}")
        elif name == "ordered" and not commands.in_order(claim.outcomes, event):
            job.leave(event, f"stays unordered, as it was declared in the order {listed(event.outcomes)}")
        elif not any(isinstance(past, Change) and past.field == name for past in job.state.standing(event)):
            job.pending.change(event, name, value)
            job.tally.changed.append(f"{event.name}: {name} is now {quoted(value)}")


def _move_close(job: ImportContext, event: Event, claim: EventRows) -> None:
    calendar, stated = job.state.calendar, claim.details.closes
    if calendar.earliest(stated) <= event.closes_at <= calendar.latest(stated):
        return
    closes, why = _sparing_that_day(job, event, claim, stated), _SAME_DAY
    if _is_stale(job, event, stated):
        why = "it was moved from that time"
    elif closes:
        try:
            job.pending.change(event, "closes", closes, f"imported from {job.batch.source}")
        except TooLate:
            why = "it has closed"
        else:
            job.tally.changed.append(f"{event.name}: now closes {calendar.show(closes)}")
            return
    job.leave(event, f"close stays {calendar.show(event.closes) or 'unset'}, not {calendar.show(stated)} ({why})")


def _is_stale(job: ImportContext, event: Event, stated: str) -> bool:
    """Whether a time is one that the event had before a person last moved its close."""
    calendar, had = job.state.calendar, []
    by_hand = False
    for entry in job.state.standing(event):
        if isinstance(entry, Declaration):
            had.append(entry.closes)
        elif isinstance(entry, Change) and entry.field == "closes":
            had.append(entry.value)
            by_hand = entry.write.command != "import"
    return by_hand and any(
        calendar.earliest(stated) <= calendar.earliest(past) <= calendar.latest(stated) for past in had
    )


def _sparing_that_day(job: ImportContext, event: Event, claim: EventRows, stated: str) -> str:
    """A stated time, unless it is a bare date that would make that day's live forecast late.

    Then it is dropped; or, if there may be forecasts from later days to cut off, it becomes the day's end.
    """
    if not rules.same_day_forecast(job.state, event, stated):
        return stated
    end = job.state.calendar.latest(stated)
    later = claim.offers or any(job.state.made(held) > end for held in event.forecasts)
    return times.format_instant(end) if later and end < job.now else ""


def _resolve(job: ImportContext, event: Event, claim: EventRows, outcome: str) -> None:
    known, standing, counts = claim.known, event.resolution, job.tally.counts
    if known and (known == event.known or (standing and _is_implied(job, event, known))):
        known = ""
    elif known and not (known := _sparing_that_day(job, event, claim, known)):
        job.leave(event, f"known time not set to {claim.known} ({_SAME_DAY})")
    if standing and standing.outcome == outcome:
        counts["outcomes_unchanged"] += 1
        if known and event.known:
            job.leave(event, f"known time stays {job.state.calendar.show(event.known)}")
        elif known:
            job.pending.resolve(event, outcome, standing.live, known, "known time filled in by an import")
            job.tally.changed.append(f"{event.name}: known {job.state.calendar.show(known)}")
    elif event.lock and any(isinstance(e, Resolution) and e.outcome == outcome for e in job.state.standing(event)):
        counts["outcomes_unchanged"] += 1
        job.leave(event, f"stays {standing.outcome if standing else 'unresolved'}, not {outcome} (it was corrected)")
    elif standing:
        raise rules.needs_correction(job.state, event, outcome, "")
    else:
        job.pending.resolve(event, outcome, not job.history, known, note=claim.note)
        counts["voided" if outcome == VOID else "resolved"] += 1
        job.tally.results.append(event)


def _is_implied(job: ImportContext, event: Event, known: str) -> bool:
    """Whether a stated known time adds nothing to what the ledger holds."""
    calendar = job.state.calendar
    if event.known:
        return calendar.earliest(known) <= event.known_at <= calendar.latest(known)
    return calendar.earliest(known) >= event.resolved_at
