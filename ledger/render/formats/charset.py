"""Fit text to an output that cannot show every character."""

from dataclasses import dataclass

_PLAIN_BARS = {"─": "-", "│": "|", "┼": "+", "●": "o"}
"""Each takes one column, as the character that it stands for does."""
_PLAIN_SIGNS = {"→": "->", "↓": "v", "·": "|", "±": "+/-", "…": "...", "–": "-", "−": "-"}


@dataclass(frozen=True)
class Charset:
    """What an output can show. With `plain`, bars and signs are ASCII even if the encoding has better ones."""

    encoding: str = "utf-8"
    plain: bool = False

    def fit(self, text: str) -> str:
        """Return text with plain bars and signs where needed, and an escape for any other character that is lacking."""
        if text.isascii():
            return text
        stand_ins = {sign: plain for sign, plain in _PLAIN_SIGNS.items() if sign in text and not self._shows(sign)}
        if not self._shows("".join(_PLAIN_BARS)):  # A bar is drawn in one style throughout.
            stand_ins |= _PLAIN_BARS
        if stand_ins:
            text = text.translate(str.maketrans(stand_ins))
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def _shows(self, characters: str) -> bool:
        return not self.plain and characters.encode(self.encoding, "ignore").decode(self.encoding) == characters


UNICODE = Charset()
"""An output that shows every character."""
