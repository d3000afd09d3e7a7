"""What an import puts in a draft: the news in its files, and nothing that the ledger has already."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter

from ledger.core import commands, names, probabilities, rules, times
from ledger.core.book import Event
from ledger.core.claims import Batch, Claim, Offer, Problem
from ledger.core.draft import Draft
from ledger.core.entries import Change, Declaration, Forecast, Resolution
from ledger.core.errors import InvalidInput, LedgerError, TooLate
from ledger.core.names import VOID, YES_NO
from ledger.core.repeats import Held, repeats
from ledger.core.words import counted, listed, quoted

PROBLEMS_SHOWN = 8
_FORECASTER = itemgetter(1)
_ALIAS_HINT = "Translate it with --alias {0}=LABEL, or with --alias {0}=void if the event should not be scored."


@dataclass
class Outcome:
    """What an import did."""

    counts: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    changed: list[str] = field(default_factory=list)
    replaced: list[tuple[Event, Forecast, Forecast]] = field(default_factory=list)
    left_alone: list[str] = field(default_factory=list)
    results: list[Event] = field(default_factory=list)


class Importer:
    """Takes batches into a draft. `spellings` maps each forecaster's name to the way it was first typed."""

    def __init__(self, draft: Draft, spellings: Mapping[str, str], *, history: bool, skip_invalid: bool) -> None:
        self.draft, self.book, self.now = draft, draft.book, draft.write.recorded
        self.spellings = spellings
        self.history = history
        self.skip_invalid = skip_invalid
        self.outcome = Outcome()
        self._decided: set[str] = set()
        self._problems: list[Problem] = []

    def run(self, batches: Sequence[Batch], progress: Callable[[int], None]) -> Outcome:
        """Take all the files, or raise with their first problems."""
        self._decided = {
            names.key(claim.name)
            for batch in batches[1:]
            for claim in batch.claims
            if not names.is_missing(claim.outcome)
        }
        failures: list[tuple[Batch, Problem]] = []
        done = 0
        for batch in batches:
            self._problems = list(batch.problems)
            for claim in batch.claims:
                self._take(batch, claim)
                done += 1
                if not done % 2000:
                    progress(done)
            self.outcome.skipped.update(batch.passed_over)
            for problem in {problem.row: problem for problem in sorted(self._problems, key=attrgetter("row"))}.values():
                if self.skip_invalid or (batch.skips_late and self.history and isinstance(problem.error, TooLate)):
                    self.outcome.skipped[problem.error.kind] += 1
                else:
                    failures.append((batch, problem))
        if failures:
            raise _refusal(failures)
        return self.outcome

    def _take(self, batch: Batch, claim: Claim) -> None:
        named = self.book.named(claim.name)
        event = named and self.book.owner(named)
        try:
            outcome = self._label(claim, event.outcomes if event else claim.outcomes or YES_NO, event is None)
            if event is None:
                event = self.draft.declare(claim.name, claim.outcomes or YES_NO, claim.details)
            elif event is named:
                self._update(batch, event, claim)
            if outcome:
                self._resolve(event, claim, outcome)
        except LedgerError as error:
            rows = {claim.row, *(offer[0] for offer in claim.offers)}
            self._problems.extend(Problem(row, "", error) for row in rows)
        else:
            if claim.offers:
                self._forecast(batch, event, claim)
            if named is None and (len(event.entries) > 1 or not claim.offers):
                self.outcome.counts["events"] += 1
                return
        if named is None and event is not None:
            self.draft.undeclare(event)

    def _label(self, claim: Claim, outcomes: tuple[str, ...], new: bool) -> str:
        if claim.outcome in ("", VOID) or claim.outcome in outcomes:
            return claim.outcome
        try:
            return rules.outcome_label(outcomes, claim.name, claim.outcome)
        except InvalidInput as error:
            if names.is_missing(claim.outcome):
                return ""
            if new and not claim.outcomes:
                error.message = f"The ledger has no event {quoted(claim.name)} to resolve as {quoted(claim.outcome)}."
                error.hint = "Check the name, or declare the outcomes of new events with --outcomes A,B,C."
            error.hint += " " + _ALIAS_HINT.format(claim.outcome[:40])
            raise

    def _update(self, batch: Batch, event: Event, claim: Claim) -> None:
        if claim.details.closes and claim.details.closes != event.closes:
            self._move_close(batch, event, claim.details.closes)
        for name, value in claim.details.fields():
            held = event.detail(name)
            if held == value or names.key(held) == names.key(value):
                continue
            if held:
                self._leave(event, f"{name} stays {quoted(held)}, not {quoted(value)}")
            elif name == "ordered" and not commands.in_order(claim.outcomes, event):
                self._leave(event, f"stays unordered, as it was declared in the order {listed(event.outcomes)}")
            elif not any(isinstance(past, Change) and past.field == name for past in self.book.standing(event)):
                self.draft.change(event, name, value)
                self.outcome.changed.append(f"{event.name}: {name} is now {quoted(value)}")

    def _move_close(self, batch: Batch, event: Event, closes: str) -> None:
        calendar = self.book.calendar
        if calendar.first(closes) <= event.closes_at <= calendar.last(closes):
            return
        if closes == self._imported_close(event):
            why = "it was moved after this time was imported"
        elif rules.same_day_forecast(self.book, event, closes):
            why = "a bare date would make that day's live forecast late"
        else:
            try:
                self.draft.change(event, "closes", closes, f"imported from {batch.source}")
            except TooLate:
                why = "it has closed"
            else:
                self.outcome.changed.append(f"{event.name}: now closes {calendar.show(closes)}")
                return
        self._leave(event, f"close stays {calendar.show(event.closes) or 'unset'}, not {calendar.show(closes)} ({why})")

    def _imported_close(self, event: Event) -> str:
        for entry in reversed(self.book.standing(event)):
            if entry.write.command == "import":
                if isinstance(entry, Declaration):
                    return entry.closes
                if isinstance(entry, Change) and entry.field == "closes":
                    return entry.value
        return ""

    def _resolve(self, event: Event, claim: Claim, outcome: str) -> None:
        known, standing, counts = claim.known, event.resolution, self.outcome.counts
        if known and known != event.known and rules.same_day_forecast(self.book, event, known):
            self._leave(event, f"known time not set to {known} (a bare date would make that day's live forecast late)")
            known = ""
        if standing and standing.outcome == outcome:
            counts["outcomes_unchanged"] += 1
            if known and not event.known and not self._implies(event, known):
                self.draft.resolve(event, outcome, standing.live, known, "known time filled in by an import")
                self.outcome.changed.append(f"{event.name}: known {self.book.calendar.show(known)}")
            elif known and known != event.known and not self._implies(event, known):
                self._leave(event, f"known time stays {self.book.calendar.show(event.known)}")
        elif event.lock and any(isinstance(e, Resolution) and e.outcome == outcome for e in self.book.standing(event)):
            counts["outcomes_unchanged"] += 1
            self._leave(
                event, f"stays {standing.outcome if standing else 'unresolved'}, not {outcome} (it was corrected)"
            )
        elif standing:
            raise rules.needs_correction(self.book, event, outcome, "")
        else:
            self.draft.resolve(event, outcome, not self.history, known, note=claim.note)
            counts["voided" if outcome == VOID else "resolved"] += 1
            self.outcome.results.append(event)

    def _implies(self, event: Event, known: str) -> bool:
        """Whether a stated known time adds nothing to what the ledger holds."""
        calendar = self.book.calendar
        if event.known:
            return calendar.first(known) <= event.known_at <= calendar.last(known)
        return calendar.first(known) >= event.resolved_at

    def _forecast(self, batch: Batch, event: Event, claim: Claim) -> None:
        decided = bool(self._decided) and names.key(claim.name) in self._decided
        vouched = event.is_open(self.now) and event.closes_at < times.NEVER and not decided
        live = vouched or not self.history
        held: dict[str, list[Forecast]] = {}
        for forecast in event.forecasts:
            held.setdefault(names.key(forecast.forecaster), []).append(forecast)
        offers, several = self._in_order(batch, event, claim.offers)
        known = {who: Held(self.book, event, forecasts, self.now, live=live) for who, forecasts in held.items()}
        add, spellings, outcomes, added = self.draft.forecast, self.spellings, event.outcomes, 0
        for row, forecaster, labels, values, devig, published, note in offers:
            try:
                if labels != outcomes:
                    values = probabilities.arranged(values, labels, outcomes)
                before = known.get(names.key(forecaster)) if known else None
                if before and before.has(values, devig, published, alone=forecaster not in several):
                    self.outcome.counts["unchanged"] += 1
                    continue
                if live and decided:
                    message = f"Too late: {quoted(event.name)} has its outcome in this same import."
                    raise TooLate(message, "Forecasts made earlier enter with --history.")
                entry = add(event, spellings[forecaster], live, values, devig, published, note)
            except LedgerError as error:
                self._problems.append(Problem(row, "", error))
                continue
            added += 1
            if before and (old := before.replaced_by(entry)):
                self.outcome.replaced.append((event, old, entry))
        self.outcome.counts["live" if live else "history"] += added

    def _in_order(self, batch: Batch, event: Event, offers: list[Offer]) -> tuple[list[Offer], set[str]]:
        """An event's offers, oldest first and without repeats, and the forecasters who have several."""
        if len(offers) == 1 or len(set(map(_FORECASTER, offers))) == len(offers):
            return offers, set()
        by_forecaster: dict[str, list[Offer]] = {}
        for offer in offers:
            by_forecaster.setdefault(offer[1], []).append(offer)
        kept = []
        for mine in by_forecaster.values():
            mine.sort(key=lambda offer: self.book.calendar.first(offer[5]))
            kept += mine if batch.sequenced else self._distinct(batch, event, mine)
        return kept, {name for name, mine in by_forecaster.items() if len(mine) > 1}

    def _distinct(self, batch: Batch, event: Event, mine: list[Offer]) -> list[Offer]:
        ties: dict[str, list[Offer]] = {}
        for offer in mine:
            ties.setdefault(offer[5] if mine[-1][5] else "", []).append(offer)
        kept = []
        for tied in ties.values():
            first = tied[0]
            other = next((offer for offer in tied[1:] if not repeats(first, offer)), None)
            if other is None:
                kept.append(first)
                self.outcome.counts["unchanged"] += len(tied) - 1
                continue
            error = InvalidInput(
                f"{first[1]} has two different forecasts for {quoted(event.name)} ({batch.unit}s {first[0]} and "
                f"{other[0]}), with no published time to order them.",
                "If they are two events, add a column to the name with --map event=A,B. "
                "If one updates the other, give their times with --map published=COLUMN.",
                kind="two forecasts",
            )
            self._problems.extend(Problem(offer[0], "", error) for offer in tied)
        return kept

    def _leave(self, event: Event, what: str) -> None:
        self.outcome.left_alone.append(f"{event.name}: {what}")


def _refusal(failures: list[tuple[Batch, Problem]]) -> LedgerError:
    invalid = [failure for failure in failures if not isinstance(failure[1].error, TooLate)]
    shown = (invalid or failures)[:PROBLEMS_SHOWN]
    lines = [f"  {batch.place(problem)}: {problem.error.message}" for batch, problem in shown]
    if len(failures) > len(shown):
        lines.append(f"  ... and {len(failures) - len(shown):,} more.")
    hints = list({problem.error.kind: problem.error.hint for _, problem in reversed(shown)}.values())[::-1]
    if not any("--skip-invalid" in hint for hint in hints):
        hints.append("--skip-invalid takes the other rows.")
    message = f"Nothing was imported, because {counted(len(failures), 'row')} cannot be taken:"
    return (InvalidInput if invalid else TooLate)("\n".join([message, *lines]), " ".join(hints))
