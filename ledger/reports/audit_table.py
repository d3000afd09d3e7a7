"""The audit in full: a row for each event and kind, with its cause, its author and its effect on skill."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.analysis.dataset import Dataset
from ledger.analysis.events import UNRESOLVED
from ledger.analysis.history import Edit
from ledger.analysis.numbers import NumberTable
from ledger.analysis.select import Selection
from ledger.analysis.set_aside import worst_case
from ledger.analysis.table import COMPUTED, ForecastSource, ScoredTable
from ledger.core import times
from ledger.core.entries import Change, Resolution
from ledger.reports import audit, frames
from ledger.reports.meta import ReportMeta
from ledger.reports.skill import SkillReport
from ledger.scoring.arrays import Floats, Ints, look_up, pair_key, ratio
from ledger.scoring.metrics import Metric

_COLUMNS = [
    "event",
    "kind",
    "recorded",
    "write",
    "author",
    "reason",
    "detail",
    "forecasters",
    "set_aside",
    "effect",
    "resolved",
]
_ROW_KEY = ["number", "kind"]
_CAUSING_FIELDS = {
    "late": ("closes", "same_as"),
    "displaced": ("same_as",),
    "moved": ("closes", "series", "same_as", "opens", "rolling"),
}


@dataclass(frozen=True, repr=False, eq=False)
class AuditReport:
    """A row in `audit` for each event and kind, and in `scores` the rows that the `headline` rests on."""

    meta: ReportMeta
    headline: str
    audit: pd.DataFrame
    scores: pd.DataFrame


class _Cause(NamedTuple):
    write: int
    reason: str = ""
    detail: str = ""


def audit_report(report: SkillReport) -> AuditReport:
    """What was set aside, entered or changed after the fact among the forecasts that a report chose."""
    rows = frames.stacked([_audit_rows(part) for part in report.all_parts])
    rows = rows.sort_values("kind", key=lambda kind: kind.map(audit.KINDS.index), kind="stable", ignore_index=True)
    deciding = [row for part in report.all_parts for entrant in part.entrants for row in entrant.deciding]
    return AuditReport(report.meta, report.headline, rows, frames.frame_like(report.scores, deciding))


def _audit_rows(report: SkillReport) -> pd.DataFrame:
    """The audit's rows for one kind of event."""
    selection, dataset = report.selection, report.selection.dataset
    metric, edits = report.meta.metric, audit.relevant_edits(selection)
    parts = [_forecast_rows(selection, kind, rows) for kind, rows in audit.listed_forecasts(selection).items()]
    rows = pd.concat([*parts, _edit_rows(edits)], ignore_index=True).groupby(_ROW_KEY, as_index=False).last()
    rows = rows.iloc[np.lexsort((rows["number"], rows["kind"].map(audit.KINDS.index)))].reset_index(drop=True)

    number, write = rows["number"].to_numpy(np.int64), rows["write"].to_numpy(np.int64)
    set_aside = rows["set_aside"].fillna(0).astype(np.int64)
    effect = np.where(set_aside > 0, _effect_of_set_aside(selection, metric)[number], np.nan)
    rows = rows.assign(
        event=dataset.event_texts(number),
        title=dataset.event_texts(number, "title"),
        recorded=frames.local_times(dataset.calendar, dataset.writes.recorded[write - 1]),
        write=write,
        author=frames.decode(dataset.writes.authors.values, dataset.writes.authors.codes[write - 1]),
        set_aside=set_aside,
        effect=np.where(rows["kind"] == "corrected", _effect_of_corrections(selection, metric, edits)[number], effect),
        resolved=dataset.events.outcome[dataset.events.owner[number]] != UNRESOLVED,
        **{column: rows[column].fillna("").astype(str) for column in ("reason", "detail", "forecasters")},
    )
    return rows[[*_COLUMNS, "title"]].astype(dict.fromkeys(("event", "kind", "author", "title"), frames.TEXT))


def _forecast_rows(selection: Selection, kind: str, rows: Ints) -> pd.DataFrame:
    """A row for each event on which these forecasts were made."""
    dataset, forecasts = selection.dataset, selection.dataset.forecasts
    by_forecast = pd.DataFrame(
        {
            "number": forecasts.question[rows],
            "forecasters": frames.decode([f"{name}, " for name in forecasts.names], forecasts.forecaster[rows]),
            "set_aside": np.isin(rows, selection.set_aside.by_kind[kind]),
            "forecast": rows,
        }
    )
    by_forecast = by_forecast.sort_values("set_aside", ascending=False, kind="stable").drop_duplicates(
        ["number", "forecasters"]
    )
    table = by_forecast.groupby("number", as_index=False).agg(
        {"forecasters": "sum", "set_aside": "sum", "forecast": "max"}
    )
    latest = table["forecast"].to_numpy(np.int64)
    table = table.assign(
        kind=kind,
        forecasters=table["forecasters"].astype(str).str.removesuffix(", "),
        write=dataset.writes.numbers(forecasts.entry[latest]),
    )
    if kind in ("overdue", "open") or table.empty:
        return table
    causes = [_cause(dataset, kind, row, write) for row, write in zip(latest.tolist(), table["write"], strict=True)]
    return table.assign(**pd.DataFrame(causes))


def _cause(dataset: Dataset, kind: str, forecast: int, own_write: int) -> _Cause:
    """The latest entry that could have put a forecast under a kind; with none, the forecast's own write."""
    events, show = dataset.events, dataset.calendar.show
    question, owner = int(dataset.forecasts.question[forecast]), int(dataset.forecasts.event[forecast])
    if kind == "retracted":
        retraction = dataset.writes.retractions[own_write]
        return _Cause(retraction.write.number, retraction.reason)
    repicked = "another of its forecasts counts than did at its close" if kind == "moved" else ""
    if repicked and events.is_rolling[[question, owner]].any():
        repicked = "it is scored over another time than when it was first forecast"
    if kind != "void" and owner in events.revised.events:
        related = events.revised.family([owner]) if kind == "displaced" and question == owner else {question, owner}
        entries = [entry for number in related for entry in events.revised.standing(events.revised.events[number])]
        for entry in sorted(entries, key=lambda entry: -entry.seq):
            if isinstance(entry, Change) and entry.field in _CAUSING_FIELDS[kind]:
                joined = f"{entry.name} joined to {entry.value}" if entry.target else ""
                detail = joined or repicked or f"close set to {show(entry.value)}"
                return _Cause(entry.write.number, entry.reason, detail)
            if isinstance(entry, Resolution) and entry.known and kind != "displaced":
                return _Cause(entry.write.number, entry.reason, repicked or f"known {show(entry.known)}")
    resolution = int(events.resolved_by[owner])
    if resolution == times.NEVER:
        return _Cause(own_write, detail=repicked)
    known = f"known {times.show(events.stated_known[owner])}" if kind == "late" else ""
    return _Cause(
        int(dataset.writes.numbers(np.array(resolution))), dataset.reasons.get(resolution, ""), repicked or known
    )


def _edit_rows(edits: list[Edit]) -> pd.DataFrame:
    grouped: dict[tuple[int, str], list[Edit]] = {}
    for edit in edits:
        grouped.setdefault((edit.event, edit.kind), []).append(edit)
    rows = [
        (
            *key,
            group[-1].write.number,
            "; ".join(dict.fromkeys(edit.reason for edit in group if edit.reason)),
            "; ".join(edit.detail for edit in group),
        )
        for key, group in grouped.items()
    ]
    return pd.DataFrame(rows, columns=[*_ROW_KEY, *_Cause._fields]).astype({"number": np.int64, "write": np.int64})


def _effect_of_set_aside(selection: Selection, metric: Metric) -> Floats:
    reference = selection.plain_reference
    table = selection.table.for_metric(metric).covered_by(reference)
    case = worst_case(table, selection.set_aside, metric, reference)
    return _effect(table, case.table[case.is_set_aside], metric, reference, selection.dataset.forecasts.question)


def _effect_of_corrections(selection: Selection, metric: Metric, edits: list[Edit]) -> Floats:
    """The effect of each correction, against the outcome that was first recorded."""
    events, reference = selection.dataset.events, selection.plain_reference
    table = selection.table.for_metric(metric).covered_by(reference)
    former = np.full(events.size, np.nan)  # A label's position, or a number.
    for edit in reversed(edits):
        outcomes = events.outcomes[edit.event]
        if edit.former_outcome in outcomes.labels:
            former[edit.event] = outcomes.position(edit.former_outcome)
        elif not np.isnan(number := outcomes.number(edit.former_outcome)):
            former[edit.event] = number
    rows = table[~np.isnan(former[table.event]) & (table.forecast != COMPUTED)]
    if isinstance(rows, NumberTable):
        instead: ScoredTable = replace(rows, supposed=former[rows.event])
    else:
        instead = rows.with_rows(rows.entrant, rows.event, rows.forecast, former[rows.event].astype(np.int64))
    return _effect(table, instead, metric, reference, selection.dataset.forecasts.event)


@np.errstate(invalid="ignore")
def _effect(
    table: ScoredTable, instead: ScoredTable, metric: Metric, reference: ForecastSource, event_of_forecast: Ints
) -> Floats:
    """By event, the most that anyone's skill against a reference would fall if its row in `instead` counted."""
    effect = np.full(table.dataset.events.size, np.nan)
    if not len(instead):
        return effect

    def entrant_and_event(rows: ScoredTable) -> Ints:
        return pair_key(
            rows.entrant,
            np.where(rows.forecast == COMPUTED, rows.event, rows.of_forecasts(event_of_forecast, 0)),
            len(effect),
        )

    replaced = look_up(entrant_and_event(instead), entrant_and_event(table), np.arange(len(table)))
    before, after = [], []
    for side in (None, reference):
        losses = table.loss(metric, side)
        total = np.bincount(table.entrant, losses)[instead.entrant]
        before.append(total)
        after.append(total + instead.loss(metric, side) - np.where(replaced >= 0, losses[replaced], 0))
    np.fmax.at(effect, event_of_forecast[instead.forecast], ratio(*after) - ratio(*before))
    return effect
