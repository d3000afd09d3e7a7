"""The audit in full: a row for each event and kind, with its cause and its effect on skill."""

import numpy as np
import pandas as pd

from ledger.core import names
from ledger.core.access import Actor
from ledger.core.entries import Change, Forecast, Resolution, Retraction
from ledger.core.state import LedgerState
from ledger.reports import audit, frames, set_aside
from ledger.reports.edits import Edit
from ledger.reports.references import Against
from ledger.reports.scored import Scored
from ledger.reports.selection import Rows, Selection
from ledger.reports.snapshot import OPEN
from ledger.reports.worst_case import worst_case
from ledger.scoring.arrays import Floats, Ints, look_up, ratio
from ledger.store import lookups

COLUMNS = ["event", "kind", "recorded", "write", "reason", "detail", "forecasters", "set_aside", "effect", "resolved"]
_ROW = ["number", "kind"]


def table(selection: Selection, metric: str) -> pd.DataFrame:
    """The audit's rows, kind by kind. `effect` is how much higher a forecaster's skill is for it, at most."""
    edits = audit.relevant_edits(selection)
    described = [_forecast_rows(selection, kind, rows) for kind, rows in audit.listed_forecasts(selection).items()]
    rows = pd.concat([*described, _edit_rows(edits)], ignore_index=True)
    rows = rows.groupby(_ROW, as_index=False).last()
    rows = rows.sort_values(_ROW[::-1], key=_in_order, ignore_index=True)

    number, is_set_aside = rows["number"].to_numpy(np.int64), rows["set_aside"].fillna(0) > 0
    effect = np.where(is_set_aside, _effect_of_set_aside(selection, metric)[number], np.nan)
    effect = np.where(rows["kind"] == "corrected", _effect_of_corrections(selection, metric, edits)[number], effect)
    return rows.assign(
        event=selection.event_names(number),
        recorded=frames.moments(selection, rows["recorded"].to_numpy(np.int64)),
        write=rows["write"].astype("Int64"),
        set_aside=rows["set_aside"].fillna(0).astype(np.int64),
        effect=effect,
        resolved=selection.events.outcome[selection.events.owner[number]] != OPEN,
        **{column: rows[column].fillna("").astype(str) for column in ("reason", "detail", "forecasters")},
    )[COLUMNS]


def _in_order(column: "pd.Series[str]") -> "pd.Series[str]":
    return column.map(audit.KINDS.index) if column.name == "kind" else column


def _forecast_rows(selection: Selection, kind: str, rows: Ints) -> pd.DataFrame:
    """A row for each event on which these forecasts were made, with the entry that caused it, if one did."""
    forecasts, aside = selection.forecasts, selection.set_aside
    each = pd.DataFrame(
        {
            "number": forecasts.question[rows],
            "forecaster": frames.texts(forecasts.names, forecasts.forecaster[rows]),
            "set_aside": np.isin(rows, aside.forecast[aside.kind == set_aside.KINDS.index(kind)]),
            "recorded": forecasts.recorded[rows],
            "forecast": rows,
        }
    )
    each = each.sort_values("set_aside", ascending=False, kind="stable").drop_duplicates(["number", "forecaster"])
    events = each.assign(forecasters=each["forecaster"] + ", ").groupby("number", as_index=False)
    table = events.agg({"forecasters": "sum", "set_aside": "sum", "recorded": "max", "forecast": "max"})
    table = table.assign(kind=kind, forecasters=table["forecasters"].astype(str).str.removesuffix(", "))
    if kind in ("overdue", "open") or table.empty:
        return table
    causes = _causes(selection, kind, table["forecast"].to_numpy())
    return table.assign(
        recorded=[cause.write.recorded for cause in causes],
        write=[cause.write.number for cause in causes],
        reason=[getattr(cause, "reason", "") for cause in causes],
        detail=[_detail(selection, kind, cause) for cause in causes],
    )


_Cause = Forecast | Resolution | Change | Retraction


def _causes(selection: Selection, kind: str, rows: Ints) -> list[_Cause]:
    """For each forecast, the latest entry that could have put it under this kind."""
    forecasts, snapshot = selection.forecasts, selection.snapshot
    with selection.store.read(Actor("")) as now:
        reader = now.at(snapshot.now, snapshot.head)
        if kind == "retracted":
            retractions = lookups.retractions(reader)
            return [retractions[write] for write in snapshot.writes.number(forecasts.seq[rows]).tolist()]
        state = reader.state(forecasts.question[rows].tolist(), forecasts=False)
    questions, owners = forecasts.question[rows].tolist(), forecasts.event[rows].tolist()
    return [_cause(state, kind, question, owner) for question, owner in zip(questions, owners, strict=True)]


def _cause(state: LedgerState, kind: str, question: int, owner: int) -> _Cause:
    def could_cause(entry: object) -> bool:
        if isinstance(entry, Resolution):
            return entry.outcome == names.VOID if kind == "void" else kind != "displaced" and bool(entry.known)
        fields = {"late": ("closes", "same_as"), "displaced": ("same_as",), "moved": ("closes", "series", "same_as")}
        return isinstance(entry, Change) and entry.field in fields.get(kind, ())

    related = state.family([owner]) if kind == "displaced" and question == owner else {question, owner}
    entries = [entry for number in related for entry in state.standing(state.events[number])]
    return max(entries, key=lambda entry: (could_cause(entry), entry.seq))  # type: ignore[return-value]


def _detail(selection: Selection, kind: str, cause: _Cause) -> str:
    show = selection.snapshot.calendar.show
    if kind == "moved":
        return "another of its forecasts counts than did at its close"
    if isinstance(cause, Resolution) and kind == "late":
        return f"known {show(cause.known or cause.write.recorded)}"
    if isinstance(cause, Change):
        return f"{cause.name} joined to {cause.value}" if cause.target else f"{cause.field} set to {show(cause.value)}"
    return ""


def _edit_rows(edits: list[Edit]) -> pd.DataFrame:
    by_row: dict[tuple[int, str], list[Edit]] = {}
    for edit in edits:
        by_row.setdefault((edit.event, edit.kind), []).append(edit)
    rows = [
        (
            *row,
            its_edits[-1].write.recorded,
            its_edits[-1].write.number,
            "; ".join(dict.fromkeys(edit.reason for edit in its_edits if edit.reason)),
            "; ".join(edit.detail for edit in its_edits),
        )
        for row, its_edits in by_row.items()
    ]
    table = pd.DataFrame(rows, columns=[*_ROW, "recorded", "write", "reason", "detail"])
    return table.astype({"number": np.int64, "recorded": np.int64})


def _effect_of_set_aside(selection: Selection, metric: str) -> Floats:
    scored = Scored(selection, selection.rows).having(metric)
    case = worst_case(scored, metric, Against())
    if case is None:
        return np.full(selection.events.size, np.nan)
    instead = Scored(selection, case.scored.rows[case.set_aside], outcome=case.scored.outcome[case.set_aside])
    return _effect(scored, instead, metric, selection.forecasts.question)


def _effect_of_corrections(selection: Selection, metric: str, edits: list[Edit]) -> Floats:
    """The effect of each correction, against the outcome that was first recorded."""
    events, scored = selection.events, Scored(selection, selection.rows).having(metric)
    former = np.full(events.size, -1)
    for edit in reversed(edits):
        if edit.former_outcome in (labels := events.kind.at(edit.event).labels):
            former[edit.event] = labels.index(edit.former_outcome)
    rows = scored.rows[former[scored.rows.event] >= 0]
    return _effect(scored, Scored(selection, rows, outcome=former[rows.event]), metric, selection.forecasts.event)


@np.errstate(invalid="ignore")
def _effect(scored: Scored, instead: Scored, metric: str, event_of: Ints) -> Floats:
    """For each event, the most that anyone's skill against equal chances would fall if its row in `instead` counted."""
    size = scored.selection.events.size
    effect = np.full(size, np.nan)
    if not len(instead.rows):
        return effect

    def key(rows: Rows) -> Ints:
        return rows.entrant * size + event_of[rows.forecast]

    replaced = look_up(key(instead.rows), key(scored.rows), np.arange(len(scored.rows)))
    before, after = [], []
    for side in (None, Against()):
        losses = scored.loss(metric, side)
        total = np.bincount(scored.rows.entrant, losses)[instead.rows.entrant]
        before.append(total)
        after.append(total + instead.loss(metric, side) - np.where(replaced >= 0, losses[replaced], 0))
    np.fmax.at(effect, event_of[instead.rows.forecast], ratio(*after) - ratio(*before))
    return effect
