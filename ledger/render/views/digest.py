"""The digest as lines for a mail: plain, and of bounded length."""

from collections.abc import Sequence
from datetime import date, datetime

from ledger.analysis.reminders import IDLE_DAYS
from ledger.core import times
from ledger.render.formats import numbers
from ledger.render.formats.blocks import Block, Table, Text, left, wrapping
from ledger.render.views import chances
from ledger.render.views.events import ranges_that_held
from ledger.reports.digest import Digest, ResolvedLine
from ledger.reports.events import Result
from ledger.reports.listing import EventLine
from ledger.scoring.metrics import BRIER, METRICS, WIS
from ledger.wording import counted

_LONGEST_TEXT = 100


def blocks(digest: Digest) -> list[Block]:
    """Describe a digest. Sections with nothing in them are left out."""
    counts = digest.counts
    summary = f"{counts['due']:,} due, {counts['closing_soon']:,} closing within a week, "
    parts: list[Block] = [Text(f"{summary}{counts['resolved']:,} resolved since {_time(digest.since)}.")]
    parts += _section("Due", [_waiting(line) for line in digest.due], counts["due"], "list --due")
    for heading, lines, total in (
        ("Closing within a week", digest.closing_soon, counts["closing_soon"]),
        ("Due within a week", digest.due_soon, counts["due_soon"]),
    ):
        parts += _section(heading, [_waiting(line) for line in lines], total, "list --open")
    resolved = [_resolved(line, digest.metric) for line in digest.resolved]
    parts += _section("Resolved", resolved, counts["resolved"], "list --resolved")
    if counts["idle"]:
        parts.append(Text(f"{counted(counts['idle'], 'undated question')} had no update for {IDLE_DAYS} days."))
    if counts["due"] or counts["idle"]:
        parts.append(Text("`ledger resolve` asks for the outcomes."))
    return parts


def _section(heading: str, rows: Sequence[Sequence[str]], total: int, command: str) -> list[Block]:
    if not rows:
        return []
    more = [("", f"and {total - len(rows):,} more: see `ledger {command}`")] if total > len(rows) else []
    return [Text(heading, "heading"), Table(left("") + wrapping(""), [*rows, *more])]


def _waiting(line: EventLine) -> Sequence[str]:
    dates = {"due": line.due, "closes" if line.state == "open" else "closed": line.closes}
    when = ", ".join(f"{word} {_time(moment)}" for word, moment in dates.items() if moment)
    return line.handle, "\n".join(filter(None, (_name(line), when)))


def _resolved(line: ResolvedLine, metric: str) -> Sequence[str]:
    outcome = line.outcome or "void"
    if line.measured is not None and line.unit:
        outcome = chances.amount(line.measured, _shortened(line.unit))
    scores = [_score(line, result, metric) for result in line.results]
    return line.handle, "\n".join([_name(line), f"outcome: {_shortened(outcome)}", *scores])


def _score(line: ResolvedLine, result: Result, metric: str) -> str:
    who = _shortened(result.forecaster) + (" (history)" if result.basis == "history" else "")
    if result.quantiles:
        said = chances.quantiles_in_words(result.quantiles, result.quantiles.values())
        place = f"; {ranges_that_held(result.ranges, line.measured or 0)}" if result.ranges else ""
        return f"{who} said {said}{place}; {WIS.title} {numbers.amount(result.scores[WIS.name])}"
    metric = metric if metric in result.scores else BRIER.name
    chance = numbers.chance(result.chance or 0) + (" on average" if line.over_time else "")
    return f"{who} gave that {chance}; {METRICS[metric].title} {numbers.fixed(result.scores[metric])}"


def _name(line: EventLine | ResolvedLine) -> str:
    return _shortened(line.event) + (f" ({_shortened(line.title)})" if line.title not in ("", line.event) else "")


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."


def _time(moment: date | datetime) -> str:
    return times.show_with_weekday(moment.replace(second=0) if isinstance(moment, datetime) else moment)
