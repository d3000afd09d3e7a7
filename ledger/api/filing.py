"""The methods that bring files in and write them out."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import islice
from typing import IO, TYPE_CHECKING

from ledger.api.base import Base, FilePath
from ledger.core import bulk, outputs
from ledger.core.book import Book
from ledger.core.claims import Batch
from ledger.core.draft import Draft
from ledger.core.entries import Header, Retraction
from ledger.core.errors import InvalidInput
from ledger.core.given import Pairs, one_of
from ledger.core.times import Calendar
from ledger.core.timetext import When
from ledger.core.words import listed
from ledger.reports import receipts
from ledger.reports.receipts import Entered, Imported, Understood
from ledger.store import lookups, replay
from ledger.store.view import View

if TYPE_CHECKING:
    from ledger.core.importing.job import Tally
    from ledger.files.layout import Layout
    from ledger.files.sources import Source
    from ledger.reports.namesakes import Namesake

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
        from ledger.files import layout as layouts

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
        with bulk.collector_paused():
            return self._import(sources, options, history=history, skip_invalid=skip_invalid, dry_run=dry_run)

    def _import(
        self, sources: Sequence["Source"], options: "Layout", *, history: bool, skip_invalid: bool, dry_run: bool
    ) -> Imported:
        from ledger.core import importing
        from ledger.files import batches

        with self._database().read() as view:
            calendar, now = view.calendar, view.now
        # Files are read before the lock is taken, so that other writers wait no longer than they must.
        read = []
        for done, source in enumerate(sources):
            self._feedback.progress("Reading", done, len(sources))
            read.append(batches.read(source, options, self._who(None), calendar, now))
        claims = [claim for batch in read for claim in batch.claims]
        forecasters = [name for batch in read for name in batch.forecasters]

        def plan(view: View) -> tuple[Draft, tuple["Tally", list["Namesake"]]]:
            if view.calendar.zone != calendar.zone:
                raise InvalidInput(
                    "The ledger was created in another time zone while the files were read.", "Run this again."
                )
            numbers = view.numbers([claim.name for claim in claims])
            draft, tally = importing.take(
                lambda: view.draft("import", view.book(numbers)),
                read,
                view.spellings(forecasters),
                lambda done: self._feedback.progress("Checking", done, len(claims)),
                history=history,
                skip_invalid=skip_invalid,
            )
            return draft, (tally, _namesakes(view, draft, tally))

        source = listed((batch.source for batch in read), 5).replace("\0", "")
        draft, (tally, alike) = self._write(plan, source, dry_run=dry_run)
        counts = ("events", "live", "history", "unchanged", "resolved", "voided", "outcomes_unchanged")
        entered = partial(Entered.of, draft.book)
        return Imported(
            write=receipts.written(draft, dry_run=dry_run),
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
            late=receipts.newly_late(draft),
            namesakes=tuple(alike),
            notes=tuple(dict.fromkeys(note for batch in read for note in batch.notes)),
            preview=tuple(islice(_understood(read, calendar), _PREVIEW)),
        )

    def export(self, output: FilePath | IO[str] | None = None, *, format: str | None = None) -> str | None:
        """Write the record as CSV that imports again, or whole as JSON. With no `output`, return the text."""
        from ledger.files import export

        path = output if isinstance(output, str | os.PathLike) else None
        by_name = "json" if path and os.fspath(path).lower().endswith(".json") else "csv"
        format = one_of("--format", format or by_name, ("csv", "json"))
        if format == "json" and self._bundle:
            raise InvalidInput("A bundle has no JSON export.", "Its entries.jsonl is the whole record already.")
        text = io.StringIO(newline="")
        target = outputs.text_file(path, self._location) if path else nullcontext(output or text)
        with bulk.collector_paused(), self._read_existing(self._store) as view, target as out:
            if format == "json":
                export.write_json(out, view.header, replay.sound_writes(view), view.stamps())  # type: ignore[arg-type]
            else:
                entries = (
                    e for _, held in replay.sound_writes(view) for e in held if not isinstance(e, Header | Retraction)
                )
                export.write_csv(out, Book(view.calendar, view.retracted, entries))  # type: ignore[arg-type]
        return None if output else text.getvalue()


def _namesakes(view: View, draft: Draft, tally: "Tally") -> list["Namesake"]:
    """Open events that the files did not mention, but whose result they seem to hold."""
    others = [n for n in lookups.unresolved(view) if n not in draft.book.events] if tally.results else []
    if not others:
        return []
    from ledger.reports import namesakes

    events = view.book(lookups.with_forecasts(view, others), forecasts=False).events.values()
    return namesakes.find(
        [event for event in events if not event.resolution and not event.same_as], tally.results, draft.write
    )


def _understood(read: Sequence[Batch], calendar: Calendar) -> Iterator[Understood]:
    for claim in (claim for batch in read for claim in batch.claims):
        closes = calendar.value(claim.details.closes)
        for _, forecaster, labels, values, devig, published, _ in claim.offers[:3] or [(0, "", (), "", "", "", "")]:
            chances = dict(zip(labels, map(float, filter(None, values.split(","))), strict=False))
            yield Understood(
                claim.name, forecaster, chances, devig or None, calendar.value(published), closes, claim.outcome
            )
