"""Choose the rows that a verdict rests on, and put a report's answer in plain words."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

from ledger.analysis.sources import FREQUENCY, HINDSIGHT, UNIFORM
from ledger.scoring.metrics import ALL_METRICS, BRIER, LOG_LOSS, Metric
from ledger.scoring.verdicts import AHEAD, BASE_RATE, BEHIND, BETTER, DEPENDS, ROUNDING, TOO_FEW, UNCLEAR, WORSE
from ledger.wording import counted, listed

if TYPE_CHECKING:
    from ledger.reports.leaders import HeadToHead

Row = dict[str, Any]
"""One row of a report's `scores`."""

_BASELINE_NAMES = {UNIFORM: "equal chances", FREQUENCY: "past frequency", HINDSIGHT: "hindsight"}
_EVERYDAY_NAMES = {UNIFORM: "guessing", FREQUENCY: "the base rates", HINDSIGHT: "the base rates in hindsight"}
_DEFINITIONS = {
    UNIFORM: "Guessing gives every outcome equal chances.",
    FREQUENCY: "The base rates are past frequency: how often each outcome had happened before.",
    HINDSIGHT: "The base rates in hindsight are how often each outcome happened in the scored events themselves.",
}
_SET_ASIDE = "A forecast is set aside if it was made in time but is not scored, as when its event is overdue or void."
_NAMED_IN_COVERAGE = 5
_RANGES_TO_JUDGE = 10
_SERIES_PAST = "the naive forecast"
_PHRASES = {
    BETTER: "beats {} by more than luck",
    WORSE: "is worse than {} by more than luck",
    AHEAD: "is ahead of {} so far",
    BEHIND: "is behind {} so far",
}
_GAPS = {
    BETTER: "{first} is best, and the lead over {second} is more than luck.",
    AHEAD: "{first} is best so far, though the lead over {second} may still be luck.",
    UNCLEAR: "{first} is best, but too close to {second} to call.",
    TOO_FEW: "{first} is best so far, but it is too soon to tell whether the lead over {second} is more than luck.",
    DEPENDS: f"{{first}} is best so far, but the lead over {{second}} {DEPENDS}.",
}


@dataclass(frozen=True)
class EntrantScores:
    """One entrant's `rows` of a report's scores. Its verdict rests on the `deciding` ones, one for each reference."""

    label: str
    forecaster: str
    basis: str
    rows: list[Row]
    deciding: list[Row]

    @property
    def main(self) -> Row:
        """The row that its groups and charts are about: against the last reference that is not blank."""
        return next((row for row in reversed(self.deciding) if not math.isnan(row["reference"])), self.deciding[0])


def entrant_scores(
    rows_by_label: Mapping[str, list[Row]], metric: Metric, against: Sequence[str]
) -> list[EntrantScores]:
    """Each entrant's rows, with the deciding ones: on `metric`, or on Brier where that is infinite or absent."""
    entrants = []
    for label, rows in rows_by_label.items():
        on_metric = [row for row in rows if row["metric"] == metric.name]
        if not on_metric or any(math.isinf(row["score"]) or math.isinf(row["reference"]) for row in on_metric):
            on_metric = [row for row in rows if row["metric"] == BRIER.name]
        deciding = {row["against"]: row for row in judged_against(on_metric, against).values()}
        if HINDSIGHT in deciding and any(row["verdict"] == BASE_RATE for row in on_metric):
            deciding[HINDSIGHT] = deciding[HINDSIGHT] | {"verdict": BASE_RATE}
        entrants.append(EntrantScores(label, rows[0]["forecaster"], rows[0]["basis"], rows, list(deciding.values())))
    return entrants


def judged_against(rows: Sequence[Row], against: Sequence[str]) -> dict[str, Row]:
    """Of one entrant's rows on one metric, the one for each reference. Hindsight stands in for a cold history."""
    by_reference = {row["against"]: row for row in rows}
    if HINDSIGHT in by_reference and by_reference[HINDSIGHT]["cold"]:
        by_reference[FREQUENCY] = by_reference[HINDSIGHT]
    return {name: by_reference[name] for name in against if name in by_reference}


def reference_name(against: str, metric: str) -> str:
    """A reference as the tables name it."""
    return "naive forecast" if _is_series_past(against, metric) else _BASELINE_NAMES.get(against, against)


def everyday_name(against: str, metric: str) -> str:
    """A reference as a headline names it. For numbers, `frequency` is no base rate."""
    return _SERIES_PAST if _is_series_past(against, metric) else _EVERYDAY_NAMES.get(against, against)


def _is_series_past(against: str, metric: str) -> bool:
    return against == FREQUENCY and ALL_METRICS[metric].is_numeric


def coverage_sentence(rows: Sequence[Row], whose: str = "") -> str:
    """How often an entrant's ranges held the truth, from their rows of `coverage`, with any advice."""
    if not rows:
        return ""
    row = max(rows, key=lambda row: (bool(row["advice"]), row["n"], -abs(row["range"] - 0.8)))
    held, level = counted(round(row["covered"] * row["n"]), "time"), f"{100 * row['range']:.4g}%"
    if row["advice"]:
        advice = f": {'they should be' if whose else 'make them'} {row['advice']}"
    elif row["n"] < _RANGES_TO_JUDGE:
        advice = ", which is too few to judge by"
    else:
        advice = f" ({row['covered']:.0%}), which is no clear sign that they are too narrow or too wide"
    owner = f"{whose}'s" if whose else "Your"
    return f"{owner} {level} ranges held the truth {held} in {row['n']:,}{advice}."


def coverage_sentences(rows_by_label: Mapping[str, Sequence[Row]]) -> list[str]:
    """How often the first few entrants' ranges held the truth."""
    shown = list(rows_by_label.items())[:_NAMED_IN_COVERAGE]
    return [coverage_sentence(rows, label if len(rows_by_label) > 1 else "") for label, rows in shown]


def of_ranges(rows_by_label: Mapping[str, Sequence[Row]], settings: Mapping[str, Any]) -> str:
    """The sentences that lead a report on numbers that have no baseline or rival, from its `coverage`."""
    sentences = coverage_sentences(rows_by_label) or ["The numbers have no baseline, and no central range, to judge."]
    return " ".join(filter(None, (*sentences, scope(settings))))


def definitions(entrants: Sequence[EntrantScores]) -> str:
    """Explain the baselines that a headline names, and what it means by set aside."""
    rows = [row for entrant in entrants for row in entrant.deciding]
    named = {row["against"] for row in rows}
    terms = [definition for name, definition in _DEFINITIONS.items() if name in named]
    if any(_is_series_past(row["against"], row["metric"]) for row in rows):
        terms = ["The naive forecast knows only the series' past: its usual range, or its last value and usual change."]
    if any(row["set_aside"] for row in rows):
        terms.append(_SET_ASIDE)
    return " ".join(terms)


def gap(lead: "HeadToHead | None") -> str:
    """Who is best, and whether their lead over the next is more than luck."""
    if lead is None:
        return ""
    first, second = lead.forecaster, lead.against
    if not lead.n:
        return f"{first} comes first, but shares no event with {second}, so the two cannot be compared."
    if abs(lead.reference - lead.score) <= ROUNDING:
        return f"{first} and {second} are level on the {counted(lead.n, 'event')} that they share."
    if lead.score > lead.reference:
        return (
            f"{first} comes first overall, but {second} did better on the {counted(lead.n, 'event')} that they share."
        )
    return _GAPS.get(lead.verdict or "", "{first} is best so far.").format(first=first, second=second)


def overall(entrants: Sequence[EntrantScores], lead: "HeadToHead | None", settings: Mapping[str, Any]) -> str:
    """The sentences that lead a report."""
    if not entrants:
        return "" if ALL_METRICS[settings["metric"]].is_numeric else "Nothing has been scored."
    if settings["pick"] == "all":
        sentences = [
            "Every update is scored as if it were an event. People choose how often to update, so there is no verdict."
        ]
    elif len(entrants) == 1:
        sentences = [entrant_sentence(entrants[0])]
    else:
        sentences = [gap(lead), _winners(entrants, settings["against"]), *_set_aside_by_several(entrants)]
    if cold := [entrant.label for entrant in entrants if any(row["cold"] for row in entrant.deciding)]:
        sentences.append(cold_history(cold if len(cold) < len(entrants) else []))
    return " ".join(filter(None, (*sentences, scope(settings))))


def entrant_sentence(entrant: EntrantScores) -> str:
    """Whether one entrant beats its references, and what was set aside."""
    return " ".join(filter(None, (verdict_sentence(entrant), set_aside(entrant.deciding))))


def cold_history(whose: Sequence[str] = ()) -> str:
    """That hindsight stands in for past frequency, for some entrants or else for all."""
    named = f" for {listed(whose, 3)}" if whose else ""
    return (
        f"Earlier outcomes were too few or too out of date to make a fair test{named}, "
        "so the base rate in hindsight stands in for past frequency."
    )


def set_aside(rows: Sequence[Row], whose: str = "") -> str:
    """How many of an entrant's forecasts were set aside, and the skill if they were misses; empty if none was."""
    rows = [row for row in rows if row["set_aside"]]
    if not rows:
        return ""
    row = max(reversed(rows), key=lambda row: (math.isfinite(row["skill"]), row["verdict"] == DEPENDS))
    were, misses = ("was", "a miss") if row["set_aside"] == 1 else ("were", "misses")
    fact = f"{counted(row['set_aside'], 'forecast')}{whose and f' by {whose}'} {were} set aside"
    if math.isnan(row["worst_skill"]):
        return f"{fact}."
    worst, plain = (
        f"{row[name]:.1%}" if math.isfinite(row[name]) else "infinitely bad" for name in ("worst_skill", "skill")
    )
    change = f"still be {worst}" if worst == plain else f"be {worst}, not {plain}"
    reference = everyday_name(row["against"], row["metric"])
    return f"{fact}: as {misses}, skill against {reference} would {change}."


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
        settings["pick"] in ("first", "last") and f"{settings['pick']} forecasts",
        settings["as_of"] and f"the ledger as of {settings['as_of']}",
    ]
    return f"This covers only {'; '.join(part for part in parts if part)}." if any(parts) else ""


def verdict_sentence(entrant: EntrantScores) -> str:
    """Whether one entrant beats its references."""
    who, rows = entrant.label, entrant.deciding
    verdicts, metric = {row["against"]: row["verdict"] for row in rows}, rows[0]["metric"]
    fewest, most = min(row["n"] for row in rows), max(row["n"] for row in rows)
    events = counted(most, "event") if fewest == most else f"{fewest:,} to {most:,} events"
    evidence = f"({ALL_METRICS[rows[0]['metric']].title}, {events})"
    given = {verdict for verdict in verdicts.values() if isinstance(verdict, str)}
    if DEPENDS in given:
        doubtful = _reference_names([against for against, verdict in verdicts.items() if verdict == DEPENDS], metric)
        return f"Whether {who} beats {doubtful} {DEPENDS} {evidence}."
    if BASE_RATE in given:
        return f"{who} only knows the base rate: a constant forecast of it would have done as well {evidence}."
    if given == {TOO_FEW}:
        return f"It is too soon to tell whether {who} beats {_reference_names(verdicts, metric)} {evidence}."
    if len(set(map(str, verdicts.values()))) == 1:
        finding = _phrase(rows[0]["verdict"], _reference_names(verdicts, metric))
    else:
        finding = " and ".join(
            _phrase(verdict, everyday_name(against, metric)) for against, verdict in verdicts.items()
        )
    return f"{who} {finding}{', though luck is not ruled out' if given & {AHEAD, BEHIND} else ''} {evidence}."


def _reference_names(references: Collection[str], metric: str) -> str:
    return " and ".join(everyday_name(reference, metric) for reference in references)


def _phrase(verdict: object, reference: str) -> str:
    if not isinstance(verdict, str) or verdict == TOO_FEW:
        return f"cannot yet be judged against {reference}"
    if verdict not in _PHRASES:
        return f"shows no clear difference from {reference}"
    return _PHRASES[verdict].format(reference)


def _winners(entrants: Sequence[EntrantScores], against: Sequence[str]) -> str:
    references, count = _reference_names(against, entrants[0].main["metric"]), len(entrants)
    winners = [entrant.label for entrant in entrants if all(row["verdict"] == BETTER for row in entrant.deciding)]
    noun = "forecaster" if len({entrant.forecaster for entrant in entrants}) == count else "record"
    if not winners:
        return f"{'Neither' if count == 2 else f'None of the {count:,} {noun}s'} is yet shown to beat {references}."
    if len(winners) == count:
        return f"{'Both' if count == 2 else f'All {count:,}'} {noun}s beat {references} by more than luck."
    named = " and ".join(winners) if len(winners) == 2 else listed(winners, 4)
    return f"Of {count:,} {noun}s, {named} {'beats' if len(winners) == 1 else 'beat'} {references} by more than luck."


def _set_aside_by_several(entrants: Sequence[EntrantScores]) -> Iterator[str]:
    def is_doubtful(entrant: EntrantScores) -> bool:
        return any(row["verdict"] == DEPENDS for row in entrant.deciding)

    affected = [entrant for entrant in entrants if any(row["set_aside"] for row in entrant.deciding)]
    affected.sort(key=is_doubtful, reverse=True)
    if doubtful := [entrant.label for entrant in affected if is_doubtful(entrant)]:
        yield f"For {listed(doubtful, 4)} it {DEPENDS}."
    if affected:
        yield set_aside(affected[0].deciding, affected[0].label)
    if others := affected[1:]:
        total = sum(max(row["set_aside"] for row in entrant.deciding) for entrant in others)
        yield f"So {'was' if total == 1 else 'were'} {total:,} by {listed((entrant.label for entrant in others), 3)}."


def disagreements(entrants: Sequence[EntrantScores], same_events: bool) -> Iterator[str]:
    """Where Brier and log loss put two forecasters in opposite orders."""
    scores = {
        entrant.label: {row["metric"]: row["score"] for row in entrant.rows if row["against"] in (UNIFORM, FREQUENCY)}
        for entrant in entrants
    }
    comparable = sorted((who for who in scores if scores[who] and same_events), key=lambda who: scores[who][BRIER.name])
    for a, b in combinations(comparable[:50], 2):
        brier_gain, log_loss_gain = (scores[b][metric.name] - scores[a][metric.name] for metric in (BRIER, LOG_LOSS))
        yield from _opposite_orders(a, b, brier_gain, log_loss_gain)
    for entrant in entrants:
        gains = {
            (row["against"], row["metric"]): row["gain"]
            for row in entrant.rows
            if row["against"] not in _BASELINE_NAMES
        }
        for rival in dict.fromkeys(against for against, _ in gains):
            yield from _opposite_orders(entrant.label, rival, gains[rival, BRIER.name], gains[rival, LOG_LOSS.name])


def _opposite_orders(a: str, b: str, brier_gain: float, log_loss_gain: float) -> Iterator[str]:
    if brier_gain * log_loss_gain < 0 and min(abs(brier_gain), abs(log_loss_gain)) > ROUNDING:
        first, second = (a, b) if brier_gain > 0 else (b, a)
        yield f"The scores disagree, ranking them oppositely: Brier puts {first} ahead, and log loss {second}."
