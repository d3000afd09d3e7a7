"""A forecast in words, which reads one way wherever it is shown."""

from collections.abc import Mapping

from ledger.core import names
from ledger.render.formats import numbers
from ledger.wording import listed


def in_words(values: Mapping[str, float], *, odds: bool = False, brief: bool = False) -> str:
    """Give a yes/no forecast as the chance of yes, and any other as each outcome's, or if `brief` the likeliest's.

    The outcome is always named, so that a chance cannot be taken for that of an outcome printed beside it.
    """
    if odds:
        return "odds " + listed(f"{label} {value:g}" for label, value in values.items())
    positive = [label for label in values if names.truth(label)]
    if len(positive) == 1 and len(values) <= 2 and all(names.truth(label) is not None for label in values):
        shown = positive
    else:
        shown = [max(values, key=values.__getitem__)] if brief and values else list(values)
    return listed(f"{label} {numbers.chance(values[label])}" for label in shown)
