"""The methods that record."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ledger.api.base import Base
from ledger.core import commands, cutoff, names, probabilities
from ledger.core.claims import Details
from ledger.core.entries import Change, Declaration, Forecast, Header, Retraction
from ledger.core.names import VOID, YES_NO
from ledger.core.pending import PendingWrite
from ledger.core.state import Event, LedgerState
from ledger.errors import InvalidInput
from ledger.operations import receipts
from ledger.operations.lookup import find_event
from ledger.operations.receipts import Added, Created, Entered, Retracted, Updated
from ledger.parsing.times import When
from ledger.parsing.values import Pairs, as_text, one_of, read_tags
from ledger.scoring.metrics import METRICS
from ledger.store import location
from ledger.store.reader import Reader
from ledger.wording import quoted

Values = Mapping[str, float | str]
"""A probability or a price for each outcome, in the outcomes' order."""


class Recording(Base):
    def init(self, *, tz: str | None = None, metric: str | None = None) -> Created:
        """Create the ledger, by default as `ledger.db` in this folder, with its time zone and primary metric."""
        if metric is not None:
            one_of("--metric", metric, list(METRICS))
        if self._named is None:
            self.close()
            self._location = self._named = Path.cwd() / location.FILE_NAME
        header, new = self._database().init(self._actor, tz, metric)
        if names.normalize(tz or header.zone) != names.normalize(header.zone) or metric not in (None, header.metric):
            message = f"{self._location} already has the zone {header.zone} and the metric {header.metric}."
            raise InvalidInput(message, "Those are fixed when a ledger is created. Start another with --db.")
        return Created(str(self._location), header.id, header.zone, header.metric, new)

    def add(
        self,
        event: str,
        probability: float | str | Values | None = None,
        *,
        odds: Values | None = None,
        devig: str = "power",
        as_: str | None = None,
        closes: When | None = None,
        published: When | None = None,
        ordered: bool = False,
        title: str | None = None,
        series: str | None = None,
        cluster: str | None = None,
        tag: Pairs = None,
        note: str | None = None,
    ) -> Added:
        """Record a live forecast: the chance of yes, a chance for each outcome, or decimal odds."""
        name, who = names.required(as_text(event), "event name"), names.forecaster(self._who(as_))
        labels, values = _values(probability, odds)
        method = "" if odds is None else one_of("--devig", devig, probabilities.DEVIG_METHODS)
        details, private = _details(ordered, title, series, cluster, tag), names.free_text(note or "", "note")

        def plan(reader: Reader) -> tuple[PendingWrite, Added]:
            pending = reader.pending("add", reader.state(reader.numbers([name])))
            state, now = pending.state, pending.write.recorded
            offer = (
                0,
                reader.spellings([who])[who],
                labels,
                values,
                method,
                pending.times.typed(published, now),
                private,
            )
            existing = state.find(name)
            # Or each repeat of the same line would push the close further on.
            keeps_close = bool(existing and existing.closes) and pending.times.is_relative(closes, now)
            stated = details._replace(closes="" if keeps_close else pending.times.typed(closes, now, ahead=True))
            held, forecast, replaced = commands.add(pending, name, offer, stated)
            return pending, Added(
                write=receipts.written(pending),
                forecast=Entered.of(state, held, forecast),
                handle=f"@{held.number}",
                created=any(isinstance(entry, Declaration) for entry in pending.entries),
                closes=state.calendar.value(held.closes),
                replaces=Entered.of(state, held, replaced) if replaced else None,
                changed=tuple(entry.field for entry in pending.entries if isinstance(entry, Change)),
                kept_close=keeps_close,
            )

        pending, receipt = self._write(plan)
        event_now = pending.state.find(name)
        assert event_now is not None
        if receipt.replaces and cutoff.has_updates(pending.state.made(each) for each in _live_by(event_now, who)):
            from ledger.reports import events

            with self._store.read(self._actor) as reader:
                if why := events.why_first_counts(reader, pending.state, event_now):
                    return replace(receipt, uncounted=why)
        return receipt

    def resolve(
        self,
        event: str,
        outcome: str | bool | int,
        *,
        at: When | None = None,
        note: str | None = None,
        correct: bool = False,
        reason: str | None = None,
    ) -> Updated:
        """Record an outcome, known `at` a time or else now. Changing one takes `correct` and a reason."""
        label, private, why = (
            names.required(as_text(outcome), "outcome"),
            names.free_text(note or "", "note"),
            _reason(reason),
        )
        if names.normalize(label) == VOID:
            raise InvalidInput('"void" is not an outcome.', "Run: ledger void EVENT --reason TEXT")

        def change(pending: PendingWrite, held: Event) -> None:
            known = pending.times.typed(at, pending.write.recorded)
            commands.resolve(pending, held, label, known, correct=correct, reason=why, note=private)
            if private and held.resolution and held.resolution.note != private:
                self._feedback.say("The note was not added. To add it, pass --correct and --reason.")

        return self._update("resolve", change, event)

    def void(self, event: str, *, reason: str) -> Updated:
        """Leave an event out of every score."""
        why = _reason(reason, needed=True)
        return self._update(
            "void",
            lambda pending, held: commands.resolve(pending, held, VOID, "", correct=True, reason=why, note=""),
            event,
        )

    def unresolve(self, event: str, *, reason: str) -> Updated:
        """Withdraw a resolution. The event stays shut to new forecasts."""
        why = _reason(reason, needed=True)
        return self._update("unresolve", lambda pending, held: commands.unresolve(pending, held, why), event)

    def event(
        self,
        event: str,
        *,
        closes: When | None = None,
        title: str | None = None,
        series: str | None = None,
        cluster: str | None = None,
        tag: Pairs = None,
        ordered: bool = False,
        same_as: str | None = None,
        reason: str | None = None,
    ) -> Updated:
        """Change an event's details, or join it to another. An empty title, series, cluster or tag value removes it."""
        details, why = _details(ordered, title, series, cluster, tag), _reason(reason)
        cleared = [
            field for field, value in (("title", title), ("series", series), ("cluster", cluster)) if value == ""
        ]
        if closes == "":
            raise InvalidInput("A close can be moved, but not removed.", "Give a later time.")
        if not (closes or same_as or cleared or any(details)):
            hint = "Give --closes, --title, --tag, --series, --cluster, --ordered or --same-as."
            raise InvalidInput("There is nothing to change.", hint)

        def change(pending: PendingWrite, held: Event) -> None:
            if same_as:
                held = commands.join(pending, as_text(event), as_text(same_as), why)
            stated = details._replace(closes=pending.times.typed(closes, pending.write.recorded, ahead=True))
            commands.amend(pending, held, stated, why, cleared)

        return self._update("event", change, event, *filter(None, [same_as]))

    def retract(self, write: int, *, reason: str) -> Retracted:
        """Take back a whole write, by the number in its receipt."""
        why = _reason(reason, needed=True)

        def plan(reader: Reader) -> tuple[PendingWrite, Retracted]:
            seal, before = reader.seal(write), reader.seal(write - 1)
            if seal is None or not reader.exists:
                raise InvalidInput(f"There is no write {write}.", "`ledger log` lists the writes.")
            if write in reader.retracted:
                return reader.pending("retract", LedgerState(reader.calendar)), Retracted(None, write, 0, 0, (), ())
            entries = [
                e
                for e in reader.between(before.size if before else 0, seal.size)
                if not isinstance(e, Header | Retraction)
            ]
            state = reader.state({entry.event for entry in entries})
            existed = [event for event in state.events.values() if state.exists(event)]
            pending = reader.pending("retract", state)
            locked = tuple(event.name for event in pending.retract(seal.write, entries, reader.latest, why))
            freed = sum(not state.exists(state.events[event.number]) for event in existed)
            return pending, Retracted(
                pending.write.number, write, len(entries), freed, locked, receipts.newly_late(pending)
            )

        return self._write(plan)[1]

    def _update(self, command: str, change: Callable[[PendingWrite, Event], None], name: str, *more: str) -> Updated:
        from ledger.reports import events

        def plan(reader: Reader) -> tuple[PendingWrite, Event]:
            state, held = find_event(reader, name, *more)
            pending = reader.pending(command, state)
            change(pending, held)
            return pending, state.owner(held)

        pending, held = self._write(plan)
        with self._store.read(self._actor) as reader:
            record = events.record(reader, pending.state, held, pending.write.recorded)
        return Updated(receipts.written(pending), record, receipts.newly_late(pending))


def _live_by(event: Event, forecaster: str) -> list[Forecast]:
    return [
        each
        for each in event.forecasts
        if each.live and names.normalize(each.forecaster) == names.normalize(forecaster)
    ]


def _values(probability: float | str | Values | None, odds: Values | None) -> tuple[tuple[str, ...], str]:
    given: Any = odds if probability is None else probability
    if given is None or (probability is not None and odds is not None):
        raise InvalidInput(
            "A forecast needs either probabilities or odds.", "Write 70%, or home=0.5 draw=0.3 away=0.2."
        )
    read = probabilities.probability if odds is None else probabilities.decimal_odds
    if not hasattr(given, "items"):
        if odds is not None:
            raise InvalidInput("Odds need a price for each outcome.", "Write yes=1.8 no=2.1.")
        return YES_NO, read(as_text(given))
    labels = tuple(names.required(as_text(label), "outcome label") for label, _ in given.items())
    values = ",".join(read(as_text(value)) for _, value in given.items())
    if len(labels) == 1 and odds is None and (answer := names.truth(labels[0])) is not None:
        return YES_NO, values if answer else probabilities.complement(values)
    names.outcomes(labels)
    return labels, values


def _details(ordered: bool, title: str | None, series: str | None, cluster: str | None, tag: Pairs) -> Details:
    title, series, cluster = (
        names.tidy(as_text(v), what) for v, what in ((title, "title"), (series, "series"), (cluster, "cluster"))
    )
    return Details(bool(ordered), title, "", series, cluster, read_tags(tag))


def _reason(reason: str | None, *, needed: bool = False) -> str:
    text = names.free_text(reason or "", "reason")
    if needed and not text:
        raise InvalidInput(
            f"{quoted(reason or '')} is no reason.", "Say why with --reason TEXT; it goes on the record."
        )
    return text
