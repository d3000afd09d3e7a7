"""Apply a file's rows to their event: create it, fill in its details, resolve it."""

from ledger.core import names
from ledger.core.kinds import KINDS
from ledger.core.names import VOID, YES_NO
from ledger.core.state import Event
from ledger.errors import InvalidInput, option
from ledger.importing.plan.job import ImportContext
from ledger.importing.rows import EventRows
from ledger.wording import quoted


def import_event(job: ImportContext, rows: EventRows) -> tuple[Event, bool]:
    """Return the rows' event, and whether they call it by the name of an event that was joined to it."""
    named = job.state.named(rows.name)
    event = named and job.state.owner(named)
    by_alias, more_forecasts, counts = event is not named, bool(rows.offers), job.tally.counts
    outcome = _stored_outcome(rows, event)
    if event is None:
        event = job.pending.declare(rows.name, rows.outcomes or YES_NO, rows.details)
        counts["events"] += 1
    else:
        job.updater.amend(
            event,
            rows.details,
            f"imported from {job.batch.source}",
            labels=rows.outcomes,
            relative_close=rows.details.closes == job.batch.relative_close,
            by_alias=by_alias,
            more_forecasts=more_forecasts,
        )
    if not outcome:
        return event, by_alias
    live = not job.history
    if job.updater.resolve(
        event, outcome, rows.known, live=live, note=rows.note, by_alias=by_alias, more_forecasts=more_forecasts
    ):
        counts["voided" if outcome == VOID else "resolved"] += 1
        job.tally.results.append(event)
    else:
        counts["outcomes_unchanged"] += 1
    return event, by_alias


def _stored_outcome(rows: EventRows, event: Event | None) -> str:
    """Return the rows' outcome as it is stored; it is empty if they give none."""
    labels = event.outcomes if event else rows.outcomes or YES_NO
    if rows.outcome in ("", VOID) or rows.outcome in labels:
        return rows.outcome
    try:
        return KINDS[event.kind if event else rows.details.kind].stored_outcome(labels, rows.name, rows.outcome)
    except InvalidInput as error:
        if names.is_missing(rows.outcome):
            return ""
        message, hint = error.message_template, error.hint_template
        if event is None and not rows.outcomes:
            message = f"The ledger has no event {quoted(rows.name)} to resolve as {quoted(rows.outcome)}."
            hint = f"Check the name, or declare the outcomes of new events with {option('outcomes', 'A,B,C')}."
        to_label, to_void = (option("alias", f"{rows.outcome[:40]}={target}") for target in ("LABEL", VOID))
        hint += f" Translate it with {to_label}, or with {to_void} if the event should not be scored."
        raise InvalidInput(message, hint, code=error.code) from None
