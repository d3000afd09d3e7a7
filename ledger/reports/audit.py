"""List what was entered or changed after the fact. The summary needs no pandas."""

from dataclasses import dataclass

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.events import UNRESOLVED, VOIDED
from ledger.analysis.history import Edit, replay
from ledger.analysis.options import ReportOptions
from ledger.analysis.select import Selection, select_by_kind
from ledger.core import names
from ledger.core.entries import Forecast
from ledger.core.state import LedgerState
from ledger.scoring.arrays import Ints, is_present
from ledger.store.reader import Reader

KINDS = ("void", "overdue", "open", "late", "displaced", "retracted", "corrected", "joined", "moved")
NAMED = 10
"""How many events of each kind a summary names."""


@dataclass(frozen=True)
class AuditCount:
    """How many events the audit lists under one kind, with the names of the first few.

    `named_decided` names only those that were resolved or voided, since an open question may be private.
    """

    kind: str
    events: int
    named: tuple[str, ...]
    named_decided: tuple[str, ...] = ()


def relevant_edits(selection: Selection) -> list[Edit]:
    """The edits to events on which the selection has a forecast.

    An import's edits to history are left out, since all history comes after the fact. A tag matters only to a
    selection that filters on it, and then even where it took the event out.
    """
    events, forecasts = selection.dataset.events, selection.dataset.forecasts
    edits = selection.dataset.default_pick.history.edits
    if not edits:
        return []
    is_chosen = selection.forecast_in_filter & forecasts.stands
    chosen, chosen_live, live = (
        is_present(forecasts.event[rows], events.size)[events.owner]
        for rows in (is_chosen, is_chosen & forecasts.is_live, forecasts.is_live)
    )
    filtered_on = {names.normalize(key) for key, _ in selection.where}

    def matters(edit: Edit) -> bool:
        if edit.tag:
            return names.normalize(edit.tag) in filtered_on and bool(live[edit.event])
        return bool((chosen_live if edit.write.command == "import" else chosen)[edit.event])

    return [edit for edit in edits if events.is_numeric[edit.event] == selection.is_numeric and matters(edit)]


def listed_forecasts(selection: Selection) -> dict[str, Ints]:
    """By kind, the forecasts behind the audit's rows: those set aside, and those that it lists without that."""
    events, forecasts = selection.dataset.events, selection.dataset.forecasts
    is_chosen = selection.forecast_in_filter & forecasts.stands
    voided_by_hand = (events.outcome == VOIDED) & (events.corrected | ~events.resolved_as_history)
    retracted = np.flatnonzero(selection.forecast_in_filter & ~forecasts.stands)
    was_replaced = np.isin(forecasts.slot(retracted), forecasts.slot(np.flatnonzero(is_chosen & forecasts.is_live)))
    others = {
        "void": np.flatnonzero(is_chosen & voided_by_hand[forecasts.event]),
        "late": np.flatnonzero(is_chosen & forecasts.is_late),
        "retracted": retracted[~was_replaced],
    }
    return {kind: np.union1d(rows, others.get(kind, rows)) for kind, rows in selection.set_aside.by_kind.items()}


def listed_events(selection: Selection) -> dict[str, Ints]:
    """By kind, the events that the audit lists, in order of creation."""
    forecasts, edits = listed_forecasts(selection), relevant_edits(selection)
    none = np.zeros(0, dtype=np.int64)
    return {
        kind: np.union1d(
            selection.dataset.forecasts.question[forecasts.get(kind, none)],
            np.array([edit.event for edit in edits if edit.kind == kind], dtype=np.int64),
        )
        for kind in KINDS
    }


def summary(selection: Selection, *others: Selection) -> tuple[AuditCount, ...]:
    """A count for each kind that has any events, in one or more selections from the same dataset."""
    listed = listed_events(selection)
    for other in others:
        listed = {kind: np.union1d(listed[kind], events) for kind, events in listed_events(other).items()}
    decided = selection.dataset.events.outcome[selection.dataset.events.owner] != UNRESOLVED

    def first_names(events: Ints) -> tuple[str, ...]:
        return tuple(selection.dataset.event_texts(events[:NAMED]))

    return tuple(
        AuditCount(kind, len(events), first_names(events), first_names(events[decided[events]]))
        for kind, events in listed.items()
        if len(events)
    )


def summary_of_record(reader: Reader) -> tuple[AuditCount, ...]:
    """The summary for a whole ledger, with no filter."""
    return summary(*select_by_kind(Dataset.read(reader), ReportOptions()))


def summary_of_excerpt(state: LedgerState) -> tuple[AuditCount, ...]:
    """The same for a bundle of one event. What is set aside for other reasons depends on the rest of the record."""
    listed = {(edit.kind, edit.event) for edit in replay(state).edits if not edit.tag}
    for event in state.events.values():
        if event.resolution and event.resolution.outcome == names.VOID:
            listed.add(("void", event.number))
        listed |= {("late", forecast.event) for forecast in event.forecasts if state.is_late(event, forecast)}
        if any(isinstance(entry, Forecast) and entry.write.number in state.retracted for entry in event.entries):
            listed.add(("retracted", event.number))
    by_kind = {kind: [state.events[n].name for its_kind, n in sorted(listed) if its_kind == kind] for kind in KINDS}
    return tuple(AuditCount(kind, len(named), tuple(named[:NAMED])) for kind, named in by_kind.items() if named)
