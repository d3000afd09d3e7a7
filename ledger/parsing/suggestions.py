"""Names that the user may have meant."""

from collections.abc import Sequence

from ledger.core import names
from ledger.wording import quoted


def similar(name: str, known: Sequence[str], most: int = 3) -> list[str]:
    """The closest few, best first."""
    from rapidfuzz import fuzz, process

    return [
        found
        for found, *_ in process.extract(
            name, known, scorer=fuzz.WRatio, processor=names.normalize, limit=most, score_cutoff=72
        )
    ]


def did_you_mean(name: str, known: Sequence[str], otherwise: str) -> str:
    """A hint for an unknown name."""
    found = similar(name, known)
    return f"Did you mean {' or '.join(map(quoted, found))}?" if found else otherwise
