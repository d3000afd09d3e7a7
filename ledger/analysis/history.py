"""Replay the events that were changed, to learn what they used to say and what was edited after the fact."""

from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from ledger.core import names
from ledger.core.entries import TAG_FIELD, WITHDRAWN, Change, Declaration, Forecast, Note, Resolution, Write
from ledger.core.state import Event, LedgerState
from ledger.core.times import NEVER

_COSMETIC = ("title", "name", "due", "unit")
"""Fields that no score depends on."""


class Edit(NamedTuple):
    """An entry that changed an event after the fact. `kind` is corrected, joined or moved."""

    event: int
    kind: str
    write: Write
    reason: str
    detail: str
    former_outcome: str = ""
    tag: str = ""


class FormerDetails(NamedTuple):
    """The series and the close that an event had until an entry changed one of them."""

    event: int
    series: str
    closes: int
    until: int


class EarlySpell(NamedTuple):
    """A time during which the ledger said that an event of a series was decided before its close."""

    series: str
    start: int
    end: int


@dataclass
class History:
    """What the entries of some events show beyond how those events stand now."""

    edits: list[Edit] = field(default_factory=list)
    former_details: list[FormerDetails] = field(default_factory=list)
    early_spells: list[EarlySpell] = field(default_factory=list)


def replay(state: LedgerState) -> History:
    """Go through the standing entries of a state's events in order, looking at each event before and after each."""
    history, then = History(), LedgerState(state.calendar)
    early_since: dict[int, tuple[str, int]] = {}
    entries = (
        entry for event in state.events.values() for entry in event.entries if not isinstance(entry, Forecast | Note)
    )
    for entry in sorted(entries, key=attrgetter("seq")):
        if isinstance(entry, Declaration):
            then.apply(entry)
            continue
        if entry.write.number in state.retracted:
            continue
        event, now = then.events[entry.event], entry.write.recorded
        if isinstance(entry, Change) and entry.field in ("series", "closes"):
            history.former_details.append(FormerDetails(event.number, event.series, event.closes_at, now))
        if edit := _correction(event, entry) if isinstance(entry, Resolution) else _change(state, event, entry):
            history.edits.append(edit)
        then.apply(entry)
        if event.number in early_since:
            history.early_spells.append(EarlySpell(*early_since.pop(event.number), now))
        if then.is_decided_early(event):
            early_since[event.number] = event.series, now
    history.early_spells += [EarlySpell(series, start, NEVER) for series, start in early_since.values()]
    return history


def _correction(event: Event, entry: Resolution) -> Edit | None:
    """The edit that a resolution makes, if it replaces another. A void is listed as that, and not here."""
    before = event.resolution.outcome if event.resolution else WITHDRAWN
    if before == WITHDRAWN or entry.outcome == names.VOID:
        return None
    if entry.outcome == before:
        detail = "known time changed" if entry.known not in ("", event.known) else ""
    else:
        detail = f"was {before}, then {entry.outcome or 'withdrawn'}"
    return Edit(event.number, "corrected", entry.write, entry.reason, detail, before) if detail else None


def _change(state: LedgerState, event: Event, entry: Change) -> Edit | None:
    """The edit that a change makes, if it can alter a score and is a join or comes when the event is shut."""
    now, show = entry.write.recorded, state.calendar.show
    if entry.field == "same_as":
        return Edit(event.number, "joined", entry.write, entry.reason, f"joined to {entry.value}")
    if entry.field == "locked":
        taken_back = [old for old in state.events[event.number].entries if old.write.number in state.retracted]
        outcome = next((old.outcome for old in taken_back if isinstance(old, Resolution)), "")
        detail = f"was {outcome}, then retracted" if outcome else "a close or a join was retracted"
        return Edit(event.number, "corrected", entry.write, entry.reason, detail, outcome)
    if entry.field == "closes" and min(state.calendar.earliest(entry.value), event.closes_at) <= now:
        was = show(event.closes) or "unset"
        return Edit(event.number, "moved", entry.write, entry.reason, f"close was {was}, then {show(entry.value)}")
    if event.is_open(now) or entry.field in _COSMETIC:
        return None
    before, after = (
        (show(event.closes), show(entry.value)) if entry.field == "closes" else (event.detail(entry.field), entry.value)
    )
    detail = f"{entry.field.removeprefix(TAG_FIELD)} was {before or 'unset'}, then {after or 'unset'}"
    tag = entry.field.removeprefix(TAG_FIELD) if entry.field.startswith(TAG_FIELD) else ""
    return Edit(event.number, "moved", entry.write, entry.reason, detail, tag=tag)
