"""Which of a claim's forecasts are recorded, in what order, and on what basis."""

from operator import itemgetter

from ledger.core import kinds, names, updates
from ledger.core.repeats import ExistingForecasts
from ledger.core.state import Event
from ledger.errors import InvalidInput, LedgerError, TooLate, option
from ledger.importing.plan.job import ImportContext
from ledger.importing.rows import EventRows, ForecastRow, Problem
from ledger.wording import quoted

_FORECASTER = itemgetter(1)


def import_forecasts(job: ImportContext, event: Event, claim: EventRows, *, aliased: bool) -> list[Problem]:
    """Record those that are news, and return the rows that cannot be taken."""
    decided, tally = job.decided_later(claim.name), job.tally
    live = not job.history if decided else updates.is_live(event, job.now, history=job.history)
    problems: list[Problem] = []
    offers, several = _in_order(job, event, claim.offers, problems)
    known = _existing(job, event, live) if event.forecasts else {}
    add, spellings, outcomes, added = job.pending.forecast, job.spellings, event.outcomes, 0
    for row, forecaster, labels, values, devig, published, note in offers:
        try:
            if labels != outcomes:
                values = kinds.reorder(values, labels, outcomes)
            if before := known.get(names.normalize(forecaster)) if known else None:
                superseded = aliased or job.updated_later(claim.name, forecaster)
                if before.repeated_by_row(
                    values, devig, published, in_series=forecaster in several, superseded=superseded
                ):
                    if live and event.is_open(job.now):
                        tally.repeated_live.add(forecaster)
                    tally.counts["unchanged"] += 1
                    continue
            if live and decided:
                message = f"Too late: {quoted(event.name)} has its outcome in this same import."
                raise TooLate(message, f"Forecasts made earlier enter with {option('history', True)}.")
            entry = add(event, spellings[forecaster], live, values, devig, published, note)
        except LedgerError as error:
            problems.append(Problem(row, "", error))
            continue
        added += 1
        if before and (old := before.replaced_by(entry)):
            tally.replaced.append((event, old, entry))
    tally.counts["live" if live else "history"] += added
    return problems


def _existing(job: ImportContext, event: Event, live: bool) -> dict[str, ExistingForecasts]:
    # History alone does not stand in for a first live forecast that is in time.
    history_counts = job.history or not event.is_open(job.now)
    return {
        who: ExistingForecasts(job.state, event, theirs, job.now, live=live)
        for who, theirs in event.forecasts_by_forecaster().items()
        if history_counts or any(forecast.live for forecast in theirs)
    }


def _in_order(
    job: ImportContext, event: Event, offers: list[ForecastRow], problems: list[Problem]
) -> tuple[list[ForecastRow], set[str]]:
    """An event's offers, oldest first and without repeats, and the forecasters who have several."""
    if len(offers) == 1 or len(set(map(_FORECASTER, offers))) == len(offers):
        return offers, set()
    by_forecaster: dict[str, list[ForecastRow]] = {}
    for offer in offers:
        by_forecaster.setdefault(offer[1], []).append(offer)
    kept = []
    for mine in by_forecaster.values():
        mine.sort(key=lambda offer: job.state.calendar.earliest(offer[5]))
        kept += mine if job.batch.sequenced else _distinct(job, event, mine, problems)
    return kept, {name for name, mine in by_forecaster.items() if len(mine) > 1}


def _distinct(job: ImportContext, event: Event, mine: list[ForecastRow], problems: list[Problem]) -> list[ForecastRow]:
    ties: dict[str, list[ForecastRow]] = {}
    for offer in mine:
        ties.setdefault(offer[5] if mine[-1][5] else "", []).append(offer)
    kept = []
    for first, *others in ties.values():
        other = next((offer for offer in others if not _same_forecast(event, first, offer)), None) if others else None
        if other is None:
            kept.append(first)
            job.tally.counts["unchanged"] += len(others)
            continue
        error = InvalidInput(
            f"{first[1]} has two different forecasts for {quoted(event.name)} ({job.batch.unit}s {first[0]} and "
            f"{other[0]}), with no published time to order them.",
            f"If they are two events, add a column to the name with {option('map', 'event=A,B')}. "
            f"If one updates the other, give their times with {option('map', 'published=COLUMN')}.",
            code="two_forecasts",
        )
        problems += [Problem(offer[0], "", error) for offer in (first, *others)]
    return kept


def _same_forecast(event: Event, first: ForecastRow, other: ForecastRow) -> bool:
    """Return whether two rows of one file give the same forecast."""
    (_, _, labels, values, devig, _, _), (_, _, other_labels, other_values, other_devig, _, _) = first, other
    if devig != other_devig or names.arrangement(other_labels, labels) is None:
        return False
    return kinds.KINDS[event.kind].same_values(values, kinds.reorder(other_values, other_labels, labels))
