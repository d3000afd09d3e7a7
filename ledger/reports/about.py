"""What every report says of itself: its settings, and what it did not score or flags."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ledger.core import cutoff, times
from ledger.reports import picking
from ledger.reports.labels import Labels
from ledger.reports.selection import Selection
from ledger.reports.snapshot import OPEN, VOIDED
from ledger.scoring import verdicts
from ledger.scoring.arrays import Bools, Ints
from ledger.wording import counted, listed, quoted


@dataclass(frozen=True)
class About:
    """In `counts`, `late`, `retracted`, `stamped`, `unstamped` and `history` are forecasts; the states are events."""

    settings: dict[str, Any]
    counts: dict[str, int]
    notes: list[str] = field(default_factory=list)


def about(selection: Selection, **settings: Any) -> About:
    """The account of a selection."""
    choice, snapshot = selection.choice, selection.snapshot
    shared = {
        "as": list(choice.as_),
        "where": [f"{key}={value}" for key, value in choice.where],
        "since": snapshot.calendar.show(choice.since) or None,
        "until": snapshot.calendar.show(choice.until) or None,
        "basis": choice.basis,
        "common": choice.common,
        "pick": choice.pick or "default",
        "as_of": snapshot.calendar.show(choice.as_of) or None,
        "lead_hours": None if choice.lead is None else choice.lead / times.HOUR,
        "matured": choice.matured,
        "clip": choice.clip or None,
        "brier_scale": choice.brier_scale,
        "metric": snapshot.header.metric,
        "zone": snapshot.header.zone,
        "entries": snapshot.head.size,
    }
    return About(shared | settings, _counts(selection), _notes(selection))


def concerned(selection: Selection) -> Bools:
    """The events that a report answers for: with --as or --basis, only those that the chosen forecast."""
    if not selection.choice.as_ and selection.choice.basis in (None, "merged"):
        return selection.wanted
    return np.bincount(selection.forecasts.event[selection.chosen], minlength=selection.events.size) > 0


def _counts(selection: Selection) -> dict[str, int]:
    events, forecasts, scored = selection.events, selection.forecasts, selection.scored
    ours = concerned(selection)
    unresolved = ours & (events.outcome == OPEN)
    held_back = selection.immature | selection.unshared | selection.decided
    live = selection.rows.forecast[forecasts.live[selection.rows.forecast]]
    stamped = selection.stamped(live)
    set_aside = len(np.unique(forecasts.slot(selection.set_aside.forecast, forecasts.question)))
    others = {
        "retracted": forecasts.retracted,
        "set_aside": set_aside,
        "forecasters": len({each.code for each in selection.entrants}),
    }
    has_close = events.closes < times.NEVER
    found = {
        "scored": scored,
        "void": ours & (events.outcome == VOIDED),
        "open": unresolved,
        "overdue": ours & events.due,
        "late": selection.chosen & forecasts.late,
        "corrected": scored & events.corrected,
        "joined": scored & events.joined,
        "early": scored & events.early,
        "no_close": scored & ~has_close,
        "unforecast": ours & (events.outcome >= 0) & ~scored & ~held_back,
        "immature": ours & selection.immature,
        "decided": ours & selection.decided,
        "unshared": selection.unshared,
        "stamped": stamped,
        "unstamped": ~stamped,
        "history": ~forecasts.live[selection.rows.forecast],
    }
    return {name: int(np.count_nonzero(which)) for name, which in found.items()} | others


def _notes(selection: Selection) -> list[str]:
    widths = np.flatnonzero(np.bincount(selection.events.width[selection.scored])).tolist()
    notes = [*same_outcome(selection), *_pick_notes(selection)]
    if len(widths) > 1:
        notes.append(
            f"The events have {listed(widths)} outcomes, and scores rise with that number. Skill allows for it."
        )
    if selection.choice.lead is not None:
        unstated = selection.chosen & (selection.forecasts.made == cutoff.UNSTATED)
        if n := int(unstated.sum()):
            notes.append(f"--lead leaves out {counted(n, 'history forecast')} with no published time.")
    return notes


def same_outcome(selection: Selection) -> list[str]:
    """A warning if ten or more events were scored and all had one outcome."""
    events, scored = selection.events, np.flatnonzero(selection.scored)
    if len(scored) < verdicts.MIN_CLUSTERS:
        return []
    labels = Labels(events)
    happened = labels.at(scored, events.outcome[scored])
    if (happened != happened[0]).any():
        return []
    label = quoted(labels.names[happened[0]])
    return [f"Every scored outcome is {label}: the source may list the winner first, or leave the others out."]


def _pick_notes(selection: Selection) -> list[str]:
    """Where the default pick scores another forecast than the last, and why."""
    if selection.choice.pick or not selection.events.first_counts[selection.scored].any():
        return []
    rows = selection.rows
    events = np.unique(rows.event[selection.repicked(picking.LAST).forecast != rows.forecast])
    has_close = selection.events.closes[events] < times.NEVER
    reasons = ["they have no close"] if not has_close.all() else []
    if has_close.any():
        (example,) = selection.event_names(np.array([selection.events.early_in_series_of(events[has_close][0])]))
        reasons.append(f"their series holds an event that was decided before its close, such as {quoted(example)}")
    said = f"On {counted(len(events), 'event')} the first forecast is scored, not the last,"
    said += f" because {' or '.join(reasons)}."
    return [f"{said} Where an event can end at any time, a last forecast is chosen with hindsight."] if reasons else []


def loss_notes(selection: Selection, forecasts: Ints) -> list[str]:
    """What to know about forecasts that gave the outcome less than the clip, or with no clip, nothing at all."""
    if clip := selection.choice.clip:
        return [f"--clip {clip:g} raised the outcome's probability in {counted(len(forecasts), 'forecast')}."]
    held, notes = selection.forecasts, []
    for code in np.unique(held.forecaster[forecasts])[:10].tolist():
        events = held.event[forecasts[held.forecaster[forecasts] == code]]
        named = listed(selection.event_names(events[:5])) + (
            f" and {len(events) - 5:,} more" if events[5:].size else ""
        )
        notes.append(
            f"{held.names[code]} gave no chance to what happened in {named}, so log loss is infinite. "
            "Lean on Brier, or floor the chances with --clip."
        )
    return notes
