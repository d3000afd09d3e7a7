"""Sources that need more than a column map. Each adapter turns a table into one that a map can read."""

from collections.abc import Callable

from ledger.errors import InvalidInput, command
from ledger.importing.adapters import fatebook, football_data, hubverse
from ledger.importing.layout import Layout
from ledger.importing.table import Table
from ledger.wording import listed, quoted

HEADERS = ("Question ID", "Forecaster Username", "Start Time")
"""With the layouts' signatures, these find the header row in the files that adapters read."""

Adapter = Callable[[Table, Layout], Table]


def _unchanged(table: Table, layout: Layout) -> Table:
    return table


# Metaculus's two files are joined as their ZIP is read.
_ADAPTERS: dict[str, Adapter] = {
    "fatebook": fatebook.adapt,
    "football-data": football_data.adapt,
    "hubverse": hubverse.adapt,
    "metaculus": _unchanged,
}


def named(name: str | None) -> Adapter:
    """Return the adapter that a layout names, if it names one."""
    if name and name not in _ADAPTERS:
        raise InvalidInput(f"The layout has an unknown adapter {quoted(name)}.", f"Use {listed(_ADAPTERS)}, or none.")
    return _ADAPTERS[name] if name else _unchanged


def layout_hint(name: str, layout: str) -> str:
    """The hint for a file that a built-in layout would read."""
    return f"Run {command('import_', name, layout=layout, history=True)}."
