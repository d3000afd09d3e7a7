"""What the commands that write print when they are done."""

import shlex
from collections.abc import Sequence

from ledger.core import times
from ledger.importing.reasons import rows_in_words
from ledger.operations.receipts import (
    Added,
    Asked,
    Copied,
    Created,
    Entered,
    Imported,
    Noted,
    PreviewRow,
    Retracted,
    Stamped,
    TakenBack,
    Updated,
)
from ledger.render.formats.blocks import (
    Block,
    Subheading,
    Table,
    TableRow,
    Text,
    fact_table,
    left,
    truncation_note,
    wrapping,
)
from ledger.render.views import chances
from ledger.wording import counted, listed, quoted

_MAX_ITEMS = 10
_CAUSES = {
    "zeros": "with other zeros in their names, as when a spreadsheet turns 007 into 7 or 7.0",
    "spelling": "under another spelling",
    "date": "under another date",
    "reversed": "with the sides the other way round",
}


def write_label(number: int | None) -> str:
    """Return the end of a receipt's first line, which names the write if there was one."""
    return f"(write {number})" if number else "(unchanged)"


def _chances(forecast: Entered | PreviewRow) -> str:
    if forecast.quantiles:
        return chances.quantiles_in_words(forecast.quantiles, forecast.quantiles.values(), forecast.unit)
    return chances.in_words(forecast.values, odds=bool(forecast.devig))


def created(receipt: Created) -> list[Block]:
    """Describe the result of `init`."""
    start = "Created a ledger at" if receipt.new else "There is already a ledger at"
    return [Text(f"{start} {receipt.location}"), Text(f"Time zone {receipt.zone}; primary metric {receipt.metric}.")]


def added(receipt: Added) -> list[Block]:
    """Describe the result of `add`."""
    new, old = receipt.forecast, receipt.replaces
    lines = [f"Created event {receipt.handle} {quoted(new.event)}."] if receipt.created else []
    lines.append(f"{new.forecaster}: {_chances(new)} on {quoted(new.event)} {write_label(receipt.write)}.")
    lines.append(f"Recorded {times.show(new.recorded)}. {_close_and_due(receipt)}")
    if old:
        verb = "Follows" if receipt.uncounted or receipt.rolling else "Replaces"
        lines.append(f"{verb} {_chances(old)}, recorded {times.show(old.recorded)}.")
    if receipt.uncounted:
        lines.append(f"This update will not be scored: the first forecast counts, because {receipt.uncounted}.")
    if receipt.uncounted and new.quantiles:
        lines.append("`ledger report --pick last` scores the last forecasts.")
    elif receipt.uncounted:
        needed = ("" if receipt.rolling else " --rolling") + ("" if receipt.closes else " --closes TIME")
        lines.append(
            f"To score each update for as long as it stands, run `ledger event {receipt.handle}{needed}`. "
            "Reports show such a change beside the score, so it is best given with an event's first forecast. "
            "`ledger report --pick last` scores the last forecasts."
        )
    elif receipt.rolling and receipt.closes:
        lines.append("Each update is scored for as long as it stands.")
    elif receipt.rolling:
        lines.append("The event is rolling, but until it has a close only the first forecast is scored.")
    return [Text(line) for line in lines + _changed_details(receipt)]


def asked(receipt: Asked) -> list[Block]:
    """Describe the result of `ask`."""
    start = "Created event" if receipt.created else "There is already an event"
    lines = [
        f"{start} {receipt.handle} {quoted(receipt.event)} {write_label(receipt.write)}.",
        f"Outcomes: {listed(receipt.outcomes) or 'a number'}. {_close_and_due(receipt)}",
    ]
    return [Text(line) for line in lines + _changed_details(receipt)]


def _close_and_due(receipt: Added | Asked) -> str:
    closes = f"Closes {times.show_with_weekday(receipt.closes)}." if receipt.closes else "No close time."
    opens = f"Opens {times.show_with_weekday(receipt.opens)}. " if receipt.opens else ""
    return opens + closes + (f" Due {times.show_with_weekday(receipt.due)}." if receipt.due else "")


def _changed_details(receipt: Added | Asked) -> list[str]:
    kept = "A relative time does not move a close that is set. To move it, use `ledger event --closes`."
    lines = [kept] if receipt.kept_close else []
    return lines + [
        f"Changed {change.field}: {change.old or '(none)'} → {change.new or '(none)'}." for change in receipt.changes
    ]


def possible_slips(receipt: Added | Asked) -> list[Block]:
    """Point out the open events that a new event's name may be a slip for, with the commands that mend it."""
    blocks: list[Block] = []
    for event in receipt.similar:
        blocks += [
            Text(f"Did you mean {event.handle} {quoted(event.name)}? If so, join the new event to it:"),
            Text(f"ledger event {receipt.handle} --same-as {event.handle} --reason typo", "command"),
        ]
    return [*blocks, Text("Or take this back:"), Text(f"ledger retract {receipt.write} --reason typo", "command")]


def stated_times(receipt: Updated) -> list[Block]:
    """Echo the times that a write stated, with their weekdays."""
    return [Text(f"{name.capitalize()} {times.show_with_weekday(moment)}.") for name, moment in receipt.times.items()]


def noted(receipt: Noted) -> list[Block]:
    """Describe the result of `note`."""
    return [Text(f"Noted on {receipt.handle} {quoted(receipt.event)} {write_label(receipt.write)}.")]


def forecast_table(forecasts: Sequence[Entered]) -> Table:
    """List forecasts as they were entered."""
    rows = [
        (entered.event, entered.forecaster, _chances(entered), times.show(entered.recorded)) for entered in forecasts
    ]
    return Table(wrapping("event", "forecaster", "forecast") + left("recorded"), rows)


def late_forecasts(forecasts: Sequence[Entered]) -> list[Block]:
    """List the forecasts that a write made late, if there are any."""
    if not forecasts:
        return []
    shown = forecasts[:_MAX_ITEMS]
    return [
        Text(f"{counted(len(forecasts), 'forecast')} now late, and will not be scored:", "heading"),
        forecast_table(shown),
        *truncation_note(len(shown), len(forecasts), "`ledger show EVENT` marks each."),
    ]


def retracted(receipt: Retracted) -> list[Block]:
    """Describe the result of `retract` or `undo`."""
    if receipt.write is None:
        return [Text(f"Write {receipt.target} was retracted already (unchanged).")]
    lines = [f"Retracted write {receipt.target} {write_label(receipt.write)}."]
    lines += map(_taken_back, receipt.taken_back)
    if receipt.taken_back and (more := receipt.entries - len(receipt.taken_back)):
        lines.append(f"Took back {counted(more, 'more entry', 'more entries')}.")
    if receipt.freed:
        lines.append(f"Freed {counted(receipt.freed, 'event name')}.")
    if receipt.locked:
        lines.append(f"Still shut to new forecasts: {listed(receipt.locked, 5)}.")
    return [*map(Text, lines), *late_forecasts(receipt.late)]


def _taken_back(entry: TakenBack) -> str:
    forecast = f" by {entry.forecast.forecaster}, {_chances(entry.forecast)}" if entry.forecast else ""
    return f"{quoted(entry.event)}: took back {entry.what}{forecast}."


def imported(receipt: Imported) -> list[Block]:
    """Describe the result of `import`: the counts, and then whatever deserves a second look."""
    voided = f", and voided {receipt.voided:,}" if receipt.voided else ""
    counts = {
        "Added": f"{counted(receipt.added, 'forecast')} ({receipt.live:,} live, {receipt.history:,} history)",
        "New events": f"{receipt.events:,}",
        "Resolved": counted(receipt.resolved, "event") + voided,
        "Corrected": counted(receipt.corrected, "outcome") if receipt.corrected else "",
        "Unchanged": f"{counted(receipt.unchanged, 'forecast')}, {counted(receipt.outcomes_unchanged, 'outcome')}",
        "Skipped": "; ".join(rows_in_words(reason, rows) for reason, rows in receipt.skipped.items()),
        "No forecast": counted(receipt.blank, "row") if receipt.blank else "",
        "Filtered out": counted(receipt.filtered, "row") if receipt.filtered else "",
        "Ignored columns": listed(receipt.ignored),
    }
    end = "(dry run: nothing was written)" if receipt.dry_run else write_label(receipt.write)
    replaced = [
        f"{new.event}: {new.forecaster} {_chances(old)} → {_chances(new)}" for old, new in receipt.replaced[:_MAX_ITEMS]
    ]
    return [
        *_unmatched(receipt),
        Text(f"Read {counted(receipt.rows, 'row')} {end}."),
        fact_table(counts),
        *(_preview(receipt.preview) if receipt.dry_run and receipt.preview else ()),
        *_short_list("Changed", receipt.changed, len(receipt.changed)),
        *_short_list("Replaced", replaced, len(receipt.replaced)),
        *_short_list("Left alone", receipt.left_alone, len(receipt.left_alone)),
        *late_forecasts(receipt.late),
        *(Text(f"Note: {note}", "heading") for note in receipt.notes),
    ]


def _short_list(title: str, lines: Sequence[str], total: int) -> list[Block]:
    note = truncation_note(_MAX_ITEMS, total, "--format json lists all.")
    return [Text(f"{title}: {total:,}", "heading"), *map(Text, lines[:_MAX_ITEMS]), *note] if total else []


def _unmatched(receipt: Imported) -> list[Block]:
    """Say that results missed the forecasts that were waiting for them, with the likely cause and its cure."""
    blocks: list[Block] = []
    if receipt.unmatched and (waiting := max(receipt.still_open, len(receipt.namesakes))):
        missed = counted(receipt.unmatched, "result matches", "results match")
        stay = counted(waiting, "event with forecasts stays", "events with forecasts stay")
        blocks.append(Text(f"{missed} no forecast, while {stay} open. `ledger list --open` names them.", "heading"))
    can_join = not receipt.dry_run and "unknown event" not in receipt.skipped
    for cause, why in _CAUSES.items():
        pairs = [pair for pair in receipt.namesakes if pair.cause == cause]
        if not pairs:
            continue
        shown, joins = pairs[: 2 * _MAX_ITEMS], can_join and cause != "reversed"
        blocks.append(Text(f"These open events look like results {why}. {_cure(cause, joins)}", "heading"))
        for pair in shown:
            join = Text(shlex.join(["ledger", "event", pair.event, "--same-as", pair.result]), "command")
            blocks.append(join if joins else Text(f"{pair.event}: the file has {pair.result}"))
        blocks += truncation_note(len(shown), len(pairs), "--format json lists all.")
    return blocks


def _cure(cause: str, joins: bool) -> str:
    if cause == "reversed":
        return "A join would score the wrong side. If they are the same, resolve each under its own name:"
    return (
        "If they are the same, join them:" if joins else "If they are the same, mend the file or use --rename FROM=TO:"
    )


def _preview(preview: Sequence[PreviewRow]) -> list[Block]:
    rows: list[TableRow] = []
    for previous, row in zip([None, *preview], preview, strict=False):
        if previous is None or previous.event != row.event:
            closes = f"closes {times.show(row.closes)}" if row.closes else "no close"
            outcome = f"outcome {row.outcome}" if row.outcome else "no outcome"
            rows.append(Subheading(f"{row.event} · {closes} · {outcome}"))
        if row.values or row.quantiles:
            published = f"published {times.show(row.published)}" if row.published else ""
            rows.append((f"  {row.forecaster}", _chances(row), published))
    return [Text("How the first rows were understood", "heading"), Table(wrapping("", "", ""), rows)]


def stamped(receipt: Stamped) -> list[Block]:
    """Describe the result of `stamp`."""
    verb = "vouches" if receipt.new else "has already vouched"
    entries = counted(receipt.checkpoint.size, "entry", "entries")
    return [Text(f"{receipt.authority} {verb} that the first {entries} existed by {times.show(receipt.time)}.")]


def copied(receipt: Copied) -> list[Block]:
    """Describe the result of `copy`."""
    return [Text(f"Copied {counted(receipt.checkpoint.size, 'entry', 'entries')} to {receipt.location}")]
