"""The methods that bring files in and write them out."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import islice
from typing import IO, TYPE_CHECKING

from ledger import outputs
from ledger.api.base import Base, FilePath
from ledger.core.claims import Batch
from ledger.core.entries import Header, Retraction
from ledger.core.pending import PendingWrite
from ledger.core.state import LedgerState
from ledger.core.times import Calendar
from ledger.errors import InvalidInput
from ledger.operations import receipts
from ledger.operations.lookup import reading
from ledger.operations.receipts import Entered, Imported, PreviewRow
from ledger.parsing.times import When
from ledger.parsing.values import Pairs, one_of
from ledger.store import lookups, replay
from ledger.store.reader import Reader
from ledger.wording import listed

if TYPE_CHECKING:
    from ledger.importing.duplicates import PossibleDuplicate
    from ledger.importing.layout import Layout
    from ledger.importing.plan.job import ImportCounts
    from ledger.importing.sources import Source

_PREVIEW = 10


class Filing(Base):
    def import_(
        self,
        *sources: "Source",
        history: bool = False,
        layout: FilePath | None = None,
        map: Pairs = None,
        alias: Pairs = None,
        as_: str | None = None,
        closes: When | None = None,
        series: str | None = None,
        tag: Pairs = None,
        outcomes: str | Sequence[str] | None = None,
        ordered: bool = False,
        only: Pairs = None,
        tz: str | None = None,
        percent: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        day_first: bool = False,
        month_first: bool = False,
        devig: str | None = None,
        skip_invalid: bool = False,
        dry_run: bool = False,
    ) -> Imported:
        """Import paths, open files or DataFrames as one all-or-nothing write."""
        from ledger.importing import layout as layouts

        if day_first and month_first:
            raise InvalidInput("--day-first and --month-first contradict each other.", "Give one.")
        if not sources:
            raise InvalidInput("There is nothing to import.", "Give a path, a file or a DataFrame.")
        self._who(as_)
        options = layouts.load(layout).plus(
            map=map, alias=alias, as_=as_, closes=closes, series=series, tag=tag, outcomes=outcomes, only=only, tz=tz,
            ordered=ordered or None, percent=percent or None, encoding=encoding, sheet=sheet, devig=devig,
            day_first=day_first if day_first or month_first else None,
        )  # fmt: skip
        return self._import(sources, options, history=history, skip_invalid=skip_invalid, dry_run=dry_run)

    def _import(
        self, sources: Sequence["Source"], options: "Layout", *, history: bool, skip_invalid: bool, dry_run: bool
    ) -> Imported:
        from ledger.importing import batches
        from ledger.importing import plan as importing

        with self._database().read(self._actor) as reader:
            calendar, now = reader.calendar, reader.now
        # Files are read before the lock is taken, so that other writers wait no longer than they must.
        read = []
        for done, source in enumerate(sources):
            self._feedback.progress("Reading", done, len(sources))
            read.append(batches.read(source, options, self._who(None), calendar, now))
        claims = [claim for batch in read for claim in batch.claims]
        forecasters = [name for batch in read for name in batch.forecasters]

        def plan(reader: Reader) -> tuple[PendingWrite, tuple["ImportCounts", list["PossibleDuplicate"]]]:
            if reader.calendar.zone != calendar.zone:
                raise InvalidInput(
                    "The ledger was created in another time zone while the files were read.", "Run this again."
                )
            numbers = reader.numbers([claim.name for claim in claims])
            pending, tally = importing.take(
                lambda: reader.pending("import", reader.state(numbers)),
                read,
                reader.spellings(forecasters),
                lambda done: self._feedback.progress("Checking", done, len(claims)),
                history=history,
                skip_invalid=skip_invalid,
            )
            return pending, (tally, _namesakes(reader, pending, tally))

        source = listed((batch.source for batch in read), 5).replace("\0", "")
        pending, (tally, alike) = self._write(plan, source, dry_run=dry_run)
        counts = ("events", "live", "history", "unchanged", "resolved", "voided", "outcomes_unchanged")
        entered = partial(Entered.of, pending.state)
        return Imported(
            write=receipts.written(pending, dry_run=dry_run),
            dry_run=dry_run,
            rows=sum(batch.rows for batch in read),
            blank=sum(batch.blank for batch in read),
            filtered=sum(batch.filtered for batch in read),
            **{name: tally.counts[name] for name in counts},
            skipped=dict(tally.skipped.most_common()),
            ignored=tuple(dict.fromkeys(column for batch in read for column in batch.ignored)),
            changed=tuple(tally.changed),
            replaced=tuple((entered(event, old), entered(event, new)) for event, old, new in tally.replaced),
            left_alone=tuple(tally.left_alone),
            late=receipts.newly_late(pending),
            namesakes=tuple(alike),
            notes=tuple(dict.fromkeys(note for batch in read for note in batch.notes)),
            preview=tuple(islice(_understood(read, calendar), _PREVIEW)),
        )

    def export(self, output: FilePath | IO[str] | None = None, *, format: str | None = None) -> str | None:
        """Write the record as CSV that imports again, or whole as JSON. With no `output`, return the text."""
        from ledger import exporting

        path = output if isinstance(output, str | os.PathLike) else None
        by_name = "json" if path and os.fspath(path).lower().endswith(".json") else "csv"
        format = one_of("--format", format or by_name, ("csv", "json"))
        if format == "json" and self._bundle:
            raise InvalidInput("A bundle has no JSON export.", "Its entries.jsonl is the whole record already.")
        text = io.StringIO(newline="")
        target = outputs.text_file(path, self._location) if path else nullcontext(output or text)
        with reading(self._store, self._actor, must_exist=True) as reader, target as out:
            if format == "json":
                exporting.write_json(out, reader.header, replay.sound_writes(reader), reader.stamps())  # type: ignore[arg-type]
            else:
                entries = (
                    e for _, held in replay.sound_writes(reader) for e in held if not isinstance(e, Header | Retraction)
                )
                exporting.write_csv(out, LedgerState(reader.calendar, reader.retracted, entries))  # type: ignore[arg-type]
        return None if output else text.getvalue()


def _namesakes(reader: Reader, pending: PendingWrite, tally: "ImportCounts") -> list["PossibleDuplicate"]:
    """Open events that the files did not mention, but whose result they seem to hold."""
    others = [n for n in lookups.unresolved(reader) if n not in pending.state.events] if tally.results else []
    if not others:
        return []
    from ledger.importing import duplicates

    events = reader.state(lookups.with_forecasts(reader, others), forecasts=False).events.values()
    return duplicates.find(
        [event for event in events if not event.resolution and not event.same_as], tally.results, pending.write
    )


def _understood(read: Sequence[Batch], calendar: Calendar) -> Iterator[PreviewRow]:
    for claim in (claim for batch in read for claim in batch.claims):
        closes = calendar.value(claim.details.closes)
        for _, forecaster, labels, values, devig, published, _ in claim.offers[:3] or [(0, "", (), "", "", "", "")]:
            chances = dict(zip(labels, map(float, filter(None, values.split(","))), strict=False))
            yield PreviewRow(
                claim.name, forecaster, chances, devig or None, calendar.value(published), closes, claim.outcome
            )
