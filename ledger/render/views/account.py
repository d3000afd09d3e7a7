"""The end of every report: what was not scored, what the forecasts rest on, and the conventions."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ledger.render.formats import numbers
from ledger.render.formats.blocks import Block, Text
from ledger.render.formats.document import Document
from ledger.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.about import About

_NOT_SCORED = {
    "void": "{n} void",
    "unforecast": "{n} resolved with no forecast to score",
    "unshared": "{n} not shared",
    "decided": "{n} decided before the lead time",
    "immature": "{n} held back until the close",
}
_FLAGS = {
    "corrected": "{n} corrected",
    "joined": "{n} joined after the outcome",
    "early": "{n} resolved before the close",
    "no_close": "{n} with no close",
}


def document(
    about: "About",
    blocks: Callable[[], list[Block]],
    tables: Mapping[str, "pd.DataFrame"],
    headline: str = "",
    **more: Any,
) -> Document:
    """A report with its account. With nothing scored, it says what to do next."""
    fields = {"settings": about.settings, "counts": about.counts, "notes": about.notes} | (
        {"headline": headline} if headline else {}
    )

    def whole() -> list[Block]:
        return [*blocks(), *notes(about), *footer(about)] if about.counts["scored"] else nothing_scored(about)

    return Document(whole, fields, tables, csv_notes=lambda: [*notes(about), *footer(about)], **more)


def nothing_scored(about: "About") -> list[Block]:
    """What an empty report says."""
    counts, settings = about.counts, about.settings
    if counts["open"]:
        step: list[Block] = [
            Text("When an event is over, record its outcome:"),
            Text("ledger resolve EVENT yes", "command"),
        ]
    elif settings["entries"] > 1 and any(
        settings[name] for name in ("as", "where", "since", "until", "basis", "common", "lead_hours")
    ):
        step = [Text("No resolved event with a forecast fits these options.")]
    else:
        example = 'ledger add "Rain on Saturday?" 35% --closes "sat 09:00"'
        step = [Text("Record a forecast, or see a whole season with `ledger demo`:"), Text(example, "command")]
    return [Text("Nothing has been scored yet.", "lead"), *step, *notes(about), *tallies(about)]


def notes(about: "About") -> list[Block]:
    """The report's warnings."""
    return [Text(note, "note") for note in about.notes]


def footer(about: "About") -> list[Block]:
    """The tallies and the conventions."""
    return [*tallies(about), Text(conventions(about), "note")]


def tallies(about: "About") -> list[Block]:
    """What was scored, left out and flagged."""
    counts = about.counts

    def some(phrases: dict[str, str]) -> list[str]:
        return [phrase.format(n=f"{counts[name]:,}") for name, phrase in phrases.items() if counts[name]]

    overdue = f" ({counts['overdue']:,} overdue)" if counts["overdue"] else ""
    left = ([f"{counts['open']:,} open{overdue}"] if counts["open"] else []) + some(_NOT_SCORED)
    left += [counted(counts[name], f"{name} forecast") for name in ("late", "retracted") if counts[name]]
    said = [f"Scored: {counted(counts['scored'], 'event')}."] if counts["scored"] else []
    if left:
        said.append(f"Not scored: {', '.join(left)}.")
    if counts["set_aside"]:
        said.append(f"Set aside, though made in time: {counted(counts['set_aside'], 'live forecast')}.")
    if some(_FLAGS):
        said.append(f"Scored but flagged: {', '.join(some(_FLAGS))}.")
    if counts["stamped"] or counts["unstamped"]:
        said.append(vouched(counts["stamped"], counts["unstamped"]))
    if counts["history"]:
        said.append(f"History: {counted(counts['history'], 'forecast')}, whose timing this ledger cannot vouch for.")
    return [Text(" ".join(said), "note")] if said else []


def vouched(stamped: int, unstamped: int) -> str:
    """Whose word the live forecasts' timing rests on."""
    return f"Live forecasts: {stamped:,} stamped before the cut-off, {unstamped:,} on the owner's clock."


def conventions(about: "About") -> str:
    """The choices behind the figures."""
    settings = about.settings
    scale = "0 to 1" if settings["brier_scale"] == "half" else "0 to 2"
    clip = f"clipped at {settings['clip']:g}" if settings["clip"] else "unclipped"
    when = "before the cut-off"
    if settings["lead_hours"] is not None:
        when = f"made at least {numbers.hours(settings['lead_hours'])} before the close"
    pick = f"The {settings['pick']} forecast {when} counts."
    if settings["pick"] == "default":
        pick = f"The last forecast {when} counts, or the first where an event can be decided early."
    filters = [*settings["where"], *(f"{name} {settings[name]}" for name in ("since", "until") if settings[name])]
    return (f"Lower scores are better. Brier runs from {scale}; log loss is natural and {clip}. {pick}") + (
        f" Only: {', '.join(filters)}." if filters else ""
    )
