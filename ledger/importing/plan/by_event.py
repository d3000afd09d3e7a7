"""Plan an import's events one at a time: create each, fill in its details, resolve it, and record its forecasts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ledger.core import cutoff, kinds, names, updates
from ledger.core.entries import NUMBER, Forecast
from ledger.core.names import VOID, YES_NO
from ledger.core.pending import PendingWrite
from ledger.core.repeats import ExistingForecasts
from ledger.core.state import Event
from ledger.errors import InvalidInput, LedgerError, TooLate, option
from ledger.importing.duplicates import Result
from ledger.importing.plan.outcomes import stored_outcome
from ledger.importing.plan.rows import EventRows, ForecastRow
from ledger.importing.plan.tally import Job, Tally
from ledger.importing.problems import Problem
from ledger.wording import listed, quoted


def plan(
    job: Job, new_pending: Callable[[], PendingWrite], events: Sequence[EventRows], is_known: Callable[[Forecast], bool]
) -> "tuple[Pass, list[Problem]]":
    """Return a pass over the events in which no row is refused, and the rows that were left out to get it.

    A refused row leaves nothing behind, not even its close or outcome, so the pass is made again without it.
    Rows are compared only with the stored forecasts that are known to the importer, so that no guess is confirmed.
    """
    problems: list[Problem] = []
    while (attempt := Pass(job, new_pending(), events, is_known)).problems:
        problems += attempt.problems.values()
        events = attempt.without_refused()
    return attempt, problems


class Pass:
    """One pass over some events, which adds their entries to `pending`."""

    def __init__(
        self, job: Job, pending: PendingWrite, events: Sequence[EventRows], is_known: Callable[[Forecast], bool]
    ) -> None:
        self.job, self.pending, self.tally = job, pending, Tally()
        self.updater = updates.Updater(pending, updates.IMPORT)
        self.problems: dict[tuple[int, int], Problem] = {}
        """By file and row."""
        self.declared: list[int] = []
        """The positions of the events that it created."""
        self.results: list[Result] = []
        self.replaced: list[tuple[Event, Forecast, Forecast]] = []
        self._is_known = is_known
        self._events, self._state, self._now = events, pending.state, pending.write.recorded
        self._refused_whole: set[int] = set()
        later = [(names.normalize(rows.name), rows) for rows in events if rows.file]
        closes = {names.normalize(rows.name): rows.details.closes for rows in events if later and rows.details.closes}
        self._decided_later = {key for key, rows in later if self._may_decide(rows, closes.get(key, ""))}
        self._last_file = {
            (key, names.normalize(forecast.forecaster)): rows.file for key, rows in later for forecast in rows.forecasts
        }
        self._resolved: list[Event] = []
        for rows in events:
            self._take(rows)
        for event in self._resolved:
            is_new = event.declaration.write == pending.write
            self.tally.counts["unmatched"] += is_new and not event.forecasts
            self.results.append(Result(event.name, event.closes_at, event.outcomes, is_new))

    def without_refused(self) -> list[EventRows]:
        """Return the events without the rows that this pass refused."""
        remaining = []
        for rows in self._events:
            kept = [forecast for forecast in rows.forecasts if (rows.file, forecast.row) not in self.problems]
            if rows.position not in self._refused_whole and (kept or not rows.forecasts or rows.has_bare_row):
                remaining.append(rows if len(kept) == len(rows.forecasts) else replace(rows, forecasts=kept))
        return remaining

    def _refuse(self, rows: EventRows, row: int, error: LedgerError) -> None:
        self.problems.setdefault((rows.file, row), Problem(rows.file, row, "", error.with_traceback(None)))

    def _may_decide(self, rows: EventRows, stated_close: str) -> bool:
        event = self._state.find(rows.name)
        closes = self.job.calendar.earliest(stated_close or (event.closes if event else ""))
        has_outcome = rows.from_score or not names.is_missing(rows.outcome)
        return has_outcome and not cutoff.is_unplayed(rows.from_score, closes, self._now)

    def _take(self, rows: EventRows) -> None:
        named = self._state.named(rows.name)
        event = named and self._state.owner(named)
        by_alias = event is not named
        if event is None and self.job.existing_only:
            self.tally.skip("unknown_event", len({rows.row, *(forecast.row for forecast in rows.forecasts)}))
            if rows.from_score or not names.is_missing(rows.outcome):
                self.tally.counts["unmatched"] += 1
                closes = self.job.calendar.earliest(rows.details.closes)
                self.results.append(Result(rows.name, closes, rows.outcomes, is_new=True))
            return
        try:
            event = self._take_event(rows, event, by_alias)
        except LedgerError as error:
            self._refused_whole.add(rows.position)
            for row in {rows.row, *(forecast.row for forecast in rows.forecasts)}:
                self._refuse(rows, row, _with_import_hint(error))
        else:
            if rows.forecasts:
                self._take_forecasts(rows, event, by_alias)

    # The event and its outcome

    def _take_event(self, rows: EventRows, event: Event | None, by_alias: bool) -> Event:
        file, more_forecasts = self.job.files[rows.file], bool(rows.forecasts)
        says_number = rows.details.kind == NUMBER
        if event and says_number and event.kind != NUMBER:
            message = f"{quoted(event.name)} has the outcomes {listed(event.outcomes)}, so it is not a number."
            raise InvalidInput(message, "An event's kind cannot change: use another name.", code="other_kind")
        stated = () if says_number else rows.outcomes or YES_NO
        kind, labels = (event.kind, event.outcomes) if event else (rows.details.kind, stated)
        declared = bool(event or rows.outcomes or says_number)
        result = stored_outcome(rows.name, kind, labels, rows.outcome, file.sides, declared=declared)
        if event is None:
            event = self.pending.declare(rows.name, labels, rows.details)
            self.declared.append(rows.position)
            self.tally.counts["events"] += 1
        else:
            _refuse_other_outcomes(rows, event)
            self.updater.amend(
                event,
                rows.details,
                f"imported from {file.source}",
                labels=rows.outcomes,
                relative_close=rows.details.closes == file.relative_close,
                by_alias=by_alias,
                more_forecasts=more_forecasts,
            )
        if not result.outcome:
            return event
        if event.lock is None and cutoff.is_unplayed(rows.from_score, event.closes_at, self._now):
            self.tally.skip("not_played", 1)
        elif self._is_revision(event, result) and self.job.correction_reason and not by_alias:
            self._correct(rows, event, result)
        elif self.updater.resolve(
            event,
            result.outcome,
            rows.known,
            live=not self.job.history,
            note=rows.note,
            measured=result.measured,
            by_alias=by_alias,
            more_forecasts=more_forecasts,
        ):
            self.tally.counts["voided" if result.outcome == VOID else "resolved"] += 1
            self._resolved.append(event)
        else:
            self.tally.counts["outcomes_unchanged"] += 1
        return event

    def _is_revision(self, event: Event, result: kinds.StoredOutcome) -> bool:
        """Return whether an outcome differs from one that an earlier write recorded. A void is no outcome to revise."""
        standing = event.resolution
        if standing is None or standing.write == self.pending.write or standing.outcome == VOID:
            return False
        return standing.outcome != result.outcome or result.measured not in ("", standing.measured)

    def _correct(self, rows: EventRows, event: Event, result: kinds.StoredOutcome) -> None:
        """Replace an event's outcome. A known time on record stays, since the cut-off rests on it."""
        before = event.resolution and (event.resolution.measured or event.resolution.outcome)
        updates.Updater(self.pending, updates.EDIT).resolve(
            event, result.outcome, reason=self.job.correction_reason, note=rows.note, measured=result.measured
        )
        self.updater.resolve(event, result.outcome, rows.known, more_forecasts=bool(rows.forecasts))
        self.updater.changed.append(f"{event.name}: corrected from {before} to {result.measured or result.outcome}")
        self.tally.counts["corrected"] += 1

    # Its forecasts

    def _take_forecasts(self, rows: EventRows, event: Event, by_alias: bool) -> None:
        file, key, is_open = self.job.files[rows.file], names.normalize(rows.name), event.is_open(self._now)
        decided = key in self._decided_later
        vouched_for = is_open and not decided
        live = not file.always_history and bool(cutoff.enters_live(self.job.history, event.closes_at, vouched_for))
        forecasts, in_series = self._in_order(rows, event)
        stored = self._stored(event, live=live, history=self.job.history or file.always_history)
        for row, forecaster, labels, values, devig, published, note, levels, until in forecasts:
            before = stored.get(names.normalize(forecaster)) if stored else None
            try:
                if labels != event.outcomes and not levels:  # The rules refuse quantiles on labelled outcomes.
                    values = kinds.reorder(
                        values, labels, event.outcomes, omitted_are_zero=file.long_form and not devig
                    )
                if before and before.repeated_by_row(
                    values,
                    devig,
                    published,
                    levels,
                    until,
                    in_series=forecaster in in_series,
                    superseded=by_alias or self._last_file.get((key, names.normalize(forecaster)), 0) > rows.file,
                ):
                    self.tally.counts["unchanged"] += 1
                    continue
                if live and decided:
                    message = f"Too late: {quoted(event.name)} has its outcome in this same import."
                    raise TooLate(message, f"Forecasts made earlier enter with {option('history', True)}.")
                name = self.job.spellings[forecaster]
                entry = self.pending.forecast(event, name, live, values, devig, published, note, levels, until)
            except LedgerError as error:
                self._refuse(rows, row, error)
                continue
            self.tally.counts["live" if live else "history"] += 1
            if before and (old := before.replaced_by(entry)):
                self.replaced.append((event, old, entry))

    def _stored(self, event: Event, *, live: bool, history: bool) -> dict[str, ExistingForecasts]:
        """Return each forecaster's forecasts that a row may repeat. History does not stand in for a first live one."""
        history_counts = history or not event.is_open(self._now)
        return {
            forecaster: ExistingForecasts(self._state, event, theirs, self._now, live=live)
            for forecaster, stored in event.forecasts_by_forecaster().items()
            for theirs in [list(filter(self._is_known, stored))]
            if history_counts or any(forecast.live for forecast in theirs)
        }

    def _in_order(self, rows: EventRows, event: Event) -> tuple[list[ForecastRow], set[str]]:
        """Return an event's forecasts, oldest first and without repeats, and the forecasters who have several."""
        by_forecaster: dict[str, list[ForecastRow]] = {}
        for forecast in rows.forecasts:
            by_forecaster.setdefault(forecast.forecaster, []).append(forecast)
        if len(by_forecaster) == len(rows.forecasts):
            return rows.forecasts, set()
        kept = []
        for theirs in by_forecaster.values():
            theirs.sort(key=lambda forecast: self.job.calendar.earliest(forecast.published))
            kept += theirs if self.job.files[rows.file].sequenced else self._distinct(rows, event, theirs)
        return kept, {forecaster for forecaster, theirs in by_forecaster.items() if len(theirs) > 1}

    def _distinct(self, rows: EventRows, event: Event, forecasts: list[ForecastRow]) -> list[ForecastRow]:
        """Return one of a forecaster's rows for each published time. If any has none, they must all be the same."""
        ties: dict[str, list[ForecastRow]] = {}
        for forecast in forecasts:
            ties.setdefault(forecast.published if forecasts[-1].published else "", []).append(forecast)
        kept = []
        for first, *others in ties.values():
            different = next((other for other in others if not _same_forecast(event, first, other)), None)
            if different is None:
                kept.append(first)
                self.tally.counts["unchanged"] += len(others)
                continue
            error = InvalidInput(
                f"{first.forecaster} has two different forecasts for {quoted(event.name)} "
                f"({self.job.files[rows.file].unit}s {first.row} and {different.row}), "
                "with no published time to order them.",
                f"If they are two events, add a column to the name with {option('map', 'event=A,B')}. "
                f"If one updates the other, give their times with {option('map', 'published=COLUMN')}.",
                code="two_forecasts",
            )
            for forecast in (first, *others):
                self._refuse(rows, forecast.row, error)
        return kept


def _with_import_hint(error: LedgerError) -> LedgerError:
    """Add to the refusal of a revised outcome how an import takes them all."""
    if error.code != "another_outcome":
        return error
    hint = f"To take all of the revised outcomes, add {option('correct', True)} and {option('reason', 'TEXT')}."
    return InvalidInput(error.message_template, f"{error.hint_template} {hint}", code=error.code)


def _refuse_other_outcomes(rows: EventRows, event: Event) -> None:
    """Raise if a file states another order of an event's outcomes, or if its source now gives it other outcomes."""
    is_same_set = names.arrangement(rows.outcomes, event.outcomes) is not None
    if rows.identity and rows.outcomes and not is_same_set:
        raise InvalidInput(
            f"The file gives {quoted(event.name)} the outcomes {listed(rows.outcomes)}, "
            f"but here it has {listed(event.outcomes)}.",
            "An event's outcomes cannot change. For the file's own scores, import it into a new ledger.",
            code="other_outcomes",
        )
    if rows.details.ordered and event.ordered and is_same_set and not updates.in_order(rows.outcomes, event):
        raise InvalidInput(
            f"The file orders the outcomes of {quoted(event.name)} as {listed(rows.outcomes)}, "
            f"but their order is {listed(event.outcomes)}.",
            f"An event's order cannot change. Give it with {option('outcomes', ','.join(event.outcomes))}.",
            code="another_order",
        )


def _same_forecast(event: Event, first: ForecastRow, other: ForecastRow) -> bool:
    """Return whether two rows of one file give the same forecast."""
    if (first.devig, first.levels) != (other.devig, other.levels):
        return False
    if names.arrangement(other.labels, first.labels) is None:
        return False
    return kinds.KINDS[event.kind].same_values(first.values, kinds.reorder(other.values, other.labels, first.labels))
