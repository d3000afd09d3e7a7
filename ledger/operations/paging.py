"""Split a long list into pages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paging:
    """Page `number`, counted from 1, of a list of `total` items."""

    number: int
    size: int
    total: int

    @classmethod
    def nearest(cls, asked: int, size: int, total: int) -> "Paging":
        """Return the page that was asked for, or the nearest that there is."""
        return cls(min(max(asked, 1), cls(1, size, total).last), size, total)

    @property
    def last(self) -> int:
        """The number of the last page. An empty list has one."""
        return max(-(-self.total // self.size), 1)

    @property
    def items(self) -> slice:
        """The part of the list that is on this page."""
        return slice((self.number - 1) * self.size, self.number * self.size)
