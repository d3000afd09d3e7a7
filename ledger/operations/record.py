"""The operations that add to the record: init, ask, add and note."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ledger.core import cutoff, kinds, names, secrecy
from ledger.core.access import Actor, Right
from ledger.core.entries import CATEGORICAL, NUMBER
from ledger.core.pending import PendingWrite
from ledger.core.repeats import ExistingForecasts
from ledger.core.state import Event
from ledger.core.updates import STATE, Updater
from ledger.errors import InvalidInput, LedgerError, TooLate, command, option
from ledger.operations import receipts, writing
from ledger.operations.details import DetailsRequest, refuse_rolling_number
from ledger.operations.lookup import find_if_present, find_outline, no_such_event
from ledger.operations.receipts import Added, Asked, ChangedDetail, Created, Entered, Noted, SimilarEvent
from ledger.operations.similar import similar_events
from ledger.parsing.arguments import Request
from ledger.parsing.probabilities import ODDS_FORMATS, labels_and_values
from ledger.parsing.quantiles import is_range, read_quantiles, read_range
from ledger.parsing.times import When
from ledger.parsing.values import one_of
from ledger.proof.checkpoint import Checkpoint
from ledger.scoring.metrics import METRICS
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.store.store import Plan, Store, Written
from ledger.wording import listed, quoted


@dataclass(frozen=True)
class InitRequest(Request):
    """The arguments of `Ledger.init`."""

    tz: str | None = None
    metric: str | None = None


@dataclass(frozen=True, kw_only=True)
class AddRequest(DetailsRequest):
    """The arguments of `Ledger.add`."""

    probability: Any = None
    odds: Any = None
    odds_format: str | None = None
    devig: str = "power"
    quantiles: Any = None
    range: Any = None
    as_: str | None = None
    published: When | None = None
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class AskRequest(DetailsRequest):
    """The arguments of `Ledger.ask`."""

    outcomes: str | Sequence[str] | None = None


@dataclass(frozen=True)
class NoteRequest(Request):
    """The arguments of `Ledger.note`."""

    event: str
    text: str


@dataclass(frozen=True)
class _GivenForecast:
    """A forecast as it was typed. Chances and odds have `labels`, and quantiles have `levels`."""

    values: str
    labels: kinds.Labels = ()
    levels: str = ""
    devig: str = ""


@dataclass(frozen=True)
class _StatedEvent:
    """The event that `add` or `ask` created or amended. `kept_close` is true if a relative close was passed over."""

    pending: PendingWrite
    event: Event
    created: bool = False
    similar: tuple[SimilarEvent, ...] = ()
    changes: tuple[ChangedDetail, ...] = ()
    kept_close: bool = False


@dataclass(frozen=True)
class _PlannedForecast:
    """A forecast's receipt so far. `may_go_unscored` is true of an update that is not scored if the first counts."""

    receipt: Added
    event: Event
    may_go_unscored: bool


def init(store: Store, actor: Actor, request: InitRequest) -> Created:
    """Create the ledger, unless it exists already with the settings asked for."""
    actor.require(Right.AMEND)
    one_of(option("metric"), request.metric, (None, *METRICS))
    header, new = store.init(actor, request.tz, request.metric)
    same_zone = names.normalize(request.tz or header.zone) == names.normalize(header.zone)
    if not same_zone or request.metric not in (None, header.metric):
        message = f"{store.backend.name} already has the zone {header.zone} and the metric {header.metric}."
        raise InvalidInput(message, f"Those are fixed when a ledger is created. Start another with {option('db')}.")
    return Created(store.backend.name, header.id, header.zone, header.metric, new)


def ask(store: Store, actor: Actor, request: AskRequest) -> Asked:
    """Create an event with no forecast, or set the details of the open one that has its name."""
    actor.require(Right.AMEND)
    name = names.required(request.event, "event name")
    labels = _asked_outcomes(request.outcomes)

    def plan(reader: Reader) -> tuple[PendingWrite, Asked]:
        stated = _create_or_amend(reader, "ask", name, labels, request)
        pending, event, calendar = stated.pending, stated.event, reader.calendar
        if labels is not None and names.arrangement(labels, event.outcomes) is None:
            message = f"{quoted(event.name)} exists already, and resolves as {listed(event.outcomes) or 'a number'}."
            raise InvalidInput(message, "Outcomes never change. Use another name.", code="other_outcomes")
        if not event.is_open(pending.write.recorded):
            message = f"Nobody could forecast {quoted(event.name)}: its cut-off has passed."
            raise TooLate(message, "Give a close that is still to come, and a name that is new.")
        return pending, Asked(
            write=receipts.written(pending),
            event=event.name,
            handle=f"@{event.number}",
            created=stated.created,
            outcomes=event.outcomes,
            closes=calendar.value(event.closes),
            due=calendar.value(event.due),
            opens=calendar.value(event.opens),
            changes=stated.changes,
            similar=stated.similar,
            kept_close=stated.kept_close,
        )

    return writing.write(store, actor, plan).result


def _asked_outcomes(outcomes: str | Sequence[str] | None) -> kinds.Labels | None:
    """Return the labels that were asked for, which for a number are none, or None if nothing was said."""
    if outcomes is None:
        return None
    labels = tuple(outcomes.split(",") if isinstance(outcomes, str) else outcomes)
    if len(labels) < 2 and list(map(names.normalize, labels)) != [NUMBER]:
        raise InvalidInput("An event needs two or more outcomes.", "List them, as in home,draw,away, or write number.")
    return names.outcomes(labels) if len(labels) > 1 else ()


def add(store: Store, actor: Actor, request: AddRequest) -> Added:
    """Record a live forecast, and create its event or set the details that come with it."""
    return _added(store, actor, writing.write(store, actor, _forecast_plan(actor, request)))


def add_many(store: Store, actor: Actor, requests: Sequence[AddRequest]) -> list[Added | LedgerError]:
    """Record one actor's round of forecasts, as `add_together` does."""
    return add_together(store, [(actor, request) for request in requests])


def add_together(store: Store, forecasts: Sequence[tuple[Actor, AddRequest]]) -> list[Added | LedgerError]:
    """Record actors' forecasts at one moment and with one commit. Return a receipt, or the refusal, for each.

    Each is a write of its own, so that it can be retracted until its own event's cut-off. If the database fails,
    StorageError is raised and none is recorded.
    """
    results: dict[int, Added | LedgerError] = {}
    plans: dict[int, tuple[Actor, Plan[_PlannedForecast]]] = {}
    for position, (actor, request) in enumerate(forecasts):
        try:
            plans[position] = actor, _forecast_plan(actor, request)
        except LedgerError as refusal:
            results[position] = refusal
    outcomes = writing.write_each(store, list(plans.values()))
    for (position, (actor, _)), outcome in zip(plans.items(), outcomes, strict=True):
        results[position] = outcome if isinstance(outcome, LedgerError) else _added(store, actor, outcome)
    return [results[position] for position in range(len(forecasts))]


def _forecast_plan(actor: Actor, request: AddRequest) -> Plan[_PlannedForecast]:
    """Check what can be checked without the ledger, and return the plan that records the forecast."""
    if isinstance(request.as_, tuple):
        raise InvalidInput("A forecast has one forecaster.", "Give one name.")
    name = names.required(request.event, "event name")
    forecaster = names.forecaster(actor.name if request.as_ is None else request.as_)
    writing.require_forecasting_as(actor, [forecaster])
    given = _given_forecast(request)
    note = names.free_text(request.note or "", "note")

    def plan(reader: Reader) -> tuple[PendingWrite, _PlannedForecast]:
        stated = _create_or_amend(reader, "add", name, given.labels, request)
        if stated.created and not actor.may(Right.AMEND):
            near = f"Did you mean {quoted(stated.similar[0].name)}?" if stated.similar else ""
            raise no_such_event(name, near or f"{command('list', open=True)} shows the events that you can forecast.")
        if stated.kept_close:
            actor.require(Right.AMEND)  # They asked for another close.
        pending, event = stated.pending, stated.event
        state, now = pending.state, pending.write.recorded
        published = writing.time_reader(pending).typed(request.published, now)
        devig, levels = given.devig, given.levels
        values = given.values if levels else kinds.reorder(given.values, given.labels, event.outcomes)
        earlier = reader.first_and_last_live(state, event, forecaster)
        known = [last for last in earlier[-1:] if secrecy.knows_forecast(actor, last, state.events)]
        existing = ExistingForecasts(state, event, known, now, live=True)
        if (forecast := existing.last()) and existing.repeated_by_command(values, devig, published, note, levels):
            replaced, may_go_unscored = None, False
        else:
            spelling = reader.spellings([forecaster])[forecaster]
            replaced = forecast
            forecast = pending.forecast(event, spelling, True, values, devig, published, note, levels=levels)
            may_go_unscored = cutoff.has_updates(map(state.made, (*earlier, forecast)))
        receipt = Added(
            write=receipts.written(pending),
            forecast=Entered.of(state, event, forecast),
            handle=f"@{event.number}",
            created=stated.created,
            closes=state.calendar.value(event.closes),
            replaces=replaced and Entered.of(state, event, replaced),
            changed=tuple(change.field for change in stated.changes),
            kept_close=stated.kept_close,
            due=state.calendar.value(event.due),
            opens=state.calendar.value(event.opens),
            changes=stated.changes,
            similar=stated.similar,
            rolling=event.rolling and event.kind != NUMBER,
        )
        return pending, _PlannedForecast(receipt, event, may_go_unscored)

    return plan


def _added(store: Store, actor: Actor, written: Written[_PlannedForecast]) -> Added:
    """Complete a forecast's receipt, now that the lock is no longer held."""
    planned, uncounted = written.result, ""
    if planned.may_go_unscored:
        from ledger.reports import events

        with store.read(actor) as reader:
            uncounted = events.why_first_counts(reader, written.pending.state, planned.event)
    return replace(planned.receipt, checkpoint=Checkpoint.of(written.header, written.head), uncounted=uncounted)


def _given_forecast(request: AddRequest) -> _GivenForecast:
    if sum(form is not None for form in (request.probability, request.odds, request.quantiles)) != 1:
        hint = "Write 70%, or home=0.5 draw=0.3 away=0.2, or 8..15."
        raise InvalidInput("A forecast needs either probabilities, odds, a range or quantiles.", hint)
    has_odds = request.odds is not None
    if one_of(option("odds_format"), request.odds_format, (None, *ODDS_FORMATS)) and not has_odds:
        raise InvalidInput(f"{option('odds_format')} applies to odds.", f"Give {option('odds')}, or leave it out.")
    has_range = isinstance(request.probability, str) and is_range(request.probability)
    if request.range is not None and not has_range:
        raise InvalidInput(f"{option('range')} applies to a range.", "Write one like 8..15, or leave it out.")
    if has_range or request.quantiles is not None:
        quantiles = read_range(request.probability, request.range) if has_range else read_quantiles(request.quantiles)
        return _GivenForecast(quantiles.values, levels=quantiles.levels)
    given = request.odds if has_odds else request.probability
    try:
        labels, values = labels_and_values(given, odds=has_odds, odds_format=request.odds_format)
    except InvalidInput as error:
        if error.code != "bad_probability" or not isinstance(given, str):
            raise
        hint = f"{error.hint_template} To forecast a number, give a range like 8..15."
        raise InvalidInput(error.message_template, hint, code=error.code) from None
    devig = one_of(option("devig"), request.devig, kinds.DEVIG_METHODS) if has_odds else ""
    if not labels:
        names.outcomes(labels)  # Raises, so that chances for no outcomes are not taken for a number's forecast.
    return _GivenForecast(values, labels, devig=devig)


def _create_or_amend(
    reader: Reader, command_name: str, name: str, labels: kinds.Labels | None, request: DetailsRequest
) -> _StatedEvent:
    """Begin a write that creates an event or sets its details. A number has no `labels`; None means unstated."""
    state, event = find_if_present(reader, name)
    pending = reader.pending(command_name, state)
    details, now = request.details(pending, event), pending.write.recorded
    if labels is None:
        labels = event.outcomes if event else names.YES_NO
    refuse_rolling_number(details, is_numeric=not labels)
    if event is None:
        tags = tuple((key, value) for key, value in details.tags if value)
        kind, outcomes = (CATEGORICAL, names.outcomes(labels)) if labels else (NUMBER, ())
        event = pending.declare(name, outcomes, details._replace(tags=tags, kind=kind))
        return _StatedEvent(pending, event, created=True, similar=similar_events(reader, name))
    before = copy.copy(event)
    if event.unit and details.unit and names.normalize(event.unit) != names.normalize(details.unit):
        raise InvalidInput(
            f"{quoted(event.name)} is in {quoted(event.unit)}, not {quoted(details.unit)}.",
            f"Convert the forecast, or rename the unit with {command('event', event.name, unit=details.unit)}.",
        )
    updater, is_relative = Updater(pending, STATE), writing.time_reader(pending).is_relative
    relative = is_relative(request.closes, now)
    kept_close = updater.keeps_close(event, relative=relative)
    if event.opens and is_relative(request.opens, now):
        details = details._replace(opens="")  # Each repeat would move it.
    if event.due and is_relative(request.due, now):
        details = details._replace(due="")
    if event.is_open(now):
        # A close in the past makes the forecast too late. With a reason, that is the error that the user gets.
        in_the_past = not kept_close and pending.state.calendar.earliest(details.closes) <= now
        reason = "stated with a forecast" if in_the_past else ""
        cleared = ["due"] if request.due == "" else []
        updater.amend(event, details, reason, cleared=cleared, labels=labels, relative_close=relative)
    return _StatedEvent(pending, event, changes=receipts.changed_details(pending, before), kept_close=kept_close)


def note(store: Store, actor: Actor, request: NoteRequest) -> Noted:
    """Record a private note on an event, unless it repeats the author's last one."""
    actor.require(Right.FORECAST)
    note_text = names.free_text(request.text, "note")

    def plan(reader: Reader) -> tuple[PendingWrite, Noted]:
        state, event = find_outline(reader, request.event)
        pending = reader.pending("note", state)
        own_notes = [
            text
            for author, write, text in lookups.standing_notes(reader, event.number)
            if secrecy.owns(actor, author, write)
        ]
        if own_notes[-1:] != [note_text]:
            pending.note(event, note_text)
        return pending, Noted(receipts.written(pending), event.name, f"@{event.number}")

    return writing.write(store, actor, plan).result
