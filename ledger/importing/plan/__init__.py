"""Plan the write of an import: what its files say that the ledger does not hold yet."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from ledger.core.pending import PendingWrite
from ledger.errors import InvalidInput, LedgerError, TooLate, option
from ledger.importing.plan import events, forecasts
from ledger.importing.plan.job import ImportContext, ImportCounts
from ledger.importing.rows import Batch, Problem
from ledger.wording import counted

PROBLEMS_SHOWN = 8


def plan_import(
    new_pending: Callable[[], PendingWrite],
    batches: Sequence[Batch],
    spellings: Mapping[str, str],
    progress: Callable[[int], None],
    *,
    history: bool,
    skip_invalid: bool,
) -> tuple[PendingWrite, ImportCounts]:
    """Take all the files, or raise with their first problems.

    A skipped row leaves nothing behind, not even its close or outcome, so the write is made again without it.
    """
    skipped = sum((Counter(batch.passed_over) for batch in batches), Counter[str]())
    while True:
        job = ImportContext(new_pending(), batches, spellings, history=history)
        found = [_take_batch(job, batch, progress) for batch in batches]
        failures = []
        for batch, (problems, _) in zip(batches, found, strict=True):
            by_row = {problem.row: problem for problem in sorted([*problems, *batch.problems], key=attrgetter("row"))}
            for problem in by_row.values():
                if skip_invalid or (batch.skips_late and history and isinstance(problem.error, TooLate)):
                    skipped[problem.error.code.replace("_", " ")] += 1
                else:
                    failures.append((batch, problem))
        if failures:
            raise _refusal(failures)
        if not any(problems for problems, _ in found):
            job.tally.skipped = skipped
            return job.pending, job.tally
        batches = [_without(batch, *refused) for batch, refused in zip(batches, found, strict=True)]


def _take_batch(job: ImportContext, batch: Batch, progress: Callable[[int], None]) -> tuple[list[Problem], set[int]]:
    """The rows that the rules refuse, and the first rows of the claims that they refuse whole."""
    problems: list[Problem] = []
    whole = set()
    job.begin(batch)
    for done, claim in enumerate(batch.claims, 1):
        try:
            event, aliased = events.import_event(job, claim)
        except LedgerError as error:
            problems += [Problem(row, "", error) for row in {claim.row, *(offer[0] for offer in claim.offers)}]
            whole.add(claim.row)
        else:
            if claim.offers:
                problems += forecasts.import_forecasts(job, event, claim, aliased=aliased)
        if not done % 2000:
            progress(done)
    return problems, whole


def _without(batch: Batch, problems: list[Problem], whole: set[int]) -> Batch:
    rows, claims = {problem.row for problem in problems}, []
    for claim in batch.claims:
        kept = [offer for offer in claim.offers if offer[0] not in rows]
        if claim.row not in whole and (kept or not claim.offers or claim.row in batch.also_bare):
            claims.append(claim if len(kept) == len(claim.offers) else replace(claim, offers=kept))
    return replace(batch, claims=claims, problems=[])


def _refusal(failures: list[tuple[Batch, Problem]]) -> LedgerError:
    invalid = [failure for failure in failures if not isinstance(failure[1].error, TooLate)]
    shown = (invalid or failures)[:PROBLEMS_SHOWN]
    lines = [f"  {batch.place(problem)}: {problem.error.message_template}" for batch, problem in shown]
    if len(failures) > len(shown):
        lines.append(f"  ... and {len(failures) - len(shown):,} more.")
    hints = list({problem.error.code: problem.error.hint_template for _, problem in reversed(shown)}.values())[::-1]
    skip_invalid = option("skip_invalid", True)
    if not any(skip_invalid in hint for hint in hints):
        hints.append(f"{skip_invalid} takes the other rows.")
    message = f"Nothing was imported, because {counted(len(failures), 'row')} cannot be taken:"
    return (InvalidInput if invalid else TooLate)("\n".join([message, *lines]), " ".join(hints))
