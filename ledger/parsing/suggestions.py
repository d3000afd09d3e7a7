"""Names that the user may have meant."""

from collections.abc import Sequence

from ledger.core import names
from ledger.wording import quoted


def similar(name: str, known: Sequence[str], most: int = 3) -> list[str]:
    """Return the known names that are most like this one, best first."""
    from rapidfuzz import fuzz, process

    matches = process.extract(name, known, scorer=fuzz.WRatio, processor=names.normalize, limit=most, score_cutoff=72)
    return [match for match, _score, _index in matches]


def did_you_mean(name: str, known: Sequence[str], otherwise: str) -> str:
    """Return a hint that suggests similar names, or `otherwise` if there are none."""
    matches = similar(name, known)
    return f"Did you mean {' or '.join(map(quoted, matches))}?" if matches else otherwise
