"""The skill report, which a comparison shares."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from ledger.core import names, times
from ledger.core.cutoff import UNSTATED
from ledger.reports import frames, grouping, headlines, losses, picking, skill
from ledger.reports.about import About, about, loss_notes, same_outcome
from ledger.reports.references import FREQUENCY, HINDSIGHT, UNIFORM, References, Rival
from ledger.reports.scored import Scored, batches
from ledger.reports.selection import Rows, Selection
from ledger.scoring import baselines, verdicts
from ledger.scoring.arrays import Floats, Ints, Runs, ratio
from ledger.wording import listed

DIFFERENCES = 5

_FORECASTERS = ("n", "accuracy", "median_lead_hours", "updated", "first_skill", "stamped")
_SIDES = (
    "against",
    "shared",
    "only_forecaster",
    "only_against",
    "against_basis",
    "median_lead_hours",
    "against_median_lead_hours",
)
_DIFFERENCES = ("against", "event", "outcome", "probability", "against_probability", "metric", "gain")


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """A report's tables. `keys` maps the columns of `groups` that hold its grouping to their keys."""

    about: About
    headline: str
    scores: pd.DataFrame
    groups: pd.DataFrame
    spread: pd.DataFrame
    forecasters: pd.DataFrame
    sides: pd.DataFrame
    differences: pd.DataFrame
    keys: dict[str, str]
    references: References


def build(selection: Selection, by: Sequence[str], against: Sequence[str], metric: str | None = None) -> Findings:
    """Score a selection against baselines and forecasters."""
    references = References(selection)
    rivals = [references.rival(name) for name in against if names.normalize(name) not in names.BASELINES]
    against = [
        names.normalize(name) if names.normalize(name) in names.BASELINES else references.rival(name).name
        for name in against
    ]
    metric = losses.usable_metric(selection, metric)
    groups = grouping.of(selection, by)
    found = skill.measure(references, against, groups)
    keys = _group_columns(list(groups.values))
    codes = found.groups.pop("group").to_numpy(dtype=np.int64)
    for place, (column, key) in enumerate(keys.items()):
        found.groups.insert(2 + place, column, frames.texts(groups.values[key], codes))

    account = about(selection, by=list(groups.values), grouped=groups.how, against=against, metric=metric)
    rows = labelled(found.scores)
    decided = {who: headlines.deciding(mine, account.settings["metric"], against) for who, mine in rows.items()}
    account.notes.extend(losses.metric_notes(selection, metric))
    account.notes.extend(loss_notes(selection, _near_zero(selection, found.chance, rivals)))
    account.notes.extend(_notes(selection, found, rows, against))
    forecasters = _forecasters(references, found, against)
    scores = found.scores.merge(
        forecasters[["forecaster", "basis", "accuracy"]], how="left", on=["forecaster", "basis"]
    )
    sides, differences = _sides(selection, rivals), _differences(selection, rivals, metric)
    headline = headlines.overall({who: mine for who, mine in decided.items() if mine}, account.settings)
    for warning in same_outcome(selection):
        headline = f"{warning} {headline}"
        account.notes.remove(warning)
    return Findings(
        account, headline, scores, found.groups, found.spread, forecasters, sides, differences, keys, references
    )


def _group_columns(keys: list[str]) -> dict[str, str]:
    """A column for each key: its own name, or with `tag_` before it where a table has that column already."""
    taken, found = {"forecaster", "basis", "accuracy", *skill.SCORES}, {}
    for key in keys:
        column = key
        while column in taken or column in found or (column != key and column in keys):
            column = f"tag_{column}"
        found[column] = key
    return found


def labelled(table: pd.DataFrame) -> dict[str, list[headlines.Row]]:
    """A table's rows by entrant, named with the basis only where a forecaster has two."""
    rows = headlines.by_entrant(table)
    lines = Counter(forecaster for forecaster, _ in rows)
    return {who if lines[who] == 1 else f"{who} ({basis})": mine for (who, basis), mine in rows.items()}


def _notes(
    selection: Selection, found: skill.Skill, rows: dict[str, list[headlines.Row]], against: Sequence[str]
) -> list[str]:
    def whose(entrants: set[int]) -> str:
        return listed(dict.fromkeys(selection.entrants[entrant].forecaster for entrant in sorted(entrants)), 4)

    notes = []
    scores = found.scores
    for name in against if len(selection.all_rows) else ():
        if name not in {*scores["against"], UNIFORM, FREQUENCY}:
            why = (
                f"it needs {baselines.HINDSIGHT_EVENTS} events with the same outcomes"
                if name == HINDSIGHT
                else "no event is shared"
            )
            notes.append(f"Nothing is scored against {name}: {why}.")
    unbounded = scores["gain_low"].notna() & scores["anytime_low"].isna() & (scores["against"] != HINDSIGHT)
    if (unbounded & (scores["n"] >= verdicts.MIN_EVENTS)).any():
        notes.append("Where a forecast holds an exact 0, log loss can be no more than ahead so far. --clip lifts that.")
    if found.no_history:
        notes.append(
            f"Past frequency is blank for {whose(found.no_history)}: no outcome was known before any event's cut-off. "
            "Import earlier results, or give the events their close times."
        )
    if cold := found.cold - found.no_history:
        notes.append(
            f"For {whose(cold)}, past frequency rests on few or lagging outcomes and is easy to beat. "
            "Hindsight, the scored events' own outcome rates, is the sterner test."
        )
    everyone = len({entrant.code for entrant in selection.entrants}) > 1
    same_events = bool((selection.rows.runs.sizes == selection.scored.sum()).all())
    if everyone and not same_events and not selection.choice.common:
        notes.append(
            "The forecasters covered different events, so their scores do not compare: use --common or `ledger rank`."
        )
    return notes + list(islice(dict.fromkeys(headlines.disagreements(rows, same_events)), 3))


def _near_zero(selection: Selection, chance: Floats, rivals: list[Rival]) -> Ints:
    """The forecasts, on either side, that gave the outcome nothing or less than the clip."""
    sides = [(selection.rows.forecast, chance)]
    for rival in rivals:
        shared = rival.shared()
        sides.append((rival.forecast[shared.rows.event], shared.chance(rival)))
    return np.unique(np.concatenate([rows[(p == 0) | (p < selection.choice.clip)] for rows, p in sides]))


def _median_lead(selection: Selection, forecast: Ints, runs: Runs) -> Floats:
    held = selection.forecasts
    made, found = held.made[forecast], np.full(len(runs), np.nan)
    stated = made != UNSTATED
    for run in np.flatnonzero(runs.sum(stated)).tolist():
        mine = forecast[runs.starts[run] :][: runs.sizes[run]]
        mine = mine[held.made[mine] != UNSTATED]
        found[run] = np.median(selection.events.cutoff[held.event[mine]] - held.made[mine]) / times.HOUR
    return found


def _forecasters(references: References, found: skill.Skill, against: Sequence[str]) -> pd.DataFrame:
    selection = references.selection
    rows, runs = selection.rows, selection.rows.runs
    if not len(rows):
        return frames.table(selection, [], _FORECASTERS)
    piece = {
        "entrant": runs.keys,
        "n": runs.sizes,
        "accuracy": runs.mean(found.right),
        "median_lead_hours": _median_lead(selection, rows.forecast, runs),
        "updated": 0,
        "stamped": runs.sum(selection.stamped(rows.forecast)).astype(np.int64) if selection.snapshot.stamps else 0,
    }
    first, last = selection.repicked(picking.FIRST), selection.repicked(picking.LAST)
    if selection.choice.pick != "first" and (first.forecast != last.forecast).any():
        updated = runs.sum(first.forecast != last.forecast).astype(np.int64)
        first_skill = _first_skill(references, first, against[-1], found.no_history)
        if against[-1] == FREQUENCY and (cold := list(found.cold)):
            first_skill[cold] = _first_skill(references, first, HINDSIGHT, set())[cold]
        first_skill = first_skill[runs.keys]
        piece |= {"updated": updated, "first_skill": np.where(updated > 0, first_skill, np.nan)}
    return frames.table(selection, [piece], _FORECASTERS)


def _first_skill(references: References, first: Rows, against: str, no_history: set[int]) -> Floats:
    """The first forecasts' Brier skill against the last reference."""
    found = np.full(len(references.selection.entrants), np.nan)
    for scored in batches(references.selection, first):
        reference = references.named(against, scored)
        if len((some := scored.where(reference.covers(scored))).rows):
            runs = some.rows.runs
            found[runs.keys] = 1 - ratio(runs.sum(some.loss("brier")), runs.sum(some.loss("brier", reference)))
    found[list(no_history) if against == FREQUENCY else []] = np.nan
    return found


def _sides(selection: Selection, rivals: list[Rival]) -> pd.DataFrame:
    pieces = []
    answered = np.bincount(selection.all_rows.entrant)
    for rival in rivals:
        rows = rival.shared().rows
        if not len(rows):
            continue
        runs, theirs = rows.runs, rival.forecast[rows.event]
        live = runs.mean(selection.forecasts.live[theirs])
        values = (
            rival.name,
            runs.sizes,
            answered[runs.keys] - runs.sizes,
            ((rival.forecast >= 0) & selection.scorable()).sum() - runs.sizes,
            frames.texts(["history", "merged", "live"], (live > 0).astype(np.int64) + (live == 1)),
            _median_lead(selection, rows.forecast, runs),
            _median_lead(selection, theirs, runs),
        )
        pieces.append({"entrant": runs.keys, **dict(zip(_SIDES, values, strict=True))})
    return frames.table(selection, pieces, _SIDES)


def _differences(selection: Selection, rivals: list[Rival], metric: str) -> pd.DataFrame:
    pieces = []
    for rival in rivals:
        if not len((shared := rival.shared().having(metric)).rows):
            continue
        with np.errstate(invalid="ignore"):
            gain = shared.loss(metric, rival) - shared.loss(metric)
        order = np.lexsort((-np.abs(gain), shared.rows.entrant))
        runs = shared.rows.runs
        top = order[np.arange(len(order)) - np.repeat(runs.starts, runs.sizes) < DIFFERENCES]
        top = top[np.abs(gain[top]) > verdicts.ROUNDING]
        some = Scored(selection, shared.rows[top])
        values = (
            rival.name,
            selection.event_names(some.rows.event),
            frames.outcome_labels(selection, some.rows.event),
            some.chance(),
            some.chance(rival),
            metric,
            gain[top] * selection.choice.scale(metric),
        )
        pieces.append({"entrant": some.rows.entrant, **dict(zip(_DIFFERENCES, values, strict=True))})
    return frames.table(selection, pieces, _DIFFERENCES)
