"""Which of an event's outcomes a file's cell means."""

from ledger.core import names
from ledger.core.entries import NUMBER
from ledger.core.kinds import Labels, StoredOutcome, read_outcome
from ledger.core.names import VOID, YES_NO
from ledger.errors import InvalidInput, option
from ledger.importing.stage.quantiles import stored_number
from ledger.importing.staged import LEVEL
from ledger.wording import quoted


def stored_outcome(
    name: str, kind: str, labels: Labels, cell: str, sides: Labels, *, declared: bool = True
) -> StoredOutcome:
    """Return a cell's outcome as it is stored, which is empty if the cell gives none.

    `sides` are the labels of the file's score columns. `declared` is false if neither the ledger nor the file has the
    event's outcomes, so that `labels` are only assumed.
    """
    if cell == LEVEL and kind == NUMBER:
        raise InvalidInput(f"{quoted(name)} is a number, so two scores cannot resolve it.", code="other_kind")
    if cell == LEVEL:
        cell = _level_score(labels if declared else (), sides)
    if cell in ("", VOID) or cell in labels:
        return StoredOutcome(cell)
    try:
        return read_outcome(kind, labels, name, stored_number(cell) if kind == NUMBER else cell)
    except InvalidInput as error:
        if names.is_missing(cell):
            return StoredOutcome("")
        message, hint, shown = error.message_template, error.hint_template, cell[:40]
        if not declared:
            message = f"The ledger has no event {quoted(name)} to resolve as {quoted(cell)}."
            hint = (
                f"Check the name, leave such events out with {option('existing_only', True)}, "
                f"or declare the outcomes of new events with {option('outcomes', 'A,B,C')} "
                f"or {option('outcomes', NUMBER)}."
            )
        hint += (
            f" If {quoted(shown)} means that there is no outcome yet, pass {option('missing', shown)}. If it is another"
            f" spelling, pass {option('alias', f'{shown}=LABEL')}; {option('alias', f'{shown}={VOID}')} shuts such"
            " events for good, unscored."
        )
        raise InvalidInput(message, hint, code=error.code) from None


def _level_score(labels: Labels, sides: Labels) -> str:
    """Return what a level score means: the third outcome, or with only two, a void."""
    if not labels:
        return VOID if names.arrangement(sides, YES_NO) else "draw"
    others = [label for label in labels if names.position(sides, label) is None]
    return others[0] if len(others) == 1 else "draw" if others else VOID
