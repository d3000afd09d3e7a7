"""What every report says of itself: its settings, what it scored and left out, and what its reader should know."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ledger.analysis import picking
from ledger.analysis.blends import Crowd
from ledger.analysis.events import VOIDED
from ledger.analysis.select import Selection
from ledger.analysis.set_aside import worst_case
from ledger.analysis.table import ScoredTable
from ledger.core import cutoff, times
from ledger.errors import InvalidInput, option
from ledger.parsing.values import one_of
from ledger.reports import headlines
from ledger.reports.empty import no_outcomes_yet, why_empty
from ledger.scoring.arrays import Bools, Floats, codes_of, is_present, ratio
from ledger.scoring.metrics import ALL_METRICS, BRIER, LOG_LOSS, LOG_WIS, METRICS, SCALED_WIS, WIS, Metric
from ledger.wording import counted, listed, quoted

if TYPE_CHECKING:
    import pandas as pd

_NAMED_ENTRANTS = 3
_MIN_SCALED_SHARE = 0.8
_SUSPECT_RUN = 10
"""From this many scored events, it is suspect if all had the same outcome."""


@dataclass(frozen=True)
class ReportMeta:
    """A report's settings, counts and notes.

    `notes` are facts, for any reader. `advice` names what the report's author could do about them (`clip`, `common`
    or `history`), which each interface puts in its own words. `why_empty` is a sentence on why nothing was scored,
    and is empty if something was.
    """

    settings: dict[str, Any]
    counts: dict[str, int]
    notes: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    why_empty: str = ""

    @property
    def metric(self) -> Metric:
        """The metric that leads the report."""
        return ALL_METRICS[self.settings["metric"]]

    @property
    def is_too_early(self) -> bool:
        """Whether the report is as of a time when nothing had been recorded. `why_empty` then says so."""
        return bool(self.settings["as_of"]) and self.settings["entries"] <= 1

    def as_dict(self) -> dict[str, Any]:
        """The settings, counts and notes as plain data, which JSON and Parquet can hold."""
        return {"settings": self.settings, "counts": self.counts, "notes": self.notes, "why_empty": self.why_empty}

    @classmethod
    def from_table(cls, table: "pd.DataFrame") -> Self:
        """Read back what `with_meta` put in a table's `attrs`."""
        return cls(
            table.attrs["settings"], table.attrs["counts"], table.attrs["notes"], why_empty=table.attrs["why_empty"]
        )


def joined_meta(metas: Sequence[ReportMeta], selections: Sequence[Selection]) -> ReportMeta:
    """The first one's settings, with the counts and notes of all. Each is of another kind of event."""
    first = metas[0]
    counts = {name: sum(meta.counts[name] for meta in metas) for name in first.counts}
    counts["retracted"] = first.counts["retracted"]  # It is of the whole ledger.
    counts["forecasters"] = count_forecasters(selections)
    return replace(
        first,
        counts=counts,
        why_empty=no_outcomes_yet(selections) or first.why_empty,
        notes=list(dict.fromkeys(note for meta in metas for note in meta.notes)),
        advice=list(dict.fromkeys(advice for meta in metas for advice in meta.advice)),
    )


def count_forecasters(selections: Sequence[Selection]) -> int:
    """How many forecasters have a line in any of some selections."""
    return len({entrant.forecaster for selection in selections for entrant in selection.table.entrants})


def with_meta(
    table: "pd.DataFrame", selection: Selection, metric: Metric | None = None, notes: Sequence[str] = ()
) -> "pd.DataFrame":
    """Put the settings, counts and notes of a one-table report in its `attrs`, with its `total` number of rows."""
    meta = describe(selection, metric)
    meta.notes.extend(notes)
    table.attrs.update(meta.as_dict(), total=table.attrs.get("total", len(table)))
    return table


def with_joined_meta(table: "pd.DataFrame", selections: Sequence[Selection]) -> "pd.DataFrame":
    """The same, for a table that holds the rows of each kind of event."""
    table.attrs.update(joined_meta(list(map(describe, selections)), selections).as_dict(), total=len(table))
    return table


def report_metric(selection: Selection, asked: str | None = None) -> Metric:
    """The metric asked for; else the ledger's, or Brier if that needs an order which an event here lacks.

    A metric of the other kind of event is passed over.
    """
    if asked and ALL_METRICS[one_of(option("metric"), asked, list(ALL_METRICS))].is_numeric != selection.is_numeric:
        asked = None
    if selection.is_numeric:
        return _numeric_metric(selection, asked)
    metric = METRICS[asked or selection.dataset.header.metric]
    if not metric.needs_order:
        return metric
    is_ordered = selection.dataset.events.is_ordered
    if not asked:
        all_ordered = is_ordered[selection.is_scored].all() and is_ordered[selection.set_aside.table.event].all()
        return metric if all_ordered else BRIER
    if len(selection.table) and not is_ordered[selection.is_scored].any():
        message = f"{metric.title} applies only to ordered events, and none was scored."
        raise InvalidInput(message, f"Use {option('metric', BRIER.name)}.")
    return metric


def _numeric_metric(selection: Selection, asked: str | None) -> Metric:
    """By default, scaled WIS where events have a scale; but raw WIS where that would drop much of a comparison."""
    has_scale = selection.table.fits(SCALED_WIS)
    if asked == SCALED_WIS.name and selection.options.log:
        raise InvalidInput(f"{option('log')} takes the place of {SCALED_WIS.title}.", "Ask for one or the other.")
    if asked == SCALED_WIS.name and len(has_scale) and not has_scale.any():
        message = f"{SCALED_WIS.name} needs a series with enough earlier outcomes, and no scored event has one."
        raise InvalidInput(message, f"Use {option('metric', WIS.name)} or {option('log')}.")
    if asked or selection.options.log:
        return ALL_METRICS[asked] if asked else LOG_WIS
    metric = SCALED_WIS if has_scale.any() else WIS
    return comparing_metric(selection, metric) if selection.references else metric


def comparing_metric(selection: Selection, metric: Metric) -> Metric:
    """The metric on which to set forecasts against each other: raw WIS if scaling would leave out too many."""
    table = selection.table
    is_partial = metric == SCALED_WIS and len(table) and table.fits(metric).mean() < _MIN_SCALED_SHARE
    return WIS if is_partial else metric


def describe(
    selection: Selection, metric: Metric | None = None, *, gives_skill: bool = False, **settings: Any
) -> ReportMeta:
    """Build a selection's `ReportMeta`. Unless the report `gives_skill`, a note gives the worst case."""
    options, dataset = selection.options, selection.dataset
    metric = metric or report_metric(selection)
    shared = {
        "as": list(selection.chosen),
        "where": [f"{key}={value}" for key, value in selection.where],
        "since": dataset.calendar.show(selection.since) or None,
        "until": dataset.calendar.show(selection.until) or None,
        "basis": options.basis,
        "common": options.common,
        "pick": options.pick or "default",
        "blends": {name: list(members) for name, members in options.blends},
        "as_of": dataset.calendar.show(dataset.now - dataset.now % times.SECOND) if options.as_of else None,
        "lead_hours": None if selection.lead is None else selection.lead / times.HOUR,
        "matured": options.matured,
        "clip": options.clip,
        "brier_scale": options.brier_scale,
        "log": options.log,
        "metric": metric.name,
        "zone": dataset.header.zone,
        "entries": dataset.head.size,
    }
    notes = [
        *_pick_notes(selection),
        *_time_notes(selection),
        *_blend_notes(selection),
        *_selection_notes(selection, metric),
        *_number_notes(selection, metric),
    ]
    if not gives_skill:
        notes = [*same_outcome_warning(selection), *notes, *_set_aside_notes(selection, metric)]
    return ReportMeta(shared | settings, _counts(selection), notes, why_empty=why_empty(selection))


def _counts(selection: Selection) -> dict[str, int]:
    """The counts of docs/reports.md. With `as_` or `basis`, the events are only those that the chosen forecast."""
    dataset, scored = selection.dataset, selection.is_scored
    events, forecasts = dataset.events, dataset.forecasts
    chosen = selection.forecast_in_filter & forecasts.stands
    concerned = selection.event_in_filter
    if selection.chosen or selection.options.has_one_basis:
        concerned = is_present(forecasts.event[chosen], events.size)
    resolved = concerned & events.has_outcome
    stored = selection.counted_forecasts
    is_stamped = dataset.is_stamped(stored[forecasts.is_live[stored]])
    is_timed = selection.timing is not None and selection.timing.scored.is_timed
    masks = {
        "scored": scored,
        "void": concerned & (events.outcome == VOIDED),
        "open": concerned & events.is_unresolved,
        "overdue": concerned & events.is_due,
        "late": chosen & forecasts.is_late,
        "withdrawn": (chosen & selection.is_scorable[forecasts.event])[selection.withdrawn],
        "corrected": scored & events.corrected,
        "joined": scored & events.joined_late,
        "early": scored & events.decided_early,
        "no_close": scored & (events.closes == times.NEVER),
        "over_time": scored & is_timed,
        "no_window": scored & _wants_timing(selection) & ~is_timed,
        "unforecast": concerned & selection.is_scorable & ~scored & ~selection.is_unshared,
        "immature": resolved & selection.held_back & ~selection.decided_too_soon,
        "decided": resolved & selection.decided_too_soon,
        "unshared": selection.is_unshared,
        "stamped": is_stamped,
        "unstamped": ~is_stamped,
    }
    return {name: int(np.count_nonzero(mask)) for name, mask in masks.items()} | {
        "history": len(stored) - len(is_stamped),
        "retracted": forecasts.retracted_count,
        "set_aside": selection.set_aside.questions,
        "forecasters": count_forecasters([selection]),
    }


def same_outcome_warning(selection: Selection) -> list[str]:
    """A warning if ten or more events were scored and all had one outcome."""
    if selection.is_numeric:
        return []
    events, scored = selection.dataset.events, np.flatnonzero(selection.is_scored)
    happened = events.labels.at(scored, events.outcome[scored])
    if len(scored) < _SUSPECT_RUN or (happened != happened[0]).any():
        return []
    label = quoted(events.labels.names[happened[0]])
    return [f"Every scored outcome is {label}: the source may list the winner first, or leave the others out."]


def _pick_notes(selection: Selection) -> list[str]:
    """Where the default pick scores another forecast than the last, and why."""
    dataset, table = selection.dataset, selection.table
    if selection.options.pick or not dataset.default_pick.first_counts[selection.is_scored].any():
        return []
    events = np.unique(table.event[selection.repicked(picking.LAST).forecast != table.forecast])
    events = events[~(dataset.events.is_rolling if selection.is_numeric else _wants_timing(selection))[events]]
    has_close = dataset.events.closes[events] < times.NEVER
    reasons = [] if has_close.all() else ["they have no close"]
    if has_close.any():
        (example,) = dataset.event_texts(np.array([dataset.default_pick.early_event_like(events[has_close][0])]))
        reasons.append(f"their series holds an event that was decided before its close, such as {quoted(example)}")
    note = (
        f"On {counted(len(events), 'event')} the first forecast is scored, not the last, because "
        f"{' or '.join(reasons)}. Where an event can end at any time, a last forecast is chosen with hindsight."
    )
    return [note] if reasons else []


def _wants_timing(selection: Selection) -> Bools:
    """The events that are scored over time if they have a window."""
    is_rolling = selection.dataset.events.is_rolling
    return np.asarray((is_rolling | (selection.options.pick == "time")) & (selection.timing is not None))


def _time_notes(selection: Selection) -> list[str]:
    """Where more than one update is scored, and what follows from that."""
    table, notes = selection.table, []
    if table.every_update and len(table):
        return [
            "Every update is a row of its own, so n counts updates. There is no verdict and no worst case, since a "
            "forecaster chooses how often to update."
        ]
    if selection.timing is None:
        return []
    timed = table.where(table.is_timed)
    if len(timed):
        notes.append(
            f"On {counted(len(codes_of(timed.event)[0]), 'event')} each update is scored for as long as it stood, with "
            "equal chances before the first and once the outcome was known. Chances shown are means over that time; "
            "calibration and accuracy use the first forecast. Log loss can be no more than ahead so far."
        )
    if selection.dataset.forecasts.has_certainty() and (certain := int(np.isinf(timed.loss(LOG_LOSS)).sum())):
        notes.append(
            f"In {counted(certain, 'case')} an update gave no chance to what happened, so log loss is infinite."
        )
    has_no_window = selection.is_scored & _wants_timing(selection) & ~selection.timing.scored.is_timed
    if untimed := int(np.count_nonzero(has_no_window)):
        notes.append(
            f"On {counted(untimed, 'event')} with no close, or no opening before it, the first forecast is scored."
        )
    return notes


def _blend_notes(selection: Selection) -> list[str]:
    """What each blend and the crowd are made of."""
    notes, in_use = [], [*selection.blends, *selection.references]
    for name, members in selection.options.blends:
        if selection.dataset.forecasts.has_forecaster(name):
            notes.append(f"{name} is the forecaster of that name, not a blend.")
        elif any(source.name == name for source in in_use):
            notes.append(
                f"{name} is the mean of {listed(members)}, on the events that all of them forecast. "
                "Its members were chosen after the outcomes were known."
            )
    if any(isinstance(source, Crowd) for source in in_use):
        notes.append("The crowd is the mean of everyone else's forecasts on each event.")
    return notes


def _selection_notes(selection: Selection, metric: Metric) -> list[str]:
    """Where scores are not alike, or an option leaves something out."""
    events, forecasts, notes = selection.dataset.events, selection.dataset.forecasts, []
    if len(widths := np.flatnonzero(np.bincount(events.width[selection.is_scored])).tolist()) > 1:
        notes.append(
            f"Some events have {widths[0]} possible outcomes and some have {'up to ' * (len(widths) > 2)}{widths[-1]}. "
            "More outcomes make a good score harder to get, and skill allows for that."
        )
    if selection.lead is not None and (
        undated := (selection.forecast_in_filter & (forecasts.made == cutoff.UNSTATED)).sum()
    ):
        notes.append(f"The lead time leaves out {counted(undated, 'history forecast')} with no published time.")
    if unordered := int(np.count_nonzero(selection.is_scored & ~events.is_ordered & ~events.is_numeric)):
        left_out = f"{counted(unordered, 'event')} whose outcomes have no order"
        primary = METRICS[selection.dataset.header.metric]
        if metric.needs_order:
            notes.append(f"{metric.title} leaves out {left_out}.")
        elif primary.needs_order and metric == BRIER:
            notes.append(f"Brier is used, not {primary.title}, which would leave out {left_out}.")
    return notes


def _number_notes(selection: Selection, metric: Metric) -> list[str]:
    """What a score of numbers leaves out, or does otherwise than was asked."""
    table, options, notes = selection.table, selection.options, []
    if not selection.is_numeric or not len(table):
        return []
    is_rolling = selection.dataset.events.is_rolling & (not options.pick and selection.lead is None)
    if untimed := int(np.count_nonzero(selection.is_scored & (is_rolling | (options.pick == "time")))):
        notes.append(f"Numbers are not scored over time, so on {counted(untimed, 'event')} the first forecast counts.")
    if unscaled := len(np.unique(table.event[~table.fits(metric)])):
        notes.append(
            f"Scaled WIS leaves out {counted(unscaled, 'event')} whose series has too little past for a scale."
        )
    for reference in selection.references:
        if unmatched := int(np.count_nonzero(reference.covers(table) & ~table.is_covered_by(reference))):
            notes.append(
                f"Left out against {reference.name}: {counted(unmatched, 'forecast')} with no level in common."
            )
    set_aside = selection.set_aside.table
    if not selection.references and (unjudged := int(np.count_nonzero(~set_aside.is_covered_by(selection.series)))):
        notes.append(
            f"{counted(unjudged, 'forecast')} of a number {'was' if unjudged == 1 else 'were'} made in time but not "
            "scored. With no baseline, there is no saying what a miss would have cost."
        )
    return notes


def worst_against_plain_reference(selection: Selection, metric: Metric) -> dict[str, np.ndarray]:
    """By entrant: `set_aside`, and for those who have any, `skill` and `worst_skill` against `plain_reference`."""
    table, entrants, reference = selection.table, len(selection.table.entrants), selection.plain_reference

    def skill(rows: ScoredTable) -> Floats:
        return 1 - ratio(*(np.bincount(rows.entrant, rows.loss(metric, side), entrants) for side in (None, reference)))

    affected = table[np.isin(table.entrant, selection.set_aside.table.entrant)].for_metric(metric).covered_by(reference)
    case = worst_case(affected, selection.set_aside, metric, reference)
    count = np.bincount(case.table.entrant, case.is_set_aside, entrants).astype(np.int64)
    as_scored = skill(affected)
    return {"set_aside": count, "skill": as_scored, "worst_skill": np.minimum(as_scored, skill(case.table))}


def _set_aside_notes(selection: Selection, metric: Metric) -> list[str]:
    if not len(selection.set_aside.table):
        return []
    columns, notes = worst_against_plain_reference(selection, metric), []
    for entrant in np.argsort(-columns["set_aside"], kind="stable")[:_NAMED_ENTRANTS].tolist():
        figures = {name: values[entrant] for name, values in columns.items()}
        row = {"metric": metric.name, "against": selection.plain_reference.name, "verdict": None, **figures}
        notes.append(headlines.set_aside([row], selection.table.entrants[entrant].forecaster))
    return list(filter(None, notes))
