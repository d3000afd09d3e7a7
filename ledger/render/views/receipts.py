"""What the commands that write say back."""

import shlex
from collections.abc import Sequence

from ledger.core import times
from ledger.operations.receipts import Added, Copied, Created, Entered, Imported, PreviewRow, Retracted, Stamped
from ledger.render.formats import numbers
from ledger.render.formats.blocks import Block, Subheading, Table, TableRow, Text, left, truncation_note, wrapping
from ledger.wording import counted, listed, quoted

SHOWN = 10


def forecast(entered: Entered | PreviewRow) -> str:
    """A forecast's values."""
    return numbers.chances(entered.values, odds=bool(entered.devig))


def write(number: int | None) -> str:
    """The end of a receipt's first line."""
    return f"(write {number})" if number else "(unchanged)"


def created(receipt: Created) -> list[Block]:
    """`init`."""
    did = "Created a ledger at" if receipt.new else "There is already a ledger at"
    return [Text(f"{did} {receipt.location}"), Text(f"Time zone {receipt.zone}; primary metric {receipt.metric}.")]


def added(receipt: Added) -> list[Block]:
    """`add`."""
    new, old = receipt.forecast, receipt.replaces
    closes = f"Closes {times.show(receipt.closes)}." if receipt.closes else "No close time."
    said = [f"Created event {receipt.handle} {quoted(new.event)}."] if receipt.created else []
    said.append(f"{new.forecaster}: {forecast(new)} on {quoted(new.event)} {write(receipt.write)}.")
    said.append(f"Recorded {times.show(new.recorded)}. {closes}")
    if old:
        said.append(
            f"{'Follows' if receipt.uncounted else 'Replaces'} {forecast(old)}, recorded {times.show(old.recorded)}."
        )
    if receipt.uncounted:
        said.append(f"This update will not be scored: the first forecast counts, because {receipt.uncounted}.")
        said.append(
            "Updates count on an event that has a close, in a series whose events are never decided before theirs. "
            "Set those with `ledger event`, or score the last forecasts with `ledger report --pick last`."
        )
    if receipt.kept_close:
        said.append("A relative time does not move a close that is set. To move it, use `ledger event --closes`.")
    if receipt.changed:
        said.append(f"Also set: {listed(receipt.changed)}.")
    return [Text(line) for line in said]


def late(forecasts: Sequence[Entered]) -> list[Block]:
    """Forecasts that a write made late."""
    lines = [(each.event, each.forecaster, forecast(each), times.show(each.recorded)) for each in forecasts[:SHOWN]]
    if not lines:
        return []
    return [
        Text(f"{counted(len(forecasts), 'forecast')} now late, and will not be scored:", "heading"),
        Table(wrapping("event", "forecaster", "forecast") + left("recorded"), lines),
        *truncation_note(len(lines), len(forecasts), "`ledger show EVENT` marks each."),
    ]


def retracted(receipt: Retracted) -> list[Block]:
    """`retract`."""
    if receipt.write is None:
        return [Text(f"Write {receipt.target} was retracted already (unchanged).")]
    said = [f"Retracted write {receipt.target} {write(receipt.write)}."]
    if receipt.freed:
        said.append(f"Freed {counted(receipt.freed, 'event name')}.")
    if receipt.locked:
        said.append(f"Still shut to new forecasts: {listed(receipt.locked, 5)}.")
    return [*map(Text, said), *late(receipt.late)]


def imported(receipt: Imported) -> list[Block]:
    """`import`."""
    skipped = ", ".join(f"{n:,} {why}" for why, n in receipt.skipped.items())
    tallies = [
        (
            "Added",
            f"{counted(receipt.added, 'forecast')} ({receipt.live:,} live, {receipt.history:,} history)",
        ),
        ("New events", f"{receipt.events:,}"),
        (
            "Resolved",
            counted(receipt.resolved, "event") + (f", and voided {receipt.voided:,}" if receipt.voided else ""),
        ),
        ("Unchanged", f"{counted(receipt.unchanged, 'forecast')}, {counted(receipt.outcomes_unchanged, 'outcome')}"),
        ("Skipped", skipped),
        ("No forecast", counted(receipt.blank, "row") if receipt.blank else ""),
        ("Filtered out", counted(receipt.filtered, "row") if receipt.filtered else ""),
        ("Ignored columns", listed(receipt.ignored)),
    ]
    end = "(dry run: nothing was written)" if receipt.dry_run else write(receipt.write)
    blocks: list[Block] = [
        Text(f"Read {counted(receipt.rows, 'row')} {end}."),
        Table(left("") + wrapping(""), [row for row in tallies if row[1]]),
    ]
    if receipt.dry_run and receipt.preview:
        blocks += [Text("How the first rows were understood", "heading"), _preview(receipt.preview)]
    replaced = [
        f"{new.event}: {new.forecaster} {forecast(old)} → {forecast(new)}" for old, new in receipt.replaced[:SHOWN]
    ]
    lists = (
        ("Changed", receipt.changed, len(receipt.changed)),
        ("Replaced", replaced, len(receipt.replaced)),
        ("Left alone", receipt.left_alone, len(receipt.left_alone)),
    )
    for title, lines, total in lists:
        if total:
            blocks += [Text(f"{title}: {total:,}", "heading"), *map(Text, lines[:SHOWN])]
            blocks += truncation_note(min(total, SHOWN), total, "--format json lists all.")
    blocks += late(receipt.late)
    if pairs := receipt.namesakes:
        blocks.append(
            Text("These open events look like results just imported. If they are the same, join them:", "heading")
        )
        blocks += [
            Text(shlex.join(["ledger", "event", p.event, "--same-as", p.result]), "command") for p in pairs[: 2 * SHOWN]
        ]
        blocks += truncation_note(
            min(len(pairs), 2 * SHOWN), len(pairs), "`ledger list --due` shows what is still open."
        )
    return [*blocks, *(Text(f"Note: {note}", "heading") for note in receipt.notes)]


def _preview(rows: Sequence[PreviewRow]) -> Table:
    lines: list[TableRow] = []
    for before, row in zip([None, *rows], rows, strict=False):
        if before is None or before.event != row.event:
            closes = f"closes {times.show(row.closes)}" if row.closes else "no close"
            outcome = f"outcome {row.outcome}" if row.outcome else "no outcome"
            lines.append(Subheading(f"{row.event} · {closes} · {outcome}"))
        if row.values:
            lines.append(
                (
                    f"  {row.forecaster}",
                    forecast(row),
                    f"published {times.show(row.published)}" if row.published else "",
                )
            )
    return Table(wrapping("", "", ""), lines)


def stamped(receipt: Stamped) -> list[Block]:
    """`stamp`."""
    did = "vouches" if receipt.new else "has already vouched"
    first = counted(receipt.checkpoint.size, "entry", "entries")
    return [Text(f"{receipt.authority} {did} that the first {first} existed by {times.show(receipt.time)}.")]


def copied(receipt: Copied) -> list[Block]:
    """`copy`."""
    return [Text(f"Copied {counted(receipt.checkpoint.size, 'entry', 'entries')} to {receipt.location}")]
