"""Work out why a report has nothing to score."""

from collections.abc import Sequence

import numpy as np

from ledger.analysis.dataset import Dataset
from ledger.analysis.events import VOIDED
from ledger.analysis.grouping import events_where
from ledger.analysis.select import Selection
from ledger.core import names, times
from ledger.scoring.arrays import Bools
from ledger.wording import counted, listed


def why_empty(selection: Selection) -> str:
    """Name the first step of a selection that leaves no forecast, in a sentence; empty if something was scored."""
    if len(selection.table):
        return ""
    events, forecasts = selection.dataset.events, selection.dataset.forecasts
    if too_early := _before_first_entry(selection.dataset):
        return too_early
    if not forecasts.stands.any():
        return f"The ledger {'held no forecasts at that time' if selection.options.as_of else 'holds no forecasts'}."
    if not selection.event_in_filter.any():
        return _unmatched_filter(selection)
    left = _chosen_forecasts(selection)
    if not left.any():
        return _no_forecasts(selection)
    if undecided := no_outcomes_yet([selection]):
        return undecided
    left &= events.has_outcome[forecasts.event]
    if selection.is_numeric and selection.chosen and all(map(_is_baseline, selection.chosen)):
        return "No numeric event has a baseline of that name."
    steps = {
        "Every forecast on a resolved event came after the event's cut-off.": ~forecasts.is_late,
        "Every resolved event was decided before the lead time.": ~selection.decided_too_soon[forecasts.event],
        "No forecast on a resolved event is known to have been made that far ahead.": selection.is_early_enough,
        "Every resolved event is held back until its close.": ~selection.held_back[forecasts.event],
        "Every forecast on a resolved event was withdrawn before it could count.": selection.forecast_in_time,
    }
    for cause, passes in steps.items():
        if not (left := left & passes).any():
            return cause
    return _nothing_shared(selection)


def _before_first_entry(dataset: Dataset) -> str:
    """Say so, if the ledger was read as of a time before it began; otherwise return nothing."""
    began = dataset.head.write.recorded
    if dataset.now >= began or not dataset.ledger_exists:
        return ""
    asked, first = (
        times.show_with_weekday(dataset.calendar.local(instant).replace(microsecond=0))
        for instant in (dataset.now, began)
    )
    return f"{asked} is before the ledger's first entry, which was recorded on {first}."


def _is_baseline(name: str) -> bool:
    return names.normalize(name) in names.BASELINES


def _unmatched_filter(selection: Selection) -> str:
    dataset = selection.dataset
    passes = dataset.events.is_active & (dataset.events.is_numeric == selection.is_numeric)
    if not passes.any():
        return "No event has outcomes that can be given chances."
    for key in dict.fromkeys(key for key, _ in selection.where):
        pairs = [(name, value) for name, value in selection.where if name == key]
        if not (passes & events_where(dataset, pairs, selection.options)).any():
            return f"No event has {' or '.join(f'{key}={value}' for key, value in pairs)}."
    wanted = " and ".join(f"{key}={value}" for key, value in selection.where)
    if not (passes & events_where(dataset, selection.where, selection.options)).any():
        return f"No event has {wanted} together."
    bounds = {"on or after": selection.since, "on or before": selection.until}
    period = " and ".join(f"{words} {dataset.calendar.show(bound)}" for words, bound in bounds.items() if bound)
    return f"No event{wanted and f' with {wanted}'} has its cut-off {period}."


def _no_forecasts(selection: Selection) -> str:
    kind = f"{selection.options.basis} " if selection.options.has_one_basis else ""
    whose = f" by {listed(selection.chosen)}" if selection.chosen else ""
    if not whose and len(selection.rivals) == 1:
        whose = f" by anyone but {selection.rivals[0].name}"
    where = " on the events that fit the filters" if selection.where or selection.since or selection.until else ""
    return f"There are no {kind}forecasts{whose}{where}."


def _chosen_forecasts(selection: Selection) -> Bools:
    forecasts = selection.dataset.forecasts
    if selection.chosen_baselines:
        return np.asarray(forecasts.stands & selection.event_in_filter[forecasts.event])
    return np.asarray(forecasts.stands & selection.forecast_in_filter)


def no_outcomes_yet(selections: Sequence[Selection]) -> str:
    """Count the open and void events, if some selections of one dataset have only those; otherwise return nothing."""
    if any(len(selection.table) for selection in selections):
        return ""
    dataset = selections[0].dataset
    chosen = np.any([_chosen_forecasts(selection) for selection in selections], axis=0)
    events = np.unique(dataset.forecasts.event[chosen])
    if not len(events) or dataset.events.has_outcome[events].any():
        return ""
    outcomes = dataset.events.outcome[events]
    void = int(np.count_nonzero(outcomes == VOIDED))
    states = {"still open": len(outcomes) - void, "void": void}
    parts = [f"{counted(n, 'event')} {'is' if n == 1 else 'are'} {state}" for state, n in states.items() if n]
    return f"No event with a forecast has an outcome: {' and '.join(parts)}."


def _nothing_shared(selection: Selection) -> str:
    references = [reference.name for reference in selection.references]
    if selection.blends and not len(selection.table_with_unshared):
        return f"No resolved event was forecast by every member of {selection.blends[0].name}."
    if len(selection.chosen) == len(references) == 1:
        return f"{selection.chosen[0]} and {references[0]} share no resolved event."
    if references and not selection.options.common:
        return f"No resolved event is shared with {' or '.join(references)}."
    return "No resolved event was forecast by all of them."
