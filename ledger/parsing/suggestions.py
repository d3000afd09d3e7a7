"""Names that the user may have meant."""

import re
from collections.abc import Sequence

from ledger.core import names
from ledger.wording import quoted

_WORD = re.compile(r"""(?:(?<!\S)-(?=\d))?(?:\d[.,](?=\d)|[^\s?!.,:;'"\u2018\u2019\u201c\u201d()_-])+""")
"""Punctuation parts words, except for a number's sign and decimal mark. Symbols such as < and + belong to them."""
_DIGIT = re.compile(r"\d")
_ROMAN_NUMERAL = re.compile("[ivx]+")
_LONGEST_CODE = 3
_MOST_MISTYPED_WORDS = 2


def identifiers(name: str) -> list[str]:
    """Return the words of a name that hold a digit: its dates, ids and numbers."""
    return list(filter(_DIGIT.search, _WORD.findall(names.normalize(name))))


def slips(name: str, known: Sequence[tuple[int, str]]) -> list[int]:
    """Return the numbers of those normalized names that this one may be a slip for."""
    letters = set(filter(str.isalnum, names.normalize(name)))
    # Each keystroke brings in one letter at most, which rules out most names cheaply.
    return [
        number for number, key in known if len(letters.difference(key)) <= _MOST_MISTYPED_WORDS and is_slip(name, key)
    ]


def is_slip(name: str, known: str) -> bool:
    """Return whether two names differ only in punctuation and spaces, or by one keystroke in a word or two.

    Names that differ in a date, an id, a number or a code of up to three letters differ by design.
    """
    words, known_words = _WORD.findall(names.normalize(name)), _WORD.findall(names.normalize(known))
    if "".join(words) == "".join(known_words):
        return bool(words) and identifiers(name) == identifiers(known)
    if len(words) != len(known_words):
        return False
    differing = [(word, other) for word, other in zip(words, known_words, strict=True) if word != other]
    return len(differing) <= _MOST_MISTYPED_WORDS and all(_is_mistyped(word, other) for word, other in differing)


def _is_mistyped(word: str, other: str) -> bool:
    both = word + other
    if max(len(word), len(other)) <= _LONGEST_CODE or _DIGIT.search(both) or _ROMAN_NUMERAL.fullmatch(both):
        return False
    if len(set(word) ^ set(other)) > 2:  # One keystroke cannot do that, and most names are spared the import.
        return False
    from rapidfuzz.distance import OSA

    return OSA.distance(word, other) == 1


def similar(name: str, known: Sequence[str], most: int = 3) -> list[str]:
    """Return the known names that are most like this one, best first."""
    from rapidfuzz import fuzz, process

    matches = process.extract(name, known, scorer=fuzz.WRatio, processor=names.normalize, limit=most, score_cutoff=72)
    return [match for match, _score, _index in matches]


def did_you_mean(name: str, known: Sequence[str], otherwise: str) -> str:
    """Return a hint that suggests similar names, or `otherwise` if there are none."""
    matches = similar(name, known)
    return f"Did you mean {' or '.join(map(quoted, matches))}?" if matches else otherwise
