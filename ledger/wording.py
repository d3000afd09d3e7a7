"""Pieces of messages."""

from collections.abc import Iterable
from typing import Any, Self

from ledger.errors import PYTHON


class Message(str):
    """Text in a result that mentions options. It spells them as Python does; other interfaces spell its `template`."""

    template: str

    def __new__(cls, template: str) -> Self:
        message = super().__new__(cls, PYTHON.spell(template))
        message.template = template
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the text as spelled, since a template is valid only in the process that made it."""
        return Message, (str(self),)


def quoted(text: object) -> str:
    """Users' text as it appears in a message."""
    text = str(text)
    return f'"{text}"' if len(text) <= 120 else f'"{text[:117]}..."'


def listed(words: Iterable[object], most: int = 12) -> str:
    """A list for a message, cut short if it is long."""
    texts = [str(word) for word in words]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(n: int, noun: str, plural: str = "") -> str:
    """A number with its noun."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"
