"""The operation that imports files and DataFrames."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from ledger.core.access import Actor, Right
from ledger.core.pending import PendingWrite
from ledger.core.state import Event
from ledger.core.times import Calendar
from ledger.errors import InvalidInput
from ledger.importing import batches, duplicates, layout
from ledger.importing.layout import ImportOptions
from ledger.importing.plan import plan_import
from ledger.importing.plan.job import ImportCounts
from ledger.importing.rows import Batch
from ledger.operations import receipts, writing
from ledger.operations.receipts import Entered, Imported, PreviewRow
from ledger.store import lookups
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.wording import Message, listed

__all__ = ["ImportOptions", "import_files"]

_PREVIEW_ROWS = 10
_PREVIEW_ROWS_PER_EVENT = 3


def import_files(store: Store, actor: Actor, request: ImportOptions) -> Imported:
    """Import every source as one all-or-nothing write."""
    actor.require(Right.IMPORT_HISTORY if request.history else Right.FORECAST)
    if not request.sources:
        raise InvalidInput("There is nothing to import.", "Give a path, a file or a DataFrame.")
    options = layout.load(request.layout).plus(request)
    with store.read(actor) as reader:
        calendar, now = reader.calendar, reader.now
    # Files are read before the lock is taken, so that other writers wait no longer than they must.
    files = []
    for done, source in enumerate(request.sources):
        store.feedback.progress("Reading", done, len(request.sources))
        files.append(batches.read(source, options, actor.name, calendar, now))
    event_names = [event_rows.name for file in files for event_rows in file.claims]

    def plan(reader: Reader) -> tuple[PendingWrite, tuple[ImportCounts, list[duplicates.PossibleDuplicate]]]:
        if reader.calendar.zone != calendar.zone:
            message = "The ledger was created in another time zone while the files were read."
            raise InvalidInput(message, "Run this again.")
        numbers = reader.numbers(event_names)
        pending, tally = plan_import(
            lambda: reader.pending("import", reader.state(numbers)),
            files,
            reader.spellings([name for file in files for name in file.forecasters]),
            lambda done: store.feedback.progress("Checking", done, len(event_names)),
            history=request.history,
            skip_invalid=request.skip_invalid,
        )
        writing.require_forecasting_as(actor, tally.repeated_live)
        return pending, (tally, _possible_duplicates(reader, pending, tally.results))

    source_names = listed((file.source for file in files), 5).replace("\0", "")
    pending, (tally, namesakes) = writing.write(store, actor, plan, source_names, dry_run=request.dry_run)
    counts = ("events", "live", "history", "unchanged", "resolved", "voided", "outcomes_unchanged")
    entered = partial(Entered.of, pending.state)
    return Imported(
        write=None if request.dry_run else receipts.written(pending),
        dry_run=request.dry_run,
        rows=sum(file.rows for file in files),
        blank=sum(file.blank for file in files),
        filtered=sum(file.filtered for file in files),
        **{name: tally.counts[name] for name in counts},
        skipped=dict(tally.skipped.most_common()),
        ignored=tuple(dict.fromkeys(column for file in files for column in file.ignored)),
        changed=tuple(tally.changed),
        replaced=tuple((entered(event, old), entered(event, new)) for event, old, new in tally.replaced),
        left_alone=tuple(tally.left_alone),
        late=receipts.newly_late(pending),
        namesakes=tuple(namesakes),
        notes=tuple(dict.fromkeys(Message(note) for file in files for note in file.notes)),
        preview=tuple(islice(_preview(files, calendar), _PREVIEW_ROWS)),
    )


def _possible_duplicates(
    reader: Reader, pending: PendingWrite, resolved: Sequence[Event]
) -> list[duplicates.PossibleDuplicate]:
    """Find unresolved events that the files did not mention, but whose result they seem to hold."""
    unmentioned = [n for n in lookups.unresolved(reader) if n not in pending.state.events] if resolved else []
    if not unmentioned:
        return []
    events = reader.state(lookups.with_forecasts(reader, unmentioned), forecasts=False).events.values()
    unresolved = [event for event in events if not event.resolution and not event.same_as]
    return duplicates.find(unresolved, resolved, pending.write)


def _preview(files: Sequence[Batch], calendar: Calendar) -> Iterator[PreviewRow]:
    """Yield the first few forecasts of each event as they were read, or one row for an event with none."""
    for event in (event_rows for file in files for event_rows in file.claims):
        row = partial(PreviewRow, event.name, closes=calendar.value(event.details.closes), outcome=event.outcome)
        if not event.offers:
            yield row("", {}, None, None)
        for _, forecaster, labels, values, devig, published, _ in event.offers[:_PREVIEW_ROWS_PER_EVENT]:
            chances = dict(zip(labels, map(float, values.split(",")), strict=False))
            yield row(forecaster, chances, devig or None, calendar.value(published))
