"""What a report says of numeric forecasts besides their skill: how often the ranges held, and where the error lies."""

from typing import TYPE_CHECKING

from ledger.render.formats import numbers
from ledger.render.formats.blocks import MAX_ROWS, Block, Table, Text, right, truncation_note, wrapping
from ledger.reports.frames import rows_by_label

if TYPE_CHECKING:
    import pandas as pd

HEADING = Text("Numbers", "heading")
"""What sets numbers apart in a report that began with chances."""

_USUAL_RANGES = (0.5, 0.8, 0.9, 0.95)
_MOST_RANGES = 4
_SCORE_TERMS = (
    "WIS, the weighted interval score, is the error in the events' own units, so events with large numbers count most: "
    "lower is better. It is the sum of a charge for the ranges' width, and charges for guessing too high or too low. "
    "Bias runs from -1, always too low, to 1, always too high."
)


def coverage_blocks(coverage: "pd.DataFrame") -> list[Block]:
    """How often each entrant's ranges held the truth. Of many ranges, only the usual ones are shown."""
    lines = []
    for label, rows in rows_by_label(coverage).items():
        usual = [row for row in rows if row["range"] in _USUAL_RANGES]
        lines += [
            (
                label,
                numbers.chance(row["range"]),
                f"{row['n']:,}",
                numbers.percent(row["covered"]),
                numbers.span(row["low"], row["high"]),
                f"should be {row['advice']}" if row["advice"] else "",
            )
            for row in (usual if usual and len(rows) > _MOST_RANGES else rows)
        ]
    if not lines:
        return []
    columns = wrapping("forecaster") + right("range", "events", "held", "95% interval") + wrapping("")
    return [
        Text("How often the ranges held the truth", "heading"),
        Table(columns, lines[:MAX_ROWS]),
        *truncation_note(min(len(lines), MAX_ROWS), len(coverage), "--format json has them all."),
    ]


def score_blocks(scores: "pd.DataFrame") -> list[Block]:
    """Each entrant's WIS with its parts, its bias and its median's error."""
    parts = ("wis", "dispersion", "overprediction", "underprediction", "ae_median")
    lines = [
        (label, f"{row['n']:,}", *(numbers.amount(row[name]) for name in parts), numbers.fixed(row["bias"], 2))
        for label, (row, *_) in rows_by_label(scores).items()
    ]
    columns = wrapping("forecaster") + right("events", "WIS", "width", "too high", "too low", "median's error", "bias")
    return [
        Text("Where the error lies", "heading"),
        Table(columns, lines[:MAX_ROWS]),
        *truncation_note(MAX_ROWS, len(lines), "--format json has them all."),
        Text(_SCORE_TERMS, "note"),
    ]
