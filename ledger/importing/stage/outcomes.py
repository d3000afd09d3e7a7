"""The outcome in each row, from whichever of `outcome`, `outcome_LABEL`, `score_LABEL` and `happened` is mapped."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ledger import arrow
from ledger.core import names
from ledger.core.names import VOID
from ledger.errors import InvalidInput, option
from ledger.importing.mapping import Spec
from ledger.importing.stage.cells import Cells, normalized
from ledger.importing.stage.numbers import read_numbers
from ledger.importing.stage.quantiles import refuse_points_among_commas, stored_number
from ledger.importing.stage.source import Source, cell_key
from ledger.importing.staged import LEVEL
from ledger.importing.table import unguarded
from ledger.wording import quoted

_SCIENTIFIC = re.compile(r"-?[0-9]\.[0-9]+[eE]\+0[0-9]")
"""How numpy saves a whole number, such as 1.000e+00."""


class Outcomes(NamedTuple):
    """Each row's outcome, and whether it was worked out from scores."""

    labels: pa.Array
    from_score: arrow.Mask


def read_outcomes(cells: Cells, options: pa.Array) -> Outcomes:
    """Return each row's outcome. `options` are the rows' labels in long form."""
    fields, stated = cells.source.map.row, []
    if spec := fields.single.get("outcome"):
        refuse_points_among_commas(cells, spec)
        stated.append(cells.parse(spec, partial(_outcome, cells.source)))
    if fields.families["outcome"]:
        stated.append(_marked(cells, fields.families["outcome"]))
    if spec := fields.single.get("happened"):
        marks = read_flags(cells, spec, of_outcome=True)
        stated.append(arrow.where(arrow.equals(marks, VOID), VOID, arrow.where(arrow.equals(marks, "1"), options, "")))
    labels = stated[0] if stated else cells.empty
    for other in stated[1:]:
        labels = _merged(cells, labels, other)
    if spec := fields.single.get("measured"):
        measured = cells.parse(spec, cells.unless_missing(stored_number))
        labels = arrow.where(arrow.is_filled(measured) & ~arrow.equals(labels, VOID), measured, labels)
    if not fields.families["score"]:
        return Outcomes(labels, np.zeros(cells.count, bool))
    winners = _winners(cells, fields.families["score"])
    return Outcomes(_merged(cells, labels, winners), arrow.is_filled(winners) & ~arrow.is_filled(labels))


def _merged(cells: Cells, labels: pa.Array, others: pa.Array) -> pa.Array:
    has_label = arrow.is_filled(labels)
    both = has_label & arrow.is_filled(others) & ~arrow.equals(others, LEVEL)
    error = InvalidInput("The row gives two different outcomes.", "Map only one of its columns.", code="two_outcomes")
    cells.refuse(both & ~arrow.equals(normalized(labels), normalized(others)), error)
    return arrow.where(has_label, labels, others)


def read_label(source: Source, text: str) -> str:
    """Return an outcome's or an option's label, after the aliases."""
    label = names.tidy(unguarded(text), "outcome")
    label = source.aliases.get(cell_key(label), label) if source.aliases else label
    return VOID if names.normalize(label) == VOID else label


def _outcome(source: Source, text: str) -> str:
    label = read_label(source, text)
    spelled_as_option = source.summary.long_form and "outcome" in source.map.row.single
    if _SCIENTIFIC.fullmatch(label) and float(label).is_integer() and not spelled_as_option:
        label = str(int(float(label)))
    # `missing=0` is meant for forecasts: it must not leave every "no" unresolved.
    return "" if source.is_missing(text) and names.truth(label) is None else label


def read_flags(cells: Cells, spec: Spec, *, of_outcome: bool = False) -> pa.Array:
    """Return "1", "0" or nothing for each row; or VOID, if the flag says whether an outcome happened."""

    def parse_cell(text: str) -> str:
        label = _outcome(cells.source, text)
        if names.is_missing(label) or (label == VOID and of_outcome):
            return VOID if label == VOID else ""
        answers = [names.truth(spelling) for spelling in (label, text, cell_key(text))]
        if (answer := next((answer for answer in answers if answer is not None), None)) is not None:
            return str(int(answer))
        if not of_outcome:
            raise InvalidInput(f"{quoted(text)} is not yes or no.", "Write yes or no, or nothing.", code="bad_flag")
        hint = (
            f"If the outcome is not known yet, add {option('missing', text.strip()[:40])}. "
            f"Only if the event must never be scored, add {option('alias', f'{text.strip()[:40]}={VOID}')}."
        )
        raise InvalidInput(f"{quoted(text)} is not 0 or 1.", hint, code="unknown_outcome")

    return cells.parse(spec, parse_cell)


def _marked(cells: Cells, family: dict[str, Spec]) -> pa.Array:
    choice, marks = np.zeros(cells.count, np.int32), np.zeros(cells.count, np.int32)
    is_void = np.zeros(cells.count, bool)
    for number, spec in enumerate(family.values(), 1):
        flags = read_flags(cells, spec, of_outcome=True)
        happened = arrow.equals(flags, "1")
        choice[happened] = number
        marks += happened
        is_void |= arrow.equals(flags, VOID)
    error = InvalidInput("Two outcomes are marked as having happened.", "Mark only one with 1.", code="two_outcomes")
    cells.refuse(marks > 1, error)
    return arrow.where(is_void, VOID, arrow.take(arrow.strings(["", *family]), choice))


def _winners(cells: Cells, sides: dict[str, Spec]) -> pa.Array:
    first, second = (read_numbers(cells, spec) for spec in sides.values())
    error = InvalidInput("Only one side has a score.", "Give both, or neither while unplayed.", code="one_score")
    cells.refuse(np.isnan(first) != np.isnan(second), error)
    is_level, knockout = first == second, cells.source.map.knockout
    winner_unknown = is_level & (read_numbers(cells, knockout) == 0 if knockout else False)
    choice = np.select([first > second, first < second, winner_unknown, is_level], [1, 2, 3, 4])
    return arrow.take(arrow.strings(["", *sides, VOID, LEVEL]), choice)
