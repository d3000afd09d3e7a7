"""Why an import leaves rows out, in words."""

from ledger.wording import counted

_WORDS = {
    "ambiguous date": "with a date that can be read in two ways",
    "ambiguous time": "with a time that can be read in two ways",
    "another order": "with the outcomes in another order than the event's",
    "another outcome": "with another outcome than the one on record",
    "bad flag": "with something other than yes or no",
    "bad forecaster": "with a forecaster's name that cannot be used",
    "bad levels": "with quantile levels that cannot be used",
    "bad number": "with a number that cannot be read",
    "bad odds": "with odds that cannot be used",
    "bad outcomes": "with outcomes that cannot be declared",
    "bad probability": "with a probability that cannot be read",
    "bad text": "with text that cannot be stored",
    "bad time": "with a time that cannot be used",
    "crossing quantiles": "with quantiles that cross",
    "extra cells": "with more cells than the header",
    "invalid": "that cannot be taken",
    "late": "with a forecast from after the cut-off",
    "level twice": "with a level that the forecast has already",
    "no event": "with no event's name",
    "no outcome label": "with an empty outcome label",
    "not played": "with a score for a match that is still to come, and stays open",
    "one score": "with a score for only one side",
    "other kind": "with chances for a number, or the reverse",
    "other outcomes": "with chances for other outcomes than the event's",
    "part of a skipped event": "of an event that has a bad row",
    "part of a skipped forecast": "of a forecast that has a bad row",
    "rows disagree": "of an event whose rows disagree",
    "sum is not 1": "with chances that do not add up to 1",
    "time in the future": "with a time in the future",
    "too long": "with text that is too long",
    "too many levels": "with too many quantiles",
    "too many outcomes": "with too many outcomes",
    "total": "with totals or averages of the other rows",
    "two forecasts": "with two forecasts by one forecaster",
    "two outcomes": "with two different outcomes",
    "unknown event": "on an event that the ledger does not have",
    "unknown outcome": "with an outcome that the event does not have",
}


def rows_in_words(reason: str, rows: int) -> str:
    """Describe some rows by an error's code, or by words that can follow "3 rows"."""
    return f"{counted(rows, 'row')} {_WORDS.get(reason.replace('_', ' '), reason)}"
