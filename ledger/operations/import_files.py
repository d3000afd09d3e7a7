"""The operation that imports files and DataFrames."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from ledger.core.access import Actor, Right
from ledger.core.state import Event
from ledger.core.times import Calendar
from ledger.errors import InvalidInput
from ledger.importing import duplicates, layout
from ledger.importing.layout import ImportOptions
from ledger.importing.plan.rows import first_event_rows
from ledger.importing.stage import stage
from ledger.importing.staged import LEVEL, Staged
from ledger.operations.import_plan import ImportPlan
from ledger.operations.receipts import Imported, PreviewRow
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.store.stream import WriteStream
from ledger.wording import Message, listed

__all__ = ["ImportOptions", "import_files", "require_importing"]

_PREVIEW_ROWS = 10
_PREVIEW_ROWS_PER_EVENT = 3
_COUNTS = ("events", "live", "history", "unchanged", "resolved", "voided", "outcomes_unchanged", "corrected")


def import_files(store: Store, actor: Actor, request: ImportOptions) -> Imported:
    """Import every source as one all-or-nothing write."""
    if not request.sources:
        raise InvalidInput("There is nothing to import.", "Give a path, a file or a DataFrame.")
    store.require_database()
    options = layout.load(request.layout).plus(request)
    require_importing(actor, history=request.history or options.always_history)
    with store.read(actor) as reader:
        calendar, now = reader.calendar, reader.now
    # Files are read before the lock is taken, so that other writers wait no longer than they must.
    with stage(request.sources, options, actor.name, calendar, now, store.feedback.progress) as staged:
        will_be_refused = bool(staged.problems) and not request.skip_invalid

        def plan(stream: WriteStream) -> tuple[ImportPlan, int | None]:
            if stream.reader.calendar.zone != calendar.zone:
                message = "The ledger was created in another time zone while the files were read."
                raise InvalidInput(message, "Run this again.")
            planned = ImportPlan(stream, actor, staged, request, options.existing_only).run(store.feedback)
            if planned.refused:
                raise planned.refused.refusal([(file.source, file.unit) for file in staged.files])
            return planned, stream.write.number if stream.appended and not request.dry_run else None

        sources = listed((file.source for file in staged.files), 5).replace("\0", "")
        planned, write = store.stream(actor, plan, "import", sources, dry_run=request.dry_run or will_be_refused)
        preview = tuple(islice(_preview(staged, calendar), _PREVIEW_ROWS))
    waiting, counts = [], planned.tally.counts
    if (counts["resolved"] or counts["voided"] or counts["unmatched"]) and not planned.mentioned[1:].all():
        with store.read(actor) as reader:
            waiting = _waiting(reader, planned)
    return Imported(
        write=write,
        dry_run=request.dry_run,
        rows=sum(file.rows for file in staged.files),
        blank=sum(file.blank for file in staged.files),
        filtered=sum(file.filtered for file in staged.files),
        **{name: counts[name] for name in _COUNTS},
        skipped=dict(planned.tally.skipped.most_common()),
        ignored=tuple(dict.fromkeys(column for file in staged.files for column in file.ignored)),
        changed=tuple(planned.changed),
        replaced=tuple(planned.replaced),
        left_alone=tuple(planned.left_alone),
        late=tuple(planned.late),
        unmatched=counts["unmatched"],
        still_open=sum(not event.closes or not event.is_open(now) for event in waiting),
        namesakes=tuple(duplicates.find(waiting, planned.results()) if waiting else ()),
        notes=tuple(dict.fromkeys(Message(note) for file in staged.files for note in file.notes)),
        preview=preview,
    )


def require_importing(actor: Actor, *, history: bool) -> None:
    """Raise NotAllowed unless the actor may import at all. The rows may need further rights."""
    actor.require(Right.IMPORT_HISTORY if history else Right.FORECAST)


def _waiting(reader: Reader, planned: ImportPlan) -> list[Event]:
    """Return the earlier events that hold forecasts, are unresolved, and were not named by the files."""
    mentioned = planned.mentioned
    (others,) = (~mentioned[1:]).nonzero()
    unresolved = lookups.unresolved(reader, between=(int(others[0]) + 1, int(others[-1]) + 1))
    numbers = lookups.with_forecasts(reader, [number for number in unresolved if not mentioned[number]])
    events = reader.state(numbers, forecasts=False).events.values()
    return [event for event in events if not event.resolution and not event.same_as]


def _preview(staged: Staged, calendar: Calendar) -> Iterator[PreviewRow]:
    """Yield the first few forecasts of the first events as they were read, or one row for an event with none."""
    for partition in staged.partitions():
        for event in first_event_rows(partition, _PREVIEW_ROWS):
            outcome = "a level score" if event.outcome == LEVEL else event.outcome
            row = partial(PreviewRow, event.name, closes=calendar.value(event.details.closes), outcome=outcome)
            if not event.forecasts:
                yield row("", {}, None, None)
            for forecast in event.forecasts[:_PREVIEW_ROWS_PER_EVENT]:
                values, levels = (
                    list(map(float, filter(None, text.split(",")))) for text in (forecast.values, forecast.levels)
                )
                chances, quantiles = (
                    dict(zip(forecast.labels, values, strict=False)),
                    dict(zip(levels, values, strict=False)),
                )
                published, unit = calendar.value(forecast.published), event.details.unit
                yield row(
                    forecast.forecaster, chances, forecast.devig or None, published, quantiles=quantiles, unit=unit
                )
