"""A report's answer in plain words."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from ledger.core.entries import METRIC_NAMES
from ledger.core.words import counted, listed
from ledger.reports.references import FREQUENCY, HINDSIGHT, UNIFORM
from ledger.scoring.verdicts import AHEAD, BASE_RATE, BEHIND, BETTER, ROUNDING, TOO_FEW, WORSE

REFERENCE_NAMES = {UNIFORM: "equal chances", FREQUENCY: "past frequency", HINDSIGHT: "hindsight"}

Row = dict[str, Any]
_BOTH = "both baselines"
_PHRASES = {
    BETTER: "beats {}",
    WORSE: "is worse than {}",
    AHEAD: "is ahead of {} so far",
    BEHIND: "is behind {} so far",
}


def reference_name(against: str) -> str:
    """A reference as a sentence names it."""
    return REFERENCE_NAMES.get(against, against)


def by_entrant(table: pd.DataFrame) -> dict[tuple[str, str], list[Row]]:
    """A table's rows for each forecaster and basis."""
    found: dict[tuple[str, str], list[Row]] = {}
    for values in zip(*(table[column].tolist() for column in table.columns), strict=True):
        row = dict(zip(table.columns, values, strict=True))
        found.setdefault((row["forecaster"], row["basis"]), []).append(row)
    return found


def leading_metric(rows: Sequence[Row], primary: str) -> str:
    """The ledger's primary metric, unless it is infinite or does not apply: then Brier."""
    own = [row for row in rows if row["metric"] == primary]
    return (
        primary if own and not any(math.isinf(row["score"]) or math.isinf(row["reference"]) for row in own) else "brier"
    )


def deciding(rows: Sequence[Row], primary: str, asked: Sequence[str]) -> list[Row]:
    """The rows that an entrant's headline rests on."""
    metric = leading_metric(rows, primary)
    return [row for row in rows if row["metric"] == metric and (row["against"] != HINDSIGHT or HINDSIGHT in asked)]


def sentence(who: str, rows: Sequence[Row]) -> str:
    """Whether one entrant beats its references."""
    verdicts = {row["against"]: row["verdict"] for row in rows}
    fewest, most = min(row["n"] for row in rows), max(row["n"] for row in rows)
    events = counted(most, "event") if fewest == most else f"{fewest:,} to {most:,} events"
    every = _all_of(verdicts)
    basis = f"({METRIC_NAMES[rows[0]['metric']]}, {events})"
    known = {verdict for verdict in verdicts.values() if isinstance(verdict, str)}
    if BASE_RATE in known:
        return f"{who} only knows the base rate: a constant forecast of it would have done as well {basis}."
    if known == {TOO_FEW}:
        return f"It is too soon to tell whether {who} beats {every} {basis}."
    if len(set(map(str, verdicts.values()))) == 1:
        said = _phrase(next(iter(verdicts.values())), every)
    else:
        said = " and ".join(_phrase(verdict, reference_name(against)) for against, verdict in verdicts.items())
    if known & {AHEAD, BEHIND}:
        said += ", though luck is not ruled out"
    return f"{who} {said} {basis}."


def _all_of(references: Collection[str]) -> str:
    return _BOTH if set(references) == {UNIFORM, FREQUENCY} else " and ".join(map(reference_name, references))


def _phrase(verdict: object, whom: str) -> str:
    if not isinstance(verdict, str) or verdict == TOO_FEW:
        return f"cannot yet be judged against {whom}"
    if verdict not in _PHRASES:
        return f"shows no clear difference from {'either baseline' if whom == _BOTH else whom}"
    return _PHRASES[verdict].format(whom)


def overall(decided: dict[str, list[Row]]) -> str:
    """The sentence that leads a report, given each entrant's deciding rows."""
    if not decided:
        return "Nothing has been scored."
    if len(decided) == 1:
        return sentence(*next(iter(decided.items())))
    every = _all_of(dict.fromkeys(row["against"] for rows in decided.values() for row in rows))
    winners = [who for who, rows in decided.items() if all(row["verdict"] == BETTER for row in rows)]
    noun = "forecaster" if len({rows[0]["forecaster"] for rows in decided.values()}) == len(decided) else "record"
    if not winners:
        return f"No {noun} of the {len(decided):,} is yet shown to beat {every}."
    if len(winners) == len(decided):
        return f"{'Both' if len(decided) == 2 else f'All {len(decided):,}'} {noun}s beat {every}."
    named = " and ".join(winners) if len(winners) == 2 else listed(winners, 4)
    return f"Of {len(decided):,} {noun}s, {named} {'beats' if len(winners) == 1 else 'beat'} {every}."


def disagreements(rows: dict[str, list[Row]], same_events: bool) -> Iterator[str]:
    """Where Brier and log loss put two forecasters in opposite orders."""
    scores = {
        who: {row["metric"]: row["score"] for row in mine if row["against"] in (UNIFORM, FREQUENCY)}
        for who, mine in rows.items()
    }
    comparable = sorted((who for who in scores if scores[who] and same_events), key=lambda who: scores[who]["brier"])
    for a, b in combinations(comparable[:50], 2):
        yield from _opposed(a, b, *(scores[b][metric] - scores[a][metric] for metric in ("brier", "log_loss")))
    for who, mine in rows.items():
        gains = {(row["against"], row["metric"]): row["gain"] for row in mine if row["against"] not in REFERENCE_NAMES}
        for rival in dict.fromkeys(against for against, _ in gains):
            yield from _opposed(who, rival, gains[rival, "brier"], gains[rival, "log_loss"])


def _opposed(a: str, b: str, brier: float, log_loss: float) -> Iterator[str]:
    if brier * log_loss < 0 and min(abs(brier), abs(log_loss)) > ROUNDING:
        first, second = (a, b) if brier > 0 else (b, a)
        yield f"The scores disagree, ranking them oppositely: Brier puts {first} ahead, and log loss {second}."
