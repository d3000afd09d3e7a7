"""Forecasts taken as calls: how many were right, each outcome's precision and recall, and how well chances rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis import picking
from ledger.analysis.events import Events, Outcomes
from ledger.analysis.grouping import as_entrants, group_by, split
from ledger.analysis.select import Selection
from ledger.analysis.table import ScoredTable, stored_entrants
from ledger.core import names
from ledger.errors import InvalidInput, option
from ledger.reports import frames
from ledger.reports.frames import Part
from ledger.reports.groups import key_columns, name_lines
from ledger.reports.meta import ReportMeta, describe
from ledger.scoring import accuracy
from ledger.scoring.accuracy import NO_POSITIVE
from ledger.scoring.arrays import Floats, Ints, Runs, at_outcome, codes_of, look_up, pair_key
from ledger.wording import listed, quoted

TWO_SIDED = "yes/no, y/n, true/false or 1/0"
"""The outcomes that have a positive one without being told."""

_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_OF_POSITIVE = (*accuracy.Separation._fields, "mean_forecast", "observed")
_COLUMNS = {
    "summary": ("n", "accuracy", "macro_f1", "weighted_f1", "thresholded", *_OF_POSITIVE, "with_positive"),
    "classes": ("outcome", *accuracy.Classes._fields),
    "confusion": ("happened", "called", "n"),
    "thresholds": accuracy.AtThresholds._fields,
    "unresolved": ("n", "mean_forecast"),
}


@dataclass(frozen=True, repr=False, eq=False)
class AccuracyReport:
    """The tables of docs/reports.md.

    In the summary, `thresholded` counts the events that the threshold called, and `with_positive` those that have the
    positive outcome. `groups` is the summary by group, and `group_keys` maps the columns that name a group to their
    keys. The tables by group have no rows unless keys were given.
    """

    meta: ReportMeta
    summary: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    thresholds: pd.DataFrame
    unresolved: pd.DataFrame
    groups: pd.DataFrame
    group_classes: pd.DataFrame
    group_confusion: pd.DataFrame
    group_thresholds: pd.DataFrame
    group_unresolved: pd.DataFrame
    group_keys: dict[str, str]


class _Rule(NamedTuple):
    """By event, the position of the `positive` outcome or NO_POSITIVE; and the chance from which it is called."""

    positive: Ints
    threshold: float


def accuracy_report(
    selection: Selection, threshold: float, positive: str | None = None, by: Sequence[str] = ()
) -> AccuracyReport:
    """Call the positive one of two outcomes at `threshold` or more, or else the likeliest, and count the calls."""
    table, events = selection.table, selection.dataset.events
    rule = _Rule(_positions(events, positive) if positive else events.positive, threshold)
    if threshold != accuracy.THRESHOLD and len(table) and not _is_thresholded(table, rule).any():
        raise InvalidInput(
            f"A threshold applies only to events whose outcomes are {TWO_SIDED}, and none was scored.",
            f"Leave out {option('threshold')}, or name one of two outcomes with {option('positive')}.",
        )
    waiting = _unresolved_rows(selection, rule)
    sources = ((table, _scored_parts), (waiting, _unresolved_parts))
    whole = {name: frames.entrant_frame(table.entrants, [], columns) for name, columns in _COLUMNS.items()}
    grouped, group_keys = {name: frame.copy() for name, frame in whole.items()}, {}
    for rows, make_parts in sources:
        for name, parts in make_parts(rows, rule).items():
            whole[name] = frames.entrant_frame(rows.entrants, parts, _COLUMNS[name])
        if by:
            grouping = group_by(selection, by, rows)
            groups = split(rows, grouping.layers)
            group_keys = key_columns(
                list(grouping.values), {"forecaster", "basis", "entrant"}.union(*_COLUMNS.values())
            )
            lines = as_entrants(groups)
            for name, parts in make_parts(lines, rule).items():
                frame = frames.entrant_frame(lines.entrants, parts, ("entrant", *_COLUMNS[name]))
                grouped[name] = name_lines(frame, grouping, group_keys, groups)
    return AccuracyReport(
        meta=describe(selection, threshold=threshold, positive=positive or None, by=list(group_keys.values())),
        **whole,
        groups=grouped.pop("summary"),
        **{f"group_{name}": frame for name, frame in grouped.items()},
        group_keys=group_keys,
    )


def _positions(events: Events, label: str) -> Ints:
    """Where a label stands in each event's outcomes. Yes, true and 1 stand for one another, as do their opposites."""

    def position(outcomes: Outcomes) -> int:
        labels = [names.normalize(declared) for declared in outcomes.labels]
        if names.normalize(label) in labels:
            return labels.index(names.normalize(label))
        if names.truth(label) is None or outcomes.positive() == NO_POSITIVE:
            return NO_POSITIVE
        return outcomes.positive() if names.truth(label) else 1 - outcomes.positive()

    positions = np.array([position(outcomes) for outcomes in events.outcomes.values], np.int64)[events.outcomes.codes]
    if events.is_active.any() and (positions[events.is_active] == NO_POSITIVE).all():
        known = frames.decode(events.labels.names, events.labels.declared(np.flatnonzero(events.is_active)))
        raise InvalidInput(f"No event has the outcome {quoted(label)}.", f"The outcomes here are: {listed(known)}.")
    return positions


def _is_thresholded(table: ScoredTable, rule: _Rule) -> np.ndarray:
    return np.asarray((rule.positive[table.event] != NO_POSITIVE) & (table.dataset.events.width[table.event] == 2))


def _scored_parts(table: ScoredTable, rule: _Rule) -> dict[str, list[Part]]:
    """The summary, classes, confusion and thresholds of every entrant in a table."""
    if not len(table):
        return {name: [] for name in _COLUMNS if name != "unresolved"}
    runs, labels = table.by_entrant, table.dataset.events.labels
    calls, chance = _calls_and_chances(table, rule)
    class_entrant, class_label = _declared_classes(table)
    class_count, words = len(class_label), frames.decode(labels.names, class_label)

    def class_at(position: Ints) -> Ints:
        distinct, codes = codes_of(pair_key(table.entrant, labels.at(table.event, position), len(labels.names)))
        return look_up(distinct, pair_key(class_entrant, class_label, len(labels.names)), np.arange(class_count))[codes]

    happened, called = class_at(table.outcome), class_at(calls)
    by_class, classes_of_entrant = accuracy.classes(happened, called, class_count), Runs(class_entrant)
    cells, cell = codes_of(pair_key(happened, called, class_count))
    cell_happened, cell_called = np.divmod(cells, class_count)
    has_positive = rule.positive[table.event] != NO_POSITIVE
    summary: Part = {
        "entrant": runs.keys,
        "n": runs.sizes,
        "accuracy": runs.mean(happened == called),
        "macro_f1": classes_of_entrant.mean(by_class.f1),
        "weighted_f1": classes_of_entrant.sum(by_class.f1 * by_class.support) / runs.sizes,
        "thresholded": runs.sum(_is_thresholded(table, rule)).astype(np.int64),
        "with_positive": runs.sum(has_positive).astype(np.int64),
    }
    thresholds = []
    if has_positive.any():
        rated = Runs(table.entrant[has_positive])
        p, y = chance[has_positive], (table.outcome == rule.positive[table.event])[has_positive]
        figures = accuracy.separation(rated, p, y)._asdict() | {
            "mean_forecast": rated.mean(p),
            "observed": rated.mean(y),
        }
        for name, values in figures.items():
            summary[name] = np.full(len(runs), np.nan)
            summary[name][summary["with_positive"] > 0] = values
        steps = np.unique([*_THRESHOLDS, rule.threshold])
        thresholds = [
            {"entrant": np.repeat(rated.keys, len(steps)), **accuracy.at_thresholds(rated, p, y, steps)._asdict()}
        ]
    confusion = {"happened": words[cell_happened], "called": words[cell_called], "n": np.bincount(cell)}
    return {
        "summary": [summary],
        "classes": [{"entrant": class_entrant, "outcome": words, **by_class._asdict()}],
        "confusion": [{"entrant": class_entrant[cell_happened], **confusion}],
        "thresholds": thresholds,
    }


def _calls_and_chances(table: ScoredTable, rule: _Rule) -> tuple[Ints, Floats]:
    """The position that each row calls, and its chance of the positive outcome, which means nothing if it has none."""
    calls, chance = np.empty(len(table), dtype=np.int64), np.empty(len(table))
    for batch in table.batches():
        for block in table[batch].blocks:
            positive = rule.positive[block.table.event]
            calls[batch][block.at] = accuracy.calls(block.p, positive, rule.threshold)
            chance[batch][block.at] = at_outcome(block.p, np.maximum(positive, 0))
    return calls, chance


def _declared_classes(table: ScoredTable) -> tuple[Ints, Ints]:
    """The entrant and the label of each class: the outcomes of an entrant's events, in order of first declaration."""
    events = table.dataset.events
    sets, which = codes_of(pair_key(table.entrant, events.outcomes.codes[table.event], len(events.outcomes.values)))
    example = np.empty(len(sets), dtype=np.int64)
    example[which] = table.event
    outcomes = Runs(np.repeat(np.arange(len(sets)), events.width[example]))
    entrant = (sets // len(events.outcomes.values))[outcomes.index]
    label = events.labels.at(example[outcomes.index], outcomes.place)
    first = np.sort(np.unique(pair_key(entrant, label, len(events.labels.names)), return_index=True)[1])
    return entrant[first], label[first]


def _unresolved_rows(selection: Selection, rule: _Rule) -> ScoredTable:
    """On unresolved events with a positive outcome, each entrant's latest forecast, or the first if that is picked."""
    dataset, forecasts = selection.dataset, selection.dataset.forecasts
    awaited = selection.event_in_filter & dataset.events.is_unresolved & (rule.positive != NO_POSITIVE)
    rows = np.flatnonzero(selection.forecast_in_filter & selection.forecast_in_time & awaited[forecasts.event])
    entrants, entrant = stored_entrants(forecasts, rows, merge_bases=selection.options.basis == "merged")
    window = picking.FIRST if selection.options.pick == "first" else picking.LAST
    slot = pair_key(entrant, forecasts.event[rows], dataset.events.size)
    kept = picking.pick(slot, forecasts.made[rows], forecasts.is_live[rows], window)
    event = forecasts.event[rows[kept]]
    return ScoredTable(dataset, entrants, 0.0, entrant[kept], event, rows[kept], dataset.events.outcome[event])


def _unresolved_parts(table: ScoredTable, rule: _Rule) -> dict[str, list[Part]]:
    """Each entrant's mean chance of the positive outcome, which needs no outcome to be known."""
    if not len(table):
        return {"unresolved": []}
    runs, (_, chance) = table.by_entrant, _calls_and_chances(table, rule)
    return {"unresolved": [{"entrant": runs.keys, "n": runs.sizes, "mean_forecast": runs.mean(chance)}]}
