"""Stream an import's staged files through the rules and into the store, one partition at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledger import arrow
from ledger.core import names, secrecy
from ledger.core.access import Actor, Right
from ledger.core.entries import Declaration, Entry, EventEntry
from ledger.core.pending import PendingWrite
from ledger.feedback import Feedback
from ledger.importing import duplicates
from ledger.importing.duplicates import Result
from ledger.importing.layout import ImportOptions
from ledger.importing.plan import by_event
from ledger.importing.plan.by_column import Columns
from ledger.importing.plan.other_names import OtherNames
from ledger.importing.plan.rows import event_rows, labels_from
from ledger.importing.plan.tally import Job, Tally
from ledger.importing.problems import Problem, Problems
from ledger.importing.staged import Partition, Staged
from ledger.operations import receipts, writing
from ledger.operations.receipts import Entered
from ledger.store import lookups
from ledger.store.stored_columns import stored
from ledger.store.stream import WriteStream

COLUMNS_PAY_FROM = 1_000
"""With fewer events and forecasts than this, planning by column takes longer."""


class ImportPlan:
    """Appends what is new in the files to a write, and keeps what the receipt will say.

    After a row is refused nothing more is appended, but the other partitions are still checked, to count their rows.
    """

    def __init__(
        self, stream: WriteStream, actor: Actor, staged: Staged, options: ImportOptions, existing_only: bool
    ) -> None:
        reader = stream.reader
        self._stream, self._actor, self._staged, self._skip_invalid = stream, actor, staged, options.skip_invalid
        spellings = reader.spellings(staged.forecasters)
        why = names.free_text(options.reason or "", "reason")
        self._job = Job(staged.files, spellings, stream.write, reader.calendar, options.history, existing_only, why)
        self._other_names = OtherNames(partial(lookups.names_ending_with, reader), partial(lookups.known_keys, reader))
        self.tally, self.refused = Tally(), Problems()
        for file in staged.files:
            self.tally.skipped.update(file.passed_over)
        for code, reason in staged.problems.by_code.items():
            if options.skip_invalid:
                self.tally.skip(code, reason.rows)
            else:
                self.refused.add(reason.examples, reason.rows)
        self.changed: list[str] = []
        self.left_alone: list[str] = []
        self.replaced: list[tuple[Entered, Entered]] = []
        self.late: list[Entered] = []
        self.mentioned = np.zeros(stream.events + 1, bool)
        """Which of the ledger's earlier events the files have named so far, by number."""
        self._results: list[Result] = []
        self._result_tables: list[pa.Table] = []

    def run(self, feedback: Feedback) -> "ImportPlan":
        """Take every partition."""
        done = 0
        for partition in self._staged.partitions():
            self._take(partition)
            done += len(partition.events)
            feedback.progress("Importing", done, self._staged.event_rows)
        return self

    def results(self) -> list[Result]:
        """Return the first of the events that the files gave an outcome."""
        rows = (row for table in self._result_tables for row in table.to_pylist())
        return self._results + [Result(**row | {"outcomes": labels_from(row["outcomes"])}) for row in rows]

    def _take(self, partition: Partition) -> None:
        partition, renamed = self._other_names.applied_to(partition)
        is_large = len(partition.events) + len(partition.forecasts) >= COLUMNS_PAY_FROM
        if is_large and all(map(self._actor.may, Right)):
            self._take_by_column(partition, renamed)
            return
        planned = self._plan_by_event(partition, list(range(len(partition.events))), self._numbers(partition.events))
        if not self.refused:
            self._stream.append(planned.pending.entries)

    def _take_by_column(self, partition: Partition, renamed: list[int]) -> None:
        """Take the plain events by column and the others one at a time, numbering new ones in the files' order."""
        stream, events, keys = self._stream, partition.events, partition.events["key"].combine_chunks()
        columns = Columns(self._job, partition, stored(stream.reader, keys))
        # An event that has other names may also be written to under those, here or in another partition.
        other_keys = arrow.strings([*self._rename_keys, *arrow.take(keys, np.array(renamed, int)).to_pylist()])
        columns.plain &= ~arrow.to_numpy(pc.is_in(keys, other_keys))
        numbers = self._numbers(arrow.keep(events.select(["name"]), ~columns.plain))
        columns.plain &= ~self.mentioned[columns.numbers] & ~np.isin(columns.numbers, list(numbers))
        numbers |= set(columns.numbers[~columns.plain].tolist()) - {0}
        planned = self._plan_by_event(*columns.not_plain(), numbers)
        self.mentioned[columns.numbers[columns.numbers > 0]] = True
        if self.refused:
            return
        is_new = columns.plain & columns.is_first & (columns.numbers == 0)
        is_new[planned.declared] = True
        final_numbers = np.where(is_new, stream.events + np.cumsum(is_new), columns.numbers)
        renumbered = dict(zip(count(stream.events + 1), final_numbers[planned.declared].tolist()))
        new = columns.new_entries(final_numbers, is_new, self.tally)
        stream.append_declarations(new.declarations)
        stream.append(list(_moved(planned.pending.entries, stream.size + 1, renumbered)))
        stream.append_resolutions(new.resolutions)
        stream.append_forecasts(new.forecasts)
        if room := self._room_for_results():
            self._result_tables.append(columns.results()[:room])

    def _plan_by_event(self, partition: Partition, positions: list[int], numbers: set[int]) -> by_event.Pass:
        """Plan some of a partition's events, of which the ledger has those with these `numbers`."""
        stream = self._stream

        def new_pending() -> PendingWrite:
            return PendingWrite(stream.reader_so_far().state(numbers), stream.write, stream.size, stream.events)

        # What this import would shut is still open, since it may yet be refused.
        open_before = set() if self._actor.may(Right.READ_EVERYTHING) else stream.reader.open_events(numbers)
        is_known = partial(secrecy.knows_forecast, self._actor, open_events=open_before)
        planned, problems = by_event.plan(self._job, new_pending, event_rows(partition, positions), is_known)
        for problem in problems:
            self._refuse(problem)
        writing.require_rights(self._actor, planned.pending)
        stream.deadline = min(stream.deadline, writing.deadline(self._actor, planned.pending))
        state = planned.pending.state
        self.mentioned[[number for number in state.events if number < len(self.mentioned)]] = True
        self.tally.add(planned.tally)
        self.changed += planned.updater.changed
        self.left_alone += planned.updater.left_alone
        self.replaced += [(Entered.of(state, e, old), Entered.of(state, e, new)) for e, old, new in planned.replaced]
        self.late += receipts.newly_late(planned.pending, self._actor, open_before if stream.is_dry_run else ())
        self._results += planned.results[: self._room_for_results()]
        return planned

    def _refuse(self, problem: Problem) -> None:
        skips_late = self._job.history and self._job.files[problem.file].skips_late
        if self._skip_invalid or (skips_late and problem.error.code == "late"):
            self.tally.skip(problem.error.code, 1)
        else:
            self.refused.add([problem])

    def _numbers(self, events: pa.Table) -> set[int]:
        return self._stream.reader_so_far().numbers(events["name"].to_pylist()) if len(events) else set()

    def _room_for_results(self) -> int:
        """Return how many more results are worth keeping. In a new ledger no event can be waiting for one."""
        kept = len(self._results) + sum(map(len, self._result_tables))
        return duplicates.MOST_RESULTS - kept if len(self.mentioned) > 1 else 0

    @cached_property
    def _rename_keys(self) -> set[str]:
        return lookups.rename_keys(self._stream.reader)


def _moved(entries: Sequence[Entry], first_seq: int, renumbered: dict[int, int]) -> Iterator[Entry]:
    """Yield entries, less the declarations, numbered from `first_seq` and with their events' final numbers."""
    others = (entry for entry in entries if isinstance(entry, EventEntry) and not isinstance(entry, Declaration))
    for seq, entry in enumerate(others, first_seq):
        yield entry._replace(seq=seq, event=renumbered.get(entry.event, entry.event))
