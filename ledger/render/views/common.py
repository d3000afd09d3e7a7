"""What the reports' views share: the notes, counts and conventions that end each one, and an empty one's text."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ledger.render.formats import numbers
from ledger.render.formats.blocks import (
    Block,
    Text,
)
from ledger.render.formats.document import Document
from ledger.scoring.metrics import ALL_METRICS
from ledger.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.meta import ReportMeta

ALL_IN_CSV = "--format csv has them all."
ALL_WITH_LIMIT_0 = "--limit 0 shows all."

ENTRANTS_IN_FULL = 10
"""With more entrants than this, a report gives each one line, or leaves the rest out."""

_NOT_SCORED = {
    "void": "void",
    "unforecast": "resolved with no forecast to score",
    "unshared": "not shared",
    "decided": "decided before the lead time",
    "immature": "held back until the close",
}
_FLAGGED = {
    "corrected": "corrected",
    "joined": "joined after the outcome",
    "early": "resolved before the close",
    "no_close": "with no close",
}
_ADVICE = {
    "clip": "Lean on Brier, or floor the chances with --clip.",
    "history": "For a past frequency, import earlier results, or give close times and use `resolve --at`.",
    "common": "To compare the forecasters, use --common or `ledger rank`.",
}


def document(
    meta: "ReportMeta", body: Callable[[], list[Block]], tables: Mapping[str, "pd.DataFrame"], **fields: Any
) -> Document:
    """A report's body, then its notes and footer; with nothing scored, what to do next. `fields` go in JSON."""

    def ending() -> list[Block]:
        return [*notes(meta), *(Text(_ADVICE[topic], "advice") for topic in meta.advice), *footer(meta)]

    return Document(
        blocks=lambda: [*body(), *ending()] if meta.counts["scored"] else nothing_scored(meta),
        json_fields={**meta.as_dict(), **fields},
        tables=tables,
        csv_notes=ending,
    )


def metric_heading(name: str) -> str:
    """A metric's title at the start of a line."""
    title = ALL_METRICS[name].title
    return title[0].upper() + title[1:]


def nothing_scored(meta: "ReportMeta") -> list[Block]:
    """What an empty report says."""
    if meta.is_too_early:
        hint = "--as-of goes by when entries were recorded. To choose events by their dates, use --until."
        return [Text(meta.why_empty, "lead"), Text(hint, "advice")]
    steps: list[Block] = []
    if meta.counts["open"]:
        steps = [
            Text("When an event is over, record its outcome:", "advice"),
            Text("ledger resolve EVENT yes", "command"),
        ]
    elif meta.settings["entries"] <= 1:
        example = 'ledger add "Rain on Saturday?" 35% --closes "sat 09:00"'
        steps = [
            Text("Record a forecast, or see a whole season with `ledger demo`:", "advice"),
            Text(example, "command"),
        ]
    return [Text(f"Nothing has been scored yet. {meta.why_empty}", "lead"), *steps, *notes(meta), *counts_note(meta)]


def notes(meta: "ReportMeta") -> list[Text]:
    """What the report's reader should know."""
    return [Text(note, "note") for note in meta.notes]


def footer(meta: "ReportMeta") -> list[Block]:
    """The counts and the conventions."""
    return [*counts_note(meta), Text(conventions(meta), "note")]


def counts_note(meta: "ReportMeta") -> list[Text]:
    """What was scored, left out and flagged."""
    counts = meta.counts
    overdue = f" ({counts['overdue']:,} overdue)" if counts["overdue"] else ""
    left_out = [f"{counts['open']:,} open{overdue}"] if counts["open"] else []
    left_out += [f"{counts[name]:,} {words}" for name, words in _NOT_SCORED.items() if counts[name]]
    left_out += [
        counted(counts[name], f"{name} forecast") for name in ("late", "retracted", "withdrawn") if counts[name]
    ]
    flagged = [f"{counts[name]:,} {words}" for name, words in _FLAGGED.items() if counts[name]]
    sentences = [
        (counts["scored"], f"Scored: {counted(counts['scored'], 'event')}."),
        (left_out, f"Not scored: {', '.join(left_out)}."),
        (counts["set_aside"], f"Set aside, though made in time: {counted(counts['set_aside'], 'live forecast')}."),
        (flagged, f"Scored but flagged: {', '.join(flagged)}."),
        (counts["stamped"] + counts["unstamped"], stamp_counts(counts["stamped"], counts["unstamped"])),
        (
            counts["history"],
            f"History: {counted(counts['history'], 'forecast')}, whose timing this ledger cannot vouch for.",
        ),
    ]
    text = " ".join(sentence for applies, sentence in sentences if applies)
    return [Text(text, "note")] if text else []


def stamp_counts(stamped: int, unstamped: int) -> str:
    """Say how many live forecasts a timestamp covers, and how many rest on the owner's clock."""
    return f"Live forecasts: {stamped:,} stamped before the cut-off, {unstamped:,} not independently timestamped."


def conventions(meta: "ReportMeta") -> str:
    """The choices behind the figures."""
    settings = meta.settings
    scale = "0 to 1" if settings["brier_scale"] == "half" else "0 to 2"
    clip = f"clipped at {settings['clip']:g}" if settings["clip"] else "unclipped"
    when = "before the cut-off"
    if settings["lead_hours"] is not None:
        when = f"made at least {numbers.hours(settings['lead_hours'])} before the close"
    pick = f"The {settings['pick']} forecast {when} counts."
    if settings["pick"] in ("time", "all"):
        pick = (
            "Every update counts for as long as it stood."
            if settings["pick"] == "time"
            else "Every update counts once."
        )
    elif settings["pick"] == "default":
        pick = f"The last forecast {when} counts, or the first where an event can be decided early."
        pick += " On rolling events, every update counts for as long as it stood." if meta.counts["over_time"] else ""
    filters = [*settings["where"], *(f"{name} {settings[name]}" for name in ("since", "until") if settings[name])]
    only = f" Only: {', '.join(filters)}." if filters else ""
    ranges = "" if meta.metric.is_numeric else f"Brier runs from {scale}; log loss is natural and {clip}. "
    return f"Lower scores are better. {ranges}{pick}{only}"
