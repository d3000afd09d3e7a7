"""The outcome in each of a table's rows."""

from ledger.core import names
from ledger.core.names import VOID, YES_NO
from ledger.errors import InvalidInput, option
from ledger.importing.cells import Cells
from ledger.importing.mapping import Fields, Part, Spec

LEVEL = "\n"
"""A level score, which no label can be: it means the outcome that neither side's score stands for."""


def outcomes(cells: Cells, fields: Fields, options: list[str]) -> list[str] | None:
    """From whichever of `outcome`, `outcome_LABEL`, `score_LABEL` and `happened` the table has."""
    found = []
    if spec := fields.single.get("outcome"):
        found.append(cells.labels(spec))
    if fields.families["outcome"]:
        found.append(_marked(cells, fields.families["outcome"]))
    if fields.families["score"]:
        found.append(_higher(cells, fields.families["score"]))
    if spec := fields.single.get("happened"):
        marks = zip(cells.flags(spec), options, strict=True)
        found.append([VOID if mark == VOID else label * (mark == "1") for mark, label in marks])
    if len(found) < 2:
        return found[0] if found else None
    for place, labels in enumerate(zip(*found, strict=True)):
        if len({names.normalize(label) for label in labels if label != LEVEL} - {""}) > 1:
            cells.refuse(place, InvalidInput("The row gives two different outcomes.", "Map only one of its columns."))
    return [next(filter(None, labels), "") for labels in zip(*found, strict=True)]


def _marked(cells: Cells, family: dict[str, Spec]) -> list[str]:
    labels, found = list(family), []
    for place, marks in enumerate(zip(*map(cells.flags, family.values()), strict=True)):
        if marks.count("1") > 1:
            cells.refuse(place, InvalidInput("Two outcomes are marked as having happened.", "Mark only one with 1."))
        found.append(VOID if VOID in marks else labels[marks.index("1")] if "1" in marks else "")
    return found


def _higher(cells: Cells, family: dict[str, Spec]) -> list[str]:
    if len(family) != 2:
        hint = f"Map one for each side, as in {option('map', ['score_home=HG', 'score_away=AG'])}."
        raise InvalidInput(f"An outcome follows from two scores, not {len(family)}.", hint)
    first, second = family
    knockout = cells.options.knockout
    draws = cells.numbers(Spec((Part("", cells.table.require(knockout)),))) if knockout else cells.blank()
    found = []
    for place, (a, b, draw) in enumerate(zip(*map(cells.numbers, family.values()), draws, strict=True)):
        if bool(a) != bool(b):
            cells.refuse(place, InvalidInput("Only one side has a score.", "Give both, or neither while unplayed."))
        if not (a and b):
            found.append("")
        elif a == b:
            found.append(VOID if draw == "0.0" else LEVEL)
        else:
            found.append(first if float(a) > float(b) else second)
    return found


def level(declared: tuple[str, ...], sides: tuple[str, ...]) -> str:
    """What a level score means: the third outcome, or with only two, a void."""
    if not declared:
        return VOID if names.arrangement(sides, YES_NO) else "draw"
    others = [label for label in declared if names.position(sides, label) is None]
    return others[0] if len(others) == 1 else "draw" if others else VOID
