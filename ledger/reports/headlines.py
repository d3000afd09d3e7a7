"""A report's answer in plain words."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from ledger.reports.references import FREQUENCY, HINDSIGHT, UNIFORM
from ledger.scoring.metrics import METRICS
from ledger.scoring.verdicts import AHEAD, BASE_RATE, BEHIND, BETTER, DEPENDS, ROUNDING, TOO_FEW, WORSE
from ledger.wording import counted, listed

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


def judged_against(rows: Sequence[Row], asked: Sequence[str]) -> dict[str, Row]:
    """Of one entrant's rows on one metric, the one for each reference. Hindsight stands in for a cold history."""
    by_reference = {row["against"]: row for row in rows}
    if HINDSIGHT in by_reference and by_reference[HINDSIGHT]["cold"]:
        by_reference[FREQUENCY] = by_reference[HINDSIGHT]
    return {name: by_reference[name] for name in asked if name in by_reference}


def deciding(rows: Sequence[Row], primary: str, asked: Sequence[str]) -> list[Row]:
    """The rows that an entrant's headline rests on. One that stands in keeps the finding of a mere base rate."""
    metric = leading_metric(rows, primary)
    rows = [row for row in rows if row["metric"] == metric]
    judged = {row["against"]: row for row in judged_against(rows, asked).values()}
    if HINDSIGHT in judged and any(row["verdict"] == BASE_RATE for row in rows):
        judged[HINDSIGHT] = judged[HINDSIGHT] | {"verdict": BASE_RATE}
    return list(judged.values())


def sentence(who: str, rows: Sequence[Row]) -> str:
    """Whether one entrant beats its references, and what was set aside."""
    return " ".join(filter(None, (_verdict(who, rows), set_aside(rows))))


def _verdict(who: str, rows: Sequence[Row]) -> str:
    verdicts = {row["against"]: row["verdict"] for row in rows}
    fewest, most = min(row["n"] for row in rows), max(row["n"] for row in rows)
    events = counted(most, "event") if fewest == most else f"{fewest:,} to {most:,} events"
    every = _all_of(verdicts)
    basis = f"({METRICS[rows[0]['metric']].title}, {events})"
    known = {verdict for verdict in verdicts.values() if isinstance(verdict, str)}
    if DEPENDS in known:
        doubtful = _all_of([against for against, verdict in verdicts.items() if verdict == DEPENDS])
        return f"Whether {who} beats {doubtful} {DEPENDS} {basis}."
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


def set_aside(rows: Sequence[Row], whose: str = "") -> str:
    """How many of an entrant's forecasts were set aside, and the skill if they were misses; empty if none was."""
    rows = [row for row in rows if row["set_aside"]]
    if not rows:
        return ""
    row = max(rows[::-1], key=lambda row: (math.isfinite(row["skill"]), row["verdict"] == DEPENDS))
    one = row["set_aside"] == 1
    said = f"{counted(row['set_aside'], 'forecast')}{whose and f' by {whose}'} {'was' if one else 'were'} set aside"
    if math.isnan(row["worst_skill"]):
        return f"{said}."
    worst, plain = (
        f"{100 * row[name]:.1f}%" if math.isfinite(row[name]) else "infinitely bad" for name in ("worst_skill", "skill")
    )
    change = f"still be {worst}" if worst == plain else f"be {worst}, not {plain}"
    return f"{said}: as {'a miss' if one else 'misses'}, skill against {reference_name(row['against'])} would {change}."


def scope(settings: Mapping[str, Any]) -> str:
    """The filters and picks that narrow a report, as a sentence; empty if there are none."""
    lead = settings["lead_hours"]
    parts = [
        settings["where"] and f"events with {', '.join(settings['where'])}",
        *(settings[bound] and f"events {bound} {settings[bound]}" for bound in ("since", "until")),
        settings["basis"] in ("live", "history") and f"{settings['basis']} forecasts",
        settings["common"] and "events that all of them forecast",
        settings["matured"] and "events whose close has passed",
        lead is not None and f"forecasts made {f'{lead / 24:g} days' if lead >= 48 else f'{lead:g} hours'} ahead",
        settings["pick"] != "default" and f"{settings['pick']} forecasts",
        settings["as_of"] and f"the ledger as of {settings['as_of']}",
    ]
    return f"This covers only {'; '.join(part for part in parts if part)}." if any(parts) else ""


def _all_of(references: Collection[str]) -> str:
    return (
        _BOTH
        if set(references) in ({UNIFORM, FREQUENCY}, {UNIFORM, HINDSIGHT})
        else " and ".join(map(reference_name, references))
    )


def _phrase(verdict: object, whom: str) -> str:
    if not isinstance(verdict, str) or verdict == TOO_FEW:
        return f"cannot yet be judged against {whom}"
    if verdict not in _PHRASES:
        return f"shows no clear difference from {'either baseline' if whom == _BOTH else whom}"
    return _PHRASES[verdict].format(whom)


def overall(decided: dict[str, list[Row]], settings: Mapping[str, Any]) -> str:
    """The sentences that lead a report, given each entrant's deciding rows."""
    if not decided:
        return "Nothing has been scored."
    if len(decided) == 1:
        said = [sentence(*next(iter(decided.items())))]
    else:
        said = [_winners(decided, settings["against"]), *_set_aside_by_several(decided)]
    cold = [who for who, rows in decided.items() if any(row["cold"] for row in rows)]
    if cold:
        whose = f" for {listed(cold, 3)}" if len(cold) < len(decided) else ""
        said.append(
            f"The history is too short or too late{whose}, so the base rate in hindsight stands in for past frequency."
        )
    return " ".join(filter(None, (*said, scope(settings))))


def _set_aside_by_several(decided: dict[str, list[Row]]) -> Iterator[str]:
    affected = {who: rows for who, rows in decided.items() if any(row["set_aside"] for row in rows)}
    doubtful = [who for who, rows in affected.items() if any(row["verdict"] == DEPENDS for row in rows)]
    if doubtful:
        yield f"For {listed(doubtful, 4)} it {DEPENDS}."
    first, *others = dict.fromkeys([*doubtful, *affected]) or [""]
    if first:
        yield set_aside(affected[first], first)
    if others:
        total = sum(max(row["set_aside"] for row in affected[who]) for who in others)
        yield f"So {'was' if total == 1 else 'were'} {total:,} by {listed(others, 3)}."


def _winners(decided: dict[str, list[Row]], asked: Sequence[str]) -> str:
    every = _all_of(asked)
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
