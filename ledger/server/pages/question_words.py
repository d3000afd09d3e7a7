"""Forecasts, outcomes and history in the words of the pages."""

import math
import re
from datetime import datetime
from decimal import Decimal

from ledger.core import kinds, names
from ledger.render.formats import numbers
from ledger.reports.events import ForecastRecord, HistoryItem
from ledger.reports.questions import OwnForecast, Question
from ledger.server.pages.zones import ReaderZone

_MOST_OUTCOMES = 6
_TIMED_CHANGES = {"closes set to ": "close moved to ", "due set to ": "result due ", "opens set to ": "opens "}
_STATED_TIME = re.compile(r"(?<= )\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?[+-]\d\d:\d\d(?=,|$)")


def forecast(given: OwnForecast | ForecastRecord, question: Question) -> str:
    """Return a forecast in a line. Of many outcomes it names the likeliest, and the one that happened."""
    if not given.probabilities:
        return _quantiles(given.quantiles, question.unit)
    chances = given.probabilities
    if tuple(chances) == names.YES_NO:
        return f"{numbers.chance(chances['yes'])} yes"
    named = {*sorted(chances, key=lambda label: -chances[label])[:_MOST_OUTCOMES], question.outcome}
    parts = [f"{label}\N{NO-BREAK SPACE}{numbers.chance(p)}" for label, p in chances.items() if label in named]
    return " · ".join(parts) + (f" · and {len(chances) - len(parts)} more" if len(parts) < len(chances) else "")


def _quantiles(quantiles: dict[float, float], unit: str) -> str:
    ranges = kinds.central_ranges(quantiles)
    if not ranges:
        levels = list(quantiles.items())[:_MOST_OUTCOMES]
        return " · ".join(f"{numbers.chance(level)} below {amount(value, unit)}" for level, value in levels)
    central = min(ranges, key=lambda candidate: abs(candidate.chance - 0.8))
    words = f"{amount(central.low)} to {amount(central.high, unit)} ({numbers.chance(central.chance)} sure)"
    return words + (f", best guess {amount(quantiles[0.5])}" if 0.5 in quantiles else "")


def amount(value: float, unit: str = "") -> str:
    """Return a number with all its digits, and its unit."""
    stored = kinds.stored_number(value)
    digits = f"{Decimal(stored):,}" if abs(value) >= 10_000 and "e" not in stored else stored
    return f"{digits.replace('-', '−')} {unit}".strip()


def outcome(question: Question) -> str:
    """Return what happened."""
    return question.outcome if question.outcomes else amount(float(question.outcome), question.unit)


def points(earned: float) -> str:
    """Return points with their sign."""
    text = numbers.fixed(earned, 1)
    text = (f"{Decimal(text):,}" if 10_000 <= abs(earned) < math.inf else text).replace("inf", "∞").replace("-", "−")
    return f"+{text}" if earned > 0 and text != "0.0" else text


def why_first(question: Question) -> str:
    """Return why the first forecast counts."""
    return re.sub(r"^the event\b", "the question", question.why_first)


def history(item: HistoryItem, zone: ReaderZone) -> str:
    """Return what an entry did, with its times in the reader's zone."""
    what = item.what
    if what.startswith(("created", "resolved", "voided", *_TIMED_CHANGES)):
        what = _STATED_TIME.sub(lambda stated: zone.words(datetime.fromisoformat(stated[0])), what)
    for start, plainer in (_TIMED_CHANGES | {"created": "asked", "resolved ": "resolved as "}).items():
        if what.startswith(start):
            what = plainer + what.removeprefix(start)
    return what[:1].upper() + what[1:]
